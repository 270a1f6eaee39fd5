/** A rule names a folder of the hub's machine. Another machine knows that by its project. */
import { realpathSync } from "node:fs";
import { relative } from "node:path";
import { Remote } from "../../workspace/remote.js";
import { findCheckout } from "../../workspace/repository.js";
import type { Posting } from "../job.js";
import type { Rules } from "../rules/rules.js";

export type Folder = NonNullable<Posting["folder"]>;

/** By `cwd`. It leaves out a folder that is not here, or is in no clone with a remote. */
export async function foldersOf({ rules }: Rules, env: NodeJS.ProcessEnv): Promise<Map<string, Folder>> {
  const folders = new Map<string, Folder>();
  for (const cwd of new Set(rules.map((rule) => rule.cwd))) {
    const folder = await folderAt(cwd, env).catch(() => null);
    if (folder) folders.set(cwd, folder);
  }
  return folders;
}

async function folderAt(cwd: string, env: NodeJS.ProcessEnv): Promise<Folder | null> {
  const dir = realpathSync(cwd);
  const checkout = await findCheckout(dir, env);
  const remote = checkout && (await Remote.of(checkout));
  return remote && { project: remote.project, root: checkout.root, within: relative(checkout.root, dir) };
}
