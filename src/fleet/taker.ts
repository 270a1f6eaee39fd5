/** A worker's side of errands: taking as many as it has room for, and giving their results. */

import { pause } from "../host/clock.js";
import { brokenEnvironment, errorData, explained } from "../host/errors.js";
import type { Journal } from "../journal/journal.js";
import { isAlive } from "../journal/lease.js";
import type { Database } from "../journal/schema.js";
import { atomically } from "../journal/transaction.js";
import type { Boss } from "./boss.js";
import { type Abilities, ableWorkers, canTake, type Needs } from "./roster.js";
import type { Reply } from "./sender.js";

const WORK_OPTIONS = { pollingIntervalSeconds: 0.5, notifyPollingIntervalSeconds: 1 };
const LOOK_EVERY_MS = 250;
const LET_OTHERS_FIRST_MS = 1_200;
/** An errand that ends every worker it meets must not go round the fleet for ever. */
const MOST_MISHAPS = 10;

export type Taken = {
  key: string;
  kind: string;
  needs: Needs;
  data: unknown;
  /** Aborts when the sender asks, when another worker has it now, or when this one is told to leave. */
  signal: AbortSignal;
  /** Throws unless the errand is still this worker's. It fences a write in the same transaction. */
  fence(transaction: Database): Promise<void>;
};

/** As a result: this worker cannot do it after all, and another should. */
export const GIVE_BACK = Symbol("give back");

export type TakerOptions = {
  journal: Journal;
  boss: Boss;
  owner: string;
  capacity: number;
  abilities(): Abilities;
  /** What it throws is a mishap, and the errand is tried again. */
  perform(errand: Taken): Promise<unknown>;
  log(line: string): void;
};

const LOST = () => brokenEnvironment("lease_lost", "Another worker has taken over this work.", "Nothing is needed.");

/**
 * pg-boss counts concurrency for each queue, and a worker's capacity is for all. So it has one subscription to a
 * queue while it has room, and each subscription ends with the one job that it brings.
 */
export class Taker {
  readonly #options: TakerOptions;
  readonly #queues = new Map<string, Needs>();
  readonly #subscriptions = new Map<string, Promise<string>>();
  /** By errand. Null until it is on record as ours. */
  readonly #atWork = new Map<string, AbortController | null>();
  /** The errands that have gone wrong here. */
  readonly #failed = new Set<string>();
  readonly #leaving = new AbortController();
  #isDraining = false;

  constructor(options: TakerOptions) {
    this.#options = options;
  }

  /** Resolves once it has been drained. */
  async serve(): Promise<void> {
    while (!this.#isDraining || this.#atWork.size > 0) {
      await this.#look();
      await pause(LOOK_EVERY_MS);
    }
  }

  /** Takes no more. With `now`, what it has is stopped and given back. */
  drain(now: boolean): void {
    this.#isDraining = true;
    if (now) this.#leaving.abort();
    this.#resubscribe();
  }

  async #look(): Promise<void> {
    const { journal, owner } = this.#options;
    const [held, known] = [[...this.#atWork], ["", ...this.#queues.keys()]];
    const rows = await journal.database
      .selectFrom("errands")
      .select(["id", "queue", "needs", "owner", "stop"])
      .where(({ eb, or }) => or([eb("owner", "=", owner), eb("queue", "not in", known)]))
      .execute();
    for (const { queue, needs } of rows) this.#queues.set(queue, JSON.parse(needs));
    for (const [id, stop] of held)
      if (!rows.some((row) => row.id === id && row.owner === owner && !row.stop)) stop?.abort();
    this.#resubscribe();
  }

  #resubscribe(): void {
    const { boss, capacity, abilities } = this.#options;
    const hasRoom = !this.#isDraining && this.#atWork.size < capacity;
    for (const [queue, needs] of this.#queues) {
      if (!hasRoom || !canTake(abilities(), needs)) this.#unsubscribe(queue);
      else if (!this.#subscriptions.has(queue)) {
        const subscription: Promise<string> = boss.work(queue, WORK_OPTIONS, async ([job]) => {
          if (this.#subscriptions.get(queue) === subscription) this.#unsubscribe(queue);
          if (job && !(await this.#receive(job.id, needs))) throw new Error("given back");
        });
        this.#subscriptions.set(queue, subscription);
      }
    }
  }

  #unsubscribe(queue: string): void {
    void this.#subscriptions.get(queue)?.then((id) => this.#options.boss.offWork(queue, { id, wait: false }));
    this.#subscriptions.delete(queue);
  }

  /** False if the job is to be delivered again. */
  async #receive(id: string, needs: Needs): Promise<boolean> {
    const hasRoom = !this.#isDraining && this.#atWork.size < this.#options.capacity;
    if (!hasRoom) return false;
    // pg-boss takes an outage for its holder's death. The job then goes round until the errand has a result.
    let verdict: "done" | "again" | "later" = "later";
    if (!this.#atWork.has(id)) {
      this.#atWork.set(id, null);
      this.#resubscribe();
      verdict = await this.#attempt(id, needs).finally(() => this.#atWork.delete(id));
    }
    this.#resubscribe();
    if (verdict === "later") await pause(LET_OTHERS_FIRST_MS);
    return verdict === "done";
  }

  async #attempt(id: string, needs: Needs): Promise<"done" | "again" | "later"> {
    const { journal, owner, perform, log } = this.#options;
    const row = await this.#take(id, needs);
    if (typeof row === "string") return row;
    const stop = new AbortController();
    this.#atWork.set(id, stop);
    if (row.stop) stop.abort();
    const ours = journal.database.updateTable("errands").where("id", "=", id).where("owner", "=", owner);
    const fence = async (transaction: Database) => {
      const held = transaction.selectFrom("errands").select("id").where("id", "=", id).where("owner", "=", owner);
      await held.executeTakeFirstOrThrow(LOST);
    };
    let reply: Reply;
    try {
      if (row.mishaps >= MOST_MISHAPS) {
        const message = `${row.mishaps} workers in a row were lost while they had this work.`;
        throw brokenEnvironment("workers_lost", message, "Look at their logs, and at what it does to a machine.");
      }
      const signal = AbortSignal.any([stop.signal, this.#leaving.signal]);
      const value = await perform({ key: row.key, kind: row.kind, needs, data: JSON.parse(row.data), signal, fence });
      if (value === GIVE_BACK || (this.#leaving.signal.aborted && !stop.signal.aborted)) {
        await ours.set({ owner: null }).execute();
        return "again";
      }
      reply = { value };
    } catch (error) {
      const trouble = errorData(error);
      log(`${row.key}: ${explained(error)}`);
      if (row.mishaps + 1 < MOST_MISHAPS) {
        this.#failed.add(id);
        await ours.set({ owner: null, mishaps: row.mishaps + 1 }).execute();
        return "later";
      }
      reply = { error: { ...trouble, message: `On the worker ${row.worker}: ${trouble.message}` } };
    }
    const { numUpdatedRows } = await ours.set({ result: JSON.stringify(reply) }).executeTakeFirstOrThrow();
    return numUpdatedRows > 0 ? "done" : "again";
  }

  #take(id: string, needs: Needs) {
    const { journal, owner, abilities } = this.#options;
    return atomically(journal.database, async (database) => {
      const row = await database.selectFrom("errands").selectAll().where("id", "=", id).executeTakeFirst();
      if (!row || row.result !== null) return "done";
      if (row.owner !== owner && (await isAlive({ ...journal, database }, row.owner))) return "later";
      if (this.#failed.has(id)) {
        // The fault may be this machine's, so every other has its try first.
        const able = await ableWorkers({ ...journal, database }, needs);
        const others = able.filter(({ name }) => name !== abilities().name);
        if (others.length >= row.mishaps || others.some(({ busy, capacity }) => busy >= capacity)) return "later";
      }
      const taken = { owner, worker: abilities().name, mishaps: row.mishaps + (row.owner ? 1 : 0) };
      await database
        .updateTable("errands")
        .set({ ...taken, taken_at: Date.now() })
        .where("id", "=", id)
        .execute();
      return { ...row, ...taken };
    });
  }
}
