/** Telling the user's channels about a run that no rule started. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { homeDir } from "../host/home.js";
import type { RunEnding } from "../hub/channels/flush.js";
import { hubFolder } from "../hub/config.js";
import { withJournal } from "../journal/journal.js";
import type { Place } from "./options.js";

/** Sends its open cards, and a notice of `ending`. Resolves to warnings. With no config.json nothing is loaded. */
export async function tellChannels(env: Place["env"], ending?: RunEnding): Promise<string[]> {
  if (!existsSync(join(hubFolder(env), "config.json"))) return [];
  const { flushCards } = await import("../hub/channels/flush.js");
  return withJournal(homeDir(env), (journal) => flushCards(journal, env, ending));
}
