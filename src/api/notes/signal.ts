/** What an agent says from inside a round. */
import { admit } from "../../core/admission.js";
import { oneLine } from "../../core/format.js";
import { readIncoming } from "../../core/incoming.js";
import type { Incoming } from "../../core/job.js";
import {
  enclosingRound,
  notebookNow,
  type RoundContext,
  roundContext,
  send,
  sent,
} from "../../engine/signals/outbox.js";
import { badInput } from "../../host/errors.js";
import { allowsType } from "../../hub/rules/matching.js";

const MOST_OPTIONS = 10;
const MOST_EVENTS = 100;
const EVENT_FLAG = /^--(?:id|subject|summary|detail|link)(?:=|$)/;

function currentRound(command: string) {
  const context = roundContext(process.env) ?? enclosingRound(process.env);
  if (context) return context;
  const next = 'To tell a run something yourself, use: autoloop guide "text"';
  throw badInput("outside_round", `\`autoloop ${command}\` is for an agent, and no round is open here.`, next);
}

/** In a rule's run, what is not a signal to the run is an event for the hub. */
export function emit(topic: string, words: string | string[]): void {
  const context = currentRound("emit");
  const { job } = context;
  const list = [words].flat();
  const payload = list.join(" ");
  const signal = { type: "emit", topic, payload } as const;
  const [first] = admit(
    signal,
    context,
    topic === context.preset?.completion.event ? notebookNow(context) : context.notebook,
  );
  const isHubs = first?.type === "refused" && job && allowsType(job.emits, topic);
  const hasFlags = EVENT_FLAG.test(list[0] ?? "");
  if (job && (job.isPlain || isHubs || hasFlags)) {
    emitEvent(context, job, topic, list);
    return;
  }
  // A preset routes by a refusal too, so the engine hears of it.
  if (context.preset || first?.type !== "refused") send(context, signal);
  if (first?.type === "refused") throw badInput("signal_refused", first.reason, "Put that right, and emit again.");
}

/** It goes with the round's result, so that it takes the round's place in a chain of events, and cannot start a new one. */
function emitEvent(
  context: RoundContext,
  { rule, emits }: NonNullable<RoundContext["job"]>,
  type: string,
  words: string[],
) {
  const usage = "Use: autoloop emit TYPE [--id ID] [--subject S] [--summary TEXT] [--detail TEXT] [--link URL]";
  if (!allowsType(emits, type)) {
    const next = emits.length > 0 ? `Its types are ${emits.join(", ")}.` : 'It needs an "emits" in rules.json.';
    throw badInput("signal_refused", `The rule "${rule}" may not emit "${type}".`, next);
  }
  if (sent(context).filter((signal) => signal.type === "event").length >= MOST_EVENTS)
    throw badInput("signal_refused", `A round may emit ${MOST_EVENTS} events.`, "Leave the rest for the next round.");
  const given: Record<string, string> = {};
  for (const rest = [...words]; rest.length > 0; ) {
    const word = rest.shift() ?? "";
    const [, name = "summary", joined] = /^--([\w-]+)(?:=(.*))?$/s.exec(word) ?? [word, undefined, word];
    if (Object.hasOwn(given, name) || !EVENT_FLAG.test(`--${name}`))
      throw badInput("bad_event", `emit cannot take ${oneLine(word, 60)} here.`, usage);
    given[name] = joined ?? rest.shift() ?? "";
  }
  let event: Incoming;
  try {
    event = readIncoming({ id: crypto.randomUUID(), ...given, type });
  } catch (error) {
    throw badInput("bad_event", (error as Error).message, usage);
  }
  send(context, { type: "event", event });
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
