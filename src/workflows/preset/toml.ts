/** TOML read as entries that know where they were written, so that every complaint can name its line. */

import { parse, TomlError } from "smol-toml";
import * as v from "valibot";
import { oneLine } from "../../core/format.js";
import { isObject } from "../../core/json.js";
import { MOST_SETTINGS, pastingHint, readEditedOrEmpty, requireBounded } from "../../host/edited.js";
import { badInput } from "../../host/errors.js";
import { didYouMean } from "../../host/suggest.js";

const DEEPEST_KEY = 32;

/** A file, or with none an option such as `--set`. */
export type Source = { label: string; file: string | null; lineOf(path: string): number | null };

/** `path` runs from the top of the file, with the index of each [[table]]; `key` from the nearest such table. */
export type Entry<T = unknown> = { key: string; path: string; value: T; source: Source };

export type Warning = { kind: string; message: string; file: string | null; line: number | null };

export type Schemas = Record<string, v.GenericSchema>;

/** The value is undefined where it was set to 0 or "" to mean "not set". */
export type Entries<S extends Schemas> = { [Key in keyof S]?: Entry<v.InferOutput<S[Key]> | undefined> };

export type Spot = Pick<Entry, "path" | "source">;

export const optionSource = (label: string): Source => ({ label, file: null, lineOf: () => null });

export const warningAt = ({ path, source }: Spot, kind: string, message: string): Warning => ({
  ...{ kind, message: source.file ? message : `${source.label} ${message}` },
  ...{ file: source.file, line: source.lineOf(path) },
});

export const located = ({ message, file, line }: Omit<Warning, "kind">) =>
  file ? `${file}${line ? `, line ${line}` : ""}: ${message}` : message;

export const errorAt = (spot: Spot, message: string, next: string, code = "bad_preset") =>
  badInput(code, located(warningAt(spot, code, message)), next);

export const configText = (file: string) => readEditedOrEmpty(file, { mostMb: 1 }).replace(/\r\n?/g, "\n");

export function readToml(file: string, label: string, text = configText(file)): Entry[] {
  let lines: Map<string, number> | undefined;
  function lineOf(path: string): number | null {
    lines ??= indexLines(text);
    const outer = path.slice(0, Math.max(0, path.lastIndexOf(".")));
    return lines.get(path) ?? (outer ? lineOf(outer) : null);
  }
  try {
    return entriesOf(requireBounded(parse(text), file, "bad_config", MOST_SETTINGS), { label, file, lineOf });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const message = located({ message: error.message.replace(/\.?\n.*/s, "."), file, line: error.line });
    throw badInput("bad_config", message, pastingHint(text, error.line) ?? "Fix that line; text needs quotes.");
  }
}

const isTable = (value: unknown): value is object => isObject(value) && !(value instanceof Date);

/** Tables within it become dotted keys. */
export const entriesOf = (table: object, source: Source, at = "", prefix = ""): Entry[] =>
  Object.entries(table).flatMap(([name, value]) => {
    const key = prefix + name;
    if (value === undefined || value === null) return [];
    if (!isTable(value)) return [{ key, path: at + key, value, source }];
    if (key.split(".").length <= DEEPEST_KEY) return entriesOf(value, source, at, `${key}.`);
    const message = `${oneLine(key, 60)} has more than ${DEEPEST_KEY} parts.`;
    throw errorAt({ path: at + key, source }, message, "No setting lies that deep. Remove it.", "bad_config");
  });

const STRINGS_AND_COMMENTS = /"""(?:\\[\s\S]|[^\\])*?"{3,5}|'''[\s\S]*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#.*/g;
const STRING = /"(?:\\.|[^"\\])*"|'[^']*'/g;
const HEADER_OR_KEY = /^(\[\[?)?((?:"(?:\\.|[^"\\])*"|'[^']*'|[\w. \t-])+)[=\]]/;

/** The parser keeps no positions. This finds each header and key of a text that it has accepted. */
function indexLines(text: string): Map<string, number> {
  const bare = text.replace(STRINGS_AND_COMMENTS, (found) =>
    /^(#|"""|''')/.test(found) ? found.replace(/[^\n]+/g, "") : found,
  );
  const [lines, counts] = [new Map<string, number>(), new Map<string, number>()];
  let [table, depth] = ["", 0];
  for (const [at, line] of bare.split("\n").entries()) {
    const [, brackets, name] = (depth === 0 && HEADER_OR_KEY.exec(line.trimStart())) || [];
    const marks = line.replace(STRING, "");
    depth += marks.split(/[[{]/).length - marks.split(/[\]}]/).length;
    if (name === undefined) continue;
    let path = name.replace(
      /"((?:\\.|[^"\\])*)"|'([^']*)'|\s/g,
      (_, basic, literal) => basic?.replace(/\\(.)/g, "$1") ?? literal ?? "",
    );
    if (brackets) {
      const outer = path.split(".", 1).join();
      if (outer !== path && counts.has(outer)) path = `${outer}.${counts.get(outer)}${path.slice(outer.length)}`;
      if (brackets === "[[") {
        if (!lines.has(path)) lines.set(path, at + 1);
        counts.set(path, (counts.get(path) ?? -1) + 1);
        path += `.${counts.get(path)}`;
      }
      table = `${path}.`;
    }
    lines.set(brackets ? path : table + path, at + 1);
  }
  return lines;
}

/** A bad value is an error. An unknown key is a warning, with a suggestion. */
export function readEntries<S extends Schemas>(schemas: S, entries: Entry[], warnings: Warning[]): Entries<S> {
  const read: Record<string, Entry> = {};
  for (const entry of entries) {
    const key = entry.key.toLowerCase();
    const schema = Object.hasOwn(schemas, key) ? schemas[key] : undefined;
    if (!schema) {
      const message = `${entry.key} is not a setting and has no effect. ${suggestion(key, Object.keys(schemas))}`;
      warnings.push(warningAt(entry, "unknown-key", message));
      continue;
    }
    const { success, output, issues } = v.safeParse(schema, entry.value);
    // Starter files spell "not set" as 0 or as empty.
    if (!success && !/^(0|"0?"|\[\])$/.test(JSON.stringify(entry.value))) {
      const message = `${entry.key} cannot be ${oneLine(JSON.stringify(entry.value), 200)}.`;
      throw errorAt(entry, message, `Give ${issues[0].message}.`, "bad_value");
    }
    read[key] = { ...entry, key, value: success ? output : undefined };
  }
  return read as Entries<S>;
}

export function suggestion(key: string, known: string[]): string {
  const inAnotherTable = known.find((other) => other.endsWith(`.${key.split(".").at(-1)}`));
  const elsewhere = inAnotherTable ? `Did you mean ${inAnotherTable}?` : "docs/configuration.md lists the settings.";
  return didYouMean(key, known, elsewhere);
}

/** The [[name]] tables among `entries`. Each comes with the spot of its header. */
export function readTables<S extends Schemas>(name: string, schemas: S, entries: Entry[], warnings: Warning[]) {
  const found = entries.find(({ key }) => key.toLowerCase().split(".")[0] === name);
  if (!found) return [];
  const { value, path, source } = found;
  if (!Array.isArray(value) || !value.every(isTable) || found.key.includes("."))
    throw errorAt(found, `${name} is not a list of tables.`, `Start each one with [[${name}]].`);
  return value.map((table, at) => {
    const own = entriesOf(table, source, `${path}.${at}.`);
    return { spot: { path: `${path}.${at}`, source }, own, read: readEntries(schemas, own, warnings) };
  });
}
