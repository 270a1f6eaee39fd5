/** Telling the user's channels about a run that no rule started. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { homeDir } from "../../host/home.js";
import type { RunEnding } from "../../hub/channels/flush.js";
import { hubFolder } from "../../hub/config.js";
import { withJournal } from "../../journal/journal.js";
import type { LoopEvent, Place } from "./options.js";

/** A plan goes on around an item that asks, and a preset may wait for its answer without parking. */
export const asksWhileAtWork = (event: LoopEvent) =>
  (event.type === "child.ended" && event.result.ending.stopReason === "question") ||
  (event.type === "wait.started" && event.reason === "answer");

/** Sends its open cards, and a notice of `ending`. Resolves to warnings. With no config.json nothing is loaded. */
export async function tellChannels(env: Place["env"], ending?: RunEnding): Promise<string[]> {
  if (!existsSync(join(hubFolder(env), "config.json"))) return [];
  const { flushCards } = await import("../../hub/channels/flush.js");
  return withJournal({ home: homeDir(env), env }, (journal) => flushCards(journal, env, ending));
}
