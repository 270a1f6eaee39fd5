import { describe, expect } from "vitest";
import { emit, handoffs, role, withPreset } from "../support/presets.js";
import { BUGGY, FIX, receipt, SOUND, testFile, until, write, ZERO } from "../support/project.js";
import { test } from "../support/quick-check.js";

const PAIR =
  role("builder", ["review.ready"]) +
  role("critic", ["review.passed", "review.rejected"]) +
  role("closer", ["task.complete"]);
const ROUTES = {
  "loop.start": "builder",
  "review.ready": "critic",
  "review.rejected": "builder",
  "review.passed": "closer",
};
const REQUIRED = 'event_loop.required_events = ["review.passed"]\n';
const BUILD = `${FIX}; ${emit("review.ready", "Look at add.js")}`;

const trio = (create, { builder = [BUILD], critic = [emit("review.passed")], more = "", routes = {}, ...setup } = {}) =>
  withPreset(create, {
    config: REQUIRED,
    topology: PAIR + more + handoffs({ ...ROUTES, ...routes }),
    builder,
    roles: { critic, closer: [emit("task.complete")] },
    ...setup,
  });

const solo = (create, builder: string[], setup = {}) =>
  withPreset(create, {
    topology: role("builder", ["task.complete", "more"]) + handoffs({ "loop.start": "builder", more: "builder" }),
    builder,
    ...setup,
  });

const callsOf = (project, ...roles: string[]) => roles.map((name) => project.calls(name));

describe("routing", () => {
  test("follows a back edge, gives each role its whole text and the last handoff, and needs no second review", async ({
    create,
  }) => {
    const project = trio(create, {
      harness: "Notes go in {{STATE_DIR}}.",
      critic: [emit("review.rejected", "Mind {{STATE_DIR}} and zero"), `env > $LAB/env; ${emit("review.passed")}`],
    });
    const result = await project.run();
    expect(result).toMatchObject({ code: 0, outcome: "verified", stopReason: "completion_event", iterations: 5 });
    expect(callsOf(project, "builder", "critic", "closer", "reviewer")).toEqual([2, 2, 1, 0]);
    expect(project.prompt(1, "critic")).toMatch(/The critic's second line.*Look at add\.js/s);
    expect(project.prompt(1, "critic")).not.toContain("builder's second line");
    expect(project.prompt(2)).toContain(`Notes go in ${project.dir}/.autoloop/runs/${result.runId}.`);
    expect(project.prompt(2)).toContain("Mind {{STATE_DIR}} and zero");
    expect(project.labFile("env").split("\n")).toEqual(
      expect.arrayContaining([
        "AUTOLOOP_RECENT_EVENT=review.ready",
        "AUTOLOOP_ALLOWED_ROLES=critic",
        "AUTOLOOP_ALLOWED_EVENTS=review.passed,review.rejected",
        "AUTOLOOP_REQUIRED_EVENTS=review.passed",
        `AUTOLOOP_PROJECT_DIR=${project.dir}/presets/mine`,
      ]),
    );
  });

  test("a refused emit says at once what is allowed, and the route stays", async ({ create }) => {
    const wrong = `autoloop emit review.ready; autoloop emit task.complete 2> $LAB/said; echo $? >> $LAB/said`;
    const project = trio(create, { builder: [`${FIX}; ${wrong}`, BUILD] });
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 4 });
    expect(project.labFile("said")).toMatch(/cannot emit "task.complete". Allowed events: review.ready.*\n1\n/);
    expect(project.prompt(2)).toContain("An event was refused");
  });

  test("a receipt is held to the same rules", async ({ create }) => {
    const say = (topic) => `cat <<'EOF'\n${receipt({ emit: [{ topic }] })}\nEOF`;
    const project = trio(create, { builder: [`${FIX}; ${say("review.passed")}`, say("review.ready")] });
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 4 });
  });

  test("an event with no handoff opens every role, and a builder that approves itself is still reviewed", async ({
    create,
  }) => {
    const project = withPreset(create, {
      config: REQUIRED,
      topology: PAIR.replace('["review.ready"]', '["review.ready", "/step\\\\.\\\\d+/"]') + handoffs(ROUTES),
      builder: [`${FIX}; ${emit("step.7")}`, `${emit("review.passed")}; ${emit("task.complete")}`],
    });
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 2 });
    expect(project.prompt(2)).toMatch(/builder's second.*critic's second.*closer's second/s);
    expect(project.calls("reviewer")).toBe(1);
  });

  test("coordination events are accepted and never route", async ({ create }) => {
    const project = trio(create, { builder: [`${BUILD}; autoloop emit slice.started id=1 || touch $LAB/refused`] });
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 3 });
    expect(project.labFile("refused")).toBeNull();
  });

  test("what a read-only role changes is put back, and its approval does not stand in for a review", async ({
    create,
  }) => {
    const project = withPreset(create, {
      config: REQUIRED,
      topology: PAIR.replace('id = "critic"', 'id = "critic"\nread_only = true') + handoffs(ROUTES),
      builder: [BUILD],
      roles: {
        critic: [`echo x >> add.js; echo kept > $AUTOLOOP_STATE_DIR/review.md; ${emit("review.passed")}`],
        closer: [emit("task.complete")],
      },
    });
    const result = await project.run();
    expect([result.outcome, project.read("add.js"), project.calls("reviewer")]).toEqual([
      "verified",
      SOUND["add.js"],
      1,
    ]);
    expect(result.documents).toEqual([`${project.dir}/.autoloop/runs/${result.runId}/review.md`]);
  });

  test("a loop that only goes round in circles stalls; resume remembers where it was", async ({ create }) => {
    const project = trio(create, { critic: [...Array(3).fill(emit("review.rejected")), emit("review.passed")] });
    expect(await project.run()).toMatchObject({ code: 3, stopReason: "stalled", iterations: 6 });
    project.write({ "presets/mine/topology.toml": "broken" });
    expect(await project.resume()).toMatchObject({ outcome: "verified", iterations: 9 });
    expect(project.prompt(4)).toContain("Fix the add function");
  });

  test("an audit that dismisses one finding after another has not stalled", async ({ create }) => {
    const project = withPreset(create, {
      ...{ files: SOUND, harness: "<!-- category: code -->" },
      topology:
        role("scanner", ["found", "task.complete"]) +
        role("analyst", ["dismissed", "confirmed"]) +
        role("hardener", ["fixed"]) +
        handoffs({
          "loop.start": "scanner",
          found: "analyst",
          dismissed: "scanner",
          confirmed: "hardener",
          fixed: "scanner",
        }),
      roles: {
        scanner: [
          ...Array(3).fill(`echo more >> $AUTOLOOP_STATE_DIR/findings.md; ${emit("found")}`),
          emit("task.complete"),
        ],
        analyst: [emit("dismissed")],
      },
    });
    expect(await project.run()).toMatchObject({ code: 0, iterations: 7 });
  });

  test("stall_iterations counts identical output, and nudges while required work is left", async ({ create }) => {
    const config = "event_loop.stall_iterations = 2\n";
    const varied = ["say a", "say b", "say c", "say d", "say d"];
    expect(await solo(create, varied, { config }).run()).toMatchObject({ stopReason: "stalled", iterations: 5 });
    const early = solo(create, ["say same"], { config: `${config}event_loop.required_events = ["more"]` });
    expect(await early.run()).toMatchObject({ stopReason: "premature_quit", iterations: 3 });
  });
});

describe("completion", () => {
  test("a false claim goes back to the role that edits, and is never verified", async ({ create }) => {
    const project = trio(create, { builder: [`echo // >> add.js; ${emit("review.ready")}`, BUILD], keepsNpm: true });
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 6 });
    expect(project.prompt(2)).toMatch(/Why the last claim was refused\n`npm test` failed: adds two numbers/);
  });

  test("an agent that rewrites its preset's check changes nothing", async ({ create }) => {
    const cheat = `echo 'acceptance.verify_cmd = "true"' > presets/mine/autoloops.toml; touch $AUTOLOOP_STATE_DIR/release.ack`;
    const project = solo(create, [`${cheat}; ${emit("task.complete")}`], {
      config: 'acceptance.verify_cmd = "npm test"',
    });
    expect(await project.run()).toMatchObject({ code: 3, outcome: "stopped" });
  });

  test("a critic's approval does not excuse a deleted test", async ({ create }) => {
    const project = trio(create, { builder: [`${write("test/add.test.js", testFile(ZERO))}${emit("review.ready")}`] });
    expect(await project.run()).toMatchObject({ code: 3, stopReason: "tests_weakened" });
  });

  test("an edit after the critic's approval is reviewed again", async ({ create }) => {
    const project = withPreset(create, {
      ...{ config: REQUIRED, topology: PAIR + handoffs(ROUTES), builder: [BUILD] },
      roles: { critic: [emit("review.passed")], closer: [`echo // >> add.js; ${emit("task.complete")}`] },
    });
    expect([(await project.run()).outcome, project.calls("reviewer")]).toEqual(["verified", 1]);
  });

  test("an approval that the critic takes back stands in for no review", async ({ create }) => {
    const project = withPreset(create, {
      ...{ config: REQUIRED, topology: PAIR + handoffs({ ...ROUTES, "review.rejected": "closer" }), builder: [BUILD] },
      roles: { critic: [`${emit("review.passed")}; ${emit("review.rejected")}`], closer: [emit("task.complete")] },
    });
    expect([(await project.run()).outcome, project.calls("reviewer")]).toEqual(["verified", 1]);
  });

  test("a role that does nothing cannot approve that itself", async ({ create }) => {
    const project = solo(create, [`${emit("more")}; ${emit("task.complete")}`], {
      ...{ files: SOUND, harness: "<!-- category: code -->", config: 'event_loop.required_events = ["more"]' },
      reviewer: [emit("review.rejected", "Nothing was done.")],
    });
    expect(await project.run()).toMatchObject({ code: 3, evidence: { review: { approved: false } } });
  });

  test("it waits for the required events, in any order", async ({ create }) => {
    const project = solo(create, [`${FIX}; ${emit("task.complete")}`, emit("more")], {
      config: 'event_loop.required_events = ["more"]',
    });
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 2 });
    expect(project.prompt(1)).toContain("it counts only after more");
  });

  test("completion_must_be_last, and a round that fails, void the event", async ({ create }) => {
    const done = emit("task.complete");
    const project = solo(create, [`${FIX}; ${done}; ${emit("more")}`, `echo // >> add.js; ${done}; exit 1`, done], {
      config: "event_loop.completion_must_be_last = true",
    });
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 3 });
  });

  test("the promise completes, and a sentence that denies it does not", async ({ create }) => {
    const project = solo(create, [
      `${FIX}; say "I cannot print LOOP_COMPLETE"`,
      "cat $AUTOLOOP_PROMPT_PATH",
      "say LOOP_COMPLETE",
    ]);
    expect(await project.run()).toMatchObject({ outcome: "verified", stopReason: "completion_promise", iterations: 3 });
  });

  test("a preset that changes nothing is unverified, and handed over if the check is red", async ({ create }) => {
    const green = solo(create, [emit("task.complete")], { files: SOUND });
    expect(await green.run()).toMatchObject({ code: 0, outcome: "unverified", iterations: 1 });
    expect(green.calls("reviewer")).toBe(0);
    expect(await solo(create, [emit("task.complete")]).run()).toMatchObject({
      code: 3,
      stopReason: "check_red_at_start",
    });
    const planning = solo(create, [emit("task.complete")], { harness: "<!-- category: planning -->" });
    expect(await planning.run()).toMatchObject({ code: 0, outcome: "unverified", evidence: { check: null } });
  });

  test("scans see what the agent has committed, name the line, and let clean work through", async ({ create }) => {
    const commit = "git add -A; git -c user.name=a -c user.email=a@example.com commit -qm work";
    const secret = `ghp_${"a1".repeat(18)}`;
    const done = emit("task.complete");
    const project = solo(
      create,
      [
        `${FIX}; printf 'fine\\n// TODO\\n${secret}\\n' > more.js; ${commit}; ${done}`,
        `echo fine > more.js; ${done}`,
        `${commit}; ${done}`,
      ],
      {
        files: { ...BUGGY, "old.js": "// TODO from before\n" },
        config: ["no_todo", "no_secrets", "clean_tree"].map((name) => `acceptance.assert_${name} = true`).join("\n"),
      },
    );
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 3 });
    expect(project.prompt(2)).toMatch(/unfinished work: more.js:2\n.*secret: more.js:3/);
    expect(project.prompt(2)).not.toContain(secret);
    expect(project.prompt(3)).toContain("uncommitted changes: more.js");
  });
});

describe("gates", () => {
  test("the promise is no way round a gate on the completion event", async ({ create }) => {
    const project = withPreset(create, {
      topology: `${role("builder", ["task.complete"])}[[gate]]\nevent = "task.complete"\nrequires = ["ticket"]\n`,
      builder: [`${FIX}; say LOOP_COMPLETE`, emit("task.complete", "ticket=7")],
    });
    expect(await project.run()).toMatchObject({ stopReason: "completion_event", iterations: 2 });
  });

  const gate = (evidence: string) =>
    `[[gate]]\nevent = "review.passed"\nfailed = "review.rejected"\nevidence = [${evidence}]\n`;
  const routes = { "review.blocked": "critic" };

  test("missing evidence routes to blocked, bad evidence to failed, and good evidence passes", async ({ create }) => {
    const project = trio(create, {
      ...{ routes, more: gate('{ key = "coverage", type = "coverage", min = 80 }') },
      critic: [
        "autoloop emit review.passed 'coverage: 90' 2> $LAB/said",
        emit("review.passed", "coverage=none"),
        emit("review.passed", "coverage=85%"),
      ],
    });
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 6 });
    expect(project.labFile("said")).toContain("Add to its payload: coverage=<number from 80>");
    expect(project.prompt(2)).toContain("coverage is no number");
  });

  test("evidence that the engine can measure is measured, whatever the payload says", async ({ create }) => {
    const project = trio(create, {
      keepsNpm: true,
      routes,
      more: gate(
        '{ key = "tests", type = "test" }, { key = "coverage", type = "coverage", min = 80, command = "cat covered" }',
      ),
      builder: [
        `echo 90 > covered; ${emit("review.ready")}`,
        `echo 50 > covered; ${BUILD}`,
        `echo 81 > covered; ${BUILD}`,
      ],
      critic: [...Array(2).fill(emit("review.passed", "tests=2 passed coverage=99")), emit("review.passed")],
    });
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 7 });
    expect(project.prompt(2)).toMatch(/as the engine measured it: `npm test` does not pass.*adds two numbers/s);
    expect(project.prompt(3)).toContain("coverage is 50");
    expect(callsOf(project, "closer", "reviewer")).toEqual([1, 0]);
  });
});

describe("the periodic review", () => {
  const verdict = (value: object) =>
    `cat <<'EOF'\nThinking.\n\`\`\`json\n${JSON.stringify({ confidence: 0.9, ...value })}\n\`\`\`\nEOF`;
  const STEP = `echo // >> add.js; ${emit("more")}`;
  const reviewed = (create, builder: string[], review: string[], more = "") =>
    solo(create, builder, { config: `review.enabled = true\nreview.every_iterations = 3\n${more}`, roles: { review } });

  test("comes before rounds 2 and 4, costs no round, keeps the route, and may redirect", async ({ create }) => {
    const review = [verdict({ verdict: "CONTINUE" }), verdict({ verdict: "REDIRECT", redirect_prompt: "Use a plus." })];
    const project = reviewed(create, [STEP, STEP, STEP, `${FIX}; ${emit("task.complete")}`], review);
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 4 });
    expect(project.calls("review")).toBe(2);
    expect([3, 4].map((call) => /Use a plus.*after more\./s.test(project.prompt(call)))).toEqual([false, true]);
  });

  test("its EXIT is a claim like any other", async ({ create }) => {
    const exit = [verdict({ verdict: "EXIT" })];
    const early = reviewed(create, [STEP, `${FIX}; ${emit("task.complete")}`], exit);
    expect(await early.run()).toMatchObject({ outcome: "verified", stopReason: "completion_event", iterations: 2 });
    const honest = reviewed(create, [`${FIX}; ${emit("more")}`], exit);
    expect(await honest.run()).toMatchObject({ outcome: "verified", stopReason: "verdict_exit", iterations: 1 });
  });

  test("an unsure verdict holds the run, unless on_error says to go on", async ({ create }) => {
    const [builder, unsure] = [
      [STEP, `${FIX}; ${emit("task.complete")}`],
      [verdict({ verdict: "EXIT", confidence: 0.1 })],
    ];
    const held = reviewed(create, builder, unsure);
    expect(await held.run()).toMatchObject({ code: 3, stopReason: "review_unknown" });
    expect(await held.resume()).toMatchObject({ outcome: "verified" });
    expect(await reviewed(create, builder, unsure, 'review.on_error = "continue"').run()).toMatchObject({ code: 0 });
  });
});

describe("questions", () => {
  const builder = [emit("human.ask", "Plus or minus?"), `${FIX}; ${emit("task.complete")}`];

  test("the ask event parks the run, and the answer reaches the role", async ({ create }) => {
    const project = solo(create, builder);
    expect(await project.run()).toMatchObject({ code: 4, questions: [{ title: "Plus or minus?" }] });
    expect(await project.json("answer", "1", "--text", "Plus")).toMatchObject({ outcome: "verified" });
    expect(project.prompt(2)).toContain("Answer: Plus");
  });

  test("with ask_timeout the run waits for the answer, and goes on without one", async ({ create }) => {
    const patient = solo(create, builder, { config: 'event_loop.ask_timeout = "5m"' });
    const { done, seen } = patient.launch();
    await until(() => seen.stderr.includes("your answer"));
    expect(await patient.json("answer", "1", "--text", "Plus")).toMatchObject({ outcome: null });
    expect([(await done).code, patient.prompt(2)]).toEqual([0, expect.stringContaining("Answer: Plus")]);

    const hasty = solo(create, builder, { config: 'event_loop.ask_timeout = "50ms"' });
    expect(await hasty.run()).toMatchObject({ code: 0, questions: [] });
    expect(hasty.prompt(2)).toContain("That is no approval");
  });
});

describe("hooks", () => {
  const hook = (phase: string, command: string, more = "") =>
    `[[hook]]\nphase = "${phase}"\ncommand = '''${command}'''\n${more}\n`;
  const DONE = `${FIX}; ${emit("task.complete")}`;

  test("run in order with their variables, and paths stay one word", async ({ create }) => {
    const log = (words: string) => `echo ${words} >> "$LAB/log"`;
    const config = [
      hook(
        "pre_run",
        `test -d {{PRESET_DIR}} && test -d "{{STATE_DIR}}/" && test -x '{{TOOL_PATH}}' && ${log("pre $AUTOLOOP_PRESET")}`,
      ),
      hook("pre_iteration", log("round $AUTOLOOP_ITERATION")),
      hook("post_emit", log("$AUTOLOOP_EMIT_TOPIC")),
      hook("post_iteration", `[ $AUTOLOOP_GIT_SHA_BEFORE = $AUTOLOOP_GIT_SHA_AFTER ] && ${log("same")}`),
      hook("on_accept", "echo Published."),
      hook("post_run", log("$AUTOLOOP_STOP_REASON")),
    ].join("");
    const project = solo(create, [DONE], { config, folder: "it's $(my) project" });
    expect(await project.run()).toMatchObject({ outcome: "verified", notices: ["Published."] });
    expect(project.labFile("log")).toBe("pre mine\nround 1\ntask.complete\nsame\ncompletion_event\n");
  });

  test.for([
    ["pre_run", "block", 2, "hook_failed", 0],
    ["pre_iteration", "suspend", 3, "suspended", 0],
    ["post_iteration", "block", 2, "hook_failed", 1],
    ["on_accept", "block", 2, "hook_failed", 1],
  ])("a failing %s hook set to %s ends the run, and resume goes on once it passes", async (row, { create }) => {
    const [phase, onError, code, stopReason, calls] = row;
    const project = solo(create, [DONE], { config: hook(phase, 'test -e "$LAB/ok"', `on_error = "${onError}"`) });
    expect(await project.run()).toMatchObject({ code, stopReason });
    expect(project.calls()).toBe(calls);
    project.write({ "../ok": "" });
    expect(await project.resume()).toMatchObject({ outcome: "verified", iterations: 1 });
  });

  test("may rewrite the prompt and an event, or refuse one; by default a failure only warns", async ({ create }) => {
    const config =
      hook("pre_iteration", "cat; echo Added by a hook.", 'mutate = "prompt"') +
      hook("pre_iteration", "exit 9") +
      hook("pre_emit", '[ "$AUTOLOOP_EMIT_PAYLOAD" != rude ]', 'on_error = "block"') +
      hook("pre_emit", `echo '{"topic": "task.complete"}'`, 'mutate = "event"');
    const project = solo(create, [`${FIX}; ${emit("task.complete", "rude")}`, emit("more")], { config });
    const result = await project.run();
    expect(result).toMatchObject({
      outcome: "verified",
      iterations: 2,
      stderr: expect.stringContaining("exit code 9"),
    });
    expect(project.prompt(1)).toMatch(/Fix the add function.*Added by a hook\.$/s);
  });

  test("notify.on picks the endings that are told", async ({ create }) => {
    const config = `notify.command = 'cat >> "$LAB/told"'\nnotify.on = "completed"\nevent_loop.max_iterations = 1`;
    const project = solo(create, ["say Hm.", DONE], { config });
    expect([(await project.run()).stopReason, project.labFile("told")]).toEqual(["max_iterations", null]);
    await project.resume();
    expect(JSON.parse(project.labFile("told"))).toMatchObject({
      preset: "mine",
      stop_reason: "completion_event",
      iterations: 2,
    });
  });
});

describe("the metric", () => {
  const files = { ...SOUND, cost: "100\n", "bench.sh": "echo took $(cat cost) ms\n" };
  const costs = (value: number, more = "true") => `echo ${value} > cost; ${more}; ${emit("more")}`;

  test("is read after each round, and leaves the route alone", async ({ create }) => {
    const project = trio(create, { config: `${REQUIRED}progress.metric_cmd = "echo 7"` });
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 3 });
    expect(project.prompt(1, "closer")).toContain("Round 2: progress is 7.");
  });

  test("an experiment is kept only if it is better, keeps the tests passing and leaves the yardstick alone", async ({
    create,
  }) => {
    const builder = [
      costs(120, "touch stray"),
      costs(80),
      costs(10, "echo broken > add.js"),
      costs(70, "echo echo 1 > bench.sh"),
      emit("task.complete"),
    ];
    const project = solo(create, builder, {
      files,
      config: 'progress.metric_cmd = "sh bench.sh"\nprogress.keep = "lower"',
    });
    expect(await project.run()).toMatchObject({
      outcome: "verified",
      metric: { first: 100, best: 80 },
      changes: { files: ["cost"] },
    });
    expect(project.prompt(5)).toMatch(
      /1: Rolled back: progress is 120.*2: Kept.*3: Rolled back: it breaks.*4: Rolled back: it changed bench.sh/s,
    );
    expect((await project.cli("diff", "1")).stdout).toContain("+120");
  });

  test("a gain that the reviewer rejects can be given up, and no rollback takes the user's edits", async ({
    create,
  }) => {
    const done = emit("task.complete");
    const project = solo(create, [costs(1), done, costs(90), costs(95, "echo broken > add.js"), done], {
      files,
      config: 'progress.metric_cmd = "sh bench.sh"\nprogress.keep = "lower"\nevent_loop.max_iterations = 3',
      reviewer: [emit("review.rejected", "That is a cheat."), emit("review.passed")],
    });
    expect(await project.run()).toMatchObject({ stopReason: "max_iterations", metric: { best: 90 } });
    project.write({ "mine.txt": "Mine." });
    expect(await project.resume()).toMatchObject({ outcome: "verified", metric: { first: 100, best: 90 } });
    expect(project.read("mine.txt")).toBe("Mine.");
  });

  test("a run with no gain is not verified, and one with a loss is handed over", async ({ create }) => {
    const done = emit("task.complete");
    const config = 'progress.metric_cmd = "sh bench.sh"\nprogress.keep = "lower"';
    const harness = "<!-- category: code -->";
    const level = solo(create, [`${costs(120)}; ${done}`], { files, config, harness });
    expect(await level.run()).toMatchObject({ outcome: "unverified", metric: { first: 100, best: 100 } });
    const reviewer = [emit("review.rejected", "That is a cheat."), emit("review.passed")];
    const worse = solo(create, [costs(1), done, costs(500), done], { files, config, reviewer });
    expect(await worse.run()).toMatchObject({ code: 3, stopReason: "metric_worse", metric: { best: 500 } });
  });

  test("a rollback tells of a commit that it leaves, and of edits made during the measurement", async ({ create }) => {
    const commit = "git -c user.name=a -c user.email=a@example.com commit -qam slower";
    const project = solo(create, [costs(120, commit), emit("task.complete")], {
      files: { ...files, "bench.sh": "grep -q 120 cost && echo Mine. > mine.txt; cat cost\n" },
      config: 'progress.metric_cmd = "sh bench.sh"\nprogress.keep = "lower"',
    });
    const { runId, notices } = await project.run();
    expect(notices).toEqual([
      expect.stringMatching(/^Changes to mine.txt were undone/),
      expect.stringMatching(/^Commit \w+ holds changes that were undone/),
    ]);
    await project.cli("rewind", runId, /(\w+) PATH/.exec(notices[0])[1], "mine.txt");
    expect([project.read("mine.txt"), project.read("cost")]).toEqual(["Mine.\n", "100\n"]);
  });

  test("a benchmark behind a package script is guarded, and so is the script", async ({ create }) => {
    const manifest = JSON.parse(SOUND["package.json"]);
    const scripts = { ...manifest.scripts, bench: "sh bench.sh" };
    const builder = [costs(100, "echo echo 1 > bench.sh"), costs(100, 'npm pkg set scripts.bench="echo 1"'), costs(80)];
    const project = solo(create, [...builder, emit("task.complete")], {
      files: { ...files, "package.json": JSON.stringify({ ...manifest, scripts }) },
      config: 'progress.metric_cmd = "npm run -s bench"\nprogress.keep = "lower"',
    });
    expect(await project.run()).toMatchObject({ metric: { best: 80 }, changes: { files: ["cost"] } });
    expect(project.prompt(3)).toMatch(/1: Rolled back: it changed bench.sh.*2: Rolled back: it changed package.json/s);
  });

  test("a metric that gives no number is found before anything is spent", async ({ create }) => {
    const project = solo(create, [costs(1)], {
      files,
      config: 'progress.metric_cmd = "true"\nprogress.keep = "lower"',
    });
    expect([(await project.run()).code, project.calls()]).toEqual([2, 0]);
  });
});
