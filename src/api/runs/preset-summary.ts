import { existsSync } from "node:fs";
import { join } from "node:path";
import { childrenOf } from "../../core/batch.js";
import type { Outcome, StopReason } from "../../core/events.js";
import { childRunId } from "../../core/graph-state.js";
import { presetOf } from "../../core/spec.js";
import { isSuccess, type RunState } from "../../core/state.js";
import { listNotes, notesPath } from "../../workspace/notes.js";

export type ChainSummary = {
  name: string;
  outcome: "all_steps_complete" | "step_failed" | "budget_exceeded";
  /** A step that has not run has no id or outcome. */
  steps: {
    name: string;
    runId: string | null;
    outcome: Outcome | null;
    stopReason: StopReason | null;
    iterations: number;
    costUsd: number | null;
  }[];
};

export function chainSummary(runId: string, state: RunState): ChainSummary | null {
  const { workflow } = state.spec;
  if (workflow.kind !== "chain") return null;
  const children = childrenOf(state);
  const steps = workflow.steps.map((step, at) => {
    const child = children[at];
    const { outcome = null, stopReason = null } = child?.result?.ending ?? {};
    const spent = { iterations: child?.spent.iterations ?? 0, costUsd: child?.spent.usage.costUsd ?? null };
    return {
      name: presetOf(step)?.name ?? "",
      runId: child ? childRunId(runId, child) : null,
      outcome,
      stopReason,
      ...spent,
    };
  });
  const isOverBudget = state.ending?.stopReason === "cost_budget" || state.ending?.stopReason === "max_runtime";
  const isWhole = steps.every(({ outcome }) => outcome && isSuccess({ outcome }));
  return {
    name: workflow.name,
    outcome: isWhole ? "all_steps_complete" : isOverBudget ? "budget_exceeded" : "step_failed",
    steps,
  };
}

/** The Markdown that a preset, or each step of a chain, has left. */
export function documentsOf(runId: string, state: RunState): string[] {
  // Notes move to the checkout when their worktree is removed.
  const { root, checkout } = state.spec;
  const ids =
    chainSummary(runId, state)?.steps.flatMap((step) => step.runId ?? []) ?? (presetOf(state.spec) ? [runId] : []);
  return ids
    .map((id) => notesPath(existsSync(root) ? root : checkout, id))
    .flatMap((dir) =>
      listNotes(dir).flatMap((name) => (/^(?!waves\/|chains\/).*\.md$/.test(name) ? [join(dir, name)] : [])),
    );
}
