/** Looking at presets, chains, settings and hooks. It loads fast, and opens no journal. */
import { existsSync } from "node:fs";
import { HOOK_PHASES, type Hook } from "../../core/spec.js";
import { badInput } from "../../host/errors.js";
import { didYouMean } from "../../host/suggest.js";
import { readChains } from "../../workflows/chains-file.js";
import { findPreset, listPresets, requirePreset } from "../../workflows/preset/find.js";
import { configPaths, presetConfig } from "../../workflows/preset/layers.js";
import { located } from "../../workflows/preset/toml.js";
import { warnerOf } from "../drive/listener.js";
import { type PlaceOptions, placeOf, type WatchOptions } from "../drive/options.js";
import { whereOf } from "./where.js";

type OfPreset = WatchOptions & { preset?: string };

export async function presets(options: PlaceOptions = {}) {
  const found = listPresets(await whereOf(placeOf(options)));
  return found.map(({ name, description, origin, dir, file, isSingleFile }) => ({
    name,
    description,
    origin,
    path: isSingleFile ? file : dir,
  }));
}

export async function chains(options: WatchOptions = {}): Promise<{ name: string; steps: string[] }[]> {
  const file = readChains(await whereOf(placeOf(options)), warnerOf(options));
  return file.chains.map(({ name, steps }) => ({ name, steps: steps.map(({ preset }) => preset) }));
}

/** With no preset, the settings of a goal. `provenance` says, by dotted key, where each value comes from. */
export async function config(options: OfPreset = {}) {
  const where = await whereOf(placeOf(options));
  return presetConfig(options.preset === undefined ? null : requirePreset(options.preset, where, "run"), where);
}

/** `path` is the user's own file. */
export async function configFiles(options: OfPreset = {}) {
  const where = await whereOf(placeOf(options));
  const { preset } = options;
  const { user, ...overrides } = configPaths(
    preset === undefined ? null : (findPreset(preset, where, "run")?.name ?? preset),
    where,
  );
  return { path: user, exists: existsSync(user), ...(preset !== undefined && overrides) };
}

/** With no preset, those of the folder as one. */
export async function hooks(options: OfPreset & { phase?: string } = {}): Promise<Hook[]> {
  const phase = options.phase?.toLowerCase();
  if (phase !== undefined && !HOOK_PHASES.some((known) => known === phase)) {
    const next = didYouMean(phase, HOOK_PHASES, `Use one of: ${HOOK_PHASES.join(", ")}.`);
    throw badInput("unknown_phase", `There is no hook phase "${phase}".`, next);
  }
  const where = await whereOf(placeOf(options));
  const ref =
    options.preset === undefined ? findPreset(".", where, "run") : requirePreset(options.preset, where, "run");
  if (!ref) return [];
  const { inspectPreset } = await import("../../workflows/preset/inspect.js");
  const { hooks, warnings } = inspectPreset(ref, where, {});
  for (const warning of warnings) if (warning.kind === "unknown-key") warnerOf(options)(located(warning));
  return hooks.filter((hook) => phase === undefined || hook.phase === phase);
}
