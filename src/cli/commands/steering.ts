import { cardOf, controls } from "../../api/drive/control.js";
import { guide, stop } from "../../api/drive/steer.js";
import { showLoop } from "../../api/runs/loop.js";
import { isNumber, wholeNumber } from "../numbers.js";
import { report } from "../output.js";
import { columns } from "../screens/words.js";
import type { Handler } from "../table.js";
import { loopLines } from "./loops.js";

export const guideCommand: Handler = async (words, flags) =>
  report(await guide(words.join(" "), { runId: flags.run }), flags, ({ runId, running }) => [
    running
      ? `${runId} gets this in its next round. The round at work goes on.`
      : `Saved. ${runId} gets it after: autoloop resume ${runId}`,
  ]);

export const stopCommand: Handler = async ([id], flags) => {
  if (id && isNumber(id)) return (await import("./hub-actions.js")).stopRound(wholeNumber(id, "ROUND"), flags);
  return report(await stop(id, { reason: flags.message }), flags, ({ runId, stopped }) => [
    stopped ? `Stopped, with its work kept. To go on: autoloop resume ${runId}` : `${runId} had already ended.`,
  ]);
};

export const controlGuideCommand: Handler = ([run, ...words], flags) => guideCommand(words, { ...flags, run });

export const controlShowCommand: Handler = async ([runId], flags) => {
  const run = await showLoop({ runId });
  return report({ ...run, capabilities: (await controls({ runId: run.run_id })).capabilities }, flags, loopLines);
};

export const controlCapabilitiesCommand: Handler = async ([runId], flags) =>
  report(await controls({ runId }), flags, ({ capabilities }) =>
    columns(
      Object.entries(capabilities).map(([name, { supported, detail }]) => [name, supported ? "yes" : "no", detail]),
    ),
  );

export const controlRespondCommand: Handler = async ([runId = "", question = "", ...words], flags) => {
  const card = await cardOf(runId, question);
  return (await import("./answer.js")).answerCommand([String(card)], { ...flags, text: words.join(" ") });
};
