/** The files that git ignores, which no checkpoint covers. */
import { constants, cpSync, existsSync, lstatSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { splitZ } from "./git.js";
import type { Repository } from "./repository.js";

const LARGEST_SAVED_BYTES = 2 ** 20;
const MOST_SAVED_FILES = 200;

/** A wholly ignored folder is one entry, which ends in a slash. */
export async function listIgnored({ git }: Repository): Promise<string[]> {
  const entries = splitZ(
    await git.text(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]),
  );
  // Git lists both a folder that holds only ignored things, and those things.
  return entries.filter((entry, at) => !(entry.endsWith("/") && entries[at + 1]?.startsWith(entry)));
}

export const copy = (from: string, to: string) =>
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
