/** Finding plans among the runs of a checkout. `status` loads this, so it reads projections and little else. */
import { AutoloopError } from "../../host/errors.js";
import { withJournal } from "../../journal/journal.js";
import { isOfHome } from "../../journal/machine.js";
import type { Database } from "../../journal/schema.js";
import { type PlaceOptions, placeOf } from "../drive/options.js";
import { findRun, type Here } from "../runs/lookup.js";
import type { PlanStatus } from "./status.js";

/** A plan's goal is this and its file. A goal of the user's may start so too, and only its spec can tell. */
export const PLAN_GOAL = "Plan ";

/** The runs of the checkout that holds `here.dir`, newest first, as a query. Null when it has none. */
export async function runsHere(database: Database, here: Here) {
  try {
    const latest = database
      .selectFrom("runs")
      .select("root")
      .where("id", "=", await findRun(database, undefined, here));
    const runs = database.selectFrom("runs").selectAll().where("parent_id", "is", null).where("root", "=", latest);
    return { query: runs.where(isOfHome(here.home)).orderBy("created_at", "desc") };
  } catch (error) {
    if (error instanceof AutoloopError && error.code === "no_runs") return null;
    throw error;
  }
}

/** Null unless the latest run in this checkout is a plan. */
export function statusIfPlan(options: PlaceOptions = {}): Promise<PlanStatus | null> {
  const { home, dir, env } = placeOf(options);
  return withJournal({ home, env }, async (journal) => {
    const latest = await (await runsHere(journal.database, { dir, home }))?.query.limit(1).executeTakeFirst();
    return latest?.goal.startsWith(PLAN_GOAL) ? (await import("./status.js")).statusOf(journal, latest) : null;
  });
}
