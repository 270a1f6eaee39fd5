/** What a run's record comes to, in the dispatcher's terms. It is the same after a crash as before. */
import assert from "node:assert";
import { growth } from "../../agents/prices.js";
import type { Ending } from "../../core/events.js";
import { agentsIn, isSubscription } from "../../core/failover.js";
import { type JobSpec, NO_RECEIPT, type Receipt } from "../../core/job.js";
import { estimate, type Signal, type Usage } from "../../core/round.js";
import { isSuccess, type RunState } from "../../core/state.js";
import { replyFile } from "../../host/home.js";
import type { JobResult } from "../../hub/job.js";
import type { Journal } from "../../journal/journal.js";
import { summarize } from "../runs/summary.js";

const failed = (failure: (JobResult & { outcome: "failed" })["failure"], retryAt: number | null = null) =>
  ({ outcome: "failed", failure, retryAt }) as const;

function verdictOn({ outcome, stopReason, wakeAt }: Ending, { handover, setback }: RunState) {
  if (isSuccess({ outcome })) return { outcome: handover?.outcome === "nothing" ? "nothing" : "done" } as const;
  switch (stopReason) {
    case "interrupted":
      return { outcome: "cancelled" } as const;
    case "question":
    case "timer":
      return { outcome: "parked", wakeAt: wakeAt ?? null } as const;
    case "usage_limit":
      return failed("limit", wakeAt);
    case "auth_failed":
    case "quota_exhausted":
      return failed("login");
    case "backend_failed":
      return failed(setback?.end.kind === "refused" ? "lasting" : "passing");
    case "transient_error":
    case "reported_failure":
    case "error":
      return failed("passing");
    default:
      return failed("lasting");
  }
}

export async function resultOf(journal: Journal, runId: string, state: RunState): Promise<JobResult> {
  const { spec, ending, handover } = state;
  assert(ending && spec.job);
  const result = {
    ...{ runId, ending, ...verdictOn(ending, state), text: ending.detail },
    usage: usageSince(spec.job.told.usage, state.usage),
    costIsEstimate: [spec.agent, ...(spec.lineup ? agentsIn(spec.lineup) : [])].every(isSubscription),
    branch: state.landed ? null : spec.gitBranch,
  };
  if (spec.job.plain) {
    const { notice, ...rest } = handover?.receipt ?? NO_RECEIPT;
    const receipt = isSuccess(ending) ? { ...rest, notice } : { ...NO_RECEIPT, notice };
    if (ending.stopReason !== "bad_receipt") return { ...result, session: state.session, receipt };
    const saved = `The work was not repeated. Its last message is in ${replyFile(journal.home, runId)}`;
    return { ...result, session: state.session, receipt, text: `${ending.detail} ${saved}` };
  }
  const receipt = receiptOf(await signalsOf(journal, runId, spec.job));
  const known = { run: runId, checkout: spec.checkout, branch: result.branch, base: spec.worktree?.target };
  const fields = Object.fromEntries(Object.entries(known).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  const needsPerson = result.outcome === "failed" && result.failure === "lasting";
  const steps = needsPerson ? (await summarize(journal.database, runId, state)).next : [];
  const text = [ending.detail, ...steps.map(({ command, why }) => `\`${command}\`: ${why}.`)].join("\n");
  return { ...result, text, session: null, receipt, fields };
}

function usageSince(before: Usage, now: Usage): Usage | null {
  const usage = { ...growth(before, now), costUsd: now.costUsd && now.costUsd - (before.costUsd ?? 0) };
  if (usage.costUsd === null && !Object.values(usage).some(Boolean)) return null;
  return { ...usage, ...estimate((now.estimatedUsd ?? 0) - (before.estimatedUsd ?? 0)) };
}

/** Of the run and its children. */
async function signalsOf({ database }: Journal, runId: string, { told }: JobSpec): Promise<Signal[]> {
  const rows = await database
    .selectFrom("events")
    .select("data")
    .where("run_id", ">=", runId)
    .where("run_id", "<", `${runId}/`)
    .where("type", "=", "round.ended")
    .where("at", ">=", told.at)
    .orderBy("at")
    .execute();
  return rows.flatMap(({ data }) => JSON.parse(data).signals);
}

const receiptOf = (signals: Signal[]): Receipt => ({
  ...NO_RECEIPT,
  notice: signals
    .filter((signal) => signal.type === "notice")
    .map(({ title, text, key = null, fyi = false }) => ({ title, text, key, fyi })),
  resolve: signals.filter((signal) => signal.type === "resolve").map(({ card, reason }) => ({ card, reason })),
  events: signals.flatMap((signal) => (signal.type === "event" ? [signal.event] : [])),
});
