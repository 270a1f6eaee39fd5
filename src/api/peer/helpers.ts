/** The rest of what `@mobrienv/autoloop` exports. These are synchronous, so they run on the caller's own Node. */
import { resolve } from "node:path";
import type { StopReason } from "../../core/events.js";
import { explain } from "../../host/errors.js";
import { checkoutTop } from "../../host/path.js";
import { findPreset } from "../../workflows/preset/find.js";
import * as layers from "../../workflows/preset/layers.js";
import * as signal from "../notes/signal.js";

/** Settings by table, such as `config.event_loop.max_iterations`. */
export type Config = { [name: string]: unknown };

/** The last four are the peer's, and end no run here. */
export const STOP_REASONS = [
  "completed",
  "completion_event",
  "completion_promise",
  "verdict_exit",
  "verdict_takeover",
  "verdict_unknown",
  "premature_quit",
  "parallel_wave_timeout",
  "parallel_wave_failed",
  "suspended",
  "hook_failed",
  "tests_weakened",
  "review_rejected",
  "review_unknown",
  "check_red_at_start",
  "metric_worse",
  "merge_failed",
  "final_check_failed",
  "plan_unreadable",
  "plan_drafted",
  "blocked",
  "max_iterations",
  "cost_budget",
  "max_runtime",
  "stalled",
  "interrupted",
  "question",
  "timer",
  "usage_limit",
  "reported_failure",
  "bad_receipt",
  "auth_failed",
  "quota_exhausted",
  "transient_error",
  "backend_failed",
  "error",
  "backend_timeout",
  "rate_limited",
  "parallel_wave_invalid",
  "completion_held",
] as const;

type AllListed<Listed extends string, All extends Listed> = Listed | All;

/** It does not compile if the list lacks one of the core's reasons. */
export type AnyStopReason = AllListed<(typeof STOP_REASONS)[number], StopReason>;

/** For a program that is itself a round's agent. The round is found from its variables, and not by the folder. */
export function emit(
  _projectDir: string,
  topic: string,
  payload = "",
): { ok: boolean; topic?: string; error?: string } {
  try {
    signal.emit(topic, payload);
    return { ok: true, topic };
  } catch (error) {
    return { ok: false, topic, error: explain(error).message };
  }
}

/** The settings that the preset in this folder would run with here. */
export function loadProjectConfig(projectDir: string): Config {
  const [dir, env] = [process.cwd(), process.env];
  const where = { dir, root: checkoutTop(dir), env };
  return layers.presetConfig(findPreset(resolve(projectDir), where, "run"), where).config;
}

/** The settings in the text, over the defaults. */
export const parseConfigToml = (text: string): Config => layers.parseConfigToml(text);

export const configDefaults = (): Config => layers.configDefaults();

const valueAt = (config: Config, key: string): unknown =>
  key
    .split(".")
    .reduce<unknown>((table, name) => (Object.hasOwn(table ?? {}, name) ? (table as Config)[name] : undefined), config);

/** By dotted key, as text. A list is joined with commas. */
export function configGet(config: Config, key: string, fallback = ""): string {
  const value = valueAt(config, key) ?? fallback;
  return typeof value === "object" && !Array.isArray(value) ? fallback : String(value);
}

export function configGetInt(config: Config, key: string, fallback = 0): number {
  const value = Number.parseInt(configGet(config, key), 10);
  return Number.isNaN(value) ? fallback : value;
}

/** An element of a list keeps its commas. */
export function configGetList(config: Config, key: string): string[] {
  const value = valueAt(config, key);
  const items = Array.isArray(value) ? value.map(String) : configGet(config, key).split(",");
  return items.map((item) => item.trim()).filter(Boolean);
}
