/** A run's spec, for another folder or another machine. */

import { existsSync, mkdirSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { choiceOf, resolveAgent, SHELL } from "../agents/resolve.js";
import { type AgentSpec, originOf, type RunSpec } from "../core/spec.js";
import { orElse } from "../host/files.js";
import { packageFile } from "../host/package.js";
import { findProgram, isWithin } from "../host/path.js";
import { shellQuote, withWords } from "../host/shell.js";

type Whereabouts = Pick<RunSpec, "root" | "checkout" | "site">;

/** Presets, roles and steps nest to any depth, so the whole is walked. */
const mapped = <T>(value: T, change: (key: string, value: unknown) => unknown): T =>
  JSON.parse(JSON.stringify(value), change);

/** Its folder is made, as the commit may have nothing in it. */
export function relocated(spec: RunSpec, to: Whereabouts): RunSpec {
  const dir = join(to.root, relative(spec.root, spec.dir));
  mkdirSync(dir, { recursive: true });
  if (to.site?.machine === spec.site?.machine && to.checkout === spec.checkout) return { ...spec, ...to, dir };
  const workflow = mapped(spec.workflow, (key, path) => {
    if (typeof path !== "string" || !/^(dir|file|guardrailsFile)$/.test(key)) return path;
    const top = [spec.root, spec.checkout].find((folder) => isWithin(folder, path));
    const places = top
      ? [to.checkout, to.root].map((folder) => join(folder, relative(top, path)))
      : [path, ...(key === "dir" ? [packageFile("presets", basename(path))] : [])];
    return places.find(existsSync) ?? places[0];
  });
  return { ...spec, ...to, dir, workflow };
}

const isAgent = (value: unknown): value is AgentSpec => value instanceof Object && "billing" in value;

/** What `{{TOOL_PATH}}` stood for on another machine. */
const TOOL = /(?<=(?:^|\s)['"]?)(\/[^\s'"]*\/bin\/autoloop)(?![\w./-])/g;

/** An agent that is a file of the project, such as a script in a preset's folder, is this checkout's copy. So with autoloop itself. */
function inCheckout(agent: AgentSpec, spec: RunSpec, checkout: string): AgentSpec {
  const tops = [spec.checkout, originOf(spec)].sort((a, b) => b.length - a.length);
  const path = new RegExp(`(?<![\\w./-])((?:${tops.map(RegExp.escape).join("|")})/[\\w./-]*)`, "g");
  const moved = (there: string) => {
    const here = checkout + there.slice(tops.find((top) => there.startsWith(`${top}/`))?.length);
    return existsSync(here) || !existsSync(there) ? here : there;
  };
  const tool = (there: string) => (existsSync(there) ? there : packageFile("bin", "autoloop"));
  const inWord = (word: string) => word.replace(TOOL, tool).replace(path, moved);
  const command =
    agent.name === SHELL ? withWords(withWords(agent.command, TOOL, tool), path, moved) : inWord(agent.command);
  return { ...agent, command, args: agent.args.map(inWord) };
}

/** An agent's relative path may lead nowhere from a worktree, as to a script that is not committed. The checkout's is then meant. */
export function withAgentsInReach(spec: RunSpec): RunSpec {
  const started = join(spec.checkout, relative(spec.root, spec.dir));
  return mapped(spec, (_, agent) => {
    if (!isAgent(agent)) return agent;
    const [path] = /^[\w.-]+\/[\w./-]+(?=\s|$)/.exec(agent.command) ?? [];
    const program = path && !findProgram(path, {}, spec.dir) && findProgram(path, {}, started);
    if (!program) return agent;
    return {
      ...agent,
      command: (agent.name === SHELL ? shellQuote(program) : program) + agent.command.slice(path.length),
    };
  });
}

/** With this machine's logins and sandbox. Throws if it lacks an agent, other than a fallback. */
export function withLocalAgents(spec: RunSpec, checkout: string, env: NodeJS.ProcessEnv): RunSpec {
  const dir = join(checkout, relative(spec.root, spec.dir));
  const local = (agent: AgentSpec) => resolveAgent(choiceOf(inCheckout(agent, spec, checkout)), dir, env);
  const fallbacks = spec.lineup?.fallbacks.filter((agent) => orElse(null, () => local(agent))) ?? [];
  const lineup = spec.lineup && { ...spec.lineup, fallbacks };
  return mapped({ ...spec, lineup }, (_, value) => (isAgent(value) ? local(value) : value));
}

/** The rows of the agent table that a machine must have to drive it. */
export function agentsNeededBy({ agent, workflow, lineup }: RunSpec): string[] {
  const names = new Set<string>();
  mapped([agent, workflow, lineup?.reviewer], (_, value) => {
    if (isAgent(value)) names.add(value.name);
    return value;
  });
  return [...names];
}
