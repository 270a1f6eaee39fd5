import { lineageOf } from "../../core/spec.js";
import { isFinished, type RunState } from "../../core/state.js";
import type { RunLine } from "./lines.js";

/** What makes sense to offer for a run. Each operation still refuses for itself. */
export function abilitiesOf(
  { spec, ending, landed, start, rewoundFrom }: RunState,
  { state, isSettled }: RunLine,
  isAsking = false,
) {
  const isDriven = state === "running" || state === "sleeping";
  const isOwn = !lineageOf(spec);
  const isOpen = isOwn && !isFinished(ending) && !spec.job?.plain;
  const hasFiles = isOwn && start !== null && !(spec.worktree && landed && !spec.worktree.keep);
  return {
    stop: isOwn && (!ending || ending.outcome === "waiting"),
    resume: isOpen && !isDriven && !isAsking,
    guide: isOpen,
    merge: Boolean(spec.worktree && ending && !landed && !isSettled && !isAsking),
    rewind: hasFiles && !isDriven,
    undoRewind: hasFiles && !isDriven && rewoundFrom !== null,
  };
}
