/** Turns a run's events into the lines that stay on the screen. */

import type { LoopEvent } from "../../api/drive/options.js";
import type { Call, GraphNode, RoundResult } from "../../core/events.js";
import type { Audit } from "../../core/evidence.js";
import { checkWords, proofWords } from "../../core/evidence-words.js";
import type { Hold, Seat } from "../../core/failover.js";
import { dollars, duration, listSome, oneLine, withoutReceipt } from "../../core/format.js";
import { emits, verdictOf } from "../../core/rounds.js";
import { START } from "../../core/topics.js";
import type { Paint } from "../output.js";
import { headerRows } from "./header.js";
import { CAUSES } from "./holds.js";
import { clockTime, dotted, labelled, ONE_AT_A_TIME } from "./words.js";

const MARKS = { good: ["green", "✓"], bad: ["red", "✗"], note: ["yellow", "!"] } as const;

const followsThePrevious = ({ after, declared }: GraphNode, at: number, all: GraphNode[]) =>
  !declared && after.join() === (all[at - 1]?.key ?? "");

export const WAITS = {
  usage_limit: "the usage limit to reset",
  outage: "the provider to recover",
  timer: "the agent's timer",
  answer: "your answer (`autoloop status` shows how to give it)",
};

const ENDS: Record<Exclude<RoundResult["report"]["end"]["kind"], "completed">, string> = {
  timeout: "hit the round timeout; its edits are kept",
  turn_limit: "ran out of turns; its edits are kept",
  idle: "fell silent and was ended",
  over_budget: "crossed the spend cap and was ended; its edits are kept",
  interrupted: "was interrupted",
  usage_limit: "hit a usage limit",
  outage: "could not reach its provider",
  login: "is not logged in",
  credit: "has no credit",
  overflow: "ran out of context",
  session_lost: "lost its conversation",
  refused: "would not start",
  crashed: "failed",
};

export function rowsWith(paint: Paint) {
  const row = (label: string, text: string) => labelled(paint, label, text);
  const marked = (mark: keyof typeof MARKS, text: string, label = "") =>
    row(label, `${paint(MARKS[mark][0], MARKS[mark][1])} ${paint("plain", oneLine(text, 400))}`);
  return { row, marked };
}

/** With `child`, every line carries its label, and good news is left out unless it is verbose. */
export function narrator(paint: Paint, child?: { label: string; verbose: boolean }): (event: LoopEvent) => string[] {
  let call: Call | null = null;
  let tree: string | null = null;
  let hasGraph = false;
  const told = new Map<string, number>();
  const rows = rowsWith(paint);
  const isTerse = child !== undefined && !child.verbose;
  const row = (label: string, text: string) => rows.row(child?.label ?? label, child ? `${label} ${text}` : text);
  const marked: typeof rows.marked = (mark, text, label) =>
    isTerse && mark === "good" ? "" : rows.marked(mark, text, child?.label ?? label);

  function roundLines(result: RoundResult, { purpose, iteration, role }: Call): string[] {
    const { report, signals, faults, undone } = result;
    const { end, usage, durationMs, denials, leftovers, message } = report;
    const label = purpose === "work" ? `round ${iteration}` : purpose;
    const changed = purpose === "work" && (result.tree === tree ? "no change" : "changed files");
    const facts = paint(
      "dim",
      ` (${dotted([changed, duration(durationMs), usage.costUsd !== null && dollars(usage.costUsd)])})`,
    );
    const verdict = verdictOf(result);
    const handoff = emits(signals).at(-1);
    const said = handoff ? `${handoff.topic} ${handoff.payload}` : withoutReceipt(message);
    const headline =
      end.kind !== "completed"
        ? marked(
            "note",
            [`the ${role} ${ENDS[end.kind]}`, "message" in end && end.message].filter(Boolean).join(": "),
            label,
          )
        : purpose === "work"
          ? row(label, paint("plain", `${role}: ${oneLine(said, 120) || "(printed nothing)"}`))
          : result.checkup
            ? row(label, paint("plain", oneLine(`${result.checkup.verdict} – ${result.checkup.text}`, 160)))
            : verdict && purpose === "review"
              ? marked(
                  verdict.approved ? "good" : "bad",
                  `${verdict.approved ? "approved" : "rejected"} ${verdict.findings && `– ${oneLine(verdict.findings, 160)}`}`,
                  label,
                )
              : marked("note", "no usable verdict", label);
    const notes = [
      ...denials.map(({ tool, detail }) => `denied ${tool}: ${detail}`),
      ...(leftovers.length > 0 ? [`ended what it left running: ${listSome(leftovers, 2)}`] : []),
      ...(undone.length > 0 ? [`put back what it must not change: ${listSome(undone)}`] : []),
      ...faults,
      ...signals.flatMap((signal) => (signal.type === "refused" ? [`refused ${signal.topic}: ${signal.reason}`] : [])),
      ...signals.flatMap((signal) => (signal.type === "ask" && signal.timeoutMs ? [`it asks: ${signal.title}`] : [])),
    ];
    const isRoutine = isTerse && end.kind === "completed" && (purpose === "work" || verdict?.approved);
    return [isRoutine ? "" : headline + facts, ...notes.map((note) => marked("note", note))];
  }

  function heldLine({ agent, cause, until }: Hold): string {
    told.set(agent, until);
    return row(
      "held",
      paint("plain", `${oneLine(agent, 60)} ${CAUSES[cause]}; the next try is at ${clockTime(until)}`),
    );
  }

  function takeoverLines({ label, takeover }: Seat, purpose: Call["purpose"]): string[] {
    if (!takeover) return [];
    const [to, from, { why }] = [oneLine(label, 60), oneLine(takeover.from, 60), takeover];
    const what = purpose === "work" ? "the work" : "reviews";
    const words =
      why === "recovered"
        ? `${to} is back, and takes over ${what} from ${from}`
        : `${to} takes over ${what} from ${from}${why === "escalated" ? ", whose claim was rejected" : ""}`;
    return [row(why === "escalated" ? "escalate" : "failover", paint("plain", words))];
  }

  const auditLines = ({ weakenings, originals, proof, violations = [] }: Audit) => [
    ...violations.map((violation) => marked("bad", violation)),
    ...weakenings.slice(0, 5).map((weakening) => marked("bad", `only with weaker tests: ${weakening}`)),
    ...(originals === "passed" ? [marked("good", "the original tests pass too")] : []),
    ...(originals === "failed" && weakenings.length === 0
      ? [marked("note", "the original tests fail on the new code")]
      : []),
    ...(originals === "unrunnable" ? [marked("note", "the original tests could not be run")] : []),
    ...(proof ? [marked("good", proofWords(proof))] : []),
  ];

  function linesOf(event: LoopEvent): string[] {
    switch (event.type) {
      case "run.started":
      case "run.resumed": {
        const title = paint("bold", `autoloop ${event.runId}`) + (event.type === "run.resumed" ? " (resumed)" : "");

        return [title, ...headerRows(event.spec).map(([label, text]) => row(label, paint("plain", text))), " "];
      }
      case "check.ended": {
        const { result, purpose } = event;
        // A plan's check may be red all along; only a refusal is news.
        if (isTerse) return [];
        const words = `the check ${checkWords(result)}`;
        return [marked(result.status === "passed" ? "good" : "bad", words, purpose === "baseline" ? "baseline" : "")];
      }
      case "round.started":
        call = event;
        return event.seat ? takeoverLines(event.seat, event.purpose) : [];
      case "agent.held":
        return [heldLine(event.hold)];
      case "holds.changed":
        // Every item of a plan learns of it, and says who takes over or that it waits.
        return isTerse ? [] : event.holds.filter(({ agent, until }) => told.get(agent) !== until).map(heldLine);
      case "round.ended":
        return call ? roundLines(event, call) : [];
      case "audit.ended":
        return auditLines(event.audit);
      case "wait.started":
        return [row("waiting", `for ${WAITS[event.reason]}, until ${clockTime(event.until)}`)];
      case "guidance.added":
        return child ? [] : [row("guidance", paint("plain", oneLine(event.text, 200)))];
      case "stop.requested":
        return child ? [] : [row("stopping", "the work so far is kept")];
      case "claim.refused": {
        const { refusal } = event;
        if (refusal.reason === "open_tasks") return [marked("bad", "sent back: tasks are still open")];
        if (refusal.reason === "no_change") return [marked("bad", "sent back: it changed nothing")];
        return isTerse && refusal.reason === "check_failed"
          ? [marked("bad", `sent back: ${refusal.check.command} ${checkWords(refusal.check)}`)]
          : [];
      }
      case "base.moved": {
        const { trouble } = event;
        const what =
          "conflicts" in trouble
            ? `it conflicts in ${listSome(trouble.conflicts)}`
            : `${trouble.check.command} ${checkWords(trouble.check)}`;
        return [marked("note", `merged with what has landed since, ${what}; back to an agent`, "merge")];
      }
      case "graph.revised": {
        const count = (state: string) => event.nodes.filter((node) => node.state === state).length;
        const counts = dotted([
          `${count("open")} open`,
          `${count("done")} done`,
          count("blocked") > 0 && `${count("blocked")} blocked`,
          !hasGraph && count("open") > 1 && event.nodes.every(followsThePrevious) && ONE_AT_A_TIME,
        ]);
        const label = hasGraph ? "edited" : "items";
        hasGraph = true;
        return [row(label, counts)];
      }
      case "graph.unreadable":
        return [marked("note", `going on with the last good plan. ${event.problem}`, "plan")];
      case "graph.checked":
        return event.result
          ? [
              marked(
                event.result.status === "passed" ? "good" : "bad",
                `the check ${checkWords(event.result)}`,
                "final",
              ),
            ]
          : [];
      case "gate.measured":
        return [
          marked(
            event.failure ? "bad" : "good",
            event.failure?.split("\n")[0] ?? `the evidence for ${event.topic} holds`,
            "gate",
          ),
        ];
      case "metric.measured": {
        const words = event.note.split("\n")[0] ?? "";
        if (event.kept === null && event.value !== null) return [row("metric", paint("plain", words))];
        return [marked(event.kept ? "good" : "bad", words, "metric")];
      }
      case "batch.started": {
        const { kind, members } = event.batch;
        if (event.batch.topic === START && kind === "chain") return [];
        return [row(kind, paint("plain", oneLine(listSome(members.map(({ title }) => oneLine(title, 40))), 200)))];
      }
      case "batch.joined":
        return event.passed ? [] : [marked("bad", `${event.topic ?? ""} ${oneLine(event.payload, 160)}`, "joined")];
      case "hooks.ran":
      case "claim.made":
      case "work.accepted":
      case "landing.started":
      case "work.landed":
      case "child.started":
      case "child.spent":
      case "spend.late":
      case "run.moved":
      case "child.woken":
      case "child.ended":
      case "warning":
      case "activity":
      case "checkpoint.taken":
      case "round.spent":
      case "wait.ended":
      case "question.answered":
      case "work.committed":
      case "tree.rewound":
      case "run.ended":
        return [];
    }
  }

  return (event) => {
    const lines = linesOf(event)
      .filter(Boolean)
      .map((line) => line.trimEnd());
    if ("tree" in event) tree = event.tree;
    return lines;
  };
}
