/** Writing to a terminal or a pipe. */

import type { WatchOptions } from "../api/drive/options.js";
import { plural } from "../core/format.js";

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const ESCAPES_AND_CONTROLS = /\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Text from an agent, a file or a user, with nothing left in it that a terminal would obey. */
export const asText = (text: string) => text.replace(ESCAPES_AND_CONTROLS, "");

/** A reader that has gone, as with `| head` or a closed terminal, must not end a run. */
export function write(stream: NodeJS.WriteStream, text: string | Buffer): void {
  if (stream.listenerCount("error") === 0)
    stream.on("error", "fd" in stream && stream.fd === 1 ? onLostOutput : () => {});
  stream.write(text);
}

let isOutputLost = false;

/** As with `autoloop diff > work.patch`, which must not pass for a saved patch. */
function onLostOutput({ code }: NodeJS.ErrnoException): void {
  if (isOutputLost || (code !== "ENOSPC" && code !== "EDQUOT")) return;
  isOutputLost = true;
  warn("The output is not complete, as the disk is full.");
  process.once("exit", () => {
    process.exitCode ||= 2;
  });
}

/** Where progress goes: with --json, stdout is for the one value. */
export const screenFor = ({ json }: { json?: boolean }) => (json ? process.stderr : process.stdout);

export const print = (lines: string[]) => write(process.stdout, lines.map((line) => `${line}\n`).join(""));

export const warn = (message: string) => write(process.stderr, `autoloop: ${asText(message)}\n`);

export const printJson = (value: unknown) => print([JSON.stringify(value, null, 2)]);

/** Stored text: exact in a pipe, harmless on a terminal. */
export const printStored = (text: string, stream: NodeJS.WriteStream = process.stdout) =>
  write(stream, stream.isTTY ? asText(text) : text);

/** Prints `value` as JSON if asked to, else as `lines` tell it. */
export function report<T>(
  value: T,
  { json }: { json?: boolean },
  lines: (value: T, paint: Paint) => string[],
): undefined {
  if (json) printJson(value);
  else print(lines(value, painterFor(process.stdout)));
}

const STYLES = { plain: 0, bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

export type Style = keyof typeof STYLES;

/** Makes text safe, and colours it where colour is wanted. */
export type Paint = (style: Style, text: string) => string;

const ASCII: Record<string, string> = { "✓": "+", "✗": "x" };
const wanted = { colour: true, symbols: true };

/** Holds for all that is painted from now on. It only ever takes away. */
export function restyle(flags: { plain?: boolean; "no-color"?: boolean; "no-emoji"?: boolean }): void {
  wanted.colour &&= !flags.plain && !flags["no-color"];
  wanted.symbols &&= !flags["no-emoji"];
}

export function painterFor(stream: NodeJS.WriteStream): Paint {
  const colours = wanted.colour && stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  return (style, given) => {
    const text = asText(wanted.symbols ? given : given.replace(/[✓✗]/g, (mark) => ASCII[mark] ?? mark));
    return colours && style !== "plain" ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text;
  };
}

/** Options for an operation that drives no run, and so has nothing else to tell. */
export const showWarnings: WatchOptions = { onEvent: (event) => event.type === "warning" && warn(event.message) };

/** On stderr, where it cannot be taken for a row. */
export const sayCut = (shown: number, noun: string) =>
  warn(`This shows only the latest ${plural(shown, noun)}. --limit N shows more.`);
