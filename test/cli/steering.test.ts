import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { FIX, flat, receipt, until } from "../support/project.js";
import { test } from "../support/quick-check.js";

const sayReceipt = (value: object) => `cat <<'EOF'\nSee below.\n${receipt(value)}\nEOF`;

test("questions show in status, take one answer each, and the run goes on after the last", async ({ create }) => {
  const asks = sayReceipt({
    ask: [{ title: "Port?", text: "For the server.", options: ["80", "8080"] }, { title: "Name?" }],
  });
  const project = create({ builder: [asks, FIX] });
  await project.run();
  expect((await project.json("status")).cards).toMatchObject([
    { id: 1, title: "Port?", options: ["80", "8080"] },
    { id: 2 },
  ]);
  expect((await project.json("answer", "1", "3")).error.code).toBe("bad_answer");
  expect((await project.json("answer", "1")).error.code).toBe("bad_answer");
  expect(await flat(project.cli("answer", "1", "2", "--json"))).toMatchObject({ code: 4, questions: [{ id: 2 }] });
  expect((await project.json("answer", "1", "1")).error.code).toBe("already_answered");
  expect(await project.resume()).toMatchObject({ outcome: "waiting" });
  expect(await project.json("answer", "2", "--text", "web")).toMatchObject({ outcome: "verified", iterations: 2 });
  expect(project.prompt(2)).toMatch(/Answer: 8080.*Answer: web/s);
  expect(await project.json("status")).toMatchObject({ cards: [], totals: { running: 0, queued: 0, done: 2 } });
});

test("a malformed receipt is no claim, and the agent is told why", async ({ create }) => {
  const project = create({ builder: [`${FIX}\n${sayReceipt({ asks: [] })}`, "say Done."] });
  expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 2 });
  expect(project.prompt(2)).toMatch(/receipt was not used: asks/);
});

test("a timer puts the run to sleep, then wakes the conversation that set it", async ({ create }) => {
  const later = receipt({
    later: [{ key: "ci", at: new Date(Date.now() + 600_000).toISOString(), about: "look at the build" }],
    notice: [{ title: "Pushed" }],
  });
  const project = create({
    as: "claude",
    fakeClock: true,
    builder: [`result '"result":${JSON.stringify(later)}'`, FIX],
  });
  const { seen, done } = project.launch();
  await until(() => seen.stderr.includes("the agent's timer"));
  expect(project.calls()).toBe(1);
  await project.pass(600);
  expect(await flat(done)).toMatchObject({ outcome: "verified", notices: ["Pushed"] });
  expect([project.prompt(2), project.labFile("builder.2.args")]).toEqual([
    expect.stringContaining("look at the build"),
    expect.stringContaining("s-1"),
  ]);
});

test("guidance sent during the last round is never dropped", async ({ create }) => {
  const project = create({ builder: [`until [ -e "$LAB/go" ]; do sleep 0.05; done\n${FIX}`, "say Applied."] });
  const { done } = project.launch();
  await until(() => project.calls());
  expect(await project.json("guide", "Keep", "the", "arrow function")).toMatchObject({ running: true });
  writeFileSync(join(project.lab, "go"), "");
  expect(await flat(done)).toMatchObject({ outcome: "verified", iterations: 2 });
  expect([project.prompt(2), project.prompt(1, "reviewer")]).toEqual(
    Array(2).fill(expect.stringContaining("- Keep the arrow function")),
  );
  expect((await project.json("guide", "Too late")).error.code).toBe("run_finished");
});

test("inside a round an agent can look, but cannot steer", async ({ create }) => {
  const commands = ["answer 1 1", "resume", "guide x", "rewind $AUTOLOOP_RUN_ID 0", "stop", "run goal", "status"];
  const project = create({
    database: "sqlite",
    builder: [
      `${commands.map((line) => `autoloop ${line} >/dev/null 2>> "$LAB/errors"; echo $? >> "$LAB/codes"`).join("\n")}\n${FIX}`,
    ],
  });
  expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 1 });
  expect(project.labFile("codes").replaceAll("\n", "")).toBe("1111110");
  expect(project.labFile("errors").match(/An agent cannot use/g)).toHaveLength(6);
});

test("an agent gets the variables that the contract names", async ({ create }) => {
  const project = create({
    database: "sqlite",
    builder: [`env > "$LAB/env"; cp "$AUTOLOOP_CONTEXT" "$LAB/context"\n${FIX}`],
  });
  const { runId } = await project.run();
  for (const line of [
    `AUTOLOOP_RUN_ID=${runId}`,
    "AUTOLOOP_ITERATION=1",
    "AUTOLOOP_ROLE=builder",
    "AUTOLOOP_ALLOWED_EVENTS=continue",
    `PWD=${project.dir}`,
  ]) {
    expect(project.labFile("env").split("\n")).toContain(line);
  }
  expect(JSON.parse(project.labFile("context"))).toMatchObject({ runId, role: "builder" });
  expect([project.home, join(project.home, "journal.db")].map((path) => statSync(path).mode & 0o777)).toEqual([
    0o700, 0o600,
  ]);
});

test("inspect gives each round's prompt and output, and loops lists the run", async ({ create }) => {
  const project = create({ builder: ["say First.; echo warned >&2", FIX] });
  const { runId } = await project.run();
  expect((await project.cli("inspect", "prompt", "2")).stdout).toBe(`${project.prompt(2)}\n`);
  expect(await project.cli("inspect", "output", "1", "--run", runId)).toMatchObject({
    stdout: "First.\n",
    stderr: "warned\n",
  });
  expect((await project.cli("inspect", "output", "--role", "reviewer")).stdout).toContain("Reviewed.");
  expect((await project.json("inspect", "prompt", "9")).error).toMatchObject({
    code: "unknown_round",
    next: "Its last is 2.",
  });
  expect((await project.cli("inspect", "journal")).stdout).toMatch(/ loop\.start.* loop\.complete [^\n]*\n$/s);
  expect([await project.json("loops"), await project.json("loops", "--all")]).toMatchObject([
    [],
    [{ run_id: runId, status: "completed", outcome: "verified" }],
  ]);
});

test("stop closes a parked run, which can still be resumed", async ({ create }) => {
  const project = create({ builder: ["echo 'Not logged in · Please run /login'; exit 1"] });
  const { runId, outcome } = await project.run();
  expect([outcome, (await project.json("stop", runId)).stopped, await project.json("loops")]).toEqual([
    "waiting",
    true,
    [],
  ]);
  expect(await project.resume("--agent", FIX.replace("say", "autoloop emit review.passed; echo"))).toMatchObject({
    outcome: "verified",
  });
});
