/** The job of a rule with work: an ordinary goal, preset, chain or plan, started or gone on with. */
import { adapters } from "../../agents/table.js";
import { agentsIn } from "../../core/failover.js";
import type { AgentSpec, Lineup, RunSpec } from "../../core/spec.js";
import { paragraphs } from "../../engine/prompts/parts.js";
import { badInput } from "../../host/errors.js";
import type { Work } from "../../hub/rules/rules.js";
import { defaultsFor } from "../../workflows/goal.js";
import { withAgentsInReach } from "../../workflows/relocate.js";
import { run } from "../drive/goal.js";
import type { LoopEvent } from "../drive/options.js";
import { continueRun } from "../drive/start.js";
import type { RunSummary } from "../runs/summary.js";
import { agentFor } from "./agent.js";
import type { Attempt } from "./plain.js";
import { taskOf } from "./prompt.js";
import { specForJob } from "./spec.js";

const WHERE_THE_DATA_IS = "The events that call for this are in the JSON file that $AGENT_AUTOLOOP_CONTEXT names.";

export async function runWork(attempt: Attempt, work: Work): Promise<RunSummary> {
  const { journal, job, watch, place, known } = attempt;
  const [agent = attempt.agent, ...fallbacks] = [
    ...(job.preferred ?? []).map((other) => agentFor(other, place)),
    attempt.agent,
  ];
  // The hub has set money aside for these agents, and for no others that the project's settings may name.
  const lineup: Lineup = {
    fallbacks,
    escalation: work.escalate.length > 0 ? [agent, ...work.escalate.map((model) => ({ ...agent, model }))] : [],
    reviewer: job.reviewer ? agentFor(job.reviewer, place) : null,
    sparesEstimates: false,
  };
  const others = { lineup: agentsIn(lineup).length > 0 ? lineup : undefined };
  const { home } = journal;
  // Settings name an agent by a word. A program of the rule's own has none, so a shell holds its place.
  const named = Object.hasOwn(adapters, agent.command) && agent.command === agent.name ? agent.name : "/bin/sh";
  const amend = (spec: RunSpec, runId: string) =>
    specForJob(job, { ...asTheRuleSays(spec, work, agent, named), ...others }, { home, runId });
  const forJob = { amend, onRun: watch.onRun, worker: job.posting?.worker ?? undefined };
  const onEvent = (event: LoopEvent) => void (event.type === "warning" && watch.warn?.(event.message));
  const watching = { cwd: place.dir, env: place.env, signal: watch.signal, onEvent, forJob };
  if (known) {
    await watch.onRun(known.runId);
    const recast = withAgentNow(known.state.spec, agent);
    const spec = specForJob(job, { ...recast, ...others }, { home, runId: known.runId, known: known.state });
    return continueRun(journal, known, spec, place, watching);
  }
  const { check, protect, worktree, automerge } = work;
  const options = {
    ...{ ...watching, agent: named, roundTimeout: job.agent.timeoutMs, protect },
    ...{ worktree: worktree || undefined, automerge: automerge || undefined },
    ...{ fallback: [], escalate: [], reviewer: "none" },
    check: Array.isArray(check) ? check : undefined,
    review: work.review ?? (check ? undefined : "off"),
  };
  if (work.plan) return (await import("../plans/plan.js")).plan(work.plan, options);
  const task = taskOf(job);
  const goal = paragraphs([task || `Do the work of the rule "${job.rule.name}".`, WHERE_THE_DATA_IS]);
  // With no word from the rule, a preset keeps its own goal.
  if (work.preset) return (await import("../drive/preset-run.js")).runPreset(work.preset, task ? goal : null, options);
  if (work.chain) return (await import("../drive/preset-run.js")).runChain(work.chain, task ? goal : null, options);
  return run(goal, options);
}

/** The rule, its agent or that agent's login may have changed since the run began, and the hub has gone by the new ones. */
function withAgentNow(spec: RunSpec, agent: AgentSpec): RunSpec {
  const before = spec.agent;
  const recast: RunSpec = JSON.parse(JSON.stringify(spec), (key, value) => {
    if (key !== "agent" || !value?.billing || value.command !== before.command) return value;
    return inPlaceOf(agent.name === before.name ? value : { ...value, model: null }, agent, before);
  });
  return spec.worktree ? withAgentsInReach(recast) : recast;
}

/** A role keeps a model of its own, and what it may not do. */
function inPlaceOf(role: AgentSpec, agent: AgentSpec, usual: AgentSpec): AgentSpec {
  const withoutTools = [...new Set([...(agent.withoutTools ?? []), ...(role.withoutTools ?? [])])];
  const hasOwnModel = role.model !== null && role.model !== usual.model;
  return { ...agent, model: hasOwnModel ? role.model : (agent.model ?? role.model), withoutTools };
}

/** Puts the rule's agent wherever `named` stands, in steps and roles too, and drops a check that nobody asked for. */
function asTheRuleSays(spec: RunSpec, work: Work, agent: AgentSpec, named: string): RunSpec {
  const steps = spec.workflow.kind === "chain" ? spec.workflow.steps : [];
  if (work.check === true && !work.plan && ![spec, ...steps].some(({ check }) => check)) {
    const next = "Give the rule's check as a command, or set one in autoloops.toml.";
    throw badInput("no_check", `The rule asks for the project's check, and none was found in ${spec.checkout}.`, next);
  }
  const agents: AgentSpec[] = [];
  const amended: RunSpec = JSON.parse(JSON.stringify(spec), (key, value) => {
    if (key === "check" && value?.source === "detected" && !work.check) return null;
    if (key !== "agent" || !value?.billing) return value;
    agents.push(value.command === named ? inPlaceOf(value, agent, spec.agent) : value);
    return agents.at(-1);
  });
  return { ...amended, limits: named === agent.name ? spec.limits : defaultsFor(agents, spec.limits) };
}
