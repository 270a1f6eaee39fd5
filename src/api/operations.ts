// Everything that the SDK offers. Each takes plain data, then its options, and returns plain data.

export { answerDetached, mergeDetached, resumeDetached, startDetached } from "./drive/detached.js";
export { dryRunChain, dryRunGoal, dryRunPreset } from "./drive/dry-run.js";
export { holds, liftHolds } from "./drive/holds.js";
export { mergeWorktree } from "./drive/merge.js";
export { runChain, runPreset } from "./drive/preset-run.js";
export { resume } from "./drive/resume.js";
export { rewind } from "./drive/rewind.js";
export { guide, stop } from "./drive/steer.js";
export { verify } from "./drive/verify.js";
export { answer, askForTask, resolve, tell } from "./hub/cards.js";
export { listChannels, testChannels } from "./hub/channels.js";
export { pauseRule, replayRule, resumeRule, runRule, stopRound } from "./hub/controls.js";
export { sendEvent } from "./hub/events.js";
export { listKeys, newKey, removeKey } from "./hub/keys.js";
export { listRules, rounds, whyRound } from "./hub/lists.js";
export { checkRules, explainRules } from "./hub/rules.js";
export { initRules } from "./hub/rules-init.js";
export { tryAgent } from "./hub/try.js";
export {
  addMemory,
  compactMemory,
  findMemory,
  memory,
  memoryStatus,
  promoteMemory,
  pruneMemory,
  removeMemory,
} from "./notes/memory.js";
export { addTask, completeTask, removeTask, tasks, updateTask } from "./notes/tasks.js";
export { run } from "./peer/run.js";
export { outlinePlan } from "./plans/outline.js";
export { plan } from "./plans/plan.js";
export { planStatus } from "./plans/status.js";
export { changeConfig, init, promotePreset } from "./presets/authoring.js";
export { validateHooks } from "./presets/hook-checks.js";
export { chains, config, hooks, presets } from "./presets/presets.js";
export { markReported, report } from "./report/report.js";
export { undo } from "./report/undo.js";
export {
  artifacts,
  compareRounds,
  coordination,
  metrics,
  progress,
  scratchpad,
  steps,
  usage,
} from "./runs/artifacts.js";
export { health } from "./runs/health.js";
export { diff, events, transcript } from "./runs/history.js";
export { showLoop, watchLoop } from "./runs/loop.js";
export { stats } from "./runs/stats.js";
export { loops, status } from "./runs/status.js";
export { addTemplate, listTemplates } from "./templates/add.js";
export { backup, restore } from "./upkeep/backup.js";
export { cleanRuns } from "./upkeep/clean.js";
export { doctor } from "./upkeep/doctor.js";
export { copyJournal } from "./upkeep/journal-copy.js";
export { triage } from "./upkeep/triage.js";
export { cleanWorktrees, worktreeDiff, worktrees } from "./upkeep/worktrees.js";
