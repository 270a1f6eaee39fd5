/** The built-in agent's `config` file, which has aloop's keys and `KEY=VALUE` lines. */

import { MOST_SETTINGS, readEditedOrEmpty } from "../host/edited.js";
import { badInput } from "../host/errors.js";
import { didYouMean } from "../host/suggest.js";
import { settingsFile } from "./home.js";

export const STRATEGIES = ["selective", "sliding_window", "deletion"] as const;

type Key<T> = { fallback: T; expected: string; read(text: string): T | undefined };

const number = (fallback: number, least: number, most = 1e9): Key<number> => ({
  fallback,
  expected: most === 1e9 ? `a number of at least ${least}` : `a number from ${least} to ${most}`,
  read: (text) => [Number(text)].find((value) => value >= least && value <= most),
});

const oneOf = <const T extends string>(...words: [T, ...T[]]): Key<T> => ({
  fallback: words[0],
  expected: `one of ${words.join(", ")}`,
  read: (text) => words.find((word) => word === text.toLowerCase()),
});

const flag = (fallback: boolean): Key<boolean> => ({
  fallback,
  expected: "true or false",
  read: (text) => (/^(?:true|yes|on|1)$/i.test(text) ? true : /^(?:false|no|off|0)$/i.test(text) ? false : undefined),
});

/** Timers overflow after 24 days. */
export const LONGEST_SECONDS = 1_000_000;

const KEYS = {
  MAX_ITERATIONS: number(1000, 1),
  TOOL_TIMEOUT: number(600, 0.1, LONGEST_SECONDS),
  RALPH_LOOP_MAX_ITERATIONS: number(3, 1),
  RETRY_MAX_ATTEMPTS: number(3, 0),
  RETRY_INITIAL_DELAY: number(1, 0, LONGEST_SECONDS),
  RETRY_MAX_DELAY: number(60, 0, LONGEST_SECONDS),
  MEMORY_ENABLED: flag(true),
  MEMORY_STRATEGY: oneOf(...STRATEGIES),
  MEMORY_COMPRESSION_THRESHOLD: number(120_000, 1_000),
  MEMORY_SHORT_TERM_SIZE: number(Infinity, 4),
  MEMORY_SHORT_TERM_MIN_SIZE: number(6, 0),
  MEMORY_COMPRESSION_RATIO: number(0.3, 0.01, 0.9),
  TUI_THEME: oneOf("dark", "light"),
  TUI_SHOW_THINKING: flag(true),
  TUI_THINKING_MAX_PREVIEW: number(300, 0),
  TUI_STATUS_BAR: flag(true),
  TUI_COMPACT_MODE: flag(false),
};

/** aloop's keys that have no effect here, and what does their job. */
const REPLACED: Record<string, string> = {
  LOG_LEVEL: "Every step is in the saved conversation.",
  RESEND_API_KEY: "For e-mail when a run ends, give `run --notify` a command that sends it.",
  NOTIFY_EMAIL_FROM: "For e-mail when a run ends, give `run --notify` a command that sends it.",
  LONG_TERM_MEMORY_ENABLED: "Use `autoloop memory`.",
  LONG_TERM_MEMORY_CONSOLIDATION_THRESHOLD: "Use `autoloop memory`.",
};

export type Config = { [Name in keyof typeof KEYS]: (typeof KEYS)[Name]["fallback"] } & { warnings: string[] };

export function readConfig(env: NodeJS.ProcessEnv): Config {
  const file = settingsFile(env, "config");
  const keys = new Map<string, Key<unknown>>(Object.entries(KEYS));
  const values = new Map([...keys].map(([name, { fallback }]) => [name, fallback]));
  const warnings: string[] = [];
  const written = readEditedOrEmpty(file, { mostMb: 1, mostLines: MOST_SETTINGS });
  for (const [at, line] of written.split(/\r\n?|\n/).entries()) {
    const setting = line.replace(/#.*/s, "").trim();
    if (!setting) continue;
    const where = `${file}, line ${at + 1}`;
    const [, typed, rest = ""] = /^(?:export\s+)?(\w+)\s*=(.*)$/s.exec(setting) ?? [];
    if (!typed) throw badInput("bad_config", `${where} is not KEY=VALUE.`, "Fix that line, or start it with #.");
    const name = typed.toUpperCase();
    const text = rest.trim().replace(/^(["'])(.*)\1$/, "$2");
    const key = keys.get(name);
    if (!key && text)
      warnings.push(
        `${where}: ${name} has no effect. ${
          REPLACED[name] ??
          didYouMean(
            name.toLowerCase(),
            [...keys.keys()].map((known) => known.toLowerCase()),
            "Remove it.",
          )
        }`,
      );
    if (!key || !text) continue;
    const value = key.read(text);
    if (value === undefined)
      throw badInput("bad_config", `${where}: ${name} must be ${key.expected}.`, "Fix that line.");
    values.set(name, value);
  }
  return { ...Object.fromEntries(values), warnings } as Config;
}
