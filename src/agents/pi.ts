import { join } from "node:path";
import { addUsage, type Failure } from "../core/round.js";
import type { Adapter, Exit, Input } from "./adapter.js";
import { unknownBilling } from "./billing.js";
import { classify, TOKEN_LIMIT } from "./failures.js";
import { mergeFlags, optional } from "./flags.js";
import { anyExists, folderOf, hasProviderKey } from "./folders.js";
import { amount, type Fields, fields, list, text } from "./json.js";
import { tokens } from "./prices.js";
import { StreamReader, toolCall } from "./stream.js";

const ALIASES = new Map([
  ["-p", "--print"],
  ["-t", "--tools"],
  ["-xt", "--exclude-tools"],
]);

const ownFiles = (env: NodeJS.ProcessEnv, name = "") =>
  folderOf(env, "PI_CODING_AGENT_DIR", ".pi/agent").map((folder) => join(folder, name));

export const pi: Adapter = {
  can: { resume: true, readOnly: true, sandbox: false, stream: true, dropTools: true, steer: true },
  // Before 1.0 it does not say when it has settled, so a dialogue would have no end.
  genuine: /^@earendil-works\/pi-coding-agent@[1-9]/,
  advice: {
    install: "Install pi with `npm install -g @earendil-works/pi-coding-agent`.",
    login: "Run `pi` and enter /login, or set your provider's API key.",
    allow: "Add the tool to `--tools` in the agent's arguments, or remove that flag.",
  },
  // Even a login is metered with some of pi's providers.
  billing: () => unknownBilling("it depends on the provider that pi uses"),
  hasLogin: (env) => hasProviderKey(env) || anyExists(ownFiles(env, "{auth,models}.json")),
  statePaths: (env) => ownFiles(env),
  launch({ agent, readOnly, resume, isGenuine, env }) {
    const flags = mergeFlags(agent.args, {
      defaults: [...optional("--model", agent.model), ...optional("--thinking", agent.tuning?.effort)],
      fixed: [
        ...(isGenuine ? [["--mode", "rpc"]] : [["--print"], ["--mode", "json"]]),
        ...(readOnly ? [["--tools", "read,grep,find,ls"]] : []),
        ...optional("--exclude-tools", agent.withoutTools?.join(",").toLowerCase()),
        ...optional("--session", resume?.id),
      ],
      aliases: ALIASES,
    });
    const settings = [".pi/{settings.json,extensions/*}", ...ownFiles(env, "{settings,models}.json")];
    return { argv: [agent.command, ...flags], ahead: { greeting: [], settings } };
  },
  reader: (request) => (request.isGenuine ? new PiDialogue(request) : new PiReader(request)),
};

const textOf = (content: unknown) =>
  list(content)
    .flatMap((block) => text(fields(block).text) || [])
    .join("\n");

class PiReader extends StreamReader {
  /** The last model call's answer. pi exits 0 after an API error, so only this tells how the round went. */
  protected answer: Fields = {};

  protected event(event: Fields): void {
    switch (event.type) {
      case "session":
        this.identify(event.id);
        break;
      case "turn_start":
      case "compaction_start":
        this.phase = "working";
        if (event.type === "turn_start" && this.answer.stopReason === "stop") this.answer = {};
        break;
      case "message_end":
        if (fields(event.message).role !== "assistant") break;
        this.answer = fields(event.message);
        this.count(fields(this.answer.usage));
        this.say(textOf(this.answer.content));
        break;
      case "compaction_end":
        this.count(fields(fields(event.result).usage));
        break;
      case "tool_execution_start":
        this.openTool(event.toolCallId, toolCall(event.toolName, event.args));
        break;
      case "tool_execution_end": {
        const call = this.closeTool(event.toolCallId);
        const withheld = event.isError && textOf(fields(event.result).content) === `Tool ${call?.tool} not found`;
        if (call && withheld) this.deny(call);
        break;
      }
      case "auto_retry_start":
        this.show(`retrying after ${text(event.errorMessage)}`);
        break;
      case "agent_end":
        // 0.x has no `agent_settled`, and after an error does not say whether it will retry.
        if (event.willRetry === undefined && this.answer.stopReason === "stop") this.phase = "finished";
        break;
      case "agent_settled":
        this.phase = "finished";
    }
  }

  private count(usage: Fields): void {
    // pi reports zero for a model that it has no price for.
    const costUsd = amount(fields(usage.cost).total) || null;
    const used = tokens(usage.input, usage.output, usage.cacheRead, usage.cacheWrite);
    this.usage = addUsage(this.usage, { ...used, costUsd });
  }

  protected outcome({ now }: Exit): Failure | null | undefined {
    const { stopReason, errorMessage } = this.answer;
    if (stopReason === "stop") return null;
    if (stopReason === "length") return TOKEN_LIMIT;
    return stopReason === "error" ? classify(text(errorMessage) || "pi reported an error.", now) : undefined;
  }
}

/** pi exits as soon as its input ends, so that stays open until it has settled with nothing left to hear. */
class PiDialogue extends PiReader {
  converse(input: Input, prompt: string): void {
    this.input = input;
    this.prompt = prompt;
    // A new session reads AGENTS.md and the skills again.
    input.send({ type: input.isSpare ? "new_session" : "get_state" });
  }

  protected override event(event: Fields): void {
    super.event(event);
    if (event.type === "response") this.responded(event);
    else if (event.type === "extension_ui_request")
      this.input?.send({ type: "extension_ui_response", id: event.id, cancelled: true });
    else if (event.type === "message_end" && fields(event.message).role === "user") this.heard();
    else if (event.type === "agent_settled" && !this.unheard) this.input?.end();
  }

  private responded({ command, success, data, error }: Fields): void {
    if (success === false) {
      this.answer = { stopReason: "error", errorMessage: error };
      this.phase = "finished";
      this.input?.end();
    } else if (command === "new_session") this.input?.send({ type: "get_state" });
    else if (command === "get_state") {
      this.identify(fields(data).sessionId);
      this.input?.send({ type: "prompt", message: this.prompt });
    }
  }

  poll(): void {
    const message = this.takeGuidance();
    // Unlike `steer`, this is answered even if pi has just stopped.
    if (message) this.input?.send({ type: "prompt", message, streamingBehavior: "steer" });
  }
}
