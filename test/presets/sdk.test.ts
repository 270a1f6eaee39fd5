import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "vitest";
import { emit, handoffs, role, withPreset } from "../support/presets.js";
import { CHECKOUT, FIX, SOUND, test } from "../support/project.js";

const urlOf = (path: string) => JSON.stringify(pathToFileURL(join(CHECKOUT, path)).href);

/** Runs `body` as a program in the project, and gives what it returns. `tell` collects events in `seen`. */
async function program(project, body: string, before = "") {
  const main = `${before}
    const sdk = await import(${urlOf("sdk/index.js")});
    const seen = [], tell = (event) => void seen.push(event);
    const ours = { backendOverride: { command: "agent", prompt_mode: "stdin" }, onEvent: tell };
    console.log(JSON.stringify(await (async () => { ${body} })()));`;
  project.write({ "../main.mjs": main });
  const { stdout, stderr } = await project.start(["../main.mjs"], { program: process.execPath }).done;
  expect(stderr).toBe("");
  return JSON.parse(stdout);
}

const withBuilder = (create, setup) => withPreset(create, { topology: role("builder", ["task.complete"]), ...setup });

const AS_NODE_20 = `Object.defineProperty(process.versions, "node", { value: "20.0.0" });`;
const ROUND = ["iteration.banner", "iteration.footer", "backend.output", "progress"];
const topology =
  role("builder", ["review.ready"]) +
  role("critic", ["task.complete"], "read_only = true") +
  handoffs({ "loop.start": "builder", "review.ready": "critic" });

test.for([
  ["in this process", ""],
  ["from an older Node", AS_NODE_20],
])("the peer's call gives its events in its order, %s", async ([, before], { create }) => {
  const project = withBuilder(create, {
    topology,
    config: "review.enabled = true\nreview.every_iterations = 9",
    builder: [`${FIX}; echo '{"cost_usd": 0.5}' > "$AUTOLOOP_USAGE_FILE"; ${emit("review.ready")}`],
    roles: {
      review: [`say '{"verdict": "CONTINUE"}'`],
      critic: [`touch stray; ${emit("wrong.event")}`, emit("task.complete")],
    },
  });
  const [summary, seen] = await program(
    project,
    `return [await sdk.run("presets/mine", "Fix add", "autoloop", { ...ours, logLevel: "warn" }), seen]`,
    before,
  );
  const { runId } = summary;
  expect(summary).toMatchObject({ iterations: 3, stopReason: "completion_event", outcome: expect.any(String) });
  expect(seen.map(({ type }) => type)).toEqual([
    ...["loop.start", "iteration.start", ...ROUND],
    ...["iteration.start", "review.banner", ...ROUND.toSpliced(3, 0, "policy.file_modification_violation")],
    ...["iteration.start", ...ROUND, ...(summary.evidence.review ? ["review.banner"] : []), "summary", "loop.finish"],
  ]);
  const last = (type: string) => seen.findLast((event) => event.type === type);
  expect(seen[0]).toEqual({
    ...{ type: "loop.start", runId, prompt: "Fix add", workDir: project.dir, preset: "mine", backend: "agent" },
    ...{ projectDir: join(project.dir, "presets/mine"), maxIterations: 20 },
    ...{ completionEvent: "task.complete", completionPromise: "LOOP_COMPLETE" },
  });
  expect(last("iteration.banner")).toEqual({
    ...{ type: "iteration.banner", iteration: 3, maxIterations: 20, allowedRoles: ["critic"] },
    ...{ recentEvent: "review.ready", allowedEvents: ["task.complete"], lastRejected: "wrong.event" },
  });
  expect(last("policy.file_modification_violation")).toMatchObject({ iteration: 2, role: "critic", files: ["stray"] });
  expect(last("progress")).toMatchObject({ runId, iteration: 3, emittedTopic: "task.complete", outcome: "claimed" });
  expect(last("summary")).toMatchObject({ journalFile: join(project.home, "journal.db"), reviewEvery: 9 });
  expect(seen.at(-1)).toEqual({
    type: "loop.finish",
    runId,
    iterations: 3,
    stopReason: "completion_event",
    costUsd: 0.5,
  });
});

test("its options choose the folder, the file, the settings, the profiles and the isolation", async ({ create }) => {
  const single = `event_loop.prompt = "The file's goal"\nreview.enabled = false\nworktree.enabled = true\nprofiles.default = "repo:absent"\n${role("builder", ["task.complete"])}`;
  const project = withBuilder(create, { builder: ["say Not yet.", `${FIX}; ${emit("task.complete")}`] });
  project.write({ "../one.toml": single, ".autoloop/profiles/strict/one/builder.md": "Be strict." });
  const [stopped, merged, seen] = await program(
    project,
    `process.chdir("..");
    const options = { ...ours, workDir: "project", presetFile: "one.toml", noDefaultProfiles: true, noResume: true, trigger: "cli" };
    return [
      await sdk.run(".", null, "node other.js", { ...options, noWorktree: true, profiles: ["repo:strict"], configOverride: { event_loop: { max_iterations: "1" } } }),
      await sdk.run(".", "Fix add", "autoloop", { ...options, worktree: true, automerge: true, mergeStrategy: "merge", keepWorktree: true }),
      seen,
    ]`,
  );
  expect(stopped).toMatchObject({ stopReason: "max_iterations", iterations: 1, preset: "one", worktree: null });
  expect(project.prompt(1)).toMatch(/The file's goal.*Be strict\./s);
  expect(seen[0]).toMatchObject({ type: "log", level: "warn", message: expect.stringContaining("selfCommand") });
  expect(merged).toMatchObject({ merged: { into: "main" }, worktree: { branch: `autoloop/${merged.runId}` } });
  expect([project.read("add.js"), project.git("rev-list", "--count", "--merges", "HEAD")]).toEqual([
    SOUND["add.js"],
    "1",
  ]);
});

test("a question is told and answered, and the signal stops the run", async ({ create }) => {
  const builder = [emit("human.ask", "Which?"), "sleep 300"];
  const project = withBuilder(create, { config: 'event_loop.ask_timeout = "5m"', builder });
  const [summary, seen] = await program(
    project,
    `const controller = new AbortController();
    async function onEvent(event) {
      tell(event);
      if (event.type === "iteration.banner" && event.iteration === 2) controller.abort();
      if (event.type !== "ask.pending") return;
      const { execFile } = await import("node:child_process");
      execFile(${JSON.stringify(join(CHECKOUT, "bin/autoloop"))}, ["control", "respond", event.runId, event.questionId, "This."]);
    }
    return [await sdk.run("mine", "Fix add", "autoloop", { ...ours, onEvent, signal: controller.signal }), seen]`,
  );
  expect(summary).toMatchObject({ stopReason: "interrupted", iterations: 1 });
  const asked = { runId: summary.runId, iteration: 1, questionId: `ask_${summary.runId}_1`, question: "Which?" };
  expect(seen.filter(({ type }) => type.startsWith("ask."))).toEqual([
    { type: "ask.pending", ...asked },
    { type: "ask.answered", ...asked, answer: "This." },
  ]);
  expect(seen.at(-1)).toMatchObject({ type: "loop.finish", stopReason: "interrupted" });
});

test("the events of a resumed run go on from its earlier totals", async ({ create }) => {
  const spend = `echo '{"cost_usd": 0.5}' > "$AUTOLOOP_USAGE_FILE";`;
  const project = withBuilder(create, { builder: [spend + emit("wrong"), spend + emit("task.complete")] });
  const { runId } = await project.run("--check", "true", "--review", "off", "--max-iterations", "1");
  await project.resume("--events", join(project.lab, "events"));
  const seen = project
    .labFile("events")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(seen.slice(0, 3)).toMatchObject([{ type: "loop.start" }, { iteration: 2 }, { lastRejected: "wrong" }]);
  expect(seen.at(-1)).toEqual({
    type: "loop.finish",
    runId,
    iterations: 2,
    stopReason: "completion_event",
    costUsd: 1,
  });
});

test("an option that cannot work is refused by name, before any agent is called", async ({ create }) => {
  const project = withBuilder(create, {});
  const refusals = await program(
    project,
    `const words = (error) => error instanceof sdk.AutoloopError && error.message + " " + error.next;
    const bad = [{ parentRunId: "x" }, { trigger: "branch" }, { workdir: "." }, { logLevel: "loud" }, { configOverride: { event_loop: { max_iterations: "many" } } }];
    return Promise.all([...bad.map((one) => sdk.run("mine", "Go", "autoloop", { ...ours, ...one })), sdk.run("A goal", { workDir: "." })].map((call) => call.catch(words)))`,
  );
  const expected = [
    /parentRunId/,
    /trigger/,
    /Did you mean workDir/,
    /logLevel/,
    /max_iterations/,
    /workDir is for a preset/,
  ];
  expect(refusals).toEqual(expected.map((words) => expect.stringMatching(words)));
  expect(project.calls()).toBe(0);
});

test("a failed agent resolves, with a diagnostic", async ({ create }) => {
  const project = withBuilder(create, { builder: ["echo 'It broke.' >&2; exit 1"] });
  const seen = await program(project, `await sdk.run("mine", "Go", "autoloop", ours); return seen.slice(-3)`);
  expect(seen).toMatchObject([
    { type: "failure.diagnostic", stopReason: "backend_failed", output: expect.stringContaining("It broke.") },
    { type: "summary" },
    { type: "loop.finish", stopReason: "backend_failed" },
  ]);
});

test("an agent written with the SDK emits, and hears of a refusal", async ({ create }) => {
  const agent = `const { emit } = await import(${urlOf("sdk/index.js")});
    console.log(JSON.stringify([emit(".", "wrong"), emit(".", "task.complete", "done")]));`;
  const builder = ['node "$LAB/agent.mjs" > "$LAB/said"'];
  const project = withBuilder(create, { builder });
  project.write({ "../agent.mjs": agent });
  expect(await project.run("--check", "true", "--review", "off")).toMatchObject({ stopReason: "completion_event" });
  expect(JSON.parse(project.labFile("said"))).toEqual([
    { ok: false, topic: "wrong", error: expect.stringContaining("Allowed events: task.complete") },
    { ok: true, topic: "task.complete" },
  ]);
});

test("the config helpers are synchronous", async ({ create }) => {
  const project = withBuilder(create, { config: 'backend.args = ["a,b", "c"]\nevent_loop.required_events = "x, y"' });
  const read = await program(
    project,
    `const config = sdk.loadProjectConfig("presets/mine");
    return [
      sdk.configGet(config, "review.enabled", "?"), sdk.configGet(config, "no.such", "?"),
      sdk.configGetInt(config, "event_loop.max_iterations", 0), sdk.configGetInt(config, "backend", 7),
      sdk.configGetList(config, "backend.args"), sdk.configGetList(config, "event_loop.required_events"),
      sdk.configGet(sdk.parseConfigToml('backend.command = "pi"'), "backend.command", ""),
      sdk.configGetInt(sdk.configDefaults(), "event_loop.max_iterations", 0), sdk.STOP_REASONS.includes("stalled"),
    ]`,
  );
  expect(read).toEqual(["false", "?", 20, 7, ["a,b", "c"], ["x", "y"], "pi", 3, true]);
});

test("the package exports every operation, and they work from an older Node", async ({ create }) => {
  const project = withBuilder(create, { builder: [emit("task.complete")] });
  const [exported, bundled, results] = await program(
    project,
    `await sdk.addMemory({ type: "learning", text: "Kept." });
    const { runId } = await sdk.runChain(["mine"], "Go", { agent: "agent", check: "true", review: "off" });
    await sdk.watchLoop({ runId, onEvent: tell });
    const results = [(await sdk.findMemory("kept"))[0].id, (await sdk.stats()).presets.length, seen.at(-1).type];
    return [Object.keys(sdk), Object.keys(await import(${urlOf("dist/sdk.js")})), results]`,
    AS_NODE_20,
  );
  expect(exported).toEqual(bundled);
  expect(results).toEqual(["mem-1", 1, "run.ended"]);
});

test("a limit or check under a slightly wrong name is refused, and nothing runs", async ({ create }) => {
  const project = create();
  const body = `const slips = [{ maxcost: 1 }, { max_cost_usd: 1 }, { checks: ["false"] }];
    return Promise.all(slips.map((slip) => sdk.run("Fix add", { agent: "agent", ...slip }).catch(({ next }) => next)));`;
  expect(await program(project, body)).toEqual(["maxCost", "maxCost", "check"].map((name) => `Did you mean ${name}?`));
  expect(project.calls()).toBe(0);
});
