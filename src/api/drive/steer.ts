/** Steering a run from another process, by appending to its journal. */

import type { Ending } from "../../core/events.js";
import { oneLine } from "../../core/format.js";
import { topRunOf } from "../../core/graph-state.js";
import { STOPPED_ON_REQUEST } from "../../core/limits.js";
import { isFinished } from "../../core/state.js";
import { pause } from "../../host/clock.js";
import { badInput, brokenEnvironment } from "../../host/errors.js";
import { endOrphansOf } from "../../host/supervisor.js";
import { forgetWoken } from "../../hub/sleepers.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import { asOwner, isAlive, takeLease } from "../../journal/lease.js";
import { append, loadRun } from "../../journal/log.js";
import { findRun } from "../runs/lookup.js";
import { type PlaceOptions, personsPlace } from "./options.js";

const LONGEST_GUIDANCE_CHARS = 10_000;
const LONGEST_REASON_CHARS = 1_000;
const STOP_PATIENCE_MS = 60_000;

/** Adds guidance to every later prompt of a run, and to the round in progress if its agent can take it. */
export async function guide(text: string, options: PlaceOptions & { runId?: string } = {}) {
  const { home, dir, env } = personsPlace(options, "guide");
  if (text.trim() === "" || text.length > LONGEST_GUIDANCE_CHARS) {
    const message = `Guidance must have from 1 to ${LONGEST_GUIDANCE_CHARS} characters.`;
    throw badInput("bad_guidance", message, 'Say it briefly, as in: autoloop guide "Leave the schema alone"');
  }
  return withJournal({ home, env }, async (journal) => {
    const runId = topRunOf(await findRun(journal.database, options.runId, { dir, home }));
    await append(journal.database, await loadRun(journal.database, runId), ({ ending }) => {
      if (!isFinished(ending)) return { type: "guidance.added", text: text.trim() };
      throw badInput("run_finished", `Run ${runId} has finished.`, 'Start another with: autoloop run "goal"');
    });
    return { runId, running: await isDriven(journal, runId) };
  });
}

/** Stops a run, keeping its work, and resolves once its processes have gone. */
export async function stop(
  runId?: string,
  options: PlaceOptions & { reason?: string } = {},
): Promise<{ runId: string; stopped: boolean }> {
  const { home, dir, env } = personsPlace(options, "stop");
  return withJournal({ home, env }, async (journal) => {
    const { database } = journal;
    const id = topRunOf(await findRun(database, runId, { dir, home }));
    await forgetWoken(database, id);
    const known = await loadRun(database, id);
    const wasDue = known.state.spec.job
      ? await (await import("../../hub/by-hand.js")).dropFollowUps(database, id)
      : false;
    if (known.state.ending && known.state.ending.outcome !== "waiting") return { runId: id, stopped: wasDue };
    const reason = options.reason && { reason: oneLine(options.reason, LONGEST_REASON_CHARS) };
    await append(database, known, { type: "stop.requested", ...reason });
    for (const deadline = Date.now() + STOP_PATIENCE_MS; await isDriven(journal, id); await pause(20)) {
      if (Date.now() < deadline) continue;
      const next = "It will stop when it wakes. If it is suspended, continue or kill its process.";
      throw brokenEnvironment("no_response", `Run ${id} has not answered the request to stop.`, next);
    }
    await closeUndriven(journal, id, STOPPED_ON_REQUEST);
    return { runId: id, stopped: true };
  });
}

/** A parked or crashed run has no driver to record its end. */
export async function closeUndriven(journal: Journal, runId: string, how: Ending): Promise<void> {
  const view = await loadRun(journal.database, runId);
  const { ending, changes } = view.state;
  if (ending && ending.outcome !== "waiting") return;
  await asOwner(journal, runId, async (owner) => {
    const lease = await takeLease(journal, runId, owner);
    if (lease.deadOwner) await endOrphansOf(lease.deadOwner);
    const fact = { type: "run.ended" as const, ending: how, changes };
    await append(journal.database, view, fact, lease);
  });
}

export async function isDriven(journal: Journal, runId: string): Promise<boolean> {
  const row = await journal.database
    .selectFrom("runs")
    .select("lease_owner")
    .where("id", "=", runId)
    .executeTakeFirstOrThrow();
  return isAlive(journal, row.lease_owner);
}
