import { clip } from "../../core/format.js";
import { LONGEST_CONTEXT } from "./limits.js";
import type { Plan, PlanItem } from "./plan.js";

/** What a format's reader finds, before items have keys and edges. */
export type Draft = Omit<Plan, "items" | "gates"> & { entries: Entry[] };

export type Entry = Omit<PlanItem, "declared" | "key" | "id" | "after" | "state"> & {
  ownId: string | null;
  /** The titles above it, which tell it from a namesake. */
  place: string;
  /** The groups that hold it, outermost first, and last itself. */
  path: Level[];
  /** Ids as the plan writes them. */
  depends: string[];
  mark: Mark;
  parents: Parent[];
};

/** A phase, section, wave, parent or item, and how it stands to the siblings before it. */
export type Level = {
  /**
   * `fixed` waits for them all, and so does `silent` unless items are said to be independent.
   * `parallel` starts with its parallel neighbours. `declared` waits only for those that it names.
   */
  pace: "fixed" | "silent" | "parallel" | "declared";
  /** What a dependency may call it. */
  id?: string | null;
  /** Likewise, when nothing has that id. */
  alias?: string | null;
};

export type Parent = { mark: Mark; leaves: Entry[] };

/** Where a state is written in the text. */
export type Mark = {
  start: number;
  end: number;
  state: PlanItem["state"];
  words: { done: string; open: string };
  /** What must go before the word when the file has no place for it yet. */
  lead?: string;
};

export const slug = (text: string) =>
  text
    .normalize("NFC")
    .toLowerCase()
    .match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu)
    ?.join("-") ?? "";

export const paragraphs = (parts: string[]) => parts.filter(Boolean).join("\n\n");

/** Short parts stay whole, and the long ones share the room that is left. */
export function boundedContext(parts: string[]): string {
  let room = LONGEST_CONTEXT;
  let share = room;
  for (const [index, { length }] of parts.toSorted((a, b) => a.length - b.length).entries()) {
    share = Math.floor(room / (parts.length - index));
    room -= Math.min(length, share);
  }
  return paragraphs(parts.map((part) => clip(part, share)));
}

/** Sorts the things that have a rank among themselves; the others stay where they are. */
export function sortRanked<T>(things: T[], rank: (thing: T) => number | undefined): T[] {
  const ranks = things.map((thing) => ({ thing, rank: rank(thing) }));
  const sorted = ranks.filter(({ rank }) => rank !== undefined).sort((a, b) => Number(a.rank) - Number(b.rank));
  let next = 0;
  return ranks.map(({ thing, rank }) => (rank === undefined ? thing : (sorted[next++]?.thing ?? thing)));
}

/** The value under `key`, made on first use. */
export function remembered<K, V>(map: Map<K, V>, key: K, make: () => V): V {
  if (!map.has(key)) map.set(key, make());
  return map.get(key) as V;
}

/** Gives back each name, with a number added from its second use on. */
export function numberRepeats(separator: string): (name: string) => string {
  const uses = new Map<string, number>();
  return (name) => {
    let unique = name;
    while (uses.has(unique)) {
      const count = (uses.get(name) ?? 1) + 1;
      uses.set(name, count);
      unique = `${name}${separator}${count}`;
    }
    uses.set(unique, 1);
    return unique;
  };
}

const PRIORITIES = ["critical", "high", "medium", "low"];

export function priorityRank(word: string): number | undefined {
  const rank = PRIORITIES.indexOf(word.toLowerCase());
  return rank < 0 ? undefined : rank;
}
