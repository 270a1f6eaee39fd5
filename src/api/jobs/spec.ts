/** The part of a run's spec that a job decides. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { isSubscription } from "../../core/failover.js";
import type { JobSpec } from "../../core/job.js";
import { DEFAULT_LIMITS } from "../../core/limits.js";
import { NO_USAGE } from "../../core/round.js";
import type { RunSpec, Site } from "../../core/spec.js";
import { type RunState, totalUsage } from "../../core/state.js";
import { privateDir, runDir } from "../../host/home.js";
import type { Job, Posting } from "../../hub/job.js";
import { plainPrompt, workNote } from "./prompt.js";

const PARKINGS = ["question", "timer"];

/** Whichever machine does them, a rule's jobs share the memory of the hub's clone. */
const siteOf = ({ machine, worker, folder }: Posting, { site, checkout }: RunSpec): Site => ({
  ...{ machine, worker, project: site?.project ?? null },
  origin: folder?.root ?? checkout,
});

/** Writes the context file too. `known` is the run's state, when the job goes on with one. */
export function specForJob(
  job: Job,
  spec: RunSpec,
  { home, runId, known }: { home: string; runId: string; known?: RunState },
  plain: JobSpec["plain"] = null,
): RunSpec {
  const { rule, context, budgetUsd, posting } = job;
  const contextFile = join(privateDir(join(runDir(home, runId), "job")), "context.json");
  writeFileSync(contextFile, `${JSON.stringify(context, null, 2)}\n`, { mode: 0o600 });

  const before = known?.spec.job;
  const usage = known ? totalUsage(known) : NO_USAGE;
  // A run that began on a subscription has no cap, and may go on with an agent that is metered.
  const isNowMetered = known && isSubscription(known.spec.agent) && !isSubscription(spec.agent);
  const usualUsd = before
    ? (before.capUsd ?? (isNowMetered ? DEFAULT_LIMITS.maxCostUsd : null))
    : spec.limits.maxCostUsd;
  const capUsd = rule.budget.isDefault.jobUsd ? usualUsd : rule.budget.jobUsd;
  const caps = [capUsd, budgetUsd === null ? null : budgetUsd + (usage.costUsd ?? 0)].filter((cap) => cap !== null);
  // What was used and said before a crash has reached nobody yet.
  const isUntold =
    before && (known.ending === null || (before.number === job.number && PARKINGS.includes(known.ending.stopReason)));
  return {
    ...spec,
    ...(posting && { site: siteOf(posting, spec) }),
    limits: { ...spec.limits, maxCostUsd: caps.length > 0 ? Math.min(...caps) : null },
    job: {
      ...{ number: job.number, rule: rule.name, emits: rule.emits?.types ?? [], contextFile, plain, capUsd },
      prompt: (plain ? plainPrompt : workNote)(job, contextFile),
      told: isUntold ? before.told : { usage, at: Date.now() },
    },
  };
}
