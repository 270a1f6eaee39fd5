import type { Mark, Parent } from "./draft.js";
import type { Identified } from "./identity.js";

export type Marks = Record<string, "done" | "open">;

/** Rewrites the marks in `text`, and moves every `Mark` so that it describes the result. */
export function applyMarks(text: string, items: Identified[], inFileOrder: Mark[], wanted: Marks): string {
  const changes = new Map<Mark, Marks[string]>();
  const change = (mark: Mark, state: Marks[string]) => {
    if (mark.state !== state) changes.set(mark, state);
    mark.state = state;
  };
  const parents = new Set<Parent>();
  const states = new Map(Object.entries(wanted));
  for (const item of items) {
    const state = states.get(item.key);
    if (!state) continue;
    change(item.mark, state);
    for (const parent of item.parents) parents.add(parent);
  }
  for (const { mark, leaves } of parents) {
    const required = leaves.filter((leaf) => !leaf.optional);
    const finished = (required.length > 0 ? required : leaves).every((leaf) => isFinished(leaf.mark.state));
    if (finished !== (mark.state === "done")) change(mark, finished ? "done" : "open");
  }

  let result = "";
  let copied = 0;
  for (const mark of inFileOrder) {
    const state = changes.get(mark);
    if (state) {
      result += text.slice(copied, mark.start) + (mark.lead ?? "") + mark.words[state];
      copied = mark.end;
      Object.assign(mark, { start: result.length - mark.words[state].length, end: result.length, lead: "" });
    } else {
      mark.start += result.length - copied;
      mark.end += result.length - copied;
    }
  }
  return result + text.slice(copied);
}

export const isFinished = (state: Mark["state"]) => state === "done" || state === "skipped";
