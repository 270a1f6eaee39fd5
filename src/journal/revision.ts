import { sql } from "kysely";
import type { Journal } from "./journal.js";
import { changeMark as sqliteMark } from "./sqlite.js";

const REVISION = sql<{ mark: string }>`select data_version || ' ' || total_changes() as mark from pragma_data_version`;
const COUNTER = sql<{ mark: number }>`select number as mark from revision`;

/** Differs after any process, this one included, has written anything. Cheap enough to poll. */
export const revisionOf = async ({ database, server }: Journal) =>
  String((await (server ? COUNTER : REVISION).execute(database)).rows[0]?.mark);

/** Differs after another process has written anything, or this one has logged a fact. It may differ after its other writes. */
export const changeMark = (journal: Journal) => (journal.server ? revisionOf(journal) : sqliteMark(journal.database));
