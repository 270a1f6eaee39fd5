/** What ordinary work writes outside its workspace. */

import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { skimEdited } from "../edited.js";
import { badInput } from "../errors.js";
import { orElse } from "../files.js";
import { homeDir, userHome } from "../home.js";
import { allow, type Rule } from "./policy.js";

type Env = NodeJS.ProcessEnv;

/**
 * Caches under the user's home, by the files of a project that needs them. Folders of installed programs, such as
 * ~/.cargo/bin, are not among them.
 */
const CACHES: [RegExp, ...string[]][] = [
  [/^pnpm-/, process.platform === "darwin" ? "Library/pnpm/store" : ".local/share/pnpm/store"],
  [/^yarn\.lock$/, ".yarn/berry"],
  [/^bun(?:\.lock|fig)/, ".bun/install/cache"],
  [/^Cargo\.toml$/, ".cargo/registry", ".cargo/git"],
  [/^go\.(?:mod|work)$/, "go/pkg"],
  [/^(?:pom\.xml|deps\.edn|project\.clj)$/, ".m2/repository", ".m2/wrapper"],
  [/\.gradle(?:\.kts)?$/, ".gradle"],
  [/^(?:build\.sbt|ivy\.xml)$/, ".ivy2"],
  [/\.(?:[cf]sproj|slnx?)$/, ".nuget/packages"],
  [/^pubspec\.yaml$/, ".pub-cache"],
  [/^mix\.exs$/, ".hex"],
];

/** Variables that move a cache, with the part of their folder that is one. */
const MOVED = [
  ...["XDG_CACHE_HOME", "npm_config_cache", "NPM_CONFIG_CACHE", "YARN_CACHE_FOLDER", "PNPM_HOME/store"],
  ...["PIP_CACHE_DIR", "UV_CACHE_DIR", "CARGO_HOME/registry", "CARGO_HOME/git", "CARGO_TARGET_DIR"],
  ...["GOCACHE", "GOMODCACHE", "GOPATH/pkg", "GRADLE_USER_HOME", "CCACHE_DIR"],
];

const makeFolder = (path: string) =>
  existsSync(path) || orElse(null, () => mkdirSync(path, { recursive: true, mode: 0o700 }));

const entriesOf = (folder: string) => orElse([], () => readdirSync(folder, { withFileTypes: true }));

/** The names at the top of a project, and in its folders. */
const namesIn = (root: string) =>
  entriesOf(root)
    .flatMap((entry) =>
      entry.isDirectory() && !/^(?:\.|node_modules$)/.test(entry.name) ? entriesOf(join(root, entry.name)) : entry,
    )
    .map(({ name }) => name);

/** Temporary folders and package caches. Those that the project needs are made now, as they could not be from inside. */
export function scratchRules(root: string, env: Env): Rule[] {
  const [home, names] = [userHome(env), namesIn(root)];
  const ofTools = CACHES.flatMap(([file, ...paths]) =>
    names.some((name) => file.test(name)) ? paths : paths.filter((path) => existsSync(join(home, path))),
  );
  const caches = [".cache", ".npm", ...ofTools].map((path) => join(home, path));
  const moved = MOVED.flatMap((entry) => {
    const [name = "", part = ""] = entry.split("/");
    return isAbsolute(env[name] ?? "") ? join(env[name] ?? "", part) : [];
  });
  // It holds code that we run, so it must be there to be guarded before an agent can make it.
  const ownCache = join(env.XDG_CACHE_HOME || join(home, ".cache"), "autoloop");
  if (existsSync(home)) for (const path of [...caches, ...moved, ownCache]) makeFolder(path);
  const ofMacOs = process.platform === "darwin" ? ["/var/folders", join(home, "Library/Caches")] : [];
  const temporary = ["/tmp", "/var/tmp", env.TMPDIR ?? ""].filter((path) => isAbsolute(path) && path !== "/");
  const runLater = [
    ...[ownCache, join(home, ".gitconfig")],
    join(home, ".claude.json"),
    join(env.XDG_CONFIG_HOME || join(home, ".config"), "git"),
    ...["init.d", "init.gradle", "gradle.properties"].map((name) => join(home, ".gradle", name)),
  ];
  return [
    ...allow("write", [...temporary, ...ofMacOs, ...caches, ...moved]),
    ...allow(
      "read",
      runLater.filter((path) => existsSync(path)),
    ),
  ];
}

/** Among a CLI's state, what names commands for it to run: guarded even before it exists. */
const SETTINGS = [
  "settings.json",
  "settings.local.json",
  "config.toml",
  "hooks.json",
  "mcp-config.json",
  "hooks",
  "extensions",
];

/** Other settings, code and standing instructions, which the user's next session would load. */
const LOADED_LATER =
  /^(?:plugins?|agents?|commands?|skills|rules|prompts|tools?|policies|bin|local|packages|npm|git|node_modules|\.env|(?:\.claude|\.?config|models|opencode|package|trustedFolders)\.jsonc?)$|\.(?:md|toml|sh|py|[cm]?[jt]s)$/;

/** An agent keeps its conversations and renews its login, and leaves its settings as they are, but for a file that it lists. */
export function stateRules(paths: string[]): Rule[] {
  const guarded = paths.flatMap((path) => {
    if (path.endsWith(".json")) return [];
    makeFolder(path);
    const loaded = entriesOf(path).flatMap(({ name }) => (LOADED_LATER.test(name) ? name : []));
    return [...SETTINGS, ...loaded].map((name) => join(path, name));
  });
  return [...allow("read", guarded), ...allow("write", paths)];
}

export const writableFile = (env: Env) => join(homeDir(env), "config.json");

/** What a person has added. It is read at each start, from where no confined command can write. */
export function addedPaths(env: Env): string[] {
  const file = writableFile(env);
  const listed: unknown = orElse(null, () => JSON.parse(skimEdited(file) || "{}"))?.writable ?? [];
  const read = (paths: unknown, where: string) => {
    if (Array.isArray(paths) && paths.every((path) => typeof path === "string" && /^(?:~\/|\/)/.test(path)))
      return paths.map((path: string) => resolve(path.replace(/^~/, () => userHome(env))));
    throw badInput("bad_config", `${where} must list paths that start with / or ~/.`, "Fix or remove it.");
  };
  return [
    ...read(listed, `"writable" in ${file}`),
    ...read((env.AUTOLOOP_WRITABLE ?? "").split(":").filter(Boolean), "AUTOLOOP_WRITABLE"),
  ];
}
