import { judge } from "./claims.js";
import type { Call, Ending, Fact, WaitReason } from "./events.js";
import { moneyLeft, recovery, spentBudget, spentRounds, stopped, timeLeft } from "./limits.js";
import type { Session } from "./round.js";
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
  | { type: "end"; ending: Ending };

/** What a run does next. It depends on the state alone, so a resumed run needs no logic of its own. */
export function decide(state: RunState): Effect[] {
  return state.ending ? [] : [nextInLoop(state)];
}

const end = (ending: Ending): Effect => ({ type: "end", ending });

function nextInLoop(state: RunState): Effect {
  const { spec, claim } = state;
  if (!state.treeIsCurrent) return { type: "checkpoint" };
  if (state.stopRequested) return end(stopped("interrupted", "It was stopped on request."));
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
      return callAgent(state, { iteration: state.iterations, role: spec.workflow.reviewer, purpose: "review" }, null);
    case "refuse":
      return { type: "record", fact: { type: "claim.refused", refusal: judgement.refusal } };
    case "end":
      return isSuccess(judgement.ending) && spec.gitBranch && !state.commit
        ? { type: "commit" }
        : end(judgement.ending);
  }
}

function work(state: RunState): Effect {
  const limit = spentBudget(state) ?? spentRounds(state);
  if (limit) return end(limit);
  const hasReply = state.replies.some(({ fresh }) => fresh);
  const [timer] = state.timers;
  if (timer && !hasReply) return { type: "sleep", until: timer.at, reason: "timer" };
  const { routes, entry } = state.spec.workflow;
  const role = (state.topic !== null && Object.hasOwn(routes, state.topic) && routes[state.topic]) || entry;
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
