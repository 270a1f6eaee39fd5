/** The policy of a graph: which children run now, and what the whole comes to. */

import type { Effect } from "./decide.js";
import type { Ending, GraphNode, Outcome, StopReason } from "./events.js";
import { listSome, oneLine, plural } from "./format.js";
import { PLANNER, startChild } from "./graph-state.js";
import { moneyLeft, PLAN_DEFAULTS, STOPPED_ON_REQUEST, spentBudget, spentRounds } from "./limits.js";
import type { Graph } from "./spec.js";
import type { Child, GraphState, RunState } from "./state.js";

/** What one child ran into, every other would. */
export const SHARED_TROUBLE: StopReason[] = ["auth_failed", "quota_exhausted", "transient_error"];
/** This many agents failing, with none ever succeeding, is no fault of the items. */
const MOST_FAILED_AT_FIRST = 8;
const WORST_FIRST: Outcome[] = ["failed", "stopped", "needs_review", "waiting", "unverified", "verified"];

export const worstOf = (endings: Ending[]) =>
  endings.toSorted((a, b) => WORST_FIRST.indexOf(a.outcome) - WORST_FIRST.indexOf(b.outcome)).at(0);

export function nextInGraph(state: RunState, { workers: slots, plan }: Graph): Effect[] | Ending {
  const { graph } = state;
  const children = Object.entries(graph.children);
  const active = children.filter(([, { status }]) => status === "active");
  const spawns = active.map(([key]): Effect => ({ type: "spawn", key }));
  const start = (key: string) => [startChild(key, Object.values(graph.children))];
  const limit = state.stopRequested ? STOPPED_ON_REQUEST : (spentBudget(state) ?? spentRounds(state));

  const planner = graph.children[PLANNER];
  if (plan.seed && !planner?.result?.landed) {
    if (spawns.length > 0) return spawns;
    return planner?.status === "ended" && planner.result ? planner.result.ending : (limit ?? start(PLANNER));
  }
  if (!graph.isCurrent) return [{ type: "survey" }];
  if (plan.seed && plan.seed.afterwards !== "build" && !graph.paused) {
    const outcome = plan.seed.afterwards === "ask" ? "waiting" : "unverified";
    return {
      outcome,
      stopReason: "plan_drafted",
      detail: `The plan is written, in ${plan.file}. None of it has been built.`,
    };
  }

  const endings = children.flatMap(([, { status, result }]) => (status === "ended" && result ? [result.ending] : []));
  const trouble =
    endings.find(({ stopReason }) => SHARED_TROUBLE.includes(stopReason)) ??
    (endings.length >= MOST_FAILED_AT_FIRST && endings.every(({ outcome }) => outcome === "failed")
      ? endings[0]
      : undefined);
  if (active.length < slots && !state.stopRequested && !trouble && canAfford(state, active.length)) {
    // At a limit, a child whose work is done can still be checked and landed.
    const node = firstReady(graph, limit !== null);
    if (node) return start(node.key);
  }
  if (spawns.length > 0) return spawns;
  if (state.stopRequested) return STOPPED_ON_REQUEST;

  const left = graph.nodes.filter((node) => !isFinished(node, graph.children[node.key]));
  if (left.length > 0) return trouble ?? shortfall(graph, left, limit);
  if (graph.problem) return { outcome: "needs_review", stopReason: "plan_unreadable", detail: graph.problem };
  return graph.finalCheck ? verdict(graph, graph.finalCheck) : [{ type: "finalCheck" }];
}

const isFinished = (node: GraphNode, child: Child | undefined) =>
  node.state === "done" || node.state === "aside" || child?.result?.landed === true;

/**
 * Some agents report a cost only when they finish, so each round at work has money set aside: what rounds have
 * cost so far or, before the first has ended, an item's default share.
 */
export function canAfford(state: RunState, activeCount: number, roundsDone = state.iterations - activeCount): boolean {
  const perRound = roundsDone > 0 ? (state.usage.costUsd ?? 0) / roundsDone : PLAN_DEFAULTS.itemUsd;
  return activeCount === 0 || activeCount * perRound < (moneyLeft(state) ?? Number.POSITIVE_INFINITY);
}

/** What lies behind a node or gate: nothing unfinished, something unfinished, or only waits for a person in one phase. */
type Behind = "clear" | "work" | { phase: string | null };

/**
 * An item that waits for a person holds up those that name a dependency and those of later phases, but not the
 * rest of its phase. Nodes come after all that they wait for, so one pass is enough.
 */
function firstReady({ nodes, gates, children }: GraphState, onlyStarted: boolean): GraphNode | undefined {
  const behind = new Map<string, Behind>();
  const both = (a: Behind, b: Behind) =>
    a === "clear" ? b : b === "clear" || (a !== "work" && b !== "work" && a.phase === b.phase) ? a : "work";
  const of = (keys: string[]): Behind =>
    keys.reduce<Behind>((found, key) => {
      if (!behind.has(key)) behind.set(key, of(gates[key] ?? []));
      return both(found, behind.get(key) ?? "clear");
    }, "clear");

  return nodes.find((node) => {
    const child = children[node.key];
    const before = of(node.after);
    const mayPass = before !== "work" && (before === "clear" || (before.phase === node.phase && !node.declared));
    const parked =
      node.state === "blocked" || (child?.status === "ended" && child.result?.ending.stopReason === "question");
    if (isFinished(node, child)) behind.set(node.key, before);
    else if (parked || (before !== "work" && !mayPass)) behind.set(node.key, both(before, { phase: node.phase }));
    else if (child ? child.status === "ready" : mayPass && !onlyStarted) return true;
    else behind.set(node.key, "work");
    return false;
  });
}

const named = ({ id, title }: GraphNode) => `${id} (${oneLine(title, 60)})`;

/** A parent takes the worst outcome of its children. */
function shortfall({ children }: GraphState, left: GraphNode[], limit: Ending | null): Ending {
  const endings = left.flatMap((node): Ending[] => {
    const blocked = { outcome: "waiting", stopReason: "blocked", detail: "It is marked as blocked." } as const;
    const ending = node.state === "blocked" ? blocked : children[node.key]?.result?.ending;
    return ending ? [{ ...ending, detail: `Item ${named(node)}: ${ending.detail}` }] : [];
  });
  const ending = limit ?? worstOf(endings) ?? STOPPED_ON_REQUEST;
  const count = `${plural(left.length, "item")} ${left.length === 1 ? "has" : "have"} not landed`;
  return { ...ending, detail: `${count}: ${listSome(left.map(({ id }) => id))}. ${ending.detail}` };
}

function verdict({ nodes, children }: GraphState, { result, covered }: NonNullable<GraphState["finalCheck"]>): Ending {
  const results = Object.entries(children).flatMap(([key, child]) =>
    key !== PLANNER && child.result?.landed ? [child.result] : [],
  );
  const [landed, unproven] = [results.length, results.filter(({ ending }) => ending.outcome === "unverified").length];
  const caveat = unproven > 0 ? ` For ${plural(unproven, "item")} that is the only evidence.` : "";
  const which = nodes.some(({ state }) => state === "aside") ? "Every item that was asked for" : "Every item";
  const lead = landed > 0 ? `${which} has landed` : `${which} was ticked already`;
  if (result && result.status !== "passed") {
    return {
      outcome: "needs_review",
      stopReason: "final_check_failed",
      detail: `${lead}, but \`${result.command}\` does not pass.`,
    };
  }
  if (result && covered)
    return { outcome: "verified", stopReason: "completed", detail: `${lead}, and the final check passes.${caveat}` };
  return {
    outcome: "unverified",
    stopReason: "completed",
    detail: `${lead}, but there is no check to prove the whole.`,
  };
}
