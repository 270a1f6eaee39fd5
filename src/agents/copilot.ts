import { join } from "node:path";
import { addUsage, type Failure, NO_USAGE } from "../core/round.js";
import type { Adapter, Exit, Verdict } from "./adapter.js";
import { unknownBilling } from "./billing.js";
import { mergeFlags, optional } from "./flags.js";
import { anyExists, folderOf, foldersOfRound, inHome, readSmallFile } from "./folders.js";
import { type Fields, fields, parseFields, text } from "./json.js";
import { growth, hasTokens, priced, tokens } from "./prices.js";
import { classifyStatus, StreamReader, toolCall } from "./stream.js";

const READ_ONLY_FLAGS = [
  ["--available-tools", "view", "grep", "rg", "glob"],
  ["--allow-tool", "read"],
  // It lets a reviewer read the files that the engine keeps outside the workspace.
  ["--allow-all-paths"],
];
const ALIASES = new Map([
  ["-r", "--resume"],
  ["--yolo", "--allow-tool"],
  ["--allow-all", "--allow-tool"],
  ["--allow-all-tools", "--allow-tool"],
]);

const ownFiles = (env: NodeJS.ProcessEnv, name = "") =>
  folderOf(env, "COPILOT_HOME", ".copilot").map((folder) => join(folder, name));

export const copilot: Adapter = {
  can: { resume: true, readOnly: true, sandbox: false, stream: true, dropTools: false },
  bypassFlag: "--yolo",
  genuine: /^native$|^@github\/copilot@[1-9]/,
  advice: {
    install: "Install Copilot CLI with `npm install -g @github/copilot`.",
    login: "Run `copilot login`, or set COPILOT_GITHUB_TOKEN.",
    allow: "Pass --allow-tool, --allow-url or --add-dir with --agent-arg.",
  },
  billing: () => unknownBilling("Copilot bills for use beyond its plan"),
  hasLogin: (env) =>
    Boolean(env.COPILOT_GITHUB_TOKEN || env.GH_TOKEN || env.GITHUB_TOKEN || env.COPILOT_PROVIDER_BASE_URL) ||
    ownFiles(env, "config.json").some((file) => /"logged_?in_?users"/i.test(readSmallFile(file))) ||
    anyExists(inHome(env, ".config/gh/hosts.yml")),
  statePaths: (env) => [
    ...ownFiles(env),
    // It exits without a word when it cannot keep its books there.
    ...ownFiles(env, "config.json"),
    // It unpacks itself into its cache.
    ...folderOf(env, "XDG_CACHE_HOME", process.platform === "darwin" ? "Library/Caches" : ".cache").map((folder) =>
      join(folder, "copilot"),
    ),
  ],
  launch(request) {
    const { agent, readOnly, resume, usageFile, env } = request;
    const flags = mergeFlags(agent.args, {
      defaults: [
        ["--allow-tool", "write", "shell"],
        ["--no-ask-user"],
        ...optional("--model", agent.model),
        ...optional("--reasoning-effort", agent.tuning?.effort),
      ],
      fixed: [
        ["--output-format", "json"],
        ["--usage-output-file", usageFile],
        ...(readOnly ? READ_ONLY_FLAGS : []),
        ...optional("--resume", resume?.id),
      ],
      aliases: ALIASES,
    });
    return {
      argv: [agent.command, ...flags, ...foldersOfRound(request).flatMap((folder) => ["--add-dir", folder])],
      ahead: {
        greeting: [],
        settings: [".mcp.json", ".github/copilot/*", ...ownFiles(env, "{settings,mcp-config}.json")],
      },
    };
  },
  reader: (request) => new CopilotReader(request),
};

class CopilotReader extends StreamReader {
  private result: Fields | null = null;
  private error: Fields = {};

  protected event(event: Fields): void {
    const data = fields(event.data);
    if (event.type === "assistant.message") {
      this.error = {};
      if (!data.parentToolCallId && !event.agentId) this.say(text(data.content));
    } else if (event.type === "tool.execution_start")
      this.openTool(data.toolCallId, toolCall(data.toolName, data.arguments));
    else if (event.type === "tool.execution_complete") {
      const call = this.closeTool(data.toolCallId);
      if (call && fields(data.error).code === "denied") this.deny(call);
    } else if (event.type === "assistant.turn_retry") this.show(`retrying after ${text(data.reason)}`);
    else if (event.type === "session.error") this.error = data;
    else if (event.type === "result") {
      this.identify(event.sessionId);
      this.result = event;
      this.finished();
    }
  }

  protected outcome({ now }: Exit): Failure | null | undefined {
    const { message, statusCode } = this.error;
    if (text(message)) return classifyStatus(text(message), statusCode, now);
    return this.result?.exitCode === 0 ? null : undefined;
  }

  /** Tokens are only in the file that it writes as it exits. They are the session's, with cached ones inside the input. */
  override finish(exit: Exit): Verdict {
    const byModel = Object.entries(fields(parseFields(readSmallFile(this.request.usageFile))?.modelMetrics));
    const total = byModel
      .map(([model, metrics]) => {
        const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens } = fields(fields(metrics).usage);
        const used = tokens(inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens);
        return priced(
          { ...used, inputTokens: Math.max(0, used.inputTokens - used.cacheReadTokens - used.cacheWriteTokens) },
          model,
        );
      })
      .reduce(addUsage, NO_USAGE);
    const before = this.request.resume?.total ?? NO_USAGE;
    const costUsd = Math.max(0, (total.costUsd ?? 0) - (before.costUsd ?? 0));
    if (hasTokens(total)) this.usage = { ...growth(before, total), costUsd };
    return super.finish(exit);
  }
}
