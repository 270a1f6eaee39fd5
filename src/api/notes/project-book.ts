/** Tasks and memory outside a round, straight from the journal. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { withChanges } from "../../core/memory.js";
import { withNotes } from "../../core/notebook.js";
import { DEFAULT_RECALL } from "../../core/spec.js";
import { importMemory } from "../../engine/memory/import.js";
import { withJournal } from "../../journal/journal.js";
import { loadRun } from "../../journal/log.js";
import { changesSince, headOf, notebookOf, saveNotebook, store } from "../../journal/memories.js";
import type { Database } from "../../journal/schema.js";
import { atomically } from "../../journal/transaction.js";
import { warnerOf } from "../drive/listener.js";
import { type Place, placeOf } from "../drive/options.js";
import { findRun } from "../runs/lookup.js";
import { type Book, type ReadOptions, requireRoom } from "./book.js";

export function withProjectBook<T>(options: ReadOptions, access: "read" | "write", use: (book: Book) => Promise<T>) {
  const place = placeOf(options);
  return withJournal(place, async ({ database }) => {
    const { runId } = options;
    const run = runId === undefined ? null : (await loadRun(database, await findRun(database, runId, place))).state;
    const root = run?.spec.checkout ?? (await rootOf(database, place));
    await importMemory(database, root, (run?.spec.recall ?? DEFAULT_RECALL).memoryFile, warnerOf(options));
    const open = async (source: Database) =>
      use(bookOf(source, root, run?.notebook ?? (await notebookOf(source, root))));
    return access === "write" ? atomically(database, open) : open(database);
  });
}

async function rootOf(database: Database, { dir, env }: Place): Promise<string> {
  // A hook may be at work in its run's worktree.
  const hooked = await database
    .selectFrom("runs")
    .select("root")
    .where("id", "=", env.AUTOLOOP_RUN_ID ?? "")
    .where("dir", "=", dir)
    .executeTakeFirst();
  if (hooked || existsSync(join(dir, ".git"))) return hooked?.root ?? dir;
  const { findCheckout } = await import("../../workspace/repository.js");
  return (await findCheckout(dir, env))?.root ?? dir;
}

const bookOf = (database: Database, root: string, notebook: Book["notebook"]): Book => ({
  isInRound: false,
  notebook,
  project: async () => withChanges([], await changesSince(database, root, 0)),
  nextId: (kind) => `${kind}-${notebook.issued[kind] + 1}`,
  projectId: async ({ type }) => `${type === "meta" ? "meta" : "mem"}-${(await headOf(database, root)).issued + 1}`,
  async record(signal) {
    if (signal.type === "memory") return store(database, root, [signal]);
    requireRoom(notebook, signal);
    await saveNotebook(database, root, withNotes(notebook, [signal], Date.now()));
  },
});
