/** Reading Loopy's settings: its flags, a plan's front matter and its global config. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { isObject } from "../../core/json.js";
import { MOST_SETTINGS, requireBounded } from "../../host/edited.js";
import { type AutoloopError, badInput } from "../../host/errors.js";
import { userHome } from "../../host/home.js";
import { didYouMean } from "../../host/suggest.js";
import { parseYaml } from "../../host/yaml.js";
import { fieldsOf, parseJson, plainKey } from "../plan/data.js";
import type { Plan } from "../plan/plan.js";
import { configText } from "../preset/toml.js";
import { flagOf, readSettings, type Settings } from "../values.js";
import { LOOPY_KEYS } from "./keys.js";

type Entry = [key: string, value: unknown];

/** `label` names a key as its user wrote it. */
export type Source = { entries: Entry[]; label: (key: string) => string };

const ROWS = new Map(Object.entries(LOOPY_KEYS).map(([name, row]) => [plainKey(name), { name, row }]));
const HOOKS = new Map(["preIteration", "postIteration", "onFailure"].map((name) => [plainKey(name), name]));

const rowOf = (key: string) => ROWS.get(plainKey(key.replaceAll(".", "")));
const isSet = ([, value]: Entry) => value != null && (typeof value !== "string" || value.trim() !== "");

/** `git: {branch}` is `git.branch`, and hooks get their usual spelling. */
function entriesOf(table: Record<string, unknown>): Entry[] {
  return Object.entries(table).flatMap(([key, value]): Entry[] => {
    if (!isObject(value)) return [[key, value]];
    const inner = Object.entries(value).filter(isSet);
    if (plainKey(key) === "git") return inner.map(([name, field]) => [`${key}.${name}`, field]);
    if (plainKey(key) !== "hooks") return [[key, value]];
    return [[key, Object.fromEntries(inner.map(([name, line]) => [HOOKS.get(plainKey(name)) ?? name, line]))]];
  });
}

export const flagSource = (flags: Record<string, unknown> = {}): Source => ({
  entries: Object.entries(flags),
  label: flagOf,
});

/** In another tool's plan, a key such as `mode` or `title` is that tool's: only what is plainly Loopy's is read. */
export function frontMatterSource(plan: Plan | null, file: string, isLoopys: boolean): Source {
  const { frontMatter = {} } = plan ?? {};
  const fields = fieldsOf(frontMatter);
  const entries = entriesOf(frontMatter).filter(([key]) =>
    isLoopys ? !["phases", "phasedefaults"].includes(plainKey(key)) : /_|^hooks$/.test(rowOf(key)?.name ?? ""),
  );
  // The plan's reader gives the phases' default to each declared phase. With none declared it is the whole plan's.
  const command = fieldsOf(fields.get("phasedefaults")).get("testcommand");
  const declaresPhases = [fields.get("phases") || []].flat().length > 0;
  if (command && !declaresPhases) entries.push(["test_command", command]);
  return { entries, label: (key) => `${file}: ${key}` };
}

export function globalSource(env: NodeJS.ProcessEnv): Source {
  const files = ["yml", "yaml", "json"].map((extension) => join(userHome(env), `.loopy/config.${extension}`));
  const file = files.find((candidate) => existsSync(candidate));
  const text = file ? configText(file) : "";
  if (!file || text.trim() === "") return flagSource();
  const { value = {} } = file.endsWith(".json") ? parseJson(text, file) : parseYaml(text, file);
  requireBounded(value, file, "bad_config", MOST_SETTINGS);
  if (!isObject(value)) throw badInput("bad_config", `${file} is not a list of settings.`, "Write each as key: value.");
  const { defaults, ...top } = value;
  const entries = isObject(defaults) ? [...entriesOf(top), ...entriesOf(defaults)] : entriesOf(value);
  return { entries, label: (key) => `${file}: ${key}` };
}

/**
 * Gives a reader for sources, to be called with the strongest first: a key that one has given is not heard from a
 * weaker one, so a flag lifts a refusal. `own` is what the same source has set under autoloop's names.
 */
export function loopyReader(warn: (message: string) => void) {
  const heard = new Set<string>();
  return ({ entries, label }: Source, refuse: (error: AutoloopError) => void, own: Settings = {}): Settings => {
    const given = entries.filter(isSet);
    for (const [key] of given.filter(([key]) => !rowOf(key))) {
      const hint = didYouMean(key, Object.keys(LOOPY_KEYS), "docs/migrating.md lists the settings.");
      warn(`${label(key)} is not a setting and has no effect. ${hint}`);
    }
    let settings = own;
    for (const { name, row } of ROWS.values()) {
      const [key, value] = given.findLast(([key]) => rowOf(key)?.name === name) ?? [];
      if (key === undefined) continue;
      if ("sets" in row) {
        const read = readSettings({ [row.sets]: row.as?.(value) ?? value }, () => label(key));
        const before = settings[row.sets];
        if (before !== undefined && String(before) !== String(read[row.sets]))
          warn(`${label(key)} takes the place of ${JSON.stringify(before)}, which was given for the same thing.`);
        settings = { ...settings, ...row.implies, ...read };
      } else if (!heard.has(name) && String(value).toLowerCase() !== row.fine) {
        const what = row.fine === undefined ? label(key) : `${label(key)}=${String(value)}`;
        if (row.otherwise === "warn") warn(`${what} has no effect: ${row.why}. ${row.instead}`);
        else refuse(badInput("not_supported", `${what} is not supported: ${row.why}.`, row.instead));
      }
      heard.add(name);
    }
    return settings;
  };
}

/** What the planner is told beside the user's own words. */
export function planningNotes({ autoPhase, generatePrd }: Settings): string[] {
  const phased =
    "For this plan, do use more headings: group the items in phases, and start each with a `## Phase: ID` heading and a `<!-- loopy:phase ID -->` line.";
  return [
    generatePrd &&
      "Under the title, state the requirements in prose: the problem, goals, non-goals and acceptance criteria.",
    autoPhase !== undefined && (autoPhase ? phased : "Write one flat checklist, without phases."),
  ].filter((note) => typeof note === "string");
}
