import { judge } from "./claims.js";
import type { Call, Ending, Fact, WaitReason } from "./events.js";
import { nextInGraph } from "./graph.js";
import { MOST_MERGES, moneyLeft, recovery, STOPPED_ON_REQUEST, spentBudget, spentRounds, timeLeft } from "./limits.js";
import type { Session } from "./round.js";
import { loopOf } from "./spec.js";
import { isSuccess, type RunState } from "./state.js";

/** Something for the engine to do. Each one ends by recording a fact, and may be cut off and done again. */
export type Effect =
  | { type: "checkpoint" }
  | { type: "check"; purpose: "baseline" | "claim" }
  | { type: "audit" }
  | { type: "round"; call: Call; resume: Session | null; timeoutMs: number; budgetUsd: number | null }
  | { type: "sleep"; until: number; reason: WaitReason }
  | { type: "record"; fact: Fact }
  | { type: "commit" }
  | { type: "land" }
  /** Read the plan file. */
  | { type: "survey" }
  /** Drive a child run to its end. Only these run side by side. */
  | { type: "spawn"; key: string }
  | { type: "finalCheck" }
  | { type: "end"; ending: Ending };

/** What a run does next. It depends on the state alone, so a resumed run needs no logic of its own. */
export function decide(state: RunState): Effect[] {
  const { ending, spec, accepted } = state;
  if (ending) return [];
  if (!state.treeIsCurrent) return [{ type: "checkpoint" }];
  if (accepted && state.landed) {
    // A plan that ran in a worktree is ticked only now.
    return [spec.workflow.kind === "graph" && !state.graph.isCurrent ? { type: "survey" } : end(accepted)];
  }
  // Once a graph's work is accepted, merging it is a loop like any other.
  if (spec.workflow.kind === "loop" || accepted || state.baseCommit !== state.start?.head) return [nextInLoop(state)];
  const next = nextInGraph(state, spec.workflow);
  return Array.isArray(next) ? next : [conclude(state, next)];
}

const end = (ending: Ending): Effect => ({ type: "end", ending });

function conclude({ spec, commit, merges }: RunState, ending: Ending): Effect {
  if (!isSuccess(ending) || ending.stopReason !== "completed") return end(ending);
  if (spec.gitBranch && spec.workflow.kind === "loop" && !commit && merges === 0) return { type: "commit" };
  return spec.landing ? { type: "record", fact: { type: "work.accepted", ending } } : end(ending);
}

function nextInLoop(state: RunState): Effect {
  const { spec, claim } = state;
  if (state.stopRequested) return end(STOPPED_ON_REQUEST);
  if (state.accepted) return { type: "land" };
  if (state.merges > MOST_MERGES) {
    const detail = `The work came back from the merge queue ${state.merges} times.`;
    return end({ outcome: "needs_review", stopReason: "merge_failed", detail });
  }
  if (spec.check && !state.baseline) return { type: "check", purpose: "baseline" };

  const [question] = state.questions;
  if (question) return end({ outcome: "waiting", stopReason: "question", detail: `The agent asks: ${question.title}` });
  if (!claim) return work(state);

  const judgement = judge(state, claim);
  switch (judgement.next) {
    case "check":
      return { type: "check", purpose: "claim" };
    case "audit":
      return { type: "audit" };
    case "review":
      return callAgent(
        state,
        { iteration: state.iterations, role: loopOf(spec.workflow).reviewer, purpose: "review" },
        null,
      );
    case "refuse":
      return { type: "record", fact: { type: "claim.refused", refusal: judgement.refusal } };
    case "end":
      return conclude(state, judgement.ending);
  }
}

function work(state: RunState): Effect {
  const limit = spentBudget(state) ?? spentRounds(state);
  if (limit) return end(limit);
  const hasReply = state.replies.some(({ fresh }) => fresh);
  const [timer] = state.timers;
  if (timer && !hasReply) return { type: "sleep", until: timer.at, reason: "timer" };
  const { routes, entry } = loopOf(state.spec.workflow);
  const topic = state.conflicts ? "merge.conflict" : state.topic;
  const role = (topic !== null && Object.hasOwn(routes, topic) && routes[topic]) || entry;
  return callAgent(state, { iteration: state.iterations + 1, role, purpose: "work" }, hasReply ? state.session : null);
}

function callAgent(state: RunState, call: Omit<Call, "call">, resume: Session | null): Effect {
  const obstacle = spentBudget(state) ?? (state.setback && recovery(state, state.setback));
  if (obstacle) return "until" in obstacle ? { type: "sleep", ...obstacle } : end(obstacle);
  return {
    type: "round",
    call: { call: state.calls + 1, ...call },
    resume,
    timeoutMs: Math.min(state.spec.limits.roundTimeoutMs, timeLeft(state)),
    budgetUsd: moneyLeft(state),
  };
}
