import type { PlanSource } from "../../core/spec.js";
import { checkoutTop } from "../../host/path.js";
import { graphOf } from "../../workflows/plan/nodes.js";
import { type Outline, outline, type PlanItem } from "../../workflows/plan/read.js";
import { type PlanOptions, placeOf } from "../drive/options.js";
import { planSettings } from "./settings.js";

/**
 * How a plan reads: its items, their order, and what can run together. It needs no agent and no repository. Items of
 * phases that are left out show as optional, and a plan that `prompt` has yet to write has none.
 */
export async function outlinePlan(file?: string, options: PlanOptions = {}): Promise<Outline & { file: string }> {
  const place = placeOf(options);
  const { plan: read, source } = planSettings(file, options, place, checkoutTop(place.dir), true);
  if (!read) return { file: source.file, open: 0, done: 0, items: [], lanes: [] };
  const wanted = graphOf(read, source.phases).nodes.filter(({ state }) => state === "open" || state === "blocked");
  const phases = new Set(wanted.map(({ phase }) => phase));
  const aside = (item: PlanItem) => (phases.has(item.phase) || !leavesOut(source) ? item : { ...item, optional: true });
  return { file: source.file, ...outline({ ...read, items: read.items.map(aside) }) };
}

const leavesOut = ({ phases: { from, only, skip } }: Pick<PlanSource, "phases">) => from || only || skip.length > 0;
