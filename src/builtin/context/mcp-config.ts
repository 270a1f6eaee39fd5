/** Which MCP servers to use: the user's, and those of the repository that the user has approved. */
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { join, resolve } from "node:path";
import * as v from "valibot";
import { listSome, oneLine } from "../../core/format.js";
import { readEditedOrEmpty, requireBounded } from "../../host/edited.js";
import { badInput } from "../../host/errors.js";
import { homeDir } from "../../host/home.js";
import { checkoutTop } from "../../host/path.js";
import { followLinks } from "./places.js";

const texts = v.optional(v.record(v.string(), v.string()), {});
const PROGRAM = v.object({
  command: v.string(),
  args: v.optional(v.array(v.string()), []),
  env: texts,
  cwd: v.optional(v.string()),
});
const REMOTE = v.object({ url: v.string(), type: v.optional(v.string()), headers: texts });
const FILE = v.object({
  mcpServers: v.optional(v.record(v.string(), v.looseObject({}))),
  approved: v.optional(v.array(v.string())),
});

export type Program = v.InferOutput<typeof PROGRAM>;
export type Remote = v.InferOutput<typeof REMOTE>;
export type McpServer = { name: string; scope: "user" | "project" } & (Program | Remote);
type Warn = (message: string) => void;

const said = ([issue]: [v.BaseIssue<unknown>, ...unknown[]]) =>
  `${v.getDotPath(issue) ?? "the whole"} ${issue.input === undefined ? "is missing" : `must be ${issue.expected}`}`;

function readConfig(file: string): v.InferOutput<typeof FILE> {
  const broken = (why: string) => badInput("bad_mcp_config", `${file} cannot be used: ${why}.`, "Put that right.");
  const text = readEditedOrEmpty(file, { code: "bad_mcp_config", mostMb: 1 });
  let json: unknown;
  try {
    json = JSON.parse(text.trim() || "{}");
  } catch (error) {
    // The parser's own words may quote a token from the file.
    throw broken(`it is not JSON${/ \(line .*\)$/.exec((error as Error).message) ?? ""}`);
  }
  const result = v.safeParse(FILE, requireBounded(json, file, "bad_mcp_config"));
  if (!result.success) throw broken(said(result.issues));
  const strange = Object.keys(json ?? {}).find((key) => !(key in FILE.entries) && key !== "$schema");
  if (strange) throw broken(`it has "${oneLine(strange, 40)}", and servers belong under "mcpServers"`);
  return result.output;
}

/** Holds for this entry as it is written now, in this repository and its worktrees. */
function approvalOf(name: string, entry: object, root: string, env: NodeJS.ProcessEnv): string {
  const { stdout } = spawnSync("git", ["rev-parse", "--git-common-dir"], { cwd: root, env, encoding: "utf8" });
  const repository = followLinks(resolve(root, stdout?.trim() ?? ""));
  return `${name}@${createHash("sha256")
    .update(JSON.stringify([repository, entry]))
    .digest("hex")
    .slice(0, 32)}`;
}

function expanded(entry: object, env: NodeJS.ProcessEnv): unknown {
  const fill = (_: string, name: string, otherwise?: string) => {
    const value = env[name] || (otherwise ?? env[name]);
    if (value === undefined) throw new Error(`it needs the variable ${name}, which is not set or is a model's key`);
    return value;
  };
  return JSON.parse(JSON.stringify(entry), (_, value) =>
    typeof value === "string" ? value.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, fill) : value,
  );
}

function settingsOf(entry: object, env: NodeJS.ProcessEnv, warn: Warn): Program | Remote {
  const schema = "url" in entry ? REMOTE : PROGRAM;
  const result = v.safeParse(schema, expanded(entry, env));
  if (!result.success) throw new Error(said(result.issues));
  const unused = Object.keys(entry).filter((key) => !(key in schema.entries) && !["type", "disabled"].includes(key));
  if (unused.length > 0) warn(`has settings that are not used: ${listSome(unused)}.`);
  return result.output;
}

/** A broken file of the user's is an error. A repository's only earns a warning, as it may be meant for another agent. */
export function mcpServers(dir: string, env: NodeJS.ProcessEnv, warn: Warn): McpServer[] {
  const root = checkoutTop(dir);
  const [userFile, projectFile] = [join(homeDir(env), "mcp.json"), join(root, ".mcp.json")];
  const { mcpServers: own = {}, approved = [] } = readConfig(userFile);
  let offered: typeof own = {};
  try {
    offered = readConfig(projectFile).mcpServers ?? {};
  } catch (error) {
    warn((error as Error).message);
  }
  return Object.entries({ ...offered, ...own }).flatMap(([name, entry]) => {
    const scope = Object.hasOwn(own, name) ? "user" : "project";
    const tell: Warn = (what) => warn(`The MCP server ${JSON.stringify(name)} ${what}`);
    if (entry.disabled === true) return [];
    try {
      const approval = scope === "project" && approvalOf(name, entry, root, env);
      if (!approval || approved.includes(approval))
        return [{ name, scope, ...settingsOf(entry, env, tell) } satisfies McpServer];
      const line = `"approved": [${JSON.stringify(approval)}]`;
      tell(
        `is this repository's, so it was not started. Read ${projectFile}; to allow it, put ${line} in ${userFile}.`,
      );
    } catch (error) {
      tell(`was left out: ${(error as Error).message}.`);
    }
    return [];
  });
}
