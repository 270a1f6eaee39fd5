/** Every tool of the built-in agent. */
import { dirname } from "node:path";
import { mcpServers } from "../context/mcp-config.js";
import { listSkills, ownSkillsDir } from "../context/skills.js";
import type { Tool, ToolContext } from "../tool.js";
import { delegate } from "./delegate.js";
import { fileTools } from "./files.js";
import { Reach } from "./reach.js";
import { searchTools } from "./search.js";
import { Shell } from "./shell.js";
import { calculate, notify, todo } from "./small.js";
import { syntaxTool } from "./syntax.js";
import { webTools } from "./web.js";

export type ToolOptions = Pick<ToolContext, "supervisor" | "confine"> & {
  /** The workspace. */
  dir: string;
  /** It says where the user's settings are, and MCP servers draw on it, so it holds no model's key. */
  env: NodeJS.ProcessEnv;
  /** Hears of a skill or an MCP server that was left out, and why. */
  warn?(message: string): void;
};

export type Toolbox = AsyncDisposable & {
  tools: Tool[];
  /** The background commands that disposing would end. */
  running(): string[];
};

export async function openTools({ warn = () => {}, ...host }: ToolOptions): Promise<Toolbox> {
  const { dir, env } = host;
  const skillFolders = listSkills(dir, env, warn).map(({ file }) => dirname(file));
  const reach = new Reach(env, [ownSkillsDir(env), ...skillFolders]);
  const shell = new Shell();
  const servers = await Promise.all(
    mcpServers(dir, env, warn).map(async (server) => {
      // A server is a program, which may write as soon as it starts.
      const [{ connect }] = await Promise.all([import("../context/mcp.js"), host.supervisor.clearedToAct]);
      return connect(server, host, warn);
    }),
  );
  return {
    tools: [
      ...fileTools(reach),
      ...searchTools(reach),
      syntaxTool(reach),
      ...shell.tools,
      ...webTools(reach, env),
      calculate,
      delegate,
      todo,
      notify,
      ...servers.flatMap(({ tools }) => tools),
    ],
    running: () => shell.running(),
    async [Symbol.asyncDispose]() {
      await Promise.all([shell[Symbol.asyncDispose](), ...servers.map(({ close }) => close())]);
    },
  };
}
