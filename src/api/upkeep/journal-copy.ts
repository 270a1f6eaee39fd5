/** Moving from one machine's journal to a shared one. */
import { existsSync } from "node:fs";
import { databaseUrl } from "../../host/database-url.js";
import { badInput } from "../../host/errors.js";
import { journalFile, withJournal } from "../../journal/journal.js";
import { shareFiles } from "../../journal/run-files.js";
import { requireEmpty, upload } from "../../journal/transfer.js";
import { type PlaceOptions, personsPlace } from "../drive/options.js";
import { whileIdle } from "./backup.js";

/** `to` is the database's URL without its password. `rows` counts those of every table. */
export type CopiedJournal = { from: string; to: string; runs: number; jobs: number; rows: number };

/** Copies this home's SQLite journal, with its transcripts, into the empty database of AUTOLOOP_DATABASE_URL. */
export async function copyJournal(options: PlaceOptions = {}): Promise<CopiedJournal> {
  const place = personsPlace(options, "journal copy");
  const { home } = place;
  const from = journalFile(home);
  if (!databaseUrl(place)) {
    const next = "Set it to the database to copy into, as in postgres://user:password@host:5432/database.";
    throw badInput("no_database_url", "AUTOLOOP_DATABASE_URL is not set.", next);
  }
  if (!existsSync(from)) throw badInput("no_journal", `There is no journal in ${home}.`, "Check AUTOLOOP_HOME.");
  using _idle = await whileIdle(home);
  // Opening it brings it to the current format.
  const runs = await withJournal({ home, env: {} }, ({ database }) =>
    database.selectFrom("runs").select("id").execute(),
  );
  return await withJournal(place, async (journal) => {
    const to = journal.server?.label ?? "";
    await requireEmpty(journal.database, from, to);
    // Files first: until the rows are there, a copy that was cut off can be run again.
    for (const { id } of runs) await shareFiles(journal, id);
    const counts = await upload(from, journal.database, to);
    const rows = Object.values(counts).reduce((sum, count) => sum + count, 0);
    return { from, to, runs: counts.runs ?? 0, jobs: counts.jobs ?? 0, rows };
  });
}
