import { remembered } from "./draft.js";
import { isFinished } from "./marks.js";
import type { Plan, PlanItem } from "./plan.js";

export type Outline = {
  /** Required items still to do, blocked ones included. */
  open: number;
  /** Items done or skipped. */
  done: number;
  items: { id: string; title: string; state: PlanItem["state"] | "optional"; after: string[]; verify?: string[] }[];
  /** Waves of required open items that can run together. */
  lanes: string[][];
};

export function outline({ items, gates }: Plan): Outline {
  const ids = new Map(items.map((item) => [item.key, [item.id]]));
  const idsOf = (key: string): string[] => ids.get(key) ?? (gates[key] ?? []).flatMap(idsOf);
  // Items behind the same gate share one list.
  const expand = (keys: string[]) => remembered(ids, keys.join(" "), () => [...new Set(keys.flatMap(idsOf))]);
  const firstLaneAfter = new Map<string, number>();
  const laneBehind = (keys: string[]): number =>
    keys.reduce(
      (lane, key) =>
        Math.max(
          lane,
          remembered(firstLaneAfter, key, () => laneBehind(gates[key] ?? [])),
        ),
      0,
    );

  const lanes: string[][] = [];
  const listed = items.map(({ key, id, title, optional, after, ...item }): Outline["items"][number] => {
    const state = optional && !isFinished(item.state) ? "optional" : item.state;
    const lane = laneBehind(after);
    if (state === "open") {
      lanes[lane] ??= [];
      lanes[lane].push(id);
    }
    firstLaneAfter.set(key, state === "open" ? lane + 1 : lane);
    return { id, title, state, after: expand(after), ...(item.verify.length > 0 && { verify: item.verify }) };
  });
  return {
    open: listed.filter(({ state }) => state === "open" || state === "blocked").length,
    done: items.filter(({ state }) => isFinished(state)).length,
    items: listed,
    lanes,
  };
}
