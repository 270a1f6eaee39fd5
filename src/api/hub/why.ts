/** What led to a round of the hub, and what came of it. */
import { dollars, listSome, oneLine } from "../../core/format.js";
import { iso } from "../../host/clock.js";
import { chosenOf } from "../../hub/card.js";
import { eventsOf, isFresh } from "../../hub/context.js";
import type { Incoming } from "../../hub/job.js";
import { SCHEDULE } from "../../hub/policy.js";
import { type FactType, factOf, type HubFact } from "../../journal/facts.js";
import type { CardRow } from "../../journal/hub-tables.js";
import type { Journal } from "../../journal/journal.js";
import { jobNumbered } from "./rounds.js";

/** A fact of the hub's log, and the same in words. `run` is the round that it is about. */
export type WhyStep = {
  seq: number;
  at: string;
  type: FactType;
  rule: string | null;
  run: number | null;
  card: number | null;
  event: number | null;
  data: Record<string, unknown>;
  text: string;
};

const LONGEST_CHARS = 300;

/** The hub files these under the rule's source, which did not send them. */
const OWN_CAUSES = new Map([
  ["run.manual", "was asked for by hand"],
  ["card.answered", "followed an answer"],
  ["card.lapsed", "followed a missed deadline"],
  ["timer.due", "came from a timer"],
]);

/** Oldest first: the round that began its thread of questions, the one that it follows, itself, and those that follow it. */
export async function why({ database }: Journal, number: number): Promise<WhyStep[]> {
  const job = await jobNumbered(database, number);
  const later = database.selectFrom("jobs").select("id").where("rule", "=", job.rule).where("id", ">", number);
  const followers = await later.where("parent_id", "=", number).execute();
  const line = [job.origin_id, job.parent_id, number, ...followers.map(({ id }) => id)].filter((id) => id !== null);
  const facts = await database.selectFrom("facts").selectAll().where("job", "in", line).orderBy("seq").execute();
  const asked = facts.flatMap(({ card }) => card ?? []);
  const cards = await database.selectFrom("cards").selectAll().where("id", "in", asked).execute();
  const events = (await Promise.all(line.map((id) => eventsOf(database, id)))).flat();

  return facts.map(factOf).flatMap((fact) => {
    const { job: run, at, ...rest } = fact;
    const taken = (fact.data.events ?? []) as number[];
    const arrivals = taken.flatMap((id): WhyStep | [] => {
      const row = events.find((event) => event.id === id);
      if (!row) return [];
      const event: Incoming = JSON.parse(row.data);
      const hop = event.hops > 0 ? ` (hop ${event.hops}${job.chain ? ` from round ${job.chain}` : ""})` : "";
      const from = `${row.source}${event.sender ? `, sent by ${event.sender.name}` : ""}${hop}`;
      const isOwn = !isFresh(row) || row.source === SCHEDULE;
      const arrival = (isOwn && OWN_CAUSES.get(event.type)) || `came from ${from}`;
      const text = `Event ${`${event.type} ${event.subject}`.trim()} ${arrival}${event.summary ? `: ${event.summary}` : "."}`;
      const own = {
        type: "event.received" as const,
        event: id,
        card: row.card,
        data: { ...event, source: row.source },
      };
      return { ...rest, ...own, run, at: iso(row.received_at), text: oneLine(text, LONGEST_CHARS) };
    });
    const card = cards.find(({ id }) => id === fact.card);
    const text = WORDS[fact.type]?.(fact.data as Details, `Round ${run}`, card as CardRow, fact) ?? fact.type;
    return [...arrivals, { ...rest, run, at: iso(at), text: oneLine(text, LONGEST_CHARS) }];
  });
}

type Details = Record<"attempt" | "budgetUsd" | "dueAt" | "at" | "missed", number> &
  Record<"agent" | "worker" | "rules" | "session" | "runId" | "reason" | "key" | "slot" | "result", string> &
  Record<"state" | "outcome" | "summary" | "error" | "by" | "title" | "kind" | "answer", string> & {
    rejected: string[];
  };

/** The card is absent once its run has been cleaned away. */
type Wording = (details: Details, round: string, card: CardRow | undefined, fact: HubFact) => string;

const WORDS: Partial<Record<FactType, Wording>> = {
  "job.queued": (_, round, __, { rule }) => `${round} was queued for the rule "${rule}".`,
  "job.joined": (_, round) => `${round} was still queued, and took that too.`,
  "job.held": (_, round, __, { card }) => `${round} was held until card ${card} is approved.`,
  "job.approved": (_, round) => `${round} was approved.`,
  "job.claimed": ({ attempt, agent, worker, rules, session, budgetUsd }, round) =>
    [
      `${round} went to ${agent}${worker ? ` on ${worker}` : ""} under rules ${rules}`,
      attempt > 1 && `attempt ${attempt}`,
      session && `going on with conversation ${session}`,
      budgetUsd && `with up to ${dollars(budgetUsd)}`,
    ]
      .filter(Boolean)
      .join(", ")
      .concat("."),
  "job.started": ({ runId }, round) => `${round} began as run ${runId}.`,
  "job.requeued": ({ reason, dueAt }, round, _, { at }) =>
    `${round} went back in the queue${dueAt > at ? ` until ${iso(dueAt)}` : ""}: ${reason}`,
  "job.stopping": (_, round) => `${round} was asked to stop.`,
  "job.ended": ({ state, outcome, summary, error }, round) =>
    `${round} ended as ${outcome === "waiting" ? "parked" : !outcome || outcome === "unverified" ? state : outcome}: ${summary || error || "it said no more."}`,
  "card.opened": ({ kind, title }, _, card, fact) =>
    kind === "ask"
      ? `Card ${fact.card} asked: ${title} ${card && card.options !== "[]" ? `(${JSON.parse(card.options).join(" / ")})` : ""}`
      : `Card ${fact.card} gave notice: ${title}`,
  "card.answered": ({ by, answer }, _, card, fact) =>
    `Card ${fact.card} was answered${by ? ` by ${by}` : ""}: ${[...new Set([card && chosenOf(card), answer])].filter(Boolean).join(". ")}`,
  "card.reminded": (_, __, ___, { card }) => `Card ${card} was sent again, as a reminder.`,
  "card.done": (_, __, ___, { card }) => `Card ${card} is done: its answer was acted on.`,
  "card.closed": ({ by, result }, _, __, { card }) =>
    `Card ${card} was closed${by ? ` by ${by}` : ""}. ${result ?? ""}`,
  "timer.set": ({ key, at }, round) => `${round} set the timer "${key}" for ${iso(at)}.`,
  "timer.cancelled": ({ key }, round) => `${round} cancelled the timer "${key}".`,
  "event.rejected": ({ rejected }) => `Part of its receipt was refused: ${listSome(rejected)}`,
  "schedule.missed": ({ missed }) => `Firings missed while the hub was down, and not made up for: ${missed}.`,
  "schedule.skipped": ({ slot }, round) => `${round} had not ended, so the firing at ${slot} was skipped.`,
};
