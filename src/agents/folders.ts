/** Where agent CLIs keep their files and logins. */

import { globSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Billing } from "../core/spec.js";
import { orElse } from "../host/files.js";
import type { Launch } from "./adapter.js";

/** Nothing when there is no home. */
export const inHome = ({ HOME }: NodeJS.ProcessEnv, ...paths: string[]): string[] =>
  HOME ? paths.map((path) => join(HOME, path)) : [];

/** The folder that a variable names, or else its usual place in the home. */
export const folderOf = (env: NodeJS.ProcessEnv, variable: string, usual: string): string[] =>
  env[variable] ? [env[variable]] : inHome(env, usual);

/** The folders outside the workspace that a round needs: its outbox, and for a rule's agent its job's context. */
export const foldersOfRound = ({ agent, env, outboxDir }: Launch): string[] =>
  agent.tuning && env.AGENT_AUTOLOOP_CONTEXT ? [outboxDir, dirname(env.AGENT_AUTOLOOP_CONTEXT)] : [outboxDir];

export const anyExists = (patterns: string[]) => globSync(patterns).length > 0;

/** For a CLI that works with many providers. */
export const hasProviderKey = (env: NodeJS.ProcessEnv) =>
  Object.entries(env).some(([name, value]) => value && /_API_KEY$|^ANTHROPIC_\w*TOKEN$|^AWS_PROFILE$/.test(name));

export const lacksLogin = ({ detail }: Billing) => detail.endsWith("no key or login was found");

const MAX_FILE_BYTES = 16 * 1024 * 1024;

/** Empty when the file is missing, unreadable, huge, or something that would block, such as a pipe. */
export const readSmallFile = (path: string) =>
  orElse("", () => {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= MAX_FILE_BYTES ? readFileSync(path, "utf8") : "";
  });
