/** The check effect: a baseline, or the evidence for a claim. */

import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { listSome } from "../core/format.js";
import { brokenEnvironment } from "../host/errors.js";
import { findProgram } from "../host/path.js";
import { type CommandRun, summarize } from "../workspace/checks/check.js";
import { ignoredSince } from "../workspace/ignored.js";
import { provideEntries, withCopyOf } from "../workspace/provide.js";
import { changesBetween } from "../workspace/trees.js";
import { checkCommit, checkHere, onlyTestsChanged, runAt } from "./check-commands.js";
import { type Run, unlessStopped } from "./run.js";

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
  const isCopy = (entry: string) => spec.root !== spec.checkout && existsSync(join(spec.checkout, entry));
  const strays = willBeCommitted ? ignoredSince(workspace.repository, statSync(run.store).birthtimeMs, isCopy) : [];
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

/** Work that will be committed must pass without what it did to files that git ignores, since no commit will have that. */
async function withoutStrays(run: Run, runs: CommandRun[], strays: string[]): Promise<CommandRun[]> {
  const { tree, spec } = run.state;
  const { repository } = run.workspace;
  if (strays.length === 0 || !tree) return runs;
  const inCopy = (command: string, except: string[]) =>
    withCopyOf(
      repository,
      tree,
      async (root) => {
        if (spec.root !== spec.checkout) await provideEntries(spec.checkout, root, except, "link");
        return runAt(run, command, root);
      },
      except,
    );
  const note = `Git ignores ${listSome(strays)}, so no commit would have your work there, and without that this fails:\n`;
  const checked: CommandRun[] = [];
  for (const own of runs) {
    const bare = own.status === "passed" ? await inCopy(own.command, strays) : own;
    const needsThem = bare.status !== own.status && (await inCopy(own.command, [])).status === "passed";
    checked.push(needsThem ? { ...bare, excerpt: note + bare.excerpt } : own);
  }
  return checked;
}
