/** A conversation is a file of JSON lines that only grows, so a crash can cost at most the line being written. */

import { appendFileSync, existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { listSome, oneLine } from "../core/format.js";
import { addUsage, NO_USAGE, type Usage } from "../core/round.js";
import { badInput } from "../host/errors.js";
import { orElse } from "../host/files.js";
import { homeDir, privateDir } from "../host/home.js";
import { randomId } from "../host/id.js";
import { tryLock } from "../host/lock.js";
import { isRequest, type Message, textOf } from "./messages.js";
import type { Todo, ToolContext } from "./tool.js";

const LARGEST_MB = 256;
const LINE_END = /\r\n?|\n/;

export type Heading = { type: "start"; title: string; dir: string };

type Line =
  | Heading
  | { type: "message"; message: Message }
  | { type: "compressed"; messages: Message[]; savedTokens: number }
  | { type: "todos"; todos: Todo[] }
  | { type: "seen"; file: string; stamp: string }
  | { type: "usage"; usage: Usage; model: string };

/** Those of the engine's rounds are kept apart from a person's, which they would soon outnumber. `output` is tools' long output. */
export const conversationsDir = (env: NodeJS.ProcessEnv, of: "chats" | "rounds" | "output") =>
  join(homeDir(env), "conversations", of);

export const conversationFile = (env: NodeJS.ProcessEnv, of: "chats" | "rounds", id: string) =>
  join(conversationsDir(env, of), `${id}.jsonl`);

/** Nothing is written until it has a message, or `save` is called. */
export function newConversation(
  env: NodeJS.ProcessEnv,
  dir: string,
  { title = "", of = "chats" as "chats" | "rounds" } = {},
) {
  return new Conversation(conversationFile(env, of, randomId(16)), dir, title);
}

export class Conversation {
  readonly id: string;
  /** Null for a sub-agent's, which is not saved. */
  readonly file: string | null;
  /** Where it began. */
  dir: string;
  title: string;
  messages: Message[] = [];
  /** Tools change this array in place. */
  readonly todos: Todo[] = [];
  readonly seen: ToolContext["seen"] = {
    get: (file) => this.#stamps.get(file),
    set: (file, stamp) => this.record({ type: "seen", file, stamp }),
  };
  usage = NO_USAGE;
  compressions = 0;
  savedTokens = 0;
  /** Of damage in the file. Whoever tells the user takes them out. */
  readonly warnings: string[] = [];
  readonly #stamps = new Map<string, string>();
  #bytesKnown = 0;
  #endsInMidLine = false;

  constructor(file: string | null, dir = "", title = "") {
    this.id = basename(file ?? "", ".jsonl");
    this.file = file;
    this.dir = dir;
    this.title = oneLine(title, 100);
    this.refresh();
  }

  /** Takes in what others have added since, such as a run that it was handed to. */
  refresh(): void {
    const size = (this.file && statSync(this.file, { throwIfNoEntry: false })?.size) || 0;
    if (!this.file || size <= this.#bytesKnown) return;
    const refuse = (why: string, next: string) => badInput("bad_conversation", `${this.file} ${why}.`, next);
    if (size - this.#bytesKnown > LARGEST_MB * 2 ** 20)
      throw refuse(`is over ${LARGEST_MB} MB`, "Start a new conversation.");
    const bytes = readFileSync(this.file);
    const [known, added] = [bytes.subarray(0, this.#bytesKnown), bytes.subarray(this.#bytesKnown)];
    const text = new TextDecoder().decode(added);
    // It is added to in place, so it cannot be in another encoding.
    if (this.#bytesKnown === 0 && text.startsWith("\uFFFD")) throw refuse("is not UTF-8 text", "Save it as UTF-8.");
    this.#bytesKnown += added.length;
    this.#endsInMidLine = added.at(-1) !== 10;
    const lines = text.split(LINE_END);
    const damaged = lines.flatMap((line, at) => {
      if (!line.trim() || orElse(false, () => this.#take(JSON.parse(line)))) return [];
      // What a crash tore has no line end, or else the blank line that the next writer put after it.
      const isTorn = at === lines.length - 1 || (lines[at + 1] === "" && at + 2 < lines.length);
      return isTorn ? [] : at;
    });
    if (damaged.length === 0) return;
    const first = known.toString().split(LINE_END).length;
    const where = `line${damaged.length > 1 ? "s" : ""} ${listSome(damaged.map((at) => String(first + at)))}`;
    this.warnings.push(`${this.file} is damaged at ${where}. The conversation goes on without what was there.`);
  }

  #take(line: Line): boolean {
    if (line.type === "message" && line.message.content === undefined) return false;
    this.#apply(line);
    return true;
  }

  /** Two writers at once would part calls from their results. */
  hold(): Disposable {
    using held = new DisposableStack();
    if (!this.file) return held.move();
    const lockFile = join(privateDir(dirname(this.file)), `${this.id}.lock`);
    const lock = tryLock(lockFile);
    if (!lock)
      throw badInput(
        "conversation_busy",
        `Conversation ${this.id} is at work elsewhere.`,
        "Wait for it, or start another.",
      );
    held.defer(() => lock.release());
    held.defer(() => rmSync(lockFile, { force: true }));
    this.refresh();
    return held.move();
  }

  save(): void {
    if (!this.file || existsSync(this.file)) return;
    privateDir(dirname(this.file));
    this.#bytesKnown = 0;
    this.#append({ type: "start", title: this.title, dir: this.dir });
  }

  add(message: Message): void {
    if (isRequest(message)) this.title ||= oneLine(textOf(message), 100);
    this.record({ type: "message", message });
  }

  record(line: Line): void {
    this.save();
    this.#append(line);
    this.#apply(line);
  }

  #append(line: Line): void {
    if (!this.file) return;
    const text = `${this.#endsInMidLine ? "\n\n" : ""}${JSON.stringify(line)}\n`;
    appendFileSync(this.file, text, { mode: 0o600 });
    this.#bytesKnown += Buffer.byteLength(text);
    this.#endsInMidLine = false;
  }

  #apply(line: Line): void {
    switch (line.type) {
      case "start":
        this.title = line.title;
        this.dir = line.dir;
        break;
      case "message":
        this.messages.push(line.message);
        break;
      case "compressed":
        this.messages = [...line.messages];
        this.compressions++;
        this.savedTokens += line.savedTokens;
        break;
      case "todos":
        this.todos.splice(0, Infinity, ...line.todos);
        break;
      case "seen":
        this.#stamps.set(line.file, line.stamp);
        break;
      case "usage":
        this.usage = addUsage(this.usage, line.usage);
    }
  }
}
