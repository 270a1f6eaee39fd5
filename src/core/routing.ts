/** Who works next. */
import type { Call } from "./events.js";
import type { Preset } from "./preset.js";
import { loopOf, presetOf, type Role } from "./spec.js";
import type { RunState } from "./state.js";
import { matches } from "./topics.js";

export const hasHandoff = ({ handoffs }: Preset, topic: string) => handoffs.some(({ on }) => matches(on, topic));

/** The roles of every handoff that matches, in file order. With none, all roles. */
export function rolesAfter({ handoffs, roles }: Pick<Preset, "handoffs" | "roles">, topic: string): Role[] {
  const ids = new Set(handoffs.flatMap(({ on, to }) => (matches(on, topic) ? to : [])));
  const routed = [...ids].flatMap((id) => roles.find((role) => role.id === id) ?? []);
  return routed.length > 0 ? routed : roles;
}

/** In the order of the preset's roles. */
export const eventsOf = ({ roles }: Pick<Preset, "roles">, cast: Role[]) => [
  ...new Set(roles.filter((role) => cast.includes(role)).flatMap(({ emits }) => emits)),
];

/** Work that has come back from the merge queue is put right as a goal's is. */
export const activePreset = ({ spec, merges }: RunState) => (merges === 0 ? presetOf(spec) : null);

/** A preset with no topology has one nameless worker. */
const ANYONE: Role = { id: "agent", instructions: "", emits: [], access: "edit" };

/** The roles that one call serves. The first decides its agent. */
export function castOf(state: RunState, purpose: Call["purpose"]): [Role, ...Role[]] {
  const { worker, resolver, reviewer } = loopOf(state.spec.workflow);
  const preset = activePreset(state);
  if (purpose !== "work") return [(purpose === "checkup" && preset?.checkup?.role) || reviewer];
  if (!preset) return [state.conflicts ? resolver : worker];
  const [first = ANYONE, ...others] = rolesAfter(preset, state.flow.topic);
  return [first, ...others];
}

export function callOf(state: RunState, purpose: Call["purpose"]): Call {
  const cast = castOf(state, purpose);
  const preset = purpose === "work" && activePreset(state);
  const roles = preset && preset.roles.length > 0 ? cast.map(({ id }) => id) : [];
  return {
    call: state.calls + 1,
    iteration: state.iterations + (purpose === "work" ? 1 : 0),
    role: cast[0].id,
    purpose,
    ...(preset && { route: { topic: state.flow.topic, roles, allowed: eventsOf(preset, cast) } }),
  };
}
