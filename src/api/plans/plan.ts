/** Running a plan file. */

import { basename, dirname, join, relative } from "node:path";
import { PLAN_DEFAULTS, planLimits } from "../../core/limits.js";
import type { Graph, PlanSource, RunSpec } from "../../core/spec.js";
import { databaseUrl } from "../../host/database-url.js";
import { badInput } from "../../host/errors.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import { defaultsFor, goalSpec } from "../../workflows/goal.js";
import { agentOf } from "../../workflows/plan/children.js";
import { agentsOf, freezePresets } from "../../workflows/plan/item-presets.js";
import { graphOf } from "../../workflows/plan/nodes.js";
import { GOAL_LOOP } from "../../workflows/roles.js";
import type { Settings } from "../../workflows/values.js";
import { asCommitter, currentBranch } from "../../workspace/commit.js";
import { branchInTheWay } from "../../workspace/git.js";
import { commitTree } from "../../workspace/merge.js";
import { findCheckout, openRepository, type Repository } from "../../workspace/repository.js";
import { emptyTree } from "../../workspace/trees.js";
import { warnerOf } from "../drive/listener.js";
import { type Place, type PlanOptions, personsPlace } from "../drive/options.js";
import { startRun, warnOfUncommitted } from "../drive/start.js";
import type { RunSummary } from "../runs/summary.js";
import { PLAN_GOAL } from "./latest.js";
import { planSettings } from "./settings.js";

/** Runs a plan's open items, side by side where it allows, and lands each one that passes as a commit. */
export async function plan(file?: string, options: PlanOptions = {}): Promise<RunSummary> {
  const place = personsPlace(options, "plan");
  // A rule's plan keeps to its worker, or a fleet that was full of plans would have no room for their items.
  if (!databaseUrl(place) || options.local || "forJob" in options) return startPlan(file, options, place);
  const fleet = await import("../fleet/plan.js");
  return withJournal(place, (journal) => startPlan(file, options, place, { ...fleet, journal }));
}

type Shared = typeof import("../fleet/plan.js") & { journal: Journal };

async function startPlan(file: string | undefined, options: PlanOptions, place: Place, shared?: Shared) {
  const { dir, env, home } = place;
  const checkout = await findCheckout(dir, env);
  const {
    plan: read,
    source: found,
    asked,
    config,
    settings,
  } = planSettings(file, options, place, checkout?.root ?? dir);
  if (!checkout) {
    throw badInput(
      "not_git",
      `A plan lands its items as commits, and ${dir} is not in a git repository.`,
      "Run `git init`, and commit the project.",
    );
  }
  const main = await openRepository(dir, home, env, checkout);
  const workers = (await shared?.fleetFor(shared.journal, main, place, warnerOf(options))) ?? [];
  const open = read ? graphOf(read, found.phases).nodes.filter(({ state }) => state === "open").length : 0;
  const name = relative(main.root, found.file);
  const spec = goalSpec(PLAN_GOAL + name, asked, config, { dir, root: main.root, env }, planLimits(open));
  // Found now, a missing agent or a bad preset costs nothing.
  const toDo = (read?.items ?? []).filter(({ state, optional }) => state === "open" && !optional);
  const cast = toDo.map((item) => ({ item, agent: agentOf(spec, item, env) }));
  const presets = freezePresets(spec, cast, env, warnerOf(options));
  const agents = [spec.agent, ...cast.map(({ agent }) => agent), ...agentsOf(presets)];
  spec.limits.maxCostUsd ??= defaultsFor(agents, planLimits(open)).maxCostUsd;

  const source = { ...found, path: name.startsWith("..") ? join(".autoloop", basename(name)) : name };
  const complete = async (placed: RunSpec, repository: Repository): Promise<RunSpec> => {
    const [target, blob] = await Promise.all([
      targetOf(repository),
      repository.git.resolve(`HEAD:${source.path}`),
      warnOfUncommitted(main, options, [name, `${dirname(name)}/`]),
    ]);
    const workflow = { ...graphFor(settings, target, { ...source, isCommitted: Boolean(blob) }), presets };
    if (!shared || workers.length === 0) return { ...placed, workflow };
    await shared.shareMemory(shared.journal, placed, warnerOf(options));
    const capacity = workers.reduce((sum, worker) => sum + worker.capacity, 0);
    const capped = shared.cappedForFleet(placed, planLimits(open).maxCostUsd, settings.maxCost !== undefined);
    return { ...capped, workflow: { ...workflow, workers: settings.parallel ?? capacity, onFleet: true } };
  };
  return startRun({ place, main, settings, options, spec, complete });
}

const graphFor = (settings: Settings, target: string | null, plan: PlanSource): Graph => ({
  kind: "graph",
  loop: GOAL_LOOP,
  workers: settings.parallel ?? PLAN_DEFAULTS.slots,
  itemIterations: settings.itemIterations ?? PLAN_DEFAULTS.itemIterations,
  landing: { target, strategy: settings.mergeStrategy ?? "squash" },
  plan,
});

/** A repository with no commit yet gets an empty one to build on. */
async function targetOf({ git }: Repository): Promise<string | null> {
  const [branch, head] = await Promise.all([currentBranch(git), git.resolve("HEAD")]);
  // Were this found when an item is first set aside, renaming the branch would take away the plan's target.
  if (branch === "autoloop") throw branchInTheWay(branch, "autoloop/<run>");
  if (!head) {
    const committer = await asCommitter(git);
    await committer.run(["update-ref", "HEAD", await commitTree(committer, await emptyTree(git), [], "Start\n")]);
  }
  return branch || null;
}
