/** Reading what an agent says: the files of its outbox, and the blocks that close its message. */

import * as v from "valibot";
import type { CheckupVerdict } from "../../core/events.js";
import { clip } from "../../core/format.js";
import { closingObject } from "../../core/payload.js";
import type { Signal } from "../../core/round.js";
import { issueWords } from "../../host/issues.js";
import { askInWork, type Echoes, FOR_THE_HUB, lastReceipt, StatedOutcome } from "./job-receipt.js";
import { IncomingEvent, NOTE_SCHEMAS } from "./note-schemas.js";

export const LONGEST_PAYLOAD_CHARS = 6_000;

const text = (most: number) =>
  v.pipe(
    v.string(),
    v.transform((value) => clip(value, most)),
  );
const title = v.pipe(text(1_000), v.nonEmpty());
const body = v.optional(text(4_000), "");
const emit = { topic: title, payload: v.optional(text(LONGEST_PAYLOAD_CHARS), "") };
const ask = { title, text: body, options: v.optional(v.pipe(v.array(title), v.maxLength(10)), []) };
const notice = { title, text: body };

const OutboxSignal = v.variant("type", [
  v.object({ type: v.literal("emit"), ...emit }),
  v.object({ type: v.literal("ask"), ...ask }),
  v.object({ type: v.literal("event"), event: IncomingEvent }),
  ...NOTE_SCHEMAS,
]);

const time = v.pipe(v.string(), v.isoTimestamp(), v.transform(Date.parse), v.finite());
const list = <T extends v.GenericSchema>(item: T) => v.optional(v.array(item), []);
const forHubOnly = list(v.never("this run has no use for it"));
const Receipt = v.strictObject({
  emit: list(v.object(emit)),
  ask: list(v.object(ask)),
  notice: list(v.object(notice)),
  later: list(
    v.union([v.object({ key: title, at: time, about: body }), v.object({ key: title, cancel: v.literal(true) })]),
  ),
  resolve: forHubOnly,
  events: forHubOnly,
});

const JobReceipt = v.strictObject({
  outcome: StatedOutcome,
  ...Receipt.entries,
  ...FOR_THE_HUB,
  ask: list(askInWork(ask)),
});

export type Heard = { signals: Signal[]; faults: string[] };

export function readSignal(json: string): Heard {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), OutboxSignal), json);
  return parsed.success
    ? { signals: [parsed.output], faults: [] }
    : { signals: [], faults: [`A signal could not be read: ${describe(parsed.issues)}`] };
}

/** Only a receipt that ends the message counts: one further up may be an echo of the prompt or of a file. */
function closingReceipt(message: string): string | null {
  const closing = message.trimEnd();
  const opening = closing.endsWith("```") && [...closing.matchAll(/^[ \t]*```(?:agent-)?autoloop[ \t]*\r?$/gm)].at(-1);
  const json = opening && closing.slice(opening.index + opening[0].length, -3);
  return json && !/^[ \t]*```/m.test(json) ? json : null;
}

/** `echoes` is given in a rule's run, whose receipt may stand anywhere. A verdict must still end its message. */
export function readReceipt(message: string, echoes?: Echoes, mustClose = !echoes): Heard {
  const own = echoes ? lastReceipt(message, echoes) : closingReceipt(message);
  const json = mustClose && echoes && own?.trim() !== closingReceipt(message.replaceAll("\r", ""))?.trim() ? null : own;
  if (!json) return { signals: [], faults: [] };
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), echoes ? JobReceipt : Receipt), json);
  if (!parsed.success) return { signals: [], faults: [`Your receipt was not used: ${describe(parsed.issues)}`] };
  const { emit, ask, notice, later, resolve, events } = parsed.output;
  const signals: Signal[] = [
    ...emit.map((item) => ({ type: "emit" as const, ...item })),
    ...ask.map((item) => ({ type: "ask" as const, ...item })),
    ...notice.map((item) => ({ type: "notice" as const, ...item })),
    ...resolve.map((item) => ({ type: "resolve" as const, ...item })),
    ...events.map((event) => ({ type: "event" as const, event })),
    ...later.map((item) => ({
      type: "later" as const,
      ...("at" in item ? item : { key: item.key, at: null, about: "" }),
    })),
  ];
  return { signals, faults: [] };
}

const describe = ([issue]: [v.BaseIssue<unknown>, ...v.BaseIssue<unknown>[]]) => clip(issueWords(issue), 300);

const Checkup = v.object({
  verdict: v.pipe(v.string(), v.trim(), v.toLowerCase(), v.picklist(["continue", "redirect", "exit", "takeover"])),
  confidence: v.optional(v.pipe(v.union([v.number(), v.string()]), v.transform(Number), v.finite()), 1),
  ...{
    reasoning: v.nullish(text(2_000)),
    redirect_prompt: v.nullish(text(4_000)),
    takeover_output: v.nullish(text(4_000)),
  },
});

export function readCheckup(message: string): CheckupVerdict | undefined {
  const parsed = v.safeParse(Checkup, closingObject(message));
  if (!parsed.success) return undefined;
  const { verdict, confidence, reasoning, redirect_prompt, takeover_output } = parsed.output;
  const own = { redirect: redirect_prompt, takeover: takeover_output, continue: null, exit: null }[verdict];
  return { verdict, confidence, text: own || reasoning || "" };
}
