import assert from "node:assert";
import { isFlaky } from "../../core/claims.js";
import type { Changes, Commit, Ending } from "../../core/events.js";
import type { Audit, CheckResult, Review } from "../../core/evidence.js";
import { tidyCost } from "../../core/format.js";
import type { Denial, Usage } from "../../core/round.js";
import { presetOf } from "../../core/spec.js";
import { costIsEstimate, type RunState } from "../../core/state.js";
import type { Database } from "../../journal/schema.js";
import { type PlanSummary, planSummary } from "../plans/summary.js";
import { ANSWERED, isAnswered, mergeSteps, type NextStep, nextSteps, recoverySteps } from "./next-steps.js";
import { type ChainSummary, chainSummary, documentsOf } from "./preset-summary.js";
import { type Card, openCards } from "./status.js";

export type RunSummary = Ending & {
  runId: string;
  /** Working rounds; reviews and retries are not counted. */
  iterations: number;
  /** Null when the agent reports nothing that can be priced. */
  costUsd: number | null;
  /** Under a subscription, dollars are what the work would have cost. */
  costIsEstimate: boolean;
  /** `estimatedUsd` is the share of its cost that a subscription covered. */
  usage: Usage;
  workedMs: number;
  evidence: {
    baseline: CheckResult | null;
    /** The last check of a claim. */
    check: CheckResult | null;
    /** It both failed and passed on one tree. */
    flaky: boolean;
    tests: Audit | null;
    review: Review | null;
  };
  changes: Changes | null;
  commit: (Commit & { branch: string }) | null;
  /** Where the work is, when it is not in the user's checkout. */
  worktree: { path: string; branch: string } | null;
  /** Set once a worktree is merged. `commit` is null if the target had all of it already. */
  merged: { into: string | null; commit: string | null } | null;
  /** For a plan. */
  plan: PlanSummary | null;
  preset: string | null;
  chain: ChainSummary | null;
  /** For a preset that keeps or rolls back experiments. */
  metric: { name: string; first: number; best: number } | null;
  /** What a preset's agents wrote in the run's own folder. */
  documents: string[];
  questions: Card[];
  denials: Denial[];
  notices: string[];
  /** What the user can do now. */
  next: NextStep[];
};

export async function summarize(database: Database, runId: string, state: RunState): Promise<RunSummary> {
  const { ending, spec, claim, usage, refusal } = state;
  assert(ending);
  const questions = await openCards(database, runId);
  const plan = planSummary(runId, state);
  const [preset, { best }] = [presetOf(spec), state.flow];
  const rejection =
    refusal?.reason === "review_rejected" && !claim ? { approved: false, findings: refusal.findings } : null;
  return {
    runId,
    ...ending,
    ...(isAnswered(state, questions) && { detail: ANSWERED }),
    iterations: state.iterations,
    costUsd: tidyCost(usage.costUsd),
    costIsEstimate: costIsEstimate(state),
    usage,
    workedMs: state.workedMs,
    evidence: {
      baseline: state.baseline,
      check: claim?.check ?? state.graph.finalCheck?.result ?? state.failing?.check ?? null,
      flaky: isFlaky(state),
      tests: claim?.audit ?? null,
      review: claim?.review ?? rejection,
    },
    changes: state.changes,
    commit: state.commit && spec.gitBranch && !state.landed ? { ...state.commit, branch: spec.gitBranch } : null,
    worktree:
      spec.worktree && !(state.landed && !spec.worktree.keep)
        ? { path: spec.root, branch: spec.worktree.branch }
        : null,
    merged: state.landed && { into: spec.landing?.target ?? null, commit: state.landed.commit },
    plan,
    preset: preset?.name ?? null,
    chain: chainSummary(runId, state),
    metric: best && preset?.metric ? { name: preset.metric.name, first: best.first, best: best.value } : null,
    documents: documentsOf(runId, state),
    questions,
    denials: state.last?.report.denials ?? [],
    notices: state.notices,
    next: [
      ...recoverySteps(runId, state),
      ...nextSteps(runId, state, ending, questions),
      ...mergeSteps(runId, state, plan),
    ],
  };
}
