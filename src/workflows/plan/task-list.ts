import { clip, oneLine } from "../../core/format.js";
import { isObject } from "../../core/json.js";
import { badInput } from "../../host/errors.js";
import type { Data, Span } from "../../host/yaml.js";
import { fieldsOf, plainKey, textOf, textsOf } from "./data.js";
import { commandsIn, nameIn } from "./directives.js";
import {
  boundedContext,
  type Draft,
  type Entry,
  type Level,
  type Mark,
  paragraphs,
  priorityRank,
  remembered,
  sortRanked,
} from "./draft.js";
import { LONGEST_DETAIL, LONGEST_TITLE } from "./limits.js";

/** `list` is the key that holds the tasks; `flag` is added to a task that says nothing of its state. */
const FORMATS = [
  { format: "prd", list: "userStories", flag: "passes" },
  { format: "ralphy", list: "tasks", flag: "completed" },
  { format: "prd", list: "stories", flag: "passes" },
];

const TITLE_KEYS = ["title", "name", "description"];
const STATE_KEYS = ["passes", "completed", "done", "status"];
const DEPENDS_KEYS = ["dependson", "depends", "dependencies"];
const NOT_DETAIL = new Set([...STATE_KEYS, ...DEPENDS_KEYS, "id", "priority", "parallelgroup", "optional"]);
const STATES: [RegExp, Mark["state"]][] = [
  [/^(true|yes|y|on|1|done|completed?|passed|closed)$/i, "done"],
  [/^(false|no|n|off|0|open|pending|to.?do|in.?progress|not.?started|review|failed|)$/i, "open"],
  [/^(skipped|cancell?ed)$/i, "skipped"],
  [/^blocked$/i, "blocked"],
];

type Task = { entry: Entry; level: Level; group: number; priority: number | undefined; declares: boolean };
type Source = { text: string; name: string; syntax: Data["syntax"]; flag: string };

/** A JSON or YAML file with a list of tasks. */
export function readTaskList({ syntax, value, span }: Data, text: string, name: string): Draft {
  const top = Array.isArray(value) ? new Map([["tasks", value]]) : fieldsOf(value);
  const row = FORMATS.find(({ list }) => Array.isArray(top.get(plainKey(list))));
  const list = row ? (top.get(plainKey(row.list)) as unknown[]) : [];
  if (!row || list.length === 0) {
    const next = 'Expected a "userStories" or "tasks" list, with a "title" in each entry.';
    throw badInput("plan_empty", `No work was recognised in ${name}.`, next);
  }
  const spans = (Array.isArray(value) ? span : spanOf(span, plainKey(row.list), text)?.value)?.children ?? [];
  const source = { text, name, syntax, flag: row.flag };
  const tasks = list.map((task, index) => readTask(task, spans[index], index, source));
  const branch = textOf(top.get("branchname"));
  return {
    format: row.format,
    entries: arrange(tasks),
    context: boundedContext(["project", "name", "title", "description"].map((key) => textOf(top.get(key)))),
    phases: [],
    frontMatter: branch ? { branchName: branch } : {},
  };
}

/** Groups run in turn, by number. Without groups, priority gives the order and any `dependsOn` makes it a graph. */
function arrange(tasks: Task[]): Entry[] {
  if (!tasks.some((task) => task.group > 0)) {
    if (tasks.some((task) => task.declares)) for (const { level } of tasks) level.pace = "declared";
    return sortRanked(tasks, (task) => task.priority).map((task) => task.entry);
  }
  const stages = new Map<number | Task, { level: Level; entries: Entry[] }>();
  for (const task of tasks) {
    const stage = remembered(stages, task.group > 0 ? task.group : task, () => ({
      level: { pace: "fixed" as const },
      entries: [],
    }));
    task.level.pace = "parallel";
    task.entry.path.unshift(stage.level);
    stage.entries.push(task.entry);
  }
  const sorted = sortRanked([...stages], ([group]) => (typeof group === "number" ? group : undefined));
  return sorted.flatMap(([, stage]) => stage.entries);
}

function readTask(task: unknown, span: Span | undefined, index: number, source: Source): Task {
  const bad = (problem: string, next: string) => {
    const start = span?.children[0]?.start ?? span?.start ?? -1;
    const line = start < 0 ? "" : `, line ${source.text.slice(0, start).split("\n").length}`;
    return badInput("plan_bad_item", `${source.name}${line}: entry ${index + 1} ${problem}.`, next);
  };
  const fields = fieldsOf(task);
  const text = (key: string) => textOf(fields.get(key));
  const titleKey = TITLE_KEYS.find(text) ?? "title";
  const titleSpan = spanOf(span, titleKey, source.text);
  if (!span || !titleSpan || !text(titleKey)) throw bad("has no title", 'Give every entry its own "title".');

  const stateKey = STATE_KEYS.find((key) => fields.has(key)) ?? source.flag;
  const state = STATES.find(([words]) => words.test(text(stateKey)))?.[1];
  if (!state || fields.get(stateKey) instanceof Object)
    throw bad(`has "${oneLine(text(stateKey), 40) || "…"}" for ${stateKey}`, "Use true or false, done or pending.");
  const group = Number(text("parallelgroup"));
  if (Number.isNaN(group)) throw bad("has a parallel_group that is no number", "Use 0, 1, 2 and so on.");

  const title = oneLine(text(titleKey), LONGEST_TITLE);
  const details = Object.entries(task as object).filter(([key]) =>
    plainKey(key) === titleKey ? title.endsWith("…") : !NOT_DETAIL.has(plainKey(key)),
  );
  const ownId = text("id") || null;
  const level: Level = { pace: "silent", id: ownId, alias: title };
  const dependsKey = DEPENDS_KEYS.find((key) => fields.has(key));
  const depends = fields.get(dependsKey ?? "");
  const entry: Entry = {
    ownId,
    title,
    detail: clip(paragraphs(details.map(([key, value]) => describe(key, value))), LONGEST_DETAIL),
    place: ownId ?? "",
    phase: null,
    unit: null,
    reason: text("reason") || text("notes") || null,
    optional: /^(true|yes)$/i.test(text("optional")),
    agent: text("agent") || null,
    model: nameIn(text("model")),
    preset: text("preset") || null,
    verify: textsOf(fields.get("verify")).flatMap((value) => value.split("\n").flatMap(commandsIn)),
    depends: textsOf(typeof depends === "string" ? depends.split(",") : depends),
    path: [level],
    parents: [],
    mark: { state, ...markPlace(span, stateKey, titleSpan, source) },
  };
  const number = /^p?(-?\d+(?:\.\d+)?)$/i.exec(text("priority"))?.[1];
  const priority = number === undefined ? priorityRank(text("priority")) : Number(number);
  return { entry, level, group, priority, declares: dependsKey !== undefined };
}

function describe(key: string, value: unknown): string {
  const flat = (part: unknown) => (isObject(part) ? Object.values(part).map(textOf).join("; ") : textOf(part));
  const body = Array.isArray(value) ? value.map((part) => `\n- ${flat(part)}`).join("") : ` ${flat(value)}`;
  if (!body.trim() || plainKey(key) === "description") return body.trim();
  const words = key.replace(/(?<=[a-z])(?=[A-Z])|_/g, " ").toLowerCase();
  return `${words.charAt(0).toUpperCase()}${words.slice(1)}:${body}`;
}

type Field = { key: Span; value: Span };

function spanOf(mapping: Span | undefined, wanted: string, text: string): Field | undefined {
  const parts = mapping?.children ?? [];
  const index = parts.findLastIndex((key, at) => at % 2 === 0 && plainKey(text.slice(key.start, key.end)) === wanted);
  const [key, value] = [parts[index], parts[index + 1]];
  return key && value && { key, value };
}

/** The state's value, or else a place for it just after the title, in the title's layout. */
function markPlace(task: Span, key: string, title: Field, { text, syntax }: Source): Omit<Mark, "state"> {
  const quote = syntax === "JSON" ? '"' : "";
  const words =
    key === "status"
      ? { done: `${quote}done${quote}`, open: `${quote}pending${quote}` }
      : { done: "true", open: "false" };
  const insert = (at: number, lead: string) => ({ start: at, end: at, words, lead });
  const field = spanOf(task, key, text);
  if (field && field.value.start >= 0) return { start: field.value.start, end: field.value.end, words };
  if (field) return insert(text.indexOf(":", field.key.end) + 1, " ");

  const before = text.slice(Math.max(0, title.key.start - 200), title.key.start);
  const label = `${quote}${key}${quote}: `;
  if (task.inBraces) return insert(title.value.end, `,${/\r?\n[ \t]*$/.exec(before)?.[0] ?? " "}${label}`);
  const valueEnd = title.value.start + text.slice(title.value.start, title.value.end).trimEnd().length;
  const lineEnd = valueEnd + text.slice(valueEnd).search(/[\r\n]|$/);
  const column = /[^\r\n\uFEFF]*$/.exec(before)?.[0].length ?? 0;
  return insert(lineEnd, `${/\r\n?|\n/.exec(text)?.[0] ?? "\n"}${" ".repeat(column)}${label}`);
}
