/** The files that git ignores, which no checkpoint covers. */

import { constants, cpSync, existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { namesIn, orElse, readOrEmpty, replaceFile } from "../host/files.js";
import { splitZ } from "./git.js";
import { withFolders } from "./permissions.js";
import { CACHE_FOLDERS, type Repository } from "./repository.js";

const LARGEST_SAVED_BYTES = 2 ** 20;
const MOST_SAVED_FILES = 200;
const MOST_PINNED = 2_000;
const OF_PYTHON = /\.py$|^(pyproject\.toml|pytest\.ini|requirements\.txt)$/;
const OUTPUT_FOLDERS = [
  ...CACHE_FOLDERS,
  ".autoloop",
  "vendor",
  "dist",
  "build",
  "out",
  "target",
  "coverage",
  "tmp",
  "bin",
  "obj",
];
/** What tools write and rewrite by themselves. */
const OUTPUT_FILES =
  /(\.(log|ndjson|pyc|o|a|so|class|tmp|pid|swp|tsbuildinfo|egg-info|DS_Store|coverage|next|gradle)|cache)\/?$/i;

const isOutput = (entry: string) =>
  OUTPUT_FILES.test(entry) || entry.split("/").some((part) => OUTPUT_FOLDERS.includes(part));

const shallowFirst = (paths: string[]) => paths.toSorted((a, b) => a.split("/").length - b.split("/").length);

/** A wholly ignored folder is one entry, which ends in a slash. */
export async function listIgnored({ git }: Repository): Promise<string[]> {
  const entries = splitZ(
    await git.text(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]),
  );
  // Git lists both a folder that holds only ignored things, and those things.
  return entries.filter((entry, at) => !(entry.endsWith("/") && entries[at + 1]?.startsWith(entry)));
}

/** What writing a file at `path` would destroy: all that is there, or a file or link in the place of one of its folders. */
export function filesAt(root: string, path: string): string[] {
  for (const part of withFolders(path)) {
    const stats = orElse(null, () => lstatSync(join(root, part)));
    if (!stats?.isDirectory()) return stats ? [part] : [];
  }
  return readdirSync(join(root, path), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() || entry.isSymbolicLink())
    .map((entry) => relative(root, join(entry.parentPath, entry.name)));
}

/** Ignored files and folders that were made since `time`, or changed where `isHeld`, and do not look like a tool's output. */
export async function ignoredSince(
  repository: Repository,
  time: number,
  isHeld: (entry: string) => boolean,
): Promise<string[]> {
  const isNew = (entry: string) => {
    const stats = lstatSync(join(repository.root, entry), { throwIfNoEntry: false });
    return stats && (stats.birthtimeMs > time || (stats.ctimeMs > time && isHeld(entry)));
  };
  return (await listIgnored(repository)).filter((entry) => !isOutput(entry) && isNew(entry));
}

/** Writes a list that keeps `entries` out of every checkpoint and commit, whatever becomes of .gitignore. */
export async function pinIgnored({ git, root }: Repository, entries: string[], file: string): Promise<void> {
  const pinned = shallowFirst(entries)
    .slice(0, MOST_PINNED)
    .map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&")}\n`);
  // Bytecode is nobody's work, though a young project may not say so yet.
  if (pinned.length > 0 || namesIn(root).some((name) => OF_PYTHON.test(name))) pinned.push("__pycache__/\n");
  // Git takes one such list, so the user's own comes along.
  const configured = pinned.length > 0 && (await git.text(["config", "--path", "core.excludesFile"], { allow: [1] }));
  const users = configured || join(git.env.XDG_CONFIG_HOME || join(git.env.HOME ?? "", ".config"), "git/ignore");
  replaceFile(file, pinned.length > 0 ? `${readOrEmpty(users)}\n${pinned.join("")}` : "");
}

export const withPinned = (repository: Repository, file: string): Repository =>
  lstatSync(file, { throwIfNoEntry: false })?.size
    ? { ...repository, git: repository.git.withSetting(`core.excludesFile=${file}`) }
    : repository;

export const copy = (from: string, to: string) =>
  cpSync(from, to, {
    recursive: true,
    preserveTimestamps: true,
    verbatimSymlinks: true,
    mode: constants.COPYFILE_FICLONE,
  });

/** Copies small ones such as `.env` to a private folder, out of reach of `git clean -x` and out of the repository. */
export function saveIgnored(root: string, entries: string[], folder: string): void {
  const small = entries.filter((path) => {
    const stats = lstatSync(join(root, path), { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= LARGEST_SAVED_BYTES && !isOutput(path);
  });
  for (const path of shallowFirst(small).slice(0, MOST_SAVED_FILES)) {
    try {
      copy(join(root, path), join(folder, path));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EACCES") throw error;
    }
  }
}

/** The saved files that are gone, or are no longer as they were. */
export function alteredIgnored(root: string, folder: string): { path: string; isGone: boolean }[] {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .flatMap((entry) => {
      const path = relative(folder, join(entry.parentPath, entry.name));
      const stats = lstatSync(join(root, path), { throwIfNoEntry: false });
      const isComparable = stats?.isFile() && stats.size <= LARGEST_SAVED_BYTES;
      return isComparable && readFileSync(join(root, path)).equals(readFileSync(join(folder, path)))
        ? []
        : [{ path, isGone: !stats }];
    });
}
