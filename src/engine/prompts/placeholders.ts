import { presetOf } from "../../core/spec.js";
import { packageFile } from "../../host/package.js";
import { withWords } from "../../host/shell.js";
import type { Run } from "../run.js";

const PLACEHOLDER = /\{\{(STATE_DIR|TOOL_PATH|PRESET_DIR)\}\}/g;

function pathOf(run: Run, name: string): string {
  if (name === "STATE_DIR") return run.notes();
  return name === "TOOL_PATH" ? packageFile("bin", "autoloop") : (run.preset?.dir ?? run.state.spec.dir);
}

export const fillText = (run: Run, text: string) => text.replace(PLACEHOLDER, (_, name) => pathOf(run, name));

export function fillCommand(run: Run, command: string): string {
  if (!presetOf(run.state.spec) && run.state.spec.workflow.kind !== "chain") return command;
  return withWords(command, PLACEHOLDER, (name) => pathOf(run, name));
}

/** For text that quotes the run's check: an agent must be able to run what it reads. */
export const withCheckFilled = (run: Run, text: string) =>
  (run.state.spec.check?.commands ?? []).reduce(
    (filled, command) =>
      command.includes("{{") ? filled.replaceAll(command, () => fillCommand(run, command)) : filled,
    text,
  );
