import { badInput } from "../../host/errors.js";
import type { Task } from "./checklist.js";
import { fieldsOf, parseJson, textsOf } from "./data.js";
import { type Level, remembered, sortRanked } from "./draft.js";
import type { Markdown } from "./markdown.js";

/** Kiro's wave list, where there is one, takes the place of the order in the file. */
export function followWaves(leaves: Task[], { fences, sections, name }: Markdown): Task[] {
  const fence = fences.find(
    ({ text, line }) =>
      /^\s*\{\s*"waves"\s*:/.test(text) &&
      /dependenc|wave|依存|依赖/i.test(sections.findLast((section) => section.line <= line)?.heading ?? ""),
  );
  if (!fence) return leaves;
  const waves = [fieldsOf(parseJson(fence.text, name, fence.line + 1).value).get("waves")].flat();
  const waveOf = new Map<string | null, number>();
  for (const [index, wave] of waves.entries())
    for (const id of textsOf(fieldsOf(wave).get("tasks") ?? wave)) waveOf.set(id.replace(/\.$/, ""), index);

  const uses = new Map<string | null, number>();
  for (const { id } of new Set(leaves.flatMap((leaf) => [leaf, ...leaf.parents])))
    uses.set(id, (uses.get(id) ?? 0) + 1);
  for (const id of waveOf.keys()) {
    const where = `${name}, line ${fence.line + 1}: the wave list names ${id}, which`;
    if (!uses.has(id)) throw badInput("plan_unknown_id", `${where} is not in the plan.`, "Correct it or remove it.");
    if (uses.get(id) !== 1) throw badInput("plan_duplicate_id", `${where} is used twice.`, "Give each its own id.");
  }

  const ranks = new Map<Task, number>();
  const levels = new Map<number | Task, Level>();
  let latest = -1;
  for (const leaf of leaves) {
    const named = [...leaf.parents, leaf].findLast((task) => waveOf.has(task.id));
    const wave = named && waveOf.get(named.id);
    latest = Math.max(latest, wave ?? -1);
    // What the list leaves out, often a checkpoint, runs alone once all above it in the file has run.
    ranks.set(leaf, wave ?? latest + 0.5);
    const level = (key: number | Task, pace: Level["pace"]) => remembered(levels, key, () => ({ pace }));
    leaf.wave = [level(wave ?? leaf, "fixed"), level(named ?? leaf, "parallel")];
  }
  return sortRanked(leaves, (leaf) => ranks.get(leaf));
}
