/** The public face of autoloop. It prints nothing and never exits the process. */
import { explain } from "../host/errors.js";
import type * as Operations from "./operations.js";
import { callElsewhere } from "./remote.js";

export type { Activity, Changes, Outcome, RunEvent, StopReason } from "../core/events.js";
export type { Audit, CheckResult, Review } from "../core/evidence.js";
export type { Usage } from "../core/round.js";
export { AutoloopError } from "../host/errors.js";
export type { Outline } from "../workflows/plan/outline.js";
export type { Diff, Transcript } from "./history.js";
export type { LoopEvent, PlanOptions, ResumeOptions, RunOptions } from "./options.js";
export type { ItemSummary, PlanSummary } from "./plan-summary.js";
export type { Answer, Delivered } from "./run.js";
export type { Card, RunListing, Status } from "./status.js";
export type { RunSummary } from "./summary.js";
export type { Worktree } from "./worktrees.js";

/** The engine needs Node 24. Under an older one it runs in a child process, on the Node that came with the package. */
function operation<Name extends keyof typeof Operations>(name: Name): (typeof Operations)[Name] {
  const call = async (...args: unknown[]) => {
    try {
      if (Number.parseInt(process.versions.node, 10) < 24) return await callElsewhere(name, args);
      return await Reflect.apply((await import("./operations.js"))[name], undefined, args);
    } catch (error) {
      throw explain(error);
    }
  };
  return call as (typeof Operations)[Name];
}

export const run: typeof Operations.run = operation("run");
export const resume: typeof Operations.resume = operation("resume");
export const answer: typeof Operations.answer = operation("answer");
export const stop: typeof Operations.stop = operation("stop");
export const guide: typeof Operations.guide = operation("guide");
export const status: typeof Operations.status = operation("status");
export const loops: typeof Operations.loops = operation("loops");
export const diff: typeof Operations.diff = operation("diff");
export const rewind: typeof Operations.rewind = operation("rewind");
export const transcript: typeof Operations.transcript = operation("transcript");
export const events: typeof Operations.events = operation("events");
export const plan: typeof Operations.plan = operation("plan");
export const outlinePlan: typeof Operations.outlinePlan = operation("outlinePlan");
export const worktrees: typeof Operations.worktrees = operation("worktrees");
export const worktreeDiff: typeof Operations.worktreeDiff = operation("worktreeDiff");
export const mergeWorktree: typeof Operations.mergeWorktree = operation("mergeWorktree");
export const cleanWorktrees: typeof Operations.cleanWorktrees = operation("cleanWorktrees");
export const planStatus: typeof Operations.planStatus = operation("planStatus");
