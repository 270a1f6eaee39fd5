/** What a person has done with a run's branch, which only git knows. */
import { existsSync } from "node:fs";
import { isFinished, type RunState } from "../../core/state.js";
import { Git } from "../../workspace/git.js";
import { locate, type Target } from "../../workspace/merge.js";
import type { Place } from "../drive/options.js";
import { isElsewhere } from "./checkout.js";

/** By content, so that a squash or a rebase of the user's own counts as merged. */
export const isMergedInto = async (git: Git, target: Target | null, commit: string) =>
  target !== null &&
  (await git.text(["merge-tree", "--write-tree", "--no-messages", target.commit, commit], { allow: [1, 128] })) ===
    target.tree;

/** Whether they merged or deleted it themselves. Where git cannot tell, the journal's word stands. */
export async function isSettledByHand(
  { spec, ending, baseCommit }: RunState,
  { home, env }: Pick<Place, "home" | "env">,
): Promise<boolean> {
  if (!spec.worktree || spec.item || isElsewhere(spec, home)) return false;
  const git = Git.at(spec.checkout, env);
  try {
    const tip = await git.resolve(`refs/heads/${spec.worktree.branch}`);
    if (tip === null) return !existsSync(spec.root);
    // Until a run finishes, its work need not be on its branch.
    if (!isFinished(ending) || tip === baseCommit) return false;
    return await isMergedInto(git, await locate(git, spec.worktree.target, spec.checkout), tip);
  } catch {
    return false;
  }
}
