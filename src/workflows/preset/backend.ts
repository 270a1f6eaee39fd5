/** Which agent a preset's run, and each of its roles, gets. */

import { isDeepStrictEqual } from "node:util";
import { ACP, namesAcp } from "../../agents/acp-programs.js";
import { bypassesPermissions } from "../../agents/bypass.js";
import {
  type AgentChoice,
  adapterNamed,
  choiceOf,
  isOneWord,
  notAProgram,
  resolveAgent,
  SHELL,
} from "../../agents/resolve.js";
import type { AgentSpec } from "../../core/spec.js";
import { blaming, type ErrorData } from "../../host/errors.js";
import { packageFile } from "../../host/package.js";
import { findProgram } from "../../host/path.js";
import { shellQuote } from "../../host/shell.js";
import { rememberedAgent } from "../remembered.js";
import { SCHEMAS, type Settings } from "../values.js";
import type { Where } from "./find.js";
import { BACKEND, list, schemasOf } from "./keys.js";
import type { Loaded } from "./load.js";
import { checkPlaceholders } from "./texts.js";
import { type Entries, type Entry, entriesOf, located, optionSource, type Warning, warningAt } from "./toml.js";
import { allTrusted } from "./trust.js";

const FIELDS = { ...schemasOf(BACKEND), disallowed_tools: list, sandbox: SCHEMAS.sandbox };

const CHOSEN = optionSource("--agent");

/** The peer has no adapter for these, so a file that gives one of them arguments has spelt out its whole command. */
const RUN_AS_WRITTEN = /(?:^|\/)(?:opencode|gemini|copilot|kiro-cli)$/;

type Backend = Entries<typeof FIELDS>;

/** The run's agent as a parent hands it down. Unless it is `fixed`, a preset that names its own keeps that. */
export type Inherited = { agent: AgentSpec; fixed: boolean };

/** The fields of a backend that `entries` set under a prefix. */
const backendIn = (entries: object, prefix: string): Backend =>
  Object.fromEntries(
    Object.entries(entries).flatMap(([key, entry]) => {
      const field = key.slice(prefix.length);
      return key.startsWith(prefix) && Object.hasOwn(FIELDS, field) ? [[field, entry]] : [];
    }),
  );

/** Null if it names no agent, as `kind = "command"` alone does not. */
function adapterIn({ kind, command, args, prompt_mode: mode }: Backend): string | null {
  if (mode?.value === ACP || namesAcp(kind?.value ?? "")) return ACP;
  if (kind?.value && kind.value !== SHELL) return kind.value.replace("claude-sdk", "claude");
  if (!command?.value) return null;
  if (command.value.startsWith(`${ACP}:`)) return ACP;
  // The last word of a shell line is not its program.
  if (/\s-|^\w[^/]*\s/.test(command.value)) return SHELL;
  const isWrittenOut = command.source !== CHOSEN && args?.source !== CHOSEN && args?.value?.length;
  return isWrittenOut && RUN_AS_WRITTEN.test(command.value) ? SHELL : adapterNamed(command.value);
}

/** What is left of a backend for another agent. */
const agentless = ({ kind, command, args, model, provider, agent, profile, ...rest }: Backend): Backend => {
  const { prompt_mode: mode, ...others } = rest;
  return mode?.value === ACP ? others : rest;
};

/** Field by field, but what was meant for one kind of agent is not handed to another. */
function over(below: Backend, above: Backend): Backend {
  const [old, next] = [adapterIn(below), adapterIn(above)];
  return { ...(old && next && old !== next ? agentless(below) : below), ...above };
}

/** A choice that was made on the command line, or by a parent run. */
function backendOf({
  agent,
  adapter,
  agentArgs,
  model,
  promptAsArgument,
  trustAllTools,
  sandbox,
  acp,
}: AgentChoice): Backend {
  const values = { kind: adapter, command: agent, args: agentArgs, model, sandbox, agent: acp?.mode };
  const trust_all_tools = acp?.wary ? false : trustAllTools;
  const entries = entriesOf(
    { ...values, trust_all_tools, prompt_mode: agent && (promptAsArgument ? "arg" : "stdin") },
    CHOSEN,
  );
  return Object.fromEntries(entries.map((entry) => [entry.key, entry]));
}

export function castAgents(
  loaded: Loaded,
  request: Where & { asked: Settings; warn(message: string): void },
  parent?: Inherited,
) {
  const { warnings } = loaded;
  const { asked, dir, env, warn } = request;
  const dropped: Warning[] = [];
  const layers = (parent ? loaded.own : loaded.layers).map((layer) => backendIn(layer, "backend."));
  const filed = layers.map((layer) => allTrusted(layer, request, dropped)).reduce(over, {});
  const namesNone = adapterIn(filed) === null;

  const replacement = parent?.fixed ? choiceOf(parent.agent) : asked.agent ? asked : null;
  const usual = () => (parent ? choiceOf(parent.agent) : { agent: rememberedAgent(dir, env, warn) });
  const chosen = replacement
    ? { ...agentless(filed), ...backendOf(replacement) }
    : { ...(namesNone && backendOf(usual())), ...filed };
  const base = { ...chosen, ...backendOf(asked) };
  const handedDown = parent?.agent.withoutTools ?? [];
  const agent = resolveBackend(base, handedDown, loaded, request);
  // Nothing was lost if the user has allowed it too, or has put a command of their own in the agent's place.
  if (!bypassesPermissions(agent) && !(replacement && agent.name === SHELL)) warnings.push(...dropped);
  const meantFor = adapterIn(loaded.own.map((layer) => backendIn(layer, "backend.")).reduce(over, {})) ?? agent.name;

  /** The agent that keys such as `backend_model` or `review.model` make of the run's. Undefined if it is the same. */
  function agentUnder(prefix: string, entries: object, tools?: Backend["disallowed_tools"]): AgentSpec | undefined {
    const { model, ...own } = allTrusted(backendIn(entries, prefix), request, warnings);
    if (!model && !tools && Object.keys(own).length === 0) return undefined;
    const namesOwn = adapterIn(own) !== null;
    // Claude's "opus" means nothing to the Codex that has replaced it.
    const takesModel = namesOwn || meantFor === agent.name;
    if (model?.value && !takesModel) warnings.push(unusedModel(model, agent));
    const below = namesOwn && replacement ? { ...filed, ...backendOf({ sandbox: asked.sandbox }) } : base;
    const backend = over(below, {
      ...own,
      ...(model && takesModel && { model }),
      ...(tools && { disallowed_tools: tools }),
    });
    const its = resolveBackend(backend, [...handedDown, ...(base.disallowed_tools?.value ?? [])], loaded, request);
    return isDeepStrictEqual(its, agent) ? undefined : its;
  }
  return { agent, agentUnder };
}

const unusedModel = (model: Entry, { command }: AgentSpec) =>
  warningAt(model, "unused-key", `${model.key} has no effect, as the agent is "${command}".`);

/** An error names the line that chose the agent. */
function resolveBackend(backend: Backend, withoutTools: string[], { ref, warnings }: Loaded, where: Where): AgentSpec {
  const { kind, prompt_mode: mode, command, args, model, disallowed_tools: tools } = backend;
  for (const entry of [command, args]) if (entry?.source !== CHOSEN) checkPlaceholders(entry);
  const agent = blaming(atEntry(command ?? kind), () => {
    const { isLine, ...program } = programOf(backend, ref.dir, where);
    // The --model flag is refused for a shell command. A file's model is only passed over.
    const takesModel = program.adapter !== SHELL || model?.source === CHOSEN;
    const choice: AgentChoice = {
      ...{ ...program, model: takesModel ? model?.value : undefined, sandbox: backend.sandbox?.value },
      agentArgs: args?.value?.map((arg) => filled(arg, ref.dir)),
      promptAsArgument: mode?.value ? mode.value === "arg" : !isLine,
      withoutTools: [...new Set([...withoutTools, ...(tools?.value ?? [])])],
      trustAllTools: backend.trust_all_tools?.value,
      acp: {
        provider: backend.provider?.value || kind?.value,
        profile: backend.profile?.value,
        mode: backend.agent?.value,
        wary: backend.trust_all_tools?.value === false || undefined,
      },
    };
    return resolveAgent(choice, where.dir, where.env);
  });
  if (model?.value && agent.model === null) warnings.push(unusedModel(model, agent));
  for (const entry of agent.name === ACP ? [] : [backend.provider, backend.agent, backend.profile]) {
    if (entry?.value && entry.value !== "generic" && !warnings.some(({ message }) => message.startsWith(entry.key)))
      warnings.push(
        warningAt(entry, "unused-key", `${entry.key} has no effect, as "${agent.command}" is no ACP agent.`),
      );
  }
  if (tools?.value?.length && !agent.withoutTools)
    warnings.push(
      warningAt(tools, "unused-key", `${tools.key} has no effect, as tools cannot be taken from "${agent.command}".`),
    );
  return agent;
}

/** `{{STATE_DIR}}` is not known until the run has started. */
const filled = (text: string, presetDir: string, quote = (path: string) => path) =>
  text
    .replaceAll("{{PRESET_DIR}}", () => quote(presetDir))
    .replaceAll("{{TOOL_PATH}}", () => quote(packageFile("bin", "autoloop")));

/** A command is one executable if there is such a file, and otherwise a shell line if it can be one. */
function programOf(backend: Backend, presetDir: string, where: Where) {
  const adapter = adapterIn(backend) ?? undefined;
  const written = backend.command?.value ?? adapter;
  if (written === undefined) return { isLine: false };
  const name = filled(written, presetDir);
  const found = findProgram(name, where.env, where.dir) ?? findProgram(name, where.env, presetDir);
  const program = found && name.includes("/") ? found : name;
  if (found || isOneWord(name) || adapter === ACP || (backend.kind?.value ?? SHELL) !== SHELL)
    return { isLine: false, adapter, agent: adapter === SHELL ? shellQuote(program) : program };
  const line = filled(written, presetDir, shellQuote);
  requireFirstWord(line, where);
  return { isLine: true, adapter: SHELL, agent: line };
}

/** A missing program whose path has a space would otherwise pass for a shell line, and fail in round 1. */
function requireFirstWord(line: string, { dir, env }: Where): void {
  const [first = ""] = line.split(/\s/);
  if (!/^\.{0,2}\//.test(first) || !isOneWord(first) || findProgram(first, env, dir)) return;
  throw notAProgram(line);
}

const atEntry =
  (entry: Entry | undefined) =>
  ({ code, message }: ErrorData) =>
    entry?.source.file ? located(warningAt(entry, code, `${entry.key}: ${message}`)) : message;
