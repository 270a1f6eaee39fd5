/** Foreground runs that are due to go on, and have no process to do so. */
import { explain } from "../host/errors.js";
import { jobOfRun } from "../journal/cards.js";
import type { Journal } from "../journal/journal.js";
import { isAlive } from "../journal/lease.js";
import { machineOf } from "../journal/machine.js";
import type { Database } from "../journal/schema.js";

/** Those of this machine, each with its latest event, by which a caller can tell whether it has moved since. */
export async function dueRuns(journal: Journal, now: number): Promise<Map<string, number>> {
  const { database } = journal;
  const runs = database.selectFrom("runs").select(["id", "parent_id", "outcome", "lease_owner", "seq", "machine"]);
  const isHere = (machine: string | null) => machine === null || machine === machineOf(journal.home);
  const due = new Map<string, number>();
  for (let run of await runs.where("wake_at", "<=", now).execute()) {
    while (run.parent_id) run = await runs.where("id", "=", run.parent_id).executeTakeFirstOrThrow();
    const isWaiting = (run.outcome ?? "waiting") === "waiting" && !(await isAlive(journal, run.lease_owner));
    if (isWaiting && isHere(run.machine) && !(await jobOfRun(database, run.id))) due.set(run.id, run.seq);
  }
  for (const { id, seq, lease_owner, machine } of await cutOffRuns(database).execute())
    if (isHere(machine) && !(await isAlive(journal, lease_owner))) due.set(id, seq);
  return due;
}

/** Those that a hub woke and did not see to their end, and that nobody has touched since. */
export const cutOffRuns = (database: Database) =>
  database
    .selectFrom("runs")
    .select(["id", "seq", "lease_owner", "machine"])
    .where("id", "in", database.selectFrom("woken_runs").select("id"))
    .where("lease_epoch", "<=", (run) =>
      run.selectFrom("woken_runs").select("epoch").whereRef("woken_runs.id", "=", "runs.id"),
    )
    .where((run) => run.or([run("outcome", "is", null), run("stop_reason", "=", "interrupted")]));

export const forgetWoken = (database: Database, id: string) =>
  database.deleteFrom("woken_runs").where("id", "=", id).execute();

/** Keeps on record that the hub is driving a run, so that the next hub takes it up if this one stops or dies. */
export async function whileWoken<T>(
  database: Database,
  id: string,
  signal: AbortSignal,
  drive: () => Promise<T>,
): Promise<T> {
  const run = await database.selectFrom("runs").select("lease_epoch").where("id", "=", id).executeTakeFirstOrThrow();
  const mark = (epoch: number) =>
    database
      .insertInto("woken_runs")
      .values({ id, epoch })
      .onConflict((conflict) => conflict.column("id").doUpdateSet({ epoch }))
      .execute();
  await mark(run.lease_epoch + 1);
  try {
    const result = await drive();
    if (!signal.aborted) await forgetWoken(database, id);
    return result;
  } catch (error) {
    // It will be tried again, and the next lease may be a person's.
    await (explain(error).code === "checkout_busy" ? mark(run.lease_epoch) : forgetWoken(database, id));
    throw error;
  }
}
