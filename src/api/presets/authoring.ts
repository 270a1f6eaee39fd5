/** Writing settings and presets. */

import { appendFileSync, existsSync, globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { readEditedOrEmpty, skimEdited } from "../../host/edited.js";
import { badInput } from "../../host/errors.js";
import { isFile, replaceFile } from "../../host/files.js";
import { packageFile } from "../../host/package.js";
import { didYouMean } from "../../host/suggest.js";
import { findPreset, listPresets, requirePreset, userConfigDir, type Where } from "../../workflows/preset/find.js";
import { inspectPreset } from "../../workflows/preset/inspect.js";
import { checkSetting, configPaths } from "../../workflows/preset/layers.js";
import { located, readToml } from "../../workflows/preset/toml.js";
import { withKey } from "../../workflows/toml-edit.js";
import { warnerOf } from "../drive/listener.js";
import { type PlaceOptions, personsPlace, type WatchOptions } from "../drive/options.js";
import { whereOf } from "./where.js";

export type InitOptions = WatchOptions & {
  /** The project's folder, which is made if need be. */
  dir?: string;
  /** Write a preset of this name to `presets/`, in place of the project's settings. */
  preset?: string;
  /** The same, as this one file. */
  singleFile?: string;
};

export type Written = { file: string; created: boolean };

const template = (...path: string[]) => packageFile("templates", "init", ...path);

/** Writes starter files. One that exists is kept. */
export async function init({ dir: given = ".", preset, singleFile, ...options }: InitOptions = {}): Promise<Written[]> {
  const place = personsPlace(options, "init");
  const dir = resolve(place.dir, given);
  if (isFile(dir)) throw badInput("no_folder", `${given} is not a folder.`, "Name the project's folder.");
  if (preset !== undefined && singleFile !== undefined)
    throw badInput("bad_usage", "--preset and --single-file each write a preset.", "Leave one out.");
  if (singleFile !== undefined) {
    if (!/[^/]\.toml$/.test(singleFile))
      throw badInput("bad_value", `--single-file cannot be "${singleFile}".`, "Give a name that ends in .toml.");
    return [copyNew(template("single-file.toml"), resolve(dir, singleFile))];
  }
  if (preset === undefined) return [copyNew(template("autoloops.toml"), join(dir, "autoloops.toml")), ignoreState(dir)];
  const folder = join(dir, "presets", requireName(preset));
  if (isBundled(preset, await whereOf(place)))
    warnerOf(options)(`\`run ${preset}\` means the bundled preset. Run yours by its path, or in a chain.`);
  return globSync("**/*.*", { cwd: template("preset") })
    .sort()
    .map((path) => copyNew(template("preset", path), join(folder, path)));
}

function copyNew(from: string, file: string): Written {
  const created = !existsSync(file);
  mkdirSync(dirname(file), { recursive: true });
  // Not a copy, which would take along the mode of a read-only install.
  if (created) writeFileSync(file, readFileSync(from), { flag: "wx" });
  return { file, created };
}

function ignoreState(dir: string): Written {
  const file = join(dir, ".gitignore");
  // Writing to a pipe would wait for ever.
  if (existsSync(file) && !isFile(file)) throw badInput("bad_config", `${file} is not a file.`, "Move it aside.");
  const text = skimEdited(file);
  const created = !/^\/?\.autoloop\/?\*?\s*$/m.test(text);
  const end = text.includes("\r\n") ? "\r\n" : "\n";
  if (created) appendFileSync(file, `${/[^\n]$/.test(text) ? end : ""}.autoloop/${end}`);
  return { file, created };
}

function requireName(name: string): string {
  if (/^[\p{L}\p{N}][\p{L}\p{N}._-]{0,63}$/u.test(name)) return name;
  throw badInput(
    "bad_value",
    `A preset cannot be named "${name}".`,
    "Use up to 64 letters, digits, dashes and underscores.",
  );
}

const isBundled = (name: string, where: Where) => findPreset(name, where, "run")?.origin === "bundled";

export type ConfigTarget = WatchOptions & {
  scope: "user" | "repo";
  /** With none, the user's settings for every preset. */
  preset?: string;
};

/** Sets dotted keys in an override file, and removes those that are `undefined`. `changed` names those that were otherwise. */
export async function changeConfig(
  values: Record<string, unknown>,
  target: ConfigTarget,
): Promise<{ file: string; changed: string[] }> {
  const file = fileOf(target, await whereOf(personsPlace(target, "config")));
  let text = readEditedOrEmpty(file);
  // Its syntax must be sound. A bad value may be just what is being put right.
  readToml(file, "", text);
  const changed: string[] = [];
  for (const [given, value] of Object.entries(values)) {
    const key = given.toLowerCase();
    if (value !== undefined) checkSetting(key, value);
    const next = withKey(text, key, typed(value));
    if (next !== text) changed.push(key);
    text = next;
  }
  if (changed.length > 0) {
    mkdirSync(dirname(file), { recursive: true });
    replaceFile(file, text);
  }
  return { file, changed };
}

/** A command line has only text, and a person would not put quotes around 5 or true. */
function typed(value: unknown): unknown {
  if (value === "true" || value === "false") return value === "true";
  return typeof value === "string" && /^\d[\d.]{0,14}$/.test(value) && String(Number(value)) === value
    ? Number(value)
    : value;
}

function fileOf(target: ConfigTarget, where: Where): string {
  const { scope, preset } = target;
  if (preset === undefined) {
    if (scope === "user") return configPaths(null, where).user;
    throw badInput(
      "bad_usage",
      "--repo overrides one preset.",
      "Name it with --preset, or edit the project's autoloops.toml.",
    );
  }
  const ref = findPreset(preset, where, "run");
  const paths = configPaths(ref?.name ?? requireName(preset), where);
  const names = listPresets(where).map(({ name }) => name);
  if (!ref)
    warnerOf(target)(
      `There is no preset "${preset}" here. ${didYouMean(preset, names, "The override is for any of that name.")}`,
    );
  return (scope === "user" ? paths.userOverride : paths.repoOverride) as string;
}

/** Installs a single-file preset as one of the user's own, if it loads with no warning. */
export async function promotePreset(
  file: string,
  name: string,
  options: PlaceOptions & { force?: boolean } = {},
): Promise<{ name: string; file: string }> {
  const where = await whereOf(personsPlace(options, "preset promote"));
  const source = resolve(where.dir, file);
  if (!file.endsWith(".toml") || !isFile(source))
    throw badInput(
      "no_file",
      `There is no TOML file ${file}.`,
      "Name a single-file preset; `autoloop init --single-file F` writes one.",
    );
  const [warning] = inspectPreset(requirePreset(source, where, "run"), where, { noDefaultProfiles: true }).warnings;
  if (warning) throw badInput("bad_preset", located(warning), "Put that right, then promote it.");
  if (isBundled(requireName(name), where))
    throw badInput(
      "name_taken",
      `${name} is a bundled preset, which \`run\` would take first.`,
      "Choose another name.",
    );
  const folder = join(userConfigDir(where.env), "presets", name);
  if (existsSync(folder) || (existsSync(`${folder}.toml`) && !options.force)) {
    const next = existsSync(folder) ? "Choose another name." : "Choose another name, or replace it with --force.";
    throw badInput("name_taken", `You have a preset named ${name} already.`, next);
  }
  mkdirSync(dirname(folder), { recursive: true });
  replaceFile(`${folder}.toml`, readEditedOrEmpty(source));
  return { name, file: `${folder}.toml` };
}
