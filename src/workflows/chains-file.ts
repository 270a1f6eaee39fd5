/** Reads chains.toml. */

import * as v from "valibot";
import { oneLine } from "../core/format.js";
import { type ChainBudget, DEFAULT_CHAIN_BUDGET } from "../core/preset.js";
import { badInput } from "../host/errors.js";
import { nearestFile } from "../host/path.js";
import { didYouMean } from "../host/suggest.js";
import { findPreset, type Where } from "./preset/find.js";
import { BACKEND, KEYS, list, prefixed, schemasOf } from "./preset/keys.js";
import {
  type Entry,
  errorAt,
  located,
  readEntries,
  readTables,
  readToml,
  type Spot,
  type Warning,
} from "./preset/toml.js";
import { count, duration, text } from "./values.js";

/** `spot` is null for one that was named on the command line. */
export type ChainStep = { preset: string; backend: Entry[]; spot: Spot | null };

export type ChainDefinition = { name: string; steps: ChainStep[] };

export type ChainsFile = { file: string | null; chains: ChainDefinition[]; budget: ChainBudget };

const fromZero = KEYS["event_loop.transient_max_pauses"].schema;
const BUDGET = prefixed("budget.", {
  ...{ max_steps: count, max_runtime_ms: duration },
  ...{ max_depth: fromZero, max_children: fromZero, max_consecutive_failures: count },
});
const CHAIN = { name: text, steps: list, step: v.unknown() };
const STEP_BACKEND = { ...schemasOf(BACKEND), timeout_ms: duration };
const STEP = { preset: text, ...prefixed("backend.", STEP_BACKEND) };

const fault = (spot: Spot, message: string, next: string) => errorAt(spot, message, next, "bad_chain");

export function readChains({ dir, root }: Where, warn: (message: string) => void): ChainsFile {
  const file = nearestFile("chains.toml", dir, root) ?? null;
  const entries = file ? readToml(file, "chains.toml") : [];
  const warnings: Warning[] = [];
  const given = readEntries(
    BUDGET,
    entries.filter(({ key }) => !/^chain(\.|$)/i.test(key)),
    warnings,
  );
  const budget: ChainBudget = {
    maxSteps: given["budget.max_steps"]?.value ?? DEFAULT_CHAIN_BUDGET.maxSteps,
    maxRuntimeMs: given["budget.max_runtime_ms"]?.value ?? DEFAULT_CHAIN_BUDGET.maxRuntimeMs,
    maxDepth: given["budget.max_depth"]?.value ?? DEFAULT_CHAIN_BUDGET.maxDepth,
    maxChildren: given["budget.max_children"]?.value ?? DEFAULT_CHAIN_BUDGET.maxChildren,
    maxConsecutiveFailures:
      given["budget.max_consecutive_failures"]?.value ?? DEFAULT_CHAIN_BUDGET.maxConsecutiveFailures,
  };
  const chains = new Map<string, ChainDefinition>();
  try {
    for (const { spot, own, read } of readTables("chain", CHAIN, entries, warnings)) {
      const name = read.name?.value;
      if (!read.name || !name) throw fault(spot, "This [[chain]] has no name.", 'Add one, as in: name = "ship"');
      if (chains.has(name)) throw fault(read.name, `There are two chains named ${name}.`, "Rename one.");
      if (read.steps && read.step)
        throw fault(read.steps, `${name} has both steps and [[chain.step]] tables.`, "Keep one of the two.");
      const listed = read.steps?.value?.map((preset) => ({ preset, backend: [], spot: read.steps ?? spot }));
      const steps = listed ?? stepTables(own, warnings);
      if (steps.length === 0)
        throw fault(spot, `${name} has no steps.`, 'Name its presets, as in: steps = ["autocode", "autoqa"]');
      chains.set(name, { name, steps });
    }
  } finally {
    // A misspelt key is often the cause of the error that follows.
    for (const warning of warnings) warn(located(warning));
  }
  return { file, chains: [...chains.values()], budget };
}

function stepTables(chain: Entry[], warnings: Warning[]): ChainStep[] {
  const fields = Object.keys(STEP_BACKEND);
  return readTables("step", STEP, chain, warnings).map(({ spot, own, read: { preset, ...backend } }) => {
    // Passing over it could start the wrong agent.
    const unknown = own.find(({ key }) => /^backend\b/i.test(key) && !Object.hasOwn(STEP, key.toLowerCase()));
    if (unknown) {
      warnings.length = 0;
      const next = didYouMean(unknown.key.slice("backend.".length), fields, `Give a table of: ${fields.join(", ")}.`);
      throw fault(unknown, `${unknown.key} is not a setting of a step.`, next);
    }
    if (!preset?.value)
      throw fault(spot, "This [[chain.step]] names no preset.", 'Add one, as in: preset = "autocode"');
    return { preset: preset.value, backend: Object.values(backend), spot: preset };
  });
}

/** A step's `backend` table, by its fields' own names. */
export const fieldsOf = (backend: Entry[]) =>
  Object.fromEntries(
    backend.flatMap(({ key, value }) => (value === undefined ? [] : [[key.slice("backend.".length), value]])),
  );

/** A chain of the file, else a list of presets. */
export function chainNamed(given: string | string[], { file, chains }: ChainsFile, where: Where): ChainDefinition {
  const named = typeof given === "string" && chains.find(({ name }) => name === given.trim());
  if (named) return named;
  const presets = (typeof given === "string" ? given.split(",") : given).map((name) => name.trim()).filter(Boolean);
  const [first = "", second] = presets;
  if (second || findPreset(first, where, "step"))
    return { name: presets.join(","), steps: presets.map((preset) => ({ preset, backend: [], spot: null })) };
  const names = chains.map(({ name }) => name);
  const otherwise =
    names.length > 0
      ? "`autoloop chain list` shows them."
      : "Define it in chains.toml, or list its presets: --chain a,b";
  throw badInput(
    "unknown_chain",
    `There is no chain "${oneLine(first, 200)}"${file ? ` in ${file}` : ""}.`,
    didYouMean(first, names, otherwise),
  );
}
