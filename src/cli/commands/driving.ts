import { createReadStream, statSync } from "node:fs";
import { demo } from "../../api/demo.js";
import type { ResumeOptions, RunOptions } from "../../api/options.js";
import { answer, resume, run } from "../../api/run.js";
import { badInput } from "../../host/errors.js";
import { wholeNumber } from "../arguments.js";
import { inForeground } from "../foreground.js";
import { write } from "../output.js";
import type { Flags, Handler } from "../table.js";

/** Above the longest goal in any script; the API states the limit. */
const MOST_GOAL_BYTES = 4 * 2 ** 20;

/** Flags are the SDK's options by another spelling, and the API checks their values. */
function optionsOf({ "agent-arg": agentArgs, ...flags }: Flags): RunOptions & ResumeOptions {
  const camel = (name: string) => name.replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase());
  return { agentArgs, ...Object.fromEntries(Object.entries(flags).map(([name, value]) => [camel(name), value])) };
}

async function readGoal(words: string[]): Promise<string> {
  const text = words.join(" ");
  const file = text.startsWith("@") && words.length === 1 ? text.slice(1) : null;
  const isFile = file !== null && file.length < 1_000 && statSync(file, { throwIfNoEntry: false })?.isFile();
  if (file && !isFile && !/\s/.test(file)) throw badInput("no_file", `There is no file ${file}.`, "Check the path.");
  if (text !== "-" && !isFile) return text;
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of file ? createReadStream(file) : process.stdin) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MOST_GOAL_BYTES) break;
  }
  return new TextDecoder().decode(Buffer.concat(chunks)).replaceAll("\r\n", "\n");
}

export const runCommand: Handler = async (words, flags) => {
  const goal = await readGoal(words);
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
