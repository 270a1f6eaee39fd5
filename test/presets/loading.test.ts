import { symlinkSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect } from "vitest";
import { DEFAULT_LIMITS } from "../../src/core/limits.js";
import { KEYS } from "../../src/workflows/preset/keys.js";
import { readToml } from "../../src/workflows/preset/toml.js";
import { BUGGY, test } from "../support/project.js";
import {
  checkSetting,
  findPreset,
  inspectPreset,
  listPresets,
  load,
  PAIR,
  presetConfig,
  refusal,
  requirePreset,
  USER,
  whereOf,
  withPreset,
} from "./loading-support.js";

const inspect = (project) => inspectPreset(requirePreset("mine", whereOf(project), "run"), whereOf(project));

describe("lookup", () => {
  test("a bundled preset wins for a run, the project's for a step, and a folder over a file", ({ create }) => {
    const places = [
      "../bundle/a/autoloops.toml",
      "presets/a/autoloops.toml",
      `${USER}/presets/a/autoloops.toml`,
      `${USER}/presets/b/autoloops.conf`,
      "presets/b.toml",
      "../bundle/shared/text.md",
    ];
    const files = {
      ...Object.fromEntries(places.map((place) => [place, ""])),
      "presets/c.toml": "# Does c.\n",
      "../bundle/a/README.md": "\ufeff# a\r\n\r\nDoes a.\r\n",
    };
    const project = create({ files, git: "none" });
    const where = { ...whereOf(project), env: { ...project.env, AUTOLOOPS_BUNDLE_ROOT: join(project.lab, "bundle") } };
    const origin = (name, order = "run") => findPreset(name, where, order)?.origin;
    expect([origin("a"), origin("a", "step"), origin("b"), origin("presets/b.toml"), origin("shared")]).toEqual([
      "bundled",
      "project",
      "user",
      "project",
      undefined,
    ]);
    expect(listPresets(where).map(({ name, description }) => [name, description])).toEqual([
      ["a", "Does a."],
      ["b", ""],
      ["c", "Does c."],
    ]);
  });

  test("a near miss gets a suggestion", ({ create }) => {
    expect(refusal(() => load(withPreset(create), "autocod"))).toMatch(/no preset "autocod".*Did you mean autocode/);
  });

  test("every bundled preset loads without a warning", ({ create }) => {
    const where = whereOf(create({ git: "none" }));
    const bundled = listPresets(where);
    expect(bundled.length).toBeGreaterThanOrEqual(15);
    expect(bundled.flatMap((ref) => inspectPreset(ref, where).warnings)).toEqual([]);
  });

  test("a single file holds settings and topology, and its gates apply", ({ create }) => {
    const text = `event_loop.max_iterations = 5\n${PAIR}[[gate]]\nevent = "work.done"\nrequires = "a, b"\n`;
    const { spec, preset } = load(withPreset(create, "", "", { "one.toml": text }), "one.toml");
    expect([preset.name, spec.limits.maxIterations]).toEqual(["one", 5]);
    expect(preset.gates).toMatchObject([
      { blocked: "work.blocked", failed: "work.blocked", evidence: [{ key: "a" }, { key: "b" }] },
    ]);
  });
});

describe("layers", () => {
  test("each wins over those before it, and says so", ({ create }) => {
    const keys = ["name", "metric_cmd", "timeout", "samples", "min_gain"];
    const sets = (from: number, value: number) =>
      keys
        .slice(from)
        .map((key) => `progress.${key} = "${value}"`)
        .join("\n");
    const project = withPreset(create, sets(1, 1), "", {
      [`${USER}/config.toml`]: sets(0, 1),
      [`${USER}/overrides/mine.toml`]: sets(2, 1),
      ".autoloop/overrides/mine.toml": sets(3, 1),
      "autoloops.toml": 'progress.name = "not this"\nbackend.model = "m"',
    });
    const where = whereOf(project);
    const { config, provenance } = presetConfig(requirePreset("mine", where, "run"), where, {
      "progress.min_gain": "0.5",
    });
    expect(
      [...keys.map((key) => `progress.${key}`), "backend.model", "progress.keep"].map(
        (key) => provenance[key].split(" (")[0],
      ),
    ).toEqual(["user", "preset", "user override", "repo override", "--set", "project", "default"]);
    expect(config.progress).toMatchObject({ name: "1", min_gain: 0.5 });
  });

  test("with nothing set, the limits are a goal's, but for three rounds", ({ create }) => {
    const { spec, preset } = load(withPreset(create));
    expect(spec.limits).toEqual({ ...DEFAULT_LIMITS, maxIterations: 3 });
    expect(KEYS["event_loop.max_cost_usd"].default).toBe(DEFAULT_LIMITS.maxCostUsd);
    expect(preset).toMatchObject({
      ask: { event: "human.ask", timeoutMs: null },
      stall: null,
      metric: null,
      waves: null,
    });
    expect(preset.checkup).toMatchObject({
      every: 2,
      early: true,
      onError: "hold",
      role: { id: "review", access: "notes" },
    });
  });

  test("every kind of setting reaches the spec", ({ create }) => {
    const config = `[event_loop]
max_runtime = "1.5h"\nmax_iteration_runtime = "90s"\nmax_cost_usd = "2.5"\nstall_iterations = 4\nask_timeout = "99d"
transient_max_pauses = 0\ntransient_pause = 5000\ncompletion_promise = ""\nrequired_events = "work.done, task.complete"
[backend]\ncommand = "agent"\ntimeout_ms = 1
[acceptance]\nassert_no_todo = "true"\nassert_clean_tree = 1\nassert_no_secrets = 0
[parallel]\nenabled = true\naggregate = { mode = "timeout", timeout_ms = "1m" }
[worktree]\nenabled = true\nbranch_prefix = "wip"\ncleanup = "manual"
[notify]\ncommand = "ping"\non = "stopped"
[memory]\nprompt_budget_chars = 0
[hooks]\npre_run = "one {{PRESET_DIR}}"\nstrict = true
[[hook]]\nphase = "pre_emit"\ncommand = "two"\non_error = "suspend"\nmutate = "event"`;
    const { spec, preset, settings, warnings } = load(withPreset(create, config), "mine", {
      asked: { metric: "bench", better: "lower" },
    });
    expect(warnings).toEqual([]);
    expect(spec).toMatchObject({
      limits: {
        maxRuntimeMs: 5_400_000,
        roundTimeoutMs: 90_000,
        maxCostUsd: 2.5,
        outage: { tries: 1, firstPauseMs: 5_000 },
      },
      notify: { command: "ping", on: ["stopped"], timeoutMs: 10_000 },
      recall: { memoryChars: null, tasksChars: 4_000 },
      hooks: [
        { command: "one {{PRESET_DIR}}", onError: "block" },
        { phase: "pre_emit", onError: "suspend", mutate: "event" },
      ],
    });
    expect(preset).toMatchObject({
      ...{ stall: { rounds: 4, nudges: 1 }, ask: { timeoutMs: 2 ** 31 - 1 }, scans: ["todo", "clean_tree"] },
      completion: { promise: "", required: ["work.done", "task.complete"] },
      waves: { maxBranches: 3, join: { mode: "timeout", timeoutMs: 60_000 } },
      metric: { command: "bench", keep: "lower" },
    });
    expect(settings).toMatchObject({ worktree: true, branchPrefix: "wip", cleanup: "never" });
  });

  test("stages and a role's concurrency", ({ create }) => {
    const topology = `${PAIR.replace('id = "critic"', 'id = "critic"\nconcurrency = 2\naggregate = { mode = "first_success" }')}
[[stage]]\nid = "vote"\non = "work.done"\nkind = "verdict"\nrole = "critic"\nbranches = 5\njoin = "majority-vote"`;
    const { preset } = load(withPreset(create, "stage.concurrency = 2", topology));
    expect(preset.roles[1].fan).toEqual({
      branches: 2,
      timeoutMs: 180_000,
      join: { mode: "first_success", timeoutMs: null },
    });
    expect(preset.stages).toMatchObject([
      { trigger: "work.done", roles: Array(5).fill("critic"), quorum: 3, onPass: "vote.passed", concurrency: 2 },
    ]);
  });

  test("a comma divides a list in a string, and never an item", () => {
    expect(checkSetting("acceptance.verify_cmds", `a, node -e 'f(1,2)',ls {x,y}`)).toEqual([
      "a",
      "node -e 'f(1,2)'",
      "ls {x,y}",
    ]);
    expect(checkSetting("backend.args", ["a,b"])).toEqual(["a,b"]);
    expect(checkSetting("backend.args", '["a,b", "c"]')).toEqual(["a,b", "c"]);
    expect(refusal(() => checkSetting("review.enable", "true"))).toMatch(/Did you mean review.enabled/);
  });

  test("the objective is the goal, else the preset's prompt, its file, PROMPT.md, or a line of ours", ({ create }) => {
    const project = withPreset(create, "", PAIR, { "presets/mine/goal.md": "From the file\n" });
    const goal = (set = {}) => load(project, "mine", { goal: null, set }).spec.goal;
    expect(goal()).toMatch(/emit task.complete/);
    project.write({ "PROMPT.md": "From the top" });
    const file = { "event_loop.prompt_file": "goal.md" };
    expect([goal(), goal(file), goal({ ...file, "event_loop.prompt": "Inline" })]).toEqual([
      "From the top",
      "From the file",
      "Inline",
    ]);
    expect(refusal(() => goal({ "event_loop.prompt_file": "gone.md" }))).toMatch(/gone.md, and there is no such file/);
  });

  test("prompts are joined from their files and profiles, in order", ({ create }) => {
    const project = withPreset(
      create,
      'profiles.default = ["user:calm"]',
      PAIR.replace('prompt = "Build."', 'prompt_file = ["../x.md", "y.md"]'),
      {
        ...{
          "presets/x.md": "\ufeffOne\r\nline {{STATE_DIR}}\r\n",
          "presets/mine/y.md": "Two",
          "presets/mine/harness.md": "<!-- category: planning -->\nAll",
        },
        "../home/.config/autoloops/profiles/calm/mine/builder.md": "Three",
        ".autoloop/profiles/strict/mine/builder.md": "Four",
        ".autoloop/profiles/strict/mine/critc.md": "Lost",
      },
    );
    const { preset, warnings } = load(project, "mine", { profiles: ["repo:strict"] });
    expect(preset).toMatchObject({ instructions: "All", category: "planning", profiles: ["user:calm", "repo:strict"] });
    expect(preset.roles[0].instructions).toBe("One\nline {{STATE_DIR}}\n\nTwo\n\nThree\n\nFour");
    expect(warnings).toEqual([expect.stringMatching(/critc.md: mine has no role "critc".*Did you mean critic/)]);
    expect(load(project, "mine", { noDefaultProfiles: true }).preset.roles[0].instructions).toMatch(/Two$/);
    expect(refusal(() => load(project, "mine", { profiles: ["repo:strct"] }))).toMatch(/Did you mean repo:strict/);
  });
});

describe("the check", () => {
  const PLANNING = { "presets/mine/harness.md": "<!-- category: planning -->" };
  const OWN = { "autoloops.toml": 'acceptance.verify_cmd = "project"' };
  test.for([
    ["detected", "", {}, {}, ["npm test"], "auto"],
    ["the project's", "", OWN, {}, ["project"], "auto"],
    ["the preset's", 'acceptance.verify_cmd = "b"\nacceptance.verify_cmds = ["a"]', OWN, {}, ["a", "b"], "auto"],
    ["the flag's", 'acceptance.verify_cmd = "b"', OWN, { check: ["flag"] }, ["flag"], "auto"],
    ["both", 'acceptance.verify_cmd = "b"\nacceptance.detect = true', {}, {}, ["b", "npm test"], "auto"],
    ["none for planning", "", { ...OWN, ...PLANNING }, {}, undefined, "off"],
    ["asked for in planning", "acceptance.detect = true", PLANNING, { review: "each" }, ["npm test"], "each"],
    [
      "with criteria",
      'acceptance.criteria = ["Fast :: bench a::b", "Kind"]',
      {},
      {},
      ["npm test", "bench a::b"],
      "each",
    ],
  ])("%s", ([, config, files, asked, commands, review], { create }) => {
    const { spec } = load(withPreset(create, config, PAIR, { ...BUGGY, ...files }), "mine", { asked });
    expect([spec.check?.commands, spec.review]).toEqual([commands, review]);
  });

  test("criteria reach the reviewer, and a goal's may have checks", ({ create }) => {
    const goal = "Do it\n\n## Acceptance criteria\n- Builds :: `make`\n- Tidy\n\n## Notes\n- Not this :: rm x";
    const { spec } = load(
      withPreset(create, 'acceptance.criteria = ["Kind"]\nacceptance.review_prompt = "Be fair."'),
      "mine",
      { goal },
    );
    expect(spec.check).toEqual({ commands: ["make"], source: "config" });
    expect(spec.workflow.reviewer.instructions).toMatch(/Be fair.*- Kind.*End your message/s);
  });

  test("the project's protected paths always hold, and its cost cap unless the preset has one", ({ create }) => {
    const project = withPreset(create, 'acceptance.protect = "b"', PAIR, {
      "autoloops.toml": 'acceptance.protect = ["a"]\nevent_loop.max_cost_usd = 3',
    });
    expect(load(project).spec).toMatchObject({ protect: ["a", "b"], limits: { maxCostUsd: 3 } });
    expect(load(project, "mine", { set: { event_loop: { max_cost_usd: 7 } } }).spec.limits.maxCostUsd).toBe(7);
  });

  test("evidence is measured where there is a command for it", ({ create }) => {
    const rules = ["test", "lint", "typecheck", "coverage"].map((type) => `{ key = "${type}", type = "${type}" }`);
    const gate = `[[gate]]\nevent = "work.done"\nevidence = [${rules}, { key = "own", type = "test", command = "mine" }]`;
    const project = withPreset(create, "", PAIR + gate, { "package.json": '{"scripts":{"test":"t","types":"tsc"}}' });
    expect(load(project).preset.gates[0].evidence.map(({ commands }) => commands)).toEqual([
      ["npm test"],
      [],
      ["npm run types"],
      [],
      ["mine"],
    ]);
  });
});

describe("bad input", () => {
  const role = (more: string) => `[[role]]\nid = "a"\n${more}\n`;
  test.for([
    [
      "\n[event_loop]\nmax_runtime = 'soon'",
      "",
      /autoloops.toml, line 3: event_loop.max_runtime cannot be "soon". Give a duration/,
    ],
    ["review.on_error = 'stop'", "", /line 1: review.on_error cannot be "stop". Give hold or exit or continue/],
    ["a = b", "", /autoloops.toml, line 1: .* text needs quotes/],
    ["\n[[hook]]\nphase = 'pre_run'", "", /line 2: This \[\[hook]] needs a phase and a command/],
    ["\nhooks.pre_run = 'x {{HOME}}'", "", /line 2: {{HOME}} is not a placeholder. Use {{STATE_DIR}}/],
    ["backend.kind = 'acp'", "", /line 1: backend.kind: The ACP agent "acp" has no command/],
    ["backend.command = './my agent'", "", /line 1: backend.command: The agent .\/my agent is not a program/],
    ["", role("") + role(""), /topology.toml, line 5: There are two roles with the id "a". Rename/],
    ["", role("emits = ['/(/']"), /line 3: \/\(\/ is not a regular expression/],
    ["", role("prompt_file = 'bad.md'"), /bad.md, line 2: {{GOAL}} is not a placeholder/],
    ["", role("concurrency = 1000"), /line 3: concurrency cannot be 1000. Give a whole number from 1 to 64/],
    ["", role("backend_command = 'hermes'"), /line 3: backend_command: hermes is not on PATH/],
    ["", "[role]\nid = 'a'", /line 2: role is not a list of tables. Start each one with \[\[role]]/],
    [
      "",
      PAIR.replace('= ["critic"]', '= ["critc"]'),
      /line 11: The handoff "work.done" goes to "critc".*Did you mean critic/,
    ],
    [
      "",
      "[[gate]]\nevent = 'a'\n[[gate]]\nevent = 'b'\n[[gate.evidence]]\nkey = 'k'\ntype = 'tests'",
      /line 7: type cannot be "tests"/,
    ],
  ])("%j %j is refused", ([config, topology, message], { create }) => {
    expect(refusal(() => load(withPreset(create, config, topology, { "presets/mine/bad.md": "\n{{GOAL}}" })))).toMatch(
      message,
    );
  });

  test("a key that does nothing is named, unless it is at its default", ({ create }) => {
    const config = 'core.state_dir = ".autoloop"\ncore.journal_file = "j"\n[event_loop]\nmax_iteration = 9';
    const project = withPreset(create, config, PAIR.replace('prompt = "Build."', 'promt = "Build."'), {
      "presets/mine/agents.toml": "",
    });
    expect(load(project).warnings).toEqual([
      expect.stringMatching(
        /autoloops.toml, line 4: event_loop.max_iteration is not a setting.*Did you mean event_loop.max_iterations/,
      ),
      expect.stringMatching(/autoloops.toml, line 2: core.journal_file has no effect/),
      expect.stringMatching(/topology.toml, line 4: promt is not a setting.*Did you mean prompt\?/),
      expect.stringMatching(/agents.toml: This file has no effect/),
    ]);
  });

  const stage = (more: string) => `${PAIR}"s.passed" = "critic"\n"s.blocked" = "critic"\n[[stage]]\nid = "s"\n${more}`;
  const gate = (more: string) => `${PAIR}[[gate]]\n${more}`;
  test.for([
    ["", PAIR],
    ["orphan-role", `${PAIR}[[role]]\nid = "idle"\nemits = ["work.done"]`],
    ["no-emits", PAIR.replace('emits = ["task.complete"]', "")],
    ["unreachable-event", PAIR.replace('["work.done"]', '["work.done", "stuck"]')],
    ["completion-unreachable", `completion = "never"\n${PAIR}"task.complete" = "critic"`],
    ["completion-unreachable orphan-role", PAIR.replace('"work.done" = ["critic"]', '"work.done" = ["builder"]')],
    ["missing-prompt-file", PAIR.replace("prompt =", "prompt_file =")],
    ["literal-state-path", PAIR.replace("Build.", "See .autoloop/plan.md")],
    ["concurrency-on-unrouted-role orphan-role", `${PAIR}[[role]]\nid = "x"\nemits = ["work.done"]\nconcurrency = 2`],
    ["gate-dead-event", gate('event = "x"\nblocked = "loop.start"')],
    ["gate-blocked-unroutable gate-failed-unroutable", gate('event = "work.done"\nrequires = ["a"]\nfailed = "f"')],
    [
      "gate-evidence-invalid-threshold",
      gate(
        'event = "work.done"\nblocked = "loop.start"\nevidence = [{ key = "c", type = "coverage", min = 9, max = 1 }]',
      ),
    ],
    ["", stage('on = "work.done"\nrole = "builder"')],
    ["stage-unknown-role", stage('on = "work.done"\nrole = "x"')],
    ["stage-empty stage-trigger-missing", stage("")],
    ["stage-event-unroutable stage-trigger-dead", stage('on = "x"\nrole = "critic"\non_fail = "y"')],
    ["stage-schema-incoherent", stage('on = "work.done"\nrole = "critic"\njoin = "synthesize"')],
  ])("topology faults: %j", ([kinds, topology], { create }) => {
    const project = withPreset(create, "", topology);
    const { warnings } = inspect(project);
    expect(
      warnings
        .map(({ kind }) => kind)
        .sort()
        .join(" "),
    ).toBe(kinds);
    expect(load(project).warnings).toEqual(
      warnings.map(({ line }) => expect.stringContaining(`topology.toml, line ${line}: `)),
    );
  });

  test("a preset's own folder is not also the project's settings", ({ create }) => {
    const project = withPreset(create, "event_loop.typo = 1");
    symlinkSync("presets/mine/autoloops.toml", join(project.dir, "autoloops.toml"));
    expect(load(project).warnings).toHaveLength(1);
  });

  test("a key's line is found past any comments, strings and tables", async () => {
    const noise = fc.constantFrom(
      "",
      "# key = 1 [[t]] '''",
      'N = """\nkey = 1\n[[t]]\n"""',
      "N = '''\n[x] \"'''",
      'N = [\n["t"],\n{ key = "]" }, # [\n]',
      '"N # =" = "\\" # ["',
    );
    const tables = fc.array(fc.array(noise, { maxLength: 4 }), { minLength: 1, maxLength: 4 });
    await fc.assert(
      fc.asyncProperty(tables, async (all) => {
        const bodies = all.map((parts) => [
          "[[ t ]]",
          ...parts.map((part, at) => part.replace("N", `n${at}`)),
          "'key' = 2",
        ]);
        const lines = bodies.flat().join("\n").split("\n");
        const [{ source }] = readToml("f", "f", lines.join("\n"));
        const expected = lines.flatMap((line, at) => (line === "'key' = 2" ? [at + 1] : []));
        expect(all.map((_, at) => source.lineOf(`t.${at}.key`))).toEqual(expected);
      }),
      { seed: 4, numRuns: 200 },
    );
  });
});
