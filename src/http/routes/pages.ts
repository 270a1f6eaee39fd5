/** The page behind an answer link. */
import { AutoloopError, explained } from "../../host/errors.js";
import { answerCard, cardById } from "../../hub/cards.js";
import { linkToken } from "../../hub/links.js";
import { isSameSecret } from "../../hub/secrets.js";
import type { Call, Handle } from "../call.js";
import { cardForm, settledCard } from "../card-view.js";
import { Refusal, seeOther, send, wholeOf } from "../exchange.js";
import { page } from "../html.js";
import { RATES } from "../limits.js";

/** How long a link still shows how its card was settled. */
const RECEIPT_MS = 86_400_000;

export const linked: Handle = async (call) => {
  const { card, token } = await cardOfLink(call);
  return page(
    card.title,
    card.state === "open" ? cardForm(card, token, call.site.hub.rules.timezone) : settledCard(card),
  );
};

async function cardOfLink({ site: { journal, allows }, params: [token = ""] }: Call) {
  const card = await cardById(journal.database, Number(/^\d{1,15}(?=-)/.exec(token) ?? 0));
  if (!card || !isSameSecret(token, linkToken(journal.home, card))) {
    throw new Refusal(401, "This link is not valid. Check that all of it was copied.");
  }
  if (!allows(`link ${card.id}`, RATES.link)) throw new Refusal(429, "This link is in use too often. Wait a moment.");
  const settledAt = card.decidedAt ?? card.closedAt;
  if (settledAt && Date.now() - Date.parse(settledAt) > RECEIPT_MS)
    throw new Refusal(410, "This card has been settled.");
  return { card, token };
}

/** An answer that is not taken brings the form back, with the reason and the person's words. */
export const answerByLink: Handle = async (call) => {
  const { site, body, response } = call;
  const { card, token } = await cardOfLink(call);
  const form = new URLSearchParams(body.toString());
  const text = form.get("text")?.replaceAll("\r\n", "\n") ?? "";
  try {
    await answerCard(site.journal.database, card.id, {
      choice: wholeOf(form.get("choice"), "choice"),
      text,
      by: "link",
    });
  } catch (error) {
    if (!(error instanceof AutoloopError && error.fault === "input")) throw error;
    const retry = { text, fault: explained(error) };
    return send(response, 400, page(card.title, cardForm(card, token, site.hub.rules.timezone, retry)));
  }
  return seeOther(response, token);
};
