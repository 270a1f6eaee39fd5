/** A run's workflow and spending, as data to draw. */
import type { GraphNode } from "../../core/events.js";
import { childRunId } from "../../core/graph-state.js";
import { type RunState, totalUsage } from "../../core/state.js";
import { eventOf } from "../../journal/log.js";
import type { Database } from "../../journal/schema.js";
import { type ItemSummary, planSummary } from "../plans/summary.js";
import { edgesOf } from "../presets/topology.js";
import { inFamily } from "../runs/scope.js";

export const MOST_POINTS = 120;
const [MOST_NODES, MOST_SPANS] = [80, 200];

type ItemState = ItemSummary["state"] | "undone";

export type Diagram = {
  nodes: { id: string; label: string; state: ItemState | "end" | "gate"; runId?: string | null }[];
  edges: { from: string; to: string; label?: string }[];
};

/** Who hands over to whom. A goal has no preset, and its route is the engine's own. */
export function roleDiagram({ spec, open }: RunState, isRunning: boolean): Diagram | null {
  const { workflow } = spec;
  if (workflow.kind !== "loop" || spec.job?.plain) return null;
  const { preset, worker, reviewer } = workflow;
  const judges = [...(spec.check ? ["check"] : []), ...(spec.review === "off" ? [] : [reviewer.id])];
  const line = ["start", worker.id, ...judges, "done"];
  const routes = preset?.roles.length
    ? edgesOf({
        ...preset,
        handoff: Object.fromEntries(preset.handoffs.map(({ on, to }) => [on, to])),
        completion: preset.completion.event,
      }).filter(([from]) => from !== "engine")
    : [
        ...line.slice(1).map((to, at) => [line[at], "", to]),
        ...judges.map((judge) => [judge, judge === "check" ? "fails" : "rejects", worker.id]),
      ];
  const edges = [...Map.groupBy(routes, ([from, , to]) => `${from}\n${to}`).values()].map((same) => {
    const [from = "", , to = ""] = same[0] ?? [];
    return { from, to, label: from === "start" ? "" : same.map(([, topic]) => topic).join(", ") };
  });
  const active = isRunning && open ? (open.route?.roles ?? [open.role]) : [];
  const nodes = [...new Set(edges.flatMap(({ from, to }) => [from, to]))].map((id): Diagram["nodes"][number] => ({
    id,
    label: id === "*" ? "any role" : id,
    state: active.includes(id) ? "running" : id === "start" || id === "done" ? "end" : "open",
  }));
  return { nodes, edges };
}

/** A large plan is shown from a little before its first unfinished item. */
export async function planView(database: Database, runId: string, state: RunState, undone: Set<string>) {
  const summary = planSummary(runId, state);
  if (!summary) return null;
  const { nodes, gates } = state.graph;
  const all = summary.items.map((item, at) => {
    const state: ItemState = item.runId && undone.has(item.runId) ? "undone" : item.state;
    return { ...item, state, node: nodes[at] as GraphNode };
  });
  const takenOut = all.filter(({ state }) => state === "undone").length;
  const current = all.findIndex(({ state }) => !["done", "landed", "aside"].includes(state));
  const from = Math.max(0, Math.min(current - 10, all.length - MOST_NODES));
  const shown = all.slice(from, from + MOST_NODES);
  const diagram: Diagram = {
    nodes: shown.map(({ node, title, state, runId }) => ({ id: node.key, label: title, state, runId })),
    edges: [],
  };
  const drawn = new Set(diagram.nodes.map(({ id }) => id));
  const waits = new Map(shown.map(({ node }) => [node.key, node.after]));
  for (const [to, after] of waits) {
    for (const key of after) {
      const behind = Object.hasOwn(gates, key) ? gates[key] : undefined;
      if (behind && !drawn.has(key) && behind.some((member) => drawn.has(member) || Object.hasOwn(gates, member))) {
        drawn.add(key);
        waits.set(key, behind);
        diagram.nodes.push({ id: key, label: "", state: "gate" });
      }
      if (drawn.has(key)) diagram.edges.push({ from: key, to });
    }
  }
  const items = shown.map(({ node, ending, ...item }) => ({ ...item, detail: ending?.detail ?? null }));
  return {
    ...summary,
    ...{ landed: summary.landed - takenOut, open: summary.open + takenOut },
    items,
    leftOut: all.length - shown.length,
    diagram,
    lanes: await lanesOf(database, runId, state),
  };
}

/** Each stretch for which a slot had an item. One still at work has no end. */
async function lanesOf(database: Database, runId: string, { graph }: RunState) {
  const rows = await database
    .selectFrom("events")
    .selectAll()
    .where("run_id", "=", runId)
    .where("type", "in", ["child.started", "child.ended"])
    .orderBy("seq", "desc")
    .limit(2 * MOST_SPANS)
    .execute();
  const spans: { key: string; worker: number; from: number; to: number | null; landed: boolean }[] = [];
  for (const event of rows.reverse().map((row) => eventOf(runId, row))) {
    if (event.type !== "child.started" && event.type !== "child.ended") continue;
    const last = spans.findLast(({ key, to }) => key === event.key && to === null);
    if (last) Object.assign(last, { to: event.at, landed: event.type === "child.ended" && event.result.landed });
    if (event.type === "child.started")
      spans.push({ key: event.key, worker: event.slot + 1, from: event.at, to: null, landed: false });
  }
  return spans.map(({ key, ...span }) => {
    const child = graph.children[key];
    const title = graph.nodes.find((node) => node.key === key)?.title ?? "Planning";
    return { ...span, title, runId: child ? childRunId(runId, child) : null };
  });
}

/** The running total after each of the latest calls, oldest first. A plan's or a chain's calls are its children's. */
export async function costSeries(database: Database, runId: string, state: RunState) {
  const rounds = database.selectFrom("rounds").select(["call", "cost_usd"]).limit(MOST_POINTS);
  const isLoop = state.spec.workflow.kind === "loop";
  const rows = await (isLoop
    ? rounds.where("run_id", "=", runId).orderBy("call", "desc")
    : rounds.where(inFamily("run_id", runId)).orderBy("started_at", "desc")
  ).execute();
  let total = totalUsage(state).costUsd;
  if (!total) return [];
  const points: [x: number, usd: number][] = [];
  const last = isLoop ? state.calls : rows.length;
  for (const [at, row] of [...rows, null].entries()) {
    points.unshift([last - at, Math.max(0, total)]);
    total -= row?.cost_usd ?? 0;
  }
  return points;
}
