/** Finds the one place that an edit means, and changes no byte outside it. */
import { distance } from "fastest-levenshtein";
import { clip, listSome } from "../../core/format.js";

type Change = { start: number; end: number; text: string };

const BOM = "\uFEFF";
const unix = (text: string) => text.replaceAll("\r\n", "\n");
const indentOf = (line: string) => line.slice(0, line.length - line.trimStart().length);

/** A line without what a model is apt to copy wrongly. */
const gist = (line: string) =>
  line.trim().replace(/\s+/g, " ").replace(/[‘’]/g, "'").replace(/[“”]/g, '"').replace(/[‐-―]/g, "-").normalize();

function countOf(mark: string, text: string): number {
  let count = 0;
  for (let at = text.indexOf(mark); at !== -1; at = text.indexOf(mark, at + 1)) count++;
  return count;
}

export const lineAt = (text: string, offset: number) => countOf("\n", text.slice(0, offset)) + 1;

const usesCrlf = (text: string) => text.includes("\r\n") && 2 * countOf("\r\n", text) > countOf("\n", text);

/** Gives the file's own spelling of each line that the model only copied. Lines that look alike are taken in order. */
function originals(own: string[], copied: string[]): (line: string) => string | undefined {
  const byCopy = Map.groupBy(own.toReversed(), (_, at) => copied[own.length - 1 - at]);
  return (line) => byCopy.get(line)?.pop();
}

function withEndingsOf(before: string, content: string): string {
  if (!before.includes("\r\n")) return content;
  if (!/(?<!\r)\n/.test(before)) return unix(content).replaceAll("\n", "\r\n");
  const own = before.split(/(?<=\n)/);
  const [original, ending] = [originals(own, own.map(unix)), usesCrlf(before) ? "\r\n" : "\n"];
  const lines = unix(content).split(/(?<=\n)/);
  return lines.map((line) => original(line) ?? line.replace("\n", ending)).join("");
}

/** New content for a file, with the BOM and line endings that it had. */
export function inStyleOf(before: string, content: string): string {
  const bom = before.startsWith(BOM) && !content.startsWith(BOM) ? BOM : "";
  return bom + withEndingsOf(before.slice(bom.length), content);
}

function exactChanges(text: string, old: string, replacement: string, all: boolean): Change[] {
  const changes: Change[] = [];
  // Matches that overlap are ambiguous too.
  for (let at = text.indexOf(old); at !== -1; at = text.indexOf(old, at + (all ? old.length : 1))) {
    changes.push({ start: at, end: at + old.length, text: replacement });
    if (!all && changes.length > 100) break;
  }
  return changes;
}

/** Gives new lines the file's indentation, and leaves the others as they are. Null if the old lines were not nested as the file's are. */
function reindented(lines: string[], old: string[], found: string[]): string[] | null {
  const pairs = old.flatMap((line, at) => (line.trim() ? [[indentOf(line), indentOf(found[at] ?? "")] as const] : []));
  const indents = new Map(pairs.toSorted(([a], [b]) => a.length - b.length));
  const levels = [...indents];
  const isDeeper = levels.every(([, to], at) => to.length > (levels[at - 1]?.[1].length ?? -1));
  if (!isDeeper || pairs.some(([from, to]) => indents.get(from) !== to)) return null;
  const [from = "", to = ""] = levels[0] ?? [];
  const [lastFrom = "", lastTo = ""] = levels.at(-1) ?? [];
  const [unit, ownUnit] = [lastTo[0] ?? lastFrom[0], lastFrom[0] ?? lastTo[0]];
  const guessedScale = unit === ownUnit ? 1 : to.length / from.length;
  const scale = levels.length > 1 ? (lastTo.length - to.length) / (lastFrom.length - from.length) : guessedScale;
  const original = originals(found, old);
  return lines.map((line) => {
    const kept = original(line);
    if (kept !== undefined || !line.trim()) return kept ?? "";
    const own = indentOf(line);
    const width = Math.max(0, Math.round(to.length + (own.length - from.length) * scale));
    return (indents.get(own) ?? (unit ?? own[0] ?? " ").repeat(width)) + line.trimStart();
  });
}

/** Whole lines that differ only in white space, quotes and dashes. */
function tolerantChanges(text: string, old: string, replacement: string): Change[] {
  const [lines, oldLines] = [text.split("\n"), old.replace(/\n$/, "").split("\n")];
  const wanted = oldLines.map(gist);
  if (!wanted.some(Boolean)) return [];
  // A gist is dear, and one word rules out most lines.
  const word = (wanted.join(" ").match(/\w+/g) ?? []).reduce((a, b) => (b.length > a.length ? b : a), "");
  const wordAt = wanted.findIndex((want) => want.includes(word));
  const gists = new Map<number, string | undefined>();
  const gistAt = (at: number) => gists.get(at) ?? gists.set(at, lines[at] && gist(lines[at])).get(at);
  const matchesAt = (at: number) =>
    lines[at + wordAt]?.includes(word) && wanted.every((want, offset) => gistAt(at + offset) === want);
  const newLines = (old.endsWith("\n") ? replacement.replace(/\n$/, "") : replacement).split("\n");
  const changes: Change[] = [];
  let start = 0;
  for (const [at, line] of lines.entries()) {
    if (changes.length <= 100 && matchesAt(at)) {
      const found = lines.slice(at, at + wanted.length);
      const fresh = reindented(newLines, oldLines, found);
      const end = start + found.join("\n").length + Number(old.endsWith("\n") && replacement === "");
      if (fresh) changes.push({ start, end: Math.min(end, text.length), text: fresh.join("\n") });
    }
    start += line.length + 1;
  }
  return changes;
}

/** Shows the likeliest place, so that the next try needs no further read. */
function nearMiss(text: string, old: string): string {
  const [lines, oldLines] = [text.split("\n", 20_000), old.split("\n")];
  const short = (line: string) => line.trim().slice(0, 120);
  const longest = oldLines.reduce((best, line) => (short(line).length > short(best).length ? line : best));
  const distances = lines.map((line) => distance(short(line), short(longest)));
  const least = Math.min(...distances);
  if (least >= short(longest).length / 2) return "Read the file, and copy the text exactly.";
  const first = Math.max(0, distances.indexOf(least) - oldLines.indexOf(longest));
  return `The nearest text, from line ${first + 1}:\n${clip(lines.slice(first, first + oldLines.length).join("\n"), 2000)}`;
}

export function replaceIn(content: string, edit: { old: string; new: string; all: boolean }) {
  const bom = content.startsWith(BOM) ? BOM : "";
  const body = content.slice(bom.length);
  const [text, old, replacement] = [unix(body), unix(edit.old), unix(edit.new)];
  if (old === replacement) throw new Error("old_string and new_string are the same, so nothing was changed.");
  const exact = exactChanges(text, old, replacement, edit.all);
  const changes = exact.length > 0 ? exact : tolerantChanges(text, old, replacement);
  const [first] = changes;
  if (!first) throw new Error(`old_string is not in the file, so nothing was changed. ${nearMiss(text, old)}`);
  if (changes.length > 1 && !(edit.all && exact.length > 0)) {
    const lines = changes.slice(0, 5).map(({ start }) => String(lineAt(text, start)));
    const where = changes.length > 100 ? "over 100 places" : `lines ${listSome(lines, 5, changes.length)}`;
    const next = `Add the lines around it${exact.length > 0 ? ", or set replace_all" : ""}.`;
    throw new Error(`old_string is ambiguous: it matches at ${where}. Nothing was changed. ${next}`);
  }

  // Offsets are those of the text without its carriage returns, so the two are walked in step.
  let [inBody, returns, nextReturn] = [0, 0, body.indexOf("\r\n")];
  const takeUpTo = (offset: number) => {
    const from = inBody;
    for (; nextReturn !== -1 && nextReturn - returns < offset; returns++)
      nextReturn = body.indexOf("\r\n", nextReturn + 2);
    inBody = offset + returns;
    return body.slice(from, inBody);
  };
  const isCrlfFile = usesCrlf(body);
  const parts = changes.map((change) => {
    const [kept, gone] = [takeUpTo(change.start), takeUpTo(change.end)];
    const isCrlf = gone.includes("\n") ? usesCrlf(gone) : isCrlfFile;
    return kept + (isCrlf ? change.text.replaceAll("\n", "\r\n") : change.text);
  });
  const line = lineAt(text, first.start);
  return { content: bom + parts.join("") + body.slice(inBody), line, places: changes.length, exact: exact.length > 0 };
}
