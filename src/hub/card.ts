/** A question or notice for a person, in the peer's wire shape. Times are ISO 8601, and options count from 0. */
export type Card = {
  id: number;
  /** Rises with each change of state, and with each reminder. */
  version: number;
  /** The delivered message, on one channel. */
  ref: string | null;
  kind: "ask" | "notice";
  state: "open" | "decided" | "done" | "closed";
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
