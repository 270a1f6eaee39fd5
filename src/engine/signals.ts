/** The engine's side: what an agent said in a round, from its outbox and from the receipt that closes its message. */
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { clip } from "../core/format.js";
import type { Signal } from "../core/round.js";
import { privateDir } from "../host/home.js";
import { objection, type RoundContext } from "./outbox.js";

const MOST_SIGNALS = 50;
const LARGEST_SIGNAL_BYTES = 2 ** 20;

const text = (most: number) =>
  v.pipe(
    v.string(),
    v.transform((value) => clip(value, most)),
  );
const title = v.pipe(text(1_000), v.nonEmpty());
const body = v.optional(text(4_000), "");
const emit = { topic: title, payload: v.optional(text(6_000), "") };
const ask = { title, text: body, options: v.optional(v.pipe(v.array(title), v.maxLength(10)), []) };
const notice = { title, text: body };

const OutboxSignal = v.variant("type", [
  v.object({ type: v.literal("emit"), ...emit }),
  v.object({ type: v.literal("ask"), ...ask }),
]);

const time = v.pipe(v.string(), v.isoTimestamp(), v.transform(Date.parse), v.finite());
const list = <T extends v.GenericSchema>(item: T) => v.optional(v.array(item), []);
const forHubOnly = v.optional(v.pipe(v.array(v.unknown()), v.maxLength(0, "this run has no use for it")));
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

type Heard = { signals: Signal[]; faults: string[] };

export function collectSignals(context: RoundContext, closingWords: string): Heard {
  const [sent, receipt] = [emptyOutbox(context), readReceipt(closingWords)];
  // An agent may say the same thing both ways; the later mention gives its place.
  const distinct = new Map(
    [...sent.signals, ...receipt.signals].reverse().map((signal) => [JSON.stringify(signal), signal]),
  );
  const signals = [...distinct.values()].reverse().slice(-MOST_SIGNALS);
  return {
    signals: signals.filter((signal) => objection(signal, context) === null),
    faults: [...sent.faults, ...receipt.faults, ...signals.flatMap((signal) => objection(signal, context) ?? [])].slice(
      0,
      5,
    ),
  };
}

/** Files of earlier rounds, such as one that a crash cut short, are removed unread. */
function emptyOutbox({ outbox, call }: RoundContext): Heard {
  const heard: Heard = { signals: [], faults: [] };
  for (const name of readdirSync(privateDir(outbox)).sort()) {
    const file = join(outbox, name);
    if (name.startsWith(`${call}.`) && name.endsWith(".signal")) {
      const stats = statSync(file);
      const json = stats.isFile() && stats.size <= LARGEST_SIGNAL_BYTES ? readFileSync(file, "utf8") : "";
      const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), OutboxSignal), json);
      if (parsed.success) heard.signals.push(parsed.output);
      else heard.faults.push(`A signal could not be read: ${describe(parsed.issues)}`);
    }
    rmSync(file, { force: true, recursive: true });
  }
  return heard;
}

/** Only a receipt that ends the message counts: one further up may be an echo of the prompt or of a file. */
export function readReceipt(message: string): Heard {
  const closing = message.trimEnd();
  const opening = closing.endsWith("```") && [...closing.matchAll(/^[ \t]*```(?:agent-)?autoloop[ \t]*\r?$/gm)].at(-1);
  const json = opening && closing.slice(opening.index + opening[0].length, -3);
  if (!json || /^[ \t]*```/m.test(json)) return { signals: [], faults: [] };
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), Receipt), json);
  if (!parsed.success) return { signals: [], faults: [`Your receipt was not used: ${describe(parsed.issues)}`] };
  const { emit, ask, notice, later } = parsed.output;
  const signals: Signal[] = [
    ...emit.map((item) => ({ type: "emit" as const, ...item })),
    ...ask.map((item) => ({ type: "ask" as const, ...item })),
    ...notice.map((item) => ({ type: "notice" as const, ...item })),
    ...later.map((item) => ({
      type: "later" as const,
      ...("at" in item ? item : { key: item.key, at: null, about: "" }),
    })),
  ];
  return { signals, faults: [] };
}

const describe = ([issue]: [v.BaseIssue<unknown>, ...v.BaseIssue<unknown>[]]) =>
  clip([v.getDotPath(issue), issue.message].filter(Boolean).join(": "), 300);
