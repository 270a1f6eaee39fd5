import { isObject } from "../../core/json.js";
import { badInput } from "../../host/errors.js";
import { fieldsOf, textOf, textsOf } from "./data.js";
import type { Dialect } from "./dialects.js";
import { slug, sortRanked } from "./draft.js";
import type { Markdown } from "./markdown.js";
import type { Phase } from "./plan.js";

export const loopy: Dialect = {
  name: "loopy",
  recognises: ({ name, frontMatter, comments }) =>
    /(\.loopy[\\/][^\\/]*|loopy_plan\.md)$/i.test(name) ||
    comments.some(({ text }) => /<!--\s*loopy:/.test(text)) ||
    ["phases", "phasedefaults", "agentcommand"].some((key) => fieldsOf(frontMatter).has(key)),
  skipSigns: ["~", "-"],
  arrange(leaves, page) {
    const phases = declaredPhases(page);
    const ranks = new Map(phases.map(({ id }, rank) => [id, rank]));
    const starts = phaseStarts(page, ranks);
    let next = 0;
    for (const task of leaves) {
      while ((starts[next]?.line ?? Infinity) < task.box.line) next++;
      task.phase = starts[next - 1]?.id ?? task.phase;
    }
    const seed = page.comments.map(({ text }) => /loopy:seed\b(.*?)-->/s.exec(text)?.[1]).find(Boolean);
    return { leaves: sortRanked(leaves, (task) => ranks.get(task.phase ?? "")), phases, seed: seed?.trim() };
  },
};

function declaredPhases({ frontMatter, name }: Markdown): Phase[] {
  const settings = fieldsOf(frontMatter);
  const defaults = fieldsOf(settings.get("phasedefaults"));
  const bad = (problem: string, next: string) =>
    badInput("plan_bad_phase", `${name}: in the front matter, ${problem}.`, next);
  return [settings.get("phases") || []].flat().map((entry, index) => {
    const fields = fieldsOf(isObject(entry) ? entry : { id: entry });
    const setting = (key: string) => [fields, defaults].map((from) => textsOf(from.get(key))).find((all) => all[0]);
    const title = textOf(fields.get("title")) || textOf(fields.get("id"));
    const id = slug(textOf(fields.get("id")) || title);
    if (!id) throw bad(`phase ${index + 1} has no id`, "Write it as `- id: build`.");
    const stopOn = (setting("stopon") ?? ["all_checked"])
      .flatMap((words) => words.split(/\s*,\s*/))
      .map((word) => {
        if (word === "all_checked" || word === "tests_pass") return word;
        throw bad(`phase ${id} has "${word}" for stop_on`, "Use all_checked, tests_pass or both.");
      });
    return { id, title, testCommand: setting("testcommand")?.join(" && ") ?? null, stopOn };
  });
}

/** The lines where a phase starts, by comment or heading, or where another heading ends it. */
function phaseStarts({ sections, comments }: Markdown, declared: Map<string, number>) {
  const markers = comments.flatMap(({ text, line }) => {
    const id = /loopy:phase\s(?:\s*id=)?(.*?)-->/s.exec(text)?.[1];
    return id ? [{ line, id: slug(id), level: 0 }] : [];
  });
  const headings = sections.slice(1).map(({ heading, line, level }) => {
    const names = [heading, /^phase:(.*)/i.exec(heading)?.[1], /\(([^()]*)\)$/.exec(heading)?.[1]];
    return { line, id: names.map((name) => slug(name ?? "")).find((id) => declared.has(id)), level };
  });
  let [headingLevel, phaseLevel, markerLine] = [2, 2, -9];
  return [...headings, ...markers]
    .sort((a, b) => a.line - b.line)
    .filter(({ id, line, level }) => {
      if (level === 0) markerLine = line;
      else headingLevel = Math.max(level, 2);
      if (id) phaseLevel = headingLevel;
      // A marker may stand just above its heading.
      return id || (level <= phaseLevel && line > markerLine + 2);
    });
}
