/** What a goal, preset or chain would run. Nothing is made or spent, and no agent need be installed. */

import type { ChainBudget } from "../../core/preset.js";
import type { RunSpec } from "../../core/spec.js";
import { AutoloopError, explained } from "../../host/errors.js";
import { chainNamed, fieldsOf, readChains } from "../../workflows/chains-file.js";
import { findPreset, requirePreset } from "../../workflows/preset/find.js";
import { located } from "../../workflows/preset/toml.js";
import { freezeGoal } from "./goal.js";
import { dryRequest, type Freeze, type Request } from "./launch.js";
import type { PresetOptions, RunOptions } from "./options.js";
import { freezeChain, freezePreset, inspected, worktreeToMerge } from "./preset-run.js";
import { wantsWorktree } from "./start.js";

export type DryRun = {
  /** Null when its agent is not installed, or it only merges. */
  spec: RunSpec | null;
  worktree: boolean;
  automerge: boolean;
};

const NO_RUN: DryRun = { spec: null, worktree: false, automerge: false };

function tryOut(request: Request, freeze: Freeze): DryRun {
  try {
    const { spec, settings } = freeze(request);
    return { spec, worktree: wantsWorktree(settings), automerge: Boolean(settings.automerge) };
  } catch (error) {
    if (!(error instanceof AutoloopError) || error.code !== "agent_missing") throw error;
    request.warn(`It could not start yet. ${explained(error)}`);
    return NO_RUN;
  }
}

export async function dryRunGoal(goal: string, options: RunOptions = {}): Promise<DryRun> {
  return tryOut(await dryRequest(options), (request) => freezeGoal(goal, request));
}

/** `merges` is the run whose worktree it would merge. */
export type PresetDryRun = DryRun & { preset: string; presetDir: string; roles: string[]; merges: string | null };

export async function dryRunPreset(
  preset: string,
  goal: string | null,
  options: PresetOptions = {},
): Promise<PresetDryRun> {
  const request = await dryRequest(options);
  const ref = requirePreset(preset, request, "run");
  const { merges, roles, warnings } = inspected(ref, request, options);
  const about = { preset: ref.name, presetDir: ref.dir, roles: roles.map(({ id }) => id) };
  if (merges) return { ...about, merges: (await worktreeToMerge(ref, goal, request)).runId, ...NO_RUN };
  const run = tryOut(request, () => freezePreset(ref, goal, request, options));
  for (const warning of run.spec ? [] : warnings) request.warn(located(warning));
  return { ...about, merges: null, ...run };
}

export type ChainDryRun = DryRun & {
  chain: string;
  /** `index` counts from 1. */
  steps: { index: number; name: string; presetDir: string | null; backendOverride?: Record<string, unknown> }[];
  budget: ChainBudget;
  validation: { ok: boolean; reason?: string };
};

export async function dryRunChain(
  chain: string | string[],
  goal: string | null,
  options: PresetOptions = {},
): Promise<ChainDryRun> {
  const request = await dryRequest(options);
  const file = readChains(request, request.warn);
  const { name, steps } = chainNamed(chain, file, request);
  const outline = {
    chain: name,
    steps: steps.map(({ preset, backend }, at) => ({
      ...{ index: at + 1, name: preset, presetDir: findPreset(preset, request, "step")?.dir ?? null },
      ...(backend.length > 0 && { backendOverride: fieldsOf(backend) }),
    })),
    budget: file.budget,
  };
  try {
    const run = tryOut(request, () => freezeChain(chain, goal, request, options));
    const budget = run.spec?.workflow.kind === "chain" ? run.spec.workflow.budget : file.budget;
    return { ...outline, budget, validation: { ok: true }, ...run };
  } catch (error) {
    if (!(error instanceof AutoloopError)) throw error;
    return { ...outline, validation: { ok: false, reason: explained(error) }, ...NO_RUN };
  }
}
