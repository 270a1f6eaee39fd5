/** How a checkout's runs are doing. */

import { statSync } from "node:fs";
import { join } from "node:path";
import type { Outcome } from "../../core/events.js";
import { namesIn, orElse } from "../../host/files.js";
import { runDir } from "../../host/home.js";
import type { Journal } from "../../journal/journal.js";
import { machineOf } from "../../journal/machine.js";
import type { PlaceOptions } from "../drive/options.js";
import { inFamily, topRunsOf, withCheckout } from "./scope.js";
import { type LoopListing, loopListings, PAGE_SIZE, unfinishedRuns } from "./status.js";

export type Liveness = "active" | "watching" | "stuck" | "waiting";

/** `run_ids` holds the latest of them. */
export type Group = { count: number; run_ids: string[] };

export type Health = Record<Liveness | keyof typeof RECENT, Group>;

const RECENT_MS = 24 * 3_600_000;
const RECENT = {
  recent_failed: ["failed"],
  recent_stopped: ["stopped", "needs_review"],
  recent_completed: ["verified", "unverified"],
} satisfies Record<string, Outcome[]>;

/** Minutes of quiet after which a run is worth watching, and after which it is stuck. */
const PATIENCE = new Map<string, [number, number]>([
  ["autocode", [5, 12]],
  ["autospec", [10, 20]],
  ["autoqa", [6, 15]],
  ["autofix", [4, 10]],
  ["autosimplify", [2, 6]],
]);

/** The runs of a checkout that are moving or parked. */
export const unfinishedIn = async (journal: Journal, root: string) =>
  loopListings(
    journal,
    (await unfinishedRuns(journal.database)).filter(
      (row) => row.root === root && (!row.machine || row.machine === machineOf(journal.home)),
    ),
  );

/** Null once it has ended. A run whose engine died is stuck, and one that sleeps by design is not. */
export async function livenessOf({ database, home }: Journal, run: LoopListing): Promise<Liveness | null> {
  if (run.outcome) return run.outcome === "waiting" ? "waiting" : null;
  if (run.state === "interrupted") return "stuck";
  const family = await database
    .selectFrom("runs")
    .select(["id", "calls", "seq", "updated_at", "wake_at"])
    .where(inFamily("id", run.run_id))
    .where("ended_at", "is", null)
    .execute();
  // A long round or check adds nothing to the journal, but its output shows that it lives.
  const signs = family.flatMap(({ id, calls, seq, updated_at, wake_at }) => {
    const dir = runDir(home, id);
    const logs = namesIn(dir).filter((name) => name.startsWith(`${calls}.std`) || name.startsWith(`check-${seq}-`));
    return [updated_at, wake_at ?? 0, ...logs.map((name) => orElse(0, () => statSync(join(dir, name)).mtimeMs))];
  });
  const quietMinutes = (Date.now() - Math.max(Date.parse(run.updated_at), ...signs)) / 60_000;
  const [watching, stuck] = PATIENCE.get(run.preset) ?? [5, 10];
  return quietMinutes > stuck ? "stuck" : quietMinutes > watching ? "watching" : "active";
}

/** The runs of this checkout that have not ended, and those that ended in the last 24 hours. */
export const health = (options: PlaceOptions = {}): Promise<Health> =>
  withCheckout(options, async (journal, root) => {
    const live: Record<Liveness, string[]> = { active: [], watching: [], stuck: [], waiting: [] };
    for (const run of await unfinishedIn(journal, root))
      live[(await livenessOf(journal, run)) ?? "active"].push(run.run_id);
    const groups = Object.entries(live).map(([name, ids]): [string, Group] => [
      name,
      { count: ids.length, run_ids: ids },
    ]);
    for (const [name, outcomes] of Object.entries(RECENT)) {
      const recent = topRunsOf(journal.database, root)
        .where("outcome", "in", outcomes)
        .where("ended_at", ">", Date.now() - RECENT_MS);
      const { count } = await recent.select(({ fn }) => fn.countAll<number>().as("count")).executeTakeFirstOrThrow();
      const latest = await recent.select("id").orderBy("ended_at", "desc").limit(PAGE_SIZE).execute();
      groups.push([name, { count, run_ids: latest.map(({ id }) => id) }]);
    }
    return Object.fromEntries(groups) as Health;
  });
