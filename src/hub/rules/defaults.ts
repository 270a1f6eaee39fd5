/** Spells out a sound file's short forms, and fills in its defaults. */

import { join } from "node:path";
import * as v from "valibot";
import { DEFAULT_LIMITS } from "../../core/limits.js";
import { MINUTE_MS } from "../../core/time.js";
import { systemZone } from "../../host/zones.js";
import { longDuration } from "../../workflows/values.js";
import { DEFAULT_RETRY } from "../policy.js";
import { hasWork, LOCAL } from "./relations.js";
import type { HubAgent, Rule, Rules, Source, Work } from "./rules.js";
import type { RulesFile } from "./schema.js";

const DEFAULT_CAPS = { job: DEFAULT_LIMITS.maxCostUsd, day: 50, jobsPerDay: 200 };
const ASK_FIRST = [
  "delete data",
  "stop a service",
  "spend money",
  "message outsiders",
  "change the product's direction",
  "create or rotate keys",
  "change permissions",
];

type Written = RulesFile["rules"][number];

/** The shape has seen to the form, so only a zero is refused here. */
const ms = (text: string) => v.parse(v.fallback(longDuration, 0), text);

const mapValues = <T, U>(record: Record<string, T>, map: (value: T, id: string) => U) =>
  Object.fromEntries(Object.entries(record).map(([id, value]) => [id, map(value, id)]));

const inHome = (path: string, userHome: string) => (/^~[\\/]/.test(path) ? join(userHome, path.slice(2)) : path);

function agentOf(agent: NonNullable<RulesFile["agents"]>[string], id: string, userHome: string): HubAgent {
  const { name, use, worker = null, command = null, model = null, effort = null, tier = null } = agent;
  const { program, access = "edit", timeout = 180, maxActive = null } = agent;
  return {
    ...{ id, name, worker, use, command, program: program ? inHome(program, userHome) : null },
    ...{ model, effort, tier, access, timeoutMs: timeout * MINUTE_MS, maxActive },
  };
}

function workOf(rule: Written, userHome: string): Work {
  const { preset, chain, plan, check, review = null, protect = [], automerge = false, onVerified } = rule;
  return {
    preset: preset ? inHome(preset, userHome) : null,
    chain: chain ? [chain].flat().join(",") : null,
    plan: plan ? inHome(plan, userHome) : null,
    check: typeof check === "string" ? [check] : check || null,
    review,
    reviewer: rule.reviewer ?? null,
    escalate: [rule.escalate ?? []].flat(),
    protect: [protect].flat(),
    worktree: rule.worktree ?? automerge,
    automerge,
    onVerified: onVerified ? { source: LOCAL, ...onVerified } : null,
  };
}

function ruleOf(rule: Written, file: RulesFile, timezone: string, userHome: string): Rule {
  const { name, when, to, skill = null, prompt = null, title = null, group = name, parallel = null } = rule;
  const { maxActive = null, resume = false, tell = "needed", emits = null, channels = null, tags = [] } = rule;
  const { job = file.budget?.job, day = null, jobsPerDay = null } = rule.budget ?? {};
  const retry = typeof rule.retry === "number" ? { tries: rule.retry } : (rule.retry ?? {});
  const firstPauseMs = retry.firstPause ? ms(retry.firstPause) : DEFAULT_RETRY.firstPauseMs;
  const approve = rule.approve === true ? {} : rule.approve;
  return {
    name,
    when: when.cron
      ? { cron: when.cron, timezone: when.timezone ?? timezone }
      : {
          source: when.source ?? LOCAL,
          types: when.types ?? [],
          filter: mapValues(when.filter ?? {}, (patterns) => [patterns].flat()),
        },
    ...{ to, cwd: inHome(rule.cwd, userHome), skill, prompt, title, group, parallel, maxActive, resume, tell },
    fallback: [...new Set([rule.fallback ?? []].flat())].filter((id) => id !== to),
    ...{ emits, channels, tags, debounceMs: ms(rule.debounce ?? "0s") },
    budget: {
      ...{ jobUsd: job === undefined ? DEFAULT_CAPS.job : job, dayUsd: day, dayJobs: jobsPerDay },
      isDefault: { jobUsd: job === undefined },
    },
    retry: {
      tries: retry.tries ?? DEFAULT_RETRY.tries,
      firstPauseMs,
      longestPauseMs: retry.longestPause
        ? ms(retry.longestPause)
        : Math.max(firstPauseMs, DEFAULT_RETRY.longestPauseMs),
    },
    approve: approve
      ? {
          title: approve.title ?? null,
          deadlineMs: approve.deadline ? ms(approve.deadline) : null,
          remindMs: ms(approve.remind ?? "0s") || null,
        }
      : null,
    worker: rule.worker,
    sandbox: rule.sandbox,
    writable: rule.writable?.map((path) => inHome(path, userHome)),
    work: hasWork(rule) ? workOf(rule, userHome) : null,
  };
}

export function withDefaults(file: RulesFile, version: string, userHome: string): Rules {
  const { timezone = systemZone(), askFirst = ASK_FIRST, defaultChannels = null, budget = {} } = file;
  const rules = file.rules.map((rule) => ruleOf(rule, file, timezone, userHome));
  const elsewhere = (file.elsewhere ?? []).map(({ cwd, skill = null, prompt = null, ...rest }) => ({
    ...{ ...rest, skill, prompt },
    cwd: cwd ? inHome(cwd, userHome) : null,
  }));
  const named = [...rules.flatMap(({ when, emits, work }) => [when, emits, work?.onVerified]), ...elsewhere]
    .flatMap((part) => (part && "source" in part ? part.source : []))
    .map((id) => [id, { name: id, ...(["github", "gitlab"].includes(id) && { adapter: id }) }]);
  const sources: RulesFile["sources"] = { [LOCAL]: { name: LOCAL }, ...Object.fromEntries(named), ...file.sources };
  const others = rules.flatMap(({ fallback, work }) => [...fallback, ...(work?.reviewer ? [work.reviewer] : [])]);
  const ids = [...[...rules, ...elsewhere].map(({ to }) => to), ...others];
  const short = Object.fromEntries(ids.map((id) => [id, { name: id, use: id }]));
  const { day = DEFAULT_CAPS.day, jobsPerDay = DEFAULT_CAPS.jobsPerDay } = budget;
  return {
    ...{ version, timezone, askFirst, defaultChannels, rules, elsewhere },
    sources: mapValues(
      sources ?? {},
      ({ name, adapter = null, trusted = null }): Source => ({ name, adapter, trusted }),
    ),
    channels: mapValues(file.channels ?? {}, ({ name, answerers = null, links = false }) => ({
      name,
      answerers,
      links,
    })),
    agents: mapValues({ ...short, ...file.agents }, (agent, id) => agentOf(agent, id, userHome)),
    budget: {
      ...{ dayUsd: day, dayJobs: jobsPerDay },
      isDefault: { dayUsd: budget.day === undefined, dayJobs: budget.jobsPerDay === undefined },
    },
  };
}
