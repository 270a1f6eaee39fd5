import type { JobSpec } from "./job.js";
import type { ChainBudget, Join, Preset, Step } from "./preset.js";
import type { Sandboxing } from "./sandbox.js";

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
export type Site = {
  machine: string;
  worker: string | null;
  /** The remote that its checkpoints are pushed to, by which it can move. Null keeps it on its machine. */
  project: string | null;
  /** The checkout that it began in, whose memory it goes on using. */
  origin: string;
};

/** A shell command that hears of the endings in `on`, and of every parking. */
export type Notify = { command: string; on: ("completed" | "failed" | "stopped")[]; timeoutMs: number };

/** `on_accept` runs once the work is accepted, before the run ends. `on_failure` follows a failed round or claim. */
export const HOOK_PHASES = [
  "pre_run",
  "pre_iteration",
  "post_iteration",
  "post_run",
  "pre_emit",
  "post_emit",
  "on_accept",
  "on_failure",
] as const;

export type Hook = {
  phase: (typeof HOOK_PHASES)[number];
  command: string;
  onError: "warn" | "block" | "suspend";
  mutate: "none" | "prompt" | "event";
};

/** How much of memory and tasks a prompt holds; null is all of it. `memoryFile` is imported, from the checkout's top. */
export type Recall = { memoryChars: number | null; tasksChars: number | null; memoryFile: string };

export const DEFAULT_RECALL: Recall = { memoryChars: 8_000, tasksChars: 4_000, memoryFile: ".autoloop/memory.jsonl" };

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

/** A step of a chain, or a branch of a wave or stage. A branch is one round, and its reply is its result. */
export type Part = Pick<Item, "parentId" | "key" | "id" | "title"> & { kind: "step" | "branch" };

/** A plan in the user's checkout: only its commits ever leave the machine, and nothing that is uncommitted there. */
export const keepsOwnFiles = ({ workflow, worktree }: RunSpec) => workflow.kind === "graph" && !worktree;

export const originOf = ({ site, checkout }: RunSpec) => site?.origin ?? checkout;

export const siteWords = ({ site }: RunSpec) => (site?.worker ? `on the worker ${site.worker}` : `on ${site?.machine}`);

export const lineageOf = ({ item, part }: RunSpec) => item ?? part;

export type ReviewMode = "auto" | "each" | "off";

export type AgentSpec = Sandboxing & {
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
  acp?: { mode?: string; wary?: boolean };
  billing: Billing;
  /** What a rule says of its agent. `program` is for a plugin. */
  tuning?: { access: "read" | "edit" | "full"; effort: string | null; tier: string | null; program: string | null };
};

/** The agents that a run may turn to. Its children have the same. */
export type Lineup = {
  /** In order: each takes over while all before it are held. */
  fallbacks: AgentSpec[];
  /** The agent that starts, then its stronger models in order. Empty for none. */
  escalation: AgentSpec[];
  /** Takes every review, in place of the role's own. */
  reviewer: AgentSpec | null;
  /** The spend cap is there only because one of these is metered, so a subscription's estimates do not count. */
  sparesEstimates: boolean;
};

export type Billing = {
  mode: "api" | "subscription" | "unknown";
  /** For the header, such as "metered, by ANTHROPIC_API_KEY". */
  detail: string;
};

export type CheckSpec = {
  commands: string[];
  source: "flag" | "config" | "detected";
  /** It belongs to a later step of a chain. This one need not make it pass, and must neither break nor weaken it. */
  isBorrowed?: boolean;
};

export type Limits = {
  maxIterations: number;
  /** Null under a subscription login, unless the user sets a cap. */
  maxCostUsd: number | null;
  maxRuntimeMs: number;
  roundTimeoutMs: number;
  idleTimeoutMs: number;
  checkTimeoutMs: number;
  /** Calls in a row that may find the provider down, and the first and longest pause between them. */
  outage: { tries: number; firstPauseMs: number; longestPauseMs: number };
};

export type Workflow = Loop | Graph | Chain;

/** Presets one after another, in one working tree. `limits` of the run are for all of them together. */
export type Chain = {
  kind: "chain";
  name: string;
  steps: Step[];
  budget: ChainBudget;
  /** What resolves a conflict when the whole is merged. */
  loop: Loop;
};

/** Child runs plus dependencies. The nodes come from a plan file, and follow it as it changes. */
export type Graph = {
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
export type ItemLoop = Pick<RunSpec, "hooks" | "recall" | "protect"> & { loop: Loop; agent: AgentSpec | null };

/** Read before any agent has had a turn, since what agents land reaches the user's checkout. */
export type FrozenPresets = { at: number; loops: Record<string, ItemLoop> };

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

/** A worker whose claims are reviewed or, with a preset, its roles and routes in the worker's place. */
export type Loop = {
  kind: "loop";
  worker: Role;
  /** Takes over when the work conflicts with what has landed since. */
  resolver: Role;
  /** Judges claims. */
  reviewer: Role;
  preset: Preset | null;
};

export type Role = {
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
  fan?: { branches: number; timeoutMs: number; join: Join };
};

export const loopOf = (workflow: Workflow) => (workflow.kind === "loop" ? workflow : workflow.loop);

export const presetOf = ({ workflow }: Pick<RunSpec, "workflow">) => loopOf(workflow).preset;
