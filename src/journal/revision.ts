/** Marks that move when the journal does. They are cheap enough to poll. */
import { CompiledQuery } from "kysely";
import type { Journal } from "./journal.js";

/** SQLite's `data_version` counts only other processes' writes, so `own` stands for this one's. */
function markWith(own: string) {
  const inFile = CompiledQuery.raw(`select data_version || ' ' || ${own} as mark from pragma_data_version`);
  const onServer = CompiledQuery.raw("select number as mark from revision");
  return async ({ database, server }: Journal) =>
    String((await database.executeQuery<{ mark: unknown }>(server ? onServer : inFile)).rows[0]?.mark);
}

/** Differs after any process, this one included, has written anything. */
export const revisionOf = markWith("total_changes()");

/** Differs after another process has written anything, or this one has logged a fact. It may differ after its other writes. */
export const changeMark = markWith("coalesce((select max(seq) from facts), 0)");
