/** What passes between the dispatcher and whatever runs a job. A job is the peer's "round": one batch of a thread's events. */
import type { Ending } from "../core/events.js";
import type { Incoming, Receipt } from "../core/job.js";
import type { Session, Usage } from "../core/round.js";
import type { Database } from "../journal/schema.js";
import type { HubAgent, Rule } from "./rules/rules.js";

export type { Ask, Incoming, Receipt } from "../core/job.js";

export type ContextEvent = Incoming & { source: string; sourceName: string; receivedAt: string };

/** The peer's six lists, in the context file. Times are ISO 8601. */
export type JobContext = {
  events: ContextEvent[];
  answers: {
    card: number;
    key: string | null;
    title: string;
    options: string[];
    /** From 0; null for an answer in words alone. */
    choice: number | null;
    chosen: string;
    text: string | null;
    about: string;
    by: string;
    at: string;
  }[];
  timers: { key: string; about: string; at: string }[];
  waiting: { key: string; about: string; at: string }[];
  open: { card: number; title: string; text: string; at: string }[];
  decided: { card: number; title: string; choice: string; at: string }[];
  /** The events behind the job that asked or set the timer. */
  origin: ContextEvent[];
};

/** One attempt at a job. Only its latest may record anything. */
export type Claim = { number: number; attempt: number; claimedAt: number };

/** Where in a fleet a job is done: by a worker or, with none, by the hub. */
export type Posting = {
  worker: string | null;
  machine: string;
  /** The project that the rule's `cwd` is in, the hub's clone of it, and the way from there to `cwd`. */
  folder: { project: string; root: string; within: string } | null;
  /** What `~` stood for in the rules. */
  hubsHome: string;
};

export type Job = Claim & {
  /** Only on a shared journal. */
  posting?: Posting;
  lane: string;
  rule: Rule;
  agent: HubAgent;
  /** For work that takes many rounds: the held agents that come before `agent`, which it goes back to when it can. */
  preferred?: HubAgent[];
  reviewer?: HubAgent;
  askFirst: string[];
  context: JobContext;
  /** The conversation to go on with. */
  session: Session | null;
  /** The run to go on with: one that parked, or that a crash or a failure cut off. */
  runId: string | null;
  /** What it may spend; null is no cap. */
  budgetUsd: number | null;
};

export type JobResult = {
  /** Null if it never got as far as a run. */
  runId: string | null;
  ending: Ending | null;
  /** Its summary, or what went wrong. */
  text: string;
  /** This attempt's alone; null when the agent reports none. */
  usage: Usage | null;
  /** Under a subscription, dollars bind only a cap that the user set. */
  costIsEstimate: boolean;
  session: Session | null;
  /** For the dispatcher to apply. The questions of a parked run are cards already, and are not in it. */
  receipt: Receipt;
  branch: string | null;
  /** For the event of a run that ends verified: `run`, `checkout` and, in a worktree, `branch` and `base`. */
  fields?: Record<string, string>;
} & (
  | { outcome: "done" | "nothing" | "cancelled" }
  /** The run waits for an answer or, with `wakeAt`, a time. It goes on as another job with its `runId`. */
  | { outcome: "parked"; wakeAt: number | null }
  /** Another run holds its folder. That is no failure. */
  | { outcome: "busy" }
  /** `limit` lifts by itself, and holds every job of that agent. `lasting` needs a person, and is not retried. */
  | {
      outcome: "failed";
      failure: "passing" | "lasting" | "limit" | "login";
      retryAt: number | null;
      /** Another worker has the agent too, under a login of its own, so it is not held. */
      isCovered?: boolean;
    }
);

/**
 * Never rejects. `onRun` is awaited before anything is spent, and may share the transaction that records the run.
 * Aborting `signal` ends the job as `cancelled`.
 */
export type RunJob = (
  job: Job,
  watch: {
    signal: AbortSignal;
    onRun(runId: string, transaction?: Database): Promise<void>;
    warn?(message: string): void;
  },
) => Promise<JobResult>;
