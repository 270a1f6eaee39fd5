/** The engine's side: what an agent said in a round, from its outbox and from the receipt that closes its message. */
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { admit } from "../../core/admission.js";
import type { Ending } from "../../core/events.js";
import { clip } from "../../core/format.js";
import { isNote, withNotes } from "../../core/notebook.js";
import type { Signal } from "../../core/round.js";
import { privateDir } from "../../host/home.js";
import { runHooks } from "../hooks.js";
import type { Run } from "../run.js";
import type { Echoes } from "./job-receipt.js";
import { isSignalOf, type RoundContext } from "./outbox.js";
import { type Heard, LONGEST_PAYLOAD_CHARS, readReceipt, readSignal } from "./receipt.js";

const MOST_SIGNALS = 50;
const MOST_OF_A_JOB = 300;
const LARGEST_SIGNAL_BYTES = 2 ** 20;

/** The signals that stand, once the emit hooks and the role's rules have had their say. */
export async function collectSignals(
  run: Run,
  context: RoundContext,
  closingWords: string,
  echoes?: Echoes,
): Promise<Heard & { halt?: Ending }> {
  const [sent, receipt] = [emptyOutbox(context), readReceipt(closingWords, echoes, !echoes || !context.canAsk)];
  const all = [...sent.signals, ...receipt.signals];
  // An agent may say the same thing both ways; the later mention gives its place.
  const latest = new Map(all.filter((signal) => !isNote(signal)).map((signal) => [JSON.stringify(signal), signal]));
  const kept = new Set(
    all
      .filter((signal) => latest.get(JSON.stringify(signal)) === signal)
      .slice(echoes ? -MOST_OF_A_JOB : -MOST_SIGNALS),
  );
  const heard: Heard & { halt?: Ending } = { signals: [], faults: [...sent.faults, ...receipt.faults] };
  let { notebook } = context;
  for (const signal of all) {
    if (isNote(signal)) notebook = withNotes(notebook, [signal], 0);
    else if (!kept.has(signal)) continue;

    if (signal.type === "emit") {
      const { halt, signals } = await admitted(run, { ...context, notebook }, signal);
      heard.halt ??= halt;
      // Outside a preset nothing routes by a refusal, and the round is simply no claim.
      if (context.preset || signals[0]?.type !== "refused") heard.signals.push(...signals);
      else heard.faults.push(signals[0].reason);
    } else if (context.canAsk || (signal.type !== "ask" && signal.type !== "later")) heard.signals.push(signal);
    else heard.faults.push(`The ${context.role} cannot ask or wait.`);
  }
  return { ...heard, faults: heard.faults.slice(0, 5) };
}

async function admitted(
  run: Run,
  context: RoundContext,
  given: Signal & { type: "emit" },
): Promise<{ signals: Signal[]; halt?: Ending }> {
  if (!context.preset) return { signals: admit(given, context, context.notebook) };
  const { subject: emit, halt } = await runHooks(run, "pre_emit", given);
  if (halt) {
    const signals: Signal[] = [{ type: "refused", topic: emit.topic, reason: halt.detail }];
    return { signals, halt: halt.stopReason === "suspended" ? halt : undefined };
  }
  const signals = admit({ ...emit, payload: clip(emit.payload, LONGEST_PAYLOAD_CHARS) }, context, context.notebook);
  return { signals, halt: signals[0]?.type === "emit" ? (await runHooks(run, "post_emit", emit)).halt : undefined };
}

/** Files of earlier rounds, such as one that a crash cut short, are removed unread. */
export function emptyOutbox(context: RoundContext): Heard {
  const { outbox } = context;
  const heard: Heard = { signals: [], faults: [] };
  for (const name of readdirSync(privateDir(outbox)).sort()) {
    const file = join(outbox, name);
    if (isSignalOf(context, name)) {
      const stats = statSync(file);
      const json = stats.isFile() && stats.size <= LARGEST_SIGNAL_BYTES ? readFileSync(file, "utf8") : "";
      const { signals, faults } = readSignal(json);
      heard.signals.push(...signals);
      heard.faults.push(...faults);
    }
    rmSync(file, { force: true, recursive: true });
  }
  return heard;
}
