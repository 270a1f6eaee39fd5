/** Running a finished run's check again. */
import type { CheckResult } from "../../core/evidence.js";
import { topRunOf } from "../../core/graph-state.js";
import { isFinished, type RunState } from "../../core/state.js";
import { checkHere } from "../../engine/check-commands.js";
import { badInput } from "../../host/errors.js";
import type { Journal } from "../../journal/journal.js";
import { takeLease } from "../../journal/lease.js";
import { loadRun, type View } from "../../journal/log.js";
import type { CommandRun } from "../../workspace/checks/check.js";
import { openWorktree } from "../../workspace/worktree.js";
import { checkoutOf } from "../runs/checkout.js";
import { chainSummary } from "../runs/preset-summary.js";
import { type RunChoice, withRun } from "../runs/scope.js";
import { holdRun } from "./hold-run.js";

export type Verification = {
  run_id: string;
  reconcile: "confirmed" | "false_done" | "unverifiable";
  detail: string;
  ranChecks: string[];
  failures: Pick<CheckResult, "command" | "status" | "exitCode" | "excerpt" | "log">[];
};

/** A plan's commands came from its file, so they are those of its final check. */
const commandsOf = ({ graph, spec }: RunState) =>
  graph.finalCheck?.result?.parts.map(({ command }) => command) ?? spec.check?.commands ?? [];

/** A chain's checks are its steps', each with its own preset's paths. */
async function ownersOfChecks({ database }: Journal, view: View): Promise<View[]> {
  const ids = chainSummary(view.runId, view.state)?.steps.flatMap(({ runId }) => runId ?? []);
  return ids ? Promise.all(ids.map((id) => loadRun(database, id))) : [view];
}

/** Runs the check that the run froze, on the files as they are now. What the journal says of the run stays as it is. */
export const verify = (options: RunChoice = {}): Promise<Verification> =>
  withRun(options, async (journal, run_id, place) => {
    const view = await loadRun(journal.database, run_id);
    if (!isFinished(view.state.ending)) {
      const next = `\`autoloop loops show ${run_id}\` says where it stands.`;
      throw badInput("run_not_finished", `Run ${run_id} has not finished, so there is no claim to verify.`, next);
    }
    const unverifiable = (detail: string): Verification => ({
      run_id,
      reconcile: "unverifiable",
      detail,
      ranChecks: [],
      failures: [],
    });
    const { spec, landed } = (await loadRun(journal.database, topRunOf(run_id))).state;
    const main = await checkoutOf(spec, place);
    const repository = spec.worktree && !landed ? openWorktree(main, spec.root) : main;
    if (!repository) return unverifiable("Its worktree is gone, and autoloop did not merge it.");

    const runs = new Map<string, CommandRun>();
    for (const owner of await ownersOfChecks(journal, view)) {
      const { runId } = owner;
      // With a placeholder, the same words are another command in another step.
      const keyOf = (command: string) => (command.includes("{{") ? `${runId} ${command}` : command);
      const commands = commandsOf(owner.state).filter((command) => !runs.has(keyOf(command)));
      if (commands.length === 0) continue;
      // A stop that came too late to end the run must not end its check.
      const idle = { ...owner, state: { ...owner.state, stopRequested: false } };
      const claim = async (holder: string) => ({ lease: await takeLease(journal, runId, holder), view: idle });
      const holding = {
        journal,
        runId,
        checkout: spec.checkout,
        place,
        listener() {},
        open: async () => repository,
        claim,
      };
      await holdRun(holding, async (run) => {
        for (const command of commands)
          for (const ran of await checkHere(run, [command])) runs.set(keyOf(command), ran);
      });
    }
    if (runs.size === 0) return unverifiable("The run had no check.");
    const failures = [...runs.values()].flatMap(({ durationMs, ...ran }) => (ran.status === "passed" ? [] : ran));
    return {
      run_id,
      reconcile: failures.length > 0 ? "false_done" : "confirmed",
      detail: `Its check ${failures.length > 0 ? "fails" : "passes"} on the files in ${repository.root}.`,
      ranChecks: [...runs.values()].map(({ command }) => command),
      failures,
    };
  });
