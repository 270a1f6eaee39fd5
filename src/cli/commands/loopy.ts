import { hint, initPlan, resetPlan } from "../../api/plans/loopy.js";
import { planStatus } from "../../api/plans/status.js";
import { plural } from "../../core/format.js";
import { badInput } from "../../host/errors.js";
import { report } from "../output.js";
import { planStatusLines } from "../screens/plan-status.js";
import type { Handler } from "../table.js";

export const hintCommand: Handler = (words, flags) => {
  const [change, another] = [
    ...(words.length > 0 ? [{ add: words.join(" ") }] : []),
    ...(["pop", "reset"] as const).filter((name) => flags[name]),
  ];
  if (!change || another)
    throw badInput("bad_usage", "`hint` does one thing at a time.", 'Use: autoloop hint "text" | --pop | --reset');
  return report(hint(change, { file: flags.hints }), flags, ({ file, dropped, hintCount }, paint) => [
    ...dropped.map((text) => paint("plain", `Dropped: ${text}`)),
    paint(
      "plain",
      `${plural(hintCount, "hint")} in ${file}${hintCount > 0 ? ", for every later prompt of a plan here" : ""}.`,
    ),
  ]);
};

export const planStatusCommand: Handler = async (_, flags) => report(await planStatus(), flags, planStatusLines);

export const planInitCommand: Handler = (_, flags) =>
  report(initPlan(), flags, (files, paint) => [
    ...files.map(({ file, created }) => paint("plain", `${created ? "Wrote" : "Kept"} ${file}`)),
    "Edit the plan, then run: autoloop plan",
  ]);

export const planResetCommand: Handler = async (_, flags) =>
  report(await resetPlan(), flags, ({ archive, moved }, paint) => [
    paint("plain", archive ? `Moved ${moved.join(", ")} to ${archive}` : "There is nothing in .loopy to reset."),
  ]);
