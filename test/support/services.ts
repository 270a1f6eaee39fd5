/** Loopback stand-ins for the services that take cards. Each enforces that service's documented limits and errors. */
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text as textOf } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** Stands in every URL, key and topic, so that a leak is easy to look for. */
export const SECRET = "s3cretS3cretS3cret";

const bytes = (text: string) => Buffer.byteLength(text);
const hmac = (key: string, message: string) => createHmac("sha256", key).update(message).digest("base64");
const isFresh = (ms: number) => Math.abs(Date.now() - ms) < 3_600_000;

/**
 * A reply is [status, body, headers]. `rest` is the seconds that `tooFast` asks for, and `pings` finds what the
 * service would obey. `fault` returns the reply to a bad request, and `ok` the reply to a good one.
 */
export const SERVICE_FACTS = {
  slack: {
    config: (url) => ({ url: `${url}/services/T0/B0/${SECRET}` }),
    pace: [[1, 1_000]],
    rest: 7,
    tooFast: [429, "rate_limited", { "retry-after": "7" }],
    dead: [404, "no_service"],
    refusal: [400, "invalid_payload"],
    pings: /<[!@]|<http/,
    text: (body) => body.text,
    fault: ({ body }) =>
      (!body.text || body.text.length > 3_000 || body.mrkdwn !== false || body.unfurl_links !== false) && [
        400,
        "invalid_payload",
      ],
    ok: () => "ok",
  },
  discord: {
    config: (url) => ({ url: `${url}/api/webhooks/1/${SECRET}` }),
    pace: [[5, 2_000]],
    rest: 7.5,
    tooFast: [429, { message: "You are being rate limited.", retry_after: 7.5, global: false }, { "retry-after": "7" }],
    dead: [404, { message: "Unknown Webhook", code: 10015 }],
    refusal: [400, { code: 50035 }],
    pings: /@everyone|<@\w|(?<!\\)\*\*|\]\(/,
    text: (body) => body.content,
    fault: ({ body, headers, url, method }) =>
      (body.content.length > 2_000 ||
        body.allowed_mentions.parse.length > 0 ||
        !(body.flags & 4) ||
        !headers["user-agent"].startsWith("DiscordBot (") ||
        (method === "POST" && url.searchParams.get("wait") !== "true")) && [400, { code: 50035 }],
    ok: (id) => ({ id: String(id) }),
  },
  feishu: {
    config: (url) => ({ url: `${url}/open-apis/bot/v2/hook/${SECRET}`, secret: `sign${SECRET}` }),
    pace: [
      [5, 1_000],
      [100, 60_000],
    ],
    rest: 7,
    tooFast: [400, { code: 99991400 }, { "x-ogw-ratelimit-reset": "7" }],
    dead: [200, { code: 19001, msg: `param invalid: token ${SECRET}` }],
    refusal: [200, { code: 9499 }],
    pings: /<at|\]\(/,
    text: (body) => body.content.text,
    fault({ body: { timestamp, sign, msg_type }, raw }) {
      if (bytes(raw) > 20_000 || msg_type !== "text") return [200, { code: 9499 }];
      return (!isFresh(timestamp * 1000) || sign !== hmac(`${timestamp}\nsign${SECRET}`, "")) && [200, { code: 19021 }];
    },
    ok: () => ({ code: 0, msg: "success" }),
  },
  dingtalk: {
    config: (url) => ({ url: `${url}/robot/send?access_token=${SECRET}`, secret: `SEC${SECRET}` }),
    pace: [[20, 60_000]],
    rest: 600,
    tooFast: [200, { errcode: 410100, errmsg: "send too fast" }],
    dead: [200, { errcode: 300005, errmsg: "token is not exist" }],
    refusal: [200, { errcode: 430102 }],
    pings: /@everyone/,
    text: (body) => body.text.content,
    key: ({ body }) => body.msgUuid,
    fault({ raw, url, body }) {
      const { timestamp, sign, access_token } = Object.fromEntries(url.searchParams);
      if (bytes(raw) > 20_000 || body.at.isAtAll) return [200, { errcode: 460101 }];
      const isSigned = isFresh(Number(timestamp)) && sign === hmac(`SEC${SECRET}`, `${timestamp}\nSEC${SECRET}`);
      return (!isSigned || access_token !== SECRET) && [200, { errcode: 310000, errmsg: "sign not match" }];
    },
    ok: () => ({ errcode: 0, errmsg: "ok" }),
  },
  wecom: {
    config: (url) => ({ url: `${url}/cgi-bin/webhook/send?key=${SECRET}` }),
    pace: [[20, 60_000]],
    rest: 60,
    tooFast: [200, { errcode: 45009 }],
    dead: [200, { errcode: 93000, errmsg: "invalid webhook url" }],
    refusal: [200, { errcode: 40058 }],
    pings: /<@\w|@everyone/,
    text: (body) => body.text.content,
    fault: ({ body }) => bytes(body.text.content) > 2_048 && [200, { errcode: 40058 }],
    ok: () => ({ errcode: 0, errmsg: "ok" }),
  },
  webhook: {
    config: (url) => ({ url: `${url}/hook/${SECRET}` }),
    pace: [],
    rest: 7,
    tooFast: [429, "", { "retry-after": "7" }],
    dead: [404, `Cannot POST /hook/${SECRET}`],
    refusal: [413, ""],
    pings: /<[!@]\w|@everyone/,
    text: (body) => body.text ?? JSON.stringify(body),
    key: ({ headers }) => headers["idempotency-key"],
    fault: () => false,
    ok: () => "",
  },
  email: {
    config: (server) => ({ server, apiKey: `re_${SECRET}`, from: "Hub <hub@example.com>", to: "me@example.com" }),
    pace: [[2, 1_000]],
    rest: 7,
    tooFast: [429, { name: "rate_limit_exceeded" }, { "retry-after": "7" }],
    dead: [403, { name: "invalid_api_key", message: `re_${SECRET} is invalid` }],
    refusal: [413, {}],
    text: (body) => body.text,
    key: ({ headers }) => headers["idempotency-key"],
    fault({ body, headers, url }) {
      if (url.pathname !== "/emails" || !headers["user-agent"]) return [403, { code: 1010 }];
      if (headers.authorization !== `Bearer re_${SECRET}`) return [401, { name: "missing_api_key" }];
      return (!body.from || !body.to || !/^.+$/.test(body.subject) || body.html) && [422, { name: "validation_error" }];
    },
    ok: (id) => ({ id: `mail-${id}` }),
  },
  telegram: {
    config: (server) => ({ server, token: `42:${SECRET}`, chat: 1001 }),
    pace: [[1, 1_000]],
    rest: 7,
    tooFast: [429, { ok: false, error_code: 429, parameters: { retry_after: 7 } }],
    dead: [400, { ok: false, error_code: 400, description: "Bad Request: chat not found" }],
    refusal: [400, { ok: false, error_code: 400, description: "Bad Request: text must be encoded in UTF-8" }],
    pings: /@everyone/,
    text: (body) => body.text,
    fault({ body, url }) {
      if (!url.pathname.startsWith(`/bot42:${SECRET}/`)) return [401, { ok: false, description: "Unauthorized" }];
      const isLong = body.reply_markup.inline_keyboard.flat().some((button) => bytes(button.callback_data) > 64);
      const isRich = body.parse_mode || !body.link_preview_options.is_disabled;
      return (
        (isLong || isRich || !body.text || body.text.length > 4_096) && [400, { ok: false, description: "Bad Request" }]
      );
    },
    ok: (id) => ({ ok: true, result: { message_id: id } }),
  },
  ntfy: {
    config: (server) => ({ server, topic: SECRET }),
    pace: [[12, 60_000]],
    rest: 3_600,
    tooFast: [429, { code: 42908 }],
    dead: [403, { code: 40301 }],
    refusal: [400, { code: 40018 }],
    text: (body) => `${body.title}\n${body.message}`,
    fault({ body, raw, url }) {
      if (url.pathname !== "/" || !/^[\w-]{1,64}$/.test(body.topic)) return [400, { code: 40009 }];
      if (bytes(raw) > 8_192) return [413, { code: 41303 }];
      if (body.actions.length > 3) return [400, { code: 40018 }];
      return (bytes(body.message) > 4_096 || body.markdown) && [400, { code: 40014 }];
    },
    ok: (id) => ({ id: `m${id}`, event: "message" }),
  },
};

export async function mockService(name: string) {
  const facts = SERVICE_FACTS[name];
  const mock = {
    url: "",
    config: {},
    /** Every try at a message. */
    requests: [],
    /** Those that were accepted. */
    messages: [],
    /** Replies to requests that broke a rule. */
    breaches: [],
    /** Given in turn to the next requests, in place of the usual reply. `hang` gives none. */
    replies: [],
    /** Telegram: updates not yet confirmed, and what the bot said to those who answered. */
    updates: [],
    courtesies: [],
    /** ntfy: what was posted to other topics. */
    posts: [],
    /** The `offset` or `since` of each poll. */
    polls: [],
    texts: () => mock.messages.map((message) => message.text),
    [Symbol.dispose]() {
      server.closeAllConnections();
      server.close();
    },
  };

  function deliver(request) {
    mock.requests.push(request);
    if (mock.replies.length > 0) return mock.replies.shift();
    const isFast = facts.pace.some(
      ([count, ms]) => mock.messages.filter(({ at }) => at > request.at - ms).length >= count,
    );
    const breach = isFast ? facts.tooFast : facts.fault(request);
    if (breach) mock.breaches.push(breach);
    else mock.messages.push({ ...request, text: facts.text(request.body), id: mock.messages.length + 1 });
    return breach || [200, facts.ok(mock.messages.length)];
  }

  async function telegram(request, response) {
    const { body, url } = request;
    if (url.pathname.endsWith("/getUpdates")) {
      mock.polls.push(body.offset);
      mock.updates = mock.updates.filter((update) => update.update_id >= (body.offset ?? 0));
      while (mock.updates.length === 0 && !response.destroyed) await sleep(20);
      return [200, { ok: true, result: mock.updates }];
    }
    if (body.reply_markup) return deliver(request);
    mock.courtesies.push(body.text);
    return [200, { ok: true, result: true }];
  }

  async function ntfy(request, response) {
    const [, topic, format] = request.url.pathname.split("/");
    if (!topic) return deliver(request);
    if (!format)
      return [200, { id: mock.posts.push({ topic, message: request.raw, id: `p${mock.posts.length + 1}` }) }];
    const since = request.url.searchParams.get("since");
    mock.polls.push(since);
    response.write('{"event":"open"}\n');
    for (let seen = mock.posts.findIndex(({ id }) => id === since) + 1; !response.destroyed; await sleep(20)) {
      for (const post of mock.posts.slice(seen).filter((post) => post.topic === topic))
        response.write(`${JSON.stringify({ event: "message", ...post })}\n`);
      seen = mock.posts.length;
    }
    return "hang";
  }

  const server = createServer(async (incoming, response) => {
    const raw = await textOf(incoming).catch(() => "");
    const { method, headers } = incoming;
    const body = raw.startsWith("{") ? JSON.parse(raw) : {};
    const request = { method, headers, raw, body, url: new URL(incoming.url, mock.url), at: Date.now() };
    const reply = await ({ telegram, ntfy }[name] ?? deliver)(request, response);
    if (reply === "hang") return;
    response.writeHead(reply[0], reply[2]).end(typeof reply[1] === "string" ? reply[1] : JSON.stringify(reply[1]));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  mock.url = `http://127.0.0.1:${server.address().port}`;
  mock.config = { use: name, ...facts.config(mock.url) };
  return mock;
}
