import { stripVTControlCharacters } from "node:util";
import MarkdownIt, { type Token } from "markdown-it";
import { isObject } from "../../core/json.js";
import { badInput } from "../../host/errors.js";
import { parseYaml, unreadable } from "../../host/yaml.js";
import { DEEPEST_NESTING, LONGEST_DETAIL, tooDeep } from "./limits.js";

/** The text under a heading, up to the next. The first section has no heading, and level 0. */
export type Section = { heading: string; level: number; above: Section[]; line: number; notes: string[] };
export type Box = {
  /** What is between the brackets, and its offset in the file. */
  sign: string;
  offset: number;
  starred: boolean;
  /** The number of a numbered bullet. */
  bullet: string | null;
  text: string;
  line: number;
  indent: number;
  /** The lines under it, other than boxes. */
  notes: string[];
  /** The box that it is indented under. */
  under: Box | undefined;
  section: Section;
};
export type Aside = { text: string; line: number };
export type Markdown = {
  name: string;
  frontMatter: Record<string, unknown>;
  sections: Section[];
  boxes: Box[];
  comments: Aside[];
  fences: Aside[];
};

// A list and its item are a level each.
const MOST_TOKEN_LEVELS = 2 * DEEPEST_NESTING + 2;
const parser = new MarkdownIt("commonmark", { maxNesting: MOST_TOKEN_LEVELS + 2 }).disable("reference");
parser.core.ruler.enableOnly(["block"]);

const BOX =
  /^([\s>]*(?:[-*+•–—]|(\d{1,9})[.)])\s*(?:[-*+]\s+)?\[)(\s?[xXхХｘ×✓\p{Extended_Pictographic}]\uFE0F?\s?|\s{0,2}|[-~!/>?])\](?![(:]|\[\w*\](?!\s))(\\?\*(?=\s))?\s*(\S.*)$/su;
/** A tag such as `<details>` would turn the list under it into raw HTML. */
const LEADING_TAG = /^( *)<(?!!--|(?:pre|script|style)\b)/;

/** Finds the headings and checkboxes. The parser says which lines are prose, and which are code or comments. */
export function parseMarkdown(text: string, name: string): Markdown {
  const bom = Number(text.startsWith("\uFEFF"));
  // Pasted text has no-break and invisible spaces, and joined files a second BOM. The swap keeps every offset.
  const lines = text
    .slice(bom)
    .replace(/\u00A0|(?<![\p{L}\p{M}])[\u200B\u2060\uFEFF]/gu, " ")
    .split(/\r\n?|\n/);
  const starts = [bom, ...Array.from(text.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length)];
  const frontMatter = takeFrontMatter(lines, name);
  let section: Section = { heading: "", level: 0, above: [], line: 0, notes: [] };
  const page: Markdown = { name, frontMatter, sections: [section], boxes: [], comments: [], fences: [] };
  const open: Box[] = [];
  const closeTo = (indent: number) => {
    // One stray space does not nest.
    while (indent < (open.at(-1)?.indent ?? -2) + 2) open.pop();
  };

  function addLine(line: number, prose: boolean): void {
    const source = lines[line] ?? "";
    const [, lead = "", bullet = null, sign = "", star, title] = (prose && BOX.exec(source)) || [];
    if (title === undefined) {
      if (prose && source.includes("\x1b") && BOX.test(stripVTControlCharacters(source.slice(0, LONGEST_DETAIL))))
        throw unreadable(name, line + 1, "checkbox", "it has a terminal's colour codes");
      (open.at(-1) ?? section).notes.push(source.slice(0, LONGEST_DETAIL));
      return;
    }
    const indent = indentOf(source);
    closeTo(indent);
    const offset = (starts[line] ?? 0) + lead.length;
    const under = open.at(-1);
    const box = { sign, offset, starred: !!star, bullet, text: title, line, indent, notes: [], under, section };
    page.boxes.push(box);
    if (open.push(box) > DEEPEST_NESTING) throw tooDeep(`${name}, line ${line + 1},`);
  }

  const tokens = parser.parse(lines.map((line) => line.replace(LEADING_TAG, "$1_")).join("\n"), {});
  for (const [index, token] of tokens.entries()) {
    const [from, to] = token.map ?? [0, 0];
    if (token.level > MOST_TOKEN_LEVELS) throw tooDeep(`${name}, line ${from + 1},`);
    if (token.nesting !== 0 || token.type === "hr") continue;
    const previous = tokens[index - 1];
    if (previous?.type === "heading_open" && previous.level === 0 && !BOX.test(lines[from] ?? "")) {
      const level = Number(previous.tag.slice(1));
      const above = [...section.above, section].filter((outer) => outer.level < level);
      section = { heading: token.content.slice(0, 500), level, above, line: from, notes: [] };
      page.sections.push(section);
      open.length = 0;
      continue;
    }
    if (token.level === 0) refuseUnclosed(token, name);
    if (token.type === "html_block" && token.content.trimStart().startsWith("<!--")) {
      page.comments.push({ text: token.content, line: from });
      continue;
    }
    if (token.type === "fence") page.fences.push({ text: token.content, line: from });
    // An indented example has words to introduce it; straight under a heading, it is a list indented too far.
    const prose = token.type === "inline" || (token.type === "code_block" && !previous?.type.match(/paragraph|list/));
    closeTo(indentOf(lines[from] ?? ""));
    if (lines[from - 1]?.trim() === "") addLine(from - 1, false);
    for (let line = from; line < to; line++) addLine(line, prose);
  }
  return page;
}

function indentOf(line: string): number {
  let column = 0;
  for (const blank of /^[\s>]*/.exec(line)?.[0] ?? "") column += blank === "\t" ? 4 - (column % 4) : 1;
  return column;
}

/** A fence or comment that is never closed would hide the rest of the work. */
function refuseUnclosed({ type, content, map }: Token, name: string): void {
  const [from, to] = map ?? [0, 0];
  const inside = content.replace(/\n$/, "").split("\n");
  const openFence = type === "fence" && inside.length === to - from - 1;
  const openComment = type === "html_block" && /^\s*<!--/.test(content) && !content.includes("-->");
  if (!(openFence || openComment) || !inside.some((line) => BOX.test(line))) return;
  const what = openFence ? "code fence" : "comment";
  const message = `${name}, line ${from + 1}: this ${what} is never closed, and hides the checkboxes after it.`;
  throw badInput("plan_unreadable", message, `Close the ${what}.`);
}

/** Blanks the front matter's lines, so that the rest keep their numbers. */
function takeFrontMatter(lines: string[], name: string): Record<string, unknown> {
  const start = lines.findIndex((line) => line.trim());
  if (lines[start]?.trimEnd() !== "---") return {};
  // Above anything but a key, `---` is a rule.
  const first = lines.find((line, at) => at > start && !/^\s*(#|$)/.test(line));
  if (!/^\s*["']?\w[\w.-]*["']?\s*[:=]/.test(first ?? "")) return {};
  const end = lines.findIndex((line, at) => at > start && /^(---|\.\.\.)\s*$/.test(line));
  const bad = (problem: string, next: string) =>
    badInput("plan_unreadable", `${name}, line ${start + 1}: the front matter ${problem}.`, next);
  if (end < 0) throw bad("is never closed", "End it with a line of ---.");
  const { value } = parseYaml(lines.slice(0, end).join("\n"), name, "front matter");
  if (!isObject(value)) throw bad("is not a list of settings", "Write each as `key: value`.");
  lines.fill("", 0, end + 1);
  return value;
}
