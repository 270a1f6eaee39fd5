/** Loopy's `--resume`: going on with the latest plan that was run here. */
import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { plural } from "../../core/format.js";
import { isFinished } from "../../core/state.js";
import { badInput } from "../../host/errors.js";
import { withJournal } from "../../journal/journal.js";
import { readPlanFile } from "../../workflows/plan/file.js";
import { outline, readPlan } from "../../workflows/plan/read.js";
import type { SettingName, Settings } from "../../workflows/values.js";
import { type PlaceOptions, type PlanOptions, personsPlace } from "../drive/options.js";
import { resume } from "../drive/resume.js";
import { MAY_CHANGE } from "../drive/revise.js";
import type { RunSummary } from "../runs/summary.js";
import { askedIn } from "./settings.js";
import { latestPlanRun, noPlanRun } from "./status.js";

export async function planToResume(file: string | undefined, options: PlaceOptions = {}) {
  const { dir, home, env } = personsPlace(options, "resume");
  const named = file && resolve(dir, file);
  const path = named && existsSync(named) ? realpathSync(named) : named;
  const latest = await withJournal({ home, env }, (journal) => latestPlanRun(journal, dir, path));
  if (latest) return latest;
  throw noPlanRun(file);
}

/** A run's settings are frozen, apart from its agent and limits. The others may be repeated, and not changed. */
export async function resumePlan(file?: string, options: PlanOptions = {}): Promise<RunSummary> {
  const asked = askedIn(options);
  const { row, state, source } = await planToResume(file, options);
  const { spec, ending } = state;
  const frozen: Settings = {
    ...{ mode: "build", confirm: false, review: spec.review, check: spec.check?.commands },
    ...{ gitBranch: spec.gitBranch ?? undefined, commitMessage: source.commitTemplate ?? undefined },
    ...{ phase: source.phases.from ?? undefined, phaseOnly: source.phases.only, skipPhase: source.phases.skip },
    ...{ worktree: spec.worktree !== null, worktreePath: spec.root },
    parallel: spec.workflow.kind === "graph" ? spec.workflow.workers : undefined,
  };
  const same = {
    ...asked,
    ...(asked.worktreePath && { worktreePath: resolve(options.cwd ?? "", asked.worktreePath) }),
  };
  const changed = (Object.keys(same) as SettingName[]).find(
    (name) => !MAY_CHANGE.includes(name) && String(same[name]) !== String(frozen[name]),
  );
  const anew = `\`autoloop plan ${source.path}\` starts a new run on the items that are open.`;
  if (changed) {
    const words = changed.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
    throw badInput(
      "frozen_setting",
      `--resume cannot change the ${words} setting of run ${row.id}.`,
      `Leave that flag out. ${anew}`,
    );
  }
  if (options.local && spec.workflow.kind === "graph" && spec.workflow.onFleet) {
    const next = `Start \`autoloop worker\` here, or give --local to a new run: ${anew}`;
    throw badInput("frozen_setting", `Run ${row.id} cannot leave the fleet.`, next);
  }
  const hasFinished = isFinished(ending);
  const mayBeGone = spec.worktree !== null || (source.seed !== null && state.graph.nodes.length === 0);
  const text = mayBeGone && !existsSync(source.file) ? null : readPlanFile(source.file);
  const open = hasFinished && text ? outline(readPlan(text, source.file)).open : 0;
  if (open > 0)
    throw badInput("run_finished", `Run ${row.id} has finished, and its plan has ${plural(open, "open item")}.`, anew);
  return resume(row.id, { ...options, ...asked });
}
