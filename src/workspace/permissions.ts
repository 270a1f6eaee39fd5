/** Git writes a file afresh, for anyone to read. These let a private one stay so. */
import { chmodSync, lstatSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { orElse, readOrEmpty } from "../host/files.js";

export const withFolders = (path: string): string[] => (path === "." ? [] : [...withFolders(dirname(path)), path]);

/** `record` remembers those of what `rewrite` deletes, until another brings it back. */
export async function keepingPermissions(
  root: string,
  paths: string[],
  record: string,
  rewrite: () => Promise<unknown>,
) {
  const present = () =>
    [...new Set(paths.flatMap(withFolders))].flatMap((path) => {
      const stats = orElse(null, () => lstatSync(join(root, path)));
      if (!stats || stats.isSymbolicLink()) return [];
      return [{ path: stats.isDirectory() ? `${path}/` : path, mode: stats.mode & 0o7777 }];
    });
  const known = new Map<string, number>(orElse([], () => JSON.parse(readOrEmpty(record))));
  for (const { path, mode } of present()) known.set(path, mode);
  writeFileSync(record, JSON.stringify([...known]));
  await rewrite();
  for (const { path, mode } of present()) {
    const old = known.get(path) ?? mode;
    // Whether it is executable is the checkpoint's to say.
    const kept = mode & 0o100 ? (old & 0o100 ? old : old | ((old & 0o444) >> 2)) : old & ~0o111;
    if (kept !== mode) chmodSync(join(root, path), kept);
  }
}
