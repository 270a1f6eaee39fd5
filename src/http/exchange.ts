/** Reading a request, and writing its reply. */

import { isUtf8 } from "node:buffer";
import type { IncomingMessage, ServerResponse } from "node:http";
import { oneLine } from "../core/format.js";
import { isObject } from "../core/json.js";
import { Markup, PAGE_HEADERS } from "./html.js";
import { BODY_BYTES, LINGER_MS } from "./limits.js";

export class Refusal extends Error {
  readonly status: number;
  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const ALWAYS = { "cache-control": "no-store", "x-content-type-options": "nosniff" };
const JSON_HEADERS = Object.entries({ ...ALWAYS, "content-type": "application/json; charset=utf-8" }).flat();
const MARKUP_HEADERS = Object.entries({ ...ALWAYS, ...PAGE_HEADERS }).flat();

/** A page if it is `Markup`, and otherwise JSON. */
export function send(response: ServerResponse, status: number, value: unknown): void {
  const isPage = value instanceof Markup;
  const text = isPage ? value.source : JSON.stringify(value);
  const headers = isPage ? MARKUP_HEADERS : JSON_HEADERS;
  response.writeHead(status, [...headers, "content-length", `${Buffer.byteLength(text)}`]);
  const { req: request } = response;
  if (request.complete) return void response.end(text);
  // Closing on a client that is still sending would lose it the reply. The rest is thrown away, but not for long.
  response.write(text);
  const cut = setTimeout(() => response.destroy(), LINGER_MS).unref();
  request.resume().on("end", () => {
    clearTimeout(cut);
    response.end();
  });
}

/** `location` is relative, so that it holds behind a proxy that adds a path. */
export function seeOther(response: ServerResponse, location: string): undefined {
  response.writeHead(303, { ...ALWAYS, location, "content-length": 0 }).end();
}

export const tooLarge = () => new Refusal(413, `The body is over ${BODY_BYTES} bytes.`);

export function readBody(request: IncomingMessage, response: ServerResponse): Promise<Buffer> {
  if (request.headers.expect) response.writeContinue();
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    request.on("data", function keep(chunk: Buffer) {
      bytes += chunk.length;
      chunks.push(chunk);
      if (bytes <= BODY_BYTES) return;
      chunks.length = 0;
      request.off("data", keep);
      reject(tooLarge());
    });
    request.on("end", () => resolve((chunks.length === 1 && chunks[0]) || Buffer.concat(chunks)));
    request.on("error", () => reject(new Refusal(400, "The body was cut off.")));
  });
}

/** No body is an empty object. */
export function jsonOf(body: Buffer): unknown {
  try {
    // Trimming also takes off a byte order mark.
    if (isUtf8(body)) return JSON.parse(body.toString().trim() || "{}");
  } catch {}
  throw new Refusal(400, "The body is not JSON in UTF-8.");
}

/** Gives a reader's complaint the status of bad input. */
export function checked<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new Refusal(400, (error as Error).message);
  }
}

/** A number is the most characters of a text. */
type Shape = Record<string, number | "whole" | "any">;

type Fields<S extends Shape> = {
  [Name in keyof S]?: S[Name] extends number ? string : S[Name] extends "whole" ? number : unknown;
};

/** A JSON object with no field but these. Null is as good as absent. */
export function fieldsOf<const S extends Shape>(body: Buffer, shape: S): Fields<S> {
  const value = jsonOf(body);
  if (!isObject(value)) {
    throw new Refusal(400, "The body must be a JSON object.");
  }
  const given = Object.entries(value).filter(([, field]) => field !== null);
  for (const [name, field] of given) {
    const form = Object.hasOwn(shape, name) ? shape[name] : undefined;
    if (form === undefined) {
      const known = Object.keys(shape).join(", ") || "none";
      throw new Refusal(400, `There is no field "${oneLine(name, 60)}" here. The fields are: ${known}.`);
    }
    if (form === "whole" && !(Number.isSafeInteger(field) && Number(field) >= 0)) {
      throw new Refusal(400, `"${name}" must be a whole number, 0 or more.`);
    }
    if (typeof form === "number" && (typeof field !== "string" || [...field].length > form)) {
      throw new Refusal(400, `"${name}" must be a string of at most ${form} characters.`);
    }
  }
  return Object.fromEntries(given) as Fields<S>;
}

export function required<T>(value: T | undefined, name: string): T {
  if (value === undefined || value === "") throw new Refusal(400, `"${name}" is needed.`);
  return value;
}

/** From a path, a query, a header or a form. */
export function wholeOf(text: string | null | undefined, name: string): number | undefined {
  if (!text) return undefined;
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new Refusal(400, `${name} must be a whole number.`);
}
