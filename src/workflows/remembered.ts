/** The agent that the wizard has remembered, in config.json in autoloop's home. */

import { join } from "node:path";
import { jsonObject } from "../core/json.js";
import { readEditedOrEmpty } from "../host/edited.js";
import { orElse, replaceFile } from "../host/files.js";
import { homeDir, privateDir } from "../host/home.js";
import { findProgram } from "../host/path.js";

export const userConfigFile = (env: NodeJS.ProcessEnv) => join(homeDir(env), "config.json");

/** Null when it holds anything but a JSON object. */
const readUserConfig = (file: string) => orElse(null, () => jsonObject(readEditedOrEmpty(file).trim() || "{}"));

/** Only while its program is still installed. */
export function rememberedAgent(dir: string, env: NodeJS.ProcessEnv, warn: (message: string) => void) {
  const file = userConfigFile(env);
  const config = readUserConfig(file);
  if (!config) warn(`${file} is not a JSON object, so no agent is remembered there. Fix or delete it.`);
  const agent = typeof config?.agent === "string" ? config.agent.trim() : "";
  const [program = ""] = agent.split(/\s/);
  const needsShell = /["'$=~(]/.test(program);
  return agent && (needsShell || findProgram(program, env, dir)) ? agent : undefined;
}

/** Keeps the other keys. False if the file cannot be read, which is then left as it is. */
export function rememberAgent(agent: string, env: NodeJS.ProcessEnv): boolean {
  const file = userConfigFile(env);
  const config = readUserConfig(file);
  if (!config) return false;
  privateDir(homeDir(env));
  replaceFile(file, `${JSON.stringify({ ...config, agent }, null, 2)}\n`, { modeIfNew: 0o600 });
  return true;
}
