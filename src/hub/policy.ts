/** The dispatcher's limits, and the decisions that need no store. */

import { DEFAULT_LIMITS } from "../core/limits.js";
import { MINUTE_MS } from "../core/time.js";
import type { Depth, RuleState } from "../journal/hub-tables.js";
import type { Rule, Rules } from "./rules/rules.js";

/** The source of the clock's events, and of any that has no other. */
export const SCHEDULE = "schedule";

export const DEFAULT_RETRY = { tries: 10, firstPauseMs: 5 * MINUTE_MS, longestPauseMs: 60 * MINUTE_MS };

export const MOST_HOPS = 8;
/** A day of checks, ten minutes apart. */
export const MOST_WAKES = 144;
export const MOST_CHAIN_EVENTS = 500;
export const MOST_JOB_EVENTS = 500;
export const MOST_CRASHES = 5;
/** Failed attempts in a row that pause a schedule. */
export const MOST_SCHEDULE_FAILURES = 5;

const LEAST_WAKE_MS = 1_000;
const DEBOUNCE_CEILING = 5;

const LEAST_SHARE_USD = 1;
const CENT = 0.01;

export const FRESH: Depth = { hops: 0, wakes: 0, chain: null };

export const isTooDeep = ({ hops, wakes }: Depth) => hops > MOST_HOPS || wakes > MOST_WAKES;

export const deeper = (a: Depth, b: Depth): Depth => ({
  hops: Math.max(a.hops, b.hops),
  wakes: Math.max(a.wakes, b.wakes),
  chain: b.hops > a.hops ? (b.chain ?? a.chain) : (a.chain ?? b.chain),
});

/**
 * A job asks to be woken after `delayMs`, with no person involved. The first time is free. After that, waking
 * within a minute is looping and not waiting, so it is slowed and costs a hop.
 */
export function selfWake(job: Depth & { id: number }, delayMs: number): { depth: Depth; delayMs: number } {
  const isHasty = job.wakes > 0 && delayMs < MINUTE_MS / 2;
  return {
    depth: { hops: job.hops + (isHasty ? 1 : 0), wakes: job.wakes + 1, chain: job.chain ?? job.id },
    delayMs: isHasty ? Math.max(delayMs, LEAST_WAKE_MS) : delayMs,
  };
}

/** Each event puts the job off again, up to a ceiling, so that a steady stream still runs. */
export const debounced = (debounceMs: number, openedAt: number, now: number) =>
  Math.min(now + debounceMs, openedAt + DEBOUNCE_CEILING * debounceMs);

export const retryPauseMs = ({ retry }: Rule, failures: number) =>
  Math.min(retry.firstPauseMs * 2 ** (failures - 1), retry.longestPauseMs);

export const isPaused = (state: Pick<RuleState, "paused_at" | "paused_until"> | undefined, now: number) =>
  state !== undefined && state.paused_at !== null && (state.paused_until ?? Infinity) > now;

export const laneOf = (rule: Rule, subject: string) => (rule.parallel === null ? "" : subject);

/** The most that one job may spend, over all its attempts. */
export const jobCap = ({ budget }: Rule, isMetered: boolean) =>
  isMetered || !budget.isDefault.jobUsd ? budget.jobUsd : null;

/** A day's dollars: the cap, what is spent, what jobs at work may still spend, and how many more could start. */
export type Purse = { cap: number; spent: number; reserved: number; slots: number };

export const isEmpty = ({ cap, spent }: Purse) => cap - spent < CENT;

/**
 * What to set aside for a job that could use `wanted`; 0 means wait. A job with a cap of its own waits for the whole
 * of it while others may yet hand some back. One without takes a share, so that it does not keep the rest waiting.
 */
export function allowance(wanted: number, hasOwnCap: boolean, purses: Purse[]): number {
  const offers = purses.map(({ cap, spent, reserved, slots }) => {
    const free = cap - spent - reserved;
    const enough = Math.min(wanted, hasOwnCap ? wanted : Math.max(free / slots, LEAST_SHARE_USD));
    if (free >= enough) return enough;
    return reserved > 0 || free < CENT ? 0 : free;
  });
  return Math.min(wanted, ...offers);
}

/** A rule or, for a job scheduled elsewhere that may ask questions, the rule that its answers run under. */
export function ruleNamed(rules: Rules, name: string): Rule | undefined {
  const task = rules.elsewhere.find((it) => it.name === name);
  if (!task?.cwd) return rules.rules.find((rule) => rule.name === name);
  const { to, cwd, skill, prompt, source } = task;
  return {
    ...{ name, to, cwd, skill, prompt, group: name, when: { source, types: [], filter: {} } },
    ...{ title: null, parallel: null, maxActive: null, resume: false, tell: "needed", emits: null, channels: null },
    ...{ fallback: [], tags: [], debounceMs: 0, approve: null, work: null },
    budget: { dayUsd: null, dayJobs: null, jobUsd: DEFAULT_LIMITS.maxCostUsd, isDefault: { jobUsd: true } },
    retry: DEFAULT_RETRY,
  };
}
