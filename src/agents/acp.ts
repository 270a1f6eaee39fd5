/** A client of the Agent Client Protocol, version 1: JSON-RPC on stdio, with one prompt for each process. */

import { relative, resolve } from "node:path";
import { addUsage, type Failure } from "../core/round.js";
import type { Adapter, Exit, Input } from "./adapter.js";
import { unknownBilling } from "./billing.js";
import { classify, TOKEN_LIMIT } from "./failures.js";
import { inHome } from "./folders.js";
import { amount, type Fields, fields, list, text } from "./json.js";
import { hasTokens, priced, tokens } from "./prices.js";
import { classifyStatus, detail, RecentMap, StreamReader } from "./stream.js";

export const acp: Adapter = {
  can: { resume: true, readOnly: false, sandbox: false, stream: true, dropTools: false },
  advice: {
    install: "Install the agent, or give the path of its program.",
    login: "Log in with the agent's own program.",
    allow: "Set `backend.trust_all_tools` to true, or for a rule's agent set `access` to full.",
  },
  billing: () => unknownBilling("it depends on the agent"),
  // The protocol does not say where an agent keeps its state, so these are the places of those that are known.
  statePaths: (env) =>
    inHome(
      env,
      ...[".kiro", ".local/share/kiro-cli", ".hermes", ".claude", ".codex", ".gemini"],
      ...[".copilot", ".copilot/config.json", ".local/share/opencode", ".local/state/opencode"],
    ),
  launch: ({ agent }) => ({ argv: [agent.command, ...agent.args] }),
  reader: (request) => new AcpReader(request),
};

const [INITIALIZE, OPEN, PROMPT, CHOOSE] = [1, 2, 3, 4];
const AUTHENTICATION_REQUIRED = -32000;
const METHOD_NOT_FOUND = -32601;
const READING = ["read", "search", "think"];
const EDITING = ["edit", "delete", "move"];

const call = (id: number, method: string, params: object) => ({ jsonrpc: "2.0", id, method, params });
export const initialize = call(INITIALIZE, "initialize", { protocolVersion: 1, clientCapabilities: {} });
export const newSession = (cwd: string) => call(OPEN, "session/new", { cwd, mcpServers: [] });

export class AcpReader extends StreamReader {
  private acpSession: unknown;
  /** What is to be set before the prompt is sent. */
  private choices: object[] = [];
  /** A conversation that is loaded is first played back. */
  private isPlayback = false;
  private lastChunk = "";
  private contextTokens = 0;
  private reportedUsd: number | null = null;
  private model = this.request.agent.model ?? "";
  private ending: ((now: number) => Failure | null) | undefined;
  /** A request for permission may name its call by the id alone. */
  private readonly calls = new RecentMap<Fields>();

  converse(input: Input, prompt: string): void {
    this.input = input;
    this.prompt = prompt;
    input.send(initialize);
  }

  protected event(event: Fields): void {
    const params = fields(event.params);
    if (event.method === "session/update") this.update(fields(params.update));
    else if (event.method === undefined) this.answered(event);
    else if (event.id !== undefined) {
      const reply =
        event.method === "session/request_permission"
          ? { result: { outcome: this.permit(params) } }
          : { error: { code: METHOD_NOT_FOUND, message: "Method not found" } };
      this.input?.send({ jsonrpc: "2.0", id: event.id, ...reply });
    }
  }

  private answered({ id, result, error }: Fields): void {
    if (error) this.rejected(id, fields(error));
    else if (id === INITIALIZE) this.open(fields(fields(result).agentCapabilities));
    else if (id === OPEN) this.opened(fields(result));
    else if (id === CHOOSE) this.goOn();
    else if (id === PROMPT) this.conclude(fields(result));
  }

  private open({ loadSession }: Fields): void {
    const { dir, resume } = this.request;
    this.isPlayback = resume !== null;
    if (!resume) this.input?.send(newSession(dir));
    else if (loadSession)
      this.input?.send(call(OPEN, "session/load", { sessionId: resume.id, cwd: dir, mcpServers: [] }));
    else this.end(() => ({ kind: "session_lost", message: "The agent cannot load an earlier conversation." }));
  }

  private opened({ sessionId = this.request.resume?.id, configOptions, models }: Fields): void {
    this.isPlayback = false;
    this.acpSession = sessionId;
    this.identify(sessionId);
    const optionFor = (category: string) =>
      list(configOptions)
        .map(fields)
        .find((option) => option.category === category);
    this.model ||= text(optionFor("model")?.currentValue ?? fields(models).currentModelId);
    this.choices = Object.entries(this.wanted()).flatMap(([category, value]) => {
      const configId = optionFor(category)?.id;
      if (!value) return [];
      // Older agents have a method for each setting.
      return configId
        ? call(CHOOSE, "session/set_config_option", { sessionId, configId, value })
        : call(CHOOSE, `session/set_${category}`, { sessionId, [`${category}Id`]: value });
    });
    this.goOn();
  }

  protected wanted(): { mode?: string; model?: string | null } {
    return { mode: this.request.agent.acp?.mode, model: this.request.agent.model };
  }

  private goOn(): void {
    const prompt = [{ type: "text", text: this.prompt }];
    this.input?.send(this.choices.shift() ?? call(PROMPT, "session/prompt", { sessionId: this.acpSession, prompt }));
  }

  private update(update: Fields): void {
    if (this.isPlayback) return;
    if (update.sessionUpdate === "agent_message_chunk") {
      this.lastChunk = text(fields(update.content).text);
      this.sayMore(this.lastChunk);
    } else if (update.sessionUpdate === "usage_update") this.estimate(update);
    else if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update") {
      if (update.sessionUpdate === "tool_call") this.message = this.lastChunk = "";
      const known = this.remember(update);
      if (known.status === "completed" || known.status === "failed") this.closeTool(update.toolCallId);
      else this.openTool(update.toolCallId, named(known));
    }
  }

  private remember(update: Fields): Fields {
    const id = detail(update.toolCallId);
    const { kind, title, status, locations } = { ...this.calls.get(id), ...update };
    this.calls.set(id, { kind, title: detail(title), status, locations });
    return this.calls.get(id) ?? {};
  }

  /** Options are chosen by their kind, as their ids and order differ from one agent to the next. */
  private permit({ toolCall, options }: Fields): object {
    const asked = this.remember(fields(toolCall));
    const kinds = this.allows(asked) ? ["allow_once", "allow_always"] : ["reject_once"];
    const chosen = kinds.flatMap((kind) =>
      list(options)
        .map(fields)
        .filter((option) => option.kind === kind),
    )[0];
    if (!chosen || chosen.kind === "reject_once") {
      this.closeTool(fields(toolCall).toolCallId);
      this.deny(named(asked));
    }
    return chosen ? { outcome: "selected", optionId: chosen.optionId } : { outcome: "cancelled" };
  }

  protected allows({ kind, locations }: Fields): boolean {
    const { readOnly, agent, dir } = this.request;
    if (READING.includes(text(kind))) return true;
    if (readOnly) return false;
    if (agent.tuning?.access !== "edit" && !agent.acp?.wary) return true;
    const paths = list(locations).map((location) => relative(dir, resolve(dir, text(fields(location).path) || "/")));
    return EDITING.includes(text(kind)) && paths.length > 0 && paths.every((path) => !/^\.\.(?:\/|$)/.test(path));
  }

  /** Until the end there is only the size of the context. Each new size is taken for a call that read it all. */
  protected estimate({ used, cost }: Fields): void {
    const size = amount(used) ?? this.contextTokens;
    const cached = Math.min(size, this.contextTokens);
    if (size !== this.contextTokens)
      this.usage = addUsage(this.usage, priced(tokens(size - cached, 0, cached, 0), this.model));
    this.contextTokens = size;
    const sessionUsd = fields(cost).currency === "USD" ? amount(fields(cost).amount) : null;
    const earlierUsd = this.request.resume?.total.costUsd ?? 0;
    if (sessionUsd) this.reportedUsd = sessionUsd >= earlierUsd ? sessionUsd - earlierUsd : sessionUsd;
    this.usage = { ...this.usage, costUsd: this.reportedUsd ?? this.usage.costUsd };
  }

  private conclude({ stopReason, usage }: Fields): void {
    const { inputTokens, outputTokens, cachedReadTokens, cachedWriteTokens, totalTokens } = fields(usage);
    const used = tokens(inputTokens, outputTokens, cachedReadTokens, cachedWriteTokens);
    // Some agents count cached tokens inside the input, which shows in their total.
    const cached = used.cacheReadTokens + used.cacheWriteTokens;
    const countsTwice =
      (amount(totalTokens) ?? Number.POSITIVE_INFINITY) < used.inputTokens + used.outputTokens + cached;
    const own = { ...used, inputTokens: Math.max(0, used.inputTokens - (countsTwice ? cached : 0)) };
    const settled = hasTokens(own) ? priced(own, this.model) : this.usage;
    this.usage = { ...settled, costUsd: this.reportedUsd ?? settled.costUsd };
    this.end((now) => {
      if (stopReason === "max_tokens") return TOKEN_LIMIT;
      if (stopReason !== "end_turn") return { kind: "crashed", message: `The agent stopped: ${detail(stopReason)}.` };
      // Copilot passes an API's error off as a last message, in one piece.
      const failure = this.lastChunk.startsWith("Error: ") ? classify(this.lastChunk, now) : null;
      return failure?.kind === "crashed" ? null : failure;
    });
  }

  private rejected(id: unknown, { code, message, data }: Fields): void {
    const more = text(data) || text(fields(data).details ?? fields(data).message);
    const said = [text(message) || "The agent reported an error.", more].filter(Boolean).join(": ");
    this.end((now) => {
      const failure = classifyStatus(said, code, now);
      if (failure.kind !== "crashed") return failure;
      if (code === AUTHENTICATION_REQUIRED && id !== PROMPT) return { ...failure, kind: "login" };
      if (id === CHOOSE) return { kind: "refused", message: `The agent refused its mode or model: ${failure.message}` };
      return this.isPlayback ? { ...failure, kind: "session_lost" } : failure;
    });
  }

  private end(ending: (now: number) => Failure | null): void {
    this.ending = ending;
    this.finished();
    this.input?.end();
  }

  protected outcome({ now }: Exit): Failure | null | undefined {
    return this.ending?.(now);
  }
}

const named = ({ kind, title }: Fields) => ({ tool: detail(kind) || "tool", detail: detail(title) });
