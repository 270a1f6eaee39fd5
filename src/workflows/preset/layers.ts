/** A preset's settings from every file and option that has a say. The later layer wins, key by key. */

import { existsSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { badInput } from "../../host/errors.js";
import { nearestFile } from "../../host/path.js";
import type { Settings } from "../values.js";
import { CONFIG_FILE, type PresetRef, userConfigDir, type Where } from "./find.js";
import { KEY_SCHEMAS, KEYS, type Key, type Value } from "./keys.js";
import {
  type Entries,
  type Entry,
  entriesOf,
  optionSource,
  readEntries,
  readToml,
  suggestion,
  type Warning,
  warningAt,
} from "./toml.js";

export type Layer = Entries<typeof KEY_SCHEMAS>;

export type Tables = { [name: string]: unknown };

const ALL_KEYS = Object.keys(KEYS) as Key[];

/** `[stage]` holds settings, and `[[stage]]` does not. */
export const isTopology = ({ key }: Entry) => /^(?:name|completion|stage|(?:role|gate|handoff)(?:\..*)?)$/i.test(key);

export const isHook = ({ key }: Entry) => /^hook(?:\.|$)/i.test(key);

const isSetting = (entry: Entry) => !isTopology(entry) && !isHook(entry);

export class Config {
  readonly entries: Layer;

  constructor(layers: Layer[]) {
    this.entries = Object.assign({}, ...layers);
  }

  /** Undefined unless a layer sets it. */
  given<K extends Key>(key: K): Value<K> | undefined {
    return this.entries[key]?.value as Value<K> | undefined;
  }

  get<K extends Key>(key: K) {
    return (this.given(key) ?? KEYS[key].default) as Value<K> | Extract<(typeof KEYS)[K]["default"], undefined>;
  }

  /** What it sets of the settings that goals and plans have too. */
  settings(): Settings {
    const given = ALL_KEYS.flatMap((key) => {
      const [name, value] = [KEYS[key].setting, this.given(key)];
      return name && value !== undefined ? [[name, value]] : [];
    });
    const check = [...(this.given("acceptance.verify_cmds") ?? []), ...(this.given("acceptance.verify_cmd") ?? [])];
    return { ...Object.fromEntries(given), ...(check.length > 0 && { check }) };
  }

  tables(): Tables {
    const top: Tables = {};
    for (const key of ALL_KEYS) {
      const names = key.split(".");
      let table = top;
      for (const name of names.slice(0, -1)) {
        table[name] ??= {};
        table = table[name] as Tables;
      }
      table[names.at(-1) as string] = this.get(key) ?? "";
    }
    return top;
  }
}

export function layerOf(entries: Entry[], warnings: Warning[]): Layer {
  const layer = readEntries(KEY_SCHEMAS, entries, warnings);
  for (const entry of Object.values(layer)) warnIfUnused(entry, KEYS[entry.key as Key], warnings);
  return layer;
}

export function warnIfUnused(entry: Entry, row: { unused?: string; default: unknown }, warnings: Warning[]): void {
  if (row.unused && entry.value !== undefined && entry.value !== row.default)
    warnings.push(warningAt(entry, "unused-key", `${entry.key} has no effect: ${row.unused}.`));
}

export const optionLayer = (label: string, values: object | undefined, warnings: Warning[]) =>
  layerOf(entriesOf(values ?? {}, optionSource(label)), warnings);

const fileLayer = (label: string, file: string | null, warnings: Warning[]): Layer =>
  file && existsSync(file) ? layerOf(readToml(file, label), warnings) : {};

export function configPaths(name: string | null, { dir, root, env }: Where) {
  const override = (folder: string) => (name === null ? null : join(folder, "overrides", `${name}.toml`));
  return {
    user: env.AUTOLOOP_CONFIG ? resolve(dir, env.AUTOLOOP_CONFIG) : join(userConfigDir(env), "config.toml"),
    userOverride: override(userConfigDir(env)),
    repoOverride: override(join(root, ".autoloop")),
  };
}

export const userLayer = (where: Where, warnings: Warning[]) =>
  fileLayer("user", configPaths(null, where).user, warnings);

/** The nearest autoloops.toml between `dir` and `root`. It may be a preset too, and is left out if it is `running`. */
export function projectLayer({ dir, root }: Where, running: PresetRef | null, warnings: Warning[]): Layer {
  const file = nearestFile(CONFIG_FILE, dir, root);
  if (!file || (running && realpathSync(running.file) === realpathSync(file))) return {};
  return layerOf(readToml(file, "project").filter(isSetting), warnings);
}

/** The preset's own settings, and the two files that override them. */
export function presetLayers(ref: PresetRef, written: Entry[], where: Where, warnings: Warning[]): Layer[] {
  const { userOverride, repoOverride } = configPaths(ref.name, where);
  return [
    layerOf(written.filter(isSetting), warnings),
    fileLayer("user override", userOverride, warnings),
    fileLayer("repo override", repoOverride, warnings),
  ];
}

/** Of a project's own settings, only these win over a preset's. */
export const backendOnly = (layer: Layer): Layer =>
  Object.fromEntries(Object.entries(layer).filter(([key]) => key.startsWith("backend.")));

/** The settings in force, and where each comes from. With no preset, those of a goal. */
export function presetConfig(ref: PresetRef | null, where: Where, set?: Record<string, unknown>) {
  const [project, asked] = [projectLayer(where, ref, []), optionLayer("--set", set, [])];
  const layers = ref
    ? [...presetLayers(ref, readToml(ref.file, "preset"), where, []), asked, backendOnly(project)]
    : [project, asked];
  const config = new Config([userLayer(where, []), ...layers]);
  const sourceOf = ({ source: { label, file } }: Entry) => (file ? `${label} (${file})` : label);
  const provenance: Record<string, string> = {};
  for (const key of ALL_KEYS) {
    const entry = config.entries[key];
    provenance[key] = entry?.value === undefined ? "default" : sourceOf(entry);
  }
  return { config: config.tables(), provenance };
}

export const configDefaults = () => new Config([]).tables();

/** The settings in `text`, over the defaults. */
export const parseConfigToml = (text: string, file: string = CONFIG_FILE) =>
  new Config([layerOf(readToml(file, "preset", text.replace(/^\uFEFF/, "")).filter(isSetting), [])]).tables();

/** Gives the value as it would be read. */
export function checkSetting(key: string, value: unknown): unknown {
  const [entry] = Object.values(optionLayer("The setting", { [key]: value }, []));
  if (entry) return entry.value;
  throw badInput("unknown_setting", `${key} is not a setting.`, suggestion(key.toLowerCase(), ALL_KEYS));
}
