import { pause } from "../../host/clock.js";
import type { Card } from "../../hub/card.js";
import { cardsChangedSince, openCards } from "../../hub/cards.js";
import type { Hub } from "../../hub/hub.js";
import { latestSeq } from "../../journal/facts.js";
import type { Database } from "../../journal/schema.js";

/** A burst of events is many changes, and one look at the cards does for them all. */
const CARDS_EVERY_MS = 50;

/** Tells of each change once and in order, and of none before `follow`. */
export function cardNews(database: Database, onCard: (card: Card) => void) {
  let seq: number | undefined;
  let lastLook = Promise.resolve(false);
  async function look(): Promise<boolean> {
    // The dispatcher reports a journal that cannot be read.
    const page = seq !== undefined && (await cardsChangedSince(database, seq).catch(() => null));
    if (!page) return false;
    seq = page.seq;
    for (const card of page.cards) onCard(card);
    return page.cards.length > 0;
  }
  /** Resolves to whether there was any news. */
  function show(): Promise<boolean> {
    lastLook = lastLook.then(look);
    return lastLook;
  }
  async function follow(hub: Hub, signal: AbortSignal): Promise<void> {
    const from = await latestSeq(database);
    for (const card of await openCards(database)) onCard(card);
    seq = from;
    while (!signal.aborted) {
      const { changed } = hub;
      if (!(await show())) await changed;
      await pause(CARDS_EVERY_MS);
    }
  }
  return { show, follow };
}
