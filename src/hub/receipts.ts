/** Applying a receipt: resolve, ask, notice, later and events, in that order. */
import { clip, listSome, oneLine, plural } from "../core/format.js";
import type { JobRow } from "../journal/hub-tables.js";
import { resolveCard } from "./cards.js";
import { type Arrival, route } from "./ingest.js";
import type { Job, JobResult, Receipt } from "./job.js";
import { alert, keyOf, NOTICE, question, raise } from "./notices.js";
import { selfWake } from "./policy.js";
import { allowsType } from "./rules/matching.js";
import type { Rule } from "./rules/rules.js";
import { note, type Step } from "./threads.js";

const placeOf = ({ id, rule, lane, rule_group, source }: JobRow) => ({ job: id, rule, lane, rule_group, source });

export async function applyReceipt(step: Step, job: JobRow, given: Job, result: JobResult): Promise<void> {
  const { rule, context } = given;
  const { receipt } = result;
  const rejected: string[] = [];
  for (const { card, reason } of receipt.resolve) {
    if (context.open.some((open) => open.card === card)) await resolveCard(step.database, card, reason, step.now);
    else rejected.push(`resolve: card ${card} is not in its "open" list`);
  }
  for (const ask of receipt.ask) await raise(step, { ...question(ask, step.now), ...placeOf(job) });
  await applyNotices(step, job, rule, receipt);
  if (rule.tell === "always" && result.outcome === "done") {
    const summary = { key: `summary:${job.id}`, title: oneLine(rule.name, 200), text: result.text };
    await raise(step, { ...NOTICE, origin: "tell", fyi: 1, ...summary, ...placeOf(job) });
  }
  for (const timer of receipt.later) await setTimer(step, job, timer, null);

  const arrivals = verifiedEvent(job, given, result);
  for (const event of receipt.events) {
    if (rule.emits && allowsType(rule.emits.types, event.type)) arrivals.push({ source: rule.emits.source, event });
    else rejected.push(`events: the rule's "emits" does not allow "${event.type}"`);
  }
  if (arrivals.length > 0) await route(step, arrivals, job);
  if (rejected.length === 0) return;
  await note(step, { type: "event.rejected", rule: job.rule, job: job.id, data: { rejected } });
  const title = `${job.rule}: ${plural(rejected.length, "item")} of a receipt could not be applied`;
  const text = `Round ${job.id}: ${listSome([...new Set(rejected)], 10)}. The rest was applied.`;
  await alert(step, { key: "rejected", rule: job.rule, job: job.id, title, text });
}

/** All that counts of a failed job's receipt. */
export async function applyNotices(step: Step, job: JobRow, rule: Rule, { notice }: Receipt): Promise<void> {
  for (const { fyi, ...content } of notice) {
    const flags = { fyi: fyi ? 1 : 0, silent: rule.tell === "never" ? 1 : 0 } as const;
    await raise(step, { ...NOTICE, origin: "thread", ...content, key: keyOf(content), ...flags, ...placeOf(job) });
  }
}

/** The same key moves a pending check, and a null time cancels it. */
export async function setTimer(step: Step, job: JobRow, later: Receipt["later"][number], runId: string | null) {
  const { database, now } = step;
  const { key, about } = later;
  const { rule, lane } = job;
  const pending = database
    .deleteFrom("timers")
    .where("rule", "=", rule)
    .where("lane", "=", lane)
    .where("key", "=", key);
  const { numDeletedRows } = await pending.executeTakeFirstOrThrow();
  if (later.at === null) {
    if (numDeletedRows > 0) await note(step, { type: "timer.cancelled", rule, job: job.id, data: { key } });
    return;
  }
  const { depth, delayMs } = selfWake(job, later.at - now);
  const at = now + delayMs;
  const id = await note(step, { type: "timer.set", rule, job: job.id, data: { key, at } });
  await database
    .insertInto("timers")
    .values({ id, rule, lane, key, at, about, job: job.id, run_id: runId, ...depth })
    .execute();
}

/** It is about whatever started the work. */
function verifiedEvent(job: JobRow, { rule, context }: Job, { ending, text, fields }: JobResult): Arrival[] {
  const target = rule.work?.onVerified;
  if (!target || ending?.outcome !== "verified" || !job.run_id) return [];
  const { subject = "", summary = "", link = "" } = context.origin[0] ?? context.events[0] ?? {};

  const event = { id: `verified:${job.run_id}`, type: target.type, subject, summary, link, hops: 0, fields };
  return [{ source: target.source, event: { ...event, detail: clip(text, 3_900) }, isOwn: true }];
}
