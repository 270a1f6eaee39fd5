/** The agents that `--fallback`, `--escalate` and `--reviewer` name. All are looked up before anything is spent. */

import { namesAcp } from "../agents/acp-programs.js";
import { type AgentChoice, adapterNamed, choiceOf, resolveAgent, SHELL } from "../agents/resolve.js";
import { agentsIn, isSubscription } from "../core/failover.js";
import { DEFAULT_LIMITS } from "../core/limits.js";
import type { AgentSpec, Lineup, RunSpec } from "../core/spec.js";
import { badInput, blaming, type ErrorData } from "../host/errors.js";
import type { Settings } from "./values.js";

/** Takes back what a file has set. */
const NONE = "none";

/** `codex:gpt-5` is an agent and its model. A colon means nothing after any other word, as in a shell line or an ACP agent's name. */
function agentAndModel(text: string): Pick<AgentChoice, "agent" | "model"> {
  const [, agent = "", model = ""] = /^([^\s:]+):(\S*)$/.exec(text) ?? [];
  const isAdapter = adapterNamed(agent) !== SHELL && !namesAcp(agent);
  return isAdapter ? { agent, ...(model && { model }) } : { agent: text };
}

/** For a warning, where they have no say. */
export const lineupKeysIn = (settings: Settings) =>
  (["fallback", "escalate", "reviewer"] as const).flatMap((name) => (settings[name]?.length ? `backend.${name}` : []));

/** What `settings` do not name stays as it is in `spec`, and is looked up again: a login may have changed. */
export function withLineup(
  spec: RunSpec,
  settings: Settings,
  env: NodeJS.ProcessEnv,
  capUsd = DEFAULT_LIMITS.maxCostUsd,
): RunSpec {
  const { agent, dir, lineup: before, limits } = spec;
  const { sandbox = choiceOf(agent).sandbox, trustAllTools } = settings;
  const again = (known: AgentSpec) =>
    known.tuning ? known : resolveAgent({ ...choiceOf(known), ...(settings.sandbox && { sandbox }) }, dir, env);
  const named = (flag: string, texts: string[] | undefined) =>
    texts
      ?.filter((text) => text !== NONE)
      .map((text) => {
        const choice = agentAndModel(text);
        // Another model of the run's own agent starts with the same arguments.
        const base = choice.agent === agent.command ? choiceOf(agent) : { sandbox, trustAllTools };
        return blaming(under(`${flag} ${text}`), () =>
          resolveAgent({ ...base, model: undefined, ...choice }, dir, env),
        );
      });

  const [start, ...stronger] = before?.escalation ?? [];
  const kept = start?.command === agent.command ? stronger.flatMap(({ model }) => model ?? []) : [];
  const models = (settings.escalate ?? kept).filter((model) => model !== NONE);
  if (models.length > 0 && agent.name === SHELL) {
    const next = "Leave it out, or use an agent that takes --model.";
    throw badInput("model_not_supported", "--escalate cannot change the model of a shell command.", next);
  }
  const steps = models.map((model) =>
    blaming(under(`--escalate ${model}`), () => resolveAgent({ ...choiceOf(agent), model }, dir, env)),
  );
  const [reviewer = null] =
    named("--reviewer", settings.reviewer ? [settings.reviewer] : undefined) ??
    (before?.reviewer ? [again(before.reviewer)] : []);
  const lineup: Lineup = {
    fallbacks: named("--fallback", settings.fallback) ?? before?.fallbacks.map(again) ?? [],
    escalation: steps.length > 0 ? [agent, ...steps] : [],
    reviewer,
    sparesEstimates: Boolean(before?.sparesEstimates) && settings.maxCost === undefined,
  };
  const agents = agentsIn(lineup);
  if (agents.length === 0 && !before) return spec;
  if (limits.maxCostUsd !== null || agents.every(isSubscription)) return { ...spec, lineup };
  // A subscription needs no cap, and what stands in for it does.
  return { ...spec, lineup: { ...lineup, sparesEstimates: true }, limits: { ...limits, maxCostUsd: capUsd } };
}

const under = (what: string) => (error: ErrorData) => `${what}: ${error.message}`;
