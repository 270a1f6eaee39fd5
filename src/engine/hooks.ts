/** The user's own shell commands: notification, hooks around a round, and a worktree's set-up. */
import { oneLine } from "../core/format.js";
import type { Hooks } from "../core/spec.js";
import { brokenEnvironment } from "../host/errors.js";
import type { Supervisor } from "../host/supervisor.js";
import { envIn } from "../workspace/environment.js";
import type { Repository } from "../workspace/repository.js";
import { overdueSetup } from "../workspace/worktree.js";
import type { Run } from "./run.js";

const NOTIFY_TIMEOUT_MS = 10_000;

type Shell = { supervisor: Supervisor; env: NodeJS.ProcessEnv; signal: AbortSignal };

/** Null if it succeeded; otherwise the end of its output. */
async function shell({ supervisor, env, signal }: Shell, command: string, dir: string, timeoutMs: number, stdin = "") {
  let tail = "";
  const { code, cutoff } = await supervisor.run({
    ...{ argv: ["/bin/sh", "-c", command], dir, env, stdin, timeoutMs, signal },
    onOutput(_, chunk) {
      tail = (tail + chunk.subarray(-400)).slice(-400);
    },
  });
  return code === 0 && !cutoff ? null : `${cutoff ?? `exit code ${code}`}${tail && `: ${oneLine(tail, 400)}`}`;
}

const withVariables = (env: NodeJS.ProcessEnv, facts: Record<string, string | number>) => ({
  ...env,
  ...Object.fromEntries(
    Object.entries(facts).map(([key, value]) => [`AUTOLOOP_${key.toUpperCase()}`, String(value).replaceAll("\0", "")]),
  ),
});

/** Tells `notify.command` how the run ended or why it is parked. A child speaks up only with a question. */
export async function notify({ id, state, env, supervisor }: Run): Promise<void> {
  const { spec, ending, iterations } = state;
  if (!spec.notifyCommand || !ending || ending.stopReason === "interrupted") return;
  if (spec.item && ending.stopReason !== "question") return;
  const { outcome, stopReason, detail } = ending;
  const facts = { run_id: id, outcome, stop_reason: stopReason, detail, iterations, project_dir: spec.checkout };
  const context = { supervisor, env: withVariables(env, facts), signal: new AbortController().signal };
  await shell(context, spec.notifyCommand, spec.checkout, NOTIFY_TIMEOUT_MS, JSON.stringify(facts));
}

export async function runHook(run: Run, name: keyof Hooks): Promise<void> {
  const { spec, open, iterations } = run.state;
  const command = spec.hooks[name];
  if (!command) return;
  const facts = {
    run_id: run.id,
    iteration: open?.iteration ?? iterations,
    item: spec.item?.title ?? "",
    project_dir: spec.checkout,
  };
  const context = {
    supervisor: run.supervisor,
    signal: run.signal,
    env: withVariables(envIn(spec.root, spec.checkout, run.env), facts),
  };
  const failure = await shell(context, command, spec.dir, spec.limits.checkTimeoutMs);
  if (failure) run.parts.listener({ type: "warning", message: `The ${name} hook failed (${failure}).` });
}

/** Throws if it fails, which is before anything has been spent there. */
export async function setUp(
  context: Shell,
  command: string,
  root: string,
  checkout: string,
  timeoutMs: number,
): Promise<void> {
  const failure = await shell(
    { ...context, env: withVariables(envIn(root, checkout, context.env), { project_dir: checkout }) },
    command,
    root,
    timeoutMs,
  );
  if (context.signal.aborted) throw context.signal.reason;
  if (!failure) return;
  const next = "Put that right, or name the command that readies a fresh checkout with --setup.";
  throw brokenEnvironment("setup_failed", `Setting up a worktree with \`${command}\` failed (${failure}).`, next);
}

/** If this fails, the check that follows says what is missing. */
export async function catchUpDependencies(run: Run, tree: Repository): Promise<void> {
  const { setupCommand, checkout, limits } = run.state.spec;
  const command = tree.root !== checkout && overdueSetup(tree, setupCommand);
  if (!command) return;
  run.show("check", command);
  await setUp(run, command, tree.root, checkout, limits.checkTimeoutMs).catch(() => {});
}
