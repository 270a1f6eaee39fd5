/** The owner's page of open cards, and the page behind an answer link. */
import { plural } from "../../core/format.js";
import { AutoloopError } from "../../host/errors.js";
import type { Card } from "../../hub/card.js";
import { answerCard, cardById, openCards } from "../../hub/cards.js";
import { linkToken } from "../../hub/links.js";
import { isSameSecret } from "../../hub/secrets.js";
import { cookieName } from "../access.js";
import type { Call, Handle } from "../call.js";
import { cardForm, settledCard } from "../card-view.js";
import { Refusal, seeOther, send, wholeOf } from "../exchange.js";
import { html, page } from "../html.js";
import { RATES } from "../limits.js";

const CARDS_SHOWN = 100;
const COOKIE_SECONDS = 30 * 86_400;
/** How long a link still shows how its card was settled. */
const RECEIPT_MS = 86_400_000;

export const home: Handle = async ({ site: { hub, journal, config }, request, response, query }) => {
  const token = query.get("token");
  if (token) {
    const isTls = config.publicUrl?.startsWith(`https://${request.headers.host}`);
    const cookie = `${cookieName(request)}=${Buffer.from(token).toString("base64url")}; Path=/; Max-Age=${COOKIE_SECONDS}; HttpOnly; SameSite=Lax`;
    return seeOther(response, "./", { "set-cookie": isTls ? `${cookie}; Secure` : cookie });
  }
  const answered = await cardById(journal.database, wholeOf(query.get("answered"), "answered") ?? 0);
  const cards = await openCards(journal.database);
  const title = cards.length === 0 ? "Nothing is waiting for you" : `${plural(cards.length, "card")} waiting for you`;
  return page(title, [
    answered && answered.state !== "open" && settledCard(answered),
    html`<h1>${title}</h1>`,
    cards.length === 0 && html`<p>Questions and notices from your agents appear here. <a href="./">Look again</a></p>`,
    cards.slice(0, CARDS_SHOWN).map((card) => cardForm(card, `answer-${card.id}`, hub.rules.timezone)),
    cards.length > CARDS_SHOWN && html`<p>These are the oldest ${CARDS_SHOWN}.</p>`,
  ]);
};

export const answerAtHome: Handle = async (call) => {
  const card = await cardById(call.site.journal.database, Number(call.params[0]));
  if (card) return answerByForm(call, card, "owner", `answer-${card.id}`, `./?answered=${card.id}`);
  throw new Refusal(404, "There is no such card.");
};

export const linked: Handle = async (call) => {
  const { card, token } = await cardOfLink(call);
  return page(
    card.title,
    card.state === "open" ? cardForm(card, token, call.site.hub.rules.timezone) : settledCard(card),
  );
};

export const answerByLink: Handle = async (call) => {
  const { card, token } = await cardOfLink(call);
  return answerByForm(call, card, "link", token, token);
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
async function answerByForm({ site, body, response }: Call, card: Card, by: string, action: string, then: string) {
  const form = new URLSearchParams(body.toString());
  const text = form.get("text")?.replaceAll("\r\n", "\n") ?? "";
  try {
    await answerCard(site.journal.database, card.id, { choice: wholeOf(form.get("choice"), "choice"), text, by });
  } catch (error) {
    if (!(error instanceof AutoloopError && error.fault === "input")) throw error;
    const retry = { text, fault: `${error.message} ${error.next}` };
    return send(response, 400, page(card.title, cardForm(card, action, site.hub.rules.timezone, retry)));
  }
  return seeOther(response, then);
}
