/** A user's plugins/<name>/channel.ts, by Agent Autoloop's interface. */
import { pathToFileURL } from "node:url";
import { iso } from "../../host/clock.js";
import { firstDueAt } from "../../journal/deliveries.js";
import type { Card, Reply } from "../card.js";
import { faultIn, linkFor, type Of, type Post } from "./channel.js";
import { answerFrom } from "./inbox.js";
import { delivered, deliveryOf, failed, nextCard } from "./outbox.js";

const LONGEST_WAIT_SECONDS = 50;

/** For a plugin that goes on asking after its end. Any reply would have it ask again at once, for ever. */
const never = () => new Promise<never>(() => {});

type PluginHub = {
  nextCard(seconds?: number): Promise<{ card: Card | null }>;
  delivered(id: number, version: number, ref?: unknown): Promise<{ ok: boolean }>;
  failed(id: number, version: number, error: unknown): Promise<{ ok: boolean }>;
  answer(id: number, reply: Partial<Reply> & { ref?: unknown }): Promise<{ changed: boolean; state: Card["state"] }>;
};

/** It is not meant to end, so it rejects if it does. */
export async function runPlugin(channel: Of<"plugin">, hub: PluginHub, { log, signal }: Pick<Post, "log" | "signal">) {
  const { id, file, settings } = channel;
  const { default: run } = await import(pathToFileURL(file).href);
  if (typeof run !== "function") throw new Error(`${file} must export a function as its default`);
  await run({
    hub,
    options: settings.values,
    log: (line: unknown) => log(`${id}: ${settings.redact(String(line))}`),
    signal,
  });
  throw new Error("its function returned");
}

/** `rest` waits until a time, or until something changes. */
export function pluginHub(post: Post, channel: Of<"plugin">, rest: (until: number) => Promise<void>): PluginHub {
  const { database } = post.journal;
  return {
    async nextCard(seconds = 0) {
      if (post.signal.aborted) return never();
      const until = Date.now() + Math.min(seconds, LONGEST_WAIT_SECONDS) * 1000;
      while (!post.signal.aborted) {
        const card = await nextCard(database, post.routing(), channel.id);
        if (card) return { card: { ...card, link: linkFor(post, channel, card) } };
        const isLast = !(Date.now() < until);
        // It rests even so, since a plugin that asks in a tight loop would starve the hub.
        await rest(isLast ? 0 : Math.min(until, (await firstDueAt(database, channel.id)) ?? until));
        if (isLast) break;
      }
      return { card: null };
    },
    delivered: async (id, version, ref) => ({
      ok: await delivered(database, channel.id, id, version, ref ? String(ref) : null),
    }),
    failed: async (id, _, error) => ({ ok: await failed(database, channel.id, id, faultIn(channel, error).message) }),
    async answer(id, { choice, text, by = channel.id }) {
      if (!(await deliveryOf(database, channel.id, Number(id))))
        throw new Error(`Card ${id} was not sent to this channel.`);
      return answerFrom(post, channel, Number(id), {
        choice: choice ?? undefined,
        text: text ?? undefined,
        by: String(by),
      });
    },
  };
}

/** Gives the plugin a hub of its own with one card in it, and waits for its report. */
export async function tryPlugin(
  channel: Of<"plugin">,
  { title, text }: Pick<Card, "title" | "text">,
  timeoutMs: number,
) {
  const now = iso(Date.now());
  const cards: Card[] = [
    {
      ...{ id: 0, version: 1, kind: "notice", state: "closed", fyi: true, title, text, options: [] },
      ...{ ref: null, recommend: null, choice: null, answer: null, by: null, result: null, link: null, rule: null },
      ...{ runId: null, deadline: null, default: null, createdAt: now, decidedAt: null, closedAt: now },
    },
  ];
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  const ending = new AbortController();
  const timer = setTimeout(() => reject(new Error("it did not report the card")), timeoutMs);
  const hub: PluginHub = {
    nextCard: async () => ({ card: cards.pop() ?? (await never()) }),
    async delivered() {
      resolve();
      return { ok: true };
    },
    async failed(_id, _version, error) {
      reject(error);
      return { ok: true };
    },
    answer: () => Promise.reject(new Error("A test takes no answers.")),
  };
  runPlugin(channel, hub, { log() {}, signal: ending.signal }).catch(reject);
  await promise.finally(() => {
    clearTimeout(timer);
    ending.abort();
  });
}
