/** Foreground runs that are due to go on, and have no process to do so. */
import { jobOfRun } from "../journal/cards.js";
import type { Journal } from "../journal/journal.js";
import { isAlive } from "../journal/lease.js";

/** Each with its latest event, by which a caller can tell whether it has moved since. */
export async function dueRuns({ database, home }: Journal, now: number): Promise<Map<string, number>> {
  const runs = database.selectFrom("runs").select(["id", "parent_id", "outcome", "lease_owner", "seq"]);
  const due = new Map<string, number>();
  for (let run of await runs.where("wake_at", "<=", now).execute()) {
    while (run.parent_id) run = await runs.where("id", "=", run.parent_id).executeTakeFirstOrThrow();
    const isWaiting = (run.outcome ?? "waiting") === "waiting" && !isAlive(home, run.lease_owner);
    if (isWaiting && !(await jobOfRun(database, run.id))) due.set(run.id, run.seq);
  }
  return due;
}
