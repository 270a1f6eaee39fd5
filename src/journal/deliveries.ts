/** The outbox: which card is owed to which channel, and how each channel is doing. Times are Unix milliseconds. */

import type { Generated, Selectable, Updateable } from "kysely";
import type { CardRow } from "./hub-tables.js";
import type { Database } from "./schema.js";
import { atomically } from "./transaction.js";

export type DeliveryTables = {
  channels: {
    id: string;
    /** The latest change of a card that it has been considered for. */
    seq: Generated<number>;
    /** A hash of its settings. When they change, its troubles are forgotten. */
    settings: string | null;
    /** How far its service's answers have been read. */
    position: string | null;
    /** When its latest requests began, as a JSON list, so that a restart keeps the pace. */
    requests: Generated<string>;
    rest_until: Generated<number>;
    /** In a row. */
    failures: Generated<number>;
    stopped: Generated<0 | 1>;
    error: string | null;
    error_at: number | null;
    sent_at: number | null;
  };
  deliveries: {
    channel: string;
    card: number;
    /** Null while nothing is owed. */
    due_at: number | null;
    tries: Generated<number>;
    /** The service would not take the card's words. */
    refused: Generated<0 | 1>;
    /** Names the message that was last sent. */
    ref: string | null;
  };
};

/** Part of format 1. */
export const DELIVERY_TABLES = [
  `create table channels (id text primary key, seq integer not null default 0, settings text, position text,
    requests text not null default '[]', rest_until bigint not null default 0, failures integer not null default 0,
    stopped integer not null default 0, error text, error_at bigint, sent_at bigint)`,
  `create table deliveries (channel text not null, card integer not null, due_at bigint,
    tries integer not null default 0, refused integer not null default 0, ref text, primary key (channel, card))`,
  "create index deliveries_by_due on deliveries (channel, due_at, card) where due_at is not null",
  "create index deliveries_by_ref on deliveries (channel, ref) where ref is not null",
];

export type ChannelRow = Selectable<DeliveryTables["channels"]>;

/** `ref` is the message to update, or null to send a new one. */
export type Due = CardRow & { ref: string | null; refused: 0 | 1 };

/** How long a card that needs nobody is worth sending, or its message worth updating. */
const NEWS_MS = 24 * 3_600_000;

/** Made on first use. */
export async function channelRow(database: Database, id: string): Promise<ChannelRow> {
  const row = await database.selectFrom("channels").selectAll().where("id", "=", id).executeTakeFirst();
  if (row) return row;
  await database
    .insertInto("channels")
    .values({ id })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return channelRow(database, id);
}

export const changeChannel = (database: Database, id: string, change: Updateable<DeliveryTables["channels"]>) =>
  database.updateTable("channels").set(change).where("id", "=", id).execute();

export const changeDelivery = (database: Database, channel: string, card: number) =>
  database.updateTable("deliveries").where("channel", "=", channel).where("card", "=", card);

export const deliveriesOf = (database: Database, channel: string) =>
  database.selectFrom("deliveries").where("channel", "=", channel);

export const owe = (database: Database, channel: string, card: number, at: number) =>
  database
    .insertInto("deliveries")
    .values({ channel, card, due_at: at })
    .onConflict((conflict) => conflict.columns(["channel", "card"]).doUpdateSet({ due_at: at, tries: 0 }))
    .execute();

/** Brings a channel's outbox up to date with the cards. They are the record, so a crash before this loses nothing. */
export async function collect(
  database: Database,
  channel: string,
  takes: (rule: string | null) => boolean,
  now: number,
) {
  const { seq } = await channelRow(database, channel);
  const changed = await database
    .selectFrom("cards")
    .select(["id", "seq", "rule", "state", "fyi", "silent", "created_at"])
    .where("seq", ">", seq)
    .orderBy("seq")
    .execute();
  if (changed.length === 0) return;
  await atomically(database, async (transaction) => {
    // Another reader of this channel got here first.
    if ((await channelRow(transaction, channel)).seq !== seq) return;
    for (const card of changed) {
      const isNews = card.state === "open" || (card.fyi && now - card.created_at < NEWS_MS);
      if (isNews && !card.silent && takes(card.rule)) await owe(transaction, channel, card.id, now);
      else if (!card.fyi && seq > 0) {
        await changeDelivery(transaction, channel, card.id).set({ due_at: now }).where("ref", "is not", null).execute();
      }
    }
    await changeChannel(transaction, channel, { seq: changed.at(-1)?.seq });
  });
}

/** Questions, then notices, each oldest first. What is no longer worth sending is struck off. */
export async function dueNow(database: Database, channel: string, now: number, most: number): Promise<Due[]> {
  const rows = await owed(database, channel)
    .selectAll("cards")
    .select(["ref", "refused"])
    .where("deliveries.due_at", "<=", now)
    // A change that is yet to be collected would be sent twice.
    .where("cards.seq", "<=", database.selectFrom("channels").select("seq").where("id", "=", channel))
    .orderBy("kind")
    .orderBy("deliveries.due_at")
    .orderBy("card")
    .limit(most)
    .execute();
  const stale = rows.filter(({ state, fyi, ref, closed_at, decided_at }) => {
    const isNews = (fyi || ref !== null) && now - (closed_at ?? decided_at ?? now) < NEWS_MS;
    return state !== "open" && !isNews;
  });
  // A reminder is a new message, since an update makes no sound.
  if (stale.length === 0) return rows.map((row) => (row.state === "open" ? { ...row, ref: null } : row));
  await atomically(database, async (transaction) => {
    for (const { id } of stale) await changeDelivery(transaction, channel, id).set({ due_at: null }).execute();
  });
  return dueNow(database, channel, now, most);
}

/** The join leaves out cards that were cleaned away. */
const owed = (database: Database, channel: string) =>
  deliveriesOf(database, channel)
    .innerJoin("cards", "cards.id", "deliveries.card")
    .where("deliveries.due_at", "is not", null);

export async function firstDueAt(database: Database, channel: string): Promise<number | null> {
  const first = owed(database, channel).select("deliveries.due_at").orderBy("deliveries.due_at").limit(1);
  return (await first.executeTakeFirst())?.due_at ?? null;
}

export async function countOwed(database: Database, channel: string): Promise<number> {
  const counting = owed(database, channel).select(({ fn }) => fn.countAll<number>().as("count"));
  return (await counting.executeTakeFirstOrThrow()).count;
}
