/** How events move a preset's loop. */
import type { Ending, Fact, RoundResult, StopReason } from "./events.js";
import { oneLine } from "./format.js";
import { gateFor, measuredIn } from "./gates.js";
import { blockingTasks, type Notebook } from "./notebook.js";
import { metricIn } from "./payload.js";
import type { Preset } from "./preset.js";
import { castOf, hasHandoff, rolesAfter } from "./routing.js";
import type { Role } from "./spec.js";
import type { Flow, RunState } from "./state.js";
import { COORDINATION, DEFINE_METRIC, HELD, matches, SPAWN_CHAIN, START } from "./topics.js";

const KEPT_TRAIL = 8;
const KEPT_IDLE_TOPICS = 50;

export const missingEvents = ({ completion }: Preset, { seen }: Flow) =>
  completion.required.filter((topic) => !seen.includes(topic));

/** Whether something other than the completion event may end the loop. Only the event can pass through its gate. */
const mayFinishUnsaid = (preset: Preset, flow: Flow, notebook: Notebook) =>
  missingEvents(preset, flow).length + blockingTasks(notebook).length === 0 &&
  !gateFor(preset.gates, preset.completion.event);

/** Roles that have changed files, or may have, cannot go on to vouch for them. */
export const withEditors = (flow: Flow, roles: string[] = []): Flow => ({
  ...flow,
  editors: [...new Set([...flow.editors, ...roles])],
});

/** Counts an event towards completion. `vouchedTree` is set if it came from roles that have changed nothing. */
export function credit(
  flow: Flow,
  preset: Preset,
  { topic, payload }: Flow["gated"][number],
  vouchedTree: string | null,
): Flow {
  const { event, required } = preset.completion;
  const isRequired = required.includes(topic);
  return {
    ...flow,
    seen: isRequired ? [...new Set([...flow.seen, topic])] : flow.seen,
    completed: topic === event ? "completion_event" : flow.completed,
    vouched: isRequired && vouchedTree ? { tree: vouchedTree, findings: `${topic} ${payload}`.trim() } : flow.vouched,
  };
}

/** A role that can approve says something else, such as a rejection, so that no earlier approval stands. */
function takesBack({ roles, completion: { event, required } }: Preset, cast: string[], topic: string): boolean {
  const approves = (name: string) => required.some((approval) => matches(name, approval));
  const canApprove = roles.some(({ id, emits }) => cast.includes(id) && emits.some(approves));
  return canApprove && ![event, ...required, ...COORDINATION].includes(topic);
}

/** `notebook` is as the round left it. A round that `pauses` has asked or set a timer. */
export function flowAfterRound(
  state: RunState,
  preset: Preset,
  round: RoundResult,
  notebook: Notebook,
  pauses: boolean,
): Flow {
  const { report, signals, tree, undone } = round;
  const [opening, cast] = [state.flow, castOf(state, "work").map(({ id }) => id)];
  const changed = tree !== state.tree;
  const { editors } = withEditors(opening, changed || undone.length > 0 ? cast : []);
  const vouches = !cast.some((id) => editors.includes(id));
  const isClean = report.end.kind === "completed" && !report.lostBackgroundWork && !pauses;
  const { event: completion, mustBeLast } = preset.completion;

  let flow: Flow = {
    ...opening,
    editors,
    editTopic: changed ? opening.topic : opening.editTopic,
    batchesSinceRound: 0,
    joined: "",
  };
  if (mustBeLast) flow.completed = null;
  const spoken = signals.filter((signal) => signal.type === "emit" || signal.type === "refused");
  for (const signal of spoken) {
    if (signal.type === "refused") {
      flow = { ...flow, topic: opening.topic, payload: opening.payload, fanned: opening.fanned };
      continue;
    }
    const { topic, payload } = signal;
    if (topic === SPAWN_CHAIN) flow = { ...flow, chainRequest: payload };
    if (!COORDINATION.includes(topic)) flow = { ...flow, topic, payload, fanned: false };
    if (takesBack(preset, cast, topic))
      flow = { ...flow, vouched: null, gated: flow.gated.map((emit) => ({ ...emit, vouches: false })) };
    if (topic === completion && (!isClean || (mustBeLast && signal !== spoken.at(-1)))) continue;
    // A metric counts once the engine has read it.
    if (topic === DEFINE_METRIC && preset.metric?.keep) flow = { ...flow, metric: flow.metric ?? metricIn(payload) };
    else if (measuredIn(gateFor(preset.gates, topic)).length > 0)
      flow = { ...flow, gated: [...flow.gated.filter((other) => other.topic !== topic), { topic, payload, vouches }] };
    else flow = credit(flow, preset, signal, vouches ? tree : null);
  }
  const isFree = spoken.length === 0 && mayFinishUnsaid(preset, flow, notebook);
  if (round.promised && isClean && isFree) flow = { ...flow, completed: flow.completed ?? "completion_promise" };

  const said = spoken.at(-1);
  const words = said?.type === "emit" ? `${said.topic} ${said.payload}` : report.message;
  return {
    ...flow,
    trail: [...flow.trail, `${state.iterations + 1}. ${cast.join("+")}: ${oneLine(words, 160)}`].slice(-KEPT_TRAIL),
  };
}

/** It opens each lap of a team's work and may call the work finished, as an audit's scanner does. */
const surveys = (preset: Preset, role: Role) =>
  preset.roles.length > 2 && rolesAfter(preset, START)[0] === role && role.emits.includes(preset.completion.event);

/** Progress without new files: notes from a role that does not edit code, or an event not seen since the last change. */
export function stepsForward(state: RunState, preset: Preset, round: RoundResult, flow: Flow, progressed: boolean) {
  const [role] = castOf(state, "work");
  const mayBuild = preset.category === "code" && !surveys(preset, role);
  const takesNotes = role.access !== "edit" || (!mayBuild && !flow.editors.includes(role.id));
  if (progressed || (round.wroteNotes && takesNotes)) return { isForward: true, idleTopics: [] };
  const { topic, idleTopics } = flow;
  const isForward = topic !== state.flow.topic && !idleTopics.includes(topic);
  return { isForward, idleTopics: isForward ? [...idleTopics, topic].slice(-KEPT_IDLE_TOPICS) : idleTopics };
}

export function flowAfterGate(
  { flow }: RunState,
  preset: Preset,
  { topic, failure, tree }: Fact & { type: "gate.measured" },
): Flow {
  const [emit, ...gated] = flow.gated;
  if (!emit) return flow;
  if (failure === null) return credit({ ...flow, gated }, preset, emit, emit.vouches ? tree : null);
  const failed = gateFor(preset.gates, topic)?.failed ?? START;
  return { ...flow, gated: [], completed: null, topic: failed, payload: failure, fanned: false };
}

/** A claim that is sent back goes to roles that can put it right. */
export function flowAfterRefusal({ flow, last }: RunState, preset: Preset): Flow {
  const topic = hasHandoff(preset, HELD) ? HELD : (flow.editTopic ?? last?.answered ?? START);
  // Putting it right may mean giving up a gain.
  const best = flow.best && { ...flow.best, isVoid: true };
  return { ...flow, topic, payload: "", completed: null, vouched: null, fanned: true, best };
}

export function afterCheckup(state: RunState, preset: Preset, round: RoundResult): Partial<RunState> {
  const flow = { ...state.flow, checkedUpAt: state.iterations };
  const { checkup: said } = round;
  const handOver = (stopReason: StopReason, detail: string) => ({
    flow,
    halt: { outcome: "needs_review", stopReason, detail } satisfies Ending,
  });
  // It may call the work finished, which is a claim like any other. It cannot waive what the preset requires.
  const finish = (reason: StopReason, text: string) =>
    mayFinishUnsaid(preset, flow, state.notebook)
      ? { flow: { ...flow, completed: reason } }
      : handOver(reason, `The periodic review ended the loop with required work left. ${oneLine(text, 400)}`.trim());

  if (!said || said.confidence < (preset.checkup?.minConfidence ?? 0)) {
    if (preset.checkup?.onError === "continue") return { flow };
    if (preset.checkup?.onError === "exit") return finish("verdict_unknown", "");
    const why = said ? `is unsure (${said.confidence}): ${oneLine(said.text, 400)}` : "gave no usable verdict.";
    return handOver("review_unknown", `The periodic review ${why} review.on_error = "continue" goes on regardless.`);
  }
  if (said.verdict === "continue") return { flow };
  if (said.verdict === "redirect") return { flow: { ...flow, redirect: said.text } };
  return finish(`verdict_${said.verdict}`, said.text);
}

/** No experiment's rollback may take a person's edits with it. */
export const flowAfterEdit = (flow: Flow, tree: string): Flow => ({
  ...flow,
  best: flow.best && { ...flow.best, tree, isVoid: true },
});
