import assert from "node:assert";
import { join } from "node:path";
import { decide, type Effect } from "../core/decide.js";
import type { Activity, Call, Ending, Fact, RoundResult, RunEvent, Warning } from "../core/events.js";
import type { Preset } from "../core/preset.js";
import { type PlanSource, presetOf } from "../core/spec.js";
import { type RunState, totalUsage } from "../core/state.js";
import { poll } from "../host/clock.js";
import { privateDir, runDir } from "../host/home.js";
import { Mutex } from "../host/mutex.js";
import { learnSecrets } from "../host/secrets.js";
import type { Supervisor } from "../host/supervisor.js";
import type { Journal } from "../journal/journal.js";
import type { Lease } from "../journal/lease.js";
import { append, catchUp, leaseLost, type View } from "../journal/log.js";
import { withWordsMasked } from "../journal/masking.js";
import { shareFiles } from "../journal/run-files.js";
import { atomically } from "../journal/transaction.js";
import type { CommandRun } from "../workspace/checks/check.js";
import type { Remote } from "../workspace/remote.js";
import type { Workspace } from "../workspace/workspace.js";
import { carry } from "./carrier.js";
import type { MergeQueue } from "./queue.js";

export type Listener = (event: RunEvent | Activity | Warning) => void;

export type Parts = {
  journal: Journal;
  lease: Lease;
  /** Null for a job whose files are not checkpointed. */
  workspace: Workspace | null;
  supervisor: Supervisor;
  queue: MergeQueue;
  env: NodeJS.ProcessEnv;
  listener: Listener;
  /** The run has one of the hub's slots, so it parks where it would otherwise sleep for long. */
  holdsSlot?: boolean;
  /** Set if another machine may have to go on with it. */
  remote?: Remote | null;
  parent?: Parent;
  plan?: PlanDuties;
};

/** What a child run needs of its parent. */
export interface Parent {
  /** Why the budget that all children share allows no such call, or null once it is set aside. */
  admit(call: Call): Promise<Ending | null> | Ending | null;
  /** Returns standing notes for the prompt. A plan also puts a copy of itself in the worktree, for one round. */
  beforeRound(): string;
  /** Takes the copy of the plan back, and says what the agent did to it. */
  afterRound?(closingWords: string): Pick<RoundResult, "signals" | "faults" | "replanned">;
  /** Set for a branch, which shares that run's notes and its preset's paths. */
  readonly run?: Run;
}

/** What an item needs of its plan in order to land. */
export interface PlanDuties {
  /** The working tree whose lock the parent holds. */
  readonly root: string;
  readonly plan: PlanSource;
  /** The commands that prove the items which have landed lately. */
  recentVerifies(): string[];
  /** Whether the agent's additions can go into the plan as it now is. If not, they are dropped. */
  editFits(): Promise<boolean>;
  /** Ticks the item in the worktree's committed plan, if it has one. */
  tickForCommit(): Promise<boolean>;
  /** The target has moved, and the queue is still held. */
  afterLanding(commit: string | null): Promise<void>;
  /** Pushes the target to where other machines find it, if any may need it. */
  shareTip(): Promise<void>;
}

/** A run in the hands of its driver: its latest state, and the means to act and to record. */
export class Run {
  readonly id: string;
  readonly home: string;
  /** Its private folder, for prompts and transcripts. */
  readonly store: string;
  readonly env: NodeJS.ProcessEnv;
  readonly supervisor: Supervisor;
  readonly parts: Parts;
  readonly wasResumed: boolean;
  /** The commands behind the claim's check, if it ran in this process. */
  lastCheck: CommandRun[] = [];
  /** Disposed of when it has been driven. */
  readonly cleanUp = new AsyncDisposableStack();
  readonly #halt = new AbortController();
  #view: View;
  readonly #writing = new Mutex();
  #changed = Promise.withResolvers<void>();

  constructor(view: View, parts: Parts) {
    this.id = view.runId;
    this.home = parts.journal.home;
    this.store = runDir(this.home, this.id);
    this.env = parts.env;
    this.supervisor = parts.supervisor;
    learnSecrets(parts.env);
    // Events are masked as they are recorded, and these two never are.
    const isPassing = ({ type }: Parameters<Listener>[0]) => type === "activity" || type === "warning";
    this.parts = { ...parts, listener: (event) => parts.listener(isPassing(event) ? withWordsMasked(event) : event) };
    this.#view = view;
    this.wasResumed = view.seq > 1;
    this.#see(view);
  }

  get state(): RunState {
    return this.#view.state;
  }

  get workspace(): Workspace {
    assert(this.parts.workspace);
    return this.parts.workspace;
  }

  get preset(): Preset | null {
    return presetOf(this.state.spec) ?? this.parts.parent?.run?.preset ?? null;
  }

  /** The folder for its agents' notes. */
  notes(): string {
    return this.parts.parent?.run?.notes() ?? this.parts.workspace?.notes() ?? privateDir(join(this.store, "notes"));
  }

  get seq(): number {
    return this.#view.seq;
  }

  /** Aborts once a stop is on record, or the journal can no longer be kept. */
  get signal(): AbortSignal {
    return this.#halt.signal;
  }

  /** Resolves at the next event. */
  get changed(): Promise<void> {
    return this.#changed.promise;
  }

  next(): Effect[] {
    return decide(this.state);
  }

  /** A function is given the very latest state, with what other processes have appended. */
  async record(fact: Fact | ((state: RunState) => Fact)): Promise<void> {
    const { journal, lease, remote } = this.parts;
    if (remote && typeof fact !== "function") await carry(this, remote, fact);
    const masked = (state: RunState) => withWordsMasked(typeof fact === "function" ? fact(state) : fact);
    return this.#update((view) =>
      atomically(journal.database, async (database) => {
        const next = await append(database, view, masked, lease);
        // Together, so that no crash leaves a round without its transcript, or has it paid for twice.
        const last = next.fresh.at(-1);
        if (last?.type === "round.ended") await shareFiles({ ...journal, database }, this.id, last.call);
        return next;
      }),
    );
  }

  /** Takes in what other processes have appended. */
  refresh(): Promise<void> {
    return this.#update(async (known) => {
      const view = await catchUp(this.parts.journal.database, known);
      // Only a lease's holder writes these, so this process was taken for dead. Its agent must not go on.
      if (view.fresh.some(({ type }) => /^run\./.test(type))) throw leaseLost(this.id);
      return view;
    });
  }

  /** For a write that nothing waits on. Its failure halts the run, and is the signal's reason. */
  inBackground(work: Promise<void>): void {
    work.catch((error) => this.#halt.abort(error));
  }

  /** The same, every `ms`. */
  poll(ms: number, look: () => Promise<void>): NodeJS.Timeout {
    return poll(ms, () => look().catch((error) => this.#halt.abort(error)));
  }

  warn(message: string): void {
    this.parts.listener({ type: "warning", message });
  }

  show(step: Activity["step"], text: string): void {
    const { open, iterations } = this.state;
    const [iteration, { costUsd }] = [open?.iteration ?? iterations, totalUsage(this.state)];
    this.parts.listener({ type: "activity", runId: this.id, step, text, iteration, costUsd });
  }

  #update(step: (view: View) => Promise<View>): Promise<void> {
    return this.#writing.run(async () => this.#see(await step(this.#view)));
  }

  #see(view: View): void {
    this.#view = view;
    for (const event of view.fresh) this.parts.listener(event);
    if (view.fresh.length > 0) {
      this.#changed.resolve();
      this.#changed = Promise.withResolvers();
    }
    if (view.state.stopRequested) this.#halt.abort(STOP_REQUESTED);
  }
}

export const STOP_REQUESTED = Symbol("stop requested");

/** Null if the work was cut off because a run was stopped. */
export const unlessStopped = <T>(run: Run, work: Promise<T>) =>
  work.catch((error) => (error === run.signal.reason || error === STOP_REQUESTED ? null : Promise.reject(error)));
