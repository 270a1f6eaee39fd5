/** What the dashboard of @mobrienv/autoloop serves to scripts. */
import { readFileSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { badInput } from "../../host/errors.js";
import { orElse } from "../../host/files.js";
import { health } from "../runs/health.js";
import { loopPaths } from "../runs/loop.js";
import { loopListings, topRuns } from "../runs/status.js";
import type { Desk } from "./lines.js";

const MOST_CANDIDATES = 20;
const LARGEST_DOCUMENT_BYTES = 4 * 2 ** 20;

/** The project's runs in the peer's groups. It has none for those that wait or were stopped, so two are added. */
export async function runGroups({ journal, dir, env }: Desk) {
  const groups = Object.entries(await health({ cwd: dir, env })).map(async ([name, { run_ids }]) => {
    const rows = run_ids.length > 0 ? await topRuns(journal.database).where("id", "in", run_ids).execute() : [];
    return [name.replace(/_(\w)/, (_, letter) => letter.toUpperCase()), await loopListings(journal, rows)];
  });
  return Object.fromEntries(await Promise.all(groups));
}

/** The ids of some runs that start like this. */
export async function candidatesFor({ journal: { database } }: Desk, start: string): Promise<string[]> {
  const prefix = start.trim().toLowerCase();
  const runs = database.selectFrom("runs").select("id").where("id", ">=", prefix).where("id", "<", `${prefix}~`);
  return (await runs.orderBy("id").limit(MOST_CANDIDATES).execute()).map(({ id }) => id);
}

/** A Markdown file of a run's notes or its folder. No link or `..` leads out of those. */
export async function documentOf({ dir, env }: Desk, runId: string, path: string): Promise<string> {
  const { state_dir, work_dir } = await loopPaths({ cwd: dir, env, runId });
  const real = (file: string) => orElse("", () => realpathSync(file));
  const folders = [work_dir, state_dir].map(real).filter(Boolean);
  for (const file of folders.map((folder) => real(resolve(folder, path)))) {
    if (!file.endsWith(".md") || !folders.some((folder) => file.startsWith(`${folder}/`))) continue;
    const stats = statSync(file);
    if (stats.isFile() && stats.size <= LARGEST_DOCUMENT_BYTES) return readFileSync(file, "utf8");
  }
  throw badInput("unknown_document", "The run has no such Markdown file of up to 4 MiB.", "Its `artifacts` list them.");
}
