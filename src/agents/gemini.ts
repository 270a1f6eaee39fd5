import { dirname, join, resolve } from "node:path";
import type { Failure } from "../core/round.js";
import { packageFile } from "../host/package.js";
import { AcpReader } from "./acp.js";
import type { Adapter, Exit, Launch } from "./adapter.js";
import { unknownBilling } from "./billing.js";
import { hasOwnArgs, mergeFlags, optional } from "./flags.js";
import { anyExists, folderOf, foldersOfRound, readSmallFile } from "./folders.js";
import { type Fields, fields, text } from "./json.js";
import { priced, tokens } from "./prices.js";
import { classifyStatus, StreamReader, toolCall } from "./stream.js";

const BYPASS = "--yolo";
const ALIASES = new Map([
  ["-m", "--model"],
  ["-o", "--output-format"],
  ["-r", "--resume"],
  ["-y", "--approval-mode"],
  [BYPASS, "--approval-mode"],
]);
/** It exits with the HTTP status, of which an exit code keeps one byte. */
const STATUSES = [401, 403, 404, 429, 500, 502, 503, 504];

const ownFiles = (env: NodeJS.ProcessEnv, name = "") =>
  folderOf(env, "GEMINI_CLI_HOME", "").map((home) => join(home, ".gemini", name));
const settingsOf = (env: NodeJS.ProcessEnv) => [".gemini/settings.json", ...ownFiles(env, "settings.json")];

/**
 * Only ACP can wait for its prompt, and show the size of each call as it is made. Gemini's own sandbox swallows the
 * input that ACP needs.
 */
const speaksAcp = ({ isGenuine, resume, agent, env, dir }: Launch) =>
  isGenuine &&
  !resume &&
  !hasOwnArgs(agent, BYPASS) &&
  !env.GEMINI_SANDBOX &&
  !settingsOf(env).some((file) => /"sandbox"\s*:(?!\s*false)/.test(readSmallFile(resolve(dir, file))));

export const gemini: Adapter = {
  can: { resume: true, readOnly: true, sandbox: false, stream: true, dropTools: false },
  bypassFlag: BYPASS,
  genuine: /^@google\/gemini-cli@(?!0\.[1-3]?\d\.)/,
  advice: {
    install: "Install Gemini CLI with `npm install -g @google/gemini-cli`.",
    login: "Run `gemini` and enter /auth, or set GEMINI_API_KEY.",
    allow: "Allow it with a rule in ~/.gemini/policies, and remove any rule that denies it.",
  },
  billing: () => unknownBilling("Gemini does not say whether its login is metered"),
  hasLogin: (env) =>
    Boolean(env.GEMINI_API_KEY || env.GOOGLE_API_KEY || env.GOOGLE_GENAI_USE_VERTEXAI) ||
    anyExists(ownFiles(env, "{oauth_creds.json,google_accounts.json,.env}")),
  statePaths: (env) => ownFiles(env),
  launch(request) {
    const { agent, readOnly, resume, outboxDir } = request;
    const isAcp = speaksAcp(request);
    const readOnlyFlags = [
      ["--approval-mode", "default"],
      ["--allowed-tools", "read_file"],
      ["--policy", packageFile("src", "agents", "gemini-review.toml")],
    ];
    const flags = mergeFlags(agent.args, {
      // A policy of ours could allow the shell too, but it would take the place of the user's own.
      defaults: [
        ["--approval-mode", "auto_edit"],
        ["--allowed-tools", "run_shell_command"],
        ...optional("--model", agent.model),
      ],
      fixed: [
        isAcp ? ["--acp"] : ["--output-format", "stream-json"],
        ...(readOnly ? readOnlyFlags : []),
        ...optional("--resume", resume?.id),
      ],
      aliases: ALIASES,
    });
    // A reviewer reads the run's files, which lie beside its outbox.
    const folders = [...foldersOfRound(request), ...(readOnly ? [dirname(outboxDir)] : [])];
    return {
      argv: [agent.command, ...flags, ...folders.flatMap((folder) => ["--include-directories", folder])],
      env: { GEMINI_CLI_TRUST_WORKSPACE: "true" },
      ahead: isAcp ? { greeting: [], settings: [...settingsOf(request.env), ".env", ".gemini/.env"] } : undefined,
    };
  },
  reader: (request) => (speaksAcp(request) ? new GeminiAcpReader(request) : new GeminiReader(request)),
};

class GeminiAcpReader extends AcpReader {
  /** Its flags have chosen already. */
  protected override wanted() {
    return {};
  }

  /** It asks only what its flags and policies hold back, which a plain run denies too. */
  protected override allows(): boolean {
    return false;
  }
}

class GeminiReader extends StreamReader {
  private result: Fields | null = null;
  private model = "";

  protected event(event: Fields): void {
    if (event.type === "init") {
      this.identify(event.session_id);
      this.model = text(event.model);
    } else if (event.type === "message" && event.role === "assistant") this.sayMore(text(event.content));
    else if (event.type === "tool_use") {
      this.message = "";
      this.openTool(event.tool_id, toolCall(event.tool_name, event.parameters));
    } else if (event.type === "tool_result") {
      const call = this.closeTool(event.tool_id);
      // A tool that would need approval is not offered at all.
      if (call && /^(?:tool_not_registered|policy_violation)$/.test(text(fields(event.error).type))) this.deny(call);
    } else if (event.type === "result") {
      const { input, output_tokens, cached } = fields(event.stats);
      this.usage = priced(tokens(input, output_tokens, cached, 0), this.model);
      this.result = event;
      this.finished();
    }
  }

  protected outcome({ code, now }: Exit): Failure | null | undefined {
    if (!this.result) return undefined;
    if (this.result.status === "success") return null;
    const said = text(fields(this.result.error).message) || "Gemini reported an error.";
    return classifyStatus(
      said,
      STATUSES.find((status) => status % 256 === code),
      now,
    );
  }
}
