/** rules.json as the hub uses it: checked, with the short forms spelled out and every default filled in. */

export type Rules = {
  /** A hash of the file. */
  version: string;
  timezone: string;
  askFirst: string[];
  sources: Record<string, Source>;
  channels: Record<string, { name: string; answerers: string[] | null; links: boolean }>;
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
  budget: DayBudget & { isDefault: { dayUsd: boolean; dayJobs: boolean } };
};

export type Source = {
  name: string;
  /** Reads its webhooks: github, gitlab or a plugin. */
  adapter: string | null;
  /** Whose events may start work. Null leaves it to the source's key, or to the adapter's own word on the sender. */
  trusted: string[] | null;
};

export type HubAgent = {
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

/** A command that is handed no prompt, such as a poller. */
export const isScript = ({ use, command }: HubAgent) =>
  use === "command" && !command?.some((word) => word.includes("{prompt}"));

/** The worker that must do a job, in a fleet. */
export const namedBy = (rule: Rule, agent: HubAgent | undefined) => rule.worker ?? agent?.worker ?? null;

/** A null cap is none. */
export type DayBudget = { dayUsd: number | null; dayJobs: number | null };

/** Every named field must match one of its patterns. Names are an event's own, or keys of its `fields`. */
export type Filter = Record<string, string[]>;

export type Trigger = { source: string; types: string[]; filter: Filter } | { cron: string; timezone: string };

export type Rule = {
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
  emits: { source: string; types: string[] } | null;
  channels: string[] | null;
  tags: string[];
  /** A job waits until its thread has been quiet this long. */
  debounceMs: number;
  /** Its caps for a day are always the user's own. */
  budget: DayBudget & { jobUsd: number | null; isDefault: { jobUsd: boolean } };
  /** For failures that may pass. The pause doubles each time. */
  retry: { tries: number; firstPauseMs: number; longestPauseMs: number };
  /** No job starts until a person has approved its events on a card. */
  approve: { title: string | null; deadlineMs: number | null; remindMs: number | null } | null;
  /** Absent from rules that were stored before there was a sandbox. */
  sandbox?: "auto" | "on" | "off";
  writable?: string[];
  /** Null for a plain rule, whose job is one round. */
  work: Work | null;
};

/** Work that the engine verifies. With no preset, chain or plan it is a goal. */
export type Work = {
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
  onVerified: { source: string; type: string } | null;
};

export type Elsewhere = Pick<Rule, "name" | "to" | "skill" | "prompt"> & {
  source: string;
  cron: string;
  where: string;
  cwd: string | null;
};
