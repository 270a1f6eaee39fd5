/** The jobs that are with workers. A worker settles its job itself, so the job outlasts the hub that sent it. */
import { Sender } from "../../fleet/sender.js";
import type { Journal } from "../../journal/journal.js";
import type { Database } from "../../journal/schema.js";
import type { Claim, Job } from "../job.js";
import { cutOff, stillClaimed } from "../settle.js";
import { claimedJobs, type Step } from "../threads.js";

/** A claim that is with a worker. One that an earlier leader sent has no `job`. */
export type Out = Claim & { rule: string; worker: string; job: Job | null };

const KIND = "job";

const keyOf = ({ number, claimedAt }: Pick<Claim, "number" | "claimedAt">) => `job:${number}:${claimedAt}`;

const errands = (database: Database) => database.deleteFrom("errands").where("kind", "=", KIND);

export class JobsOut implements AsyncDisposable {
  readonly #sender: Sender;

  constructor(journal: Journal) {
    this.#sender = new Sender(journal);
  }

  /** What earlier leaders sent, and is not settled yet. */
  async inherited({ database }: Step): Promise<Out[]> {
    const sent = await database.selectFrom("errands").select("key").where("kind", "=", KIND).execute();
    const keys = new Set(sent.map(({ key }) => key));
    const out = (await claimedJobs(database))
      .flatMap(({ id, attempts, claimed_at, rule, worker }) =>
        worker ? { number: id, attempt: attempts, claimedAt: claimed_at ?? 0, rule, worker, job: null } : [],
      )
      .filter((claim) => keys.delete(keyOf(claim)));
    for (const key of keys) await errands(database).where("key", "=", key).execute();
    return out;
  }

  /** Resolves to the worker's word on it, or to null once the worker is gone. `signal` asks the worker to stop. */
  see(out: Out, signal: AbortSignal): Promise<string | null> {
    const needs = { project: null, agents: [], worker: out.worker };
    return this.#sender.run({ key: keyOf(out), kind: KIND, needs, data: out.job }, { signal, onUnserved: () => true });
  }

  /** Puts the job back in the queue, unless its worker has settled it. Resolves to whether it did. */
  async takeBack(step: Step, out: Out, why: string): Promise<boolean> {
    const job = await stillClaimed(step.database, out);
    if (!job) return false;
    // If the worker is still there after all, this stops it.
    await errands(step.database).where("key", "=", keyOf(out)).execute();
    await cutOff(step, job, why);
    return true;
  }

  /** The workers carry on, and the next leader inherits. */
  [Symbol.asyncDispose]() {
    return this.#sender[Symbol.asyncDispose]();
  }
}
