import { type DryRun, dryRunChain, dryRunGoal, dryRunPreset } from "../../api/drive/dry-run.js";
import { dollars, duration, oneLine, plural } from "../../core/format.js";
import type { Step } from "../../core/preset.js";
import { report, showWarnings, warn } from "../output.js";
import type { RunLine } from "../run-line.js";
import type { Flags } from "../table.js";
import { headerRows } from "./header.js";
import { dotted, labelled } from "./words.js";

type Row = [label: string, text: string];

export async function showDryRun({ kind, name, goal, ...line }: RunLine, flags: Flags): Promise<number> {
  const options = { ...line.options, ...showWarnings };
  if (kind === "goal") return show(await dryRunGoal(goal ?? "", options), [], flags);
  if (kind === "preset") {
    const run = await dryRunPreset(name, goal, options);
    const { spec, merges, preset, roles, presetDir } = run;
    const what: Row = merges
      ? ["merges", `the worktree of run ${merges}`]
      : ["preset", dotted([preset, roles.join(", ")])];
    return show(run, [...(spec ? [] : [what]), ["from", presetDir]], flags);
  }
  const run = await dryRunChain(name, goal, options);
  const { spec, steps, budget, validation } = run;
  const frozen = spec?.workflow.kind === "chain" ? spec.workflow.steps : [];
  const rows = steps.map(({ index, name, presetDir }, at): Row => {
    const step = frozen[at];
    return [`step ${index}`, dotted([name, ...(step ? stepWords(step) : []), presetDir ?? "not found"])];
  });
  show(run, [...rows, ["budget", `no step starts after ${duration(budget.maxRuntimeMs)} of work`]], flags);
  if (validation.reason) warn(validation.reason);
  return validation.ok ? 0 : 1;
}

const stepWords = ({ limits, check }: Step) => [
  plural(limits.maxIterations, "round"),
  limits.maxCostUsd !== null && dollars(limits.maxCostUsd),
  check ? `check ${oneLine(check.commands.join(" && "), 80)}` : "no check",
];

function show({ spec, ...run }: DryRun, more: Row[], flags: Flags): number {
  const { goal = null, agent = null, check = null, limits = null } = spec ?? {};
  const worktree: Row[] = run.worktree ? [["worktree", `a new one${run.automerge ? ", merged at the end" : ""}`]] : [];
  report({ ...run, goal, agent, check, limits }, flags, (_, paint) => [
    ...[...(spec ? headerRows(spec) : []), ...worktree, ...more].map(([label, text]) =>
      labelled(paint, label, paint("plain", text)),
    ),
    "",
    "Nothing was run.",
  ]);
  return 0;
}
