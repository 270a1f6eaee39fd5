import { basename } from "node:path";
import type { AgentSpec } from "../core/spec.js";
import { badInput, brokenEnvironment } from "../host/errors.js";
import { findProgram } from "../host/path.js";
import { didYouMean } from "../host/suggest.js";
import { adapterOf, adapters } from "./table.js";

export type AgentChoice = {
  /** An adapter's name, a path to its program, or a shell command. By default, the first installed. */
  agent?: string;
  agentArgs?: string[];
  model?: string;
  sandbox?: "auto" | "on" | "off";
};

/** The row that runs any shell line. */
const SHELL = "command";
const NAMES = Object.keys(adapters).filter((name) => name !== SHELL);

export function resolveAgent(choice: AgentChoice, dir: string, env: NodeJS.ProcessEnv): AgentSpec {
  const command = choice.agent?.trim() ?? firstInstalled(env);
  if (command === "")
    throw badInput("unknown_agent", "The agent is empty.", `Use one of ${NAMES.join(", ")}, or a shell command.`);
  const isOneWord = /^[^\s"'$;|&<>()=`~]+$/.test(command);
  const name = isOneWord && NAMES.includes(basename(command)) ? basename(command) : SHELL;
  if (isOneWord) requireProgram({ name, command }, dir, env);

  const adapter = adapterOf(name);
  if (choice.sandbox === "on" && !adapter.can.sandbox) {
    const confined = NAMES.filter((other) => adapterOf(other).can.sandbox).join(" or ");
    const next = `Use --agent ${confined}, or run autoloop in a container.`;
    throw brokenEnvironment("no_sandbox", `--sandbox on was asked for, but "${command}" has no sandbox.`, next);
  }
  if (choice.model && name === SHELL) {
    throw badInput(
      "model_not_supported",
      "--model cannot be passed to a shell command.",
      "Put it in the command itself.",
    );
  }
  return {
    name,
    command,
    args: choice.agentArgs ?? [],
    model: choice.model ?? null,
    sandboxed: adapter.can.sandbox && choice.sandbox !== "off",
    billing: adapter.billing(env, dir),
  };
}

function firstInstalled(env: NodeJS.ProcessEnv): string {
  const name = NAMES.find((candidate) => findProgram(candidate, env));
  if (name) return name;
  const next = 'Install one, pass --agent "a shell command", or try `autoloop demo`.';
  throw brokenEnvironment(
    "agent_missing",
    `No coding agent is installed: none of ${NAMES.join(", ")} is on PATH.`,
    next,
  );
}

function requireProgram({ name, command }: Pick<AgentSpec, "name" | "command">, dir: string, env: NodeJS.ProcessEnv) {
  if (findProgram(command, env, dir)) return;
  if (command.includes("/")) {
    const next = "Check the path, and that the file is executable.";
    throw brokenEnvironment("agent_missing", `The agent ${command} is not a program that can be run.`, next);
  }
  if (name !== SHELL)
    throw brokenEnvironment("agent_missing", `${name} is not on PATH.`, adapterOf(name).advice.install);
  const next = didYouMean(command, NAMES, `Use one of ${NAMES.join(", ")}, or a shell command.`);
  throw badInput("unknown_agent", `Unknown agent "${command}": it is neither an adapter nor a program on PATH.`, next);
}
