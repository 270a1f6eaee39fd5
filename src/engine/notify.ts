import type { Run } from "./run.js";

const TIMEOUT_MS = 10_000;

/** Tells the user's `notify.command` how the run ended or why it is parked. Its failure changes nothing. */
export async function notify({ id, state, env, supervisor }: Run): Promise<void> {
  const { spec, ending, iterations } = state;
  if (!spec.notifyCommand || !ending || ending.stopReason === "interrupted") return;
  const { outcome, stopReason, detail } = ending;
  const facts = { run_id: id, outcome, stop_reason: stopReason, detail, iterations, project_dir: spec.dir };
  const variables = Object.entries(facts).map(([key, value]) => [
    `AUTOLOOP_${key.toUpperCase()}`,
    String(value).replaceAll("\0", ""),
  ]);
  await supervisor.run({
    argv: ["/bin/sh", "-c", spec.notifyCommand],
    dir: spec.dir,
    env: { ...env, ...Object.fromEntries(variables) },
    stdin: JSON.stringify(facts),
    timeoutMs: TIMEOUT_MS,
    signal: new AbortController().signal,
    onOutput() {},
  });
}
