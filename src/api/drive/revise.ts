/** What `resume` and `merge` may change in a frozen spec. */

import { choiceOf, resolveAgent } from "../../agents/resolve.js";
import { childrenOf } from "../../core/batch.js";
import { DEFAULT_LIMITS } from "../../core/limits.js";
import type { AgentSpec, Chain, Limits, Role, RunSpec, Workflow } from "../../core/spec.js";
import type { RunState } from "../../core/state.js";
import { badInput } from "../../host/errors.js";
import { withLimits } from "../../workflows/goal.js";
import { flagOf, type SettingName, type Settings } from "../../workflows/values.js";
import type { Place } from "./options.js";

export const OF_THE_AGENT: SettingName[] = ["agent", "agentArgs", "model", "sandbox"];
const TIMEOUTS: SettingName[] = ["roundTimeout", "idleTimeout", "checkTimeout"];

/** What is not frozen when a run starts. */
export const MAY_CHANGE: SettingName[] = [
  ...OF_THE_AGENT,
  "fallback",
  "escalate",
  "reviewer",
  ...TIMEOUTS,
  "maxIterations",
  "addIterations",
  "maxCost",
  "maxRuntime",
];

export function revised(
  state: RunState,
  asked: Settings,
  place: Place,
): Pick<RunSpec, "agent" | "limits" | "workflow"> {
  const { spec, ending, iterations } = state;
  const agent = agentAgain(spec, asked, place);
  const workflow = agent.command === spec.agent.command ? spec.workflow : recast(spec, agent, asked, place);
  const nowMetered = spec.agent.billing.mode === "subscription" && agent.billing.mode !== "subscription";
  const maxCostUsd = spec.limits.maxCostUsd ?? (nowMetered ? DEFAULT_LIMITS.maxCostUsd : null);
  const limits = { ...spec.limits, maxCostUsd };
  if (workflow.kind === "chain") return { agent, ...revisedChain(state, workflow, limits, asked) };
  // Resuming a run that used up its rounds can only mean giving it more.
  const usedUp = ending?.stopReason === "max_iterations" && iterations >= limits.maxIterations;
  const more = usedUp && !asked.maxIterations ? limits.maxIterations : undefined;
  return { agent, workflow, limits: withLimits(limits, { addIterations: more, ...asked }) };
}

/** A role that had the run's agent, with a model or tools of its own, follows the run to its new one. */
function recast(spec: RunSpec, agent: AgentSpec, asked: Settings, place: Place): Workflow {
  const { workflow } = spec;
  if (workflow.kind === "chain") {
    const steps = workflow.steps.map((step) => ({
      ...step,
      agent,
      workflow: recast({ ...spec, ...step }, agent, asked, place),
    }));
    return { ...workflow, steps };
  }
  if (workflow.kind === "graph" || !workflow.preset) return workflow;
  const follow = (role: Role): Role =>
    role.agent?.command === spec.agent.command
      ? { ...role, agent: agentAgain({ ...spec, agent: role.agent }, asked, place) }
      : role;
  const { preset, reviewer } = workflow;
  const checkup = preset.checkup && { ...preset.checkup, role: follow(preset.checkup.role) };
  return { ...workflow, reviewer: follow(reviewer), preset: { ...preset, roles: preset.roles.map(follow), checkup } };
}

/** A step that used up its rounds gets as many again, and that must not be taken from the steps after it. */
function revisedChain(state: RunState, chain: Chain, limits: Limits, asked: Settings) {
  const frozen = TIMEOUTS.find((name) => asked[name]);
  if (frozen) {
    const next = "Leave it out, or start a new chain from the step that stopped.";
    throw badInput("frozen_setting", `${flagOf(frozen)} cannot change, as each step of a chain has its own.`, next);
  }
  const children = childrenOf(state);
  const needed = chain.steps.reduce(
    (sum, step, at) => sum + (children[at]?.result?.landed ? 0 : step.limits.maxIterations),
    state.iterations,
  );
  const usedUp = state.ending?.stopReason === "max_iterations" && !asked.addIterations;
  return {
    limits: withLimits({ ...limits, ...(usedUp && { maxIterations: needed }) }, asked),
    workflow: { ...chain, budget: { ...chain.budget, maxRuntimeMs: asked.maxRuntime ?? chain.budget.maxRuntimeMs } },
  };
}

/** It is looked up again, as the login and so the billing may have changed. */
export function agentAgain({ agent, dir }: RunSpec, asked: Settings, { env }: Place): AgentSpec {
  if (agent.tuning && !OF_THE_AGENT.some((name) => asked[name])) return agent;
  const isAnother = asked.agent && asked.agent !== agent.command;
  // What a preset forbids holds for any agent.
  return resolveAgent({ ...(isAnother ? { withoutTools: agent.withoutTools } : choiceOf(agent)), ...asked }, dir, env);
}
