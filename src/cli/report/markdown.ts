/** A report for a pull request: nothing in it is markup, notifies anyone, or names a folder of this machine. */

import type { Report } from "../../api/report/report.js";
import type { WorkReport } from "../../api/report/work.js";
import { fenceFor, oneLine } from "../../core/format.js";
import { asText } from "../output.js";
import { dotted } from "../screens/words.js";
import * as words from "./words.js";

const USUAL_FOLDERS = String.raw`/(?:home|Users)/[\w.-]+|/root|/tmp|/private|/var/folders`;

/** A forge acts on these even when they are escaped: mentions, references to issues, and bare links. */
const ACTED_ON = /[@#]\w|[!$%~&]\d|gh-\d|:\/\/|www\.|mailto:|xmpp:/i;

function code(text: string): string {
  const fence = fenceFor(text, 1);
  return fence.length > 1 ? `${fence} ${text} ${fence}` : `${fence}${text}${fence}`;
}

const escaped = (word: string) =>
  word.replace(/[\\`*~[\]<>|&$]|(?<![a-z\d])_|_(?![a-z\d])|^[#+=-](?=[#+=-]*$)|(?<=^\d+)[.)]$/gi, "\\$&");

/** Words that stay words, anywhere but in a table. */
export const inert = (text: string) =>
  oneLine(asText(text), 2_000)
    .split(" ")
    .map((word) => (ACTED_ON.test(word) ? code(word) : escaped(word)))
    .join(" ");

/** A project's files are named from its top. Of a path under any other private folder, only the last part is kept. */
function withoutFolders(report: Report, others: string[]): Report {
  const under = (folders: string[], more: string, rest: string) => {
    const longestFirst = folders.filter(({ length }) => length > 1).sort((a, b) => b.length - a.length);
    const any = [...longestFirst.map((folder) => RegExp.escape(folder)), more].join("|");
    return new RegExp(`(?:file://|(?<![\\w./-]))(?:${any})(?![\\w-])${rest}`, "g");
  };
  const inProject = under(
    report.runs.map(({ root }) => root),
    "(?!)",
    "/?",
  );
  const elsewhere = under(others, USUAL_FOLDERS, "(/[^\\s/'\"`)]+)*");
  return JSON.parse(JSON.stringify(report), (_, value) =>
    typeof value === "string" ? value.replace(inProject, "./").replace(elsewhere, "…$1") : value,
  );
}

/** `folders` are private, besides the usual ones. */
export function markdownReport(whole: Report, folders: string[]): string {
  const report = withoutFolders(whole, folders);
  const command = (text: string) => code(oneLine(asText(text), 10_000));
  const heading = (work: WorkReport) =>
    `${words.statusWords(work.status).replace(/^./, (first) => first.toUpperCase())}: ${inert(oneLine(work.title, 200))}`;
  // Our own amounts and counts, in which a forge could read only a pair of dollar signs, as mathematics.
  const amounts = (text: string) =>
    text
      .split(/(\$[\d.]+)/)
      .map((piece, at) => (at % 2 ? `\\${piece}` : piece.replace(/\S.*\S|\S/, inert)))
      .join("");
  const facts = (work: WorkReport) => [
    ...words.factsOf(work).map(({ label, text }) => `- **${label}:** ${inert(text)}`),
    ...(work.undo ? [`- **undo:** ${command(work.undo)}`] : []),
  ];
  const runs = report.runs.flatMap((run) => {
    const { shown, rest } = words.partsOf(run);
    const parts = shown.map((part) => [
      `#### ${heading(part)}`,
      "",
      amounts(dotted([part.runId, words.spentWords(part)])),
      "",
      ...facts(part),
    ]);
    return [
      [`### ${heading(run)}`],
      [amounts(dotted([run.runId, words.aboutRun(run)]))],
      facts(run),
      ...parts,
      [inert(rest ?? "")],
    ];
  });
  const needs = words
    .needsOf(report)
    .flatMap(({ title, from, text, next }) => [
      [`#### ${inert(title)}`],
      [inert(dotted([from, text]))],
      next.map((step) => `- ${command(step.command)}: ${inert(step.why)}`),
    ]);
  const counts = words.statusCounts(report).map((count) => count.words);
  const headline = dotted([...counts, counts.length > 0 && words.totalWords(report), words.needWords(report)]);
  const blocks = [
    ["## autoloop report"],
    [`**${amounts(headline)}**`],
    [inert(words.periodWords(report))],
    ...(runs.length > 0 ? runs : [[words.NOTHING]]),
    [inert(words.leftOutWords(report) ?? "")],
    ...(needs.length > 0 ? [["### Needs you"], ...needs] : []),
  ];
  return `${blocks
    .map((lines) => lines.join("\n").trim())
    .filter(Boolean)
    .join("\n\n")}\n`;
}
