/** The hub at a glance, for `status` and HTTP alike. It reads projections only, so its cost does not grow with history. */

import { CompiledQuery, type Selectable } from "kysely";
import { tidyCost } from "../../core/format.js";
import { DAY_MS } from "../../core/time.js";
import { iso, isoOrNull } from "../../host/clock.js";
import { localTime } from "../../host/zones.js";
import { type Card, cardOf } from "../../hub/card.js";
import type { Incoming } from "../../hub/job.js";
import { isPaused } from "../../hub/policy.js";
import type { Elsewhere, Rule, Rules } from "../../hub/rules/rules.js";
import { storedRules } from "../../hub/rules/stored.js";
import { latestSeq } from "../../journal/facts.js";
import {
  type CardRow,
  type JobRow,
  type JobState,
  type RuleState,
  SPENDING_SUMS,
  type SpendingSum,
} from "../../journal/hub-tables.js";
import type { Journal } from "../../journal/journal.js";
import type { Database, Tables } from "../../journal/schema.js";
import { type Round, type RoundPage, type RoundUsage, roundOf, roundPage } from "./rounds.js";

const PAGE_SIZE = 60;
const RECENT = 20;

export type Pause = { rule: string; at: string; until: string | null; reason: string | null };

/** A rule, with how many of its rounds are in each state. */
export type RuleLine = Pick<Rule, "name" | "when" | "to" | "cwd" | "skill" | "group" | "tags"> &
  Record<JobState, number> & { next: string | null; paused: Pause | null };

/** `missingTokens` and `missingCost` count the attempts that reported none. */
export type Spending = { rounds: number; tokens: number; cost: number; missingTokens: number; missingCost: number };

export type HubState = RoundPage & {
  seq: number;
  now: string;
  timezone: string;
  /** `attention` counts open cards. `unknown` is always 0: no round is ever lost sight of. */
  totals: Record<
    "running" | "queued" | "retrying" | "unknown" | "done" | "doneToday" | "nothing" | "attention",
    number
  > & {
    usage: RoundUsage;
  };
  spending: { today: Spending; week: Spending };
  /** Open questions and notices, oldest first. */
  cards: Card[];
  recentCards: Card[];
  /** Every round at work, then the first that are queued. */
  active: Round[];
  lines: RuleLine[];
  agents: { id: string; name: string; use: string; worker: string | null; limitedUntil: string | null }[];
  channels: { id: string; name: string }[];
  sources: { id: string; name: string; adapter: string | null }[];
  elsewhere: Elsewhere[];
  timers: { rule: string; lane: string; key: string; about: string; at: string }[];
  pauses: Pause[];
  skipped: { rule: string; events: number }[];
  /** The latest events that no rule took. */
  unrouted: (Incoming & { event: number; source: string; receivedAt: string; why: string })[];
};

/** Plain SQL: `status` runs each query once, and building one with kysely would take longer than running it. */
const rowsOf = async <Row>(database: Database, text: string, ...values: (string | number)[]) =>
  (await database.executeQuery<Row>(CompiledQuery.raw(text, values))).rows;

export async function hubState({ database }: Journal, { before }: { before?: number } = {}): Promise<HubState> {
  const now = Date.now();
  const seq = await latestSeq(database);
  const rules = await storedRules(database);
  const timezone = rules?.timezone ?? "UTC";
  // Counts come before cards, so that a round counted as done has its questions listed.
  const states = await rowsOf<RuleState>(database, "select * from rule_states");
  const count = (state: JobState) => states.reduce((sum, row) => sum + row[state], 0);
  // Until some rule has a state, these tables are empty.
  const ofRules = async <Row>(text: string, ...values: (string | number)[]) =>
    states.length > 0 ? rowsOf<Row>(database, text, ...values) : [];
  const jobsIn = async (state: JobState, most: number) =>
    (await ofRules<JobRow>("select * from jobs where state = ? order by id limit ?", state, most)).map(roundOf);
  const active = [...(await jobsIn("claimed", count("claimed"))), ...(await jobsIn("queued", PAGE_SIZE))];
  const spentSince = async (day: string) => (await ofRules<Sums>(SPENT_SINCE, day))[0] ?? NOTHING_SPENT;
  const day = (daysAgo: number) => localTime(timezone, now - daysAgo * DAY_MS).slice(0, 10);
  const [today, week, ever] = [await spentSince(day(0)), await spentSince(day(6)), await spentSince("")];
  const cardsWhere = async (rest: string) =>
    (await rowsOf<CardRow>(database, `select * from cards where ${rest}`)).map(cardOf);
  const cards = await cardsWhere("state = 'open' order by id");
  const timers = await ofRules<Tables["timers"]>("select * from timers order by at limit ?", PAGE_SIZE);
  const skipped = await ofRules<HubState["skipped"][number]>(
    "select rule, count(*) as events from skipped group by rule",
  );
  const held = await ofRules<Tables["agent_states"]>("select * from agent_states where held_until > ?", now);
  return {
    ...{ seq, now: iso(now), timezone },
    totals: {
      ...{ running: count("claimed"), queued: count("queued"), unknown: 0 },
      retrying: active.filter(({ state, error }) => state === "queued" && error).length,
      ...{ done: count("done"), doneToday: today.done, nothing: count("nothing"), attention: cards.length },
      usage: usageOf(ever),
    },
    spending: { today: spendingOf(today), week: spendingOf(week) },
    cards,
    recentCards: await cardsWhere(`state <> 'open' order by seq desc limit ${RECENT}`),
    active,
    ...(await roundPage(database, { before, limit: PAGE_SIZE })),
    lines: linesOf(rules, states, now),
    agents: Object.values(rules?.agents ?? {}).map(({ id, name, use, worker }) => ({
      ...{ id, name, use, worker },
      limitedUntil: isoOrNull(held.find(({ agent }) => agent === id)?.held_until ?? null),
    })),
    channels: Object.entries(rules?.channels ?? {}).map(([id, { name }]) => ({ id, name })),
    sources: Object.entries(rules?.sources ?? {}).map(([id, { name, adapter }]) => ({ id, name, adapter })),
    elsewhere: rules?.elsewhere ?? [],
    timers: timers.map(({ rule, lane, key, about, at }) => ({ rule, lane, key, about, at: iso(at) })),
    pauses: states.flatMap((state) => pauseOf(state, now) ?? []),
    skipped: skipped.filter(({ rule }) => rules?.rules.some(({ name }) => name === rule)),
    unrouted: await unrouted(database),
  };
}

type Sums = Record<SpendingSum, number>;

const SPENT_SINCE = `select ${SPENDING_SUMS.map((sum) => `coalesce(sum(${sum}), 0) as ${sum}`)} from spending where day >= ?`;
const NOTHING_SPENT = Object.fromEntries(SPENDING_SUMS.map((sum) => [sum, 0])) as Sums;

const spendingOf = (sums: Sums): Spending => ({
  rounds: sums.jobs,
  tokens: sums.input_tokens + sums.output_tokens + sums.cached_tokens,
  cost: tidyCost(sums.cost_usd) ?? 0,
  missingTokens: sums.missing_tokens,
  missingCost: sums.missing_cost,
});

function usageOf(sums: Sums): RoundUsage {
  const tokens = (count: number) => (spendingOf(sums).tokens > 0 ? count : null);
  return {
    ...{ input: tokens(sums.input_tokens), output: tokens(sums.output_tokens), cached: tokens(sums.cached_tokens) },
    cost: tidyCost(sums.cost_usd || null),
  };
}

function pauseOf(state: RuleState, now: number): Pause | null {
  const { rule, paused_at, paused_until, pause_reason } = state;
  if (paused_at === null || !isPaused(state, now)) return null;
  return { rule, at: iso(paused_at), until: isoOrNull(paused_until), reason: pause_reason };
}

export const linesOf = (rules: Rules | null, states: RuleState[], now: number): RuleLine[] =>
  (rules?.rules ?? []).map(({ name, when, to, cwd, skill, group, tags }) => {
    const state = states.find(({ rule }) => rule === name);
    const { queued = 0, claimed = 0, done = 0, nothing = 0, cancelled = 0, fires_at = null } = state ?? {};
    return {
      ...{ name, when, to, cwd, skill, group, tags, queued, claimed, done, nothing, cancelled },
      next: isoOrNull(fires_at),
      paused: state ? pauseOf(state, now) : null,
    };
  });

async function unrouted(database: Database): Promise<HubState["unrouted"]> {
  const latest = `select * from hub_events where fate <> 'routed' order by id desc limit ${RECENT}`;
  const rows = await rowsOf<Selectable<Tables["hub_events"]>>(database, latest);
  return rows.flatMap(({ id, source, data, received_at, fate }) =>
    fate === "skipped" ? [] : { ...JSON.parse(data), event: id, source, receivedAt: iso(received_at), why: fate },
  );
}

/** What became of an event, for the source that sent it. Null for any other source's. */
export async function eventStatus({ database }: Journal, source: string, number: number) {
  const event = await database
    .selectFrom("hub_events")
    .select(["routed", "paused"])
    .where((is) => is.and({ id: number, source }))
    .executeTakeFirst();
  if (!event) return null;
  const takers = database.selectFrom("job_events").select("job").where("event", "=", number);
  const jobs = await database.selectFrom("jobs").selectAll().where("id", "in", takers).orderBy("id").execute();
  const runs = jobs
    .map(roundOf)
    .map(({ run, rule, state, outcome, attempts, error, finishedAt, summary, events, ...round }) => ({
      ...{ run, rule, state, outcome, attempts, error, finishedAt },
      // A round that mixes sources may speak of another's events.
      ...(round.source === source ? { summary, events } : { summary: null, events: null }),
    }));
  return {
    event: number,
    routed: JSON.parse(event.routed) as string[],
    paused: JSON.parse(event.paused) as string[],
    runs,
  };
}
