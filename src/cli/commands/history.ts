import { diff, events, transcript } from "../../api/history.js";
import type { RunEvent } from "../../core/events.js";
import { oneLine } from "../../core/format.js";
import { badInput } from "../../host/errors.js";
import { didYouMean } from "../../host/suggest.js";
import { wholeNumber } from "../arguments.js";
import { type Paint, printJson, printStored, report, type Style, write } from "../output.js";
import type { Handler } from "../table.js";
import { clockTime } from "../words.js";

const ARTIFACTS = ["prompt", "output", "journal"];
const DIFF_STYLES: Record<string, Style> = { "+": "green", "-": "red", "@": "cyan", d: "bold" };

/** A run's id is never a number, so the two may come in either order. */
function runAndRound(words: string[]): { runId?: string; round?: number } {
  const [runId, extra] = words.filter((word) => !/^\d+$/.test(word));
  const round = extra ?? words.find((word) => word !== runId);
  return { runId, round: round === undefined ? undefined : wholeNumber(round, "ROUND") };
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

export const inspectCommand: Handler = async ([artifact = "", ...words], flags) => {
  if (!ARTIFACTS.includes(artifact)) {
    const next = didYouMean(artifact, ARTIFACTS, `Use one of: ${ARTIFACTS.join(", ")}.`);
    throw badInput("unknown_artifact", `There is no "${artifact}" to inspect.`, next);
  }
  const { runId = flags.run, round } = runAndRound(words);
  if (artifact === "journal") {
    if (round !== undefined || flags.role)
      throw badInput("bad_usage", "The journal is a whole run's.", "Leave out the round and --role.");
    return report(await events({ runId }), flags, (all, paint) => all.map((event) => eventLine(event, paint)));
  }
  const { prompt, stdout, stderr, ...which } = await transcript({ runId, round, role: flags.role });
  if (flags.json) printJson(artifact === "prompt" ? { ...which, prompt } : { ...which, stdout, stderr });
  else if (artifact === "prompt") printStored(`${prompt}\n`);
  else {
    printStored(stdout);
    printStored(stderr, process.stderr);
  }
};

function eventLine({ seq, at, type, runId, ...data }: RunEvent, paint: Paint): string {
  const when = paint("dim", `${String(seq).padStart(4)} ${clockTime(at)}`);
  return `${when} ${paint("bold", type.padEnd(17))} ${paint("plain", oneLine(JSON.stringify(data), 240))}`;
}
