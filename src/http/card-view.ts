/** A card as a person sees it in a browser. */

import { localTime } from "../host/zones.js";
import type { Card } from "../hub/card.js";
import { html, type Markup } from "./html.js";

const heading = ({ id, kind, rule, runId, title }: Card) =>
  html`<small>${kind === "ask" ? "Question" : "Notice"} ${id}${(rule ?? runId) && ` · ${rule ?? runId}`}</small>
<h2 dir="auto">${title}</h2>`;

function deadline({ deadline, default: fallback, options }: Card, timeZone: string) {
  if (!deadline) return null;
  const when = `${localTime(timeZone, Date.parse(deadline))} (${timeZone})`;
  const then = fallback === null ? "this lapses" : `“${options[fallback]}” is taken`;
  return html`<p><small>With no answer by ${when}, ${then}.</small></p>`;
}

/** Each option is a button, and nothing is chosen beforehand. */
export function cardForm(
  card: Card,
  action: string,
  timeZone: string,
  retry?: { text: string; fault: string },
): Markup {
  const { id, kind, text, options, recommend } = card;
  const buttons = options.map(
    (option, at) =>
      html`<button name="choice" value="${at}" dir="auto">${option}${at === recommend && html` <small>Recommended</small>`}</button>`,
  );
  const label = kind === "notice" ? "Note (optional)" : options.length > 0 ? "Or answer in words" : "Your answer";
  const hint = kind === "ask" && options.length > 0 && html` placeholder="Also sent if you choose above"`;
  const words = html`<label for="text-${id}">${label}</label>
<textarea id="text-${id}" name="text" rows="2" dir="auto"${hint}>${retry?.text ?? ""}</textarea>`;
  return html`<article>${heading(card)}${text !== "" && text !== card.title && html`<p dir="auto">${text}</p>`}${deadline(card, timeZone)}
<form method="post" action="${action}">${retry ? html`<p role="alert">${retry.fault}</p>` : null}${kind === "ask" ? [buttons, words, html`<button>Send</button>`] : [words, buttons]}</form></article>`;
}

export function settledCard(card: Card): Markup {
  const { kind, options, choice, answer, decidedAt } = card;
  const chosen = choice === null ? null : (options[choice] ?? null);
  const said = [...new Set([chosen, answer])].filter(Boolean).join("\n");
  const outcome = kind === "ask" && decidedAt ? html`<b>✓ Answered:</b> ${said}` : html`<b>Closed.</b>`;
  return html`<article>${heading(card)}<p role="status">${outcome}</p><p><small>Nothing more is needed from you here.</small></p></article>`;
}
