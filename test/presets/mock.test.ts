import { dirname } from "node:path";
import { expect } from "vitest";
import { BIN, BUGGY, flat, SOUND, test } from "../support/project.js";

const TOPOLOGY = `
[[role]]
id = "builder"
emits = ["review.ready", "task.complete"]
prompt = "Build."
[[role]]
id = "reviewer"
emits = ["review.rejected", "task.complete"]
prompt = "Judge."
[handoff]
"loop.start" = ["builder"]
"review.ready" = ["reviewer"]
"review.rejected" = ["builder"]
`;

const withPreset = (create, config: string, fixture: unknown = {}) =>
  create({
    files: {
      ...BUGGY,
      "mine/autoloops.toml": config,
      "mine/topology.toml": TOPOLOGY,
      "mine/turns.json": JSON.stringify(fixture),
    },
  });
const run = (project, ...args: string[]) => flat(project.cli("run", "./mine", "Fix add", "--json", ...args));
const topics = async (project) =>
  (await project.json("inspect", "journal"))
    .flatMap(({ signals = [] }) => signals)
    .map(({ type, topic }) => (type === "emit" ? topic : type));
const FIXES = { write: { "add.js": SOUND["add.js"] } };

test("turns by role take a topology through a back edge, and both reviews pass unscripted", async ({ create }) => {
  const builder = [{ emit_event: "review.ready" }, { ...FIXES, emit_event: "review.ready", usage: { cost_usd: 0.25 } }];
  const reviewer = [{ emit_event: "review.rejected", emit_payload: "It subtracts." }, { emit_event: "task.complete" }];
  const config = `event_loop.max_iterations = 9
    acceptance = { verify_cmds = ["npm test"], review = "each" }
    backend = { command = "autoloop", args = ["mock", "turns.json"] }`;
  const project = withPreset(create, config, { roles: { builder, reviewer } });
  project.env.PATH += `:${dirname(BIN)}`;
  expect(await run(project)).toMatchObject({
    ...{ outcome: "verified", stopReason: "completion_event", iterations: 4, costUsd: 0.25 },
    evidence: { review: { approved: true } },
  });
});

test("a list of turns drives a goal, and its reviewer can be scripted", async ({ create }) => {
  const list = [{ emit_event: "continue" }, { write: { "a/b.txt": "new", "add.js": null } }];
  const roles = { builder: list, reviewer: { emit_event: "review.rejected", emit_payload: "No." } };
  for (const [fixture, approved] of [
    [list, true],
    [{ roles }, false],
  ]) {
    const project = create();
    project.write({ "../turns.json": `\ufeff${JSON.stringify(fixture)}\r\n` });
    const args = ["run", "Move it", "--json", "--agent", "autoloop mock", "--check", "true", "--max-iterations", "2"];
    const summary = await flat(project.start(args, { env: { MOCK_FIXTURE_PATH: `${project.lab}/turns.json` } }).done);
    expect(summary).toMatchObject({ iterations: 2, evidence: { review: { approved } } });
    expect([project.read("a/b.txt"), project.read("add.js")]).toEqual(["new", null]);
  }
});

test.for([
  ["complete-success", "completion_event", ["task.complete"]],
  ["no-completion", "max_iterations", []],
  ["non-zero-exit", "backend_failed", []],
  ["timeout", "max_iterations", [], "--round-timeout", "1s"],
  ["invalid-event", "max_iterations", ["refused"]],
  ["invalid-event-with-promise", "max_iterations", ["refused"]],
  ["routed-event-and-promise", "max_iterations", ["review.ready"]],
  ["human-ask", "max_iterations", ["ask"], "--set", "event_loop.ask_timeout=10"],
] as const)("the scenario %s needs no file", async ([name, stopReason, heard, ...flags], { create }) => {
  const config = "review.enabled = false\nevent_loop = { max_iterations = 1, transient_pause = 1 }";
  const project = withPreset(create, config);
  project.write({ "add.js": SOUND["add.js"] });
  expect(await run(project, "--agent", `autoloop mock ${name}`, "--review", "off", ...flags)).toMatchObject({
    stopReason,
  });
  expect(await topics(project)).toEqual(heard);
});

test.for([
  [null, /no mock fixture "f.json".*complete-success/],
  ['{"output": ', /f.json: Invalid JSON/],
  ['[{}, {"emit": "x"}]', /1.emit: this is none of .*emit_event/],
  ['{"roles": {"builder": []}}', /roles.builder: it needs at least one turn/],
] as const)("the fixture %s exits with 2", async ([text, message], { create }) => {
  const project = create({ git: "none", files: text === null ? {} : { "f.json": text } });
  expect(await project.cli("mock", "f.json")).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
});

test("outside a round it prints and exits as told, and changes nothing", async ({ create }) => {
  const turn = { ...FIXES, output: "Said.", exit_code: 7, emit_event: "x" };
  const project = create({ git: "none", files: { ...BUGGY, "f.json": JSON.stringify(turn) } });
  expect(await project.cli("mock", "f.json", "--a prompt")).toMatchObject({ code: 7, stdout: "Said.\n" });
  expect(project.read("add.js")).toBe(BUGGY["add.js"]);
});
