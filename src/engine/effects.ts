import assert from "node:assert";
import { adapterOf } from "../agents/table.js";
import { decide, type Effect } from "../core/decide.js";
import type { Ending, Fact } from "../core/events.js";
import { agentLabel } from "../core/failover.js";
import { subjectOf } from "../core/format.js";
import { NO_ANSWER } from "../core/questions.js";
import { isWatched, type RunState } from "../core/state.js";
import { sleepUntil, within } from "../host/clock.js";
import { shareFiles } from "../journal/run-files.js";
import { commitWork } from "../workspace/commit.js";
import { trailerOf } from "../workspace/merge.js";
import { auditClaim } from "./audit.js";
import { baseOf, keepOnBranch, takeUpBranch } from "./branch.js";
import { check } from "./check.js";
import { announceHold, learnOfHolds, waitOutHolds } from "./holds.js";
import { notify, runHooks, runPhase } from "./hooks.js";
import { playJobRound } from "./job-round.js";
import { land } from "./landing.js";
import { measureGate, measureMetric } from "./measure.js";
import { playRound } from "./round.js";
import type { Run } from "./run.js";

/** Does one effect and records what came of it. One that is stopped half-way may record nothing. */
export function perform(run: Run, effect: Effect): Promise<void> {
  switch (effect.type) {
    case "checkpoint":
      return checkpoint(run);
    case "check":
      return check(run, effect.purpose);
    case "audit":
      return auditClaim(run);
    case "hold":
      return announceHold(run, effect);
    case "round":
      return round(run, effect);
    case "sleep":
      return sleep(run, effect);
    case "record":
      return record(run, effect.fact);
    case "land":
      return land(run).then((blocked) => (blocked ? end(run, blocked) : undefined));
    case "awaitAnswer":
      return awaitAnswer(run, effect);
    case "hooks":
      return runPhase(run, effect.phase).then((halt) => halt && end(run, halt));
    case "gate":
      return measureGate(run);
    case "measure":
      return measureMetric(run);
    case "spawn":
      return run.state.batch ? inBatch(run, effect) : inPlan(run, effect);
    case "join":
    case "startChain":
      return inBatch(run, effect);
    case "survey":
    case "finalCheck":
      return inPlan(run, effect);
    case "commit":
      return commit(run);
    case "end":
      return end(run, effect.ending);
  }
}

// Loaded when needed: the plan readers are large, and a goal has no use for either.
const inPlan = async (run: Run, effect: Effect & { type: "survey" | "spawn" | "finalCheck" }) =>
  (await import("./graph.js")).driverOf(run).perform(effect);

const inBatch = async (run: Run, effect: Effect & { type: "spawn" | "join" | "startChain" }) =>
  (await import("./batch.js")).performInBatch(run, effect);

async function round(run: Run, effect: Effect & { type: "round" }): Promise<void> {
  if (await learnOfHolds(run)) return;
  const { job } = run.state.spec;
  if (job?.plain) return playJobRound(run, effect, job);
  const refusal = await run.parts.parent?.admit(effect.call);
  return refusal ? end(run, refusal) : playRound(run, effect);
}

async function record(run: Run, fact: Fact): Promise<void> {
  if (fact.type === "claim.refused" && fact.refusal.reason !== "new_guidance") await runHooks(run, "on_failure");
  await run.record(fact);
}

async function checkpoint(run: Run): Promise<void> {
  const { workspace } = run;
  const { baseTree, tree, handedBack, midLanding, spec } = run.state;
  const type = "checkpoint.taken";
  if (!baseTree || !tree) return run.record({ type, ...(await workspace.begin()) });
  if (midLanding) return run.record({ type, tree: await workspace.bringBack(tree) });
  if (handedBack && !spec.worktree) return run.record({ type, ...(await workspace.takeBack(baseTree, tree)) });
  if (await takeUpBranch(run)) return;
  // Otherwise the base is the merge queue's to move.
  const mayBeRebased = handedBack && !spec.item && spec.workflow.kind === "loop" && !run.state.conflicts;
  const base = mayBeRebased ? await baseOf(run, "HEAD") : null;
  return run.record({ type, tree: (await workspace.settle()).tree, ...base });
}

const LONGEST_SLEEP_IN_A_SLOT_MS = 30_000;

const PARKED = {
  timer: { stopReason: "timer", detail: "It waits for its timer." },
  usage_limit: { stopReason: "usage_limit", detail: "The agent is at its usage limit." },
  outage: { stopReason: "transient_error", detail: "The provider keeps failing." },
} as const;

async function sleep(run: Run, { until, reason }: Effect & { type: "sleep" }): Promise<void> {
  if (reason === "usage_limit" && (await learnOfHolds(run))) return;
  if (run.parts.holdsSlot && reason !== "answer" && until - Date.now() > LONGEST_SLEEP_IN_A_SLOT_MS)
    return end(run, { outcome: "waiting", ...PARKED[reason], wakeAt: until });
  await run.record({ type: "wait.started", until, reason });
  await (reason === "usage_limit" ? waitOutHolds(run, until) : sleepUntil(until, run.signal));
  if (!run.signal.aborted) await run.record({ type: "wait.ended", reason });
}

async function awaitAnswer(run: Run, { key, until, ending }: Effect & { type: "awaitAnswer" }): Promise<void> {
  if (run.parts.holdsSlot && Date.now() < until) return end(run, { ...ending, wakeAt: until });
  await run.record({ type: "wait.started", until, reason: "answer" });
  await notify(run, ending);
  const isOpen = () => run.state.questions.some((question) => question.key === key);
  while (isOpen() && Date.now() < until && !run.signal.aborted)
    await within(Math.min(500, until - Date.now()), run.changed);
  if (run.signal.aborted) return;
  if (isOpen()) await run.record({ type: "question.answered", key, answer: NO_ANSWER });
  await run.record({ type: "wait.ended", reason: "answer" });
}

async function commit(run: Run): Promise<void> {
  const { spec, start, baseTree, claim, tree } = run.state;
  assert(spec.gitBranch && start && baseTree && tree);
  const work = { branch: spec.gitBranch, start, from: baseTree, to: claim?.tree ?? tree };
  const message = `${subjectOf(spec.goal)}\n\n${trailerOf(run.id)}\n`;
  await run.record({ type: "work.committed", commit: await commitWork(run.workspace.repository.git, work, message) });
}

async function end(run: Run, ending: Ending): Promise<void> {
  run.parts.queue.leave(run.id);
  // A graph's files are changed by its children's landings.
  if (run.state.spec.workflow.kind === "graph") await checkpoint(run);
  await keepOnBranch(run);
  const changes = isWatched(run.state.spec) ? await changesOf(run) : null;
  const detail = `${ending.detail} ${adviceFor(run.state, ending)}`.trim();
  await shareFiles(run.parts.journal, run.id);
  await run.record(
    (latest) => restartOfAnswered(latest) ?? { type: "run.ended", ending: { ...ending, detail }, changes },
  );
}

/** A child's answer may come after the run has decided to park. Whoever gave it saw a run at work, and woke nobody. */
function restartOfAnswered(state: RunState) {
  if (!Object.values(state.graph.children).some(({ woken, status }) => woken && status === "ready")) return null;
  const [next] = decide(state);
  return next?.type === "record" && next.fact.type === "child.started" ? next.fact : null;
}

function changesOf({ state: { start, baseTree, tree, isEditedByUser }, workspace }: Run) {
  assert(start && baseTree && tree);
  return workspace.changes(start, baseTree, tree, isEditedByUser);
}

function adviceFor({ spec, last, setback, worker }: RunState, { stopReason }: Ending): string {
  const { fallbacks = [], reviewer } = spec.lineup ?? {};
  const failing = [reviewer ?? [], fallbacks].flat().find((agent) => agentLabel(agent) === setback?.agent);
  const { advice } = adapterOf((failing ?? worker ?? spec.agent).name);
  if (stopReason === "auth_failed") return advice.login;
  return stopReason === "stalled" && last?.report.denials.length ? advice.allow : "";
}
