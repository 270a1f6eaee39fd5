/** Files that people edit, in whichever form their editor saved them. */
import { isUtf8 } from "node:buffer";
import { existsSync, readFileSync, statSync } from "node:fs";
import { badInput } from "./errors.js";
import { orElse, replaceFile } from "./files.js";

/** Setting it up takes a millisecond, and most commands find no file to read. The bundler follows a `require`. */
const encoding = (): typeof import("@exodus/bytes/encoding-lite.js") => require("@exodus/bytes/encoding-lite.js");

/** As a browser decodes: UTF-8, or UTF-16 with a BOM. The BOM is dropped. */
export const decodeText = (bytes: Uint8Array): string => (bytes.length > 0 ? encoding().legacyHookDecode(bytes) : "");

/** The same, for text that comes in pieces. */
export const decoderFor = (start: Uint8Array) => new TextDecoder(encoding().getBOMEncoding(start) ?? undefined);

const LINE_END = /\r\n?|\n/;

type Kind = { code?: string; mostMb?: number; mostLines?: number };

function bytesOf(file: string, code = "bad_config", mostMb = 16): Buffer {
  if (!existsSync(file)) return Buffer.alloc(0);
  const stats = statSync(file);
  // A pipe would be waited on for ever, and a device may have no end.
  if (!stats.isFile()) throw badInput(code, `${file} is not a file.`, "Move it aside.");
  if (stats.size > mostMb * 2 ** 20) throw badInput(code, `${file} is over ${mostMb} MB.`, "Cut it down.");
  return readFileSync(file);
}

/** Empty if there is no such file. */
export function readEditedOrEmpty(file: string, { code = "bad_config", mostMb, mostLines = 500_000 }: Kind = {}) {
  const bytes = bytesOf(file, code, mostMb);
  const text = decodeText(bytes);
  const spoiled = text.search(isUtf8(bytes) ? /\0/ : /[\0\uFFFD]/);
  if (spoiled >= 0) {
    const line = text.slice(0, spoiled).replace(/[^\n]+/g, "").length + 1;
    throw badInput(code, `${file}, line ${line}: this is not UTF-8 text.`, "Save it as UTF-8.");
  }
  if (text.length > mostLines && text.trimEnd().split(LINE_END, mostLines + 1).length > mostLines)
    throw badInput(code, `${file} has more than ${mostLines.toLocaleString("en")} lines.`, "Cut it down.");
  return text;
}

/** What can be made out of it, where a fault is for another reader to report, or must not stop a run. */
export const skimEdited = (file: string) => orElse("", () => decodeText(bytesOf(file)));

/** It is saved as UTF-8, with a BOM if it had one: bytes added to UTF-16 would spoil it. */
export function saveEdited(file: string, text: string, modeIfNew?: number): void {
  const hadBom = existsSync(file) && readFileSync(file, "utf8").startsWith("\uFEFF");
  replaceFile(file, hadBom ? `\uFEFF${text}` : text, { modeIfNew });
}

/** What comes along when text is pasted from a page or a chat, and is hard to see. */
const PASTED: [RegExp, string][] = [
  [/^\s*```/, "is a code fence. Remove the lines of ```."],
  [/[\u00A0\u2007\u202F\u3000]/, "has a non-breaking or wide space. Type a plain one."],
  [/[\u200B\u2060]|.\uFEFF/, "has an invisible character. Type it again."],
  [/[“”„‘’]/, "has curly quotes. Type a straight double quote for each."],
];

/** For a line that a parser has refused, which may be next to the cause. It is never quoted, as it may hold a key. */
export function pastingHint(text: string, line: number): string | undefined {
  const lines = text.split(LINE_END, line + 1);
  const [hint] = [line, line - 1, line + 1].flatMap((at) =>
    PASTED.flatMap(([pattern, what]) => (pattern.test(lines[at - 1] ?? "") ? `Line ${at} ${what}` : [])),
  );
  return hint;
}

const DEEPEST = 100;
const MOST_EXPANDED_CHARS = 32 * 2 ** 20;
export const MOST_SETTINGS = 10_000;

/** For what a parser has made. A small file can nest past the stack, or stand for gigabytes through YAML's aliases. */
export function requireBounded<T>(parsed: T, name: string, code: string, mostValues = 1_000_000): T {
  let [values, chars] = [0, 0];
  const refuse = (what: string, next: string) => badInput(code, `${name} ${what}.`, next);
  const visit = (value: unknown, depth: number): void => {
    if (depth > DEEPEST) throw refuse(`is nested more than ${DEEPEST} levels deep`, "Flatten it.");
    if (typeof value === "string") chars += value.length;
    if (++values > mostValues || chars > MOST_EXPANDED_CHARS) {
      const limit = values > mostValues ? `${mostValues.toLocaleString("en")} values` : "32 MB of text";
      const aliases = /\.(?:toml|json)$/i.test(name) ? "" : " What a YAML alias repeats counts each time.";
      throw refuse(`holds more than ${limit}`, `Cut it down.${aliases}`);
    }
    if (typeof value !== "object" || value === null) return;
    if (!Array.isArray(value)) for (const key of Object.keys(value)) chars += key.length;
    for (const part of Object.values(value)) visit(part, depth + 1);
  };
  visit(parsed, 0);
  return parsed;
}
