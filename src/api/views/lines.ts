/** Runs as lines of a list. */

import type { Fact, Outcome } from "../../core/events.js";
import type { Journal } from "../../journal/journal.js";
import { loadRun } from "../../journal/log.js";
import type { Database } from "../../journal/schema.js";
import type { Place } from "../drive/options.js";
import { ANSWERED, isAnswered } from "../runs/next-steps.js";
import { withCheckout } from "../runs/scope.js";
import { loopListing, openCards, type RunRow, topRuns } from "../runs/status.js";

/** What every view and action is given. `dir` is the project in which a run starts unless another is named. */
export type Desk = { journal: Journal; dir: string; env: Place["env"] };

const PAGE_SIZE = 30;

export type RunLine = Awaited<ReturnType<typeof lineOf>>;

export async function lineOf({ journal, env }: Desk, row: RunRow) {
  const { database, home } = journal;
  const { state, role, cost_usd } = await loopListing(journal, row);
  const ended = row.outcome && (await lastEnding(database, row.id));
  const whole = async () => (await loadRun(database, row.id)).state;
  const isKept = row.branch !== null && row.outcome !== null && !row.landed && Boolean(ended?.changes?.fileCount);
  const isSettled =
    isKept && (await (await import("../runs/by-hand.js")).isSettledByHand(await whole(), { home, env }));
  const hasAnswer =
    row.stop_reason === "question" &&
    row.preset !== "job" &&
    isAnswered(await whole(), await openCards(database, row.id));
  return {
    ...{ id: row.id, goal: row.goal, kind: row.preset, project: row.root, agent: row.agent, state, role },
    ...{ stopReason: row.stop_reason, iterations: row.iterations, costUsd: cost_usd, wakeAt: row.wake_at },
    ...{ createdAt: row.created_at, updatedAt: row.ended_at ?? row.updated_at },
    isUnmerged: isKept && !isSettled,
    /** A person has merged or deleted its branch. */
    isSettled,
    detail: hasAnswer ? ANSWERED : (ended?.ending.detail ?? null),
    changes: ended?.changes ? { insertions: ended.changes.insertions, deletions: ended.changes.deletions } : null,
  };
}

export const linesOf = (desk: Desk, rows: RunRow[]) => Promise.all(rows.map((row) => lineOf(desk, row)));

async function lastEnding(database: Database, runId: string): Promise<(Fact & { type: "run.ended" }) | null> {
  const events = database.selectFrom("events").select("data").where("run_id", "=", runId);
  const row = await events.where("type", "=", "run.ended").orderBy("seq", "desc").limit(1).executeTakeFirst();
  return row ? JSON.parse(row.data) : null;
}

/** A service starts in a folder that is no project. */
export const hasOwnProject = ({ journal, dir, env }: Desk) => !["/", journal.home, env.HOME].includes(dir);

/** Every checkout that has had a run, after the dashboard's own. */
export async function projectsOf(desk: Desk): Promise<string[]> {
  const { dir, env } = desk;
  const { database } = desk.journal;
  const ended = database.selectFrom("tallies").select("root");
  const moving = database.selectFrom("runs").select("root").where("outcome", "is", null);
  const roots = (await ended.union(moving).orderBy("root").execute()).map(({ root }) => root);
  if (!hasOwnProject(desk)) return roots;
  return [...new Set([await withCheckout({ cwd: dir, env }, async (_, root) => root), ...roots])];
}

/** Newest first. `before` is the last run of the page before. */
export async function runs(desk: Desk, choice: { project?: string; outcome?: Outcome; before?: string }) {
  const { database } = desk.journal;
  const { project, outcome, before } = choice;
  const last = before && (await topRuns(database).where("id", "=", before).executeTakeFirst());
  let page = topRuns(database).orderBy("id", "desc");
  if (project) page = page.where("root", "=", project);
  if (outcome) page = page.where("outcome", "=", outcome);
  if (last)
    page = page
      .where("created_at", "<=", last.created_at)
      .where((is) => is.or([is("created_at", "<", last.created_at), is("id", "<", last.id)]));
  const rows = await page.limit(PAGE_SIZE + 1).execute();
  return {
    runs: await linesOf(desk, rows.slice(0, PAGE_SIZE)),
    hasMore: rows.length > PAGE_SIZE,
    projects: await projectsOf(desk),
  };
}
