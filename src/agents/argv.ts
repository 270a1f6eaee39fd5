/** A rule's `command`: an argument list, which no shell ever reads. */

import { stripVTControlCharacters } from "node:util";
import type { Failure } from "../core/round.js";
import type { Adapter, Exit, Launch } from "./adapter.js";
import { asArgument, command } from "./command.js";
import { failureOfExit, howItEnded } from "./failures.js";

const ERROR_CHARS = 300;

/** In one pass, so that nothing put in is read again. */
export function fillArguments(argv: string[], values: Record<string, string>): string[] {
  return argv.map((word) => word.replace(/\{(prompt|model|effort|cwd|context)\}/g, (all, name) => values[name] ?? all));
}

export const valuesFor = ({ model, tuning }: Launch["agent"], cwd: string) => ({
  model: model ?? "",
  effort: tuning?.effort ?? "",
  cwd,
});

export const argv: Adapter = {
  ...command,
  asScript: true,
  launch({ agent, dir, env }, prompt = "") {
    const values = { ...valuesFor(agent, dir), context: env.AGENT_AUTOLOOP_CONTEXT ?? "" };
    const [program = "", ...args] = fillArguments([agent.command, ...agent.args], {
      ...values,
      prompt: asArgument(prompt, env),
    });
    return { argv: [program, ...args] };
  },
  reader(request) {
    const reader = command.reader(request);
    return {
      ...reader,
      finish(exit) {
        reader.poll?.(() => "");
        const message = stripVTControlCharacters(exit.stdout).trim();
        return { failure: scriptFailure(exit, message), message, denials: [], unfinishedTasks: [] };
      },
    };
  },
};

export function scriptFailure(exit: Exit, message: string): Failure | null {
  if (exit.code === 0) return message ? null : { kind: "crashed", message: "The command printed nothing." };
  const said = (stripVTControlCharacters(exit.stderr).trim() || message).slice(-ERROR_CHARS).toWellFormed();
  // A 401 from some site that a script calls says nothing of the agent's own login.
  const { kind, resetsAt } = failureOfExit(exit, message);
  const isKnown = kind === "usage_limit" || exit.code === 126 || exit.code === 127;
  return {
    kind: isKnown ? kind : "crashed",
    resetsAt,
    message: `The command ${howItEnded(exit)}${said ? `: ${said}` : "."}`,
  };
}
