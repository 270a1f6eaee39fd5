/** The runs of a period, and their sums. */
import { sql } from "kysely";
import type { Outcome } from "../../core/events.js";
import { tidyCost } from "../../core/format.js";
import type { Journal } from "../../journal/journal.js";
import type { Database } from "../../journal/schema.js";
import { inFamily } from "../runs/scope.js";
import { loopListings, type RunListing, type RunRow, unfinishedRuns } from "../runs/status.js";

export type Scope = { runId: string | null; root: string | null; since: number; limit: number };

const OUTCOMES_THAT_END = ["verified", "unverified", "needs_review", "stopped", "failed"] as const;

/** It reads an index of endings, and no event, so its cost follows the period and not the history. */
export async function gather(journal: Journal, { runId, root, since, limit }: Scope) {
  const { database } = journal;
  const tops = database.selectFrom("runs").where("parent_id", "is", null);
  const open = runId
    ? await tops.selectAll().where("id", "=", runId).execute()
    : (await unfinishedRuns(database)).filter((row) => !root || row.root === root);
  const ended = tops
    .where("root", "in", root ? [root] : database.selectFrom("tallies").select("root"))
    .where("outcome", "in", OUTCOMES_THAT_END)
    .where("ended_at", ">=", since)
    .$if(runId !== null, (none) => none.where(sql.lit(false)));
  // Grouping or filtering by a bare column would have SQLite pick that column's index, and walk all history.
  const [outcome, createdAt] = [sql<Outcome>`outcome || ''`, sql<number>`created_at + 0`];
  const sums = await ended
    .select(({ fn }) => [
      outcome.as("status"),
      fn.countAll<number>().as("runs"),
      fn.count<number>("cost_usd").as("priced"),
      fn.sum<number | null>("cost_usd").as("cost"),
    ])
    .groupBy(outcome)
    .execute();
  const latest = await ended
    .selectAll()
    .orderBy(sql`preset = 'job'`)
    .orderBy(sql`outcome in ('verified', 'unverified')`)
    .orderBy("ended_at", "desc")
    .limit(limit)
    .execute();

  const groups = [
    ...sums,
    ...(await loopListings(journal, open)).map((row) => ({
      status: row.state,
      runs: 1,
      priced: row.cost_usd === null ? 0 : 1,
      cost: row.cost_usd,
    })),
  ];
  const total = (key: "runs" | "priced" | "cost") => groups.reduce((sum, group) => sum + (group[key] ?? 0), 0);
  const statuses: Partial<Record<RunListing["status"], number>> = {};
  for (const { status, runs } of groups) statuses[status] = (statuses[status] ?? 0) + runs;

  const begunBefore = [...open, ...(await ended.select(["id", "created_at"]).where(createdAt, "<", since).execute())];
  let earlier = 0;
  for (const { id } of begunBefore.filter((row) => row.created_at < since))
    earlier += await spentBefore(database, id, since);
  const ids = ended.select("id").unionAll(tops.select("id").where("id", "in", ["", ...open.map(({ id }) => id)]));
  let landed = 0;
  for (const column of ["id", "parent_id"] as const) {
    const { count } = await landings(database, since).where(column, "in", ids).executeTakeFirstOrThrow();
    landed += count;
  }
  const costUsd = total("priced") > 0 ? tidyCost(Math.max(0, total("cost") - earlier)) : null;
  const rows: RunRow[] = [...open, ...latest];
  return {
    rows: rows.slice(0, limit),
    totals: {
      runs: total("runs"),
      statuses,
      landed,
      costUsd,
      earlierCostUsd: tidyCost(earlier) ?? 0,
      unpriced: total("runs") - total("priced"),
    },
  };
}

export const landings = (database: Database, since: number) =>
  database
    .selectFrom("runs")
    .select(({ fn }) => fn.countAll<number>().as("count"))
    .where("landed", "=", 1)
    // A plan that was merged from a worktree counts by its items.
    .where("preset", "!=", "plan")
    .where("updated_at", ">=", since);

async function spentBefore(database: Database, runId: string, time: number): Promise<number> {
  const { cost } = await database
    .selectFrom("rounds")
    .select(({ fn }) => fn.sum<number | null>("cost_usd").as("cost"))
    .where(inFamily("run_id", runId))
    .where(sql`started_at + duration_ms`, "<", time)
    .executeTakeFirstOrThrow();
  return cost ?? 0;
}
