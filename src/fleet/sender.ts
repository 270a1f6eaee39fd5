/** Handing work to workers, and waiting for what comes of it. */

import assert from "node:assert";
import { hash, randomUUID } from "node:crypto";
import { pause } from "../host/clock.js";
import { type ErrorData, errorFrom } from "../host/errors.js";
import type { Journal } from "../journal/journal.js";
import { isAlive } from "../journal/lease.js";
import { atomically } from "../journal/transaction.js";
import type { Boss } from "./boss.js";
import { patiently } from "./patience.js";
import { ableWorkers, type Needs } from "./roster.js";

const LOOK_EVERY_MS = 40;
const ROLL_CALL_EVERY_MS = 1_000;

/** `key` names the work: while an errand has it, sending again only waits for that one. */
export type Errand = { key: string; kind: string; needs: Needs; data: unknown; runId?: string };

export type Reply = { value: unknown } | { error: ErrorData } | null;

export type Watch = {
  /** Asks its worker to stop. */
  signal: AbortSignal;
  /** Called when a worker takes it or lets it go, and when its run has a new event. */
  onChange?(): Promise<void> | void;
  /** Called about once a second while nobody has it and no worker could. Returning true takes it back. */
  onUnserved?(): boolean;
};

type Waiter = Watch & { needs: Needs; seen: string; done: PromiseWithResolvers<Reply> };

const queueOf = ({ project, agents, worker }: Needs) =>
  `autoloop-${hash("sha1", JSON.stringify(worker ?? [project, agents.toSorted()])).slice(0, 20)}`;

/** One query watches all of its errands. */
export class Sender implements AsyncDisposable {
  readonly #journal: Journal;
  readonly #queues = new Map<string, Promise<void>>();
  readonly #waiters = new Map<string, Waiter>();
  #boss: Promise<Boss> | undefined;
  #watching: Promise<void> | null = null;
  readonly #sending = new Set<Promise<string>>();
  #isClosed = false;

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  async isOut(key: string): Promise<boolean> {
    const errand = this.#journal.database.selectFrom("errands").select("id").where("key", "=", key);
    return (await errand.executeTakeFirst()) !== undefined;
  }

  /** Resolves to the worker's result, or to null if it was taken back with none. Rejects with the worker's error. */
  async run<T>(errand: Errand, watch: Watch): Promise<T | null> {
    const waiter = { ...watch, needs: errand.needs, seen: "", done: Promise.withResolvers<Reply>() };
    if (this.#isClosed) return null;
    const sending = this.#send(errand);
    this.#sending.add(sending);
    const id = await sending.finally(() => this.#sending.delete(sending));
    if (this.#isClosed) return null;
    this.#waiters.set(id, waiter);
    this.#watching ??= this.#watch();
    const reply = await waiter.done.promise;
    if (!reply || "value" in reply) return (reply?.value ?? null) as T | null;
    throw errorFrom(reply.error);
  }

  /** Stops waiting, and leaves the errands with their workers, for a later sender to take up. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#isClosed = true;
    for (const id of this.#waiters.keys()) this.#settle(id, null);
    await Promise.allSettled([this.#watching, ...this.#sending]);
    await (await this.#boss?.catch(() => null))?.stop({ graceful: false });
  }

  async #send({ key, kind, needs, data, runId }: Errand): Promise<string> {
    const { server, database } = this.#journal;
    assert(server);
    const { startBoss, makeQueue, sendWithin } = await import("./boss.js");
    const queue = queueOf(needs);
    // A failure is forgotten, or it would be that of every later errand too.
    this.#boss ??= patiently(this.#journal, () => startBoss(server, "sender")).catch((error) => {
      this.#boss = undefined;
      throw error;
    });
    const boss = await this.#boss;
    const made = this.#queues.get(queue) ?? patiently(this.#journal, () => makeQueue(boss, queue));
    this.#queues.set(queue, made);
    await made.catch((error) => {
      this.#queues.delete(queue);
      throw error;
    });
    const json = { needs: JSON.stringify(needs), data: JSON.stringify(data) };
    const row = { id: randomUUID(), key, kind, run_id: runId, queue, ...json };
    return patiently(this.#journal, () =>
      atomically(database, async (transaction) => {
        const { id } = await transaction
          .insertInto("errands")
          .values({ ...row, sent_at: Date.now() })
          .onConflict((conflict) => conflict.column("key").doUpdateSet({ key }))
          .returning("id")
          .executeTakeFirstOrThrow();
        if (id === row.id) await sendWithin(boss, transaction, queue, id);
        return id;
      }),
    );
  }

  async #watch(): Promise<void> {
    for (let calledAt = Date.now(); this.#waiters.size > 0; ) {
      await pause(LOOK_EVERY_MS);
      const isRollCall = Date.now() - calledAt >= ROLL_CALL_EVERY_MS;
      if (isRollCall) calledAt = Date.now();
      await this.#look(isRollCall).catch((error) => {
        for (const { done } of this.#waiters.values()) done.reject(error);
        this.#waiters.clear();
      });
    }
    this.#watching = null;
  }

  async #look(isRollCall: boolean): Promise<void> {
    const { database } = this.#journal;
    const waiters = [...this.#waiters];
    if (waiters.length === 0) return;
    const rows = await database
      .selectFrom("errands")
      .leftJoin("runs", "runs.id", "errands.run_id")
      .select(["errands.id", "owner", "stop", "result", "seq"])
      .where("errands.id", "in", [...this.#waiters.keys()])
      .execute();
    const byId = new Map(rows.map((row) => [row.id, row]));
    for (const [id, waiter] of waiters) {
      const row = byId.get(id);
      if (!row) {
        this.#settle(id, null);
        continue;
      }
      const { owner, stop, result, seq } = row;
      const removal = database.deleteFrom("errands").where("id", "=", id);
      if (waiter.seen !== `${owner} ${seq}`) await waiter.onChange?.();
      waiter.seen = `${owner} ${seq}`;
      if (result !== null) {
        await removal.execute();
        this.#settle(id, JSON.parse(result));
        continue;
      }
      const isStopping = waiter.signal.aborted;
      if (isStopping && !stop) await database.updateTable("errands").set({ stop: 1 }).where("id", "=", id).execute();
      if (!(isRollCall || (isStopping && !owner)) || (await isAlive(this.#journal, owner))) continue;
      const isUnserved = async () => (await ableWorkers(this.#journal, waiter.needs)).length === 0;
      if (!isStopping && !((await isUnserved()) && waiter.onUnserved?.())) continue;
      // A worker may take it or finish it in this very moment. The next look finds it gone, or not.
      await removal
        .where("owner", owner ? "=" : "is", owner)
        .where("result", "is", null)
        .execute();
    }
  }

  #settle(id: string, reply: Reply): void {
    this.#waiters.get(id)?.done.resolve(reply);
    this.#waiters.delete(id);
  }
}
