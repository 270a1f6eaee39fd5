/** Going on with the foreground runs that are due. */
import { sleepUntil } from "../../host/clock.js";
import { explain } from "../../host/errors.js";
import { alert } from "../notices.js";
import { dueRuns } from "../sleepers.js";
import type { Dispatch } from "./dispatch.js";

const AFTER_BUSY_MS = 15_000;

export function waker(hub: Dispatch): (now: number) => Promise<void> {
  const { journal, wakeRun, showCards, signal, log } = hub.options;
  /** Those that the hub is driving, or that it could not move on from this event. */
  const woken = new Map<string, number | "driving">();

  async function wake(runId: string, seq: number) {
    let isBusy = false;
    woken.set(runId, "driving");
    await showCards();
    log(`Going on with run ${runId}.`);
    try {
      await wakeRun(runId, signal);
    } catch (error) {
      const { code, message, next } = explain(error);
      isBusy = code === "run_busy" || code === "checkout_busy";
      if (isBusy) return await sleepUntil(Date.now() + AFTER_BUSY_MS, signal);
      const text = `${message} ${next}\n\n\`autoloop resume ${runId}\` goes on with it.`;
      await hub.commit((step) => alert(step, { key: `run:${runId}`, title: `Run ${runId} could not be woken`, text }));
    } finally {
      if (isBusy) woken.delete(runId);
      else woken.set(runId, seq);
      hub.poke();
    }
  }

  return async (now) => {
    const due = await dueRuns(journal, now);
    for (const [runId, mark] of woken) if (mark !== "driving" && !due.has(runId)) woken.delete(runId);
    for (const [runId, seq] of due) {
      const earlier = woken.get(runId);
      if (earlier !== "driving" && earlier !== seq && !signal.aborted) hub.track(wake(runId, seq));
    }
  };
}
