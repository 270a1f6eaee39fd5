/** The files that git ignores, which no checkpoint covers. */
import { constants, cpSync, existsSync, lstatSync, mkdirSync, readdirSync, readlinkSync, symlinkSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { splitZ } from "./git.js";
import { CACHE_FOLDERS, type Repository } from "./repository.js";

const LARGEST_SAVED_BYTES = 2 ** 20;
const MOST_SAVED_FILES = 200;
const MOST_COPIED = { files: 5_000, bytes: 200 * 2 ** 20 };
const LINKED_FOLDERS = ["node_modules", ".venv", "venv", "vendor"];
const SKIPPED_FOLDERS = [...CACHE_FOLDERS, ".autoloop", "target", "coverage"];

/** A wholly ignored folder is one entry, which ends in a slash. */
export async function listIgnored({ git }: Repository): Promise<string[]> {
  const entries = splitZ(
    await git.text(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]),
  );
  // Git lists both a folder that holds only ignored things, and those things.
  return entries.filter((entry, at) => !(entry.endsWith("/") && entries[at + 1]?.startsWith(entry)));
}

const copy = (from: string, to: string) =>
  cpSync(from, to, {
    recursive: true,
    force: false,
    preserveTimestamps: true,
    verbatimSymlinks: true,
    mode: constants.COPYFILE_FICLONE,
  });

/** Copies small ones such as `.env` to a private folder, out of reach of `git clean -x` and out of the repository. */
export async function saveIgnored(repository: Repository, folder: string): Promise<void> {
  const small = (await listIgnored(repository)).filter((path) => {
    const stats = lstatSync(join(repository.root, path), { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= LARGEST_SAVED_BYTES && !/^\.autoloop\/|\.(log|pyc|o)$/.test(path);
  });
  const shallowFirst = small.sort((a, b) => a.split("/").length - b.split("/").length);
  for (const path of shallowFirst.slice(0, MOST_SAVED_FILES)) {
    try {
      copy(join(repository.root, path), join(folder, path));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EACCES") throw error;
    }
  }
}

export function missingIgnored(root: string, folder: string): string[] {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .filter((path) => !existsSync(join(root, path)));
}

export function restoreIgnored(root: string, folder: string): string[] {
  const missing = missingIgnored(root, folder);
  for (const path of missing) copy(join(folder, path), join(root, path));
  return missing;
}

/**
 * Gives a scratch copy what its check needs. Dependencies are linked; all else is copied, so that a build in the
 * scratch copy cannot write into the user's own output folders.
 */
export async function lendIgnored(repository: Repository, scratch: string): Promise<void> {
  for (const entry of await listIgnored(repository)) {
    const path = entry.replace(/\/$/, "");
    const [from, to] = [join(repository.root, path), join(scratch, path)];
    if (existsSync(to) || !existsSync(from)) continue;
    if (basename(path) === "node_modules") linkPackages(from, to);
    else if (LINKED_FOLDERS.includes(basename(path))) link(from, to);
    else if (!path.split("/").some((part) => SKIPPED_FOLDERS.includes(part)) && isSmall(from)) copy(from, to);
  }
}

function link(target: string, path: string): void {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

/** Package by package, so that a workspace's relative link leads to the scratch copy's code and not the user's. */
function linkPackages(from: string, to: string): void {
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, path] = [join(from, entry.name), join(to, entry.name)];
    if (entry.isSymbolicLink()) link(readlinkSync(source), path);
    else if (entry.isDirectory() && /^(@|\.bin$)/.test(entry.name)) linkPackages(source, path);
    else if (!/^\.(cache|vite)/.test(entry.name)) link(source, path);
  }
}

/** Also false for a socket, a pipe or anything unreadable, which cannot be copied. */
function isSmall(start: string): boolean {
  const queue = [start];
  let bytes = 0;
  try {
    for (const path of queue) {
      const stats = lstatSync(path);
      if (stats.isDirectory()) for (const name of readdirSync(path)) queue.push(join(path, name));
      else if (!stats.isFile() && !stats.isSymbolicLink()) return false;
      bytes += stats.size;
      if (bytes > MOST_COPIED.bytes || queue.length > MOST_COPIED.files) return false;
    }
  } catch {
    return false;
  }
  return true;
}
