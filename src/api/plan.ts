/** Running a plan file. */
import { copyFileSync, existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { listSome } from "../core/format.js";
import { PLAN_DEFAULTS, planLimits } from "../core/limits.js";
import type { Graph, PlanSource, RunSpec } from "../core/spec.js";
import { badInput } from "../host/errors.js";
import { readConfig } from "../workflows/config.js";
import { goalSpec, requireGoal } from "../workflows/goal.js";
import { agentOf } from "../workflows/plan/children.js";
import { readPlanFile } from "../workflows/plan/file.js";
import { findPlans } from "../workflows/plan/find.js";
import { graphOf } from "../workflows/plan/nodes.js";
import { type Outline, outline, readPlan } from "../workflows/plan/read.js";
import { GOAL_LOOP } from "../workflows/roles.js";
import { flagOf, readSettings, type Settings } from "../workflows/values.js";
import { currentBranch, identityFor } from "../workspace/commit.js";
import { splitZ } from "../workspace/git.js";
import { commitTree } from "../workspace/merge.js";
import { findCheckout, openRepository, type Repository } from "../workspace/repository.js";
import { emptyTree } from "../workspace/trees.js";
import { listenerOf } from "./listener.js";
import { type PlaceOptions, type PlanOptions, personsPlace, placeOf } from "./options.js";
import { startRun } from "./start.js";
import type { RunSummary } from "./summary.js";

const NEW_PLAN = "PLAN.md";

/** The file that was named, else the only plan in the usual places. */
function planFile(given: string | undefined, dir: string, mayBeNew: boolean): string {
  const found = given === undefined ? findPlans(dir) : [given];
  const [file = mayBeNew ? NEW_PLAN : null] = mayBeNew && found.length > 1 ? [] : found;
  if (file === null)
    throw badInput(
      "no_plan",
      "No plan file was found here.",
      'Name one, or have one written: autoloop plan --prompt "goal"',
    );
  if (found.length > 1 && !mayBeNew)
    throw badInput("several_plans", `There are several plans: ${listSome(found)}.`, "Name the one to run.");
  const path = resolve(dir, file);
  return existsSync(path) ? realpathSync(path) : path;
}

/** How a plan reads: its items, their order, and what can run together. It needs no agent and no repository. */
export async function outlinePlan(
  file?: string,
  options: PlaceOptions & { parallel?: number } = {},
): Promise<Outline & { file: string }> {
  const path = planFile(file, placeOf(options).dir, false);
  const { parallel = 1 } = readSettings(options, flagOf);
  return { file: path, ...outline(readPlan(readPlanFile(path), path, { independent: parallel > 1 })) };
}

/** Runs a plan's open items, side by side where it allows, and lands each one that passes as a commit. */
export async function plan(file?: string, options: PlanOptions = {}): Promise<RunSummary> {
  const place = personsPlace(options, "plan");
  const { dir, env, home } = place;
  const warn = (message: string) => listenerOf(options)({ type: "warning", message });
  const asked = readSettings(options, flagOf);
  const seed =
    options.prompt === undefined
      ? null
      : { text: requireGoal(options.prompt), afterwards: options.afterPlanning ?? "build" };
  const path = planFile(file, dir, seed !== null);
  const independent = (asked.parallel ?? 1) > 1;
  const read = seed && !existsSync(path) ? null : readPlan(readPlanFile(path), path, { independent });
  if (!(await findCheckout(dir, env))) {
    throw badInput(
      "not_git",
      `A plan lands its items as commits, and ${dir} is not in a git repository.`,
      "Run `git init`, and commit the project.",
    );
  }
  const main = await openRepository(dir, home, env);
  const config = readConfig(dir, main.root, warn);
  const settings = { ...config, ...asked };
  const phases = {
    from: settings.phase ?? null,
    only: settings.phaseOnly ?? false,
    skip: (settings.skipPhase ?? []).flatMap((names) => names.split(",")),
  };
  const open = read ? graphOf(read, phases).nodes.filter(({ state }) => state === "open").length : 0;
  const name = relative(main.root, path);
  const spec = goalSpec(`Plan ${name}`, asked, config, { dir, root: main.root, env }, planLimits(open));
  // Found now, a missing agent costs nothing.
  for (const item of read?.items ?? []) if (item.state === "open" && !item.optional) agentOf(spec, item, env);

  const source: PlanSource = {
    ...{ file: path, independent, phases, seed },
    path: name.startsWith("..") ? join(".autoloop", basename(path)) : name,
    commitTemplate: settings.commitMessage ?? null,
    standingNotes: [],
    guardrailsFile: null,
  };
  const complete = async (placed: RunSpec, repository: Repository): Promise<RunSpec> => {
    const [target, uncommitted] = await Promise.all([targetOf(repository), uncommittedFiles(main, name)]);
    if (uncommitted.length > 0)
      warn(`Agents start from the last commit, and will not see your uncommitted ${listSome(uncommitted)}.`);
    return { ...placed, workflow: graphFor(settings, target, await inOwnTree(source, placed, repository)) };
  };
  return startRun({ place, main, settings, options, spec, complete });
}

const graphFor = (settings: Settings, target: string | null, plan: PlanSource): Graph => ({
  kind: "graph",
  loop: GOAL_LOOP,
  workers: settings.parallel ?? PLAN_DEFAULTS.workers,
  itemIterations: settings.itemIterations ?? PLAN_DEFAULTS.itemIterations,
  landing: { target, strategy: settings.mergeStrategy ?? "squash" },
  plan,
});

/** A repository with no commit yet gets an empty one to build on. */
async function targetOf({ git }: Repository): Promise<string | null> {
  const [branch, head] = await Promise.all([currentBranch(git), git.resolve("HEAD")]);
  if (!head) {
    const committer = git.with(await identityFor(git));
    await committer.run(["update-ref", "HEAD", await commitTree(committer, await emptyTree(git), [], "Start\n")]);
  }
  return branch || null;
}

async function uncommittedFiles({ git }: Repository, planName: string): Promise<string[]> {
  const entries = splitZ(await git.text(["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules"]));
  const isThePlan = (path: string) => path === planName || path === `${dirname(planName)}/`;
  return entries
    .map((entry) => entry.slice(3))
    .filter((path) => !isThePlan(path) && !/^\.(autoloop|loopy)\//.test(path));
}

/** With --worktree a committed plan is ticked on that branch, so the worktree's copy is the one that counts. */
async function inOwnTree(source: PlanSource, { worktree }: RunSpec, { git, root }: Repository): Promise<PlanSource> {
  if (!worktree || !(await git.resolve(`HEAD:${source.path}`))) return source;
  const file = join(root, source.path);
  copyFileSync(source.file, file);
  return { ...source, file };
}
