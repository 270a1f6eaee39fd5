/** The SDK's `run`, which takes a goal, or a preset in the way of `@mobrienv/autoloop`. */

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { isObject } from "../../core/json.js";
import { badInput, brokenEnvironment } from "../../host/errors.js";
import { didYouMean } from "../../host/suggest.js";
import { flagOf, readSettings } from "../../workflows/values.js";
import { run as runGoal } from "../drive/goal.js";
import { listenerOf } from "../drive/listener.js";
import type { LoopEvent, PresetOptions, RunOptions } from "../drive/options.js";
import { runPreset } from "../drive/preset-run.js";
import type { RunSummary } from "../runs/summary.js";
import { type PeerEvent, peerEvents } from "./events.js";

const LOG_LEVELS = ["debug", "info", "warn", "error", "none"];

export type PeerOptions = {
  /** Default: the current folder. */
  workDir?: string;
  /** A single-file preset, which runs in place of the folder's. */
  presetFile?: string;
  /** Keys of the `[backend]` table. */
  backendOverride?: Record<string, unknown>;
  /** Tables of `autoloops.toml`, such as `{ event_loop: { max_iterations: 5 } }`. */
  configOverride?: Record<string, unknown>;
  /** The least that a `log` event must be: debug, info (the default), warn, error or none. */
  logLevel?: string | null;
  profiles?: string[];
  noDefaultProfiles?: boolean;
  noWorktree?: boolean;
  /** A new run has no finished branches to reuse, so it always holds. */
  noResume?: boolean;
  /** Only "cli". */
  trigger?: string;
  /** Refused: only the engine makes a run the child of another. */
  parentRunId?: string;
};

export type PeerRunOptions = Omit<RunOptions, "onEvent"> & PeerOptions & { onEvent?: (event: PeerEvent) => void };

const PEERS_OWN = [
  ...["workDir", "presetFile", "backendOverride", "configOverride", "logLevel", "profiles", "noDefaultProfiles"],
  ...["noWorktree", "noResume", "trigger", "parentRunId"],
];

/** Works on a goal until it is proven done, a limit is reached or a person is needed. Rejects only on bad input or a broken machine. */
export function run(goal: string, options?: RunOptions): Promise<RunSummary>;
/** Runs a preset, with the options and events of `@mobrienv/autoloop`. With no prompt it takes the preset's own. */
export function run(
  presetDir: string,
  prompt: string | null,
  selfCommand: string,
  options?: PeerRunOptions,
): Promise<RunSummary>;
export async function run(
  first: string,
  second?: RunOptions | string | null,
  selfCommand?: string,
  last: PeerRunOptions = {},
) {
  if (selfCommand !== undefined || typeof second === "string")
    return runAsPeer(first, typeof second === "string" && second.trim() ? second : null, selfCommand, last);
  const stray = Object.entries(second ?? {}).find(([name, value]) => value !== undefined && PEERS_OWN.includes(name));
  if (stray) throw refuse(stray[0], "is for a preset", "Use: run(presetDir, prompt, selfCommand, options)");
  return runGoal(first, second ?? {});
}

const refuse = (name: string, why: string, next: string) => badInput("bad_option", `The option ${name} ${why}.`, next);

async function runAsPeer(presetDir: string, prompt: string | null, selfCommand = "autoloop", given: PeerRunOptions) {
  const options = translated(given);
  const logLevel = given.logLevel ?? options.set?.["core.log_level"] ?? "info";
  const least = LOG_LEVELS.indexOf(String(logLevel).toLowerCase());
  if (least === -1) throw refuse("logLevel", `cannot be "${logLevel}"`, `Use one of ${LOG_LEVELS.join(", ")}.`);
  const tell = listenerOf(given);
  const onEvent: (event: LoopEvent) => void = peerEvents((event) => {
    if (event.type !== "log" || LOG_LEVELS.indexOf(event.level) >= least) tell(event);
  }, given.env);
  if (selfCommand !== "autoloop")
    onEvent({ type: "warning", message: "selfCommand is not used: agents get this package's own `autoloop`." });

  // A path is from the caller's folder, and not from workDir.
  const preset = given.presetFile ?? presetDir;
  const isPath = preset.includes("/") || preset.includes(".") || existsSync(join(preset, "autoloops.toml"));
  const summary = await runPreset(isPath ? resolve(preset) : preset, prompt, { ...options, onEvent });
  if (summary.stopReason !== "error") return summary;
  throw brokenEnvironment("run_failed", summary.detail, `The run is ${summary.runId}.`);
}

function translated(given: PeerRunOptions): PresetOptions {
  const known = [...PEERS_OWN, "signal", "onEvent", "cwd", "env", ...Object.keys(readSettings(given, flagOf))];
  const [unknown] = Object.entries(given).find(([name, value]) => value !== undefined && !known.includes(name)) ?? [];
  if (unknown) throw refuse(unknown, "is unknown", didYouMean(unknown, known, "docs/sdk.md lists the options."));
  const {
    workDir,
    backendOverride,
    configOverride = {},
    profiles,
    noWorktree,
    trigger,
    parentRunId,
    onEvent,
    ...ours
  } = given;
  if (parentRunId) throw refuse("parentRunId", "is not supported", "Use runChain, whose steps are its children.");
  if (trigger && trigger !== "cli") throw refuse("trigger", `cannot be "${trigger}"`, "Leave it out.");
  return {
    ...ours,
    cwd: workDir ?? ours.cwd,
    worktree: ours.worktree || (noWorktree ? false : undefined),
    backend: backendOverride,
    set: Object.fromEntries(dotted(configOverride, "")),
    profile: profiles,
  };
}

const dotted = (table: object, prefix: string): [string, unknown][] =>
  Object.entries(table).flatMap(([key, value]): [string, unknown][] => {
    if (value === undefined) return [];
    const isTable = isObject(value);
    return isTable ? dotted(value, `${prefix}${key}.`) : [[prefix + key, value]];
  });
