import type {
  Call,
  Changes,
  ChildResult,
  Commit,
  Ending,
  GraphNode,
  Origin,
  RoundResult,
  Spent,
  WaitReason,
} from "./events.js";
import type { CheckResult, Claim, Refusal } from "./evidence.js";
import { addUsage, NO_USAGE, type Question, type RoundEnd, type Session, type Usage } from "./round.js";
import type { RunSpec } from "./spec.js";

/** Raise it with any change to `RunState` or `fold`: older snapshots are then dropped and the events replayed. */
export const STATE_VERSION = 1;

/** Plain JSON that does not grow with rounds: round 10,000 costs what round 10 does. */
export type RunState = {
  spec: RunSpec;
  /** Null while the run is meant to be moving. */
  ending: Ending | null;
  changes: Changes | null;
  stopRequested: boolean;

  calls: number;
  iterations: number;
  usage: Usage;
  workedMs: number;
  open: (Call & { usage: Usage }) | null;
  wait: { until: number; reason: WaitReason } | null;

  /** The tree before anything ran. */
  start: ({ tree: string } & Origin) | null;
  /** The same with whatever the baseline check left behind: what the work is compared with. */
  baseTree: string | null;
  baseline: CheckResult | null;
  tree: string | null;
  /** False at the start and after a break, when anyone may have edited the files. */
  treeIsCurrent: boolean;
  /** The run ended in good order, so whatever has changed since is the user's doing. */
  handedBack: boolean;
  /** The user has edited the tests since the baseline was measured. */
  baseRevised: boolean;
  recentTrees: string[];
  /** The tree before the last rewind. */
  rewoundFrom: string | null;

  /** The event that picks the next role. */
  topic: string | null;
  /** The last round that the next one should hear about. */
  last: (RoundResult & { changed: boolean }) | null;
  setback: Setback | null;
  roundsWithoutProgress: number;

  claim: Claim | null;
  refusal: Refusal | null;
  /** The last claim's failing check, and how many claims in a row failed just like it. */
  failing: { check: CheckResult; times: number } | null;
  rejections: number;
  warnedOfWeakening: boolean;
  /** The last tree on which a reviewer would not set aside the failures that were there at the start. */
  unexcusedTree: string | null;
  commit: Commit | null;

  /** The commit that the work lies on. */
  baseCommit: string | null;
  /** How the run will end once its work has landed. */
  accepted: Ending | null;
  /** A landing has begun and its result is not on record. */
  midLanding: boolean;
  /** Times that the work has come back from the merge queue. */
  merges: number;
  conflicts: { paths: string[]; ours: string } | null;
  landed: { commit: string | null } | null;
  graph: GraphState;

  guidance: string[];
  hasUnseenGuidance: boolean;
  questions: (Question & { key: string })[];
  timers: { key: string; at: number; about: string }[];
  /** Answers and timers that have come in, oldest first. Those not yet delivered are `fresh`. */
  replies: { question: string; answer: string; fresh: boolean }[];
  /** The conversation that fresh replies go back to. */
  session: Session | null;
  notices: string[];
};

/** Empty for a loop. */
export type GraphState = {
  nodes: GraphNode[];
  gates: Record<string, string[]>;
  /** False until the plan file has been read, after each start. */
  isCurrent: boolean;
  problem: string | null;
  children: Record<string, Child>;
  /** Working time by worker. The longest is the run's. */
  slotMs: number[];
  /** `covered` means that every item that landed is under some command of it. */
  finalCheck: { result: CheckResult | null; covered: boolean } | null;
  /** It has already stopped once to show its drafted plan. */
  paused: boolean;
};

export type Child = {
  /** Its run's id is the parent's, a dot and this. */
  number: number;
  slot: number;
  /** `ready` waits for a worker, to go on from where it ended. */
  status: "active" | "ended" | "ready";
  spent: Spent;
  result: ChildResult | null;
  /** An answer came in while it was still active. */
  woken: boolean;
};

/** Calls in a row that came to nothing, and how the last one ended. They cost no round. */
export type Setback = { end: RoundEnd; counts: Partial<Record<RoundEnd["kind"], number>>; at: number; waited: boolean };

export const initialState = (spec: RunSpec): RunState => ({
  spec,
  ending: null,
  changes: null,
  stopRequested: false,
  calls: 0,
  iterations: 0,
  usage: NO_USAGE,
  workedMs: 0,
  open: null,
  wait: null,
  start: null,
  baseTree: null,
  baseline: null,
  tree: null,
  treeIsCurrent: false,
  handedBack: false,
  baseRevised: false,
  recentTrees: [],
  rewoundFrom: null,
  topic: null,
  last: null,
  setback: null,
  roundsWithoutProgress: 0,
  claim: null,
  refusal: null,
  failing: null,
  rejections: 0,
  warnedOfWeakening: false,
  unexcusedTree: null,
  commit: null,
  baseCommit: null,
  accepted: null,
  midLanding: false,
  merges: 0,
  conflicts: null,
  landed: null,
  graph: {
    nodes: [],
    gates: {},
    isCurrent: false,
    problem: null,
    children: {},
    slotMs: [],
    finalCheck: null,
    paused: false,
  },
  guidance: [],
  hasUnseenGuidance: false,
  questions: [],
  timers: [],
  replies: [],
  session: null,
  notices: [],
});

/** Includes the round in progress. */
export const totalUsage = (state: RunState) => addUsage(state.usage, state.open?.usage ?? NO_USAGE);

export const isSuccess = (ending: Ending | null) => ending?.outcome === "verified" || ending?.outcome === "unverified";
