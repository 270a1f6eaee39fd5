/** The files that Loopy keeps in a project. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { readEditedOrEmpty } from "../../host/edited.js";
import { checkoutTop, upwards } from "../../host/path.js";

/** The nearest .loopy between `dir` and the top of its checkout, else where one would go. */
export function loopyFiles(dir: string) {
  const candidates = upwards(dir, checkoutTop(dir)).map((folder) => join(folder, ".loopy"));
  const folder = candidates.find((candidate) => existsSync(candidate)) ?? (candidates.at(-1) as string);
  const [plan, hints, guardrails] = [
    join(folder, "LOOPY_PLAN.md"),
    join(folder, "hints.md"),
    join(folder, "guardrails.md"),
  ];
  return { folder, plan, hints, guardrails };
}

export const HINTS_HEADING = "Hints from the user";

export type Hint = { text: string; at: string | null; line: number };

/** A hint is a line `- <ISO time> <text>`. One that was typed into the file may lack the time. */
export function readHints(file: string): { lines: string[]; hints: Hint[] } {
  const content = readEditedOrEmpty(file);
  const lines = content.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const hints = lines.flatMap((source, line) => {
    const [, at = null, text] = /^[-*]\s+(?:(\d{4}-\d\d-\d\dT\S+)\s+)?(.+)/.exec(source.trimEnd()) ?? [];
    return text ? [{ text, at, line }] : [];
  });
  return { lines, hints };
}
