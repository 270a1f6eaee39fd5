/** What the parts of a running hub are given, and what they share. */
import type { Journal } from "../../journal/journal.js";
import type { Database } from "../../journal/schema.js";
import type { JobsOut } from "../fleet/errands.js";
import type { Member } from "../fleet/member.js";
import type { RunJob } from "../job.js";
import type { Step } from "../threads.js";

export const AFTER_ERROR_MS = 1_000;

export type HubOptions = {
  journal: Journal;
  env: NodeJS.ProcessEnv;
  runJob: RunJob;
  /** Goes on with a foreground run until it ends or parks again. */
  wakeRun(runId: string, signal: AbortSignal): Promise<unknown>;
  /** Forgets what is too old to keep. It is called once an hour. */
  prune(signal: AbortSignal): Promise<unknown>;
  /** A line may hold an agent's words. */
  log(line: string): void;
  /** Tells of the cards that have changed, so that an answer is shown before the work that it starts. */
  showCards(): Promise<unknown>;
  signal: AbortSignal;
};

/** A hub's time as the leader. */
export type Term = { end: AbortController; out: JobsOut | undefined };

export type Dispatch = {
  readonly options: HubOptions;
  /** Only on a shared journal. */
  readonly fleet: Member | undefined;
  leads(database?: Database): Promise<boolean>;
  /** One transaction: `work`, and the claims that it makes possible. Jobs start only once it is on disk. */
  commit<T>(work: (step: Step) => Promise<T>, mayClaim?: (result: T) => boolean): Promise<T>;
  /** The same, for what only the leader may do. In any other hub it does nothing. */
  decide<T>(work: (step: Step) => Promise<T>): Promise<T | undefined>;
  /** The hub does not end before `task` has, and logs its failure. */
  track(task: Promise<unknown>): void;
  poke(): void;
};
