import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { flat, test, until } from "../support/project.js";
import { done, solo, spend } from "./solo.js";

const PRESETS = { ...solo("maker"), ...solo("polisher"), ...solo("scribe") };
const ROLES = {
  maker: [`echo made > made; ${done("I made it.")}`],
  polisher: [`echo shiny > polish; ${done("I polished it.")}`],
  scribe: [done()],
};
const CHECKED = solo("maker", 'acceptance.verify_cmds = ["test -e made"]');

const chain = (project, steps: string, ...more: string[]) =>
  flat(project.cli(...project.runArgs("--chain", steps, "Build the widget", ...more)));
const outcomes = (run) => run.chain.steps.map(({ outcome }) => outcome);

test("every step gets the goal and the result of the one before", async ({ create }) => {
  const project = create({ files: PRESETS, roles: ROLES });
  const run = await chain(project, "maker, polisher,scribe");
  expect(run).toMatchObject({
    ...{ code: 0, outcome: "unverified", iterations: 3 },
    ...{ chain: { outcome: "all_steps_complete" }, changes: { files: ["made", "polish"] } },
  });
  for (const role of Object.keys(ROLES)) expect(project.prompt(1, role)).toContain("Build the widget");
  expect(project.prompt(1, "polisher")).toContain("I made it.");
  expect(project.prompt(1, "scribe")).toContain("I polished it.");
});

test("a step that runs out of rounds stops the chain, and resume goes on from it", async ({ create }) => {
  const idle = 'echo $count > draft; say "Not yet."';
  const project = create({
    files: PRESETS,
    roles: { ...ROLES, polisher: [idle, idle, idle, done()], scribe: [idle, done()] },
  });
  const run = await chain(project, "maker,polisher,scribe", "-i", "2");
  expect(run).toMatchObject({ code: 3, stopReason: "max_iterations", chain: { outcome: "step_failed" } });
  expect(outcomes(run)).toEqual(["unverified", "stopped", null]);
  expect((await project.resume("--round-timeout", "1m")).stderr).toMatch(/--round-timeout cannot change/);

  // What an agent or anyone does to the files afterwards changes no step.
  project.write({ "presets/scribe.toml": "broken" });
  expect(await project.resume()).toMatchObject({ code: 0, iterations: 7, chain: { outcome: "all_steps_complete" } });
  expect(Object.keys(ROLES).map((role) => project.calls(role))).toEqual([1, 4, 2]);
});

test("a step whose agent is broken fails the chain, and resume takes another for the steps that are left", async ({
  create,
}) => {
  const broken = '[ "$1" = mended ] || exit 7';
  const project = create({
    files: PRESETS,
    roles: { ...ROLES, polisher: [`${broken}; ${done()}`], scribe: [`${broken}; ${done()}`] },
  });
  const run = await chain(project, "maker,polisher,scribe");
  expect(run).toMatchObject({ code: 2, outcome: "failed", detail: expect.stringContaining("Step 2 (polisher)") });
  expect(await project.resume("--agent", `${project.agent} mended`)).toMatchObject({ code: 0 });
  expect(project.calls("maker")).toBe(1);
});

test("a chain that is killed in a step goes on from it", async ({ create }) => {
  const project = create({ files: PRESETS, roles: { ...ROLES, polisher: ["sleep 60", done()] } });
  const { child, done: ended } = project.start(project.runArgs("--chain", "maker,polisher,scribe", "Build it"));
  await until(() => project.prompt(1, "polisher"));
  child.kill("SIGKILL");
  await ended;
  expect(await project.resume()).toMatchObject({ code: 0, chain: { outcome: "all_steps_complete" } });
  expect(Object.keys(ROLES).map((role) => project.calls(role))).toEqual([1, 2, 1]);
});

test("a step's question parks the chain until it is answered", async ({ create }) => {
  const project = create({
    files: PRESETS,
    roles: { ...ROLES, maker: ['autoloop ask "Which colour?" red blue; say Asked.', done()] },
  });
  const run = await chain(project, "maker,scribe");
  expect(run).toMatchObject({ code: 4, questions: [{ title: "Which colour?" }] });
  expect(await project.json("answer", String(run.questions[0].id), "2")).toMatchObject({
    runId: run.runId,
    chain: { outcome: "all_steps_complete" },
  });
  expect(project.prompt(2, "maker")).toContain("blue");
});

describe("a check carries forward", () => {
  test("a later step that breaks the work is sent back", async ({ create }) => {
    const project = create({
      files: { ...PRESETS, ...CHECKED },
      roles: { ...ROLES, polisher: [`rm -f made; ${done()}`] },
    });
    const run = await chain(project, "maker,polisher", "-i", "2");
    expect([run.code, outcomes(run)]).toEqual([3, ["verified", "stopped"]]);
    expect(project.prompt(2, "polisher")).toContain("test -e made");
  });

  test("even if it has a check of its own", async ({ create }) => {
    const files = { ...CHECKED, ...solo("polisher", 'acceptance.verify_cmds = ["test -e polish"]') };
    const project = create({ files, roles: { ...ROLES, polisher: [`mv made polish; ${done()}`] } });
    expect(outcomes(await chain(project, "maker,polisher", "-i", "1"))).toEqual(["verified", "stopped"]);
  });

  test("one that leaves it sound passes, and an earlier step is not held to it", async ({ create }) => {
    const project = create({ files: { ...PRESETS, ...CHECKED }, roles: ROLES });
    expect(await chain(project, "scribe,maker,polisher")).toMatchObject({ code: 0, iterations: 3 });
  });
});

describe("budgets", () => {
  const roles = { maker: [`${spend(3)}; ${done()}`], scribe: [`${spend(3)}; ${done()}`] };

  test("--max-cost is for the whole", async ({ create }) => {
    const project = create({ files: PRESETS, roles });
    const run = await chain(project, "maker,scribe", "--max-cost", "3");
    expect(run).toMatchObject({ code: 3, stopReason: "cost_budget", chain: { outcome: "budget_exceeded" } });
    expect(project.calls("scribe")).toBe(0);
    expect(await project.resume("--max-cost", "10")).toMatchObject({ code: 0, costUsd: 6 });
  });

  test("no step starts once the chain's time is used, until it is resumed", async ({ create }) => {
    const project = create({ files: { ...PRESETS, "chains.toml": "[budget]\nmax_runtime_ms = 1\n" }, roles });
    expect(await chain(project, "maker,scribe")).toMatchObject({ code: 3, stopReason: "max_runtime", iterations: 1 });
    expect(await project.resume()).toMatchObject({ code: 0, iterations: 2 });
  });

  test("rounds add up, and so do the steps' own caps", async ({ create }) => {
    const capped = {
      ...solo("maker", "event_loop.max_cost_usd = 2"),
      ...solo("polisher", "event_loop.max_cost_usd = 30"),
    };
    const project = create({ files: { ...PRESETS, ...capped } });
    const limits = async (steps: string) => (await chain(project, steps, "--dry-run", "-i", "4")).limits;
    expect(await Promise.all(["maker,polisher", "maker,maker", "maker,scribe,scribe"].map(limits))).toMatchObject([
      { maxCostUsd: 32, maxIterations: 8 },
      { maxCostUsd: 4 },
      { maxCostUsd: 20, maxIterations: 12 },
    ]);
    project.write({ "autoloops.toml": "event_loop.max_cost_usd = 5" });
    expect(await limits("scribe,scribe")).toMatchObject({ maxCostUsd: 5 });
  });
});

test("hooks belong to their steps, and notification to the chain", async ({ create }) => {
  const notes = (name: string) =>
    `hooks.pre_run = "echo hook ${name} >> $LAB/log"\nnotify.command = "echo told >> $LAB/log"`;
  const project = create({
    files: { ...solo("maker", notes("maker")), ...solo("scribe", notes("scribe")) },
    roles: ROLES,
  });
  await chain(project, "maker,scribe");
  expect(project.labFile("log")).toBe("hook maker\nhook scribe\ntold\n");
});

describe("in a worktree", () => {
  test("a last step of automerge lands it all, and the steps' reports outlive the worktree", async ({ create }) => {
    const scribe = [`echo Report > "$AUTOLOOP_STATE_DIR/report.md"; ${done()}`];
    const project = create({ files: { ...PRESETS, ...CHECKED }, roles: { ...ROLES, scribe } });
    const run = await chain(project, "maker,scribe,automerge");
    expect(run).toMatchObject({ code: 0, merged: { into: "main" }, worktree: null });
    expect([project.git("show", "main:made"), project.git("status", "--short")]).toEqual(["made", ""]);
    expect(project.read(`.autoloop/runs/${run.runId}.2/report.md`)).toBe("Report\n");
  });

  test("work that is red once merged does not land", async ({ create }) => {
    const files = { ...PRESETS, ...solo("maker", 'acceptance.verify_cmds = ["! { test -e made && test -e veto; }"]') };
    const project = create({ files, roles: ROLES, builder: ["say Stuck."] });
    await chain(project, "maker,scribe", "--worktree");
    project.write({ veto: "" });
    project.git("add", "veto");
    project.git("commit", "--message", "Veto");
    expect(await flat(project.cli("automerge", "--json"))).toMatchObject({ code: 3, merged: null });
    expect(project.read("made")).toBe(null);
  });

  test("a conflict goes to the resolver, and no step runs again", async ({ create }) => {
    const project = create({
      files: { ...PRESETS, ...CHECKED },
      roles: { ...ROLES, resolver: ["echo both > made; say Resolved."] },
    });
    await chain(project, "maker,scribe", "--worktree");
    project.write({ made: "theirs\n" });
    project.git("add", "made");
    project.git("commit", "--message", "Theirs");
    expect(await flat(project.cli("automerge", "--json"))).toMatchObject({ code: 0, merged: { into: "main" } });
    expect([project.read("made"), project.calls("maker")]).toEqual(["both\n", 1]);
  });

  test("a failed step merges nothing", async ({ create }) => {
    const project = create({ files: PRESETS, roles: { ...ROLES, scribe: ["say Thinking."] } });
    const run = await chain(project, "maker,scribe,automerge", "-i", "1");
    expect(run).toMatchObject({ code: 3, merged: null });
    expect([project.read("made"), existsSync(join(run.worktree.path, "made"))]).toEqual([null, true]);
  });
});

describe("chains.toml", () => {
  const CHAINS = `[budget]
max_steps = 3

[[chain]]
name = "short"
steps = ["maker", "scribe"]

[[chain]]
name = "mixed"

[[chain.step]]
preset = "maker"
backend = { command = "agent", args = ["--from-step"], prompt_mode = "stdin" }

[[chain.step]]
preset = "scribe"
`;
  const files = {
    ...solo("maker", 'backend = { command = "agent", prompt_mode = "stdin" }'),
    ...solo("scribe", 'backend = { command = "agent", prompt_mode = "stdin" }'),
    "chains.toml": CHAINS,
  };

  test("lists both forms, however the file was saved", async ({ create }) => {
    const project = create({ files });
    for (const text of [CHAINS, `\ufeff${CHAINS.replaceAll("\n", "\r\n").replace("name", "Name")}`]) {
      project.write({ "chains.toml": text });
      expect(await project.json("chain", "list")).toEqual([
        { name: "short", steps: ["maker", "scribe"] },
        { name: "mixed", steps: ["maker", "scribe"] },
      ]);
    }
  });

  test("a step has its own backend, and a word that only happens to name a folder is part of the goal", async ({
    create,
  }) => {
    const project = create({ files: { ...files, "test/a": "" }, roles: ROLES });
    expect(await project.json("chain", "run", "mixed", "test", "the", "widget")).toMatchObject({
      chain: { name: "mixed", outcome: "all_steps_complete" },
    });
    expect(project.prompt(1, "scribe")).toContain("test the widget");
    expect([project.labFile("maker.1.args"), project.labFile("scribe.1.args")]).toEqual(["--from-step\n", "\n"]);
  });

  test.for([
    ["committed", []],
    ["none", ["--dangerously-skip-permissions"]],
  ])("a step's bypass counts only from the user's own file (git: %s)", async ([git, args], { create }) => {
    const text = CHAINS.replace("--from-step", "--dangerously-skip-permissions");
    const project = create({ files: { ...files, "chains.toml": text }, git });
    expect((await project.json("chain", "run", "mixed", "--dry-run")).agent.args).toEqual(args);
  });

  test("a dry run of another folder's chain needs no agent, and makes nothing", async ({ create }) => {
    const project = create({ files: { ...PRESETS, "chains.toml": CHAINS.replace('"agent"', '"codex"') } });
    const run = await flat(
      project.start(["chain", "run", "mixed", "project", "--dry-run", "--json"], { cwd: project.lab }).done,
    );
    expect(run).toMatchObject({
      ...{ code: 0, chain: "mixed", validation: { ok: true }, budget: { maxSteps: 3, maxDepth: 5 } },
      steps: [
        { index: 1, name: "maker", backendOverride: { command: "codex" } },
        { index: 2, presetDir: join(project.dir, "presets") },
      ],
    });
    expect(existsSync(project.home)).toBe(false);
  });

  test.for<[string, string, RegExp]>([
    ['"scribe"]', '"scirbe"]', /chains.toml, line 6: step 2 \(scirbe\).*Did you mean scribe/],
    ['"scribe"]', '"automerge", "scribe"]', /step 2 \(automerge\).*only come last/],
    ['"scribe"]', '"maker", "maker", "maker"]', /4 steps.*allows 3.*max_steps/],
    ['["maker", "scribe"]', "[]", /line 4.*short has no steps/],
    ['"mixed"', '"mixed"\nsteps = ["maker"]', /line 10.*both/],
    ['"mixed"', '"short"', /line 9.*two chains.*short/],
    ['name = "short"', "name = short", /chains.toml, line 5/],
    ['name = "short"', 'name = "shorts"', /no chain "short".*Did you mean shorts/],
    ["args =", "arg =", /line 13.*backend.arg .*Did you mean args/],
    ['preset = "scribe"', "", /line 15.*preset/],
    ["= 3", '= "lots"', /line 2.*max_steps cannot be "lots".*whole number/],
  ])("%s as %s is refused before anything runs", async ([good, bad, words], { create }) => {
    const project = create({ files: { ...files, "chains.toml": CHAINS.replace(good, bad) }, roles: ROLES });
    expect(await project.cli("chain", "run", "short", "A goal")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(words),
    });
    expect(project.calls("maker")).toBe(0);
  });

  test("an unknown key warns, and a dry run says why a chain could not start", async ({ create }) => {
    const project = create({ files: { ...files, "chains.toml": CHAINS.replace("max_steps", "max_step") } });
    expect(await chain(project, "maker,gone", "--dry-run")).toMatchObject({
      ...{ code: 1, stderr: expect.stringMatching(/line 2.*Did you mean budget.max_steps/) },
      ...{ steps: [{}, { presetDir: null }], validation: { ok: false, reason: expect.stringContaining("gone") } },
    });
  });
});
