/** The way in for `up`. With no channel configured, nothing else here is loaded. */
import type { Journal } from "../../journal/journal.js";
import type { HubConfig } from "../config.js";
import type { Hub } from "../hub.js";

export type Start = {
  hub: Hub;
  journal: Journal;
  config: HubConfig;
  env: NodeJS.ProcessEnv;
  /** Where the hub listens. */
  url: string;
  log(line: string): void;
  signal: AbortSignal;
};

/** Runs the channels of config.json, and resolves once `signal` has ended them. */
export async function startChannels(start: Start): Promise<void> {
  if (Object.keys(start.config.channels).length > 0) await (await import("./running.js")).runChannels(start);
}
