/** Keeping the hub in step with a rule's run that a person has taken in hand. */
import type { Database } from "../journal/schema.js";
import { atomically } from "../journal/transaction.js";
import { cancelJob } from "./controls.js";

/** Cancels the retry, answer or timer that would go on with the run. Resolves to whether there was one. */
export const dropFollowUps = (database: Database, runId: string) =>
  atomically(database, async (transaction) => {
    const timers = await transaction.deleteFrom("timers").where("run_id", "=", runId).returning("id").execute();
    const jobs = transaction.selectFrom("jobs").select("id").where("run_id", "=", runId);
    const queued = await jobs.where("state", "=", "queued").execute();
    for (const { id } of queued) await cancelJob(transaction, id);
    return timers.length + queued.length > 0;
  });
