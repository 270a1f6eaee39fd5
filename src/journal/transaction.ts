import type { Database } from "./schema.js";

type Work<T> = (transaction: Database) => Promise<T>;

/**
 * In one transaction: the caller's, if it has begun one. Work that loses its connection is done again, so it must
 * change nothing outside the database.
 */
export const atomically = <T>(database: Database, work: Work<T>): Promise<T> =>
  database.isTransaction ? work(database) : untilAnswered(() => database.transaction().execute(work));

/** For reading only. On PostgreSQL it holds up no writer. */
export const atOneMoment = <T>(database: Database, work: Work<T>): Promise<T> =>
  untilAnswered(() => database.transaction().setAccessMode("read only").execute(work));

async function untilAnswered<T>(attempt: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if ((error as Error | null)?.name !== "ConnectionLost") throw error;
    }
  }
}
