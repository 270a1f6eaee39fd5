import { pause } from "../host/clock.js";
import type { Journal } from "../journal/journal.js";

const TRIES = 5;

/** For a call on pg-boss's own connections, which know nothing of outages. The journal's next read waits one out. */
export async function patiently<T>({ database }: Journal, call: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await call();
    } catch (error) {
      if (tries === TRIES) throw error;
      await pause(50 * tries);
      await database.selectFrom("format").select("version").execute();
    }
  }
}
