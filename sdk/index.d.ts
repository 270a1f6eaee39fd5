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
  /** How many things passed at the start and do not now. */
  regressions: number;
  /** The work changed nothing but tests. Known only for a plan item whose check fails. */
  onlyTestsChanged?: boolean;
  /** The commands that ran. Each one's test ids lie beside its log. */
  parts: {
    command: string;
    status: CheckResult["status"];
    log: string;
  }[];
  /** The useful part of a failure's output. */
  excerpt: string;
  /** The saved output of the command that failed, or of the last. */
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
} | {
  reason: "no_change";
} | {
  reason: "plan_moved";
} | {
  reason: "merged_check_failed";
  check: CheckResult;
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
  /** The top of the user's checkout. It differs from `root` when the run has a worktree. */
  checkout: string;
  worktree: WorktreeSpec | null;
  /** Where accepted work is merged. */
  landing: Landing | null;
  /** Set for a child of a plan. */
  item: Item | null;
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
  hooks: Hooks;
  /** A shell command that readies a worktree, once the ignored files are in it. */
  setupCommand: string | null;
};
/** Shell commands around each working round. Their exit codes change nothing. */
type Hooks = {
  preIteration?: string;
  postIteration?: string;
  onFailure?: string;
};
type WorktreeSpec = {
  /** Where its work is kept until it is merged. */
  branch: string;
  /** The branch that it started from; null for a detached HEAD. */
  target: string | null;
  /** Whether it stays once it is merged. */
  keep: boolean;
};
type MergeStrategy = "squash" | "merge" | "rebase";
type Landing = {
  /** A branch, or null for the detached HEAD of the user's checkout. */
  target: string | null;
  strategy: MergeStrategy;
  message: string;
};
type Item = {
  parentId: string;
  /** Its node in the parent's graph. */
  key: string;
  /** What people call it. */
  id: string;
  title: string;
  /** The keys of the boxes that it ticks. */
  steps: string[];
  /** Its own commands, which must pass. The rest of the check need only hold. */
  verify: string[];
  /** It is about tests, so it may add some that fail. */
  testFirst: boolean;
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
type Workflow = Loop | Graph;
/** Child runs plus dependencies. The nodes come from a plan file, and follow it as it changes. */
type Graph = {
  kind: "graph";
  /** What each child runs, and what resolves a conflict when the whole is merged. */
  loop: Loop;
  workers: number;
  itemIterations: number;
  /** Where the children's work goes. */
  landing: Omit<Landing, "message">;
  plan: PlanSource;
};
type PlanSource = {
  file: string;
  /** Its place in a worktree, from the top. */
  path: string;
  isCommitted: boolean;
  /** Items within a phase of a plain checklist do not wait for each other. */
  independent: boolean;
  phases: {
    from: string | null;
    only: boolean;
    skip: string[];
  };
  /** Has an agent write or revise the plan first. */
  seed: {
    text: string;
    afterwards: "build" | "ask" | "stop";
  } | null;
  commitTemplate: string | null;
  /** Files of the user's that are read into every prompt, such as hints. */
  standingNotes: {
    heading: string;
    file: string;
  }[];
  /** Where a note is left when an item fails for good. */
  guardrailsFile: string | null;
};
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
  testsRevised?: boolean;
} |
/** `rewrote` means that the check changed files of the project, beyond leaving its own. */
{
  type: "check.ended";
  purpose: "baseline" | "claim";
  result: CheckResult;
  tree: string;
  rewrote?: boolean;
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
/** The work may land, and `ending` is how the run ends once it has. */
{
  type: "work.accepted";
  ending: Ending;
} |
/** From here until the next event, the worktree may hold any tree. */
{
  type: "landing.started";
} |
/** The work does not fit the target. It now lies on top of the target, in the worktree, for an agent to put right. */
{
  type: "base.moved";
  commit: string;
  baseTree: string;
  tree: string;
  baseline: CheckResult | null;
  trouble: MergeTrouble;
} |
/** `commit` is null when the target had all of it already. */
{
  type: "work.landed";
  commit: string | null;
} |
/** `reopened` names nodes that had landed, and are to be done again. */
{
  type: "graph.revised";
  nodes: GraphNode[];
  gates: Record<string, string[]>;
  reopened?: string[];
} |
/** The plan file cannot be read, so the last good graph stands. */
{
  type: "graph.unreadable";
  problem: string;
} | {
  type: "child.started";
  key: string;
  slot: number;
} |
/** A child's totals so far. */
{
  type: "child.spent";
  key: string;
  spent: Spent;
} |
/** A child's question has been answered. */
{
  type: "child.woken";
  key: string;
} | {
  type: "child.ended";
  key: string;
  spent: Spent;
  result: ChildResult;
} | {
  type: "graph.checked";
  result: CheckResult | null;
  covered: boolean;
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
  step: "check" | "audit" | "agent" | "merge";
  text: string;
  iteration: number;
  costUsd: number | null;
};
type Warning = {
  type: "warning";
  message: string;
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
  /** All that it did was write the plan, or split its item into others. */
  replanned?: boolean;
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
/** `ours` is the work as it was before the merge. */
type MergeTrouble = {
  conflicts: string[];
  ours: string;
} | {
  check: CheckResult;
};
type GraphNode = {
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
type Spent = {
  usage: Usage;
  iterations: number;
  workedMs: number;
};
type ChildResult = {
  ending: Ending;
  landed: boolean;
  commit: string | null;
  /** The keys of the boxes that it has earned. */
  steps: string[];
  /** Holds work that has not landed. */
  branch: string | null;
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
type StopReason = "completed" | "tests_weakened" | "review_rejected" | "review_unknown" | "check_red_at_start" | "merge_failed" | "final_check_failed" | "plan_unreadable" | "plan_drafted" | "blocked" | "max_iterations" | "cost_budget" | "max_runtime" | "stalled" | "interrupted" | "question" | "auth_failed" | "quota_exhausted" | "transient_error" | "backend_failed" | "error";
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
type LoopEvent = RunEvent | Activity | Warning;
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
  /** Work in a new worktree, on a branch of its own, and leave the checkout alone. */
  worktree?: boolean;
  /** Where to make it. Default: in autoloop's home. */
  worktreePath?: string;
  /** Work in a worktree, and merge it once the work is accepted. */
  automerge?: boolean;
  mergeStrategy?: MergeStrategy;
  /** Keep the worktree once it is merged. */
  keepWorktree?: boolean;
  /** A shell command that readies a new worktree. */
  setup?: string;
  hooks?: Hooks;
};
type PlanOptions = RunOptions & {
  /** How many items run at once. Giving it also says that items within a phase of a plain checklist are independent. */
  parallel?: number;
  /** Working rounds for each item. `maxIterations` is for the whole plan. */
  itemIterations?: number;
  /** Has an agent write or revise the plan first. */
  prompt?: string;
  /** Then: build it (the default), park for approval, or stop. Either of the last two goes on with `resume`. */
  afterPlanning?: "build" | "ask" | "stop";
  /** Start at this phase; with `phaseOnly`, stop after it. */
  phase?: string;
  phaseOnly?: boolean;
  skipPhase?: string | string[];
  /** A template such as "{change_type}: {task_summary}". */
  commitMessage?: string;
  /** Loopy's other flags, by their names in camelCase, such as `{ maxMinutes: 30 }`. */
  loopy?: Record<string, string | number | boolean>;
  /** Takes Loopy's defaults: its plan file, its commit messages and its guardrail notes. */
  asLoopy?: boolean;
};
type MergeOptions = WatchOptions & Pick<RunOptions, "mergeStrategy" | "keepWorktree">;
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
type ItemSummary = Pick<GraphNode, "id" | "title" | "phase"> & {
  /** `done` was ticked without this run, and `aside` was not asked for. */
  state: GraphNode["state"] | "running" | "landed" | "unlanded";
  runId: string | null;
  ending: Ending | null;
  commit: string | null;
  /** Holds work that has not landed. */
  branch: string | null;
  iterations: number;
  costUsd: number | null;
};
type PlanSummary = {
  file: string;
  target: string | null;
  landed: number;
  open: number;
  items: ItemSummary[];
};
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
  /** Where the work is, when it is not in the user's checkout. */
  worktree: {
    path: string;
    branch: string;
  } | null;
  /** Set once a worktree is merged. `commit` is null if the target had all of it already. */
  merged: {
    into: string | null;
    commit: string | null;
  } | null;
  /** For a plan. */
  plan: PlanSummary | null;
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
/** Runs a plan's open items, side by side where it allows, and lands each one that passes as a commit. */
declare function plan$1(file?: string, options?: PlanOptions): Promise<RunSummary>;
type PlanItem = {
  /** Identity across edits: survives ticking, reordering, renumbering and moving. Unique, [a-z0-9-], never all digits. */
  key: string;
  /** What people call it: its own id (T012, 2.1, US-001), else its ordinal. Unique. */
  id: string;
  /** One line of source text, without mark, id, [P] or (P). */
  title: string;
  /** Its detail lines, its parents and its section's context, ready for a prompt. Bounded. */
  detail: string;
  phase: string | null;
  /** The same for all the steps of one `### Task N` section, which run together. */
  unit: string | null;
  state: "open" | "done" | "skipped" | "blocked";
  /** For a blocked item. */
  reason: string | null;
  optional: boolean;
  /** Keys of items or gates to finish first. A finished or optional item passes on what it waits for. */
  after: string[];
  /** It names what it depends on, as against merely coming later in the file. */
  declared: boolean;
  agent: string | null;
  model: string | null;
  preset: string | null;
  /** Commands only; prose stays in `detail`. */
  verify: string[];
};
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
type Outline = {
  /** Required items still to do, blocked ones included. */
  open: number;
  /** Items done or skipped. */
  done: number;
  items: {
    id: string;
    title: string;
    state: PlanItem["state"] | "optional";
    after: string[];
    verify?: string[];
  }[];
  /** Waves of required open items that can run together. */
  lanes: string[][];
};
/**
 * How a plan reads: its items, their order, and what can run together. It needs no agent and no repository. Items of
 * phases that are left out show as optional, and a plan that `prompt` has yet to write has none.
 */
declare function outlinePlan$1(file?: string, options?: PlanOptions): Promise<Outline & {
  file: string;
}>;
type PlanStatus = {
  runId: string;
  file: string;
  landed: number;
  open: number;
  iteration: number;
  currentPhase: string | null;
  lastStatus: "success" | "failure" | "complete" | "phase-complete" | "guardrail-stop" | null;
  /** `pass @ <time>`, `fail @ <time>`, `skipped (<reason>)` or `n/a`. */
  lastTest: string;
  lastError: string | null;
  lastHint: string | null;
  lastHintAt: string | null;
  hintCount: number;
  /** The last round's prompt plus its output. */
  lastBytes: number;
  startedAt: string;
  updatedAt: string;
  isAgentRunning: boolean;
  /** This and the next two cover the latest rounds. */
  history: string[];
  iterationDurations: number[];
  errorCounts: Record<string, number>;
  phaseHistory: string[];
  /** Never: each round starts a fresh conversation. */
  rotatePending: false;
  /** The git tree that the last round left. */
  lastFileSignature: string | null;
  /** The last item's rounds in a row without progress. */
  fileThrashCount: number;
};
/** Where the latest plan run in this checkout stands. */
declare function planStatus$1(options?: PlaceOptions): Promise<PlanStatus>;
/**
 * Puts the working files back as they were after a round. Round 0 is the start, and "undo" is the moment before
 * the last rewind; a checkpoint's id, such as the `undo` that this returns, works too. Branches and the index stay as they are. In `paths`, a leading `:/` means the top of the checkout.
 */
declare function rewind$1(runId: string, round: number | string, options?: PlaceOptions & {
  paths?: string[];
}): Promise<{
  runId: string;
  files: string[];
  undo: string;
}>;
/** Works on a goal until it is proven done, a limit is reached or a person is needed. Rejects only on bad input or a broken machine. */
declare function run$1(goal: string, options?: RunOptions): Promise<RunSummary>;
/** Goes on with a run that was interrupted, stopped or parked. For one that succeeded it only gives the summary. */
declare function resume$1(runId?: string, options?: ResumeOptions): Promise<RunSummary>;
type Answer = {
  /** Counts from 1. */
  option?: number;
  text?: string;
};
/** What an operation gives when another process is driving the run, and has been told. */
type Delivered = {
  runId: string;
  outcome: null;
};
/** Answers an open question. When it was the run's last, the conversation that asked goes on. */
declare function answer$1(cardId: number, reply: Answer, options?: WatchOptions): Promise<RunSummary | Delivered>;
/**
 * Sends a run's worktree, or a plan item's branch, through the merge queue. Asking stands in for the review; the
 * merged tree is still checked, and conflicts still go to an agent.
 */
declare function mergeWorktree$1(runId: string, options?: MergeOptions): Promise<RunSummary | Delivered>;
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
type Worktree = {
  runId: string;
  goal: string;
  /** `workers` are a plan's own worktrees, which hold work only while an item is cut off in one. */
  status: "running" | "merged" | "unmerged" | "workers";
  branch: string | null;
  /** The branch that it started from, and merges into. */
  base: string | null;
  /** Null when only the branch is left. */
  path: string | null;
  /** It has edits that are on no branch. */
  dirty: boolean;
};
/** Those of this checkout, newest first, or just one run's. */
declare function worktrees$1(options?: PlaceOptions & {
  runId?: string;
}): Promise<Worktree[]>;
type WorktreeDiff = Pick<Worktree, "runId" | "branch" | "base"> & {
  filesChanged: number;
  insertions: number;
  deletions: number;
  files: string[];
  patch: string;
};
/** What a worktree or branch holds now, committed or not, beyond the commit that it lies on. */
declare function worktreeDiff$1(runId: string, options?: PlaceOptions): Promise<WorktreeDiff>;
type CleanOptions = PlaceOptions & {
  runId?: string;
  /** Also remove the folders of unmerged worktrees. Their branches stay. */
  all?: boolean;
  /** The same, after committing any uncommitted edits to the branch. */
  force?: boolean;
};
type Cleaned = {
  removed: Worktree[];
  kept: (Worktree & {
    why: string;
  })[];
};
/** Removes merged worktrees and their branches. Work that is not merged is never deleted. */
declare function cleanWorktrees$1(options?: CleanOptions): Promise<Cleaned>;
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
export declare const plan: typeof plan$1;
export declare const outlinePlan: typeof outlinePlan$1;
export declare const worktrees: typeof worktrees$1;
export declare const worktreeDiff: typeof worktreeDiff$1;
export declare const mergeWorktree: typeof mergeWorktree$1;
export declare const cleanWorktrees: typeof cleanWorktrees$1;
export declare const planStatus: typeof planStatus$1;
export type { Activity, Answer, Audit, Card, Changes, CheckResult, Delivered, Diff, ItemSummary, LoopEvent, Outcome, Outline, PlanOptions, PlanSummary, ResumeOptions, Review, RunEvent, RunListing, RunOptions, RunSummary, Status, StopReason, Transcript, Usage, Worktree };