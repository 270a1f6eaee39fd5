/**
 * A scripted stand-in for a model API, so that tests can drive real agent CLIs without a model. It listens on
 * loopback, accepts any key, and speaks Anthropic Messages, OpenAI Responses or OpenAI Chat Completions according to
 * the request's path.
 */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export type Reply = {
  text?: string;
  /** A call to whichever shell tool the client offers. */
  shell?: string;
  /** A call to whichever file-writing tool it offers. */
  write?: { path: string; content: string };
  tool?: ToolCall;
  /** Several calls in one reply. */
  tools?: ToolCall[];
  /** Not sent over OpenAI Responses. */
  reasoning?: string;
  /** The reply ends at the token limit. */
  truncated?: boolean;
  /** 100 input and 20 output tokens unless given. `input` excludes `cached`. */
  usage?: Partial<Tokens>;
  /** That API's usual error. */
  error?: ErrorName;
  /** Any other HTTP answer, with `body`. */
  status?: number;
  body?: unknown;
  headers?: Record<string, string>;
  delayMs?: number;
  /** Never answer. */
  hang?: boolean;
  /** Drop the connection half-way through the stream. */
  cut?: boolean;
  /** The whole stream, in place of the usual one. */
  frames?: Frame[];
  times?: number;
};

export type ModelRequest = {
  /** The whole request as JSON text, to search for a prompt or a tool's result. */
  body: string;
  /** The names of the tools on offer. */
  tools: string[];
  path: string;
  headers: IncomingHttpHeaders;
  /** What its tools have returned so far, oldest first. */
  results: string[];
  /** When it arrived, by `performance.now()`. */
  at: number;
};

export type ScriptedModel = {
  url: string;
  /** The requests that took a reply from the script. */
  requests: ModelRequest[];
  close(): Promise<void>;
};

type ErrorName = 401 | 429 | 500 | 529 | "overflow" | "quota";
type Tokens = { input: number; output: number; cached: number };
/** A string input is a free-form call. `raw` is sent in place of the input's JSON, and `head` of the usual id and index. */
type ToolCall = { name: string; input?: unknown; raw?: string; head?: { id?: string; index?: number } };
type Turn = Pick<Reply, "text" | "reasoning" | "truncated"> & { calls: ToolCall[]; usage: Tokens; model?: string };
type Frame = { type?: string; [field: string]: unknown };
type Schema = { properties?: object };
type Tool = {
  name?: string;
  type?: string;
  tools?: Tool[];
  function?: Tool;
  input_schema?: Schema;
  parameters?: Schema;
};
type Body = { model?: string; stream?: boolean; tools?: Tool[]; input?: string | { tools?: Tool[] }[] };

type Api = {
  errors: Record<ErrorName, [status: number, code: string, message: string]>;
  errorBody(code: string, message: string): object;
  render(turn: Turn): { whole: object; frames: Frame[] };
};

const newId = (prefix: string) => `${prefix}_${randomUUID().replaceAll("-", "")}`;

const argumentsOf = (call: ToolCall) => call.raw ?? JSON.stringify(call.input);

const anthropic: Api = {
  errors: {
    401: [401, "authentication_error", "invalid x-api-key"],
    429: [429, "rate_limit_error", "Rate limit exceeded"],
    500: [500, "api_error", "Internal server error"],
    529: [529, "overloaded_error", "Overloaded"],
    overflow: [400, "invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum"],
    quota: [400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."],
  },
  errorBody: (type, message) => ({ type: "error", error: { type, message } }),
  render({ text, reasoning: thinking, truncated, calls, usage, model }) {
    const blocks: { whole: object; empty: object; delta: object }[] = [];
    if (thinking) {
      const whole = { type: "thinking", thinking, signature: "signed" };
      blocks.push({ whole, empty: { thinking: "" }, delta: { type: "thinking_delta", thinking } });
    }
    if (text) blocks.push({ whole: { type: "text", text }, empty: { text: "" }, delta: { type: "text_delta", text } });
    for (const call of calls) {
      const delta = { type: "input_json_delta", partial_json: argumentsOf(call) };
      blocks.push({
        whole: { type: "tool_use", id: newId("toolu"), name: call.name, input: call.input },
        empty: { input: {} },
        delta,
      });
    }
    const stop = {
      stop_reason: truncated ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn",
      stop_sequence: null,
    };
    const input = { input_tokens: usage.input, cache_read_input_tokens: usage.cached, cache_creation_input_tokens: 0 };
    const output = { output_tokens: usage.output };
    const head = { id: newId("msg"), type: "message", role: "assistant", model };
    const opening = { ...head, content: [], stop_reason: null, usage: { ...input, output_tokens: 1 } };
    return {
      whole: { ...head, content: blocks.map((block) => block.whole), ...stop, usage: { ...input, ...output } },
      frames: [
        { type: "message_start", message: opening },
        ...blocks.flatMap(({ whole, empty, delta }, index) => [
          { type: "content_block_start", index, content_block: { ...whole, ...empty } },
          { type: "content_block_delta", index, delta },
          { type: "content_block_stop", index },
        ]),
        { type: "message_delta", delta: stop, usage: output },
        { type: "message_stop" },
      ],
    };
  },
};

const responses: Api = {
  errors: {
    401: [401, "invalid_api_key", "Incorrect API key provided"],
    429: [429, "rate_limit_exceeded", "Rate limit reached"],
    500: [500, "server_error", "The server had an error"],
    529: [503, "server_is_overloaded", "The server is overloaded"],
    overflow: [400, "context_length_exceeded", "Your input exceeds the context window of this model."],
    quota: [429, "insufficient_quota", "You exceeded your current quota"],
  },
  errorBody: (code, message) => ({ error: { message, type: code, param: null, code } }),
  render({ text, truncated, calls, usage, model }) {
    const output: object[] = [];
    if (text) {
      const content = [{ type: "output_text", text, annotations: [] }];
      output.push({ type: "message", id: newId("msg"), role: "assistant", status: "completed", content });
    }
    for (const call of calls) {
      const kind =
        typeof call.input === "string"
          ? { type: "custom_tool_call", input: call.input }
          : { type: "function_call", arguments: argumentsOf(call) };
      output.push({ ...kind, id: newId("fc"), call_id: newId("call"), name: call.name, status: "completed" });
    }
    const tokens = {
      input_tokens: usage.input + usage.cached,
      input_tokens_details: { cached_tokens: usage.cached },
      output_tokens: usage.output,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: usage.input + usage.cached + usage.output,
    };
    const ending = truncated
      ? { status: "incomplete", incomplete_details: { reason: "max_output_tokens" } }
      : { status: "completed" };
    const whole = { id: newId("resp"), object: "response", model, ...ending, output, usage: tokens };
    return {
      whole,
      frames: [
        { type: "response.created", response: { ...whole, status: "in_progress", output: [], usage: null } },
        ...output.flatMap((item, output_index) => [
          { type: "response.output_item.added", output_index, item: { ...item, status: "in_progress" } },
          { type: "response.output_item.done", output_index, item },
        ]),
        { type: `response.${ending.status}`, response: whole },
      ],
    };
  },
};

const completions: Api = {
  ...responses,
  render({ text, reasoning, truncated, calls, usage, model }) {
    const tool_calls = calls.map((call, index) => ({
      ...{ index, id: newId("call"), type: "function", ...call.head },
      function: { name: call.name, arguments: argumentsOf(call) },
    }));
    const message = { role: "assistant", content: text ?? null, reasoning, ...(calls.length > 0 && { tool_calls }) };
    const finish_reason = truncated ? "length" : calls.length > 0 ? "tool_calls" : "stop";
    const tokens = {
      prompt_tokens: usage.input + usage.cached,
      prompt_tokens_details: { cached_tokens: usage.cached },
      completion_tokens: usage.output,
      total_tokens: usage.input + usage.cached + usage.output,
    };
    const head = { id: newId("chatcmpl"), object: "chat.completion.chunk", model };
    return {
      whole: { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage: tokens },
      frames: [
        { ...head, choices: [{ index: 0, delta: message, finish_reason: null }] },
        { ...head, choices: [{ index: 0, delta: {}, finish_reason }] },
        { ...head, choices: [], usage: tokens },
      ],
    };
  },
};

const APIS: Record<string, Api> = { messages: anthropic, responses, completions };

function resultsIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  const { type, role, content, output } = value as Record<string, unknown>;
  if (type !== "tool_result" && type !== "function_call_output" && role !== "tool")
    return Object.values(value).flatMap(resultsIn);
  return [
    [content ?? output]
      .flat()
      .map((part) => part?.text ?? part)
      .join(""),
  ];
}

/** The tools that a request offers, each with the names of its parameters. */
function offeredTools(body: Body): Map<string, string[]> {
  const inInput = Array.isArray(body.input) ? body.input.flatMap((item) => item.tools ?? []) : [];
  const tools = [...(body.tools ?? []), ...inInput].flatMap((tool) => tool.tools ?? tool.function ?? tool);
  const parametersOf = (tool: Tool) => Object.keys((tool.input_schema ?? tool.parameters)?.properties ?? {});
  return new Map(tools.map((tool) => [tool.name ?? tool.type ?? "", parametersOf(tool)]));
}

/** Spells `shell` or `write` as this client's tools expect. With no such tool on offer, the client gets to refuse. */
function toolCall(reply: Reply, tools: Map<string, string[]>): ToolCall | undefined {
  const firstOffered = (names: string[], values: Record<string, string>) => {
    const name = names.find((candidate) => tools.has(candidate));
    if (!name) return undefined;
    const accepted = Object.entries(values).filter(([key]) => tools.get(name)?.includes(key));
    return { name, input: Object.fromEntries(accepted) };
  };
  // Codex's own models reach every tool through one JavaScript tool.
  const viaScript = (name: string, input: unknown) =>
    tools.has("exec") ? { name: "exec", input: `text(await tools.${name}(${JSON.stringify(input)}))` } : undefined;

  if (reply.shell) {
    const command = reply.shell;
    return (
      firstOffered(["Bash", "bash", "shell", "exec_command", "shell_command"], { command, cmd: command }) ??
      viaScript("exec_command", { cmd: command }) ?? { name: "bash", input: { command } }
    );
  }
  if (!reply.write) return reply.tool;
  const { path, content } = reply.write;
  const added = content.replace(/\n$/, "").replace(/^/gm, "+");
  const patch = `*** Begin Patch\n*** Add File: ${path}\n${added}\n*** End Patch`;
  if (tools.has("apply_patch")) return { name: "apply_patch", input: patch };
  return (
    firstOffered(["Write", "write"], { file_path: path, path, content }) ??
    viaScript("apply_patch", patch) ??
    firstOffered(["exec_command"], { cmd: `apply_patch <<'PATCH'\n${patch}\nPATCH` }) ?? {
      name: "write",
      input: { path, content },
    }
  );
}

/**
 * Each request that offers tools takes the next reply, and the last one repeats. A function chooses a reply for each
 * request instead. A request without tools, such as for a title or a summary, is answered by `aside`.
 */
export async function startScriptedModel(
  script: Reply[] | ((request: ModelRequest) => Reply),
  aside: (request: ModelRequest) => Reply = () => ({ text: "ok" }),
): Promise<ScriptedModel> {
  const requests: ModelRequest[] = [];
  const queue = Array.isArray(script) ? script.flatMap((reply) => Array<Reply>(reply.times ?? 1).fill(reply)) : [];

  function nextReply(request: ModelRequest): Reply {
    if (request.tools.length === 0) return aside(request);
    requests.push(request);
    const reply = Array.isArray(script) ? (queue[requests.length - 1] ?? queue.at(-1)) : script(request);
    if (!reply) throw new Error("the script has no replies");
    return reply;
  }

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const at = performance.now();
    const raw = await readText(request);
    const path = request.url?.split("?")[0] ?? "";
    if (path.endsWith("/count_tokens")) return sendJson(response, 200, { input_tokens: 100 });
    const api = APIS[path.split("/").at(-1)];
    if (!api || request.method !== "POST") return sendJson(response, 404, { error: { message: `no ${path} here` } });

    const body: Body = JSON.parse(raw);
    const tools = offeredTools(body);
    const reply = nextReply({
      body: raw,
      tools: [...tools.keys()],
      path,
      headers: request.headers,
      results: resultsIn(body),
      at,
    });
    if (reply.hang) return undefined;
    if (reply.delayMs) await sleep(reply.delayMs);
    for (const [name, value] of Object.entries(reply.headers ?? {})) response.setHeader(name, value);
    if (reply.status) return sendJson(response, reply.status, reply.body ?? {});
    if (reply.error) {
      const [status, code, message] = api.errors[reply.error];
      return sendJson(response, status, api.errorBody(code, message));
    }

    const usage = { input: 100, output: 20, cached: 0, ...reply.usage };
    const calls = reply.tools ?? [toolCall(reply, tools) ?? []].flat();
    const { whole, frames } = api.render({ ...reply, calls, usage, model: body.model });
    if (!body.stream) return reply.cut ? response.destroy() : sendJson(response, 200, whole);
    const stream = (reply.frames ?? frames)
      .map((frame) => `${frame.type ? `event: ${frame.type}\n` : ""}data: ${JSON.stringify(frame)}\n\n`)
      .concat(api === completions ? "data: [DONE]\n\n" : [])
      .join("");
    response.writeHead(200, { "content-type": "text/event-stream" });
    return reply.cut
      ? response.write(stream.slice(0, stream.length >> 1), () => response.destroy())
      : response.end(stream);
  }

  const server = createServer((request, response) => {
    answer(request, response).catch((error) => sendJson(response, 400, { error: { message: `scripted: ${error}` } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    async close() {
      if (!server.listening) return;
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

const sendJson = (response: ServerResponse, status: number, value: unknown) =>
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
