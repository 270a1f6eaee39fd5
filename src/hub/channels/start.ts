/** The way in for `up`. With no channel configured, nothing else here is loaded. */

import type { Journal } from "../../journal/journal.js";
import { type KeyRow, keyRows } from "../../journal/keys.js";
import type { HubConfig } from "../config.js";
import type { Hub } from "../hub.js";
import type { Rules } from "../rules/rules.js";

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

/** Runs the channels of config.json whenever this hub leads, and resolves once `signal` has ended them. */
export async function startChannels(start: Start): Promise<void> {
  const { hub, config, journal, log, signal } = start;
  for (const warning of unreachedChannels(hub.rules, config, await keyRows(journal.database))) log(warning);
  if (Object.keys(config.channels).length === 0) return;
  const { runChannels } = await import("./running.js");
  for (let served: AbortSignal | undefined; !signal.aborted; ) {
    const { changed, term } = hub;
    if (term && term !== served) await runChannels({ ...start, signal: AbortSignal.any([signal, term]) });
    else await changed;
    served = term;
  }
}

/** A warning for each channel of the rules that nothing sends to, and that no program can poll for. */
export const unreachedChannels = ({ channels }: Rules, config: HubConfig, keys: KeyRow[]) =>
  Object.keys(channels)
    .filter((id) => !Object.hasOwn(config.channels, id))
    .filter((id) => !keys.some(({ kind, name, removed }) => kind === "channel" && name === id && !removed))
    .map(
      (id) =>
        `Channel ${id} is not in config.json and has no key, so it gets no cards. Add it there, or run: autoloop key new channel ${id}`,
    );
