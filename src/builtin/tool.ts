/** What the built-in agent's loop and its tools know of each other. */
import type { Confine, Supervisor } from "../host/supervisor.js";

export type Tool<Input = unknown> = {
  name: string;
  description: string;
  /** JSON Schema, as the model sees it. */
  parameters: object;
  /** Throws an Error that tells the model what to put right. */
  parse(input: unknown): Input;
  /** Calls that only read run side by side, and are all that a reviewer may make. */
  effect(input: Input): "read" | "edit" | "command";
  /** How long the call itself asks to wait, which is added to the usual limit on a call. */
  waitSeconds?(input: Input): number;
  /** One line for a person, such as `edit add.js`. */
  summary(input: Input): string;
  /** What it throws goes to the model as the call's result. */
  run(input: Input, context: ToolContext): Promise<ToolResult>;
};

/** The model reads `text`. A person is shown `diff`. */
export type ToolResult = { text: string; diff?: string };

export type Todo = { text: string; state: "pending" | "in_progress" | "completed" };

export type ToolContext = {
  /** Relative paths start here. */
  dir: string;
  /** The folders that file tools may read and write. */
  roots: { read: string[]; write: string[] };
  /** For commands. It holds no model's key. */
  env: NodeJS.ProcessEnv;
  /** A private folder for long output. */
  spillDir: string;
  supervisor: Supervisor;
  confine: Confine;
  signal: AbortSignal;
  /** Saved with the conversation, and kept through compression. */
  todos: Todo[];
  /** By real path, a stamp of each file as the model last read or wrote it. Saved with the conversation. */
  seen: { get(file: string): string | undefined; set(file: string, stamp: string): void };
  /** Runs the same loop in a new conversation, on this one's budget, and returns its answer. Null in a sub-agent. */
  delegate: ((prompt: string, access: "read" | "edit") => Promise<string>) | null;
  notify(title: string, text: string): Promise<void>;
};
