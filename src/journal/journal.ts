import { join } from "node:path";
import { Kysely } from "kysely";
import { databaseUrl, tellOfDatabase } from "../host/database-url.js";
import { privateDir } from "../host/home.js";
import { migrate } from "./migrations.js";
import type { Database } from "./schema.js";
import type { Server } from "./server.js";
import { openSqlite } from "./sqlite.js";

/** `url` is null on SQLite. It may hold a password: show `server.label` instead. */
export type Journal = { home: string; database: Database; url: string | null; server?: Server };

/** The environment says whether the journal is in the home or on a server. */
export type Whereabouts = { home: string; env: NodeJS.ProcessEnv };

export const journalFile = (home: string) => join(home, "journal.db");

/** One connection a process: SQLite waits for a lock by blocking, so two in one thread could wait on each other. */
const shared = new Map<string, { opening: Promise<Journal>; users: number }>();

export async function withJournal<T>(place: Whereabouts, use: (journal: Journal) => Promise<T>): Promise<T> {
  const url = databaseUrl(place);
  const key = `${place.home}\0${url}`;
  const entry = shared.get(key) ?? { opening: open(privateDir(place.home), url), users: 0 };
  shared.set(key, entry);
  entry.users++;
  let journal: Journal | undefined;
  try {
    journal = await entry.opening;
    return await use(journal);
  } finally {
    if (--entry.users === 0) {
      shared.delete(key);
      if (journal) await close(journal);
    }
  }
}

async function open(home: string, url: string | null): Promise<Journal> {
  const server = url ? await (await import("./postgres/postgres.js")).connect(url, tellOfDatabase) : undefined;
  const database: Database = server ? new Kysely({ dialect: server.dialect }) : openSqlite(journalFile(home));
  const journal = { home, database, url, server };
  try {
    await migrate(database, server?.label ?? journalFile(home), server);
  } catch (error) {
    await close(journal);
    throw server?.explain(error as Error) ?? error;
  }
  return journal;
}

const close = ({ database, server }: Journal) => Promise.all([database.destroy(), server?.owners.close()]);
