import { existsSync, writeFileSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { orElse } from "./files.js";

const SQLITE_BUSY = 5;

/**
 * Takes an exclusive lock, or returns null if a live process has it. The kernel drops the lock the moment its
 * holder dies, so there is no pid to be reused and no timeout to wait out. Node has no flock; SQLite's locks do.
 */
export function tryLock(file: string): { release(): void } | null {
  // Anyone who could read it could hold it. It is opened only if new, since closing it drops this process's lock.
  if (!existsSync(file)) writeFileSync(file, "", { flag: "a", mode: 0o600 });
  const database = begin(file, "pragma journal_mode = off; begin exclusive", false);
  return database && { release: () => database.close() };
}

/** Looks with a shared lock, so that two onlookers never take each other for the holder. */
export function isLocked(file: string): boolean {
  if (!existsSync(file)) return false;
  try {
    const database = begin(file, "pragma schema_version", true);
    database?.close();
    return database === null;
  } catch (error) {
    if (existsSync(file)) throw error;
    return false;
  }
}

/** Whether another process has a database with a write-ahead log open, which shows as a shared lock. A damaged one is not. */
export function isOpenElsewhere(file: string): boolean {
  const probe = () => begin(file, "pragma locking_mode = exclusive; begin exclusive", false);
  const database = existsSync(file) ? orElse(undefined, probe) : undefined;
  database?.close();
  return database === null;
}

function begin(file: string, statement: string, readOnly: boolean): DatabaseSync | null {
  const database = new DatabaseSync(file, { readOnly });
  try {
    database.exec(statement);
    return database;
  } catch (error) {
    database.close();
    if ((error as { errcode?: number }).errcode === SQLITE_BUSY) return null;
    throw error;
  }
}
