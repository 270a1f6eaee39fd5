/** The server of the hub and the dashboard: what every request goes through on its way to a row of `ROUTES`. */

import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { adoptKeys, importPeerKeys, tokenFile } from "../api/hub/keys.js";
import { callerFinder } from "../host/callers.js";
import { brokenEnvironment, explain } from "../host/errors.js";
import type { HubConfig } from "../hub/config.js";
import { secretIn, sha256 } from "../hub/secrets.js";
import type { Journal } from "../journal/journal.js";
import { type Key, liveKey } from "../journal/keys.js";
import { bearerOf, isLoopback, keyFinder, placeCheck, requirePerson } from "./access.js";
import type { Route, Site } from "./call.js";
import { Refusal, readBody, send, tooLarge } from "./exchange.js";
import { holder } from "./held.js";
import { messagePage } from "./html.js";
import { BODY_BYTES, CONNECTIONS, HEADERS_MS, LINGER_MS, limiter, RATES, REQUEST_MS, STALLED_MS } from "./limits.js";
import { routeFor } from "./routes.js";
import { hasPass, keyOfCookie } from "./session.js";

const NO_BODY = Buffer.alloc(0);
const STATUSES: Record<string, number> = {
  unknown_card: 404,
  unknown_document: 404,
  unknown_run: 404,
  ambiguous_run: 409,
  unknown_job: 404,
  unknown_round: 404,
  unknown_rule: 404,
  unknown_task: 404,
  rule_paused: 409,
};
const NOBODY: Key = { kind: "source", name: "", hash: "" };

type Serving = Pick<Site, "hub" | "journal" | "config" | "dir" | "env" | "log"> & {
  port?: number;
  signal: AbortSignal;
};

/** `link` signs a browser in as the owner. */
export async function serve(serving: Serving): Promise<{ url: string; link: string; closed: Promise<void> }> {
  const { hub, journal, config, log, signal } = serving;
  const { database } = journal;
  const token = await readyKeys(journal, config, log);
  const report = (error: unknown) => log(`HTTP: ${explain(error).message}`);
  // With no hub to tell of changes, the holder's own tick finds them.
  const changed = () => hub?.changed ?? new Promise(() => {});
  const held = holder({ changed, isLive: (hash) => liveKey(database, hash), log: report });
  const site: Site = {
    ...serving,
    url: "",
    token,
    held,
    keyOf: keyFinder(database),
    allows: limiter(),
    callerOf: callerFinder(journal.home),
    senderOf: callerFinder(journal.home, { quick: true }),
  };
  const handle = handler(site, report);
  const timeouts = { headersTimeout: HEADERS_MS, requestTimeout: REQUEST_MS, connectionsCheckingInterval: 1_000 };
  // Taking `checkContinue` lets a request be refused before its sender has begun on the body.
  const server = createServer(timeouts, handle).on("checkContinue", handle).setTimeout(STALLED_MS);
  server.maxConnections = CONNECTIONS;

  const { host } = config.listen;
  const port = serving.port ?? config.listen.port;
  await once(server.listen({ host, port, backlog: CONNECTIONS }), "listening").catch((error) => {
    const cause = error.code === "EADDRINUSE" ? "another program has that port" : error.message;
    const next = `Pick another with --port${hub ? ", or with hub.listen in config.json" : ""}.`;
    throw brokenEnvironment(
      "cannot_listen",
      `The ${hub ? "hub" : "dashboard"} cannot listen on ${host}:${port}: ${cause}.`,
      next,
    );
  });
  server.on("error", report);
  if (!isLoopback(host)) log(`Listening beyond this machine, on ${host}, with no TLS. Put a proxy in front.`);
  const reached = /^(0\.0\.0\.0|::)$/.test(host) ? "127.0.0.1" : host.includes(":") ? `[${host}]` : host;
  site.url = `http://${reached}:${(server.address() as AddressInfo).port}`;

  const closed = (async () => {
    if (!signal.aborted) await once(signal, "abort");
    held.endAll();
    // A request that is being stored gets its reply first.
    const sweeps = setInterval(() => server.closeIdleConnections(), 20);
    const cut = setTimeout(() => server.closeAllConnections(), LINGER_MS);
    await new Promise((resolve) => server.close(resolve));
    clearInterval(sweeps);
    clearTimeout(cut);
  })();
  return { url: site.url, link: `${site.url}/?token=${encodeURIComponent(token)}`, closed };
}

/** Resolves to the home's token, which is made anew if it was removed. */
async function readyKeys(journal: Journal, config: HubConfig, log: Site["log"]): Promise<string> {
  const file = tokenFile(journal.home);
  const token = secretIn(file);
  await adoptKeys(journal, config);
  if (!(await liveKey(journal.database, sha256(token)))) {
    rmSync(file);
    return readyKeys(journal, config, log);
  }
  await importPeerKeys(journal.database, config.folder).catch((error) =>
    log(
      `The keys in ${config.folder}/hub.db cannot be read (${error.message}). Make new ones with \`autoloop key new\`.`,
    ),
  );
  return token;
}

function handler(site: Site, report: (error: unknown) => void) {
  const checkPlace = placeCheck(site.config);
  const openTheLink = `Open the whole link that \`autoloop ${site.hub ? "up" : "dashboard"}\` printed.`;

  async function admitted(request: IncomingMessage, route: Route, query: URLSearchParams): Promise<Key> {
    const { access, isPage, ofDashboard, method } = route;
    if (typeof access === "string") return NOBODY;
    const secret = (ofDashboard && query.get("token")) || bearerOf(request);
    const key = await (secret ? site.keyOf(secret) : keyOfCookie(site, request));
    if (!key || !access.includes(key.kind)) {
      const needs = `This needs the key of ${access.map((kind) => `${kind === "owner" ? "the" : "a"} ${kind}`).join(" or ")}`;
      const how = `sent as "Authorization: Bearer KEY". Make one with: autoloop key new ${access[0]} NAME`;
      throw new Refusal(401, isPage ? openTheLink : `${needs}, ${how}`);
    }
    if (!secret && method !== "GET" && !hasPass(site, request, key))
      throw new Refusal(403, `The cookie alone can only read. ${openTheLink}`);
    if (site.allows(key.hash, key.kind === "source" ? RATES.source : RATES.key)) return key;
    throw new Refusal(429, "This key is sending too fast.");
  }

  function refuse(request: IncomingMessage, response: ServerResponse, route: Route | undefined, error: unknown) {
    let { status, message } = refusalOf(error, route?.ofDashboard);
    if (status === 500) report(error);
    if (response.headersSent) return void response.destroy();
    if (status === 401 && !site.allows(`from ${request.socket.remoteAddress}`, RATES.failure)) {
      [status, message] = [429, `Too many requests have failed. ${message}`];
    }
    if (status === 401) response.setHeader("www-authenticate", "Bearer");
    if (status === 429) response.setHeader("retry-after", "1");
    send(response, status, route?.isPage ? messagePage("That did not work", message) : { error: message });
  }

  return async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    let route: Route | undefined;
    try {
      checkPlace(request);
      const { url = "", method = "" } = request;
      const queryAt = url.indexOf("?");
      const found = routeFor(method, queryAt < 0 ? url : url.slice(0, queryAt));
      route = found.route;
      if (Number(request.headers["content-length"]) > BODY_BYTES) throw tooLarge();
      const query = new URLSearchParams(queryAt < 0 ? undefined : url.slice(queryAt));
      const key = await admitted(request, route, query);
      if (route.needsPerson) requirePerson(site.callerOf(request.socket));
      const body = route.method === "POST" ? await readBody(request, response) : NO_BODY;
      const reply = await route.handle({ site, request, response, params: found.params, query, key, body });
      // The hub knows of the events that it has stored itself.
      if (route.method !== "GET" && !route.ingests) site.hub?.poke();
      if (reply !== undefined) send(response, 200, reply);
    } catch (error) {
      refuse(request, response, route, error);
    }
  };
}

function refusalOf(error: unknown, isOwner = false): { status: number; message: string } {
  if (error instanceof Refusal) return error;
  const { fault, code, message, next } = explain(error);
  // Its cause may name files, and the sender may be anyone.
  if (fault === "environment" && !isOwner)
    return { status: 500, message: `The hub failed (${code}). Its log says why.` };
  return { status: fault === "environment" ? 500 : (STATUSES[code] ?? 400), message: `${message} ${next}` };
}
