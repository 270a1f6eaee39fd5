/** Everything that a run freezes when it starts. Only a person's `resume` changes any of it. */
export type RunSpec = {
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
export type Hooks = { preIteration?: string; postIteration?: string; onFailure?: string };

export type WorktreeSpec = {
  /** Where its work is kept until it is merged. */
  branch: string;
  /** The branch that it started from; null for a detached HEAD. */
  target: string | null;
  /** Whether it stays once it is merged. */
  keep: boolean;
};

export type MergeStrategy = "squash" | "merge" | "rebase";

export type Landing = {
  /** A branch, or null for the detached HEAD of the user's checkout. */
  target: string | null;
  strategy: MergeStrategy;
  message: string;
};

export type Item = {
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

export type ReviewMode = "auto" | "each" | "off";

export type AgentSpec = {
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

export type Billing = {
  mode: "api" | "subscription" | "unknown";
  /** For the header, such as "metered, by ANTHROPIC_API_KEY". */
  detail: string;
};

export type CheckSpec = {
  commands: string[];
  source: "flag" | "config" | "detected";
};

export type Limits = {
  maxIterations: number;
  /** Null under a subscription login, unless the user sets a cap. */
  maxCostUsd: number | null;
  maxRuntimeMs: number;
  roundTimeoutMs: number;
  idleTimeoutMs: number;
  checkTimeoutMs: number;
};

export type Workflow = Loop | Graph;

/** Child runs plus dependencies. The nodes come from a plan file, and follow it as it changes. */
export type Graph = {
  kind: "graph";
  /** What each child runs, and what resolves a conflict when the whole is merged. */
  loop: Loop;
  workers: number;
  itemIterations: number;
  /** Where the children's work goes. */
  landing: Omit<Landing, "message">;
  plan: PlanSource;
};

export type PlanSource = {
  file: string;
  /** Its place in a worktree, from the top. */
  path: string;
  isCommitted: boolean;
  /** Items within a phase of a plain checklist do not wait for each other. */
  independent: boolean;
  phases: { from: string | null; only: boolean; skip: string[] };
  /** Has an agent write or revise the plan first. */
  seed: { text: string; afterwards: "build" | "ask" | "stop" } | null;
  commitTemplate: string | null;
  /** Files of the user's that are read into every prompt, such as hints. */
  standingNotes: { heading: string; file: string }[];
  /** Where a note is left when an item fails for good. */
  guardrailsFile: string | null;
};

/** Roles plus routes. */
export type Loop = {
  kind: "loop";
  roles: Record<string, Role>;
  /** The role that works first, and after any event without a route. */
  entry: string;
  /** The role that works next, by the event last emitted. */
  routes: Record<string, string>;
  /** The role that judges claims. */
  reviewer: string;
};

export type Role = {
  instructions: string;
  emits: string[];
  readOnly: boolean;
};

export const loopOf = (workflow: Workflow) => (workflow.kind === "loop" ? workflow : workflow.loop);
