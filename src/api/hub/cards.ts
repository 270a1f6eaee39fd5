/** Raising, answering and closing the hub's cards. */

import { badInput } from "../../host/errors.js";
import type { Card } from "../../hub/card.js";
import { addCard, answerCard, cardById, LONGEST_TELL_CHARS, resolveCard, TELL_KEY } from "../../hub/cards.js";
import { readHubConfig } from "../../hub/config.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import type { Answer, Delivered } from "../drive/answer.js";
import { type PlaceOptions, personsPlace, placeOf, type WatchOptions } from "../drive/options.js";
import type { RunSummary } from "../runs/summary.js";
import { type Acted, reasonOf, rulesInForce, withHub } from "./acting.js";

const OWNER = "owner";
/** `changed` is false for a card that was settled before. */
export type Settled = Acted<{
  outcome: null;
  runId: string | null;
  changed: boolean;
  state: Card["state"];
  card: Card;
}>;

async function settled(journal: Journal, id: number, change: Promise<Pick<Settled, "changed" | "state">>) {
  const result = await change;
  const card = (await cardById(journal.database, id)) as Card;
  return { ...result, outcome: null, runId: card.runId, card };
}

/** Null for the question of a foreground run, which goes on in the process that answers it. */
export async function answerHubCard(
  id: number,
  { option, text }: Answer,
  options: PlaceOptions = {},
): Promise<Settled | null> {
  const place = personsPlace(options, "answer");
  const card = await withJournal(place, ({ database }) => cardById(database, id));
  if (!card || (card.runId && !card.rule)) return null;
  const reply = { choice: option === undefined ? undefined : option - 1, text, by: OWNER };
  return withHub(place, (journal) => settled(journal, id, answerCard(journal.database, id, reply)));
}

/** Answers any card. A foreground run goes on here, and the work of a rule in the hub. */
export const answer = async (
  id: number,
  reply: Answer,
  options: WatchOptions = {},
): Promise<RunSummary | Delivered | Settled> =>
  (await answerHubCard(id, reply, options)) ?? (await import("../drive/answer.js")).answer(id, reply, options);

/** Closes a card, and wakes nobody. */
export const resolve = async (id: number, reason: string, options: PlaceOptions = {}): Promise<Settled> =>
  withHub(personsPlace(options, "resolve"), (journal) =>
    settled(journal, id, resolveCard(journal.database, id, reasonOf(reason))),
  );

/** Something to read, sent once for each key. Its first line is the title. */
export async function tell(key: string, text: string, options: WatchOptions & { task?: string } = {}) {
  const place = placeOf(options);
  if (!TELL_KEY.test(key))
    throw badInput(
      "bad_key",
      `"${key}" cannot be a notice's key.`,
      "Use up to 64 of a-z 0-9 . _ -, as in backup-2030-01-31.",
    );
  if (text.trim() === "" || text.length > LONGEST_TELL_CHARS) {
    const next = `Send it on stdin, as in: echo "The backup is done" | autoloop tell ${key}`;
    throw badInput("bad_notice", `A notice must have from 1 to ${LONGEST_TELL_CHARS} characters.`, next);
  }
  return withHub(place, async (journal) => {
    const from = options.task === undefined ? { source: readHubConfig(place.env).source.name } : { task: options.task };
    return addCard(journal.database, await rulesInForce(journal, place, options), { ...from, key, text });
  });
}

/** A question, in a receipt's form, from a job that another program schedules. The answer starts a round in its folder. */
export async function askForTask(task: string, question: object, options: WatchOptions = {}) {
  const place = personsPlace(options, "ask --task");
  const { readLastMessage } = await import("../../engine/signals/job-receipt.js");
  const fenced = ["```autoloop", JSON.stringify({ ask: [question] }), "```"].join("\n");
  const { receipt, faults } = readLastMessage(fenced, { prompt: "", eventTexts: [] });
  const [ask] = receipt.ask;
  if (!ask)
    throw badInput(
      "bad_question",
      `The question cannot be used: ${faults.join("; ")}.`,
      "It needs a title, a text and 2 to 5 options.",
    );
  return withHub(place, async (journal) =>
    addCard(journal.database, await rulesInForce(journal, place, options), { task, ask }),
  );
}
