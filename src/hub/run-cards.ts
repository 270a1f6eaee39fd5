/** Cards that an engine run waits on. */
import { lineageOf } from "../core/spec.js";
import { badInput } from "../host/errors.js";
import type { CardRow } from "../journal/hub-tables.js";
import { append, loadRun, type View } from "../journal/log.js";
import type { Database } from "../journal/schema.js";

/** Tells each run above this one that its child can go on. Resolves to the topmost. */
export async function wakeLineage(database: Database, view: View): Promise<View> {
  const child = lineageOf(view.state.spec);
  if (!child) return view;
  const parent = await loadRun(database, child.parentId);
  return wakeLineage(database, await append(database, parent, { type: "child.woken", key: child.key }));
}

/** Gives the run its answer. Resolves to the parked run that can now go on, if there is one. */
export async function answerRun(database: Database, card: CardRow, answer: string): Promise<string | null> {
  const known = await loadRun(database, card.run_id);
  const asker = await append(database, known, { type: "question.answered", key: card.key, answer });
  const top = await wakeLineage(database, asker);
  // A run that a person stopped stays stopped, and one at work reads the answer for itself.
  return top.state.ending?.outcome === "waiting" && asker.state.questions.length === 0 ? top.runId : null;
}

/** Closing the card of a run that still waits would leave it waiting for ever. */
export async function requireEnded(database: Database, { id, run_id }: CardRow): Promise<void> {
  let { runId, state } = await loadRun(database, run_id);
  for (let child = lineageOf(state.spec); child; child = lineageOf(state.spec))
    ({ runId, state } = await loadRun(database, child.parentId));
  if (state.ending && state.ending.outcome !== "waiting") return;
  const next = `Answer it, or run \`autoloop stop ${runId}\` first.`;
  throw badInput("run_waiting", `Run ${runId} is waiting for the answer to card ${id}.`, next);
}
