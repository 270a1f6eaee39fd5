/** The peer's memory file: one JSON line for each entry, and a tombstone line for each removal. */
import type { Memory, MemorySignal, Thought } from "../core/memory.js";
import { orElse } from "../host/files.js";

/** An entry's id is as the file has it: it may be empty, or another's too. */
export type Line = { entry: Memory; isRemoved: boolean };

type Fields = Record<string, unknown>;

const textOf = (value: unknown) => (["string", "number", "boolean"].includes(typeof value) ? String(value).trim() : "");

export function readMemoryLines(text: string): { lines: Line[]; badLines: number[] } {
  const [lines, badLines]: [Line[], number[]] = [[], []];
  const byId = new Map<string, Line[]>();
  for (const [at, source] of text.split(/\r\n?|\n/).entries()) {
    if (source.trim() === "") continue;
    const fields: Fields = orElse(null, () => JSON.parse(source.trim())) ?? {};
    const type = textOf(fields.type).toLowerCase();
    const [id, target, thought] = [textOf(fields.id), textOf(fields.target_id), thoughtOf(type, fields)];
    if (type === "tombstone" && target) for (const line of byId.get(target) ?? []) line.isRemoved = true;
    else if (!thought) badLines.push(at + 1);
    else {
      const line = { entry: { id, ...thought, created: textOf(fields.created) }, isRemoved: false };
      lines.push(line);
      if (!byId.get(id)?.push(line)) byId.set(id, [line]);
    }
  }
  return { lines, badLines };
}

function thoughtOf(type: string, fields: Fields): Thought | null {
  const [text, key] = [textOf(fields.text), textOf(fields.key)];
  if (type === "learning" && text) return { type, text, source: textOf(fields.source) || "manual" };
  if (type === "preference" && text) return { type, category: textOf(fields.category) || "general", text };
  return type === "meta" && key ? { type, key, value: textOf(fields.value) } : null;
}

export const asMemoryLines = (signals: MemorySignal[]) =>
  signals
    .flatMap((signal): object[] =>
      signal.action === "add" ? [signal.entry] : signal.ids.map((id) => ({ type: "tombstone", target_id: id })),
    )
    .map((line) => `${JSON.stringify(line)}\n`)
    .join("");
