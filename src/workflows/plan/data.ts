import { evaluate, parse, type ValueNode } from "@humanwhocodes/momoa";
import {
  COLLECTION_STYLE,
  CORE_SCHEMA,
  constructFromEvents,
  EVENT_ID,
  type Event,
  FAILSAFE_SCHEMA,
  mergeTag,
  nullCoreTag,
  parseEvents,
  SCALAR_STYLE,
  YAMLException,
} from "js-yaml";
import { badInput } from "../../host/errors.js";
import { DEEPEST_NESTING, tooDeep } from "./limits.js";

/** Where a value is in the text, quotes included. A mapping's children are its keys and values in turn. */
export type Span = { start: number; end: number; children: Span[]; inBraces?: boolean };
export type Data = { syntax: "JSON" | "YAML"; value: unknown; span: Span | undefined };

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Keys are compared without case or separators: `dependsOn` is `depends_on`. */
export const plainKey = (key: string) => key.toLowerCase().replace(/[-_"'\s]/g, "");

export const fieldsOf = (value: unknown) =>
  new Map(Object.entries(isRecord(value) ? value : {}).map(([key, field]) => [plainKey(key), field]));

export const textOf = (value: unknown) => (typeof value === "object" ? "" : String(value ?? "").trim());

export const textsOf = (value: unknown) => [value].flat().map(textOf).filter(Boolean);

const unreadable = (name: string, line: number, what: string, reason: string) =>
  badInput("plan_unreadable", `${name}, line ${line}: the ${what} cannot be read: ${reason}.`, "Fix that line.");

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
    throw unreadable(name, at + linesAbove, "JSON", message.replace(/\.? \(\d+:\d+\)$/, ""));
  }
}

/** Scalars stay text, so that the id 1.10 is not the number 1.1. */
const TASK_YAML = { schema: FAILSAFE_SCHEMA.withTags(nullCoreTag, mergeTag) };
/** Front matter is handed on whole, so its aliases must not multiply without end. */
const FRONT_MATTER = { schema: CORE_SCHEMA.withTags(mergeTag), maxAliases: 20 };

export function parseYaml(text: string, name: string, kind: "YAML" | "front matter" = "YAML"): Data {
  try {
    const events = parseEvents(text, { maxDepth: DEEPEST_NESTING });
    const documents = constructFromEvents(events, { source: text, ...(kind === "YAML" ? TASK_YAML : FRONT_MATTER) });
    const [value, second] = documents.filter((document) => document);
    if (second)
      throw badInput("plan_unreadable", `${name} holds several YAML documents.`, "Join them, or remove the --- line.");
    return { syntax: "YAML", value, span: yamlSpans(events)[documents.indexOf(value)]?.children[0] };
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    throw unreadable(name, (error.mark?.line ?? 0) + 1, kind, error.reason);
  }
}

function yamlSpans(events: Event[]): Span[] {
  const documents: Span[] = [];
  const open: Span[][] = [];
  for (const event of events) {
    if (event.type === EVENT_ID.POP) {
      open.pop();
      continue;
    }
    const span: Span = { start: -1, end: -1, children: [] };
    (open.at(-1) ?? documents).push(span);
    if (event.type === EVENT_ID.ALIAS) [span.start, span.end] = [event.anchorStart - 1, event.anchorEnd];
    else if (event.type === EVENT_ID.SCALAR) {
      const quote = Number(event.style === SCALAR_STYLE.SINGLE_QUOTED || event.style === SCALAR_STYLE.DOUBLE_QUOTED);
      [span.start, span.end] = [event.valueStart - quote, event.valueEnd + quote];
    } else {
      span.inBraces = event.type !== EVENT_ID.DOCUMENT && event.style === COLLECTION_STYLE.FLOW;
      open.push(span.children);
    }
  }
  return documents;
}
