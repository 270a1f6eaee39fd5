/** The agent's side of a round: its context file, and one file for each signal. It loads fast, for `emit`. */

import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Rules } from "../../core/admission.js";
import { isNote, type Notebook, withNotes } from "../../core/notebook.js";
import type { Signal } from "../../core/round.js";
import { inheritedNote } from "../../host/ancestry.js";
import { namesIn } from "../../host/files.js";
import { homeDir } from "../../host/home.js";

/** The JSON file that AUTOLOOP_CONTEXT names. It exists only while its round does. */
export type RoundContext = Rules & {
  runId: string;
  call: number;
  iteration: number;
  guidance: string[];
  answers: { title: string; chosen: string }[];
  /** As the round began. */
  notebook: Notebook;
  /** A copy of the project's memory. */
  memoryFile: string;
  stateDir: string;
  home: string;
  outbox: string;
  /** The journal is on PostgreSQL, and not in `home`. */
  isJournalShared?: true;
  /** In a rule's run. */
  job?: { rule: string; emits: string[]; isPlain: boolean };
};

export const contextIn = (file?: string | null): RoundContext | null =>
  file && existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : null;

export const roundContext = (env: NodeJS.ProcessEnv) => contextIn(env.AUTOLOOP_CONTEXT);

/** The round, of this home's, whose agent started this process, even if it has cleared its variables. */
export function enclosingRound(env: NodeJS.ProcessEnv): RoundContext | null {
  const [home, named] = [homeDir(env), roundContext(env)];
  return named?.home === home ? named : contextIn(inheritedNote(home));
}

export function send(context: RoundContext, signal: Signal): void {
  mkdirSync(context.outbox, { recursive: true });
  // The monotonic clock orders signals from separate processes; the rename shows the engine only whole files.
  const file = join(context.outbox, `${context.call}.${String(process.hrtime.bigint()).padStart(20, "0")}.signal`);
  writeFileSync(`${file}.part`, JSON.stringify(signal));
  renameSync(`${file}.part`, file);
}

export const isSignalOf = ({ call }: RoundContext, name: string) =>
  name.startsWith(`${call}.`) && name.endsWith(".signal");

/** What this round has sent so far, in order. */
export function sent(context: RoundContext): Signal[] {
  const names = namesIn(context.outbox);
  return names.flatMap((name) =>
    isSignalOf(context, name) ? [JSON.parse(readFileSync(join(context.outbox, name), "utf8"))] : [],
  );
}

export const notebookNow = (context: RoundContext) =>
  withNotes(context.notebook, sent(context).filter(isNote), Date.now());
