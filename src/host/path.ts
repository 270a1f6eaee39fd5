import { accessSync, constants, existsSync, statSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";

/** Where a shell would find the program. A name with a slash is taken relative to `dir`. */
export function findProgram(name: string, env: NodeJS.ProcessEnv, dir = "."): string | null {
  const folders = name.includes("/") ? [""] : (env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(dir, folder, name)).find(isExecutable) ?? null;
}

function isExecutable(file: string): boolean {
  try {
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** The path itself, then each folder above it, as far as `top`. */
export const upwards = (path: string, top?: string): string[] =>
  path === top || path === dirname(path) ? [path] : [path, ...upwards(dirname(path), top)];

/** The file of this name that is nearest to `dir`, looking no higher than `top`. */
export const nearestFile = (name: string, dir: string, top: string) =>
  upwards(dir, top)
    .map((folder) => join(folder, name))
    .find(existsSync);

/** Found without starting git. Outside a checkout it is `dir`. */
export const checkoutTop = (dir: string) => upwards(dir).find((folder) => existsSync(join(folder, ".git"))) ?? dir;

/** Both are absolute, with no `..` in them. */
export const isWithin = (folder: string, path: string) => path === folder || path.startsWith(join(folder, "/"));
