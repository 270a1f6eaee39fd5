/** Numbers on a command line. */

import { badInput } from "../host/errors.js";
import type { Flags } from "./table.js";

export const isNumber = (word: string) => /^#?\d{1,15}$/.test(word);

export function wholeNumber(word: string, what: string): number {
  if (isNumber(word)) return Number(word.replace("#", ""));
  throw badInput("bad_value", `${what} cannot be "${word}".`, "Give a whole number.");
}

export const optionalNumber = (word: string | undefined, what: string) =>
  word === undefined ? undefined : wholeNumber(word, what);

const LAST_PORT = 65_535;

export function portOf(flag: string | undefined): number | undefined {
  const port = optionalNumber(flag, "--port");
  if (port && port > LAST_PORT) throw badInput("bad_value", `--port cannot be ${port}.`, `Give 0 to ${LAST_PORT}.`);
  return port;
}

export const limitOf = ({ limit }: Flags) => optionalNumber(limit, "--limit");
