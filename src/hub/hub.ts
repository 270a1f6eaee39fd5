/** The running dispatcher. Every decision is a step over the journal; this file only says when to take one. */
import { uptimeMs } from "../host/clock.js";
import { explain } from "../host/errors.js";
import { learnSecrets } from "../host/secrets.js";
import { changeMark } from "../journal/revision.js";
import { atomically } from "../journal/transaction.js";
import { claim } from "./claim.js";
import { advance, nextDueAt } from "./clockwork.js";
import { readHubConfig } from "./config.js";
import { isStopping } from "./endings.js";
import type { Member } from "./fleet/member.js";
import { type Arrival, type Ingested, route } from "./ingest.js";
import type { Incoming } from "./job.js";
import { lockHub } from "./presence.js";
import type { Rules } from "./rules/rules.js";
import { AFTER_ERROR_MS, type Dispatch, type HubOptions } from "./running/dispatch.js";
import { JobsAtWork } from "./running/jobs.js";
import { Lead } from "./running/lead.js";
import { Rulebook } from "./running/rulebook.js";
import { waker } from "./running/waker.js";
import { claimedJobs, ruleStates, type Step } from "./threads.js";

const MOST_GATHERING_TURNS = 8;
const LOOK_EVERY_MS = 50;
const RULES_EVERY_MS = 250;
const PRUNE_EVERY_MS = 3_600_000;
/** A worker that comes, goes or finishes other work logs no fact. */
const ROLL_CALL_EVERY_MS = 500;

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

/** Resolves at the first turn of the event loop that adds nothing, or after a few. */
async function gathered(arrivals: Arrival[]): Promise<void> {
  for (let turn = 0, known = -1; turn < MOST_GATHERING_TURNS && known < arrivals.length; turn++) {
    known = arrivals.length;
    await new Promise(setImmediate);
  }
}

class Dispatcher implements Hub, Dispatch {
  done!: Promise<void>;
  readonly options: HubOptions;
  readonly fleet: Member | undefined;
  readonly #capacity: number;
  readonly #rulebook = new Rulebook(this);
  readonly #jobs = new JobsAtWork(this);
  readonly #lead = new Lead(this, this.#rulebook, this.#jobs);
  readonly #wakeRuns: ReturnType<typeof waker>;
  readonly #tasks = new Set<Promise<unknown>>();
  #group: { arrivals: Arrival[]; stored: Promise<Ingested[]> } | null = null;
  #change = Promise.withResolvers<void>();
  #nudge = () => {};
  #isPoked = false;

  constructor(options: HubOptions, capacity: number, fleet: Member | undefined) {
    this.options = options;
    this.fleet = fleet;
    this.#capacity = capacity;
    this.#wakeRuns = waker(this);
  }

  get rules() {
    return this.#rulebook.rules;
  }

  get changed() {
    return this.#change.promise;
  }

  get term() {
    return this.#lead.term?.end.signal;
  }

  async leads(database = this.options.journal.database) {
    return (await this.fleet?.leads(database)) ?? true;
  }

  async open(leave: () => Promise<void>) {
    await this.#lead.attend();
    this.options.signal.addEventListener("abort", () => this.poke(), { once: true });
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
      return this.commit((step) => route(step, arrivals), startsWork);
    });
    this.track(stored.catch(() => {}));
    return { arrivals, stored };
  }

  async commit<T>(work: (step: Step) => Promise<T>, mayClaim: (result: T) => boolean = () => false): Promise<T> {
    const { journal, signal } = this.options;
    const term = this.#lead.term;
    const [result, jobs] = await atomically(journal.database, async (database) => {
      const step = { database, rules: this.rules, now: Date.now() };
      const result = await work(step);
      const claims =
        term && term === this.#lead.term && mayClaim(result) && !signal.aborted && (await this.leads(database));
      return [result, claims ? await claim(step, this.#capacity, this.fleet?.placer) : []] as const;
    });
    if (term) for (const job of jobs) this.track(this.#jobs.start(job, term));
    this.#announce();
    return result;
  }

  #announce() {
    this.#change.resolve();
    this.#change = Promise.withResolvers();
  }

  decide<T>(work: (step: Step) => Promise<T>, mayClaim?: () => boolean): Promise<T | undefined> {
    return this.commit(async (step) => ((await this.leads(step.database)) ? work(step) : undefined), mayClaim);
  }

  async #watch() {
    const { journal, signal, prune } = this.options;
    let [seen, dueAt, rulesAt, prunedAt] = ["", 0, uptimeMs(), uptimeMs() - PRUNE_EVERY_MS + 60_000];
    while (!signal.aborted) {
      let restMs = LOOK_EVERY_MS;
      try {
        if (uptimeMs() - rulesAt >= RULES_EVERY_MS) {
          rulesAt = uptimeMs();
          await this.#lead.attend();
        }
        if (this.#lead.term && uptimeMs() - prunedAt >= PRUNE_EVERY_MS) {
          prunedAt = uptimeMs();
          this.track(prune(signal));
        }
        const mark = await changeMark(journal);
        if (mark !== seen || this.#isPoked || Date.now() >= dueAt) {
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
    this.#lead.stepDown();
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
    const { journal } = this.options;
    const now = Date.now();
    if (this.#lead.term) await this.decide(advance, () => true);
    else this.#announce();
    const stopping = (await claimedJobs(journal.database)).filter(isStopping).map(({ id }) => id);
    this.#jobs.stop(({ number }) => stopping.includes(number));
    await this.#wakeRuns(now);
    const dueAt = await nextDueAt({ database: journal.database, now });
    const awaitsRoom =
      this.fleet && this.#lead.term && [...(await ruleStates(journal.database)).values()].some(({ queued }) => queued);
    return awaitsRoom ? Math.min(dueAt, now + ROLL_CALL_EVERY_MS) : dueAt;
  }

  track(task: Promise<unknown>) {
    const tracked = task.catch((error) => this.#complain(error)).finally(() => this.#tasks.delete(tracked));
    this.#tasks.add(tracked);
  }

  #complain(error: unknown) {
    this.options.log(explain(error).message);
  }
}
