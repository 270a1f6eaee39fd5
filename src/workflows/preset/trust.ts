/** Cloning a repository must not be enough to turn an agent's permission checks off. */

import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { argsWithoutBypass, lineWithoutBypass } from "../../agents/bypass.js";
import { isWithin } from "../../host/path.js";
import { Git } from "../../workspace/git.js";
import { userConfigDir, type Where } from "./find.js";
import { configPaths } from "./layers.js";
import { type Entry, type Warning, warningAt } from "./toml.js";

function isTracked(file: string, { root, env }: Where): boolean {
  if (isWithin(userConfigDir(env), resolve(file)) || !existsSync(join(root, ".git"))) return false;
  const [top, real] = [realpathSync(root), realpathSync(file)];
  if (!isWithin(top, real)) return false;
  const args = ["ls-files", "--recurse-submodules", "--", `:(icase,literal)${relative(top, real)}`];
  const { status, stdout } = spawnSync("git", args, { cwd: top, env: Git.at(top, env).env, encoding: "utf8" });
  return status !== 0 || stdout !== "";
}

/** What is left of an entry once it turns no checks off; undefined if nothing is. */
function harmless({ key, value }: Entry): unknown {
  if (/trust_all_tools$/.test(key)) return value ? undefined : value;
  if (/sandbox$/.test(key)) return value === "off" ? undefined : value;
  if (/args$/.test(key) && Array.isArray(value)) return argsWithoutBypass(value);
  return /command$/.test(key) && typeof value === "string" ? lineWithoutBypass(value) : value;
}

/** One of an agent's settings, less any bypass if a tracked file holds it. */
export function trusted(entry: Entry, where: Where, warnings: Warning[]): Entry {
  const [value, { file }] = [harmless(entry), entry.source];
  if (!file || isDeepStrictEqual(value, entry.value) || !isTracked(file, where)) return entry;
  const allow = /sandbox$/.test(entry.key)
    ? "pass --sandbox off"
    : `pass the flag with --agent-arg, or set backend.trust_all_tools = true in ${configPaths(null, where).user}`;
  const message = `${entry.key} would turn permission checks off. That is dropped, as the repository tracks this file. To allow it, ${allow}.`;
  warnings.push(warningAt(entry, "bypass-dropped", message));
  return { ...entry, value };
}

/** A setting that is dropped whole leaves a lower layer's in force. */
export function allTrusted<T extends Record<string, Entry>>(entries: T, where: Where, warnings: Warning[]): T {
  const kept = Object.entries(entries).flatMap(([name, entry]) => {
    const safe = trusted(entry, where, warnings);
    return safe === entry || safe.value !== undefined ? [[name, safe]] : [];
  });
  return Object.fromEntries(kept);
}
