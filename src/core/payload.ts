/** What can be read out of an event's payload, or out of a message. */

import { jsonObject } from "./json.js";

export type Field = { value: string; status: string | null };

const PAIR = /(?<![\w.-])([\w.-]+)=(?:"([^"]*)"|'([^']*)'|([^\s,;]*))(?:[ \t]+\(?((?:pass|fail)(?:ed|ing))\b(?!=))?/gi;

/** The whole message, or else its last fenced block, as a JSON object. */
export const closingObject = (message: string) =>
  jsonObject(message) ?? jsonObject([...message.matchAll(/```\w*[ \t]*\r?\n(.*?)```/gs)].at(-1)?.[1] ?? "");

/** `key=value` pairs, each with any status word that follows it, or the top-level keys of a JSON object. */
export function fieldsOf(payload: string): Map<string, Field> {
  const object = jsonObject(payload);
  const entries: [string, Field][] = object
    ? Object.entries(object).map(([key, given]) => {
        const { value, status } = (given instanceof Object ? given : { value: given }) as Record<string, unknown>;
        const isSet = typeof value === "string" || typeof value === "number" || value === true;
        return [key, { value: isSet ? String(value) : "", status: typeof status === "string" ? status : null }];
      })
    : [...payload.matchAll(PAIR)].map(([, key = "", double, single, bare, status = null]) => [
        key,
        { value: double ?? single ?? bare ?? "", status },
      ]);
  return new Map(entries.filter(([, { value, status }]) => value.trim() !== "" || status));
}

/** Null unless every line is an item of a list. */
export function listItems(payload: string): string[] | null {
  const lines = payload.split("\n").filter((line) => line.trim() !== "");
  const items = lines.flatMap((line) => /^\s*(?:[-*]|\d+\.)\s+(\S.*)/.exec(line)?.[1]?.trim() ?? []);
  return items.length === lines.length ? items : null;
}

/** The presets that a `chain.spawn` names, as in `steps=autofix,autotest justification="why"`. */
export function chainSteps(payload: string): string[] {
  const given =
    jsonObject(payload)?.steps ?? /(?:^|[\s;])steps=["']?([\w-]+(?:\s*,\s*[\w-]+(?![\w=-]))*)/.exec(payload)?.[1];
  return String(given ?? "")
    .split(",")
    .map((name) => name.trim())
    .filter(Boolean);
}

export function metricIn(payload: string): { command: string; keep: "lower" | "higher" } | null {
  const fields = fieldsOf(payload);
  const [command, keep] = [fields.get("command")?.value, fields.get("better")?.value.toLowerCase()];
  return command && (keep === "lower" || keep === "higher") ? { command, keep } : null;
}

export function lastNumber(output: string): number | null {
  const last = output.match(/(?<![\w.])-?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:e[+-]?\d+)?/gi)?.at(-1);
  const value = Number(last?.replaceAll(",", ""));
  return Number.isFinite(value) ? value : null;
}

const DENIAL = /\b(not|no|never|cannot|without|until|unless|before|yet|if|when|once)\b|n['’]t\b/i;

/** Whether a message makes the promise, as against mentioning it: alone on a line, or as its last words. */
export function makesPromise(message: string, promise: string): boolean {
  const bare = (line: string) => line.replace(/<\/?promise>/g, "").replace(/^[\s*`]+|[\s*`.!]+$/g, "");
  const wanted = bare(promise);
  const lines = message
    .replace(/```.*?```/gs, "")
    .split("\n")
    .map(bare)
    .filter(Boolean);
  if (wanted === "") return false;
  if (lines.includes(wanted)) return true;
  const last = lines.at(-1) ?? "";
  const before = last.slice(0, -wanted.length);
  return last.endsWith(wanted) && /[\s*`]$/.test(before) && !DENIAL.test(before.split(/[.!?]\s/).at(-1) ?? "");
}
