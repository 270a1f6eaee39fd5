/** How a foreground run reaches the user's channels. With none configured, it reads one small file and loads no more. */

import type { Ending } from "../../core/events.js";
import { explained } from "../../host/errors.js";
import type { Journal } from "../../journal/journal.js";
import { readHubConfig } from "../config.js";

export type RunEnding = Ending & { runId: string };

/** Adds a card for `ending` and, unless a hub will, sends what is due. It never rejects: it returns warnings. */
export async function flushCards(journal: Journal, env: NodeJS.ProcessEnv, ending?: RunEnding): Promise<string[]> {
  try {
    const config = readHubConfig(env);
    if (Object.keys(config.channels).length === 0) return [];
    return await (await import("./foreground.js")).sendForRun(journal, config, env, ending);
  } catch (error) {
    return [`No channel was told: ${explained(error)}`];
  }
}
