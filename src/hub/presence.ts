/** One hub a home. A shared journal may have several. */
import { join } from "node:path";
import { pause } from "../host/clock.js";
import { badInput } from "../host/errors.js";
import { isLocked, tryLock } from "../host/lock.js";
import type { Journal } from "../journal/journal.js";
import { isAlive } from "../journal/lease.js";

const TRIES = 5;

const lockFile = (home: string) => join(home, "hub.lock");

export const isHubRunning = (home: string) => isLocked(lockFile(home));

/** The live hubs of a shared journal, by machine. */
export async function listHubs(journal: Journal): Promise<{ machine: string; leads: boolean }[]> {
  const hubs = [];
  const rows = journal.url ? await journal.database.selectFrom("hubs").selectAll().orderBy("machine").execute() : [];
  for (const { machine, owner, leads } of rows)
    if (await isAlive(journal, owner)) hubs.push({ machine, leads: leads > 0 });
  return hubs;
}

/** On this machine or any other. */
export const hasHub = async (journal: Journal) => isHubRunning(journal.home) || (await listHubs(journal)).length > 0;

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
