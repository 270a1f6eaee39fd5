/** Taking one run's work out again, and leaving all that came after it. */

import assert from "node:assert";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { listSome, subjectOf } from "../../core/format.js";
import { childRunId, topRunOf } from "../../core/graph-state.js";
import { lineageOf, type PlanSource } from "../../core/spec.js";
import type { RunState } from "../../core/state.js";
import { AutoloopError, badInput } from "../../host/errors.js";
import { replaceFile } from "../../host/files.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import { loadRun, type View } from "../../journal/log.js";
import type { Database } from "../../journal/schema.js";
import { readPlanFile } from "../../workflows/plan/file.js";
import { readPlan, setMarks } from "../../workflows/plan/read.js";
import { asCommitter } from "../../workspace/commit.js";
import type { Git } from "../../workspace/git.js";
import { advance, commitTree, isBeingRebased, locate, mergeTrees } from "../../workspace/merge.js";
import { findCheckout, lockCheckout } from "../../workspace/repository.js";
import { changesBetween, diffStat, overlayTree, writeBlob } from "../../workspace/trees.js";
import { type Place, type PlaceOptions, personsPlace } from "../drive/options.js";
import { holdFiles, moveFiles } from "../drive/rewind.js";
import { checkoutOf } from "../runs/checkout.js";
import { findRun } from "../runs/lookup.js";
import { inFamily } from "../runs/scope.js";
import { hasWork, reachOf } from "./reach.js";
import { REVERTS, UNDO_TRAILER } from "./undone.js";

/** With no `files`, the work was gone already. `commit` is null for work that was never committed. */
export type Undid = {
  runId: string;
  files: string[];
  commit: string | null;
  branch: string | null;
  redo: string | null;
};

/** What one run changed, between two trees or commits. `steps` are the boxes of a plan that it ticked. */
type Change = { runId: string; before: string; after: string; commit: string | null; steps: string[] };

type Job = { journal: Journal; place: Place; git: Git; run: View; top: View; changes: Change[] };

/**
 * Takes out the work of a run, a plan's item or a chain's step: by a new commit if it was committed, else in the
 * working files. Later work stays; where that has changed the same lines, it refuses and changes nothing.
 */
export async function undo(runId: string, options: PlaceOptions = {}): Promise<Undid> {
  const place = personsPlace(options, "undo");
  return withJournal(place, async (journal) => {
    const { database } = journal;
    const run = await loadRun(database, await findRun(database, runId, place));
    const top = await loadRun(database, topRunOf(run.runId));
    const refuse = (why: string, next: string) => badInput("cannot_undo", `Run ${run.runId} ${why}.`, next);
    if (!top.state.ending) throw refuse("has not ended", `Wait for it, or run \`autoloop stop ${top.runId}\`.`);
    if (run.runId.split(".").length > 2 || run.state.spec.part?.kind === "branch")
      throw refuse("shared its files with other runs", `Undo the whole with: autoloop undo ${top.runId}`);
    const reach = reachOf(top.state);
    if (!reach || !(hasWork(run.state) || run.state.rewoundFrom))
      throw refuse(
        "has put no work in your files or branches",
        `\`autoloop report ${top.runId}\` shows where it stands.`,
      );
    const { git } = await checkoutOf(top.state.spec, place);
    const changes = await changesOf(database, run);
    const job = { journal, place, git: await asCommitter(git), run, top, changes };
    return { runId: run.runId, ...(await (reach.kind === "files" ? inFiles(job) : onBranch(job, reach.branch))) };
  });
}

/** The latest first. */
async function changesOf(database: Database, { runId, state }: View): Promise<Change[]> {
  const { spec, landed, graph, baseCommit, baseTree, tree } = state;
  if (spec.workflow.kind === "graph") {
    const items: { at: number; changes: Change[] }[] = [];
    for (const child of Object.values(graph.children).filter(({ result }) => result?.commit)) {
      const id = childRunId(runId, child);
      const row = await database.selectFrom("runs").select("updated_at").where("id", "=", id).executeTakeFirstOrThrow();
      items.push({ at: row.updated_at, changes: await changesOf(database, await loadRun(database, id)) });
    }
    return items.sort((a, b) => b.at - a.at).flatMap(({ changes }) => changes);
  }
  assert(baseTree && tree);
  const commit = landed?.commit ?? state.commit?.id ?? null;
  const known = { runId, commit, steps: spec.item?.steps ?? [] };
  if (!landed) return [{ ...known, before: baseTree, after: (await lastWorkOf(database, runId, state)) ?? tree }];
  // A rebase may have landed several commits.
  if (spec.landing?.strategy === "rebase") return [{ ...known, before: `${baseCommit}`, after: tree }];
  return [{ ...known, before: `${commit}^`, after: `${commit}` }];
}

/** After a rewind, a run's own tree may hold anyone's edits. */
async function lastWorkOf(database: Database, runId: string, { rewoundFrom }: RunState) {
  if (!rewoundFrom) return null;
  const rounds = database.selectFrom("rounds").select("tree_after").where(inFamily("run_id", runId));
  const last = await rounds.where("tree_after", "is not", null).orderBy("started_at", "desc").executeTakeFirst();
  return last?.tree_after;
}

/** A plan file is left as it is: the ticks of neighbouring items would always conflict. */
async function without(
  { git, changes }: Pick<Job, "git" | "changes">,
  start: string,
  planPath?: string,
): Promise<string> {
  let tree = start;
  for (const { runId, ...change } of changes) {
    const names = [change.before, change.after].map((name) => `${name}^{tree}`);
    const [before = "", after = ""] = (await git.text(["rev-parse", ...names])).split("\n");
    const inPlan = planPath ? (await changesBetween(git, before, after)).filter(({ path }) => path === planPath) : [];
    const ticked = inPlan.map(({ path, after: blob }) => ({ path, blob }));
    const merged = await mergeTrees(
      git,
      await commitTree(git, after, [], "undo"),
      tree,
      await overlayTree(git, before, ticked),
    );
    if (merged.conflicts.length > 0) {
      const message = `Later work has changed the same lines of ${listSome(merged.conflicts)}, so nothing was undone.`;
      throw badInput(
        "undo_conflict",
        message,
        `Undo the later work first, or edit by hand: \`autoloop diff ${runId}\` shows what to take out.`,
      );
    }
    tree = merged.tree;
  }
  return tree;
}

/** Whether a run changed something, and none of it is left in the working files' `tree`. */
export async function isGoneFrom(database: Database, git: Git, run: View, tree: string): Promise<boolean> {
  if (!run.state.baseTree) return false;
  const changes = await changesOf(database, run);
  const [{ before, after } = { before: tree, after: tree }] = changes;
  const touched = new Set((await changesBetween(git, before, after)).map(({ path }) => path));
  if (touched.size === 0) return false;
  // A merge would take another's file with the same text for this one, renamed.
  if (!(await changesBetween(git, before, tree)).some(({ path }) => touched.has(path))) return true;
  try {
    return (await without({ git: await asCommitter(git), changes }, tree)) === tree;
  } catch (error) {
    if (error instanceof AutoloopError && error.code === "undo_conflict") return false;
    throw error;
  }
}

async function inFiles(job: Job): Promise<Omit<Undid, "runId">> {
  const { journal, place, top } = job;
  const { spec } = top.state;
  return holdFiles(journal, top.runId, place, await checkoutOf(spec, place), spec, async (run) => {
    const from = await run.workspace.checkpoints.take();
    const to = await without(job, from);
    if (to === from) return { files: [], commit: null, branch: null, redo: null };
    run.workspace.anchor.keep(to);
    const { files, undo } = await moveFiles(run, { from, to });
    return { files, commit: null, branch: null, redo: `autoloop rewind ${top.runId} ${undo}` };
  });
}

async function onBranch(job: Job, branch: string | null): Promise<Omit<Undid, "runId">> {
  const { git, place, run, top, changes } = job;
  const refuse = (why: string) =>
    badInput("cannot_undo", `Nothing was undone. ${why}`, "Put that right, and try again.");
  const target = await locate(git, branch, top.state.spec.checkout);
  if (!target) throw refuse(`The branch ${branch} is gone.`);
  if (!target.checkedOutIn && (await isBeingRebased(git, target.ref)))
    throw refuse(`${branch} is in the middle of a rebase.`);
  const checkout = target.checkedOutIn ? await findCheckout(target.checkedOutIn, place.env) : null;
  using cleanUp = new DisposableStack();
  if (checkout && !cleanUp.adopt(lockCheckout(checkout), (lock) => lock?.release()))
    throw refuse(`Another run is working in ${checkout.root}.`);

  const { workflow } = top.state.spec;
  const plan = workflow.kind === "graph" ? workflow.plan : undefined;
  const steps = changes.flatMap((change) => change.steps);
  const reverted = await without(job, target.tree, plan?.path);
  const tree = plan ? await untickedIn(git, reverted, plan, steps) : reverted;
  if (tree === target.tree) return { files: [], commit: null, branch, redo: null };
  // The user's own copy of the plan may have edits, and is unticked apart.
  const ownCopy =
    plan && existsSync(plan.file) && (!plan.isCommitted || plan.file === join(target.checkedOutIn ?? "", plan.path));
  const text = ownCopy && unticked(readPlanFile(plan.file), plan, steps);

  const { spec } = run.state;
  const reverts = changes.flatMap(({ commit }) => (commit ? [`${REVERTS} ${commit}.\n`] : []));
  const subject = `Revert "${subjectOf(lineageOf(spec)?.title ?? spec.goal)}"\n`;
  const message = [subject, reverts.join(""), `${UNDO_TRAILER} ${run.runId}\n`].filter(Boolean).join("\n");
  const commit = await commitTree(git, tree, [target.commit], message);
  const refusal = await advance(git, target, commit, ownCopy && plan.isCommitted ? plan.path : null);
  if (refusal) throw refuse(refusal);
  if (text) replaceFile(plan.file, text);
  return {
    files: (await diffStat(git, target.tree, tree)).files,
    commit,
    branch,
    redo: `git revert ${commit.slice(0, 10)}`,
  };
}

function unticked(text: string, plan: PlanSource, steps: string[]): string {
  const ticked = readPlan(text, plan.file, plan).items.filter(
    ({ key, state }) => state === "done" && steps.includes(key),
  );
  return ticked.length === 0
    ? text
    : setMarks(text, plan.file, Object.fromEntries(ticked.map(({ key }) => [key, "open"])));
}

async function untickedIn(git: Git, tree: string, plan: PlanSource, steps: string[]): Promise<string> {
  const [mode = "", , id] = (await git.text(["--literal-pathspecs", "ls-tree", tree, "--", plan.path])).split(/\s/);
  if (!id || !mode.startsWith("100")) return tree;
  const text = unticked((await git.run(["cat-file", "blob", id])).stdout.toString(), plan, steps);
  return overlayTree(git, tree, [{ path: plan.path, blob: { mode, id: await writeBlob(git, text) } }]);
}
