import { createHash } from "node:crypto";
import { orElse } from "../../../host/files.js";
import { lineSplitter } from "../../../host/output.js";
import { failure, post, read, request, under } from "../request.js";
import type { Message, Service } from "../service.js";
import { misconfigured, TOKEN } from "../settings.js";
import { jsonBytes } from "../wording.js";

const TOPIC = [/^[\w-]{1,64}$/, "1 to 64 letters, digits, - and _"] as const;
const SHORTEST_SECRET_TOPIC = 16;
const BUTTONS_A_MESSAGE = 3;
const DAILY_QUOTA = 42908;
/** A stream that has died without a word is given up after this long. Nothing is missed by reconnecting. */
const STREAM_MS = 120_000;

export const ntfy: Service = (settings) => {
  const server = settings.url("server", "https://ntfy.sh");
  const topic = settings.hide(settings.text("topic", ...TOPIC));
  const derived = `autoloop-${createHash("sha256").update(topic).digest("hex").slice(0, 24)}`;
  const replyTopic = settings.hide(settings.optional("replyTopic", ...TOPIC) ?? derived);
  if (replyTopic === topic) throw misconfigured('"replyTopic" must differ from "topic"');
  const token = settings.hide(settings.optional("token", TOKEN, "an access token"));
  const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
  // Whoever can read a message can press its buttons.
  const isPrivate = token || server.password || topic.length >= SHORTEST_SECRET_TOPIC;
  // Every subscriber sees this, so it carries no login.
  const replyUrl = `${server.origin}${under(server, replyTopic).pathname}`;

  async function publish({ title, text, isQuestion }: Message, buttons: Message["buttons"], signal: AbortSignal) {
    const actions = buttons.map(({ label, token }) => ({
      action: "http",
      label,
      url: replyUrl,
      body: token,
      clear: true,
    }));
    const body = { topic, title, message: text || title, priority: isQuestion ? 4 : 3, actions };
    const answer = await post<{ id: string; code: number }>(server, body, signal, { headers });
    if (!answer.ok || !answer.json.id) throw failure(answer, undefined, answer.json.code === DAILY_QUOTA ? 3_600 : 0);
  }

  async function* stream(since: string, signal: AbortSignal) {
    const url = Object.assign(under(server, `${replyTopic}/json`), { search: new URLSearchParams({ since }) });
    const response = await request(url, undefined, signal, { method: "GET", headers, timeoutMs: STREAM_MS });
    if (!response.ok) throw failure(await read(response));
    const lines: string[] = [];
    const splitter = lineSplitter((line) => lines.push(line));
    try {
      for await (const chunk of response.body ?? []) {
        splitter.write(Buffer.from(chunk));
        yield* lines.splice(0);
      }
    } catch (error) {
      if ((error as Error).name !== "TimeoutError") throw error;
    }
  }

  return {
    pace: [[10, 60_000]],
    // Escaped as JSON, since the whole request has a limit too.
    room: { fits: (text) => jsonBytes(text) <= 4_096, hasTitle: true },
    note: isPrivate
      ? undefined
      : `no buttons: anyone could guess the topic. Give it ${SHORTEST_SECRET_TOPIC} or more random characters, or set "token"`,
    async send(message, signal) {
      const buttons = isPrivate ? [...message.buttons] : [];
      await publish(message, buttons.splice(0, BUTTONS_A_MESSAGE), signal);
      while (buttons.length > 0) {
        await publish({ ...message, text: "More options" }, buttons.splice(0, BUTTONS_A_MESSAGE), signal);
      }
      return {};
    },
    ...(isPrivate && {
      async listen(inbox, signal) {
        for await (const line of stream(inbox.position ?? "all", signal)) {
          const { event, id, message } = orElse({}, () => Object(JSON.parse(line)));
          if (event !== "message") continue;
          await inbox.press(String(message), "ntfy");
          await inbox.moveTo(String(id));
        }
      },
    }),
  };
};
