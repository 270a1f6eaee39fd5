import { listRules, rounds } from "../../api/hub/lists.js";
import { unknownMember } from "../families.js";
import { limitOf, optionalNumber } from "../numbers.js";
import { report, showWarnings, warn } from "../output.js";
import { roundTable, ruleTable } from "../screens/hub.js";
import type { Handler } from "../table.js";

export const rulesCommand: Handler = async ([stray], flags) => {
  if (stray !== undefined) throw unknownMember("rules", stray);
  return report(await listRules(showWarnings), flags, (lines, paint) =>
    lines.length > 0 ? ruleTable(lines, paint) : ["There are no rules yet. `autoloop rules add` installs one."],
  );
};

export const runsCommand: Handler = async (words, flags) => {
  const before = optionalNumber(flags.before, "--before");
  const page = await rounds({ ...showWarnings, rule: words.join(" ") || undefined, before, limit: limitOf(flags) });
  report(page, flags, ({ runs }, paint) =>
    runs.length > 0
      ? roundTable(runs, paint)
      : ["No round has finished. `autoloop loops --all` lists foreground runs."],
  );
  if (page.nextBefore && !flags.json) warn(`There are older rounds: add --before ${page.nextBefore}.`);
};
