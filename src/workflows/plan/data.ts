import { evaluate, parse, type ValueNode } from "@humanwhocodes/momoa";
import { isObject } from "../../core/json.js";
import { pastingHint } from "../../host/edited.js";
import { type Data, type Span, unreadable } from "../../host/yaml.js";
import { tooDeep } from "./limits.js";

/** Keys are compared without case or separators: `dependsOn` is `depends_on`. */
export const plainKey = (key: string) => key.toLowerCase().replace(/[-_"'\s]/g, "");

export const fieldsOf = (value: unknown) =>
  new Map(Object.entries(isObject(value) ? value : {}).map(([key, field]) => [plainKey(key), field]));

export const textOf = (value: unknown) => (typeof value === "object" ? "" : String(value ?? "").trim());

export const textsOf = (value: unknown) => [value].flat().map(textOf).filter(Boolean);

/** `linesAbove` is for text that is a part of the file. */
export function parseJson(text: string, name: string, linesAbove = 0): Data {
  const toSpan = (node: ValueNode): Span => {
    const parts = node.type === "Object" ? node.members.flatMap(({ name, value }) => [name as ValueNode, value]) : [];
    const children = node.type === "Array" ? node.elements.map(({ value }) => value) : parts;
    return { start: node.loc.start.offset, end: node.loc.end.offset, children: children.map(toSpan), inBraces: true };
  };
  try {
    // A space in place of the BOM keeps the offsets.
    const { body } = parse(text.replace(/^\uFEFF/, " "), { mode: "jsonc", allowTrailingCommas: true });
    return { syntax: "JSON", value: evaluate(body), span: toSpan(body) };
  } catch (error) {
    if (error instanceof RangeError) throw tooDeep(name);
    const { line, message } = error as Error & { line?: number };
    if (line === undefined) throw error;
    // The parser puts the end of a cut-off file on line 1.
    const at = message.includes("end of input") ? text.trimEnd().split("\n").length : line;
    throw unreadable(name, at + linesAbove, "JSON", message.replace(/\.? \(\d+:\d+\)$/, ""), pastingHint(text, at));
  }
}
