/** What a run did, round by round. */

import type { RunEvent } from "../../core/events.js";
import { badInput } from "../../host/errors.js";
import { readOrEmpty } from "../../host/files.js";
import { callFile } from "../../host/home.js";
import { loadRun, readEvents } from "../../journal/log.js";
import { fetchFiles } from "../../journal/run-files.js";
import type { Database } from "../../journal/schema.js";
import { diffStat, patch } from "../../workspace/trees.js";
import { checkpointsOf } from "./checkout.js";
import { type RunChoice, withRun } from "./scope.js";

export type RoundOptions = RunChoice & {
  /** Counts working rounds from 1. */
  round?: number;
};

/** The calls of one round, in order: retries, then the one that counted. By default, of the last round. */
export async function callsOf(database: Database, runId: string, round: number | undefined, role?: string) {
  const all = database.selectFrom("rounds").selectAll().where("run_id", "=", runId);
  const ofRole = role ? all.where("role", "=", role) : all.where("purpose", "=", "work");
  const latest = await ofRole.orderBy("call", "desc").limit(1).executeTakeFirst();
  const calls = await ofRole
    .where("iteration", "=", round ?? latest?.iteration ?? 0)
    .orderBy("call")
    .execute();
  const [first, last] = [calls[0], calls.at(-1)];
  if (first && last)
    return { first, last, endTree: calls.findLast(({ tree_after }) => tree_after)?.tree_after ?? null };
  const which = [role, "round", round].filter((word) => word !== undefined).join(" ");
  const child = await database
    .selectFrom("runs")
    .select("id")
    .where("parent_id", "=", runId)
    .orderBy("id")
    .limit(1)
    .executeTakeFirst();
  if (child && !latest)
    throw badInput(
      "unknown_round",
      `Run ${runId} has no ${which}: its items or steps are runs of their own.`,
      `Name one, such as ${child.id}; \`autoloop loops show ${runId}\` lists them.`,
    );
  const next = latest ? `Its last is ${latest.iteration}.` : "`autoloop inspect journal` shows what it did.";
  throw badInput("unknown_round", `Run ${runId} has no ${which}.`, next);
}

export type Diff = { runId: string; files: string[]; insertions: number; deletions: number; patch: string };

/** What one round changed or, with no round, the whole run. */
export async function diff(options: RoundOptions = {}): Promise<Diff> {
  return withRun(options, async ({ database }, runId, place) => {
    const { spec, baseTree, tree } = (await loadRun(database, runId)).state;
    const round = options.round === undefined ? null : await callsOf(database, runId, options.round);
    const [from, to] = round ? [round.first.tree_before, round.endTree ?? tree] : [baseTree, tree];
    if (!from || !to) return { runId, files: [], insertions: 0, deletions: 0, patch: "" };
    const { git } = await checkpointsOf(runId, spec, place, [from, to]);
    const [stat, text] = await Promise.all([diffStat(git, from, to), patch(git, from, to)]);
    return { runId, ...stat, patch: text.toString() };
  });
}

export type Transcript = { runId: string; round: number; role: string; prompt: string; stdout: string; stderr: string };

/** What an agent was told in a round, and what it printed. */
export async function transcript(options: RoundOptions & { role?: string } = {}): Promise<Transcript> {
  return withRun(options, async (journal, runId) => {
    const { database, home } = journal;
    const { call, iteration, role } = (await callsOf(database, runId, options.round, options.role)).last;
    await fetchFiles(journal, runId, call);
    const read = (kind: Parameters<typeof callFile>[3]) => readOrEmpty(callFile(home, runId, call, kind));
    return { runId, round: iteration, role, prompt: read("prompt"), stdout: read("stdout"), stderr: read("stderr") };
  });
}

/** A run's whole record, oldest first. */
export const events = (options: RunChoice = {}): Promise<RunEvent[]> =>
  withRun(options, ({ database }, runId) => Array.fromAsync(readEvents(database, runId)));
