/** Runs, one to a line. */
import { basename } from "node:path";
import type { LoopListing, RunListing } from "../../api/runs/status.js";
import { dollars, wholeSeconds } from "../../core/format.js";
import type { Paint } from "../output.js";
import { screenWidth } from "../quick-output.js";
import { clockTime, fitted, padded, STATUS_STYLES } from "./words.js";

type Shown = Omit<RunListing, "agent" | "createdAt">;

export const shownOf = (run: LoopListing): Shown => ({
  ...{ runId: run.run_id, status: run.state, stopReason: run.stop_reason, role: run.role, wakeAt: run.wake_at },
  ...{ iterations: run.iteration, maxIterations: run.max_iterations, costUsd: run.cost_usd, updatedAt: run.updated_at },
  dir: run.work_dir,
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

/** The goal is what tells runs apart, so the folder and then the reason give way to it on a narrow screen. */
export function runTable(runs: Shown[], paint: Paint, columns = screenWidth()): string[] {
  const folderOf = ({ dir }: Shown) => fitted(basename(dir), 20);
  const laidOut = (words: (run: Shown) => string, hasFolder: boolean) => {
    const [head = [], ...rows] = padded([
      ["RUN", "STATUS", "ROUNDS", "COST", "UPDATED", ...(hasFolder ? ["FOLDER"] : []), ""],
      ...runs.map((run) => [
        run.runId,
        words(run),
        `${run.iterations}/${run.maxIterations}`,
        run.costUsd === null ? "?" : dollars(run.costUsd),
        age(run.updatedAt),
        ...(hasFolder ? [folderOf(run)] : []),
        "",
      ]),
    ]);
    return { head, rows, room: Math.max(6, columns - head.join("").length - 1) };
  };
  let table = laidOut(stateWords, new Set(runs.map(folderOf)).size > 1);
  if (table.room < 24) table = laidOut(stateWords, false);
  if (table.room < 12) table = laidOut(({ status }) => status, false);
  const { head, rows, room } = table;
  return [
    paint("dim", `${head.join("")}GOAL`),
    ...runs.map((run, at) => {
      const [id, state = "", ...rest] = rows[at] ?? [];
      return `${id}${paint(STATUS_STYLES[run.status], state)}${paint("plain", rest.join("") + fitted(run.goal, room))}`;
    }),
  ];
}

export const loopTable = (runs: LoopListing[], paint: Paint) => runTable(runs.map(shownOf), paint);
