/** Holding a job until a person approves its events. */
import { oneLine, plural } from "../core/format.js";
import type { CardRow, JobRow } from "../journal/hub-tables.js";
import { contextEvent, eventsOf } from "./context.js";
import { endJob } from "./endings.js";
import type { ContextEvent } from "./job.js";
import { raise, timing } from "./notices.js";
import type { Rule } from "./rules.js";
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
  const [shown, rest] = [events.slice(0, MOST_SHOWN), events.slice(MOST_SHOWN).map(({ id }) => id)];
  const { title, deadlineMs = null, remindMs = null } = rule.approve ?? {};
  const { card } = await raise(step, {
    ...{ kind: "ask", origin: "approval", key: `job:${job.id}`, rule: job.rule, lane: job.lane, job: job.id },
    title: title ?? oneLine(`Run ${rule.name} for ${plural(shown.length, "event")}?`, 200),
    text: shown.map((event) => describe(contextEvent(rules, event), LINE_CHARS / shown.length)).join("\n\n"),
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

/** Each field keeps to its own line, so that no event can pass for two. */
function describe(
  { sourceName, type, subject, summary, detail, link, fields = {} }: ContextEvent,
  width: number,
): string {
  const facts = Object.entries(fields).map(([name, value]) => `${name}: ${value}`);
  const lines = [summary, detail, facts.join(", "), link].filter(Boolean).map((text) => `  ${oneLine(text, width)}`);
  return [oneLine(`${sourceName}: ${type} ${subject}`, 140), ...lines].join("\n");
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
