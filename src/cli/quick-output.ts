/** Output for a command that scripts poll: setting up process.stdout would be a tenth of its time. */
import { fstatSync, writeSync } from "node:fs";
import { orElse } from "../host/files.js";
import { type Paint, painterFor, report, write } from "./output.js";

const PIPED_COLUMNS = 160;

const mayBeTerminal = () => orElse(true, () => fstatSync(1).isCharacterDevice());

export const screenWidth = () => (mayBeTerminal() && process.stdout.columns) || PIPED_COLUMNS;

/** As `report`, for what is a command's only output. */
export function reportQuickly<T>(
  value: T,
  flags: { json?: boolean },
  lines: (value: T, paint: Paint) => string[],
): undefined {
  if (mayBeTerminal()) return report(value, flags, lines);
  const plain = painterFor({ isTTY: false } as NodeJS.WriteStream);
  const bytes = Buffer.from(`${flags.json ? JSON.stringify(value, null, 2) : lines(value, plain).join("\n")}\n`);
  const written = orElse(0, () => writeSync(1, bytes));
  // A pipe that does not block takes only what it has room for.
  if (written < bytes.length) write(process.stdout, bytes.subarray(written));
}
