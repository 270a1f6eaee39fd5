import { statusIfPlan } from "../../api/plans/latest.js";
import { loops, PAGE_SIZE, status } from "../../api/runs/status.js";
import { unknownMember } from "../families.js";
import { limitOf } from "../numbers.js";
import { report, sayCut } from "../output.js";
import { reportQuickly } from "../quick-output.js";
import { loopTable } from "../screens/run-table.js";
import { statusLines } from "../screens/status.js";
import type { Handler } from "../table.js";

export const statusCommand: Handler = async (_, flags) => {
  const [all, plan] = await Promise.all([status(), statusIfPlan()]);
  return reportQuickly({ ...all, ...(plan && { plan }) }, flags, statusLines);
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
