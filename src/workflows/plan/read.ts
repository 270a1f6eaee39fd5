import type { PlanSource } from "../../core/spec.js";
import { parseYaml } from "../../host/yaml.js";
import { readChecklist } from "./checklist.js";
import { parseJson } from "./data.js";
import { type Draft, type Mark, remembered } from "./draft.js";
import { type Identified, identify } from "./identity.js";
import { checkText, MOST_PLAN_ITEMS, tooManyItems } from "./limits.js";
import { applyMarks, type Marks } from "./marks.js";
import { type Order, order } from "./order.js";
import type { Plan, PlanItem } from "./plan.js";
import { readTaskList } from "./task-list.js";

export { LARGEST_PLAN_BYTES, MOST_PLAN_ITEMS } from "./limits.js";
export { type Outline, outline } from "./outline.js";
export type { Phase, Plan, PlanItem } from "./plan.js";

type Syntax = { extension: RegExp; opening: RegExp; read: (text: string, name: string) => Draft };

/** Chosen by the file's extension, else by how it opens. */
const SYNTAXES: Syntax[] = [
  {
    extension: /\.jsonc?$/i,
    opening: /^\s*(\{|\[\s*\{)/,
    read: (text, name) => readTaskList(parseJson(text, name), text, name),
  },
  {
    extension: /\.ya?ml$/i,
    opening: /^(tasks|userStories):/m,
    read: (text, name) => readTaskList(parseYaml(text, name), text, name),
  },
  { extension: /\.(md|markdown)$/i, opening: /^/, read: readChecklist },
];

type Parsed = {
  text: string;
  name: string;
  about: Omit<Draft, "entries">;
  items: Identified[];
  marks: Mark[];
  orders: Map<boolean, Order>;
};

/** A run ticks and rereads its plan after every item; with the last parse kept, neither parses again. */
let latest: Parsed | undefined;

function parse(text: string, name: string): Parsed {
  if (latest?.name === name && latest.text === text) return latest;
  checkText(text, name);
  const syntax = SYNTAXES.find((row) => row.extension.test(name)) ?? SYNTAXES.find((row) => row.opening.test(text));
  const { entries, ...about } = (syntax as Syntax).read(text, name);
  if (entries.length > MOST_PLAN_ITEMS) throw tooManyItems(name);
  const marks = new Set(entries.flatMap((entry) => [entry, ...entry.parents].map(({ mark }) => mark)));
  const inFileOrder = [...marks].sort((a, b) => a.start - b.start);
  latest = { text, name, about, items: identify(entries), marks: inFileOrder, orders: new Map() };
  return latest;
}

/**
 * `name` is the file's path. With `independent`, items within a phase of a plain checklist do not wait for each other.
 * Readings of one file share their lists and gates, so treat the result as read-only.
 */
export function readPlan(text: string, name: string, options: { independent?: boolean } = {}): Plan {
  const { about, items, orders } = parse(text, name);
  const independent = options.independent ?? false;
  const { after, gates } = remembered(orders, independent, () => order(items, name, independent));
  return { ...about, gates, items: Array.from(after, ([item, keys]) => publish(item, keys)) };
}

/** The text with those items' marks set, their parents' boxes following, and nothing else changed. */
export function setMarks(text: string, name: string, marks: Marks): string {
  const parsed = parse(text, name);
  parsed.text = applyMarks(text, parsed.items, parsed.marks, marks);
  return parsed.text;
}

function publish(item: Identified, after: string[]): PlanItem {
  const { key, id, title, detail, phase, unit, optional, agent, model, preset, verify } = item;
  const { state } = item.mark;
  const reason = state === "blocked" ? item.reason : null;
  const declared = item.depends.length > 0;
  return {
    key,
    id,
    title,
    detail,
    phase,
    unit,
    state,
    reason,
    optional,
    after,
    declared,
    agent,
    model,
    preset,
    verify,
  };
}

/** With these steps ticked, where they are open. */
export function withTicks(text: string, source: PlanSource, steps: { has(key: string): boolean }): string {
  const open = readPlan(text, source.file, source).items.filter(({ key, state }) => state === "open" && steps.has(key));
  return open.length === 0
    ? text
    : setMarks(text, source.file, Object.fromEntries(open.map(({ key }) => [key, "done"])));
}
