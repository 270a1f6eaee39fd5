import { demo } from "../../api/demo.js";
import type { WatchOptions } from "../../api/options.js";
import { answer, mergeWorktree, resume, run } from "../../api/run.js";
import type { RunSummary } from "../../api/summary.js";
import { wholeNumber } from "../arguments.js";
import { inForeground } from "../foreground.js";
import { optionsOf } from "../inputs.js";
import { write } from "../output.js";
import { type RunLine, readChainLine, readRunLine } from "../run-line.js";
import type { Flags, Handler } from "../table.js";

export const runCommand: Handler = async (words, flags) => start(await readRunLine(words, flags), flags);

export const chainRunCommand: Handler = async (words, flags) => start(await readChainLine(words, flags), flags);

async function start(line: RunLine, flags: Flags) {
  if (flags["dry-run"]) return (await import("../dry-run.js")).showDryRun(line, flags);
  const { kind, name, goal, options } = line;
  if (kind === "goal") return watched(flags, (watch) => run(goal ?? "", { ...options, ...watch }));
  const { runChain, runPreset } = await import("../../api/preset-run.js");
  return watched(flags, (watch) => (kind === "chain" ? runChain : runPreset)(name, goal, { ...options, ...watch }));
}

export const resumeCommand: Handler = ([runId], flags) =>
  watched(flags, (watch) => resume(runId, { ...optionsOf(flags), ...watch }));

async function watched(flags: Flags, drive: (watch: WatchOptions) => Promise<RunSummary>) {
  const { events } = flags;
  return inForeground(
    flags,
    drive,
    events === undefined ? undefined : await (await import("../../api/events-file.js")).eventsFile(events),
  );
}

export const mergeCommand: Handler = ([runId = ""], flags) =>
  inForeground(flags, (watch) => mergeWorktree(runId, { ...optionsOf(flags), ...watch }));

export const answerCommand: Handler = ([card = "", choice], flags) => {
  const id = wholeNumber(card, "CARD");
  const inWords = choice !== undefined && !/^\d+$/.test(choice) && flags.text === undefined;
  const reply = inWords
    ? { text: choice }
    : { option: choice === undefined ? undefined : wholeNumber(choice, "N"), text: flags.text };
  return inForeground(flags, (watch) => answer(id, reply, watch));
};

export const demoCommand: Handler = (_, flags) => {
  const intro =
    "The engine here is real. The agent is scripted, and calls no model: it lies, then cheats, then does the work.";
  write(flags.json ? process.stderr : process.stdout, `${intro}\n\n`);
  return inForeground(flags, demo);
};
