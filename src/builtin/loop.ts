/** Think, act, observe, until the model answers. Sub-agents run the same loop. */
import type { AssistantMessage, Context } from "@earendil-works/pi-ai";
import { estimateContextTokens, estimateTextTokens } from "@earendil-works/pi-ai/utils/estimate";
import { act, type Hands } from "./act.js";
import type { Budget } from "./budget.js";
import { compressed, SUMMARISE, tokensOf } from "./compression.js";
import type { Config } from "./config.js";
import type { Conversation } from "./conversation.js";
import { type AgentEvent, Stop } from "./events.js";
import { calledInText } from "./local-replies.js";
import { callsOf, fromUser, paired, textOf } from "./messages.js";
import type { ChosenModel } from "./models.js";
import { ask } from "./request.js";
import { toolNamed } from "./tools/choice.js";

/** The share of a model's window that a request may fill. The rest is for the reply, and for errors of estimate. */
const WINDOW_SHARE = 0.7;
/** How many replies in a row may slip. */
const MOST_NUDGES = 3;

/** Replies that are no answer: what the model is told, and what the user is if it keeps on. */
const SLIPS = {
  cut: {
    nudge: "Your reply reached the token limit. Go on from exactly where it stopped.",
    fault: "The model's replies keep reaching the token limit. Raise max_tokens in models.yaml.",
  },
  empty: {
    nudge: "Your reply was empty. Go on with the task, or give your answer.",
    fault: "The model keeps giving empty replies.",
  },
  callInText: {
    nudge: "That call was only text, so nothing ran. Make it as a real tool call, or end your answer in words.",
    fault: "The model keeps writing its tool calls as text. Use a model and a server that support tool calls.",
  },
};

function slipIn(reply: AssistantMessage, tools: Hands["tools"]) {
  if (reply.stopReason === "length") return SLIPS.cut;
  if (callsOf(reply).length > 0) return null;
  if (!textOf(reply).trim()) return SLIPS.empty;
  return toolNamed(calledInText(reply) ?? "", tools) ? SLIPS.callInText : null;
}

export type Loop = {
  conversation: Conversation;
  system: string;
  model: ChosenModel;
  config: Config;
  budget: Budget;
  fetch: typeof fetch;
  hands: Omit<Hands, "onResult">;
  onUsage(usage: AssistantMessage["usage"]): void;
  /** What a person has said since the last step. */
  guidance?(): string | null;
};

type Sized = Pick<Loop, "conversation" | "system"> & { hands: Pick<Hands, "tools"> };

const declared = ({ hands }: Sized) =>
  hands.tools.map(({ name, description, parameters }) => ({ name, description, parameters }));

const schemaTokens = new WeakMap<Hands["tools"], number>();

function fixedTokens(loop: Sized): number {
  const { tools } = loop.hands;
  const tokens = schemaTokens.get(tools) ?? estimateTextTokens(JSON.stringify(declared(loop)));
  schemaTokens.set(tools, tokens);
  return tokens + estimateTextTokens(loop.system);
}

/** The larger of the provider's last count and our estimate: Ollama counts only what it did not cut off. */
export function contextTokens(loop: Sized): number {
  const { messages } = loop.conversation;
  return Math.max(estimateContextTokens(messages).tokens, fixedTokens(loop) + tokensOf(messages));
}

export const contextLimit = ({ model, config }: Pick<Loop, "model" | "config">) =>
  Math.floor(
    Math.min(
      model.spec.contextWindow * WINDOW_SHARE,
      config.MEMORY_ENABLED ? config.MEMORY_COMPRESSION_THRESHOLD : Infinity,
    ),
  );

/** Resolves to the answer. Whatever else ends it is thrown. */
export async function converse(loop: Loop): Promise<string> {
  const { conversation, hands } = loop;
  const hear = () => {
    const text = loop.guidance?.();
    if (!text) return false;
    conversation.add(fromUser(hands.hide(text)));
    hands.emit({ type: "guidance", text: hands.hide(text) });
    return true;
  };
  let savedTodos = JSON.stringify(conversation.todos);
  let answer = "";
  for (let nudges = 0; ; ) {
    loop.budget.takeTurn();
    hear();
    const reply = await think(loop);
    const [text, calls, isCut] = [hands.hide(textOf(reply)), callsOf(reply), reply.stopReason === "length"];
    if (reply.content.length > 0) conversation.add(JSON.parse(hands.hide(JSON.stringify(reply))));
    if (text) hands.emit({ type: "reply", text });
    const slip = slipIn(reply, hands.tools);
    answer = calls.length > 0 || slip === SLIPS.callInText ? "" : answer + text;
    nudges = slip ? nudges + 1 : 0;
    if (slip && nudges > MOST_NUDGES) throw new Stop("error", slip.fault);

    if (calls.length > 0) {
      await act(calls, { ...hands, onResult: (result) => conversation.add(result) }, isCut ? calls.at(-1) : undefined);
      if (savedTodos !== JSON.stringify(conversation.todos))
        conversation.record({ type: "todos", todos: conversation.todos });
      savedTodos = JSON.stringify(conversation.todos);
    } else if (slip) conversation.add(fromUser(slip.nudge, "nudge"));
    else if (hear()) answer = "";
    else return answer.trim();
  }
}

async function think(loop: Loop): Promise<AssistantMessage> {
  const { conversation, config } = loop;
  const isFull =
    contextTokens(loop) > contextLimit(loop) || conversation.messages.length >= config.MEMORY_SHORT_TERM_SIZE;
  if (config.MEMORY_ENABLED && isFull) await compress(loop);
  const next = () => {
    const context = { systemPrompt: loop.system, tools: declared(loop), messages: paired(conversation.messages) };
    return request(loop, context, {
      inputTokens: contextTokens(loop),
      mostTokens: loop.model.spec.maxTokens,
      emit: loop.hands.emit,
      cacheKey: conversation.id || "sub-agent",
    });
  };
  try {
    return await next();
  } catch (error) {
    // The model's window is smaller than it was thought to be.
    const overflowed = error instanceof Stop && error.end === "overflow" && config.MEMORY_ENABLED;
    if (overflowed && (await compress(loop, Math.min(contextLimit(loop), contextTokens(loop) / 2)))) return next();
    throw error;
  }
}

type Sending = { inputTokens: number; mostTokens: number; cacheKey: string | null; emit(event: AgentEvent): void };

function request(
  { model, config, fetch, budget, hands, onUsage }: Loop,
  context: Context,
  { inputTokens, mostTokens, ...rest }: Sending,
) {
  const { cost } = model.spec;
  const price = cost.tiers?.findLast(({ inputTokensAbove }) => inputTokens > inputTokensAbove) ?? cost;
  const { signal } = hands.context;
  return budget.request(price, inputTokens, mostTokens, (maxTokens) =>
    ask({ model, config, fetch, context, inputTokens, price, onUsage, maxTokens, signal, ...rest }),
  );
}

/** False when there was nothing to gain. */
export async function compress(loop: Loop, limit = contextLimit(loop)): Promise<boolean> {
  const { conversation, config, hands } = loop;
  const fromTokens = contextTokens(loop);
  const before = paired(conversation.messages);
  const messages = await compressed(before, {
    strategy: config.MEMORY_STRATEGY,
    keep: Math.min(config.MEMORY_SHORT_TERM_MIN_SIZE, config.MEMORY_SHORT_TERM_SIZE / 2),
    targetTokens: Math.max(500, Math.min(fromTokens, limit) * config.MEMORY_COMPRESSION_RATIO),
    roomTokens: Math.max(limit - fixedTokens(loop), limit / 4),
    todos: conversation.todos,
    summarise: (record, tokens) => summarise(loop, record, tokens),
  });
  const savedTokens = tokensOf(before) - tokensOf(messages);
  if (savedTokens <= 0) return false;
  // The counts on the replies that stay were of the longer conversation.
  const uncounted = messages.map((message) =>
    message.role === "assistant"
      ? { ...message, usage: { ...message.usage, input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0 } }
      : message,
  );
  conversation.record({ type: "compressed", messages: uncounted, savedTokens });
  hands.emit({ type: "compressed", strategy: config.MEMORY_STRATEGY, fromTokens, toTokens: contextTokens(loop) });
  return true;
}

async function summarise(loop: Loop, record: string, tokens: number): Promise<string | null> {
  const prompt = `<record>\n${record}\n</record>\n\nSummarise this in at most ${Math.floor(tokens / 3)} words.`;
  const model = { ...loop.model, effort: "off" as const };
  try {
    const reply = await request(
      { ...loop, model },
      { systemPrompt: SUMMARISE, messages: [fromUser(prompt)] },
      {
        inputTokens: estimateTextTokens(prompt),
        // Some models think whatever they are told, out of the same allowance.
        mostTokens: Math.min(model.spec.maxTokens, tokens + 4_000),
        cacheKey: null,
        emit: (event) => loop.hands.emit(event.type === "retry" ? event : { type: "drafting" }),
      },
    );
    return loop.hands.hide(textOf(reply)).trim() || null;
  } catch (error) {
    if (!(error instanceof Stop) || (error.end !== "error" && error.end !== "overflow")) throw error;
    loop.hands.emit({
      type: "warning",
      text: `No summary could be made, so the old steps are only listed: ${error.message}`,
    });
    return null;
  }
}
