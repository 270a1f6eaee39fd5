/** A chain as a run freezes it: every step is loaded before the first one starts. */

import { plural } from "../core/format.js";
import { DEFAULT_LIMITS } from "../core/limits.js";
import type { ChainBudget, Step } from "../core/preset.js";
import { type CheckSpec, type Limits, presetOf, type RunSpec } from "../core/spec.js";
import { badInput, blaming, type ErrorData } from "../host/errors.js";
import { withWords } from "../host/shell.js";
import { type ChainDefinition, type ChainStep, fieldsOf } from "./chains-file.js";
import { calledSpec, type PresetCall } from "./preset/call.js";
import { requirePreset } from "./preset/find.js";
import { inspectPreset } from "./preset/inspect.js";
import { presetConfig } from "./preset/layers.js";
import { stepOf } from "./preset/spec.js";
import { type Entry, located, type Warning, warningAt } from "./preset/toml.js";
import { trusted } from "./preset/trust.js";
import { GOAL_LOOP } from "./roles.js";
import type { Settings } from "./values.js";

type Request = PresetCall & { chainBudget: ChainBudget };

type Cap = "maxCost" | "maxRuntime";

/** `own` holds the caps that were set for its preset, as against those that are for any run here. */
type Frozen = { spec: RunSpec; settings: Settings; own: Pick<Settings, Cap> };

export function chainSpec(
  chain: ChainDefinition,
  goal: string | null,
  request: Request,
): { spec: RunSpec; settings: Settings } {
  const { maxCost, maxRuntime, metric, better, ...forEach } = request.asked;
  const { steps, merges } = findSteps(chain, request);
  if ((metric || better) && !steps.some(({ measures }) => measures)) {
    const message = `--metric and --better are for steps that measure something, and ${chain.name} has none.`;
    throw badInput(
      "bad_usage",
      message,
      "Leave them out, or give every step a metric with --set progress.metric_cmd=CMD.",
    );
  }
  const frozen = steps.map(({ ref, backend, measures, isOwn, inStep }): Frozen => {
    const asked = { ...forEach, ...(measures && { metric, better }) };
    const { spec, settings } = inStep(() =>
      calledSpec(ref, goal, { ...request, asked, backend: { ...backend, ...request.backend } }),
    );
    const own = {
      maxCost: isOwn("event_loop.max_cost_usd") ? settings.maxCost : undefined,
      maxRuntime: isOwn("event_loop.max_runtime") ? settings.maxRuntime : undefined,
    };
    return { spec, settings, own };
  });
  const [first] = frozen;
  if (!first)
    throw badInput(
      "bad_chain",
      `The chain ${chain.name} has no work to merge.`,
      "To merge a worktree, use: autoloop run automerge",
    );

  const limits: Limits = {
    ...first.spec.limits,
    maxIterations: frozen.reduce((sum, { spec }) => sum + spec.limits.maxIterations, 0),
    maxCostUsd: maxCost ?? capOfAll(frozen, "maxCost", ({ maxCostUsd }) => maxCostUsd),
    maxRuntimeMs:
      maxRuntime ?? capOfAll(frozen, "maxRuntime", ({ maxRuntimeMs }) => maxRuntimeMs) ?? DEFAULT_LIMITS.maxRuntimeMs,
  };
  const later = frozen.map(({ spec }) => handedOn(spec)).find(Boolean) ?? null;
  let check: CheckSpec | null = null;
  const members = frozen.map(({ spec, own }): Step => {
    const stepsCheck = together(check, spec.check) ?? (later && { ...later, isBorrowed: true });
    check = together(check, handedOn(spec));
    // A default must not undercut what the chain was allowed.
    const caps = { maxCostUsd: own.maxCost ?? null, maxRuntimeMs: own.maxRuntime ?? limits.maxRuntimeMs };
    return stepOf({
      ...withOwnObjective(spec, first.spec.goal),
      check: stepsCheck,
      limits: { ...spec.limits, ...caps },
    });
  });
  const budget = { ...request.chainBudget, ...(maxRuntime && { maxRuntimeMs: maxRuntime }) };
  const firstOf = <Key extends keyof RunSpec>(key: Key) => frozen.find(({ spec }) => spec[key])?.spec[key] ?? null;
  const lineup = firstOf("lineup");
  return {
    spec: {
      ...first.spec,
      ...(lineup && { lineup: { ...lineup, sparesEstimates: lineup.sparesEstimates && !maxCost } }),
      workflow: { kind: "chain", name: chain.name, steps: members, budget, loop: GOAL_LOOP },
      ...{ check, limits, hooks: [], notify: firstOf("notify"), setupCommand: firstOf("setupCommand") },
      ...{ review: forEach.review ?? "auto", protect: commonProtection(members) },
    },
    settings: {
      ...Object.assign({}, ...frozen.map(({ settings }) => settings).reverse()),
      worktree: frozen.some(({ settings }) => settings.worktree),
      ...(merges && { automerge: true }),
    },
  };
}

/** Whatever can be wrong with a step, short of its agent. A last step that merges is no step, but --automerge. */
function findSteps({ name, steps }: ChainDefinition, request: Request) {
  const { maxSteps } = request.chainBudget;
  if (steps.length > maxSteps) {
    const message = `The chain ${name} has ${plural(steps.length, "step")}, and its budget allows ${maxSteps}.`;
    throw badInput("budget_exceeded", message, "Shorten it, or raise budget.max_steps in chains.toml.");
  }
  const found = steps.map((step, at) => {
    const inStep = <T>(load: () => T) => blaming(atStep(step, at), load);
    return inStep(() => {
      const ref = requirePreset(step.preset, request, "step");
      const { merges } = inspectPreset(ref, request, request);
      if (merges && at < steps.length - 1)
        throw badInput("bad_chain", "It merges the chain's work, so it can only come last.", "Move it to the end.");
      if (merges && request.asked.worktree === false)
        throw badInput("bad_usage", "It needs the worktree that --no-worktree rules out.", "Leave one out.");
      const { provenance } = presetConfig(ref, request, request.set);
      const isOwn = (key: string) => !/^(default$|user \()/.test(provenance[key] ?? "default");
      const measures = isOwn("progress.keep") || isOwn("progress.metric_cmd");
      return { ref, backend: trustedBackend(step, request), inStep, isOwn, merges, measures };
    });
  });
  return { steps: found.filter(({ merges }) => !merges), merges: found.some(({ merges }) => merges) };
}

/** A repository's chains.toml may no more turn permission checks off than its presets may. */
function trustedBackend({ backend }: ChainStep, request: Request) {
  const warnings: Warning[] = [];
  const safe = backend.map((entry) =>
    /\.(command|args|trust_all_tools)$/.test(entry.key)
      ? trusted(entry as Entry<string | string[] | boolean>, request, warnings)
      : entry,
  );
  for (const warning of warnings) request.warn(located(warning));
  return fieldsOf(safe);
}

/** A command that reads the step's own notes means nothing to a later one, and its preset's folder must stay its own. */
function handedOn(spec: RunSpec): CheckSpec | null {
  const commands = (spec.check?.commands ?? [])
    .filter((command) => !command.includes("{{STATE_DIR}}"))
    .map((command) => withWords(command, /\{\{(PRESET_DIR)\}\}/g, () => presetOf(spec)?.dir ?? spec.dir));
  return spec.check && commands.length > 0 ? { ...spec.check, commands } : null;
}

/** What proved an earlier step must still pass, or a later one could break that work unseen. */
function together(earlier: CheckSpec | null, own: CheckSpec | null): CheckSpec | null {
  if (!earlier || !own) return own ?? earlier;
  const source = own.source === "detected" ? earlier.source : own.source;
  return { commands: [...new Set([...earlier.commands, ...own.commands])], source };
}

/** The steps' own caps added up and, if some have none, at least what one of those would get as a run by itself. */
function capOfAll(frozen: Frozen[], cap: Cap, usualIn: (limits: Limits) => number | null): number | null {
  const sum = frozen.reduce((total, { own }) => total + (own[cap] ?? 0), 0);
  const usual = frozen.flatMap(({ own, spec }) => (own[cap] ? [] : [usualIn(spec.limits)]));
  const bounds = usual.filter((most) => most !== null);
  return usual.length > 0 && bounds.length === 0 ? null : Math.max(sum, ...bounds);
}

/** The chain puts back what it protects at its own checkpoints, so it must not undo what some step may do. */
const commonProtection = (steps: Step[]) =>
  steps[0]?.protect.filter((glob) => steps.every(({ protect }) => protect.includes(glob))) ?? [];

/** With no goal given, the chain's is that of its first step, and a later step still has its own. */
function withOwnObjective(spec: RunSpec, chainsGoal: string): RunSpec {
  const { workflow, goal } = spec;
  if (goal === chainsGoal || workflow.kind !== "loop" || !workflow.preset) return spec;
  const instructions = `${workflow.preset.instructions}\n\nThis step's own objective: ${goal}`.trim();
  return { ...spec, workflow: { ...workflow, preset: { ...workflow.preset, instructions } } };
}

const atStep =
  ({ preset, spot }: ChainStep, at: number) =>
  (error: ErrorData) => {
    const message = `${at + 1} (${preset}): ${error.message}`;
    return spot ? located(warningAt(spot, error.code, `step ${message}`)) : `Step ${message}`;
  };
