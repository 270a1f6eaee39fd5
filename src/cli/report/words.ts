/** What a report says, whichever form it takes. */
import type { Report } from "../../api/report/report.js";
import type { RunReport, WorkReport } from "../../api/report/work.js";
import type { NextStep } from "../../api/runs/next-steps.js";
import { checkWords, proofWords } from "../../core/evidence-words.js";
import { asTyped, dollars, duration, listSome, oneLine, plural } from "../../core/format.js";
import type { Style } from "../output.js";
import { costWords, dotted, STATUS_STYLES } from "../screens/words.js";

export const STYLES: Record<WorkReport["status"], Style> = { ...STATUS_STYLES, not_started: "dim", blocked: "yellow" };

export const statusWords = (status: string) => status.replace("_", " ");

/** With the zone, as a report may be read elsewhere. */
export const timeWords = (iso: string) =>
  new Date(iso).toLocaleString("en-GB", {
    day: "numeric",
    month: "short",
    year: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    timeZoneName: "short",
  });

export const periodWords = ({ runId, since, until }: Report) =>
  runId ? `Run ${runId}` : since ? `Since ${timeWords(since)}` : `Everything up to ${timeWords(until)}`;

export const statusCounts = ({ totals }: Report) =>
  (Object.keys(STATUS_STYLES) as (keyof typeof STATUS_STYLES)[]).flatMap((status) =>
    totals.statuses[status] ? [{ status, words: `${totals.statuses[status]} ${statusWords(status)}` }] : [],
  );

/** The sum, and whatever makes it less than exact. */
export function spending({ totals: { costUsd, earlierCostUsd, unpriced }, runs }: Report) {
  const caveats = [
    runs.some((run) => run.costIsEstimate && run.costUsd) && "includes estimates",
    costUsd !== null && unpriced > 0 && `${plural(unpriced, "run")} not priced`,
    earlierCostUsd > 0 && `${dollars(earlierCostUsd)} more was spent before`,
  ];
  return { sum: costWords(costUsd), caveat: caveats.filter(Boolean).join(", ") };
}

export const needCount = ({ totals, runs }: Report) => totals.questions + runs.filter(({ needs }) => needs).length;

export function needWords(report: Report): string {
  const count = needCount(report);
  if (report.runs.length < report.totals.runs)
    return count > 0 ? `${count} or more need you` : "nothing shown needs you";
  return count > 0 ? `${count} need${count === 1 ? "s" : ""} you` : "nothing needs you";
}

/** What follows the counts of outcomes. */
export function totalWords(report: Report): string {
  const [{ landed }, { sum, caveat }] = [report.totals, spending(report)];
  return dotted([landed > 0 && `${landed} landed`, caveat ? `${sum} (${caveat})` : sum]);
}

export function leftOutWords({ totals, runs, questions, since }: Report): string | null {
  const [moreRuns, moreQuestions] = [totals.runs - runs.length, totals.questions - questions.length];
  if (moreRuns + moreQuestions === 0) return null;
  const what = [
    moreRuns > 0 && plural(moreRuns, "more run"),
    moreQuestions > 0 && plural(moreQuestions, "more question"),
  ];
  const command = `autoloop report --since ${since ?? "1970-01-01"} --limit ${Math.max(totals.runs, totals.questions)}`;
  return `Not shown: ${what.filter(Boolean).join(" and ")}. To see all: ${command}`;
}

export const NOTHING = "No run has ended or is going.";

export const spentWords = ({ iterations, costUsd }: WorkReport) =>
  dotted([iterations > 0 && plural(iterations, "round"), costUsd !== null && dollars(costUsd)]);

export const aboutRun = (run: RunReport) =>
  dotted([
    ...[run.project, run.rule ? `rule ${run.rule}` : run.kind, plural(run.iterations, "round"), duration(run.workedMs)],
    `${run.costIsEstimate && run.costUsd !== null ? "an estimated " : ""}${costWords(run.costUsd)}`,
  ]);

export type Fact = { label: string; text: string; isWarning?: boolean };

/** What to know of a run, an item or a step, the weightiest first. */
export function factsOf(work: WorkReport | RunReport): Fact[] {
  const { status, detail, commit, keptOn, changes, evidence, testEdits, weakenings } = work;
  const { check, proof, review, metric } = evidence;
  const isToldElsewhere = "needs" in work && work.needs?.why === detail;
  const items = "parts" in work && work.kind === "plan" ? work.parts : [];
  const facts: [string, string | false | null | undefined, boolean?][] = [
    ["undone", work.isUndone && "its work has been taken out again", true],
    [
      "outcome",
      status !== "verified" &&
        !isToldElsewhere &&
        (work.stopReason === "question" ? "It waits for an answer." : detail),
    ],
    [
      "items",
      items.length > 0 && `${items.filter((item) => item.commit && !item.isUndone).length} of ${items.length} landed`,
    ],
    ["weakened", weakenings.join("; "), true],
    ["proof", proof && proofWords(proof)],
    [
      "check",
      check &&
        dotted([
          `${oneLine(asTyped(check.command), 80)} ${checkWords(check)}`,
          evidence.failedAtStart && "failed at the start",
        ]),
      check?.status !== "passed",
    ],
    ["flaky", evidence.flaky && "the check both failed and passed on the same files", true],
    [
      "review",
      review && dotted([review.approved ? "approved" : "rejected", review.findings.trim()]),
      !review?.approved,
    ],
    ["metric", metric && `${metric.name} went from ${metric.first} to ${metric.best}`],
    [
      "test edits",
      listSome(testEdits.map(({ path, change }) => `${path} (${change})`)),
      testEdits.some(({ change }) => change !== "added"),
    ],
    [
      "changes",
      changes?.fileCount
        ? `+${changes.insertions} -${changes.deletions} in ${listSome(changes.files, 4, changes.fileCount)}`
        : null,
    ],
    ["commit", commit && `${commit.id.slice(0, 10)} on ${commit.branch ?? "HEAD"}`],
    ["commit", work.isUncommitted && "none: it left its work in the working files"],
    ["not merged", keptOn && `kept on ${keptOn}`],
    ...("notices" in work ? work.notices : []).map((notice): [string, string] => ["notice", notice]),
  ];
  return facts.flatMap(([label, text, isWarning]) => (text ? [{ label, text: oneLine(text, 400), isWarning }] : []));
}

/** Items that have not started are only counted. */
export function partsOf({ parts, kind }: RunReport) {
  const waiting = parts.filter(({ status }) => status === "not_started").map(({ title }) => oneLine(title, 60));
  const noun = kind === "plan" ? "item" : "step";
  return {
    shown: parts.filter(({ status }) => status !== "not_started"),
    rest: waiting.length > 0 ? `${plural(waiting.length, noun)} not started: ${listSome(waiting, 3)}` : null,
  };
}

export type Need = { title: string; from: string; text: string; next: NextStep[] };

/** Questions, then runs that cannot go on by themselves. */
export const needsOf = ({ questions, runs }: Report): Need[] => [
  ...questions.map(({ id, kind, title, text, rule, runId, deadline, answers }) => ({
    title,
    from: dotted([
      `${kind === "ask" ? "question" : "notice"} ${id}`,
      rule ?? runId,
      deadline && `by ${timeWords(deadline)}`,
    ]),
    text,
    next: answers.map(({ command, label, isRecommended }) => ({
      command,
      why: isRecommended ? `${label} (recommended)` : label,
    })),
  })),
  ...runs.flatMap(({ title, runId, status, needs }) =>
    needs
      ? [{ title: oneLine(title, 120), from: dotted([statusWords(status), runId]), text: needs.why, next: needs.next }]
      : [],
  ),
];
