import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse, TomlError } from "smol-toml";
import { badInput } from "../host/errors.js";
import { didYouMean } from "../host/suggest.js";
import { rememberedAgent } from "./remembered.js";
import { readSettings, type SettingName, type Settings } from "./values.js";

const FILE = "autoloops.toml";
const LARGEST_BYTES = 2 ** 20;

const KEYS: Record<string, SettingName> = {
  "backend.command": "agent",
  "backend.args": "agentArgs",
  "backend.model": "model",
  "backend.sandbox": "sandbox",
  "backend.timeout_ms": "roundTimeout",
  "backend.idle_timeout": "idleTimeout",
  "acceptance.verify_cmds": "check",
  "acceptance.verify_cmd": "check",
  "acceptance.timeout": "checkTimeout",
  "acceptance.protect": "protect",
  "acceptance.review": "review",
  "event_loop.max_iterations": "maxIterations",
  "event_loop.max_cost_usd": "maxCost",
  "event_loop.max_runtime": "maxRuntime",
  "event_loop.max_iteration_runtime": "roundTimeout",
  "worktree.enabled": "worktree",
  "worktree.merge_strategy": "mergeStrategy",
  "worktree.setup": "setup",
  "plan.item_iterations": "itemIterations",
  "notify.command": "notify",
};

/** The project's settings, and the user's remembered agent where the project names none. */
export function readConfig(
  dir: string,
  root: string,
  warn: (message: string) => void,
  env: NodeJS.ProcessEnv,
): Settings {
  const settings = readProject(dir, root, warn);
  const agent = settings.agent ?? rememberedAgent(dir, env, warn);
  return agent ? { ...settings, agent } : settings;
}

/** Weakest first. A model and arguments go when their agent does, and hooks add up. */
export const layered = (...layers: Settings[]): Settings =>
  layers.reduce((below, above) => {
    const { model, agentArgs, ...agentless } = below;
    const isReplaced = below.agent && above.agent && below.agent !== above.agent;
    const hooks = below.hooks && { hooks: { ...below.hooks, ...above.hooks } };
    return { ...(isReplaced ? agentless : below), ...above, ...hooks };
  }, {});

/** From the nearest autoloops.toml between `dir` and `root`. */
function readProject(dir: string, root: string, warn: (message: string) => void): Settings {
  const file = join(dir, FILE);
  if (!existsSync(file)) return dir === root || dir === dirname(dir) ? {} : readProject(dirname(dir), root, warn);
  const values = flatten(parseFile(file));
  for (const key of values.keys()) {
    if (Object.hasOwn(KEYS, key)) continue;
    const inItsTable = Object.keys(KEYS).find((known) => known.endsWith(`.${key.split(".").at(-1)}`));
    const hint = didYouMean(inItsTable ?? key, Object.keys(KEYS), "docs/configuration.md lists the settings.");
    warn(`${file}: ${key} is not a setting and has no effect. ${hint}`);
  }
  let settings: Settings = {};
  for (const [key, name] of Object.entries(KEYS)) {
    // Starter files spell "not set" as 0 or as empty.
    if (!values.has(key) || ["", "0"].includes(String(values.get(key)))) continue;
    const read = readSettings({ [name]: values.get(key) }, () => `${file}: ${key}`);
    settings = { ...settings, ...read, ...(read.check && { check: [...(settings.check ?? []), ...read.check] }) };
  }
  return settings;
}

export function configText(file: string): string {
  if (statSync(file).size > LARGEST_BYTES)
    throw badInput("bad_config", `${file} is over 1 MB.`, "Cut it down to its settings.");
  return new TextDecoder().decode(readFileSync(file));
}

function parseFile(file: string): Record<string, unknown> {
  try {
    return parse(configText(file));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const reason = error.message.split("\n")[0];
    throw badInput(
      "bad_config",
      `${file}, line ${error.line}: ${reason}.`,
      "Fix that line; the file is UTF-8, and text needs quotes.",
    );
  }
}

function flatten(table: object, prefix = "", into = new Map<string, unknown>()): Map<string, unknown> {
  for (const [key, value] of Object.entries(table)) {
    const path = prefix + key.toLowerCase();
    if (typeof value === "object" && !Array.isArray(value) && !(value instanceof Date))
      flatten(value, `${path}.`, into);
    else into.set(path, value);
  }
  return into;
}
