/** Going on with a run that is on record. */

import { SHARED_TROUBLE } from "../../core/graph.js";
import { topRunOf } from "../../core/graph-state.js";
import { isFinished } from "../../core/state.js";
import { badInput } from "../../host/errors.js";
import { shellQuote } from "../../host/shell.js";
import { agentsEnv, type HubConfig } from "../../hub/config.js";
import { cutOffRuns, whileWoken } from "../../hub/sleepers.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import { loadRun } from "../../journal/log.js";
import { withLineup } from "../../workflows/lineup.js";
import { flagOf, readSettings, type Settings } from "../../workflows/values.js";
import { checkoutOf, isElsewhere } from "../runs/checkout.js";
import { findRun } from "../runs/lookup.js";
import { type RunSummary, summarize } from "../runs/summary.js";
import { removeSlots, slotRoots } from "../upkeep/tidy.js";
import { type Place, personsPlace, type ResumeOptions } from "./options.js";
import { revised } from "./revise.js";
import { tellChannels } from "./run-news.js";
import { continueRun } from "./start.js";
import { isDriven } from "./steer.js";

/** Goes on with a run that was interrupted, stopped or parked. For one that succeeded it only gives the summary. */
export async function resume(runId?: string, options: ResumeOptions = {}): Promise<RunSummary> {
  const place = personsPlace(options, "resume");
  const asked = readSettings(options, flagOf);
  return withJournal(place, async (journal) => {
    const top = topRunOf(await findRun(journal.database, runId, place));
    if (journal.url) await (await import("../fleet/move.js")).moveHere(journal, top, place, options);
    return goOn(journal, top, place, asked, options);
  });
}

/** How the hub goes on with a run that no rule started, which parked, lost its process in a wait, or was cut off with an earlier hub. One that has a driver, or an open question, is left be. */
export async function wakeRun(
  journal: Journal,
  runId: string,
  place: Place,
  signal: AbortSignal,
  config: HubConfig,
): Promise<void> {
  const { ending, questions } = (await loadRun(journal.database, runId)).state;
  const wasCutOff = await cutOffRuns(journal.database).where("id", "=", runId).executeTakeFirst();
  const staysPut = !wasCutOff && ending && (ending.outcome !== "waiting" || questions.length > 0);
  if (staysPut || (await isDriven(journal, runId))) return;
  const env = agentsEnv(place.env, config);
  const drive = () => goOn(journal, runId, { ...place, env }, {}, { signal });
  await tellChannels(place.env, await whileWoken(journal.database, runId, signal, drive));
}

export async function goOn(journal: Journal, runId: string, place: Place, asked: Settings, options: ResumeOptions) {
  const { database } = journal;
  const known = await loadRun(database, runId);
  const { spec, ending } = known.state;
  if (isFinished(ending)) {
    // A crash may have fallen between its end and its tidying up.
    const hasSlots = slotRoots(journal.home, runId, spec.checkout).length > 0;
    if (hasSlots) await removeSlots(await checkoutOf(spec, place), journal.home, runId);
    return summarize(database, runId, known.state);
  }
  if (isElsewhere(spec, journal.home)) {
    const next = `\`autoloop resume ${runId}\` goes on with it there${spec.site?.project ? ", or moves it to a clone here" : ""}.`;
    throw badInput(
      "run_elsewhere",
      `That is on record, but run ${runId} is on the machine ${spec.site?.machine}.`,
      next,
    );
  }
  if (spec.workflow.kind === "graph" && spec.workflow.onFleet)
    await (await import("../fleet/plan.js")).countOnFleet(journal, spec, place);
  if (spec.job?.plain) {
    const next = `Start another with: autoloop rules run ${shellQuote(spec.job.rule)}`;
    throw badInput("hubs_run", `Run ${runId} is round ${spec.job.number} of a rule, which only the hub drives.`, next);
  }
  // What it had spent when it ended is on the hub's books already.
  const job = spec.job && ending && { job: { ...spec.job, told: { ...spec.job.told, usage: known.state.usage } } };
  const next = withLineup({ ...spec, ...job, ...revised(known.state, asked, place) }, asked, place.env);
  // Whoever resumes it may have logged in or paid since.
  if (ending && SHARED_TROUBLE.includes(ending.stopReason))
    await database.deleteFrom("holds").where("cause", "<>", "usage_limit").execute();
  const summary = await continueRun(journal, known, next, place, options);
  if (spec.job && isFinished((await loadRun(database, runId)).state.ending))
    await (await import("../../hub/by-hand.js")).handBack(database, runId);
  return summary;
}
