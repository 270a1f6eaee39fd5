/** Which rules take an event, and whether its sender may start work. */
import type { Incoming } from "../job.js";
import type { Filter, Rule, Rules } from "./rules.js";

/** `a.*` takes `a.b` and `a.b.c`, but not `a`. */
export const allowsType = (patterns: string[], type: string) =>
  patterns.some((pattern) => (pattern.endsWith("*") ? type.startsWith(pattern.slice(0, -1)) : pattern === type));

/** `*` stands for any text, and case does not count. No regular expression, so no event can make it slow. */
function fits(pattern: string, value: string): boolean {
  const text = value.toLowerCase();
  const [first = "", ...parts] = pattern.toLowerCase().split("*");
  const last = parts.pop();
  if (last === undefined) return text === first;
  let at = first.length;
  for (const part of parts) {
    const found = text.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return text.startsWith(first) && text.endsWith(last) && at <= text.length - last.length;
}

/** What a filter can name on any event. */
export const OWN_FIELDS = ["id", "type", "subject", "summary", "detail", "link"] as const;

function valuesOf(event: Incoming, name: string): string[] {
  const own = OWN_FIELDS.find((field) => field === name);
  if (own) return [event[own]];
  if (name === "sender" && event.sender) return [event.sender.name];
  return event.fields && Object.hasOwn(event.fields, name) ? [event.fields[name] ?? []].flat() : [];
}

const passes = (filter: Filter, event: Incoming) =>
  Object.entries(filter).every(([name, patterns]) =>
    valuesOf(event, name).some((value) => patterns.some((pattern) => fits(pattern, value))),
  );

/** In the file's order. Trust is another question: see `isTrusted`. */
export const rulesFor = ({ rules }: Rules, source: string, event: Incoming): Rule[] =>
  rules.filter(
    ({ when }) =>
      "source" in when && when.source === source && allowsType(when.types, event.type) && passes(when.filter, event),
  );

/** A source's list replaces the adapter's word, and an event that names no sender is on no list but `*`. */
export function isTrusted({ sources }: Rules, source: string, { sender }: Incoming): boolean {
  const trusted = sources[source]?.trusted;
  if (!trusted) return sender?.isTrusted ?? true;
  return trusted.some((name) => name === "*" || name.toLowerCase() === sender?.name.toLowerCase());
}
