/** Children that work in their parent's files: the steps of a chain, and the branches of a wave or a stage. */

import type { Effect } from "./decide.js";
import type { Batch, Ending, Fact } from "./events.js";
import { credit, withEditors } from "./flow.js";
import { duration, plural } from "./format.js";
import { canAfford, SHARED_TROUBLE, worstOf } from "./graph.js";
import { startChild } from "./graph-state.js";
import { spentBudget, stopped } from "./limits.js";
import { listItems } from "./payload.js";
import type { Join, Preset, Stage, Step } from "./preset.js";
import { castOf, hasHandoff } from "./routing.js";
import { type Chain, loopOf, presetOf, type Role } from "./spec.js";
import type { Child, RunState } from "./state.js";
import { waveBase } from "./topics.js";

const NEEDS = { wait_for_all: "all", first_success: "first", timeout: "any" } as const;

const memberKey = (index: number) => String(index + 1);

export const chainBatch = (goal: string, topic: string, steps: Step[]): Batch => ({
  ...{ kind: "chain", topic, width: 1, needs: "all" },
  members: steps.map((step) => ({ title: presetOf(step)?.name ?? "step", goal, step })),
});

/** One round of a role, with no check or review of its own: its parent's claim covers its work. */
function branch({ spec }: RunState, preset: Preset, role: Role, title: string, task: string, timeoutMs: number) {
  const instructions = [preset.instructions, role.instructions].filter(Boolean).join("\n\n");
  const worker = { id: role.id, instructions, emits: [], access: role.access };
  const step: Step = {
    workflow: { ...loopOf(spec.workflow), worker, preset: null },
    ...{ agent: role.agent ?? spec.agent, check: null, protect: [], review: "off", hooks: [], recall: spec.recall },
    limits: { ...spec.limits, maxIterations: 1, roundTimeoutMs: timeoutMs },
  };
  return { title, goal: `${spec.goal}\n\n${task}`, step };
}

const limitOf = ({ timeoutMs, join }: { timeoutMs: number; join: Join }) =>
  Math.min(timeoutMs, join.timeoutMs ?? timeoutMs);

/** The wave, fan or stage that the last event calls for. */
export function batchDue(state: RunState, preset: Preset): Batch | null {
  const { topic, payload, fanned } = state.flow;
  const handedOver = payload && `It follows ${topic}: ${payload}`;
  const stage = preset.stages.find(({ trigger }) => trigger === topic);
  if (stage) return stageBatch(state, preset, stage, "stage", stage.roles, handedOver);

  const { waves } = preset;
  if (waves && waveBase(topic)) {
    const [role] = castOf({ ...state, flow: { ...state.flow, topic: state.last?.answered ?? topic } }, "work");
    const members = (listItems(payload) ?? []).map((objective) =>
      branch(state, preset, role, objective, `Your part, and all that you do: ${objective}`, limitOf(waves)),
    );
    return { kind: "wave", topic, width: waves.maxBranches, needs: NEEDS[waves.join.mode], members };
  }

  const [role] = castOf(state, "work");
  const { fan } = role;
  if (!fan || fanned) return null;
  const members = Array.from({ length: fan.branches }, (_, at) => {
    const task = `You are branch ${at + 1} of ${fan.branches}. ${handedOver}`.trim();
    return branch(state, preset, role, `${role.id} ${at + 1}`, task, limitOf(fan));
  });
  return { kind: "fan", topic, width: fan.branches, needs: NEEDS[fan.join.mode], members };
}

export function stageBatch(
  state: RunState,
  preset: Preset,
  stage: Stage,
  kind: "stage" | "synthesis",
  ids: string[],
  context: string,
): Batch {
  const byJoin = {
    "majority-vote": [`${stage.voteField} (true or false)`],
    "dedup-by-key": [`${stage.itemsField} (a list of objects, each with ${stage.keyField})`],
    "count-threshold": [`${stage.itemsField} (a list)`],
    concat: [],
    synthesize: [],
  };
  const keys = [...new Set([...byJoin[stage.join], ...stage.requires])];
  const form = `Reply with one JSON object and nothing else${keys.length > 0 ? `, with the keys: ${keys.join(", ")}` : ""}.`;
  const members = ids.flatMap((id, at) => {
    const role = preset.roles.find((other) => other.id === id);
    const task = [
      `You are branch ${at + 1} of ${ids.length} of the stage ${stage.id}.`,
      context,
      kind === "stage" && form,
    ];
    return role
      ? [branch(state, preset, role, `${stage.id}: ${id}`, task.filter(Boolean).join("\n\n"), stage.timeoutMs)]
      : [];
  });
  return { kind, topic: stage.trigger, width: stage.concurrency, needs: "any", members };
}

export const childrenOf = ({ batch, graph }: RunState): (Child | undefined)[] =>
  batch?.members.map((_, at) => graph.children[memberKey(at)]) ?? [];

/** One success is all that it was waiting for. */
export const isWon = (state: RunState) =>
  state.batch?.needs === "first" && childrenOf(state).some((child) => child?.result?.landed);

/** Effects while members are left to run, an ending if the run cannot go on, and null once the batch can be joined. */
export function nextInBatch(
  state: RunState,
  batch: NonNullable<RunState["batch"]>,
  mostMs: number,
): Effect[] | Ending | null {
  const children = childrenOf(state);
  const active = children.flatMap((child, at) =>
    child?.status === "active" ? [{ key: memberKey(at), ...child }] : [],
  );
  const failures = children.flatMap((child, at) => {
    const ending = child?.status === "ended" && !child.result?.landed && child.result?.ending;
    const which = `${batch.kind === "chain" ? "Step" : "Branch"} ${at + 1} (${batch.members[at]?.title})`;
    return ending ? [{ ...ending, detail: `${which}: ${ending.detail}` }] : [];
  });
  const parked = failures.find(
    ({ outcome, stopReason }) => outcome === "waiting" || SHARED_TROUBLE.includes(stopReason),
  );
  const isSettled = isWon(state) || parked || (batch.needs === "all" && failures.length > 0);
  const next = isSettled ? -1 : children.findIndex((child) => !child || child.status === "ready");
  const isLate = batch.kind === "chain" && next > 0 && state.workedMs - batch.sinceMs >= mostMs;
  const limit = spentBudget(state);

  if (
    next >= 0 &&
    active.length < batch.width &&
    canAfford(state, active.length, state.calls + state.graph.spawned - active.length) &&
    !limit &&
    !isLate
  ) {
    return [startChild(memberKey(next), active)];
  }
  if (active.length > 0) return active.map(({ key }) => ({ type: "spawn", key }));
  if (isWon(state)) return null;
  if (limit && (next >= 0 || failures.length > 0)) return limit;
  if (parked) return parked;
  const [failure] = failures;
  if (batch.kind === "chain") {
    if (state.spec.workflow.kind !== "chain") return null;
    return failure ?? (isLate ? stopped("max_runtime", `The chain used its ${duration(mostMs)}.`) : null);
  }
  const isEnough = batch.needs === "all" ? !failure : failures.length < children.length;
  return !failure || isEnough || batch.kind === "stage" || batch.kind === "synthesis" ? null : failure;
}

/** A chain is as good as its weakest step. */
export function chainEnding(state: RunState, { steps }: Chain): Ending {
  const endings = childrenOf(state).flatMap((child) => child?.result?.ending ?? []);
  const { outcome } = worstOf(endings) ?? { outcome: "unverified" };
  const unproven = steps.flatMap((step, at) => (endings[at]?.outcome === "verified" ? [] : [presetOf(step)?.name]));
  const evidence = unproven.length > 0 ? `No check proves ${unproven.join(", ")}.` : "Each is verified.";
  return {
    outcome,
    stopReason: "completed",
    detail: `The chain finished its ${plural(steps.length, "step")}. ${evidence}`,
  };
}

/** A branch is its one round. */
export function branchEnding({ last, spec }: RunState): Ending | null {
  if (!last || spec.part?.kind !== "branch") return null;
  const { end } = last.report;
  if (end.kind === "completed") return { outcome: "unverified", stopReason: "completed", detail: "It has replied." };
  if (end.kind === "timeout")
    return stopped("parallel_wave_timeout", `It took over ${duration(spec.limits.roundTimeoutMs)}.`);
  return stopped("parallel_wave_failed", `It did not finish: ${"message" in end ? end.message : end.kind}`);
}

/** Where a wave or a fan leads. A handoff for `<event>.joined` comes first. */
export function topicAfterJoin(state: RunState, preset: Preset, { kind, topic }: Batch): string | null {
  if (kind === "chain") return null;
  if (hasHandoff(preset, `${topic}.joined`)) return `${topic}.joined`;
  const base = kind === "wave" ? waveBase(topic) : null;
  return base === "explore" ? (state.last?.answered ?? null) : base;
}

export function afterBatchStart(state: RunState, batch: Batch): Partial<RunState> {
  const { flow, graph, workedMs, tree } = state;
  const isChain = batch.kind === "chain";
  return {
    batch: { ...batch, number: flow.batches + 1, sinceMs: workedMs, tree },
    graph: { ...graph, children: {}, slotMs: [] },
    flow: {
      ...flow,
      ...{ batches: flow.batches + 1, batchesSinceRound: flow.batchesSinceRound + 1 },
      ...(isChain && { chains: flow.chains + 1 }),
    },
  };
}

export function afterJoin(
  state: RunState,
  { topic, payload, passed, tree }: Fact & { type: "batch.joined" },
): Partial<RunState> {
  const { batch, graph } = state;
  const preset = presetOf(state.spec);
  const isNews = preset && topic !== null && topic !== state.last?.answered;
  const flow = isNews ? credit(state.flow, preset, { topic, payload }, null) : state.flow;
  const changed = batch !== null && tree !== batch.tree;
  const roles = changed ? batch.members.map(({ step }) => loopOf(step.workflow).worker.id) : [];
  // A chain that could not be started has no batch.
  const chain = (!batch || batch.kind === "chain") && {
    chainRequest: null,
    chains: childrenOf(state).reduce((sum, child) => sum + (child?.result?.chains ?? 0), flow.chains),
    failedChains: passed ? 0 : flow.failedChains + 1,
  };
  return {
    batch: null,
    graph: { ...graph, children: {}, slotMs: [] },
    roundsWithoutProgress: changed ? 0 : state.roundsWithoutProgress,
    flow: {
      ...{ ...withEditors(flow, roles), ...chain, topic: topic ?? flow.topic, joined: payload },
      measuredAt: changed ? null : flow.measuredAt,
      fanned: chain ? flow.fanned : batch?.kind === "fan" || topic === state.last?.answered,
    },
  };
}

/** How many steps a chain that an agent starts may have, or why it may not start one. */
export function chainRoom({ flow }: RunState, { chainBudget }: Preset): number | string {
  const { maxDepth, maxChildren, maxConsecutiveFailures, maxSteps } = chainBudget;
  if (maxDepth < 1) return "Chains are nested as deep as their budget allows. Do the work here.";
  if (flow.chains >= maxChildren) return "The run's budget allows no more chains. Do the work here.";
  if (flow.failedChains < Math.min(2, maxConsecutiveFailures)) return maxSteps;
  return `The last ${plural(flow.failedChains, "chain")} failed, so no more may start. Do the work here.`;
}
