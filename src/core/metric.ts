/** A preset's metric, and the experiments that are kept or rolled back by it. */
import type { Fact } from "./events.js";
import { credit } from "./flow.js";
import type { Metric, Preset } from "./preset.js";
import { activePreset, hasHandoff } from "./routing.js";
import type { RunState } from "./state.js";
import { DEFINE_METRIC, DISCARDED, KEPT, START } from "./topics.js";

const KEPT_MEASUREMENTS = 20;

/** The user's command comes before an agent's. */
export function metricOf({ flow }: RunState, { metric }: Preset): (Metric & { command: string }) | null {
  if (!metric) return null;
  return metric.command ? { ...metric, command: metric.command } : flow.metric && { ...metric, ...flow.metric };
}

export function isMeasureDue(state: RunState, preset: Preset): boolean {
  const { measuredAt, best } = state.flow;
  const metric = metricOf(state, preset);
  if (!metric) return false;
  if (metric.keep) return !best || (state.tree !== best.tree && (measuredAt ?? 0) < state.iterations);
  return (measuredAt ?? 0) < state.iterations;
}

export function beats(value: number, best: number, { keep, minGain }: Metric): boolean {
  const gain = keep === "lower" ? best - value : value - best;
  return gain > 0 && gain >= minGain * Math.abs(best);
}

/** Why experiments have not earned `verified`. A value may end worse than it began once a refusal has voided the best. */
export function metricShortfall(state: RunState): { isWorse: boolean; detail: string } | null {
  const preset = activePreset(state);
  const [metric, { best }] = [preset && metricOf(state, preset), state.flow];
  if (!metric || !best || beats(best.value, best.first, metric)) return null;
  const isWorse = beats(best.first, best.value, metric);
  return {
    isWorse,
    detail: `The work was accepted, but ${metric.name} is ${isWorse ? "worse" : "no better"} than at the start.`,
  };
}

export function afterMeasurement(
  state: RunState,
  preset: Preset,
  fact: Fact & { type: "metric.measured" },
): Partial<RunState> {
  const { iteration, value, kept, note, tree } = fact;
  const measurements = [...state.flow.measurements, { iteration, value, kept, note }].slice(-KEPT_MEASUREMENTS);
  const flow = { ...state.flow, measuredAt: iteration, measurements };
  const routed = (topic: string) => (hasHandoff(preset, topic) ? { topic, payload: note, fanned: false } : {});
  if (!preset.metric?.keep) return { flow };
  if (flow.best) {
    const best = kept && value !== null ? { first: flow.best.first, value, tree } : flow.best;
    return { flow: { ...flow, best, ...routed(kept ? KEPT : DISCARDED) } };
  }
  if (value !== null) {
    const started = {
      ...flow,
      best: { first: value, value, tree },
      ...(flow.topic === START && routed(DEFINE_METRIC)),
    };
    return { flow: credit(started, preset, { topic: DEFINE_METRIC, payload: "" }, null) };
  }
  if (flow.metric)
    return { flow: { ...flow, metric: null, completed: null, topic: state.last?.answered ?? START, payload: note } };
  return { flow, halt: { outcome: "failed", stopReason: "error", detail: `${note} Start again with one that works.` } };
}
