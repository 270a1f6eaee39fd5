import { runInNewContext } from "node:vm";
import { orElse } from "./files.js";

/**
 * Whether a user's regular expression, such as `(\w+\.?)+done`, would take years over a name of ordinary length.
 * It is tried on runs of each character that it names, with an end that makes it go back.
 */
export function isSlowPattern(source: string, test: (name: string) => boolean): boolean {
  const pieces = new Set(["a", "A", "1", "a.", ...(source.match(/[\w.-]/g) ?? []), ...(source.match(/\w+/g) ?? [])]);
  function tryAll(): boolean {
    const opening = /^[\w.\\-]*/.exec(source)?.[0].replaceAll("\\", "") ?? "";
    for (const piece of pieces) test(`${opening}${piece.repeat(48)}\n`);
    return true;
  }
  const before = process.cpuUsage();
  const finished = orElse(false, () => runInNewContext("tryAll()", { tryAll }, { timeout: 1_000 }));
  // The time may also have run out on a machine that was busy or asleep.
  return !finished && process.cpuUsage(before).user > 20_000;
}
