/** What a reviewer is told. */

import type { Claim } from "../../core/evidence.js";
import { clip, listSome } from "../../core/format.js";
import { activePreset } from "../../core/routing.js";
import type { Role } from "../../core/spec.js";
import type { RunState } from "../../core/state.js";
import { listNotes } from "../../workspace/notes.js";
import { bullets, lines, paragraphs, quoted, section } from "./parts.js";
import { fromTheUser, HANDOFF_CHARS, howItFailed } from "./work.js";

export function reviewPrompt(
  state: RunState,
  claim: Claim,
  role: Role,
  diff: { text: string; file: string },
  notesDir: string,
): string {
  const documents = activePreset(state) ? listNotes(notesDir) : [];
  const { best } = state.flow;
  const shown = quoted(diff.text.slice(0, DIFF_CHARS).trimEnd());
  return paragraphs([
    role.instructions,
    section("Goal", state.spec.goal),
    ...fromTheUser(state, state.replies),
    section("What the engine found", findings(claim)),
    best && `The engine measured the metric: ${best.first} at the start, and ${best.value} now.`,
    section(
      "Documents that are part of the work",
      documents.length > 0 && `In ${notesDir}: ${listSome(documents, 30)}`,
    ),
    state.refusal?.reason === "review_rejected" &&
      section("The last review's findings", quoted(state.refusal.findings)),
    claim.message &&
      section("What the builder says (a claim, not evidence)", quoted(clip(claim.message, HANDOFF_CHARS))),
    section(
      "The diff",
      diff.text === ""
        ? "No file changed."
        : lines([shown, diff.text.length > DIFF_CHARS && `That is only its start. Read the rest in ${diff.file}.`]),
    ),
    claim.spoiledReviews > 0 &&
      "The last review was void: it changed files, or its message did not end with the verdict block.",
    "Review the work now.",
  ]);
}

function findings({ check, audit }: Claim): string {
  if (check && check.status !== "passed" && !audit) {
    return lines([
      `\`${check.command}\` ${howItFailed(check, 10)}. It failed the same way before any work.`,
      check.excerpt && quoted(check.excerpt),
      "Pass the work only if the goal is met and these failures have nothing to do with it.",
    ]);
  }
  const edits = audit?.edits.map(({ path, change }) => `${path} (${change})`) ?? [];
  const weakenings = audit?.weakenings ?? [];
  return lines([
    bullets([
      check
        ? check.status === "passed"
          ? `\`${check.command}\` passes; there is no need to run it.`
          : `\`${check.command}\` ${howItFailed(check, 5)}, but all that passed before still passes.`
        : "There is no check: your reading is the only evidence.",
      audit?.proof &&
        `Failed on the starting tree and pass now: ${listSome(audit.proof.tests, 5, audit.proof.count) || "the new tests"}.`,
      edits.length > 0 && `Edits to tests or to the check: ${listSome(edits, 20)}.`,
      audit?.originals === "passed" && "The original tests pass too.",
      audit?.originals === "unrunnable" && "The original tests could not be run. Judge those edits yourself.",
      audit?.originals === "failed" &&
        "The ORIGINAL tests FAIL on the new code. Reject unless the goal calls for that change of behaviour.",
      ...weakenings.map((weakening) => `Weakened: ${weakening}`),
    ]),
    audit?.originals === "failed" && audit.excerpt && quoted(audit.excerpt),
    weakenings.length > 0 &&
      "The pass depends on that weakening. Pass the work only if the goal requires it, and then start your payload with Required by: and the goal's exact words that do, in quotation marks.",
  ]);
}
export const DIFF_CHARS = 40_000;
