/** The one spawn effect: a run's children, on its lease's owner and its budget. */
import assert from "node:assert";
import type { Ending } from "../core/events.js";
import { childRunId } from "../core/graph-state.js";
import { countedUsd, moneyLeft, timeLeft } from "../core/limits.js";
import type { Limits, RunSpec } from "../core/spec.js";
import { isSuccess, type RunState, totalUsage } from "../core/state.js";
import { firstLease, takeLease } from "../journal/lease.js";
import { append, createRun, loadRunIfAny, type View } from "../journal/log.js";
import type { Workspace } from "../workspace/workspace.js";
import { drive, type HandsOver } from "./drive.js";
import { type Member, maySpend, Purse, spentBy } from "./purse.js";
import { type Parent, type Parts, Run, unlessStopped } from "./run.js";

const WATCH_MS = 100;

/** A child that is ready to be driven. */
export type Placed = { spec: RunSpec; workspace: Workspace } & Pick<Parts, "plan"> & Omit<Parent, "admit">;

/** `known` is null for one that has yet to begin. */
export type Spawned = { key: string; runId: string; slot: number; known: View | null };

type Work = (child: Spawned) => Promise<RunState | null>;

/** A child that another machine drives. */
export type Away = { stateOf(): RunState; stop: AbortController };

export async function passOnGuidance(parent: RunState, child: Run): Promise<void> {
  for (const text of parent.guidance) {
    if (!child.state.guidance.includes(text)) await child.record({ type: "guidance.added", text });
  }
}

const NEVER_BEGAN: Ending = {
  outcome: "stopped",
  stopReason: "interrupted",
  detail: "It was stopped before it began.",
};

export class Children {
  readonly #parent: Run;
  readonly #members = new Map<string, Member>();
  readonly #away = new Map<string, Away>();
  readonly #purse: Purse;
  readonly #onWatch: () => Promise<void>;
  #watch: NodeJS.Timeout | undefined;

  /** `onWatch` is called several times a second while any child is at work. */
  constructor(parent: Run, onWatch: () => Promise<void>) {
    this.#parent = parent;
    this.#purse = new Purse(parent, this.#members);
    this.#onWatch = onWatch;
  }

  /**
   * Has `work` take a child to its end. `wasIdle` means that it had nothing to do, and then it is given to `collect`.
   * `state` is null if it never began.
   */
  async spawn(key: string, work: Work, collect: Work = async ({ known }) => known?.state ?? null) {
    const parent = this.#parent;
    const child = parent.state.graph.children[key];
    assert(child);
    const runId = childRunId(parent.id, child);
    const known = await loadRunIfAny(parent.parts.journal.database, runId);
    const wasIdle = known?.state.ending && (isSuccess(known.state.ending) || known.state.questions.length > 0);
    const state = await unlessStopped(parent, (wasIdle ? collect : work)({ key, runId, slot: child.slot, known }));
    return { runId, state, wasIdle, ending: state?.ending ?? NEVER_BEGAN, spent: state ? spentBy(state) : child.spent };
  }

  /** A child may spend all that its parent has left; the purse keeps the sum within it. One that is resumed with its rounds used up gets `rounds` more. */
  limitsFor(own: Limits, rounds: number, known: RunState | null): Limits {
    const parent = this.#parent.state;
    const left = moneyLeft(parent);
    const had = known?.spec.limits.maxIterations ?? 0;
    const usedUp = !known || (known.iterations >= had && known.ending !== null && known.ending.outcome !== "waiting");
    return {
      ...own,
      // Merging again takes rounds, and the merges that failed may have used nearly all of them.
      maxIterations: had + (usedUp || known?.ending?.stopReason === "merge_failed" ? rounds : 0),
      maxCostUsd: left === null ? null : left + (known ? countedUsd(parent.spec, totalUsage(known)) : 0),
      maxRuntimeMs: timeLeft(parent) + (known?.workedMs ?? 0),
    };
  }

  stopWhere(isUnwanted: (key: string, child: RunState) => boolean): void {
    for (const [key, { run, stop }] of this.#members) if (isUnwanted(key, run.state)) stop.abort();
    for (const [key, { stateOf, stop }] of this.#away) if (isUnwanted(key, stateOf())) stop.abort();
  }

  /** Puts its start on record, or its going on, under this process's lease. */
  async claim({ runId, known }: Spawned, spec: RunSpec, how: "run.resumed" | "run.moved" = "run.resumed") {
    const { journal, lease: parentLease } = this.#parent.parts;
    const lease = known ? await takeLease(journal, runId, parentLease.owner) : firstLease(runId, parentLease.owner);
    const view = known
      ? await append(journal.database, known, { type: how, spec }, lease)
      : await createRun(journal.database, { type: "run.started", spec }, lease);
    return { lease, view };
  }

  /** With `handsOver`, it has come from another machine and may go back. */
  async drive(child: Spawned, { spec, workspace, plan, ...duties }: Placed, handsOver?: HandsOver) {
    const [parent, { key }] = [this.#parent, child];
    const { lease, view } = await this.claim(child, spec, handsOver && "run.moved");
    const run = new Run(view, {
      ...{ ...parent.parts, lease, workspace, plan },
      listener: (event) => {
        parent.parts.listener(event);
        if (maySpend(event)) this.#purse.charge(key);
      },
      parent: { ...duties, admit: (call) => this.#purse.admit(key, call) },
    });
    const stop = new AbortController();
    using _member = this.#attend(this.#members, key, { run, stop, admitted: 0 });
    try {
      await passOnGuidance(parent.state, run);
      await drive(run, AbortSignal.any([parent.signal, stop.signal]), handsOver);
      return run.state;
    } finally {
      workspace.checkpoints.close();
    }
  }

  whileAway(key: string, child: Away): Disposable {
    return this.#attend(this.#away, key, child);
  }

  #attend<T>(group: Map<string, T>, key: string, child: T): Disposable {
    group.set(key, child);
    this.#watch ??= this.#parent.poll(WATCH_MS, () => this.#look());
    return {
      [Symbol.dispose]: () => {
        group.delete(key);
        if (this.#members.size + this.#away.size === 0) this.#watch = void clearInterval(this.#watch);
      },
    };
  }

  async #look(): Promise<void> {
    await this.#onWatch();
    for (const { run } of this.#members.values()) await passOnGuidance(this.#parent.state, run);
  }
}
