/** Asking the person at the terminal. */
import { createInterface } from "node:readline";
import { type Answer, answer } from "../api/drive/answer.js";
import type { WatchOptions } from "../api/drive/options.js";
import { resume } from "../api/drive/resume.js";
import type { Card } from "../api/runs/status.js";
import type { RunSummary } from "../api/runs/summary.js";
import { painterFor, write } from "./output.js";
import { outlineLines } from "./screens/outline.js";
import { cardLines } from "./screens/words.js";

type Screen = NodeJS.WriteStream;

/** What goes on with a parked run, or null to leave it parked. */
export async function askWhatNext(
  { runId, stopReason, questions: [card], plan }: RunSummary,
  screen: Screen,
  signal: AbortSignal,
) {
  const paint = painterFor(screen);
  if (stopReason === "plan_drafted" && plan) {
    const { outlinePlan } = await import("../api/plans/outline.js");
    write(screen, `\n${outlineLines(await outlinePlan(plan.file), paint).join("\n")}\n\n`);
    const yesOrNo = (text: string) => (/^y(es)?$/i.test(text) ? true : /^no?$/i.test(text) ? false : undefined);
    const approved = await askUntil("Build it? You can edit the file first. (y/n): ", yesOrNo, screen, signal);
    return approved ? (watch: WatchOptions) => resume(runId, watch) : null;
  }
  if (!card || stopReason === "interrupted") return null;
  const reply = await askCard(card, screen, signal);
  return reply ? (watch: WatchOptions) => answer(card.id, reply, watch) : null;
}

export function askCard(card: Omit<Card, "runId">, screen: Screen, signal?: AbortSignal): Promise<Answer | undefined> {
  write(screen, `\n${cardLines(card, painterFor(screen)).join("\n")}\n`);
  const prompt = `${card.options.length > 0 ? "A number or your own words" : "Your answer"} (Ctrl+C to answer later): `;
  return askUntil(prompt, (text) => readAnswer(text, card.options), screen, signal);
}

/** A stray Enter answers nothing, and nor does a lone digit that is no option. */
function readAnswer(text: string, options: string[]): Answer | undefined {
  if (/^\d+$/.test(text) && options[Number(text) - 1]) return { option: Number(text) };
  return text === "" || (/^\d$/.test(text) && options.length > 0 && !options.includes(text)) ? undefined : { text };
}

/** Asks until `read` makes something of a line. Undefined after Ctrl+C or Ctrl+D. */
export async function askUntil<T>(
  prompt: string,
  read: (text: string) => T | undefined,
  screen: Screen,
  signal?: AbortSignal,
) {
  const terminal = createInterface({ input: process.stdin, output: screen, prompt, signal });
  try {
    terminal.prompt();
    for await (const line of terminal) {
      const value = read(line.trim());
      if (value !== undefined) return value;
      terminal.prompt();
    }
    return undefined;
  } finally {
    terminal.close();
    write(screen, "\n");
  }
}
