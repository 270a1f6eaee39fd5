/** What an agent may do to its copy of the plan: add notes and items, and split its own. Its ticks are only claims. */
import { listSome, oneLine } from "../../core/format.js";
import { AutoloopError } from "../../host/errors.js";
import { unitsOf } from "./nodes.js";
import type { PlanItem } from "./plan.js";
import { readPlan, setMarks } from "./read.js";

export type Verdict =
  | { fault: string }
  /** `text` has the marks as they were. `split` means that the agent's own item has become others. */
  | { text: string; split: boolean; blockedBy: string | null };

export function judgeEdit(before: string, after: string, name: string, ownKey: string): Verdict {
  const refused = (what: string) => ({ fault: `Your edit to the plan was undone: ${what}` });
  try {
    const was = readPlan(before, name);
    const now = readPlan(after, name);
    const own = new Set(
      unitsOf(was)
        .find((unit) => unit.some(({ key }) => key === ownKey))
        ?.map(({ key }) => key),
    );
    const [oldItems, newItems] = [was, now].map(({ items }) => new Map(items.map((item) => [item.key, item])));
    const added = now.items.filter(({ key }) => !oldItems?.has(key));
    const split = !newItems?.has(ownKey) && added.filter(({ optional }) => !optional).length > 1;
    const lost = was.items.filter(
      ({ key, state }) => state !== "done" && !newItems?.has(key) && !(split && own.has(key)),
    );
    if (lost.length > 0)
      return refused(`it removed or reworded open items: ${listSome(lost.map(({ title }) => oneLine(title, 60)))}.`);

    const dropped =
      split && oldItems?.get(ownKey)?.verify.find((command) => !added.some(({ verify }) => verify.includes(command)));
    if (dropped) return refused(`one of the new items must keep Verify: \`${dropped}\`.`);

    const terms = ({ verify, agent, model, preset, optional }: PlanItem) =>
      JSON.stringify([verify, agent, model, preset, optional]);
    const altered = now.items.find((item) => {
      const old = oldItems?.get(item.key);
      if (old) return terms(old) !== terms(item);
      return item.agent !== null || (item.preset !== null && item.preset !== oldItems?.get(ownKey)?.preset);
    });
    if (altered || JSON.stringify([was.phases, was.frontMatter]) !== JSON.stringify([now.phases, now.frontMatter])) {
      return refused(
        `only the user sets checks, agents and what is optional${altered ? ` (${oneLine(altered.title, 60)})` : ""}.`,
      );
    }

    const moved = now.items.filter(({ key, state }) => state !== (oldItems?.get(key)?.state ?? "open"));
    const blocked = moved.find(({ key, state }) => own.has(key) && state === "blocked");
    if (blocked) return { text: before, split: false, blockedBy: blocked.reason ?? "It gave no reason." };
    if (moved.some(({ key }) => ["skipped", "blocked"].includes(oldItems?.get(key)?.state ?? ""))) {
      return refused("only the user reopens an item that is skipped or blocked.");
    }
    const marks = Object.fromEntries(
      moved.map(({ key }) => [key, oldItems?.get(key)?.state === "done" ? "done" : "open"] as const),
    );
    return { text: setMarks(after, name, marks), split, blockedBy: null };
  } catch (error) {
    if (error instanceof AutoloopError) return refused(error.message);
    throw error;
  }
}

/** `text` with its items ticked or open as they are in `model`. */
export function withMarksOf(model: string, text: string, name: string): string {
  const marks = readPlan(model, name).items.flatMap(({ key, state }) =>
    state === "done" || state === "open" ? [[key, state]] : [],
  );
  return setMarks(text, name, Object.fromEntries(marks));
}

/** A merge of lines knows nothing of items. It must have just those of `text`, less what the edit took out, plus what it added. */
export function isSoundMerge(
  merged: string,
  text: string,
  { before, after }: { before: string; after: string },
  name: string,
): boolean {
  const keysOf = (side: string) => new Set(readPlan(side, name).items.map(({ key }) => key));
  try {
    const [was, now] = [keysOf(before), keysOf(after)];
    const expected = keysOf(text).difference(was.difference(now)).union(now.difference(was));
    return expected.symmetricDifference(keysOf(merged)).size === 0;
  } catch (error) {
    if (error instanceof AutoloopError) return false;
    throw error;
  }
}
