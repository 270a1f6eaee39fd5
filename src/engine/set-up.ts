/** Readying a worktree. */

import type { RunSpec } from "../core/spec.js";
import { brokenEnvironment } from "../host/errors.js";
import { envIn } from "../workspace/environment.js";
import type { Repository } from "../workspace/repository.js";
import { overdueSetup } from "../workspace/worktree.js";
import { commandConfiner } from "./confinement.js";
import type { Run } from "./run.js";
import { type Shell, shell, withVariables } from "./shell.js";

/** Throws if it fails, which is before anything has been spent there. */
export async function setUp(
  { supervisor, env, signal, state }: Shell & { state: { spec: RunSpec } },
  command: string,
  root: string,
  checkout: string,
  timeoutMs: number,
): Promise<void> {
  const variables = withVariables(envIn(root, state.spec, env), { project_dir: checkout });
  const confine = commandConfiner(state.spec, root, env);
  const { failure } = await shell({ supervisor, signal, env: variables, confine }, command, root, timeoutMs);
  signal.throwIfAborted();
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
