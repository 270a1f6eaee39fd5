import { verify } from "../../api/drive/verify.js";
import { cleanRuns } from "../../api/upkeep/clean.js";
import { listSome, plural } from "../../core/format.js";
import { report } from "../output.js";
import type { Handler } from "../table.js";
import { targetOf } from "../target.js";

const VERDICT_STYLES = { confirmed: "green", false_done: "red", unverifiable: "yellow" } as const;

export const verifyCommand: Handler = async (words, flags) => {
  const result = await verify(targetOf(words, flags).choice);
  report(result, flags, ({ run_id, reconcile, detail, failures }, paint) => [
    `${paint(VERDICT_STYLES[reconcile], reconcile)}  ${paint("plain", `${run_id}: ${detail}`)}`,
    ...failures.flatMap(({ command, status, excerpt, log }) => [
      "",
      paint("bold", `${command} ${status === "timeout" ? "timed out" : "failed"}`),
      paint("plain", excerpt),
      paint("dim", `All its output is in ${log}`),
    ]),
  ]);
  return result.reconcile === "confirmed" ? 0 : 3;
};

export const cleanCommand: Handler = async ([cwd], flags) => {
  const { reconcile, "dry-run": dryRun, "max-age": days } = flags;
  const maxAge = days === undefined ? undefined : Number(/^(\d+(?:\.\d+)?)d?$/i.exec(days.trim())?.[1]);
  return report(await cleanRuns({ cwd, maxAge, reconcile, dryRun }), flags, (cleaned, paint) => {
    const { reconciled, removed, kept, keptCheckpoints } = cleaned;
    const counted = (ids: string[], noun: string) =>
      `${plural(ids.length, noun)}${ids.length > 0 ? `: ${listSome(ids)}` : ""}.`;
    return [
      ...(reconcile ? [`${dryRun ? "Would close" : "Closed"} ${counted(reconciled, "dead run")}`] : []),
      `${dryRun ? "Would remove" : "Removed"} ${counted(removed, "run")}`,
      ...kept.map(({ run_id, why }) => paint("plain", `Kept ${run_id}: ${why}.`)),
      ...(keptCheckpoints.length > 0
        ? [`Checkpoints with files that are in no commit stay in ${counted(keptCheckpoints, "git ref")}`]
        : []),
    ];
  });
};
