import { existsSync } from "node:fs";
import type { LoopEvent, PlanOptions } from "../../api/drive/options.js";
import { outlinePlan } from "../../api/plans/outline.js";
import { badInput } from "../../host/errors.js";
import { optionsOf, readText } from "../inputs.js";
import { report, screenFor, showWarnings } from "../output.js";
import { outlineLines } from "../screens/outline.js";
import type { Flags, Handler } from "../table.js";
import { LOOKS_LIKE_A_PLAN } from "../tables/plans.js";

export const planCommand: Handler = ([file], flags) => start(file, flags, false);

/** With no command, the line is read as Loopy would read it: there, an empty value means unset. */
export const loopyCommand: Handler = ([file], flags) => {
  const given = Object.entries(flags).filter(([name, value]) => value !== "" || name === "prompt" || name === "plan");
  return start(file, Object.fromEntries(given), true);
};

async function start(named: string | undefined, flags: Flags, asLoopy: boolean) {
  const { file, seeds, problem } = fileAndSeeds(named, flags);
  const texts = await Promise.all(seeds.map((seed) => readText([seed])));
  const { loopy, ...own } = optionsOf(flags);
  const options: PlanOptions = {
    ...{ ...own, asLoopy, loopy: { ...(problem && { generatePrd: true }), ...loopy } },
    local: flags.local,
    prompt: texts.length > 0 ? texts.join("\n\n") : undefined,
    afterPlanning: process.stdin.isTTY && process.stderr.isTTY ? "ask" : "build",
  };
  if (flags["dry-run"] && !flags.resume) return dryRun(file, options, flags);
  // A dry run has no need of the engine.
  const [{ plan }, { planToResume, resumePlan }, { inForeground }, { mirror }] = await Promise.all([
    import("../../api/plans/plan.js"),
    import("../../api/plans/resume.js"),
    import("../foreground.js"),
    import("../screens/stream.js"),
  ]);
  if (flags["dry-run"]) return dryRun((await planToResume(file)).source.file, options, flags);

  const go = flags.resume ? resumePlan : plan;
  if (!flags.stream || flags["no-stream"]) return inForeground(flags, (watch) => go(file, { ...options, ...watch }));
  const show = mirror(screenFor(flags));
  return inForeground({ ...flags, plain: true }, ({ signal, onEvent }) => {
    const both = (event: LoopEvent) => {
      show(event);
      onEvent?.(event);
    };
    return go(file, { ...options, signal, onEvent: both });
  });
}

async function dryRun(file: string | undefined, options: PlanOptions, flags: Flags) {
  return report(await outlinePlan(file, { ...options, ...showWarnings }), flags, (outline, paint) => {
    if (options.prompt === undefined) return outlineLines(outline, paint);
    if (outline.items.length === 0) return [paint("plain", `An agent would write ${outline.file} from the prompt.`)];
    return [...outlineLines(outline, paint), "", "An agent would first revise this plan from the prompt."];
  });
}

/** Loopy's --plan is a problem to plan for or, in its early releases, the plan's path. */
function fileAndSeeds(named: string | undefined, flags: Flags) {
  const { plan = "" } = flags;
  const isPath = LOOKS_LIKE_A_PLAN.test(plan) || (plan !== "-" && existsSync(plan));
  const files = [
    ...new Set([named, flags["plan-file"], isPath && plan].filter((file) => typeof file === "string" && file !== "")),
  ] as string[];
  if (files.length > 1) throw badInput("several_plans", `Several plans were named: ${files.join(", ")}.`, "Name one.");
  const problem = isPath ? undefined : flags.plan;
  const seeds = [problem, flags.prompt].filter((seed) => seed !== undefined);
  if (flags.resume && (flags.plan ?? flags.prompt) !== undefined) {
    const message = `--resume goes on with the plan as it is, so it takes no ${flags.plan === undefined ? "--prompt" : "--plan"}.`;
    throw badInput("bad_usage", message, "Leave out one of them; --plan-file F says which plan to resume.");
  }
  return { file: files[0], seeds, problem };
}
