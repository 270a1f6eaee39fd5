/** One channel's part of config.json. */

import { didYouMean } from "../../host/suggest.js";
import { VARIABLE } from "../config.js";
import { sha256 } from "../secrets.js";
import { ChannelError } from "./service.js";

/** A shorter piece of a URL is no secret, and hiding it would garble errors. */
const SHORTEST_SECRET = 6;

export class Settings {
  readonly env: NodeJS.ProcessEnv;
  /** With each `${NAME}` filled in. */
  readonly values: Record<string, unknown>;
  private readonly known = new Set<string>();
  private readonly secrets = new Set<string>();
  private readonly unset = new Set<string>();

  constructor(given: object, env: NodeJS.ProcessEnv) {
    this.env = env;
    const fill = (_: string, name: string) => {
      if (!env[name]) this.unset.add(name);
      return this.hide(env[name] ?? "");
    };
    this.values = mapStrings(given, (text) => text.replace(VARIABLE, fill)) as Settings["values"];
  }

  get(name: string): unknown {
    this.known.add(name);
    return this.values[name] ?? undefined;
  }

  optional(name: string, pattern = /./, wanted = "text"): string | undefined {
    const value = this.get(name);
    if (value === undefined) return undefined;
    const text = typeof value === "string" || typeof value === "number" ? String(value).trim() : "";
    if (!pattern.test(text)) throw misconfigured(`"${name}" must be ${wanted}`);
    return text;
  }

  text(name: string, pattern?: RegExp, wanted?: string): string {
    const text = this.optional(name, pattern, wanted);
    if (text === undefined) throw misconfigured(`"${name}" is missing${wanted ? `: it is ${wanted}` : ""}`);
    return text;
  }

  list(name: string): string[] | undefined {
    const value = this.get(name);
    if (value === undefined) return undefined;
    const items = [value].flat();
    if (items.every((item) => typeof item === "string" || typeof item === "number")) return items.map(String);
    throw misconfigured(`"${name}" must be text or a list of it`);
  }

  /** A webhook's URL is its password, so all but its host is hidden. */
  url(name: string, otherwise?: string): URL {
    const url = URL.parse(otherwise ? (this.optional(name) ?? otherwise) : this.text(name));
    if (!url || !/^https?:$/.test(url.protocol)) throw misconfigured(`"${name}" must start with https:// or http://`);
    const pieces = [url.pathname, ...url.pathname.split("/"), ...url.search.split(/[?&=]/), url.password];
    for (const piece of [...pieces, ...url.searchParams.values()]) this.hide(piece);
    return url;
  }

  /** Keeps `secret` out of whatever is redacted. */
  hide<Secret extends string | undefined>(secret: Secret): Secret {
    if (secret && secret.length >= SHORTEST_SECRET) this.secrets.add(secret).add(encodeURIComponent(secret));
    return secret;
  }

  redact(text: string): string {
    const longestFirst = [...this.secrets].sort((a, b) => b.length - a.length);
    const hidden = longestFirst.reduce((rest, secret) => rest.replaceAll(secret, "…"), text);
    return hidden.replace(/(https?:\/\/)(?:[^\s/@]*@)?([^\s/?]+)[/?][^\s"']*/g, "$1$2/…");
  }

  /** Differs when anything that the service has read does. */
  get fingerprint(): string {
    return sha256(JSON.stringify([this.values, ...this.secrets]));
  }

  refuseUnset(): void {
    if (this.unset.size === 0) return;
    throw misconfigured(`${[...this.unset].join(", ")} is set neither in the environment nor in secrets.env`);
  }

  /** For when the service has read all that it knows. */
  refuseUnknown(): void {
    const names = [...this.known];
    const unknown = Object.keys(this.values).find((name) => !this.known.has(name));
    if (unknown === undefined) return;
    throw misconfigured(`"${unknown}" is not an option. ${didYouMean(unknown, names, `It takes ${names.join(", ")}`)}`);
  }
}

export const misconfigured = (problem: string) => new ChannelError("lasting", `In config.json, ${problem}`);

export const mapStrings = (value: unknown, change: (text: string) => string): unknown =>
  JSON.parse(JSON.stringify(value), (_, item) => (typeof item === "string" ? change(item) : item));

/** What may stand in a header. */
export const TOKEN = /^[!-~]+$/;
