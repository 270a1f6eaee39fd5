import { statusIfPlan } from "../../api/latest-plan.js";
import { loops, PAGE_SIZE, status } from "../../api/status.js";
import { unknownMember } from "../families.js";
import { report } from "../output.js";
import { limitOf, sayCut } from "../paging.js";
import { planStatusLines } from "../plan-status.js";
import { loopTable, runTable } from "../run-table.js";
import type { Handler } from "../table.js";
import { cardLines } from "../words.js";

export const statusCommand: Handler = async (_, flags) => {
  const [all, plan] = await Promise.all([status(), statusIfPlan()]);
  return report({ ...all, ...(plan && { plan }) }, flags, ({ runs, cards }, paint) => {
    if (runs.length === 0) return ['No runs yet. Start one with `autoloop run "goal"`, or watch `autoloop demo`.'];
    const resumable = runs.filter(
      (run) => run.status === "interrupted" || (run.status === "waiting" && run.stopReason !== "question"),
    );
    return [
      ...runTable(runs, paint),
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

export const loopsCommand: Handler = async ([stray], flags) => {
  if (stray !== undefined) throw unknownMember("loops", stray);
  const limit = limitOf(flags) ?? PAGE_SIZE;
  const runs = await loops({ all: flags.all, limit: limit + 1 });
  report(runs.slice(0, limit), flags, (page, paint) =>
    runs.length > 0
      ? loopTable(page, paint)
      : [flags.all ? "No runs yet." : "No run is active. --all lists those that have ended."],
  );
  if (runs.length > limit) sayCut(limit, "run");
};
