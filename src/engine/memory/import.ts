/** Takes the peer's memory file into the journal, and never writes to it. */

import { hash } from "node:crypto";
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { listSome } from "../../core/format.js";
import { type Memory, type MemorySignal, wordsOf } from "../../core/memory.js";
import { readEditedOrEmpty } from "../../host/edited.js";
import { explain } from "../../host/errors.js";
import { orElse } from "../../host/files.js";
import { type Head, headOf, originsOf, saveHead, store } from "../../journal/memories.js";
import type { Database } from "../../journal/schema.js";
import { atomically } from "../../journal/transaction.js";
import { type Line, readMemoryLines } from "../../workflows/memory-file.js";

/** Returns the project's head. A file that has not changed since it was last read is not opened. */
export async function importMemory(
  database: Database,
  root: string,
  path: string,
  warn: (message: string) => void,
): Promise<Head> {
  const file = resolve(root, path);
  const stats = orElse(undefined, () => statSync(file, { throwIfNoEntry: false }));
  const stamp = stats && `${stats.size} ${stats.ctimeMs}`;
  const known = await headOf(database, root);
  if (!stamp || known.imported[file] === stamp) return known;

  let text = "";
  try {
    text = readEditedOrEmpty(file, { mostMb: 32 });
  } catch (error) {
    const { message, next } = explain(error);
    warn(`A memory file was not imported: ${message} ${next}`);
  }
  const { lines, badLines } = readMemoryLines(text);
  if (badLines.length > 0) {
    const which = `${badLines.length === 1 ? "line" : "lines"} ${listSome(badLines.map(String), 10)}`;
    warn(`${file}: left out ${which}. Each line must be a JSON learning, preference, meta or tombstone.`);
  }
  return atomically(database, async (transaction) => {
    await takeIn(transaction, root, lines);
    const head = await headOf(transaction, root);
    head.imported[file] = stamp;
    await saveHead(transaction, root, head);
    return head;
  });
}

const OUR_FORM = /^(?:mem|meta)-(\d{1,9})$/;

/** An entry keeps its id unless that is taken. */
async function takeIn(transaction: Database, root: string, lines: Line[]): Promise<void> {
  const rows = await originsOf(transaction, root);
  const taken = new Set(rows.map(({ id }) => id));
  const known = new Map(rows.map((row) => [row.origin, row]));
  let { issued } = await headOf(transaction, root);
  for (const { entry } of lines) issued = Math.max(issued, Number(OUR_FORM.exec(entry.id)?.[1] ?? 0));
  const latestMeta = new Map(
    lines.flatMap(({ entry }) => (entry.type === "meta" ? [[entry.key, entry] as const] : [])),
  );
  const byOrigin = new Map(lines.map((line) => [originOf(line.entry), line]));

  const [signals, origins, ids]: [MemorySignal[], Map<string, string>, string[]] = [[], new Map(), []];
  for (const [origin, { entry, isRemoved }] of byOrigin) {
    const row = known.get(origin);
    const isFree = OUR_FORM.test(entry.id) && !taken.has(entry.id);
    const id = row?.id ?? (isFree ? entry.id : `${entry.type === "meta" ? "meta" : "mem"}-${++issued}`);
    if (!row) {
      taken.add(id);
      origins.set(id, origin);
      signals.push({ type: "memory", action: "add", entry: { ...entry, id } });
    }
    const isReplaced = entry.type === "meta" && latestMeta.get(entry.key) !== entry;
    if ((isRemoved || isReplaced) && !row?.removed) ids.push(id);
  }
  await store(transaction, root, [...signals, { type: "memory", action: "remove", ids, reason: "" }], origins);
}

const originOf = (entry: Memory) => hash("sha1", `${entry.id} ${entry.type} ${wordsOf(entry)}`, "base64url");
