import { badInput } from "../../host/errors.js";

export const LARGEST_PLAN_BYTES = 8 * 2 ** 20;
export const MOST_PLAN_ITEMS = 20_000;
export const DEEPEST_NESTING = 32;
export const LONGEST_TITLE = 1000;
export const LONGEST_DETAIL = 6000;
export const LONGEST_CONTEXT = 4000;
const MOST_LINES = 400_000;

const tooLarge = (name: string, limit: string) =>
  badInput("plan_too_large", `${name} has more than ${limit}, the limit for a plan.`, "Split it into several plans.");

export const tooManyItems = (name: string) => tooLarge(name, `${MOST_PLAN_ITEMS.toLocaleString("en")} items`);

export const tooDeep = (where: string) =>
  badInput("plan_too_deep", `${where} is nested more than ${DEEPEST_NESTING} levels deep.`, "Flatten it.");

/** Refuses, without parsing it, what is no text or is plainly too large. */
export function checkText(text: string, name: string): void {
  if (Buffer.byteLength(text) > LARGEST_PLAN_BYTES) throw tooLarge(name, `${LARGEST_PLAN_BYTES / 2 ** 20} MB`);
  if (text.includes("\0"))
    throw badInput("plan_not_text", `${name} holds NUL bytes, so it is UTF-16 or binary.`, "Save it as UTF-8 text.");
  if (occursOver(/\r\n?|\n/g, text, MOST_LINES)) throw tooLarge(name, `${MOST_LINES.toLocaleString("en")} lines`);
  // Parents and examples look like items here, hence the margin.
  if (occursOver(/\[[ xX]\] |\btitle"?:/g, text, 3 * MOST_PLAN_ITEMS)) throw tooManyItems(name);
}

function occursOver(pattern: RegExp, text: string, most: number): boolean {
  for (let count = 0; count <= most; count++) if (!pattern.test(text)) return false;
  return true;
}
