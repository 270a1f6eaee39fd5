/** Delivering and settling cards. */

import { uptimeMs } from "../../host/clock.js";
import type { Card } from "../../hub/card.js";
import { answerCard, cardById, resolveCard } from "../../hub/cards.js";
import { delivered, deliveryOf, failed, nextCard } from "../../hub/channels/outbox.js";
import { isLoopback } from "../../hub/channels/request.js";
import { answerLink } from "../../hub/links.js";
import type { Call, Handle } from "../call.js";
import { fieldsOf, Refusal, required, send } from "../exchange.js";
import { POLL_SECONDS } from "../limits.js";

const LONGEST_REF = 1_000;

export const next: Handle = ({ site, response, query, key: { name, hash } }) => {
  const { hub, journal, config, held } = site;
  const seconds = Number(query.get("wait"));
  if (!(seconds >= 0)) throw new Refusal(400, "wait must be a number of seconds.");
  const linkUrl = config.publicUrl ?? site.url;
  const linkTo = (card: Card) =>
    card.state === "open" && hub.rules.channels[name]?.links && !isLoopback(linkUrl)
      ? answerLink(journal.home, linkUrl, card)
      : null;
  held.hold({
    kind: "poll",
    response,
    keyHash: hash,
    queue: name,
    untilMs: uptimeMs() + Math.min(seconds, POLL_SECONDS) * 1000,
    async serve() {
      const card = await nextCard(journal.database, hub.rules, name);
      if (card && !response.writableEnded) send(response, 200, { card: { ...card, link: linkTo(card) } });
      return card !== null;
    },
    end: (why) =>
      why === "revoked" ? send(response, 401, { error: "The key was removed." }) : send(response, 200, { card: null }),
  });
};

/** A channel has a say only over the cards that went to it. */
async function delivery({ site, key, params: [number] }: Call) {
  const found = await deliveryOf(site.journal.database, key.name, Number(number));
  if (found) return found;
  throw new Refusal(404, `Card ${number} was not sent to this channel.`);
}

export const reportDelivered: Handle = async (call) => {
  const { version, ref = null } = fieldsOf(call.body, { version: "whole", ref: LONGEST_REF });
  const { card } = await delivery(call);
  await delivered(call.site.journal.database, call.key.name, card, required(version, "version"), ref);
  return { ok: true };
};

export const reportFailed: Handle = async (call) => {
  const { error } = fieldsOf(call.body, { version: "whole", error: 20_000 });
  const { card } = await delivery(call);
  await failed(call.site.journal.database, call.key.name, card, required(error, "error"));
  return { ok: true };
};

export const answer: Handle = async (call) => {
  const { site, key, params, body } = call;
  const { choice, text, ...from } = fieldsOf(body, { choice: "whole", text: 10_000, by: 200, ref: LONGEST_REF });
  if (key.kind === "owner" && (from.by ?? from.ref) !== undefined) {
    throw new Refusal(400, '"by" and "ref" are for the key of a channel.');
  }
  const by = key.kind === "owner" ? "owner" : await answerer(call, from);
  return answerCard(site.journal.database, Number(params[0]), { choice, text, by });
};

async function answerer(call: Call, from: { by?: string; ref?: string }): Promise<string> {
  const { hub, journal } = call.site;
  const by = required(from.by, "by");
  if (hub.rules.channels[call.key.name]?.answerers?.includes(by) === false) {
    throw new Refusal(401, '"by" is not one of this channel\'s "answerers".');
  }
  const { card, ref } = await delivery(call);
  // A reminder is a second message, and either may be answered.
  if (ref === null || ref === from.ref || (await cardById(journal.database, card))?.version !== 1) return by;
  throw new Refusal(409, `"ref" is not the message that card ${card} was delivered as.`);
}

export const resolve: Handle = async ({ site, params: [number], body }) => {
  const reason = required(fieldsOf(body, { reason: 1_000 }).reason?.trim(), "reason");
  const { changed } = await resolveCard(site.journal.database, Number(number), reason);
  return { changed };
};
