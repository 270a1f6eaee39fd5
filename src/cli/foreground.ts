import type { Delivered } from "../api/drive/answer.js";
import type { LoopEvent, WatchOptions } from "../api/drive/options.js";
import { asksWhileAtWork, tellChannels } from "../api/drive/run-news.js";
import type { RunSummary } from "../api/runs/summary.js";
import { keepHeapSmall } from "../host/heap.js";
import { Supervisor } from "../host/supervisor.js";
import { askWhatNext } from "./asking.js";
import { EXIT_CODES, INTERRUPTED, stopRequest } from "./exit.js";
import { painterFor, report, screenFor, warn, write } from "./output.js";
import { closingLines } from "./screens/closing.js";
import { liveView } from "./screens/live.js";
import type { Flags } from "./table.js";

const BELL = "\x07";

/** Has this process's signals stop or suspend a run. */
export function interruptible(): { signal: AbortSignal; exitCodeOf(summary: RunSummary): number } {
  const request = stopRequest();
  process.on("SIGTSTP", () => {
    // An agent that ran on unwatched would be held to no limit.
    Supervisor.signalAll("SIGSTOP");
    process.kill(process.pid, "SIGSTOP");
  });
  process.on("SIGCONT", () => Supervisor.signalAll("SIGCONT"));
  const exitCodeOf = ({ outcome, stopReason }: RunSummary) =>
    request.wasCtrlC && stopReason === "interrupted" ? INTERRUPTED : EXIT_CODES[outcome];
  return { signal: request.signal, exitCodeOf };
}

/** Shows a run while `start` drives it, asks its questions if there is a terminal, and returns the exit code. */
export async function inForeground(
  flags: Flags,
  start: (watch: WatchOptions) => Promise<RunSummary | Delivered>,
  alsoTell?: WatchOptions["onEvent"],
): Promise<number> {
  keepHeapSmall();
  const screen = screenFor(flags);
  const { signal, exitCodeOf } = interruptible();

  let telling = Promise.resolve();
  const tell = (ended?: RunSummary) => {
    telling = telling.then(async () => {
      const warnings = await tellChannels(process.env, ended);
      for (const warning of warnings) warn(warning);
    });
  };
  const watched = async (drive: typeof start) => {
    const view = liveView(screen, flags);
    const onEvent = (event: LoopEvent) => {
      view.onEvent(event);
      alsoTell?.(event);
      if (asksWhileAtWork(event)) tell();
    };
    const summary = await drive({ signal, onEvent }).finally(view.close);
    if (screen.isTTY && summary.outcome === "waiting") write(screen, BELL);
    if (summary.outcome !== null) tell(summary);
    return summary;
  };
  let summary = await watched(start);
  while (summary.outcome === "waiting" || summary.outcome === "needs_review" || summary.outcome === "stopped") {
    const goOn = process.stdin.isTTY && screen.isTTY && !signal.aborted && (await askWhatNext(summary, screen, signal));
    if (!goOn) break;
    summary = await watched(goOn);
  }
  await telling;
  if (summary.outcome === null) {
    return report(summary, flags, ({ runId }) => [`Run ${runId} is still going, and takes it from here.`]) ?? 0;
  }

  report(summary, flags, closingLines);
  if (summary.outcome === "failed" && (flags.json || !screen.isTTY)) {
    write(process.stderr, `autoloop: ${painterFor(process.stderr)("plain", summary.detail)}\n`);
  }
  return exitCodeOf(summary);
}
