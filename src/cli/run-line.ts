/** What the words and flags of `run` and `chain run` ask for. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { type PresetOptions, placeOf } from "../api/drive/options.js";
import { whereOf } from "../api/presets/where.js";
import { badInput } from "../host/errors.js";
import { isFolder } from "../host/files.js";
import { nearest } from "../host/suggest.js";
import { findPreset, listPresets } from "../workflows/preset/find.js";
import { refuseIfNotBundled } from "./arguments.js";
import { optionsOf, readAssignment, readText } from "./inputs.js";
import type { FlagName, Flags } from "./table.js";

export type RunLine = { kind: "goal" | "preset" | "chain"; name: string; goal: string | null; options: PresetOptions };

const FOR_PRESETS: FlagName[] = ["set", "profile", "no-default-profiles", "metric", "better"];
const LONGEST_NAME_CHARS = 255;

export async function readRunLine(words: string[], flags: Flags): Promise<RunLine> {
  const [flag, another] = (["preset", "preset-file", "chain"] as const).filter((name) => flags[name] !== undefined);
  if (another) throw badInput("bad_usage", `--${flag} and --${another} each say what to run.`, "Leave one out.");
  if (flags.chain !== undefined) {
    const [first = ""] = words;
    if (!isProjectFolder(first) && (await namesPreset(first, false))) {
      const next = `Make it a step, as in: --chain ${first},${flags.chain}`;
      throw badInput("bad_usage", `The preset ${first} and --chain each say what to run.`, next);
    }
    return readChainLine([flags.chain, ...words], flags);
  }
  if (flag) return presetLine("preset", flags[flag] ?? "", words, flags);
  const [first = "", ...rest] = words;
  if (rest.length === 0 && /\.(md|txt|json|ya?ml)$/i.test(first) && existsSync(first)) {
    const next = `Run its items with \`autoloop plan ${first}\`, or its text as a goal with \`autoloop run @${first}\`.`;
    throw badInput("bad_usage", `${first} is a file, and no goal.`, next);
  }
  const standsApart = rest.length === 0 || rest[0] === "--" || (rest.length === 1 && /\s/.test(rest.join()));
  if (await namesPreset(first, standsApart)) return presetLine("preset", first, rest, flags);

  const stray = FOR_PRESETS.find((name) => flags[name] !== undefined);
  if (stray) {
    const preset = stray === "metric" || stray === "better" ? "autoperf" : "autocode";
    throw badInput("bad_usage", `--${stray} is for a preset.`, `Name one, as in: autoloop run ${preset} "goal"`);
  }
  const dashes = words.indexOf("--");
  const goal = await readText(words.filter((_, at) => at !== dashes));
  return { kind: "goal", name: "", goal, options: runOptions(flags) };
}

export async function readChainLine([name = "", ...words]: string[], flags: Flags): Promise<RunLine> {
  const cwd = isProjectFolder(words[0] ?? "") ? words.shift() : undefined;
  const line = await presetLine("chain", name, words, flags);
  return { ...line, options: { ...line.options, cwd } };
}

/** A goal may well begin with the name of a folder, such as "test". */
const isProjectFolder = (word: string) =>
  isFolder(word) && (/^\.|\//.test(word) || existsSync(join(word, "chains.toml")));

/** A word that was surely meant for a preset, and names none, must not be paid for as a goal. */
async function namesPreset(word: string, standsApart: boolean): Promise<boolean> {
  const hasSpace = /\s/.test(word);
  if (/^(@|-|$)/.test(word) || word.length > LONGEST_NAME_CHARS || (hasSpace && !/^\.{0,2}\//.test(word))) return false;
  const where = await whereOf(placeOf({ cwd: "." }));
  if (findPreset(word, where, "run")) return true;
  if (hasSpace) return false;
  refuseIfNotBundled(word);
  const names = listPresets(where).map(({ name }) => name);
  const meant = nearest(word, names);
  const isPath = /\/|\.toml$|^\.\.?$/i.test(word);
  if (!meant && !isPath && !(standsApart && /^auto/i.test(word))) return false;
  const hint = isPath
    ? "A preset is a folder that holds autoloops.toml, or one .toml file."
    : meant
      ? `Did you mean ${meant}?`
      : "`autoloop list` shows them.";
  throw badInput(
    "unknown_preset",
    `There is no preset "${word}".`,
    `${hint} If it begins a goal, put the goal in quotes.`,
  );
}

async function presetLine(kind: "preset" | "chain", name: string, words: string[], flags: Flags): Promise<RunLine> {
  const dashes = words.includes("--") ? words.indexOf("--") : words.length;
  const goal = dashes === 0 ? null : await readText(words.slice(0, dashes));
  const set = Object.fromEntries((flags.set ?? []).map(readAssignment));
  return { kind, name, goal, options: { ...runOptions(flags), set, moreAgentArgs: words.slice(dashes + 1) } };
}

function runOptions(flags: Flags): PresetOptions {
  if (flags["no-worktree"] && flags.automerge && !flags.worktree)
    throw badInput("bad_usage", "--automerge needs the worktree that --no-worktree rules out.", "Leave one out.");
  return { ...optionsOf(flags), worktree: flags.worktree ?? (flags["no-worktree"] ? false : undefined) };
}
