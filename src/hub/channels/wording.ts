/** What a message says, and how it is cut to fit. Pure. */
import { oneLine } from "../../core/format.js";
import type { Card } from "../card.js";
import type { Room } from "./service.js";

/** `closing` is our own text, and is neither escaped nor cut. */
export type Draft = { title: string; text: string; options: string[]; closing: string };

/** The title and the options are cut only when the text has gone. */
const LONGEST_LINE = 250;
const MOST_OPTIONS = 20;

export function draftOf(card: Card, link: string | null): Draft {
  const title = `#${card.id} ${card.title}`;
  if (card.state !== "open") return { title, text: card.text, options: [], closing: "", ...settled(card) };
  const command = `autoloop answer ${card.id}`;
  if (card.kind === "notice") return { title, text: card.text, options: [], closing: `Dismiss: ${link ?? command}` };
  const options = card.options.map(
    (option, at) => `${at + 1}. ${at === card.recommend ? "(recommended) " : ""}${option}`,
  );
  const then = card.default === null ? "it lapses" : `option ${card.default + 1} is taken`;
  const deadline = card.deadline
    ? `With no answer by ${card.deadline.slice(0, 16).replace("T", " ")} UTC, ${then}.\n`
    : "";
  const how = link ?? `${command} ${options.length > 0 ? "NUMBER" : '--text "WORDS"'}`;
  return { title, text: card.text, options, closing: `${deadline}Answer: ${how}` };
}

function settled({ kind, fyi, choice, options, answer, by, result }: Card): Partial<Draft> {
  if (fyi) return {};
  const said = [...new Set([options[choice ?? -1], answer])].filter(Boolean).join(": ");
  const ending = kind === "ask" && said ? `Answered by ${by}: ${said}` : "Closed.";
  return { options: result ? [ending, result] : [ending] };
}

/** As many of `cards` as one message can name, a line each. The rest wait for the next. */
export function digestOf(cards: Card[], room: Room, prefix: string): { draft: Draft; count: number } {
  const lines = cards.map(({ id, kind, title, text, options }) => {
    const numbered = options.slice(0, 5).map((option, at) => `${at + 1}. ${oneLine(option, 30)}`);
    const detail = kind === "ask" ? numbered.join("  ") : oneLine(text, 80);
    return `#${id} ${oneLine(title, 80)}${detail && ` (${detail})`}`;
  });
  const draftFor = (count: number): Draft => {
    const isOpen = cards.slice(0, count).some((card) => card.state === "open");
    const closing = isOpen ? "See them: autoloop status\nAnswer: autoloop answer CARD NUMBER" : "";
    return { title: `${count} cards`, text: lines.slice(0, count).join("\n"), options: [], closing };
  };
  const count = greatest(cards.length, (count) =>
    room.fits(prefix + layOut(draftFor(count), room, Number.POSITIVE_INFINITY)),
  );
  return { draft: draftFor(count), count };
}

/** The most of `draft` that fits once it is escaped. */
export function cutToFit(draft: Draft, room: Room): string {
  const most = greatest(draft.text.length + LONGEST_LINE, (most) => room.fits(layOut(draft, room, most)));
  return layOut(draft, room, most);
}

function layOut({ title, text, options, closing }: Draft, room: Room, most: number): string {
  const line = (whole: string) => oneLine(whole, Math.min(most, LONGEST_LINE));
  const kept = Math.max(0, most - LONGEST_LINE);
  const body = text.length > kept ? `${text.slice(0, kept).replace(/[\ud800-\udbff]$/, "")}…` : text;
  const parts = [room.hasTitle ? "" : line(title), body.trim(), options.slice(0, MOST_OPTIONS).map(line).join("\n")];
  const theirs = printable(parts.filter(Boolean).join("\n\n"));
  return [room.escape?.(theirs) ?? theirs, closing].filter(Boolean).join("\n\n");
}

export const printable = (text: string) =>
  text.toWellFormed().replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "");

/** The greatest number from 1 to `most` that passes, or 1. */
function greatest(most: number, passes: (count: number) => boolean): number {
  if (passes(most)) return most;
  let [low, high] = [1, most];
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (passes(middle)) low = middle;
    else high = middle;
  }
  return low;
}

/** For services with no escape: a zero-width space breaks up `@name`, `<at`, `<!channel` and `[label](url)`. */
export const defuse = (text: string) => text.replace(/(?<![a-z\d])@(?=\S)|<(?=[a-z!#/])|\](?=\()/gi, "$&\u200b");

export const escapeMarkup = (text: string) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const jsonBytes = (text: string) => Buffer.byteLength(JSON.stringify(text));
