import { join } from "node:path";
import { privateDir } from "../host/home.js";
import { migrate } from "./migrations.js";
import type { Database } from "./schema.js";
import { openSqlite } from "./sqlite.js";

/** `url` is null on SQLite. It may hold a password. */
export type Journal = { home: string; database: Database; url: string | null };

/** The environment says whether the journal is in the home or on a server. */
export type Whereabouts = { home: string; env: NodeJS.ProcessEnv };

/** One connection a process: SQLite waits for a lock by blocking, so two in one thread could wait on each other. */
const shared = new Map<string, { opening: Promise<Journal>; users: number }>();

export async function withJournal<T>({ home }: Whereabouts, use: (journal: Journal) => Promise<T>): Promise<T> {
  const entry = shared.get(home) ?? { opening: open(home), users: 0 };
  shared.set(home, entry);
  entry.users++;
  let journal: Journal | undefined;
  try {
    journal = await entry.opening;
    return await use(journal);
  } finally {
    if (--entry.users === 0) {
      shared.delete(home);
      await journal?.database.destroy();
    }
  }
}

async function open(home: string): Promise<Journal> {
  const file = join(privateDir(home), "journal.db");
  const database = openSqlite(file);
  try {
    await migrate(database, file);
  } catch (error) {
    await database.destroy();
    throw error;
  }
  return { home, database, url: null };
}
