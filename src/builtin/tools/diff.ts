/** What a change did to a file, for a person to see. */
import { FILE_HEADERS_ONLY, formatPatch, structuredPatch } from "diff";
import { clip } from "../../core/format.js";
import { LONGEST_RESULT } from "./long-output.js";
import { lineAt } from "./replace.js";

const CONTEXT_LINES = 3;
const BLOCK_CHARS = 4_096;
/** The library's timeout does not cover splitting the texts into lines. */
const MOST_COMPARED_CHARS = 2 ** 20;

/** Without most of the lines that both start and end with. */
function middles(before: string, after: string) {
  const agree = (from: number, to?: number) => before.slice(from, to) === after.slice(from, to);
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head + BLOCK_CHARS <= shorter && agree(head, head + BLOCK_CHARS)) head += BLOCK_CHARS;
  while (head + tail + BLOCK_CHARS <= shorter && agree(-tail - BLOCK_CHARS, -tail || undefined)) tail += BLOCK_CHARS;
  for (let lines = 0; lines <= CONTEXT_LINES; lines++) {
    head = head < 2 ? 0 : before.lastIndexOf("\n", head - 2) + 1;
    tail = before.length - (before.indexOf("\n", before.length - tail) + 1 || before.length);
  }
  const middleOf = (text: string) => text.slice(head, text.length - tail);
  return { old: middleOf(before), fresh: middleOf(after), skipped: lineAt(before, head) - 1 };
}

export function diffOf(name: string, before: string, after: string): string {
  const { old, fresh, skipped } = middles(before, after);
  const options = { context: CONTEXT_LINES, timeout: 300, stripTrailingCr: true };
  const patch =
    old.length + fresh.length <= MOST_COMPARED_CHARS &&
    structuredPatch(name, name, old, fresh, undefined, undefined, options);
  if (!patch) return `--- ${name}\n+++ ${name}\n[too many changes to show]\n`;
  for (const hunk of patch.hunks) {
    hunk.oldStart += skipped;
    hunk.newStart += skipped;
  }
  return clip(formatPatch(patch, FILE_HEADERS_ONLY), LONGEST_RESULT);
}
