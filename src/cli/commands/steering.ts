import { guide, stop } from "../../api/steer.js";
import { report } from "../output.js";
import type { Handler } from "../table.js";

export const guideCommand: Handler = async (words, flags) =>
  report(await guide(words.join(" "), { runId: flags.run }), flags, ({ runId, running }) => [
    running ? `${runId} gets this in its next round.` : `Saved. ${runId} gets it after: autoloop resume ${runId}`,
  ]);

export const stopCommand: Handler = async ([id], flags) =>
  report(await stop(id), flags, ({ runId, stopped }) => [
    stopped ? `Stopped, with its work kept. To go on: autoloop resume ${runId}` : `${runId} had already ended.`,
  ]);
