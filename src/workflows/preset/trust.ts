/** Cloning a repository must not be enough to turn an agent's permission checks off. */
import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import { argsWithoutBypass, bypassesPermissions, lineWithoutBypass } from "../../agents/bypass.js";
import { Git } from "../../workspace/git.js";
import { userConfigDir, type Where } from "./find.js";
import { type Entry, type Warning, warningAt } from "./toml.js";

export const isInside = (folder: string, path: string) => !/^\.\.(\/|$)/.test(relative(folder, path));

function isTracked(file: string, { root, env }: Where): boolean {
  if (isInside(userConfigDir(env), file) || !existsSync(join(root, ".git"))) return false;
  const [top, real] = [realpathSync(root), realpathSync(file)];
  if (!isInside(top, real)) return false;
  const args = ["ls-files", "--recurse-submodules", "--", `:(icase,literal)${relative(top, real)}`];
  const { status, stdout } = spawnSync("git", args, { cwd: top, env: Git.at(top, env).env, encoding: "utf8" });
  return status !== 0 || stdout !== "";
}

/** A command, its arguments or `trust_all_tools`, less any bypass that a tracked file asks for. */
export function trusted<T extends Entry<string | string[] | boolean | undefined> | undefined>(
  entry: T,
  where: Where,
  warnings: Warning[],
): T {
  if (!entry?.value || !entry.source.file) return entry;
  const { key, value, source } = entry;
  const bypasses = value === true || bypassesPermissions({ command: "", args: [value].flat() });
  if (!bypasses || !isTracked(source.file as string, where)) return entry;
  const allow = `To allow it, pass the flag with --agent-arg, or set backend.trust_all_tools = true in ${join(userConfigDir(where.env), "config.toml")}.`;
  const message = `${key} would turn permission checks off. That part is dropped, as the repository tracks this file. ${allow}`;
  warnings.push(warningAt(entry, "bypass-dropped", message));
  const kept = value === true ? undefined : Array.isArray(value) ? argsWithoutBypass(value) : lineWithoutBypass(value);
  return { ...entry, value: kept };
}
