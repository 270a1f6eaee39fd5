import type { ModelCost } from "@earendil-works/pi-ai";
import { dollars, plural } from "../core/format.js";
import { Stop } from "./events.js";

export type Limits = { turns?: number; timeMs?: number; costUsd?: number | null };

/** A reply with less room than this could not say or do anything. */
export const SHORTEST_REPLY_TOKENS = 256;

/** What one `send` may use, its sub-agents included. */
export class Budget {
  readonly #mostTurns: number;
  readonly #capUsd: number;
  /** The requests that are under way. */
  readonly #open = new Set<{ mostUsd: number; promise: Promise<void> }>();
  #turns = 0;
  #spentUsd = 0;

  constructor(mostTurns: number, capUsd: number) {
    this.#mostTurns = mostTurns;
    this.#capUsd = capUsd;
  }

  takeTurn(): void {
    if (++this.#turns > this.#mostTurns)
      throw new Stop("turn_limit", `Stopped at the limit of ${plural(this.#mostTurns, "turn")} (MAX_ITERATIONS).`);
  }

  spend(usd: number): void {
    this.#spentUsd += usd;
  }

  /**
   * Gives `send` the means to learn the longest reply, up to `wanted` tokens, that keeps within the cap even if nothing
   * is cached. Requests go side by side only while the cap could pay for the most that all of them may cost.
   */
  async request<T>(price: ModelCost, inputTokens: number, wanted: number, send: (afford: () => number) => Promise<T>) {
    const inputUsd = (inputTokens * Math.max(price.input, price.cacheWrite)) / 1e6;
    const own = { mostUsd: inputUsd + (wanted * price.output) / 1e6, ...Promise.withResolvers<void>() };
    const others = () => [...this.#open].filter((one) => one !== own);
    const freeUsd = () => others().reduce((usd, { mostUsd }) => usd - mostUsd, this.#capUsd - this.#spentUsd);
    while (this.#open.size > 0 && own.mostUsd > freeUsd()) await Promise.race(others().map(({ promise }) => promise));
    this.#open.add(own);
    try {
      return await send(() => this.#afford(freeUsd() - inputUsd, price, wanted));
    } finally {
      this.#open.delete(own);
      own.resolve();
    }
  }

  #afford(leftUsd: number, price: ModelCost, wanted: number): number {
    const tokens = leftUsd < 0 ? 0 : price.output > 0 ? Math.floor((leftUsd * 1e6) / price.output) : wanted;
    if (tokens >= Math.min(wanted, SHORTEST_REPLY_TOKENS)) return Math.min(wanted, tokens);
    throw new Stop(
      "cost_limit",
      `Stopped at ${dollars(this.#spentUsd)}: another request could pass the cap of ${dollars(this.#capUsd)}.`,
    );
  }
}
