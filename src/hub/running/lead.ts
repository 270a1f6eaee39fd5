/** Taking the lead, and giving it up. The only hub of a journal takes it at once, and keeps it. */
import { recover } from "../settle.js";
import type { Dispatch, Term } from "./dispatch.js";
import type { JobsAtWork } from "./jobs.js";
import type { Rulebook } from "./rulebook.js";

export class Lead {
  term: Term | undefined;
  readonly #hub: Dispatch;
  readonly #rulebook: Rulebook;
  readonly #jobs: JobsAtWork;

  constructor(hub: Dispatch, rulebook: Rulebook, jobs: JobsAtWork) {
    this.#hub = hub;
    this.#rulebook = rulebook;
    this.#jobs = jobs;
  }

  /** Reads the rules again if it leads. Otherwise it takes the lead if that is free, or follows whoever has it. */
  async attend(): Promise<void> {
    const hub = this.#hub;
    if (this.term && (await hub.leads())) return this.#rulebook.reload();
    this.stepDown();
    if (!this.#jobs.isIdle) return;
    const leader = await hub.fleet?.stand();
    if (leader) return this.#rulebook.follow(leader);
    await this.#rulebook.takeOver();
    const term = { end: new AbortController(), out: hub.fleet?.jobsOut() };
    const inherited = await hub.decide(async (step) => {
      const out = (await term.out?.inherited(step)) ?? [];
      await recover(step, out);
      return out;
    });
    if (!inherited) return;
    this.term = term;
    if (hub.fleet) hub.options.log("This hub leads.");
    for (const out of inherited) hub.track(this.#jobs.see(out, term));
    hub.poke();
  }

  /** Its own jobs are stopped. Those that workers have go on. */
  stepDown(): void {
    if (!this.term) return;
    const { end, out } = this.term;
    this.term = undefined;
    end.abort();
    if (out) this.#hub.track(out[Symbol.asyncDispose]());
    this.#jobs.stop(({ isOut }) => !isOut);
  }
}
