/** Where in a JSON file a fault lies. The hub parses only a file with faults for this. */
import { parse, type ValueNode } from "@humanwhocodes/momoa";
import { pastingHint } from "../../host/edited.js";
import { orElse } from "../../host/files.js";
import { type Path, quoted } from "./shape.js";

export type Fault = { path: string; line: number; column: number; message: string };

/** As in `rules[0].when`. */
export const pathText = (path: Path) =>
  path
    .map((step) =>
      typeof step === "number" ? `[${step}]` : /^[\w$-]{1,80}$/.test(step) ? `.${step}` : `[${quoted(step)}]`,
    )
    .join("")
    .replace(/^\./, "");

export const faultLine = (file: string, { path, line, column, message }: Fault) =>
  `${file}:${line}:${column}: ${path && `${path}: `}${message}`;

/** A field's place is that of its name, and a missing field's that of its object. */
function placeOf(node: ValueNode, [step, ...rest]: Path, start = node.loc.start): { line: number; column: number } {
  const member =
    node.type === "Object"
      ? node.members.findLast(({ name }) => name.type === "String" && name.value === step)
      : node.type === "Array" && typeof step === "number" && node.elements[step];
  return member ? placeOf(member.value, rest, member.loc.start) : { line: start.line, column: start.column };
}

/** In the order of the text. */
export function placed(text: string, faults: { path: Path; message: string }[]): Fault[] {
  const body = orElse(null, () => parse(text).body);
  return faults
    .map(({ path, message }) => ({
      path: pathText(path),
      ...(body ? placeOf(body, path) : { line: 1, column: 1 }),
      message,
    }))
    .sort((a, b) => a.line - b.line || a.column - b.column);
}

/** `JSON.parse` keeps only the last of them, which is easy to miss after merging two files by hand. */
export function repeatedFields(text: string): string[] {
  const within = (node: ValueNode, path: Path): string[] => {
    if (node.type === "Array") return node.elements.flatMap(({ value }, at) => within(value, [...path, at]));
    const seen = new Set<string>();
    return (node.type === "Object" ? node.members : []).flatMap(({ name, value, loc }) => {
      const key = name.type === "String" ? name.value : name.name;
      const own = seen.has(key)
        ? [`Line ${loc.start.line}: ${pathText([...path, key])} is given again, so the one before is lost.`]
        : [];
      seen.add(key);
      return [...own, ...within(value, [...path, key])];
    });
  };
  return orElse([], () => within(parse(text).body, []));
}

/** For text that `JSON.parse` refused. The text is never quoted, since config.json holds keys. */
export function syntaxFault(text: string, error: Error): Fault {
  if (text.trim() === "") return { path: "", line: 1, column: 1, message: "The file is empty." };
  const lines = text.trimEnd().split("\n");
  let place = { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
  const [, line, column] = /\(line (\d+) column (\d+)\)$/.exec(error.message) ?? [];
  if (line) place = { line: Number(line), column: Number(column) };
  else {
    try {
      parse(text);
    } catch (thrown) {
      const { line, column = 1, message } = thrown as Error & Partial<Fault>;
      if (line && !message.includes("end of input")) place = { line, column };
    }
  }
  const isLoose = orElse(null, () => parse(text, { mode: "jsonc", allowTrailingCommas: true }));
  const hint = isLoose
    ? "JSON allows no comments, no comma before a closing bracket, and no line break inside quotes."
    : (pastingHint(text, place.line) ?? "Look for a missing comma, bracket or straight double quote.");
  return { path: "", ...place, message: `This is not valid JSON. ${hint}` };
}
