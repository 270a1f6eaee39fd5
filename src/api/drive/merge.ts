import type { Ending } from "../../core/events.js";
import { topRunOf } from "../../core/graph-state.js";
import { isFinished } from "../../core/state.js";
import { badInput } from "../../host/errors.js";
import { withJournal } from "../../journal/journal.js";
import { append, loadRun } from "../../journal/log.js";
import { withLimits } from "../../workflows/goal.js";
import { withLineup } from "../../workflows/lineup.js";
import { flagOf, readSettings } from "../../workflows/values.js";
import { findRun } from "../runs/lookup.js";
import type { RunSummary } from "../runs/summary.js";
import { type Delivered, wakeParent } from "./answer.js";
import { type MergeOptions, personsPlace } from "./options.js";
import { agentAgain, OF_THE_AGENT } from "./revise.js";
import { continueRun, landingOf } from "./start.js";

/**
 * Sends a run's worktree, or a plan item's branch, through the merge queue. Asking stands in for the review; the
 * merged tree is still checked, and conflicts still go to an agent.
 */
export async function mergeWorktree(runId: string, options: MergeOptions = {}): Promise<RunSummary | Delivered> {
  const place = personsPlace(options, "worktree merge");
  const asked = readSettings(options, flagOf);
  return withJournal(place, async (journal) => {
    const view = await loadRun(journal.database, await findRun(journal.database, runId, place));
    const { spec, ending, landed, conflicts, baseCommit } = view.state;
    const refuse = (why: string, next: string) => badInput("cannot_merge", `Run ${view.runId} ${why}.`, next);
    if (!spec.worktree || !baseCommit) throw refuse("has no worktree", "`autoloop worktree list` shows those that do.");
    if (landed) throw refuse("is merged already", "`autoloop worktree clean` removes what is left of it.");
    if (!ending) throw refuse("has not ended", `Wait for it, or run \`autoloop stop ${topRunOf(view.runId)}\`.`);
    if (conflicts || view.state.questions.length > 0) {
      throw refuse(
        conflicts ? "has unresolved conflicts" : "has an open question",
        `\`autoloop resume ${view.runId}\` goes on with it.`,
      );
    }
    const byHand: Ending = {
      outcome: "unverified",
      stopReason: "completed",
      detail: "You asked for the work to be merged as it was.",
    };
    const accepted = {
      type: "work.accepted" as const,
      ending: isFinished(ending) ? ending : byHand,
    };
    if (spec.item) return wakeParent(journal, await append(journal.database, view, accepted), place, options);
    const landing = landingOf(spec.goal, spec.worktree.target, { mergeStrategy: spec.landing?.strategy, ...asked });
    const keep = asked.keepWorktree ?? spec.worktree.keep;
    const agent = OF_THE_AGENT.some((name) => asked[name]) ? agentAgain(spec, asked, place) : spec.agent;
    const merging = { agent, limits: withLimits(spec.limits, asked), landing, worktree: { ...spec.worktree, keep } };
    return continueRun(journal, view, withLineup({ ...spec, ...merging }, asked, place.env), place, options, accepted);
  });
}
