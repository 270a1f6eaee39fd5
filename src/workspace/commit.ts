import type { Commit, Origin } from "../core/events.js";
import { badInput } from "../host/errors.js";
import { type Git, joinZ } from "./git.js";
import type { Repository } from "./repository.js";
import {
  type Blob,
  changesBetween,
  emptyTree,
  GITLINK,
  mergeBlobs,
  movesBetween,
  type Overlay,
  overlayTree,
} from "./trees.js";
import { carriesEdit } from "./users-edits.js";

/** Not git's short name, which is `heads/v1` beside a tag `v1`. */
export const currentBranch = async (git: Git) =>
  (await git.text(["symbolic-ref", "--quiet", "HEAD"], { allow: [1] })).replace(/^refs\/heads\//, "");

/** Checks out `branch`, making it at HEAD if need be. Uncommitted edits come along. */
export async function switchBranch({ git, isGit, root }: Repository, branch: string): Promise<void> {
  if (!isGit)
    throw badInput("not_git", `--git-branch needs a git repository, and ${root} is none.`, "Run `git init` first.");
  if ((await currentBranch(git)) === branch) return;
  const create = (await git.resolve(`refs/heads/${branch}`)) ? [] : ["--create"];
  const { code, stderr } = await git.run(["switch", "--quiet", "--no-overwrite-ignore", ...create, branch], {
    allow: [1, 128, 129],
  });
  if (code === 0) return;
  const reason = stderr.trim().replace(/\s+/g, " ");
  throw badInput(
    "bad_branch",
    `Cannot switch to branch "${branch}": ${reason}`,
    "Put that right, or name another branch.",
  );
}

type Work = { branch: string; start: Origin; from: string; to: string };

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
  const head = start.head ?? (await emptyTree(git));
  const committedSince = new Set((await changesBetween(git, head, tipTree)).map(({ path }) => path));
  const changes = await changesBetween(git, from, to);
  const isShared = changes.some(({ path }) => committedSince.has(path));
  const usersEdits = new Map((isShared ? await changesBetween(git, head, from) : []).map((edit) => [edit.path, edit]));
  // A file that the agent has moved took the user's edits with it.
  const edited = new Map(
    changes.flatMap(({ path, before, after }) =>
      after || committedSince.has(path) || pending.get(path)?.id === before?.id ? [] : [[path, before]],
    ),
  );
  const moves = edited.size > 0 ? (await movesBetween(git, from, to)).filter(([old]) => edited.has(old)) : [];

  const blobs = new Map<string, Blob | null | undefined>();
  for (const { path, before, after } of changes) {
    const committed = pending.get(path);
    if (committed === undefined) continue;
    // Whoever committed the file during the run may have left some of the user's edits out.
    const isOurs =
      committed?.id === before?.id ||
      (committedSince.has(path) && !(await carriesEdit(git, usersEdits.get(path), committed, after)));
    blobs.set(path, isOurs ? after : await mergeBlobs(git, committed, before, after));
  }
  for (const [old, path] of moves) {
    if (!blobs.has(path)) continue;
    blobs.set(path, await mergeBlobs(git, pending.get(old) ?? null, edited.get(old) ?? null, blobs.get(path) ?? null));
    if (blobs.get(path)) blobs.set(old, null);
  }

  const overlay: Overlay = [];
  const leftOut: string[] = [];
  for (const [path, blob] of blobs) {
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
