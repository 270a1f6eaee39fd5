/** Questions that an agent put to nobody. Silence is never consent, so they go to a person. */
import { oneLine } from "./format.js";
import type { Question } from "./round.js";

export const LONGEST_RUN_ANSWER_CHARS = 10_000;

export const NO_ANSWER =
  "Nobody answered in time. That is no approval: go on with what needs none, by your best judgement.";

const COURTESY =
  /\b(?:anything|something) else\b|\bany (?:other |more )?questions\b|\blet me know\b|\bdoes (?:that|this) help\b|\b(?:also|as well|too)\b|还有|其他/i;
const OFFER = /\b(?:would you like|(?:do you )?want me to)\b/i;
const BLOCKED = /\b(?:proceed|go ahead|continue|confirm|approve|which|or|instead)\b/i;

/**
 * The question that a closing message ends on, unless it only offers more once the work is done. Where the work
 * `mayBeDone`, it must be one that holds work up.
 */
export function closingQuestion(message: string, mayBeDone = false): Question | null {
  const text = message.trim().slice(-4_000).toWellFormed();
  const lines = text.split(/\s*\n\s*/);
  const at = lines.findLastIndex((line) => !/^(?:[-*]|\d+[.)]) /.test(line));
  const sentences = (lines[at] ?? "").replaceAll("**", "").split(/(?<=[.!?])\s+|(?<=[。！？])/);
  const last = sentences.at(-1) ?? "";
  const followsWork = at > 0 || sentences.length > 1;
  if (!/[?？]$/.test(last)) return null;
  if (followsWork && !BLOCKED.test(last) && (mayBeDone || COURTESY.test(last) || OFFER.test(last))) return null;
  return { title: oneLine(last, 200), text: text === last ? "" : text, options: [] };
}
