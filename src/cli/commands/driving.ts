import { demo } from "../../api/demo.js";
import { answer, resume, run } from "../../api/run.js";
import { wholeNumber } from "../arguments.js";
import { inForeground } from "../foreground.js";
import { optionsOf, readText } from "../inputs.js";
import { write } from "../output.js";
import type { Handler } from "../table.js";

export const runCommand: Handler = async (words, flags) => {
  const goal = await readText(words);
  return inForeground(flags, (watch) => run(goal, { ...optionsOf(flags), ...watch }));
};

export const resumeCommand: Handler = ([runId], flags) =>
  inForeground(flags, (watch) => resume(runId, { ...optionsOf(flags), ...watch }));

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
