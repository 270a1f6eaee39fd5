/** The effects of a graph: a plan's run, and the children that work for it. */

import assert from "node:assert";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Effect } from "../core/decide.js";
import type { Ending } from "../core/events.js";
import { clip, oneLine } from "../core/format.js";
import { PLANNER } from "../core/graph-state.js";
import { type Item, presetOf, type RunSpec } from "../core/spec.js";
import { isSuccess, type RunState } from "../core/state.js";
import { readEditedOrEmpty, saveEdited, skimEdited } from "../host/edited.js";
import { AutoloopError } from "../host/errors.js";
import { orElse } from "../host/files.js";
import { runDir } from "../host/home.js";
import { Mutex } from "../host/mutex.js";
import { itemSpec, type PlanSpec, plannerSpec } from "../workflows/plan/children.js";
import { relocated, withAgentsInReach, withLocalAgents } from "../workflows/relocate.js";
import type { Anchor } from "../workspace/anchor.js";
import type { Pristine } from "../workspace/checkpoints.js";
import { formerTipRef, sharedRef } from "../workspace/remote.js";
import { Workspace } from "../workspace/workspace.js";
import { keptBranch } from "./branch.js";
import { patienceOf } from "./carrier.js";
import { Children, type Placed, type Spawned } from "./children.js";
import { type Brief, PlanCopy } from "./plan/copy.js";
import { PlanFile } from "./plan/file.js";
import { finalCheck } from "./plan/final-check.js";
import type { FleetItems } from "./plan/fleet-items.js";
import { pristineAt, tipOf, Worktrees } from "./plan/slots.js";
import type { PlanDuties, Run } from "./run.js";
import { unlessStopped } from "./run.js";

const NOTES_CHARS = 8_000;

/** Beyond the items that landed while it was at work, an item must not break these many before them. */
const RECHECKED_ITEMS = 10;

const drivers = new WeakMap<Run, GraphDriver>();

export function driverOf(run: Run): GraphDriver {
  const driver = drivers.get(run) ?? new GraphDriver(run);
  drivers.set(run, driver);
  return driver;
}

class GraphDriver {
  readonly #run: Run;
  readonly #spec: PlanSpec;
  readonly #file: PlanFile;
  readonly #worktrees: Worktrees;
  readonly #children: Children;
  readonly #sharing = new Mutex();
  #nextShare: Promise<void> | undefined;
  #sharedTip = "";
  #fleet: Promise<FleetItems> | undefined;
  /** The commands of each item that has landed in this process, in order. */
  readonly #verifies: string[][] = [];

  constructor(run: Run) {
    const { spec } = run.state;
    assert(spec.workflow.kind === "graph");
    this.#run = run;
    this.#spec = { ...spec, workflow: spec.workflow };
    this.#file = new PlanFile(run);
    this.#children = new Children(run, async () => {
      if (run.state.graph.isCurrent && this.#file.looksChanged) await this.#survey();
    });
    this.#worktrees = new Worktrees(run.workspace.repository, spec.checkout, run.home, run.id);
  }

  async perform(effect: Effect & { type: "survey" | "spawn" | "finalCheck" }): Promise<void> {
    if (effect.type === "survey") await this.#survey();
    else if (effect.type === "finalCheck")
      await unlessStopped(
        this.#run,
        finalCheck(this.#run, this.#file, this.#worktrees, this.#spec.workflow.landing.target),
      );
    else await this.#spawn(effect.key);
  }

  /** An item that the user has removed or ticked is no longer worked on. */
  async #survey(): Promise<void> {
    if (!(await this.#file.survey())) return;
    const wanted = new Set(this.#run.state.graph.nodes.flatMap(({ key, state }) => (state === "open" ? [key] : [])));
    this.#children.stopWhere((key, child) => !wanted.has(key) && !child.accepted);
  }

  async #spawn(key: string): Promise<void> {
    const parent = this.#run;
    const { runId, state, ending, spent, wasIdle } = await this.#children.spawn(
      key,
      (child) => this.#work(child),
      this.#spec.workflow.onFleet ? async (child) => (await this.#fleetItems()).work(child, null) : undefined,
    );
    const landed = isSuccess(ending);
    const drafted =
      key === PLANNER && landed && new PlanCopy(this.#spec.workflow.plan, key, "", runDir(parent.home, runId)).edit;
    if (drafted) this.#file.replace(drafted.after);
    if (state && !landed) this.#leaveSign(state, ending);
    const [commit, steps] = [state?.landed?.commit ?? null, (landed && state?.spec.item?.steps) || []];
    const result = { ending, landed, commit, steps, branch: state ? keptBranch(state) : null };
    if (wasIdle && landed && key !== PLANNER) {
      this.#file.landed(key, steps, commit);
      await this.#survey();
    }
    // The file may have changed in the last moment, and what runs next depends on it.
    if (key !== PLANNER && this.#file.looksChanged) await this.#survey();
    await parent.record({ type: "child.ended", key, spent, result });
  }

  /** Null if the item has gone from the plan meanwhile. */
  async #work(child: Spawned): Promise<RunState | null> {
    const known = child.known?.state ?? null;
    const spec = known?.spec ?? this.#specOf(child.key, child.runId);
    if (!spec) return null;
    if (!this.#spec.workflow.onFleet)
      return this.#children.drive(child, await this.#place(child, spec, this.#run.workspace.anchor));
    return (await this.#fleetItems()).work(child, this.#settled(spec, known));
  }

  #fleetItems(): Promise<FleetItems> {
    this.#fleet ??= import("./plan/fleet-items.js").then(
      ({ FleetItems }) =>
        new FleetItems(this.#run, this.#children, this.#worktrees, {
          brief: () => this.#brief(),
          shareTip: () => this.#shareTip(),
          place: (child, spec) => this.#place(child, spec),
        }),
    );
    return this.#fleet;
  }

  async #place({ key, runId, slot, known: view }: Spawned, base: RunSpec, anchor?: Anchor): Promise<Placed> {
    const [parent, known] = [this.#run, view?.state ?? null];
    const { plan, landing, onFleet } = this.#spec.workflow;
    // After a crash the worktree still holds the child's edits; otherwise it has served others since.
    let repository = known?.start && !known.handedBack && !onFleet ? this.#worktrees.asLeft(slot) : null;
    let pristine: Pristine | undefined;
    if (!repository) {
      const own = await pristineAt(parent.workspace.repository, known?.baseCommit ?? null);
      pristine = own ?? parent.parts.queue.justLanded ?? (await tipOf(parent, landing.target));
      repository = await this.#worktrees.at(slot, pristine.commit, parent);
    }
    const { checkout, site } = parent.state.spec;
    // The merged tree is checked in this machine's sandbox, and not in that of the worker that it came from.
    const own = onFleet ? withLocalAgents(base, checkout, parent.env) : this.#settled(base, known);
    const spec = withAgentsInReach(relocated(own, { root: repository.root, checkout, site }));
    assert(spec.item);
    const store = runDir(parent.home, runId);
    const workspace = await Workspace.open(repository, spec, runId, store, { anchor, pristine });
    const copy = new PlanCopy(plan, key, repository.root, store);
    copy.takeBack("");
    if (pristine && known?.tree) await workspace.bringBack(known.tree, { isSettled: true });
    return { spec, workspace, plan: this.#dutiesFor(key, spec.item, copy), ...copy.lending(() => this.#brief()) };
  }

  #specOf(key: string, runId: string): RunSpec | undefined {
    const ids = { parentId: this.#run.id, runId };
    if (key === PLANNER) return plannerSpec(this.#spec, ids);
    const unit = this.#file.unit(key);
    return unit && itemSpec(this.#spec, ids, this.#file.plan, unit, this.#run.env);
  }

  /** With the limits and agents that the plan has now. */
  #settled(spec: RunSpec, state: RunState | null): RunSpec {
    const parent = this.#run.state;
    // An item's rounds are for one role, and a preset takes a round for each of its own.
    const rounds = this.#spec.workflow.itemIterations * Math.max(1, presetOf(spec)?.roles.length ?? 1);
    const limits = this.#children.limitsFor(parent.spec.limits, rounds, state);
    // A `resume` may have changed the plan's agent.
    const own = state && spec.item && this.#specOf(spec.item.key, "");
    return { ...spec, limits, agent: own?.agent ?? spec.agent, lineup: parent.spec.lineup };
  }

  async #shareTip(): Promise<void> {
    const { remote, lease, queue } = this.#run.parts;
    if (!remote) return;
    // One push that has yet to begin does for all who ask meanwhile.
    this.#nextShare ??= this.#sharing.run(async () => {
      this.#nextShare = undefined;
      const { commit } = await tipOf(this.#run, this.#spec.workflow.landing.target);
      const [before, patience] = [this.#sharedTip, patienceOf(this.#run)];
      if (commit === before) return;
      // The user may have rewritten the branch, and items still lie on what it was.
      if (before && !queue.follows(commit, before)) await remote.push(before, formerTipRef(lease, before), patience);
      await remote.push(commit, sharedRef(lease, "tip"), patience);
      this.#sharedTip = commit;
    });
    await this.#nextShare;
  }

  #brief(): Brief {
    const notes = this.#spec.workflow.plan.standingNotes.map(({ heading, file }) => {
      const text = skimEdited(file).trim();
      return text && `## ${heading}\n${clip(text, NOTES_CHARS)}`;
    });
    return { plan: this.#file.text, notes: notes.filter(Boolean).join("\n\n") };
  }

  #dutiesFor(key: string, { steps, verify }: Item, copy: PlanCopy): PlanDuties {
    const { root, workflow } = this.#spec;
    const { git } = this.#run.workspace.repository;
    const firstRechecked = Math.max(0, this.#verifies.length - RECHECKED_ITEMS);
    const withEdit = async (text: string | null) => text && copy.applyTo(text, git);
    return {
      root,
      plan: workflow.plan,
      shareTip: () => this.#shareTip(),
      recentVerifies: () => this.#verifies.slice(firstRechecked).flat(),
      editFits: async () => {
        if (!copy.edit || (await withEdit(this.#file.read()))) return true;
        copy.forgetEdit();
        return false;
      },
      tickForCommit: async () => {
        try {
          // The committed version may be no plan yet, or lack the item; the user's own is ticked all the same.
          const text = existsSync(copy.file) && (await withEdit(readFileSync(copy.file, "utf8")));
          if (text) writeFileSync(copy.file, this.#file.withTicks(text, steps));
          return Boolean(text);
        } catch (error) {
          if (error instanceof AutoloopError) return false;
          throw error;
        }
      },
      afterLanding: async (commit) => {
        const text = copy.edit && (await withEdit(this.#file.read()));
        if (text) this.#file.replace(text);
        copy.forgetEdit();
        this.#file.landed(key, steps, commit);
        this.#verifies.push(verify);
        await this.#survey();
      },
    };
  }

  /** A line in the guardrail notes, for an item that was tried and given up on. */
  #leaveSign({ spec, iterations }: RunState, { outcome, stopReason, detail }: Ending): void {
    const file = this.#spec.workflow.plan.guardrailsFile;
    if (!file || !(outcome === "needs_review" || stopReason === "stalled" || iterations >= spec.limits.maxIterations))
      return;
    mkdirSync(dirname(file), { recursive: true });
    // Notes that cannot be read whole are left as they are.
    const before = orElse(null, () => readEditedOrEmpty(file));
    if (before === null) return;
    const heading = before.includes("## Signs") ? "" : "\n## Signs\n";
    saveEdited(
      file,
      `${before}${heading}- ${new Date().toISOString()} ${oneLine(`"${spec.item?.title}" did not land. ${detail}`, 400)}\n`,
    );
  }
}
