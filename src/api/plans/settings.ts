/** Which plan is meant, and its settings from every source. */
import { existsSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { listSome } from "../../core/format.js";
import type { PlanSource } from "../../core/spec.js";
import { readEditedOrEmpty } from "../../host/edited.js";
import { type AutoloopError, badInput } from "../../host/errors.js";
import { layered, readConfig } from "../../workflows/config.js";
import { HINTS_HEADING, loopyFiles } from "../../workflows/loopy/folder.js";
import {
  flagSource,
  frontMatterSource,
  globalSource,
  loopyReader,
  planningNotes,
} from "../../workflows/loopy/settings.js";
import { readPlanFile } from "../../workflows/plan/file.js";
import { findPlans, NEW_PLAN } from "../../workflows/plan/find.js";
import { readPlan } from "../../workflows/plan/read.js";
import { flagOf, readSettings, requireGoal, type Settings } from "../../workflows/values.js";
import { warnerOf } from "../drive/listener.js";
import type { Place, PlanOptions } from "../drive/options.js";

const LOOPY_COMMIT_MESSAGE = "loopy: {change_type} {task_summary}";
const LOOPY_TEMPLATES = ["PROMPT_plan.md", "PROMPT_build.md"];

/** The file that was named, else Loopy's if it was started Loopy's way, else the only plan in the usual places. */
function planFile(given: string | undefined, dir: string, { prompt, asLoopy }: PlanOptions): string {
  const usual = asLoopy ? loopyFiles(dir).plan : NEW_PLAN;
  const found = given !== undefined ? [given] : asLoopy && existsSync(usual) ? [usual] : findPlans(dir);
  if (found.length === 0 && prompt === undefined) {
    const next = `Name one, or have one written: autoloop plan --prompt "goal". For a single goal: autoloop run "goal"`;
    throw badInput("no_plan", "No plan file was found here.", next);
  }
  if (found.length > 1 && prompt === undefined)
    throw badInput("several_plans", `There are several plans: ${listSome(found)}.`, "Name the one to run.");
  const path = resolve(dir, (found.length === 1 && found[0]) || usual);
  return existsSync(path) ? realpathSync(path) : path;
}

function raise(error: AutoloopError): never {
  throw error;
}

/** What the caller asked for, by autoloop's names or Loopy's. */
export const askedIn = (options: PlanOptions, read = loopyReader(warnerOf(options))) =>
  read(flagSource(options.loopy), raise, readSettings(options, flagOf));

/**
 * Strongest first: options, the plan's front matter, autoloops.toml, Loopy's global config. When the plan is only
 * being `looked` at, what a run would refuse in those files is a warning.
 */
export function planSettings(
  given: string | undefined,
  options: PlanOptions,
  place: Place,
  root: string,
  looked = false,
) {
  const { dir, env } = place;
  const warn = warnerOf(options);
  const refuse = looked ? ({ message, next }: AutoloopError) => warn(`${message} ${next}`) : raise;
  const readLoopy = loopyReader(warn);
  const asked = askedIn(options, readLoopy);

  const prompt = options.prompt === undefined ? null : requireGoal(options.prompt);
  const file = planFile(given, dir, options);
  const independent = (asked.parallel ?? 1) > 1;
  const plan = prompt && !existsSync(file) ? null : readPlan(readPlanFile(file), file, { independent });
  const loopy = loopyFiles(dir);
  const isLoopys = Boolean(options.asLoopy) || plan?.format === "loopy" || file === loopy.plan;

  const frontMatter = readLoopy(frontMatterSource(plan, relative(dir, file), isLoopys), refuse);
  const defaults: Settings = isLoopys ? { commitMessage: LOOPY_COMMIT_MESSAGE, autoPhase: true } : {};
  const config = layered(defaults, readLoopy(globalSource(env), refuse), readConfig(dir, root, warn, env), frontMatter);
  const settings = { ...config, ...asked };
  const branchName = plan?.frontMatter.branchName;
  if (typeof branchName === "string" && !settings.gitBranch && !looked) {
    warn(
      `The plan's branchName is not used: it lands on the current branch unless you pass --git-branch ${branchName}.`,
    );
  }

  if (!prompt && settings.mode === "plan")
    refuse(
      badInput(
        "no_prompt",
        "The mode is plan, and there is nothing to plan from.",
        "Give --prompt TEXT, or --mode build.",
      ),
    );
  for (const name of ["confirm", "autoPhase", "generatePrd"] as const)
    if (!prompt && asked[name]) warn(`${flagOf(name)} has no effect without --prompt, as no plan is being written.`);
  for (const name of LOOPY_TEMPLATES.filter((name) => isLoopys && existsSync(join(dir, name))))
    warn(`${name} is not used: prompts are put together by the engine. Name it with --guardrails to have it included.`);

  const guardrails = resolve(dir, settings.guardrails ?? loopy.guardrails);
  const hints = resolve(dir, settings.hints ?? loopy.hints);
  // Once the run has started they are only skimmed, so this is the time to name a fault.
  for (const notes of [hints, guardrails]) readEditedOrEmpty(notes);
  const afterwards = settings.mode === "plan" ? "stop" : settings.confirm ? "ask" : (options.afterPlanning ?? "build");
  const source: Omit<PlanSource, "path" | "isCommitted"> = {
    file,
    independent,
    phases: {
      from: settings.phase ?? null,
      only: settings.phaseOnly ?? false,
      skip: (settings.skipPhase ?? []).flatMap((names) => names.split(",").map((name) => name.trim())).filter(Boolean),
    },
    seed: prompt ? { text: [prompt, ...planningNotes(settings)].join("\n\n"), afterwards } : null,
    commitTemplate: settings.commitMessage ?? null,
    standingNotes: [
      { heading: HINTS_HEADING, file: hints },
      { heading: "Guardrails", file: guardrails },
    ],
    guardrailsFile: options.asLoopy || settings.guardrails || existsSync(loopy.folder) ? guardrails : null,
  };
  return { plan, source, asked, config, settings };
}
