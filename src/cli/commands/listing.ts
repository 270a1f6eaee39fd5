import { statusIfPlan } from "../../api/latest-plan.js";
import { loops, type RunListing, status } from "../../api/status.js";
import { dollars, oneLine, wholeSeconds } from "../../core/format.js";
import { wholeNumber } from "../arguments.js";
import { type Paint, report } from "../output.js";
import { planStatusLines } from "../plan-status.js";
import type { Handler } from "../table.js";
import { cardLines, clockTime, STATUS_STYLES } from "../words.js";

export const statusCommand: Handler = async (_, flags) => {
  const [all, plan] = await Promise.all([status(), statusIfPlan()]);
  return report({ ...all, ...(plan && { plan }) }, flags, ({ runs, cards }, paint) => {
    if (runs.length === 0) return ['No runs yet. Start one with `autoloop run "goal"`, or watch `autoloop demo`.'];
    const resumable = runs.filter(
      (run) => run.status === "interrupted" || (run.status === "waiting" && run.stopReason !== "question"),
    );
    return [
      ...table(runs, paint),
      ...(plan ? ["", ...planStatusLines(plan, paint)] : []),
      ...cards.flatMap((card) => [
        "",
        ...cardLines(card, paint),
        `autoloop answer ${card.id} ${card.options.length > 0 ? "N" : '--text "your answer"'}  ${paint("dim", `# for ${card.runId}`)}`,
      ]),
      ...(resumable.length > 0 ? ["", ...resumable.slice(0, 5).map(({ runId }) => `autoloop resume ${runId}`)] : []),
    ];
  });
};

export const loopsCommand: Handler = async (_, flags) => {
  const limit = flags.limit === undefined ? undefined : wholeNumber(flags.limit, "--limit");
  return report(await loops({ all: flags.all, limit }), flags, (runs, paint) =>
    runs.length > 0
      ? table(runs, paint)
      : [flags.all ? "No runs yet." : "No run is active. --all lists those that have ended."],
  );
};

function stateWords({ status, stopReason, role, wakeAt }: RunListing): string {
  if (status === "sleeping" && wakeAt) return `sleeping until ${clockTime(Date.parse(wakeAt))}`;
  const more = role ?? (stopReason === "completed" || stopReason === status ? null : stopReason);
  return more ? `${status} (${more})` : status;
}

function age(since: string): string {
  const ms = Math.max(1_000, Date.now() - Date.parse(since));
  return `${ms < 172_800_000 ? wholeSeconds(ms).split(" ")[0] : `${Math.floor(ms / 86_400_000)}d`} ago`;
}

function table(runs: RunListing[], paint: Paint): string[] {
  const head = ["RUN", "STATUS", "ROUNDS", "COST", "UPDATED"];
  const rows = runs.map((run) => [
    run.runId,
    stateWords(run),
    `${run.iterations}/${run.maxIterations}`,
    run.costUsd === null ? "?" : dollars(run.costUsd),
    age(run.updatedAt),
  ]);
  const widths = head.map(
    (title, at) => rows.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), title.length) + 2,
  );
  const padded = (cells: string[]) => cells.map((cell, at) => cell.padEnd(widths[at] ?? 0));
  const room = Math.max(20, (process.stdout.columns || 160) - padded(head).join("").length - 1);
  return [
    paint("dim", `${padded(head).join("")}GOAL`),
    ...runs.map((run, at) => {
      const [id, state = "", ...rest] = padded(rows[at] ?? []);
      return [id, paint(STATUS_STYLES[run.status], state), ...rest, paint("plain", oneLine(run.goal, room))].join("");
    }),
  ];
}
