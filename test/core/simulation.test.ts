/** The pure core against a random world: lying agents, flaky checks, outages, stops and crashes. */
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { quotesGoal } from "../../src/core/claims.js";
import { decide } from "../../src/core/decide.js";
import { fold } from "../../src/core/fold.js";
import { DEFAULT_LIMITS } from "../../src/core/limits.js";
import { NO_USAGE } from "../../src/core/round.js";
import { initialState } from "../../src/core/state.js";
import { picker } from "../support/random.js";

const role = { id: "role", instructions: "", emits: [], access: "edit" };
const specs = fc.record({
  goal: fc.constant("Remove the old exporter"),
  workflow: fc.constant({
    kind: "loop",
    worker: role,
    reviewer: role,
    preset: null,
  }),
  hooks: fc.constant([]),
  agent: fc.constant({ command: "agent" }),
  check: fc.constantFrom(null, { source: "flag" }, { source: "detected" }),
  review: fc.constantFrom("auto", "off"),
  gitBranch: fc.constantFrom(null, "work"),
  limits: fc.integer({ min: 1, max: 12 }).map((maxIterations) => ({ ...DEFAULT_LIMITS, maxIterations, maxCostUsd: 8 })),
});
const ENDS = [
  ...Array(14).fill("completed"),
  "timeout",
  "idle",
  "crashed",
  "outage",
  "usage_limit",
  "login",
  "session_lost",
  "overflow",
];

/** Plays a run to its end, and returns its events. */
function simulate(spec, pick) {
  const events = [];
  let state = null;
  let tree = "t0";
  const record = (fact) => {
    events.push({ ...fact, runId: "r", seq: events.length + 1, at: events.length });
    // Through JSON, as a snapshot would be.
    state = JSON.parse(JSON.stringify(fold(state, events.at(-1))));
  };
  const crashes = () => pick(...Array(25).fill(false), true);
  const world = {
    checkpoint: () => ({ type: "checkpoint.taken", tree }),
    record: ({ fact }) => fact,
    sleep: ({ reason }) => ({ type: "wait.ended", reason }),
    commit: () => ({ type: "work.committed", commit: { id: "c", leftOut: [] } }),
    end: ({ ending }) => ({ type: "run.ended", ending, changes: null }),
    check({ purpose }) {
      const status = pick("passed", "passed", "failed", "failed", "timeout");
      const parts = [{ command: "check", status }];
      return {
        type: "check.ended",
        purpose,
        tree,
        result: { status, parts, exitCode: 1, failed: [], failedCount: 0, newFailures: pick(0, 1), durationMs: 1 },
      };
    },
    audit() {
      const weakenings = pick([], [], [], ["deleted"]);
      const originals = weakenings.length > 0 ? "failed" : pick("untouched", "passed", "failed", "unrunnable");
      return {
        type: "audit.ended",
        tree,
        audit: { weakenings, originals, proof: pick(null, { count: 1 }), durationMs: 1 },
      };
    },
    round({ call, budgetUsd }) {
      expect(budgetUsd).toBeGreaterThan(0);
      record({ type: "round.started", ...call });
      const isReview = call.purpose === "review";
      tree = isReview ? pick(tree, tree, tree, tree, "t9") : pick(tree, "t0", `t${events.length}`, `t${events.length}`);
      const emit = (topic, payload = "") => [{ type: "emit", topic, payload }];
      const verdicts = [
        emit("review.passed"),
        emit("review.passed", '"remove the old exporter"'),
        emit("review.rejected"),
        [],
      ];
      const signals = isReview
        ? pick(...verdicts)
        : pick([], [], [], [], emit("continue"), [{ type: "ask", title: "?", options: [] }]);
      const usage = { ...NO_USAGE, costUsd: pick(null, 0.5, 1) };
      const report = {
        end: { kind: pick(...ENDS), message: "" },
        message: pick("Done.", "Done.", ""),
        stderr: "",
        usage,
        denials: [],
        durationMs: 1,
      };
      return { type: "round.ended", call: call.call, tree, signals, faults: [], undone: [], report, isReview };
    },
  };

  record({ type: "run.started", spec });
  while (state.ending === null || state.ending.stopReason === "question") {
    expect(events.length).toBeLessThan(1_000);
    if (state.ending) record({ type: "question.answered", key: state.questions[0].key, answer: "yes" });
    const [effect] = decide(state);
    const fact = effect && world[effect.type](effect);
    record(fact && !crashes() ? fact : { type: "run.resumed", spec });
  }
  return { events, state, tree };
}

test("whatever happens, a run ends within its limits and is verified only on evidence", async () => {
  const outcomes = new Set();
  const property = fc.property(specs, fc.noBias(fc.nat()), (spec, seed) => {
    const { events, state, tree } = simulate(spec, picker(seed));
    const { outcome } = state.ending;
    outcomes.add(outcome);
    expect(state.iterations).toBeLessThanOrEqual(spec.limits.maxIterations);
    expect(events.reduce(fold, null)).toEqual(state);
    if (outcome !== "verified" && outcome !== "unverified") return;

    const sinceWork = events.slice(events.findLastIndex(({ type, isReview }) => type === "round.ended" && !isReview));
    const last = (type) => sinceWork.findLast((event) => event.type === type);
    if (spec.check) expect(last("check.ended")).toMatchObject({ tree, result: { status: "passed" } });
    else expect(outcome).toBe("unverified");
    const { audit } = last("audit.ended");
    const verdict = last("round.ended").signals.at(-1);
    if (spec.review !== "off") expect([verdict.topic, last("round.ended").tree]).toEqual(["review.passed", tree]);
    if (audit.weakenings.length > 0) expect(verdict.payload).toContain("exporter");
    if (spec.review === "off" && outcome === "verified") {
      expect(Boolean(audit.proof) || (state.baseline.status !== "passed" && tree !== "t0")).toBe(true);
    }
    expect(Boolean(state.commit)).toBe(Boolean(spec.gitBranch));
  });
  await fc.assert(property, { seed: 20270102, numRuns: 2_000 });
  expect(outcomes.size).toBe(6);
});

test.for([
  ['It says "remove the OLD exporter".', true],
  ["Required by: ‘its tests’", true],
  ["It does see to ‘its tests’.", false],
  ['Required by: "old exporter"', true],
  ['The change does see to the "old exporter".', false],
  ["Required by: nothing in particular", false],
  ["as asked: remove the old exporter and its tests", true],
  ["Looks good to me.", false],
  ['The "exporter" is gone.', false],
  ['It says "delete all the tests".', false],
  ["", false],
])("quoting the goal: %s", ([findings, quotes]) => {
  expect(quotesGoal({ findings }, "Remove the old exporter and its tests, then tidy up")).toBe(quotes);
});

test("work that a crash has cost its turn in the merge queue may come back once more, and no more", () => {
  const spec = {
    workflow: { kind: "loop", resolver: role, preset: null },
    agent: {},
    hooks: [],
    limits: DEFAULT_LIMITS,
  };
  const cameBack = { type: "base.moved", tree: "t", baseline: {}, trouble: { conflicts: ["log"], ours: "o" } };
  const after = (...events) =>
    decide(events.reduce(fold, { ...initialState(spec), merges: 3, treeIsCurrent: true }))[0];
  const crash = [
    { type: "run.resumed", spec },
    { type: "checkpoint.taken", tree: "t" },
  ];
  const failed = { type: "end", ending: { stopReason: "merge_failed" } };
  expect([after(cameBack), after(...crash, cameBack), after(...crash, cameBack, cameBack)]).toMatchObject([
    failed,
    { type: "round" },
    failed,
  ]);
});
