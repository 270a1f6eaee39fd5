import type { Database } from "./schema.js";

/** In one transaction: the caller's, if it has begun one. */
export const atomically = <T>(database: Database, work: (transaction: Database) => Promise<T>): Promise<T> =>
  database.isTransaction ? work(database) : database.transaction().execute(work);
