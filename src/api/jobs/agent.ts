/** From a rule's agent to one that the engine can start. What is missing is found here, before there is a run. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fillArguments, valuesFor } from "../../agents/argv.js";
import { resolveAgent, SHELL } from "../../agents/resolve.js";
import { sandboxOf } from "../../agents/sandbox.js";
import { adapterOf, adapters } from "../../agents/table.js";
import type { SandboxMode } from "../../core/sandbox.js";
import type { AgentSpec } from "../../core/spec.js";
import { badInput, brokenEnvironment } from "../../host/errors.js";
import { packageFile } from "../../host/package.js";
import { findProgram } from "../../host/path.js";
import { findSandbox } from "../../host/sandbox/system.js";
import { hubFolder } from "../../hub/config.js";
import type { HubAgent } from "../../hub/rules/rules.js";
import type { Place } from "../drive/options.js";

const NOT_YET = ["dsh", "zcode"];
/** They would move Claude out of the folder that the rule names. */
const WORKTREE_TOOLS = ["EnterWorktree", "ExitWorktree"];

const OF_THE_HUB = /^(?:AGENT_AUTOLOOP_|AUTOLOOP_SECRET_|CLAUDECODE$)/;
const OF_AGENT_CLIS = /^(?:CLAUDE_CODE_|CODEX_(?!HOME$))/;

/** A built-in adapter keeps its CLI's variables, since its login may be one of them. So does `deliver`, for its reviewer. */
export function envFor({ use, command }: HubAgent, { env, home }: Place): Place["env"] {
  const delivers = use === "delivery" || (command?.[0] === "autoloop" && command[1] === "deliver");
  const keepsLogin = delivers || (use !== SHELL && Object.hasOwn(adapters, use));
  const kept = Object.entries(env).filter(
    ([name]) => !OF_THE_HUB.test(name) && (keepsLogin || !OF_AGENT_CLIS.test(name)),
  );
  return { ...Object.fromEntries(kept), AUTOLOOP_HOME: home, AGENT_AUTOLOOP_HOME: hubFolder(env) };
}

export type JobPlace = Place & { isFedFromOutside?: boolean; sandbox?: SandboxMode };

/** Our own scripts keep the books, and run nothing of an event's or an agent's. */
const isOurs = ({ use, command }: HubAgent) => use === "delivery" || (use === SHELL && command?.[0] === "autoloop");

/** Whatever works on events from outside this machine is confined, a command too, wherever that can be done. */
function sandboxModeOf(agent: HubAgent, { env, isFedFromOutside, sandbox = "auto" }: JobPlace): SandboxMode {
  if (sandbox !== "auto") return sandbox;
  if (agent.access === "full" || isOurs(agent)) return "off";
  return isFedFromOutside && findSandbox(env).system ? "on" : "auto";
}

export function agentFor(agent: HubAgent, place: JobPlace): AgentSpec {
  const { dir, env, home } = place;
  const sandbox = sandboxModeOf(agent, place);
  const { id, use, model, effort, tier, access, program } = agent;
  const tuning = { access, effort, tier, program };
  const given = agent.command ?? [];
  const plain = (name: string, command: string, args: string[]): AgentSpec => ({
    ...{ name, command, args, model, tuning },
    ...sandboxOf(adapterOf(name), sandbox, env),
    billing: adapterOf(name).billing(env, dir),
  });
  const mustExist = (name: string, next: string) => {
    if (findProgram(name, env, dir)) return;
    const where = name.includes("/")
      ? `which is not an executable file, seen from ${dir}`
      : `which is not on the hub's PATH (${env.PATH ?? ""})`;
    throw brokenEnvironment("agent_missing", `The agent ${id} runs ${name}, ${where}.`, next);
  };
  const giveItsPath = "Give its full path in rules.json, or start the hub with a PATH that has it.";

  const pluginFile = join(env.AGENT_AUTOLOOP_HOME ?? home, "plugins", use, "agent.ts");
  if (existsSync(pluginFile)) return plain("plugin", pluginFile, given);
  if (use === "delivery") return plain("argv", packageFile("bin", "autoloop"), ["deliver", ...given]);
  if (use === SHELL) {
    const [command = "", ...args] = given;
    const spec = plain("argv", command, args);
    const [filled = ""] = fillArguments([command], valuesFor(spec, dir));
    // The engine puts its own command on every agent's PATH.
    if (filled !== "autoloop") mustExist(filled, giveItsPath);
    return spec;
  }
  if (use === "acp") {
    const [command = use, ...agentArgs] = given;
    const choice = { adapter: use, agent: command, agentArgs, model: model ?? undefined, tuning, sandbox };
    return resolveAgent(choice, dir, env);
  }
  if (!Object.hasOwn(adapters, use)) {
    const why = NOT_YET.includes(use) ? "which is not supported" : "which is no adapter";
    const next = `Use one of ${Object.keys(adapters).join(", ")}, or write ${pluginFile}.`;
    throw badInput("unknown_agent", `The agent ${id} uses "${use}", ${why}.`, next);
  }
  mustExist(program ?? use, `${adapterOf(use).advice.install} ${giveItsPath}`);
  return resolveAgent(
    {
      ...{ adapter: use, agent: program ?? use, model: model ?? undefined, tuning, sandbox },
      ...(use === "claude" && { withoutTools: WORKTREE_TOOLS }),
      ...(access === "full" && { trustAllTools: true }),
    },
    dir,
    env,
  );
}
