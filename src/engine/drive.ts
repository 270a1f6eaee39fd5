import type { Effect } from "../core/decide.js";
import type { Ending } from "../core/events.js";
import { STOPPED_ON_REQUEST } from "../core/limits.js";
import type { RunState } from "../core/state.js";
import { isWorthAVigil, keepAwake } from "../host/awake.js";
import { explained } from "../host/errors.js";
import { perform } from "./effects.js";
import { announce } from "./hooks.js";
import { type Run, STOP_REQUESTED } from "./run.js";
import { recordOrOwe } from "./unrecorded.js";

/** How soon a `stop` from another process is noticed. */
const POLL_MS = 100;

/** Whether the next effect is another machine's to perform. */
export type HandsOver = (effect: Effect, state: RunState) => Promise<boolean> | boolean;

/** Decides, acts and records until the run ends, parks or is handed over. Aborting `signal` stops it in good order. */
export async function drive(run: Run, signal?: AbortSignal, handsOver?: HandsOver): Promise<void> {
  const stop = () => run.inBackground(run.record({ type: "stop.requested" }));
  const poll = run.poll(POLL_MS, () => run.refresh());
  const children = new Map<string, Promise<void>>();
  signal?.addEventListener("abort", stop);
  try {
    if (signal?.aborted) await run.record({ type: "stop.requested" });
    await playOut(run, children, handsOver);
  } catch (error) {
    run.inBackground(Promise.reject(error));
    await Promise.allSettled([...children.values(), recordOrOwe(run)]);
    // A child's fault is its parent's, and both go on from where they were when resumed.
    if (run.env.AUTOLOOP_DEBUG || run.parts.parent) throw error;
    const ending: Ending =
      error === STOP_REQUESTED
        ? STOPPED_ON_REQUEST
        : { outcome: "failed", stopReason: "error", detail: explained(error) };
    await run.record({ type: "run.ended", ending, changes: null }).catch(() => Promise.reject(error));
  } finally {
    clearInterval(poll);
    if (!handsOver) run.parts.queue.leave(run.id);
    signal?.removeEventListener("abort", stop);
    await run.cleanUp.disposeAsync();
  }
  if (run.state.ending) await announce(run);
}

/** A machine that dozes off during a wait would sleep through its end. Only a person's answer wakes it anyway. */
const needsMachine = (effect: Effect) =>
  effect.type === "sleep" ? effect.reason !== "answer" && isWorthAVigil(effect.until) : effect.type !== "awaitAnswer";

/** Children run side by side, and any event may call for another. Every other effect runs alone. */
async function playOut(run: Run, children: Map<string, Promise<void>>, handsOver?: HandsOver): Promise<void> {
  for (;;) {
    if (run.signal.aborted && run.signal.reason !== STOP_REQUESTED) throw run.signal.reason;
    const { changed } = run;
    const effects = run.next();
    const [first] = effects;
    if (first && children.size === 0 && handsOver && (await handsOver(first, run.state))) return;
    if (first?.type === "spawn") {
      for (const effect of effects) {
        if (effect.type !== "spawn" || children.has(effect.key)) continue;
        const child = perform(run, effect).finally(() => children.delete(effect.key));
        run.inBackground(child);
        children.set(effect.key, child);
      }
      await Promise.race([changed, ...children.values()]);
    } else if (first && first.type !== "end") {
      using _awake = needsMachine(first) ? keepAwake(run.env) : null;
      await perform(run, first);
    } else if (children.size > 0) await Promise.all(children.values());
    else if (first) await perform(run, first);
    else return;
  }
}
