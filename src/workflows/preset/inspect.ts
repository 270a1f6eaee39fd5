import type { PresetRef, Where } from "./find.js";
import { type LoadOptions, loadPreset } from "./load.js";

/** What a preset would do, and what is amiss with it. It needs no installed agent. */
export function inspectPreset(
  ref: PresetRef,
  where: Where,
  options: Pick<LoadOptions, "profiles" | "noDefaultProfiles" | "set"> = {},
) {
  const { preset, topology, config, hooks, fragments, warnings } = loadPreset(ref, where, options);
  const { roles, gates, stages, category } = preset;
  return {
    name: topology.name ?? ref.name,
    completion: preset.completion.event,
    requiredEvents: preset.completion.required,
    handoff: Object.fromEntries(preset.handoffs.map(({ on, to }) => [on, to])),
    merges: config.get("preset.merges"),
    ...{ category, roles, gates, stages, hooks, fragments, warnings },
  };
}
