import { join } from "node:path";
import { addUsage, type Failure } from "../core/round.js";
import { orElse } from "../host/files.js";
import { AcpReader, initialize, newSession } from "./acp.js";
import type { Adapter, Exit, Launch, Verdict } from "./adapter.js";
import { unknownBilling } from "./billing.js";
import { TOKEN_LIMIT } from "./failures.js";
import { hasOwnArgs, mergeFlags, optional } from "./flags.js";
import { anyExists, folderOf, foldersOfRound, hasProviderKey } from "./folders.js";
import { amount, type Fields, fields, parseFields, text } from "./json.js";
import { tokens } from "./prices.js";
import { classifyStatus, StreamReader, toolCall } from "./stream.js";

const BYPASS = "--auto";
const ALIASES = new Map([
  ["-m", "--model"],
  ["-s", "--session"],
]);
const READ_ONLY = {
  ...{ "*": "deny", edit: "deny", bash: "deny", task: "deny" },
  ...{ read: "allow", grep: "allow", glob: "allow", external_directory: "allow" },
};

const ownFolder = (env: NodeJS.ProcessEnv, kind: string, usual: string) =>
  folderOf(env, `XDG_${kind}_HOME`, usual).map((folder) => join(folder, "opencode"));
const dataFiles = (env: NodeJS.ProcessEnv, name: string) =>
  ownFolder(env, "DATA", ".local/share").map((folder) => join(folder, name));
const settingsOf = (env: NodeJS.ProcessEnv) =>
  [".", ".opencode", ...ownFolder(env, "CONFIG", ".config")].map((folder) => `${folder}/opencode.json{,c}`);

/** `run` does most of its start-up after it has read the prompt, so only `acp` can be ready ahead. It takes no flags. */
const speaksAcp = ({ isGenuine, resume, agent }: Launch) =>
  isGenuine && !resume && !agent.tuning?.effort && !hasOwnArgs(agent, BYPASS);

export const opencode: Adapter = {
  can: { resume: true, readOnly: true, sandbox: false, stream: true, dropTools: false },
  bypassFlag: BYPASS,
  genuine: /^native$|^opencode-ai@[1-9]/,
  advice: {
    install: "Install opencode with `npm install -g opencode-ai`.",
    login: "Run `opencode auth login`, or set your provider's API key.",
    allow: "Allow it under `permission` in opencode.json.",
  },
  billing: () => unknownBilling("it depends on the provider that opencode uses"),
  hasLogin: (env) =>
    hasProviderKey(env) ||
    Boolean(env.OPENCODE_CONFIG_CONTENT ?? env.OPENCODE_CONFIG) ||
    anyExists([...dataFiles(env, "auth.json"), ...settingsOf(env)]),
  statePaths: (env) => [
    ...ownFolder(env, "DATA", ".local/share"),
    ...ownFolder(env, "STATE", ".local/state"),
    ...ownFolder(env, "CACHE", ".cache"),
    ...ownFolder(env, "CONFIG", ".config"),
  ],
  launch(request) {
    const { agent, readOnly, resume, dir } = request;
    const env = variablesFor(request);
    if (speaksAcp(request)) {
      const settings = [...settingsOf(request.env), ".opencode/{agent,command,plugin,skill,tool}{,s}/**"];
      return { argv: [agent.command, "acp"], env, ahead: { greeting: [initialize, newSession(dir)], settings } };
    }
    const flags = mergeFlags(readOnly ? agent.args.filter((arg) => arg !== BYPASS) : agent.args, {
      defaults: [
        ["--title", "autoloop"],
        ...optional("--model", agent.model),
        ...optional("--variant", agent.tuning?.effort),
      ],
      fixed: [["--format", "json"], ...optional("--session", resume?.id)],
      aliases: ALIASES,
    });
    return { argv: [agent.command, "run", ...flags], env };
  },
  reader: (request) => (speaksAcp(request) ? new OpencodeAcpReader(request) : new OpencodeReader(request)),
};

/** Both add to what the user has in the same variable. */
function variablesFor(request: Launch): Record<string, string> {
  const { env, readOnly } = request;
  const theirs = parseFields(env.OPENCODE_PERMISSION ?? "");
  const outside = [...foldersOfRound(request), env.TMPDIR || "/tmp"].map((folder) => [join(folder, "*"), "allow"]);
  const permission = readOnly ? READ_ONLY : { external_directory: Object.fromEntries(outside), ...theirs };
  const config = parseFields(env.OPENCODE_CONFIG_CONTENT || "{}");
  // Naming the conversation would take one more model call.
  const untitled = config && { ...config, agent: { title: { disable: true }, ...fields(config.agent) } };
  return {
    OPENCODE_PERMISSION: JSON.stringify(permission),
    ...(untitled && { OPENCODE_CONFIG_CONTENT: JSON.stringify(untitled) }),
  };
}

/** opencode reports a cost of zero for a model that it has no price for. */
const usageOf = (cost: unknown, input: unknown, output: unknown[], cacheRead: unknown, cacheWrite: unknown) => ({
  ...tokens(input, (amount(output[0]) ?? 0) + (amount(output[1]) ?? 0), cacheRead, cacheWrite),
  costUsd: amount(cost) || null,
});

class OpencodeReader extends StreamReader {
  /** There is no result. The last step tells how the round went. */
  private reason = "";
  private error: Fields | null = null;
  private wasDenied = false;

  protected event({ type, sessionID, part: given, error }: Fields): void {
    const part = fields(given);
    this.identify(sessionID);
    if (type === "step_start") {
      this.phase = "working";
      this.reason = "";
      this.error = null;
      this.wasDenied = false;
    } else if (type === "text") this.say(text(part.text));
    else if (type === "tool_use") this.used(part.tool, fields(part.state));
    else if (type === "error") this.error = fields(error);
    else if (type === "step_finish") {
      const { input, output, reasoning, cache } = fields(part.tokens);
      const used = usageOf(part.cost, input, [output, reasoning], fields(cache).read, fields(cache).write);
      this.usage = addUsage(this.usage, used);
      this.reason = text(part.reason);
      if (this.reason === "stop") this.phase = "finished";
    }
  }

  /** A call is only printed once it has ended. */
  private used(tool: unknown, { input, error }: Fields): void {
    const call = toolCall(tool, input);
    this.show(`${call.tool} ${call.detail}`);
    this.wasDenied ||= /^The user rejected permission/.test(text(error));
    if (/^The user (?:rejected permission|has specified a rule)/.test(text(error))) this.deny(call);
  }

  protected outcome({ now }: Exit): Failure | null | undefined {
    if (this.error) {
      const { message, statusCode } = fields(this.error.data);
      return classifyStatus(text(message ?? this.error.name) || "opencode reported an error.", statusCode, now);
    }
    if (this.reason === "length") return TOKEN_LIMIT;
    // A rejected call ends the run there.
    return this.reason === "stop" || (this.reason && this.wasDenied) ? null : undefined;
  }
}

const READ_EVERY_MS = 500;
const SPEND = `select total(cost), total(tokens_input), total(tokens_output), total(tokens_reasoning),
  total(tokens_cache_read), total(tokens_cache_write) from session where id = ?1 or parent_id = ?1`;

/** Over ACP opencode gives its cost only at the end, and the tokens of one call. Its database has both as it goes. */
class OpencodeAcpReader extends AcpReader {
  private readAt = 0;

  /** It asks only what its settings hold back, which `run` rejects too. */
  protected override allows(): boolean {
    return !this.request.readOnly && this.request.agent.args.includes(BYPASS);
  }

  poll(): void {
    if (Date.now() - this.readAt >= READ_EVERY_MS) this.readSpend();
  }

  private readSpend(): void {
    const [id, [file]] = [this.progress.session?.id, dataFiles(this.request.env, "opencode.db")];
    if (!id || !file) return;
    this.readAt = Date.now();
    const [cost, input, output, reasoning, read, write] = orElse([], () => {
      using database = new (process.getBuiltinModule("node:sqlite").DatabaseSync)(file, { readOnly: true });
      return Object.values(database.prepare(SPEND).get(id) ?? {});
    });
    if (input || output) this.usage = usageOf(cost, input, [output, reasoning], read, write);
  }

  override finish(exit: Exit): Verdict {
    this.readSpend();
    return super.finish(exit);
  }
}
