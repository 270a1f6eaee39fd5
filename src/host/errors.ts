/** A problem that its reader can put right: what is wrong, and what to do next. */
export class AutoloopError extends Error {
  override readonly name = "AutoloopError";
  /** Stable, for programs. */
  readonly code: string;
  readonly next: string;
  /** Whether the request was wrong, or the machine. */
  readonly fault: "input" | "environment";

  constructor(fault: AutoloopError["fault"], code: string, message: string, next: string) {
    super(message);
    this.fault = fault;
    this.code = code;
    this.next = next;
  }
}

export const badInput = (code: string, message: string, next: string) =>
  new AutoloopError("input", code, message, next);

export const brokenEnvironment = (code: string, message: string, next: string) =>
  new AutoloopError("environment", code, message, next);

/** Gives whatever was thrown a cause and a next step. */
export function explain(error: unknown): AutoloopError {
  // Each file of the bundle has its own copy of the class.
  if (error instanceof Error && error.name === "AutoloopError") return error as AutoloopError;
  const message = error instanceof Error ? error.message : String(error);
  const resume = "then run the command again, or `autoloop resume` if a run had started";
  if (/ENOSPC|EDQUOT|EFBIG|disk is full|No space left|disk I\/O error/i.test(message)) {
    return brokenEnvironment("disk_full", `The disk is full or failing (${message}).`, `Free some space, ${resume}.`);
  }
  if (/EACCES|EPERM|EROFS|ENOTDIR|EEXIST|readonly database|unable to open database/.test(message)) {
    const next = `Fix that path or its permissions (AUTOLOOP_HOME moves autoloop's own files), ${resume}.`;
    return brokenEnvironment("not_writable", `A file cannot be used (${message}).`, next);
  }
  if (/not a database|malformed/.test(message)) {
    const next = "Restore journal.db in AUTOLOOP_HOME from a backup, or move it aside to start a new one.";
    return brokenEnvironment("journal_damaged", `The journal is damaged (${message}) and was left as it is.`, next);
  }
  return brokenEnvironment(
    "unexpected",
    `Unexpected error: ${message}.`,
    `Set AUTOLOOP_DEBUG=1 for details, ${resume}.`,
  );
}

/** Its cause and its next step, for one line of text. */
export function explained(error: unknown): string {
  const { message, next } = explain(error);
  return `${message} ${next}`;
}

export type ErrorData = Pick<AutoloopError, "fault" | "code" | "message" | "next">;

/** For another process, which makes an error of it again with `errorFrom`. */
export function errorData(error: unknown): ErrorData {
  const { fault, code, message, next } = explain(error);
  return { fault, code, message, next };
}

export const errorFrom = ({ fault, code, message, next }: ErrorData) => new AutoloopError(fault, code, message, next);

/** If `attempt` is refused, `reword` says where the cause was written. */
export function blaming<T>(reword: (error: ErrorData) => string, attempt: () => T): T {
  try {
    return attempt();
  } catch (error) {
    throw error instanceof AutoloopError ? errorFrom({ ...errorData(error), message: reword(error) }) : error;
  }
}
