/** How events change a graph. A parent's totals include its children's. */
import type { Effect } from "./decide.js";
import type { GraphNode, RunEvent, Spent } from "./events.js";
import { addUsage, NO_USAGE, usageSince } from "./round.js";
import type { Child, GraphState, RunState } from "./state.js";

type GraphEvent = RunEvent & { type: `graph.${string}` | `child.${string}` };

/** The child that writes the plan. No item has such a key. */
export const PLANNER = "_planner";

export const childRunId = (parentId: string, { number }: Child) => `${parentId}.${number}`;

/** A child's id is its parent's, a dot and a number. Only the parent can be resumed, stopped or guided. */
export const topRunOf = (runId: string) => runId.replace(/\..*/, "");

/** In the lowest slot that no child at work has. */
export function startChild(key: string, others: Child[]): Effect {
  let slot = 0;
  while (others.some((child) => child.status === "active" && child.slot === slot)) slot++;
  return { type: "record", fact: { type: "child.started", key, slot } };
}

const NOTHING_SPENT: Spent = { usage: NO_USAGE, iterations: 0, workedMs: 0 };

export function foldGraph(state: RunState, event: GraphEvent): Partial<RunState> {
  const { graph } = state;
  if (event.type === "graph.revised") {
    const { nodes, gates, reopened = [] } = event;
    // A child whose item is reopened stays on record, under a key that no node has.
    const children = Object.entries(graph.children).map(([key, child]) =>
      reopened.includes(key) && child.result
        ? [`${key}~${child.number}`, { ...child, result: { ...child.result, steps: [] } }]
        : [key, goingOn(state, nodes, key, child)],
    );
    return {
      graph: {
        ...graph,
        nodes,
        gates,
        children: Object.fromEntries(children),
        isCurrent: true,
        problem: null,
        finalCheck: state.accepted && graph.finalCheck,
      },
    };
  }
  if (event.type === "graph.unreadable") return { graph: { ...graph, isCurrent: true, problem: event.problem } };
  if (event.type === "graph.checked") {
    return { graph: { ...graph, finalCheck: { result: event.result, covered: event.covered } } };
  }

  const known = graph.children[event.key];
  const withChild = (child: Child, more?: Partial<GraphState>) => ({
    graph: { ...graph, ...more, children: { ...graph.children, [event.key]: child } },
  });
  if (event.type === "child.started") {
    const { number, spent } = known ?? { number: graph.spawned + 1, spent: NOTHING_SPENT };
    return withChild(
      { number, spent, slot: event.slot, status: "active", result: null, woken: false },
      { finalCheck: null, spawned: Math.max(graph.spawned, number) },
    );
  }
  if (!known) return {};
  if (event.type === "child.woken")
    return withChild({ ...known, woken: true, status: known.status === "active" ? "active" : "ready" });

  const { spent } = event;
  const slotMs = Array.from({ length: Math.max(graph.slotMs.length, known.slot + 1) }, (_, slot) => {
    return (graph.slotMs[slot] ?? 0) + (slot === known.slot ? spent.workedMs - known.spent.workedMs : 0);
  });
  const totals = {
    usage: addUsage(state.usage, usageSince(known.spent.usage, spent.usage)),
    // A loop's limit on rounds is for its own.
    iterations:
      state.iterations + (state.spec.workflow.kind === "loop" ? 0 : spent.iterations - known.spent.iterations),
    workedMs: state.workedMs + Math.max(...slotMs) - Math.max(0, ...graph.slotMs),
  };
  if (event.type === "child.spent") return { ...totals, ...withChild({ ...known, spent }, { slotMs }) };
  const status = known.woken && event.result.ending.stopReason === "question" ? "ready" : "ended";
  const isCurrent = graph.isCurrent && event.key !== PLANNER;
  return {
    ...totals,
    treeIsCurrent: state.treeIsCurrent && !state.batch,
    ...withChild(goingOn(state, graph.nodes, event.key, { ...known, spent, status, result: event.result }), {
      slotMs,
      isCurrent,
    }),
  };
}

/** A child that was cut off, for an item that is still open and a run that is still going, takes it up again. */
function goingOn({ stopRequested }: RunState, nodes: GraphNode[], key: string, child: Child): Child {
  const wasCutOff = child.status === "ended" && child.result?.ending.stopReason === "interrupted" && !stopRequested;
  return wasCutOff && nodes.some((node) => node.key === key && node.state === "open")
    ? { ...child, status: "ready" }
    : child;
}

/** Children that were cut off go on. Those that gave up get another try only when a person asks for just that. */
export function graphAfterResume({ graph, ending, accepted, baseCommit, start }: RunState): GraphState {
  const children = Object.entries(graph.children);
  const answered = children.some(([, { status, woken }]) => status === "ready" && woken);
  const retriesAll = ending !== null && ending.stopReason !== "interrupted" && !answered;
  const goesOn = ({ status, result }: Child) =>
    status === "ended" && !result?.landed && (retriesAll || result?.ending.stopReason === "interrupted");
  return {
    ...graph,
    isCurrent: false,
    // Merging the whole runs the same commands again.
    finalCheck: accepted || baseCommit !== start?.head ? graph.finalCheck : null,
    paused: graph.paused || ending?.stopReason === "plan_drafted",
    children: Object.fromEntries(
      children.map(([key, child]) => [key, goesOn(child) ? { ...child, status: "ready" } : child]),
    ),
  };
}
