/** Where the hub's files are, and what config.json and secrets.env say. Both are optional. */

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseEnv } from "node:util";
import { isObject } from "../core/json.js";
import { MOST_SETTINGS, readEditedOrEmpty, requireBounded } from "../host/edited.js";
import { badInput } from "../host/errors.js";
import { orElse } from "../host/files.js";
import { homeDir, userHome } from "../host/home.js";
import { didYouMean } from "../host/suggest.js";
import { faultLine, pathText, syntaxFault } from "./rules/places.js";
import type { Path } from "./rules/shape.js";

export const DEFAULT_PORT = 3350;

export type HubConfig = {
  /** Holds config.json, secrets.env and plugins/. */
  folder: string;
  /** Where this machine reaches the hub, if the file says. */
  url: string | null;
  /** An IPv6 host has no brackets. */
  listen: { host: string; port: number };
  /** Prefixes answer links. Null is the address that the hub listens on. */
  publicUrl: string | null;
  /** On a shared journal, the `worker` whose jobs the hub does itself. */
  name: string;
  /** The most jobs that it does itself at once. */
  capacity: number;
  /** The owner's key. */
  owner: string | null;
  /** What `emit`, `tell` and `try` send as. */
  source: { name: string; key: string | null };
  worker: { name: string; key: string } | null;
  channels: Record<string, { use: string; key: string | null; options: Record<string, unknown> }>;
  /** All of secrets.env. */
  secrets: Record<string, string>;
  warnings: string[];
};

/** autoloop's home or, until that has rules of its own, Agent Autoloop's. The journal is always in the former. */
export function hubFolder(env: NodeJS.ProcessEnv): string {
  const [own, peers] = [homeDir(env), join(userHome(env), ".agent-autoloop")];
  if (env.AUTOLOOP_HOME || env.AGENT_AUTOLOOP_HOME || existsSync(join(own, "rules.json"))) return own;
  return ["rules.json", "config.json"].some((name) => existsSync(join(peers, name))) ? peers : own;
}

export const rulesPath = (env: NodeJS.ProcessEnv) =>
  resolve(env.AGENT_AUTOLOOP_RULES || join(hubFolder(env), "rules.json"));

const KNOWN = {
  "": ["url", "hub", "worker", "channels", "source", "owner", "agent", "writable"],
  hub: ["listen", "publicUrl"],
  worker: ["name", "key", "capacity"],
  source: ["name", "key"],
};

export function readHubConfig(env: NodeJS.ProcessEnv): HubConfig {
  const folder = hubFolder(env);
  const file = join(folder, "config.json");
  const written = readEditedOrEmpty(file, { mostMb: 1 });
  let value: unknown;
  try {
    value = JSON.parse(written.trim() ? written : "{}");
  } catch (error) {
    throw badInput("bad_config", faultLine(file, syntaxFault(written, error as Error)), "Fix that line.");
  }
  requireBounded(value, file, "bad_config", MOST_SETTINGS);
  // A value is never shown: it may be a key.
  const wrong = (path: Path, expected: string): never => {
    throw badInput("bad_config", `${file}: ${pathText(path) || "the file"} must be ${expected}.`, "Fix or remove it.");
  };
  const at = (path: Path) => path.reduce((part, name) => (isObject(part) ? part[name] : undefined), value) ?? null;
  const object = (...path: Path) => {
    const found = at(path) ?? {};
    return isObject(found) ? found : wrong(path, "an object");
  };
  const text = (path: Path, form = /\S/, expected = "some text") => {
    const found = at(path);
    return found === null || (typeof found === "string" && form.test(found)) ? found : wrong(path, expected);
  };
  const address = (...path: Path) => {
    const found = text(path, /^https?:\/\/\S+$/i, "an http:// or https:// URL");
    return found === null || URL.canParse(found) ? (found?.replace(/\/+$/, "") ?? null) : wrong(path, "a URL");
  };

  const warnings = Object.entries(KNOWN).flatMap(([block, known]) =>
    Object.keys(block ? object(block) : object())
      .filter((name) => !known.includes(name))
      .map((name) =>
        `${file}: ${pathText(block ? [block, name] : [name])} has no effect here. ${didYouMean(name, known, "")}`.trim(),
      ),
  );
  const [, v6, name, port] =
    /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d+)$/i.exec(text(["hub", "listen"]) ?? `127.0.0.1:${DEFAULT_PORT}`) ?? [];
  if (!(Number(port) < 65_536)) wrong(["hub", "listen"], `a host and a port, as in "127.0.0.1:${DEFAULT_PORT}"`);
  const capacity = at(["worker", "capacity"]) ?? 2;
  const [workerName, workerKey] = [text(["worker", "name"]) ?? "local", text(["worker", "key"])];
  const channels = Object.keys(object("channels")).map((id) => {
    const { use: _use, key: _key, ...options } = object("channels", id);
    return [id, { use: text(["channels", id, "use"]) ?? id, key: text(["channels", id, "key"]), options }];
  });
  return {
    folder,
    url: address("url"),
    listen: { host: v6 ?? name ?? "", port: Number(port) },
    publicUrl: address("hub", "publicUrl"),
    name: workerName,
    capacity:
      typeof capacity === "number" && Number.isSafeInteger(capacity) && capacity > 0
        ? capacity
        : wrong(["worker", "capacity"], "a whole number above 0"),
    owner: text(["owner"]),
    source: { name: text(["source", "name"]) ?? "local", key: text(["source", "key"]) },
    worker: workerKey ? { name: workerName, key: workerKey } : null,
    channels: Object.fromEntries(channels),
    secrets: { ...(parseEnv(readEditedOrEmpty(join(folder, "secrets.env"))) as Record<string, string>) },
    warnings,
  };
}

/** In a channel's options, it stands for a variable. */
export const VARIABLE = /\$\{([A-Z_][A-Z\d_]*)\}/g;

const WEBHOOK_SECRET = /^(?:AGENT_)?AUTOLOOP_SECRET_/;

/** A channel may name these too, but they are no secrets, and programs need them. */
const EVERYDAY = /^(?:HOME|PATH|USER|LOGNAME|HOSTNAME|SHELL|LANG|TZ|TMPDIR)$/;

/** For the hub's agents, with secrets.env as it is now. The channels that are running are those of `atStart`. */
export function agentsEnv(env: NodeJS.ProcessEnv, atStart: HubConfig): NodeJS.ProcessEnv {
  const config = orElse(atStart, () => readHubConfig(env));
  const all = Object.entries({ ...config.secrets, ...env }).filter(([name]) => !WEBHOOK_SECRET.test(name));
  return withoutChannelSecrets(withoutChannelSecrets(Object.fromEntries(all), atStart), config);
}

/** With a channel's secret, an agent could speak to the user as the hub, or answer as the user. */
export function withoutChannelSecrets(env: NodeJS.ProcessEnv, { channels }: HubConfig): NodeJS.ProcessEnv {
  const used = Object.values(channels).flatMap(({ use, options }) => [
    ...[...JSON.stringify(options).matchAll(VARIABLE)].map(([, name]) => name),
    ...([use, options.platform].includes("email") && !options.apiKey ? ["RESEND_API_KEY"] : []),
  ]);
  return Object.fromEntries(Object.entries(env).filter(([name]) => EVERYDAY.test(name) || !used.includes(name)));
}
