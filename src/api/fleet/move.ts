/** Bringing a run to this machine from one that has lost it, by what it has pushed. */
import assert from "node:assert";
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Graph, RunSpec } from "../../core/spec.js";
import { isFinished, type RunState } from "../../core/state.js";
import { unpackLuggage } from "../../engine/luggage.js";
import { badInput } from "../../host/errors.js";
import { orElse, readOrEmpty, replaceFile } from "../../host/files.js";
import { runDir } from "../../host/home.js";
import { Supervisor } from "../../host/supervisor.js";
import type { Journal } from "../../journal/journal.js";
import { asOwner, takeLease } from "../../journal/lease.js";
import { append, loadRun } from "../../journal/log.js";
import { machineOf } from "../../journal/machine.js";
import { withTicks } from "../../workflows/plan/read.js";
import { relocated, withLocalAgents } from "../../workflows/relocate.js";
import { currentBranch } from "../../workspace/commit.js";
import { advance, locate } from "../../workspace/merge.js";
import type { Repository } from "../../workspace/repository.js";
import { worktreeRoot } from "../../workspace/worktree.js";
import type { Place, WatchOptions } from "../drive/options.js";
import { worktreeOf } from "../drive/start.js";
import { cloneFor, isElsewhere } from "../runs/checkout.js";
import { countOnFleet } from "./plan.js";

/** Does nothing to a run that is here, or has finished. `place.dir` is in this machine's clone of its project. */
export async function moveHere(
  journal: Journal,
  runId: string,
  place: Place,
  options: WatchOptions & { forJob?: { worker?: string } },
) {
  const { database, home } = journal;
  const seen = (await loadRun(database, runId)).state;
  if (!isElsewhere(seen.spec, home) || isFinished(seen.ending)) return;
  await asOwner(journal, runId, async (owner) => {
    const lease = await takeLease(journal, runId, owner);
    const known = await loadRun(database, runId);
    const { state } = known;
    const { repository: main, remote } = await cloneFor(runId, state.spec, place);
    if (state.spec.workflow.kind === "graph" && state.spec.workflow.onFleet)
      await countOnFleet(journal, state.spec, place);
    const own = withLocalAgents(state.spec, main.root, place.env);
    assert(own.site);
    const site = { ...own.site, machine: machineOf(home), worker: options.forJob?.worker ?? null };
    const { workflow } = own;
    const isPlan = workflow.kind === "graph";
    if (isPlan) await catchUpBranch(main, own, workflow, await remote.fetchedTip(runId));

    // What was edited in another machine's checkout has no place in this one's, so it goes on in a worktree.
    const inWorktree = !isPlan || own.worktree !== null;
    const root = inWorktree ? worktreeRoot(home, runId, "tree", main.root) : main.root;
    if (inWorktree) {
      own.worktree ??= { branch: `autoloop/${runId}`, target: (await currentBranch(main.git)) || null, keep: false };
      own.gitBranch = own.worktree.branch;
      await using cleanUp = new AsyncDisposableStack();
      const supervisor = cleanUp.adopt(new Supervisor(owner), (it) => it.close());
      if (!isPlan) await main.git.run(["update-ref", `refs/heads/${own.gitBranch}`, state.baseCommit ?? "HEAD"]);
      const { git } = await worktreeOf(
        { ...own, root, dir: root, checkout: main.root },
        main,
        supervisor,
        place,
        options,
      );
      if (state.tree && (!isPlan || state.accepted || state.merges > 0)) {
        await git.run(["read-tree", "--reset", "-u", "--no-recurse-submodules", state.tree]);
        await git.run(["read-tree", "--reset", "HEAD"]);
      }
    }
    const spec = relocated(own, { root, checkout: main.root, site });
    await unpackLuggage(journal, runId, root);
    if (spec.workflow.kind === "graph") await restorePlan(main, spec.workflow, state, runDir(home, runId));
    await append(database, known, { type: "run.moved", spec }, lease);
  });
}

/** Only ever forwards: nothing that this clone has is given up. */
async function catchUpBranch({ git, root }: Repository, { worktree }: RunSpec, { landing }: Graph, tip: string) {
  if (!tip) return;
  const target = await locate(git, landing.target, root);
  if (!target) await git.run(["update-ref", `refs/heads/${landing.target}`, tip]);
  const name = landing.target ?? "HEAD";
  const refuse = (why: string, next: string) => badInput("cannot_move", `The plan cannot go on here: ${why}`, next);
  if (!worktree && target?.checkedOutIn !== root) throw refuse(`it lands on ${name}.`, `Run \`git switch ${name}\`.`);
  const isAncestor = async (a: string, b: string) =>
    (await git.run(["merge-base", "--is-ancestor", a, b], { allow: [1] })).code === 0;
  if (!target || (await isAncestor(tip, target.commit))) return;
  if (!(await isAncestor(target.commit, tip)))
    throw refuse(`${name} has commits that the plan's work lacks.`, `Run \`git merge ${tip}\`, then resume again.`);
  const refusal = await advance(git, target, tip, null);
  if (refusal) throw refuse(refusal, "Commit or stash your edits, then resume again.");
}

/** The plan may have had edits that no commit holds. A file here that says otherwise may be another plan altogether. */
async function restorePlan({ git }: Repository, { plan }: Graph, { spec, graph }: RunState, store: string) {
  const here = readOrEmpty(plan.file);
  const text = readOrEmpty(join(store, "plan.last-good")) || here;
  if (!text) return;
  const landed = new Set(Object.values(graph.children).flatMap(({ result }) => result?.steps ?? []));
  const ticked = withTicks(text, plan, landed);
  const isEdited = here && (!plan.isCommitted || (await git.text(["status", "--porcelain", "--", plan.file])));
  if (isEdited && orElse(null, () => withTicks(here, plan, landed)) !== ticked) {
    const next = "Move it aside, then resume again. You can edit the plan while it runs.";
    throw badInput("cannot_move", `The plan cannot go on here: ${plan.file} differs from the run's own.`, next);
  }
  mkdirSync(dirname(plan.file), { recursive: true });
  replaceFile(plan.file, spec.worktree ? text : ticked);
}
