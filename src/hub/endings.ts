/** The two ways out of a claim: a job ends, or goes back in the queue. */
import type { Updateable } from "kysely";
import { iso } from "../host/clock.js";
import { shellQuote } from "../host/shell.js";
import { changeCard } from "../journal/cards.js";
import type { JobRow, JobState } from "../journal/hub-tables.js";
import type { Tables } from "../journal/schema.js";
import { eventsOf, isFresh } from "./context.js";
import { closeCard } from "./notices.js";
import { SCHEDULE } from "./policy.js";
import { type Moment, moveJob } from "./threads.js";

type Change = Updateable<Tables["jobs"]>;

/** The cards that led to the job end with it. */
export async function endJob(at: Moment, job: JobRow, change: Change & { state: JobState }): Promise<void> {
  const { database, now } = at;
  const { state, outcome, summary, error } = change;
  const ended = { ...change, due_at: null, budget_usd: null, finished_at: now };
  await moveJob(at, job, ended, { type: "job.ended", data: { state, outcome, summary, error } });
  const result = summary ?? error ?? "";
  for (const id of [job.approval_card, ...(await eventsOf(database, job.id)).map(({ card }) => card)]) {
    const card = id && (await database.selectFrom("cards").selectAll().where("id", "=", id).executeTakeFirst());
    if (!card) continue;
    if (card.state === "open") await closeCard(at, card, result);
    if (card.state === "decided")
      await changeCard(database, now, card, "card.done", { state: "done", result, closed_at: now });
  }
}

/** For a job that ends before any agent has seen it: `replay` can take it up. A schedule's tick comes again by itself. */
export async function setAside({ database, now }: Moment, { id, rule }: JobRow): Promise<boolean> {
  const events = (await eventsOf(database, id)).filter((event) => event.source !== SCHEDULE || !isFresh(event));
  for (const event of events) await database.insertInto("skipped").values({ rule, event: event.id, at: now }).execute();
  return events.length > 0;
}

export const replayWords = (rule: string, now: number) => `\`autoloop replay ${shellQuote(rule)} --since ${iso(now)}\``;

export const requeue = (at: Moment, job: JobRow, dueAt: number, reason: string, change: Change = {}) =>
  moveJob(
    at,
    job,
    { ...change, state: "queued", due_at: dueAt, budget_usd: null },
    { type: "job.requeued", data: { reason, dueAt } },
  );

/** A claimed job keeps its slot until its processes have gone, so a request to stop is only marked on it. */
export const STOPPING = { outcome: "stopped" } as const;
export const isStopping = (job: JobRow) => job.state === "claimed" && job.outcome === STOPPING.outcome;
export const STOPPED = { ...STOPPING, state: "cancelled", error: "It was stopped." } as const;
