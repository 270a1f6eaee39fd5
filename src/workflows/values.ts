/** Settings as flags, autoloops.toml and the SDK give them, each read in one place. */

import { distance } from "fastest-levenshtein";
import * as v from "valibot";
import { DAY_MS, spanMs } from "../core/time.js";
import { badInput } from "../host/errors.js";

function toMilliseconds(value: string | number): number {
  const text = String(value).toLowerCase().replaceAll(" ", "");
  if (/^\d+$/.test(text)) return Number(text);
  const segment = /(\d+(?:\.\d+)?)(ms|[smhd])/g;
  if (text.replace(segment, "") !== "") return Number.NaN;
  return [...text.matchAll(segment)].reduce((sum, [, count, unit]) => sum + spanMs(count, unit), 0);
}

export const scalar = (expected: string) => v.union([v.string(), v.number()], expected);

const positive = (expected: string, read: (value: string | number) => number, accepts = Number.isFinite) =>
  v.pipe(
    scalar(expected),
    v.transform(read),
    v.check((value) => accepts(value) && value > 0, expected),
  );

export const text = v.pipe(v.string("text"), v.trim(), v.nonEmpty("some text"), v.excludes("\0", "plain text"));
export const texts = v.union(
  [
    v.array(text),
    v.pipe(
      text,
      v.transform((one) => [one]),
    ),
  ],
  "text, or a list of texts",
);
export const choice = <const T extends string[]>(...names: T) =>
  v.pipe(v.string(names.join(" or ")), v.toLowerCase(), v.picklist(names, names.join(" or ")));

export const count = positive("a whole number above 0", Number, Number.isSafeInteger);
export const dollars = positive("an amount of dollars above 0", (value) => Number(String(value).replace(/^\$/, "")));
const spanUpTo = (mostMs: number) =>
  positive("a duration such as 90s, 15m or 1h30m", (value) => Math.min(toMilliseconds(value), mostMs));
/** A limit on work, which the peer caps so. */
export const duration = spanUpTo(2 ** 31 - 1);
/** A wait by the calendar, such as a card's deadline. A century is still a valid date. */
export const longDuration = spanUpTo(36_500 * DAY_MS);

export const flag = v.union(
  [
    v.boolean(),
    v.pipe(
      choice("true", "false"),
      v.transform((word) => word === "true"),
    ),
  ],
  "true or false",
);

export const SCHEMAS = {
  agent: text,
  agentArgs: v.array(v.string("text"), "a list of texts"),
  model: text,
  fallback: texts,
  escalate: texts,
  reviewer: text,
  trustAllTools: flag,
  sandbox: choice("auto", "on", "off"),
  check: texts,
  protect: texts,
  review: choice("auto", "each", "off"),
  gitBranch: text,
  notify: text,
  notifyOn: v.array(choice("completed", "failed", "stopped")),
  notifyTimeout: duration,
  hooks: v.strictObject(
    { preIteration: v.optional(text), postIteration: v.optional(text), onFailure: v.optional(text) },
    "preIteration, postIteration or onFailure, each a command",
  ),
  worktree: flag,
  worktreePath: text,
  keepWorktree: flag,
  automerge: flag,
  mergeStrategy: choice("squash", "merge", "rebase"),
  branchPrefix: text,
  cleanup: choice("on_success", "always", "never"),
  setup: text,
  metric: text,
  better: choice("lower", "higher"),
  parallel: v.pipe(count, v.maxValue(64, "a number from 1 to 64")),
  itemIterations: count,
  phase: text,
  phaseOnly: flag,
  skipPhase: texts,
  commitMessage: text,
  mode: choice("plan", "build"),
  confirm: flag,
  autoPhase: flag,
  generatePrd: flag,
  hints: text,
  guardrails: text,
  maxIterations: count,
  addIterations: count,
  maxCost: dollars,
  maxRuntime: duration,
  roundTimeout: duration,
  idleTimeout: duration,
  checkTimeout: duration,
};

export type SettingName = keyof typeof SCHEMAS;

export type Settings = { [Name in SettingName]?: v.InferOutput<(typeof SCHEMAS)[Name]> };

/** From plain JavaScript, a limit or check under a wrong name would be dropped in silence. Other names are the caller's own. */
function refuseSlips(names: string[]): void {
  for (const name of names.filter((each) => !(each in SCHEMAS))) {
    const typed = name
      .replace(/[-_]/g, "")
      .toLowerCase()
      .replace(/(?<=.{5})(usd|ms)$/, "");
    const meant = Object.keys(SCHEMAS).find((setting) => distance(typed, setting.toLowerCase()) <= 1);
    if (meant) throw badInput("bad_value", `There is no option ${name}.`, `Did you mean ${meant}?`);
  }
}

/** `label` says where each value came from, in the user's words. */
export function readSettings(
  values: Partial<Record<SettingName, unknown>>,
  label: (name: SettingName) => string,
): Settings {
  refuseSlips(Object.keys(values));
  const given = (Object.keys(SCHEMAS) as SettingName[]).filter((name) => values[name] !== undefined);
  return Object.fromEntries(
    given.map((name) => {
      const parsed = v.safeParse(SCHEMAS[name], values[name]);
      if (parsed.success) return [name, parsed.output];
      throw badInput(
        "bad_value",
        `${label(name)} cannot be ${JSON.stringify(values[name])}.`,
        `Give ${parsed.issues[0].message}.`,
      );
    }),
  );
}

export const flagOf = (name: string) => `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;

const LONGEST_GOAL_CHARS = 1_000_000;

export function requireGoal(goal: unknown): string {
  if (typeof goal !== "string" || goal.trim() === "") {
    throw badInput("empty_goal", "The goal is empty.", 'Say what to do, as in: autoloop run "Fix the login bug"');
  }
  if (goal.length > LONGEST_GOAL_CHARS) {
    throw badInput(
      "goal_too_long",
      "The goal is over a million characters.",
      "Put the detail in a file, and name it in the goal.",
    );
  }
  return goal.trim();
}
