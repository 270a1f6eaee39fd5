/** Memory and tasks around a round. */
import type { NoteSignal } from "../core/notebook.js";
import type { Run } from "./run.js";

/** The sections of the prompt, and a file with the project's memory for the agent's commands to read. */
export async function beforeRound(_run: Run): Promise<{ sections: string; memoryFile: string }> {
  return { sections: "", memoryFile: "" };
}

/** Stores what outlives the run. It comes before the round's end is recorded, so it may be done twice. */
export async function afterRound(_run: Run, _signals: NoteSignal[]): Promise<void> {}
