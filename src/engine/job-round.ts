/** The round of a plain rule's job. What its agent asks for is handed to the hub, and does not park the run. */
import { writeFileSync } from "node:fs";
import { adapterOf } from "../agents/table.js";
import { oneLine } from "../core/format.js";
import { type Ask, type Handover, type JobSpec, NO_RECEIPT, type Receipt } from "../core/job.js";
import { isNote } from "../core/notebook.js";
import { closingQuestion } from "../core/questions.js";
import type { Question, Signal } from "../core/round.js";
import { loopOf } from "../core/spec.js";
import { replyFile } from "../host/home.js";
import { callAgent, type RoundEffect } from "./call.js";
import * as notebook from "./memory/notebook.js";
import { bullets, paragraphs } from "./prompts/parts.js";
import { contextOf, eventTextsOf } from "./round-context.js";
import type { Run } from "./run.js";
import { emptyOutbox } from "./signals/collect.js";
import { readLastMessage } from "./signals/job-receipt.js";

const repairPrompt = (faults: string[]) =>
  paragraphs([
    "The receipt in your last message could not be read, so none of it has been used:",
    bullets(faults),
    "Do no more work. Write that message again, with the same first line and a corrected block fenced agent-autoloop.",
  ]);

export async function playJobRound(run: Run, effect: RoundEffect, job: JobSpec): Promise<void> {
  const { spec, handover: earlier } = run.state;
  const { call } = effect;
  const role = loopOf(spec.workflow).worker;
  await run.record({ type: "round.started", ...call });
  const context = contextOf(run, call, role, "");
  const echoes = { prompt: job.prompt, eventTexts: eventTextsOf(job) };
  const prompt = earlier ? repairPrompt(earlier.faults) : job.prompt;
  const { report, closingWords, questions } = await callAgent(run, effect, role, context, prompt);

  const sent = emptyOutbox(context);
  await notebook.afterRound(run, sent.signals.filter(isNote));
  let handover: Handover | undefined;
  if (report.end.kind === "completed") {
    const { prose, hasBlock, ...read } = readLastMessage(closingWords, echoes);
    const faults = [...sent.faults, ...(earlier && !hasBlock ? earlier.faults : read.faults)];
    const receipt = joined([earlier?.receipt, sentAs(sent.signals), faults.length === 0 ? read.receipt : undefined]);
    // A script's output is no conversation, and a model that says it has finished, or hands in a receipt, means it.
    const mayBeAsking = adapterOf(spec.agent.name).can.resume && !hasBlock && read.outcome === "done";
    const unanswered = questions.length > 0 ? questions : mayBeAsking ? [closingQuestion(prose) ?? []].flat() : [];
    if (receipt.ask.length === 0) receipt.ask = unanswered.map(askOf);
    const isMute = closingWords === "" && Object.values(receipt).every((items) => items.length === 0) && !earlier;
    handover = {
      ...(isMute ? { outcome: "failed", text: "The agent ended without a word." } : read),
      ...{ receipt, faults, repairs: earlier ? earlier.repairs + 1 : 0 },
    };
    if (faults.length > 0 && !earlier) writeFileSync(replyFile(run.home, run.id), closingWords, { mode: 0o600 });
  }
  const settled = job.plain?.isWatched ? await run.workspace.settle() : { tree: "", undone: [] };
  await run.record({ type: "round.ended", call: call.call, report, ...settled, signals: [], faults: [], handover });
}

const askOf = ({ title, text, options }: Question): Ask => ({
  ...{ title: oneLine(title, 200), text, options, about: "", key: null },
  ...{ recommend: null, deadline: null, default: null, remindMs: null },
});

const sentAs = (signals: Signal[]): Receipt => ({
  ...NO_RECEIPT,
  ask: signals.filter((signal) => signal.type === "ask").map(askOf),
  events: signals.flatMap((signal) => (signal.type === "event" ? [signal.event] : [])),
});

/** A question that was put both ways is put once, in its fuller form. */
function joined(parts: (Receipt | undefined)[]): Receipt {
  const all = <Key extends keyof Receipt>(key: Key) => parts.flatMap<Receipt[Key][number]>((part) => part?.[key] ?? []);
  const asks = all("ask");
  const isRepeated = (ask: Ask, at: number) =>
    !parts.at(-1)?.ask.includes(ask) && asks.slice(at + 1).some(({ title }) => title === ask.title);
  return {
    ask: asks.filter((ask, at) => !isRepeated(ask, at)),
    ...{ notice: all("notice"), resolve: all("resolve"), later: all("later"), events: all("events") },
  };
}
