/** What can be done to a run from outside, and answering it by a question's name. */
import { adapterOf } from "../../agents/table.js";
import { badInput } from "../../host/errors.js";
import { loadRun } from "../../journal/log.js";
import { openQuestions } from "../runs/loop.js";
import { type RunChoice, withRun } from "../runs/scope.js";
import { type PlaceOptions, personsPlace } from "./options.js";

export type Ability = { supported: boolean; detail: string };

export type Controls = {
  run_id: string;
  backend: string;
  capabilities: Record<"interrupt" | "guidance" | "steer" | "respond" | "inspect", Ability>;
};

export const controls = (options: RunChoice = {}): Promise<Controls> =>
  withRun(options, async ({ database }, run_id) => {
    const { name } = (await loadRun(database, run_id)).state.spec.agent;
    const yes = (detail: string) => ({ supported: true, detail });
    const answered = adapterOf(name).can.resume ? "the conversation that asked" : "the next round's prompt";
    const capabilities = {
      interrupt: yes("stops the run with its work kept; `resume` goes on"),
      guidance: yes("reaches the next round, and every later one"),
      steer: adapterOf(name).can.steer
        ? yes("guidance also reaches a working round that has started, unless the agent is a wrapper script")
        : { supported: false, detail: "nothing reaches a round that has started; interrupt, guide and resume" },
      respond: yes(`the answer goes to ${answered}`),
      inspect: yes("`loops watch` and `inspect` work while it runs"),
    };
    return { run_id, backend: name, capabilities };
  });

/** The card of a run's open question, named by its number or as `ask_<run>_<round>`. */
export async function cardOf(runId: string, question: string, options: PlaceOptions = {}): Promise<number> {
  personsPlace(options, "control respond");
  return withRun({ ...options, runId }, async (journal, id) => {
    const open = await openQuestions(journal, id);
    const card = open.find((card) => [card.question_id, String(card.id)].includes(question.trim().toLowerCase()));
    if (card) return card.id;
    const names = open.map((card) => `${card.question_id} (or ${card.id})`).join(", ");
    const next = names ? `It waits on ${names}.` : "It has none open; `autoloop status` lists those that are.";
    throw badInput("unknown_card", `Run ${id} has no open question "${question}".`, next);
  });
}
