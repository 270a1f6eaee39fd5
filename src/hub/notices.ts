/** Raising and closing cards. */
import { type CardContent, changeCard, insertCard, timing } from "../journal/cards.js";
import type { CardRow } from "../journal/hub-tables.js";
import type { Ask } from "./job.js";
import type { Moment } from "./threads.js";

export const NOTICE = { kind: "notice" as const, options: ["Acknowledge"] };

export type Raised = { card: number; duplicate: boolean };

type Identity = Pick<CardContent, "origin" | "key" | "rule" | "lane">;

const withIdentity = ({ database }: Moment, { origin, key, rule, lane }: Identity) =>
  database
    .selectFrom("cards")
    .selectAll()
    .where("run_id", "=", "")
    .where("key", "=", key)
    .where("origin", "=", origin)
    .where("rule", rule ? "=" : "is", rule ?? null)
    .where("lane", "=", lane ?? "");

/** While a card is open, a repeat adds nothing. With `once`, it never does. */
export async function raise(at: Moment, content: Omit<CardContent, "run_id">, once = false): Promise<Raised> {
  const same = withIdentity(at, content).limit(1);
  const earlier = await (once ? same : same.where("state", "=", "open")).executeTakeFirst();
  if (earlier) return { card: earlier.id, duplicate: true };
  return { card: await insertCard(at.database, at.now, { ...content, run_id: "" }), duplicate: false };
}

type Alert = {
  key: string;
  title: string;
  text: string;
  rule?: string | null;
  job?: number | null;
  /** When it closes by itself. */
  due_at?: number;
  once?: boolean;
};

/** The hub's own notice. No agent sees it, or can resolve it. */
export const alert = (at: Moment, { once, ...content }: Alert) =>
  raise(at, { ...NOTICE, origin: "alert", ...content }, once);

export async function clearAlert(at: Moment, key: string, rule: string | null, result: string): Promise<void> {
  const open = withIdentity(at, { origin: "alert", key, rule }).where("state", "=", "open");
  for (const card of await open.execute()) await closeCard(at, card, result);
}

export const closeCard = ({ database, now }: Moment, card: CardRow, result: string) =>
  changeCard(database, now, card, "card.closed", { state: "closed", result, closed_at: now });

/** A card with no key is known by what it says. */
export const keyOf = ({ key, title, text }: Pick<Ask, "key" | "title" | "text">) =>
  key ?? `\n${process.getBuiltinModule("node:crypto").hash("sha256", `${title}\n${text}`)}`;

export const givenKey = (key: string) => (key.startsWith("\n") ? null : key);

export function question(ask: Ask, now: number) {
  const { title, text, options, recommend, about } = ask;
  const content = { key: keyOf(ask), title, text, options, recommend, about, default_choice: ask.default };
  return { kind: "ask", origin: "thread", ...content, ...timing(ask.deadline, ask.remindMs, now) } as const;
}
