/** Runs, one to a line. */
import type { LoopListing, RunListing } from "../../api/runs/status.js";
import { dollars, oneLine, wholeSeconds } from "../../core/format.js";
import type { Paint } from "../output.js";
import { screenWidth } from "../quick-output.js";
import { clockTime, padded, STATUS_STYLES } from "./words.js";

type Shown = Omit<RunListing, "dir" | "agent" | "createdAt">;

export const shownOf = (run: LoopListing): Shown => ({
  ...{ runId: run.run_id, status: run.state, stopReason: run.stop_reason, role: run.role, wakeAt: run.wake_at },
  ...{ iterations: run.iteration, maxIterations: run.max_iterations, costUsd: run.cost_usd, updatedAt: run.updated_at },
  goal:
    /^(goal|plan|item|branch)$/.test(run.preset) || run.preset === run.objective
      ? run.objective
      : `[${run.preset}] ${run.objective}`,
});

export function stateWords({ status, stopReason, role, wakeAt }: Shown): string {
  if (status === "sleeping" && wakeAt) return `sleeping until ${clockTime(Date.parse(wakeAt))}`;
  const more = role ?? (stopReason === status || /^complet/.test(stopReason ?? "") ? null : stopReason);
  return more ? `${status} (${more})` : status;
}

export function age(since: string): string {
  const ms = Math.max(1_000, Date.now() - Date.parse(since));
  return `${ms < 172_800_000 ? wholeSeconds(ms).split(" ")[0] : `${Math.floor(ms / 86_400_000)}d`} ago`;
}

export function runTable(runs: Shown[], paint: Paint): string[] {
  const [head = [], ...rows] = padded([
    ["RUN", "STATUS", "ROUNDS", "COST", "UPDATED", ""],
    ...runs.map((run) => [
      run.runId,
      stateWords(run),
      `${run.iterations}/${run.maxIterations}`,
      run.costUsd === null ? "?" : dollars(run.costUsd),
      age(run.updatedAt),
      "",
    ]),
  ]);
  const room = Math.max(6, screenWidth() - head.join("").length - 1);
  return [
    paint("dim", `${head.join("")}GOAL`),
    ...runs.map((run, at) => {
      const [id, state = "", ...rest] = rows[at] ?? [];
      return [id, paint(STATUS_STYLES[run.status], state), ...rest, paint("plain", oneLine(run.goal, room))].join("");
    }),
  ];
}

export const loopTable = (runs: LoopListing[], paint: Paint) => runTable(runs.map(shownOf), paint);
