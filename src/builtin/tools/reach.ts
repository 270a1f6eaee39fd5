/** File tools run in the engine's process, outside any sandbox, so this is all that confines them. */

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import { homeDir } from "../../host/home.js";
import { checkoutTop, isWithin, upwards } from "../../host/path.js";
import { followLinks, typedPath } from "../context/places.js";
import { aloopHomes } from "../home.js";
import type { ToolContext } from "../tool.js";

const isGitDir = (folder: string) => ["HEAD", "objects", "refs"].every((name) => existsSync(join(folder, name)));

/** The hooks and settings that git obeys here, wherever they are kept. */
function gitControls(dir: string, env: NodeJS.ProcessEnv): string[] {
  const root = checkoutTop(dir);
  const { stdout } = spawnSync("git", ["config", "--list", "--show-origin", "-z"], { cwd: root, env, timeout: 10_000 });
  const from = (folder: string, path: string) => typedPath(path, resolve(root, folder), env);
  const entries = String(stdout ?? "").matchAll(/(?:file:([^\0]*)|[^\0]*)\0([^\0\n]*)\n?([^\0]*)\0/g);
  const named = [...entries].flatMap(([, file = ".git/config", key = "", value = ""]) => [
    file,
    ...(key === "core.hookspath" ? [value] : []),
    // An included file counts even before it exists.
    ...(/^include(if\..*)?\.path$/.test(key) ? [from(dirname(file), value)] : []),
  ]);
  const usual = [".git/hooks", "~/.gitconfig", join(env.XDG_CONFIG_HOME || "~/.config", "git")];
  return [...new Set([...usual, ...named])]
    .map((path) => followLinks(from(".", path)))
    .filter((path) => !isWithin(path, followLinks(dir)));
}

export class Reach {
  readonly #env: NodeJS.ProcessEnv;
  readonly #skillFolders: string[];
  #gitControls: string[] | undefined;

  constructor(env: NodeJS.ProcessEnv, skillFolders: string[]) {
    this.#env = env;
    this.#skillFolders = skillFolders.map((folder) => followLinks(folder));
  }

  /** The real path, if it may be read. */
  toRead(path: string, context: ToolContext): string {
    const real = followLinks(typedPath(path, context.dir, this.#env));
    if (this.mayRead(context)(real)) return real;
    throw this.#outside(path, real, context.roots.read);
  }

  /** A test of real paths, for the many that a search finds. */
  mayRead({ roots, spillDir }: ToolContext): (real: string) => boolean {
    return this.#judge([...roots.read, ...roots.write, spillDir, ...this.#skillFolders]);
  }

  /** The real path, if it may be written. */
  toWrite(path: string, context: ToolContext): string {
    const real = followLinks(typedPath(path, context.dir, this.#env));
    if (!this.#judge(context.roots.write)(real)) throw this.#outside(path, real, context.roots.write);
    this.#gitControls ??= gitControls(context.dir, context.env);
    const names = [real, resolve(context.dir, path)].flatMap((each) => each.toLowerCase().split(sep));
    if (names.includes(".git") || upwards(real).some(isGitDir) || this.#gitControls.some((own) => isWithin(own, real)))
      throw new Error(`${path} belongs to git, whose hooks and settings run programs. File tools never write there.`);
    return real;
  }

  /** A root that merely contains a folder of keys and settings, as the home folder does, does not open it. */
  #judge(roots: string[]): (real: string) => boolean {
    const closed = [homeDir(this.#env), ...aloopHomes(this.#env)].map((folder) => followLinks(folder));
    const open = roots.map((root) => followLinks(root));
    return (real) =>
      open.some(
        (root) => isWithin(root, real) && closed.every((folder) => !isWithin(folder, real) || isWithin(folder, root)),
      );
  }

  #outside(path: string, real: string, roots: string[]): Error {
    if (roots.some((root) => isWithin(followLinks(root), real)))
      return new Error(`${path} is among the agent's own keys and settings, which file tools leave alone.`);
    const where = path === real ? path : `${path} (${real})`;
    return new Error(`${where} is outside the workspace. This tool may use: ${roots.join(", ") || "no folder"}.`);
  }
}
