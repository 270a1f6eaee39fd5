import { iso, isoOrNull } from "../host/clock.js";
import { mask } from "../host/secrets.js";
import type { CardRow } from "../journal/hub-tables.js";

/** A question or notice for a person, in the peer's wire shape. Times are ISO 8601, and options count from 0. */
export type Card = {
  id: number;
  /** Rises with each change of state, and with each reminder. */
  version: number;
  /** The delivered message, on one channel. */
  ref: string | null;
  kind: "ask" | "notice";
  state: "open" | "decided" | "done" | "closed";
  /** Born closed: it is only to be read. */
  fyi: boolean;
  title: string;
  text: string;
  options: string[];
  recommend: number | null;
  choice: number | null;
  answer: string | null;
  by: string | null;
  result: string | null;
  link: string | null;
  /** Null for a foreground run's card, and for the hub's own. */
  rule: string | null;
  runId: string | null;
  deadline: string | null;
  default: number | null;
  createdAt: string;
  decidedAt: string | null;
  closedAt: string | null;
};

/** `choice`, `text` or both. `by` is the owner, a link, or a channel's user. */
export type Reply = { choice?: number; text?: string; by: string };

/** `ref` and `link` belong to a channel, which fills them in. */
export const cardOf = (row: CardRow): Card => ({
  id: row.id,
  version: row.version,
  ref: null,
  kind: row.kind,
  state: row.state,
  fyi: row.fyi === 1,
  title: row.title,
  text: row.text,
  options: JSON.parse(row.options),
  recommend: row.recommend,
  choice: row.choice,
  // Stored whole, since the agent may have asked for this very secret.
  answer: row.answer && mask(row.answer),
  by: row.answered_by,
  result: row.result,
  link: null,
  rule: row.rule,
  runId: row.run_id || null,
  deadline: isoOrNull(row.deadline),
  default: row.default_choice,
  createdAt: iso(row.created_at),
  decidedAt: isoOrNull(row.decided_at),
  closedAt: isoOrNull(row.closed_at),
});

/** The option's text or, for an answer in words alone, the words. */
export const chosenOf = ({ options, choice, answer }: Pick<CardRow, "options" | "choice" | "answer">): string =>
  choice === null ? (answer ?? "") : JSON.parse(options)[choice];
