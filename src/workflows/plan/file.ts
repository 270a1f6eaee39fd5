import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { badInput } from "../../host/errors.js";
import { LARGEST_PLAN_BYTES } from "./limits.js";

/** With its BOM, if it has one, so that writing it back changes nothing else. */
export function readPlanFile(file: string): string {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile())
    throw badInput("no_plan", `There is no plan file ${file}.`, "Check the path, or have one written with --prompt.");
  if (stats.size > LARGEST_PLAN_BYTES) {
    throw badInput(
      "plan_too_large",
      `${file} has more than 8 MB, the limit for a plan.`,
      "Split it into several plans.",
    );
  }
  const bytes = readFileSync(file);
  if (!isUtf8(bytes)) throw badInput("plan_not_text", `${file} is not UTF-8 text.`, "Save it as UTF-8.");
  return bytes.toString();
}
