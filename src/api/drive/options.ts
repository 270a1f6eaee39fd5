import { realpathSync, statSync } from "node:fs";
import type { Activity, RunEvent, Warning } from "../../core/events.js";
import type { MergeStrategy } from "../../core/spec.js";
import { enclosingRound } from "../../engine/signals/outbox.js";
import { badInput } from "../../host/errors.js";
import { homeDir, userHome } from "../../host/home.js";
import { hasShared } from "../../journal/machine.js";

export type PlaceOptions = {
  /** Default: the current folder. */
  cwd?: string;
  /** Default: this process's variables. Agents and checks inherit them, and AUTOLOOP_HOME picks the journal. */
  env?: Record<string, string | undefined>;
};

export type LoopEvent = RunEvent | Activity | Warning;

export type WatchOptions = PlaceOptions & {
  /** Aborting it ends every process of the run, which then resolves as `stopped`. */
  signal?: AbortSignal;
  onEvent?: (event: LoopEvent) => void;
};

/** Milliseconds, or text such as "90s" or "1h30m". */
export type Duration = number | string;

export type AgentOptions = {
  /** An adapter's name, or a shell command that reads the prompt on stdin. Default: the first installed. */
  agent?: string;
  agentArgs?: string[];
  model?: string;
  sandbox?: "auto" | "on" | "off";
};

/** An agent is named as `agent` is, or with its model, as in "codex:gpt-5". "none" takes back what a file has set. */
export type LineupOptions = {
  /** Take over, in this order, while the agent is at its usage limit, logged out, out of credit or unreachable. */
  fallback?: string | string[];
  /** Models of the agent. Each rejected claim moves the work to the next. */
  escalate?: string | string[];
  /** The agent that reviews. Default: the run's own. */
  reviewer?: string;
};

export type LimitOptions = {
  maxIterations?: number;
  /** In US dollars. */
  maxCost?: number;
  maxRuntime?: Duration;
  roundTimeout?: Duration;
  idleTimeout?: Duration;
  checkTimeout?: Duration;
};

export type RunOptions = WatchOptions &
  AgentOptions &
  LineupOptions &
  LimitOptions & {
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
    hooks?: { preIteration?: string; postIteration?: string; onFailure?: string };
  };

export type PresetOptions = RunOptions & {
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

export type PlanOptions = RunOptions & {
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
export type MergeOptions = WatchOptions &
  AgentOptions &
  LineupOptions &
  LimitOptions &
  Pick<RunOptions, "mergeStrategy" | "keepWorktree">;

export type ResumeOptions = WatchOptions &
  AgentOptions &
  LineupOptions &
  LimitOptions & {
    addIterations?: number;
    /** Run every branch of an unfinished wave or stage again, and not only those that did not finish. */
    noResume?: boolean;
  };

export type Place = { dir: string; env: Record<string, string | undefined>; home: string };

/** For what only reads. To a run's agents and hooks, AUTOLOOP_PROJECT_DIR means something else. */
export function placeOf({ cwd, env = process.env }: PlaceOptions): Place {
  const place = placeAt(cwd ?? ((!env.AUTOLOOP_RUN_ID && env.AUTOLOOP_PROJECT_DIR) || "."), env);
  // An agent CLI may start its MCP servers with few of its variables.
  if (hasShared(place.home) && enclosingRound(place.env)?.isJournalShared) place.env.AUTOLOOP_SHARED_HOME = place.home;
  return place;
}

function placeAt(given: string, env: Place["env"]): Place {
  // From a form or a tool call, it has not been through a shell.
  const cwd = given.startsWith("~/") ? userHome(env) + given.slice(1) : given;
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw badInput("no_folder", `${cwd} is not a folder.`, "Start in the project's folder.");
  }
  // A plain copy: each read of process.env is a call into the runtime.
  return { dir: realpathSync(cwd), env: { ...env }, home: homeDir(env) };
}

/** For what only a person may do. It prevents accidents; an agent without a sandbox could get round it. */
export function personsPlace({ cwd = ".", env = process.env }: PlaceOptions, command: string): Place {
  const place = placeAt(cwd, env);
  if (!enclosingRound(place.env)) return place;
  throw badInput(
    "inside_round",
    `An agent cannot use \`autoloop ${command}\`.`,
    'Ask a person with: autoloop ask "question"',
  );
}
