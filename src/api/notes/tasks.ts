/** Inside a round these act on the run's tasks. Outside, on a list of the project's own, which no run waits for. */
import { inOrder, PRIORITIES, type Task, type TaskSignal } from "../../core/notebook.js";
import { badInput } from "../../host/errors.js";
import { type NoteOptions, noteText, type ReadOptions, withBook } from "./book.js";

export type TaskOptions = NoteOptions & Partial<Pick<Task, "priority" | "soft">>;

/** `found` is false if there is no such id, and then nothing has changed. */
export type Changed = { id: string; found: boolean };

/** Open ones by priority, then finished ones. `taskLines` words them. */
export const tasks = (options: ReadOptions = {}): Promise<Task[]> =>
  withBook(options, "read", async ({ notebook }) => inOrder(notebook.tasks));

export async function addTask(given: string, options: TaskOptions = {}): Promise<{ id: string }> {
  const { priority = "normal", soft = false, cwd, env } = options;
  const text = noteText(given, "The task");
  if (!PRIORITIES.includes(priority))
    throw badInput("bad_value", `A priority cannot be "${priority}".`, `Use one of ${PRIORITIES.join(", ")}.`);
  return withBook({ cwd, env }, "write", async (book) => {
    const id = book.nextId("task");
    await book.record({ type: "task", action: "add", id, text, priority, soft });
    return { id };
  });
}

export const completeTask = (id: string, options: NoteOptions = {}): Promise<Changed> =>
  change({ type: "task", action: "complete", id }, options);

export const updateTask = async (id: string, text: string, options: NoteOptions = {}): Promise<Changed> =>
  change({ type: "task", action: "update", id, text: noteText(text, "The task") }, options);

export async function removeTask(id: string, options: NoteOptions & { reason?: string } = {}): Promise<Changed> {
  const reason = noteText(options.reason ?? "", "The reason", { mayBeEmpty: true });
  return change({ type: "task", action: "remove", id, reason }, options);
}

function change(signal: TaskSignal, { cwd, env }: NoteOptions): Promise<Changed> {
  const id = signal.id.trim().toLowerCase().replace(/^\d+$/, "task-$&");
  return withBook({ cwd, env }, "write", async (book) => {
    const found = book.notebook.tasks.some((task) => task.id === id);
    if (found) await book.record({ ...signal, id });
    return { id, found };
  });
}
