/** Answering a run's question, and waking whoever waits on it. */

import { topRunOf } from "../../core/graph-state.js";
import { LONGEST_RUN_ANSWER_CHARS } from "../../core/questions.js";
import { lineageOf } from "../../core/spec.js";
import { pause } from "../../host/clock.js";
import { badInput, errorData, errorFrom } from "../../host/errors.js";
import { wakeLineage } from "../../hub/run-cards.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import { append, loadRun, type View } from "../../journal/log.js";
import { type RunSummary, summarize } from "../runs/summary.js";
import { type Place, personsPlace, type WatchOptions } from "./options.js";
import { goOn } from "./resume.js";
import { isDriven } from "./steer.js";

export type Answer = {
  /** Counts from 1. */
  option?: number;
  text?: string;
};

/** What an operation gives when another process is driving the run, and has been told. */
export type Delivered = { runId: string; outcome: null };

const TIDYING_MS = 30_000;

/** Answers an open question. When it was the run's last, the conversation that asked goes on. */
export async function answer(
  cardId: number,
  reply: Answer,
  options: WatchOptions = {},
): Promise<RunSummary | Delivered> {
  const place = personsPlace(options, "answer");
  return withJournal(place, async (journal) => {
    const { database } = journal;
    const card = await database
      .selectFrom("cards")
      .select(["run_id", "key"])
      .where("id", "=", cardId)
      .executeTakeFirst();
    if (!card)
      throw badInput("unknown_card", `There is no question ${cardId}.`, "`autoloop status` lists the open ones.");
    const view = await append(database, await loadRun(database, card.run_id), ({ questions }) => {
      const question = questions.find(({ key }) => key === card.key);
      if (question) return { type: "question.answered", key: card.key, answer: wordsOf(reply, question.options) };
      const next = `\`autoloop resume ${card.run_id}\` goes on with its run.`;
      throw badInput("already_answered", `Question ${cardId} has been answered already.`, next);
    });
    const top = topRunOf(card.run_id);
    // It is waiting for this answer, and not parked.
    if (view.state.wait?.reason === "answer" && (await isDriven(journal, top))) return { runId: top, outcome: null };
    if (lineageOf(view.state.spec)) return wakeParent(journal, view, place, options).catch(keptFor(top));
    if (view.state.questions.length > 0 && view.state.ending) return summarize(database, card.run_id, view.state);
    if (await carriesOn(journal, view)) return { runId: top, outcome: null };
    return goOn(journal, card.run_id, place, {}, options).catch(keptFor(top));
  });
}

/** The question is closed by now, so answering again is no way on. */
const keptFor = (runId: string) => (error: unknown) => {
  const { message, next, ...rest } = errorData(error);
  if (next.includes("autoloop resume")) throw error;
  const kept = `Your answer is kept: \`autoloop resume ${runId}\` goes on with it.`;
  throw errorFrom({ ...rest, message, next: `${next} ${kept}` });
};

/** Whether the run's driver takes the answer up. One that was already parking will not look again, so it is waited out. */
async function carriesOn(journal: Journal, answered: View): Promise<boolean> {
  for (const deadline = Date.now() + TIDYING_MS; await isDriven(journal, answered.runId); await pause(50)) {
    const { calls, questions, wait } = (await loadRun(journal.database, answered.runId)).state;
    if (calls > answered.state.calls || questions.length > 0 || wait || Date.now() > deadline) return true;
  }
  return false;
}

export async function wakeParent(journal: Journal, child: View, place: Place, options: WatchOptions) {
  const { runId, state } = await wakeLineage(journal.database, child);
  // A driver that has parked the run is only tidying up, and will not look at it again.
  for (const deadline = Date.now() + TIDYING_MS; await isDriven(journal, runId); await pause(50))
    if (!state.ending || Date.now() > deadline) return { runId, outcome: null };
  return goOn(journal, runId, place, {}, options);
}

function wordsOf({ option, text = "" }: Answer, options: string[]): string {
  const chosen = option === undefined ? "" : options[option - 1];
  const words = [chosen, text.trim()].filter(Boolean).join(". ");
  const how = `Give ${options.length > 0 ? `a number from 1 to ${options.length}, or ` : ""}--text "your answer".`;
  if (chosen === undefined) throw badInput("bad_answer", `The question has no option ${option}.`, how);
  if (words === "") throw badInput("bad_answer", "The answer is empty.", how);
  if (words.length <= LONGEST_RUN_ANSWER_CHARS) return words;
  throw badInput(
    "bad_answer",
    `The answer is over ${LONGEST_RUN_ANSWER_CHARS} characters.`,
    "Put it in a file, and name that.",
  );
}
