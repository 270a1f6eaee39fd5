/** What a webhook adapter is, and what they share. */
import type { IncomingHttpHeaders } from "node:http";
import { LONGEST } from "../../core/incoming.js";
import { isObject } from "../../core/json.js";
import type { Incoming } from "../job.js";

export type Delivery = { headers: IncomingHttpHeaders; body: Buffer; secret: string };

/** `bodyHash` says that the same body under another id is a replay, and not a second event. */
export type Delivered = Incoming & { bodyHash?: string };

/** Throws `Malformed` for what the service signed but cannot have meant, and anything else to refuse the sender. */
export type WebhookAdapter = (delivery: Delivery) => Delivered[] | Promise<Delivered[]>;

export class Malformed extends Error {}

export const headerOf = ({ headers }: Delivery, name: string) => String(headers[name] ?? "");

/** Reads a payload by dotted paths, whatever shape it turns out to have. */
export type Payload = {
  has(path: string): boolean;
  /** The first of them that is a number, a boolean, or text that is not empty; else "". */
  text(...paths: string[]): string;
  /** One key of each item of a list. */
  each(path: string, key: string): string[];
};

export function payloadOf(json: string): Payload {
  let root: unknown;
  try {
    root = JSON.parse(json);
  } catch {
    throw new Malformed("The body is not JSON.");
  }
  if (!isObject(root)) throw new Malformed("The body is not a JSON object.");
  const at = (path: string, from: unknown = root) =>
    path.split(".").reduce<unknown>((value, key) => (value as Record<string, unknown> | null | undefined)?.[key], from);
  const asText = (value: unknown) => (typeof value === "object" || value === undefined ? "" : String(value));
  return {
    has: (path) => Boolean(at(path)),
    text: (...paths) => paths.map((path) => asText(at(path))).find(Boolean) ?? "",
    each: (path, key) => [at(path)].flat().flatMap((item) => asText(at(key, item ?? null)) || []),
  };
}

const LONGEST_FIELD = 255;
const LONGEST_LIST = 100;

const cut = (text: string, most: number) => [...text.slice(0, 2 * most)].slice(0, most).join("").toWellFormed();

export const branchOf = (ref: string) => (ref.startsWith("refs/tags/") ? "" : ref.replace(/^refs\/heads\//, ""));

/** Fits what a service said to an event's limits. A long comment is cut, since a refused delivery may never come again. */
export function fitted(event: Required<Omit<Incoming, "hops">>): Incoming {
  const type = event.type.toLowerCase().replace(/[^a-z0-9_.-]/g, "-");
  if (!/^[a-z]/.test(type)) throw new Malformed("The delivery does not name its kind of event.");
  if (!event.id) throw new Malformed("The delivery has no id.");
  const fields = Object.entries<string | string[]>({ sender: event.sender.name, ...event.fields })
    .filter(([, value]) => value.length > 0)
    .map(([name, value]) => [
      name,
      typeof value === "string"
        ? cut(value, LONGEST_FIELD)
        : value.slice(0, LONGEST_LIST).map((item) => cut(item, LONGEST_FIELD)),
    ]);
  return {
    id: cut(event.id, LONGEST.id),
    type: type.slice(0, LONGEST.type),
    subject: cut(event.subject, LONGEST.subject).replace(/[^\w#.:/@-]/gu, "-"),
    summary: cut(event.summary, LONGEST.summary),
    detail: cut(event.detail, LONGEST.detail),
    link: /^https?:\/\/[!-~]+$/.test(event.link) && event.link.length <= LONGEST.link ? event.link : "",
    hops: 0,
    sender: { ...event.sender, name: cut(event.sender.name, LONGEST_FIELD) },
    fields: Object.fromEntries(fields),
  };
}
