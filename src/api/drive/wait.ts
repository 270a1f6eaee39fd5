/** A bounded wait on a run that another process drives. */

import { topRunOf } from "../../core/graph-state.js";
import { pause } from "../../host/clock.js";
import { type RunChoice, withRun } from "../runs/scope.js";
import { type LoopListing, loopListing, openCards, runRow } from "../runs/status.js";
import { isDriven } from "./steer.js";

const LOOK_EVERY_MS = 100;

export type WaitOptions = RunChoice & {
  timeoutMs: number;
  signal?: AbortSignal;
  onLook?(run: LoopListing): void;
};

/** Resolves once nobody drives the run, it asks something new, or the time is up. The run is left as it is. */
export const waitForRun = ({ timeoutMs, signal, onLook, ...choice }: WaitOptions): Promise<LoopListing> =>
  withRun(choice, async (journal, id) => {
    const { database } = journal;
    const runId = topRunOf(id);
    const lastCard = async () => (await openCards(database, runId)).at(-1)?.id ?? 0;
    const known = await lastCard();
    for (const deadline = Date.now() + timeoutMs; ; await pause(LOOK_EVERY_MS)) {
      // A driver that has ended the run still holds the checkout while it tidies up.
      const isHeld = await isDriven(journal, runId);
      const row = await runRow(database, runId);
      const run = await loopListing(journal, row);
      onLook?.(run);
      // A lone loop is about to park on its question, and then is ready for the answer.
      const asksAtWork = !run.outcome && (run.state === "sleeping" || run.preset === "plan");
      if (!isHeld || signal?.aborted || Date.now() >= deadline || (asksAtWork && (await lastCard()) > known))
        return run;
    }
  });
