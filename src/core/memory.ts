/** What agents and people note down for later rounds and runs, in the shape of the peer's memory file. */
import { oneLine } from "./format.js";

const MOST_MISSES = 20;

export type Thought =
  | { type: "learning"; text: string; source: string }
  | { type: "preference"; category: string; text: string }
  | { type: "meta"; key: string; value: string };

/** `created` is ISO 8601, or empty for an imported entry that had no date. */
export type Memory = Thought & { id: string; created: string };

export type MemorySignal =
  | { type: "memory"; action: "add"; entry: Memory }
  | { type: "memory"; action: "remove"; ids: string[]; reason: string };

/** A run's own entries are `note-N`. The project's are `mem-…` and `meta-…`. */
export const isRunsOwn = (id: string) => id.startsWith("note-");

/** With no line breaks, so that no text can pass for another entry or a heading. */
export const flat = (text: string) => oneLine(text, text.length);

export function wordsOf(thought: Thought): string {
  switch (thought.type) {
    case "learning":
      return flat(`(${thought.source}) ${thought.text}`);
    case "preference":
      return flat(`[${thought.category}] ${thought.text}`);
    case "meta":
      return flat(`${thought.key}: ${thought.value}`);
  }
}

export const lineOf = (entry: Memory) => `- [${entry.id}] ${wordsOf(entry)}`;

export const sizeOf = (entries: Memory[]) => entries.reduce((sum, entry) => sum + lineOf(entry).length + 1, 0);

/** Adding an id again changes the entry in its place. */
export function withChanges(entries: Memory[], signals: MemorySignal[]): Memory[] {
  const byId = new Map(entries.map((entry) => [entry.id, entry]));
  for (const signal of signals) {
    if (signal.action === "add") byId.set(signal.entry.id, signal.entry);
    else for (const id of signal.ids) byId.delete(id);
  }
  return [...byId.values()];
}

/** The first of `items`, as many as fit. A few that are too long for the room left are passed over. */
export function fitting<T>(items: T[], room: number, lineFor: (item: T) => string): T[] {
  const kept: T[] = [];
  let [left, misses] = [room, 0];
  for (const item of items) {
    const size = lineFor(item).length + 1;
    if (size <= left) {
      kept.push(item);
      left -= size;
    } else if (++misses > MOST_MISSES) break;
  }
  return kept;
}

const HEADINGS = { preference: "Preferences:", learning: "Learnings:", meta: "Meta:" };

/** The whole of it, for a person. */
export function memoryLines({ project, run }: { project: Memory[]; run: Memory[] }): string[] {
  const under = (heading: string, lines: string[]) => (lines.length > 0 ? [heading, ...lines] : []);
  const dated = (entry: Memory) => `${lineOf(entry)}${entry.created && ` (created: ${flat(entry.created)})`}`;
  const byType = (entries: Memory[]) =>
    Object.entries(HEADINGS).flatMap(([type, heading]) =>
      under(heading, entries.filter((entry) => entry.type === type).map(dated)),
    );
  const lines = [...under("Project memory:", byType(project)), ...under("Run memory:", byType(run))];
  return lines.length > 0 ? lines : ["No memory."];
}
