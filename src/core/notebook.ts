/** A run's tasks and its own memory, as its agents' signals leave them. */
import { flat, isRunsOwn, type Memory, type MemorySignal, withChanges } from "./memory.js";

export const PRIORITIES = ["high", "normal", "low"] as const;
export const LONGEST_NOTE_CHARS = 2_000;
const MOST_TASKS = 500;
const MOST_NOTES = 200;

export type Task = {
  id: string;
  text: string;
  status: "open" | "done";
  priority: (typeof PRIORITIES)[number];
  /** It holds up no claim. */
  soft: boolean;
  /** Unix milliseconds. */
  createdAt: number;
  completedAt: number | null;
};

/** `issued` holds the highest number that an id has had, so that none is used twice. */
export type Notebook = { tasks: Task[]; memory: Memory[]; issued: { task: number; note: number } };

export type TaskSignal = { type: "task"; id: string } & (
  | ({ action: "add" } & Pick<Task, "text" | "priority" | "soft">)
  | { action: "complete" }
  | { action: "update"; text: string }
  | { action: "remove"; reason: string }
);

export type NoteSignal = TaskSignal | MemorySignal;

export const EMPTY_NOTEBOOK: Notebook = { tasks: [], memory: [], issued: { task: 0, note: 0 } };

export const isNote = (signal: { type: string }): signal is NoteSignal =>
  signal.type === "task" || signal.type === "memory";

/** `at` is Unix milliseconds. */
export const withNotes = (notebook: Notebook, signals: NoteSignal[], at: number): Notebook =>
  signals.reduce((before, signal) => {
    if (lackOfRoom(before, signal)) return before;
    return signal.type === "task" ? withTask(before, signal, at) : withMemory(before, signal);
  }, notebook);

/** Why the notebook cannot take it, or null. */
export function lackOfRoom({ tasks, memory }: Notebook, signal: NoteSignal): string | null {
  if (signal.action !== "add") return null;
  if (signal.type === "task")
    return tasks.filter(isOpen).length < MOST_TASKS ? null : `There are ${MOST_TASKS} open tasks, the most allowed.`;
  const isFull = isRunsOwn(signal.entry.id) && memory.length >= MOST_NOTES;
  return isFull ? `This run has ${MOST_NOTES} memory entries, the most allowed.` : null;
}

const isOpen = ({ status }: Task) => status === "open";

const numberIn = (id: string) => Number(id.split("-")[1]);

function withTask(notebook: Notebook, signal: TaskSignal, at: number): Notebook {
  const { tasks, issued } = notebook;
  const changed = (change: Partial<Task>) => ({
    ...notebook,
    tasks: tasks.map((task) => (task.id === signal.id ? { ...task, ...change } : task)),
  });
  switch (signal.action) {
    case "add": {
      const { id, text, priority, soft } = signal;
      if (tasks.some((task) => task.id === id)) return notebook;
      const task: Task = { id, text, status: "open", priority, soft, createdAt: at, completedAt: null };
      // A finished task gives up its place.
      const forgotten = tasks.length < MOST_TASKS ? null : tasks.find((other) => !isOpen(other));
      return {
        ...notebook,
        tasks: [...tasks.filter((other) => other !== forgotten), task],
        issued: { ...issued, task: Math.max(issued.task, numberIn(id)) },
      };
    }
    case "complete":
      return changed({ status: "done", completedAt: at });
    case "update":
      return changed({ text: signal.text });
    case "remove":
      return { ...notebook, tasks: tasks.filter(({ id }) => id !== signal.id) };
  }
}

function withMemory(notebook: Notebook, signal: MemorySignal): Notebook {
  if (signal.action === "add" && !isRunsOwn(signal.entry.id)) return notebook;
  const note = Math.max(notebook.issued.note, signal.action === "add" ? numberIn(signal.entry.id) : 0);
  return { ...notebook, memory: withChanges(notebook.memory, [signal]), issued: { ...notebook.issued, note } };
}

/** They hold up a claim. */
export const blockingTasks = ({ tasks }: Notebook) => tasks.filter((task) => isOpen(task) && !task.soft);

/** Whether a task was finished between the two, which is progress. */
export function finishedATask(before: Notebook, after: Notebook): boolean {
  const wereDone = new Set(before.tasks.flatMap((task) => (isOpen(task) ? [] : [task.id])));
  return after.tasks.some((task) => !isOpen(task) && !wereDone.has(task.id));
}

/** Open ones by priority, then finished ones, the latest first. */
export function inOrder(tasks: Task[]): Task[] {
  const rank = (task: Task) => (isOpen(task) ? PRIORITIES.indexOf(task.priority) : PRIORITIES.length);
  const age = (a: Task, b: Task) => (isOpen(a) ? 1 : -1) * (numberIn(a.id) - numberIn(b.id));
  return tasks.toSorted((a, b) => rank(a) - rank(b) || age(a, b));
}

export function taskLine(task: Task): string {
  const { id, text, priority, soft } = task;
  if (!isOpen(task)) return `- [x] [${id}] ${flat(text)}`;
  return `- [ ] [${id}] ${priority === "normal" ? "" : `[${priority}] `}${flat(text)}${soft ? " (soft)" : ""}`;
}

export function taskLines(tasks: Task[]): string[] {
  const under = (heading: string, some: Task[]) => (some.length > 0 ? [heading, ...some.map(taskLine)] : []);
  const done = tasks.filter((task) => !isOpen(task));
  return tasks.length > 0 ? [...under("Open:", tasks.filter(isOpen)), ...under("Done:", done)] : ["No tasks."];
}
