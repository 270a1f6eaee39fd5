/** What the user can type next, once a run has ended. */

import type { Ending } from "../../core/events.js";
import { isFinished, type RunState } from "../../core/state.js";
import { shellQuote } from "../../host/shell.js";
import type { PlanSummary } from "../plans/summary.js";
import type { Card } from "./status.js";

export type NextStep = { command: string; why: string };

export const ANSWERED = "Its question is answered, but it has not gone on.";

/** Such as when another run had its checkout. The hub goes on with its own. */
export const isAnswered = ({ spec, ending }: Pick<RunState, "spec" | "ending">, open: Card[]) =>
  ending?.stopReason === "question" && open.length === 0 && !spec.job;

export function mergeSteps(runId: string, state: RunState, plan: PlanSummary | null): NextStep[] {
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

export function recoverySteps(runId: string, { changes }: RunState): NextStep[] {
  const paths = changes?.discarded ?? [];
  if (paths.length === 0) return [];
  const only = paths.length < 50 ? paths.map((path) => shellQuote(`:/${path}`)) : [];
  return [
    { command: ["autoloop rewind", runId, 0, ...only].join(" "), why: "bring those files back as you left them" },
  ];
}

export function nextSteps(
  runId: string,
  { spec, changes, usage, iterations }: RunState,
  ending: Ending,
  questions: Card[],
): NextStep[] {
  const { limits, workflow } = spec;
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
      if (isAnswered({ spec, ending }, questions)) return resume("", "go on with your answer");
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
