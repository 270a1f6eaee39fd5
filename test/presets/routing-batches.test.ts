import { join } from "node:path";
import { describe, expect } from "vitest";
import { emit, handoffs, role, withPreset } from "../support/presets.js";
import { BUGGY, FIX, flat, SOUND } from "../support/project.js";
import { test } from "../support/quick-check.js";

/** Branches run at once, so they tell themselves apart by their prompts and not by a count. */
const asBranch = (cases: Record<string, string>, otherwise: string) =>
  `case $(cat $AUTOLOOP_PROMPT_PATH) in\n${Object.entries(cases)
    .map(([words, script]) => `*"${words}"*) ${script} ;;`)
    .join("\n")}\n*) ${otherwise} ;;\nesac`;

const DONE = `${FIX}; ${emit("task.complete")}`;
const meet = (own: string, other: string) => `touch $LAB/${own}; while [ ! -e $LAB/${other} ]; do sleep 0.02; done`;
const spends = (usd: number) => `echo '{"cost_usd": ${usd}}' > $AUTOLOOP_USAGE_FILE`;

describe("waves", () => {
  const wave = (
    create,
    left: string,
    right: string,
    { config = "", topic = "explore.parallel", fakeClock = false } = {},
  ) =>
    withPreset(create, {
      fakeClock,
      config: `parallel.enabled = true\nparallel.max_branches = 2\n${config}`,
      topology:
        role("builder", ["built", "task.complete"]) +
        role("closer", ["task.complete"]) +
        handoffs({ "loop.start": "builder", built: "closer" }),
      builder: [
        asBranch(
          {
            "that you do: left": left,
            "that you do: right": right,
            "Results of the work": `cp $AUTOLOOP_PROMPT_PATH $LAB/joined; ${DONE}`,
          },
          `autoloop emit ${topic} '- a\n- b\n- c' 2> $LAB/said; ${emit(topic, "- left\n2. right")}`,
        ),
      ],
      roles: { closer: [DONE] },
    });

  test("branches run at once in the same files, cost no round, and report to the role that sent them", async ({
    create,
  }) => {
    const project = wave(
      create,
      `${meet("l", "r")}; ${spends(1)}; touch left; say Found on the left.`,
      `${meet("r", "l")}; ${spends(2)}; say Found on the right.`,
    );
    const result = await project.run();
    expect(result).toMatchObject({
      outcome: "verified",
      iterations: 2,
      costUsd: 3,
      changes: { files: ["add.js", "left"] },
    });
    expect(project.labFile("said")).toContain("a list of 1 to 2 lines");
    expect(project.labFile("joined")).toMatch(/Found on the left.*Found on the right/s);
    expect(project.read(`.autoloop/runs/${result.runId}/waves/1/branches/branch-2/result.md`)).toContain(
      "on the right",
    );
  });

  test("an event plus .parallel routes as that event", async ({ create }) => {
    const project = wave(create, "say Left.", "say Right.", { topic: "built.parallel" });
    expect(await project.run()).toMatchObject({ outcome: "verified" });
    expect(project.prompt(1, "closer")).toMatch(/Left\..*Right\./s);
  });

  test("a branch that times out stops the run, and resume runs only that one again", async ({ create }) => {
    const right = `[ -e $LAB/again ] || { until [ -e $AUTOLOOP_STATE_DIR/waves/1/branches/branch-1/result.md ]; do sleep 0.05; done; pass 200; sleep 600; }; say Right.`;
    const project = wave(create, "echo >> $LAB/lefts; say Left.", right, {
      fakeClock: true,
    });
    expect(await project.run()).toMatchObject({ code: 3, stopReason: "parallel_wave_timeout" });
    project.write({ "../again": "" });
    expect([(await project.resume()).outcome, project.labFile("lefts")]).toEqual(["verified", "\n"]);
  });

  test("first_success ends the other branches", async ({ create }) => {
    const project = wave(create, "sleep 600", "say Right.", { config: 'parallel.aggregate.mode = "first_success"' });
    expect(await project.run()).toMatchObject({ outcome: "verified" });
  });

  test("no more branches start than the money left would pay for", async ({ create }) => {
    const project = withPreset(create, {
      config: "parallel.enabled = true",
      builder: [],
      roles: { agent: [`${emit("explore.parallel", "- a\n- b\n- c")}; ${spends(1)}`] },
    });
    expect(await project.run("--max-cost", "1.5")).toMatchObject({ stopReason: "cost_budget", costUsd: 2 });
  });

  test("branches share the run's spend cap", async ({ create }) => {
    const project = wave(create, `${spends(3)}; sleep 600`, `${spends(3)}; sleep 600`);
    expect(await project.run("--max-cost", "5")).toMatchObject({ code: 3, stopReason: "cost_budget", costUsd: 6 });
  });

  test("kill -9 before every third write to the journal loses no branch, and resume reaches the same end", {
    timeout: 240_000,
  }, async ({ create }) => {
    let nth = 3;
    for (let signal = "SIGKILL"; signal; nth += 3) {
      const project = wave(create, "touch left; say Left.", "touch right; say Right.");
      const env = {
        CRASH_AT: `before ${nth}`,
        NODE_OPTIONS: `--import=${join(import.meta.dirname, "../support/crash.js")}`,
      };
      const flags = ["--check", "grep -q 'a + b' add.js"];
      ({ signal } = await project.start(project.runArgs("mine", "Fix it", ...flags), { env }).done);
      expect(await project.resume(), `write ${nth}`).toMatchObject({
        outcome: "verified",
        changes: { files: ["add.js", "left", "right"] },
      });
      project.dispose();
    }
    expect(nth).toBeGreaterThan(20);
  });
});

test("a role with concurrency runs as that many branches, then once to hand over", async ({ create }) => {
  const project = withPreset(create, {
    topology: role("builder", ["task.complete"], "concurrency = 2") + handoffs({ "loop.start": "builder" }),
    builder: [asBranch({ "branch 1 of 2": "say One.", "branch 2 of 2": "say Two.", "One.": DONE }, "exit 1")],
  });
  expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 1 });
});

describe("stages", () => {
  const staged = (create, stage: string, judge: Record<string, string>) =>
    withPreset(create, {
      topology:
        role("builder", ["built"]) +
        role("judge", [], "read_only = true") +
        role("editor", []) +
        role("closer", ["task.complete"]) +
        `[[stage]]\nid = "panel"\ntrigger = "built"\nrole = "judge"\nbranches = 3\n${stage}\n` +
        handoffs({ "loop.start": "builder", "panel.blocked": "builder", "panel.passed": "closer" }),
      builder: [`${FIX}; ${emit("built")}`, `touch $LAB/second; ${emit("built")}`],
      roles: {
        judge: [asBranch(judge, "say Not JSON.")],
        editor: ["say All in one."],
        closer: [emit("task.complete")],
      },
    });

  test("a vote counts the branches that replied in form, and routes either way", async ({ create }) => {
    const project = staged(create, 'kind = "verdict"\njoin = "majority-vote"\nrequires = ["affirm"]', {
      "branch 1 of": `touch meddled; say '{"affirm": true}'`,
      "branch 2 of": `[ -e $LAB/second ] && say '{"affirm": true}' || say '{"affirm": false, "why": "No test."}'`,
    });
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 3, changes: { files: ["add.js"] } });
    expect(project.prompt(2)).toContain("No test.");
  });

  test("a synthesizer puts the replies together", async ({ create }) => {
    const project = staged(create, 'join = "synthesize"\nsynthesizer_role = "editor"', {
      "branch 3 of": `say '{"found": "a leak"}'`,
    });
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 2 });
    expect([project.prompt(1, "editor"), project.prompt(1, "closer")]).toEqual([
      expect.stringContaining("a leak"),
      expect.stringContaining("All in one."),
    ]);
  });
});

test("what changes under read-only branches is put back, and the summary says where it is", async ({ create }) => {
  const project = withPreset(create, {
    topology:
      role("scout", ["task.complete"], "read_only = true\nconcurrency = 2") + handoffs({ "loop.start": "scout" }),
    files: SOUND,
    roles: { scout: [asBranch({ "You are branch": "touch stray; say Looked." }, emit("task.complete"))] },
  });
  expect(await project.run()).toMatchObject({
    changes: { files: [] },
    notices: [expect.stringMatching(/^Changes to stray were undone. `autoloop rewind/)],
  });
});

describe("a chain that an agent starts", () => {
  const helper = `event_loop.max_iterations = 2\nreview.enabled = false\n${role("helper", ["task.complete"])}${handoffs({ "loop.start": "helper" })}`;
  const SPAWN = `autoloop emit chain.spawn 'steps=help justification="It needs a specialist"' 2>> $LAB/said; say Asked.`;
  const spawning = (create, builder: string[], scripts: string[], files = {}) =>
    withPreset(create, {
      files: { ...BUGGY, "presets/help.toml": helper, ...files },
      topology: role("builder", ["task.complete", "again"]) + handoffs({ "loop.start": "builder", again: "builder" }),
      builder,
      roles: { helper: scripts },
    });

  test("runs with the goal, within the run's budget, and reports back", async ({ create }) => {
    const project = spawning(
      create,
      [SPAWN, emit("task.complete")],
      [`${spends(2)}; ${FIX}; ${emit("task.complete", "It was the minus.")}`],
    );
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 2, costUsd: 2 });
    expect(project.prompt(1, "helper")).toMatch(/Fix the add function.*It needs a specialist/s);
    expect(project.prompt(2)).toMatch(/help ended verified.*It was the minus/s);
  });

  test("is measured like any experiment, even on the way to a claim", async ({ create }) => {
    const project = spawning(
      create,
      [`echo 50 > cost; ${SPAWN}; ${DONE}`],
      [`echo 900 > cost; ${emit("task.complete")}`],
      {
        cost: "100\n",
      },
    );
    expect(await project.run("--metric", "cat cost", "--better", "lower")).toMatchObject({ metric: { best: 50 } });
    expect(project.read("cost")).toBe("50\n");
  });

  test("is refused after two have failed, and the run goes on", async ({ create }) => {
    const project = spawning(create, [SPAWN, `${SPAWN}; ${emit("again")}`, SPAWN, DONE], ["say No idea."]);
    expect([(await project.run()).outcome, project.calls("helper")]).toEqual(["verified", 4]);
    expect(project.labFile("said")).toContain("The last 2 chains failed");
  });

  test("cannot nest deeper than the budget", async ({ create }) => {
    const project = spawning(create, [SPAWN, emit("task.complete")], [`${SPAWN}; ${DONE}`], {
      "chains.toml": "[budget]\nmax_depth = 1",
    });
    expect([(await project.run()).outcome, project.calls("helper")]).toEqual(["verified", 1]);
    expect(project.labFile("said")).toContain("nested as deep");
  });

  test("nesting multiplies neither the chains nor the rounds that are allowed", async ({ create }) => {
    const project = spawning(create, [SPAWN], [SPAWN], {
      "chains.toml": "[budget]\nmax_children = 3",
      "presets/help.toml": helper.replace("max_iterations = 2", "max_iterations = 30"),
    });
    expect(await project.run("--max-iterations", "2")).toMatchObject({ stopReason: "max_iterations" });
    expect(project.calls("helper")).toBe(3 * 2);
  });

  test("cannot be a preset that the agent has just written", async ({ create }) => {
    const project = spawning(create, [`echo '# mine' >> presets/help.toml; ${SPAWN}`, DONE], [DONE]);
    expect([(await project.run()).outcome, project.calls("helper")]).toEqual(["verified", 0]);
    expect(project.prompt(2)).toContain("The chain was not started.");
  });

  test("a step's question parks the whole run, and the answer finds the step", async ({ create }) => {
    const project = spawning(create, [SPAWN, emit("task.complete")], ["autoloop ask Plus? yes no", DONE]);
    expect(await project.run()).toMatchObject({ code: 4, questions: [{ title: "Plus?" }] });
    expect(await flat(project.cli("answer", "1", "1", "--json"))).toMatchObject({ outcome: "verified" });
    expect(project.prompt(2, "helper")).toContain("Answer: yes");
  });
});

test("a step's check keeps its own paths in later steps and in the merge queue", async ({ create }) => {
  const checks = ["test -f {{STATE_DIR}}/made", "test -f {{PRESET_DIR}}/harness.md"];
  const project = withPreset(create, {
    config: `acceptance.verify_cmds = ${JSON.stringify(checks)}`,
    topology: role("maker", ["task.complete"]) + handoffs({ "loop.start": "maker" }),
    roles: { maker: [`touch made $AUTOLOOP_STATE_DIR/made; ${emit("task.complete")}`] },
    builder: [DONE],
  });
  const result = await flat(project.start(project.runArgs("--chain", "mine,autocode", "--automerge", "Fix it")).done);
  expect([result.outcome, project.read("made")]).toEqual(["verified", ""]);
});

test.for([
  [
    "cannot weaken the check of a later one",
    `echo '{"type": "module", "scripts": {"test": "true"}}' > package.json`,
    3,
  ],
  ["may leave it failing, and add its documents", "echo Plan. > plan.md", 0],
])("a step with no check %s", async ([, work, code], { create }) => {
  const project = withPreset(create, {
    harness: "<!-- category: planning -->",
    roles: { agent: [`${work}; ${emit("task.complete")}`] },
    builder: [DONE],
  });
  const result = await flat(project.start(project.runArgs("--chain", "mine,autocode", "Fix it")).done);
  expect([result.code, project.calls()]).toEqual([code, code === 0 ? 1 : 0]);
});
