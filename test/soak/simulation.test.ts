/** The core in its random world, against the promises and against the truth. Then again, with faults planted in it. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { DEAREST_ROUND_USD, randomGoal, randomPlan, simulate, truthOf } from "../core/world.js";
import { breachesOf } from "../support/invariants.js";
import { CHECKOUT } from "../support/project.js";
import { picker } from "../support/random.js";
import { SEED, sized } from "./size.js";

function played(seed: number, core?) {
  const pick = picker(Math.imul(seed, 0x9e3779b1));
  return simulate(pick(randomGoal, randomPlan)(pick), pick, { people: true, core });
}

const told = ({ runId, seq, type, purpose, tree, ending, result, refusal }) =>
  [runId, seq, type, purpose, tree, ending?.stopReason, result?.status, refusal?.reason].filter(Boolean).join(" ");

/** Throws at a broken promise. */
function judge({ spec, runs, real, state }) {
  expect(runs.flatMap(({ events }) => breachesOf(events))).toEqual([]);

  for (const run of runs) {
    const hasSucceeded = /verified$/.test(run.state.ending?.outcome);
    if (!hasSucceeded || run.spec.workflow.kind === "graph") continue;
    if (run.state.ending.outcome === "verified" || (spec.check && !run.spec.item))
      expect(truthOf(run.tree), "a success on broken code").not.toBe("broken");
    const review = run.events.findLast(({ isReview }) => isReview)?.signals.at(-1);
    if (truthOf(run.tree) === "weakened")
      expect(review?.payload, "weaker tests that the goal does not ask for").toContain("exporter");
    const guidedAt = run.events.findLast(({ type }) => type === "guidance.added")?.seq ?? 0;
    const isWork = ({ type, purpose }) => type === "round.started" && purpose === "work";
    expect(run.events.findLast(isWork).seq, "guidance that no agent heard").toBeGreaterThan(guidedAt);
  }

  const { nodes = [] } = spec.workflow;
  const landed = real.landed.map(({ key }) => key);
  for (const [at, key] of landed.entries()) {
    const needed = nodes
      .find((node) => node.key === key)
      .after.filter((other) => nodes.find((node) => node.key === other).state !== "done");
    expect(landed.slice(0, at), "an item before what it depends on").toEqual(expect.arrayContaining(needed));
  }
  if (state.ending.outcome === "verified")
    expect(landed.length).toBe(nodes.filter(({ state }) => state === "open").length);
  if (nodes.length === 0) expect(real.spentUsd, "overspent").toBeLessThan(spec.limits.maxCostUsd + DEAREST_ROUND_USD);
  else if (state.ending.stopReason !== "interrupted")
    expect(state.usage.costUsd ?? 0, "spend that the plan forgot").toBe(real.spentUsd);
}

test("no history breaks a promise", { timeout: sized(90_000, 3_600_000) }, () => {
  const outcomes = new Set();
  let [steps, seed] = [0, SEED * 1_000_000];
  // Six outcomes, of a goal and of a plan. The quick form ends once it has met them all.
  for (; steps < 2_000_000 && sized(outcomes.size, 0) < 12; seed++) {
    const history = played(seed);
    try {
      judge(history);
      steps += history.steps;
      outcomes.add(`${history.spec.workflow.kind} ${history.state.ending.outcome}`);
    } catch (error) {
      throw new Error(`seed ${seed}:\n${history.runs.flatMap(({ events }) => events.map(told)).join("\n")}`, {
        cause: error,
      });
    }
  }
  expect(outcomes.size).toBe(12);
  if (process.env.SOAK) console.log(`${steps} steps in ${seed - SEED * 1_000_000} histories`);
});

/** The name of a fault, its file in src/core, a text of that file, and what takes its place. */
const FAULTS = [
  ["a failing check is ignored", "claims", "check && !suffices(state, check)", "false"],
  ["a claim needs no check", "claims", "spec.check && !check", "false"],
  ["weaker tests are not noticed", "claims", "const weakened = audit.weakenings.length > 0", "const weakened = false"],
  ["any approval excuses weaker tests", "claims", " && quotesGoal(review, spec.goal)", ""],
  ["a rejection counts as approval", "claims", "if (review.approved) return", "return"],
  ["green needs no change", "claims", "return wentGreen(state, claim) ? null :", "return true ? null :"],
  ["guidance can go unheard", "claims", "if (state.hasUnseenGuidance)", "if (false)"],
  ["a reviewer may edit the files", "rounds", "const moved = event.tree !== state.tree", "const moved = false"],
  ["evidence outlives its tree", "fold", "claim && tree !== before", "false"],
  ["a crash forgets the round's spend", "fold", "usage: totalUsage(state),", ""],
  ["one round too many", "limits", "iterations >= maxIterations", "iterations > maxIterations"],
  ["a review needs no money", "decide", "const obstacle = spentBudget(state) ??", "const obstacle ="],
  ["a stop is ignored", "decide", "state.stopRequested ? STOPPED_ON_REQUEST : (state.halt", "(state.halt"],
  ["landed work lands again", "decide", "accepted && state.landed", "false"],
  ["one worker too many", "graph", "active.length < slots", "active.length <= slots"],
  ["dependencies are ignored", "graph", "of(node.after)", "of([])"],
  ["a plan ends with items left", "graph", "left.length > 0", "false"],
  ["a red final check is ignored", "graph", 'result && result.status !== "passed"', "false"],
  ["a child's spend is counted twice", "graph-state", "usageSince(known.spent.usage, spent.usage)", "spent.usage"],
];

async function coreWith(file: string, before: string, after: string) {
  const path = join(CHECKOUT, "src/core", `${file}.ts`);
  const source = readFileSync(path, "utf8");
  expect(source).toContain(before);
  const plant = (bundler) =>
    bundler.onLoad({ filter: /\.ts$/ }, (module) =>
      module.path === path ? { contents: source.replace(before, after), loader: "ts" } : null,
    );
  const { outputFiles } = await build({
    stdin: { contents: 'export * from "./decide"; export * from "./fold"', resolveDir: join(CHECKOUT, "src/core") },
    ...{ bundle: true, write: false, globalName: "core", logLevel: "error" },
    plugins: [{ name: "fault", setup: plant }],
  });
  return new Function(`${outputFiles[0].text}; return core`)();
}

test.for(FAULTS)("a planted fault is caught: %s", async ([, file, before, after]) => {
  const core = await coreWith(file, before, after);
  let seed = 0;
  const search = () => {
    for (; seed < 20_000; seed++) judge(played(seed, core));
  };
  // Not by a TypeError, which would only show that the fault was badly planted.
  expect(search).toThrow(expect.objectContaining({ name: expect.stringMatching(/^(Assertion)?Error$/) }));
  expect(() => judge(played(seed))).not.toThrow();
});
