/** What local servers and small models get wrong in OpenAI's chat format. */
import type { AssistantMessage } from "@earendil-works/pi-ai";
import { randomId } from "../host/id.js";
import { textOf } from "./messages.js";

const CHAT_FORMAT = "openai-completions";

type Piece = { index?: number; id?: string; function?: { name?: string } };
type Chunk = { choices?: { delta?: { tool_calls?: Piece[] } }[] } | null;

/** For one stream. Some servers give every call the index 0, and the client would join their arguments. */
export function keepCallsApart(): (chunk: unknown) => void {
  const ids = new Map<number | undefined, string>();
  return (chunk) => {
    for (const piece of (chunk as Chunk)?.choices?.[0]?.delta?.tool_calls ?? []) {
      if (piece.id && piece.function?.name) ids.set(piece.index, piece.id);
      if (ids.has(piece.index)) Object.assign(piece, { id: ids.get(piece.index), index: undefined });
    }
  };
}

/** A result is matched to its call by id, and reasoning is no part of an answer. */
export function mend({ api, content }: AssistantMessage): void {
  for (const block of api === CHAT_FORMAT ? content : []) {
    if (block.type === "toolCall") block.id ||= randomId(9);
    if (block.type === "text") block.text = block.text.replace(/^\s*<think>.*?<\/think>\s*/s, "");
  }
}

const CALL_START = /\{\s*"name":\s*"([\w-]+)",\s*"(?:arguments|parameters)":|<function=([\w-]+)>/g;

/** The tool that a reply ends by calling in its text, where no server has seen it as a call. */
export function calledInText(reply: AssistantMessage): string | undefined {
  if (reply.api !== CHAT_FORMAT) return undefined;
  const text = textOf(reply).trimEnd().replace(/```$/, "").trimEnd();
  const last = [...text.matchAll(CALL_START)].at(-1);
  const isAtEnd = last && /(?:\}\]?|<\/function>|<\/tool_call>)$/.test(text) && !text.includes("\n```", last.index);
  return isAtEnd ? (last[1] ?? last[2]) : undefined;
}
