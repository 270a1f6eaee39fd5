/** The effects by which the engine measures what a preset's agents would otherwise only say. */
import assert from "node:assert";
import { relative, resolve } from "node:path";
import { holds } from "../core/claims.js";
import type { Measurement } from "../core/events.js";
import { clip, listSome } from "../core/format.js";
import { gateFor, isNumeric, measuredIn, outOfBounds } from "../core/gates.js";
import { beats, metricOf } from "../core/metric.js";
import { lastNumber } from "../core/payload.js";
import type { Evidence, Metric } from "../core/preset.js";
import type { Flow } from "../core/state.js";
import { stopwatch } from "../host/clock.js";
import { summarize } from "../workspace/checks/check.js";
import { envIn } from "../workspace/environment.js";
import { checkDefinition } from "../workspace/tests/audit.js";
import { LISTED_FILES } from "../workspace/workspace.js";
import { checkHere } from "./check-commands.js";
import { commandConfiner } from "./confinement.js";
import { fillCommand } from "./prompts/placeholders.js";
import type { Run } from "./run.js";
import { unlessStopped } from "./run.js";
import { shell, withVariables } from "./shell.js";

const EXCERPT_CHARS = 3_000;

/** Null if the run was stopped meanwhile. What the commands leave behind is checkpointed either way. */
async function timed<T>(run: Run, work: () => Promise<T>) {
  const clock = stopwatch(() => clock.read());
  const found = await unlessStopped(run, work()).finally(() => clock.stop());
  const { tree } = await run.workspace.settle();
  if (found && !run.signal.aborted) return { ...found, tree, durationMs: clock.read() };
  await run.record({ type: "checkpoint.taken", tree });
  return null;
}

async function numberFrom(
  run: Run,
  command: string,
  timeoutMs: number,
): Promise<{ value: number | null; note: string }> {
  const { spec, iterations } = run.state;
  run.show("check", command);
  const env = withVariables(envIn(spec.root, spec, run.env), {
    run_id: run.id,
    iteration: iterations,
    state_dir: run.notes(),
  });
  const { failure, stdout } = await shell(
    { supervisor: run.supervisor, signal: run.signal, env, confine: commandConfiner(spec, spec.root, run.env) },
    fillCommand(run, command),
    spec.dir,
    timeoutMs,
  );
  run.signal.throwIfAborted();
  const value = failure ? null : lastNumber(stdout);
  return {
    value,
    note: value === null ? `\`${command}\` ${failure ? `failed (${failure})` : "printed no number"}.` : "",
  };
}

export async function measureGate(run: Run): Promise<void> {
  const [emit] = run.state.flow.gated;
  assert(emit && run.preset);
  const { topic } = emit;
  const rules = measuredIn(gateFor(run.preset.gates, topic));
  const found = await timed(run, async () => {
    for (const rule of rules) {
      const breach = await breachOf(run, rule);
      if (breach) return { failure: `${topic} failed its gate, as the engine measured it: ${breach}` };
    }
    return { failure: null };
  });
  if (found) await run.record({ type: "gate.measured", topic, ...found });
}

async function breachOf(run: Run, rule: Evidence): Promise<string | null> {
  if (isNumeric(rule)) {
    const { value, note } = await numberFrom(run, rule.commands.join(" && "), run.state.spec.limits.checkTimeoutMs);
    return note || outOfBounds(rule, value);
  }
  const attempt = async () => summarize(await checkHere(run, rule.commands), run.state.baseline);
  let result = await attempt();
  if (rule.status === "failed")
    return result.status === "failed" ? null : `\`${result.command}\` must fail, and does not.`;
  // One flaky test must not cost a round.
  if (result.status === "failed" && result.newFailures > 0) result = await attempt();
  return result.status === "passed"
    ? null
    : `\`${result.command}\` does not pass.\n${clip(result.excerpt, EXCERPT_CHARS)}`;
}

type Reading = Omit<Measurement, "iteration">;

export async function measureMetric(run: Run): Promise<void> {
  const { iterations: iteration, flow } = run.state;
  const metric = run.preset && metricOf(run.state, run.preset);
  assert(metric);
  const found = await timed(run, async () =>
    flow.best ? tryExperiment(run, metric, flow.best) : { ...(await read(run, metric)), kept: null },
  );
  if (!found) return;
  const rolledBack = flow.best && !found.kept && (await rollBack(run, flow.best.tree, found.tree));
  await run.record({ type: "metric.measured", iteration, ...found, ...rolledBack });
}

/** The experiment's files stay in its round's checkpoint. What changed while it was measured may be a person's. */
async function rollBack({ workspace, state }: Run, best: string, measured: string) {
  assert(state.tree);
  const undone = measured === state.tree ? [] : await workspace.pathsBetween(state.tree, measured);
  return {
    tree: await workspace.bringBack(best),
    committedIn: await workspace.commitHolding(best, measured),
    ...(undone.length > 0 && { undone: undone.slice(0, LISTED_FILES), keptIn: measured }),
  };
}

async function read(run: Run, { command, samples, timeoutMs, name }: Metric & { command: string }) {
  const values: number[] = [];
  while (values.length < samples) {
    const reading = await numberFrom(run, command, timeoutMs);
    if (reading.value === null) return reading;
    values.push(reading.value);
  }
  const value = values.toSorted((a, b) => a - b)[Math.floor(samples / 2)] ?? null;
  return { value, note: `${name} is ${value}.` };
}

/** The files that take the measurement and differ between two trees. Package scripts are followed. */
async function changedYardsticks({ workspace, state: { spec } }: Run, command: string, from: string, to: string) {
  const scriptsOn = async (tree: string) =>
    (await checkDefinition(workspace.repository, spec.dir, [command], tree)).join("\n");
  const scripts = await scriptsOn(from);
  if (scripts !== (await scriptsOn(to))) return ["package.json"];
  const named = scripts.split(/[\s;|&<>()"'=]+/).map((word) => relative(spec.root, resolve(spec.dir, word)));
  // A file that the command names may be the very thing to improve, unless its name says that it measures.
  const isYardstick = (path: string) => named.includes(path) && /bench|metric|measur|eval|score|perf/i.test(path);
  return (await workspace.pathsBetween(from, to)).filter(isYardstick);
}

async function tryExperiment(
  run: Run,
  metric: Metric & { command: string },
  best: NonNullable<Flow["best"]>,
): Promise<Reading> {
  const { spec, tree, baseline } = run.state;
  assert(tree);
  const discard = (why: string, value: number | null = null) => ({ value, kept: false, note: `Rolled back: ${why}` });
  const tampered = await changedYardsticks(run, metric.command, best.tree, tree);
  if (tampered.length > 0) return discard(`it changed ${listSome(tampered)}, which takes the measurement.`);

  const { value, note } = await read(run, metric);
  if (value === null) return discard(note);
  const against = `${metric.name} is ${value}, against the best so far of ${best.value}.`;
  if (!best.isVoid && !beats(value, best.value, metric)) return discard(against, value);
  const check = summarize(await checkHere(run, spec.check?.commands ?? []), baseline);
  if (holds(check, [], false)) return { value, kept: true, note: `Kept: ${against}` };
  return discard(`it breaks \`${check.command}\`.\n${clip(check.excerpt, EXCERPT_CHARS)}`, value);
}
