/** Holding a job until a person approves its events. */

import { oneLine, plural } from "../core/format.js";
import { timing } from "../journal/cards.js";
import type { CardRow, JobRow } from "../journal/hub-tables.js";
import { contextEvent, eventsOf } from "./context.js";
import { endJob } from "./endings.js";
import type { ContextEvent } from "./job.js";
import { raise } from "./notices.js";
import type { Rule } from "./rules/rules.js";
import { enqueue, jobById, type Moment, moveJob, type Step } from "./threads.js";

const OPTIONS = ["Approve", "Decline"];
const APPROVE = 0;
/** As many as a card has room to show. */
const MOST_SHOWN = 5;
/** For one line of each of them together. */
const LINE_CHARS = 780;

/** Seals the job, so that the events on the card are all that an approval releases. */
export async function holdForApproval(step: Step, job: JobRow, rule: Rule): Promise<void> {
  const { database, rules, now } = step;
  const events = await eventsOf(database, job.id);
  const first = events.slice(0, MOST_SHOWN).map((event) => contextEvent(rules, event));
  const shown = first.slice(0, first.findLastIndex((_, at) => at === 0 || fitTogether(first.slice(0, at + 1))) + 1);
  const rest = events.slice(shown.length).map(({ id }) => id);
  const { title, deadlineMs = null, remindMs = null } = rule.approve ?? {};
  const { card } = await raise(step, {
    ...{ kind: "ask", origin: "approval", key: `job:${job.id}`, rule: job.rule, lane: job.lane, job: job.id },
    title: title ?? oneLine(`Run ${rule.name} for ${plural(shown.length, "event")}?`, 200),
    text: shown.map((event) => describe(event, LINE_CHARS / shown.length)).join("\n\n"),
    options: OPTIONS,
    ...timing(deadlineMs === null ? null : now + deadlineMs, remindMs, now),
  });
  const held = { sealed: 1, due_at: null, approval_card: card, event_count: shown.length } as const;
  await moveJob(step, job, held, { type: "job.held", card });
  if (rest[0] === undefined) return;
  await database.deleteFrom("job_events").where("job", "=", job.id).where("event", ">=", rest[0]).execute();
  const depth = { hops: job.hops, wakes: job.wakes, chain: job.chain };
  await enqueue(step, job, { events: rest, source: job.source, depth });
}

/** Nobody should approve what they cannot see, so a `detail` is never cut, and a long one gets a card to itself. */
const fitTogether = (events: ContextEvent[]) =>
  events.every(({ detail }) => detail.length <= LINE_CHARS / events.length);

/** Each field keeps to its own line, and each line of `detail` is quoted, so that no event can pass for two. */
function describe(
  { sourceName, type, subject, summary, detail, link, fields = {} }: ContextEvent,
  width: number,
): string {
  const facts = Object.entries(fields).map(([name, value]) => `${name}: ${value}`);
  const lines = [summary, facts.join(", "), link].filter(Boolean).map((text) => `  ${oneLine(text, width)}`);
  const quote = detail.trim() ? detail.trim().split(/\r\n|[\n\v\f\r\x85\u2028\u2029]/) : [];
  return [
    oneLine(`${sourceName}: ${type} ${subject}`, 140),
    ...lines,
    ...quote.map((line) => `> ${line}`.trimEnd()),
  ].join("\n");
}

/** A null choice is a card that lapsed or was closed. Anything but Approve cancels the job. */
export async function decideApproval(at: Moment, card: CardRow, choice: number | null): Promise<void> {
  const job = await jobById(at.database, card.job);
  if (job?.state !== "queued") return;
  if (choice === APPROVE)
    await moveJob(at, job, { approved: 1, due_at: at.now }, { type: "job.approved", card: card.id });
  else
    await endJob(at, job, { state: "cancelled", error: choice === null ? "It was not approved." : "It was declined." });
}
