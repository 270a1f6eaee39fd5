/** Removing what a run that has ended leaves behind. */

import { rmSync } from "node:fs";
import { join } from "node:path";
import { namesIn } from "../host/files.js";
import { runDir } from "../host/home.js";
import type { Journal } from "../journal/journal.js";
import { TRANSCRIPT } from "../journal/run-files.js";
import type { Database } from "../journal/schema.js";
import { atomically } from "../journal/transaction.js";
import { notesPath } from "../workspace/notes.js";

async function familyOf(database: Database, id: string): Promise<string[]> {
  const family = [id];
  for (const parent of family) {
    const children = await database.selectFrom("runs").select("id").where("parent_id", "=", parent).execute();
    family.push(...children.map((child) => child.id));
  }
  return family;
}

/** Files first: if this is cut off, the rows are still there for the next clean to find. */
export async function forget({ database, home, url }: Journal, run: { id: string; root: string }): Promise<void> {
  const family = await familyOf(database, run.id);
  for (const dir of family.flatMap((id) => [runDir(home, id), notesPath(run.root, id)]))
    rmSync(dir, { recursive: true, force: true });
  await atomically(database, async (transaction) => {
    for (const id of family) {
      for (const table of ["events", "snapshots", "rounds", "cards", "luggage", "errands"] as const)
        await transaction.deleteFrom(table).where("run_id", "=", id).execute();
      if (url) await transaction.deleteFrom("run_files").where("run_id", "=", id).execute();
      await transaction.deleteFrom("runs").where("id", "=", id).execute();
    }
  });
}

export async function forgetTranscripts({ database, home, url }: Journal, runId: string): Promise<void> {
  for (const id of await familyOf(database, runId)) {
    const dir = runDir(home, id);
    if (url)
      await database.deleteFrom("run_files").where("run_id", "=", id).where("name", "~", TRANSCRIPT.source).execute();
    for (const name of namesIn(dir)) if (TRANSCRIPT.test(name)) rmSync(join(dir, name));
  }
}
