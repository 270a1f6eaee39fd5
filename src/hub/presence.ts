/** One hub a home. */
import { join } from "node:path";
import { pause } from "../host/clock.js";
import { badInput } from "../host/errors.js";
import { isLocked, tryLock } from "../host/lock.js";

const TRIES = 5;

const lockFile = (home: string) => join(home, "hub.lock");

export const isHubRunning = (home: string) => isLocked(lockFile(home));

export async function lockHub(home: string): Promise<{ release(): void }> {
  // An onlooker holds the lock for an instant too.
  for (let tries = 0; tries < TRIES; tries++, await pause(20)) {
    const lock = tryLock(lockFile(home));
    if (lock) return lock;
  }
  throw badInput(
    "hub_running",
    `A hub is already running in ${home}.`,
    "Stop it, or set AUTOLOOP_HOME to another folder.",
  );
}
