/** What a project remembers between runs. `root` is the top of the user's checkout. */
import { isRunsOwn, type Memory, type MemorySignal } from "../core/memory.js";
import { EMPTY_NOTEBOOK, type Notebook } from "../core/notebook.js";
import { withWordsMasked } from "./masking.js";
import type { Database } from "./schema.js";

type MemoryRow = {
  root: string;
  id: string;
  /** The project's revision when the entry was made, and when it last changed. */
  added: number;
  revision: number;
  /** The row stays, so that an import cannot bring the entry back. */
  removed: 0 | 1;
  /** Identifies the line that it was imported from. */
  origin: string | null;
  /** JSON. */
  entry: string;
};

export type MemoryTables = {
  memories: MemoryRow;
  /** `head` and `notebook` are JSON, or empty. */
  projects: { root: string; head: string; notebook: string };
};

/** Part of format 1. */
export const MEMORY_TABLES = [
  `create table memories (root text not null, id text not null, added integer not null, revision integer not null,
    removed integer not null, origin text, entry text not null, primary key (root, id))`,
  "create index memories_by_revision on memories (root, revision)",
  "create table projects (root text primary key, head text not null, notebook text not null)",
];

export type Head = {
  /** Rises with every change to an entry. */
  revision: number;
  /** The highest number that an id has had. */
  issued: number;
  /** The size and time of each memory file, as it was last read. */
  imported: Record<string, string>;
};

const ROWS_AT_ONCE = 500;

async function read<T>(database: Database, root: string, column: "head" | "notebook", otherwise: T): Promise<T> {
  const row = await database.selectFrom("projects").select(column).where("root", "=", root).executeTakeFirst();
  return row?.[column] ? JSON.parse(row[column]) : otherwise;
}

async function write(database: Database, root: string, column: "head" | "notebook", value: object): Promise<void> {
  const change = { [column]: JSON.stringify(value) };
  await database
    .insertInto("projects")
    .values({ root, head: "", notebook: "", ...change })
    .onConflict((conflict) => conflict.column("root").doUpdateSet(change))
    .execute();
}

export const headOf = (database: Database, root: string) =>
  read<Head>(database, root, "head", { revision: 0, issued: 0, imported: {} });

export const saveHead = (transaction: Database, root: string, head: Head) => write(transaction, root, "head", head);

/** It holds the tasks that were added outside any run. */
export const notebookOf = (database: Database, root: string) => read(database, root, "notebook", EMPTY_NOTEBOOK);

export const saveNotebook = (transaction: Database, root: string, notebook: Notebook) =>
  write(transaction, root, "notebook", notebook);

/** What brings a copy made at revision `after` up to date. From 0, that is every entry, oldest first. */
export async function changesSince(database: Database, root: string, after: number): Promise<MemorySignal[]> {
  const rows = await database
    .selectFrom("memories")
    .select(["id", "removed", "entry"])
    .where("root", "=", root)
    .where("revision", ">", after)
    .$if(after === 0, (query) => query.where("removed", "=", 0))
    .orderBy("added")
    .execute();
  return rows.map(({ id, removed, entry }) =>
    removed
      ? { type: "memory", action: "remove", ids: [id], reason: "" }
      : { type: "memory", action: "add", entry: JSON.parse(entry) },
  );
}

/** Every id that has been used, with where it came from. */
export const originsOf = (database: Database, root: string) =>
  database.selectFrom("memories").select(["id", "origin", "removed"]).where("root", "=", root).execute();

/** Storing the same signals again leaves the same entries. `origins` is by id. */
export async function store(
  transaction: Database,
  root: string,
  signals: MemorySignal[],
  origins = new Map<string, string>(),
): Promise<void> {
  const head = await headOf(transaction, root);
  const [added, removed] = [new Map<string, Memory>(), new Set<string>()];
  for (const signal of signals) {
    if (signal.action === "remove") for (const id of signal.ids) removed.add(id);
    else if (!isRunsOwn(signal.entry.id)) {
      added.set(signal.entry.id, signal.entry);
      removed.delete(signal.entry.id);
    }
  }
  const rows = [...added].map(([id, entry]): MemoryRow => {
    head.issued = Math.max(head.issued, Number(/-(\d+)$/.exec(id)?.[1] ?? 0));
    const revision = ++head.revision;
    return {
      root,
      id,
      added: revision,
      revision,
      removed: 0,
      origin: origins.get(id) ?? null,
      entry: JSON.stringify(withWordsMasked(entry)),
    };
  });
  for (const some of inChunks(rows)) {
    await transaction
      .insertInto("memories")
      .values(some)
      .onConflict((conflict) =>
        conflict.columns(["root", "id"]).doUpdateSet((row) => ({ removed: 0, revision: row.ref("excluded.revision") })),
      )
      .execute();
  }
  for (const ids of inChunks([...removed])) {
    await transaction
      .updateTable("memories")
      .set({ removed: 1, revision: ++head.revision })
      .where("root", "=", root)
      .where("id", "in", ids)
      .execute();
  }
  await saveHead(transaction, root, head);
}

function* inChunks<T>(items: T[]): Generator<T[]> {
  for (let at = 0; at < items.length; at += ROWS_AT_ONCE) yield items.slice(at, at + ROWS_AT_ONCE);
}
