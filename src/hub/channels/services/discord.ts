import { type Answer, failure, post, restOf, under } from "../request.js";
import type { Sent, Service } from "../service.js";
import { defuse } from "../wording.js";

type Reply = { id: string; code: number; retry_after: number };

const SUPPRESS_EMBEDS = 4;
const UNKNOWN_MESSAGE = 10008;
const headers = { "user-agent": "DiscordBot (autoloop, 1)" };

/** A backslash inside a URL would become part of it. */
const escapeMarkdown = (text: string) =>
  defuse(text).replace(
    /(https?:\/\/[\w./?=&%#:+-]+)|[\\*_~`|<[\]]|(?<=^\s{0,8})[>#-]/gm,
    (mark, url) => url ?? `\\${mark}`,
  );

export const discord: Service = (settings) => {
  const url = settings.url("url");
  // Without it, success is reported even for a message that was not saved.
  const sending = new URL(url);
  sending.searchParams.set("wait", "true");
  const bodyOf = (content: string) => ({ content, allowed_mentions: { parse: [] }, flags: SUPPRESS_EMBEDS });
  return {
    pace: [
      [5, 2_000],
      [30, 60_000],
    ],
    room: { fits: (text) => text.length <= 2_000, escape: escapeMarkdown },
    send: async ({ text }, signal) => sentOf(await post(sending, bodyOf(text), signal, { headers })),
    update: async (ref, { text }, signal) =>
      sentOf(await post(under(url, `messages/${ref}`), bodyOf(text), signal, { headers, method: "PATCH" })),
  };
};

function sentOf(answer: Answer<Reply>): Sent {
  const { ok, json, headers } = answer;
  if (!ok) throw failure(answer, json.code === UNKNOWN_MESSAGE ? "refused" : undefined, json.retry_after);
  const isSpent = headers.get("x-ratelimit-remaining") === "0";
  return { ref: json.id, restMs: isSpent ? restOf(headers.get("x-ratelimit-reset-after")) : 0 };
}
