import type { Activity, Fact, RunEvent } from "../core/events.js";
import { type RunState, totalUsage } from "../core/state.js";
import { runDir } from "../host/home.js";
import { Supervisor } from "../host/supervisor.js";
import type { Journal } from "../journal/journal.js";
import type { Lease } from "../journal/lease.js";
import { append, catchUp, type View } from "../journal/log.js";
import type { Workspace } from "../workspace/workspace.js";

export type Listener = (event: RunEvent | Activity) => void;

type Parts = { journal: Journal; lease: Lease; workspace: Workspace; env: NodeJS.ProcessEnv; listener: Listener };

/** A run in the hands of its driver: its latest state, and the means to act and to record. */
export class Run {
  readonly id: string;
  readonly home: string;
  /** Its private folder, for prompts and transcripts. */
  readonly store: string;
  readonly env: NodeJS.ProcessEnv;
  readonly workspace: Workspace;
  readonly supervisor: Supervisor;
  readonly #parts: Parts;
  readonly #halt = new AbortController();
  #view: View;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(view: View, parts: Parts) {
    this.id = view.runId;
    this.home = parts.journal.home;
    this.store = runDir(this.home, this.id);
    this.env = parts.env;
    this.workspace = parts.workspace;
    this.supervisor = new Supervisor(parts.lease.owner);
    this.#parts = parts;
    this.#view = view;
    this.#see(view);
  }

  get state(): RunState {
    return this.#view.state;
  }

  get seq(): number {
    return this.#view.seq;
  }

  /** Aborts once a stop is on record, or the journal can no longer be kept. */
  get signal(): AbortSignal {
    return this.#halt.signal;
  }

  record(fact: Fact): Promise<void> {
    const { journal, lease } = this.#parts;
    return this.#update((view) => append(journal.database, view, fact, lease));
  }

  /** Takes in what other processes have appended. */
  refresh(): Promise<void> {
    return this.#update((view) => catchUp(this.#parts.journal.database, view));
  }

  /** For a write that nothing waits on. Its failure halts the run, and is the signal's reason. */
  inBackground(work: Promise<void>): void {
    work.catch((error) => this.#halt.abort(error));
  }

  show(step: Activity["step"], text: string): void {
    const { open, iterations } = this.state;
    const [iteration, { costUsd }] = [open?.iteration ?? iterations, totalUsage(this.state)];
    this.#parts.listener({ type: "activity", runId: this.id, step, text, iteration, costUsd });
  }

  #update(step: (view: View) => Promise<View>): Promise<void> {
    const done = this.#queue.then(async () => this.#see(await step(this.#view)));
    this.#queue = done.catch(() => {});
    return done;
  }

  #see(view: View): void {
    this.#view = view;
    for (const event of view.fresh) this.#parts.listener(event);
    if (view.state.stopRequested) this.#halt.abort(STOP_REQUESTED);
  }
}

export const STOP_REQUESTED = Symbol("stop requested");
