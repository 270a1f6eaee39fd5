/** Tables and passages, for a terminal, as Markdown or as CSV. What is in them stays text in each. */
import { fenceFor, oneLine } from "../../core/format.js";
import { asText, type Paint } from "../output.js";
import { columns } from "./words.js";

export type Cell = string | number | boolean | null | undefined;

export type Table = { title?: string; head: string[]; rows: Cell[][] };

export type Block = Table | { title?: string; text: string };

const WIDEST_CELL = 100;

/** A column for each key, in that order. */
export const tableOf = <Key extends string>(
  rows: Partial<Record<Key, Cell>>[],
  head: Key[],
  title?: string,
): Table => ({
  title,
  head,
  rows: rows.map((row) => head.map((key) => row[key])),
});

/** Columns that would wrap go on in a table below, after the first column again. */
export function folded({ head, rows }: Table, room: number): Table[] {
  const only = (wanted: (at: number) => boolean) => ({
    head: head.filter((_, at) => wanted(at)),
    rows: rows.map((row) => row.filter((_, at) => wanted(at))),
  });
  const fits = (table: Table) => terminalLines([table], (_, text) => text).every(({ length }) => length <= room);
  let count = head.length;
  while (count > 2 && !fits(only((at) => at < count))) count--;
  const rest =
    count < head.length
      ? folded(
          only((at) => at === 0 || at >= count),
          room,
        )
      : [];
  return [only((at) => at < count), ...rest];
}

const apart = (blocks: string[][]) => blocks.flatMap((lines, at) => (at > 0 ? ["", ...lines] : lines));

export const terminalLines = (blocks: Block[], paint: Paint) =>
  apart(
    blocks.map((block) => {
      const title = block.title ? [paint("bold", block.title)] : [];
      if ("text" in block) return [...title, paint("plain", block.text)];
      if (block.rows.length === 0) return [...title, "None."];
      const rows = block.rows.map((row) => row.map((cell) => oneLine(asText(String(cell ?? "")), WIDEST_CELL) || "-"));
      return [...title, ...columns([block.head, ...rows]).map((line, at) => paint(at === 0 ? "dim" : "plain", line))];
    }),
  );

/** An underscore inside a word means nothing to Markdown. */
const inline = (cell: Cell) =>
  asText(String(cell ?? ""))
    .replace(/\s+/g, " ")
    .replace(/[\\`*~[\]<>|&]|(?<![a-z\d])_|_(?![a-z\d])/gi, "\\$&");

export const markdownLines = (blocks: Block[]) =>
  apart(
    blocks.map((block) => {
      const title = block.title ? [`## ${inline(block.title)}`, ""] : [];
      if ("text" in block) {
        const text = asText(block.text);
        const fence = fenceFor(text);
        return [...title, fence, text, fence];
      }
      const rows = [block.head, block.head.map(() => "---"), ...block.rows];
      return [...title, ...rows.map((row) => `| ${row.map(inline).join(" | ")} |`)];
    }),
  );

/** A spreadsheet takes text that starts with = + - or @ for a formula, unless an apostrophe comes first. */
function csvCell(cell: Cell): string {
  if (typeof cell !== "string") return String(cell ?? "");
  const text = asText(cell).replace(/^(?=\s*[=+@-]|\t)/, "'");
  return /[",;\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export const csvLines = ({ head, rows }: Table) => [head, ...rows].map((row) => row.map(csvCell).join(","));
