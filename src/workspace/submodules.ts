/** A worktree's submodules are their files alone: the check can use them, and git goes on seeing the commit that is recorded. */
import { existsSync, lstatSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isFile, orElse, readOrEmpty } from "../host/files.js";
import { splitZ } from "./git.js";
import { copy } from "./ignored.js";
import { copyDependencies } from "./provide.js";
import type { Repository } from "./repository.js";

/** Returns the files that they track. */
export async function provideSubmodules(main: Repository, root: string): Promise<string[]> {
  const tracked: string[][] = [];
  for (const [, path = ""] of readOrEmpty(join(root, ".gitmodules")).matchAll(/^\s*path\s*=\s*(.+?)\s*$/gm)) {
    const isEmpty = existsSync(join(root, path)) && readdirSync(join(root, path)).length === 0;
    if (!isEmpty || !existsSync(join(main.root, path, ".git"))) continue;
    await copyDependencies(main.root, root, path);
    rmSync(join(root, path, ".git"), { recursive: true });
    const own = main.git.with({}, join(main.root, path));
    const names = splitZ(await own.text(["ls-files", "-z", "--recurse-submodules"], { allow: [128] }));
    tracked.push(names.map((name) => join(path, name)));
  }
  return tracked.flat();
}

const heldFile = ({ gitDir }: Repository) => join(gitDir, "autoloop-submodules");

/** No edit to these files can land, so from now on no check may rest on one. */
export function holdSubmodules(tree: Repository, files: string[]): void {
  const held = files.filter((path) => orElse(false, () => lstatSync(join(tree.root, path)).isFile()));
  if (held.length > 0) writeFileSync(heldFile(tree), held.join("\0"));
}

/** Puts back those that have been edited since, and returns their paths. */
export function restoreSubmodules(tree: Repository, checkout: string): string[] {
  const since = statSync(heldFile(tree), { throwIfNoEntry: false })?.mtimeMs;
  if (since === undefined) return [];
  const edited = splitZ(readOrEmpty(heldFile(tree))).filter((path) => {
    const [ours, theirs] = [join(tree.root, path), join(checkout, path)];
    const isIntact = () => lstatSync(ours).ctimeMs <= since || readFileSync(ours).equals(readFileSync(theirs));
    return !orElse(false, isIntact) && isFile(theirs);
  });
  for (const path of edited) {
    const ours = join(tree.root, path);
    rmSync(ours, { recursive: true, force: true });
    copy(join(checkout, path), ours);
    // Or a build would keep what it made of the edit.
    utimesSync(ours, new Date(), new Date());
  }
  return edited;
}
