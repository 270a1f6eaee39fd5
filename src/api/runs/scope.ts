/** What a reader is about: one run with its children, or one checkout's share of the journal. */
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { type SqlBool, sql } from "kysely";
import { roundContext } from "../../engine/signals/outbox.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import type { Database } from "../../journal/schema.js";
import { type Place, type PlaceOptions, placeOf } from "../drive/options.js";
import { findRun } from "./lookup.js";

export type RunChoice = PlaceOptions & {
  /** Default: the latest run in this checkout or, inside a round, that round's. */
  runId?: string;
};

/** The latest `limit` of a list, oldest first. `isCut` says that there were more. */
export type Page<Row> = { rows: Row[]; isCut: boolean };

export const pageOf = <Row>(newestFirst: Row[], limit: number): Page<Row> => ({
  rows: newestFirst.slice(0, limit).reverse(),
  isCut: newestFirst.length > limit,
});

export async function withRun<T>(
  options: RunChoice,
  use: (journal: Journal, runId: string, place: Place) => Promise<T>,
): Promise<T> {
  const place = placeOf(options);
  const round = roundContext(place.env);
  const given = options.runId ?? (round?.home === place.home ? round.runId : undefined);
  return withJournal(place, async (journal) => use(journal, await findRun(journal.database, given, place), place));
}

export async function withCheckout<T>(
  options: PlaceOptions,
  use: (journal: Journal, root: string, place: Place) => Promise<T>,
): Promise<T> {
  const place = placeOf(options);
  return withJournal(place, async (journal) =>
    use(journal, (await rootAbove(journal.database, place.dir)) ?? place.dir, place),
  );
}

/** Asks the journal and not git, whose start alone would take longer than most readers do. */
async function rootAbove(database: Database, dir: string): Promise<string | null> {
  if (existsSync(join(dir, ".git"))) return dir;
  const run = await topRunsOf(database, dir).select("id").limit(1).executeTakeFirst();
  return run ? dir : dir === dirname(dir) ? null : rootAbove(database, dirname(dir));
}

export const topRunsOf = (database: Database, root: string) =>
  database.selectFrom("runs").where("parent_id", "is", null).where("root", "=", root);

/** A run and all below it. Their ids are its own, a dot and more, so they are one range of an index. */
export function inFamily(column: string, runId: string) {
  const id = sql.ref(column);
  return sql<SqlBool>`${id} >= ${runId} and ${id} < ${`${runId}/`} and (${id} = ${runId} or ${id} > ${`${runId}.`})`;
}
