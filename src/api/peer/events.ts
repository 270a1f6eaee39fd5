/** A run's events as `@mobrienv/autoloop` names and orders them. */
import { join } from "node:path";
import type { RunEvent, StopReason } from "../../core/events.js";
import { fold } from "../../core/fold.js";
import { emits } from "../../core/rounds.js";
import { presetOf } from "../../core/spec.js";
import { initialState, type RunState } from "../../core/state.js";
import { START } from "../../core/topics.js";
import { homeDir } from "../../host/home.js";
import { packageFile } from "../../host/package.js";
import { type Whereabouts, withJournal } from "../../journal/journal.js";
import { readEvents } from "../../journal/log.js";
import type { LoopEvent } from "../drive/options.js";

type InRound = { runId: string; iteration: number };
type Totals = { runId: string; iterations: number; stopReason: StopReason; costUsd: number };
type Asked = InRound & { questionId: string; question: string };

export type PeerEvent =
  | {
      type: "loop.start";
      runId: string;
      prompt: string;
      workDir: string;
      /** The preset's folder. */
      projectDir: string;
      preset: string;
      backend: string;
      maxIterations: number;
      completionEvent: string;
      completionPromise: string;
    }
  | ({ type: "iteration.start"; maxIterations: number } & InRound)
  | { type: "review.banner"; iteration: number }
  | {
      type: "iteration.banner";
      iteration: number;
      maxIterations: number;
      allowedRoles: string[];
      recentEvent: string;
      allowedEvents: string[];
      lastRejected?: string;
    }
  | { type: "iteration.footer"; iteration: number; elapsedS: number }
  | { type: "backend.output"; output: string }
  | ({
      type: "progress";
      recentEvent: string;
      allowedRoles: string[];
      emittedTopic?: string;
      outcome: string;
    } & InRound)
  | ({ type: "summary"; journalFile: string; memoryFile: string; reviewEvery: number; toolPath: string } & Totals)
  | ({ type: "loop.finish" } & Totals)
  | { type: "log"; level: "debug" | "info" | "warn" | "error"; message: string }
  | ({ type: "ask.pending" } & Asked)
  | ({ type: "ask.answered"; answer: string } & Asked)
  | { type: "failure.diagnostic"; output: string; stopReason: StopReason }
  | ({ type: "policy.file_modification_violation"; role: string; files: string[]; reason: string } & InRound);

/** Each step of a chain and each item of a plan is a loop of its own. Branches say nothing. */
export function peerEvents(
  onEvent: (event: PeerEvent) => void,
  env: Record<string, string | undefined> = process.env,
): (event: LoopEvent) => void {
  const home = homeDir(env);
  /** `announced` is the last round to have had its `iteration.start`. */
  const runs = new Map<string, { state: RunState; announced: number }>();
  /** Holds what arrives while a resumed run's past is being read. */
  let waiting: LoopEvent[] | null = null;

  async function recall(resumed: RunEvent): Promise<void> {
    const held = [resumed];
    waiting = held;
    const state = await stateBefore(resumed, { home, env }).finally(() => {
      waiting = null;
    });
    if (state) runs.set(resumed.runId, { state, announced: 0 });
    for (const event of held.slice(state ? 0 : 1)) hear(event);
  }

  function hear(event: LoopEvent): void {
    if (event.type === "activity") return;
    if (waiting) return void waiting.push(event);
    if (event.type === "warning") return void onEvent({ type: "log", level: "warn", message: event.message });
    if ("spec" in event && event.spec.part?.kind !== "branch" && !runs.has(event.runId)) {
      if (event.type === "run.resumed") return void recall(event).catch((error) => process.emitWarning(error));
      runs.set(event.runId, { state: initialState(event.spec), announced: 0 });
    }
    const run = runs.get(event.runId);
    if (!run) return;
    const before = run.state;
    run.state = fold(before, event);
    if (event.type === "round.started" && event.purpose !== "review") {
      // The periodic review belongs to the round that follows it.
      const iteration = event.purpose === "work" ? event.iteration : before.iterations + 1;
      const { maxIterations } = before.spec.limits;
      if (iteration !== run.announced)
        onEvent({ type: "iteration.start", iteration, maxIterations, runId: event.runId });
      run.announced = iteration;
    }
    for (const translated of translate(event, before, run.state, home)) onEvent(translated);
  }
  return hear;
}

const stateBefore = ({ runId, seq }: RunEvent, place: Whereabouts) =>
  withJournal(place, async ({ database }) => {
    let state: RunState | null = null;
    for await (const event of readEvents(database, runId)) if (event.seq < seq) state = fold(state, event);
    return state;
  });

const info = (message: string): PeerEvent[] => [{ type: "log", level: "info", message }];

const askedIn = (runId: string, iteration: number, question: string): Asked => ({
  ...{ runId, iteration, question },
  questionId: `ask_${runId}_${iteration}`,
});

function translate(event: RunEvent, before: RunState, state: RunState, home: string): PeerEvent[] {
  const { runId } = event;
  const { spec, iterations } = state;
  const [preset, { maxIterations }] = [presetOf(spec), spec.limits];
  switch (event.type) {
    case "run.started":
    case "run.resumed": {
      const { event: completionEvent = "", promise: completionPromise = "" } = preset?.completion ?? {};
      const where = { workDir: spec.dir, projectDir: preset?.dir ?? spec.checkout, preset: preset?.name ?? "" };
      const how = { backend: spec.agent.command, maxIterations, completionEvent, completionPromise };
      return [{ type: "loop.start", runId, prompt: spec.goal, ...where, ...how }];
    }
    case "round.started": {
      const { iteration, purpose, role, route = { topic: START, roles: [role], allowed: [] } } = event;
      if (purpose !== "work")
        return [{ type: "review.banner", iteration: iterations + (purpose === "checkup" ? 1 : 0) }];
      const lastRejected = state.last?.signals.findLast((signal) => signal.type === "refused")?.topic;
      const routing = { allowedRoles: route.roles, recentEvent: route.topic, allowedEvents: route.allowed };
      return [
        { type: "iteration.banner", iteration, maxIterations, ...routing, ...(lastRejected && { lastRejected }) },
      ];
    }
    case "round.ended":
      return afterRound(event, before, state);
    case "question.answered": {
      const question = before.questions.find(({ key }) => key === event.key);
      return question
        ? [{ type: "ask.answered", ...askedIn(runId, iterations, question.title), answer: event.answer }]
        : [];
    }
    case "check.ended":
      return info(`${event.purpose} check: ${event.result.status}`);
    case "claim.refused":
      return info(`completion held: ${event.refusal.reason}`);
    case "run.ended": {
      const { outcome, stopReason, detail } = event.ending;
      const totals = { runId, iterations, stopReason, costUsd: state.usage.costUsd ?? 0 };
      const files = { journalFile: join(home, "journal.db"), memoryFile: join(spec.checkout, spec.recall.memoryFile) };
      const rest = { reviewEvery: preset?.checkup?.every ?? 0, toolPath: packageFile("bin", "autoloop") };
      return [
        ...(outcome === "failed" ? [{ type: "failure.diagnostic" as const, output: detail, stopReason }] : []),
        { type: "summary", ...totals, ...files, ...rest },
        { type: "loop.finish", ...totals },
      ];
    }
    default:
      return [];
  }
}

function afterRound(event: RunEvent & { type: "round.ended" }, { open, questions }: RunState, state: RunState) {
  if (open?.purpose !== "work") return [];
  const { runId, report, signals, undone: files } = event;
  const { iteration, role, route = { topic: START, roles: [role] } } = open;
  const emittedTopic = emits(signals).at(-1)?.topic;
  const events: PeerEvent[] = [
    { type: "iteration.footer", iteration, elapsedS: Math.round(report.durationMs / 1000) },
    { type: "backend.output", output: report.message },
  ];
  if (files.length > 0) {
    const reason = "The role may not change these files, so they were put back.";
    events.push({ type: "policy.file_modification_violation", runId, iteration, role, files, reason });
  }
  const routing = { recentEvent: route.topic, allowedRoles: route.roles, ...(emittedTopic && { emittedTopic }) };
  events.push({ type: "progress", runId, iteration, ...routing, outcome: outcomeOf(event, state) });
  for (const { title } of state.questions.slice(questions.length))
    events.push({ type: "ask.pending", ...askedIn(runId, iteration, title) });
  return events;
}

function outcomeOf({ report, signals }: RunEvent & { type: "round.ended" }, { flow, claim, questions }: RunState) {
  if (report.end.kind !== "completed") return report.end.kind;
  if (questions.length > 0) return "ask";
  if (flow.completed || claim) return "claimed";
  return signals.some(({ type }) => type === "refused") ? "rejected" : "continue";
}
