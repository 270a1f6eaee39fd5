/** Every project at a glance. */

import { topRunOf } from "../../core/graph-state.js";
import { DAY_MS } from "../../core/time.js";
import { cardOf } from "../../hub/card.js";
import { hasHub } from "../../hub/presence.js";
import { storedRules } from "../../hub/rules/stored.js";
import { dayOf } from "../../hub/spending.js";
import type { Journal } from "../../journal/journal.js";
import { loadRun } from "../../journal/log.js";
import type { Database } from "../../journal/schema.js";
import { listHolds } from "../drive/holds.js";
import { planSummary } from "../plans/summary.js";
import { ANSWERED } from "../runs/next-steps.js";
import { inFamily } from "../runs/scope.js";
import type { RunRow } from "../runs/status.js";
import { topRuns } from "../runs/status.js";
import { type Desk, lineOf, linesOf, type RunLine } from "./lines.js";

const [MOST_CARDS, MOST_MOVING, MOST_TROUBLED, FINISHED, MOST_JOBS, LOOKED_AT] = [20, 50, 5, 8, 3, 100];
/** Only the start of a run is indexed, so runs that have ended are looked for among those that began this lately. */
const LOOK_BACK_MS = 7 * DAY_MS;

/** `midnight` is the start of the viewer's day. */
export async function home(desk: Desk, { midnight = new Date().setHours(0, 0, 0, 0) }: { midnight?: number }) {
  const { journal } = desk;
  const { database } = journal;
  const now = Date.now();
  const moving = await topRuns(database).where("outcome", "is", null).limit(MOST_MOVING).execute();
  const parked = await topRuns(database).where("outcome", "=", "waiting").limit(MOST_MOVING).execute();
  const troubled = [];
  for (const outcome of ["needs_review", "failed"] as const) {
    const lately = topRuns(database).where("created_at", ">", now - LOOK_BACK_MS);
    const ended = lately.where("outcome", "=", outcome).where("ended_at", ">", now - DAY_MS);
    troubled.push(...(await ended.where("preset", "!=", "job").limit(MOST_TROUBLED).execute()));
  }
  const unfinished = await Promise.all([...moving, ...parked].map((row) => withProgress(desk, row)));
  const hub = await hubBudget(journal);
  const isAsking = ({ stopReason, wakeAt, detail }: RunLine) =>
    stopReason === "question" && wakeAt === null && detail !== ANSWERED;
  // A parked run has no process, so only a hub can wake it.
  const goesOnAlone = ({ state, wakeAt, stopReason }: RunLine) =>
    state === "waiting"
      ? hub?.isRunning && (wakeAt !== null || stopReason === "timer" || stopReason === "usage_limit")
      : state !== "interrupted";
  const stuck = unfinished.filter((run) => !goesOnAlone(run) && !isAsking(run));
  const listed = new Set([...moving, ...parked, ...troubled].map(({ id }) => id));
  const latest = (await topRuns(database).limit(LOOKED_AT).execute())
    .filter(({ id, outcome }) => outcome && !listed.has(id))
    .sort((a, b) => b.updated_at - a.updated_at);
  // As in the report, a limit and work that waits to be merged are also for a person to settle.
  const mayBeLeft = ({ outcome, stop_reason, branch, landed, preset, updated_at }: RunRow) =>
    updated_at > now - DAY_MS &&
    preset !== "job" &&
    (outcome === "stopped" ? stop_reason !== "interrupted" : branch !== null && !landed);
  const left = (await linesOf(desk, latest.filter(mayBeLeft).slice(0, 2 * MOST_TROUBLED))).filter(
    ({ state, isUnmerged }) => state === "stopped" || isUnmerged,
  );
  const settled = latest.filter((row) => !left.some(({ id }) => id === row.id));
  // A rule that fires every minute must not push a night's work off the page.
  const crowding = new Set(latest.filter(({ preset }) => preset === "job").slice(MOST_JOBS));
  return {
    ...(await waitingCards(database)),
    troubled: [...stuck, ...(await linesOf(desk, troubled)), ...left],
    running: unfinished.filter(goesOnAlone),
    finished: await linesOf(desk, settled.filter((row) => !crowding.has(row)).slice(0, FINISHED)),
    spentUsd: await spentSince(database, midnight, [...moving, ...parked]),
    holds: await listHolds(database),
    hub,
  };
}

async function withProgress(desk: Desk, row: RunRow) {
  const { state } = await loadRun(desk.journal.database, row.id);
  const { maxCostUsd, maxIterations } = state.spec.limits;
  const plan = planSummary(row.id, state);
  const items = plan && { landed: plan.landed, total: plan.landed + plan.open };
  return { ...(await lineOf(desk, row)), maxCostUsd, maxIterations, items };
}

/** The oldest that are open, each with what its run is about. */
export async function waitingCards(database: Database, runId?: string) {
  const all = database.selectFrom("cards").where("state", "=", "open");
  const open = runId ? all.where(inFamily("run_id", runId)) : all;
  const { count } = await open.select(({ fn }) => fn.countAll<number>().as("count")).executeTakeFirstOrThrow();
  const rows = await open
    .leftJoin("runs", "runs.id", "cards.run_id")
    .selectAll("cards")
    .select(["runs.goal", "runs.root"])
    .orderBy("cards.id")
    .limit(MOST_CARDS)
    .execute();
  const cards = rows.map(async (row) => {
    const top = database.selectFrom("runs").select("outcome").where("id", "=", topRunOf(row.run_id));
    const outcome = (await top.executeTakeFirst())?.outcome ?? "waiting";
    return {
      ...cardOf(row),
      goal: row.goal,
      project: row.root,
      hasRunEnded: row.origin === "run" && outcome !== "waiting",
    };
  });
  return { cards: await Promise.all(cards), cardCount: count };
}

/** A run that worked through midnight counts for the rounds that it began after. */
async function spentSince(database: Database, midnight: number, unfinished: RunRow[]): Promise<number> {
  const tops = database.selectFrom("runs").where("parent_id", "is", null);
  const sumOf = (query: { executeTakeFirst(): Promise<{ usd: number | null } | undefined> }) =>
    query.executeTakeFirst().then((row) => row?.usd ?? 0);
  const earlier = await tops
    .select(["id", "created_at", "updated_at"])
    .where("created_at", ">", midnight - LOOK_BACK_MS)
    .where("created_at", "<", midnight)
    .where("updated_at", ">=", midnight)
    .execute();
  const overnight = [...earlier, ...unfinished].filter(
    (run) => run.created_at < midnight && run.updated_at >= midnight,
  );
  let usd = await sumOf(
    tops.where("created_at", ">=", midnight).select(({ fn }) => fn.sum<number>("cost_usd").as("usd")),
  );
  for (const id of new Set(overnight.map((run) => run.id))) {
    const rounds = database.selectFrom("rounds").where(inFamily("run_id", id)).where("started_at", ">=", midnight);
    usd += await sumOf(rounds.select(({ fn }) => fn.sum<number>("cost_usd").as("usd")));
  }
  return usd;
}

/** Only the hub has a cap for the day. Null until one has run. */
export async function hubBudget(journal: Journal) {
  const { database } = journal;
  const rules = await storedRules(database);
  if (!rules) return null;
  const { dayUsd, isDefault } = rules.budget;
  const today = database.selectFrom("spending").selectAll().where("day", "=", dayOf(Date.now(), rules.timezone));
  const counted = isDefault.dayUsd ? "metered_usd" : "cost_usd";
  const spentUsd = (await today.execute()).reduce((sum, row) => sum + row[counted], 0);
  return { isRunning: await hasHub(journal), spentUsd, capUsd: dayUsd };
}
