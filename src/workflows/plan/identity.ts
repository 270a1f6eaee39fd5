import { createHash } from "node:crypto";
import { INLINE_DEPENDS } from "./directives.js";
import { type Entry, numberRepeats } from "./draft.js";

export type Identified = Entry & { key: string; id: string };

/** A key comes from the title, since numbers and positions change as a plan is edited. */
export function identify(entries: Entry[]): Identified[] {
  const titled = entries.map((entry) => ({ entry, title: essence(entry.title) }));
  const uses = new Map<string, number>();
  for (const { title } of titled) uses.set(title, (uses.get(title) ?? 0) + 1);
  const uniqueKey = numberRepeats("-");
  const uniqueId = numberRepeats("#");
  // A bare ordinal would pass for one of the plan's own numbers.
  const ordinalSign = entries.some((entry) => entry.ownId !== null) ? "#" : "";
  return titled.map(({ entry, title }, index) => {
    const identity = uses.get(title) === 1 ? title : `${essence(entry.place)}\n${title}`;
    const words = (title.match(/[a-z0-9]+/g) ?? ["item"]).join("-").slice(0, 24).replace(/-$/, "");
    const key = uniqueKey(`${words}-${createHash("sha1").update(identity).digest("hex").slice(0, 8)}`);
    return Object.assign(entry, { key, id: uniqueId(entry.ownId ?? `${ordinalSign}${index + 1}`) });
  });
}

/** A title without what changes when it is renumbered, or decorated as finished. */
const essence = (title: string) =>
  title
    .replace(INLINE_DEPENDS, "")
    .normalize("NFC")
    .replace(/~~|\*\*|[✅✔✓]\uFE0F?/g, "")
    .replace(/\s+/g, " ")
    .trim()
    .toLowerCase();
