/** Changes one key of a TOML file that a person may have written, and leaves their comments and order alone. */

import { isDeepStrictEqual } from "node:util";
import { parse, stringify } from "smol-toml";
import { isObject } from "../core/json.js";
import { orElse } from "../host/files.js";

type Table = Record<string, unknown>;

/** With `undefined` the key is removed. `text` must be valid TOML. */
export function withKey(text: string, key: string, value: unknown): string {
  const wanted = parse(text);
  const path = put(wanted, key.split("."), value);
  const [leaf = "", table] = [path.at(-1), path.slice(0, -1).join(".")];
  const end = text.includes("\r\n") ? "\r\n" : "\n";
  const lines = text.trim() === "" ? [] : text.trimEnd().split(/\r?\n/);
  const literal = value === undefined ? null : stringify({ value }).replace("value = ", "").trim();
  const edits = lines.flatMap((line, at) => {
    const [, start] = /^([^=#]+=\s*)/.exec(line) ?? [];
    if (start?.includes(leaf)) return [literal ? lines.with(at, start + literal) : lines.toSpliced(at, 1)];
    return literal && line.includes(`[${table}]`) ? [lines.toSpliced(at + 1, 0, `${leaf} = ${literal}`)] : [];
  });
  const appended = [...lines, ...(lines.length > 0 ? [""] : []), `[${table}]`, `${leaf} = ${literal}`];
  const prepended = [`${path.join(".")} = ${literal}`, ...lines];
  // Trying each edit is surer than following TOML's syntax by hand. Only a value over several lines needs the last resort.
  const says = (candidate: string) => orElse(false, () => isDeepStrictEqual(pruned(parse(candidate)), pruned(wanted)));
  return [text, ...[...edits, appended, prepended].map((edit) => edit.join(end) + end)].find(says) ?? stringify(wanted);
}

/** Returns the path as the file spells it. */
function put(table: Table, [name = "", ...rest]: string[], value: unknown): string[] {
  const spelled = Object.keys(table).find((other) => other.toLowerCase() === name) ?? name;
  if (rest.length > 0) {
    const inner = Object.hasOwn(table, spelled) && isObject(table[spelled]) ? table[spelled] : {};
    table[spelled] = inner;
    return [spelled, ...put(inner, rest, value)];
  }
  if (value === undefined) delete table[spelled];
  else table[spelled] = value;
  return [spelled];
}

/** Without its empty tables, which say nothing. */
const pruned = (table: Table): Table =>
  Object.fromEntries(
    Object.entries(table)
      .map(([name, value]) => [name, isObject(value) ? pruned(value) : value])
      .filter(([, value]) => !isObject(value) || Object.keys(value).length > 0),
  );
