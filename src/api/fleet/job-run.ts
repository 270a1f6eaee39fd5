/** A job's run that was last driven on another machine. */
import { pause } from "../../host/clock.js";
import { explain } from "../../host/errors.js";
import { loadRun, type View } from "../../journal/log.js";
import { closeUndriven, isDriven } from "../drive/steer.js";
import type { Attempt } from "../jobs/plain.js";
import { isElsewhere } from "../runs/checkout.js";
import { moveHere } from "./move.js";

/** The owners of one dead process are not all missed in the same moment. */
const LAST_BEAT_MS = 3_000;

/** Resolves to the run to go on with, or to null if the job must start afresh: a plain one's, or one that pushed nothing. */
export async function broughtHere({ journal, job, place, watch }: Attempt, known: View): Promise<View | null> {
  const { runId, state } = known;
  if (!isElsewhere(state.spec, journal.home)) return known;
  for (const until = Date.now() + LAST_BEAT_MS; Date.now() < until && (await isDriven(journal, runId)); )
    await pause(100);
  try {
    const forJob = { worker: job.posting?.worker ?? undefined };
    if (state.spec.site?.project) {
      await moveHere(journal, runId, place, { signal: watch.signal, forJob });
      return await loadRun(journal.database, runId);
    }
  } catch (error) {
    if (explain(error).code !== "run_elsewhere") throw error;
  }
  const detail = `Round ${job.number} started afresh on another machine. What this run did is on ${state.spec.site?.machine}.`;
  await closeUndriven(journal, runId, { outcome: "stopped", stopReason: "interrupted", detail });
  return null;
}
