/** Where presets are. Listing them must be quick, so nothing here parses one. */

import { basename, dirname, join, resolve } from "node:path";
import { oneLine } from "../../core/format.js";
import { skimEdited } from "../../host/edited.js";
import { badInput } from "../../host/errors.js";
import { isFile, namesIn } from "../../host/files.js";
import { userHome } from "../../host/home.js";
import { packageFile } from "../../host/package.js";
import { didYouMean } from "../../host/suggest.js";

/** The folder that a command runs in, and the top of its checkout. */
export type Where = { dir: string; root: string; env: NodeJS.ProcessEnv };

export type PresetRef = {
  name: string;
  dir: string;
  /** The file that holds its settings. */
  file: string;
  isSingleFile: boolean;
  origin: "bundled" | "user" | "project";
};

type Order = "run" | "step";

export const CONFIG_FILE = "autoloops.toml";

export const configHome = (env: NodeJS.ProcessEnv) => resolve(env.XDG_CONFIG_HOME || join(userHome(env), ".config"));

export const userConfigDir = (env: NodeJS.ProcessEnv) => join(configHome(env), "autoloop");

/** The variable may name the folder of presets, or the folder that holds it. */
function bundleDir({ AUTOLOOPS_BUNDLE_ROOT: moved }: NodeJS.ProcessEnv): string {
  if (!moved) return packageFile("presets");
  return namesIn(moved).includes("presets") ? resolve(moved, "presets") : resolve(moved);
}

/** A project cannot replace a bundled preset that is run by name. The steps of its chains are its own affair. */
function shelves({ dir, root, env }: Where, order: Order): [PresetRef["origin"], string][] {
  const [bundled, user] = [bundleDir(env), join(userConfigDir(env), "presets")];
  const local = [...new Set(order === "run" ? [dir, root] : [root, dir])].map((folder) => join(folder, "presets"));
  const folders = order === "run" ? [bundled, ...local, user] : [...local, user, bundled];
  return folders.map((folder) => [folder === bundled ? "bundled" : folder === user ? "user" : "project", folder]);
}

function inFolder(dir: string, origin: PresetRef["origin"]): PresetRef | null {
  const file = [CONFIG_FILE, "autoloops.conf"].map((name) => join(dir, name)).find(isFile);
  return file ? { name: basename(dir), dir, file, isSingleFile: false, origin } : null;
}

function inFile(file: string, origin: PresetRef["origin"]): PresetRef | null {
  if (!/\.toml$/i.test(file) || !isFile(file)) return null;
  if (basename(file) === CONFIG_FILE) return inFolder(dirname(file), origin);
  return { name: basename(file).slice(0, -".toml".length), dir: dirname(file), file, isSingleFile: true, origin };
}

export function findPreset(nameOrPath: string, where: Where, order: Order): PresetRef | null {
  if (nameOrPath.trim() === "") return null;
  const path = resolve(where.dir, nameOrPath);
  const named = /\/|^\.\.?$/.test(nameOrPath) ? [] : shelves(where, order);
  const found = [
    inFolder(path, "project"),
    inFile(path, "project"),
    ...named.map(([origin, folder]) => inFolder(join(folder, nameOrPath), origin)),
    ...named.map(([origin, folder]) => inFile(join(folder, `${nameOrPath}.toml`), origin)),
  ];
  return found.find(Boolean) ?? null;
}

export function requirePreset(nameOrPath: string, where: Where, order: Order): PresetRef {
  const ref = findPreset(nameOrPath, where, order);
  if (ref) return ref;
  const names = listPresets(where).map(({ name }) => name);
  const next = /\/|\.toml$/i.test(nameOrPath)
    ? `Name a folder that holds ${CONFIG_FILE}, or a .toml file.`
    : didYouMean(nameOrPath, names, "`autoloop list` shows the presets.");
  throw badInput("unknown_preset", `There is no preset "${oneLine(nameOrPath, 200)}".`, next);
}

/** By name, each as `run` would find it. */
export function listPresets(where: Where): (PresetRef & { description: string })[] {
  const all = [inFolder, inFile].flatMap((read) =>
    shelves(where, "run").flatMap(([origin, folder]) =>
      namesIn(folder).flatMap((name) => read(join(folder, name), origin) ?? []),
    ),
  );
  return [...new Map(all.reverse().map((ref) => [ref.name, ref])).values()]
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map((ref) => ({ ...ref, description: oneLine(descriptionOf(ref), 200) }));
}

/** The first line of prose in its README or, for a single file, its opening comment. */
function descriptionOf({ dir, file, isSingleFile }: PresetRef): string {
  const text = skimEdited(isSingleFile ? file : join(dir, "README.md"));
  if (isSingleFile) return /^\s*#+(.*)/.exec(text)?.[1] ?? "";
  return text.split("\n").find((line) => /^\s*(?!#|<!--)\S/.test(line)) ?? "";
}
