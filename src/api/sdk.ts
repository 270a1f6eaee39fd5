/** The public face of autoloop. It prints nothing and never exits the process. */
import { explain } from "../host/errors.js";
import type * as Options from "./drive/options.js";
import { callElsewhere } from "./drive/other-process.js";
import type * as Operations from "./operations.js";
import type { PeerEvent } from "./peer/events.js";
import type { PeerRunOptions } from "./peer/run.js";

export type { Activity, Changes, Outcome, RunEvent } from "../core/events.js";
export type { Audit, CheckResult, Review } from "../core/evidence.js";
export type { Memory } from "../core/memory.js";
export type { Task } from "../core/notebook.js";
export type { Usage } from "../core/round.js";
export { AutoloopError } from "../host/errors.js";
export type { Card as HubCard } from "../hub/card.js";
export type { Outline } from "../workflows/plan/outline.js";
export type { Answer, Delivered } from "./drive/answer.js";
export type { Detached, StartRequest } from "./drive/detached.js";
export type { HoldListing } from "./drive/holds.js";
export type { PlanOptions, PresetOptions, ResumeOptions } from "./drive/options.js";
export type { Settled } from "./hub/cards.js";
export type { NewEvent, Sent } from "./hub/events.js";
export type { Round, RoundPage } from "./hub/rounds.js";
export type { RuleLine } from "./hub/state.js";
export type { WhyStep } from "./hub/why.js";
export type { PeerEvent } from "./peer/events.js";
export {
  type AnyStopReason as StopReason,
  type Config,
  configDefaults,
  configGet,
  configGetInt,
  configGetList,
  emit,
  loadProjectConfig,
  parseConfigToml,
  STOP_REASONS,
} from "./peer/helpers.js";
export type { ItemSummary, PlanSummary } from "./plans/summary.js";
export type { QuestionReport, Report, ReportOptions } from "./report/report.js";
export type { Undid } from "./report/undo.js";
export type { RunReport, WorkReport } from "./report/work.js";
export type { Health } from "./runs/health.js";
export type { Diff, Transcript } from "./runs/history.js";
export type { LoopDetail } from "./runs/loop.js";
export type { Stats } from "./runs/stats.js";
export type { Card, RunListing, Status } from "./runs/status.js";
export type { RunSummary } from "./runs/summary.js";
export type { Diagnosis } from "./upkeep/doctor.js";
export type { Worktree } from "./upkeep/worktrees.js";

/** What either form of `run` may give to `onEvent`. */
export type LoopEvent = Options.LoopEvent | PeerEvent;

/** Options that fit either form of `run`. */
export type RunOptions = Omit<PeerRunOptions, "onEvent"> & { onEvent?: (event: LoopEvent) => void };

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

export const addMemory: typeof Operations.addMemory = operation("addMemory");
export const addTask: typeof Operations.addTask = operation("addTask");
export const addTemplate: typeof Operations.addTemplate = operation("addTemplate");
export const answer: typeof Operations.answer = operation("answer");
export const answerDetached: typeof Operations.answerDetached = operation("answerDetached");
export const artifacts: typeof Operations.artifacts = operation("artifacts");
export const askForTask: typeof Operations.askForTask = operation("askForTask");
export const copyJournal: typeof Operations.copyJournal = operation("copyJournal");
export const backup: typeof Operations.backup = operation("backup");
export const chains: typeof Operations.chains = operation("chains");
export const changeConfig: typeof Operations.changeConfig = operation("changeConfig");
export const checkRules: typeof Operations.checkRules = operation("checkRules");
export const cleanRuns: typeof Operations.cleanRuns = operation("cleanRuns");
export const cleanWorktrees: typeof Operations.cleanWorktrees = operation("cleanWorktrees");
export const compactMemory: typeof Operations.compactMemory = operation("compactMemory");
export const compareRounds: typeof Operations.compareRounds = operation("compareRounds");
export const completeTask: typeof Operations.completeTask = operation("completeTask");
export const config: typeof Operations.config = operation("config");
export const coordination: typeof Operations.coordination = operation("coordination");
export const diff: typeof Operations.diff = operation("diff");
export const doctor: typeof Operations.doctor = operation("doctor");
export const dryRunChain: typeof Operations.dryRunChain = operation("dryRunChain");
export const dryRunGoal: typeof Operations.dryRunGoal = operation("dryRunGoal");
export const dryRunPreset: typeof Operations.dryRunPreset = operation("dryRunPreset");
export const events: typeof Operations.events = operation("events");
export const explainRules: typeof Operations.explainRules = operation("explainRules");
export const findMemory: typeof Operations.findMemory = operation("findMemory");
export const guide: typeof Operations.guide = operation("guide");
export const health: typeof Operations.health = operation("health");
export const holds: typeof Operations.holds = operation("holds");
export const hooks: typeof Operations.hooks = operation("hooks");
export const init: typeof Operations.init = operation("init");
export const initRules: typeof Operations.initRules = operation("initRules");
export const liftHolds: typeof Operations.liftHolds = operation("liftHolds");
export const listChannels: typeof Operations.listChannels = operation("listChannels");
export const listKeys: typeof Operations.listKeys = operation("listKeys");
export const listRules: typeof Operations.listRules = operation("listRules");
export const listTemplates: typeof Operations.listTemplates = operation("listTemplates");
export const loops: typeof Operations.loops = operation("loops");
export const markReported: typeof Operations.markReported = operation("markReported");
export const memory: typeof Operations.memory = operation("memory");
export const memoryStatus: typeof Operations.memoryStatus = operation("memoryStatus");
export const mergeDetached: typeof Operations.mergeDetached = operation("mergeDetached");
export const mergeWorktree: typeof Operations.mergeWorktree = operation("mergeWorktree");
export const metrics: typeof Operations.metrics = operation("metrics");
export const newKey: typeof Operations.newKey = operation("newKey");
export const outlinePlan: typeof Operations.outlinePlan = operation("outlinePlan");
export const pauseRule: typeof Operations.pauseRule = operation("pauseRule");
export const plan: typeof Operations.plan = operation("plan");
export const planStatus: typeof Operations.planStatus = operation("planStatus");
export const presets: typeof Operations.presets = operation("presets");
export const progress: typeof Operations.progress = operation("progress");
export const promoteMemory: typeof Operations.promoteMemory = operation("promoteMemory");
export const promotePreset: typeof Operations.promotePreset = operation("promotePreset");
export const pruneMemory: typeof Operations.pruneMemory = operation("pruneMemory");
export const removeKey: typeof Operations.removeKey = operation("removeKey");
export const removeMemory: typeof Operations.removeMemory = operation("removeMemory");
export const removeTask: typeof Operations.removeTask = operation("removeTask");
export const replayRule: typeof Operations.replayRule = operation("replayRule");
export const report: typeof Operations.report = operation("report");
export const resolve: typeof Operations.resolve = operation("resolve");
export const restore: typeof Operations.restore = operation("restore");
export const resume: typeof Operations.resume = operation("resume");
export const resumeDetached: typeof Operations.resumeDetached = operation("resumeDetached");
export const resumeRule: typeof Operations.resumeRule = operation("resumeRule");
export const rewind: typeof Operations.rewind = operation("rewind");
export const rounds: typeof Operations.rounds = operation("rounds");
export const run: typeof Operations.run = operation("run");
export const runChain: typeof Operations.runChain = operation("runChain");
export const runPreset: typeof Operations.runPreset = operation("runPreset");
export const runRule: typeof Operations.runRule = operation("runRule");
export const scratchpad: typeof Operations.scratchpad = operation("scratchpad");
export const sendEvent: typeof Operations.sendEvent = operation("sendEvent");
export const showLoop: typeof Operations.showLoop = operation("showLoop");
export const startDetached: typeof Operations.startDetached = operation("startDetached");
export const stats: typeof Operations.stats = operation("stats");
export const status: typeof Operations.status = operation("status");
export const steps: typeof Operations.steps = operation("steps");
export const stop: typeof Operations.stop = operation("stop");
export const stopRound: typeof Operations.stopRound = operation("stopRound");
export const tasks: typeof Operations.tasks = operation("tasks");
export const tell: typeof Operations.tell = operation("tell");
export const testChannels: typeof Operations.testChannels = operation("testChannels");
export const transcript: typeof Operations.transcript = operation("transcript");
export const triage: typeof Operations.triage = operation("triage");
export const tryAgent: typeof Operations.tryAgent = operation("tryAgent");
export const undo: typeof Operations.undo = operation("undo");
export const updateTask: typeof Operations.updateTask = operation("updateTask");
export const usage: typeof Operations.usage = operation("usage");
export const validateHooks: typeof Operations.validateHooks = operation("validateHooks");
export const verify: typeof Operations.verify = operation("verify");
export const watchLoop: typeof Operations.watchLoop = operation("watchLoop");
export const whyRound: typeof Operations.whyRound = operation("whyRound");
export const worktreeDiff: typeof Operations.worktreeDiff = operation("worktreeDiff");
export const worktrees: typeof Operations.worktrees = operation("worktrees");
