import { spawnSync } from "node:child_process";
import { oneLine } from "../../core/format.js";
import type { Hook } from "../../core/spec.js";
import { withJournal } from "../../journal/journal.js";
import { type LoopEvent, type PlaceOptions, placeOf } from "../drive/options.js";
import { hooks } from "./presets.js";
import { whereOf } from "./where.js";

export type HookReport = { ok: boolean; hooks: Hook[]; problems: string[] };

/** The shell reads each command, and runs none. A hook that cannot be loaded is an error. */
export async function validateHooks(options: PlaceOptions & { preset?: string } = {}): Promise<HookReport> {
  const problems: string[] = [];
  const onEvent = (event: LoopEvent) => event.type === "warning" && problems.push(event.message);
  const found = await hooks({ ...options, onEvent });
  for (const { phase, command } of found) {
    const { status, stderr } = spawnSync("/bin/sh", ["-n"], { input: command, encoding: "utf8" });
    if (status !== 0)
      problems.push(`The ${phase} hook \`${oneLine(command, 100)}\` is not valid shell: ${oneLine(stderr, 200)}`);
  }
  return { ok: problems.length === 0, hooks: found, problems };
}

/** The latest runs of this checkout that a hook has suspended. */
export async function suspendedRuns(options: PlaceOptions = {}): Promise<string[]> {
  const place = placeOf(options);
  const { root } = await whereOf(place);
  const rows = await withJournal(place, ({ database }) =>
    database
      .selectFrom("runs")
      .select("id")
      .where("root", "=", root)
      .where("parent_id", "is", null)
      .where("stop_reason", "=", "suspended")
      .orderBy("created_at", "desc")
      .limit(50)
      .execute(),
  );
  return rows.map(({ id }) => id);
}
