/** Starting a preset, or a chain of them. */
import { listSome } from "../../core/format.js";
import { topRunOf } from "../../core/graph-state.js";
import type { MergeStrategy } from "../../core/spec.js";
import { isSuccess } from "../../core/state.js";
import { badInput } from "../../host/errors.js";
import { chainSpec } from "../../workflows/chain.js";
import { chainNamed, readChains } from "../../workflows/chains-file.js";
import { calledSpec } from "../../workflows/preset/call.js";
import { type PresetRef, requirePreset } from "../../workflows/preset/find.js";
import { inspectPreset } from "../../workflows/preset/inspect.js";
import { presetConfig } from "../../workflows/preset/layers.js";
import { flagOf, type SettingName } from "../../workflows/values.js";
import type { RunSummary } from "../runs/summary.js";
import { type Worktree, worktrees } from "../upkeep/worktrees.js";
import { dryRequest, type Frozen, launch, type Request } from "./launch.js";
import { mergeWorktree } from "./merge.js";
import type { PresetOptions } from "./options.js";
import { MAY_CHANGE } from "./revise.js";

const STRATEGY = "worktree.merge_strategy";

/** Runs a preset, given its name, folder or file. With no goal it takes the preset's own, else PROMPT.md. */
export async function runPreset(preset: string, goal: string | null, options: PresetOptions = {}): Promise<RunSummary> {
  const request = await dryRequest(options);
  const ref = requirePreset(preset, request, "run");
  if (!inspected(ref, request, options).merges)
    return launch(options, (held) => freezePreset(ref, goal, held, options));
  const { runId } = await worktreeToMerge(ref, goal, request);
  const { set = {}, backend = {}, profile = [], moreAgentArgs = [] } = options;
  const { config, provenance } = presetConfig(ref, request, set);
  const unused = [
    ...Object.keys(set).filter((key) => key !== STRATEGY),
    ...Object.keys(backend),
    ...[profile].flat(),
    ...moreAgentArgs,
  ];
  if (unused.length > 0)
    request.warn(`${ref.name} merges with the settings of run ${runId}, and has no use for ${listSome(unused)}.`);
  const own =
    provenance[STRATEGY] === "default"
      ? undefined
      : (config.worktree as { merge_strategy: MergeStrategy }).merge_strategy;
  // Only a plan's item can be left to another process, and this is none.
  return (await mergeWorktree(runId, { ...options, mergeStrategy: options.mergeStrategy ?? own })) as RunSummary;
}

/** Runs presets one after another: a chain of chains.toml by its name, or a list such as "autocode,autoqa". */
export function runChain(
  chain: string | string[],
  goal: string | null,
  options: PresetOptions = {},
): Promise<RunSummary> {
  return launch(options, (request) => freezeChain(chain, goal, request, options));
}

export function freezePreset(ref: PresetRef, goal: string | null, request: Request, options: PresetOptions): Frozen {
  return calledSpec(ref, goal, {
    ...request,
    ...choicesIn(options),
    chainBudget: readChains(request, request.warn).budget,
  });
}

export function freezeChain(
  chain: string | string[],
  goal: string | null,
  request: Request,
  options: PresetOptions,
): Frozen {
  const file = readChains(request, request.warn);
  return chainSpec(chainNamed(chain, file, request), goal, {
    ...request,
    ...choicesIn(options),
    chainBudget: file.budget,
  });
}

const choicesIn = ({ set, backend, profile = [], noDefaultProfiles, moreAgentArgs }: PresetOptions) => ({
  ...{ set, backend, profiles: [profile].flat(), noDefaultProfiles, moreAgentArgs },
});

export const inspected = (ref: PresetRef, request: Request, options: PresetOptions) =>
  inspectPreset(ref, request, choicesIn(options));

const FOR_A_MERGE: SettingName[] = [...MAY_CHANGE, "mergeStrategy", "keepWorktree", "automerge", "worktree"];

/** The worktree of the named run, else the latest that is not merged. Unfinished work has to be named. */
export async function worktreeToMerge(
  { name }: PresetRef,
  named: string | null,
  { asked, dir, env }: Request,
): Promise<Worktree> {
  const stray = Object.entries(asked).find(([key, value]) => value && !FOR_A_MERGE.includes(key as SettingName));
  if (stray) {
    const next = "Leave it out: the work is merged with the settings of the run that made it.";
    throw badInput("bad_usage", `${name} has no use for ${flagOf(stray[0])}.`, next);
  }
  const all = await worktrees({ cwd: dir, env, runId: named ?? undefined });
  const found =
    named === null ? all.find(({ runId, status }) => status === "unmerged" && runId === topRunOf(runId)) : all[0];
  if (!found)
    throw badInput("no_worktree", "No worktree here has work to merge.", "`autoloop worktree list` shows them.");
  const { runId, outcome } = found;
  if (runId !== topRunOf(runId))
    throw badInput("cannot_merge", `Run ${runId} is an item of a plan.`, `Use: autoloop worktree merge ${runId}`);
  if (named !== null || (outcome && isSuccess({ outcome }))) return found;
  const next = `Resume it or, to merge it as it is, name it: autoloop run ${name} ${runId}`;
  throw badInput("cannot_merge", `The latest unmerged worktree is of run ${runId}, which has not finished.`, next);
}
