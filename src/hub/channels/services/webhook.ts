import { failure, isLoopback, post } from "../request.js";
import type { Service } from "../service.js";
import { mapStrings, misconfigured } from "../settings.js";
import { defuse } from "../wording.js";

export const webhook: Service = (settings) => {
  const url = settings.url("url");
  const template = settings.get("body") ?? { text: "{text}" };
  if (!JSON.stringify(template).includes("{text}"))
    throw misconfigured('"body" must have {text} in one of its strings');
  const headers = Object(settings.get("headers"));
  for (const [name, value] of Object.entries(headers)) {
    if (!/^[a-z][\w-]*$/i.test(name) || typeof value !== "string" || !/^[ -~]+$/.test(value)) {
      throw misconfigured('"headers" must map names to single lines of ASCII text');
    }
    for (const word of value.split(" ")) settings.hide(word);
  }
  return {
    pace: [[5, 1_000]],
    // What reads it is unknown, and is often a chat.
    room: { fits: (text) => text.length <= 25_000, escape: defuse },
    isLocal: isLoopback(url.href),
    async send({ text, key }, signal) {
      const body = mapStrings(template, (part) => part.replaceAll("{text}", () => text));
      const answer = await post(url, body, signal, { headers: { "idempotency-key": key, ...headers } });
      if (!answer.ok) throw failure(answer);
      return {};
    },
  };
};
