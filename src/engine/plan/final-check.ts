import { isHollow } from "../../core/claims.js";
import { checkOf, verifyOf } from "../../workflows/plan/children.js";
import { unitsOf } from "../../workflows/plan/nodes.js";
import { type CommandRun, summarize } from "../../workspace/checks/check.js";
import { checkCommit } from "../check-commands.js";
import type { Run } from "../run.js";
import type { PlanFile } from "./file.js";
import { tipOf, type Worktrees } from "./slots.js";

/** The project's check and every finished item's own, on the target as it now is. */
export async function finalCheck(run: Run, file: PlanFile, worktrees: Worktrees, target: string | null): Promise<void> {
  const { plan } = file;
  const finished = unitsOf(plan).filter((unit) => file.hasLanded(unit) || unit.every(({ state }) => state === "done"));
  const landed = finished.filter((unit) => file.hasLanded(unit));
  const phases = landed.length > 0 ? new Set(landed.map(([{ phase }]) => phase)) : [null];
  const project = [...phases].flatMap((phase) => checkOf(run.state.spec, plan, phase));
  const commands = [...new Set([...project, ...finished.flatMap(verifyOf)])];
  // No commit has what an item did to ignored files, so no pass may rest on it.
  const [{ commit }, wasTainted] = await Promise.all([
    tipOf(run, target),
    commands.length > 0 && worktrees.dropIfTainted(),
  ]);
  if (wasTainted) run.parts.queue.forget(commit);
  let tree: ReturnType<Worktrees["at"]> | undefined;
  const runs = await checkCommit(run, commit, commands, () => {
    tree ??= worktrees.at(0, commit, run);
    return tree;
  });
  // If the whole is to be merged, this is the work.
  if (run.state.spec.landing) await run.record({ type: "checkpoint.taken", tree: (await run.workspace.settle()).tree });
  const isReal = (ran: CommandRun) => project.includes(ran.command) && !isHollow(run.state, ran);
  const covered =
    runs.some(isReal) || (landed.length > 0 ? landed : finished).every((unit) => verifyOf(unit).length > 0);
  await run.record({ type: "graph.checked", result: runs.length > 0 ? summarize(runs, null) : null, covered });
}
