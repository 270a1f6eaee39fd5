/** What @mobrienv/autoloop calls things. Scripts written for it read these words. */
import type { Fact, Outcome, StopReason } from "../../core/events.js";

export type PeerStatus = "running" | "completed" | "failed" | "timed_out" | "stopped";

/** A run that waits for an answer counts as running there. */
export function peerStatus(
  state: Outcome | "running" | "sleeping" | "interrupted",
  why: StopReason | null,
): PeerStatus {
  if (state === "verified" || state === "unverified") return "completed";
  if (state === "running" || state === "sleeping" || why === "question") return "running";
  if (why === "parallel_wave_timeout") return "timed_out";
  return state === "failed" ? "failed" : "stopped";
}

export const COMPLETE = "loop.complete";

const TOPICS: Partial<Record<Fact["type"], string>> = {
  "run.started": "loop.start",
  "run.resumed": "loop.resume",
  "run.ended": "loop.stop",
  "round.started": "iteration.start",
  "round.spent": "backend.usage",
  "round.ended": "iteration.finish",
  "check.ended": "acceptance.result",
  "claim.made": "completion.provisional",
  "claim.refused": "completion.held",
  "work.accepted": "completion.accepted",
  "question.answered": "ask.answered",
  "guidance.added": "operator.guidance",
  "metric.measured": "progress.metric",
};

/** An event that has no counterpart there keeps its own name. */
export const topicOf = (type: string) => TOPICS[type as Fact["type"]] ?? type;

export const questionId = (runId: string, round: number) => `ask_${runId}_${round}`;
