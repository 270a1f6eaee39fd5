/** Reading, adding and settling cards. */

import { oneLine } from "../core/format.js";
import { LONGEST_RUN_ANSWER_CHARS, NO_ANSWER } from "../core/questions.js";
import { MINUTE_MS } from "../core/time.js";
import { badInput } from "../host/errors.js";
import { changeCard, jobOfRun, timing } from "../journal/cards.js";
import type { CardRow, Depth } from "../journal/hub-tables.js";
import type { Database } from "../journal/schema.js";
import { atomically } from "../journal/transaction.js";
import { decideApproval } from "./approval.js";
import { type Card, cardOf, chosenOf, type Reply } from "./card.js";
import { wake } from "./ingest.js";
import type { Ask } from "./job.js";
import { closeCard, NOTICE, question, type Raised, raise } from "./notices.js";
import { FRESH, SCHEDULE, selfWake } from "./policy.js";
import type { Rules } from "./rules/rules.js";
import { jobById, type Moment } from "./threads.js";

export const TELL_KEY = /^[a-z0-9][a-z0-9._-]{0,63}$/;
export const LONGEST_TELL_CHARS = 20_000;
const LONGEST_ANSWER_CHARS = 4_000;
/** Each reminder rings a phone, and an agent chooses how often. */
const LEAST_REMINDER_GAP_MS = 10 * MINUTE_MS;
const BY_DEFAULT = "Nobody answered by the deadline, so your default stands:";
const LAPSED = "Nobody answered by the deadline.";

const cards = (database: Database) => database.selectFrom("cards").selectAll();

export async function cardById(database: Database, id: number): Promise<Card | null> {
  const row = await cards(database).where("id", "=", id).executeTakeFirst();
  return row ? cardOf(row) : null;
}

/** Questions and notices, oldest first. */
export const openCards = async (database: Database): Promise<Card[]> =>
  (await cards(database).where("state", "=", "open").orderBy("id").execute()).map(cardOf);

/** For channels, so it leaves out what a rule keeps silent. A page at a time; `seq` is where to go on from. */
export async function cardsChangedSince(database: Database, seq: number): Promise<{ cards: Card[]; seq: number }> {
  const rows = await cards(database).where("seq", ">", seq).where("silent", "=", 0).orderBy("seq").limit(500).execute();
  return { cards: rows.map(cardOf), seq: rows.at(-1)?.seq ?? seq };
}

/** Something to read, once for each key, from a source or a job scheduled elsewhere; or such a job's question. */
export type NewCard =
  (({ source: string } | { task: string }) & { key: string; text: string }) | { task: string; ask: Ask };

export function addCard(database: Database, rules: Rules, given: NewCard, now = Date.now()): Promise<Raised> {
  return atomically(database, async (transaction) => {
    const at = { database: transaction, now };
    const from = "task" in given ? senderOf(rules, given.task, "ask" in given) : { source: given.source };
    if ("ask" in given) return raise(at, { ...question(given.ask, now), ...from, rule_group: given.task });
    const [title = "", ...rest] = given.text.trim().split("\n");
    const isWhole = title.length <= 200;
    const content = { title: oneLine(title, 200), text: (isWhole ? rest.join("\n") : given.text).trim() };
    const key = `${from.source} ${given.key}`;
    return raise(at, { ...NOTICE, origin: "tell", fyi: 1, key, ...content, ...from }, true);
  });
}

function senderOf(rules: Rules, name: string, isAsking: boolean) {
  const task = rules.elsewhere.find((it) => it.name === name);
  if (!task) throw badInput("unknown_task", `There is no task "${name}".`, 'Add it to "elsewhere" in rules.json.');
  if (task.cwd || !isAsking) return { source: task.source, rule: name };
  throw badInput("task_cannot_ask", `The task "${name}" has no folder for an answer to run in.`, 'Give it a "cwd".');
}

/** The first answer wins. */
export const answerCard = (database: Database, id: number, reply: Reply, now = Date.now()) =>
  settle({ database, now }, id, async (at, card) => {
    const { choice = null, by } = reply;
    const answer = reply.text?.trim() || null;
    requireAnswer(card, choice, answer);
    await decide(at, card, { choice, answer, answered_by: by }, null);
  });

/** Closes a card, and wakes nobody. */
export const resolveCard = (database: Database, id: number, reason: string, now = Date.now()) =>
  settle({ database, now }, id, async (at, card) => {
    if (card.origin === "run") await (await import("./run-cards.js")).requireEnded(at.database, card);
    await closeCard(at, card, reason);
    if (card.origin === "approval") await decideApproval(at, card, null);
  });

function settle({ database, now }: Moment, id: number, change: (at: Moment, card: CardRow) => Promise<void>) {
  return atomically(database, async (transaction) => {
    const at = { database: transaction, now };
    const current = async () => {
      const card = await cards(transaction).where("id", "=", id).executeTakeFirst();
      if (card) return card;
      throw badInput("unknown_card", `There is no card ${id}.`, "`autoloop status` lists the open ones.");
    };
    const card = await current();
    // A deadline holds even if no hub was running to see it pass.
    const isLate = card.state === "open" && (card.deadline ?? Infinity) <= now;
    const changed = card.state === "open" && !isLate;
    if (isLate) await tendCard(at, card);
    if (changed) await change(at, card);
    return { changed, state: (await current()).state };
  });
}

function requireAnswer({ id, kind, origin, options }: CardRow, choice: number | null, answer: string | null): void {
  const choices: string[] = JSON.parse(options);
  const pick = choices.length > 0 ? `Pick one of its ${choices.length} options, or answer` : "Answer";
  const longest = origin === "run" ? LONGEST_RUN_ANSWER_CHARS : LONGEST_ANSWER_CHARS;
  const refuse = (message: string, next = `${pick} in words.`) => badInput("bad_answer", message, next);
  if (choice !== null && choices[choice] === undefined) throw refuse(`Card ${id} has no such option.`);
  if (choice === null && origin === "approval")
    throw refuse(`Card ${id} is an approval, and words alone decide nothing.`, `Pick ${choices.join(" or ")}.`);
  if (choice === null && answer === null && kind === "ask") throw refuse("The answer is empty.");
  if ([...(answer ?? "")].length > longest)
    throw refuse(`The answer is over ${longest} characters.`, "Put it in a file, and name that.");
}

type Decision = Pick<CardRow, "choice" | "answer" | "answered_by">;

/** `unattended` is the depth of an answer that no person gave. */
async function decide(at: Moment, card: CardRow, decision: Decision, unattended: Depth | null): Promise<void> {
  const { database, now } = at;
  if (card.kind === "notice")
    return changeCard(database, now, card, "card.closed", { ...decision, choice: 0, state: "closed", closed_at: now });
  await changeCard(database, now, card, "card.answered", { ...decision, state: "decided", decided_at: now });
  const decided = { ...card, ...decision, state: "decided" as const, version: card.version + 1 };
  if (card.origin === "approval") return decideApproval(at, decided, decision.choice);
  if (card.origin === "thread") return wakeThread(at, card, "card.answered", unattended);
  const words = [...new Set([chosenOf(decided), decided.answer])].filter(Boolean).join(". ");
  await wakeRun(at, card, unattended ? `${BY_DEFAULT} ${words}` : words, "card.answered", unattended);
}

async function wakeRun(at: Moment, card: CardRow, answer: string, type: string, unattended: Depth | null) {
  const { database, now } = at;
  // Loaded here because it brings in the engine's state machine.
  const parked = await (await import("./run-cards.js")).answerRun(database, card, answer);
  if (!parked) return;
  const job = await jobOfRun(database, parked);
  if (job) await wakeThread(at, { ...card, job: job.id }, type, unattended, parked);
  else await database.updateTable("runs").set({ wake_at: now }).where("id", "=", parked).execute();
}

async function wakeThread(at: Moment, card: CardRow, type: string, unattended: Depth | null, runId?: string) {
  const parent = await jobById(at.database, card.job);
  const thread = parent ?? { rule: card.rule ?? "", lane: card.lane, rule_group: card.rule_group ?? "", agent: "" };
  const depth = unattended ?? { ...FRESH, hops: parent?.hops ?? 0 };
  const cause = { source: card.source ?? SCHEDULE, depth, parent, runId, card: card.id };
  await wake(at, thread, { id: `card:${card.id}`, type, summary: card.title }, cause);
}

/** For an open card whose deadline or reminder has come. */
export async function tendCard(at: Moment, card: CardRow): Promise<void> {
  const { deadline, remind_ms, default_choice } = card;
  if (card.origin === "alert") return closeCard(at, card, "It no longer applies.");
  const again = remind_ms && Math.max(remind_ms, LEAST_REMINDER_GAP_MS);
  if (deadline === null || deadline > at.now)
    return changeCard(at.database, at.now, card, "card.reminded", timing(deadline, again, at.now));
  const asker = await jobById(at.database, card.job);
  const depth = asker ? selfWake(asker, deadline - card.created_at).depth : FRESH;
  if (default_choice !== null)
    return decide(at, card, { choice: default_choice, answer: null, answered_by: "default" }, depth);
  await closeCard(at, card, LAPSED);
  if (card.origin === "run") return wakeRun(at, card, NO_ANSWER, "card.lapsed", depth);
  await (card.origin === "approval" ? decideApproval(at, card, null) : wakeThread(at, card, "card.lapsed", depth));
}
