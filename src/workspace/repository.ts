import { hash } from "node:crypto";
import { appendFileSync, existsSync, lstatSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { badInput, brokenEnvironment } from "../host/errors.js";
import { orElse, readOrEmpty } from "../host/files.js";
import { privateDir } from "../host/home.js";
import { tryLock } from "../host/lock.js";
import { findProgram } from "../host/path.js";
import { Git, splitZ } from "./git.js";

/** Where a folder's checkpoints go: its own repository or, outside git, a private store in our home. */
export type Repository = { root: string; gitDir: string; isGit: boolean; git: Git };

/** Dependencies and caches, which are never anyone's work. */
export const CACHE_FOLDERS = ["node_modules", ".venv", "venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".tox"];

const MOST_LOOSE_FILES = 50_000;
const MOST_LOOSE_BYTES = 2 ** 30;

/** What `findCheckout` would find, where that is plain without a process: the top of the user's own checkout. */
export function plainCheckout(git: Git): Repository | null {
  const { dir: root, env } = git;
  const gitDir = join(root, ".git");
  const isPlain = () =>
    ["HEAD", "objects", "refs"].every((name) => existsSync(join(gitDir, name))) &&
    realpathSync.native(gitDir) === gitDir &&
    [root, gitDir].every((path) => lstatSync(path).uid === process.geteuid?.()) &&
    !/worktree|extensions|bare(?! = false)/i.test(readFileSync(join(gitDir, "config"), "utf8"));
  return !env.GIT_COMMON_DIR && orElse(false, isPlain) && findProgram("git", env)
    ? { root, gitDir, isGit: true, git }
    : null;
}

export async function findCheckout(
  dir: string,
  env: NodeJS.ProcessEnv,
  git = Git.at(dir, env),
): Promise<Repository | null> {
  const { code, stdout, stderr } = await git.run(["rev-parse", "--show-toplevel", "--absolute-git-dir"], {
    allow: [128],
  });
  if (code !== 0) {
    if (stderr.includes("not a git repository")) return null;
    const reason = stderr.trim().replace(/\s+/g, " ");
    throw brokenEnvironment("git_failed", `git cannot work in ${dir}: ${reason}`, "Put that right and try again.");
  }
  const [root = dir, gitDir = ""] = stdout.toString().split("\n");
  // A folder that the repository around it ignores, such as one under a home of dotfiles, is not part of it.
  if (root !== dir && (await git.run(["check-ignore", "--quiet", "."], { allow: [1] })).code === 0) return null;
  return { root, gitDir, isGit: true, git: git.with({}, root) };
}

/** A private folder that git passes over. The file that says so may have been left empty by a kill, or made a link. */
export function unseenDir(dir: string): string {
  const file = join(privateDir(dir), ".gitignore");
  if (lstatSync(file, { throwIfNoEntry: false })?.isFile() === false) rmSync(file, { force: true, recursive: true });
  const text = readOrEmpty(file);
  if (!/(^|\n)\*\n$/.test(text)) appendFileSync(file, text ? "\n*\n" : "*\n");
  return dir;
}

export async function openRepository(
  dir: string,
  home: string,
  env: NodeJS.ProcessEnv,
  found?: Repository,
): Promise<Repository> {
  const checkout = found ?? (await findCheckout(dir, env));
  const root = checkout?.root ?? dir;
  if (home.startsWith(`${root}/`)) unseenDir(home);
  if (checkout) return checkout;
  const gitDir = join(home, "stores", hash("sha1", dir));
  return { root, gitDir, isGit: false, git: await privateStore(gitDir, Git.at(dir, env)) };
}

/** One run at a time writes a working tree. The lock lies in the repository, so that it holds between journals too. */
export const lockCheckout = ({ gitDir }: Repository) => tryLock(join(gitDir, "autoloop.lock"));

/** A repository of ours over somebody's folder, which it leaves no mark in. */
export async function privateStore(gitDir: string, over: Git): Promise<Git> {
  const git = over.with({ GIT_DIR: gitDir, GIT_WORK_TREE: over.dir });
  const excludes = join(gitDir, "info", "exclude");
  if (readOrEmpty(excludes) === "") {
    privateDir(join(gitDir, "info"));
    await git.run(["init", "--quiet", "--template="]);
    writeFileSync(excludes, [...CACHE_FOLDERS, "/target", ".autoloop"].map((name) => `${name}/\n`).join(""));
  }
  return git;
}

/** Outside git nothing says what is the project, so a run started in a home folder must not copy all of it. */
export async function refuseIfHuge({ root, git, isGit }: Repository): Promise<void> {
  if (isGit) return;
  const listing = await git.text(["ls-files", "-z", "--others", "--exclude-standard"], { maxBytes: 2 ** 24 });
  const files = splitZ(listing);
  const sizeOf = (file: string) => lstatSync(join(root, file), { throwIfNoEntry: false })?.size ?? 0;
  if (files.length <= MOST_LOOSE_FILES && files.reduce((sum, file) => sum + sizeOf(file), 0) <= MOST_LOOSE_BYTES)
    return;
  throw badInput(
    "workspace_too_large",
    `${root} is not a git repository and holds over ${MOST_LOOSE_FILES} files or 1 GB, too much to checkpoint.`,
    "Start in the project's own folder, or list the bulk in a .gitignore.",
  );
}
