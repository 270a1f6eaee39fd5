/** The effects that gather evidence. */
import assert from "node:assert";
import { statSync } from "node:fs";
import { join, relative } from "node:path";
import type { CheckResult } from "../core/evidence.js";
import { listSome } from "../core/format.js";
import { activePreset } from "../core/routing.js";
import { stopwatch } from "../host/clock.js";
import { brokenEnvironment } from "../host/errors.js";
import { findProgram } from "../host/path.js";
import { type CommandRun, runCommand, summarize, testsOf } from "../workspace/checks/check.js";
import { envIn } from "../workspace/environment.js";
import { ignoredSince } from "../workspace/ignored.js";
import { withCopyOf } from "../workspace/provide.js";
import type { Repository } from "../workspace/repository.js";
import { scan } from "../workspace/scans.js";
import { audit } from "../workspace/tests/audit.js";
import { mayAffectChecks } from "../workspace/tests/edits.js";
import { changesBetween } from "../workspace/trees.js";
import { commandConfiner } from "./confinement.js";
import { fillCommand } from "./placeholders.js";
import { type Run, STOP_REQUESTED } from "./run.js";
import { catchUpDependencies } from "./set-up.js";

const pathPattern = (path: string) => new RegExp(`(?<![\\w./-])${RegExp.escape(path)}(?![\\w.-])`, "g");

/** Runs one command of the check in the run's own files, or in a copy of them at `root`. Throws if the run is stopped. */
async function runAt(run: Run, command: string, root: string): Promise<CommandRun> {
  const { spec } = run.state;
  const ran = await runCommand(run.supervisor, {
    command,
    // A command that names the checkout must not lead back to it from a copy.
    line: fillCommand(
      run,
      command.replace(pathPattern(spec.checkout), () => root),
    ),
    root,
    dir: join(root, relative(spec.root, spec.dir)),
    env: envIn(root, spec.checkout, run.env),
    confine: commandConfiner(spec, root, run.env),
    timeoutMs: spec.limits.checkTimeoutMs,
    signal: run.signal,
    log: join(run.store, `check-${run.seq}-${crypto.randomUUID().slice(0, 8)}.log`),
  });
  return ran ?? Promise.reject(run.signal.reason);
}

/** A goal's check ends at its first failure. Work that lands must be compared on every command. */
async function runAll(run: Run, commands: string[], each: (command: string) => Promise<CommandRun>) {
  const runs: CommandRun[] = [];
  for (const command of commands) {
    runs.push(await each(command));
    if (runs.at(-1)?.status !== "passed" && !run.state.spec.item && !run.state.accepted) break;
  }
  return runs;
}

/** In the run's own working tree, or in one of its workers'. */
export async function checkHere(run: Run, commands: string[], tree = run.workspace.repository): Promise<CommandRun[]> {
  if (commands.length === 0) return [];
  await catchUpDependencies(run, tree);
  run.show("check", commands.join(" && "));
  return runAll(run, commands, (command) => runAt(run, command, tree.root));
}

/** A commit's results are shared between workers. `prepare` gives a tree with its files, if a command must run. */
export function checkCommit(run: Run, commit: string, commands: string[], prepare: () => Promise<Repository>) {
  return runAll(run, commands, async (command) => {
    for (;;) {
      const own = async () => (await checkHere(run, [command], await prepare()))[0] as CommandRun;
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

export async function check(run: Run, purpose: "baseline" | "claim"): Promise<void> {
  const { spec, baseline, baseCommit, tree } = run.state;
  const commands = spec.check?.commands ?? [];
  const { workspace } = run;
  let ranHere = false;
  const here = async () => {
    ranHere = true;
    return workspace.repository;
  };
  const isShared = purpose === "baseline" && spec.item && baseCommit;
  const running = isShared ? checkCommit(run, baseCommit, commands, here) : checkHere(run, commands);
  const willBeCommitted = purpose === "claim" && (spec.gitBranch || spec.item);
  const strays = willBeCommitted ? ignoredSince(workspace.repository, statSync(run.store).birthtimeMs) : [];
  const runs = await unlessStopped(
    run,
    Promise.all([running, strays]).then((found) => withoutStrays(run, ...found)),
  );
  // What a check leaves behind must not pass for the agent's progress, nor land as its work.
  const settled =
    !spec.item || !tree ? await workspace.settle() : isShared && !ranHere ? { tree } : await workspace.settleOn(tree);
  if (!runs) return run.record({ type: "checkpoint.taken", tree: settled.tree });
  if (purpose === "baseline") requirePrograms(run, runs);
  run.lastCheck = runs;
  const result = summarize(runs, baseline, await onlyTestsChanged(run, runs));
  await run.record({
    type: "check.ended",
    purpose,
    result,
    tree: settled.tree,
    rewrote: await rewrote(run, settled.tree),
  });
}

async function rewrote({ state: { claim, start, tree }, workspace }: Run, treeAfter: string): Promise<boolean> {
  if (!claim || !start || !tree || tree === treeAfter) return false;
  const { git } = workspace.repository;
  const [byCheck, sinceStart] = await Promise.all([
    changesBetween(git, tree, treeAfter),
    changesBetween(git, start.tree, treeAfter),
  ]);
  const isNew = new Set(sinceStart.flatMap(({ path, before }) => (before ? [] : [path])));
  return byCheck.some(({ path, before }) => before && !isNew.has(path));
}

/** A mistyped check would otherwise buy every round. An item's own command may need what the item installs. */
function requirePrograms({ state: { spec }, env }: Run, runs: CommandRun[]): void {
  for (const { command, exitCode, excerpt } of runs) {
    const [program] = /^[\w.+-]+(?=\s|$)/.exec(command) ?? [];
    if (
      exitCode !== 127 ||
      !program ||
      findProgram(program, env) ||
      !excerpt.includes(`${program}: `) ||
      spec.item?.verify.includes(command)
    )
      continue;
    throw brokenEnvironment(
      "check_missing",
      `The check \`${command}\` cannot run: ${program} is not on PATH.`,
      "Install it, or start again with another --check.",
    );
  }
}

/** Work that will be committed must pass without the new files that git ignores, since no commit will have them. */
async function withoutStrays(run: Run, runs: CommandRun[], strays: string[]): Promise<CommandRun[]> {
  const { tree } = run.state;
  const { repository } = run.workspace;
  if (strays.length === 0 || !tree) return runs;
  const inCopy = (command: string, except: string[]) =>
    withCopyOf(repository, tree, (root) => runAt(run, command, root), except);
  const note = `Git ignores ${listSome(strays)}, so no commit would have it, and without it this fails:\n`;
  const checked: CommandRun[] = [];
  for (const own of runs) {
    const bare = own.status === "passed" ? await inCopy(own.command, strays) : own;
    const needsThem = bare.status !== own.status && (await inCopy(own.command, [])).status === "passed";
    checked.push(needsThem ? { ...bare, excerpt: note + bare.excerpt } : own);
  }
  return checked;
}

/** Null if the work was cut off because a run was stopped. */
export const unlessStopped = <T>(run: Run, work: Promise<T>) =>
  work.catch((error) => (error === run.signal.reason || error === STOP_REQUESTED ? null : Promise.reject(error)));

const DOING = {
  originals: "running the original tests on the new code",
  proof: "running the new tests on the starting code",
  control: "making sure that the check runs in a scratch copy",
};

export async function auditClaim(run: Run): Promise<void> {
  const { spec, baseTree, baseline, baseRevised, claim } = run.state;
  assert(baseTree && claim);
  const withTests = (result: CheckResult | null) => result && { result, tests: testsOf(result.parts) };
  const clock = stopwatch(() => clock.read());
  try {
    const found = await audit({
      repository: run.workspace.repository,
      dir: spec.dir,
      commands: spec.check?.commands ?? [],
      baseTree,
      tree: claim.tree,
      baseline: baseRevised ? null : withTests(baseline),
      current: withTests(claim.check),
      async checkIn(root, purpose) {
        run.show("audit", DOING[purpose]);
        const runs = await runAll(run, spec.check?.commands ?? [], (command) => runAt(run, command, root));
        return { result: summarize(runs, baseline), tests: testsOf(runs) };
      },
    });
    const violations = await scan(run.workspace.repository, activePreset(run.state)?.scans ?? [], baseTree, claim.tree);
    await run.record({
      type: "audit.ended",
      audit: { ...found, ...(violations.length > 0 && { violations }), durationMs: clock.read() },
    });
  } catch (error) {
    if (error !== run.signal.reason) throw error;
  } finally {
    clock.stop();
  }
}
