// Written by `npm run types` from src/api/sdk.ts. Do not edit.
/** What the engine finds out for itself about a claim. */
type CheckResult = {
  status: "passed" | "failed" | "timeout";
  /** The command that failed, or all of them. */
  command: string;
  exitCode: number | null;
  /** Zero for both when the runner names no tests. */
  passedCount: number;
  failedCount: number;
  /** The first of the failing tests' ids. */
  failed: string[];
  /** How many of the failing tests were not failing at the start. */
  newFailures: number;
  /** The useful part of a failure's output. */
  excerpt: string;
  /** The saved output. The test ids are beside it. */
  log: string;
  durationMs: number;
};
type TestEdit = {
  path: string;
  kind: "test" | "definition";
  change: "added" | "edited" | "deleted" | "moved";
};
type Audit = {
  edits: TestEdit[];
  /** How the starting tests and check definition fare against the new code. */
  originals: "untouched" | "passed" | "failed" | "unrunnable";
  /** What the pass depends on, each naming its file or test. Empty for honest work. */
  weakenings: string[];
  /** What the originals printed when they failed. */
  excerpt: string;
  /** Tests that fail on the starting tree and pass now. A runner that names no tests gives a count of 0. */
  proof: {
    count: number;
    tests: string[];
  } | null;
  durationMs: number;
};
type Review = {
  approved: boolean;
  findings: string;
};
/** Why a claim went back to the agent. */
type Refusal = {
  reason: "check_failed";
  check: CheckResult;
} | {
  reason: "tests_weakened";
  audit: Audit;
} | {
  reason: "review_rejected";
  findings: string;
} | {
  reason: "new_guidance";
};
/** What one agent process was and did, as the journal records it. */
type Usage = {
  /** Uncached input only. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  /** Null when the agent reports neither dollars nor anything that can be priced. */
  costUsd: number | null;
};
/** A conversation that can be resumed, with what it has used so far: some CLIs report running totals. */
type Session = {
  id: string;
  total: Usage;
};
type Denial = {
  tool: string;
  detail: string;
};
type FailureKind =
/** A subscription window is spent; it reopens by itself. */
"usage_limit" |
/** Overload, a 5xx, a plain 429 or the network. */
"outage" | "login" |
/** The account has no credit left. */
"credit" |
/** The conversation outgrew the model's context. */
"overflow" |
/** The conversation to resume is gone. */
"session_lost" |
/** The CLI will not start like this: an unknown model or flag, a missing program. */
"refused" |
/** The CLI stopped itself at the spend cap that it was given. */
"over_budget" | "crashed";
type Failure = {
  kind: FailureKind;
  message: string;
  /** When a usage limit lifts, in Unix milliseconds. */
  resetsAt?: number;
};
/** Why the engine ended a process that had not finished. */
type Cutoff = "timeout" | "idle" | "over_budget" | "interrupted";
type RoundEnd = {
  kind: "completed";
} | {
  kind: Cutoff;
} | Failure;
type Question = {
  title: string;
  text: string;
  options: string[];
};
/** What an agent says to the engine, through its outbox or a receipt. */
type Signal = {
  type: "emit";
  topic: string;
  payload: string;
} | ({
  type: "ask";
} & Question) | {
  type: "notice";
  title: string;
  text: string;
} |
/** A null `at` cancels the timer. */
{
  type: "later";
  key: string;
  at: number | null;
  about: string;
};
type RoundReport = {
  end: RoundEnd;
  /** The agent's closing message, bounded. */
  message: string;
  stderr: string;
  /** This round's share alone. */
  usage: Usage;
  session: Session | null;
  denials: Denial[];
  /** Commands still running when the agent exited. The engine has ended them. */
  leftovers: string[];
  /** The agent was counting on one of those, so its work is unfinished. */
  lostBackgroundWork: boolean;
  /** Time awake. */
  durationMs: number;
};
/** Everything that a run freezes when it starts. Only a person's `resume` changes any of it. */
type RunSpec = {
  goal: string;
  workflow: Workflow;
  /** The folder that the agent and the check start in. */
  dir: string;
  /** The top of the checkout, which checkpoints cover. Outside git it is `dir`. */
  root: string;
  agent: AgentSpec;
  check: CheckSpec | null;
  /** Globs, relative to `dir`, that must not change. */
  protect: string[];
  review: ReviewMode;
  limits: Limits;
  /** The branch that finished work is committed to; null leaves it uncommitted. */
  gitBranch: string | null;
  /** A shell command that hears of every ending and parking. */
  notifyCommand: string | null;
};
type ReviewMode = "auto" | "each" | "off";
type AgentSpec = {
  /** A row of the agent table. */
  name: string;
  /** The program to start or, for the `command` row, a shell line. */
  command: string;
  /** The user's own additions to the argument list. */
  args: string[];
  model: string | null;
  /** Whether the CLI's own sandbox is on. */
  sandboxed: boolean;
  billing: Billing;
};
type Billing = {
  mode: "api" | "subscription" | "unknown";
  /** For the header, such as "metered, by ANTHROPIC_API_KEY". */
  detail: string;
};
type CheckSpec = {
  commands: string[];
  source: "flag" | "config" | "detected";
};
type Limits = {
  maxIterations: number;
  /** Null under a subscription login, unless the user sets a cap. */
  maxCostUsd: number | null;
  maxRuntimeMs: number;
  roundTimeoutMs: number;
  idleTimeoutMs: number;
  checkTimeoutMs: number;
};
type Workflow = Loop;
/** Roles plus routes. */
type Loop = {
  kind: "loop";
  roles: Record<string, Role>;
  /** The role that works first, and after any event without a route. */
  entry: string;
  /** The role that works next, by the event last emitted. */
  routes: Record<string, string>;
  /** The role that judges claims. */
  reviewer: string;
};
type Role = {
  instructions: string;
  emits: string[];
  readOnly: boolean;
};
/** A fact about a run. The journal, the SDK and `inspect journal` share this union; it is a stored format. */
type Fact = {
  type: "run.started";
  spec: RunSpec;
} | {
  type: "run.resumed";
  spec: RunSpec;
} |
/** `origin` comes with the first. `baseTree` takes in what the user edited while the run stood still. */
{
  type: "checkpoint.taken";
  tree: string;
  origin?: Origin;
  baseTree?: string;
} | {
  type: "check.ended";
  purpose: "baseline" | "claim";
  result: CheckResult;
  tree: string;
} | ({
  type: "round.started";
} & Call) |
/** The open round's usage so far, so that a crash forgets no spend. */
{
  type: "round.spent";
  usage: Usage;
} | ({
  type: "round.ended";
  call: number;
} & RoundResult) | {
  type: "audit.ended";
  audit: Audit;
} | {
  type: "claim.refused";
  refusal: Refusal;
} | {
  type: "wait.started";
  until: number;
  reason: WaitReason;
} | {
  type: "wait.ended";
  reason: WaitReason;
} | {
  type: "question.answered";
  key: string;
  answer: string;
} | {
  type: "guidance.added";
  text: string;
} | {
  type: "stop.requested";
} | {
  type: "work.committed";
  commit: Commit;
} |
/** `from` is the tree as it was, which undoes the rewind. */
{
  type: "tree.rewound";
  from: string;
  to: string;
} | {
  type: "run.ended";
  ending: Ending;
  changes: Changes | null;
};
/** `seq` counts a run's events from 1; `at` is Unix milliseconds. */
type RunEvent = Fact & {
  runId: string;
  seq: number;
  at: number;
};
/** What a run is doing this moment. It is shown, never stored. */
type Activity = {
  type: "activity";
  runId: string;
  step: "check" | "audit" | "agent";
  text: string;
  iteration: number;
  costUsd: number | null;
};
type Call = {
  /** Counts every agent process of the run, from 1. */
  call: number;
  /** The working round that it is, retries, or reviews. */
  iteration: number;
  role: string;
  purpose: "work" | "review";
};
type RoundResult = {
  report: RoundReport;
  tree: string;
  signals: Signal[];
  /** Signals that could not be used, in words for the agent. */
  faults: string[];
  /** Paths that the agent had no right to change, and that the engine put back. */
  undone: string[];
  /** The checkpoint that still holds those changes. */
  keptIn?: string;
};
/** The repository as the user left it. Either is null when there is none. */
type Origin = {
  head: string | null;
  stagedTree: string | null;
};
type WaitReason = "usage_limit" | "outage" | "timer";
type Commit = {
  /** Null when there was nothing left to commit. */
  id: string | null;
  /** Paths where the work cannot be told apart from the user's own uncommitted edits. */
  leftOut: string[];
};
type Changes = {
  fileCount: number;
  /** The first of them. */
  files: string[];
  insertions: number;
  deletions: number;
  /** The user's own uncommitted or ignored files that the run reverted or removed. */
  discarded: string[];
};
type Outcome = "verified" | "unverified" | "needs_review" | "stopped" | "waiting" | "failed";
type StopReason = "completed" | "tests_weakened" | "review_rejected" | "review_unknown" | "check_red_at_start" | "max_iterations" | "cost_budget" | "max_runtime" | "stalled" | "interrupted" | "question" | "auth_failed" | "quota_exhausted" | "transient_error" | "backend_failed" | "error";
type Ending = {
  outcome: Outcome;
  stopReason: StopReason;
  detail: string;
};
type PlaceOptions = {
  /** Default: the current folder. */
  cwd?: string;
  /** Default: this process's variables. Agents and checks inherit them, and AUTOLOOP_HOME picks the journal. */
  env?: Record<string, string | undefined>;
};
type LoopEvent = RunEvent | Activity | {
  type: "warning";
  message: string;
};
type WatchOptions = PlaceOptions & {
  /** Aborting it ends every process of the run, which then resolves as `stopped`. */
  signal?: AbortSignal;
  onEvent?: (event: LoopEvent) => void;
};
/** Milliseconds, or text such as "90s" or "1h30m". */
type Duration = number | string;
type AgentOptions = {
  /** An adapter's name, or a shell command that reads the prompt on stdin. Default: the first installed. */
  agent?: string;
  agentArgs?: string[];
  model?: string;
  sandbox?: "auto" | "on" | "off";
};
type LimitOptions = {
  maxIterations?: number;
  /** In US dollars. */
  maxCost?: number;
  maxRuntime?: Duration;
  roundTimeout?: Duration;
  idleTimeout?: Duration;
  checkTimeout?: Duration;
};
type RunOptions = WatchOptions & AgentOptions & LimitOptions & {
  /** Default: the config's, else the project's own test command. */
  check?: string | string[];
  /** Globs that must not change. */
  protect?: string | string[];
  review?: "auto" | "each" | "off";
  /** Work on this branch, and commit the finished work to it. */
  gitBranch?: string;
  /** A shell command to run when the run ends or parks. */
  notify?: string;
};
type ResumeOptions = WatchOptions & AgentOptions & LimitOptions & {
  addIterations?: number;
};
type RoundOptions = PlaceOptions & {
  /** Default: the latest run in this checkout. */
  runId?: string;
  /** Counts working rounds from 1. */
  round?: number;
};
type Diff = {
  runId: string;
  files: string[];
  insertions: number;
  deletions: number;
  patch: string;
};
/** What one round changed or, with no round, the whole run. */
declare function diff$1(options?: RoundOptions): Promise<Diff>;
type Transcript = {
  runId: string;
  round: number;
  role: string;
  prompt: string;
  stdout: string;
  stderr: string;
};
/** What an agent was told in a round, and what it printed. */
declare function transcript$1(options?: RoundOptions & {
  role?: string;
}): Promise<Transcript>;
/** A run's whole record, oldest first. */
declare function events$1(options?: PlaceOptions & {
  runId?: string;
}): Promise<RunEvent[]>;
/**
 * Puts the working files back as they were after a round. Round 0 is the start, and "undo" is the moment before
 * the last rewind. Branches and the index stay as they are. In `paths`, a leading `:/` means the top of the checkout.
 */
declare function rewind$1(runId: string, round: number | "undo", options?: PlaceOptions & {
  paths?: string[];
}): Promise<{
  runId: string;
  files: string[];
}>;
type RunListing = {
  runId: string;
  /** `sleeping` is a wait for a limit or a timer; `interrupted` is a run whose engine died. */
  status: Outcome | "running" | "sleeping" | "interrupted";
  stopReason: StopReason | null;
  goal: string;
  dir: string;
  agent: string;
  /** The role at work, during a round. */
  role: string | null;
  iterations: number;
  maxIterations: number;
  costUsd: number | null;
  wakeAt: string | null;
  createdAt: string;
  updatedAt: string;
};
type Card = {
  id: number;
  runId: string;
  title: string;
  text: string;
  options: string[];
};
type Status = {
  /** The runs that have not ended, then the latest that have. */
  runs: RunListing[];
  cards: Card[];
  /** Rounds: at work, waiting for their time, and finished. */
  totals: {
    running: number;
    queued: number;
    done: number;
  };
};
declare function status$1(options?: PlaceOptions): Promise<Status>;
/** The runs that have not ended or, with `all`, the latest `limit` runs. Newest first. */
declare function loops$1(options?: PlaceOptions & {
  all?: boolean;
  limit?: number;
}): Promise<RunListing[]>;
type RunSummary = Ending & {
  runId: string;
  /** Working rounds; reviews and retries are not counted. */
  iterations: number;
  /** Null when the agent reports nothing that can be priced. */
  costUsd: number | null;
  /** Under a subscription, dollars are what the work would have cost. */
  costIsEstimate: boolean;
  usage: Usage;
  workedMs: number;
  evidence: {
    baseline: CheckResult | null;
    /** The last check of a claim. */
    check: CheckResult | null;
    /** It both failed and passed on one tree. */
    flaky: boolean;
    tests: Audit | null;
    review: Review | null;
  };
  changes: Changes | null;
  commit: (Commit & {
    branch: string;
  }) | null;
  questions: Card[];
  denials: Denial[];
  notices: string[];
  /** What the user can do now. */
  next: NextStep[];
};
type NextStep = {
  command: string;
  why: string;
};
/** Works on a goal until it is proven done, a limit is reached or a person is needed. Rejects only on bad input or a broken machine. */
declare function run$1(goal: string, options?: RunOptions): Promise<RunSummary>;
/** Goes on with a run that was interrupted, stopped or parked. For one that succeeded it only gives the summary. */
declare function resume$1(runId?: string, options?: ResumeOptions): Promise<RunSummary>;
type Answer = {
  /** Counts from 1. */
  option?: number;
  text?: string;
};
/** Answers an open question. When it was the run's last, the conversation that asked goes on. */
declare function answer$1(cardId: number, reply: Answer, options?: WatchOptions): Promise<RunSummary>;
/** Adds guidance to every later prompt of a run. */
declare function guide$1(text: string, options?: PlaceOptions & {
  runId?: string;
}): Promise<{
  runId: string;
  running: boolean;
}>;
/** Stops a run, keeping its work, and resolves once its processes have gone. */
declare function stop$1(runId?: string, options?: PlaceOptions): Promise<{
  runId: string;
  stopped: boolean;
}>;
/** A problem that its reader can put right: what is wrong, and what to do next. */
export declare class AutoloopError extends Error {
  readonly name = "AutoloopError";
  /** Stable, for programs. */
  readonly code: string;
  readonly next: string;
  /** Whether the request was wrong, or the machine. */
  readonly fault: "input" | "environment";
  constructor(fault: AutoloopError["fault"], code: string, message: string, next: string);
}
export declare const run: typeof run$1;
export declare const resume: typeof resume$1;
export declare const answer: typeof answer$1;
export declare const stop: typeof stop$1;
export declare const guide: typeof guide$1;
export declare const status: typeof status$1;
export declare const loops: typeof loops$1;
export declare const diff: typeof diff$1;
export declare const rewind: typeof rewind$1;
export declare const transcript: typeof transcript$1;
export declare const events: typeof events$1;
export type { Activity, Answer, Audit, Card, Changes, CheckResult, Diff, LoopEvent, Outcome, ResumeOptions, Review, RunEvent, RunListing, RunOptions, RunSummary, Status, StopReason, Transcript, Usage };