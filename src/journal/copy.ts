/** Copies of the journal's file. */
import { DatabaseSync } from "node:sqlite";

/** As of one moment, whatever is being written. The journal is neither migrated nor changed. */
export function copyFile(from: string, to: string): void {
  using source = new DatabaseSync(from, { readOnly: true, timeout: 30_000 });
  source.prepare("vacuum into ?").run(to);
  // The copy starts in another mode, and only a migration would set this one.
  using copy = new DatabaseSync(to);
  copy.exec("pragma journal_mode = wal");
}

/** Its format, once every page has been checked. Throws if it is damaged. */
export function checkJournal(file: string): number {
  using database = new DatabaseSync(file);
  const verdict = database.prepare("pragma integrity_check(1)").get()?.integrity_check;
  if (verdict !== "ok") throw new Error(`database disk image is malformed: ${verdict}`);
  return Number(database.prepare("select version from format").get()?.version);
}
