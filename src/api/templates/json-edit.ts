/** Adding to a JSON document without touching a character that is in it. */
import assert from "node:assert";
import { type ArrayNode, type ObjectNode, parse } from "@humanwhocodes/momoa";

/** Adds `value` to the top-level `section`: to an object under `key` or, with a null key, to the end of a list. */
export function addTo(document: string, section: string, key: string | null, value: unknown): string {
  const top = parse(document).body;
  assert(top.type === "Object");
  const found = top.members.findLast(({ name }) => name.type === "String" && name.value === section)?.value;
  if (!found) return append(document, top, section, key === null ? [value] : { [key]: value });
  assert(found.type === "Object" || found.type === "Array");
  return append(document, found, key, value);
}

function append(document: string, node: ObjectNode | ArrayNode, key: string | null, value: unknown): string {
  const newline = document.includes("\r\n") ? "\r\n" : "\n";
  const step = /^[ \t]+(?=")/m.exec(document)?.[0] ?? "  ";
  const indentAt = (offset: number) => /^[ \t]*/.exec(document.slice(document.lastIndexOf("\n", offset) + 1))?.[0];
  const { start, end } = node.loc;
  const last = (node.type === "Object" ? node.members : node.elements).at(-1)?.loc;
  const outer = indentAt(start.offset);
  const indent = last && last.start.line > start.line ? indentAt(last.start.offset) : outer + step;
  const entry = `\n${key === null ? "" : `${JSON.stringify(key)}: `}${JSON.stringify(value, null, step)}`
    // A list of strings reads best on one line. No string holds a raw line break, so none is touched.
    .replace(/\[\n((?:\s*".*",?\n)+)\s*\]/g, (_, items: string) => `[${items.trim().replace(/\n\s*/g, " ")}]`)
    .replaceAll("\n", newline + indent);
  return last
    ? `${document.slice(0, last.end.offset)},${entry}${document.slice(last.end.offset)}`
    : `${document.slice(0, start.offset + 1)}${entry}${newline}${outer}${document.slice(end.offset - 1)}`;
}
