/** Loopy's commands that tend the .loopy folder. */

import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { saveEdited } from "../../host/edited.js";
import { badInput } from "../../host/errors.js";
import { namesIn } from "../../host/files.js";
import { withJournal } from "../../journal/journal.js";
import { isAlive } from "../../journal/lease.js";
import { loopyFiles, readHints } from "../../workflows/loopy/folder.js";
import { type PlaceOptions, personsPlace } from "../drive/options.js";
import { latestPlanRun } from "./status.js";

const LONGEST_HINT_CHARS = 4_000;

const STARTER_PLAN = `---
agent_command: ""
test_command: ""
phases:
  - { id: plan, title: Plan }
  - { id: implement, title: Implement }
  - { id: verify, title: Verify, stop_on: [all_checked, tests_pass] }
---
# Plan

<!-- Say here what is to be built, and put your own items in place of these. -->

## Phase: plan
- [ ] Write down the requirements and the approach

## Phase: implement
- [ ] Make the change

## Phase: verify
- [ ] Cover the change with tests
`;

export type HintChange = { add: string } | "pop" | "reset";

/** A hint is in every later prompt of a plan here, until it is dropped. */
export function hint(change: HintChange, options: PlaceOptions & { file?: string } = {}) {
  const { dir } = personsPlace(options, "hint");
  const file = resolve(dir, options.file || loopyFiles(dir).hints);
  const { lines, hints } = readHints(file);
  if (typeof change === "string") {
    const dropped = change === "pop" ? hints.slice(-1) : hints;
    const kept = change === "pop" ? lines.filter((_, at) => at !== dropped[0]?.line) : [];
    if (kept.length < lines.length) saveEdited(file, kept.join(""));
    return { file, dropped: dropped.map(({ text }) => text), hintCount: hints.length - dropped.length };
  }
  const text = change.add.replace(/\s+/g, " ").trim();
  if (text === "" || text.length > LONGEST_HINT_CHARS) {
    const message = `A hint must have from 1 to ${LONGEST_HINT_CHARS} characters.`;
    throw badInput("bad_hint", message, 'Say it briefly, as in: autoloop hint "Leave the schema alone"');
  }
  mkdirSync(dirname(file), { recursive: true });
  const end = lines.at(-1)?.endsWith("\n") === false ? "\n" : "";
  saveEdited(file, `${lines.join("")}${end}- ${new Date().toISOString()} ${text}\n`);
  return { file, dropped: [], hintCount: hints.length + 1 };
}

/** Writes a starter plan and a hints file. It never overwrites. */
export function initPlan(options: PlaceOptions = {}): { file: string; created: boolean }[] {
  const { folder, plan, hints } = loopyFiles(personsPlace(options, "plan init").dir);
  mkdirSync(folder, { recursive: true });
  return Object.entries({ [plan]: STARTER_PLAN, [hints]: "" }).map(([file, text]) => {
    const created = !existsSync(file);
    if (created) writeFileSync(file, text, { flag: "wx" });
    return { file, created };
  });
}

/** Moves the files of .loopy to a folder in its archive. */
export async function resetPlan(options: PlaceOptions = {}): Promise<{ archive: string | null; moved: string[] }> {
  const { dir, home, env } = personsPlace(options, "plan reset");
  const busy = await withJournal({ home, env }, async (journal) => {
    const latest = await latestPlanRun(journal, dir);
    return latest && !latest.state.ending && (await isAlive(journal, latest.row.lease_owner)) && latest.row.id;
  });
  if (busy)
    throw badInput("run_active", `Run ${busy} is at work on a plan here.`, `Run \`autoloop stop ${busy}\` first.`);
  const { folder } = loopyFiles(dir);
  // In a checkout of the home folder, Loopy's global config lies here too.
  const moved = namesIn(folder).filter((name) => !/^(archive|\.gitignore|config\.\w+)$/.test(name));
  if (moved.length === 0) return { archive: null, moved };
  const archive = join(folder, "archive", `reset-${new Date().toISOString().replace(/[:.]/g, "-")}`);
  mkdirSync(archive, { recursive: true });
  for (const name of moved) renameSync(join(folder, name), join(archive, name));
  return { archive, moved };
}
