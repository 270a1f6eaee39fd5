/** When a run must not call its agent again, or not yet. */

import type { Ending, WaitReason } from "./events.js";
import { missingEvents } from "./flow.js";
import { dollars, duration, oneLine, plural } from "./format.js";
import { blockingTasks } from "./notebook.js";
import { meteredUsd, type Usage } from "./round.js";
import { activePreset } from "./routing.js";
import type { Limits, RunSpec } from "./spec.js";
import type { RunState, Setback } from "./state.js";
import { MINUTE_MS } from "./time.js";

export const DEFAULT_LIMITS: Limits = {
  maxIterations: 20,
  maxCostUsd: 20,
  maxRuntimeMs: 12 * 60 * MINUTE_MS,
  roundTimeoutMs: 60 * MINUTE_MS,
  idleTimeoutMs: 10 * MINUTE_MS,
  checkTimeoutMs: 30 * MINUTE_MS,
  // About an hour in all.
  outage: { tries: 20, firstPauseMs: 1000, longestPauseMs: 5 * MINUTE_MS },
};

export const PLAN_DEFAULTS = { slots: 4, itemIterations: 6, itemUsd: 5 };

export const planLimits = (openItems: number): Limits => ({
  ...DEFAULT_LIMITS,
  maxIterations: Math.max(50, PLAN_DEFAULTS.itemIterations * openItems),
  maxCostUsd: Math.min(100, Math.max(20, PLAN_DEFAULTS.itemUsd * openItems)),
});

export const MOST_MERGES = 3;
const STALL_LIMIT = 3;

export const stopped = (stopReason: Ending["stopReason"], detail: string): Ending => ({
  outcome: "stopped",
  stopReason,
  detail,
});

export const STOPPED_ON_REQUEST = stopped("interrupted", "It was interrupted.");

/** The dollars that count towards the spend cap. */
export const countedUsd = ({ lineup }: RunSpec, usage: Usage) =>
  lineup?.sparesEstimates ? meteredUsd(usage) : (usage.costUsd ?? 0);

export const moneyLeft = ({ spec, usage }: RunState) =>
  spec.limits.maxCostUsd === null ? null : spec.limits.maxCostUsd - countedUsd(spec, usage);

export const timeLeft = ({ spec, workedMs }: RunState) => spec.limits.maxRuntimeMs - workedMs;

/** Limits on any call, a review included. */
export function spentBudget(state: RunState): Ending | null {
  const { maxCostUsd, maxRuntimeMs } = state.spec.limits;
  if ((moneyLeft(state) ?? 1) <= 0 || state.setback?.end.kind === "over_budget") {
    const spent = dollars(countedUsd(state.spec, state.usage));
    return stopped("cost_budget", `It reached its spend cap: ${spent} of ${dollars(maxCostUsd ?? 0)}.`);
  }
  return timeLeft(state) > 0 ? null : stopped("max_runtime", `It worked for its limit of ${duration(maxRuntimeMs)}.`);
}

/** Limits on working rounds. */
export function spentRounds(state: RunState): Ending | null {
  const { maxIterations } = state.spec.limits;
  const { iterations, roundsWithoutProgress: idle } = state;
  const preset = activePreset(state);
  const usedUp =
    iterations >= maxIterations && stopped("max_iterations", `It used its limit of ${plural(maxIterations, "round")}.`);
  const hasWorkLeft =
    preset?.stall && missingEvents(preset, state.flow).length + blockingTasks(state.notebook).length > 0;
  if (idle < stallLimit(state) + (hasWorkLeft ? (preset.stall?.nudges ?? 0) : 0)) return usedUp || null;
  // A preset's limit on rounds is its author's own, and may be as low as the engine's patience.
  if (usedUp && preset && !preset.stall) return usedUp;
  return stopped(
    hasWorkLeft ? "premature_quit" : "stalled",
    `${idle} rounds in a row made no progress.${stallCause(state)}`,
  );
}

export const stallLimit = (state: RunState) => activePreset(state)?.stall?.rounds ?? STALL_LIMIT;

function stallCause({ last }: RunState): string {
  if (!last) return "";
  const { denials, message, stderr } = last.report;
  if (last.undone.length > 0) return ` The agent keeps changing protected files: ${last.undone.join(", ")}.`;
  if (denials[0]) return ` The agent was denied ${denials[0].tool}: ${denials[0].detail}`;
  const said = message ? ` The agent said: ${oneLine(message, 300)}` : " The agent printed nothing.";
  return stderr ? `${said} Its stderr: ${oneLine(stderr, 300)}` : said;
}

export const backoff = (times: number, firstMs: number, longestMs: number) =>
  Math.min(firstMs * 2 ** (times - 1), longestMs);

/** What to do about calls that came to nothing, and earned no hold: wait, give up, or (null) try again at once. */
export function recovery(state: RunState, setback: Setback): Ending | { until: number; reason: WaitReason } | null {
  const { end, counts, at, waited } = setback;
  const times = counts[end.kind] ?? 1;
  const said = "message" in end ? oneLine(end.message, 500) : "";
  const parked = (stopReason: Ending["stopReason"], detail: string) => ({
    outcome: "waiting" as const,
    stopReason,
    detail,
  });
  const failed = (detail: string): Ending => ({ outcome: "failed", stopReason: "backend_failed", detail });
  switch (end.kind) {
    case "outage": {
      const { tries, firstPauseMs, longestPauseMs } = state.spec.limits.outage;
      if (times >= tries) return parked("transient_error", `The provider failed ${times} times: ${said}`);
      return waited ? null : { until: at + backoff(times, firstPauseMs, longestPauseMs), reason: "outage" };
    }
    case "login":
      return times < 2 ? null : parked("auth_failed", `The agent's login was rejected: ${said}`);
    case "credit":
      return parked("quota_exhausted", `The agent's account has no credit: ${said}`);
    case "refused":
      return failed(`The agent would not start: ${said}`);
    case "idle":
      return times < 3 ? null : failed(`The agent fell silent ${times} times in a row.`);
    case "crashed":
    case "overflow":
    case "session_lost":
      return times < (state.iterations === 0 ? 2 : 3)
        ? null
        : failed(`The agent failed ${times} times in a row: ${said}`);
    case "usage_limit":
    case "completed":
    case "timeout":
    case "turn_limit":
    case "over_budget":
    case "interrupted":
      return null;
  }
}
