/** What a person types at the hub, and sees. */
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { pause } from "../../src/host/clock.js";
import { roundsDone, rulesOf, statusWhen, up, writeHome } from "../support/hub.js";
import { CHECKOUT, FIX, flat, isRunning, receipt, test, until } from "../support/project.js";
import { terminal } from "../support/terminal.js";

const says = (value: object) => `cat <<'EOF'\nSee below.\n${receipt(value)}\nEOF`;
const QUESTION = { title: "Ship it?", text: "All is green.", options: ["No", "Yes"] };
const ASKS = says({ ask: [QUESTION] });
const SLEEPS = 'echo $$ > "$LAB/pid.part"; mv "$LAB/pid.part" "$LAB/pid"; sleep 300';

const refusal = async (project, ...args: string[]) => (await project.json(...args)).error.code;

describe("up", () => {
  test("says where it listens and what it watches, then tells of each round and card", async ({ create }) => {
    const project = create({ builder: [says({ ask: [{ ...QUESTION, title: "Ship \x1b[2Jit?" }] })] });
    const hub = await up(project, { rules: rulesOf(project, [{}, { name: "nightly", when: { cron: "0 3 29 2 *" } }]) });
    await hub.shows(/2 rules.\n +work +agent +on \* from local\n +nightly +agent +at "0 3 29 2 \*", next /);
    const first = await fetch(hub.link, { redirect: "manual" });
    expect(first.status).toBeLessThan(400);
    expect(await project.cli("up", "--port", "0")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("already running"),
    });

    await project.cli("emit", "news");
    await hub.shows(/Round 1 of work started.*Question 1: Ship it\?.*2\. Yes.*autoloop answer 1 N/s);
    // An answer that comes to a hub at rest is taken up in the very step that notices it.
    await pause(150);
    await project.cli("answer", "1", "2");
    await hub.shows(/Round 2 of work started/);
    expect(hub.seen.stdout).toMatch(/Card 1 was answered by owner: Yes.*Round 2 of work started/s);
    expect(await hub.stop("SIGINT")).toMatchObject({ code: 0, stdout: expect.not.stringContaining("\x1b") });
  });

  test("refuses missing rules, broken rules, and a port that is taken, and starts no agent", async ({ create }) => {
    const project = create();
    const fails = async (port: unknown, code: number, words: RegExp) =>
      expect(await project.cli("up", "--port", String(port))).toMatchObject({
        code,
        stderr: expect.stringMatching(words),
      });
    await fails(0, 1, /no rules file.*rules init/);
    writeHome(project, "rules.json", rulesOf(project, [{ to: "nobody", cwd: "here" }]));
    await fails(0, 1, /2 faults:\n.*rules\[0\].*\n.*rules\[0\].*\nautoloop: The hub cannot start/);
    expect((await project.json("doctor")).checks).toContainEqual(
      expect.objectContaining({ name: "rules", status: "fail" }),
    );

    writeHome(project, "rules.json", rulesOf(project));
    await fails(70_000, 1, /--port cannot be 70000/);
    await project.cli("emit", "news");
    const taken = createServer().listen(0, "127.0.0.1");
    await once(taken, "listening");
    await fails(taken.address().port, 2, /another program has that port/).finally(() => taken.close());
    expect([project.calls(), (await project.json("status")).totals.queued]).toEqual([0, 1]);
    expect((await project.json("doctor")).checks).toContainEqual(
      expect.objectContaining({ name: "hub", status: "warn" }),
    );
  });

  test("ends its agents when it is stopped, and the next hub goes on with their rounds", async ({ create }) => {
    const project = create({ builder: [SLEEPS, "say Finished."] });
    const hub = await up(project, { rules: rulesOf(project) });
    await project.cli("emit", "news");
    const pid = await until(() => project.labFile("pid"));
    expect(await project.json("status")).toMatchObject({ totals: { running: 1, queued: 0, done: 0 }, loops: [] });
    expect(await hub.stop()).toMatchObject({ code: 0 });
    expect(isRunning(pid)).toBe(false);
    expect(await project.json("status")).toMatchObject({ hub: { running: false }, totals: { running: 0, queued: 1 } });

    const again = project.start(["up", "--port", "0", "--json"]);
    expect(await roundsDone(project, 1)).toMatchObject({ runs: [{ run: 1, summary: "Finished." }] });
    again.child.kill();
    expect((await again.done).json).toMatchObject({ url: expect.stringMatching(/^http:/), rules: ["work"] });
  });
});

test("emit says who took the event, and that it waits for a hub", async ({ create }) => {
  const project = create();
  const sources = { local: { name: "Local" }, ci: { name: "CI" } };
  const rules = [
    { when: { source: "local", types: ["bug.*"] } },
    { name: "builds", when: { source: "ci", types: ["*"] } },
  ];
  writeHome(project, "rules.json", rulesOf(project, rules, { sources }));
  const emit = async (...args: string[]) => (await project.cli("emit", ...args)).stdout;
  expect(await emit("bug.new", "--dry-run")).toBe('Nothing was sent. bug.new would go to "work".\n');
  expect(await emit("bug.new", "--id", "b1", "--subject", "#7")).toMatch(/^Event 1, .* to "work".\nNo hub is running/);
  expect(await project.json("emit", "bug.new", "--id", "b1")).toMatchObject({ event: 1, duplicate: true });
  expect(await emit("weather")).toContain("matches no rule");
  const { key } = await project.json("key", "new", "source", "ci");
  expect(await project.json("emit", "red", `--key=${key}`)).toMatchObject({ source: "ci", routed: ["builds"] });
  const mistakes = {
    unknown_key: ["x", "--key", "wrong"],
    unknown_source: ["x", "--source", "cj"],
    bad_event: ["x", "--subject", "two words"],
    outside_round: ["x", "some text"],
  };
  for (const [code, args] of Object.entries(mistakes)) expect(await refusal(project, "emit", ...args)).toBe(code);
  expect((await project.cli("status")).stdout).toMatch(
    /2 queued.*hub is not running.*weather came from local.*no rule/s,
  );
});

test("a rule that was saved a moment ago takes its event", async ({ create }) => {
  const project = create({ builder: ["say Done."] });
  await up(project, { rules: rulesOf(project) });
  writeHome(project, "rules.json", rulesOf(project, [{ name: "fresh" }]));
  expect(await project.json("emit", "news")).toMatchObject({ routed: ["fresh"] });
  expect(await roundsDone(project, 1)).toMatchObject({ runs: [{ rule: "fresh", state: "done" }] });
});

test("cards: a bad answer changes nothing, the first wins, a notice needs none, and resolve wakes nobody", async ({
  create,
}) => {
  const both = says({ ask: [QUESTION, { ...QUESTION, title: "Tag it?" }], notice: [{ title: "Disk", text: "90%" }] });
  const project = create({ builder: [both, "say Shipped."] });
  await up(project, { rules: rulesOf(project) });
  await project.cli("emit", "news");
  await roundsDone(project, 1);
  expect((await project.cli("status")).stdout).toMatch(
    /^3 waiting on you.*Question 2.*Notice 3: Disk\n {2}90%\nautoloop answer 3 /s,
  );
  for (const reply of [[], ["0"], ["3"]]) expect(await refusal(project, "answer", "1", ...reply)).toBe("bad_answer");
  expect(await project.json("answer", "3")).toMatchObject({ changed: true, state: "closed" });
  expect(await project.json("resolve", "2", "no", "longer", "needed")).toMatchObject({
    card: { result: "no longer needed" },
  });
  expect(await project.json("answer", "1", "2", "--text", "Carefully")).toMatchObject({
    card: { choice: 1, answer: "Carefully" },
  });
  expect(await project.cli("answer", "1", "1")).toMatchObject({
    code: 0,
    stdout: "Nothing changed. Card 1 was already answered by owner: Yes\n",
  });
  expect(await roundsDone(project, 2)).toMatchObject({ cards: [], totals: { queued: 0, done: 2 } });

  expect(await project.json("runs", "work", "--limit", "1")).toMatchObject({ runs: [{ run: 2 }], nextBefore: 2 });
  expect((await project.cli("runs", "--before", "2")).stdout).toMatch(
    /\n1 +work +done +not reported .* See below\.\n$/,
  );
  const story = (await project.json("why", "1")).map(({ text }) => text).join("\n");
  expect(story).toMatch(/news came from local.*card\.answered followed an answer.*Round 2 ended as done: Shipped\./s);
  expect((await project.json("report")).runs.map(({ title }) => title)).toEqual(["work: news", "work: news"]);
  expect(await refusal(project, "why", "9")).toBe("unknown_job");
  expect((await project.cli("runs", "wrok")).stderr).toContain("Did you mean work?");
});

test("an agent cannot answer its own card or steer the hub, even with its variables cleared; a person can", async ({
  create,
}) => {
  const lines = [
    "answer 1 2",
    "resolve 1 moot",
    "stop 1",
    "ask --task work",
    "pause work",
    "rules run work",
    "rules resume work",
    "up",
    "try",
  ];
  const cleared = ["answer 1 2", "emit news"].map((line) => `env -i HOME="$HOME" PATH="$PATH" autoloop ${line}`);
  const tries = [...lines.map((line) => `autoloop ${line}`), ...cleared, "autoloop status"];
  const script = tries.map((line) => `${line} >/dev/null 2>> "$LAB/errors"; printf $? >> "$LAB/codes"`).join("\n");
  const project = create({ database: "sqlite", builder: [ASKS, `${script}\nsay Tried.`, "say Shipped."] });
  await up(project, { rules: rulesOf(project) });
  for (const count of [1, 2]) {
    await project.cli("emit", "news");
    await roundsDone(project, count);
  }
  expect(project.labFile("codes")).toBe("111111111110");
  expect(project.labFile("errors").match(/An agent cannot use/g)).toHaveLength(11);
  expect(await project.json("status")).toMatchObject({ cards: [{ id: 1 }], pauses: [], totals: { queued: 0 } });
  expect(await project.json("answer", "1", "2")).toMatchObject({ changed: true });
  expect((await roundsDone(project, 3)).runs[0].summary).toBe("Shipped.");
});

test("stop ends a round at work, and a failed or idle round is not counted as done", async ({ create }) => {
  const project = create({ builder: [SLEEPS, "say NOTHING new", "say FAILED: no network"] });
  await up(project, { rules: rulesOf(project) });
  await project.cli("emit", "news");
  const pid = await until(() => project.labFile("pid"));
  expect(await project.json("stop", "1")).toMatchObject({ run: 1, stopped: true, state: "cancelled" });
  expect(isRunning(pid)).toBe(false);
  expect(await project.json("stop", "1")).toMatchObject({ stopped: false });
  await project.cli("rules", "run", "work");
  await roundsDone(project, 1);
  await project.cli("rules", "run", "work", "--reason", "Once more");
  const status = await statusWhen(project, ({ totals }) => totals.retrying === 1);
  expect(status).toMatchObject({ loops: [], totals: { done: 0, nothing: 1, queued: 1, running: 0 } });
  expect((await project.cli("status")).stdout).toMatch(/3 +work +retry at .*no network/);
});

test("pause, resume and replay, under either name; run and resume never take a rule for a goal", async ({ create }) => {
  const project = create();
  writeHome(project, "rules.json", rulesOf(project, [{ name: "daily brief" }]));
  for (const until of ["soon", "2031-02-30", "2001-01-01"])
    expect(await refusal(project, "pause", "daily brief", "--until", until)).toBe("bad_time");
  expect(await project.json("pause", "daily brief", "--until", "40d", "--reason", "away")).toMatchObject({
    changed: true,
  });
  const [{ paused }] = await project.json("rules");
  expect(Math.round((Date.parse(paused.until) - Date.now()) / 86_400_000)).toBe(40);
  expect((await project.cli("rules")).stdout).toMatch(/daily brief +agent +paused until .*away/);
  expect(await project.json("emit", "news")).toMatchObject({ routed: [], paused: ["daily brief"] });
  expect(await refusal(project, "rules", "run", "daily", "brief")).toBe("rule_paused");

  for (const command of ["run", "resume"])
    expect((await project.cli(command, "daily brief")).stderr).toContain(`autoloop rules ${command} 'daily brief'`);
  expect((await project.cli("run", "daily brief", "--subject", "x")).stderr).toContain("autoloop rules run");
  expect(await project.json("rules", "resume", "daily brief")).toMatchObject({ changed: true });
  expect(await project.json("replay", "daily brief", "--since", "1h")).toMatchObject({ events: [1], runs: [1] });
  expect(await project.json("rules", "replay", "daily brief", "--since", "2020-01-01")).toMatchObject({ events: [] });
  expect(project.calls()).toBe(0);
});

test("tell sends once for each key, and the answer to ask --task starts a round", async ({ create }) => {
  const project = create({ builder: ["say Acted."] });
  const elsewhere = [
    { name: "backup", source: "local", to: "agent", cron: "0 2 * * *", where: "cron", cwd: project.dir },
  ];
  await up(project, { rules: rulesOf(project, [], { elsewhere }) });
  const piped = async (stdin: string, ...args: string[]) =>
    (await project.start([...args, "--json"], { stdin }).done).json;
  for (const duplicate of [false, true])
    expect(await piped("\uFEFFBacked up\r\n12 GB\r\n", "tell", "b-1", "--task", "backup")).toMatchObject({
      card: 1,
      duplicate,
    });
  expect((await piped("", "tell", "b-2")).error.code).toBe("bad_notice");
  expect((await piped("x", "tell", "Not A Key")).error.code).toBe("bad_key");
  expect((await piped('{"title": "Only"}', "ask", "--task", "backup")).error.message).toContain("options");
  expect(await piped(JSON.stringify(QUESTION), "ask", "--task", "backup")).toMatchObject({ card: 2 });
  await project.cli("answer", "2", "1");
  expect(await roundsDone(project, 1)).toMatchObject({
    runs: [{ rule: "backup", summary: "Acted." }],
    recentCards: [{ id: 2 }, { title: "Backed up", text: "12 GB" }],
  });
});

test("beside a hub, a foreground run goes on where it is answered, and why tells its story", async ({ create }) => {
  const project = create({ builder: ["autoloop ask 'Which way?' left right", "say Fixed, honestly.", FIX] });
  await up(project, { rules: rulesOf(project) });
  const { runId } = await project.run();
  expect(await project.json("answer", "1", "2")).toMatchObject({ outcome: "verified" });
  expect(await project.json("status")).toMatchObject({ loops: [{ runId }], runs: [], totals: { done: 3 } });
  expect((await project.cli("why", runId)).stdout).toMatch(
    /asked +Which way\?.*answered +right.*the check fails.*sent back: check failed.*approved.*VERIFIED/s,
  );
  expect(await project.json("why", runId)).toMatchObject({ runId, round: null, summary: { outcome: "verified" } });
});

describe("try", () => {
  const builder = ["autoloop ask 'Which colour?' Blue Green; say Asked.", "say Green it is."];

  test("on a fresh home it prints the answer command, which resumes the conversation", async ({ create }) => {
    const project = create({ builder, as: "claude" });
    expect(await project.cli("try")).toMatchObject({ code: 0, stdout: expect.stringContaining("autoloop answer 1") });
    expect(await flat(project.cli("answer", "1", "2", "--json"))).toMatchObject({ code: 0, iterations: 2 });
    expect(project.labFile("builder.2.args")).toContain("--resume s-1");
    expect([project.git("status", "--short"), existsSync(join(project.home, "rules.json"))]).toEqual(["", false]);
  });

  test("an agent that asks nothing has not passed", async ({ create }) => {
    const project = create({ builder: ["say Blue is nice."] });
    expect(await project.cli("try", "--agent", project.agent)).toMatchObject({
      code: 3,
      stdout: expect.stringContaining("asked nothing"),
    });
  });

  test.for(["no hub", "a hub"])(
    "on a terminal with %s, it takes the answer",
    async (kind, { create, skip, onTestFinished }) => {
      const project = create({ builder, as: "claude" });
      if (kind === "a hub") await up(project, { rules: rulesOf(project, [{ when: { types: ["try.start"] } }]) });
      const { shows, type } = terminal(project, { skip, onTestFinished }, '"$BIN" try');
      await shows(/2\. Green\nA number or your own words/);
      type("2", "Enter");
      await shows(/Green it is\..*exit 0/s);
      expect((await project.json("runs")).runs).toHaveLength(kind === "a hub" ? 2 : 0);
    },
  );
});

test("the SDK sends an event, answers its card and reads the rounds", async ({ create }) => {
  const project = create({ builder: [ASKS, "say Shipped."] });
  await up(project, { rules: rulesOf(project) });
  const program = `const sdk = await import(${JSON.stringify(join(CHECKOUT, "sdk/index.js"))});
    const until = async (holds) => { while (!holds(await sdk.status())) await new Promise((go) => setTimeout(go, 20)); };
    const { routed } = await sdk.sendEvent({ type: "news" });
    await until(({ cards }) => cards.length > 0);
    const { changed } = await sdk.answer(1, { option: 2 });
    await until(({ runs }) => runs[0].summary === "Shipped.");
    console.log(JSON.stringify([routed, changed, (await sdk.rounds()).runs.length]));`;
  const { stdout } = await project.start(["--input-type=module", "-e", program], { program: process.execPath }).done;
  expect(JSON.parse(stdout)).toEqual([["work"], true, 2]);
});
