/** A plan's items on the fleet. Workers drive each one until its work is accepted, and it lands here, through the one queue. */
import assert from "node:assert";
import { listSome } from "../../core/format.js";
import { STOPPED_ON_REQUEST } from "../../core/limits.js";
import type { RunSpec } from "../../core/spec.js";
import type { RunState } from "../../core/state.js";
import { ableWorkers, type Needs } from "../../fleet/roster.js";
import { Sender } from "../../fleet/sender.js";
import { Mutex } from "../../host/mutex.js";
import { releaseLease, takeLease } from "../../journal/lease.js";
import { append, catchUp, loadRun, type View } from "../../journal/log.js";
import { agentsNeededBy } from "../../workflows/relocate.js";
import type { Remote } from "../../workspace/remote.js";
import { keepOnBranch } from "../branch.js";
import { patienceOf } from "../carrier.js";
import type { Children, Placed, Spawned } from "../children.js";
import { unpackLuggage } from "../luggage.js";
import type { Run } from "../run.js";
import type { Brief } from "./copy.js";
import type { Worktrees } from "./slots.js";

const WARN_EVERY_MS = 600_000;

/** The data of an `item` errand. */
export type ItemErrand = Brief & { runId: string };

/** What it needs of the plan. */
type Plan = {
  brief(): Brief;
  shareTip(): Promise<void>;
  place(child: Spawned, spec: RunSpec): Promise<Placed>;
};

export class FleetItems {
  readonly #run: Run;
  readonly #remote: Remote;
  readonly #children: Children;
  readonly #worktrees: Worktrees;
  readonly #plan: Plan;
  readonly #sender: Sender;
  /** One item's worktree is readied while another lands, so two serve any number of workers. */
  readonly #lanes = [new Mutex(), new Mutex()] as const;
  #landings = 0;
  #warnedAt = 0;

  constructor(run: Run, children: Children, worktrees: Worktrees, plan: Plan) {
    assert(run.parts.remote);
    this.#run = run;
    this.#remote = run.parts.remote;
    this.#children = children;
    this.#worktrees = worktrees;
    this.#plan = plan;
    this.#sender = run.cleanUp.use(new Sender(run.parts.journal));
  }

  /** Takes a child to its end. With no `spec` it has ended, maybe while no process was here to collect its work. */
  async work(child: Spawned, spec: RunSpec | null): Promise<RunState> {
    const { queue } = this.#run.parts;
    try {
      let view = spec ? await this.#begin(child, spec) : (child.known ?? assert.fail("it never began"));
      // One that an earlier process sent is waited for, whatever has come of it.
      let isOut = await this.#sender.isOut(child.runId);
      while (isOut || !view.state.ending) {
        view = await (view.state.accepted && !isOut ? this.#land(child, view) : this.#sendAway(child, view));
        isOut = false;
      }
      if (view.state.spec.site?.worker) await this.#bringHome(view);
      return view.state;
    } finally {
      queue.leave(child.runId);
    }
  }

  async #begin(child: Spawned, spec: RunSpec): Promise<View> {
    const { listener } = this.#run.parts;
    const { runId, known } = child;
    if (known && (await this.#sender.isOut(runId))) {
      listener({ type: "run.resumed", spec: known.state.spec, runId, seq: known.seq, at: Date.now() });
      return known;
    }
    const { view } = await this.#children.claim(child, spec);
    for (const event of view.fresh) listener(event);
    return view;
  }

  async #sendAway({ key, runId }: Spawned, known: View): Promise<View> {
    const { journal, lease, listener } = this.#run.parts;
    let view = known;
    const follow = async () => {
      view = await catchUp(journal.database, view);
      for (const event of view.fresh) listener(event);
    };
    const stop = new AbortController();
    const signal = AbortSignal.any([this.#run.signal, stop.signal]);
    using _away = this.#children.whileAway(key, { stateOf: () => view.state, stop });
    const [needs] = await Promise.all([
      this.#needsOf(view.state),
      releaseLease(journal, runId, lease.owner),
      this.#plan.shareTip(),
    ]);
    const data: ItemErrand = { ...this.#plan.brief(), runId };
    const onUnserved = () => needs.worker !== undefined || this.#warnOfNoWorker(needs);
    await this.#sender.run({ key: runId, kind: "item", needs, data, runId }, { signal, onChange: follow, onUnserved });
    await follow();
    return signal.aborted && !view.state.ending && !view.state.accepted ? this.#close(view) : view;
  }

  /** An answer or a timer goes back to the worker that has the conversation, while that one is up. */
  async #needsOf({ spec, session, replies, timers }: RunState): Promise<Needs> {
    const needs = { project: this.#remote.project, agents: agentsNeededBy(spec) };
    const worker = session && (timers.length > 0 || replies.some(({ fresh }) => fresh)) && spec.site?.worker;
    const isUp = worker && (await ableWorkers(this.#run.parts.journal, needs)).some(({ name }) => name === worker);
    return isUp ? { ...needs, worker } : needs;
  }

  #warnOfNoWorker({ project, agents }: Needs): false {
    if (Date.now() - this.#warnedAt < WARN_EVERY_MS) return false;
    this.#warnedAt = Date.now();
    const message = `No worker that has ${project} and ${listSome(agents)} is up. Items wait for \`autoloop worker\`.`;
    this.#run.warn(message);
    return false;
  }

  /** It was stopped while no worker had it. */
  async #close(known: View): Promise<View> {
    const { journal, lease, listener } = this.#run.parts;
    const fact = { type: "run.ended", ending: STOPPED_ON_REQUEST, changes: null } as const;
    const view = await append(
      journal.database,
      { ...known, fresh: [] },
      fact,
      await takeLease(journal, known.runId, lease.owner),
    );
    for (const event of view.fresh) listener(event);
    return view;
  }

  async #land(child: Spawned, known: View): Promise<View> {
    const { journal, queue } = this.#run.parts;
    const { runId } = child;
    await this.#remote.fetch(runId, patienceOf(this.#run));
    using held = new DisposableStack();
    // One that has kept its turn must not wait behind those who wait for it.
    if (!queue.isHeldBy(runId)) held.defer(await this.#lanes[this.#landings++ % 2 === 0 ? 0 : 1].enter());
    const tree = held.use(this.#worktrees.borrow());
    const here = { ...child, known, slot: tree.slot };
    const placed = await this.#plan.place(here, known.state.spec);
    await unpackLuggage(journal, runId, placed.spec.root);
    await this.#children.drive(here, placed, ({ type }, { accepted }) => !accepted && type !== "end");
    await placed.workspace.anchor.flush();
    return loadRun(journal.database, runId);
  }

  /** Work that ended on a worker is kept here too. */
  async #bringHome({ runId, state }: View): Promise<void> {
    if (state.tree !== state.baseTree || state.merges > 0) await this.#remote.fetch(runId, patienceOf(this.#run));
    await unpackLuggage(this.#run.parts.journal, runId);
    await keepOnBranch(this.#run, state);
  }
}
