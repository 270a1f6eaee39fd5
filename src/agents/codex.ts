import { join } from "node:path";
import { addUsage, type Denial, type Failure } from "../core/round.js";
import { version } from "../host/package.js";
import { upwards } from "../host/path.js";
import type { Adapter, Exit, Input, Launch, Verdict } from "./adapter.js";
import { codexBilling, codexHome } from "./billing.js";
import { Rollout } from "./codex-rollout.js";
import { classify } from "./failures.js";
import { hasOwnArgs, mergeFlags, optional } from "./flags.js";
import { folderOf, lacksLogin, readSmallFile } from "./folders.js";
import { type Fields, fields, list, parseFields, text } from "./json.js";
import { growth, hasTokens, priced, tokens } from "./prices.js";
import { detail, RecentMap, StreamReader } from "./stream.js";

const SETTINGS = [
  ["-c", 'approval_policy="never"'],
  // A login shell resets PATH, which would lose the `autoloop` command.
  ["-c", "allow_login_shell=false"],
  // Without it no test can listen on loopback.
  ["-c", "sandbox_workspace_write.network_access=true"],
  // Otherwise it waits for the network without end, and never falls silent.
  ["-c", "features.unbounded_connection_retries=false"],
];
const ALIASES = new Map([
  ["-m", "--model"],
  ["-s", "--sandbox"],
  ["-c sandbox_mode", "--sandbox"],
  ["--approve-for-me", "--sandbox"],
  ["--yolo", "--sandbox"],
  ["--dangerously-bypass-approvals-and-sandbox", "--sandbox"],
]);

const [OPEN, TURN] = [2, 3];
const GREETING = [
  { id: 1, method: "initialize", params: { clientInfo: { name: "autoloop", version } } },
  { method: "initialized" },
  // Naming the folder, which is its own already, would mark that as trusted for good.
  { id: OPEN, method: "thread/start", params: {} },
];

const setting = (key: string, value?: string | string[] | null) =>
  optional("-c", value && `${key}=${JSON.stringify(value)}`);

/** A list on the command line would replace the user's. Theirs is widened at the turn's start instead, which is slower. */
function hasOwnRoots({ dir, env }: Launch): boolean {
  const folders = [
    ...upwards(dir).map((folder) => join(folder, ".codex")),
    ...folderOf(env, "CODEX_HOME", ".codex"),
    "/etc/codex",
  ];
  return folders.some((folder) => readSmallFile(join(folder, "config.toml")).includes("writable_roots"));
}

/** Only `app-server` can add to a turn. It has none of the flags of `exec`, which serves all other rounds. */
const isSteered = ({ isGenuine, guidance, resume, readOnly, agent }: Launch) =>
  isGenuine && guidance && !resume && !readOnly && !hasOwnArgs(agent, undefined);

export const codex: Adapter = {
  can: { resume: true, readOnly: true, sandbox: true, stream: true, dropTools: false, steer: true },
  genuine: /^native$|^@openai\/codex@(?!0\.\d\d?\.)/,
  bypassFlag: "--dangerously-bypass-approvals-and-sandbox",
  advice: {
    install: "Install Codex with `npm install -g @openai/codex`.",
    login: "Run `codex login`, or set CODEX_API_KEY.",
    allow:
      "Add the folder to `sandbox_workspace_write.writable_roots` in ~/.codex/config.toml, or pass `--sandbox off`.",
  },
  billing: codexBilling,
  hasLogin: (env, dir) => !lacksLogin(codexBilling(env, dir)),
  statePaths: (env) => folderOf(env, "CODEX_HOME", ".codex"),
  launch(request) {
    const { agent, readOnly, resume, outboxDir, env } = request;
    const homes = [".codex", ...folderOf(env, "CODEX_HOME", ".codex")];
    const read = homes.map((folder) => join(folder, "{config.toml,hooks.json,rules/*}"));
    const sandbox = agent.sandboxed ? "workspace-write" : "danger-full-access";
    const settings = [
      ...SETTINGS,
      ...setting("model_reasoning_effort", agent.tuning?.effort),
      ...setting("service_tier", agent.tuning?.tier),
    ];
    if (isSteered(request)) {
      const roots = hasOwnRoots(request) ? [] : setting("sandbox_workspace_write.writable_roots", [outboxDir]);
      const flags = [
        ...setting("sandbox_mode", sandbox),
        ...setting("model", agent.model),
        ...settings,
        ...roots,
      ].flat();
      const ofThread = [".", ".agents", ...homes].map((folder) => join(folder, "{AGENTS*.md,skills/*/SKILL.md}"));
      const ahead = { greeting: GREETING, settings: [...read, ...ofThread] };
      return { argv: [agent.command, "app-server", ...flags], ahead };
    }
    const flags = mergeFlags(agent.args, {
      defaults: [["--sandbox", sandbox], ["--skip-git-repo-check"], ...settings, ...optional("--model", agent.model)],
      fixed: [["--json"], ...(readOnly ? [["--sandbox", "read-only"]] : [])],
      aliases: ALIASES,
    });
    const outbox = readOnly ? [] : ["--add-dir", outboxDir];
    // The flags belong to `exec`, so they come before `resume`.
    const argv = ["exec", ...flags, ...outbox, ...(resume ? ["resume", resume.id] : []), "-"];
    return { argv: [agent.command, ...argv], ahead: { greeting: [], settings: read } };
  },
  reader: (request) => (isSteered(request) ? new CodexDialogue(request) : new CodexReader(request)),
};

/** The sandbox's refusal, with the path before it, which tells one refusal from another. */
const REFUSED_WRITE = /[^\s"\\]{0,200}: read-only file system/i;
const REFUSED_PATCH = /patch rejected: .*/g;
const COMMAND_ARGUMENT = /\b(?:cmd|command)"?: ?("(?:[^"\\]|\\.)*")/;

/** The tool call that an item stands for, if it is one. */
function callOf(item: Fields): Denial | null {
  switch (item.type) {
    case "command_execution":
      return { tool: "shell", detail: detail(item.command).replace(/^\S*sh -l?c (['"]?)(.*)\1$/s, "$2") };
    case "file_change":
      return { tool: "edit", detail: detail(fields(list(item.changes)[0]).path) };
    case "mcp_tool_call":
    case "collab_tool_call":
    case "web_search":
      return { tool: detail(item.tool ?? item.type), detail: detail(item.query) };
    default:
      return null;
  }
}

class CodexReader extends StreamReader {
  private turn: "open" | "completed" | "failed" = "open";
  /** The last error, until the turn moves on: Codex also prints errors that it recovers from. */
  private error = "";
  protected model: string;
  private rollout: Rollout | undefined;
  private readonly commandsByCall = new RecentMap<string>();

  constructor(request: Launch) {
    super(request);
    this.model = request.agent.model ?? "";
    if (request.resume) this.follow(request.resume.id);
    this.rollout?.skipToEnd();
  }

  private follow(threadId: string): void {
    const home = codexHome(this.request.env);
    if (home) this.rollout ??= new Rollout(home, threadId);
  }

  protected event(event: Fields): void {
    if (event.type === "thread.started") {
      this.identify(event.thread_id);
      this.follow(detail(event.thread_id));
    } else if (event.type === "item.started" || event.type === "item.completed") {
      this.item(fields(event.item), event.type === "item.completed");
    } else if (event.type === "error") {
      this.error = detail(event.message);
      this.show(this.error);
    } else if (event.type === "turn.completed" || event.type === "turn.failed") {
      this.turn = event.type === "turn.completed" ? "completed" : "failed";
      this.error = detail(fields(event.error).message) || this.error;
      this.finished();
      this.readRollout(); // First, so that the model is known when the total is priced.
      this.count(event.usage);
    }
  }

  private item(item: Fields, completed: boolean): void {
    if (item.type !== "error") this.error = "";
    if (item.type === "agent_message") this.say(text(item.text));
    const call = callOf(item);
    if (!call) return;
    this.openTool(item.id, call);
    if (!completed) return;
    this.closeTool(item.id);
    if (item.status === "declined") this.deny(call);
    this.noteRefusal(call, text(item.aggregated_output));
  }

  poll(): void {
    this.readRollout();
  }

  private readRollout(): void {
    for (const record of this.rollout?.newRecords() ?? []) {
      const payload = fields(record.payload);
      if (record.type === "turn_context" || record.type === "token_usage_record") {
        this.model = text(payload.model) || this.model;
      }
      this.count(payload.thread_token_usage ?? fields(payload.info).total_token_usage);
      if (record.type === "response_item" && payload.call_id) this.recordedCall(payload);
    }
  }

  /** A command that the sandbox stops at once never appears on stdout. */
  private recordedCall({ call_id, input, arguments: args, output }: Fields): void {
    const quoted = COMMAND_ARGUMENT.exec(text(input ?? args).slice(0, 10_000))?.[1];
    if (quoted) this.commandsByCall.set(detail(call_id), detail(parseFields(`{"cmd":${quoted}}`)?.cmd));
    const command = this.commandsByCall.get(detail(call_id));
    const printed = text(output) + list(output).map((part) => text(fields(part).text));
    if (command) this.noteRefusal({ tool: "shell", detail: command }, printed);
  }

  private noteRefusal(call: Denial, output: string): void {
    // The plain search comes first because the pattern is slow on long output.
    const at = output.search(/: read-only file system/i);
    const refusal = at < 0 ? undefined : REFUSED_WRITE.exec(output.slice(Math.max(0, at - 200)))?.[0];
    if (refusal) this.deny(call, refusal);
  }

  /** Every count that Codex gives is a running total for the thread, with cached tokens inside the input. */
  protected count(report: unknown): void {
    const { input_tokens, output_tokens, cached_input_tokens, cache_write_input_tokens } = fields(report);
    const total = tokens(input_tokens, output_tokens, cached_input_tokens, cache_write_input_tokens);
    const inputTokens = total.inputTokens - total.cacheReadTokens - total.cacheWriteTokens;
    const added = growth(this.sessionTotal(), { ...total, inputTokens });
    if (hasTokens(added)) this.usage = addUsage(this.usage, priced(added, this.model));
  }

  protected outcome({ now }: Exit): Failure | null | undefined {
    if (this.turn === "completed") return null;
    return this.turn === "failed" || this.error ? classify(this.error || "The turn failed.", now) : undefined;
  }

  override finish(exit: Exit): Verdict {
    this.readRollout();
    for (const [refusal] of exit.stderr.matchAll(REFUSED_PATCH)) this.deny({ tool: "edit", detail: detail(refusal) });
    return super.finish(exit);
  }
}

const snakeCase = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const respelt = (value: unknown): Fields =>
  Object.fromEntries(Object.entries(fields(value)).map(([key, inner]) => [snakeCase(key), inner]));

/** `app-server` tells in JSON-RPC what `exec` prints, so its notifications are respelt as those events. */
class CodexDialogue extends CodexReader {
  readonly leavesQuietly = true;
  private thread: object | undefined;
  private threadId: unknown;

  converse(input: Input, prompt: string): void {
    this.input = input;
    this.prompt = prompt;
    for (const message of GREETING) input.send(message);
  }

  protected override event({ id, method, params, result, error }: Fields): void {
    if (method && id === undefined) this.notified(text(method), fields(params));
    else if (method) this.input?.send({ id, error: { code: -32601, message: "Nobody is there to answer." } });
    else if (error) this.ended("turn.failed", error);
    else if (id === OPEN) this.opened(fields(result));
  }

  private opened({ thread, model, sandbox }: Fields): void {
    const { type, writableRoots } = fields(sandbox);
    const widened = { ...fields(sandbox), writableRoots: [...list(writableRoots), this.request.outboxDir] };
    this.threadId = fields(thread).id;
    this.thread = {
      threadId: this.threadId,
      ...(type === "workspaceWrite" &&
        !list(writableRoots).includes(this.request.outboxDir) && { sandboxPolicy: widened }),
    };
    this.model = text(model) || this.model;
    super.event({ type: "thread.started", thread_id: this.threadId });
    this.tell(this.prompt);
  }

  /** It joins the turn in progress, if there is one. */
  private tell(message: string): void {
    const params = { ...this.thread, input: [{ type: "text", text: message }] };
    this.input?.send({ id: TURN, method: "turn/start", params });
  }

  private notified(method: string, { threadId, item, turn, error, tokenUsage }: Fields): void {
    if (threadId !== this.threadId) return;
    const type = snakeCase(text(fields(item).type));
    if (method === "item/completed" && type === "user_message") this.heard();
    else if (item) super.event({ type: method.replace("/", "."), item: { ...respelt(item), type } });
    else if (method === "turn/started") this.phase = "working";
    else if (method === "error") super.event({ type: "error", message: fields(error).message });
    else if (method === "thread/tokenUsage/updated") this.count(respelt(fields(tokenUsage).total));
    else if (method === "turn/completed")
      this.ended(fields(turn).status === "completed" ? "turn.completed" : "turn.failed", fields(turn).error);
  }

  private ended(type: string, error: unknown): void {
    super.event({ type, error });
    if (!this.unheard || type === "turn.failed") this.input?.end();
  }

  override poll(): void {
    super.poll();
    const guidance = this.takeGuidance();
    if (guidance) this.tell(guidance);
  }
}
