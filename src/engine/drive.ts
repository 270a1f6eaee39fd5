import { decide } from "../core/decide.js";
import type { Ending } from "../core/events.js";
import { explain } from "../host/errors.js";
import { perform } from "./effects.js";
import { notify } from "./notify.js";
import { type Run, STOP_REQUESTED } from "./run.js";

/** How soon a `stop` from another process is noticed. */
const POLL_MS = 100;

/** Decides, acts and records until the run ends or parks. Aborting `signal` stops it in good order. */
export async function drive(run: Run, signal?: AbortSignal): Promise<void> {
  const stop = () => run.inBackground(run.record({ type: "stop.requested" }));
  const poll = setInterval(() => run.inBackground(run.refresh()), POLL_MS);
  signal?.addEventListener("abort", stop);
  try {
    if (signal?.aborted) await run.record({ type: "stop.requested" });
    for (let effects = decide(run.state); effects.length > 0; effects = decide(run.state)) {
      for (const effect of effects) await perform(run, effect);
      if (run.signal.aborted && run.signal.reason !== STOP_REQUESTED) throw run.signal.reason;
    }
  } catch (error) {
    if (run.env.AUTOLOOP_DEBUG) throw error;
    const { message, next } = explain(error);
    const ending: Ending = { outcome: "failed", stopReason: "error", detail: `${message} ${next}` };
    await run.record({ type: "run.ended", ending, changes: null }).catch(() => Promise.reject(error));
  } finally {
    clearInterval(poll);
    signal?.removeEventListener("abort", stop);
  }
  await notify(run);
}
