/** What starting and going on with any run have in common. */
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import type { Fact } from "../../core/events.js";
import { listSome, subjectOf } from "../../core/format.js";
import type { RunSpec } from "../../core/spec.js";
import type { RunState } from "../../core/state.js";
import { drive } from "../../engine/drive.js";
import type { Run } from "../../engine/run.js";
import { setUp } from "../../engine/set-up.js";
import { badInput } from "../../host/errors.js";
import type { Supervisor } from "../../host/supervisor.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import { firstLease, takeLease } from "../../journal/lease.js";
import { append, createRun, type View } from "../../journal/log.js";
import { machineOf } from "../../journal/machine.js";
import { withAgentsInReach } from "../../workflows/relocate.js";
import type { Settings } from "../../workflows/values.js";
import { currentBranch, switchBranch } from "../../workspace/commit.js";
import { splitZ } from "../../workspace/git.js";
import { Remote } from "../../workspace/remote.js";
import type { Repository } from "../../workspace/repository.js";
import { makeWorktree, openWorktree, removeWorktree, worktreeRoot } from "../../workspace/worktree.js";
import { checkoutOf } from "../runs/checkout.js";
import { newRunId } from "../runs/lookup.js";
import { type RunSummary, summarize } from "../runs/summary.js";
import { tidyAfter } from "../upkeep/tidy.js";
import { holdRun } from "./hold-run.js";
import { listenerOf, warnerOf } from "./listener.js";
import type { Place, ResumeOptions, WatchOptions } from "./options.js";

/** What the hub adds to the options of a rule's run. */
export type ForJob = {
  /** `worker` is the one that drives it, if the hub does not. */
  forJob?: { worker?: string; amend(spec: RunSpec, runId: string): RunSpec; onRun(runId: string): Promise<void> };
};

export type Start = {
  place: Place;
  main: Repository;
  settings: Settings;
  options: WatchOptions & ForJob;
  /** As it would run in the user's checkout. */
  spec: RunSpec;
  /** Finishes the spec, once its working tree is held and on its branch. */
  complete(spec: RunSpec, repository: Repository): Promise<RunSpec>;
};

export const wantsWorktree = ({ worktree, automerge, worktreePath }: Settings) =>
  Boolean(worktree || automerge || worktreePath);

const holdingOf = (
  journal: Journal,
  runId: string,
  { checkout }: RunSpec,
  place: Place,
  options: WatchOptions & ForJob,
) => ({
  ...{ journal, runId, checkout, place },
  ...{ listener: listenerOf(options), holdsSlot: Boolean(options.forJob) },
});

export function startRun({ place, main, settings, options, complete, ...start }: Start): Promise<RunSummary> {
  return withJournal(place, async (journal) => {
    const runId = await newRunId(journal.database);
    const spec = wantsWorktree(settings) ? await inWorktree(start.spec, runId, main, settings, place) : start.spec;
    const holding = holdingOf(journal, runId, spec, place, options);
    const open = async (supervisor: Supervisor) =>
      spec.worktree ? worktreeOf(spec, main, supervisor, place, options) : main;
    const claim = async (owner: string, repository: Repository) => {
      if (spec.gitBranch && !spec.worktree) await switchBranch(repository, spec.gitBranch);
      const lease = firstLease(runId, owner);
      const completed = await complete(spec.worktree ? withAgentsInReach(spec) : spec, repository);
      const whole = journal.url ? await withSite(completed, main, place, options.forJob?.worker) : completed;
      const fact = { type: "run.started" as const, spec: options.forJob?.amend(whole, runId) ?? whole };
      const view = await createRun(journal.database, fact, lease);
      await options.forJob?.onRun(runId);
      return { lease, view };
    };
    const summary = await holdRun({ ...holding, open, claim }, (run) => finish(journal, run, main, options));
    if (settings.cleanup === "always" && summary.worktree && !summary.merged)
      warnerOf(options)("worktree.cleanup is always, but the worktree is kept, as its work is not merged.");
    return summary;
  });
}

/** What a worker drives can move to another. A person's own run pushes nothing, unless its items go to workers. */
async function withSite(spec: RunSpec, main: Repository, { home }: Place, worker?: string): Promise<RunSpec> {
  const isMovable = worker || (spec.workflow.kind === "graph" && spec.workflow.onFleet);
  const project = (isMovable && (await Remote.of(main))?.project) || null;
  return { ...spec, site: { machine: machineOf(home), worker: worker ?? null, project, origin: spec.checkout } };
}

/** `before` is recorded first, while the run is held. */
export async function continueRun(
  journal: Journal,
  known: View,
  spec: RunSpec,
  place: Place,
  options: ResumeOptions & ForJob,
  before?: Fact,
) {
  const { runId } = known;
  const main = await checkoutOf(spec, place);
  const holding = holdingOf(journal, runId, spec, place, options);
  const open = async (supervisor: Supervisor) =>
    spec.worktree
      ? (openWorktree(main, spec.root) ??
        withLastFiles(await worktreeOf(spec, main, supervisor, place, options), known.state))
      : main;
  let view = known;
  const claim = async (owner: string) => {
    const lease = await takeLease(journal, runId, owner);
    if (spec.gitBranch && !spec.worktree) await switchBranch(main, spec.gitBranch);
    const latest = before ? await append(journal.database, known, before, lease) : known;
    const resumed: Fact = { type: "run.resumed", spec, ...(options.noResume && { redoBranches: true }) };
    view = await append(journal.database, latest, resumed, lease);
    return { lease, view };
  };
  return holdRun({ ...holding, open, claim }, async (run) => {
    if (spec.check || !spec.laterCheck) return finish(journal, run, main, options);
    const { TaskRun } = await import("../chat/task-run.js");
    return finish(journal, await TaskRun.resumed(view, run.parts, spec.laterCheck), main, options);
  });
}

/** Uncommitted work went with the folder. A branch that a person has added to stays as they left it. */
async function withLastFiles(remade: Repository, { start, tree, recentTrees }: RunState): Promise<Repository> {
  const [head, held = ""] = (await remade.git.text(["rev-parse", "HEAD", "HEAD^{tree}"])).split("\n");
  if (!tree || !(head === start?.head || recentTrees.includes(held))) return remade;
  await remade.git.run(["read-tree", "--reset", "-u", "--no-recurse-submodules", tree]);
  await remade.git.run(["read-tree", "--reset", "HEAD"]);
  return remade;
}

/** A worktree starts from the last commit. */
export async function warnOfUncommitted(
  { git }: Repository,
  options: WatchOptions,
  except: string[] = [],
): Promise<void> {
  const entries = splitZ(await git.text(["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules"]));
  const paths = entries
    .map((entry) => entry.slice(3))
    .filter((path) => !except.includes(path) && !/^\.(autoloop|loopy)\//.test(path));
  const message = `Agents start from the last commit, and will not see your uncommitted ${listSome(paths)}.`;
  if (paths.length > 0) warnerOf(options)(message);
}

async function finish(journal: Journal, run: Run, main: Repository, { signal }: WatchOptions): Promise<RunSummary> {
  await drive(run, signal);
  await tidyAfter(run, main);
  return summarize(journal.database, run.id, run.state);
}

async function inWorktree(
  spec: RunSpec,
  runId: string,
  main: Repository,
  settings: Settings,
  { home, dir }: Place,
): Promise<RunSpec> {
  if (!main.isGit || !(await main.git.resolve("HEAD"))) {
    throw badInput(
      "no_commit",
      "A worktree starts from a commit, and there is none here.",
      "Run `git init` and commit the project.",
    );
  }
  const root = settings.worktreePath
    ? resolve(dir, settings.worktreePath)
    : worktreeRoot(home, runId, "tree", main.root);
  if (existsSync(root) && readdirSync(root).length > 0) {
    throw badInput(
      "path_in_use",
      `${root} is not empty.`,
      "Name a new folder for the worktree, or resume the run that made it.",
    );
  }
  const branch = settings.gitBranch ?? `${settings.branchPrefix?.replace(/\/+$/, "") ?? "autoloop"}/${runId}`;
  const target = (await currentBranch(main.git)) || null;
  if ((await main.git.run(["check-ref-format", "--branch", branch], { allow: [1, 128] })).code !== 0) {
    throw badInput(
      "bad_branch",
      `${branch} cannot be the name of a branch.`,
      "Change --git-branch or worktree.branch_prefix.",
    );
  }
  if (await main.git.resolve(`refs/heads/${branch}`)) {
    throw badInput("bad_branch", `The branch ${branch} exists already.`, "Name a new branch for the worktree.");
  }
  const landing = settings.automerge ? landingOf(spec.goal, target, settings) : null;
  const worktree = { branch, target, keep: settings.keepWorktree ?? settings.cleanup === "never" };
  return { ...spec, root, dir: join(root, relative(spec.root, spec.dir)), gitBranch: branch, worktree, landing };
}

export const landingOf = (goal: string, target: string | null, { mergeStrategy = "squash" }: Settings) => ({
  target,
  strategy: mergeStrategy,
  message: subjectOf(goal),
});

/** On its branch, which is made at HEAD the first time. */
export async function worktreeOf(
  spec: RunSpec,
  main: Repository,
  supervisor: Supervisor,
  { env }: Place,
  options: WatchOptions,
) {
  const { root, checkout, setupCommand, limits } = spec;
  const branch = spec.worktree?.branch ?? "";
  const existing = await main.git.resolve(`refs/heads/${branch}`);
  const shell = { supervisor, env, state: { spec }, signal: options.signal ?? new AbortController().signal };
  try {
    const repository = await makeWorktree({
      ...{ main, root, branch, setupCommand, commit: existing ?? "HEAD" },
      setUp: (command) => setUp(shell, command, root, checkout, limits.checkTimeoutMs),
      warn: warnerOf(options),
    });
    mkdirSync(spec.dir, { recursive: true });
    return repository;
  } catch (error) {
    await removeWorktree(main, root);
    if (!existing) await main.git.run(["update-ref", "-d", `refs/heads/${branch}`], { allow: [1, 128] });
    throw error;
  }
}
