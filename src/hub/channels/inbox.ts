/** Answers that come back through a channel. */
import { createHmac } from "node:crypto";
import { join } from "node:path";
import { oneLine } from "../../core/format.js";
import { AutoloopError } from "../../host/errors.js";
import { changeChannel, channelRow } from "../../journal/deliveries.js";
import type { Card, Reply } from "../card.js";
import { answerCard, cardById } from "../cards.js";
import { isSameSecret, secretIn } from "../secrets.js";
import { type Channel, mayAnswer, type Post } from "./channel.js";
import { deliveryOf } from "./outbox.js";
import type { Inbox, Message } from "./service.js";
import { printable } from "./wording.js";

const MOST_BUTTONS = 9;
const UNKNOWN = "No card is known by that message. Send /answer CARD NUMBER, or /answer CARD WORDS.";

/** Good for one option of one card on one channel, so that seeing one token gives no other. At most 64 bytes. */
function tokenOf({ journal }: Post, channel: Channel, { id, createdAt }: Card, choice: number): string {
  const hmac = createHmac("sha256", secretIn(join(journal.home, "buttons.key")));
  return `${id}.${choice}.${hmac.update(`${channel.id} ${id} ${createdAt} ${choice}`).digest("hex").slice(0, 32)}`;
}

export const buttonsOf = (post: Post, channel: Channel, card: Card): Message["buttons"] =>
  (card.state === "open" ? card.options.slice(0, MOST_BUTTONS) : []).map((option, choice) => ({
    label: printable(oneLine(card.kind === "ask" ? `${choice + 1}. ${option}` : option, 40)),
    token: tokenOf(post, channel, card, choice),
  }));

export async function answerFrom(post: Post, channel: Channel, id: number, reply: Reply) {
  const { database } = post.journal;
  if (!mayAnswer(post, channel, reply.by)) {
    post.log(`The channel ${channel.id} ignored an answer by ${oneLine(reply.by, 80)}, who is not in its "answerers".`);
    throw new AutoloopError(
      "input",
      "not_an_answerer",
      "You may not answer here.",
      "Ask to be added to its answerers.",
    );
  }
  const result = await answerCard(database, id, reply);
  post.poke();
  return result;
}

export async function inboxOf(post: Post, channel: Channel): Promise<Inbox> {
  const { database } = post.journal;
  async function answer(named: number | string, replyTo: (card: Card) => Reply | null): Promise<string> {
    const delivery = await deliveryOf(database, channel.id, named);
    const card = delivery && (await cardById(database, delivery.card));
    const reply = card && replyTo(card);
    if (!card || !reply) return UNKNOWN;
    try {
      const { changed } = await answerFrom(post, channel, card.id, reply);
      return changed ? `#${card.id} is answered.` : `#${card.id} was settled already.`;
    } catch (error) {
      // Any other fault leaves the position where it is, so that the answer is read again.
      if (error instanceof AutoloopError && error.fault === "input") return oneLine(error.message, 200);
      throw error;
    }
  }
  return {
    position: (await channelRow(database, channel.id)).position,
    moveTo: async (position) => void (await changeChannel(database, channel.id, { position })),
    answer,
    press(token, by) {
      const [, id = 0, choice = 0] = /^(\d{1,9})\.(\d)\./.exec(token)?.map(Number) ?? [];
      return answer(id, (card) => (isSameSecret(token, tokenOf(post, channel, card, choice)) ? { choice, by } : null));
    },
  };
}
