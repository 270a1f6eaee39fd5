// Everything that the SDK offers. Each takes plain data, then its options, and returns plain data.
export { diff, events, transcript } from "./history.js";
export { plan } from "./plan.js";
export { outlinePlan } from "./plan-outline.js";
export { planStatus } from "./plan-status.js";
export { rewind } from "./rewind.js";
export { answer, mergeWorktree, resume, run } from "./run.js";
export { loops, status } from "./status.js";
export { guide, stop } from "./steer.js";
export { cleanWorktrees, worktreeDiff, worktrees } from "./worktrees.js";
