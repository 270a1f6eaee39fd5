// What `import "autoloop"` loads. An install from git has no bundle until its first use.
import { pathToFileURL } from "node:url";
import { ensureBundle } from "../scripts/bundle.js";

export const {
  AutoloopError,
  answer,
  diff,
  events,
  guide,
  loops,
  resume,
  rewind,
  run,
  status,
  stop,
  transcript,
  plan,
  planStatus,
  outlinePlan,
  worktrees,
  worktreeDiff,
  mergeWorktree,
  cleanWorktrees,
} = await import(pathToFileURL(`${await ensureBundle()}/sdk.js`).href);
