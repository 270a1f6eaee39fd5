/** Merging aside, and moving a target. Nobody's checkout is ever left in the middle of a merge. */
import { globSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Landing } from "../core/spec.js";
import { pause } from "../host/clock.js";
import { namesIn, orElse, readOrEmpty } from "../host/files.js";
import { type Git, splitZ } from "./git.js";

const MARKER = "^(<{7} |={7}\r?$|>{7} )";
const INDEX_LOCK_TRIES = 20;

/** `checkedOutIn` is the working tree that has the target, and so must move with it. */
export type Target = { ref: string; commit: string; tree: string; checkedOutIn: string | null };

export async function locate(git: Git, branch: string | null, checkout: string): Promise<Target | null> {
  if (branch === null) {
    const [commit = "", tree = ""] = (await git.with({}, checkout).text(["rev-parse", "HEAD", "HEAD^{tree}"])).split(
      "\n",
    );
    return { ref: "HEAD", commit, tree, checkedOutIn: checkout };
  }
  const ref = `refs/heads/${branch}`;
  const row = await git.text([
    "for-each-ref",
    "--count=1",
    "--format=%(refname)%00%(objectname)%00%(tree)%00%(worktreepath)",
    ref,
  ]);
  const [name, commit = "", tree = "", path] = row.split("\0");
  return name === ref ? { ref, commit, tree, checkedOutIn: path || null } : null;
}

/** Changes when a branch moves or any checkout takes or leaves it, and runs no git. */
export function stampOf(gitDir: string, branch: string | null): string {
  const common = resolve(gitDir, readOrEmpty(join(gitDir, "commondir")).trim());
  const read = (...path: string[]) => orElse("", () => readFileSync(join(common, ...path), "utf8"));
  const checkouts = ["", ...namesIn(join(common, "worktrees")).map((name) => join("worktrees", name))];
  const holders = checkouts.filter((checkout) => read(checkout, "HEAD") === `ref: refs/heads/${branch}\n`);
  return JSON.stringify([holders, branch ? read("refs/heads", branch) : read("HEAD"), read("reftable/tables.list")]);
}

/** Git then lists the branch as checked out nowhere, yet moving it would wreck the rebase. */
export async function isBeingRebased(git: Git, ref: string): Promise<boolean> {
  const common = resolve(git.dir, await git.text(["rev-parse", "--git-common-dir"]));
  const files = globSync("{,worktrees/*/}rebase-{merge,apply}/head-name", { cwd: common });
  return files.some((file) => readFileSync(join(common, file), "utf8").trim() === ref);
}

/** Whether a commit has been reverted on a branch, or is no longer on it. */
export async function isTakenBack(git: Git, commit: string, branch: string | null): Promise<boolean> {
  const tip = branch === null ? "HEAD" : `refs/heads/${branch}`;
  if ((await git.run(["merge-base", "--is-ancestor", commit, tip], { allow: [1, 128] })).code !== 0) return true;
  return (await git.text(["rev-list", "--max-count=1", `--grep=reverts commit ${commit}`, `${commit}..${tip}`])) !== "";
}

export const commitTree = (git: Git, tree: string, parents: string[], message: string) =>
  git.text(["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent]), "-m", message.replaceAll("\0", "")]);

/** Both sides are set on `base`, so a target that was amended or reset does not get its old commits back. */
export async function mergeTrees(git: Git, base: string, targetTree: string, workTree: string) {
  const sides = await Promise.all([targetTree, workTree].map((tree) => commitTree(git, tree, [base], "merge")));
  return mergeCommits(git, sides);
}

export async function mergeCommits(git: Git, sides: string[]) {
  const output = await git.text(["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ...sides], {
    allow: [1],
  });
  const [tree = "", ...conflicts] = splitZ(output);
  return { tree, conflicts };
}

/** Files of `tree` with more marker lines than the two sides had between them. A document may show some on purpose. */
export async function leftMarkers(git: Git, paths: string[], tree: string, sides: string[]): Promise<string[]> {
  const grep = [
    "--literal-pathspecs",
    "grep",
    "-z",
    "--no-color",
    "--count",
    "-E",
    MARKER,
    ...new Set([tree, ...sides]),
    "--",
    ...paths,
  ];
  const rows = [...(await git.text(grep, { allow: [1] })).matchAll(/(\w+):([^\0]+)\0(\d+)/g)];
  const count = (trees: string[], path: string) =>
    rows.reduce((sum, [, id = "", file, lines]) => sum + (file === path && trees.includes(id) ? Number(lines) : 0), 0);
  return paths.filter((path) => count([tree], path) > count(sides, path));
}

export const trailerOf = (runId: string) => `Autoloop-Run: ${runId}`;

/** The commit by which a run has landed already, if a crash hid that from the journal. */
export async function findLanded(git: Git, runId: string, base: string, target: Target): Promise<string | null> {
  const pattern = `^${trailerOf(runId).replaceAll(".", "\\.")}$`;
  return (await git.text(["rev-list", "--max-count=1", `--grep=${pattern}`, `${base}..${target.commit}`])) || null;
}

type Shape = { landing: Landing; message: string; base: string; target: Target; workTree: string; tree: string };

/** The commit that the target will move to. Whatever the strategy, its tree is the one that was checked. */
export async function landingCommit(
  git: Git,
  { landing, message, base, target, workTree, tree }: Shape,
): Promise<string> {
  if (landing.strategy === "squash") return commitTree(git, tree, [target.commit], message);
  const own = (await git.text(["rev-list", "--reverse", "--first-parent", "HEAD", `^${base}`, `^${target.commit}`]))
    .split("\n")
    .filter(Boolean);
  const isCommitted = own.length > 0 && (await git.resolve("HEAD^{tree}")) === workTree;
  if (landing.strategy === "merge") {
    const head = own.at(-1) ?? base;
    const work = isCommitted ? head : await commitTree(git, workTree, [head], landing.message);
    return commitTree(git, tree, [target.commit, work], `Merge: ${message}`);
  }

  let tip = target.commit;
  for (const commit of own) {
    const fields = await git.text([
      "show",
      "--no-patch",
      "--no-show-signature",
      "--format=%T%x00%an%x00%ae%x00%aI%x00%B",
      commit,
    ]);
    const [itsTree = "", GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, GIT_AUTHOR_DATE, body = ""] = fields.split("\0");
    const isLast = isCommitted && commit === own.at(-1);
    const merged = isLast ? { tree, conflicts: [] } : await mergeTrees(git, base, target.tree, itsTree);
    // A commit that conflicts by itself is folded into the next.
    if (merged.conflicts.length > 0) continue;
    tip = await commitTree(git.with({ GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, GIT_AUTHOR_DATE }), merged.tree, [tip], body);
  }
  return isCommitted ? tip : commitTree(git, tree, [tip], message);
}

/**
 * Moves the target on to `commit`, and its working files with it. Returns git's reason if that cannot be done, as
 * when uncommitted edits are in the way. The working copy of `sparedPath` is left to the caller.
 */
export async function advance(
  git: Git,
  target: Target,
  commit: string,
  sparedPath: string | null,
): Promise<string | null> {
  if (target.checkedOutIn === null)
    return attempt(git, ["update-ref", "-m", "autoloop", target.ref, commit, target.commit]);
  const there = git.with({ GIT_REFLOG_ACTION: "autoloop" }, target.checkedOutIn);
  // Git leaves a file alone when the index already has the version that it is moving to.
  const stage = (from: string) =>
    sparedPath && attempt(there, ["--literal-pathspecs", "reset", "--quiet", "--no-refresh", from, "--", sparedPath]);
  const merge = [
    "merge",
    "--quiet",
    "--ff-only",
    "--no-squash",
    "--no-autostash",
    "--no-overwrite-ignore",
    "--no-verify-signatures",
    commit,
  ];
  const refusal = (await stage(commit)) || (await attempt(there, merge));
  if (refusal) await stage("HEAD");
  return refusal ? inPlainWords(refusal) : null;
}

/** Git's own advice, to commit "before you merge", is for a merge that the user never started. */
function inPlainWords(refusal: string): string {
  if (/you have unmerged files|not concluded your/.test(refusal))
    return "A merge of your own is unfinished in the checkout. Finish or abort it.";
  const paths = [...refusal.matchAll(/(?:overwritten|removed) by merge: (.+?) Please /g)].map(([, some]) => some);
  return paths.length > 0
    ? `Your uncommitted edits are in its way: ${paths.join(" ")}. Commit or stash them.`
    : refusal;
}

/** An editor's own `git status` holds the index for a moment now and then. */
async function attempt(git: Git, args: string[]): Promise<string | null> {
  for (let tries = 1; ; tries++) {
    const { code, stderr } = await git.run(args, { allow: [1, 2, 128] });
    if (code === 0) return null;
    if (!stderr.includes(".lock") || tries === INDEX_LOCK_TRIES) return stderr.replace(/\s+/g, " ").trim();
    await pause(100);
  }
}
