/** Takes what the outbox owes a built-in channel to its service, at the service's pace. */

import { oneLine } from "../../core/format.js";
import {
  type ChannelRow,
  changeChannel,
  changeDelivery,
  channelRow,
  type Due,
  dueNow,
  firstDueAt,
} from "../../journal/deliveries.js";
import { atomically } from "../../journal/transaction.js";
import { type Card, cardOf } from "../card.js";
import { sha256 } from "../secrets.js";
import { faultIn, linkFor, type Of, type Post } from "./channel.js";
import { buttonsOf } from "./inbox.js";
import { backoffMs, collectFor, putOff, strikeOff } from "./outbox.js";
import { ChannelError, type Message, type Sender, type Sent } from "./service.js";
import { FAILURES_BEFORE_NOTICE, recover, stop, tellTrouble } from "./trouble.js";
import { cutToFit, type Draft, digestOf, draftOf, printable } from "./wording.js";

/** More than this many, waiting at once, are folded. A question keeps its buttons for longer. */
const FLOOD = { notice: 5, ask: 10 };
const MOST_AT_ONCE = 200;
/** One card that keeps failing must not keep new ones waiting for longer than this. */
const LONGEST_REST_MS = 60_000;
/** The service's clock is not ours, and requests do not all take as long to arrive. */
const PACE_MARGIN = 1.1;

type Parcel = { cards: Due[]; message: Message; ref: string | null };

/** Makes at most one delivery, and returns when to come back: never, if nothing is owed. */
export async function deliverNext(post: Post, channel: Of<"service">): Promise<number> {
  const { database } = post.journal;
  const { id, sender } = channel;
  await collectFor(database, post.routing(), id);
  const row = await channelRow(database, id);
  const firstAt = row.stopped ? null : await firstDueAt(database, id);
  if (firstAt === null) return Number.POSITIVE_INFINITY;
  // A clock that was set back leaves requests in the future.
  const earlier = (JSON.parse(row.requests) as number[]).filter((at) => at <= Date.now());
  const turns = sender.pace.map(([count, ms]) => (earlier.at(-count) ?? 0) + ms * PACE_MARGIN);
  const freeAt = Math.max(firstAt, row.rest_until, ...turns);
  const due = freeAt > Date.now() ? [] : await dueNow(database, id, Date.now(), MOST_AT_ONCE);
  if (due.length === 0) return freeAt;

  const requests = () =>
    JSON.stringify([...earlier, Date.now()].slice(-Math.max(...sender.pace.map(([count]) => count))));
  await changeChannel(database, id, { requests: requests() });

  if ((await post.leads?.()) === false) return Number.POSITIVE_INFINITY;
  const parcel = parcelOf(post, channel, due);
  const { message, ref } = parcel;
  const sending = ref === null ? sender.send(message, post.signal) : sender.update?.(ref, message, post.signal);
  const outcome = (await sending?.catch((error) => faultIn(channel, error))) ?? {};
  // It is counted again from its end, by when the service has surely counted it.
  const paced = { ...row, requests: requests() };
  if (!(outcome instanceof ChannelError)) await recordSent(post, paced, parcel, outcome);
  else if (!post.signal.aborted) await recordFault(post, paced, parcel, outcome);
  return Date.now();
}

async function recordSent({ journal, poke }: Post, row: ChannelRow, { cards }: Parcel, { ref, restMs = 0 }: Sent) {
  const [{ id, requests }, now] = [row, Date.now()];
  await atomically(journal.database, async (transaction) => {
    // A digest is never updated: it stands for many cards.
    for (const card of cards) await strikeOff(transaction, id, card, (cards.length === 1 && ref) || null);
    await changeChannel(transaction, id, { requests, failures: 0, sent_at: now, rest_until: now + restMs });
  });
  if (row.failures >= FAILURES_BEFORE_NOTICE) await recover(journal.database, id).then(poke);
}

async function recordFault(post: Post, row: ChannelRow, { cards, ref }: Parcel, error: ChannelError) {
  const [{ id, requests }, { fault, message }, now] = [row, error, Date.now()];
  const isUpdate = ref !== null;
  // A service that refuses even our own words will take nothing.
  if (fault === "lasting" || (fault === "refused" && !isUpdate && cards.every((card) => card.refused))) {
    return stop(post, id, message);
  }
  const failures = fault === "passing" ? row.failures + 1 : row.failures;
  const restMs = fault === "passing" ? Math.max(error.restMs, Math.min(backoffMs(failures), LONGEST_REST_MS)) : 0;
  await atomically(post.journal.database, async (transaction) => {
    for (const card of cards) {
      if (fault === "passing") await putOff(transaction, id, card.id);
      else if (isUpdate) await strikeOff(transaction, id, card, null);
      else await changeDelivery(transaction, id, card.id).set({ refused: 1 }).execute();
    }
    await changeChannel(transaction, id, {
      requests,
      failures,
      error: message,
      error_at: now,
      rest_until: now + restMs,
    });
  });
  if (fault !== "passing") return;
  if (failures === 1) post.log(`The channel ${id} could not send, and will try again: ${message}.`);
  if (failures === FAILURES_BEFORE_NOTICE) await tellTrouble(post, id, "keeps failing", message);
}

function parcelOf(post: Post, channel: Of<"service">, due: Due[]): Parcel {
  const fresh = due.filter(({ ref }) => ref === null);
  // Questions first, and updates last.
  const kind = fresh.some((card) => card.kind === "ask") ? "ask" : "notice";
  const waiting = fresh.filter((card) => card.kind === kind);
  if (waiting.length > FLOOD[kind]) {
    const { draft, count } = digestOf(waiting.map(shown), channel.sender.room, channel.prefix);
    const cards = waiting.slice(0, count);
    return { cards, ref: null, message: { ...messageOf(channel, draft, keyOf(cards)), isQuestion: kind === "ask" } };
  }
  const first = (waiting[0] ?? due[0]) as Due;
  const card = shown(first);
  const message = {
    ...messageOf(channel, draftOf(card, linkFor(post, channel, card)), keyOf([first])),
    buttons: channel.sender.listen ? buttonsOf(post, channel, card) : [],
    isQuestion: card.kind === "ask",
  };
  return { cards: [first], ref: first.ref, message };
}

/** A service that refused a card's words can still say that it is there. */
const shown = (due: Due): Card =>
  due.refused
    ? { ...cardOf(due), title: "A card that cannot be shown here", text: "See autoloop status.", options: [] }
    : cardOf(due);

export function messageOf({ sender, prefix }: { sender: Sender; prefix: string }, draft: Draft, key: string): Message {
  const title = printable(oneLine(`${prefix}${draft.title}`, 200));
  return { title, text: cutToFit({ ...draft, title }, sender.room), key, buttons: [], isQuestion: false };
}

const keyOf = (cards: Due[]) =>
  sha256(cards.map((card) => [card.id, card.version, card.created_at, card.refused]).join()).slice(0, 32);
