/** What a confined command may do with each path, in terms that both operating systems' sandboxes can keep. */

import { existsSync, lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { orElse } from "../files.js";
import { isWithin } from "../path.js";

export type Access = "write" | "read" | "none";

/** It holds for a path and all under it, up to a rule for a deeper path. What no rule covers can be read. */
export type Rule = {
  path: string;
  access: Access;
  /** A file that is read in its place, where the system can do that. */
  standIn?: string;
};

export type Policy = {
  /** Real paths that exist, outermost first. Each changes something. */
  rules: Rule[];
  /** Writable folders that must keep their names, or what is guarded in them could be swapped. Innermost first. */
  pinned: string[];
  /** Guarded paths that do not exist, and must not come to. */
  absent: string[];
};

export const allow = (access: Access, paths: string[]): Rule[] => paths.map((path) => ({ path, access }));

const accessTo = (rules: Rule[], path: string): Access =>
  rules.findLast((rule) => isWithin(rule.path, path))?.access ?? "read";

/** Links are followed as far as the path exists. */
export function realPath(given: string): string {
  const path = resolve(given);
  return (
    (existsSync(path) && orElse(path, () => realpathSync.native(path))) || join(realPath(dirname(path)), basename(path))
  );
}

/** It is the user's, and must not be taken for something that a command has made. */
const isBrokenLink = (path: string) =>
  orElse(undefined, () => lstatSync(path, { throwIfNoEntry: false })) !== undefined;

/** Of two rules for one path, the later holds. */
export function policyOf(wanted: Rule[]): Policy {
  const byPath = new Map(wanted.map((rule) => [realPath(rule.path), rule]));
  const [rules, absent]: [Rule[], string[]] = [[], []];
  const pinned = new Set<string>();
  for (const [path, rule] of [...byPath].sort(([a], [b]) => a.length - b.length)) {
    const [{ access }, around] = [rule, accessTo(rules, path)];
    if (access === around) continue;
    if (existsSync(path)) rules.push({ ...rule, path });
    else if (around === "write" && access === "read" && !isBrokenLink(path)) absent.push(path);
    else continue;
    if (access === "write") continue;
    for (let folder = dirname(path); folder !== "/"; folder = dirname(folder))
      if (accessTo(rules, dirname(folder)) === "write" && existsSync(folder)) pinned.add(folder);
  }
  return { rules, absent, pinned: [...pinned].sort((a, b) => b.length - a.length) };
}
