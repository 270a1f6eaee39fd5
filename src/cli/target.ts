import type { RunChoice } from "../api/runs/scope.js";
import { badInput } from "../host/errors.js";
import { isFolder } from "../host/files.js";
import type { Flags } from "./table.js";

/** Sorts words, in any order, into a folder, a run and at most `mostRounds` rounds. A run's id is never a number. */
export function targetOf(words: string[], flags: Flags, mostRounds = 0): { choice: RunChoice; rounds: number[] } {
  const kindOf = (word: string) =>
    /^\d{1,15}$/.test(word) ? "round" : word.includes("/") || isFolder(word) ? "dir" : "run";
  const { round = [], dir = [], run = [] } = Object.groupBy(words, kindOf);
  const runs = [flags.run ?? [], run].flat();
  const extra = round[mostRounds] ?? dir[1] ?? runs[1];
  if (extra !== undefined)
    throw badInput("bad_usage", `There is no use for "${extra}" here.`, "--help shows what this command takes.");
  return { choice: { cwd: dir[0], runId: runs[0] }, rounds: round.map(Number) };
}
