import { demo } from "../../api/drive/demo.js";
import { run } from "../../api/drive/goal.js";
import { mergeWorktree } from "../../api/drive/merge.js";
import type { WatchOptions } from "../../api/drive/options.js";
import { resume } from "../../api/drive/resume.js";
import type { RunSummary } from "../../api/runs/summary.js";
import { readEditedOrEmpty } from "../../host/edited.js";
import { badInput } from "../../host/errors.js";
import { orElse } from "../../host/files.js";
import { shellQuote } from "../../host/shell.js";
import { rulesPath } from "../../hub/config.js";
import { inForeground } from "../foreground.js";
import { optionsOf } from "../inputs.js";
import { screenFor, write } from "../output.js";
import { type RunLine, readChainLine, readRunLine } from "../run-line.js";
import type { Flags, Handler } from "../table.js";

export const runCommand: Handler = async (words, flags) => {
  const line = await readRunLine(words, flags);
  if (line.kind === "goal") refuseIfRule("run", words.join(" "), " To make a goal of those words, put -- before them.");
  return start(line, flags);
};

/** Agent Autoloop's `run` and `resume` take a rule, whose name must not be paid for as a goal. A faulty file counts too. */
function refuseIfRule(command: string, name: string, otherwise = ""): void {
  const written = () => JSON.parse(readEditedOrEmpty(rulesPath(process.env))).rules as { name: string }[];
  if (!orElse(false, () => written().some((rule) => rule.name === name))) return;
  const next = `Use \`autoloop rules ${command} ${shellQuote(name)}\`.${otherwise}`;
  throw badInput("is_a_rule", `"${name}" is a rule of the hub.`, next);
}

export const chainRunCommand: Handler = async (words, flags) => start(await readChainLine(words, flags), flags);

async function start(line: RunLine, flags: Flags) {
  if (flags["dry-run"]) return (await import("../screens/dry-run.js")).showDryRun(line, flags);
  const { kind, name, goal, options } = line;
  if (kind === "goal") return watched(flags, (watch) => run(goal ?? "", { ...options, ...watch }));
  const { runChain, runPreset } = await import("../../api/drive/preset-run.js");
  return watched(flags, (watch) => (kind === "chain" ? runChain : runPreset)(name, goal, { ...options, ...watch }));
}

export const resumeCommand: Handler = ([runId], flags) => {
  if (runId) refuseIfRule("resume", runId);
  return watched(flags, (watch) => resume(runId, { ...optionsOf(flags), ...watch }));
};

async function watched(flags: Flags, drive: (watch: WatchOptions) => Promise<RunSummary>) {
  const { events } = flags;
  return inForeground(
    flags,
    drive,
    events === undefined ? undefined : await (await import("../../api/drive/events-file.js")).eventsFile(events),
  );
}

export const mergeCommand: Handler = ([runId = ""], flags) =>
  inForeground(flags, (watch) => mergeWorktree(runId, { ...optionsOf(flags), ...watch }));

export const demoCommand: Handler = (_, flags) => {
  const intro =
    "The engine here is real. The agent is scripted, and calls no model: it lies, then cheats, then does the work.";
  write(screenFor(flags), `${intro}\n\n`);
  return inForeground(flags, demo);
};
