/**
 * Says what an error means. The less a text can be trusted to come from the CLI itself, the more it has to look like
 * a CLI's error, because honest agents write about rate limits and their tests print 401.
 */
import { stripVTControlCharacters } from "node:util";
import type { Failure, FailureKind } from "../core/round.js";
import type { Exit } from "./adapter.js";
import { resetTime } from "./reset-time.js";

const MAX_MESSAGE_CHARS = 2000;
const MAX_NOTICE_CHARS = 500;
const LAST_LINES = 8;

const anyOf = (...wordings: RegExp[]) => new RegExp(wordings.map((wording) => wording.source).join("|"), "i");
/** A number counts as an HTTP status only where one would stand. */
const httpStatus = (codes: string) =>
  new RegExp(String.raw`(?:^|\b(?:status|error|http|code|rejected)[":( ]+)(?:${codes})(?![\w.:-]\d|\w)`);

/** The first match wins, so a specific cause comes before the HTTP status that carries it. */
const WORDINGS: [FailureKind, RegExp][] = [
  ["session_lost", /no (?:conversation found with session|rollout found for thread|session found matching)/i],
  [
    "credit",
    anyOf(
      /credit balance is too low|insufficient[_ ](?:quota|credits?|balance)|quota exceeded\. check your plan/,
      /exceeded your current quota|(?:you['’]re )?out of (?:usage credits|extra usage)|spend limit/,
      httpStatus("402"),
    ),
  ],
  [
    "usage_limit",
    anyOf(
      /(?:you['’]ve|you have) (?:hit|reached) your (?!rate )[\w' -]{0,40}limit/,
      /(?:usage|\d-hour|session|weekly)[_ ]limit[_ ](?:has been )?(?:reached|exceeded)/,
    ),
  ],
  ["overflow", /(?:prompt|input) is too long|context[_ ](?:window|length)|request_too_large/i],
  [
    "login",
    anyOf(
      /not logged in|please run \/login|(?:invalid|incorrect|no) (?:x-)?api[ -]key|missing environment variable/,
      /authentication[_ ](?:error|failed|required)|unauthorized|(?:log|sign) in again/,
      /(?:oauth |access |refresh )?(?:token|login) (?:has |is |was )?(?:expired|revoked)/,
      httpStatus("401"),
    ),
  ],
  [
    "refused",
    anyOf(
      /(?:unknown|unrecognized|unexpected|invalid) (?:option|flag|argument|model)|invalid value '.*' for '-/,
      /option '.*' argument|cannot be used (?:with|multiple times)|^.*root\/sudo privileges|error loading config/,
      /issue with the selected model|model_not_found|model\b.{0,80}(?:not found|does not exist|not supported)/,
      httpStatus("403|404"),
    ),
  ],
  [
    "outage",
    anyOf(
      /overloaded|at capacity|high demand|too many requests|rate[_ ]limit(?:ed|_error|[_ ](?:exceeded|reached))/,
      /internal server error|bad gateway|service unavailable|stream disconnected|error sending request/,
      /(?:connection|network) (?:error|failed|refused|reset)|unable to connect|waiting for network|request timed out/,
      /fetch failed|socket hang up|^terminated$|\bE(?:CONNRESET|CONNREFUSED|TIMEDOUT|NOTFOUND|AI_AGAIN)\b/,
      httpStatus(String.raw`408|429|5\d\d`),
    ),
  ],
];

/** How the known CLIs word a failure when that is all they print. Case and punctuation keep prose out. */
const NOTICE = new RegExp(
  `^(?:${[
    /(?:You['’]ve|You have) hit your [\w ]{0,30}limit|You['’]re out of (?:usage credits|extra usage)/,
    /(?:Claude (?:AI )?usage|Usage|\d-hour|Session|(?:Opus w|Sonnet w|W)eekly) limit reached/,
    /Not logged in|Invalid API key|Credit balance is too low|Prompt is too long/,
  ]
    .map((wording) => wording.source)
    .join("|")})(?:\\.?$|\\|\\d| [·∙•(-]|[.,] (?:Your limit|Upgrade|Visit|To get|Please|[Tt]ry again|[Rr]esets))` +
    String.raw`|^API Error: (?:\d{3}(?:$| [^a-z]| status code)|Re(?:quest|peated) |Connection error|Unable to connect|Overloaded)`,
);

const ERROR_LINE = /^(?:\S+:? )?\[?(?:[\w.]*error|fatal)\b|^\{.*"error"/i;
const TEST_OUTPUT = /\b(?:assert\w*|expected|not ok|tests?|specs?|passed|passing|failing)\b|[✓✔✕✖✗●]/i;
const TEST_VERDICT = /^(?:--- )?FAIL/m;

/** For text from a CLI's own error channel. What is not recognised is `crashed`. */
export function classify(error: string, now: number): Failure {
  const message = stripVTControlCharacters(error.slice(0, MAX_MESSAGE_CHARS)).trim();
  const kind = WORDINGS.find(([, wording]) => wording.test(message))?.[0] ?? "crashed";
  const resetsAt = kind === "usage_limit" || kind === "credit" ? resetTime(message, now) : undefined;
  // Credit that comes back by itself is a usage limit.
  return resetsAt === undefined ? { kind, message } : { kind: "usage_limit", message, resetsAt };
}

/** For output that was passed off as a success: a failure only when all of it is a known notice. */
export function noticeIn(output: string, now: number): Failure | null {
  if (output.length > MAX_NOTICE_CHARS) return null;
  const [first = "", ...rest] = output.trim().split(/\s*\n\s*/);
  const onlyHintsFollow = rest.every((line) => /^(?:\/[a-z]|Please run|Try again|Resets)/.test(line));
  return NOTICE.test(first) && onlyHintsFollow ? classify(output, now) : null;
}

export const TOKEN_LIMIT: Failure = { kind: "overflow", message: "The model reached its token limit." };

export const howItEnded = ({ code }: Exit) => (code === null ? "was ended by a signal" : `exited with code ${code}`);

/** For a process that failed without a structured error. `stdout` is whatever it printed there as plain text. */
export function failureOfExit(exit: Exit, stdout: string): Failure {
  const stderr = lastLines(exit.stderr);
  const shortStdout = stdout.length <= MAX_NOTICE_CHARS ? lastLines(stdout) : "";
  const message = stderr || lastLines(stdout) || `The agent ${howItEnded(exit)} and gave no result.`;
  // The shell's codes for a program that is missing or cannot be run.
  if (exit.code === 126 || exit.code === 127) return { kind: "refused", message };
  return errorAmong(stderr, exit.now) ?? errorAmong(shortStdout, exit.now) ?? { kind: "crashed", message };
}

function lastLines(output: string): string {
  const lines = stripVTControlCharacters(output.slice(-4 * MAX_MESSAGE_CHARS)).split("\n");
  const telling = lines.filter((line) => line.trim() && !/^\s+at /.test(line));
  return telling.slice(-LAST_LINES).join("\n").slice(-MAX_MESSAGE_CHARS).trim();
}

function errorAmong(output: string, now: number): Failure | undefined {
  const lines = output.split("\n").map((line) => line.trim());
  // Paths and addresses often hold the word "test".
  const fromTests = TEST_OUTPUT.test(output.replace(/\S*\/\S*/g, "")) || TEST_VERDICT.test(output);
  const suspects = fromTests
    ? lines.slice(-1).filter((line) => NOTICE.test(line))
    : lines.filter((line) => NOTICE.test(line) || opensWithError(line));
  return suspects.map((line) => classify(line, now)).findLast((failure) => failure.kind !== "crashed");
}

function opensWithError(line: string): boolean {
  const opening = line.replace(/^(?:your|\d{3}) /i, "");
  return ERROR_LINE.test(opening) || WORDINGS.some(([, wording]) => opening.search(wording) === 0);
}
