/** Where `task` and `memory` read and write: the round's outbox or, outside a round, the journal. */
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isRunsOwn, type Memory, type Thought, withChanges, wordsOf } from "../../core/memory.js";
import {
  isNote,
  LONGEST_NOTE_CHARS,
  lackOfRoom,
  type Notebook,
  type NoteSignal,
  withNotes,
} from "../../core/notebook.js";
import { type RoundContext, roundContext, send, sent } from "../../engine/signals/outbox.js";
import { badInput } from "../../host/errors.js";
import { readOrEmpty } from "../../host/files.js";
import { homeDir } from "../../host/home.js";
import { readMemoryLines } from "../../workflows/memory-file.js";
import type { WatchOptions } from "../drive/options.js";

const MOST_CHANGES_A_ROUND = 1_000;

/** `onEvent` hears of lines of a memory file that could not be imported. */
export type NoteOptions = Omit<WatchOptions, "signal">;

/** With `runId`, that run's tasks or memory are read. */
export type ReadOptions = NoteOptions & { runId?: string };

export type Book = {
  isInRound: boolean;
  /** The run's or, outside a run, the project's own tasks. */
  notebook: Notebook;
  /** The project's memory, oldest first. */
  project(): Promise<Memory[]>;
  nextId(kind: keyof Notebook["issued"]): string;
  projectId(thought: Thought): Promise<string>;
  record(signal: NoteSignal): Promise<void>;
};

export async function withBook<T>(
  options: ReadOptions,
  access: "read" | "write",
  use: (book: Book) => Promise<T>,
): Promise<T> {
  const { env = process.env, runId } = options;
  const context = roundContext(env);
  if (context?.home === homeDir(env) && (runId ?? context.runId) === context.runId) return use(roundBook(context, env));
  return (await import("./project-book.js")).withProjectBook(options, access, use);
}

export function requireRoom(notebook: Notebook, signal: NoteSignal): void {
  const why = lackOfRoom(notebook, signal);
  if (why) throw badInput("notebook_full", why, "Remove some, or keep the list in a file.");
}

export function noteText(given: string, what: string, { mayBeEmpty = false } = {}): string {
  const text = given.trim();
  if (text === "" && !mayBeEmpty) throw badInput("bad_note", `${what} is empty.`, "Give it some words.");
  if (text.length <= LONGEST_NOTE_CHARS) return text;
  throw badInput("bad_note", `${what} is over ${LONGEST_NOTE_CHARS} characters.`, "Put it in a file, and name that.");
}

function roundBook(context: RoundContext, env: NodeJS.ProcessEnv): Book {
  const signals = sent(context).filter(isNote);
  const book: Book = {
    isInRound: true,
    notebook: withNotes(context.notebook, signals, Date.now()),
    async project() {
      const { lines } = readMemoryLines(readOrEmpty(context.memoryFile));
      const stored = lines.flatMap(({ entry, isRemoved }) => (isRemoved ? [] : [entry]));
      const changes = signals.filter((signal) => signal.type === "memory");
      return withChanges(stored, changes).filter(({ id }) => !isRunsOwn(id));
    },
    nextId(kind) {
      // What a claim's reviewer or a branch noted would end with its turn.
      if (!context.canAsk && !env.AUTOLOOP_REVIEW_MODE) {
        const next = "Say it in your closing message, or use `autoloop memory add learning --project`.";
        throw badInput("signal_refused", `The ${context.role} keeps no tasks or run memory.`, next);
      }
      for (let number = book.notebook.issued[kind] + 1; ; number++)
        if (reserve(context, `${kind}-${number}`)) return `${kind}-${number}`;
    },
    // Runs at work side by side have no counter to share, and a round that is done again must not add it twice.
    async projectId(thought) {
      const digest = await crypto.subtle.digest("SHA-1", Buffer.from(`${thought.type} ${wordsOf(thought)}`));
      return `${thought.type === "meta" ? "meta" : "mem"}-a${Buffer.from(digest).toString("hex", 0, 5)}`;
    },
    async record(signal) {
      if (signals.length >= MOST_CHANGES_A_ROUND) {
        const message = `This round has made ${MOST_CHANGES_A_ROUND} changes to tasks and memory, the most allowed.`;
        throw badInput("notebook_full", message, "Leave the rest to the next round.");
      }
      requireRoom(book.notebook, signal);
      send(context, signal);
      signals.push(signal);
      book.notebook = withNotes(book.notebook, [signal], Date.now());
    },
  };
  return book;
}

/** Of commands that run at the same moment, only one can make the file. */
function reserve({ outbox, call }: RoundContext, id: string): boolean {
  const file = join(outbox, `${call}.${id}`);
  try {
    writeFileSync(file, "", { flag: "wx" });
    return true;
  } catch (error) {
    if (existsSync(file)) return false;
    throw error;
  }
}
