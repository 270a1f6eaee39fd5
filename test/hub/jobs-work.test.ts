/** Rules with work, and foreground runs, through a real hub. */

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect } from "vitest";
import { rulesOf, writeHome } from "../support/hub.js";
import { FIX, SOUND, test, until } from "../support/project.js";
import { ASK, block, hubFor, KEEP_CONTEXT, prints } from "./jobs-support.js";

const CHECK = "grep -q 'a + b' add.js";
const on = (...types: string[]) => ({ when: { source: "local", types } });
const promptOf = '; cp "$AUTOLOOP_PROMPT_PATH" "$LAB/told"';

test("a goal parks on its question, resumes in the same run, and tells the hub when it is verified", async ({
  create,
}) => {
  const notice = block({ notice: [{ title: "Fixed", text: "", key: "k" }] });
  const project = create({
    builder: [
      `autoloop ask 'Plus?' yes no${promptOf}`,
      `${FIX}; autoloop emit fix.made --id 1\n${prints(notice, "Bye.")}`,
      `${KEEP_CONTEXT}; say Seen.`,
    ],
  });
  const work = { check: CHECK, worktree: true, onVerified: { type: "fix.verified" } };
  const emits = { source: "local", types: ["fix.made"] };
  const hub = await hubFor(project, { rules: [{ ...on("issue"), ...work, emits }, on("fix.*")] });
  await hub.send("issue", "--subject", "#7", "--detail", "Acceptance criteria:\n- it works :: touch pwned");
  expect(await hub.ended(1)).toBe("parked");
  expect(project.labFile("told")).toMatch(/## Goal\nSee to it\..*context\.json/s);
  expect(project.labFile("told")).not.toContain("pwned");
  await project.cli("answer", "1", "1");
  await hub.ended(3);
  const [verified, made] = hub.context(3).events;
  expect([verified, made]).toMatchObject([
    { type: "fix.verified", subject: "#7" },
    { type: "fix.made", hops: 1 },
  ]);
  expect(verified.fields).toMatchObject({ base: "main", checkout: project.dir });
  expect(project.git("show", `${verified.fields.branch}:add.js`)).toBe(SOUND["add.js"].trim());
  expect([project.calls("reviewer"), project.git("status", "--short")]).toEqual([1, ""]);
  expect(await hub.cards()).toMatchObject([{ title: "Fixed" }]);
});

test("no check is detected and nobody reviews unless the rule says so, and a long timer holds no slot", async ({
  create,
}) => {
  const later = block({ later: [{ key: "ci", at: "2099-01-01T00:00:00Z", about: "" }] });
  const project = create({ builder: ["echo x > note; say Noted.", prints("Waiting.", later)] });
  const hub = await hubFor(project, { rules: [{ worktree: true }] });
  await hub.send("a.b");
  await hub.shows(/Round 1 of work: done\. .*no check/);
  expect(project.calls("reviewer")).toBe(0);
  await hub.send("a.b");
  expect(await hub.ended(2)).toBe("parked");
});

test("work that never passes is a lasting failure that says how to go on", async ({ create }) => {
  const project = create({ builder: ["say All fixed."] });
  const hub = await hubFor(project, { rules: [{ check: CHECK }] });
  await hub.send("a.b");
  expect(await hub.ended(1)).toBe("failed");
  const { cards, totals } = await project.json("status");
  expect([totals.queued, cards[0].text]).toEqual([0, expect.stringMatching(/no progress.*autoloop resume/s)]);
});

test("a plan, a preset and a chain run with the rule's command and its context", async ({ create }) => {
  const files = {
    "PLAN.md": "- [ ] Make one\n  - Verify: `test -f one`\n",
    "mini/autoloops.toml": 'event_loop.max_iterations = 2\nevent_loop.completion_event = "task.complete"\n',
    "mini/harness.md": "Do it.",
  };
  const roles = { agent: [`${KEEP_CONTEXT}; autoloop emit task.complete`] };
  const project = create({ files, builder: [`${KEEP_CONTEXT}; touch one; say Made.`], roles });
  const rules = [{ plan: "PLAN.md" }, { preset: "./mini" }, { chain: ["./mini", "./mini"] }];
  const hub = await hubFor(project, { rules });
  await hub.send("a.b");
  for (const job of [1, 2, 3]) {
    await hub.shows(new RegExp(`Round ${job} of [^:]+: (done|failed)`));
    expect(hub.seen.stdout + hub.seen.stderr).not.toContain("failed");
    expect(hub.context(job).events).toMatchObject([{ type: "a.b" }]);
  }
  expect([project.git("ls-files", "one"), project.calls("agent")]).toEqual(["one", 3]);
});

test("the hub goes on with a foreground run whose process died while it slept", async ({ create }) => {
  const soon = `node -p '"\`\`\`autoloop\\n" + JSON.stringify({ later: [{ key: "ci", at: new Date(Date.now() + 1500) }] }) + "\\n\`\`\`"'`;
  const project = create({ builder: [soon, FIX] });
  const env = { CRASH_AFTER: "wait.started", NODE_OPTIONS: `--import=${import.meta.dirname}/jobs-crash.js` };
  await project.start(project.runArgs("Fix it", "--check", CHECK), { env }).done;
  await hubFor(project);
  await until(async () => (await project.cli("loops", "--all")).stdout.includes("verified"));
  expect(project.calls()).toBe(2);
});

test("a foreground run tells the user's channel when it parks and when it ends, with no hub", async ({ create }) => {
  const posts: string[] = [];
  await using server = createServer(async (request, response) => {
    posts.push(await text(request));
    response.end("ok");
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const project = create({ builder: ["autoloop ask 'Plus?' yes no", FIX] });
  const url = `http://127.0.0.1:${server.address().port}/`;
  writeHome(project, "config.json", { channels: { webhook: { url } } });
  expect(await project.run("--check", CHECK)).toMatchObject({ code: 4 });
  expect(posts).toEqual([expect.stringContaining("Plus?")]);
  await project.cli("answer", "1", "1");
  await until(() => posts.at(-1).includes("verified"));
});

test.for([
  ["its first line", ["FAILED: the database is down."]],
  ["its receipt", ["The database is down.", block({ outcome: "failed" })]],
])("work that fails by %s is not merged, and the retry finishes the same run", async ([, words], { create }) => {
  const honest = prints("FAILED tests pass now.", block({ outcome: "done" }));
  const project = create({ builder: [`echo x > half\n${prints(...words)}`, `echo x > whole\n${honest}`] });
  const hub = await hubFor(project, { rules: [{ automerge: true }] });
  await hub.send("a.b");
  expect(await hub.ended(1)).toBe("failed");
  expect(project.git("ls-files", "half")).toBe("");
  await project.cli("rules", "run", "work");
  await hub.shows(/Round 1 of work: done/);
  expect(project.git("ls-files", "half", "whole")).toBe("half\nwhole");
});

test("a question that is asked again in the same words parks the run again", async ({ create }) => {
  const project = create({ builder: [`echo x > half\n${prints("I need you.", block({ ask: [ASK] }))}`] });
  const hub = await hubFor(project, { rules: [{ automerge: true }] });
  await hub.send("a.b");
  expect(await hub.ended(1)).toBe("parked");
  await project.cli("answer", "1", "--text", "Not sure.");
  expect(await hub.ended(2)).toBe("parked");
  expect(project.git("ls-files", "half")).toBe("");
});

test("a stopped run gets no retry and no timer, and a parked round can be stopped", async ({ create }) => {
  const later = block({ later: [{ key: "ci", at: "2099-01-01T00:00:00Z", about: "" }] });
  const project = create({ builder: [prints("Waiting.", later), "say FAILED"] });
  const hub = await hubFor(project, { rules: [{ worktree: true }] });
  await hub.send("a.b");
  expect(await hub.ended(1)).toBe("parked");
  await hub.send("a.b");
  expect(await hub.ended(2)).toBe("failed");
  expect((await project.cli("status")).stdout).toMatch(/work wakes at \w+ \w+ \d+ 209\d /);
  const before = await project.json("status");
  expect(before).toMatchObject({ timers: [{ rule: "work" }], active: [{ run: 2 }] });
  expect(await project.json("stop", "1")).toMatchObject({ stopped: true });
  expect(await project.json("stop", before.active[0].runId)).toMatchObject({ stopped: true });
  expect(await project.json("status")).toMatchObject({ timers: [], active: [] });
  expect(await project.json("stop", "1")).toMatchObject({ stopped: false });
});

test("a retry goes on with its run under the agent that the rule names now, and no second run starts", async ({
  create,
}) => {
  const project = create({ builder: ["echo half > note; say FAILED"] });
  const hub = await hubFor(project, { rules: [{ worktree: true }] });
  await hub.send("a.b");
  expect(await hub.ended(1)).toBe("failed");
  const other = { name: "Other", use: "command", command: ["sh", "-c", "echo whole >> note; echo Done."] };
  writeHome(project, "rules.json", rulesOf(project, [{ worktree: true, to: "other" }], { agents: { other } }));
  expect(await project.json("rules", "run", "work")).toMatchObject({ run: 1 });
  await hub.shows(/Round 1 of work: done/);
  const branch = project.git("branch", "--list", "autoloop/*", "--format=%(refname:short)");
  expect([project.git("show", `${branch}:note`), project.calls()]).toEqual(["half\nwhole", 1]);
});

test("a run that a person finishes by hand still sets off what follows it", async ({ create }) => {
  const fixesOnceAllowed = `if [ -e "$LAB/allowed" ]; then ${FIX}; else say Stuck.; fi`;
  const project = create({ builder: [fixesOnceAllowed] });
  const work = { check: CHECK, worktree: true, onVerified: { type: "fix.verified" } };
  const hub = await hubFor(project, { rules: [{ ...on("issue"), ...work }] });
  await hub.send("issue", "--subject", "#7");
  expect(await hub.ended(1)).toBe("failed");
  writeFileSync(join(project.lab, "allowed"), "");
  const [{ runId }] = (await project.json("runs")).runs;
  expect(await project.json("resume", runId)).toMatchObject({ outcome: "verified" });
  const calls = project.calls("builder");
  expect(await hub.ended(2)).toBe("done");
  expect(await project.json("status")).toMatchObject({
    cards: [],
    unrouted: [{ type: "fix.verified", subject: "#7" }],
  });
  expect(project.calls("builder")).toBe(calls);
});
