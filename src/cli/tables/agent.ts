/** What agents and other programs call. */
import { hubActions } from "./hub.js";
import { ANY, type Command, type Flag } from "./row.js";

export const AGENT_FLAGS = {} satisfies Record<string, Flag>;

const signalling = () => import("../commands/signalling.js");
const notes = () => import("../commands/notes.js");

/** Their words are free text, so they read their own flags, which are those that `usage` names. */
export const NOTE_ROWS = {
  "task add": {
    usage: "[--priority high|normal|low] [--soft] TEXT",
    summary: "add a task; in a run, one that is not soft holds up completion",
    words: [1, ANY],
  },
  "task complete": { usage: "ID", summary: "mark a task as done", words: [1, 1] },
  "task update": { usage: "ID TEXT", summary: "reword a task", words: [2, ANY] },
  "task remove": { usage: "ID [REASON]", summary: "drop a task", words: [1, ANY] },
  "task list": { usage: "[DIR] [--run RUN]", summary: "list tasks", words: [0, 1], reads: true },
  "memory add": {
    usage: "[--project] learning TEXT | preference CATEGORY TEXT | meta KEY VALUE",
    summary: "note something for later rounds, or later runs",
    words: [2, ANY],
  },
  "memory list": { usage: "[DIR] [--run RUN]", summary: "list what is remembered", words: [0, 1], reads: true },
  "memory status": { usage: "[DIR] [--run RUN]", summary: "count what is remembered", words: [0, 1], reads: true },
  "memory find": { usage: "[--run RUN] WORDS", summary: "search memory", words: [1, ANY], reads: true },
  "memory promote": { usage: "ID [--run RUN]", summary: "keep a run's learning for the project", words: [1, 1] },
  "memory remove": { usage: "ID [REASON]", summary: "forget an entry", words: [1, ANY] },
  "memory compact": { usage: "[DIR]", summary: "forget repeated learnings", words: [0, 1] },
  "memory prune": { usage: "--max-age DAYS [DIR]", summary: "forget old learnings", words: [0, 1] },
} satisfies Record<string, Pick<Command, "usage" | "summary" | "words" | "reads">>;

const freeText: Pick<Command, "words" | "flags" | "verbatim"> = { words: [0, ANY], flags: [], verbatim: true };

const noteCommands = Object.entries(NOTE_ROWS).map(([name, row]) => [
  name,
  { ...row, ...freeText, load: async () => (await notes()).noteCommand(name as keyof typeof NOTE_ROWS) },
]);

const INSIDE_A_ROUND: Record<string, Command> = {
  emit: {
    usage: "EVENT [TEXT]",
    summary: "signal this run",
    words: [1, ANY],
    flags: [],
    verbatim: true,
    load: async () => (await signalling()).emitCommand,
  },
  ask: {
    usage: "QUESTION [OPTION...]",
    summary: "ask a person",
    words: [1, ANY],
    flags: [],
    verbatim: true,
    load: async () => (await signalling()).askCommand,
  },
};

const OUTSIDE: Record<string, Command> = {
  emit: {
    usage: "TYPE",
    summary: "send the hub an event; for an agent: signal its run",
    words: [1, ANY],
    flags: ["subject", "summary", "detail", "link", "id", "source", "key", "dry-run"],
    load: async () => (await hubActions()).sendCommand,
  },
  ask: {
    usage: "--task NAME < JSON",
    summary: "put a question of another program's job on a card; for an agent: ask a person",
    words: [0, ANY],
    flags: ["task"],
    load: async () => (await hubActions()).askForTaskCommand,
  },
};

export const AGENT_COMMANDS: Record<string, Command> = {
  ...(process.env.AUTOLOOP_CONTEXT ? INSIDE_A_ROUND : OUTSIDE),
  task: {
    usage: "add|complete|update|remove|list",
    summary: "track work that must be finished",
    ...freeText,
    load: async () => (await notes()).familyCommand("task"),
  },
  memory: {
    usage: "add|list|status|find|promote|remove|compact|prune",
    summary: "what agents are told of earlier rounds and runs",
    ...freeText,
    load: async () => (await notes()).familyCommand("memory"),
  },
  ...Object.fromEntries(noteCommands),
  mock: {
    usage: "[FIXTURE]",
    summary: "a scripted agent, for testing a preset with no model",
    words: [0, ANY],
    flags: [],
    verbatim: true,
    load: async () => (await import("../commands/mock.js")).mockCommand,
  },
  "sdk-host": {
    usage: "",
    summary: null,
    words: [0, 0],
    flags: [],
    load: async () => (await import("../commands/sdk-host.js")).sdkHostCommand,
  },
};
