import type { Report } from "../../api/report/report.js";
import type { WorkReport } from "../../api/report/work.js";
import { clip, oneLine } from "../../core/format.js";
import type { Paint } from "../output.js";
import { dotted } from "../screens/words.js";
import * as words from "./words.js";

const SCREENFUL = 24;

export function terminalReport(report: Report, paint: Paint): string[] {
  const headline = dotted([
    ...words.statusCounts(report).map(({ status, words: text }) => paint(words.STYLES[status], text)),
    report.totals.runs > 0 && paint("plain", words.totalWords(report)),
    paint(words.needCount(report) > 0 ? "yellow" : "green", words.needWords(report)),
  ]);
  const block = (work: WorkReport, about: string, indent: string) => [
    `${indent}${paint(words.STYLES[work.status], words.statusWords(work.status).toUpperCase())}  ${paint("bold", oneLine(work.title, 100))}`,
    ...(work.runId ? [`${indent}  ${paint("dim", dotted([work.runId, about]))}`] : []),
    ...[...words.factsOf(work), ...(work.undo ? [{ label: "undo", text: work.undo }] : [])].map(
      ({ label, text, isWarning }: words.Fact) =>
        `${indent}  ${paint("dim", label.padEnd(10))} ${paint(isWarning ? "yellow" : "plain", text)}`,
    ),
  ];
  const runs = report.runs.flatMap((run) => {
    const { shown, rest } = words.partsOf(run);
    const parts = shown.flatMap((part) => block(part, words.spentWords(part), "    "));
    return ["", ...block(run, words.aboutRun(run), ""), ...parts, ...(rest ? [paint("dim", `    ${rest}`)] : [])];
  });
  const needs = words
    .needsOf(report)
    .flatMap(({ title, from, text, next }) => [
      "",
      `${paint("bold", oneLine(title, 200))}  ${paint("dim", from)}`,
      ...(text ? clip(text, 2_000).split("\n") : []).map((line) => paint("plain", `  ${line}`)),
      ...next.map(({ command, why }) => `  ${paint("cyan", command)}  ${paint("dim", `# ${oneLine(why, 200)}`)}`),
    ]);
  const leftOut = words.leftOutWords(report);
  const again = report.isNews && report.since ? " `autoloop report --again` shows the last report." : "";
  const lines = [
    paint("dim", words.periodWords(report)),
    headline,
    ...(runs.length > 0 ? runs : ["", words.NOTHING + again]),
    ...(leftOut ? ["", paint("dim", leftOut)] : []),
    ...(needs.length > 0 ? ["", paint("yellow", "NEEDS YOU"), ...needs] : []),
  ];
  // A terminal leaves its reader at the end.
  return lines.length > SCREENFUL ? [...lines, "", headline] : lines;
}
