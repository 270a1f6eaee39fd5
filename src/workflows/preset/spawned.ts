/** Presets that are loaded once a run is under way. An agent must not write its own checks or hooks. */

import { readdirSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { DEFAULT_CHAIN_BUDGET, type Step } from "../../core/preset.js";
import { presetOf, type RunSpec } from "../../core/spec.js";
import type { RunState } from "../../core/state.js";
import { badInput } from "../../host/errors.js";
import { packageFile } from "../../host/package.js";
import { isWithin } from "../../host/path.js";
import { requirePreset, type Where } from "./find.js";
import { type Loaded, type LoadOptions, loadPreset } from "./load.js";
import { compile, stepOf } from "./spec.js";

/** The user's own checkout, and not a worktree of it. */
export const usersPlace = ({ dir, root, checkout }: RunSpec, env: NodeJS.ProcessEnv): Where => ({
  ...{ dir: join(checkout, relative(root, dir)), root: checkout, env },
});

/**
 * The steps of a chain that an agent has asked for. They share the chains that the run may still start, and none gets
 * more rounds than the run has, or nesting would multiply both.
 */
export function spawnedSteps(
  names: string[],
  { spec: parent, flow }: RunState,
  env: NodeJS.ProcessEnv,
  startedAt: number,
): Step[] {
  const where = usersPlace(parent, env);
  const budget = presetOf(parent)?.chainBudget ?? DEFAULT_CHAIN_BUDGET;
  const maxChildren = Math.floor((budget.maxChildren - flow.chains - 1) / names.length);
  const chainBudget = { ...budget, maxDepth: budget.maxDepth - 1, maxChildren };
  return names.map((name) => {
    const loaded = loadForChild(name, where, { chainBudget, withoutProject: parent.check !== null }, startedAt);
    const request = { ...where, asked: { protect: parent.protect }, warn() {} };
    const { spec } = compile(loaded, name, request, { agent: parent.agent, fixed: true, check: parent.check });
    const maxIterations = Math.min(spec.limits.maxIterations, parent.limits.maxIterations);
    return { ...stepOf(spec), limits: { ...spec.limits, maxIterations } };
  });
}

/** `startedAt` is null while no agent of the run has had a turn. */
export function loadForChild(name: string, where: Where, options: LoadOptions, startedAt: number | null): Loaded {
  const loaded = loadPreset(requirePreset(name, where, "step"), where, options);
  if (startedAt !== null) refuseIfChanged(loaded, startedAt);
  if (!loaded.config.get("preset.merges")) return loaded;
  throw badInput("bad_preset", `${name} merges a worktree, so it cannot be part of this run.`, "Name another preset.");
}

/** A folder's scripts count too, as its hooks run them. The time of change is one that `touch` cannot set back. */
function refuseIfChanged({ ref, files }: Loaded, startedAt: number): void {
  const isOurs = (path: string) => isWithin(packageFile("presets"), resolve(path));
  const inFolder =
    ref.isSingleFile || isOurs(ref.dir) ? [] : ["", ...readdirSync(ref.dir, { recursive: true, encoding: "utf8" })];
  const changed = [...files, ...inFolder.map((name) => join(ref.dir, name))].find(
    (path) => !isOurs(path) && (statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0) > startedAt,
  );
  if (!changed) return;
  const message = `The preset ${ref.name} cannot be used, as ${changed} has changed since the run started.`;
  throw badInput("preset_changed", message, "Use another preset, or have the user start a new run with it.");
}
