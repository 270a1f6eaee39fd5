/** A channel of config.json, made ready to use. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { oneLine } from "../../core/format.js";
import { didYouMean } from "../../host/suggest.js";
import type { Journal } from "../../journal/journal.js";
import type { Card } from "../card.js";
import type { HubConfig } from "../config.js";
import { answerLink } from "../links.js";
import { LONGEST_ERROR, type Routing } from "./outbox.js";
import { isLoopback } from "./request.js";
import { ChannelError, type Sender } from "./service.js";
import { misconfigured, Settings } from "./settings.js";
import { SERVICES } from "./table.js";

export type Channel = {
  id: string;
  use: string;
  settings: Settings;
  /** Starts every title. */
  prefix: string;
  /** Where rules.json says nothing of them. */
  answerers: string[] | null;
  links: boolean;
} & (
  | { kind: "service"; sender: Sender }
  | { kind: "plugin"; file: string }
  | { kind: "misconfigured"; problem: string }
);

export type Of<Kind> = Extract<Channel, { kind: Kind }>;

/** Where channels work: in the hub, or for a moment in a foreground run. */
export type Post = {
  journal: Journal;
  routing(): Routing;
  /** Prefixes answer links. Null when no hub is there to serve them. */
  linkUrl: string | null;
  log(line: string): void;
  /** Tells the hub that a card has changed. */
  poke(): void;
  /** False for a hub that has lost the lead and does not know it yet. */
  leads?(): Promise<boolean>;
  signal: AbortSignal;
};

/** A fault in one channel's settings is kept with it, and holds up no other. */
export const openChannels = (config: HubConfig, env: NodeJS.ProcessEnv): Promise<Channel[]> =>
  Promise.all(
    Object.entries(config.channels).map(async ([id, { use, options }]): Promise<Channel> => {
      const settings = new Settings(options, { ...config.secrets, ...env });
      const channel = { id, use, settings, prefix: "", answerers: null, links: false };
      try {
        settings.refuseUnset();
        const [prefix, answerers = null] = [settings.optional("prefix"), settings.list("answerers")];
        const links = settings.get("links") ?? false;
        if (typeof links !== "boolean") throw misconfigured('"links" must be true or false');
        const common = { ...channel, prefix: prefix ? `${prefix} ` : "", answerers, links };
        const file = join(config.folder, "plugins", use, "channel.ts");
        if (existsSync(file)) return { ...common, kind: "plugin", file };
        const sender = (await serviceOf(use, settings))(settings);
        settings.refuseUnknown();
        return { ...common, kind: "service", sender };
      } catch (error) {
        return { ...channel, kind: "misconfigured", problem: faultIn(channel, error).message };
      }
    }),
  );

function serviceOf(use: string, settings: Settings) {
  const platform = use === "webhook" ? settings.optional("platform") : undefined;
  const [name, names] = [platform ?? use, Object.keys(SERVICES)];
  const load = names.includes(name) && SERVICES[name];
  if (load) return load();
  const next = didYouMean(name, names, `Set "${platform ? "platform" : "use"}" to one of ${names.join(", ")}`);
  throw misconfigured(`"${name}" is no channel that is built in or in plugins/${name}/channel.ts. ${next}`);
}

/** Whatever was thrown, as one line without secrets. Anything unforeseen, such as a lost connection, may pass. */
export function faultIn({ settings }: Pick<Channel, "settings">, error: unknown): ChannelError {
  const { fault, restMs } = error instanceof ChannelError ? error : { fault: "passing" as const, restMs: 0 };
  const { message = String(error), cause } = Object(error);
  const words = `${message}${cause ? ` (${cause.message || cause.code})` : ""}`;
  return new ChannelError(fault, oneLine(settings.redact(words), LONGEST_ERROR).replace(/\.$/, ""), restMs);
}

export function linkFor({ journal, routing, linkUrl }: Post, channel: Channel, card: Card): string | null {
  if (!linkUrl || card.state !== "open" || !(routing().channels[channel.id]?.links || channel.links)) return null;
  const isLocal = channel.kind === "service" && channel.sender.isLocal;
  return isLocal || !isLoopback(linkUrl) ? answerLink(journal.home, linkUrl, card) : null;
}

export const mayAnswer = ({ routing }: Post, { id, answerers }: Channel, by: string) =>
  (routing().channels[id]?.answerers ?? answerers)?.includes(by) ?? true;
