/** A run's tasks and its own memory, as its agents' signals leave them. */

export type Task = { id: string; text: string; status: "open" | "done"; soft: boolean };

export type Notebook = { tasks: Task[] };

export type NoteSignal = { type: "task"; action: "add"; text: string; soft: boolean };

export const EMPTY_NOTEBOOK: Notebook = { tasks: [] };

export const isNote = (signal: { type: string }): signal is NoteSignal => signal.type === "task";

/** `at` is Unix milliseconds. */
export function withNotes(notebook: Notebook, signals: NoteSignal[], _at: number): Notebook {
  const added = signals.map(({ text, soft }, index): Task => {
    return { id: `task-${notebook.tasks.length + index + 1}`, text, soft, status: "open" };
  });
  return { tasks: [...notebook.tasks, ...added] };
}

/** They hold up a claim. */
export const blockingTasks = ({ tasks }: Notebook) => tasks.filter(({ status, soft }) => status === "open" && !soft);

/** Whether a task was finished between the two, which is progress. */
export const finishedATask = (before: Notebook, after: Notebook) =>
  after.tasks.some(
    ({ id, status }) => status === "done" && !before.tasks.some((task) => task.id === id && task.status === "done"),
  );
