import { whyRound } from "../../api/hub/lists.js";
import { withRun } from "../../api/runs/scope.js";
import { summarize } from "../../api/runs/summary.js";
import type { RunEvent } from "../../core/events.js";
import { oneLine } from "../../core/format.js";
import { iso } from "../../host/clock.js";
import { loadRun, readEvents } from "../../journal/log.js";
import { isNumber, wholeNumber } from "../numbers.js";
import { asText, type Paint, painterFor, report } from "../output.js";
import { closingLines } from "../screens/closing.js";
import { narrator, rowsWith } from "../screens/narrator.js";
import { clockTime } from "../screens/words.js";
import type { Flags, Handler } from "../table.js";

/** A longer run is told by its start and its end. */
const [FIRST_STEPS, LAST_STEPS] = [20, 200];

export const whyCommand: Handler = async ([name = ""], flags) => {
  if (!isNumber(name)) return whyRun(name, flags);
  const number = wholeNumber(name, "ROUND");
  return report(await whyRound(number), flags, (steps, paint) => {
    const run = steps.findLast(({ type, run }) => type === "job.started" && run === number)?.data.runId;
    return [
      ...steps.map(
        ({ at, run, text }) =>
          `${paint("dim", clockTime(Date.parse(at)))}  ${paint(run === number ? "plain" : "dim", text)}`,
      ),
      ...(run ? ["", `autoloop inspect output ${run}  ${paint("dim", "# what its agent printed")}`] : []),
    ];
  });
};

/** What the live view leaves out, because a person who is watching knows it already. */
function asideOf(event: RunEvent, paint: Paint): string[] {
  const row = (label: string, text: string) => [rowsWith(paint).row(label, paint("plain", oneLine(text, 300)))];
  switch (event.type) {
    case "round.ended":
      return event.signals.flatMap((signal) => (signal.type === "ask" ? row("asked", signal.title) : []));
    case "question.answered":
      return row("answered", event.answer);
    case "claim.refused":
      return row("not done", `its claim was sent back: ${event.refusal.reason.replaceAll("_", " ")}`);
    case "stop.requested":
      return "reason" in event ? row("because", String(event.reason)) : [];
    case "child.ended":
      return row("child", `${event.key} ended as ${event.result.ending.outcome}: ${event.result.ending.detail}`);
    case "tree.rewound":
      return row("rewound", "a person put the files back as they had been");
    case "run.ended":
      return row(event.ending.outcome, event.ending.detail);
    default:
      return [];
  }
}

const whyRun = (name: string, flags: Flags) =>
  withRun({ runId: name }, async ({ database }, runId) => {
    const paint: Paint = flags.json ? (_, text) => asText(text) : painterFor(process.stdout);
    const narrate = narrator(paint);
    const steps: { at: string; type: string; text: string }[] = [];
    let leftOut = 0;
    for await (const event of readEvents(database, runId)) {
      const lines = [...narrate(event).filter(Boolean), ...asideOf(event, paint)];
      // Its settings were shown at the start.
      for (const text of event.type === "run.resumed" ? lines.slice(0, 1) : lines)
        steps.push({ at: iso(event.at), type: event.type, text });
      leftOut += steps.splice(FIRST_STEPS, Math.max(0, steps.length - FIRST_STEPS - LAST_STEPS)).length;
    }
    // The closing lines say how it ended.
    if (!flags.json && steps.at(-1)?.type === "run.ended") steps.pop();
    const { state } = await loadRun(database, runId);
    const summary = state.ending && (await summarize(database, runId, state));
    const round = state.spec.job?.number ?? null;
    const gap = `… ${leftOut} lines are left out; \`autoloop inspect journal ${runId}\` has them.`;
    return report({ runId, round, steps, leftOut, summary }, flags, () => [
      ...(round ? [`This is the hub's round ${round}. \`autoloop why ${round}\` shows what started it.`, ""] : []),
      ...steps
        .map(({ at, text }) => `${paint("dim", clockTime(Date.parse(at)))}  ${text}`)
        .toSpliced(FIRST_STEPS, 0, ...(leftOut > 0 ? [gap] : [])),
      ...(summary ? closingLines(summary, paint) : ["", "It has not ended."]),
    ]);
  });
