/** How outcomes, costs and evidence are worded, wherever they are shown. */
import type { Health } from "../../api/runs/health.js";
import type { Card, RunListing } from "../../api/runs/status.js";
import { dollars, listSome, oneLine } from "../../core/format.js";
import type { Paint, Style } from "../output.js";

export const STATUS_STYLES: Record<RunListing["status"], Style> = {
  verified: "green",
  unverified: "yellow",
  needs_review: "yellow",
  waiting: "yellow",
  stopped: "red",
  failed: "red",
  interrupted: "red",
  running: "cyan",
  sleeping: "cyan",
};

export const dotted = (parts: (string | false | null | undefined)[]) => parts.filter(Boolean).join(" · ");

export const costWords = (usd: number | null) => (usd === null ? "cost unknown" : dollars(usd));

export function clockTime(time: number): string {
  const date = new Date(time);
  const [day, today] = [date.toDateString(), new Date().toDateString()];
  const shown = day.endsWith(today.slice(10)) ? day.slice(0, 10) : day;
  return `${day === today ? "" : `${shown} `}${date.toTimeString().slice(0, 8)}`;
}

type Shown = Omit<Card, "runId"> & { kind?: "ask" | "notice"; recommend?: number | null };

export const cardLines = ({ id, kind, title, text, options, recommend }: Shown, paint: Paint) => [
  paint("bold", `${kind === "notice" ? "Notice" : "Question"} ${id}: ${title}`),
  ...(text ? text.split("\n") : []).map((line) => paint("plain", `  ${line}`)),
  ...(kind === "notice" ? [] : options).map((option, at) =>
    paint("plain", `  ${at + 1}. ${option}${at === recommend ? " (recommended)" : ""}`),
  ),
];

/** CJK and emoji. Those beyond the first plane have a length of two as it is. */
const WIDE = /[\u1100-\u115f\u2705\u2728\u274c\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60]/g;

/** In a terminal's columns. */
const widthOf = (text: string) => text.length + (text.match(WIDE)?.length ?? 0);

/** As `oneLine`, to a number of columns. */
export function fitted(text: string, room: number): string {
  let line = oneLine(text, room);
  while (widthOf(line) > room) line = `${[...line].slice(0, -2).join("")}…`;
  return line;
}

/** Pads every cell but the last of each row, so that joined they make columns. */
export function padded(rows: string[][]): string[][] {
  const widths: number[] = [];
  for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, widthOf(cell));
  return rows.map((row) =>
    row.map((cell, at) => (at < row.length - 1 ? cell + " ".repeat((widths[at] ?? 0) + 2 - widthOf(cell)) : cell)),
  );
}

export const columns = (rows: string[][], indent = "") => padded(rows).map((row) => (indent + row.join("")).trimEnd());

/** Each group with its count, and the first few of its runs unless all are wanted. */
export const healthRows = (health: Health, verbose = false) =>
  Object.entries(health).map(([name, { count, run_ids }]) => [
    name.replace(/recent_(.*)/, "$1 in 24h"),
    String(count),
    listSome(run_ids, verbose ? run_ids.length : 3, count),
  ]);

export const ONE_AT_A_TIME = "one at a time (--parallel N runs a plain checklist side by side)";

const LABEL_WIDTH = 9;

/** `text` has been painted already. */
export const labelled = (paint: Paint, label: string, text: string) =>
  `${paint("dim", label.padEnd(LABEL_WIDTH))} ${text}`;
