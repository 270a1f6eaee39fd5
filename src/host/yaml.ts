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
import { pastingHint, requireBounded } from "./edited.js";
import { badInput } from "./errors.js";

const DEEPEST_YAML = 32;

/** Where a value is in the text, quotes included. A mapping's children are its keys and values in turn. */
export type Span = { start: number; end: number; children: Span[]; inBraces?: boolean };
export type Data = { syntax: "JSON" | "YAML"; value: unknown; span: Span | undefined };

export const unreadable = (name: string, line: number, what: string, reason: string, next = "Fix that line.") =>
  badInput("plan_unreadable", `${name}, line ${line}: the ${what} cannot be read: ${reason}.`, next);

/** Scalars stay text, so that the id 1.10 is not the number 1.1. */
const TASK_YAML = { schema: FAILSAFE_SCHEMA.withTags(nullCoreTag, mergeTag) };
/** Front matter is handed on whole, so its aliases must not multiply without end. */
const FRONT_MATTER = { schema: CORE_SCHEMA.withTags(mergeTag), maxAliases: 20 };

export function parseYaml(text: string, name: string, kind: "YAML" | "front matter" = "YAML"): Data {
  try {
    const events = parseEvents(text, { maxDepth: DEEPEST_YAML });
    const documents = constructFromEvents(events, { source: text, ...(kind === "YAML" ? TASK_YAML : FRONT_MATTER) });
    const [value, second] = documents.filter((document) => document);
    if (second)
      throw badInput("plan_unreadable", `${name} holds several YAML documents.`, "Join them, or remove the --- line.");
    requireBounded(value, name, "plan_unreadable");
    return { syntax: "YAML", value, span: yamlSpans(events)[documents.indexOf(value)]?.children[0] };
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const line = (error.mark?.line ?? 0) + 1;
    throw unreadable(name, line, kind, error.reason, pastingHint(text, line));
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
