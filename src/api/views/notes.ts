/** What the engine found and people did, in a line each. */
import type { RunEvent } from "../../core/events.js";
import type { Audit, CheckResult, Refusal, Review } from "../../core/evidence.js";
import { checkWords, proofWords } from "../../core/evidence-words.js";
import { clip, listSome, oneLine, shortId } from "../../core/format.js";
import { siteWords } from "../../core/spec.js";

const LONGEST_CHARS = 600;

export type Note = {
  tone: "good" | "bad" | "warn" | "plain" | "person";
  text: string;
  /** What a check printed, or a reviewer found. */
  detail?: string;
  /** Its detail is somebody's words. */
  isQuote?: true;
};

const note = (tone: Note["tone"], text: string, detail?: string): Note => ({
  tone,
  text: oneLine(text, LONGEST_CHARS),
  ...(detail && { detail: clip(detail, 4_000) }),
});

const spaced = (code: string) => code.replaceAll("_", " ");

export const checkNote = (result: CheckResult, subject = "The check") =>
  note(result.status === "passed" ? "good" : "bad", `${subject} ${checkWords(result)}`, result.excerpt);

export const reviewNote = ({ approved, findings }: Review): Note => ({
  ...note(approved ? "good" : "bad", `The reviewer ${approved ? "approved" : "rejected"} it`, findings),
  isQuote: true,
});

export function auditNotes({ edits, weakenings, originals, proof, violations = [], excerpt }: Audit): Note[] {
  const changed = edits.filter(({ change }) => change !== "added").map(({ path }) => path);
  return [
    ...violations.map((violation) => note("bad", violation)),
    ...weakenings.slice(0, 5).map((weakening) => note("bad", `Passes only with weaker tests: ${weakening}`)),
    originals === "untouched" && note("good", "The existing tests are untouched"),
    originals === "passed" && note("good", `The original tests pass too. Edited: ${listSome(changed, 3)}`),
    originals === "failed" && weakenings.length === 0 && note("warn", "The original tests fail now", excerpt),
    originals === "unrunnable" && note("warn", "The original tests could not be run"),
    proof && note("good", proofWords(proof)),
  ].filter((each) => each !== false && each !== null);
}

const REFUSALS: Record<Refusal["reason"], string> = {
  check_failed: "the check fails",
  tests_weakened: "the tests were weakened",
  review_rejected: "the reviewer rejected it",
  scan_failed: "a scan found something",
  open_tasks: "tasks are still open",
  new_guidance: "there is new guidance",
  no_change: "nothing changed",
  plan_moved: "the plan has changed",
  merged_check_failed: "the check fails once it is merged",
};

export function notesOf(event: RunEvent): Note[] {
  switch (event.type) {
    case "check.ended": {
      const isBaseline = event.purpose === "baseline";
      return [checkNote(event.result, isBaseline ? "At the start, the check" : undefined)];
    }
    case "graph.checked":
      return event.result ? [checkNote(event.result, "The final check")] : [];
    case "audit.ended":
      return auditNotes(event.audit);
    case "claim.refused":
      return [note("warn", `Sent back: ${REFUSALS[event.refusal.reason]}`)];
    case "round.ended": {
      const { report, undone, signals, faults } = event;
      const { end, denials } = report;
      const why = "message" in end ? end.message : undefined;
      return [
        ...(end.kind === "completed" ? [] : [note("warn", `Cut short: ${spaced(end.kind)}`, why)]),
        ...denials.map(({ tool, detail }) => note("warn", `Denied ${tool}: ${detail}`)),
        ...(undone.length > 0 ? [note("warn", `Put back what it must not change: ${listSome(undone)}`)] : []),
        ...faults.map((fault) => note("warn", fault)),
        ...signals.flatMap((signal) => (signal.type === "ask" ? note("person", `It asked: ${signal.title}`) : [])),
      ];
    }
    case "round.started": {
      const { label, takeover } = event.seat ?? {};
      return takeover ? [note("plain", `${label} takes over from ${takeover.from}: ${spaced(takeover.why)}`)] : [];
    }
    case "agent.held":
      return [note("warn", `${event.hold.agent} is held: ${spaced(event.hold.cause)}`, event.hold.message)];
    case "gate.measured":
      return [
        event.failure
          ? note("bad", `The evidence for ${event.topic} does not hold`, event.failure)
          : note("good", `The evidence for ${event.topic} holds`),
      ];
    case "metric.measured":
      return [note(event.kept === null ? "plain" : event.kept ? "good" : "warn", event.note.split("\n")[0] ?? "")];
    case "batch.started":
      return [
        note("plain", `Started a ${event.batch.kind}: ${listSome(event.batch.members.map(({ title }) => title))}`),
      ];
    case "wait.started":
      return [note("plain", `Waiting: ${spaced(event.reason)}`)];
    case "base.moved":
      return "conflicts" in event.trouble
        ? [note("warn", `It conflicts with what has landed since, in ${listSome(event.trouble.conflicts)}`)]
        : [checkNote(event.trouble.check, "Merged with what has landed since, the check")];
    case "work.landed":
      return [note("good", event.commit ? `Landed as ${shortId(event.commit)}` : "The target had all of it already")];
    case "graph.unreadable":
      return [note("warn", "The plan cannot be read, so its last good version stands", event.problem)];
    case "guidance.added":
      return [note("person", `You said: ${event.text}`)];
    case "question.answered":
      return [note("person", `Answered: ${event.answer}`)];
    case "stop.requested":
      return [note("person", ["Asked to stop", event.reason].filter(Boolean).join(": "))];
    case "run.resumed":
      return [note("person", "Resumed")];
    case "run.moved":
      return [note("plain", `Went on ${siteWords(event.spec)}`)];
    case "tree.rewound":
      return [note("person", `You rewound the files to checkpoint ${shortId(event.to)}`)];
    default:
      return [];
  }
}
