import { globSync } from "node:fs";
import { join } from "node:path";
import { AutoloopError } from "../../host/errors.js";
import { readPlanFile } from "./file.js";
import { outline, readPlan } from "./read.js";

export const NEW_PLAN = "PLAN.md";

const USUAL_PLACES = [
  "{PLAN,plan,TODO,todo,TASKS,tasks,PRD,IMPLEMENTATION_PLAN,fix_plan,@fix_plan}.md",
  "{.loopy/LOOPY_PLAN,.ralph/fix_plan}.md",
  "{prd.json,scripts/ralph/prd.json,tasks.yaml,tasks.yml,tasks.json}",
  "{specs,.kiro/specs,openspec/changes}/*/tasks.md",
  "docs/plans/*.md",
];

/** The plans where people keep them, relative to `dir`. Finished ones count only when there is no other. */
export function findPlans(dir: string): string[] {
  const plans = globSync(USUAL_PLACES, { cwd: dir }).flatMap((file) => {
    try {
      return [{ file, isOpen: outline({ ...readPlan(readPlanFile(join(dir, file)), file), gates: {} }).open > 0 }];
    } catch (error) {
      if (!(error instanceof AutoloopError)) throw error;
      // A plan with a mistake in it is still the user's plan, and running it names the mistake.
      return error.code === "plan_empty" ? [] : [{ file, isOpen: true }];
    }
  });
  const open = plans.filter(({ isOpen }) => isOpen);
  return (open.length > 0 ? open : plans).map(({ file }) => file).sort();
}
