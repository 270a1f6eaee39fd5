/** The hub's append-only log. */
import { type Selectable, sql } from "kysely";
import { compiledForRow, compiledOnce } from "./compiled.js";
import type { Database, Tables } from "./schema.js";

export type FactType =
  | `event.${"received" | "replayed" | "rejected"}`
  | `job.${"queued" | "joined" | "held" | "approved" | "claimed" | "started" | "requeued" | "stopping" | "ended"}`
  | `card.${"opened" | "answered" | "reminded" | "done" | "closed"}`
  | `timer.${"set" | "cancelled"}`
  | `schedule.${"missed" | "skipped"}`
  | `rule.${"paused" | "resumed"}`
  | "rules.loaded"
  | "agent.held";

/** What a fact is about, and its details. */
export type NewFact = {
  type: FactType;
  rule?: string | null;
  job?: number | null;
  card?: number;
  event?: number;
  data?: object;
};

export type HubFact = Omit<Selectable<Tables["facts"]>, "type" | "data"> & {
  type: FactType;
  data: Record<string, unknown>;
};

const factRow = (at: number, { type, rule, job, card, event, data }: NewFact) => ({
  at,
  type,
  rule: rule ?? null,
  job: job ?? null,
  card: card ?? null,
  event: event ?? null,
  data: data ? JSON.stringify(data) : "{}",
});

const insertFact = compiledForRow((database, row: ReturnType<typeof factRow>) =>
  database.insertInto("facts").values(row).returning("seq"),
);

/** Resolves to its place in the log. */
export const record = async (database: Database, at: number, fact: NewFact) =>
  (await insertFact(database, factRow(at, fact)))[0]?.seq as number;

/** One fact an event. What it says is read from the event itself, so that a burst does not write everything twice. */
export const recordArrivals = compiledOnce((database, events: number[]) => {
  const arrivals = database
    .selectFrom("hub_events")
    .select(["received_at", sql.lit("event.received").as("type"), "id", sql.lit("{}").as("data")])
    .where("id", "in", events)
    .orderBy("id");
  return database.insertInto("facts").columns(["at", "type", "event", "data"]).expression(arrivals);
});

export const factOf = (row: Selectable<Tables["facts"]>) => ({ ...row, data: JSON.parse(row.data) }) as HubFact;

/** Oldest first, a page at a time. */
export async function factsAfter(database: Database, seq: number, limit = 500): Promise<HubFact[]> {
  const rows = await database
    .selectFrom("facts")
    .leftJoin("hub_events", (join) =>
      join.onRef("hub_events.id", "=", "facts.event").on("facts.type", "=", "event.received"),
    )
    .selectAll("facts")
    .select(["source", "fate", "hub_events.data as arrival"])
    .where("seq", ">", seq)
    .orderBy("seq")
    .limit(limit)
    .execute();
  return rows.map(({ source, fate, arrival, ...row }) => {
    if (arrival === null) return factOf(row);
    const { type, subject } = JSON.parse(arrival);
    return { ...factOf(row), data: { source, type, subject, fate } };
  });
}

/** 0 while the log is empty. */
export async function latestSeq(database: Database): Promise<number> {
  const latest = database.selectFrom("facts").select("seq").orderBy("seq", "desc").limit(1);
  return (await latest.executeTakeFirst())?.seq ?? 0;
}
