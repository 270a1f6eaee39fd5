import { diff } from "../../api/runs/history.js";
import { optionalNumber } from "../numbers.js";
import { printJson, printStored, report, type Style, write } from "../output.js";
import type { Handler } from "../table.js";

const DIFF_STYLES: Record<string, Style> = { "+": "green", "-": "red", "@": "cyan", d: "bold" };

/** A run's id is never a number, so the two may come in either order. */
function runAndRound(words: string[]): { runId?: string; round?: number } {
  const [runId, extra] = words.filter((word) => !/^\d+$/.test(word));
  const round = extra ?? words.find((word) => word !== runId);
  return { runId, round: optionalNumber(round, "ROUND") };
}

export const diffCommand: Handler = async (words, flags) => {
  const changes = await diff(runAndRound(words));
  if (flags.json) printJson(changes);
  else if (changes.patch === "") write(process.stderr, "No changes.\n");
  else if (!process.stdout.isTTY) printStored(changes.patch);
  else {
    const lines = changes.patch.trimEnd().split("\n");
    report(lines, flags, (_, paint) => lines.map((line) => paint(DIFF_STYLES[line.charAt(0)] ?? "plain", line)));
  }
};
