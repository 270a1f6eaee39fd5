/** Which prompt a round gets. */

import assert from "node:assert";
import { writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { activePreset } from "../../core/routing.js";
import type { Role } from "../../core/spec.js";
import { patch } from "../../workspace/trees.js";
import type { RoundEffect } from "../call.js";
import type { Run } from "../run.js";
import type { RoundContext } from "../signals/outbox.js";
import { fillText } from "./placeholders.js";
import { checkupPrompt, presetPrompt } from "./preset.js";
import { DIFF_CHARS, reviewPrompt } from "./review.js";
import { replyPrompt, workPrompt } from "./work.js";

const LARGEST_DIFF_BYTES = 8 * 2 ** 20;

export async function promptFor(
  run: Run,
  { call, resume }: RoundEffect,
  role: Role,
  { stateDir }: RoundContext,
  standingNotes: string,
) {
  const { state } = run;
  const fill = (text: string) => fillText(run, text);
  const [preset, texts] = [activePreset(state), { fill, notesDir: stateDir, standingNotes }];
  const own = { ...role, instructions: fill(role.instructions) };
  if (resume) return replyPrompt(state);
  if (call.purpose === "review") return promptForReview(run, own, stateDir);
  if (preset)
    return call.purpose === "checkup" ? checkupPrompt(state, preset, texts) : presetPrompt(state, preset, call, texts);
  return workPrompt(state, own, relative(state.spec.dir, join(stateDir, "notes.md")), standingNotes);
}

async function promptForReview({ state, workspace }: Run, role: Role, notes: string) {
  const { claim, baseTree } = state;
  assert(claim && baseTree);
  const text = (await patch(workspace.repository.git, baseTree, claim.tree, LARGEST_DIFF_BYTES)).toString();
  const file = join(notes, "review.diff");
  if (text.length > DIFF_CHARS) writeFileSync(file, text);
  return reviewPrompt(state, claim, role, { text, file }, notes);
}
