import { stripVTControlCharacters } from "node:util";
import { addUsage, type Denial, type Failure, NO_USAGE, type Session, type Usage } from "../core/round.js";
import type { Exit, Input, Launch, Progress, Reader, Verdict } from "./adapter.js";
import { classify, failureOfExit } from "./failures.js";
import { amount, type Fields, fields, parseFields, text } from "./json.js";

const MAX_ENTRIES = 100;
const MAX_ACTIVITY_CHARS = 160;
const MAX_DETAIL_CHARS = 1000;
const MAX_MESSAGE_CHARS = 2 ** 18;
/** How opencode, Gemini and Copilot refuse to resume. */
const NO_SUCH_SESSION = /Session not found|Error resuming session|No session, task, or name matched/;
/** opencode and Gemini answer an unknown flag with their help, which buries any word of it. */
const HELP_PAGE = /^Positionals:$/m;

/** Forgets its oldest entry when full, so that no stream can fill memory. */
export class RecentMap<Value> extends Map<string, Value> {
  override set(key: string, value: Value): this {
    super.set(key, value);
    if (this.size > MAX_ENTRIES) this.delete(this.keys().next().value ?? key);
    return this;
  }
}

export const detail = (value: unknown) => text(value).slice(0, MAX_DETAIL_CHARS);

/** A tool call as a person would name it: by its command, path or pattern. */
export function toolCall(name: unknown, input: unknown): Denial {
  const { command, file_path, filePath, path, pattern, url, description } = fields(input);
  return {
    tool: detail(name),
    detail: detail(command ?? file_path ?? filePath ?? pattern ?? path ?? url ?? description),
  };
}

/** An error's wording says the most. Failing that, its HTTP status does. */
export function classifyStatus(error: string, status: unknown, now: number): Failure {
  const failure = classify(error, now);
  return failure.kind === "crashed" && amount(status) ? { ...failure, kind: classify(`${status}`, now).kind } : failure;
}

/** What the readers of all JSON-lines streams share. A subclass gives the events their meaning. */
export abstract class StreamReader implements Reader {
  protected readonly request: Launch;
  protected phase: Progress["phase"] = "working";
  protected usage: Usage = NO_USAGE;
  protected message = "";
  /** These two are set by `converse`. */
  protected input: Input | undefined;
  protected prompt = "";
  /** Messages that were sent and have not yet entered the conversation. Null until the first has. */
  protected unheard: number | null = null;
  protected readonly openTools = new RecentMap<Denial>();
  /** Work that the CLI waits for outside any tool call, by id. */
  protected readonly backgroundTasks = new RecentMap<string>();
  private readonly denials = new RecentMap<Denial>();
  private activity = "";
  private sessionId: string | null;
  private plainText = "";

  constructor(request: Launch) {
    this.request = request;
    this.sessionId = request.resume?.id ?? null;
  }

  protected abstract event(event: Fields): void;

  /** The stream's last word: null for success, and undefined when it never gave one. */
  protected abstract outcome(exit: Exit): Failure | null | undefined;

  get progress(): Progress {
    const { activity, usage, phase } = this;
    const openTools = this.openTools.size + this.backgroundTasks.size;
    const session: Session | null = this.sessionId ? { id: this.sessionId, total: this.sessionTotal() } : null;
    return { activity, openTools, usage, session, phase };
  }

  line(line: string): void {
    const event = parseFields(line);
    if (event) this.event(event);
    else if (line.trim() && !line.startsWith("{")) this.plainText = detail(line);
  }

  finish(exit: Exit): Verdict {
    const outcome = this.outcome(exit);
    const failure = outcome === undefined ? this.failureWithoutResult(exit) : outcome;
    if (failure?.kind === "session_lost") this.sessionId = null;
    return {
      failure,
      message: stripVTControlCharacters(this.message).trim(),
      denials: [...this.denials.values()],
      unfinishedTasks: [...this.backgroundTasks.values()],
    };
  }

  private failureWithoutResult(exit: Exit): Failure {
    const failure = failureOfExit(exit, this.plainText);
    if (failure.kind === "crashed" && HELP_PAGE.test(exit.stderr))
      return { kind: "refused", message: `It did not take its arguments: ${this.request.agent.args.join(" ")}` };
    const isLost = this.request.resume && failure.kind === "crashed" && NO_SUCH_SESSION.test(failure.message);
    return isLost ? { ...failure, kind: "session_lost" } : failure;
  }

  protected sessionTotal(): Usage {
    return addUsage(this.request.resume?.total ?? NO_USAGE, this.usage);
  }

  /** The id goes back on a command line, so anything that could pass for a flag is ignored. */
  protected identify(id: unknown): void {
    if (/^\w[\w.:-]{0,200}$/.test(text(id))) this.sessionId = text(id);
  }

  protected show(activity: string): void {
    const line = stripVTControlCharacters(detail(activity)).replace(/[\s\p{Cc}]+/gu, " ");
    this.activity = line.trim().slice(0, MAX_ACTIVITY_CHARS) || this.activity;
  }

  protected say(message: string): void {
    this.message = message;
    this.show(message);
  }

  /** For a message that comes in pieces. */
  protected sayMore(piece: string): void {
    const whole = this.message + piece;
    if (this.message.length < MAX_ACTIVITY_CHARS) this.show(whole);
    this.message = whole.length > 2 * MAX_MESSAGE_CHARS ? whole.slice(-MAX_MESSAGE_CHARS) : whole;
  }

  /** A message of ours has entered the conversation. */
  protected heard(): void {
    this.unheard = Math.max(0, (this.unheard ?? 0) - 1);
  }

  /** Guidance that may be sent now. The caller must send it. */
  protected takeGuidance(): string | null {
    const guidance = (this.unheard !== null && this.phase === "working" && this.request.guidance?.take()) || null;
    if (guidance) this.unheard = (this.unheard ?? 0) + 1;
    return guidance;
  }

  protected finished(): void {
    this.phase = "finished";
    this.openTools.clear();
  }

  protected openTool(id: unknown, call: Denial): void {
    this.openTools.set(detail(id), call);
    this.show(`${call.tool} ${call.detail}`);
  }

  protected closeTool(id: unknown): Denial | undefined {
    const call = this.openTools.get(detail(id));
    this.openTools.delete(detail(id));
    return call;
  }

  /** A denial that is reported twice, under one key, is listed once. */
  protected deny(call: Denial, key = `${call.tool} ${call.detail}`): void {
    if (!this.denials.has(key)) this.denials.set(key, call);
  }
}
