/** Evidence gates: what an event must carry, or the engine must measure, before it routes. */
import { type Field, fieldsOf } from "./payload.js";
import type { Evidence, Gate } from "./preset.js";

const HAS_STATUS: Evidence["type"][] = ["test", "lint", "typecheck"];

export const isNumeric = ({ type }: Evidence) => type === "coverage" || type === "mutation";

export const gateFor = (gates: Gate[], topic: string) => gates.find(({ event }) => event === topic);

export const measuredIn = (gate: Gate | undefined) =>
  gate?.evidence.filter(({ commands }) => commands.length > 0) ?? [];

/** How an agent writes it. */
export function exampleOf(rule: Evidence): string {
  if (HAS_STATUS.includes(rule.type)) return `${rule.key}=<count> ${rule.status}`;
  return isNumeric(rule) ? `${rule.key}=<number${boundsOf(rule)}>` : `${rule.key}=<value>`;
}

const boundsOf = ({ min, max }: Evidence) =>
  (min === null ? "" : ` from ${min}`) + (max === null ? "" : ` up to ${max}`);

export function outOfBounds(rule: Evidence, value: number | null): string | null {
  const fits = value !== null && value >= (rule.min ?? value) && value <= (rule.max ?? value);
  return fits ? null : `${rule.key} is ${value ?? "no number"}, and must be a number${boundsOf(rule)}`;
}

function breach(rule: Evidence, { value, status }: Field): string | null {
  if (isNumeric(rule)) return outOfBounds(rule, /^-?\d+(\.\d+)?%?$/.test(value) ? Number.parseFloat(value) : null);
  if (!HAS_STATUS.includes(rule.type)) return null;
  // "0 failed" is no failure, and a value such as `failed` is a status of its own.
  if (value === "0" && /^fail/i.test(status ?? "")) return rule.status === "passed" ? null : `no ${rule.key} failed`;
  const word = status ?? value;
  if (/^(none|skip|n\/?a$|unknown|not)/i.test(word)) return `${rule.key} did not run`;
  const said = /^(fail|error|red$|broken|false$)/i.test(word) ? "failed" : "passed";
  return said === rule.status ? null : `${rule.key} ${said}, and must have ${rule.status}`;
}

/** The event that routes in place of a gated one, judged by its payload alone. */
export function stoppedBy(gate: Gate, payload: string): { topic: string; reason: string } | null {
  const fields = fieldsOf(payload);
  const missing = gate.evidence.filter(({ key, commands }) => commands.length === 0 && !fields.has(key));
  if (missing.length > 0) {
    const reason = `${gate.event} is missing evidence. Add to its payload: ${missing.map(exampleOf).join(" ")}`;
    return { topic: gate.blocked, reason };
  }
  const breaches = gate.evidence.flatMap((rule) => {
    const field = fields.get(rule.key);
    return (field && breach(rule, field)) ?? [];
  });
  return breaches.length > 0
    ? { topic: gate.failed, reason: `${gate.event} failed its gate: ${breaches.join("; ")}.` }
    : null;
}
