import type { Audit, CheckResult, Refusal } from "./evidence.js";
import type { Hold, Seat } from "./failover.js";
import type { Handover } from "./job.js";
import type { Step } from "./preset.js";
import type { RoundReport, Signal, Usage } from "./round.js";
import type { Hook, RunSpec } from "./spec.js";

/** A fact about a run. The journal, the SDK and `inspect journal` share this union; it is a stored format. */
export type Fact =
  | { type: "run.started"; spec: RunSpec }
  | { type: "run.resumed"; spec: RunSpec; redoBranches?: boolean }
  /** Another process has its files now, as of its last checkpoint. */
  | { type: "run.moved"; spec: RunSpec }
  /** `origin` comes with the first. `baseTree` takes in what the user edited while the run stood still. */
  /** With `baseCommit`, a person has set the work on that commit. */
  | {
      type: "checkpoint.taken";
      tree: string;
      origin?: Origin;
      baseTree?: string;
      baseCommit?: string;
      testsRevised?: boolean;
    }
  /** `rewrote` means that the check changed files of the project, beyond leaving its own. */
  | { type: "check.ended"; purpose: "baseline" | "claim"; result: CheckResult; tree: string; rewrote?: boolean }
  | ({ type: "round.started" } & Call)
  /** The open round's usage so far, so that a crash forgets no spend. */
  | { type: "round.spent"; usage: Usage }
  | ({ type: "round.ended"; call: number } & RoundResult)
  /** `notices` are the last lines that `on_accept` hooks printed. */
  | { type: "hooks.ran"; phase: Extract<Hook["phase"], "pre_run" | "on_accept">; tree: string; notices: string[] }
  /** The engine's own reading of the evidence for a gated event. `failure` is in words for the agent. */
  | { type: "gate.measured"; topic: string; failure: string | null; tree: string; durationMs: number }
  | ({ type: "metric.measured"; tree: string; durationMs: number } & Measurement & Partial<Undone>)
  /** A preset's rule for completion is met. A goal's claim needs no event of its own. */
  | { type: "claim.made" }
  | { type: "batch.started"; batch: Batch }
  /** `topic` is what routes next; with none the route stays. */
  | ({
      type: "batch.joined";
      topic: string | null;
      payload: string;
      passed: boolean;
      tree: string;
      next?: Batch;
    } & Partial<Undone>)
  | { type: "audit.ended"; audit: Audit }
  | { type: "claim.refused"; refusal: Refusal }
  /** `account` stands for whoever else would meet the same trouble: see `agents/account.ts`. */
  | { type: "agent.held"; hold: Hold; account: string; name: string }
  /** The holds on this run's agents, once they differ from what it knew: another run found one, or one has ended. */
  | { type: "holds.changed"; holds: Hold[] }
  | { type: "wait.started"; until: number; reason: WaitReason }
  | { type: "wait.ended"; reason: WaitReason }
  | { type: "question.answered"; key: string; answer: string }
  | { type: "guidance.added"; text: string }
  /** Only a worker's is stored, so that it reaches whoever drives the plan. */
  | Warning
  | { type: "stop.requested"; reason?: string }
  | { type: "work.committed"; commit: Commit }
  /** The work may land, and `ending` is how the run ends once it has. */
  | { type: "work.accepted"; ending: Ending }
  /** From here until the next event, the worktree may hold any tree. */
  | { type: "landing.started" }
  /** The work does not fit the target. It now lies on top of the target, in the worktree, for an agent to put right. */
  | {
      type: "base.moved";
      commit: string;
      baseTree: string;
      tree: string;
      baseline: CheckResult | null;
      trouble: MergeTrouble;
    }
  /** `commit` is null when the target had all of it already. */
  | { type: "work.landed"; commit: string | null }
  /** `reopened` names nodes that had landed, and are to be done again. */
  | { type: "graph.revised"; nodes: GraphNode[]; gates: Record<string, string[]>; reopened?: string[] }
  /** The plan file cannot be read, so the last good graph stands. */
  | { type: "graph.unreadable"; problem: string }
  | { type: "child.started"; key: string; slot: number }
  /** A child's totals so far. */
  | { type: "child.spent"; key: string; spent: Spent }
  /** What a worker's agent spent on an item that had been taken from it. No child's totals hold it. */
  | { type: "spend.late"; usage: Usage }
  /** A child's question has been answered. */
  | { type: "child.woken"; key: string }
  | { type: "child.ended"; key: string; spent: Spent; result: ChildResult }
  | { type: "graph.checked"; result: CheckResult | null; covered: boolean }
  /** `from` is the tree as it was, which undoes the rewind. */
  /** `own` is `to` without what the user has edited since the run stopped, if there is any such. */
  | { type: "tree.rewound"; from: string; to: string; own?: string }
  | { type: "run.ended"; ending: Ending; changes: Changes | null };

/** `seq` counts a run's events from 1; `at` is Unix milliseconds. */
export type RunEvent = Fact & { runId: string; seq: number; at: number };

/** What a run is doing this moment. It is shown, never stored. */
export type Activity = {
  type: "activity";
  runId: string;
  step: "check" | "audit" | "agent" | "merge";
  text: string;
  iteration: number;
  costUsd: number | null;
};

export type Warning = { type: "warning"; message: string };

export type Call = {
  /** Counts every agent process of the run, from 1. */
  call: number;
  /** The working round that it is, retries, or reviews. */
  iteration: number;
  /** The first of `roles`. */
  role: string;
  /** A `checkup` is a preset's periodic review. */
  purpose: "work" | "review" | "checkup";
  /** For a preset's working round: the event that it answers, the roles that it serves, and what they may emit. */
  route?: { topic: string; roles: string[]; allowed: string[] };
  /** Absent from what the first release recorded. */
  seat?: Seat;
};

export type CheckupVerdict = {
  verdict: "continue" | "redirect" | "exit" | "takeover";
  confidence: number;
  text: string;
};

export type Measurement = {
  /** The round that it follows; 0 is the start. */
  iteration: number;
  /** Null when there is none, and `note` says why. */
  value: number | null;
  /** Null unless the round was an experiment. */
  kept: boolean | null;
  note: string;
};

/** Children that work in their parent's files: a line, or a fan with a join. */
export type Batch = {
  kind: "chain" | "wave" | "fan" | "stage" | "synthesis";
  /** The event that started it. */
  topic: string;
  /** How many run at once. */
  width: number;
  /** How many must succeed for a wave or fan, and whether the rest are then stopped. */
  needs: "all" | "first" | "any";
  members: { title: string; goal: string; step: Step }[];
};

export type RoundResult = {
  report: RoundReport;
  tree: string;
  signals: Signal[];
  /** Signals that could not be used, in words for the agent. */
  faults: string[];
  /** All that it did was write the plan, or split its item into others. */
  replanned?: boolean;
  /** For a preset: it changed its notes; it printed the completion promise; what a checkup concluded. */
  wroteNotes?: boolean;
  promised?: boolean;
  checkup?: CheckupVerdict;
  /** For the round of a plain job, if it was played to its end. */
  handover?: Handover;
  /** A hook failed, and its `on_error` ends the run. */
  halt?: Ending;
} & Undone;

export type Undone = {
  /** Paths that the agent had no right to change, and that the engine put back. */
  undone: string[];
  /** The checkpoint that still holds those changes. */
  keptIn?: string;
  /** HEAD, if it holds changes that were put back. The engine moves no branch of the user's. */
  committedIn?: string;
};

/** The repository as the user left it. Either is null when there is none. */
export type Origin = { head: string | null; stagedTree: string | null };

/** `ours` is the work as it was before the merge. */
export type MergeTrouble = { conflicts: string[]; ours: string } | { check: CheckResult };

export type GraphNode = {
  key: string;
  id: string;
  title: string;
  phase: string | null;
  /** `aside` is work that this run is not asked to do. */
  state: "open" | "done" | "blocked" | "aside";
  /** Keys of nodes or gates. */
  after: string[];
  /** Whether it names what it depends on or joins parallel work, as against merely coming later in the file. */
  declared: boolean;
};

export type Spent = { usage: Usage; iterations: number; workedMs: number };

export type ChildResult = {
  ending: Ending;
  landed: boolean;
  commit: string | null;
  /** The keys of the boxes that it has earned. */
  steps: string[];
  /** Holds work that has not landed. */
  branch: string | null;
  /** What a step or branch ended by saying. */
  reply?: string;
  /** How many chains a step's agents started, at any depth. */
  chains?: number;
};

export type WaitReason = "usage_limit" | "outage" | "timer" | "answer";

export type Commit = {
  /** Null when there was nothing left to commit. */
  id: string | null;
  /** Paths where the work cannot be told apart from the user's own uncommitted edits. */
  leftOut: string[];
};

export type Changes = {
  fileCount: number;
  /** The first of them. */
  files: string[];
  insertions: number;
  deletions: number;
  /** The user's own uncommitted or ignored files that the run reverted or removed. */
  discarded: string[];
};

export type Outcome = "verified" | "unverified" | "needs_review" | "stopped" | "waiting" | "failed";

export type StopReason =
  | "completed"
  | "completion_event"
  | "completion_promise"
  | "verdict_exit"
  | "verdict_takeover"
  | "verdict_unknown"
  | "premature_quit"
  | "parallel_wave_timeout"
  | "parallel_wave_failed"
  | "suspended"
  | "hook_failed"
  | "tests_weakened"
  | "review_rejected"
  | "review_unknown"
  | "check_red_at_start"
  | "metric_worse"
  | "merge_failed"
  | "final_check_failed"
  | "plan_unreadable"
  | "plan_drafted"
  | "blocked"
  | "max_iterations"
  | "cost_budget"
  | "max_runtime"
  | "stalled"
  | "interrupted"
  | "question"
  | "timer"
  | "usage_limit"
  | "reported_failure"
  | "bad_receipt"
  | "auth_failed"
  | "quota_exhausted"
  | "transient_error"
  | "backend_failed"
  | "error";

/** `wakeAt` is when a job, which parks where another run would sleep, can go on. */
export type Ending = { outcome: Outcome; stopReason: StopReason; detail: string; wakeAt?: number };
