/** What any channel does with the outbox, whether it is built in, a plugin, or a program that calls the HTTP API. */

import { oneLine } from "../../core/format.js";
import { changeChannel, changeDelivery, channelRow, collect, deliveriesOf, dueNow } from "../../journal/deliveries.js";
import type { Database } from "../../journal/schema.js";
import { atomically } from "../../journal/transaction.js";
import { type Card, cardOf } from "../card.js";
import type { Rules } from "../rules/rules.js";

export type Routing = Pick<Rules, "rules" | "channels" | "defaultChannels">;

/** A card that is taken and never reported is offered again after this long. */
const LEASE_MS = 60_000;
const LONGEST_BACKOFF_MS = 600_000;
export const LONGEST_ERROR = 300;

export const backoffMs = (failures: number) => Math.min(1_000 * 2 ** (failures - 1), LONGEST_BACKOFF_MS);

export function collectFor(database: Database, routing: Routing, channel: string): Promise<void> {
  const takes = (name: string | null) =>
    (routing.rules.find((rule) => rule.name === name)?.channels ?? routing.defaultChannels)?.includes(channel) ?? true;
  return collect(database, channel, takes, Date.now());
}

/** Does not wait. A null `ref` asks for a new message, and any other for that one to be updated. */
export async function nextCard(database: Database, routing: Routing, channel: string): Promise<Card | null> {
  await collectFor(database, routing, channel);
  const [due] = await dueNow(database, channel, Date.now(), 1);
  if (!due) return null;
  const now = Date.now();
  const taken = await changeDelivery(database, channel, due.id)
    .set({ due_at: now + LEASE_MS })
    .where("due_at", "<=", now)
    .returning("card")
    .executeTakeFirst();
  return taken ? { ...cardOf(due), ref: due.ref } : nextCard(database, routing, channel);
}

/** False if the card was never offered to the channel. */
export const delivered = (database: Database, channel: string, id: number, version: number, ref: string | null) =>
  atomically(database, async (transaction) => {
    await changeChannel(transaction, channel, { sent_at: Date.now(), failures: 0 });
    return strikeOff(transaction, channel, { id, version }, ref);
  });

/** If the card has changed since `version`, that change is still owed. */
export async function strikeOff(
  database: Database,
  channel: string,
  { id, version }: Pick<Card, "id" | "version">,
  ref: string | null,
): Promise<boolean> {
  const card = await database.selectFrom("cards").select("version").where("id", "=", id).executeTakeFirst();
  const { numUpdatedRows } = await changeDelivery(database, channel, id)
    .set({ due_at: card && card.version > version ? Date.now() : null, tries: 0, ...(ref && { ref }) })
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0;
}

/** The card is offered again after a pause that doubles. False if it was not owed. */
export const failed = (database: Database, channel: string, id: number, error: string) =>
  atomically(database, async (transaction) => {
    if (!(await putOff(transaction, channel, id))) return false;
    const failures = (await channelRow(transaction, channel)).failures + 1;
    await changeChannel(transaction, channel, { failures, error: oneLine(error, LONGEST_ERROR), error_at: Date.now() });
    return true;
  });

export async function putOff(database: Database, channel: string, id: number): Promise<boolean> {
  const row = await deliveriesOf(database, channel).selectAll().where("card", "=", id).executeTakeFirst();
  if (!row || row.due_at === null) return false;
  const tries = row.tries + 1;
  await changeDelivery(database, channel, id)
    .set({ tries, due_at: Date.now() + backoffMs(tries) })
    .execute();
  return true;
}

/** A channel may answer only the cards that went to it. `card` is a number, or the `ref` of a message. */
export const deliveryOf = (database: Database, channel: string, card: number | string) =>
  deliveriesOf(database, channel)
    .select(["card", "ref"])
    .where(typeof card === "number" ? "card" : "ref", "=", card)
    .orderBy("card", "desc")
    .executeTakeFirst();
