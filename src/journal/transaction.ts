import type { Database } from "./schema.js";

/**
 * In one transaction: the caller's, if it has begun one. Work that loses its connection is done again, so it must
 * change nothing outside the database.
 */
export async function atomically<T>(database: Database, work: (transaction: Database) => Promise<T>): Promise<T> {
  if (database.isTransaction) return work(database);
  for (;;) {
    try {
      return await database.transaction().execute(work);
    } catch (error) {
      if ((error as Error | null)?.name !== "ConnectionLost") throw error;
    }
  }
}
