import { outlinePlan, plan } from "../../api/plan.js";
import { inForeground } from "../foreground.js";
import { optionsOf, readText } from "../inputs.js";
import { outlineLines } from "../outline.js";
import { report } from "../output.js";
import type { Handler } from "../table.js";

export const planCommand: Handler = async ([file], flags) => {
  const options = optionsOf(flags);
  if (flags["dry-run"]) return report(await outlinePlan(file, options), flags, outlineLines);
  const prompt = flags.prompt === undefined ? undefined : await readText([flags.prompt]);
  const afterPlanning = process.stdin.isTTY && process.stderr.isTTY ? "ask" : "build";
  return inForeground(flags, (watch) => plan(file, { ...options, prompt, afterPlanning, ...watch }));
};
