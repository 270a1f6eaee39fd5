/** Git writes a file afresh, for anyone to read. These let a private one stay so. */
import { chmodSync, lstatSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { orElse, replaceFile } from "../host/files.js";

export const withFolders = (path: string): string[] => (path === "." ? [] : [...withFolders(dirname(path)), path]);

const modesOf = (root: string, paths: string[]) =>
  [...new Set(paths.flatMap(withFolders))].flatMap((path) => {
    const stats = orElse(null, () => lstatSync(join(root, path)));
    if (!stats || stats.isSymbolicLink()) return [];
    return [[stats.isDirectory() ? `${path}/` : path, stats.mode & 0o7777] as const];
  });

/** `record` is a file that remembers them, for what is deleted and later brought back. */
export function notePermissions(root: string, paths: string[], record: string): Map<string, number> {
  const earlier = orElse([], () => JSON.parse(readFileSync(record, "utf8")));
  const known = new Map<string, number>([...earlier, ...modesOf(root, paths)]);
  replaceFile(record, JSON.stringify([...known]));
  return known;
}

export async function keepingPermissions(
  root: string,
  paths: string[],
  record: string,
  rewrite: () => Promise<unknown>,
) {
  const known = notePermissions(root, paths, record);
  await rewrite();
  for (const [path, mode] of modesOf(root, paths)) {
    const old = known.get(path) ?? mode;
    // Whether it is executable is the checkpoint's to say.
    const kept = mode & 0o100 ? (old & 0o100 ? old : old | ((old & 0o444) >> 2)) : old & ~0o111;
    if (kept !== mode) chmodSync(join(root, path), kept);
  }
}
