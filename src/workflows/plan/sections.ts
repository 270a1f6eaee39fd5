import { clip } from "../../core/format.js";
import { type Directives, readDirectives } from "./directives.js";
import { type Level, numberRepeats, paragraphs, remembered, slug } from "./draft.js";
import { readHeading } from "./labels.js";
import type { Box, Markdown, Section } from "./markdown.js";

const CONDITIONS = /^(success-criteria|final-checklist)$/;
const COMPLETED = /^(completed?|done|finished)(-tasks|-items|-work)?$/;
const LONGEST_SECTION_NOTES = 1500;

/** What a section means for the boxes in it. */
export type Meaning = {
  /** Boxes under Success Criteria are conditions on the result. */
  holds: "work" | "conditions" | "completed";
  optional: boolean;
  /** The `Task N` section that it is, or is in. */
  unit: { key: string; number: string; directives: Directives } | null;
  phase: { id: string; title: string } | null;
  levels: Level[];
  place: string;
  detail: string;
};

/** Lines without their common indentation. */
export function dedent(lines: string[]): string {
  const margin = lines.reduce((least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least), Infinity);
  return lines
    .map((line) => line.slice(margin).trimEnd())
    .join("\n")
    .replace(/^\n+|\n+$/g, "");
}

export function paceOf(parallel: boolean, { declares }: Directives, otherwise: Level["pace"]): Level["pace"] {
  if (declares === "prose") return "fixed";
  if (parallel) return "parallel";
  return declares ? "declared" : otherwise;
}

/** Each section's meaning, and the text that concerns the whole plan. */
export function readSections({ sections, boxes }: Markdown, optionalHeading: RegExp) {
  const uniqueUnit = numberRepeats("-");
  const uniquePhase = numberRepeats("-");
  const meanings = new Map<Section, Meaning>();
  const headings = new Map(sections.map((section) => [section, readHeading(section.heading)]));
  const isUnit = (section: Section) => /^(task|iteration)$/.test(headings.get(section)?.kind ?? "");

  function holds(section: Section): Meaning["holds"] {
    for (const outer of [...section.above, section].reverse()) {
      const { kind = "", words = "" } = headings.get(outer) ?? {};
      if (isUnit(outer) || /^tasks?\b/.test(words)) return "work";
      if (!kind && CONDITIONS.test(words)) return "conditions";
      if (!kind && COMPLETED.test(words)) return "completed";
    }
    return "work";
  }

  // A heading above all the work is the plan's title or a wrapper, and divides nothing.
  const boxesIn = new Map<Section, Box[]>();
  for (const box of boxes) remembered(boxesIn, box.section, () => []).push(box);
  const working = [...boxesIn.keys()].filter((section) => holds(section) === "work");
  const [first = sections[0] as Section] = working;
  const wrappers = [...first.above, first].filter((outer) =>
    working.every((section) => section === outer || section.above.includes(outer)),
  );
  const opening: string[] = [];
  const closing: string[] = [];

  for (const [section, { kind, number, name, words, parallel }] of headings) {
    const outer = meanings.get(section.above.at(-1) as Section);
    const notes = dedent(section.notes);
    const text = [section.level > 0 ? `${"#".repeat(section.level)} ${section.heading}` : "", notes].join("\n").trim();
    const held = holds(section);
    const isWrapper = wrappers.includes(section) && !isUnit(section);
    const isPreamble = section.line < first.line && !first.above.includes(section) && !boxesIn.has(section);
    if (held === "conditions" || /^notes?$/.test(words)) {
      const conditions = held === "conditions" ? (boxesIn.get(section) ?? []) : [];
      closing.push([text, ...conditions.map((box) => `- ${box.text}`)].join("\n"));
    } else if (isWrapper || isPreamble) opening.push(text);

    const directives = readDirectives(isUnit(section) ? section.heading : "", isUnit(section) ? section.notes : []);
    const isPhase = kind === "phase" || /^phase\b/i.test(section.heading);
    const outerDivides = outer?.phase && !wrappers.includes(section.above.at(-1) as Section);
    const namesPhase =
      !isUnit(section) && held !== "conditions" && (isPhase || (!outerDivides && (!isWrapper || section.level > 1)));
    const alias = kind === "phase" ? `phase ${number}` : number;
    meanings.set(section, {
      holds: held,
      optional: optionalHeading.test(slug(section.heading)) || (outer?.optional ?? false),
      unit: outer?.unit ?? (isUnit(section) ? { key: uniqueUnit(name), number: number ?? "", directives } : null),
      phase: namesPhase
        ? { id: uniquePhase(slug(section.heading) || "phase"), title: section.heading }
        : (outer?.phase ?? null),
      levels: [
        ...(outer?.levels ?? []),
        { pace: paceOf(parallel, directives, outer?.unit ? "fixed" : "silent"), alias },
      ],
      place: isWrapper ? "" : `${outer?.place ?? ""}\n${name}`,
      detail: paragraphs([
        outer?.detail ?? "",
        isWrapper || held === "conditions"
          ? ""
          : clip(text, isUnit(section) ? 4 * LONGEST_SECTION_NOTES : LONGEST_SECTION_NOTES),
      ]),
    });
  }
  return { meanings, opening: paragraphs(opening), closing: paragraphs(closing) };
}
