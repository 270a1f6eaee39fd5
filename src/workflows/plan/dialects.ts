import type { Task } from "./checklist.js";
import { priorityRank, sortRanked } from "./draft.js";
import { loopy } from "./loopy.js";
import type { Markdown } from "./markdown.js";
import type { Phase } from "./plan.js";

/** How one tool's Markdown differs. Ids, parallel marks, dependencies, waves and units are read in every dialect. */
export type Dialect = {
  name: string;
  recognises(page: Markdown): boolean;
  /** Signs that mean skipped; elsewhere they mean unfinished. */
  skipSigns?: string[];
  /** Matches the slug of a heading over optional work. */
  optionalHeading?: RegExp;
  arrange?(leaves: Task[], page: Markdown): { leaves: Task[]; phases?: Phase[]; seed?: string };
};

const hasBox = (page: Markdown, pattern: RegExp) => page.boxes.some((box) => pattern.test(box.text));
const hasHeading = (page: Markdown, pattern: RegExp) => page.sections.some(({ heading }) => pattern.test(heading));

const PRIORITY = /^\W*(critical|high|medium|low) priority\b/i;

function priorityOf({ box: { section } }: Task): number | undefined {
  const heading = [...section.above, section].map((outer) => PRIORITY.exec(outer.heading)).find(Boolean);
  return priorityRank(heading?.[1] ?? "");
}

const checklist: Dialect = { name: "checklist", recognises: () => true };

const DIALECTS: Dialect[] = [
  loopy,
  { name: "spec-kit", recognises: (page) => hasBox(page, /^\W*T\d{3}/) },
  { name: "ralphex", recognises: (page) => hasHeading(page, /^(task|iteration) \d/i) },
  {
    name: "ralph",
    recognises: (page) => /(fix|implementation)[-_]plan\.md$/i.test(page.name) || hasHeading(page, PRIORITY),
    optionalHeading: /^(optional|future|future-enhancements|nice-to-have)$/,
    arrange: (leaves) => ({ leaves: sortRanked(leaves, priorityOf) }),
  },
  {
    name: "kiro",
    recognises: (page) => /\bkiro\b/.test(page.name) || page.boxes.some((box) => /_Requirements:/.test(`${box.notes}`)),
  },
  { name: "openspec", recognises: (page) => hasHeading(page, /^\d+\. /) && hasBox(page, /^\d+\.\d/) },
];

export const dialectOf = (page: Markdown) => DIALECTS.find((dialect) => dialect.recognises(page)) ?? checklist;
