import { clip } from "../../core/format.js";
import { badInput } from "../../host/errors.js";
import { type Dialect, dialectOf } from "./dialects.js";
import { type Directives, readDirectives } from "./directives.js";
import { boundedContext, type Draft, type Entry, type Level, type Mark, paragraphs, remembered } from "./draft.js";
import { readLabel } from "./labels.js";
import { DEEPEST_NESTING, LONGEST_DETAIL, tooDeep } from "./limits.js";
import { type Box, type Markdown, parseMarkdown } from "./markdown.js";
import type { Phase } from "./plan.js";
import { dedent, type Meaning, paceOf, readSections } from "./sections.js";
import { followWaves } from "./waves.js";

/** A box that is work, or the parent of work. */
export type Task = ReturnType<typeof readLabel> & {
  box: Box;
  meaning: Meaning;
  /** Outermost first. */
  parents: Task[];
  isParent: boolean;
  directives: Directives;
  notes: string;
  level: Level;
  mark: Mark;
  leaves: Entry[];
  phase: string | null;
  /** Its wave, which then takes the place of its phase and sections. */
  wave?: Level[];
};

const BOX_WORDS = { done: "x", open: " " };
const LONGEST_PARENT_NOTES = 1000;

/** A Markdown plan, in any dialect. */
export function readChecklist(text: string, name: string): Draft {
  const page = parseMarkdown(text, name);
  const dialect = dialectOf(page);
  const { meanings, opening, closing } = readSections(page, dialect.optionalHeading ?? /^optional$/);
  const boxes = page.boxes.map((box) => ({ box, meaning: meanings.get(box.section) as Meaning }));
  const work = boxes.filter(({ meaning }) => meaning.holds !== "conditions");
  const found = readTasks(work, dialect, page).filter((task) => !task.isParent);
  if (found.length === 0) {
    const why =
      boxes.length > 0 ? ": its checkboxes are all conditions, under Success Criteria or Final Checklist" : "";
    const next = 'Expected checkboxes such as "- [ ] Add a login page", outside code and comments.';
    throw badInput("plan_empty", `No work was recognised in ${name}${why}.`, next);
  }

  const { leaves = found, phases: declared = [], seed = "" } = dialect.arrange?.(found, page) ?? {};
  const phases = new Map<string, Phase>(declared.map((phase) => [phase.id, phase]));
  const phaseLevels = new Map<string | null, Level>();
  const stepCounts = new Map<Meaning["unit"], number>();
  const entries = followWaves(leaves, page).map((task) => {
    const { phase, meaning } = task;
    if (phase !== null) {
      const title = meaning.phase?.title ?? phase;
      remembered(phases, phase, (): Phase => ({ id: phase, title, testCommand: null, stopOn: ["all_checked"] }));
    }
    const step = (stepCounts.get(meaning.unit) ?? 0) + 1;
    stepCounts.set(meaning.unit, step);
    if (meaning.unit) task.id ??= `${meaning.unit.number}.${step}`;
    const phaseLevel = remembered(phaseLevels, phase, (): Level => ({ pace: phasePace(meaning), alias: phase }));
    return toEntry(task, task.wave ?? [phaseLevel, ...meaning.levels]);
  });
  const context = boundedContext([opening, seed, closing]);
  return { format: dialect.name, entries, context, phases: [...phases.values()], frontMatter: page.frontMatter };
}

/** Phases run in turn, unless their headings are marked parallel. */
const phasePace = ({ phase }: Meaning) => (phase && readLabel(phase.title).parallel ? "parallel" : "fixed");

function readTasks(boxes: Pick<Task, "box" | "meaning">[], dialect: Dialect, page: Markdown): Task[] {
  const byBox = new Map<Box | undefined, Task>();
  const byId = new Map<string | undefined, Task>();
  for (const { box, meaning } of boxes) {
    const label = readLabel(box.text);
    // 2.1 may stand flush with 2, but numbers start again in a new section.
    const numbered = byId.get(label.id?.match(/^(.+)\.\w+$/)?.[1]);
    const related = numbered?.box.section === box.section || meaning.holds === "completed";
    const indented = byBox.get(box.under);
    const parent = related && (!indented || numbered?.parents.includes(indented)) ? numbered : indented;
    const parents = parent ? [...parent.parents, parent] : [];
    if (parents.length >= DEEPEST_NESTING) throw tooDeep(`${page.name}, line ${box.line + 1},`);
    if (parent) {
      parent.isParent = true;
      // Numbered parents do for phases where there are no headings.
      if (parent.id && parent.level.pace === "silent") parent.level.pace = "fixed";
    }
    const directives = readDirectives(label.title, box.notes);
    const inTurn = meaning.unit !== null || /^\W*(final )?checkpoint\b/i.test(label.title);
    // A list may number every bullet 1.
    const id = label.id ?? (box.bullet === "1" ? null : box.bullet);
    const task: Task = {
      ...label,
      box,
      meaning,
      parents,
      isParent: false,
      directives,
      notes: paragraphs([label.overflow, dedent(box.notes)]),
      level: { pace: paceOf(label.parallel, directives, inTurn ? "fixed" : "silent"), id },
      mark: { start: box.offset, end: box.offset + box.sign.length, state: stateOf(box, dialect), words: BOX_WORDS },
      leaves: [],
      phase: meaning.phase?.id ?? null,
    };
    byBox.set(box, task);
    if (label.id) byId.set(label.id, task);
  }
  return [...byBox.values()];
}

function stateOf({ sign }: Box, dialect: Dialect): Mark["state"] {
  if (sign === "!") return "blocked";
  if (dialect.skipSigns?.includes(sign)) return "skipped";
  return /[xхｘ×✓✔✅☑]/i.test(sign) ? "done" : "open";
}

function toEntry(task: Task, groups: Level[]): Entry {
  const { meaning, parents, directives } = task;
  const line = [...parents, task];
  const ofUnit = meaning.unit ? [meaning.unit.directives] : [];
  const inherited = [...ofUnit, ...line.map((each) => each.directives)];
  const nearest = (field: "agent" | "model" | "preset") => inherited.findLast((each) => each[field])?.[field] ?? null;
  const partOf = parents.map(({ title, notes }) => `Part of: ${title}\n${clip(notes, LONGEST_PARENT_NOTES)}`.trim());
  const entry: Entry = {
    ownId: task.id,
    title: task.title,
    detail: paragraphs([clip(task.notes, LONGEST_DETAIL), ...partOf.slice(-3).reverse(), meaning.detail]),
    place: [meaning.place, ...parents.map((parent) => parent.title)].join("\n"),
    phase: task.phase,
    unit: meaning.unit?.key ?? null,
    reason: task.reason ?? directives.reason,
    optional: meaning.optional || line.some((each) => each.box.starred),
    agent: nearest("agent"),
    model: nearest("model"),
    preset: nearest("preset"),
    // A parent's command tests all its children, so no one child can be held to it.
    verify: [directives, ...ofUnit].flatMap((each) => each.verify),
    depends: inherited.flatMap((each) => each.depends),
    path: [...groups, ...line.map((each) => each.level)],
    mark: task.mark,
    parents,
  };
  for (const parent of parents) parent.leaves.push(entry);
  return entry;
}
