import { afterBatchStart, afterJoin } from "./batch.js";
import { afterAudit, afterCheck, afterRefusal } from "./claims.js";
import type { RunEvent } from "./events.js";
import { newClaim } from "./evidence.js";
import { afterSeating } from "./failover.js";
import { flowAfterEdit, flowAfterGate, flowAfterRefusal, withEditors } from "./flow.js";
import { foldGraph, graphAfterResume } from "./graph-state.js";
import { MOST_MERGES } from "./limits.js";
import { afterMeasurement } from "./metric.js";
import { addUsage, NO_USAGE } from "./round.js";
import { afterRound, asBilled, noticesAfter, remember } from "./rounds.js";
import { activePreset } from "./routing.js";
import { keepsOwnFiles, type RunSpec } from "./spec.js";
import { initialState, isSuccess, isWatched, type RunState, totalUsage } from "./state.js";

const KEPT_GUIDANCE = 20;
const KEPT_REPLIES = 20;

/** The state after one more event. Starting, resuming and reading a run are all this function. */
export function fold(state: RunState | null, event: RunEvent): RunState {
  if (event.type === "run.started") return initialState(event.spec);
  if (state === null) throw new Error(`the journal is malformed: run ${event.runId} begins with ${event.type}`);
  return { ...state, ...changesOf(state, event) };
}

function changesOf(state: RunState, event: Exclude<RunEvent, { type: "run.started" }>): Partial<RunState> {
  const preset = activePreset(state);
  switch (event.type) {
    case "run.resumed": {
      const redo = event.redoBranches && state.batch && state.batch.kind !== "chain";
      return { ...afterResume(state, event.spec), ...(redo && { batch: null }) };
    }
    case "run.moved":
      return afterMove(state, event.spec);
    case "checkpoint.taken": {
      const { tree, origin = { head: null, stagedTree: null } } = event;
      return {
        ...remember(state, tree),
        treeIsCurrent: true,
        start: state.start ?? { tree, ...origin },
        handedBack: false,
        flow: state.handedBack && tree !== state.tree ? flowAfterEdit(state.flow, tree) : state.flow,
        baseCommit: event.baseCommit ?? state.baseCommit ?? origin.head,
        conflicts: event.baseCommit ? null : state.conflicts,
        baseTree: event.baseTree ?? state.baseTree ?? tree,
        baseRevised: state.baseRevised || event.testsRevised === true,
        isEditedByUser: state.isEditedByUser || event.baseTree !== undefined,
        claim: claimOn(state, tree),
      };
    }
    case "check.ended":
      return {
        ...remember(state, event.tree),
        workedMs: state.workedMs + event.result.durationMs,
        ...(event.purpose === "baseline" ? { baseline: event.result, baseTree: event.tree } : afterCheck(state, event)),
      };
    case "round.started": {
      const { call, iteration, role, purpose, route, seat } = event;
      return {
        ...afterSeating(state, event),
        calls: call,
        open: { call, iteration, role, purpose, ...(route && { route }), ...(seat && { seat }), usage: NO_USAGE },
        hasUnseenGuidance: purpose !== "work" && state.hasUnseenGuidance,
      };
    }
    case "round.spent":
      return { open: state.open && { ...state.open, usage: asBilled(state, event.usage) } };
    case "round.ended":
      return {
        ...afterRound(state, event),
        hasUnseenGuidance: state.hasUnseenGuidance && event.report.heardGuidance !== state.guidance.at(-1),
      };
    case "hooks.ran": {
      const { phase, tree, notices } = event;
      return {
        ...remember(state, tree),
        hooksRun: [...state.hooksRun, phase],
        notices: [...new Set([...state.notices, ...notices])],
        claim: claimOn(state, tree),
        // What a hook sets up before any work is no agent's doing.
        baseTree: state.calls === 0 && !state.baseline ? tree : state.baseTree,
      };
    }
    case "gate.measured":
    case "metric.measured": {
      const spent = { ...remember(state, event.tree), workedMs: state.workedMs + event.durationMs };
      if (!preset) return spent;
      const moved =
        event.type === "gate.measured"
          ? { flow: flowAfterGate(state, preset, event) }
          : { ...afterMeasurement(state, preset, event), notices: noticesAfter(state, event) };
      return { ...spent, ...moved };
    }
    case "claim.made": {
      const message = state.flow.payload || (state.last?.report.message ?? "");
      return { claim: state.tree === null ? null : newClaim(state.tree, message) };
    }
    case "batch.started":
      return afterBatchStart(state, event.batch);
    case "batch.joined": {
      const joined = {
        ...remember(state, event.tree),
        ...afterJoin(state, event),
        notices: noticesAfter(state, event),
      };
      return event.next ? { ...joined, ...afterBatchStart({ ...state, ...joined }, event.next) } : joined;
    }
    case "audit.ended":
      return { claim: afterAudit(state, event.audit), workedMs: state.workedMs + event.audit.durationMs };
    case "claim.refused":
      return {
        ...afterRefusal(state, event.refusal),
        hooksRun: state.hooksRun.filter((phase) => phase !== "on_accept"),
        flow: preset ? flowAfterRefusal(state, preset) : state.flow,
      };
    case "agent.held":
      return { holds: [...state.holds.filter(({ agent }) => agent !== event.hold.agent), event.hold], setback: null };
    case "holds.changed":
      return { holds: event.holds };
    case "wait.started":
      return { wait: { until: event.until, reason: event.reason } };
    case "wait.ended": {
      if (event.reason === "answer") return { wait: null };
      const setback = state.setback && { ...state.setback, waited: true };
      if (event.reason !== "timer")
        return { wait: null, setback, ...(event.reason === "usage_limit" && { holds: [] }) };
      const [due, ...timers] = state.timers;
      return { wait: null, timers, ...(due && withReply(state, `Your timer "${due.key}" is due`, due.about)) };
    }
    case "question.answered": {
      const question = state.questions.find(({ key }) => key === event.key);
      if (!question) return {};
      const questions = state.questions.filter((other) => other !== question);
      return { questions, roundsWithoutProgress: 0, ...withReply(state, question.title, event.answer) };
    }
    case "guidance.added":
      return { guidance: [...state.guidance, event.text].slice(-KEPT_GUIDANCE), hasUnseenGuidance: true };
    case "warning":
      return {};
    case "spend.late":
      return { usage: addUsage(state.usage, event.usage) };
    case "stop.requested":
      return { stopRequested: true };
    case "work.committed":
      return { commit: event.commit };
    case "work.accepted":
      return { accepted: event.ending };
    case "landing.started":
      return { midLanding: true };
    case "base.moved": {
      const { commit: baseCommit, baseTree, baseline, trouble } = event;
      const conflicts = "conflicts" in trouble ? { paths: trouble.conflicts, ours: trouble.ours } : null;
      return {
        ...remember(state, event.tree),
        ...{ baseCommit, baseTree, baseline, conflicts, baseRevised: false, merges: state.merges + 1 },
        ...{ midLanding: false, accepted: null, claim: null, failing: null, last: null, roundsWithoutProgress: 0 },
        refusal: "check" in trouble ? { reason: "merged_check_failed", check: trouble.check } : null,
      };
    }
    case "work.landed":
      return { midLanding: false, landed: { commit: event.commit }, graph: { ...state.graph, isCurrent: false } };
    case "graph.revised":
    case "graph.unreadable":
    case "graph.checked":
    case "child.started":
    case "child.spent":
    case "child.woken":
    case "child.ended":
      return foldGraph(state, event);
    case "tree.rewound":
      if (isSuccess(state.ending)) return { rewoundFrom: event.from };
      return {
        rewoundFrom: event.from,
        ownBeforeRewind: state.tree,
        tree: event.own ?? event.to,
        recentTrees: [event.to],
        flow: { ...flowAfterEdit(state.flow, event.to), completed: null },
        claim: null,
        refusal: null,
        last: null,
      };
    case "run.ended": {
      // Only a driver that ends a run in good order reports its changes.
      const inOrder = event.changes !== null;
      const [handedBack, midLanding] = [state.handedBack || inOrder, state.midLanding && !inOrder];
      return {
        ...closeOpenRound(state),
        ending: event.ending,
        changes: event.changes,
        wait: null,
        handedBack,
        midLanding,
      };
    }
  }
}

/** Evidence belongs to a tree. */
const claimOn = ({ claim, tree: before }: RunState, tree: string) =>
  claim && tree !== before ? newClaim(tree, claim.message) : claim;

const withReply = (state: RunState, question: string, answer: string) => ({
  replies: [...state.replies, { question, answer, fresh: true }].slice(-KEPT_REPLIES),
});

const closeOpenRound = (state: RunState) => ({
  open: null,
  usage: totalUsage(state),
  flow: withEditors(state.flow, state.open?.route?.roles),
});

/** Whoever takes a run up takes nothing on trust that lay outside the journal. */
const afterBreak = (state: RunState, spec: RunSpec): Partial<RunState> => ({
  ...closeOpenRound(state),
  spec,
  hooksRun: [],
  treeIsCurrent: !isWatched(spec),
  wait: null,
  // They are read again before the next call.
  holds: [],
  // A pass may have rested on ignored files, which no checkpoint covers, so the check runs again.
  claim: state.claim?.check?.status === "passed" ? { ...state.claim, check: null } : state.claim,
});

/** Conversations and logins stay on their machine, and so do the checkpoints of a plan's own checkout. */
function afterMove(state: RunState, spec: RunSpec): Partial<RunState> {
  const moved = afterBreak(state, spec);
  // A failure that was excused where the work was done may be the work's own where it lands.
  if (state.accepted && state.claim) moved.claim = { ...state.claim, check: null };
  if (spec.site?.machine === state.spec.site?.machine) return moved;
  const files = keepsOwnFiles(spec) && { start: null, baseTree: null, tree: null, baseCommit: null };
  return { ...moved, ...files, session: null, setback: null, failures: {} };
}

function afterResume(state: RunState, spec: RunSpec): Partial<RunState> {
  const { ending, setback, claim, batch } = state;
  const sameAgent = spec.agent.command === state.spec.agent.command;
  const steps = spec.workflow.kind === "chain" ? spec.workflow.steps : [];
  // A usage limit outlasts a restart; whatever else parked the run, the person has had the chance to put right.
  const keepsSetback = sameAgent && (ending === null || setback?.end.kind === "usage_limit");
  const resumed: Partial<RunState> = {
    ...afterBreak(state, spec),
    graph: graphAfterResume(state),
    ending: null,
    changes: null,
    stopRequested: false,
    halt: null,
    // A break takes away the turn that it was keeping in the merge queue, so it may lose once more through no fault of its own.
    merges: Math.min(state.merges, MOST_MERGES - 1),
    batch: batch && {
      ...batch,
      sinceMs: state.workedMs,
      members:
        sameAgent && spec.agent.model === state.spec.agent.model
          ? batch.members
          : batch.members.map((member, at) => ({
              ...member,
              step: { ...(steps[at] ?? member.step), agent: spec.agent },
            })),
    },
    session: sameAgent ? state.session : null,
    setback: keepsSetback ? setback : null,
    failures: keepsSetback || ending?.stopReason === "usage_limit" ? state.failures : {},
  };
  if (ending === null || ending.stopReason === "interrupted") return resumed;

  // A person has looked at why it ended and wants it to go on.
  const afresh = { ...resumed, roundsWithoutProgress: 0, rejections: 0, flow: { ...state.flow, batchesSinceRound: 0 } };
  if (spec.part?.kind === "branch") return { ...afresh, last: null, claim: null };
  if (ending.stopReason === "merge_failed") return { ...afresh, merges: 0 };
  if (!claim || ending.outcome !== "needs_review" || state.accepted) return afresh;
  if (ending.stopReason === "review_unknown") return { ...afresh, claim: newClaim(claim.tree, claim.message) };
  const refusal = claim.review?.approved === false && { reason: "review_rejected" as const, ...claim.review };
  const preset = activePreset(state);
  return {
    ...afresh,
    claim: null,
    refusal: refusal || state.refusal,
    ...(preset && { flow: flowAfterRefusal(state, preset) }),
  };
}
