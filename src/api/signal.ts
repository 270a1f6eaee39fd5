/** What an agent says from inside a round. */
import { admit } from "../core/admission.js";
import { notebookNow, roundContext, send } from "../engine/outbox.js";
import { badInput } from "../host/errors.js";

const MOST_OPTIONS = 10;

export function currentRound(command: string) {
  const context = roundContext(process.env);
  if (context) return context;
  const next = 'To tell a run something yourself, use: autoloop guide "text"';
  throw badInput("outside_round", `\`autoloop ${command}\` is for an agent, and no round is open here.`, next);
}

export function emit(topic: string, payload: string): void {
  const context = currentRound("emit");
  const signal = { type: "emit", topic, payload } as const;
  const [first] = admit(
    signal,
    context,
    topic === context.preset?.completion.event ? notebookNow(context) : context.notebook,
  );
  // A preset routes by a refusal too, so the engine hears of it.
  if (context.preset || first?.type !== "refused") send(context, signal);
  if (first?.type === "refused") throw badInput("signal_refused", first.reason, "Put that right, and emit again.");
}

export function ask(question: string, options: string[]): void {
  const context = currentRound("ask");
  if (!context.canAsk)
    throw badInput("signal_refused", `The ${context.role} cannot ask or wait.`, "Say it in your closing message.");
  if ([question, ...options].some((text) => text.trim() === "") || options.length > MOST_OPTIONS) {
    const message = `A question needs words, and at most ${MOST_OPTIONS} options.`;
    throw badInput("bad_question", message, 'Quote each, as in: autoloop ask "Which port?" 80 8080');
  }
  const [title = "", ...rest] = question.trim().split("\n");
  send(context, { type: "ask", title, text: rest.join("\n").trim(), options });
}
