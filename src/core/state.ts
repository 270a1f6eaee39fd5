import type {
  Batch,
  Call,
  Changes,
  ChildResult,
  Commit,
  Ending,
  GraphNode,
  Measurement,
  Origin,
  RoundResult,
  Spent,
  StopReason,
  WaitReason,
} from "./events.js";
import type { CheckResult, Claim, Refusal } from "./evidence.js";
import type { Hold, Seat } from "./failover.js";
import type { Handover } from "./job.js";
import { EMPTY_NOTEBOOK, type Notebook } from "./notebook.js";
import { addUsage, meteredUsd, NO_USAGE, type Question, type RoundEnd, type Session, type Usage } from "./round.js";
import type { RunSpec } from "./spec.js";
import { START } from "./topics.js";

/** Raise it with any change to `RunState` or `fold`: older snapshots are then dropped and the events replayed. */
export const STATE_VERSION = 3;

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
  /** The user edited files while the run was parked, so `baseTree` says which of their edits they still wanted. */
  isEditedByUser: boolean;
  recentTrees: string[];
  /** The tree before the last rewind. */
  rewoundFrom: string | null;
  /** The run's own tree at that moment. */
  ownBeforeRewind?: string | null;

  flow: Flow;
  /** `sinceMs` is the working time, and `tree` the files, when it began. */
  batch: (Batch & { number: number; sinceMs: number; tree: string | null }) | null;
  notebook: Notebook;
  /** The phases whose hooks have run since the last start or resume. */
  hooksRun: string[];
  /** A hook has failed, and this is how the run is to end. */
  halt: Ending | null;
  /** The last round that the next one should hear about. */
  last: (RoundResult & { changed: boolean /** The event that routed to it. */; answered?: string }) | null;
  /** What a plain job has come to. */
  handover: Handover | null;
  setback: Setback | null;
  roundsWithoutProgress: number;

  holds: Hold[];
  /** By agent: its calls that have come to nothing since the last that did not. */
  failures: Record<string, Setback["counts"]>;
  /** Who has last stood in for an agent. */
  posts: Record<string, string>;
  /** Who took the latest working round. */
  worker: Seat | null;
  /** Claims that the evidence has spoken against. */
  failedClaims: number;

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
  questions: (Question & { key: string; expiresAt?: number })[];
  timers: { key: string; at: number; about: string }[];
  /** Answers and timers that have come in, oldest first. Those not yet delivered are `fresh`. */
  replies: { question: string; answer: string; fresh: boolean }[];
  /** The conversation that fresh replies go back to. */
  session: Session | null;
  /** The row of the agent table that began it, where that is on record. No other can go on with it. */
  sessionOwner: string | null;
  notices: string[];
};

/** Where a preset's loop stands. */
export type Flow = {
  /** The event that picks the next roles, and what it said. */
  topic: string;
  payload: string;
  /** What the last batch came to, until a round has been told. */
  joined: string;
  /** The required events that have occurred. */
  seen: string[];
  /** Why the loop is complete, once the required events are in. */
  completed: StopReason | null;
  /** A gated event that waits for the engine to measure its evidence. */
  gated: { topic: string; payload: string; vouches?: boolean }[];
  /** Roles that have changed files, and the event that the last such round answered. */
  editors: string[];
  editTopic: string | null;
  /** A required event from roles that have changed nothing, which stands in for a review of `tree`. */
  vouched: { tree: string; findings: string } | null;
  /** Events since the last progress. The first of each is a step forward, and a repeat is not. */
  idleTopics: string[];
  /** The latest rounds, in a line each. */
  trail: string[];
  /** The last round after which a checkup was made, and its standing redirection. */
  checkedUpAt: number;
  redirect: string;
  /** As an agent defined it. */
  metric: { command: string; keep: "lower" | "higher" } | null;
  /** The last round that the metric has been read after, or null before the first reading. */
  measuredAt: number | null;
  /** It `isVoid` once its tree was refused or edited by a person: the next experiment need not beat it. */
  best: { first: number; value: number; tree: string; isVoid?: boolean } | null;
  measurements: Measurement[];
  /** The role that `topic` routes to has had its branches. */
  fanned: boolean;
  /** A `chain.spawn` that has not been acted on. */
  chainRequest: string | null;
  batches: number;
  batchesSinceRound: number;
  chains: number;
  failedChains: number;
};

const FIRST_FLOW: Flow = {
  topic: START,
  payload: "",
  joined: "",
  seen: [],
  completed: null,
  gated: [],
  editors: [],
  editTopic: null,
  vouched: null,
  idleTopics: [],
  trail: [],
  checkedUpAt: 0,
  redirect: "",
  metric: null,
  measuredAt: null,
  best: null,
  measurements: [],
  fanned: false,
  chainRequest: null,
  batches: 0,
  batchesSinceRound: 0,
  chains: 0,
  failedChains: 0,
};

/** The children of a plan, or of the batch at work. */
export type GraphState = {
  nodes: GraphNode[];
  gates: Record<string, string[]>;
  /** False until the plan file has been read, after each start. */
  isCurrent: boolean;
  problem: string | null;
  children: Record<string, Child>;
  /** How many children it has ever had. */
  spawned: number;
  /** Working time by slot. The longest is the run's. */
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
  /** `ready` waits for a slot, to go on from where it ended. */
  status: "active" | "ended" | "ready";
  spent: Spent;
  result: ChildResult | null;
  /** An answer came in while it was still active. */
  woken: boolean;
};

/** Calls in a row that came to nothing, and how the last one ended. They cost no round. */
export type Setback = {
  agent: string;
  end: RoundEnd;
  counts: Partial<Record<RoundEnd["kind"], number>>;
  at: number;
  waited: boolean;
};

/** Whether its files are checkpointed. */
export const isWatched = ({ job }: RunSpec) => job?.plain?.isWatched ?? true;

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
  treeIsCurrent: !isWatched(spec),
  handedBack: false,
  baseRevised: false,
  isEditedByUser: false,
  recentTrees: [],
  rewoundFrom: null,
  flow: FIRST_FLOW,
  batch: null,
  notebook: EMPTY_NOTEBOOK,
  hooksRun: [],
  halt: null,
  last: null,
  handover: null,
  setback: null,
  roundsWithoutProgress: 0,
  holds: [],
  failures: {},
  posts: {},
  worker: null,
  failedClaims: 0,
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
    spawned: 0,
    slotMs: [],
    finalCheck: null,
    paused: false,
  },
  guidance: [],
  hasUnseenGuidance: false,
  questions: [],
  timers: [],
  replies: [],
  session: spec.job?.plain?.session ?? null,
  sessionOwner: null,
  notices: [],
});

/** Includes the round in progress. */
export const totalUsage = (state: RunState) => addUsage(state.usage, state.open?.usage ?? NO_USAGE);

/** Whether its dollars are all what a subscription's work would have cost. */
export const costIsEstimate = ({ spec, usage }: RunState) =>
  spec.lineup && usage.costUsd ? meteredUsd(usage) < 1e-9 : spec.agent.billing.mode === "subscription";

export const isSuccess = (ending: Pick<Ending, "outcome"> | null) =>
  ending?.outcome === "verified" || ending?.outcome === "unverified";

/** It succeeded, and has nothing left to resume. */
export const isFinished = (ending: Pick<Ending, "outcome" | "stopReason"> | null) =>
  isSuccess(ending) && ending?.stopReason !== "plan_drafted";
