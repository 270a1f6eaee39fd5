/**
 * A preset as a run freezes it. Texts and commands may still hold `{{STATE_DIR}}`, `{{TOOL_PATH}}` and
 * `{{PRESET_DIR}}`, which the engine fills in at each use.
 */
import type { Role, RunSpec } from "./spec.js";

export type Preset = {
  name: string;
  dir: string;
  /** Null when neither its text nor its name says whether it changes code. */
  category: "code" | "planning" | null;
  /** Told to every role. */
  instructions: string;
  /** In file order. With none, any event is accepted. */
  roles: Role[];
  /** In file order. `on`, like an entry of a role's `emits`, may be a /regex/ for the whole topic. */
  handoffs: { on: string; to: string[] }[];
  gates: Gate[];
  completion: Completion;
  /** Emitting it asks a person. With `timeoutMs` the run waits that long and goes on; without, it parks. */
  ask: { event: string; timeoutMs: number | null } | null;
  /** Replaces the engine's rule for a stall: this many idle rounds with the same output, plus `nudges` if work is left. */
  stall: { rounds: number; nudges: number } | null;
  checkup: Checkup | null;
  metric: Metric | null;
  waves: { maxBranches: number; timeoutMs: number; join: Join } | null;
  stages: Stage[];
  /** What a claim's added lines, or for `clean_tree` the checkout, must be free of. */
  scans: Scan[];
  /** Bounds the chains that an agent starts with `chain.spawn`. */
  chainBudget: ChainBudget;
  /** Names of the profiles whose fragments are in the roles' instructions. */
  profiles: string[];
};

export type Completion = {
  event: string;
  /** Printed, it stands in for the event. Empty turns that off. */
  promise: string;
  required: string[];
  mustBeLast: boolean;
};

export type Scan = "todo" | "skipped_tests" | "secrets" | "clean_tree";

export type Gate = { event: string; evidence: Evidence[]; blocked: string; failed: string };

export type Evidence = {
  key: string;
  type: "generic" | "test" | "lint" | "typecheck" | "coverage" | "mutation";
  min: number | null;
  max: number | null;
  status: "passed" | "failed";
  /** The engine runs these and takes nobody's word. With none, the evidence is read from the payload. */
  commands: string[];
};

/** The periodic review, which looks at how the loop is going. The reviewer of claims is another role. */
export type Checkup = {
  /** Its `instructions` are the preset's own additions, and may be empty. */
  role: Role;
  every: number;
  /** Also before round 2. */
  early: boolean;
  onError: "hold" | "exit" | "continue";
  minConfidence: number;
};

export type Metric = {
  name: string;
  /** Its last number on stdout is the value. Null until an agent emits `metric.defined`. */
  command: string | null;
  timeoutMs: number;
  /** Set, each round that changes files is an experiment: kept if the value moves this way, else rolled back. */
  keep: "lower" | "higher" | null;
  /** The value is the median of this many runs. */
  samples: number;
  /** The share by which an experiment must beat the best so far, such as 0.02. */
  minGain: number;
};

/** `timeout` takes whichever branches have finished by `timeoutMs`. */
export type Join = { mode: "wait_for_all" | "first_success" | "timeout"; timeoutMs: number | null };

export type Stage = {
  id: string;
  trigger: string;
  /** One entry a branch. */
  roles: string[];
  requires: string[];
  quorum: number;
  join: "concat" | "dedup-by-key" | "count-threshold" | "majority-vote" | "synthesize";
  voteField: string;
  voteThreshold: "majority" | "supermajority" | "unanimous";
  itemsField: string;
  keyField: string;
  countMin: number;
  synthesizer: string | null;
  onPass: string;
  onFail: string;
  concurrency: number;
  timeoutMs: number;
};

export type ChainBudget = {
  maxSteps: number;
  maxRuntimeMs: number;
  maxDepth: number;
  maxChildren: number;
  maxConsecutiveFailures: number;
};

export const DEFAULT_CHAIN_BUDGET: ChainBudget = {
  maxSteps: 50,
  maxRuntimeMs: 3_600_000,
  maxDepth: 5,
  maxChildren: 10,
  maxConsecutiveFailures: 3,
};

/** What a preset decides about a run. The run that it is a step of decides the rest. */
export type Step = Pick<RunSpec, "workflow" | "agent" | "check" | "protect" | "review" | "limits" | "hooks" | "recall">;
