/** A run's prompts, transcripts and logs are files in the home that made them. A shared journal carries copies to the others. */
import { readFileSync, renameSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { namesIn, orElse } from "../host/files.js";
import { privateDir, runDir } from "../host/home.js";
import { randomId } from "../host/id.js";
import type { Journal } from "./journal.js";
import type { Database } from "./schema.js";

export const TRANSCRIPT = /^\d+\.(prompt|stdout|stderr)$/;

/** Only what has had its secrets masked. */
const isShared = (name: string) => TRANSCRIPT.test(name) || /^(reply|check-[\w-]+\.log)$/.test(name);

const zlib = () => process.getBuiltinModule("node:zlib");

/** In whole microseconds, which a copy keeps exactly. Of two versions of a file, the later wins. */
const changedAt = (file: string) => Math.round((statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) * 1_000);

/** File times are set to within a microsecond or so. */
const isLater = (one: number, other = 0) => one > other + 2;

const filesOf = (database: Database, runId: string) => database.selectFrom("run_files").where("run_id", "=", runId);

const namesOf = (call: number) => [`${call}.prompt`, `${call}.stdout`, `${call}.stderr`, "reply"];

const versionsOf = (database: Database, runId: string, call?: number) =>
  filesOf(database, runId)
    .select(["name", "changed_at"])
    .$if(call !== undefined, (all) => all.where("name", "in", namesOf(call ?? 0)))
    .execute();

/** Stores those that are new or have changed: of one call, or all. */
export async function shareFiles({ database, home, url }: Journal, runId: string, call?: number): Promise<void> {
  if (!url) return;
  const stored = new Map((await versionsOf(database, runId, call)).map(({ name, changed_at }) => [name, changed_at]));
  const names = call === undefined ? namesIn(runDir(home, runId)) : namesOf(call);
  for (const name of names.filter(isShared)) {
    const file = join(runDir(home, runId), name);
    const changed_at = changedAt(file);
    const text = isLater(changed_at, stored.get(name)) && orElse(null, () => readFileSync(file));
    if (!text) continue;
    const version = { changed_at, gzipped: zlib().gzipSync(text, { level: 1 }) };
    await database
      .insertInto("run_files")
      .values({ run_id: runId, name, ...version })
      .onConflict((conflict) =>
        conflict
          .columns(["run_id", "name"])
          .doUpdateSet(({ ref }) => ({ changed_at, gzipped: ref("excluded.gzipped") })),
      )
      .execute();
  }
}

/** Brings into this home those that it lacks: of one call, or all. */
export async function fetchFiles({ database, home, url }: Journal, runId: string, call?: number): Promise<void> {
  if (!url) return;
  for (const { name, changed_at } of await versionsOf(database, runId, call)) {
    const file = join(runDir(home, runId), name);
    if (!isShared(name) || !isLater(changed_at, changedAt(file))) continue;
    const row = await filesOf(database, runId).select("gzipped").where("name", "=", name).executeTakeFirst();
    if (!row) continue;
    const draft = join(privateDir(runDir(home, runId)), `fetching-${randomId(8)}`);
    writeFileSync(draft, zlib().gunzipSync(row.gzipped), { mode: 0o600 });
    utimesSync(draft, changed_at / 1e6, changed_at / 1e6);
    renameSync(draft, file);
  }
}
