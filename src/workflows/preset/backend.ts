/** Which agent a preset's run, and each of its roles, gets. */
import {
  type AgentChoice,
  adapterNamed,
  choiceOf,
  isOneWord,
  refuseAcp,
  resolveAgent,
  SHELL,
} from "../../agents/resolve.js";
import { adapterOf } from "../../agents/table.js";
import type { AgentSpec } from "../../core/spec.js";
import { AutoloopError, brokenEnvironment } from "../../host/errors.js";
import { packageFile } from "../../host/package.js";
import { findProgram } from "../../host/path.js";
import { shellQuote } from "../../host/shell.js";
import { rememberedAgent } from "../remembered.js";
import type { Settings } from "../values.js";
import type { Where } from "./find.js";
import { BACKEND, list, schemasOf } from "./keys.js";
import type { Loaded } from "./load.js";
import { checkPlaceholders } from "./texts.js";
import { type Entries, entriesOf, located, optionSource, warningAt } from "./toml.js";
import { trusted } from "./trust.js";

const FIELDS = { ...schemasOf(BACKEND), disallowed_tools: list };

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
function adapterIn({ kind, command }: Backend): string | null {
  if (kind?.value && kind.value !== SHELL) return kind.value.replace("claude-sdk", "claude");
  if (!command?.value) return null;
  // The last word of a shell line is not its program.
  return /\s-|^\w[^/]*\s/.test(command.value) ? SHELL : adapterNamed(command.value);
}

/** Field by field, but what was meant for one kind of agent is not handed to another. */
function over(below: Backend, above: Backend): Backend {
  const [old, next] = [adapterIn(below), adapterIn(above)];
  const { kind, command, args, model, ...neutral } = below;
  return { ...(old && next && old !== next ? neutral : below), ...above };
}

function backendOf({ agent, adapter, agentArgs, model, promptAsArgument }: AgentChoice): Backend {
  const values = { kind: adapter, command: agent, args: agentArgs, model };
  const entries = entriesOf(
    { ...values, prompt_mode: agent && (promptAsArgument ? "arg" : "stdin") },
    optionSource(""),
  );
  return Object.fromEntries(entries.map((entry) => [entry.key, entry]));
}

export function castAgents(
  loaded: Loaded,
  where: Where,
  asked: Settings,
  warn: (message: string) => void,
  inherited?: Inherited,
) {
  const { config, layers, own, warnings } = loaded;
  const merged = (some: object[]) => some.map((layer) => backendIn(layer, "backend.")).reduce(over, {});
  // Trust is settled layer by layer, so that a tracked file cannot undo the user's own choice.
  const trust = layers.map((layer) => layer["backend.trust_all_tools"]).filter((entry) => entry !== undefined);
  const filed = merged(inherited ? own : layers);
  const given: AgentChoice = inherited && (inherited.fixed || !adapterIn(filed)) ? choiceOf(inherited.agent) : asked;
  const remembered = given.agent || adapterIn(filed) ? undefined : rememberedAgent(where.dir, where.env, warn);
  const { kind, command, args, model, ...neutral } = filed;
  const fallsBack = inherited?.fixed === false && !adapterIn(filed);
  const base = fallsBack
    ? { ...backendOf(given), ...filed }
    : { ...backendOf({ agent: remembered }), ...(given.agent ? neutral : filed), ...backendOf(given) };
  base.trust_all_tools = trust.findLast((entry) => trusted(entry, where, warnings).value !== undefined);
  const sandbox = given.sandbox ?? config.given("backend.sandbox");
  const resolved = (backend: Backend) => resolveBackend(backend, sandbox, loaded, where);
  const agent = resolved(base);

  /** Undefined when it is the run's. */
  function agentUnder(prefix: string, entries: object, tools?: Backend["disallowed_tools"]): AgentSpec | undefined {
    const { model, ...rest } = backendIn(entries, prefix);
    const isOwnAgent = adapterIn(rest) !== null;
    const meantFor = adapterIn(merged(own));
    const isForeign = !isOwnAgent && meantFor !== null && meantFor !== agent.name;
    if (model?.value && isForeign) warnings.push(unusedModel(model, agent.command));
    const role: Backend = { ...rest, ...(model && !isForeign && { model }) };
    if (tools?.value?.length)
      role.disallowed_tools = { ...tools, value: [...(base.disallowed_tools?.value ?? []), ...tools.value] };
    if (!Object.values(role).some(({ value }) => value !== undefined)) return undefined;
    const below = isOwnAgent && given.agent ? { ...filed, trust_all_tools: base.trust_all_tools } : base;
    const its = resolved(over(below, role));
    return JSON.stringify(its) === JSON.stringify(agent) ? undefined : its;
  }
  return { agent, agentUnder };
}

const unusedModel = (model: NonNullable<Backend["model"]>, command: string) =>
  warningAt(
    model,
    "unused-key",
    `${model.key} has no effect, as the agent is ${command}, which does not take that model.`,
  );

function resolveBackend(
  backend: Backend,
  sandbox: AgentChoice["sandbox"],
  { ref, warnings }: Loaded,
  where: Where,
): AgentSpec {
  const { kind, prompt_mode: mode, model, disallowed_tools: tools } = backend;
  const [command, args] = [trusted(backend.command, where, warnings), trusted(backend.args, where, warnings)];
  for (const entry of [command, args]) if (entry?.source.file) checkPlaceholders(entry);
  const fill = (text: string, quote = (path: string) => path) =>
    text
      .replaceAll("{{PRESET_DIR}}", () => quote(ref.dir))
      .replaceAll("{{TOOL_PATH}}", () => quote(packageFile("bin", "autoloop")));
  let blamed: Backend[keyof Backend];
  try {
    for (blamed of [kind, mode, command]) if (blamed?.value) refuseAcp(blamed.value);
    const adapter = adapterIn(backend) ?? undefined;
    const written = command?.value ?? adapter;
    const found =
      written && [where.dir, ref.dir].map((dir) => findProgram(fill(written), where.env, dir)).find(Boolean);
    const program = found && (fill(written).includes("/") ? found : written);
    const isLine = !program && written !== undefined && !isOneWord(written);
    if (isLine) requireFirstWord(fill(written), where);
    const choice: AgentChoice = {
      ...{ adapter: isLine ? SHELL : adapter, sandbox, withoutTools: tools?.value },
      agent: program
        ? adapter === SHELL
          ? shellQuote(program)
          : program
        : written && fill(written, isLine ? shellQuote : undefined),
      agentArgs: args?.value?.map((arg) => fill(arg)),
      promptAsArgument: mode?.value ? mode.value === "arg" : !isLine,
      trustAllTools: trusted(backend.trust_all_tools, where, warnings)?.value,
    };
    // The --model flag is refused for a shell command. A file's model is only passed over.
    const takesModel = choice.adapter !== SHELL || model?.source.label === "";
    const agent = resolveAgent({ ...choice, model: takesModel ? model?.value : undefined }, where.dir, where.env);
    if (model?.value && !takesModel) warnings.push(unusedModel(model, agent.command));
    if (tools?.value?.length && !adapterOf(agent.name).can.dropTools)
      warnings.push(
        warningAt(tools, "unused-key", `${tools.key} has no effect: tools cannot be taken from ${agent.command}.`),
      );
    return agent;
  } catch (error) {
    if (!(error instanceof AutoloopError) || !blamed?.source.file) throw error;
    const message = located(warningAt(blamed, error.code, `${blamed.key}: ${error.message}`));
    throw new AutoloopError(error.fault, error.code, message, error.next);
  }
}

/** A missing program whose path has a space would otherwise pass for a shell line, and fail in round 1. */
function requireFirstWord(line: string, { dir, env }: Where): void {
  const [first = ""] = line.split(/\s/);
  if (!/^\.{0,2}\//.test(first) || !isOneWord(first) || findProgram(first, env, dir)) return;
  const next = "Check the path, and that the file is executable.";
  throw brokenEnvironment("agent_missing", `The agent ${line} is not a program that can be run.`, next);
}
