/** The group robots of Feishu, DingTalk and WeCom. All three report failure by a code under HTTP 200. */
import { createHmac } from "node:crypto";
import { type Answer, failure, post } from "../request.js";
import type { Sent, Service } from "../service.js";
import { misconfigured } from "../settings.js";
import { defuse, jsonBytes } from "../wording.js";

/** `passing` gives the seconds to wait. Any code that is not listed is a bad token, signature, keyword or address. */
type Codes = { passing: Record<number, number>; refused: number[] };

function judge(answer: Answer<unknown>, code: number | undefined, { passing, refused }: Codes): Sent {
  if (answer.ok && code === 0) return {};
  if (!code || answer.status >= 500) throw failure(answer);
  if (code in passing || answer.status === 429) {
    throw failure(answer, "passing", Number(answer.headers.get("x-ogw-ratelimit-reset") ?? passing[code]));
  }
  throw failure(answer, refused.includes(code) ? "refused" : "lasting");
}

const hmac = (key: string, message: string) => createHmac("sha256", key).update(message).digest("base64");

export const feishu: Service = (settings) => {
  if (settings.values.user && !settings.values.url) {
    throw misconfigured(
      '"user" is for lark-cli, which is not used. Add a custom bot to a Feishu group, and replace "user" with its "url" and "secret"',
    );
  }
  const [url, secret] = [settings.url("url"), settings.hide(settings.optional("secret"))];
  return {
    pace: [
      [5, 1_000],
      [100, 60_000],
    ],
    // The limit of 20 KB is on the whole request.
    room: { fits: (text) => jsonBytes(text) <= 19_500, escape: defuse },
    async send({ text }, signal) {
      const timestamp = String(Math.floor(Date.now() / 1000));
      const signed = secret && { timestamp, sign: hmac(`${timestamp}\n${secret}`, "") };
      const answer = await post<{ code: number }>(url, { ...signed, msg_type: "text", content: { text } }, signal);
      return judge(answer, answer.json.code, { passing: { 11232: 0, 99991400: 0 }, refused: [9499] });
    },
  };
};

export const dingtalk: Service = (settings) => {
  const [url, secret] = [settings.url("url"), settings.hide(settings.optional("secret"))];
  return {
    pace: [[20, 60_000]],
    room: { fits: (text) => jsonBytes(text) <= 19_500, escape: defuse },
    async send({ text, key }, signal) {
      const [signed, timestamp] = [new URL(url), String(Date.now())];
      if (secret) {
        signed.searchParams.set("timestamp", timestamp);
        signed.searchParams.set("sign", hmac(secret, `${timestamp}\n${secret}`));
      }
      const body = { msgtype: "text", text: { content: text }, at: { isAtAll: false }, msgUuid: key };
      const answer = await post<{ errcode: number }>(signed, body, signal);
      // Going too fast locks the robot for ten minutes.
      const passing = { [-1]: 0, 410100: 600, 130101: 600 };
      const refused = [40035, 43004, 400105, 430101, 430102, 430103, 430104, 460101];
      return judge(answer, answer.json.errcode, { passing, refused });
    },
  };
};

export const wecom: Service = (settings) => {
  const url = settings.url("url");
  return {
    pace: [[20, 60_000]],
    room: { fits: (text) => Buffer.byteLength(text) <= 2_048, escape: defuse },
    async send({ text }, signal) {
      const answer = await post<{ errcode: number }>(url, { msgtype: "text", text: { content: text } }, signal);
      return judge(answer, answer.json.errcode, { passing: { [-1]: 0, 45009: 60, 45033: 0 }, refused: [40058] });
    },
  };
};
