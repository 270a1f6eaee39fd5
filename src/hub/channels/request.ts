/** Requests to a service, bounded in time and size. */
import { ChannelError, type Fault } from "./service.js";

const TIMEOUT_MS = 30_000;
const LONGEST_REPLY = 1_000_000;
const LONGEST_REST_MS = 24 * 3_600_000;

type Request = { method?: string; headers?: Record<string, string>; timeoutMs?: number };

/** `json` is empty unless the body is a JSON object. */
export type Answer<Json> = { status: number; ok: boolean; headers: Headers; text: string; json: Partial<Json> };

export function request(url: URL, body: unknown, signal: AbortSignal, options: Request = {}): Promise<Response> {
  const { method = "POST", timeoutMs = TIMEOUT_MS } = options;
  const headers = new Headers({ "content-type": "application/json; charset=utf-8", "user-agent": "autoloop" });
  const target = new URL(url);
  if (url.username || url.password) {
    // `fetch` refuses a URL with a login in it.
    const login = Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString("base64");
    headers.set("authorization", `Basic ${login}`);
    target.username = target.password = "";
  }
  for (const [name, value] of Object.entries(options.headers ?? {})) headers.set(name, value);
  const limited = AbortSignal.any([signal, AbortSignal.timeout(timeoutMs)]);
  // A redirect would hand the message to a host that the user never named.
  return fetch(target, { method, headers, body: JSON.stringify(body), redirect: "manual", signal: limited });
}

export async function read<Json>(response: Response): Promise<Answer<Json>> {
  let text = "";
  for await (const chunk of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
    text += chunk;
    if (text.length > LONGEST_REPLY) break;
  }
  const { status, ok, headers } = response;
  try {
    return { status, ok, headers, text, json: Object(JSON.parse(text)) };
  } catch {
    return { status, ok, headers, text, json: {} };
  }
}

export const post = async <Json>(...given: Parameters<typeof request>) => read<Json>(await request(...given));

/** Where the body says no more, the status decides. `seconds` is how long the body says to wait. */
export function failure({ status, headers, text }: Answer<unknown>, fault?: Fault, seconds?: number): ChannelError {
  const header = headers.get("retry-after") ?? "";
  const asked = Math.max(
    restOf(seconds),
    restOf(header),
    restOf((Date.parse(header.endsWith("GMT") ? header : "") - Date.now()) / 1000),
  );
  return new ChannelError(fault ?? faultOf(status), `HTTP ${status} ${text}`, asked);
}

export const restOf = (seconds: unknown) =>
  Math.min(Math.max(0, Math.ceil(Number(seconds) * 1000) || 0), LONGEST_REST_MS);

function faultOf(status: number): Fault {
  // A 2xx that is not the service's own word for success may be a proxy's or a captive portal's.
  if (status < 300 || status >= 500 || [408, 409, 425, 429].includes(status)) return "passing";
  return [400, 413, 422].includes(status) ? "refused" : "lasting";
}

export const under = (base: URL, path: string) =>
  Object.assign(new URL(base), { pathname: `${base.pathname.replace(/\/$/, "")}/${path}` });

export const isLoopback = (url: string) =>
  /^((.*\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:7f.*)$/.test(
    URL.parse(url)?.hostname ?? "localhost",
  );
