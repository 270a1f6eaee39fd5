import { oneLine } from "../../core/format.js";
import { slug } from "./draft.js";
import { LONGEST_DETAIL, LONGEST_TITLE } from "./limits.js";

const PARALLEL = /(?<=^|[\s\]*])(?:\[P\]|\(P\))(?=$|[\s[*])/g;
/** Shapes that no ordinary title opens with: "404 page" and "UTF-8 input" have no id. */
const OWN_ID = new RegExp(
  String.raw`^(\*\*|\[)?(?:(?:Task|Step) (?=\d[\d.]*[:*]))?(${[
    String.raw`\d+(?:\.\d+)+[a-z]?`,
    String.raw`\d+(?=[.):]|\*\*)`,
    String.raw`T\d+(?:\.\d+)*[a-z]?`,
    String.raw`(?:US|TASK|T)-\d+|[A-Z]+-0\d+|[A-Z]+-\d+(?=[:\]]|\*\*)`,
  ].join("|")})[.):]?(\*\*|\]|\\?\*)?:?\s+(?:[-–—:]\s+)?(?=\S)`,
);
const BLOCKED = /(?:^|[\s(—–-]+)\**BLOCKED\**:\**\s*(.*)$/;

/** Takes apart the text after a checkbox. */
export function readLabel(source: string) {
  const line = oneLine(source.slice(0, LONGEST_DETAIL).replace(/<!--.*?-->/g, ""), LONGEST_TITLE);
  // Inside code, `(P)` is not a marker.
  const unmarked = line.replace(/`[^`]*`|[^`]+/g, (part) => (part[0] === "`" ? part : part.replace(PARALLEL, "")));
  const text = oneLine(unmarked, LONGEST_TITLE);
  const [prefix = "", opened, id = null, closed] = OWN_ID.exec(text) ?? [];
  const rest = (opened === "**" && !closed ? opened : "") + text.slice(prefix.length);
  const blocked = BLOCKED.exec(rest);
  const reason = (blocked?.[0].includes("(") ? blocked[1]?.replace(/\)$/, "") : blocked?.[1]) ?? null;
  const title = rest.slice(0, blocked?.index) || reason || source.trim();
  return { id, title, reason, parallel: unmarked !== line, overflow: line.endsWith("…") ? source : "" };
}

const HEADING_NUMBER = /^[^\p{L}\p{N}]*(?:(task|iteration|phase|step|week|day|stage)\s+)?(\d+(?:\.\d+)*)\b[.:)]?/iu;

/** Takes apart a heading. `words` is its slug without number, emoji or remarks in brackets. */
export function readHeading(heading: string) {
  const [prefix = "", kind = "", number = null] = HEADING_NUMBER.exec(heading) ?? [];
  const name = heading.slice(prefix.length).replace(PARALLEL, "");
  return {
    kind: kind.toLowerCase(),
    number,
    name: slug(name) || slug(heading),
    words: slug(name.replace(/\(.*\)/, "")),
    parallel: heading.search(PARALLEL) >= 0,
  };
}
