/** What an agent has spent in a round whose end cannot be recorded, as when its run has been taken over. */
import { addUsage, NO_USAGE, type Usage, usageSince } from "../core/round.js";
import { asBilled } from "../core/rounds.js";
import type { Run } from "./run.js";

const reports = new WeakMap<Run, { call: number; usage: Usage }>();

/** By run. */
const owed = new Map<string, Usage>();

export const noteReport = (run: Run, call: number, usage: Usage) => void reports.set(run, { call, usage });

/** For a run whose driver has failed. What the run's own record no longer takes is owed. */
export async function recordOrOwe(run: Run): Promise<void> {
  const [{ open }, report] = [run.state, reports.get(run)];
  if (!open || open.call !== report?.call) return;
  const more = usageSince(open.usage, asBilled(run.state, report.usage));
  if ((more.costUsd ?? 0) <= 0) return;
  await run
    .record({ type: "round.spent", usage: report.usage })
    .catch(() => owed.set(run.id, addUsage(owed.get(run.id) ?? NO_USAGE, more)));
}

/** What a run and its children owe, once, for the caller to book elsewhere. */
export function takeOwed(runId: string): Usage | null {
  const ids = [...owed.keys()].filter((id) => `${id}.`.startsWith(`${runId}.`));
  const total = ids.reduce((sum, id) => addUsage(sum, owed.get(id) ?? NO_USAGE), NO_USAGE);
  for (const id of ids) owed.delete(id);
  return ids.length > 0 ? total : null;
}
