/** The settings of a goal or plan that come from files. */
import { backendOnly, Config, type Layer, projectLayer, userLayer } from "./preset/layers.js";
import { located, type Warning } from "./preset/toml.js";
import { allTrusted } from "./preset/trust.js";
import { rememberedAgent } from "./remembered.js";
import type { Settings } from "./values.js";

/** The project's settings over the user's, and the user's remembered agent where neither names one. */
export function readConfig(
  dir: string,
  root: string,
  warn: (message: string) => void,
  env: NodeJS.ProcessEnv,
): Settings {
  const where = { dir, root, env };
  const warnings: Warning[] = [];
  const settingsIn = (layer: Layer) => {
    const others = Object.entries(layer).filter(([key]) => !key.startsWith("backend."));
    return new Config([Object.fromEntries(others), allTrusted(backendOnly(layer), where, warnings)]).settings();
  };
  const settings = layered(settingsIn(userLayer(where, warnings)), settingsIn(projectLayer(where, null, warnings)));
  for (const warning of warnings) warn(located(warning));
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
