/** One request to a model, streamed and retried. */
import type { AssistantMessage, Context, ProviderStreams } from "@earendil-works/pi-ai";
import { isContextOverflow } from "@earendil-works/pi-ai/utils/overflow";
import { isRetryableAssistantError } from "@earendil-works/pi-ai/utils/retry";
import { normalizeContext } from "@earendil-works/pi-ai/utils/transcript";
import { duration, oneLine } from "../core/format.js";
import { sleepUntil } from "../host/clock.js";
import { orElse } from "../host/files.js";
import type { Config } from "./config.js";
import { type AgentEvent, Stop } from "./events.js";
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

export type Request = {
  model: ChosenModel;
  context: Context;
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
    const { reply, retryAfterMs } = await stream(request);
    request.onUsage(reply.usage);
    signal.throwIfAborted();
    if (reply.stopReason !== "error" && reply.stopReason !== "aborted") return reply;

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
  const client = await CLIENTS[model.spec.api]?.();
  if (!client) throw new Stop("error", `Invalid model: ${model.id} needs ${model.spec.api}, which is not supported.`);
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(), model.timeoutMs);
  let retryAfterMs = 0;
  let lost: Error | undefined;
  try {
    emit({ type: "request" });
    const events = client.streamSimple(model.spec, normalizeContext(context), {
      ...{ apiKey: model.key, maxTokens, maxRetries: 0, timeoutMs: 2 * model.timeoutMs },
      ...(cacheKey ? { sessionId: cacheKey, cacheRetention: "short" } : { cacheRetention: "none" }),
      reasoning: model.spec.reasoning && model.effort !== "off" ? model.effort : undefined,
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
      if (event.type === "text_delta") emit({ type: "text", delta: event.delta });
      if (event.type === "thinking_delta") emit({ type: "reasoning", delta: event.delta });
      if (event.type === "toolcall_delta") emit({ type: "drafting" });
    }
    const reply = await events.result();
    if (silence.signal.aborted) {
      reply.stopReason = "error";
      reply.errorMessage = `Request timed out: the model was silent for ${duration(model.timeoutMs)}`;
    } else if (lost || /^aborted\b/.test(reply.errorMessage ?? "")) {
      reply.errorMessage = `Connection error: ${lost ? lost.message || (lost as NodeJS.ErrnoException).code : "the reply broke off"}`;
    }
    return { reply, retryAfterMs };
  } finally {
    clearTimeout(timer);
  }
}
