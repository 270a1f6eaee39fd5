/** Everything that a run freezes when it starts. Only a person's `resume` changes any of it. */
export type RunSpec = {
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

export type Workflow = Loop;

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
