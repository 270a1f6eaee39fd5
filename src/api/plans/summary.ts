import type { Ending, GraphNode } from "../../core/events.js";
import { childRunId } from "../../core/graph-state.js";
import type { RunState } from "../../core/state.js";

export type ItemSummary = Pick<GraphNode, "id" | "title" | "phase"> & {
  /** `done` was ticked without this run, and `aside` was not asked for. */
  state: GraphNode["state"] | "running" | "landed" | "unlanded";
  runId: string | null;
  ending: Ending | null;
  commit: string | null;
  /** Holds work that has not landed. */
  branch: string | null;
  iterations: number;
  costUsd: number | null;
};

export type PlanSummary = { file: string; target: string | null; landed: number; open: number; items: ItemSummary[] };

export function planSummary(runId: string, { spec: { workflow }, graph }: RunState): PlanSummary | null {
  if (workflow.kind !== "graph") return null;
  const items = graph.nodes.map(({ key, id, title, phase, state }): ItemSummary => {
    const child = graph.children[key];
    const { ending = null, landed = false, commit = null, branch = null } = child?.result ?? {};
    const tried = child && state === "open" && (child.status === "active" ? "running" : "unlanded");
    return {
      ...{ id, title, phase, ending, commit, branch },
      state: landed ? "landed" : tried || state,
      runId: child ? childRunId(runId, child) : null,
      iterations: child?.spent.iterations ?? 0,
      costUsd: child?.spent.usage.costUsd ?? null,
    };
  });
  const count = (...states: ItemSummary["state"][]) => items.filter(({ state }) => states.includes(state)).length;
  const open = count("open", "blocked", "running", "unlanded");
  return { file: workflow.plan.file, target: workflow.landing.target, landed: count("landed"), open, items };
}
