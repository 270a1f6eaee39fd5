/** The running dispatcher. Every decision is a step over the journal; this file only says when to take one. */
import { statSync } from "node:fs";
import { oneLine } from "../core/format.js";
import { NO_RECEIPT } from "../core/job.js";
import { pause, sleepUntil, uptimeMs } from "../host/clock.js";
import { explain } from "../host/errors.js";
import { orElse } from "../host/files.js";
import { learnSecrets } from "../host/secrets.js";
import type { Journal } from "../journal/journal.js";
import { changeMark } from "../journal/revision.js";
import { atomically } from "../journal/transaction.js";
import { claim } from "./claim.js";
import { advance, nextDueAt } from "./clockwork.js";
import { readHubConfig, rulesPath } from "./config.js";
import { isStopping } from "./endings.js";
import { type Arrival, type Ingested, route } from "./ingest.js";
import type { Incoming, Job, JobResult, RunJob } from "./job.js";
import { alert } from "./notices.js";
import { lockHub } from "./presence.js";
import { readRules } from "./rules/file.js";
import type { Rules } from "./rules/rules.js";
import { adoptRules, reportBrokenRules, storedRules } from "./rules/stored.js";
import { putBack, recover, settle, started } from "./settle.js";
import { dueRuns } from "./sleepers.js";
import { claimedJobs, type Step } from "./threads.js";

const MOST_GATHERING_TURNS = 8;
const LOOK_EVERY_MS = 50;
const RULES_EVERY_MS = 250;
const PRUNE_EVERY_MS = 3_600_000;
const AFTER_ERROR_MS = 1_000;
const AFTER_BUSY_MS = 15_000;

export type HubOptions = {
  journal: Journal;
  env: NodeJS.ProcessEnv;
  runJob: RunJob;
  /** Goes on with a foreground run until it ends or parks again. */
  wakeRun(runId: string, signal: AbortSignal): Promise<unknown>;
  /** Forgets what is too old to keep. It is called once an hour. */
  prune?(signal: AbortSignal): Promise<unknown>;
  /** A line may hold an agent's words. */
  log(line: string): void;
  signal: AbortSignal;
  clock?: () => number;
};

export type Hub = {
  readonly rules: Rules;
  /** Resolves once the events are on disk. Calls that arrive together share a commit. */
  ingest(source: string, events: Incoming[]): Promise<Ingested[]>;
  /** Says that this process has written to the journal. */
  poke(): void;
  /** Resolves at the next change. Take it before reading, so that none slips between. */
  readonly changed: Promise<void>;
  /** Resolves after `signal`, once running jobs are back in the queue. */
  readonly done: Promise<void>;
};

/** Rejects if another hub has this home, or if there have never been good rules. */
export async function startHub(options: HubOptions): Promise<Hub> {
  const { capacity } = readHubConfig(options.env);
  learnSecrets(options.env);
  const lock = await lockHub(options.journal.home);
  try {
    const dispatcher = new Dispatcher(options, capacity);
    await dispatcher.open(lock);
    return dispatcher;
  } catch (error) {
    lock.release();
    throw error;
  }
}

/** The runner itself could not be loaded, as in the middle of an upgrade. The job must not keep its slot. */
const unreachable = (error: unknown): JobResult => ({
  ...{ outcome: "failed", failure: "passing", retryAt: null, text: explain(error).message, receipt: NO_RECEIPT },
  ...{ runId: null, ending: null, usage: null, costIsEstimate: false, session: null, branch: null },
});

/** Resolves at the first turn of the event loop that adds nothing, or after a few. */
async function gathered(arrivals: Arrival[]): Promise<void> {
  for (let turn = 0, known = -1; turn < MOST_GATHERING_TURNS && known < arrivals.length; turn++) {
    known = arrivals.length;
    await new Promise(setImmediate);
  }
}

class Dispatcher implements Hub {
  rules!: Rules;
  done!: Promise<void>;
  readonly #options: HubOptions;
  readonly #capacity: number;
  readonly #now: () => number;
  /** All that must end before the hub does. */
  readonly #tasks = new Set<Promise<unknown>>();
  readonly #atWork = new Map<number, AbortController>();
  /** Foreground runs that the hub is driving, or that it could not move on from this event. */
  readonly #woken = new Map<string, number | "driving">();
  #group: { arrivals: Arrival[]; stored: Promise<Ingested[]> } | null = null;
  #change = Promise.withResolvers<void>();
  #nudge = () => {};
  #isPoked = false;
  #rulesStamp: string | undefined;
  #suspect: string | undefined;

  constructor(options: HubOptions, capacity: number) {
    this.#options = options;
    this.#capacity = capacity;
    this.#now = options.clock ?? Date.now;
  }

  get changed() {
    return this.#change.promise;
  }

  async open(lock: { release(): void }) {
    await this.#reload();
    await this.#commit(recover);
    this.#options.signal.addEventListener("abort", () => this.poke(), { once: true });
    this.done = this.#watch().finally(() => lock.release());
  }

  poke() {
    this.#isPoked = true;
    this.#nudge();
  }

  ingest(source: string, events: Incoming[]) {
    this.#group ??= this.#openGroup();
    const { arrivals, stored } = this.#group;
    const from = arrivals.length;
    for (const event of events) arrivals.push({ source, event });
    return stored.then((replies) => replies.slice(from, from + events.length));
  }

  /** A commit blocks the thread, so the requests that came during one are all read before the next. */
  #openGroup() {
    const arrivals: Arrival[] = [];
    const stored = gathered(arrivals).then(() => {
      this.#group = null;
      const startsWork = (replies: Ingested[]) => replies.some(({ routed, duplicate }) => routed[0] && !duplicate);
      return this.#commit((step) => route(step, arrivals), startsWork);
    });
    this.#track(stored.catch(() => {}));
    return { arrivals, stored };
  }

  /** One transaction: `work`, and the claims that it makes possible. Jobs start only once it is on disk. */
  async #commit<T>(work: (step: Step) => Promise<T>, mayClaim: (result: T) => boolean = () => false): Promise<T> {
    const { journal, signal } = this.#options;
    const [result, jobs] = await atomically(journal.database, async (database) => {
      const step = { database, rules: this.rules, now: this.#now() };
      const result = await work(step);
      return [result, mayClaim(result) && !signal.aborted ? await claim(step, this.#capacity) : []] as const;
    });
    for (const job of jobs) this.#track(this.#run(job));
    this.#change.resolve();
    this.#change = Promise.withResolvers();
    return result;
  }

  async #watch() {
    const { journal, signal, prune } = this.#options;
    let [seen, dueAt, rulesAt, prunedAt] = ["", 0, uptimeMs(), uptimeMs() - PRUNE_EVERY_MS + 60_000];
    while (!signal.aborted) {
      let restMs = LOOK_EVERY_MS;
      try {
        if (uptimeMs() - rulesAt >= RULES_EVERY_MS) {
          rulesAt = uptimeMs();
          await this.#reload();
        }
        if (prune && uptimeMs() - prunedAt >= PRUNE_EVERY_MS) {
          prunedAt = uptimeMs();
          this.#track(prune(signal));
        }
        const mark = await changeMark(journal);
        if (mark !== seen || this.#isPoked || this.#now() >= dueAt) {
          this.#isPoked = false;
          dueAt = await this.#sweep();
          seen = mark;
        }
      } catch (error) {
        this.#complain(error);
        restMs = AFTER_ERROR_MS;
      }
      if (!this.#isPoked) await this.#rest(restMs);
    }
    for (const stop of this.#atWork.values()) stop.abort();
    while (this.#tasks.size > 0) await Promise.all(this.#tasks);
    this.#change.resolve();
  }

  #rest(ms: number) {
    return new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, ms);
      this.#nudge = () => {
        clearTimeout(timer);
        setImmediate(resolve);
      };
    });
  }

  /** Resolves to when the next is due. */
  async #sweep(): Promise<number> {
    const { journal, signal } = this.#options;
    const now = this.#now();
    await this.#commit(advance, () => true);
    for (const job of await claimedJobs(journal.database)) if (isStopping(job)) this.#atWork.get(job.id)?.abort();
    const due = await dueRuns(journal, now);
    for (const [runId, mark] of this.#woken) if (mark !== "driving" && !due.has(runId)) this.#woken.delete(runId);
    for (const [runId, seq] of due) {
      const earlier = this.#woken.get(runId);
      if (earlier !== "driving" && earlier !== seq && !signal.aborted) this.#track(this.#wake(runId, seq));
    }
    return nextDueAt({ database: journal.database, now });
  }

  async #reload() {
    const { journal, env, log } = this.#options;
    const file = rulesPath(env);
    const stamp = orElse("", () => {
      const { ino, size, ctimeNs } = statSync(file, { bigint: true });
      return `${file} ${ino} ${size} ${ctimeNs}`;
    });
    const isFirst = this.#rulesStamp === undefined;
    if (stamp === this.#rulesStamp) return;
    let read: ReturnType<typeof readRules>;
    try {
      read = readRules(file, env);
    } catch (error) {
      // An editor may be half way through saving, so a fault counts only when the same file shows it twice.
      if (!isFirst && this.#suspect !== stamp) {
        this.#suspect = stamp;
        return;
      }
      const lastGood = await storedRules(journal.database);
      if (!lastGood) throw error;
      this.rules = lastGood;
      await this.#commit((step) => reportBrokenRules(step, explain(error)));
      log(`${explain(error).message}\nThe last good rules are still running.`);
      this.#rulesStamp = stamp;
      return;
    }
    await this.#commit((step) => adoptRules(step, read.rules));
    [this.rules, this.#rulesStamp, this.#suspect] = [read.rules, stamp, undefined];
    if (!isFirst) log(`Reloaded ${file}.`);
    for (const warning of read.warnings) log(warning);
  }

  async #run(job: Job) {
    const { journal, runJob, signal, log } = this.#options;
    const stop = new AbortController();
    if (signal.aborted) stop.abort();
    this.#atWork.set(job.number, stop);
    const name = `Round ${job.number} of ${job.rule.name}`;
    log(`${name} started${job.attempt > 1 ? `, attempt ${job.attempt}` : ""}.`);
    const onRun = (runId: string, transaction = journal.database) =>
      atomically(transaction, (database) => started({ database, now: this.#now() }, job.number, runId));
    const result = await runJob(job, { signal: stop.signal, onRun }).catch(unreachable);
    this.#atWork.delete(job.number);
    const isCutOff = signal.aborted && result.outcome === "cancelled";
    // A result is not dropped for a full disk. If the hub stops first, the next one takes the job up again.
    for (let isSettled = false; !isSettled; ) {
      try {
        await this.#commit(
          (step) => (isCutOff ? putBack : settle)(step, job, result),
          () => true,
        );
        isSettled = true;
      } catch (error) {
        if (signal.aborted) throw error;
        this.#complain(error);
        await pause(AFTER_ERROR_MS);
      }
    }
    log(isCutOff ? `${name} is back in the queue.` : `${name}: ${result.outcome}. ${oneLine(result.text, 200)}`);
  }

  async #wake(runId: string, seq: number) {
    const { wakeRun, signal, log } = this.#options;
    let isBusy = false;
    this.#woken.set(runId, "driving");
    log(`Going on with run ${runId}.`);
    try {
      await wakeRun(runId, signal);
    } catch (error) {
      const { code, message, next } = explain(error);
      isBusy = code === "run_busy" || code === "checkout_busy";
      if (isBusy) return await sleepUntil(Date.now() + AFTER_BUSY_MS, signal);
      const text = `${message} ${next}\n\n\`autoloop resume ${runId}\` goes on with it.`;
      await this.#commit((step) =>
        alert(step, { key: `run:${runId}`, title: `Run ${runId} could not be woken`, text }),
      );
    } finally {
      if (isBusy) this.#woken.delete(runId);
      else this.#woken.set(runId, seq);
      this.poke();
    }
  }

  #track(task: Promise<unknown>) {
    const tracked = task.catch((error) => this.#complain(error)).finally(() => this.#tasks.delete(tracked));
    this.#tasks.add(tracked);
  }

  #complain(error: unknown) {
    this.#options.log(explain(error).message);
  }
}
