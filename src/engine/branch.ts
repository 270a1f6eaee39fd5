/** The branch that holds work which has not landed. A person may work on it too. */
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { topRunOf } from "../core/graph-state.js";
import type { RunState } from "../core/state.js";
import { readOrEmpty } from "../host/files.js";
import { runDir } from "../host/home.js";
import { commitTree, locate, type Target } from "../workspace/merge.js";
import { detachAt } from "../workspace/worktree.js";
import type { Run } from "./run.js";

/** The branch that holds an item's work while it has not landed, or null if there is no such work. */
export function keptBranch({ spec, landed, tree, baseTree, merges }: RunState): string | null {
  return spec.item && spec.landing && !landed && (tree !== baseTree || merges > 0)
    ? (spec.worktree?.branch ?? null)
    : null;
}

/** Lists the commits of a plan's branches that it has made or taken up. */
const knownTips = (run: Run) => join(runDir(run.home, topRunOf(run.id)), "known-tips");

const isKnown = (run: Run, { tree }: RunState, tip: Target) =>
  tip.tree === tree || readOrEmpty(knownTips(run)).includes(tip.commit);

/** An item's worktree goes on to other items, so what has not landed goes on a branch. Never with conflict markers. */
export async function keepOnBranch(run: Run, state = run.state): Promise<void> {
  const { spec, baseCommit, tree, landed, conflicts, calls } = state;
  // The branch belongs where its plan is, and not in a worker's clone.
  if (!spec.item || !spec.worktree || !spec.landing || (run.parts.parent && !run.parts.plan)) return;
  const mayHaveOne = calls > 1 || run.wasResumed;
  if (landed ? !mayHaveOne : !keptBranch(state) || conflicts) return;
  const git = await run.parts.queue.committer(run.workspace.repository.git);
  const tip = await locate(git, spec.worktree.branch, spec.checkout);
  if (tip && (tip.checkedOutIn || !isKnown(run, state, tip))) return;
  if (landed && tip) await git.run(["update-ref", "-d", tip.ref]);
  if (landed || !baseCommit || !tree) return;
  const commit = await commitTree(git, tree, [baseCommit], spec.landing.message);
  appendFileSync(knownTips(run), `${commit}\n`);
  await git.run(["update-ref", `refs/heads/${spec.worktree.branch}`, commit]);
}

/** Checkpoints an item as a person has left its branch. False if they have added nothing. */
export async function takeUpBranch(run: Run): Promise<boolean> {
  const { state, workspace } = run;
  const branch = run.parts.plan && keptBranch(state);
  const tip = branch && (await locate(workspace.repository.git, branch, state.spec.checkout));
  if (!tip || isKnown(run, state, tip)) return false;
  const base = await baseOf(run, tip.commit);
  const tree = await workspace.bringBack(tip.tree);
  if (base) await detachAt(workspace.repository, base.baseCommit);
  await run.record({ type: "checkpoint.taken", tree, baseCommit: state.baseCommit ?? undefined, ...base });
  appendFileSync(knownTips(run), `${tip.commit}\n`);
  return true;
}

/** The commit that `tip` lies on, if that is no longer the run's base, as after a merge or rebase by hand. */
export async function baseOf({ state: { spec, baseCommit: former }, workspace }: Run, tip: string) {
  const { git } = workspace.repository;
  const target = spec.worktree && (await locate(git, spec.worktree.target, spec.checkout));
  const baseCommit =
    target && former && (await git.text(["merge-base", tip, target.commit, former], { allow: [1, 128] }));
  if (!baseCommit || baseCommit === former) return null;
  // To drop commits may be the very work of a run that has its own branch.
  if (!spec.item && (await git.text(["merge-base", baseCommit, former], { allow: [1] })) === baseCommit) return null;
  return { baseCommit, baseTree: await git.text(["rev-parse", `${baseCommit}^{tree}`]), testsRevised: true };
}
