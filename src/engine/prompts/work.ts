/** What an agent is told. Every part but the goal has a fixed budget, and what never changes comes first. */
import { REPEATS_BEFORE_WARNING } from "../../core/claims.js";
import type { CheckResult, Refusal } from "../../core/evidence.js";
import { clip, duration, listSome, plural } from "../../core/format.js";
import { stallLimit } from "../../core/limits.js";
import { blockingTasks } from "../../core/notebook.js";
import { emits, isOutsideTrouble } from "../../core/rounds.js";
import { activePreset } from "../../core/routing.js";
import type { Role } from "../../core/spec.js";
import type { RunState } from "../../core/state.js";
import { bullets, lines, paragraphs, quoted, section } from "./parts.js";

const GUIDANCE_CHARS = 12_000;
const REPLY_CHARS = 12_000;
export const HANDOFF_CHARS = 2_000;

function newest(items: string[], mostChars: number): string {
  let chars = 0;
  const firstKept =
    1 +
    items.findLastIndex((item) => {
      chars += item.length;
      return chars > mostChars;
    });
  const kept = items.slice(Math.min(firstKept, items.length - 1)).map((item) => clip(item, mostChars));
  return lines([
    kept.length < items.length && "(Earlier ones are in the JSON file that $AUTOLOOP_CONTEXT names.)",
    bullets(kept),
  ]);
}

export const fromTheUser = ({ guidance }: RunState, replies: RunState["replies"]) => [
  section("Guidance from the user", newest(guidance, GUIDANCE_CHARS)),
  section(
    "Answers",
    newest(
      replies.map(({ question, answer }) => `${question}\n  Answer: ${answer}`),
      REPLY_CHARS,
    ),
  ),
];

export function aboutTheGoal({ spec, baseline }: RunState) {
  const check =
    spec.check &&
    !spec.check.isBorrowed &&
    lines([
      ...spec.check.commands.map((command) => `\`${command}\``),
      baseline && baseline.status !== "passed" && `Before any work it ${clip(howItFailed(baseline, 3), 400)}.`,
    ]);
  return [
    section("Goal", spec.goal),
    section("Check", check),
    section("Protected paths, which must not change", spec.protect.join(", ")),
  ];
}

const LEFT_BECAUSE = {
  usage_limit: "reached its usage limit",
  login: "lost its login",
  credit: "ran out of credit",
  outage: "could not reach its provider",
  escalated: "made a claim that was refused, so doubt its approach as well as its details",
  recovered: "was standing in for you",
};

/** An agent that was cut off has written no closing words, and may have been half-way through an edit. */
function takingOver({ open, calls }: RunState): string {
  const takeover = open?.seat?.takeover;
  if (!takeover || calls === 1) return "";
  const where = "Whatever it did is in the working tree and the notes, and may be unfinished.";
  return `You take over from another agent, which ${LEFT_BECAUSE[takeover.why]}. ${where} Look first (git status, git diff), keep what is right, and go on from there.`;
}

export const sinceLastRound = (state: RunState) => [
  section("Handoff", takingOver(state)),
  section("The last round", lastRound(state)),
  state.refusal && section("Why the last claim was refused", whyRefused(state, state.refusal)),
];

const BRANCH =
  "You are one of several agents at work in these files at once. Keep to your part, and do not commit. You have this one turn, and your closing message is your result.";

export function workPrompt(state: RunState, role: Role, notesFile: string, standingNotes: string): string {
  const { spec, iterations } = state;
  const isBranch = spec.part?.kind === "branch";
  return paragraphs([
    role.instructions,
    ...aboutTheGoal(state),
    ...fromTheUser(state, state.replies),
    standingNotes,
    state.conflicts && section("Files with conflicts", bullets(state.conflicts.paths.slice(0, 100))),
    ...(isBranch ? [] : sinceLastRound(state)),
    isBranch
      ? BRANCH
      : `This is round ${iterations + 1} of at most ${spec.limits.maxIterations}. Notes for later rounds go in ${notesFile}.`,
  ]);
}

/** For the conversation that asked, which knows the rest already. */
export const replyPrompt = (state: RunState) =>
  paragraphs([
    "What you were waiting for has arrived.",
    ...fromTheUser(
      state,
      state.replies.filter(({ fresh }) => fresh),
    ),
    "Carry on with the goal, under the same rules.",
  ]);

export function howItFailed({ status, exitCode, failed, failedCount, durationMs }: CheckResult, named: number): string {
  if (status === "timeout") return `timed out after ${duration(durationMs)} and was ended`;
  return failedCount > 0 ? `failed: ${listSome(failed, named, failedCount)}` : `failed with exit code ${exitCode}`;
}

function lastRound(state: RunState): string {
  const { last, spec, calls, iterations, roundsWithoutProgress, tree, baseTree } = state;
  const kept =
    tree !== baseTree &&
    "Earlier rounds' edits are in the working tree: look (git status, git log) before you redo anything.";
  if (!last) return lines([calls > iterations && kept]);
  const { report, signals, faults, undone } = last;
  const refusals = signals.flatMap((signal) => (signal.type === "refused" ? [signal.reason] : []));
  return lines([
    bullets([
      kept,
      report.end.kind === "timeout" &&
        `It hit the ${duration(spec.limits.roundTimeoutMs)} timeout and was ended. Work in smaller steps.`,
      report.end.kind === "turn_limit" && "It ran out of turns. Work in smaller steps.",
      report.end.kind === "overflow" && "It ran out of context. Work in smaller steps.",
      report.end.kind === "idle" && "It fell silent and was ended.",
      report.end.kind === "crashed" && `It crashed: ${report.end.message}`,
      report.leftovers.length > 0 &&
        `These background jobs did not survive its end: ${report.leftovers.join("; ")}. Run things in the foreground.`,
      ...report.denials.map(({ tool, detail }) => `It was denied ${tool}: ${detail}`),
      undone.length > 0 && `It changed protected files, which were put back: ${listSome(undone)}.`,
      ...faults,
      ...refusals.slice(-3).map((reason) => `An event was refused: ${reason}`),
      activePreset(state) && signals.length === 0 && "It emitted no event, so the loop did not move on.",
      roundsWithoutProgress >= Math.max(1, stallLimit(state) - 1) &&
        `${roundsWithoutProgress} rounds in a row made no progress, and one more ends the run. Try another way, or ask.`,
    ]),
    handoffOf(state),
  ]);
}

/** The last round's own words, as the next one's prompt quotes them. */
export function handoffOf(state: RunState): string {
  const { last } = state;
  // A provider's notice is not the agent's word, and the next agent must not take it for its own limit.
  const words =
    last && (emits(last.signals).at(-1)?.payload || (!isOutsideTrouble(last.report.end) && last.report.message));
  return words ? `It ended with:\n${quoted(clip(words, (activePreset(state) ? 3 : 1) * HANDOFF_CHARS))}` : "";
}

function whyRefused(state: RunState, refusal: Refusal): string {
  const { failing, baseline } = state;
  switch (refusal.reason) {
    case "check_failed": {
      const { check } = refusal;
      const old = check.failedCount - check.newFailures;
      return lines([
        `\`${check.command}\` ${howItFailed(check, 10)}.`,
        old > 0 && `${plural(old, "failure")} of these existed before the run; ${check.newFailures} are new.`,
        baseline?.status === "passed" && "It passed before the run.",
        failing &&
          failing.times >= REPEATS_BEFORE_WARNING &&
          `It has failed the same way ${failing.times} times in a row. Try a different approach.`,
        check.excerpt && quoted(check.excerpt),
        `The full output is in ${check.log}.`,
      ]);
    }
    case "tests_weakened":
      return lines([
        "The check passes only because tests or the check itself were weakened:",
        bullets(refusal.audit.weakenings),
        "Restore them and fix the code. If the goal itself requires this, say which of its words do, and end your turn.",
        refusal.audit.excerpt && `With the originals:\n${quoted(refusal.audit.excerpt)}`,
      ]);
    case "review_rejected":
      return `The reviewer found:\n${quoted(refusal.findings)}`;
    case "scan_failed":
      return bullets(refusal.violations);
    case "open_tasks":
      return lines([
        "These tasks were still open. Finish each and run `autoloop task complete ID`, or `autoloop task remove ID reason`:",
        bullets(
          blockingTasks(state.notebook)
            .slice(0, 20)
            .map(({ id, text }) => `${id}: ${clip(text, 200)}`),
        ),
      ]);
    case "plan_moved":
      return "The plan changed meanwhile, and your edit to it no longer fitted, so it was dropped. Make it again on the plan as it is now. Your other work is kept.";
    case "no_change":
      return "No file changed, and an item cannot land without a change. Do the work, or ask if there is none to do.";
    case "merged_check_failed":
      return lines([
        "Other work has landed since you began, and is now in your working tree. Together with yours it fails:",
        whyRefused(state, { reason: "check_failed", check: refusal.check }),
        "Make both work.",
      ]);
    case "new_guidance":
      return "The user has sent guidance since. Apply it.";
  }
}
