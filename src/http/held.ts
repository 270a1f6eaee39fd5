/** Long polls and streams. One loop serves them all, so a thousand polls for one channel cost one query. */

import type { ServerResponse } from "node:http";
import { uptimeMs } from "../host/clock.js";
import { Refusal } from "./exchange.js";
import { HELD } from "./limits.js";

/** Some things come due with no write, such as a card that is offered again. */
const TICK_MS = 250;

export type Held = {
  kind: keyof typeof HELD;
  response: ServerResponse;
  keyHash: string;
  /** Those of one queue want the same thing: when one finds nothing, the rest are not asked. */
  queue: unknown;
  untilMs: number;
  /** Sends what there is, and says whether there was anything. */
  serve(): Promise<boolean>;
  end(why: "expired" | "revoked"): void;
};

type World = { changed(): Promise<unknown>; isLive(keyHash: string): Promise<unknown>; log(error: unknown): void };

export function holder({ changed, isLive, log }: World) {
  const all = new Set<Held>();
  const counts = { poll: 0, stream: 0 };
  /** The queues that had nothing at the latest sweep. */
  const dry = new Set<unknown>();
  let wake = () => {};
  let isStale = false;
  let isServing = false;
  let isWatching = false;

  function nudge(): void {
    isStale = true;
    wake();
  }

  async function sweep(): Promise<void> {
    dry.clear();
    const live = new Map<string, unknown>();
    const nowMs = uptimeMs();
    for (const held of [...all]) {
      const { response, keyHash, queue } = held;
      try {
        if (!live.has(keyHash)) live.set(keyHash, await isLive(keyHash));
        if (!all.has(held) || response.writableEnded) continue;
        if (!live.get(keyHash)) held.end("revoked");
        else if (!dry.has(queue) && !(await held.serve())) dry.add(queue);
        if (!response.writableEnded && nowMs >= held.untilMs) held.end("expired");
      } catch (error) {
        log(error);
        response.destroy();
      }
    }
  }

  async function serveAll(): Promise<void> {
    isServing = true;
    const ticks = setInterval(nudge, TICK_MS);
    while (all.size > 0) {
      // Requests that came in together share a sweep, and a long stream lets others in between its pages.
      await new Promise(setImmediate);
      isStale = false;
      if (!isWatching) {
        isWatching = true;
        changed().then(() => {
          isWatching = false;
          nudge();
        });
      }
      await sweep();
      if (!isStale) await new Promise<void>((resolve) => (wake = resolve));
    }
    clearInterval(ticks);
    isServing = false;
  }

  return {
    nudge,
    hold(held: Held): void {
      if (held.response.destroyed) return;
      if (counts[held.kind] >= HELD[held.kind]) throw new Refusal(429, `Too many ${held.kind}s are open. Close some.`);
      all.add(held);
      counts[held.kind]++;
      held.response.on("close", () => {
        all.delete(held);
        counts[held.kind]--;
      });
      if (!isServing) void serveAll();
      // Joining a dry queue needs no sweep, except to be sent away at once.
      else if (!dry.has(held.queue) || held.untilMs < uptimeMs() + TICK_MS) nudge();
    },
    endAll(): void {
      for (const held of all) if (!held.response.writableEnded) held.end("expired");
      all.clear();
      nudge();
    },
  };
}
