/** How a command is asked to end, and the code that it ends with. */
import type { Outcome } from "../core/events.js";

export const EXIT_CODES = {
  verified: 0,
  unverified: 0,
  failed: 2,
  needs_review: 3,
  stopped: 3,
  waiting: 4,
} satisfies Record<Outcome, number>;

export const INTERRUPTED = 130;

/** npm passes on a signal that its whole group has had. */
const ECHO_MS = 500;

/** Hears each signal to stop. One that follows another at once is its echo, and no second request. */
export function onStopSignal(hear: (name: NodeJS.Signals, isEcho: boolean) => void): void {
  let askedAt = 0;
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(name, () => {
      const isEcho = Date.now() - askedAt < ECHO_MS;
      if (!isEcho) askedAt = Date.now();
      hear(name, isEcho);
    });
  }
}

/** Aborts at the first signal to stop. Ctrl+C after that leaves at once, and the watchdog ends the children. */
export function stopRequest(onFirst?: () => void): { signal: AbortSignal; wasCtrlC: boolean } {
  const controller = new AbortController();
  const request = { signal: controller.signal, wasCtrlC: false };
  onStopSignal((name, isEcho) => {
    if (!request.signal.aborted) onFirst?.();
    else if (name === "SIGINT" && !isEcho) process.exit(INTERRUPTED);
    request.wasCtrlC ||= name === "SIGINT";
    controller.abort();
  });
  return request;
}
