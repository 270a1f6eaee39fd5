/** An event as a source sends it. It can carry nothing that picks a folder, an agent or its access. */
import { oneLine } from "./format.js";

const EVENT_TYPE = /^[a-z][a-z0-9_.-]{0,63}$/;

/** In code points. */
export const LONGEST = { id: 200, type: 64, subject: 100, summary: 200, detail: 4_000, link: 500 };

type TextField = keyof typeof LONGEST;

const FORMS: Partial<Record<TextField, [RegExp, string]>> = {
  type: [EVENT_TYPE, "start with a lower-case letter, and hold only a-z 0-9 _ . -"],
  subject: [/^[\w#.:/@-]*$/, "hold only A-Z a-z 0-9 # . _ : / @ -"],
  link: [/^(?:https?:\/\/[!-~]+)?$/, "be an http:// or https:// URL in ASCII, with no spaces"],
};

function readText(name: TextField, value: unknown): string {
  const text = value ?? "";
  if (typeof text !== "string") throw new Error(`The event's "${name}" must be a string.`);
  if ((name === "id" || name === "type") && text.trim() === "") throw new Error(`The event needs its "${name}".`);
  const most = LONGEST[name];
  if (text.length > most && (text.length > 2 * most || [...text].length > most))
    throw new Error(`The event's "${name}" is over ${most} characters.`);
  // Mending an id could make two of them one.
  if (name === "id" && !text.isWellFormed()) throw new Error(`The event's "id" is not well-formed Unicode.`);
  const form = FORMS[name];
  if (form && !form[0].test(text)) throw new Error(`The event's "${name}" must ${form[1]}.`);
  return text.toWellFormed();
}

/** Throws an Error that names the field. */
export function readIncoming(value: unknown): Record<TextField, string> & { hops: number } {
  if (typeof value !== "object" || value === null || Array.isArray(value))
    throw new Error("An event must be a JSON object.");
  const given: Record<string, unknown> = { ...value };
  const stray = Object.keys(given).find((name) => name !== "hops" && !Object.hasOwn(LONGEST, name));
  if (stray !== undefined) {
    const known = [...Object.keys(LONGEST), "hops"].join(", ");
    throw new Error(`An event has no field "${oneLine(stray, 60)}". Its fields are ${known}.`);
  }
  const hops = given.hops ?? 0;
  if (typeof hops !== "number" || !Number.isSafeInteger(hops) || hops < 0)
    throw new Error(`The event's "hops" must be a whole number, 0 or more.`);
  const text = (name: TextField) => readText(name, given[name]);
  return {
    id: text("id"),
    type: text("type"),
    subject: text("subject"),
    summary: text("summary"),
    detail: text("detail"),
    link: text("link"),
    hops,
  };
}
