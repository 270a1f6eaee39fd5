/** Running the check's commands: in a run's files, in a copy of them, or once for a commit. */

import { join, relative } from "node:path";
import { originOf, type RunSpec } from "../core/spec.js";
import { randomId } from "../host/id.js";
import { type CommandRun, runCommand } from "../workspace/checks/check.js";
import { envIn } from "../workspace/environment.js";
import type { Repository } from "../workspace/repository.js";
import { mayAffectChecks } from "../workspace/tests/edits.js";
import { changesBetween } from "../workspace/trees.js";
import { commandConfiner } from "./confinement.js";
import { fillCommand } from "./prompts/placeholders.js";
import { type Run, unlessStopped } from "./run.js";
import { catchUpDependencies } from "./set-up.js";

/** The checkout here, or the one that the run began in. One may lie inside the other. */
function checkoutPattern(spec: RunSpec): RegExp {
  const paths = [spec.checkout, originOf(spec)].sort((a, b) => b.length - a.length);
  return new RegExp(`(?<![\\w./-])(?:${paths.map(RegExp.escape).join("|")})(?![\\w.-])`, "g");
}

/** Runs one command of the check in the run's own files, or in a copy of them at `root`. Throws if the run is stopped. */
export async function runAt(run: Run, command: string, root: string): Promise<CommandRun> {
  const { spec } = run.state;
  const ran = await runCommand(run.supervisor, {
    command,
    // A command that names the checkout must not lead back to it from a copy.
    line: fillCommand(
      run,
      command.replace(checkoutPattern(spec), () => root),
    ),
    root,
    dir: join(root, relative(spec.root, spec.dir)),
    env: envIn(root, spec, run.env),
    confine: commandConfiner(spec, root, run.env),
    timeoutMs: spec.limits.checkTimeoutMs,
    signal: run.signal,
    log: join(run.store, `check-${run.seq}-${randomId(8)}.log`),
  });
  return ran ?? Promise.reject(run.signal.reason);
}

/** A goal's check ends at its first failure. Work that lands must be compared on every command. */
export async function runAll(run: Run, commands: string[], each: (command: string) => Promise<CommandRun>) {
  const runs: CommandRun[] = [];
  for (const command of commands) {
    runs.push(await each(command));
    if (runs.at(-1)?.status !== "passed" && !run.state.spec.item && !run.state.accepted) break;
  }
  return runs;
}

/** In the run's own working tree, or in one of its slots'. */
export async function checkHere(run: Run, commands: string[], tree = run.workspace.repository): Promise<CommandRun[]> {
  if (commands.length === 0) return [];
  await catchUpDependencies(run, tree);
  run.show("check", commands.join(" && "));
  return runAll(run, commands, (command) => runAt(run, command, tree.root));
}

/** A commit's results are shared between items. `treeOf` gives a tree with its files, if a command must run. */
export function checkCommit(run: Run, commit: string, commands: string[], treeOf: () => Promise<Repository>) {
  return runAll(run, commands, async (command) => {
    for (;;) {
      const own = async () => (await checkHere(run, [command], await treeOf()))[0] as CommandRun;
      // Whoever was running it for all may have been stopped.
      const result = await unlessStopped(run, run.parts.queue.resultOn(commit, command, own));
      if (result) return result;
      run.signal.throwIfAborted();
    }
  });
}

/** Whether the work changed tests and nothing else. Asked only when that could excuse a failure. */
export async function onlyTestsChanged({ state, workspace }: Run, runs: CommandRun[]): Promise<boolean | undefined> {
  const { spec, baseTree, tree } = state;
  if (!spec.item || !baseTree || !tree || runs.every(({ status }) => status === "passed")) return undefined;
  const changes = await changesBetween(workspace.repository.git, baseTree, tree);
  return changes.length > 0 && changes.every(({ path, before }) => before === null && mayAffectChecks(path, []));
}
