import { createInterface } from "node:readline";
import { setFlagsFromString } from "node:v8";
import type { WatchOptions } from "../api/options.js";
import { type Answer, answer } from "../api/run.js";
import type { Card } from "../api/status.js";
import type { RunSummary } from "../api/summary.js";
import type { Outcome } from "../core/events.js";
import { closingLines } from "./closing.js";
import { liveView } from "./live.js";
import { painterFor, report, write } from "./output.js";
import type { Flags } from "./table.js";
import { cardLines } from "./words.js";

const EXIT_CODES: Record<Outcome, number> = {
  verified: 0,
  unverified: 0,
  failed: 2,
  needs_review: 3,
  stopped: 3,
  waiting: 4,
};
const INTERRUPTED = 130;
const BELL = "\x07";

/** Shows a run while `start` drives it, asks its questions if there is a terminal, and returns the exit code. */
export async function inForeground(flags: Flags, start: (watch: WatchOptions) => Promise<RunSummary>): Promise<number> {
  // Every spawn copies this process's page tables, so a small heap makes for quick rounds.
  setFlagsFromString("--semi-space-growth-factor=1");
  const screen = flags.json ? process.stderr : process.stdout;
  const controller = new AbortController();
  const { signal } = controller;
  let pressedAt = 0;
  process.on("SIGINT", () => {
    // A second Ctrl+C leaves at once, and the watchdog ends the children. npm repeats the first within a moment.
    if (pressedAt && Date.now() - pressedAt > 500) process.exit(INTERRUPTED);
    pressedAt ||= Date.now();
    controller.abort();
  });
  for (const name of ["SIGTERM", "SIGHUP"]) process.on(name, () => controller.abort());

  const watched = async (drive: typeof start) => {
    const view = liveView(screen);
    const summary = await drive({ signal, onEvent: view.onEvent }).finally(view.close);
    if (screen.isTTY && summary.outcome === "waiting") write(screen, BELL);
    return summary;
  };
  let summary = await watched(start);
  while (summary.stopReason === "question" && process.stdin.isTTY && screen.isTTY && !signal.aborted) {
    const [card] = summary.questions;
    const reply = card && (await askHere(card, screen, signal));
    if (!card || !reply) break;
    summary = await watched((watch) => answer(card.id, reply, watch));
  }

  report(summary, flags, closingLines);
  if (summary.outcome === "failed" && (flags.json || !screen.isTTY)) {
    write(process.stderr, `autoloop: ${painterFor(process.stderr)("plain", summary.detail)}\n`);
  }
  return pressedAt && summary.stopReason === "interrupted" ? INTERRUPTED : EXIT_CODES[summary.outcome];
}

/** Null leaves the run parked. A stray Enter answers nothing. */
async function askHere(card: Card, screen: NodeJS.WriteStream, signal: AbortSignal): Promise<Answer | null> {
  write(screen, `\n${cardLines(card, painterFor(screen)).join("\n")}\n`);
  const prompt = `${card.options.length > 0 ? "A number or your own words" : "Your answer"} (Ctrl+C to answer later): `;
  const terminal = createInterface({ input: process.stdin, output: screen, prompt, signal });
  try {
    terminal.prompt();
    for await (const line of terminal) {
      const text = line.trim();
      const option = /^\d+$/.test(text) && card.options.length > 0 ? Number(text) : null;
      if (option === null ? text !== "" : card.options[option - 1]) return option === null ? { text } : { option };
      terminal.prompt();
    }
    return null;
  } finally {
    terminal.close();
    write(screen, "\n");
  }
}
