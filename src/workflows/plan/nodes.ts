/** A plan as the graph that the engine runs. */
import type { GraphNode } from "../../core/events.js";
import type { PlanSource } from "../../core/spec.js";
import { badInput } from "../../host/errors.js";
import { didYouMean } from "../../host/suggest.js";
import { slug } from "./draft.js";
import type { Plan, PlanItem } from "./plan.js";

/** The items that one child run does: one, or the steps of a task section. */
export type Unit = [PlanItem, ...PlanItem[]];

export function unitsOf({ items }: Plan): Unit[] {
  const units: Unit[] = [];
  for (const item of items) {
    const last = units.at(-1);
    if (item.unit !== null && last?.[0].unit === item.unit) last.push(item);
    else units.push([item]);
  }
  return units;
}

export const toDo = (unit: Unit) => unit.filter(({ state, optional }) => state === "open" && !optional);

/** A unit goes by its first open step, so steps that are added after it has landed make a new node. */
export const leadOf = (unit: Unit) => toDo(unit)[0] ?? unit[0];

export const titleOf = (unit: Unit) =>
  (unit.length > 1
    ? toDo(unit)
        .map(({ title }) => title)
        .join("; ")
    : "") || unit[0].title;

export function graphOf(plan: Plan, phases: PlanSource["phases"]): { nodes: GraphNode[]; gates: Plan["gates"] } {
  const isChosen = phaseFilter(plan, phases);
  const gates = { ...plan.gates };
  const nodes = unitsOf(plan).map((unit): GraphNode => {
    const { key, id, phase, after, declared } = leadOf(unit);
    for (const step of unit)
      if (step.key !== key) gates[step.key] = unit.indexOf(step) < unit.indexOf(leadOf(unit)) ? step.after : [key];
    const blocked = unit.find(({ state, optional }) => state === "blocked" && !optional);
    const state =
      !blocked && toDo(unit).length === 0 ? "done" : !isChosen(phase) ? "aside" : blocked ? "blocked" : "open";
    const title = blocked?.reason ? `${blocked.title}: ${blocked.reason}` : titleOf(unit);
    const isOptional = unit.every(({ optional, state }) => optional && state !== "done");
    return {
      key,
      id,
      title,
      phase,
      state: isOptional ? "aside" : state,
      after,
      declared: declared || after.some((other) => Object.hasOwn(plan.gates, other)),
    };
  });
  return { nodes, gates };
}

function phaseFilter({ items }: Plan, { from, only, skip }: PlanSource["phases"]): (phase: string | null) => boolean {
  const order = [...new Set(items.map(({ phase }) => phase))];
  const known = order.filter((phase) => phase !== null);
  const placeOf = (name: string) => {
    if (known.includes(slug(name))) return order.indexOf(slug(name));
    const next = didYouMean(name, known, known.length > 0 ? `Its phases are: ${known.join(", ")}.` : "It has none.");
    throw badInput("unknown_phase", `The plan has no phase "${name}".`, next);
  };
  const firstOpen = items.find(({ state, optional }) => state === "open" && !optional)?.phase ?? null;
  const first = from ? placeOf(from) : only ? order.indexOf(firstOpen) : 0;
  const skipped = skip.map(placeOf);
  const chosen = new Set(order.filter((_, at) => (only ? at === first : at >= first) && !skipped.includes(at)));
  return (phase) => chosen.has(phase);
}
