/** The project's memory and, inside a round or given a run's id, that run's own. */

import { flat, isRunsOwn, type Memory, sizeOf, type Thought, wordsOf } from "../../core/memory.js";
import { DAY_MS } from "../../core/time.js";
import { badInput } from "../../host/errors.js";
import { type Book, type NoteOptions, noteText, type ReadOptions, withBook } from "./book.js";
import type { Changed } from "./tasks.js";

const IDS_A_SIGNAL = 10_000;

/** Each is oldest first. */
export type Memories = { project: Memory[]; run: Memory[] };

export type NewMemory = Exclude<Thought, { type: "learning" }> | { type: "learning"; text: string; source?: string };

export type MemoryStatus = Record<"learnings" | "preferences" | "meta" | "project" | "run" | "chars", number>;

export const memory = (options: ReadOptions = {}): Promise<Memories> =>
  withBook(options, "read", async (book) => ({ project: await book.project(), run: book.notebook.memory }));

/** `chars` is what all of it would take in a prompt. */
export async function memoryStatus(options: ReadOptions = {}): Promise<MemoryStatus> {
  const { project, run } = await memory(options);
  const all = [...project, ...run];
  const count = (type: Memory["type"]) => all.filter((entry) => entry.type === type).length;
  const types = { learnings: count("learning"), preferences: count("preference"), meta: count("meta") };
  return { ...types, project: project.length, run: run.length, chars: sizeOf(all) };
}

const folded = (text: string) => flat(text).normalize("NFKC").toLowerCase();

/** The entries that hold every word, in any letter case. */
export async function findMemory(pattern: string, options: ReadOptions = {}): Promise<Memory[]> {
  const words = folded(noteText(pattern, "The pattern")).split(" ");
  const { project, run } = await memory(options);
  return [...project, ...run].filter((entry) => {
    const text = folded(`${entry.id} ${entry.type} ${wordsOf(entry)}`);
    return words.every((word) => text.includes(word));
  });
}

/** Inside a round, a learning or meta is the run's own unless `project` is set. A meta replaces one with its key. */
export async function addMemory(given: NewMemory, options: NoteOptions & { project?: boolean } = {}): Promise<Memory> {
  const thought = checked(given);
  return writing(options, async (book) => {
    const isOwn = book.isInRound && !options.project && thought.type !== "preference";
    const id = isOwn ? book.nextId("note") : await book.projectId(thought);
    if (thought.type === "meta") {
      const others = isOwn ? book.notebook.memory : await book.project();
      const older = others.filter((entry) => entry.type === "meta" && entry.key === thought.key);
      await remove(book, older, "replaced");
    }
    return add(book, id, thought);
  });
}

function checked(given: NewMemory): Thought {
  switch (given.type) {
    case "learning":
      return {
        type: given.type,
        text: noteText(given.text, "The text"),
        source: noteText(given.source ?? "manual", "The source"),
      };
    case "preference":
      return {
        type: given.type,
        category: noteText(given.category, "The category"),
        text: noteText(given.text, "The text"),
      };
    case "meta":
      return { type: given.type, key: noteText(given.key, "The key"), value: noteText(given.value, "The value") };
    default:
      throw badInput("bad_note", "That is no kind of memory.", "Use learning, preference or meta.");
  }
}

export async function removeMemory(given: string, options: NoteOptions & { reason?: string } = {}): Promise<Changed> {
  const id = given.trim().toLowerCase();
  const reason = noteText(options.reason ?? "", "The reason", { mayBeEmpty: true });
  return writing(options, async (book) => {
    const found = (isRunsOwn(id) ? book.notebook.memory : await book.project()).filter((entry) => entry.id === id);
    await remove(book, found, reason);
    return { id, found: found.length > 0 };
  });
}

/** Makes a run's learning the project's. Outside a round it takes `runId`, and the run's record stays as it is. */
export async function promoteMemory(
  given: string,
  options: ReadOptions = {},
): Promise<{ id: string; removed: string | null }> {
  // The peer calls a run's entries mem-N too.
  const id = given.trim().toLowerCase().replace(/^mem-/, "note-");
  return withBook(options, "write", async (book) => {
    const entry = book.notebook.memory.find((other) => other.id === id);
    if (entry?.type !== "learning") {
      const next = book.isInRound
        ? "`autoloop memory list` shows them."
        : "Find one with `autoloop memory list --run RUN`, and give the same --run here.";
      throw badInput("unknown_memory", `${given} is not a learning of the run.`, next);
    }
    const thought = { type: entry.type, text: entry.text, source: "promoted" };
    const added = await add(book, await book.projectId(thought), thought);
    if (book.isInRound) await remove(book, [entry], "promoted");
    return { id: added.id, removed: book.isInRound ? id : null };
  });
}

/** The project's learnings that were looked at, and the ids of those that went. */
export type Thinned = { scanned: number; removed: string[] };

/** Drops each project learning that repeats an older one, whatever its spacing or letter case. */
export function compactMemory(options: NoteOptions = {}): Promise<Thinned> {
  const seen = new Set<string>();
  return thin(options, "duplicate", ({ text }) => seen.size === seen.add(folded(text)).size);
}

/** Drops the project's learnings that are older than this. One with no date stays. */
export async function pruneMemory(maxAgeDays: number, options: NoteOptions = {}): Promise<Thinned> {
  if (!(maxAgeDays > 0)) throw badInput("bad_value", "The age must be more than 0 days.", "Give one such as 30.");
  const oldest = Date.now() - maxAgeDays * DAY_MS;
  return thin(options, "old", ({ created }) => Date.parse(created) < oldest);
}

function thin(options: NoteOptions, reason: string, goes: (learning: Memory & { type: "learning" }) => boolean) {
  return writing(options, async (book) => {
    const learnings = (await book.project()).filter((entry) => entry.type === "learning");
    return { scanned: learnings.length, removed: await remove(book, learnings.filter(goes), reason) };
  });
}

const writing = <T>({ cwd, env, onEvent }: NoteOptions, use: (book: Book) => Promise<T>) =>
  withBook({ cwd, env, onEvent }, "write", use);

async function add(book: Book, id: string, thought: Thought): Promise<Memory> {
  const entry = { id, ...thought, created: new Date().toISOString().replace(/\.\d+/, "") };
  await book.record({ type: "memory", action: "add", entry });
  return entry;
}

async function remove(book: Book, entries: Memory[], reason: string): Promise<string[]> {
  const ids = entries.map(({ id }) => id);
  for (let at = 0; at < ids.length; at += IDS_A_SIGNAL)
    await book.record({ type: "memory", action: "remove", ids: ids.slice(at, at + IDS_A_SIGNAL), reason });
  return ids;
}
