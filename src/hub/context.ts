/** What a job is told: the lists of the context file, and the conversation to go on with. */
import type { Session } from "../core/round.js";
import { iso } from "../host/clock.js";
import type { CardRow, JobRow } from "../journal/hub-tables.js";
import type { Database } from "../journal/schema.js";
import { chosenOf } from "./card.js";
import type { ContextEvent, JobContext } from "./job.js";
import { givenKey } from "./notices.js";
import { SCHEDULE } from "./policy.js";
import type { Rule, Rules } from "./rules/rules.js";
import { jobById, jobsIn, type Step } from "./threads.js";

const MOST_DECIDED = 20;

/** Oldest first. */
export const eventsOf = (database: Database, job: number) =>
  database
    .selectFrom("job_events")
    .innerJoin("hub_events", "hub_events.id", "job_events.event")
    .selectAll("hub_events")
    .where("job", "=", job)
    .orderBy("event")
    .execute();

type EventRow = Awaited<ReturnType<typeof eventsOf>>[number];

/** As against an answer or a timer, which follows up an earlier job. */
export const isFresh = ({ card, timer }: EventRow) => card === null && timer === null;

export const contextEvent = (rules: Rules, { data, source, received_at }: EventRow): ContextEvent => ({
  ...JSON.parse(data),
  source,
  sourceName: rules.sources[source]?.name ?? (source === SCHEDULE ? "Schedule" : source),
  receivedAt: iso(received_at),
});

export async function contextOf({ database, rules }: Step, job: JobRow, rule: Rule): Promise<JobContext> {
  const events = await eventsOf(database, job.id);
  const cards = database.selectFrom("cards").selectAll();
  const answered: CardRow[] = [];
  for (const { card } of events) {
    if (card !== null)
      answered.push(...(await cards.where("id", "=", card).where("decided_at", "is not", null).execute()));
  }
  const decided = await cards
    .where("rule", "=", job.rule)
    .where("lane", "=", job.lane)
    .where("decided_at", "is not", null)
    .where("origin", "in", ["thread", "run"])
    .orderBy("decided_at", "desc")
    .limit(MOST_DECIDED + answered.length)
    .execute();
  // A job of several sources has none, and null equals nothing.
  const open = await cards
    .where("state", "=", "open")
    .where("origin", "=", "thread")
    .where("rule_group", "=", rule.group)
    .where("source", "=", job.source)
    .orderBy("id")
    .execute();
  const waiting = await database
    .selectFrom("timers")
    .select(["key", "about", "at"])
    .where("rule", "=", job.rule)
    .where("lane", "=", job.lane)
    .where("run_id", "is", null)
    .orderBy("at")
    .execute();
  const origin: EventRow[] = [];
  for (const id of new Set([job.origin_id, job.parent_id])) if (id) origin.push(...(await eventsOf(database, id)));
  return {
    events: events.map((event) => contextEvent(rules, event)),
    answers: answered.map((card) => ({
      card: card.id,
      key: givenKey(card.key),
      title: card.title,
      options: JSON.parse(card.options),
      choice: card.choice,
      chosen: chosenOf(card),
      text: card.answer,
      about: card.about,
      by: card.answered_by ?? "",
      at: decidedAt(card),
    })),
    timers: events.flatMap(({ timer }) => (timer ? [JSON.parse(timer)] : [])),
    waiting: waiting.map(({ key, about, at }) => ({ key, about, at: iso(at) })),
    open: open.map(({ id, title, text, created_at }) => ({ card: id, title, text, at: iso(created_at) })),
    decided: decided
      .filter(({ id }) => !answered.some((card) => card.id === id))
      .slice(0, MOST_DECIDED)
      .map((card) => ({ card: card.id, title: card.title, choice: chosenOf(card), at: decidedAt(card) })),
    origin: origin.filter(isFresh).map((row) => contextEvent(rules, row)),
  };
}

const decidedAt = (card: CardRow) => iso(card.decided_at ?? card.created_at);

/** A thread works on one job at a time, so no conversation is ever open twice. */
export async function sessionOf(database: Database, job: JobRow, rule: Rule, agent: string): Promise<Session | null> {
  const last = await lastToSpeak(database, job, rule);
  return last?.session && last.agent === agent ? JSON.parse(last.session) : null;
}

export async function lastToSpeak(database: Database, job: JobRow, rule: Rule): Promise<JobRow | undefined> {
  if (job.session) return job;
  const since = jobsIn(database, job).where("claimed_at", "is not", null).where("id", "<>", job.id);
  if (job.session_id) {
    // The conversation may have gone on since it asked, and its totals with it.
    const sharing = since.where("id", ">=", job.parent_id).where("session_id", "=", job.session_id);
    return sharing
      .where("session", "is not", null)
      .orderBy("claimed_at", "desc")
      .orderBy("id", "desc")
      .executeTakeFirst();
  }
  if (!rule.resume) return undefined;
  const ids = [];
  for (const state of ["done", "nothing", "cancelled"] as const) {
    ids.push((await since.where("state", "=", state).orderBy("id", "desc").limit(1).executeTakeFirst())?.id ?? 0);
  }
  const last = await jobById(database, Math.max(...ids));
  return last?.state === "cancelled" ? undefined : last;
}
