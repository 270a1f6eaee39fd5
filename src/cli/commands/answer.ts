import { answerHubCard } from "../../api/hub/cards.js";
import { optionalNumber, wholeNumber } from "../numbers.js";
import type { Handler } from "../table.js";
import { reportSettled } from "./hub-actions.js";

export const answerCommand: Handler = async ([card = "", choice], flags) => {
  const id = wholeNumber(card, "CARD");
  const inWords = choice !== undefined && !/^\d+$/.test(choice) && flags.text === undefined;
  const reply = inWords ? { text: choice } : { option: optionalNumber(choice, "N"), text: flags.text };
  const settled = await answerHubCard(id, reply);
  if (settled) return reportSettled(settled, flags);
  const [{ answer }, { inForeground }] = await Promise.all([
    import("../../api/drive/answer.js"),
    import("../foreground.js"),
  ]);
  return inForeground(flags, (watch) => answer(id, reply, watch));
};
