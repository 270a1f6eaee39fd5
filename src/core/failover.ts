/** Which agent takes a call: the role's own, a stronger model of it, or a fallback while it is held. */
import type { Call } from "./events.js";
import { backoff } from "./limits.js";
import { castOf } from "./routing.js";
import type { AgentSpec, Lineup } from "./spec.js";
import type { RunState, Setback } from "./state.js";
import { MINUTE_MS } from "./time.js";

/** An agent that cannot work. `until` is when it is worth trying again, and `agent` is its label. */
export type Hold = {
  agent: string;
  /** A usage limit binds every run. The others only turn a run that has another agent to that one. */
  cause: "usage_limit" | "login" | "credit" | "outage";
  until: number;
  message: string;
};

/** Who took a call. */
export type Seat = {
  label: string;
  /** A row of the agent table. */
  name: string;
  model: string | null;
  /** Its dollars are estimates. */
  isEstimate: boolean;
  /** The label of the agent that the role started with, if that is another. */
  standsFor?: string;
  /** Set on the first call after the work has moved. */
  takeover?: { from: string; why: Hold["cause"] | "escalated" | "recovered" };
};

/** Failed calls in a row that are held against an agent. Its CLI has tried each of them several times itself. */
const LASTING = { login: 2, credit: 1, outage: 4 };

export const agentLabel = ({ command, args, model }: AgentSpec) =>
  [command, ...args].join(" ") + (model ? `:${model}` : "");

export const isSubscription = ({ billing }: AgentSpec) => billing.mode === "subscription";

export const agentsIn = ({ fallbacks, escalation, reviewer }: Lineup) => [
  ...fallbacks,
  ...escalation,
  ...(reviewer ? [reviewer] : []),
];

const roleAgent = (state: RunState, purpose: Call["purpose"]) => castOf(state, purpose)[0].agent ?? state.spec.agent;

/** What a role may not do holds for whoever stands in for it. */
const standingIn = (agent: AgentSpec, { withoutTools = [] }: AgentSpec): AgentSpec =>
  withoutTools.length > 0 ? { ...agent, withoutTools: [...withoutTools, ...(agent.withoutTools ?? [])] } : agent;

function firstChoice(state: RunState, purpose: Call["purpose"]): AgentSpec {
  const own = roleAgent(state, purpose);
  const reviewer = state.spec.lineup?.reviewer;
  return purpose !== "work" && reviewer ? standingIn(reviewer, own) : own;
}

/** One model further for each claim that was found wanting. A role that was given another model keeps it. */
function escalated({ spec, failedClaims }: RunState, agent: AgentSpec): AgentSpec {
  const [start, ...stronger] = spec.lineup?.escalation ?? [];
  const step =
    start?.command === agent.command && start.model === agent.model && stronger.slice(0, failedClaims).at(-1);
  return step ? { ...agent, model: step.model, billing: step.billing } : agent;
}

/** The agents that may take a call, in order of preference. */
export function candidates(state: RunState, purpose: Call["purpose"]): [AgentSpec, ...AgentSpec[]] {
  const own = firstChoice(state, purpose);
  const first = purpose === "work" ? escalated(state, own) : own;
  const others = (state.spec.lineup?.fallbacks ?? []).filter((agent) => agentLabel(agent) !== agentLabel(first));
  return [first, ...others.map((agent) => standingIn(agent, own))];
}

export const holdOn = ({ holds }: RunState, label: string) => holds.find(({ agent }) => agent === label);

const causeOf = ({ end: { kind } }: Setback) =>
  kind === "usage_limit" || kind === "login" || kind === "credit" || kind === "outage" ? kind : null;

/** The hold that the last call has earned its agent. With nobody to turn to, only a usage limit earns one. */
export function holdDue(state: RunState, agents: AgentSpec[]): { agent: AgentSpec; hold: Hold } | null {
  const { setback, spec } = state;
  const agent = agents.find((one) => agentLabel(one) === setback?.agent);
  const cause = setback && !setback.waited && causeOf(setback);
  if (!agent || !cause || !("message" in setback.end)) return null;
  const { end, at, counts } = setback;
  const times = counts[cause] ?? 1;
  const held = (until: number) => ({ agent, hold: { agent: setback.agent, cause, until, message: end.message } });
  if (cause === "usage_limit") {
    // A reset time that is missing or already past must not turn into a tight loop. Each plain job is a first try.
    if (end.resetsAt) return held(Math.max(end.resetsAt, at + backoff(times, 1000, 5 * MINUTE_MS)));
    return held(at + backoff(times, (spec.job?.plain ? 10 : 1) * MINUTE_MS, 30 * MINUTE_MS));
  }
  const enough = cause === "outage" ? Math.min(LASTING.outage, spec.limits.outage.tries) : LASTING[cause];
  const canWork = (other: AgentSpec) => (holdOn(state, agentLabel(other))?.cause ?? "usage_limit") === "usage_limit";
  const hasRelief = agents.some((other) => other !== agent && canWork(other));
  return times >= enough && hasRelief ? held(at + backoff(times - enough + 1, 5 * MINUTE_MS, 60 * MINUTE_MS)) : null;
}

/**
 * The first agent that is free. With none, the first hold to end is waited for if a usage limit is among them. Anything
 * else may have been put right since, which only a call can show.
 */
export function chooseAgent(
  state: RunState,
  agents: [AgentSpec, ...AgentSpec[]],
): { agent: AgentSpec } | { hold: Hold } {
  const free = agents.find((agent) => !holdOn(state, agentLabel(agent)));
  if (free) return { agent: free };
  const holds = agents.flatMap((agent) => holdOn(state, agentLabel(agent)) ?? []);
  if (holds.every(({ cause }) => cause !== "usage_limit")) return { agent: agents[0] };
  return { hold: holds.reduce((first, hold) => (hold.until < first.until ? hold : first)) };
}

/** Work and reviews change hands apart, as only work moves to a stronger model. */
const postOf = (purpose: Call["purpose"], label: string) => `${purpose === "work" ? "work" : "review"} ${label}`;

export function seatOf(state: RunState, purpose: Call["purpose"], agent: AgentSpec): Seat {
  const [label, own] = [agentLabel(agent), agentLabel(firstChoice(state, purpose))];
  const from = state.posts[postOf(purpose, own)] ?? own;
  const labels = candidates(state, purpose).map(agentLabel);
  // A model that is no longer a candidate has been left behind for a stronger one.
  const isOutgrown = !labels.includes(from) && state.failedClaims > 0;
  const why = holdOn(state, (isOutgrown && labels[0]) || from)?.cause ?? (isOutgrown ? "escalated" : "recovered");
  return {
    ...{ label, name: agent.name, model: agent.model, isEstimate: isSubscription(agent) },
    ...(label !== own && { standsFor: own }),
    ...(label !== from && { takeover: { from, why } }),
  };
}

export function afterSeating({ posts, worker }: RunState, { purpose, seat }: Call): Partial<RunState> {
  if (!seat) return {};
  return {
    worker: purpose === "work" ? seat : worker,
    posts: seat.takeover ? { ...posts, [postOf(purpose, seat.standsFor ?? seat.label)]: seat.label } : posts,
  };
}

/** Who is on the open call. The first release recorded no seat, and had no fallbacks. */
export const openSeat = (state: RunState): Seat =>
  state.open?.seat ?? seatOf(state, "work", roleAgent(state, state.open?.purpose ?? "work"));

/** A provider is often overloaded for one model only, and a plan may have a limit for one. Such a notice names it. */
export const holdsOneModel = ({ cause, message }: Hold) =>
  cause === "outage" || (cause === "usage_limit" && /\b(?:opus|sonnet|haiku|limit for|this model)\b/i.test(message));
