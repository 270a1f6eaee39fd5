/** Who is asking, and from where. */

import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import type { Caller } from "../host/callers.js";
import type { HubConfig } from "../hub/config.js";
import { sha256 } from "../hub/secrets.js";
import { type Key, liveKey } from "../journal/keys.js";
import type { Database } from "../journal/schema.js";
import { Refusal } from "./exchange.js";

export const isLoopback = (host: string) => /^(localhost|127\.\d+\.\d+\.\d+|::1)$/.test(host);

const nameOf = (host: string) => host.toLowerCase().replace(/^\[(.*)\](:\d+)?$|^([^:]*)(:\d+)?$/, "$1$3");

/** A page elsewhere may point its own name at this address, or post a form here. Both are refused. */
export function placeCheck({ listen, publicUrl, url }: HubConfig): (request: IncomingMessage) => void {
  const known = [publicUrl, url].flatMap((address) => (address ? [new URL(address)] : []));
  const names = new Set([listen.host.toLowerCase(), ...known.map(({ host }) => nameOf(host))]);
  const origins = new Set(known.map(({ origin }) => origin));
  const isOnNetwork = !isLoopback(listen.host);
  const isOurs = (name: string) => names.has(name) || isLoopback(name) || (isOnNetwork && isIP(name));
  let lastGood: string | undefined;
  return ({ headers: { host = "", origin } }) => {
    if (host !== lastGood && !isOurs(nameOf(host))) {
      throw new Refusal(403, "This server does not go by that Host. Behind a proxy, set hub.publicUrl in config.json.");
    }
    lastGood = host;
    if (origin !== undefined && origin !== `http://${host}` && !origins.has(origin)) {
      throw new Refusal(403, "Requests from a page of another Origin are refused.");
    }
  };
}

export function requirePerson({ kind }: Caller): void {
  if (kind === "agent") throw new Refusal(403, 'An agent cannot do this. Ask a person with: autoloop ask "question"');
  if (kind === "gone") throw new Refusal(403, "Keep the connection open until the reply comes.");
}

/** A proxy in front may have an Authorization of its own, of another scheme. */
export const bearerOf = ({ headers }: IncomingMessage) => /^bearer +(.+)$/i.exec(headers.authorization ?? "")?.[1];

/** Requests that arrive together share one look at the journal; a removed key is refused from the next on. */
export function keyFinder(database: Database): (secret: string) => Promise<Key | undefined> {
  const found = new Map<string, Promise<Key | undefined>>();
  return (secret) => {
    if (found.size === 0) setImmediate(() => found.clear());
    const key = found.get(secret) ?? liveKey(database, sha256(secret));
    found.set(secret, key);
    return key;
  };
}
