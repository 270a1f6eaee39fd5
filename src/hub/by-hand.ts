/** Keeping the hub in step with a rule's run that a person has taken in hand. */

import { jobOfRun } from "../journal/cards.js";
import type { Database } from "../journal/schema.js";
import { atomically } from "../journal/transaction.js";
import { cancelJob } from "./controls.js";
import { wake } from "./ingest.js";
import { clearAlert } from "./notices.js";
import { FRESH, SCHEDULE } from "./policy.js";

/** Cancels the retry, answer or timer that would go on with the run. Resolves to whether there was one. */
export const dropFollowUps = (database: Database, runId: string) =>
  atomically(database, async (transaction) => {
    const timers = await transaction.deleteFrom("timers").where("run_id", "=", runId).returning("id").execute();
    const jobs = transaction.selectFrom("jobs").select("id").where("run_id", "=", runId);
    const theirs = transaction.selectFrom("job_events").select("event").where("job", "in", jobs);
    const ofRule = jobs.clearSelect().select("rule");
    await transaction.deleteFrom("skipped").where("rule", "in", ofRule).where("event", "in", theirs).execute();
    const queued = await jobs.where("state", "=", "queued").execute();
    for (const { id } of queued) await cancelJob(transaction, id);
    return timers.length + queued.length > 0;
  });

/** Queues a job that starts no agent and only reports the finished run, so that what follows from it still does. */
export const handBack = (database: Database, runId: string, now = Date.now()) =>
  atomically(database, async (transaction) => {
    const at = { database: transaction, now };
    const parent = await jobOfRun(transaction, runId);
    if (!parent || parent.state === "claimed") return;
    await dropFollowUps(transaction, runId);
    await clearAlert(at, `failed:${parent.id}`, parent.rule, "Its run was finished by hand.");
    const cause = { source: parent.source ?? SCHEDULE, depth: { ...FRESH, hops: parent.hops }, parent, runId };
    await wake(at, parent, { id: `run:${runId}`, type: "run.finished" }, cause);
  });
