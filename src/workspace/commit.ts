import type { Commit, Origin } from "../core/events.js";
import { badInput } from "../host/errors.js";
import { type Git, joinZ } from "./git.js";
import type { Repository } from "./repository.js";
import { changesBetween, emptyTree, GITLINK, mergeBlobs, type Overlay, overlayTree } from "./trees.js";

/** Not git's short name, which is `heads/v1` beside a tag `v1`. */
export const currentBranch = async (git: Git) =>
  (await git.text(["symbolic-ref", "--quiet", "HEAD"], { allow: [1] })).replace(/^refs\/heads\//, "");

/** Checks out `branch`, making it at HEAD if need be. Uncommitted edits come along. */
export async function switchBranch({ git, isGit, root }: Repository, branch: string): Promise<void> {
  if (!isGit)
    throw badInput("not_git", `--git-branch needs a git repository, and ${root} is none.`, "Run `git init` first.");
  if ((await currentBranch(git)) === branch) return;
  const create = (await git.resolve(`refs/heads/${branch}`)) ? [] : ["--create"];
  const { code, stderr } = await git.run(["switch", "--quiet", ...create, branch], { allow: [1, 128, 129] });
  if (code === 0) return;
  const reason = stderr.trim().replace(/\s+/g, " ");
  throw badInput(
    "bad_branch",
    `Cannot switch to branch "${branch}": ${reason}`,
    "Put that right, or name another branch.",
  );
}

type Work = { branch: string; start: Origin & { tree: string }; from: string; to: string };

/**
 * Commits the difference between two checkpoints to `branch`, and none of the edits that the user had in `from`.
 * What the branch already holds is skipped, so neither an agent's own commit nor a second try makes a duplicate.
 */
export async function commitWork(git: Git, { branch, start, from, to }: Work, message: string): Promise<Commit> {
  const ref = `refs/heads/${branch}`;
  const tip = await git.resolve(ref);
  const tipTree = (tip && (await git.resolve(`${tip}^{tree}`))) || (await emptyTree(git));
  const pending = new Map((await changesBetween(git, tipTree, to)).map(({ path, before }) => [path, before]));
  const submodules = [...pending].flatMap(([path, blob]) => (blob?.mode === GITLINK ? [`${path}/`] : []));
  const sinceStart = await changesBetween(git, start.head ?? (await emptyTree(git)), tipTree);
  const agentCommitted = new Set(sinceStart.map(({ path }) => path));
  // The user had these while the run stood still, and may have committed some edits and not others.
  for (const { path } of await changesBetween(git, start.tree, from)) agentCommitted.delete(path);

  const overlay: Overlay = [];
  const leftOut: string[] = [];
  for (const { path, before, after } of await changesBetween(git, from, to)) {
    const committed = pending.get(path);
    if (committed === undefined) continue;
    const isOurs = committed?.id === before?.id || agentCommitted.has(path);
    const blob = isOurs ? after : await mergeBlobs(git, committed, before, after);
    if (blob === undefined || submodules.some((prefix) => path.startsWith(prefix))) leftOut.push(path);
    else overlay.push({ path, blob });
  }

  const tree = await overlayTree(git, tipTree, overlay);
  if (tree === tipTree) return { id: null, leftOut };
  const author = await asCommitter(git);
  const id = await author.text(["commit-tree", tree, ...(tip ? ["-p", tip] : [])], { input: message });
  // The index goes first: were the ref to move and the engine to die, a second try would find nothing to do.
  if ((await currentBranch(git)) === branch) {
    const reset = ["--literal-pathspecs", "reset", "--quiet", tree, "--pathspec-from-file=-", "--pathspec-file-nul"];
    await git.run(reset, { input: joinZ(overlay.map(({ path }) => path)) });
  }
  await author.run(["update-ref", "-m", "autoloop", ref, id, tip ?? ""]);
  return { id, leftOut };
}

/** The variables that let git commit where the user has no identity. */
export async function identityFor(git: Git): Promise<NodeJS.ProcessEnv> {
  if ((await git.run(["var", "GIT_COMMITTER_IDENT"], { allow: [128] })).code === 0) return {};
  const [name, email] = ["autoloop", "autoloop@localhost"];
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}

export const asCommitter = async (git: Git) => git.with(await identityFor(git));
