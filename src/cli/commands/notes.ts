/** `task` and `memory`. */

import type { ReadOptions } from "../../api/notes/book.js";
import * as memory from "../../api/notes/memory.js";
import * as tasks from "../../api/notes/tasks.js";
import { plural } from "../../core/format.js";
import { memoryLines, wordsOf } from "../../core/memory.js";
import { type Task, taskLines } from "../../core/notebook.js";
import { badInput } from "../../host/errors.js";
import { didYouMean } from "../../host/suggest.js";
import { asText, report, showWarnings } from "../output.js";
import type { Handler } from "../table.js";
import { NOTE_ROWS } from "../tables/agent.js";

type Name = keyof typeof NOTE_ROWS;
type Given = Partial<Record<"priority" | "soft" | "project" | "run" | "max-age" | "json" | "help", string>>;
type Action = (words: string[], given: Given, options: ReadOptions) => Promise<[value: unknown, lines: string[]]>;

const changed = (verb: string, noun: string, { id, found }: tasks.Changed): [unknown, string[]] => [
  { id, found },
  [found ? `${verb} ${id}` : `warning: there is no ${noun} ${id}`],
];

const thinned = (result: memory.Thinned, what: string): [unknown, string[]] => [
  result,
  [`removed ${plural(result.removed.length, `${what} learning`)} of ${result.scanned}`],
];

const ACTIONS: Record<Name, Action> = {
  async "task add"(words, given, options) {
    const priority = given.priority?.toLowerCase() as Task["priority"] | undefined;
    const added = await tasks.addTask(words.join(" "), { ...options, priority, soft: "soft" in given });
    return [added, [added.id]];
  },
  "task complete": async ([id = ""], _, options) => changed("completed", "task", await tasks.completeTask(id, options)),
  "task update": async ([id = "", ...text], _, options) =>
    changed("updated", "task", await tasks.updateTask(id, text.join(" "), options)),
  "task remove": async ([id = "", ...why], _, options) =>
    changed("removed", "task", await tasks.removeTask(id, { ...options, reason: why.join(" ") })),
  async "task list"([cwd], _, options) {
    const found = await tasks.tasks({ ...options, cwd });
    return [found, taskLines(found)];
  },
  async "memory add"([kind = "", ...words], given, options) {
    const entry = await memory.addMemory(thoughtOf(kind, words), { ...options, project: "project" in given });
    return [entry, [`stored ${entry.type}`]];
  },
  async "memory list"([cwd], _, options) {
    const found = await memory.memory({ ...options, cwd });
    return [found, memoryLines(found)];
  },
  async "memory status"([cwd], _, options) {
    const status = await memory.memoryStatus({ ...options, cwd });
    const kinds = `${plural(status.learnings, "learning")}, ${plural(status.preferences, "preference")}, ${status.meta} meta`;
    return [status, [`Memory: ${kinds} (${status.project} project, ${status.run} run); ${status.chars} characters.`]];
  },
  async "memory find"(words, _, options) {
    const found = await memory.findMemory(words.join(" "), options);
    const lines = found.map((entry) => `${entry.id}: ${entry.type} ${wordsOf(entry)}`);
    return [found, lines.length > 0 ? lines : ["No memory matches."]];
  },
  async "memory promote"([id = ""], _, options) {
    const promoted = await memory.promoteMemory(id, options);
    return [promoted, [...(promoted.removed ? [`removed ${promoted.removed}`] : []), promoted.id]];
  },
  "memory remove": async ([id = "", ...why], _, options) =>
    changed("removed", "memory", await memory.removeMemory(id, { ...options, reason: why.join(" ") })),
  "memory compact": async ([cwd], _, options) => thinned(await memory.compactMemory({ ...options, cwd }), "duplicate"),
  async "memory prune"([cwd], { "max-age": age = "" }, options) {
    const [, days] = /^(\d+(?:\.\d+)?)d?$/.exec(age) ?? [];
    if (!days) throw misused("memory prune", age ? `--max-age cannot be "${age}".` : "`memory prune` needs an age.");
    return thinned(await memory.pruneMemory(Number(days), { ...options, cwd }), "old");
  },
};

function thoughtOf(type: string, words: string[]): memory.NewMemory {
  const [first = "", ...rest] = words;
  if (type === "learning") return { type, text: words.join(" ") };
  if (type === "preference") return { type, category: first, text: rest.join(" ") };
  if (type === "meta") return { type, key: first, value: rest.join(" ") };
  const next = didYouMean(type, ["learning", "preference", "meta"], usageOf("memory add"));
  throw badInput("bad_usage", `"${type}" is no kind of memory.`, next);
}

const usageOf = (name: Name) => `Use: autoloop ${name} ${NOTE_ROWS[name].usage}`;
const misused = (name: Name, problem: string) => badInput("bad_usage", problem, usageOf(name));

const SHORT: Record<string, string> = { "-p": "--priority", "-h": "--help" };
const TAKES_A_VALUE = ["priority", "run", "max-age"];

/** The text is an agent's, unquoted: within it, a word such as --force is only a word. */
function readWords(name: Name, all: string[]): { words: string[]; given: Given } {
  const { usage, words: range } = NOTE_ROWS[name];
  const own = [...(usage.match(/--[\w-]+/g) ?? []), "--json"];
  const [words, given, queue]: [string[], Record<string, string>, string[]] = [[], {}, [...all]];
  for (let word = queue.shift(); word !== undefined; word = queue.shift()) {
    const [, spelling = "", attached] = /^(--?[a-z][\w-]*)(?:=(.*))?$/is.exec(word) ?? [];
    const flag = SHORT[spelling] ?? spelling;
    const isInText = range[1] > range[0] + 1 && words.length >= range[0];
    const isOwn =
      own.includes(flag) && !(isInText && spelling === "-p" && !/^(high|normal|low)$/i.test(queue[0] ?? ""));
    if (word === "--" && !isInText) words.push(...queue.splice(0));
    else if (isOwn || (flag === "--help" && !isInText)) {
      const value = TAKES_A_VALUE.includes(flag.slice(2)) ? (attached ?? queue.shift()) : "";
      if (value === undefined) throw misused(name, `${flag} needs a value.`);
      if (value || attached !== "false") given[flag.slice(2)] = value;
    } else if (spelling && !isInText) {
      const next = didYouMean(spelling, own, `${usageOf(name)}. Put -- before text that starts with a dash.`);
      throw badInput("unknown_flag", `\`${name}\` has no flag ${spelling}.`, next);
    } else words.push(word);
  }
  if ("help" in given) return { words, given };
  if (words.length < range[0]) throw misused(name, `\`${name}\` needs more.`);
  if (words.length > range[1]) throw misused(name, `\`${name}\` has no use for "${words[range[1]]}".`);
  return { words, given };
}

export const noteCommand =
  (name: Name): Handler =>
  async (all, flags) => {
    const { words, given } = readWords(name, all);
    const options: ReadOptions = { runId: given.run, ...showWarnings };
    const { usage, summary } = NOTE_ROWS[name];
    const [value, lines] =
      "help" in given
        ? [{ name, usage, summary }, [usageOf(name), `  ${summary}`]]
        : await ACTIONS[name](words, given, options);
    return report(value, { json: flags.json || "json" in given }, () => lines.map(asText));
  };

export { familyCommand } from "../families.js";
