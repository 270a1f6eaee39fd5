import assert from "node:assert";
import { isFlaky } from "../../core/claims.js";
import type { Changes, Commit, Ending } from "../../core/events.js";
import type { Audit, CheckResult, Review } from "../../core/evidence.js";
import type { Denial, Usage } from "../../core/round.js";
import { presetOf } from "../../core/spec.js";
import { costIsEstimate, isFinished, type RunState } from "../../core/state.js";
import { shellQuote } from "../../host/shell.js";
import type { Database } from "../../journal/schema.js";
import { type PlanSummary, planSummary } from "../plans/summary.js";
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

export type NextStep = { command: string; why: string };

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
    iterations: state.iterations,
    // Sums of cents pick up noise in their last digits.
    costUsd: usage.costUsd === null ? null : Number(usage.costUsd.toFixed(6)),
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

function mergeSteps(runId: string, state: RunState, plan: PlanSummary | null): NextStep[] {
  const [kept] = plan?.items.filter(({ branch }) => branch) ?? [];
  if (kept)
    return [
      {
        command: `autoloop worktree diff ${kept.runId}`,
        why: "see work that has not landed; `worktree merge` lands it",
      },
    ];
  const isReady = state.spec.worktree && !state.landed && isFinished(state.ending);
  return isReady
    ? [{ command: `autoloop worktree merge ${runId}`, why: "check it against the branch, and merge it" }]
    : [];
}

function recoverySteps(runId: string, { changes }: RunState): NextStep[] {
  const paths = changes?.discarded ?? [];
  if (paths.length === 0) return [];
  const only = paths.length < 50 ? paths.map((path) => shellQuote(`:/${path}`)) : [];
  return [
    { command: ["autoloop rewind", runId, 0, ...only].join(" "), why: "bring those files back as you left them" },
  ];
}

function nextSteps(
  runId: string,
  { spec: { limits, workflow }, changes, usage, iterations }: RunState,
  ending: Ending,
  questions: Card[],
): NextStep[] {
  const isPlan = workflow.kind === "graph";
  const look = changes?.fileCount ? [{ command: `autoloop diff ${runId}`, why: "see the work" }] : [];
  const resume = (flags: string, why: string) => [
    { command: `autoloop resume ${runId} ${flags}`.trim(), why },
    ...look,
  ];
  const redirect = {
    command: `autoloop guide --run ${runId} "what to do" && autoloop resume ${runId}`,
    why: "send it back",
  };
  switch (ending.stopReason) {
    case "completed":
    case "completion_event":
    case "completion_promise":
      return look;
    case "verdict_exit":
    case "verdict_takeover":
    case "verdict_unknown":
      return isFinished(ending) ? look : [...look, redirect];
    case "premature_quit":
    case "tests_weakened":
    case "review_rejected":
    case "check_red_at_start":
    case "metric_worse":
      return [...look, redirect];
    case "stalled":
      if (isPlan) return [...look, redirect];
      return [{ command: `autoloop inspect output --run ${runId}`, why: "see what the agent said" }, redirect];
    case "plan_drafted":
      return resume("", "build it");
    case "blocked":
      return resume("", "go on, once you have done that step and ticked it, or cleared its mark");
    case "final_check_failed":
      return resume("", "go on, once you have fixed that or added an item that does");
    case "review_unknown":
      return resume("", "have it reviewed again");
    case "max_iterations":
      if (iterations < limits.maxIterations) return resume("", "give the items that ran out of rounds more");
      return resume(`--max-iterations ${2 * limits.maxIterations}`, "allow more rounds");
    case "cost_budget":
      return resume(`--max-cost ${Math.ceil((usage.costUsd ?? 0) + (limits.maxCostUsd ?? 0))}`, "allow more spend");
    case "max_runtime":
      return resume(`--max-runtime ${Math.ceil((2 * limits.maxRuntimeMs) / 3_600_000)}h`, "allow more time");
    case "question":
      return questions.map(({ id, options }) => ({
        command: `autoloop answer ${id} ${options.length > 0 ? "N" : '--text "your answer"'}`,
        why: options.length > 0 ? 'pick option N, or use --text "..."' : "answer, and the run goes on",
      }));
    case "bad_receipt":
    case "reported_failure":
      return [{ command: `autoloop inspect output --run ${runId}`, why: "see what the agent said" }];
    case "timer":
    case "usage_limit":
    case "interrupted":
      return resume("", "go on from here");
    case "parallel_wave_timeout":
    case "parallel_wave_failed":
      return resume("", "run the branches that failed again");
    case "suspended":
    case "hook_failed":
    case "merge_failed":
    case "plan_unreadable":
    case "auth_failed":
    case "quota_exhausted":
    case "transient_error":
    case "error":
      return resume("", "go on, once that is put right");
    case "backend_failed":
      return resume("", "go on, once that is put right; it takes --agent and --model");
  }
}
