import { basename } from "node:path";
import type { ResumedMode } from "../core/sandbox.js";
import type { AgentSpec } from "../core/spec.js";
import { badInput, brokenEnvironment } from "../host/errors.js";
import { findProgram } from "../host/path.js";
import { didYouMean } from "../host/suggest.js";
import { ACP, acpProgram, namesAcp } from "./acp-programs.js";
import { bypassesPermissions } from "./bypass.js";
import { AGENT_NAMES } from "./names.js";
import { sandboxOf, splitSandbox } from "./sandbox.js";
import { adapterOf } from "./table.js";

export type AgentChoice = {
  /** An adapter's name, a path to its program, or a shell command. By default, the first installed. */
  agent?: string;
  agentArgs?: string[];
  model?: string;
  sandbox?: ResumedMode;
  trustAllTools?: boolean;
  /** The row of the agent table, for a program whose name does not say. */
  adapter?: string;
  acp?: AgentSpec["acp"] & { provider?: string; profile?: string };
} & Pick<AgentSpec, "promptAsArgument" | "withoutTools" | "tuning">;

/** The row that runs any shell line. */
export const SHELL = "command";
const NAMES: readonly string[] = AGENT_NAMES;

export const isOneWord = (command: string) => /^[^\s"'$;|&<>()=`~]+$/.test(command);

/** The row that a program's name stands for. */
export function adapterNamed(program: string): string {
  if (namesAcp(program)) return ACP;
  const name = basename(program).replace(/^claude-sdk$/, "claude");
  return NAMES.includes(name) ? name : SHELL;
}

/** A goal's settings have no `kind`, so there it is the arguments that ask for ACP. */
function rowOf(agent: string, args: string[]): string {
  if (namesAcp(agent)) return ACP;
  if (!isOneWord(agent)) return SHELL;
  return args[0] === ACP || args.includes("--acp") ? ACP : adapterNamed(agent);
}

/** What resolves to `agent` again. */
export const choiceOf = ({ name, command, args, model, billing, ...rest }: AgentSpec): AgentChoice => ({
  ...{ adapter: name, agent: command, agentArgs: args, model: model ?? undefined },
  ...splitSandbox(adapterOf(name), rest),
});

export function resolveAgent(choice: AgentChoice, dir: string, env: NodeJS.ProcessEnv): AgentSpec {
  const given = choice.agent?.trim().replace(/^claude-sdk$/, "claude") ?? firstInstalled(env, choice.model);
  if (given === "")
    throw badInput("unknown_agent", "The agent is empty.", `Use one of ${NAMES.join(", ")}, or a shell command.`);
  const { agentArgs = [], promptAsArgument, withoutTools, tuning } = choice;
  const name = choice.adapter ?? rowOf(given, agentArgs);
  const { provider, profile, ...acp } = choice.acp ?? {};
  const { command, args } =
    name === ACP ? acpProgram(given, agentArgs, { provider, profile }) : { command: given, args: agentArgs };
  const adapter = adapterOf(name);
  if (!onFleet(env).includes(name)) {
    if (adapter.builtIn) adapter.builtIn.require(env, choice.model);
    else if (isOneWord(command) || name !== SHELL) requireProgram({ name, command }, dir, env);
  }

  const sandboxing = sandboxOf(adapter, choice.sandbox, env);
  if (choice.model && name === SHELL) {
    throw badInput(
      "model_not_supported",
      "--model cannot be passed to a shell command.",
      "Put it in the command itself.",
    );
  }
  const bypass = choice.trustAllTools && choice.sandbox !== "on" && adapter.bypassFlag;
  return {
    name,
    command,
    args: bypass && !args.includes(bypass) && !bypassesPermissions({ command, args }) ? [...args, bypass] : args,
    model: choice.model ?? null,
    ...(promptAsArgument && name === SHELL && { promptAsArgument }),
    ...(withoutTools?.length && adapter.can.dropTools && { withoutTools }),
    ...(tuning && { tuning }),
    ...(name === ACP && (acp.mode || acp.wary) && { acp }),
    ...sandboxing,
    billing: adapter.billing(env, dir),
  };
}

const isInstalled = (name: string, env: NodeJS.ProcessEnv, model?: string) =>
  adapterOf(name).builtIn?.isUsable(env, model) ?? findProgram(name, env);

/** The rows of the agent table that this machine can start. Whether it has an ACP agent shows only once one is named. */
export const installedAgents = (env: NodeJS.ProcessEnv) => [
  ...new Set([...NAMES.filter((name) => isInstalled(name, env)), ACP, SHELL]),
];

/** A plan that runs on workers lists their agents in this variable, as its own machine needs none. */
export const FLEET_AGENTS = "AUTOLOOP_FLEET_AGENTS";

const onFleet = (env: NodeJS.ProcessEnv) => env[FLEET_AGENTS]?.split(",") ?? [];

function firstInstalled(env: NodeJS.ProcessEnv, model: string | undefined): string {
  const name =
    NAMES.find((candidate) => candidate !== ACP && onFleet(env).includes(candidate)) ??
    NAMES.find((candidate) => isInstalled(candidate, env, model));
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
  if (command.includes("/")) throw notAProgram(command);
  if (name !== SHELL)
    throw brokenEnvironment("agent_missing", `${command} is not on PATH.`, adapterOf(name).advice.install);
  const next = didYouMean(command, NAMES, `Use one of ${NAMES.join(", ")}, or a shell command.`);
  throw badInput("unknown_agent", `Unknown agent "${command}": it is neither an adapter nor a program on PATH.`, next);
}

export function notAProgram(command: string) {
  const next = "Check the path, and that the file is executable.";
  return brokenEnvironment("agent_missing", `The agent ${command} is not a program that can be run.`, next);
}
