/** A card is for a person. The client's model may bring it to them, and has no say in the answer. */
import { answerDetached } from "../api/drive/detached.js";
import { placeOf } from "../api/drive/options.js";
import { badInput } from "../host/errors.js";
import { cardById } from "../hub/cards.js";
import { withJournal } from "../journal/journal.js";
import type { Call } from "./tool.js";

export async function putToUser(id: number, { askUser, progress }: Call): Promise<object> {
  const card = await withJournal(placeOf({}), ({ database }) => cardById(database, id));
  if (card?.state !== "open")
    throw badInput("unknown_card", `There is no open question ${id}.`, "read_report lists those that are.");
  const byHand = `Show the user the question. They answer in a terminal with \`autoloop answer ${id} N\` or \`--text "..."\`; do not run that for them.`;
  if (!askUser) throw badInput("no_elicitation", "This client cannot put a question to its user.", byHand);

  progress("waiting for the user");
  // Numbered, as two options may have the same words.
  const options = card.options.map((option, at) => `${at + 1}. ${option}`);
  const { action, content } = await askUser({
    message: [`${card.rule ?? card.runId ?? "autoloop"} asks: ${card.title}`, card.text].filter(Boolean).join("\n\n"),
    requestedSchema: {
      type: "object",
      properties: {
        ...(options.length > 0 && { option: { type: "string", title: "Answer", enum: options } }),
        text: { type: "string", title: "In your own words" },
      },
    },
  });
  if (action !== "accept") return { answered: false, next: byHand };
  const { option, text } = (content ?? {}) as { option?: string; text?: string };
  const result = await answerDetached(id, { option: option ? options.indexOf(option) + 1 : undefined, text });
  // Somebody may have answered a card of the hub meanwhile, and the first answer wins.
  return "changed" in result && !result.changed
    ? { answered: false, state: result.state }
    : { answered: true, option, text, runId: result.runId };
}
