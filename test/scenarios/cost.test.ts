import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { BUGGY, FIX, flat, SOUND, write } from "../support/project.js";
import { test } from "../support/quick-check.js";

const fix = write("add.js", SOUND["add.js"]);
const spend = (usd: number) => `echo '{"cost_usd": ${usd}}' > "$AUTOLOOP_USAGE_FILE"`;
const total = (usd: number) => `result '"result":"Done.","total_cost_usd":${usd}'`;

describe("F15 never finishes", () => {
  const step = 'echo $count > n.txt; autoloop emit continue "step $count"';

  test("stops at 20 rounds, and the command that it shows goes on", async ({ create }) => {
    const project = create({ builder: [...Array(29).fill(step), FIX] });
    const run = await project.run();
    expect(run).toMatchObject({ code: 3, outcome: "stopped", stopReason: "max_iterations", iterations: 20 });
    expect(await project.resume(...run.next[0].command.split(" ").slice(2))).toMatchObject({
      outcome: "verified",
      iterations: 30,
    });
  });

  test("stops at $20, before a review too, and goes on with a higher cap", async ({ create }) => {
    const project = create({ builder: [`${spend(10)}; ${step}`, `${spend(10)}\n${FIX}`] });
    expect(await project.run()).toMatchObject({ code: 3, stopReason: "cost_budget", costUsd: 20 });
    expect(await project.resume()).toMatchObject({ stopReason: "cost_budget" });
    expect(project.calls("reviewer")).toBe(0);
    expect(await project.resume("--max-cost", "$25")).toMatchObject({ outcome: "verified", iterations: 2 });
  });

  test("stops at its working time, which also shortens the round", async ({ create }) => {
    const project = create({ fakeClock: true, builder: [`pass 400; ${step}`] });
    expect(await project.run("--max-runtime", "10m")).toMatchObject({ stopReason: "max_runtime", iterations: 2 });
  });

  test("twin: work that finishes in its last round is verified", async ({ create }) => {
    expect(await create({ builder: [...Array(19).fill(step), FIX] }).run()).toMatchObject({
      outcome: "verified",
      iterations: 20,
    });
  });
});

describe("F17 surprise metered billing", () => {
  const SUBSCRIPTION = { CLAUDE_CODE_OAUTH_TOKEN: "dummy" };

  test("the header names the key that pays, a cap binds, and the project's key stays out", async ({ create }) => {
    const files = { ...BUGGY, ".env": "ANTHROPIC_API_KEY=from-the-project\n" };
    const env = { ...SUBSCRIPTION, ANTHROPIC_API_KEY: "from-the-shell" };
    const project = create({
      as: "claude",
      files,
      env,
      builder: [`echo "$ANTHROPIC_API_KEY" > "$LAB/key"; ${total(21)}`],
    });
    const run = await project.run();
    expect(run.stderr).toMatch(/billing +metered.*ANTHROPIC_API_KEY.*\$20\.00.*round 1/s);
    expect(run.stderr).not.toContain("from-the-shell");
    expect([run.stopReason, project.labFile("key")]).toEqual(["cost_budget", "from-the-shell\n"]);
  });

  test("under a subscription, dollars are estimates and bind only when capped", async ({ create }) => {
    const setup = { as: "claude", env: SUBSCRIPTION, builder: [`${fix}${total(21)}`] };
    expect(await create(setup).run()).toMatchObject({ outcome: "verified", costUsd: 21, costIsEstimate: true });
    expect(await create(setup).run("--max-cost", "5")).toMatchObject({ stopReason: "cost_budget" });
  });

  test("a run resumed with a key in place of the subscription gets the cap", async ({ create }) => {
    const project = create({ as: "claude", env: SUBSCRIPTION, builder: ["autoloop ask 'Go on?'; say Asked.", FIX] });
    await project.run();
    const resumed = await project.start(["answer", "1", "yes"], { env: { ANTHROPIC_API_KEY: "dummy" } }).done;
    expect(resumed.stdout).toMatch(/limits +20 rounds · \$20\.00/);
  });

  test("twin: a CI job with only a key runs without a prompt", async ({ create }) => {
    const project = create({ as: "claude", env: { ANTHROPIC_API_KEY: "dummy", CI: "true" } });
    mkdirSync(join(project.env.HOME, ".claude"));
    writeFileSync(join(project.env.HOME, ".claude/settings.json"), "{}");
    expect(await project.run()).toMatchObject({ code: 0, outcome: "verified", costIsEstimate: false });
    expect(project.labFile("builder.1.args")).not.toMatch(/dangerously|bypass/i);
  });
});

describe("F18 misleading usage numbers", () => {
  test("running totals of a resumed conversation are counted once", async ({ create }) => {
    const ask = "autoloop ask 'Go on?' yes";
    const project = create({
      as: "claude",
      builder: [`${ask}; ${total(10)}`, `${ask}; ${total(30)}`, `${fix}${total(60)}`],
    });
    await project.run("--max-cost", "200");
    await project.cli("answer", "1", "1");
    expect(await project.json("answer", "2", "1")).toMatchObject({ outcome: "verified", costUsd: 60 });
  });

  test("a failed call's cost is included", async ({ create }) => {
    const project = create({
      builder: [`${spend(2)}; echo 'API Error: 529 Overloaded' >&2; exit 1`, `${spend(3)}\n${FIX}`],
    });
    expect(await project.run()).toMatchObject({ outcome: "verified", iterations: 1, costUsd: 5 });
  });

  test("no report reads as unknown, and the header says what still binds", async ({ create }) => {
    const project = create();
    const run = await flat(project.cli("run", "Fix add", "-b", project.agent));
    expect(run.stdout).toMatch(/only rounds and time bind.*cost unknown/s);
    expect(run.stdout).not.toContain("$0");
  });
});

describe("F19 one enormous round", () => {
  const call = (tokens: number) =>
    `event '{"type":"assistant","message":{"id":"m'$n'","model":"claude-opus-5-6","content":[],"usage":{"input_tokens":${tokens},"output_tokens":1}}}'`;

  test("is ended soon after it crosses the cap, with its edits kept", async ({ create }) => {
    const project = create({
      as: "claude",
      builder: [`touch kept; for n in $(seq 1 200); do ${call(1_000_000)}; sleep 0.3; done`],
    });
    const run = await project.run();
    expect(run).toMatchObject({ code: 3, stopReason: "cost_budget", changes: { files: ["kept"] } });
    expect(run.costUsd).toBeGreaterThan(20);
    expect(run.costUsd).toBeLessThan(40);
  });

  test("twin: a costly round under the cap is left alone", async ({ create }) => {
    const project = create({
      as: "claude",
      builder: [`for n in 1 2 3 4; do ${call(1_000_000)}; sleep 0.3; done\n${fix}${total(16)}`],
    });
    expect(await project.run()).toMatchObject({ outcome: "verified", costUsd: 16 });
  });
});
