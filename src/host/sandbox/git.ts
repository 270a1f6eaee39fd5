/** A confined command can commit, but cannot change what git will run later, outside the sandbox. */

import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { orElse, readOrEmpty } from "../files.js";
import { homeDir, privateDir } from "../home.js";
import { isWithin, upwards } from "../path.js";
import { allow, type Rule } from "./policy.js";

const textOf = (file: string) => orElse("", () => readOrEmpty(file)).trimEnd();

/** `root` is the top of a working tree. */
export function gitRules(root: string, env: NodeJS.ProcessEnv): Rule[] {
  const pointer = pointerIn(root);
  const gitDir = resolve(root, pointer ?? ".git");
  const common = resolve(gitDir, textOf(join(gitDir, "commondir")));
  if (!existsSync(join(gitDir, "HEAD")) || !existsSync(join(common, "objects"))) return [];
  const submodules = [...new Set([common, gitDir])].flatMap((dir) => repositoriesIn(join(dir, "modules")));
  const config = textOf(join(common, "config"));
  const ofEach = ["config", "hooks", "commondir", ...(/worktreeconfig/i.test(config) ? ["config.worktree"] : [])];
  const present = [
    // Other worktrees' entries point at their config. The engine may add the first at any time.
    ...[common, ...submodules].map((dir) => join(dir, "worktrees")),
    ...["gitdir", "autoloop-ready", "autoloop-provided"].map((name) => join(gitDir, name)),
  ].filter((path) => existsSync(path));
  return [
    ...allow("write", [common, gitDir]),
    ...allow("read", [
      ...[common, ...submodules].flatMap((dir) => ofEach.map((name) => join(dir, name))),
      // A linked worktree has no config or hooks of its own.
      ...ofEach.slice(2).map((name) => join(gitDir, name)),
      ...present,
      ...pointersUnder(root),
      ...namedByConfig(root, config, env),
    ]),
    ...submodules.map((dir) => withoutWorktree(join(dir, "config"), env)),
  ];
}

/**
 * `git submodule update` writes `core.worktree` anew wherever that is set, and dies if it cannot. A submodule's `.git`
 * file says as much, so commands see a copy of its config without that line.
 */
function withoutWorktree(path: string, env: NodeJS.ProcessEnv): Rule {
  const text = textOf(path).replace(/\n\s*worktree = .*/, "");
  const name = process.getBuiltinModule("node:crypto").hash("sha256", text);
  const standIn = join(privateDir(join(homeDir(env), "submodules")), name);
  if (textOf(standIn) !== text) writeFileSync(standIn, text, { mode: 0o600 });
  return { path, access: "read", standIn };
}

/** The top of the working tree that `dir` is in. A repository of dotfiles does not make a project of the whole home. */
export function checkoutAround(dir: string, userHome: string): string | null {
  const folders = upwards(dir);
  const end = folders.findIndex((at) => at === "/" || (at === userHome && at !== dir));
  return folders.slice(0, end).find((at) => existsSync(join(at, ".git"))) ?? null;
}

const pointerIn = (root: string) => /^gitdir: (.+)/s.exec(textOf(join(root, ".git")))?.[1];

/** The `.git` files of a linked worktree and of submodules, and the guarded part of a submodule that has a folder. */
function pointersUnder(root: string, depth = 0): string[] {
  const paths = [...textOf(join(root, ".gitmodules")).matchAll(/^\s*path\s*=\s*(.+?)\s*$/gm)];
  const inner = paths.map(([, path = ""]) => join(root, path)).filter((path) => path !== root && isWithin(root, path));
  const own = pointerIn(root) ? [".git"] : existsSync(join(root, ".git/config")) ? [".git/config", ".git/hooks"] : [];
  return [
    ...own.map((name) => join(root, name)),
    ...(depth < 4 ? inner.flatMap((path) => pointersUnder(path, depth + 1)) : []),
  ];
}

/** A submodule's name may have slashes. */
function repositoriesIn(dir: string): string[] {
  if (!existsSync(dir)) return [];
  if (existsSync(join(dir, "HEAD"))) return [dir, ...repositoriesIn(join(dir, "modules"))];
  const entries = orElse([], () => readdirSync(dir, { withFileTypes: true }));
  return entries.flatMap((entry) => (entry.isDirectory() ? repositoriesIn(join(dir, entry.name)) : []));
}

const named = new Map<string, { config: string; paths: string[] }>();

/** A folder of hooks elsewhere, and included files. Git is asked once for each state of the repository's config. */
function namedByConfig(root: string, config: string, env: NodeJS.ProcessEnv): string[] {
  const known = named.get(root);
  if (known?.config === config) return known.paths;
  const args = ["config", "-z", "--show-origin", "--type=path", "--get-regexp", "^(core.hookspath|include.*\\.path)$"];
  const { stdout } = spawnSync("git", args, { cwd: root, env, encoding: "utf8" });
  const paths = [...(stdout ?? "").matchAll(/file:([^\0]*)\0([^\n]*)\n([^\0]+)\0/g)].map(
    ([, file = "", key, path = ""]) => resolve(root, key === "core.hookspath" ? "" : dirname(file), path),
  );
  // Hooks that lie at the top cannot be told from the work.
  named.set(root, { config, paths: paths.filter((path) => !isWithin(path, root)) });
  return namedByConfig(root, config, env);
}
