import { relative } from "node:path";
import { ANSWERED } from "../../api/runs/next-steps.js";
import type { RunSummary } from "../../api/runs/summary.js";
import { checkWords, proofWords } from "../../core/evidence-words.js";
import { asTyped, dollars, duration, listSome, oneLine, plural } from "../../core/format.js";
import { isFinished } from "../../core/state.js";
import type { Paint } from "../output.js";
import { cardLines, costWords, dotted, labelled, STATUS_STYLES } from "./words.js";

/** The outcome, what proves it, and what to type next. */
export function closingLines(summary: RunSummary, paint: Paint): string[] {
  const { outcome, stopReason, detail, evidence, changes, commit, costUsd, questions, next, plan, worktree, merged } =
    summary;
  const unlanded = plan?.items.filter(({ state }) => state === "unlanded" || state === "blocked") ?? [];
  const { check, tests, review } = evidence;
  const edits = tests?.edits.map(({ path, change }) => `${path} (${change})`) ?? [];
  const { estimatedUsd } = summary.usage;
  const covered =
    estimatedUsd && !summary.costIsEstimate ? `, of which a subscription covered ${dollars(estimatedUsd)}` : "";
  const cost = `${summary.costIsEstimate && costUsd !== null ? "an estimated " : ""}${costWords(costUsd)}${covered}`;
  const changed =
    changes &&
    (changes.fileCount === 0
      ? "no changes"
      : `${plural(changes.fileCount, "file")}, +${changes.insertions} -${changes.deletions}: ${listSome(changes.files, 4, changes.fileCount)}`);
  const rows: [string, string | false | null | undefined][] = [
    [
      "items",
      plan && dotted([`${plan.landed} landed on ${plan.target ?? "HEAD"}`, plan.open > 0 && `${plan.open} open`]),
    ],
    ...unlanded
      .slice(0, 10)
      .map(({ id, title, ending, branch }): [string, string] => [
        id,
        dotted([oneLine(title, 70), ending?.stopReason ?? "blocked", branch && `kept on ${branch}`]),
      ]),
    ...(summary.chain?.steps ?? []).map(({ name, outcome, iterations }, at): [string, string] => [
      `step ${at + 1}`,
      dotted([name, outcome ?? "not run", outcome && plural(iterations, "round")]),
    ]),
    ["metric", summary.metric && `${summary.metric.name} went from ${summary.metric.first} to ${summary.metric.best}`],
    ["proof", tests?.proof && proofWords(tests.proof)],
    ["check", check && `${oneLine(asTyped(check.command), 80)} ${checkWords(check)}`],
    ["flaky", evidence.flaky && "the check both failed and passed on the same files"],
    ["tests", edits.length > 0 && listSome(edits)],
    ["weakened", tests?.weakenings.join("; ")],
    ["review", review && dotted([review.approved ? "approved" : "rejected", oneLine(review.findings, 400)])],
    ["changes", changed],
    [
      "commit",
      commit &&
        (commit.id ? `${commit.id.slice(0, 10)} on ${commit.branch}` : `nothing left to commit on ${commit.branch}`),
    ],
    [
      "left out",
      Boolean(commit?.leftOut.length) &&
        `${listSome(commit?.leftOut ?? [])}: mixed with your own edits or in a submodule, so still uncommitted`,
    ],
    [
      "yours",
      Boolean(changes?.discarded.length) &&
        `the run discarded or overwrote your uncommitted ${listSome(changes?.discarded ?? [])}; a copy is kept`,
    ],
    [
      "merged",
      merged &&
        (merged.commit
          ? `${merged.commit.slice(0, 10)} on ${merged.into ?? "HEAD"}`
          : "there was nothing left to merge"),
    ],
    [
      "documents",
      listSome(
        summary.documents.map((file) => (file.startsWith(`${process.cwd()}/`) ? relative(".", file) : file)),
        6,
      ),
    ],
    ["worktree", worktree?.path],
    ...summary.denials.map(({ tool, detail }): [string, string] => ["denied", `${tool}: ${detail}`]),
    ...summary.notices.map((notice): [string, string] => ["notice", oneLine(notice, 400)]),
    ["spent", dotted([plural(summary.iterations, "round"), duration(summary.workedMs), cost])],
  ];
  const reason = isFinished(summary) ? "" : ` (${stopReason})`;
  const told = stopReason === "question" && detail !== ANSWERED ? "The agent needs an answer." : detail;
  return [
    "",
    `${paint(STATUS_STYLES[outcome], outcome.toUpperCase().replace("_", " "))}${paint("dim", reason)}  ${paint("plain", told)}`,
    ...rows.flatMap(([label, text]) => (text ? [labelled(paint, label, paint("plain", text))] : [])),
    ...questions.flatMap((card) => ["", ...cardLines(card, paint)]),
    ...(next.length > 0 ? [""] : []),
    ...next.map(({ command, why }) => `${paint("bold", command)}  ${paint("dim", `# ${why}`)}`),
  ];
}
