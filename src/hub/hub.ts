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
import type { JobsOut, Out } from "./fleet/errands.js";
import type { Member } from "./fleet/member.js";
import { type Arrival, type Ingested, route } from "./ingest.js";
import type { Incoming, Job, JobResult, RunJob } from "./job.js";
import { alert } from "./notices.js";
import { lockHub } from "./presence.js";
import { readRules } from "./rules/file.js";
import type { Rules } from "./rules/rules.js";
import { adoptRules, reportBrokenRules, storedRules } from "./rules/stored.js";
import { conclude, nameOf, recover, started } from "./settle.js";
import { dueRuns } from "./sleepers.js";
import { claimedJobs, ruleStates, type Step } from "./threads.js";

const MOST_GATHERING_TURNS = 8;
const LOOK_EVERY_MS = 50;
const RULES_EVERY_MS = 250;
const PRUNE_EVERY_MS = 3_600_000;
/** A worker that comes, goes or finishes other work logs no fact. */
const ROLL_CALL_EVERY_MS = 500;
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
  /** Set while it leads, as the only hub of a journal always does. It aborts when that ends. */
  readonly term: AbortSignal | undefined;
  /** Whether it still leads at this very moment, which a hub that was frozen cannot tell from `term`. */
  leads(): Promise<boolean>;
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
  const { journal, env } = options;
  const config = readHubConfig(env);
  learnSecrets(env);
  const lock = await lockHub(journal.home);
  let fleet: Member | undefined;
  const leave = () => Promise.resolve(fleet?.leave()).finally(() => lock.release());
  try {
    if (journal.url) fleet = await (await import("./fleet/member.js")).joinFleet(journal, config, env);
    const dispatcher = new Dispatcher(options, config.capacity, fleet);
    await dispatcher.open(leave);
    return dispatcher;
  } catch (error) {
    await leave();
    throw error;
  }
}

/** A hub's time as the leader. */
type Term = { end: AbortController; out: JobsOut | undefined };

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
  readonly #fleet: Member | undefined;
  readonly #now: () => number;
  /** All that must end before the hub does. */
  readonly #tasks = new Set<Promise<unknown>>();
  readonly #atWork = new Map<AbortController, { number: number; isOut: boolean }>();
  /** Foreground runs that the hub is driving, or that it could not move on from this event. */
  readonly #woken = new Map<string, number | "driving">();
  #group: { arrivals: Arrival[]; stored: Promise<Ingested[]> } | null = null;
  #change = Promise.withResolvers<void>();
  #nudge = () => {};
  #isPoked = false;
  #rulesStamp: string | undefined;
  #suspect: string | undefined;
  #term: Term | undefined;
  #following: string | undefined;

  constructor(options: HubOptions, capacity: number, fleet: Member | undefined) {
    this.#fleet = fleet;
    this.#options = options;
    this.#capacity = capacity;
    this.#now = options.clock ?? Date.now;
  }

  get changed() {
    return this.#change.promise;
  }

  get term() {
    return this.#term?.end.signal;
  }

  async leads(database = this.#options.journal.database) {
    return (await this.#fleet?.leads(database)) ?? true;
  }

  async open(leave: () => Promise<void>) {
    await this.#attend();
    this.#options.signal.addEventListener("abort", () => this.poke(), { once: true });
    this.done = this.#watch().finally(leave);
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
    const term = this.#term;
    const [result, jobs] = await atomically(journal.database, async (database) => {
      const step = { database, rules: this.rules, now: this.#now() };
      const result = await work(step);
      const claims = term && term === this.#term && mayClaim(result) && !signal.aborted && (await this.leads(database));
      return [result, claims ? await claim(step, this.#capacity, this.#fleet?.placer) : []] as const;
    });
    if (term) for (const job of jobs) this.#track(this.#start(job, term));
    this.#announce();
    return result;
  }

  #announce() {
    this.#change.resolve();
    this.#change = Promise.withResolvers();
  }

  /** The same, for what only the leader may do. In any other hub it does nothing. */
  #decide<T>(work: (step: Step) => Promise<T>, mayClaim?: () => boolean): Promise<T | undefined> {
    return this.#commit(async (step) => ((await this.leads(step.database)) ? work(step) : undefined), mayClaim);
  }

  /** Reads the rules again if it leads. Otherwise it takes the lead if that is free, or follows whoever has it. */
  async #attend() {
    const { log } = this.#options;
    if (this.#term && (await this.leads())) return this.#reload();
    this.#stepDown();
    if (this.#atWork.size > 0) return;
    const leader = await this.#fleet?.stand();
    if (leader) return this.#follow(leader);
    this.#rulesStamp = undefined;
    await this.#reload();
    const term = { end: new AbortController(), out: this.#fleet?.jobsOut() };
    const inherited = await this.#decide(async (step) => {
      const out = (await term.out?.inherited(step)) ?? [];
      await recover(step, out);
      return out;
    });
    if (!inherited) return;
    [this.#term, this.#following] = [term, undefined];
    if (this.#fleet) log("This hub leads.");
    for (const out of inherited) this.#track(this.#see(out, term));
    this.poke();
  }

  /** Its own jobs are stopped. Those that workers have go on. */
  #stepDown() {
    if (!this.#term) return;
    const { end, out } = this.#term;
    this.#term = undefined;
    end.abort();
    if (out) this.#track(out[Symbol.asyncDispose]());
    for (const [stop, { isOut }] of this.#atWork) if (!isOut) stop.abort();
  }

  /** An event is routed by the leader's rules, whichever hub it comes to. */
  async #follow(leader: string) {
    const { journal, env, log } = this.#options;
    const own = () => readRules(rulesPath(env), env).rules;
    this.rules = (await storedRules(journal.database)) ?? own();
    const following = `${leader} ${this.rules.version}`;
    if (following === this.#following) return;
    this.#following = following;
    log(`The hub on ${leader} leads. This one takes events, and stands by.`);
    if (orElse(null, own)?.version !== this.rules.version)
      log(`${rulesPath(env)} differs from the leader's rules, and would replace them if this hub came to lead.`);
  }

  async #watch() {
    const { journal, signal, prune } = this.#options;
    let [seen, dueAt, rulesAt, prunedAt] = ["", 0, uptimeMs(), uptimeMs() - PRUNE_EVERY_MS + 60_000];
    while (!signal.aborted) {
      let restMs = LOOK_EVERY_MS;
      try {
        if (uptimeMs() - rulesAt >= RULES_EVERY_MS) {
          rulesAt = uptimeMs();
          await this.#attend();
        }
        if (prune && this.#term && uptimeMs() - prunedAt >= PRUNE_EVERY_MS) {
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
    this.#stepDown();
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
    if (this.#term) await this.#decide(advance, () => true);
    else this.#announce();
    const stopping = (await claimedJobs(journal.database)).filter(isStopping).map(({ id }) => id);
    for (const [stop, { number }] of this.#atWork) if (stopping.includes(number)) stop.abort();
    const due = await dueRuns(journal, now);
    for (const [runId, mark] of this.#woken) if (mark !== "driving" && !due.has(runId)) this.#woken.delete(runId);
    for (const [runId, seq] of due) {
      const earlier = this.#woken.get(runId);
      if (earlier !== "driving" && earlier !== seq && !signal.aborted) this.#track(this.#wake(runId, seq));
    }
    const dueAt = await nextDueAt({ database: journal.database, now });
    const awaitsRoom =
      this.#fleet && this.#term && [...(await ruleStates(journal.database)).values()].some(({ queued }) => queued);
    return awaitsRoom ? Math.min(dueAt, now + ROLL_CALL_EVERY_MS) : dueAt;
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
      await this.#fleet?.learn(lastGood);
      await this.#decide((step) => reportBrokenRules(step, explain(error)));
      log(`${explain(error).message}\nThe last good rules are still running.`);
      this.#rulesStamp = stamp;
      return;
    }
    await this.#fleet?.learn(read.rules);
    await this.#decide((step) => adoptRules(step, read.rules));
    [this.rules, this.#rulesStamp, this.#suspect] = [read.rules, stamp, undefined];
    if (!isFirst) log(`Reloaded ${file}.`);
    for (const warning of read.warnings) log(warning);
  }

  #start(job: Job, term: Term) {
    const { number, attempt, claimedAt, rule, posting } = job;
    const where = posting?.worker ? ` on ${posting.worker}` : "";
    this.#options.log(`${nameOf(job)} started${where}${attempt > 1 ? `, attempt ${attempt}` : ""}.`);
    if (!posting?.worker) return this.#run(job, term);
    return this.#see({ number, attempt, claimedAt, rule: rule.name, worker: posting.worker, job }, term);
  }

  async #run(job: Job, { end }: Term) {
    const { journal, runJob, signal, log } = this.#options;
    const stop = new AbortController();
    if (signal.aborted || end.signal.aborted) stop.abort();
    this.#atWork.set(stop, { number: job.number, isOut: false });
    const onRun = (runId: string, transaction = journal.database) =>
      atomically(transaction, (database) => started({ database, now: this.#now() }, job, runId));
    const result = await runJob(job, { signal: stop.signal, onRun }).catch(unreachable);
    this.#atWork.delete(stop);
    const isCutOff = signal.aborted || end.signal.aborted;
    log(await this.#insist((step) => conclude(step, job, result, isCutOff)));
  }

  /** Waits for a job that is with a worker, and takes it back if that worker is lost. */
  async #see(out: Out, { end, out: jobs }: Term) {
    if (!jobs) return;
    const stop = new AbortController();
    this.#atWork.set(stop, { number: out.number, isOut: true });
    let why = `The worker ${out.worker} was lost`;
    const said = await jobs.see(out, stop.signal).catch((error) => {
      why = `It could not be done by the worker ${out.worker} (${oneLine(explain(error).message, 300)})`;
      return pause(AFTER_ERROR_MS);
    });
    this.#atWork.delete(stop);
    if (said) this.#options.log(said);
    if (end.signal.aborted) return;
    const takeBack = async (step: Step) => (await this.leads(step.database)) && jobs.takeBack(step, out, why);
    if (await this.#insist(takeBack)) this.#options.log(`Round ${out.number} of ${out.rule} is taken back. ${why}.`);
  }

  /** A result is not dropped for a full disk. If the hub stops first, the next one takes the job up again. */
  async #insist<T>(work: (step: Step) => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await this.#commit(work, () => true);
      } catch (error) {
        if (this.#options.signal.aborted) throw error;
        this.#complain(error);
        await pause(AFTER_ERROR_MS);
      }
    }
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
