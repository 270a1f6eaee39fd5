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
  /** What a preset's scans found. */
  violations?: string[];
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
  reason: "scan_failed";
  violations: string[];
} | {
  reason: "open_tasks";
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
  /** Set for a child that works in its parent's files. */
  part: Part | null;
  agent: AgentSpec;
  check: CheckSpec | null;
  /** Globs, relative to `dir`, that must not change. */
  protect: string[];
  review: ReviewMode;
  limits: Limits;
  /** The branch that finished work is committed to; null leaves it uncommitted. */
  gitBranch: string | null;
  notify: Notify | null;
  hooks: Hook[];
  recall: Recall;
  /** A shell command that readies a worktree, once the ignored files are in it. */
  setupCommand: string | null;
};
/** A shell command that hears of the endings in `on`, and of every parking. */
type Notify = {
  command: string;
  on: ("completed" | "failed" | "stopped")[];
  timeoutMs: number;
};
/** `on_accept` runs once the work is accepted, before the run ends. `on_failure` follows a failed round or claim. */
declare const HOOK_PHASES: readonly ["pre_run", "pre_iteration", "post_iteration", "post_run", "pre_emit", "post_emit", "on_accept", "on_failure"];
type Hook = {
  phase: (typeof HOOK_PHASES)[number];
  command: string;
  onError: "warn" | "block" | "suspend";
  mutate: "none" | "prompt" | "event";
};
/** How much of memory and tasks a prompt holds; null is all of it. `memoryFile` is imported, from the checkout's top. */
type Recall = {
  memoryChars: number | null;
  tasksChars: number | null;
  memoryFile: string;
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
/** A step of a chain, or a branch of a wave or stage. A branch is one round, and its reply is its result. */
type Part = Pick<Item, "parentId" | "key" | "id" | "title"> & {
  kind: "step" | "branch";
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
  /** For the `command` row: the prompt is its last argument, and not its stdin. */
  promptAsArgument?: boolean;
  /** Tools that it must not have. */
  withoutTools?: string[];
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
  /** Calls in a row that may find the provider down, and the first and longest pause between them. */
  outage: {
    tries: number;
    firstPauseMs: number;
    longestPauseMs: number;
  };
};
type Workflow = Loop | Graph | Chain;
/** Presets one after another, in one working tree. `limits` of the run are for all of them together. */
type Chain = {
  kind: "chain";
  name: string;
  steps: Step[];
  budget: ChainBudget;
  /** What resolves a conflict when the whole is merged. */
  loop: Loop;
};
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
/** A worker whose claims are reviewed or, with a preset, its roles and routes in the worker's place. */
type Loop = {
  kind: "loop";
  worker: Role;
  /** Takes over when the work conflicts with what has landed since. */
  resolver: Role;
  /** Judges claims. */
  reviewer: Role;
  preset: Preset | null;
};
type Role = {
  id: string;
  instructions: string;
  /** With none, it may emit anything. */
  emits: string[];
  /** With `notes` it can run commands and write notes, and the engine puts back any other change. */
  access: "edit" | "notes" | "read";
  /** Default: the run's. */
  agent?: AgentSpec;
  timeoutMs?: number;
  /** Being routed to first runs this many branches of it side by side. */
  fan?: {
    branches: number;
    timeoutMs: number;
    join: Join;
  };
};
type Preset = {
  name: string;
  dir: string;
  /** Null when neither its text nor its name says whether it changes code. */
  category: "code" | "planning" | null;
  /** Told to every role. */
  instructions: string;
  /** In file order. With none, any event is accepted. */
  roles: Role[];
  /** In file order. `on`, like an entry of a role's `emits`, may be a /regex/ for the whole topic. */
  handoffs: {
    on: string;
    to: string[];
  }[];
  gates: Gate[];
  completion: Completion;
  /** Emitting it asks a person. With `timeoutMs` the run waits that long and goes on; without, it parks. */
  ask: {
    event: string;
    timeoutMs: number | null;
  } | null;
  /** Replaces the engine's rule for a stall: this many idle rounds with the same output, plus `nudges` if work is left. */
  stall: {
    rounds: number;
    nudges: number;
  } | null;
  checkup: Checkup | null;
  metric: Metric | null;
  waves: {
    maxBranches: number;
    timeoutMs: number;
    join: Join;
  } | null;
  stages: Stage[];
  /** What a claim's added lines, or for `clean_tree` the checkout, must be free of. */
  scans: Scan[];
  /** Bounds the chains that an agent starts with `chain.spawn`. */
  chainBudget: ChainBudget;
  /** Names of the profiles whose fragments are in the roles' instructions. */
  profiles: string[];
};
type Completion = {
  event: string;
  /** Printed, it stands in for the event. Empty turns that off. */
  promise: string;
  required: string[];
  mustBeLast: boolean;
};
type Scan = "todo" | "skipped_tests" | "secrets" | "clean_tree";
type Gate = {
  event: string;
  evidence: Evidence[];
  blocked: string;
  failed: string;
};
type Evidence = {
  key: string;
  type: "generic" | "test" | "lint" | "typecheck" | "coverage" | "mutation";
  min: number | null;
  max: number | null;
  status: "passed" | "failed";
  /** The engine runs these and takes nobody's word. With none, the evidence is read from the payload. */
  commands: string[];
};
/** The periodic review, which looks at how the loop is going. The reviewer of claims is another role. */
type Checkup = {
  /** Its `instructions` are the preset's own additions, and may be empty. */
  role: Role;
  every: number;
  /** Also before round 2. */
  early: boolean;
  onError: "hold" | "exit" | "continue";
  minConfidence: number;
};
type Metric = {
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
type Join = {
  mode: "wait_for_all" | "first_success" | "timeout";
  timeoutMs: number | null;
};
type Stage = {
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
type ChainBudget = {
  maxSteps: number;
  maxRuntimeMs: number;
  maxDepth: number;
  maxChildren: number;
  maxConsecutiveFailures: number;
};
/** What a preset decides about a run. The run that it is a step of decides the rest. */
type Step = Pick<RunSpec, "workflow" | "agent" | "check" | "protect" | "review" | "limits" | "hooks" | "recall">;
type NoteSignal = {
  type: "task";
  action: "add";
  text: string;
  soft: boolean;
};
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
} |
/** An emit that was not accepted. One that a gate stopped is followed by the gate's own event. */
{
  type: "refused";
  topic: string;
  reason: string;
} | ({
  type: "ask";
  timeoutMs?: number;
} & Question) | NoteSignal | {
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
/** A fact about a run. The journal, the SDK and `inspect journal` share this union; it is a stored format. */
type Fact = {
  type: "run.started";
  spec: RunSpec;
} | {
  type: "run.resumed";
  spec: RunSpec;
  redoBranches?: boolean;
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
} & RoundResult) |
/** `notices` are the last lines that `on_accept` hooks printed. */
{
  type: "hooks.ran";
  phase: Extract<Hook["phase"], "pre_run" | "on_accept">;
  tree: string;
  notices: string[];
} |
/** The engine's own reading of the evidence for a gated event. `failure` is in words for the agent. */
{
  type: "gate.measured";
  topic: string;
  failure: string | null;
  tree: string;
  durationMs: number;
} | ({
  type: "metric.measured";
  tree: string;
  durationMs: number;
} & Measurement) |
/** A preset's rule for completion is met. A goal's claim needs no event of its own. */
{
  type: "claim.made";
} | {
  type: "batch.started";
  batch: Batch;
} |
/** `topic` is what routes next; with none the route stays. */
{
  type: "batch.joined";
  topic: string | null;
  payload: string;
  passed: boolean;
  tree: string;
  next?: Batch;
} | {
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
  /** The first of `roles`. */
  role: string;
  /** A `checkup` is a preset's periodic review. */
  purpose: "work" | "review" | "checkup";
  /** For a preset's working round: the event that it answers, the roles that it serves, and what they may emit. */
  route?: {
    topic: string;
    roles: string[];
    allowed: string[];
  };
};
type CheckupVerdict = {
  verdict: "continue" | "redirect" | "exit" | "takeover";
  confidence: number;
  text: string;
};
type Measurement = {
  /** The round that it follows; 0 is the start. */
  iteration: number;
  /** Null when there is none, and `note` says why. */
  value: number | null;
  /** Null unless the round was an experiment. */
  kept: boolean | null;
  note: string;
};
/** Children that work in their parent's files: a line, or a fan with a join. */
type Batch = {
  kind: "chain" | "wave" | "fan" | "stage" | "synthesis";
  /** The event that started it. */
  topic: string;
  /** How many run at once. */
  width: number;
  /** How many must succeed for a wave or fan, and whether the rest are then stopped. */
  needs: "all" | "first" | "any";
  members: {
    title: string;
    goal: string;
    step: Step;
  }[];
};
type RoundResult = {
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
  /** A hook failed, and its `on_error` ends the run. */
  halt?: Ending;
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
  /** What a step or branch ended by saying. */
  reply?: string;
};
type WaitReason = "usage_limit" | "outage" | "timer" | "answer";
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
type StopReason = "completed" | "completion_event" | "completion_promise" | "verdict_exit" | "verdict_takeover" | "verdict_unknown" | "premature_quit" | "parallel_wave_timeout" | "parallel_wave_failed" | "suspended" | "hook_failed" | "tests_weakened" | "review_rejected" | "review_unknown" | "check_red_at_start" | "merge_failed" | "final_check_failed" | "plan_unreadable" | "plan_drafted" | "blocked" | "max_iterations" | "cost_budget" | "max_runtime" | "stalled" | "interrupted" | "question" | "auth_failed" | "quota_exhausted" | "transient_error" | "backend_failed" | "error";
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
  /** Shell commands around each working round. Their exit codes change nothing. */
  hooks?: {
    preIteration?: string;
    postIteration?: string;
    onFailure?: string;
  };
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
type ChainSummary = {
  name: string;
  outcome: "all_steps_complete" | "step_failed" | "budget_exceeded";
  /** A step that has not run has no id or outcome. */
  steps: {
    name: string;
    runId: string | null;
    outcome: Outcome | null;
    stopReason: StopReason | null;
    iterations: number;
    costUsd: number | null;
  }[];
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
  preset: string | null;
  chain: ChainSummary | null;
  /** For a preset that keeps or rolls back experiments. */
  metric: {
    name: string;
    first: number;
    best: number;
  } | null;
  /** What a preset's agents wrote in the run's own folder. */
  documents: string[];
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