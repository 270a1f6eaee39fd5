/** The hub's append-only log. */
import type { Selectable } from "kysely";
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

/** Resolves to its place in the log. */
export async function record(database: Database, at: number, fact: NewFact): Promise<number> {
  const insert = database.insertInto("facts").values(factRow(at, fact));
  return (await insert.returning("seq").executeTakeFirstOrThrow()).seq;
}

export const factOf = (row: Selectable<Tables["facts"]>) => ({ ...row, data: JSON.parse(row.data) }) as HubFact;

/** Oldest first, a page at a time. */
export async function factsAfter(database: Database, seq: number, limit = 500): Promise<HubFact[]> {
  const after = database.selectFrom("facts").selectAll().where("seq", ">", seq);
  return (await after.orderBy("seq").limit(limit).execute()).map(factOf);
}

/** 0 while the log is empty. */
export async function latestSeq(database: Database): Promise<number> {
  const latest = database.selectFrom("facts").select("seq").orderBy("seq", "desc").limit(1);
  return (await latest.executeTakeFirst())?.seq ?? 0;
}
