/** One request to a model, streamed and retried. */
import type { AssistantMessage, Context, ModelCost, ProviderStreams } from "@earendil-works/pi-ai";
import { estimateMessageTokens, estimateTextTokens } from "@earendil-works/pi-ai/utils/estimate";
import { isContextOverflow } from "@earendil-works/pi-ai/utils/overflow";
import { isRetryableAssistantError } from "@earendil-works/pi-ai/utils/retry";
import { normalizeContext } from "@earendil-works/pi-ai/utils/transcript";
import { duration, oneLine } from "../core/format.js";
import { sleepUntil } from "../host/clock.js";
import { orElse } from "../host/files.js";
import { SHORTEST_REPLY_TOKENS } from "./budget.js";
import type { Config } from "./config.js";
import { type AgentEvent, Stop } from "./events.js";
import { keepCallsApart, mend } from "./local-replies.js";
import type { ChosenModel } from "./models.js";

/** Each is a chunk of its own with its provider's client, so only the one in use is loaded. */
const CLIENTS: Record<string, () => Promise<Pick<ProviderStreams, "streamSimple">>> = {
  "anthropic-messages": () => import("@earendil-works/pi-ai/api/anthropic-messages"),
  "openai-responses": () => import("@earendil-works/pi-ai/api/openai-responses"),
  "openai-completions": () => import("@earendil-works/pi-ai/api/openai-completions"),
  "google-generative-ai": () => import("@earendil-works/pi-ai/api/google-generative-ai"),
  "mistral-conversations": () => import("@earendil-works/pi-ai/api/mistral-conversations"),
};

/** It is bundled with light-fetch.ts, as this file is. The others ask more of a response, and get Node's own. */
const LIGHT_CLIENT = "anthropic-messages";

/** The client leaves this much of any window unused, which is half of a small one. */
const CLIENT_MARGIN_TOKENS = 4_096;
/** Anthropic's least budget for thinking, and the client's least for the answer. */
const THINKING_NEEDS_TOKENS = 2_048;

export type Request = {
  model: ChosenModel;
  context: Context;
  /** An estimate. */
  inputTokens: number;
  price: ModelCost;
  /** Lets the provider find its cache of the conversation. Without one, nothing is cached. */
  cacheKey: string | null;
  config: Config;
  fetch: typeof fetch;
  signal: AbortSignal;
  /** Asked before each attempt. It throws when no reply can be afforded. */
  maxTokens(): number;
  /** Hears of every attempt, for a failed one may cost money too. */
  onUsage(usage: AssistantMessage["usage"]): void;
  emit(event: AgentEvent): void;
};

export async function ask(request: Request): Promise<AssistantMessage> {
  const { config, signal, model } = request;
  for (let attempt = 1; ; attempt++) {
    signal.throwIfAborted();
    const { reply, streamed, retryAfterMs } = await stream(request);
    request.onUsage(billed(reply, streamed, request));
    signal.throwIfAborted();
    if (isWhole(reply)) return reply;

    const error = inWords(reply.errorMessage ?? "The request failed");
    const described = `${error} (${model.id} at ${new URL(model.spec.baseUrl).host})`;
    if (isContextOverflow(reply)) throw new Stop("overflow", described);
    if (attempt > config.RETRY_MAX_ATTEMPTS || !isRetryableAssistantError(reply)) throw new Stop("error", described);
    const backoffMs = config.RETRY_INITIAL_DELAY * 1000 * 2 ** Math.min(attempt - 1, 30) * (0.5 + Math.random());
    const delayMs = Math.round(Math.min(Math.max(backoffMs, retryAfterMs), config.RETRY_MAX_DELAY * 1000));
    request.emit({ type: "retry", attempt, delayMs, error });
    await sleepUntil(Date.now() + delayMs, signal);
  }
}

const isWhole = ({ stopReason }: AssistantMessage) => stopReason !== "error" && stopReason !== "aborted";

/** Usage is reported at a reply's end, and by some servers never. The cap must bind on what came without it. */
function billed(reply: AssistantMessage, streamed: string, { inputTokens, price }: Request): AssistantMessage["usage"] {
  const { usage } = reply;
  if (isWhole(reply) ? usage.totalTokens > 0 : !reply.responseId && !streamed) return usage;
  const input = usage.totalTokens > 0 ? 0 : inputTokens;
  const output = Math.max(0, Math.max(estimateTextTokens(streamed), estimateMessageTokens(reply)) - usage.output);
  const total = usage.cost.total + (input * price.input + output * price.output) / 1e6;
  return { ...usage, input: usage.input + input, output: usage.output + output, cost: { ...usage.cost, total } };
}

/** The model as its client must see it, to ask for no more than `maxTokens` and no less than fits. */
function sized({ id, spec, effort }: ChosenModel, inputTokens: number, maxTokens: number) {
  const margin = Math.min(CLIENT_MARGIN_TOKENS, Math.floor(spec.contextWindow / 10));
  // The client would ask for a reply of one token, and Ollama would drop the start of the request.
  if (inputTokens + margin + SHORTEST_REPLY_TOKENS > spec.contextWindow)
    throw new Stop(
      "overflow",
      `About ${inputTokens} tokens are too many for ${id}, whose window is ${spec.contextWindow}. Start afresh with less, or set its context_window in models.yaml.`,
    );
  // Older Claude models think out of a budget, which the client adds to the allowance as far as the model's own goes.
  const hasBudget = spec.api === "anthropic-messages" && !(spec.compat && "forceAdaptiveThinking" in spec.compat);
  const thinks = spec.reasoning && effort !== "off" && !(hasBudget && maxTokens < THINKING_NEEDS_TOKENS);
  return {
    spec: { ...spec, maxTokens, contextWindow: spec.contextWindow + CLIENT_MARGIN_TOKENS - margin },
    reasoning: thinks ? effort : undefined,
  };
}

/** Clients give a status and then the body, which is usually JSON and may be a whole page. */
function inWords(error: string): string {
  const [, status = "", json = ""] = /^([^{]*)(\{.*\})\s*$/s.exec(error) ?? [];
  const body = orElse(null, () => JSON.parse(json));
  const { type, code = type, message } = body?.error ?? body ?? {};
  return oneLine(
    typeof message === "string" ? `${status}${typeof code === "string" ? `${code}: ` : ""}${message}` : error,
    1_000,
  );
}

async function stream({ model, context, cacheKey, signal, emit, ...request }: Request) {
  const maxTokens = request.maxTokens();
  const { spec, reasoning } = sized(model, request.inputTokens, maxTokens);
  const client = await CLIENTS[model.spec.api]?.();
  if (!client) throw new Stop("error", `Invalid model: ${model.id} needs ${model.spec.api}, which is not supported.`);
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(), model.timeoutMs);
  let retryAfterMs = 0;
  let streamed = "";
  let lost: Error | undefined;
  try {
    emit({ type: "request" });
    const events = client.streamSimple(spec, normalizeContext(context), {
      ...{ apiKey: model.key, maxTokens, maxRetries: 0, timeoutMs: 2 * model.timeoutMs },
      ...(cacheKey ? { sessionId: cacheKey, cacheRetention: "short" } : { cacheRetention: "none" }),
      reasoning,
      onProviderStreamEvent: keepCallsApart(),
      identity: { userAgent: { custom: "autoloop" } },
      signal: AbortSignal.any([signal, silence.signal]),
      async fetch(url, init) {
        const response = await request.fetch(url, init).catch((error) => {
          lost = error;
          throw error;
        });
        retryAfterMs = Number(response.headers.get("retry-after")) * 1000 || 0;
        if (model.spec.api === LIGHT_CLIENT) return response;
        return new globalThis.Response(response.body, { status: response.status, headers: [...response.headers] });
      },
    });
    for await (const event of events) {
      timer.refresh();
      if ("delta" in event) streamed += event.delta;
      if (event.type === "text_delta") emit({ type: "text", delta: event.delta });
      if (event.type === "thinking_delta") emit({ type: "reasoning", delta: event.delta });
      if (event.type === "toolcall_delta") emit({ type: "drafting" });
    }
    const reply = await events.result();
    mend(reply);
    if (silence.signal.aborted) {
      reply.stopReason = "error";
      reply.errorMessage = `Request timed out: the model was silent for ${duration(model.timeoutMs)}`;
    } else if (lost || /^aborted\b/.test(reply.errorMessage ?? "")) {
      reply.errorMessage = `Connection error: ${lost ? lost.message || (lost as NodeJS.ErrnoException).code : "the reply broke off"}`;
    }
    return { reply, streamed, retryAfterMs };
  } finally {
    clearTimeout(timer);
  }
}
