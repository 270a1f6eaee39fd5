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
  /** Every command passed, and said that it found no test to run. */
  ranNoTests?: boolean;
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
type Thought = {
  type: "learning";
  text: string;
  source: string;
} | {
  type: "preference";
  category: string;
  text: string;
} | {
  type: "meta";
  key: string;
  value: string;
};
/** `created` is ISO 8601, or empty for an imported entry that had no date. */
type Memory = Thought & {
  id: string;
  created: string;
};
type MemorySignal = {
  type: "memory";
  action: "add";
  entry: Memory;
} | {
  type: "memory";
  action: "remove";
  ids: string[];
  reason: string;
};
declare const PRIORITIES: readonly ["high", "normal", "low"];
type Task = {
  id: string;
  text: string;
  status: "open" | "done";
  priority: (typeof PRIORITIES)[number];
  /** It holds up no claim. */
  soft: boolean;
  /** Unix milliseconds. */
  createdAt: number;
  completedAt: number | null;
};
type TaskSignal = {
  type: "task";
  id: string;
} & (({
  action: "add";
} & Pick<Task, "text" | "priority" | "soft">) | {
  action: "complete";
} | {
  action: "update";
  text: string;
} | {
  action: "remove";
  reason: string;
});
type NoteSignal = TaskSignal | MemorySignal;
type Usage = {
  /** Uncached input only. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  /** Null when the agent reports neither dollars nor anything that can be priced. */
  costUsd: number | null;
  /** How much of `costUsd` a subscription covered. Only a run's totals have it, and only if there is any. */
  estimatedUsd?: number;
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
"over_budget" |
/** It stopped itself at its limit on model turns. Like a timeout, that ends only the round. */
"turn_limit" | "crashed";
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
/** What a rule's agent may add to a question. Options count from 0. */
type Terms = Record<"recommend" | "default" | "deadline" | "remindMs", number | null>;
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
} & Question & Partial<Terms>) | NoteSignal | {
  type: "notice";
  title: string;
  text: string;
  key?: string | null;
  fyi?: boolean;
} |
/** These two are for the hub, from a rule's run. */
{
  type: "event";
  event: Incoming;
} | {
  type: "resolve";
  card: number;
  reason: string;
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
  /** The newest guidance that reached the agent in mid-round. */
  heardGuidance?: string;
  /** Time awake. */
  durationMs: number;
};
type JobSpec = {
  number: number;
  rule: string;
  /** The job's events and answers: the only place for an event's free text. */
  contextFile: string;
  /** Patterns for the types of event that the agent may emit. */
  emits: string[];
  /** For a plain rule the whole prompt, and otherwise what is added to each. */
  prompt: string;
  /** Set for a plain rule, whose run is one round. Only a watched one is checkpointed. */
  plain: {
    session: Session | null;
    isWatched: boolean;
  } | null;
  /** The run's own cap, which what is left of the day's budget may lower for one job. */
  capUsd: number | null;
  /** What the run had used, and the time, when the hub was last told of it. */
  told: {
    usage: Usage;
    at: number;
  };
};
/** As a source sends it, with absent text as "". */
type Incoming = {
  id: string;
  type: string;
  subject: string;
  summary: string;
  detail: string;
  link: string;
  hops: number;
  /** Who caused it at its source, and whether the source vouches for them. Only an adapter can say. */
  sender?: {
    name: string;
    isTrusted: boolean;
  };
  /** Facts for filters and scripts, such as a webhook's labels. Only an adapter or the engine sets them. */
  fields?: Record<string, string | string[]>;
};
type Ask = {
  title: string;
  text: string;
  options: string[];
  /** From 0. */
  recommend: number | null;
  about: string;
  key: string | null;
  /** Unix milliseconds. At the deadline the card takes `default` or, with none, lapses unanswered. */
  deadline: number | null;
  default: number | null;
  remindMs: number | null;
};
type Receipt = {
  ask: Ask[];
  notice: {
    title: string;
    text: string;
    key: string | null;
    fyi: boolean;
  }[];
  resolve: {
    card: number;
    reason: string;
  }[];
  /** A null `at` cancels. */
  later: {
    key: string;
    at: number | null;
    about: string;
  }[];
  events: Incoming[];
};
/** What a plain job's round came to. With `faults`, the receipt holds only what commands sent. */
type Handover = {
  outcome: "done" | "nothing" | "failed";
  text: string;
  receipt: Receipt;
  faults: string[];
  repairs: number;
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
type SandboxMode = "auto" | "on" | "off";
/** The operating system's sandbox, and the program that sets it up. */
type SystemSandbox = {
  kind: "bubblewrap" | "seatbelt";
  program: string;
};
/** How an agent is confined. */
type Sandboxing = {
  /** Whether the CLI's own sandbox is on. */
  sandboxed: boolean;
  /**
   * What was asked for, and what confines the checks, and the agent unless its CLI does. Absent from runs that began
   * before there was such a sandbox, and for a shell command that nobody asked to confine.
   */
  confinement?: {
    mode: SandboxMode;
    system: SystemSandbox | null;
  };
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
  lineup?: Lineup;
  check: CheckSpec | null;
  /** For a task that may be a question: the check that it takes on once code has changed. */
  laterCheck?: CheckSpec;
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
  /** Set when a rule of the hub started it. */
  job?: JobSpec;
  /** Set on a journal that machines share. */
  site?: Site;
};
/** Where a run's paths and conversation are. */
type Site = {
  machine: string;
  worker: string | null;
  /** The remote that its checkpoints are pushed to, by which it can move. Null keeps it on its machine. */
  project: string | null;
  /** The checkout that it began in, whose memory it goes on using. */
  origin: string;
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
type AgentSpec = Sandboxing & {
  /** A row of the agent table. */
  name: string;
  /** The program to start or, for the `command` row, a shell line. */
  command: string;
  /** The user's own additions to the argument list. */
  args: string[];
  model: string | null;
  /** For the `command` row: the prompt is also its last argument. */
  promptAsArgument?: boolean;
  /** Tools that it must not have. */
  withoutTools?: string[];
  /** `mode` is an ACP session's mode. A `wary` agent is granted what a rule's `edit` access grants. */
  acp?: {
    mode?: string;
    wary?: boolean;
  };
  billing: Billing;
  /** What a rule says of its agent. `program` is for a plugin. */
  tuning?: {
    access: "read" | "edit" | "full";
    effort: string | null;
    tier: string | null;
    program: string | null;
  };
};
/** The agents that a run may turn to. Its children have the same. */
type Lineup = {
  /** In order: each takes over while all before it are held. */
  fallbacks: AgentSpec[];
  /** The agent that starts, then its stronger models in order. Empty for none. */
  escalation: AgentSpec[];
  /** Takes every review, in place of the role's own. */
  reviewer: AgentSpec | null;
  /** The spend cap is there only because one of these is metered, so a subscription's estimates do not count. */
  sparesEstimates: boolean;
};
type Billing = {
  mode: "api" | "subscription" | "unknown";
  /** For the header, such as "metered, by ANTHROPIC_API_KEY". */
  detail: string;
};
type CheckSpec = {
  commands: string[];
  source: "flag" | "config" | "detected";
  /** It belongs to a later step of a chain. This one need not make it pass, and must neither break nor weaken it. */
  isBorrowed?: boolean;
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
  /** How many items work at once, each in a slot. */
  workers: number;
  itemIterations: number;
  /** Where the children's work goes. */
  landing: Omit<Landing, "message">;
  plan: PlanSource;
  presets?: FrozenPresets;
  /** Its items are driven by `autoloop worker`s, and only land here. */
  onFleet?: boolean;
};
/** `agent` is null where it is the item's, which a `resume` may change. */
type ItemLoop = Pick<RunSpec, "hooks" | "recall" | "protect"> & {
  loop: Loop;
  agent: AgentSpec | null;
};
/** Read before any agent has had a turn, since what agents land reaches the user's checkout. */
type FrozenPresets = {
  at: number;
  loops: Record<string, ItemLoop>;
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
/** An agent that cannot work. `until` is when it is worth trying again, and `agent` is its label. */
type Hold = {
  agent: string;
  /** A usage limit binds every run. The others only turn a run that has another agent to that one. */
  cause: "usage_limit" | "login" | "credit" | "outage";
  until: number;
  message: string;
};
/** Who took a call. */
type Seat = {
  label: string;
  /** A row of the agent table. */
  name: string;
  model: string | null;
  /** Its dollars are estimates. */
  isEstimate: boolean;
  /** The label of the agent that the role started with, if that is another. */
  standsFor?: string;
  /** Set on the first call after the work has moved. */
  takeover?: {
    from: string;
    why: Hold["cause"] | "escalated" | "recovered";
  };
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
/** Another process has its files now, as of its last checkpoint. */
{
  type: "run.moved";
  spec: RunSpec;
} |
/** `origin` comes with the first. `baseTree` takes in what the user edited while the run stood still. */
/** With `baseCommit`, a person has set the work on that commit. */
{
  type: "checkpoint.taken";
  tree: string;
  origin?: Origin;
  baseTree?: string;
  baseCommit?: string;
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
} & Measurement & Partial<Undone>) |
/** A preset's rule for completion is met. A goal's claim needs no event of its own. */
{
  type: "claim.made";
} | {
  type: "batch.started";
  batch: Batch;
} |
/** `topic` is what routes next; with none the route stays. */
({
  type: "batch.joined";
  topic: string | null;
  payload: string;
  passed: boolean;
  tree: string;
  next?: Batch;
} & Partial<Undone>) | {
  type: "audit.ended";
  audit: Audit;
} | {
  type: "claim.refused";
  refusal: Refusal;
} |
/** `account` stands for whoever else would meet the same trouble: see `agents/account.ts`. */
{
  type: "agent.held";
  hold: Hold;
  account: string;
  name: string;
} |
/** The holds on this run's agents, once they differ from what it knew: another run found one, or one has ended. */
{
  type: "holds.changed";
  holds: Hold[];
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
} |
/** Only a worker's is stored, so that it reaches whoever drives the plan. */
Warning | {
  type: "stop.requested";
  reason?: string;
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
/** What a worker's agent spent on an item that had been taken from it. No child's totals hold it. */
{
  type: "spend.late";
  usage: Usage;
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
/** `own` is `to` without what the user has edited since the run stopped, if there is any such. */
{
  type: "tree.rewound";
  from: string;
  to: string;
  own?: string;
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
  /** Absent from what the first release recorded. */
  seat?: Seat;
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
  /** For the round of a plain job, if it was played to its end. */
  handover?: Handover;
  /** A hook failed, and its `on_error` ends the run. */
  halt?: Ending;
} & Undone;
type Undone = {
  /** Paths that the agent had no right to change, and that the engine put back. */
  undone: string[];
  /** The checkpoint that still holds those changes. */
  keptIn?: string;
  /** HEAD, if it holds changes that were put back. The engine moves no branch of the user's. */
  committedIn?: string;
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
  /** How many chains a step's agents started, at any depth. */
  chains?: number;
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
type StopReason = "completed" | "completion_event" | "completion_promise" | "verdict_exit" | "verdict_takeover" | "verdict_unknown" | "premature_quit" | "parallel_wave_timeout" | "parallel_wave_failed" | "suspended" | "hook_failed" | "tests_weakened" | "review_rejected" | "review_unknown" | "check_red_at_start" | "metric_worse" | "merge_failed" | "final_check_failed" | "plan_unreadable" | "plan_drafted" | "blocked" | "max_iterations" | "cost_budget" | "max_runtime" | "stalled" | "interrupted" | "question" | "timer" | "usage_limit" | "reported_failure" | "bad_receipt" | "auth_failed" | "quota_exhausted" | "transient_error" | "backend_failed" | "error";
/** `wakeAt` is when a job, which parks where another run would sleep, can go on. */
type Ending = {
  outcome: Outcome;
  stopReason: StopReason;
  detail: string;
  wakeAt?: number;
};
type PlaceOptions = {
  /** Default: the current folder. */
  cwd?: string;
  /** Default: this process's variables. Agents and checks inherit them, and AUTOLOOP_HOME picks the journal. */
  env?: Record<string, string | undefined>;
};
type LoopEvent$1 = RunEvent | Activity | Warning;
type WatchOptions = PlaceOptions & {
  /** Aborting it ends every process of the run, which then resolves as `stopped`. */
  signal?: AbortSignal;
  onEvent?: (event: LoopEvent$1) => void;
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
/** An agent is named as `agent` is, or with its model, as in "codex:gpt-5". "none" takes back what a file has set. */
type LineupOptions = {
  /** Take over, in this order, while the agent is at its usage limit, logged out, out of credit or unreachable. */
  fallback?: string | string[];
  /** Models of the agent. Each rejected claim moves the work to the next. */
  escalate?: string | string[];
  /** The agent that reviews. Default: the run's own. */
  reviewer?: string;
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
type RunOptions$1 = WatchOptions & AgentOptions & LineupOptions & LimitOptions & {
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
type PresetOptions = RunOptions$1 & {
  /** Settings of the preset by their dotted keys, such as `{ "review.enabled": false }`. */
  set?: Record<string, unknown>;
  /** Keys of its `[backend]` table, such as `{ command: "pi", timeout_ms: 60000 }`. */
  backend?: Record<string, unknown>;
  /** Added to the agent's arguments, where `agentArgs` replaces them. */
  moreAgentArgs?: string[];
  /** Such as "repo:strict". */
  profile?: string | string[];
  noDefaultProfiles?: boolean;
  /** A command whose last number on stdout is recorded after each round. */
  metric?: string;
  /** Keep a round's changes only if the metric moves this way. */
  better?: "lower" | "higher";
};
type PlanOptions = RunOptions$1 & {
  /** How many items run at once. Giving it also says that items within a phase of a plain checklist are independent. */
  parallel?: number;
  /** Runs the items on this machine, even if workers have the project. */
  local?: boolean;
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
/** The agent and the limits are for resolving a conflict. */
type MergeOptions = WatchOptions & AgentOptions & LineupOptions & LimitOptions & Pick<RunOptions$1, "mergeStrategy" | "keepWorktree">;
type ResumeOptions = WatchOptions & AgentOptions & LineupOptions & LimitOptions & {
  addIterations?: number;
  /** Run every branch of an unfinished wave or stage again, and not only those that did not finish. */
  noResume?: boolean;
};
/** A job that is given up is `cancelled`, as the peer has it, and its `outcome` says why. */
type JobState = "queued" | "claimed" | "done" | "nothing" | "cancelled";
declare const KEY_KINDS: readonly ["owner", "source", "channel", "worker"];
type Key$1 = {
  kind: (typeof KEY_KINDS)[number];
  name: string;
  hash: string;
};
type KeyRow = Key$1 & {
  /** `home` is a key that stands in clear text in a file there. */
  origin: "made" | "home" | "hub.db";
  /** On a shared journal, whose home that is. */
  machine: string | null;
  created_at: number;
  /** The row stays, so that no file can bring the key back. */
  removed: 0 | 1;
};
type FactType = `event.${"received" | "replayed" | "rejected"}` | `job.${"queued" | "joined" | "held" | "approved" | "claimed" | "started" | "requeued" | "stopping" | "ended"}` | `card.${"opened" | "answered" | "reminded" | "done" | "closed"}` | `timer.${"set" | "cancelled"}` | `schedule.${"missed" | "skipped"}` | `rule.${"paused" | "resumed"}` | "rules.loaded" | "agent.held";
/** rules.json as the hub uses it: checked, with the short forms spelled out and every default filled in. */
type Rules = {
  /** A hash of the file. */
  version: string;
  timezone: string;
  askFirst: string[];
  sources: Record<string, Source>;
  channels: Record<string, {
    name: string;
    answerers: string[] | null;
    links: boolean;
  }>;
  /** Null is every channel. */
  defaultChannels: string[] | null;
  agents: Record<string, HubAgent>;
  rules: Rule[];
  /** Jobs that another program schedules. They are shown, and never started by the clock. */
  elsewhere: Elsewhere[];
  /**
   * For all rules together, by the day of `timezone`. A cap that the user set binds everything. The default for
   * dollars binds only what is metered, and the default for jobs leaves out scripts (`isScript`).
   */
  budget: DayBudget & {
    isDefault: {
      dayUsd: boolean;
      dayJobs: boolean;
    };
  };
};
type Source = {
  name: string;
  /** Reads its webhooks: github, gitlab or a plugin. */
  adapter: string | null;
  /** Whose events may start work. Null leaves it to the source's key, or to the adapter's own word on the sender. */
  trusted: string[] | null;
};
type HubAgent = {
  id: string;
  name: string;
  worker: string | null;
  /** An adapter's name, `command`, or a plugin's. */
  use: string;
  /** For `command`: an argument list with the peer's placeholders. */
  command: string[] | null;
  program: string | null;
  model: string | null;
  effort: string | null;
  tier: string | null;
  access: "read" | "edit" | "full";
  timeoutMs: number;
  maxActive: number | null;
};
/** A null cap is none. */
type DayBudget = {
  dayUsd: number | null;
  dayJobs: number | null;
};
/** Every named field must match one of its patterns. Names are an event's own, or keys of its `fields`. */
type Filter = Record<string, string[]>;
type Trigger = {
  source: string;
  types: string[];
  filter: Filter;
} | {
  cron: string;
  timezone: string;
};
type Rule = {
  name: string;
  when: Trigger;
  /** A key of `agents`. */
  to: string;
  /** Keys too. Each takes its jobs while all before it are held. */
  fallback: string[];
  /** In a fleet, who does its jobs. It goes before its agent's. */
  worker?: string;
  /** Absolute, with `~` expanded. */
  cwd: string;
  skill: string | null;
  prompt: string | null;
  title: string | null;
  group: string;
  /** Set, each subject is a thread of its own, and this many of the group run at once. */
  parallel: number | null;
  maxActive: number | null;
  resume: boolean;
  tell: "always" | "needed" | "never";
  emits: {
    source: string;
    types: string[];
  } | null;
  channels: string[] | null;
  tags: string[];
  /** A job waits until its thread has been quiet this long. */
  debounceMs: number;
  /** Its caps for a day are always the user's own. */
  budget: DayBudget & {
    jobUsd: number | null;
    isDefault: {
      jobUsd: boolean;
    };
  };
  /** For failures that may pass. The pause doubles each time. */
  retry: {
    tries: number;
    firstPauseMs: number;
    longestPauseMs: number;
  };
  /** No job starts until a person has approved its events on a card. */
  approve: {
    title: string | null;
    deadlineMs: number | null;
    remindMs: number | null;
  } | null;
  /** Absent from rules that were stored before there was a sandbox. */
  sandbox?: "auto" | "on" | "off";
  writable?: string[];
  /** Null for a plain rule, whose job is one round. */
  work: Work | null;
};
/** Work that the engine verifies. With no preset, chain or plan it is a goal. */
type Work = {
  preset: string | null;
  chain: string | null;
  plan: string | null;
  /** `true` is the project's own. */
  check: string[] | true | null;
  review: "auto" | "each" | "off" | null;
  /** A key of `agents`. */
  reviewer: string | null;
  escalate: string[];
  protect: string[];
  worktree: boolean;
  automerge: boolean;
  /** The engine's own event for a job that ends verified. Its `fields` name the run and its branch. */
  onVerified: {
    source: string;
    type: string;
  } | null;
};
type Elsewhere = Pick<Rule, "name" | "to" | "skill" | "prompt"> & {
  source: string;
  cron: string;
  where: string;
  cwd: string | null;
};
type Raised = {
  card: number;
  duplicate: boolean;
};
/** A question or notice for a person, in the peer's wire shape. Times are ISO 8601, and options count from 0. */
type Card$1 = {
  id: number;
  /** Rises with each change of state, and with each reminder. */
  version: number;
  /** The delivered message, on one channel. */
  ref: string | null;
  kind: "ask" | "notice";
  state: "open" | "decided" | "done" | "closed";
  /** Born closed: it is only to be read. */
  fyi: boolean;
  title: string;
  text: string;
  options: string[];
  recommend: number | null;
  choice: number | null;
  answer: string | null;
  by: string | null;
  result: string | null;
  link: string | null;
  /** Null for a foreground run's card, and for the hub's own. */
  rule: string | null;
  runId: string | null;
  deadline: string | null;
  default: number | null;
  createdAt: string;
  decidedAt: string | null;
  closedAt: string | null;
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
type HoldListing = Omit<Hold, "until"> & {
  /** When it is tried again. */
  until: string;
  /** The run that found it. */
  runId: string;
};
declare const holds$1: (options?: PlaceOptions) => Promise<HoldListing[]>;
/** Ends the holds on one agent, or all, and gives them. Whatever waited tries again at once, and may find them anew. */
declare function liftHolds$1(agent?: string, options?: PlaceOptions): Promise<HoldListing[]>;
type Abilities = {
  name: string;
  agents: string[];
  projects: string[];
};
type Worker = Abilities & {
  machine: string;
  capacity: number;
  /** How many errands it has. */
  busy: number;
  state: "up" | "draining" | "lost";
  startedAt: number;
};
/** Both are empty on SQLite. */
type Members = {
  hubs: {
    machine: string;
    leads: boolean;
  }[];
  workers: Worker[];
};
/** Null is "not reported", which is not zero. `cost` is in dollars. */
type RoundUsage = {
  input: number | null;
  output: number | null;
  cached: number | null;
  cost: number | null;
};
type Round = {
  run: number;
  rule: string;
  lane: string;
  agent: string;
  /** In a fleet, the worker that its latest attempt went to. */
  worker: string | null;
  source: string | null;
  state: JobState;
  attempts: number;
  /** How many it has. */
  events: number;
  /** The engine's run, and its word on it. */
  runId: string | null;
  outcome: Outcome | null;
  summary: string | null;
  error: string | null;
  branch: string | null;
  session: string | null;
  usage: RoundUsage | null;
  /** While queued: when it may start or, if that is null, the card whose approval it waits for. */
  dueAt: string | null;
  approvalCard: number | null;
  createdAt: string;
  claimedAt: string | null;
  finishedAt: string | null;
};
/** Newest first. `nextBefore` asks for the page after. */
type RoundPage = {
  runs: Round[];
  hasMore: boolean;
  nextBefore: number | null;
};
type Pause = {
  rule: string;
  at: string;
  until: string | null;
  reason: string | null;
};
/** A rule, with how many of its rounds are in each state. */
type RuleLine = Pick<Rule, "name" | "when" | "to" | "cwd" | "skill" | "group" | "tags"> & Record<JobState, number> & {
  next: string | null;
  paused: Pause | null;
};
/** `missingTokens` and `missingCost` count the attempts that reported none. */
type Spending = {
  rounds: number;
  tokens: number;
  cost: number;
  missingTokens: number;
  missingCost: number;
};
type HubState = RoundPage & {
  seq: number;
  now: string;
  timezone: string;
  /** `attention` counts open cards. `unknown` is always 0: no round is ever lost sight of. */
  totals: Record<"running" | "queued" | "retrying" | "unknown" | "done" | "doneToday" | "nothing" | "attention", number> & {
    usage: RoundUsage;
  };
  spending: {
    today: Spending;
    week: Spending;
  };
  /** Open questions and notices, oldest first. */
  cards: Card$1[];
  recentCards: Card$1[];
  /** Every round at work, then the first that are queued. */
  active: Round[];
  lines: RuleLine[];
  agents: {
    id: string;
    name: string;
    use: string;
    worker: string | null;
    limitedUntil: string | null;
  }[];
  channels: {
    id: string;
    name: string;
  }[];
  sources: {
    id: string;
    name: string;
    adapter: string | null;
  }[];
  elsewhere: Elsewhere[];
  timers: {
    rule: string;
    lane: string;
    key: string;
    about: string;
    at: string;
  }[];
  pauses: Pause[];
  skipped: {
    rule: string;
    events: number;
  }[];
  /** The latest events that no rule took. */
  unrouted: (Incoming & {
    event: number;
    source: string;
    receivedAt: string;
    why: string;
  })[];
};
type PeerStatus = "running" | "completed" | "failed" | "timed_out" | "stopped";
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
/** A run under the keys of @mobrienv/autoloop, with `outcome`, `state` and a few more beside them. */
type LoopListing = {
  run_id: string;
  status: PeerStatus;
  /** Null until it ends or parks. */
  outcome: Outcome | null;
  state: RunListing["status"];
  preset: string;
  objective: string;
  iteration: number;
  max_iterations: number;
  stop_reason: StopReason | null;
  latest_event: string;
  role: string | null;
  cost_usd: number | null;
  work_dir: string;
  isolation_mode: "worktree" | "run-scoped";
  wake_at: string | null;
  created_at: string;
  updated_at: string;
};
type Card = {
  id: number;
  runId: string;
  title: string;
  text: string;
  options: string[];
};
/** The hub's state under the peer's keys, with the foreground runs beside it. `totals` counts the rounds of both. */
type Status = HubState & Members & {
  /** The foreground runs that have not ended, then the latest that have. */
  loops: RunListing[];
  hub: {
    running: boolean;
  };
  /** The agents that a run has found unable to work. */
  holds: HoldListing[];
};
declare function status$1(options?: PlaceOptions): Promise<Status>;
/** The runs that have not ended or, with `all`, the latest runs. Newest first, and at most `limit`. */
declare function loops$1(options?: PlaceOptions & {
  all?: boolean;
  limit?: number;
}): Promise<LoopListing[]>;
type NextStep = {
  command: string;
  why: string;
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
type RunSummary = Ending & {
  runId: string;
  /** Working rounds; reviews and retries are not counted. */
  iterations: number;
  /** Null when the agent reports nothing that can be priced. */
  costUsd: number | null;
  /** Under a subscription, dollars are what the work would have cost. */
  costIsEstimate: boolean;
  /** `estimatedUsd` is the share of its cost that a subscription covered. */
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
/** Without a hub, what was asked for is stored and waits for one. */
type Acted<T> = T & {
  hubRunning: boolean;
};
/** `changed` is false for a card that was settled before. */
type Settled = Acted<{
  outcome: null;
  runId: string | null;
  changed: boolean;
  state: Card$1["state"];
  card: Card$1;
}>;
/** Answers any card. A foreground run goes on here, and the work of a rule in the hub. */
declare const answer$1: (id: number, reply: Answer, options?: WatchOptions) => Promise<RunSummary | Delivered | Settled>;
/** Closes a card, and wakes nobody. */
declare const resolve$1: (id: number, reason: string, options?: PlaceOptions) => Promise<Settled>;
/** Something to read, sent once for each key. Its first line is the title. */
declare function tell$1(key: string, text: string, options?: WatchOptions & {
  task?: string;
}): Promise<Acted<Raised>>;
/** A question, in a receipt's form, from a job that another program schedules. The answer starts a round in its folder. */
declare function askForTask$1(task: string, question: object, options?: WatchOptions): Promise<Acted<Raised>>;
type Unwatched<Options> = Omit<Options, keyof WatchOptions>;
/** `signal` gives up on a run that is not on record yet. Afterwards, only `stop` ends it. */
type DetachOptions = Omit<WatchOptions, "onEvent">;
type StartRequest = {
  kind: "goal";
  goal: string;
  options?: Unwatched<RunOptions$1>;
} | {
  kind: "preset";
  preset: string;
  goal?: string | null;
  options?: Unwatched<PresetOptions>;
} | {
  kind: "chain";
  chain: string | string[];
  goal?: string | null;
  options?: Unwatched<PresetOptions>;
} | {
  kind: "plan";
  file?: string;
  options?: Unwatched<PlanOptions>;
};
/** `warnings` are those that came before the run was on record. */
type Detached = {
  runId: string;
  warnings: string[];
};
/** Resolves once the run is on record. Bad input rejects, as it does in the foreground. */
declare const startDetached$1: (request: StartRequest, place?: DetachOptions) => Promise<Detached>;
/** As `resume`, but resolves once the run is moving again. */
declare const resumeDetached$1: (runId?: string, options?: Unwatched<ResumeOptions> & DetachOptions) => Promise<Detached>;
/** As `mergeWorktree`, but resolves once the merge is under way. */
declare const mergeDetached$1: (runId: string, options?: Unwatched<MergeOptions> & DetachOptions) => Promise<Detached>;
/** As `answer`, but resolves once the answer is on record and the run, if that was its last question, is moving again. */
declare function answerDetached$1(cardId: number, reply: Answer, options?: DetachOptions): Promise<Detached | Settled>;
type DryRun = {
  /** Null when its agent is not installed, or it only merges. */
  spec: RunSpec | null;
  worktree: boolean;
  automerge: boolean;
};
declare function dryRunGoal$1(goal: string, options?: RunOptions$1): Promise<DryRun>;
/** `merges` is the run whose worktree it would merge. */
type PresetDryRun = DryRun & {
  preset: string;
  presetDir: string;
  roles: string[];
  merges: string | null;
};
declare function dryRunPreset$1(preset: string, goal: string | null, options?: PresetOptions): Promise<PresetDryRun>;
type ChainDryRun = DryRun & {
  chain: string;
  /** `index` counts from 1. */
  steps: {
    index: number;
    name: string;
    presetDir: string | null;
    backendOverride?: Record<string, unknown>;
  }[];
  budget: ChainBudget;
  validation: {
    ok: boolean;
    reason?: string;
  };
};
declare function dryRunChain$1(chain: string | string[], goal: string | null, options?: PresetOptions): Promise<ChainDryRun>;
/**
 * Sends a run's worktree, or a plan item's branch, through the merge queue. Asking stands in for the review; the
 * merged tree is still checked, and conflicts still go to an agent.
 */
declare function mergeWorktree$1(runId: string, options?: MergeOptions): Promise<RunSummary | Delivered>;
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
  /** How its run ended; null until it has. */
  outcome: Outcome | null;
  mergeStrategy: MergeStrategy;
  /** ISO times. `mergedAt` is null unless autoloop merged it. */
  createdAt: string;
  mergedAt: string | null;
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
/** Runs a preset, given its name, folder or file. With no goal it takes the preset's own, else PROMPT.md. */
declare function runPreset$1(preset: string, goal: string | null, options?: PresetOptions): Promise<RunSummary>;
/** Runs presets one after another: a chain of chains.toml by its name, or a list such as "autocode,autoqa". */
declare function runChain$1(chain: string | string[], goal: string | null, options?: PresetOptions): Promise<RunSummary>;
/** Goes on with a run that was interrupted, stopped or parked. For one that succeeded it only gives the summary. */
declare function resume$1(runId?: string, options?: ResumeOptions): Promise<RunSummary>;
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
/** Adds guidance to every later prompt of a run, and to the round in progress if its agent can take it. */
declare function guide$1(text: string, options?: PlaceOptions & {
  runId?: string;
}): Promise<{
  runId: string;
  running: boolean;
}>;
/** Stops a run, keeping its work, and resolves once its processes have gone. */
declare function stop$1(runId?: string, options?: PlaceOptions & {
  reason?: string;
}): Promise<{
  runId: string;
  stopped: boolean;
}>;
type RunChoice = PlaceOptions & {
  /** Default: the latest run in this checkout or, inside a round, that round's. */
  runId?: string;
};
/** The latest `limit` of a list, oldest first. `isCut` says that there were more. */
type Page<Row> = {
  rows: Row[];
  isCut: boolean;
};
type Verification = {
  run_id: string;
  reconcile: "confirmed" | "false_done" | "unverifiable";
  detail: string;
  ranChecks: string[];
  failures: Pick<CheckResult, "command" | "status" | "exitCode" | "excerpt" | "log">[];
};
/** Runs the check that the run froze, on the files as they are now. What the journal says of the run stays as it is. */
declare const verify$1: (options?: RunChoice) => Promise<Verification>;
type ChannelState = {
  id: string;
  /** `http` for a program that takes its cards from the HTTP API. */
  use: string;
  state: "ready" | "retrying" | "stopped" | "misconfigured";
  takesAnswers: boolean;
  /** Messages in the outbox. */
  waiting: number;
  lastSentAt: string | null;
  lastError: string | null;
  lastErrorAt: string | null;
  note: string | null;
};
type ChannelTest = {
  id: string;
  result: "sent" | "skipped" | "failed";
  detail: string | null;
};
declare function listChannels$1({ env }?: PlaceOptions): Promise<ChannelState[]>;
/** Sends one message outside the outbox. A channel that had stopped goes on if it arrives. */
declare function testChannels$1(id?: string, { env }?: PlaceOptions): Promise<ChannelTest[]>;
/** Cancels a round that is queued or at work, or the run that it parked, and resolves once its processes have gone. */
declare const stopRound$1: (number: number, options?: PlaceOptions) => Promise<Acted<Round & {
  stopped: boolean;
}>>;
/** Starts a round now, and cuts short a wait for a retry. */
declare const runRule$1: (name: string, options?: WatchOptions & {
  subject?: string;
  reason?: string;
}) => Promise<Acted<{
  changed: boolean;
  rule: string;
  event: number;
  run: number | null;
}>>;
/** `until` is a time, or a duration from now such as "2h". */
declare const pauseRule$1: (name: string, options?: WatchOptions & {
  reason?: string;
  until?: string;
}) => Promise<Acted<{
  changed: boolean;
  rule: string;
  paused: {
    reason: string | null;
    until: string | null;
  };
}>>;
declare const resumeRule$1: (name: string, options?: WatchOptions) => Promise<Acted<{
  changed: boolean;
  rule: string;
}>>;
/** `since` is a time, or how long ago. */
declare const replayRule$1: (name: string, since: string, options?: WatchOptions) => Promise<Acted<{
  changed: boolean;
  rule: string;
  events: number[];
  runs: number[];
}>>;
/** The peer's reply. `refused` says why an event that was stored started nothing. */
type Ingested = {
  event: number;
  duplicate: boolean;
  routed: string[];
  paused: string[];
  refused?: "untrusted" | "fused";
};
type NewEvent = Pick<Incoming, "type"> & Partial<Pick<Incoming, "id" | "subject" | "summary" | "detail" | "link">>;
type SendOptions = WatchOptions & {
  /** Default: the source in config.json, or `local`. `key` names one by its key. */
  source?: string;
  key?: string;
  /** Says what would become of it, and stores nothing. */
  dryRun?: boolean;
};
/** `event` is null for a dry run. */
type Sent = Omit<Ingested, "event"> & {
  event: number | null;
  id: string;
  source: string;
};
declare function sendEvent$1(given: NewEvent, options?: SendOptions): Promise<Acted<Sent>>;
/** The key itself is given this once. A source's or channel's key is named by its id in rules.json. */
declare function newKey$1(kindName: string, name: string, options?: PlaceOptions): Promise<{
  kind: "channel" | "owner" | "source";
  name: string;
  key: string;
}>;
declare function listKeys$1(options?: PlaceOptions): Promise<Pick<KeyRow, "kind" | "name" | "origin">[]>;
/** A running hub refuses the key from now on, and ends its polls and streams. */
declare function removeKey$1(kindName: string, name: string, options?: PlaceOptions): Promise<{
  ok: boolean;
  changed: boolean;
}>;
/** A fact of the hub's log, and the same in words. `run` is the round that it is about. */
type WhyStep = {
  seq: number;
  at: string;
  type: FactType;
  rule: string | null;
  run: number | null;
  card: number | null;
  event: number | null;
  data: Record<string, unknown>;
  text: string;
};
declare function listRules$1(options?: WatchOptions): Promise<RuleLine[]>;
/** Those that have finished, newest first. A rule that has been removed keeps its rounds. */
declare function rounds$1(options?: WatchOptions & {
  rule?: string;
  before?: number;
  limit?: number;
}): Promise<RoundPage>;
declare const whyRound$1: (number: number, options?: PlaceOptions) => Promise<WhyStep[]>;
type Fault = {
  path: string;
  line: number;
  column: number;
  message: string;
};
/** `file` defaults to the hub's own. */
type RulesOptions = PlaceOptions & {
  file?: string;
};
type RulesCheck = {
  ok: boolean;
  file: string;
  rules: number;
  faults: Fault[];
  warnings: string[];
};
/** Faults are in the file. Warnings are about this machine, which may change before a job starts. */
declare function checkRules$1(options?: RulesOptions): Promise<RulesCheck>;
type Firings = {
  next: string[];
};
type RulesExplained = Omit<Rules, "rules" | "elsewhere"> & {
  file: string;
  rules: (Rule & Firings)[];
  elsewhere: (Rules["elsewhere"][number] & Firings)[];
  warnings: string[];
};
/** The rules with every default filled in, and the next three firings of each schedule. */
declare function explainRules$1(options?: RulesOptions): Promise<RulesExplained>;
type InitRulesOptions = PlaceOptions & {
  /** An adapter's name. By default the one that the wizard remembers, else the first installed. */
  agent?: string;
  /** A command line with {prompt} in it, in place of `agent`. */
  command?: string;
  port?: number;
};
/** Writes whichever of the two is missing. A config.json that says nothing of the hub yet keeps what it has. */
declare function initRules$1(options?: InitRulesOptions): Promise<{
  written: string[];
  kept: string[];
  warnings: string[];
}>;
/** A foreground run in a scratch folder, which needs no rules and no hub. */
declare function tryAgent$1(options?: WatchOptions & AgentOptions): Promise<RunSummary>;
/** `onEvent` hears of lines of a memory file that could not be imported. */
type NoteOptions = Omit<WatchOptions, "signal">;
/** With `runId`, that run's tasks or memory are read. */
type ReadOptions = NoteOptions & {
  runId?: string;
};
type TaskOptions = NoteOptions & Partial<Pick<Task, "priority" | "soft">>;
/** `found` is false if there is no such id, and then nothing has changed. */
type Changed = {
  id: string;
  found: boolean;
};
/** Open ones by priority, then finished ones. `taskLines` words them. */
declare const tasks$1: (options?: ReadOptions) => Promise<Task[]>;
declare function addTask$1(given: string, options?: TaskOptions): Promise<{
  id: string;
}>;
declare const completeTask$1: (id: string, options?: NoteOptions) => Promise<Changed>;
declare const updateTask$1: (id: string, text: string, options?: NoteOptions) => Promise<Changed>;
declare function removeTask$1(id: string, options?: NoteOptions & {
  reason?: string;
}): Promise<Changed>;
/** Each is oldest first. */
type Memories = {
  project: Memory[];
  run: Memory[];
};
type NewMemory = Exclude<Thought, {
  type: "learning";
}> | {
  type: "learning";
  text: string;
  source?: string;
};
type MemoryStatus = Record<"learnings" | "preferences" | "meta" | "project" | "run" | "chars", number>;
declare const memory$1: (options?: ReadOptions) => Promise<Memories>;
/** `chars` is what all of it would take in a prompt. */
declare function memoryStatus$1(options?: ReadOptions): Promise<MemoryStatus>;
/** The entries that hold every word, in any letter case. */
declare function findMemory$1(pattern: string, options?: ReadOptions): Promise<Memory[]>;
/** Inside a round, a learning or meta is the run's own unless `project` is set. A meta replaces one with its key. */
declare function addMemory$1(given: NewMemory, options?: NoteOptions & {
  project?: boolean;
}): Promise<Memory>;
declare function removeMemory$1(given: string, options?: NoteOptions & {
  reason?: string;
}): Promise<Changed>;
/** Makes a run's learning the project's. Outside a round it takes `runId`, and the run's record stays as it is. */
declare function promoteMemory$1(given: string, options?: ReadOptions): Promise<{
  id: string;
  removed: string | null;
}>;
/** The project's learnings that were looked at, and the ids of those that went. */
type Thinned = {
  scanned: number;
  removed: string[];
};
/** Drops each project learning that repeats an older one, whatever its spacing or letter case. */
declare function compactMemory$1(options?: NoteOptions): Promise<Thinned>;
/** Drops the project's learnings that are older than this. One with no date stays. */
declare function pruneMemory$1(maxAgeDays: number, options?: NoteOptions): Promise<Thinned>;
type InRound = {
  runId: string;
  iteration: number;
};
type Totals = {
  runId: string;
  iterations: number;
  stopReason: StopReason;
  costUsd: number;
};
type Asked = InRound & {
  questionId: string;
  question: string;
};
type PeerEvent = {
  type: "loop.start";
  runId: string;
  prompt: string;
  workDir: string;
  /** The preset's folder. */
  projectDir: string;
  preset: string;
  backend: string;
  maxIterations: number;
  completionEvent: string;
  completionPromise: string;
} | ({
  type: "iteration.start";
  maxIterations: number;
} & InRound) | {
  type: "review.banner";
  iteration: number;
} | {
  type: "iteration.banner";
  iteration: number;
  maxIterations: number;
  allowedRoles: string[];
  recentEvent: string;
  allowedEvents: string[];
  lastRejected?: string;
} | {
  type: "iteration.footer";
  iteration: number;
  elapsedS: number;
} | {
  type: "backend.output";
  output: string;
} | ({
  type: "progress";
  recentEvent: string;
  allowedRoles: string[];
  emittedTopic?: string;
  outcome: string;
} & InRound) | ({
  type: "summary";
  journalFile: string;
  memoryFile: string;
  reviewEvery: number;
  toolPath: string;
} & Totals) | ({
  type: "loop.finish";
} & Totals) | {
  type: "log";
  level: "debug" | "info" | "warn" | "error";
  message: string;
} | ({
  type: "ask.pending";
} & Asked) | ({
  type: "ask.answered";
  answer: string;
} & Asked) | {
  type: "failure.diagnostic";
  output: string;
  stopReason: StopReason;
} | ({
  type: "policy.file_modification_violation";
  role: string;
  files: string[];
  reason: string;
} & InRound);
type PeerOptions = {
  /** Default: the current folder. */
  workDir?: string;
  /** A single-file preset, which runs in place of the folder's. */
  presetFile?: string;
  /** Keys of the `[backend]` table. */
  backendOverride?: Record<string, unknown>;
  /** Tables of `autoloops.toml`, such as `{ event_loop: { max_iterations: 5 } }`. */
  configOverride?: Record<string, unknown>;
  /** The least that a `log` event must be: debug, info (the default), warn, error or none. */
  logLevel?: string | null;
  profiles?: string[];
  noDefaultProfiles?: boolean;
  noWorktree?: boolean;
  /** A new run has no finished branches to reuse, so it always holds. */
  noResume?: boolean;
  /** Only "cli". */
  trigger?: string;
  /** Refused: only the engine makes a run the child of another. */
  parentRunId?: string;
};
type PeerRunOptions = Omit<RunOptions$1, "onEvent"> & PeerOptions & {
  onEvent?: (event: PeerEvent) => void;
};
/** Works on a goal until it is proven done, a limit is reached or a person is needed. Rejects only on bad input or a broken machine. */
declare function run$1(goal: string, options?: RunOptions$1): Promise<RunSummary>;
/** Runs a preset, with the options and events of `@mobrienv/autoloop`. With no prompt it takes the preset's own. */
declare function run$1(presetDir: string, prompt: string | null, selfCommand: string, options?: PeerRunOptions): Promise<RunSummary>;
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
/** Runs a plan's open items, side by side where it allows, and lands each one that passes as a commit. */
declare function plan$1(file?: string, options?: PlanOptions): Promise<RunSummary>;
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
type InitOptions = WatchOptions & {
  /** The project's folder, which is made if need be. */
  dir?: string;
  /** Write a preset of this name to `presets/`, in place of the project's settings. */
  preset?: string;
  /** The same, as this one file. */
  singleFile?: string;
};
type Written = {
  file: string;
  created: boolean;
};
/** Writes starter files. One that exists is kept. */
declare function init$1({ dir: given, preset, singleFile, ...options }?: InitOptions): Promise<Written[]>;
type ConfigTarget = WatchOptions & {
  scope: "user" | "repo";
  /** With none, the user's settings for every preset. */
  preset?: string;
};
/** Sets dotted keys in an override file, and removes those that are `undefined`. `changed` names those that were otherwise. */
declare function changeConfig$1(values: Record<string, unknown>, target: ConfigTarget): Promise<{
  file: string;
  changed: string[];
}>;
/** Installs a single-file preset as one of the user's own, if it loads with no warning. */
declare function promotePreset$1(file: string, name: string, options?: PlaceOptions & {
  force?: boolean;
}): Promise<{
  name: string;
  file: string;
}>;
type HookReport = {
  ok: boolean;
  hooks: Hook[];
  problems: string[];
};
/** The shell reads each command, and runs none. A hook that cannot be loaded is an error. */
declare function validateHooks$1(options?: PlaceOptions & {
  preset?: string;
}): Promise<HookReport>;
type Tables = {
  [name: string]: unknown;
};
type OfPreset = WatchOptions & {
  preset?: string;
};
declare function presets$1(options?: PlaceOptions): Promise<{
  name: string;
  description: string;
  origin: "bundled" | "project" | "user";
  path: string;
}[]>;
declare function chains$1(options?: WatchOptions): Promise<{
  name: string;
  steps: string[];
}[]>;
/** With no preset, the settings of a goal. `provenance` says, by dotted key, where each value comes from. */
declare function config$1(options?: OfPreset): Promise<{
  config: Tables;
  provenance: Record<string, string>;
}>;
/** With no preset, those of the folder as one. */
declare function hooks$1(options?: OfPreset & {
  phase?: string;
}): Promise<Hook[]>;
/** A run, a plan's item or a chain's step. */
type WorkReport = {
  /** Null for an item or step that has not started. */
  runId: string | null;
  title: string;
  status: RunListing["status"] | "not_started" | "blocked";
  /** As in a summary. Null until it ends or parks; `status` says more. */
  outcome: Outcome | null;
  stopReason: StopReason | null;
  /** Why it ended, in a sentence. */
  detail: string | null;
  iterations: number;
  /** Of its whole life, with its parts. Null when unknown. */
  costUsd: number | null;
  /** `branch` is null for a detached HEAD. */
  commit: {
    id: string;
    branch: string | null;
  } | null;
  /** The run left its work in the working files. */
  isUncommitted: boolean;
  /** Its work has been taken out again. The other fields still tell what it did. */
  isUndone: boolean;
  /** The branch that holds work which has not landed. */
  keptOn: string | null;
  changes: Changes | null;
  evidence: {
    check: CheckResult | null;
    failedAtStart: boolean;
    flaky: boolean;
    proof: Audit["proof"];
    review: Review | null;
    metric: RunSummary["metric"];
  };
  testEdits: TestEdit[];
  /** Edits of tests that the pass depends on. */
  weakenings: string[];
  /** A command that takes this work out again, from any folder. Null when none of it is with the user. */
  undo: string | null;
};
type RunReport = WorkReport & {
  runId: string;
  /** A preset's name, or else `goal`, `plan`, `chain:NAME` or, for a plain rule, `job`. */
  kind: string;
  /** The checkout, and its folder's name. */
  root: string;
  project: string;
  rule: string | null;
  agent: string;
  startedAt: string;
  endedAt: string | null;
  workedMs: number;
  costIsEstimate: boolean;
  /** A plan's items, but for those that were done without it, or a chain's steps. */
  parts: WorkReport[];
  notices: string[];
  /** Why it needs a person, other than for a question, and what they can do. */
  needs: {
    why: string;
    next: NextStep[];
  } | null;
};
type ReportOptions = PlaceOptions & {
  /** Only this run, whenever it ran. An item or a step stands for its plan or chain. */
  runId?: string;
  /** A time, or how long ago, such as "12h". Default: the end of the last report. */
  since?: string;
  /** From where the last report began. */
  again?: boolean;
  /** Only the checkout that holds this folder. Default: every project. */
  project?: string;
  /** How many runs and questions to spell out. Default: 50. */
  limit?: number;
};
type QuestionReport = {
  id: number;
  kind: "ask" | "notice";
  title: string;
  text: string;
  runId: string | null;
  rule: string | null;
  deadline: string | null;
  /** Each way to settle it, and its command. */
  answers: {
    label: string;
    command: string;
    isRecommended: boolean;
  }[];
};
type Report = {
  /** Null is the beginning. */
  since: string | null;
  until: string;
  /** It is about one run, and not a period. */
  runId: string | null;
  /** It has all that is new since the last report, in every project. */
  isNews: boolean;
  /** These also count what `limit` leaves out. */
  totals: {
    runs: number;
    statuses: Partial<Record<RunListing["status"], number>>;
    /** Runs and plan items that the merge queue landed in the period, less those of `runs` that are undone. */
    landed: number;
    /** Spent in the period. Null when no run's cost is known. */
    costUsd: number | null;
    /** What the same runs had spent before it. */
    earlierCostUsd: number;
    /** Runs whose cost is unknown, and so not in the sum. */
    unpriced: number;
    questions: number;
  };
  /** Those that have not ended, then those that did not succeed, then the rest; the latest first within each. */
  runs: RunReport[];
  /** Whatever is open, however old. */
  questions: QuestionReport[];
};
/** Reading it changes nothing: only `markReported` moves the start of the next one. */
declare function report$1(options?: ReportOptions): Promise<Report>;
/** Has the next report begin where this one ended. Call it once a person has the report; an agent's call does nothing. */
declare function markReported$1({ since, until, isNews, runs }: Report, options?: PlaceOptions): Promise<boolean>;
/** With no `files`, the work was gone already. `commit` is null for work that was never committed. */
type Undid = {
  runId: string;
  files: string[];
  commit: string | null;
  branch: string | null;
  redo: string | null;
};
/**
 * Takes out the work of a run, a plan's item or a chain's step: by a new commit if it was committed, else in the
 * working files. Later work stays; where that has changed the same lines, it refuses and changes nothing.
 */
declare function undo$1(runId: string, options?: PlaceOptions): Promise<Undid>;
type PageChoice = RunChoice & {
  limit?: number;
};
/** One row a working call. */
declare const metrics$1: ({ limit, ...choice }?: PageChoice) => Promise<Page<{
  elapsed_s: number | null;
  exit_code: number | null;
  timed_out: boolean;
  iteration: number;
  role: string;
  event: string | null;
  outcome: string;
  run_id: string;
}>>;
/** Each working call's closing message. */
declare const scratchpad$1: ({ limit, ...choice }?: PageChoice) => Promise<Page<{
  run_id: string;
  iteration: number;
  role: string;
  output: string;
}>>;
/** One row a call, reviews included. `totals` is of every call, on the page or not. */
declare const usage$1: ({ limit, ...choice }?: PageChoice) => Promise<{
  rows: {
    inputTokens: number;
    outputTokens: number;
    cacheReadTokens: number;
    cacheWriteTokens: number;
    totalTokens: number;
    costUsd: number | null;
    iteration: number;
    role: string;
    runId: string;
  }[];
  isCut: boolean;
  runId: string;
  totals: {
    inputTokens: number;
    outputTokens: number;
    cacheReadTokens: number;
    cacheWriteTokens: number;
    totalTokens: number;
    costUsd: number | null;
  };
}>;
/** The readings of a preset's metric. */
declare const progress$1: ({ limit, ...choice }?: PageChoice) => Promise<{
  run_id: string;
  name: string | null;
  best: number | null;
  series: Measurement[];
  isCut: boolean;
}>;
/** Issues and slices as the latest word on each left them, and what was archived. */
declare const coordination$1: (choice?: RunChoice) => Promise<{
  run_id: string;
  issues: Record<string, string>[];
  slices: Record<string, string>[];
  commits: {
    slice: string;
    commit_hash: string;
  }[];
  archives: Record<string, string>[];
}>;
/** A chain's steps, with those not yet run. For any other run, the children that it has had. */
declare const steps$1: (choice?: PageChoice) => Promise<{
  name: string;
  steps: {
    name: string;
    runId: string | null;
    outcome: Outcome | null;
    stopReason: StopReason | null;
    iterations: number;
    costUsd: number | null;
  }[];
  run_id: string;
  outcome: "all_steps_complete" | "budget_exceeded" | "step_failed" | null;
  isCut: boolean;
} | {
  run_id: string;
  name: null;
  outcome: null;
  steps: {
    name: string;
    runId: string;
    outcome: Outcome | null;
    stopReason: StopReason | null;
    iterations: number;
    costUsd: number | null;
  }[];
  isCut: boolean;
}>;
/** What a run has left behind, in figures. */
declare const artifacts$1: (choice?: RunChoice) => Promise<{
  runId: string;
  preset: string;
  status: PeerStatus;
  outcome: Outcome | null;
  durationMs: number;
  iterations: number;
  events: {
    total: number;
    byType: {
      [k: string]: number;
    };
  };
  artifacts: {
    calls: number;
    tasks: number;
    guidance: number;
  };
  output: {
    commits: number;
    filesChanged: number | null;
    journalSizeBytes: number;
  };
  documents: {
    path: string;
    bytes: number;
  }[];
}>;
/** How two rounds of a run differ in what was said, printed, spent and emitted. */
declare const compareRounds$1: (iterA: number, iterB: number, choice?: RunChoice) => Promise<{
  run_id: string;
  iterA: number;
  iterB: number;
  prompt: {
    onlyInA: string[];
    onlyInB: string[];
    changed: boolean;
  };
  output: {
    onlyInA: string[];
    onlyInB: string[];
    changed: boolean;
  };
  cost: {
    a: number | null;
    b: number | null;
    delta: number | null;
  };
  events: {
    onlyInA: string[];
    onlyInB: string[];
  };
}>;
type Liveness = "active" | "watching" | "stuck" | "waiting";
/** `run_ids` holds the latest of them. */
type Group = {
  count: number;
  run_ids: string[];
};
type Health = Record<Liveness | keyof typeof RECENT, Group>;
declare const RECENT: {
  recent_failed: "failed"[];
  recent_stopped: ("needs_review" | "stopped")[];
  recent_completed: ("unverified" | "verified")[];
};
/** The runs of this checkout that have not ended, and those that ended in the last 24 hours. */
declare const health$1: (options?: PlaceOptions) => Promise<Health>;
type RoundOptions = RunChoice & {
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
declare const events$1: (options?: RunChoice) => Promise<RunEvent[]>;
type LoopPaths = {
  run_id: string;
  journal_file: string;
  /** Its agents' notes. */
  state_dir: string;
  work_dir: string;
  /** Its prompts, transcripts and check logs. */
  transcripts_dir: string;
};
type OpenQuestion = Card & {
  question_id: string;
};
type LoopDetail = LoopListing & LoopPaths & {
  trigger: "cli" | "plan" | "chain" | "branch";
  /** The preset's folder or, with no preset, the checkout. */
  project_dir: string;
  parent_run_id: string | null;
  backend: string;
  backend_args: string[];
  worktree_name: string | null;
  worktree_path: string | null;
  /** Null unless a process is driving it. */
  pid: number | null;
  acceptance_verified: boolean;
  verdict: "approved" | "rejected" | null;
  health: Liveness | null;
  /** Why it ended, in a sentence. */
  detail: string | null;
  check: string[];
  guidance: string[];
  questions: OpenQuestion[];
  /** The latest of its steps, items or branches. Their cost is in its own. */
  children: LoopListing[];
  children_cut: boolean;
};
declare const showLoop$1: (options?: RunChoice & {
  limit?: number;
}) => Promise<LoopDetail>;
/** Tells of a run's events and its children's from the start, and resolves once it has ended, parked or lost its engine. */
declare const watchLoop$1: (options: RunChoice & {
  onEvent(event: RunEvent): void;
}) => Promise<LoopDetail>;
/** A review counts for the agent whose work it judges. */
type AgentStats = {
  /** An adapter's name, or a shell command. */
  agent: string;
  /** Null is the agent's default. */
  model: string | null;
  /** The goals, presets, steps and plan items that ended with its round as their last, and how many are verified. */
  results: number;
  verified: number;
  rounds: number;
  /** The time of its rounds and their reviews, without checks or waits. */
  durationS: number;
  costUsd: number | null;
  /** How much of that a subscription covered. */
  estimatedUsd: number;
  /** All that it used, failures included, over its verified results. Null with none. */
  costPerVerified: number | null;
  secondsPerVerified: number | null;
};
type ByAgent = {
  agents: AgentStats[];
  /** Runs of the first release, which did not record who took each round. They are in none of the rows. */
  runsBeforeAgents: number;
};
type PresetStats = {
  preset: string;
  runs: number;
  running: number;
  completed: number;
  failed: number;
  stopped: number;
  /** Those whose check the engine ran, and saw pass. */
  verified: number;
  /** This and the averages are over the runs that have ended, and null with none. */
  successRate: number | null;
  avgIterations: number | null;
  /** Working time; waiting is not counted. */
  avgDurationS: number | null;
  costUsd: number | null;
  costPerVerified: number | null;
};
type Stats = {
  projectDir: string;
  presets: PresetStats[];
} & ByAgent;
/** Every run that this checkout has had, by preset and by agent. A chain or a plan is one run, with its children's cost. */
declare const stats$1: (options?: PlaceOptions) => Promise<Stats>;
/** A setting with no `default` is worked out, or else required. */
type Setting = {
  value: string;
  help: string;
  default?: string;
  pattern?: string;
};
type AddTemplateOptions = PlaceOptions & {
  agent?: string;
  model?: string;
  set?: string[];
};
declare const listTemplates$1: (_options?: PlaceOptions) => Promise<{
  name: string;
  summary: string;
  settings: Record<string, Setting>;
}[]>;
declare function addTemplate$1(name: string, options?: AddTemplateOptions): Promise<{
  template: string;
  file: string;
  changed: boolean;
  rules: string[];
  agent: string;
  settings: Record<string, string>;
  next: string[];
  warnings: string[];
}>;
/** Safe while the hub runs. `to` is a new or empty folder; by default, one in backups/ in the home. */
declare function backup$1(options?: PlaceOptions & {
  to?: string;
}): Promise<{
  dir: string;
  files: string[];
}>;
/** Replaces nothing without `yes`, and first makes a backup of what it replaces, even of a damaged journal. */
declare function restore$1(from: string, options?: PlaceOptions & {
  yes?: boolean;
}): Promise<{
  createdAt: string;
  files: string[];
  kept: string | null;
}>;
type CleanRunsOptions = PlaceOptions & {
  /** Days since a run ended. Default: 7. */
  maxAge?: number;
  /** First record, as stopped, the runs whose engine has died. */
  reconcile?: boolean;
  dryRun?: boolean;
};
type CleanedRuns = {
  projectDir: string;
  reconciled: string[];
  removed: string[];
  /** Old enough, and not removed. */
  kept: {
    run_id: string;
    why: string;
  }[];
  /** Git refs of removed runs that stay, as they hold files that are in no commit. */
  keptCheckpoints: string[];
};
/** Removes the transcripts, notes and journal rows of this checkout's old runs. `stats` goes on counting them. */
declare function cleanRuns$1(options?: CleanRunsOptions): Promise<CleanedRuns>;
type Finding = {
  status: "ok" | "warn" | "fail";
  detail: string;
};
type Diagnosis = {
  projectDir: string;
  checks: ({
    name: string;
  } & Finding)[];
};
/** Calls no agent and runs no check. One fault does not hide the others. */
declare function doctor$1(options?: PlaceOptions): Promise<Diagnosis>;
/** `to` is the database's URL without its password. `rows` counts those of every table. */
type CopiedJournal = {
  from: string;
  to: string;
  runs: number;
  jobs: number;
  rows: number;
};
/** Copies this home's SQLite journal, with its transcripts, into the empty database of AUTOLOOP_DATABASE_URL. */
declare function copyJournal$1(options?: PlaceOptions): Promise<CopiedJournal>;
/** All that an operator asks first, and the commands that the answers call for. */
declare const triage$1: (options?: PlaceOptions) => Promise<{
  quick_ref: {
    active_runs: number;
    total_runs: number;
    doctor_failures: number;
    doctor_warnings: number;
  };
  runs: LoopListing[];
  health: Health;
  doctor: Diagnosis;
  stats: {
    projectDir: string;
    presets: PresetStats[];
  } & ByAgent;
  recommended_commands: string[];
}>;
/** Settings by table, such as `config.event_loop.max_iterations`. */
type Config = {
  [name: string]: unknown;
};
/** The last four are the peer's, and end no run here. */
export declare const STOP_REASONS: readonly ["completed", "completion_event", "completion_promise", "verdict_exit", "verdict_takeover", "verdict_unknown", "premature_quit", "parallel_wave_timeout", "parallel_wave_failed", "suspended", "hook_failed", "tests_weakened", "review_rejected", "review_unknown", "check_red_at_start", "metric_worse", "merge_failed", "final_check_failed", "plan_unreadable", "plan_drafted", "blocked", "max_iterations", "cost_budget", "max_runtime", "stalled", "interrupted", "question", "timer", "usage_limit", "reported_failure", "bad_receipt", "auth_failed", "quota_exhausted", "transient_error", "backend_failed", "error", "backend_timeout", "rate_limited", "parallel_wave_invalid", "completion_held"];
type AllListed<Listed extends string, All extends Listed> = Listed | All;
/** It does not compile if the list lacks one of the core's reasons. */
type AnyStopReason = AllListed<(typeof STOP_REASONS)[number], StopReason>;
/** For a program that is itself a round's agent. The round is found from its variables, and not by the folder. */
export declare function emit(_projectDir: string, topic: string, payload?: string): {
  ok: boolean;
  topic?: string;
  error?: string;
};
/** The settings that the preset in this folder would run with here. */
export declare function loadProjectConfig(projectDir: string): Config;
/** The settings in the text, over the defaults. */
export declare const parseConfigToml: (text: string) => Config;
export declare const configDefaults: () => Config;
/** By dotted key, as text. A list is joined with commas. */
export declare function configGet(config: Config, key: string, fallback?: string): string;
export declare function configGetInt(config: Config, key: string, fallback?: number): number;
/** An element of a list keeps its commas. */
export declare function configGetList(config: Config, key: string): string[];
/** What either form of `run` may give to `onEvent`. */
export type LoopEvent = LoopEvent$1 | PeerEvent;
/** Options that fit either form of `run`. */
export type RunOptions = Omit<PeerRunOptions, "onEvent"> & {
  onEvent?: (event: LoopEvent) => void;
};
export declare const addMemory: typeof addMemory$1;
export declare const addTask: typeof addTask$1;
export declare const addTemplate: typeof addTemplate$1;
export declare const answer: typeof answer$1;
export declare const answerDetached: typeof answerDetached$1;
export declare const artifacts: typeof artifacts$1;
export declare const askForTask: typeof askForTask$1;
export declare const copyJournal: typeof copyJournal$1;
export declare const backup: typeof backup$1;
export declare const chains: typeof chains$1;
export declare const changeConfig: typeof changeConfig$1;
export declare const checkRules: typeof checkRules$1;
export declare const cleanRuns: typeof cleanRuns$1;
export declare const cleanWorktrees: typeof cleanWorktrees$1;
export declare const compactMemory: typeof compactMemory$1;
export declare const compareRounds: typeof compareRounds$1;
export declare const completeTask: typeof completeTask$1;
export declare const config: typeof config$1;
export declare const coordination: typeof coordination$1;
export declare const diff: typeof diff$1;
export declare const doctor: typeof doctor$1;
export declare const dryRunChain: typeof dryRunChain$1;
export declare const dryRunGoal: typeof dryRunGoal$1;
export declare const dryRunPreset: typeof dryRunPreset$1;
export declare const events: typeof events$1;
export declare const explainRules: typeof explainRules$1;
export declare const findMemory: typeof findMemory$1;
export declare const guide: typeof guide$1;
export declare const health: typeof health$1;
export declare const holds: typeof holds$1;
export declare const hooks: typeof hooks$1;
export declare const init: typeof init$1;
export declare const initRules: typeof initRules$1;
export declare const liftHolds: typeof liftHolds$1;
export declare const listChannels: typeof listChannels$1;
export declare const listKeys: typeof listKeys$1;
export declare const listRules: typeof listRules$1;
export declare const listTemplates: typeof listTemplates$1;
export declare const loops: typeof loops$1;
export declare const markReported: typeof markReported$1;
export declare const memory: typeof memory$1;
export declare const memoryStatus: typeof memoryStatus$1;
export declare const mergeDetached: typeof mergeDetached$1;
export declare const mergeWorktree: typeof mergeWorktree$1;
export declare const metrics: typeof metrics$1;
export declare const newKey: typeof newKey$1;
export declare const outlinePlan: typeof outlinePlan$1;
export declare const pauseRule: typeof pauseRule$1;
export declare const plan: typeof plan$1;
export declare const planStatus: typeof planStatus$1;
export declare const presets: typeof presets$1;
export declare const progress: typeof progress$1;
export declare const promoteMemory: typeof promoteMemory$1;
export declare const promotePreset: typeof promotePreset$1;
export declare const pruneMemory: typeof pruneMemory$1;
export declare const removeKey: typeof removeKey$1;
export declare const removeMemory: typeof removeMemory$1;
export declare const removeTask: typeof removeTask$1;
export declare const replayRule: typeof replayRule$1;
export declare const report: typeof report$1;
export declare const resolve: typeof resolve$1;
export declare const restore: typeof restore$1;
export declare const resume: typeof resume$1;
export declare const resumeDetached: typeof resumeDetached$1;
export declare const resumeRule: typeof resumeRule$1;
export declare const rewind: typeof rewind$1;
export declare const rounds: typeof rounds$1;
export declare const run: typeof run$1;
export declare const runChain: typeof runChain$1;
export declare const runPreset: typeof runPreset$1;
export declare const runRule: typeof runRule$1;
export declare const scratchpad: typeof scratchpad$1;
export declare const sendEvent: typeof sendEvent$1;
export declare const showLoop: typeof showLoop$1;
export declare const startDetached: typeof startDetached$1;
export declare const stats: typeof stats$1;
export declare const status: typeof status$1;
export declare const steps: typeof steps$1;
export declare const stop: typeof stop$1;
export declare const stopRound: typeof stopRound$1;
export declare const tasks: typeof tasks$1;
export declare const tell: typeof tell$1;
export declare const testChannels: typeof testChannels$1;
export declare const transcript: typeof transcript$1;
export declare const triage: typeof triage$1;
export declare const tryAgent: typeof tryAgent$1;
export declare const undo: typeof undo$1;
export declare const updateTask: typeof updateTask$1;
export declare const usage: typeof usage$1;
export declare const validateHooks: typeof validateHooks$1;
export declare const verify: typeof verify$1;
export declare const watchLoop: typeof watchLoop$1;
export declare const whyRound: typeof whyRound$1;
export declare const worktreeDiff: typeof worktreeDiff$1;
export declare const worktrees: typeof worktrees$1;
export type { Activity, Answer, Audit, Card, Changes, CheckResult, Config, Delivered, Detached, Diagnosis, Diff, Health, HoldListing, Card$1 as HubCard, ItemSummary, LoopDetail, Memory, NewEvent, Outcome, Outline, PeerEvent, PlanOptions, PlanSummary, PresetOptions, QuestionReport, Report, ReportOptions, ResumeOptions, Review, Round, RoundPage, RuleLine, RunEvent, RunListing, RunReport, RunSummary, Sent, Settled, StartRequest, Stats, Status, AnyStopReason as StopReason, Task, Transcript, Undid, Usage, WhyStep, WorkReport, Worktree };