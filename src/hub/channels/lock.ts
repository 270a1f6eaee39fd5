import { join } from "node:path";
import { pause } from "../../host/clock.js";
import { tryLock } from "../../host/lock.js";
import type { Post } from "./channel.js";

/** One process sends at a time. So a card needs no lease, and after a crash it is sent again at once. */
export async function asSender({ journal, signal }: Post, work: () => Promise<unknown>): Promise<void> {
  while (!signal.aborted) {
    const lock = tryLock(join(journal.home, "sending.lock"));
    if (lock) return void (await work().finally(lock.release));
    await pause(50);
  }
}
