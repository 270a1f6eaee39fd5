/** Seeing each claimed job to its end, here or on a worker. */
import { oneLine } from "../../core/format.js";
import { NO_RECEIPT } from "../../core/job.js";
import { pause } from "../../host/clock.js";
import { explain } from "../../host/errors.js";
import { atomically } from "../../journal/transaction.js";
import type { Out } from "../fleet/errands.js";
import type { Job, JobResult } from "../job.js";
import { conclude, nameOf, started } from "../settle.js";
import type { Step } from "../threads.js";
import { AFTER_ERROR_MS, type Dispatch, type Term } from "./dispatch.js";

type AtWork = { number: number; isOut: boolean };

/** The runner itself could not be loaded, as in the middle of an upgrade. The job must not keep its slot. */
const unreachable = (error: unknown): JobResult => ({
  ...{ outcome: "failed", failure: "passing", retryAt: null, text: explain(error).message, receipt: NO_RECEIPT },
  ...{ runId: null, ending: null, usage: null, costIsEstimate: false, session: null, branch: null },
});

export class JobsAtWork {
  readonly #hub: Dispatch;
  readonly #atWork = new Map<AbortController, AtWork>();

  constructor(hub: Dispatch) {
    this.#hub = hub;
  }

  get isIdle(): boolean {
    return this.#atWork.size === 0;
  }

  stop(which: (job: AtWork) => boolean): void {
    for (const [stop, job] of this.#atWork) if (which(job)) stop.abort();
  }

  start(job: Job, term: Term): Promise<void> {
    const { number, attempt, claimedAt, rule, posting } = job;
    if (!posting?.worker) return this.#run(job, term);
    return this.see({ number, attempt, claimedAt, rule: rule.name, worker: posting.worker, job }, term);
  }

  async #tellStart(job: Job) {
    const { attempt, posting, rule, context } = job;
    const { showCards, log } = this.#hub.options;
    if (rule.approve || context.answers.length > 0) await showCards();
    const where = posting?.worker ? ` on ${posting.worker}` : "";
    log(`${nameOf(job)} started${where}${attempt > 1 ? `, attempt ${attempt}` : ""}.`);
  }

  async #run(job: Job, { end }: Term) {
    const { journal, runJob, signal, log } = this.#hub.options;
    const stop = new AbortController();
    if (signal.aborted || end.signal.aborted) stop.abort();
    this.#atWork.set(stop, { number: job.number, isOut: false });
    await this.#tellStart(job);
    const onRun = (runId: string, transaction = journal.database) =>
      atomically(transaction, (database) => started({ database, now: Date.now() }, job, runId));
    const result = await runJob(job, { signal: stop.signal, onRun }).catch(unreachable);
    this.#atWork.delete(stop);
    const isCutOff = signal.aborted || end.signal.aborted;
    log(await this.#insist((step) => conclude(step, job, result, isCutOff)));
  }

  /** Waits for a job that is with a worker, and takes it back if that worker is lost. */
  async see(out: Out, { end, out: jobs }: Term): Promise<void> {
    if (!jobs) return;
    const { log } = this.#hub.options;
    const stop = new AbortController();
    this.#atWork.set(stop, { number: out.number, isOut: true });
    if (out.job) await this.#tellStart(out.job);
    let why = `The worker ${out.worker} was lost`;
    const said = await jobs.see(out, stop.signal).catch((error) => {
      why = `It could not be done by the worker ${out.worker} (${oneLine(explain(error).message, 300)})`;
      return pause(AFTER_ERROR_MS);
    });
    this.#atWork.delete(stop);
    if (said) log(said);
    if (end.signal.aborted) return;
    const takeBack = async (step: Step) => (await this.#hub.leads(step.database)) && jobs.takeBack(step, out, why);
    if (await this.#insist(takeBack)) log(`Round ${out.number} of ${out.rule} is taken back. ${why}.`);
  }

  /** A result is not dropped for a full disk. If the hub stops first, the next one takes the job up again. */
  async #insist<T>(work: (step: Step) => Promise<T>): Promise<T> {
    const { signal, log } = this.#hub.options;
    for (;;) {
      try {
        return await this.#hub.commit(work, () => true);
      } catch (error) {
        if (signal.aborted) throw error;
        log(explain(error).message);
        await pause(AFTER_ERROR_MS);
      }
    }
  }
}
