/** Who may call the HTTP API. Only a key's hash is kept. */
import { sql } from "kysely";
import { compiledOnce } from "./compiled.js";
import type { Database } from "./schema.js";

export const KEY_KINDS = ["owner", "source", "channel", "worker"] as const;

export type Key = { kind: (typeof KEY_KINDS)[number]; name: string; hash: string };

export type KeyRow = Key & {
  /** `home` is a key that stands in clear text in a file there. */
  origin: "made" | "home" | "hub.db";
  /** On a shared journal, whose home that is. */
  machine: string | null;
  created_at: number;
  /** The row stays, so that no file can bring the key back. */
  removed: 0 | 1;
};

export type KeyTables = {
  keys: KeyRow;
  /** The id under which each signed webhook body first came. */
  signed_bodies: { source: string; hash: string; event_id: string };
};

/** Part of format 1. */
export const KEY_TABLES = [
  `create table keys (hash text primary key, kind text not null, name text not null, origin text not null,
    created_at bigint not null, removed integer not null)`,
  `create table signed_bodies (source text not null, hash text not null, event_id text not null,
    primary key (source, hash))`,
];

export const keyRows = (database: Database) =>
  database.selectFrom("keys").selectAll().orderBy("kind").orderBy("name").execute();

const liveKeys = compiledOnce((database, [hash]: [string]) =>
  database
    .selectFrom("keys")
    .select(["kind", "name", "hash"])
    .where("hash", "=", hash)
    .where("removed", "=", sql.lit(0)),
);

export const liveKey = async (database: Database, hash: string): Promise<Key | undefined> =>
  (await liveKeys(database, [hash]))[0];

export async function addKey(
  database: Database,
  key: Key & { machine?: string | null },
  origin: KeyRow["origin"],
): Promise<void> {
  await database
    .insertInto("keys")
    .values({ ...key, origin, created_at: Date.now(), removed: 0 })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function forgetKey(database: Database, hash: string): Promise<void> {
  await database.deleteFrom("keys").where("hash", "=", hash).execute();
}

/** Whether there was such a key. */
export async function revokeKey(database: Database, kind: Key["kind"], name: string): Promise<boolean> {
  const { numUpdatedRows } = await database
    .updateTable("keys")
    .set({ removed: 1 })
    .where((is) => is.and({ kind, name, removed: 0 }))
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0;
}

/** The id that this body was first sent under, which is `eventId` if it is new. */
export async function firstIdOf(database: Database, source: string, hash: string, eventId: string): Promise<string> {
  const { event_id } = await database
    .insertInto("signed_bodies")
    .values({ source, hash, event_id: eventId })
    .onConflict((conflict) => conflict.columns(["source", "hash"]).doUpdateSet({ hash }))
    .returning("event_id")
    .executeTakeFirstOrThrow();
  return event_id;
}
