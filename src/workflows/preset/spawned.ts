import type { Step } from "../../core/preset.js";
import type { RunSpec } from "../../core/spec.js";
import { badInput } from "../../host/errors.js";

/** The steps of a chain that an agent of `parent` has asked for. */
export function spawnedSteps(names: string[], _parent: RunSpec, _env: NodeJS.ProcessEnv, _startedAt: number): Step[] {
  throw badInput("unknown_preset", `There is no preset ${names[0]}.`, "`autoloop list` shows them.");
}
