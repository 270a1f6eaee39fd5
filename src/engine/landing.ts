/** The merge queue's one step: merge aside, check the merged tree, then move the target. */
import assert from "node:assert";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { holds } from "../core/claims.js";
import type { Ending, MergeTrouble } from "../core/events.js";
import type { Landing } from "../core/spec.js";
import { pause } from "../host/clock.js";
import { type CommandRun, summarize } from "../workspace/checks/check.js";
import type { Git } from "../workspace/git.js";
import {
  advance,
  commitTree,
  findLanded,
  isBeingRebased,
  landingCommit,
  locate,
  mergeCommits,
  mergeTrees,
  stampOf,
  type Target,
  trailerOf,
} from "../workspace/merge.js";
import { findCheckout, lockCheckout } from "../workspace/repository.js";
import { detachAt } from "../workspace/worktree.js";
import { keepOnBranch } from "./branch.js";
import { checkCommit, checkHere, onlyTestsChanged } from "./check-commands.js";
import type { Run } from "./run.js";
import { unlessStopped } from "./run.js";

const MOST_RACES = 10;
const CHECKOUT_PATIENCE_MS = 3_000;

type Job = {
  run: Run;
  git: Git;
  landing: Landing;
  base: string;
  work: string;
  workCommit: string;
  target: Target;
  commands: string[];
  /** Whether the target is still as it was found, and checked out where it was. */
  isAsFound(): Promise<boolean>;
};

const blocked = (why: string): Ending => ({
  outcome: "needs_review",
  stopReason: "merge_failed",
  detail: `The work could not land. ${why}`,
});

/** Records that the work landed or came back. Returns an ending if only a person can clear the way. */
export async function land(run: Run): Promise<Ending | null> {
  const { queue, plan: parent } = run.parts;
  const { spec, baseCommit: base, tree: work, midLanding: isSecondTry } = run.state;
  const { landing } = spec;
  assert(landing && base && work);
  const git = await queue.committer(run.workspace.repository.git);
  // Whatever can be done before its turn holds nobody up.
  const [workCommit] = await Promise.all([
    commitTree(git, work, [base], "merge"),
    run.record({ type: "landing.started" }),
  ]);
  run.show("merge", "waiting for its turn");
  await queue.enter(run.id);
  run.show("merge", "merging");
  if (parent && !isSecondTry && !(await parent.editFits())) {
    queue.leave(run.id);
    await run.record({ type: "claim.refused", refusal: { reason: "plan_moved" } });
    return null;
  }
  const others =
    parent?.recentVerifies() ?? run.state.graph.finalCheck?.result?.parts.map(({ command }) => command) ?? [];
  const onlyReplanned = run.state.last?.replanned && work === run.state.baseTree;
  const commands = onlyReplanned ? [] : [...new Set([...(spec.check?.commands ?? []), ...others])];

  const { gitDir } = run.workspace.repository;
  const detachedIn = parent?.root ?? spec.checkout;
  for (let race = 0; race < MOST_RACES && !run.signal.aborted; race++) {
    const stamp = stampOf(gitDir, landing.target);
    const target = await locate(git, landing.target, detachedIn);
    const isAsFound = async () =>
      stampOf(gitDir, landing.target) === stamp ||
      isDeepStrictEqual(await locate(git, landing.target, detachedIn), target);
    if (!target) return blocked(`The branch ${landing.target} is gone.`);
    if (!target.checkedOutIn && (await isBeingRebased(git, target.ref)))
      return blocked(`${landing.target} is in the middle of a rebase.`);
    const earlier = isSecondTry && (await findLanded(git, run.id, base, target));
    const outcome = earlier
      ? { commit: earlier }
      : await unlessStopped(
          run,
          tryLanding({ run, git, landing, base, work, workCommit, target, commands, isAsFound }),
        );
    if (outcome === "came back") {
      // Work that keeps losing to others keeps its turn, so that the next merge is its last.
      if (run.state.merges < 2) queue.leave(run.id);
      return null;
    }
    if (outcome && "commit" in outcome) {
      await parent?.afterLanding(outcome.commit);
      queue.leave(run.id);
      await parent?.shareTip();
      await run.record({ type: "work.landed", ...outcome });
      if (!parent) await detachAt(run.workspace.repository, outcome.commit ?? target.commit);
      return null;
    }
    await run.workspace.bringBack(work);
    if (outcome && (await locate(git, landing.target, detachedIn))?.commit === target.commit)
      return blocked(outcome.refusal);
  }
  return run.signal.aborted ? null : blocked(`${landing.target ?? "HEAD"} keeps moving.`);
}

/** Null if it must be tried afresh. */
async function tryLanding(job: Job): Promise<{ commit: string | null } | { refusal: string } | "came back" | null> {
  const { run, git, base, work, target, landing } = job;
  const { workspace, state } = run;
  const isOnTip = target.commit === base;
  const merged = isOnTip
    ? { tree: work, conflicts: [] }
    : await (run.parts.queue.follows(target.commit, base)
        ? mergeCommits(git, [target.commit, job.workCommit])
        : mergeTrees(git, base, target.tree, work));
  if (merged.conflicts.length > 0) return comeBack(job, merged.tree, { conflicts: merged.conflicts, ours: work });

  const checked = merged.tree === work && state.claim?.tree === work ? (state.claim.check?.parts ?? []) : [];
  const isChecked = job.commands.every((command) => checked.some((part) => part.command === command));
  if (!isOnTip) await workspace.bringBack(merged.tree, { isSettled: Boolean(state.spec.item) });
  let runs: CommandRun[] = [];
  if (!isChecked) {
    runs = await checkMerged(job, merged.tree);
    const result = await against(job, runs);
    if (result) {
      // One flaky test must not cost a round.
      runs = await checkMerged(job, merged.tree);
      const again = await against(job, runs);
      if (again) return comeBack(job, merged.tree, { check: again });
    }
    // A slot is reset for its next item; any other worktree may be kept, and must be clean.
    if (!state.spec.item) await workspace.bringBack(merged.tree);
  }

  const { plan: parent } = run.parts;
  const plan = state.spec.workflow.kind === "graph" ? state.spec.workflow.plan : parent?.plan;
  const tree = plan && (await parent?.tickForCommit()) ? await workspace.checkpoints.takeFile(plan.path) : merged.tree;
  if (tree === target.tree) return { commit: null };
  const message = `${landing.message.trimEnd()}\n\n${trailerOf(run.id)}\n`;
  const commit = await landingCommit(git, { landing, message, base, target, workTree: work, tree });
  // The user's own plan file may have edits, and is ticked apart.
  const isSpared =
    plan && plan.file === join(target.checkedOutIn ?? "", plan.path) && (!parent || tree !== merged.tree);
  // The user may have switched branch during the check, and git would move whichever they are on.
  if (!(await job.isAsFound())) return null;
  const refusal = await whileHolding(run, target, () => advance(git, target, commit, isSpared ? plan.path : null));
  if (refusal) return { refusal };
  run.parts.queue.moved(target.commit, { commit, tree });
  for (const result of isChecked ? run.lastCheck : runs)
    void run.parts.queue.resultOn(commit, result.command, async () => result);
  return { commit };
}

async function checkMerged({ run, commands }: Job, tree: string): Promise<CommandRun[]> {
  if (run.workspace.checkpoints.lastTree !== tree) await run.workspace.bringBack(tree);
  return checkHere(run, commands);
}

const baselineOf = async ({ run, target, commands }: Job) =>
  commands.length === 0
    ? null
    : summarize(
        await checkCommit(run, target.commit, commands, () =>
          run.workspace.bringBack(target.tree).then(() => run.workspace.repository),
        ),
        null,
      );

/** The result, if something that passes on the target does not pass in these runs. */
async function against(job: Job, runs: CommandRun[]) {
  if (runs.every(({ status }) => status === "passed")) return null;
  const { spec, accepted, graph } = job.run.state;
  const { item } = spec;
  // Work that is to end `verified` must be green once merged, even on a target that is red without it.
  const required =
    item?.verify ??
    (accepted?.outcome === "verified" || graph.finalCheck?.result?.status === "passed" ? job.commands : []);
  const result = summarize(runs, await baselineOf(job), await onlyTestsChanged(job.run, runs));
  return holds(result, required, item?.testFirst ?? false) ? null : result;
}

/** Sets the work on top of the target, in the run's own worktree, for an agent to put right. */
async function comeBack(job: Job, tree: string, trouble: MergeTrouble): Promise<"came back"> {
  const { run, target } = job;
  await keepOnBranch(run);
  const baseline = await baselineOf(job);
  await run.workspace.bringBack(tree);
  await run.record({ type: "base.moved", commit: target.commit, baseTree: target.tree, tree, baseline, trouble });
  await detachAt(run.workspace.repository, target.commit);
  return "came back";
}

/** Files must not change under another run. */
async function whileHolding(
  run: Run,
  { checkedOutIn }: Target,
  move: () => Promise<string | null>,
): Promise<string | null> {
  const checkout = checkedOutIn && checkedOutIn !== run.parts.plan?.root && (await findCheckout(checkedOutIn, run.env));
  if (!checkout) return move();
  for (const deadline = Date.now() + CHECKOUT_PATIENCE_MS; Date.now() < deadline; await pause(50)) {
    const lock = lockCheckout(checkout);
    if (lock) return move().finally(() => lock.release());
  }
  return `Another run is working in ${checkedOutIn}.`;
}
