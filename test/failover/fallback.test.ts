import { describe, expect } from "vitest";
import { done, solo, spend } from "../presets/solo.js";
import { checklist, planned } from "../support/plans.js";
import { emit, handoffs, role, withPreset } from "../support/presets.js";
import { APPROVE, BUGGY, FIX, flat, until } from "../support/project.js";
import { test } from "../support/quick-check.js";
import { backupFor, claudeLimited, LOGGED_OUT, limited, MEND, modelsOf } from "./support.js";

const SUBSCRIPTION = { CLAUDE_CODE_OAUTH_TOKEN: "scripted" };
const costing = (usd: number, words = "Done.") => `result '"result":"${words}","total_cost_usd":${usd}'`;

describe("--fallback", () => {
  const troubles = {
    "is at its usage limit": [limited(), 1],
    "is not logged in": [LOGGED_OUT, 2],
    "has no credit": ["echo 'Credit balance is too low'; exit 1", 1],
  } as const;
  test.for(Object.entries(troubles))(
    "takes over, with a handoff, from an agent that %s",
    async ([words, [fails, tries]], { create }) => {
      const project = create({ builder: [`touch begun; ${fails}`] });
      const run = await project.run("--fallback", backupFor(project));
      expect(run).toMatchObject({ outcome: "verified", iterations: 1, changes: { files: ["add.js", "begun"] } });
      expect([project.calls(), project.calls("reviewer"), project.calls("backup")]).toEqual([tries, 0, 2]);
      expect(run.stderr).toMatch(
        new RegExp(`fallback +\\S+backup.*held +\\S+agent ${words}.*failover +\\S+backup takes over the work`, "s"),
      );
      expect(project.prompt(1, "backup")).toMatch(/Handoff\s+You take over from another agent/);
      expect(project.prompt(1, "backup")).not.toMatch(/limit reached|Please run|too low/);
    },
  );

  test("takes over in a lasting outage, and not in a passing one", async ({ create }) => {
    const down = "echo 'API Error: 529 Overloaded' >&2; exit 1";
    const files = { ...BUGGY, ...solo("mend", 'event_loop.transient_pause = "1ms"') };
    for (const [failures, backups] of [
      [4, 1],
      [3, 0],
    ]) {
      const project = create({ files, roles: { mend: [...Array(failures).fill(down), `${MEND}${done()}`] } });
      const backup = backupFor(project, `${MEND}autoloop emit task.complete`);
      const run = await flat(project.start(project.runArgs("mend", "Mend it", "--fallback", backup)).done);
      expect([run.code, project.calls("mend"), project.calls("backup")]).toEqual([0, 4, backups]);
    }
  });

  test("hands the work back after the reset", async ({ create }) => {
    const project = create({ builder: [limited(300), FIX], fakeClock: true });
    const run = await project.run(
      "--fallback",
      backupFor(project, "touch half; suspend 400; autoloop emit continue rest"),
    );
    expect(run).toMatchObject({
      outcome: "verified",
      iterations: 2,
      stderr: expect.stringMatching(/agent is back, and takes over/),
    });
    expect([project.calls(), project.calls("backup"), project.calls("reviewer")]).toEqual([2, 1, 1]);
    expect(project.prompt(2)).toMatch(/was standing in for you.*rest/s);
  });

  test("goes down the list, and with every agent at its limit waits for the first to reset", async ({ create }) => {
    const project = create({ builder: [limited(7200)], fakeClock: true });
    const second = backupFor(project, `[ $count = 1 ] && { ${limited(60)}; }\n${MEND}echo Mended.`);
    const running = project.launch("--fallback", second, "--fallback", backupFor(project, limited(3600), "third"));
    await until(() => running.seen.stderr.includes("waiting"));
    await project.pass(70);
    expect(await flat(running.done)).toMatchObject({ outcome: "verified" });
    expect(["builder", "backup", "third"].map((name) => project.calls(name))).toEqual([1, 3, 1]);
  });

  test("parks when nobody is logged in, and `resume` tries the first agent again", async ({ create }) => {
    const project = create({ builder: [LOGGED_OUT, LOGGED_OUT, FIX] });
    const run = await project.run("--fallback", backupFor(project, LOGGED_OUT));
    expect(run).toMatchObject({ code: 4, stopReason: "auth_failed" });
    expect(await project.resume()).toMatchObject({ outcome: "verified" });
    expect([project.calls(), project.calls("backup")]).toEqual([3, 2]);
  });

  test("can be given to `resume`, where it gets the answer and not the other agent's conversation", async ({
    create,
  }) => {
    const project = create({
      as: "claude",
      builder: ["autoloop ask 'Which port?' 80 8080; say Asked.", claudeLimited()],
    });
    await project.run();
    const answering = project.start(["answer", "1", "2"]);
    await until(() => /waiting/.test(answering.seen.stdout + answering.seen.stderr));
    await project.cli("stop");
    await answering.done;
    expect(await project.resume("--fallback", backupFor(project))).toMatchObject({ outcome: "verified" });
    expect([project.calls(), project.prompt(1, "backup")]).toEqual([
      2,
      expect.stringMatching(/Fix the add.*Answer: 8080/s),
    ]);
  });

  test("serves a plan's items and a chain's steps, from the project's settings", async ({ create }) => {
    const files = { "autoloops.toml": 'backend.fallback = "backup"', ...solo("one"), ...solo("two") };
    const project = planned(create, checklist("a", "b"), { files, work: limited() });
    backupFor(
      project,
      'echo done > "$AUTOLOOP_ROLE$AUTOLOOP_ITEM.txt"; [ "$AUTOLOOP_ITEM" ] || autoloop emit task.complete',
    );
    expect(await project.plan("--check", "true")).toMatchObject({ outcome: "verified", plan: { landed: 2 } });
    expect(await project.start(project.runArgs("--chain", "one,two", "Go")).done).toMatchObject({ code: 0 });
    expect([project.called(), project.calls("one"), project.read("two.txt")]).toEqual([["a"], 0, "done\n"]);
  });

  test("may be another model, when the limit is for one model only", async ({ create }) => {
    const project = create({ as: "claude", builder: [claudeLimited("You have hit your Opus limit"), FIX] });
    expect(await project.run("--model", "opus", "--fallback", "claude:sonnet")).toMatchObject({ outcome: "verified" });
    expect([modelsOf(project, "builder"), modelsOf(project, "reviewer")]).toEqual([["opus", "sonnet"], ["sonnet"]]);
  });

  test("one that is missing, or cannot be, is refused before anything is spent", async ({ create }) => {
    const project = create();
    expect(await project.run("--fallback", "codex:gpt-5")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--fallback codex:gpt-5: codex is not on PATH"),
    });
    expect(await project.run("--reviewer", "clade")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/--reviewer clade.*claude/s),
    });
    expect(await project.run("--escalate", "opus")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("shell command"),
    });
    expect(project.calls()).toBe(0);
  });

  test("a tracked file cannot turn a fallback's permission checks off", async ({ create }) => {
    const project = create({
      files: { ...BUGGY, "autoloops.toml": 'backend.fallback = ["claude -p --dangerously-skip-permissions"]' },
    });
    const { stdout, stderr } = await project.cli("run", "Fix it", "--agent", project.agent, "--dry-run");
    expect(stderr).toMatch(/backend\.fallback.*would turn permission checks off/);
    expect(stdout).toMatch(/fallback +claude -p ·/);
  });
});

describe("a metered fallback for a subscription", () => {
  const builder = [`touch one; autoloop emit continue more; ${costing(30)}`, claudeLimited()];
  const costly = `touch step-$count; ${spend(12)}; autoloop emit continue more`;

  test("is held to the default cap, which the subscription's estimates do not use up", async ({ create }) => {
    const project = create({ as: "claude", env: SUBSCRIPTION, builder });
    const run = await project.run("--fallback", backupFor(project, costly));
    expect(run).toMatchObject({
      stopReason: "cost_budget",
      costUsd: 54,
      costIsEstimate: false,
      usage: { estimatedUsd: 30 },
    });
    expect(run.detail).toContain("$24.00 of $20.00");
    expect(run.stderr).toContain("only metered work counts towards the $20.00");
  });

  test("the items of a plan share that cap", async ({ create }) => {
    const work = `[ "$AUTOLOOP_ITEM" = a ] || { ${claudeLimited()}; }; touch a; ${costing(30)}`;
    const project = planned(create, checklist("a", "b", "c", "d"), { as: "claude", env: SUBSCRIPTION, work });
    const backup = backupFor(project, `touch "$AUTOLOOP_ITEM"; ${spend(12)}; echo Done.`);
    const run = await project.plan("--fallback", backup, "--check", "true", "--review", "off");
    expect([run.stopReason, run.costUsd, project.calls("backup")]).toEqual(["cost_budget", 54, 2]);
  });

  test("twin: a cap that the user set counts the estimates too", async ({ create }) => {
    const project = create({ as: "claude", env: SUBSCRIPTION, builder });
    const run = await project.run("--fallback", backupFor(project, costly), "--max-cost", "35");
    expect([run.stopReason, run.costUsd]).toEqual(["cost_budget", 42]);
  });
});

describe("--escalate and --reviewer", () => {
  const FLAGS = ["--model", "haiku", "--escalate", "sonnet", "--escalate", "opus"];

  test("each rejected claim moves the work up, and `stats` says what each model cost and achieved", async ({
    create,
  }) => {
    const project = create({
      as: "claude",
      builder: [
        "touch a; autoloop emit continue more; say On.",
        `touch b; ${costing(1)}`,
        `${MEND}${costing(2)}`,
        `touch c; ${costing(4)}`,
      ],
      reviewer: [`autoloop emit review.rejected Untidy; ${costing(0.5)}`, APPROVE],
    });
    const run = await project.run(...FLAGS, "--reviewer", "claude:judge");
    expect(run).toMatchObject({
      outcome: "verified",
      stderr: expect.stringMatching(/escalate +claude:sonnet takes over/),
    });
    expect(modelsOf(project, "builder")).toEqual(["haiku", "haiku", "sonnet", "opus"]);
    expect(modelsOf(project, "reviewer")).toEqual(["judge", "judge"]);
    expect((await project.json("stats")).agents).toMatchObject([
      {
        agent: "claude",
        model: "opus",
        results: 1,
        verified: 1,
        costPerVerified: 4,
        secondsPerVerified: expect.any(Number),
      },
      { model: "haiku", rounds: 2, verified: 0, costUsd: 1, costPerVerified: null },
      { model: "sonnet", rounds: 1, verified: 0, costUsd: 2.5 },
    ]);
    expect((await project.cli("stats")).stdout).toMatch(/claude +opus +1 +1 +1 .*\$4\.00/);
  });

  test("a reviewer that was named is heard, though a preset's own role has approved", async ({ create }) => {
    const topology = [
      role("builder", ["built"]),
      role("critic", ["review.passed", "task.complete"]),
      handoffs({ "loop.start": ["builder"], built: ["critic"] }),
    ].join("");
    const project = withPreset(create, {
      ...{ topology, config: 'event_loop.required_events = ["review.passed"]', builder: [`${MEND}${emit("built")}`] },
      roles: { critic: [`${emit("review.passed")}; ${emit("task.complete")}`] },
    });
    const run = await project.run("--reviewer", backupFor(project));
    expect(run).toMatchObject({ outcome: "verified", evidence: { review: { findings: "Fine by backup." } } });
  });

  test("twin: work that passes stays on the cheap model, and another agent may review it", async ({ create }) => {
    const project = create({ as: "claude" });
    const run = await project.run(...FLAGS, "--reviewer", backupFor(project));
    expect(run).toMatchObject({ outcome: "verified", evidence: { review: { findings: "Fine by backup." } } });
    expect([modelsOf(project, "builder"), project.calls("reviewer")]).toEqual([["haiku"], 0]);
  });
});
