/** Writing cards, for the engine's projections and the hub alike. */

import type { Insertable, Updateable } from "kysely";
import { topRunOf } from "../core/graph-state.js";
import type { Terms } from "../core/round.js";
import { mask, maskKnown } from "../host/secrets.js";
import { type FactType, record } from "./facts.js";
import type { CardRow } from "./hub-tables.js";
import type { Database, Tables } from "./schema.js";

export type CardContent = Omit<
  Insertable<Tables["cards"]>,
  "id" | "state" | "version" | "seq" | "options" | "created_at"
> & { options: string[] };

function masked(content: CardContent): CardContent {
  // Whoever approves a stranger's words must see all of them.
  const hide = content.origin === "approval" ? maskKnown : mask;
  const { title, text, options, about } = content;
  return { ...content, title: hide(title), text: hide(text), options: options.map(hide), about: about && hide(about) };
}

export async function insertCard(database: Database, at: number, given: CardContent): Promise<number> {
  const content = masked(given);
  // Counted apart from the table, so that cleaning an old run's cards never frees a number.
  const { value: id } = await database
    .updateTable("totals")
    .set((row) => ({ value: row("value", "+", 1) }))
    .where("name", "=", "cards")
    .returning("value")
    .executeTakeFirstOrThrow();
  const { rule, job, kind, title, options, fyi } = content;
  const seq = await record(database, at, { type: "card.opened", card: id, rule, job, data: { kind, title } });
  const state = fyi ? { state: "closed" as const, closed_at: at } : { state: "open" as const };
  const terms = content.origin === "run" && job ? await termsOf(database, at, content) : {};
  await database
    .insertInto("cards")
    .values({ ...content, ...terms, ...state, id, seq, version: 1, options: JSON.stringify(options), created_at: at })
    .execute();
  return id;
}

/** A run's question is keyed by its round and its place among that round's signals, which hold its terms. */
async function termsOf(database: Database, at: number, { run_id, key }: CardContent) {
  const [call = 0, place = 0] = key.split(".").map(Number);
  const events = database.selectFrom("events").select("data").where("run_id", "=", run_id);
  const { data } = await events.where("call", "=", call).where("type", "=", "round.ended").executeTakeFirstOrThrow();
  const { recommend, default: default_choice, deadline, remindMs }: Partial<Terms> = JSON.parse(data).signals[place];
  return { recommend, default_choice, ...timing(deadline ?? null, remindMs ?? null, at) };
}

/** When an open card next needs the hub. */
export function timing(deadline: number | null, remindMs: number | null, now: number) {
  const dueAt = Math.min(deadline ?? Infinity, now + (remindMs ?? Infinity));
  return { deadline, remind_ms: remindMs, due_at: dueAt === Infinity ? null : dueAt };
}

export async function changeCard(
  database: Database,
  at: number,
  { id, rule, job, version }: CardRow,
  type: FactType & `card.${string}`,
  given: Updateable<Tables["cards"]>,
): Promise<void> {
  const change = given.result ? { ...given, result: mask(given.result) } : given;
  const { state, choice, answer, answered_by: by, result } = change;
  const seq = await record(database, at, { type, card: id, rule, job, data: { state, choice, answer, by, result } });
  await database
    .updateTable("cards")
    .set({ due_at: null, ...change, seq, version: version + 1 })
    .where("id", "=", id)
    .execute();
}

/** The latest job that worked on a run or on its parent; none for a foreground run. */
export const jobOfRun = (database: Database, runId: string) =>
  database
    .selectFrom("jobs")
    .selectAll()
    .where("run_id", "=", topRunOf(runId))
    .orderBy("id", "desc")
    .limit(1)
    .executeTakeFirst();
