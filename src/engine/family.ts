/** The effects of a graph: a plan's run, and the children that work for it in this process. */

import assert from "node:assert";
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { Effect } from "../core/decide.js";
import type { Ending } from "../core/events.js";
import { clip, oneLine } from "../core/format.js";
import { childRunId, PLANNER } from "../core/graph-state.js";
import { moneyLeft, timeLeft } from "../core/limits.js";
import type { Item, RunSpec } from "../core/spec.js";
import { isSuccess, type RunState, totalUsage } from "../core/state.js";
import { AutoloopError } from "../host/errors.js";
import { readEditedOrEmpty, readOrEmpty } from "../host/files.js";
import { runDir } from "../host/home.js";
import { firstLease, takeLease } from "../journal/lease.js";
import { append, createRun, loadRunIfAny, type View } from "../journal/log.js";
import { itemSpec, type PlanSpec, plannerSpec } from "../workflows/plan/children.js";
import { Workspace } from "../workspace/workspace.js";
import { drive } from "./drive.js";
import { unlessStopped } from "./evidence.js";
import { finalCheck } from "./final-check.js";
import { keptBranch } from "./landing.js";
import { PlanCopy } from "./plan-copy.js";
import { PlanFile } from "./plan-file.js";
import { type Member, Purse, spentBy } from "./purse.js";
import { type Parent, Run } from "./run.js";
import { Workers } from "./workers.js";

const WATCH_MS = 100;
const NOTES_CHARS = 8_000;

/** Beyond the items that landed while it was at work, an item must not break these many before them. */
const RECHECKED_ITEMS = 10;

const families = new WeakMap<Run, Family>();

export function familyOf(run: Run): Family {
  const family = families.get(run) ?? new Family(run);
  families.set(run, family);
  return family;
}

class Family {
  readonly #run: Run;
  readonly #spec: PlanSpec;
  readonly #file: PlanFile;
  readonly #workers: Workers;
  readonly #members = new Map<string, Member>();
  readonly #purse: Purse;
  /** The commands of each item that has landed in this process, in order. */
  readonly #verifies: string[][] = [];
  #watch: NodeJS.Timeout | undefined;

  constructor(run: Run) {
    const { spec } = run.state;
    assert(spec.workflow.kind === "graph");
    this.#run = run;
    this.#spec = { ...spec, workflow: spec.workflow };
    this.#file = new PlanFile(run);
    this.#purse = new Purse(run, this.#members);
    this.#workers = new Workers(run, spec.workflow.landing.target);
  }

  async perform(effect: Effect & { type: "survey" | "spawn" | "finalCheck" }): Promise<void> {
    if (effect.type === "survey") await this.#survey();
    else if (effect.type === "finalCheck")
      await unlessStopped(this.#run, finalCheck(this.#run, this.#file, this.#workers));
    else await this.#spawn(effect.key);
  }

  /** An item that the user has removed or ticked is no longer worked on. */
  async #survey(): Promise<void> {
    if (!(await this.#file.survey())) return;
    const wanted = new Set(this.#run.state.graph.nodes.flatMap(({ key, state }) => (state === "open" ? [key] : [])));
    for (const [key, { run, stop }] of this.#members) if (!wanted.has(key) && !run.state.accepted) stop.abort();
  }

  async #spawn(key: string): Promise<void> {
    const parent = this.#run;
    const child = parent.state.graph.children[key];
    assert(child);
    const runId = childRunId(parent.id, child);
    const known = await loadRunIfAny(parent.parts.journal.database, runId);
    const hasNothingToDo = known?.state.ending && (isSuccess(known.state.ending) || known.state.questions.length > 0);
    const state = hasNothingToDo
      ? known.state
      : await unlessStopped(parent, this.#driveChild(key, runId, child.slot, known));
    const ending = state?.ending ?? {
      outcome: "stopped",
      stopReason: "interrupted",
      detail: "It was stopped before it began.",
    };

    const landed = isSuccess(ending);
    const drafted =
      key === PLANNER && landed && new PlanCopy(this.#spec.workflow.plan, key, "", runDir(parent.home, runId)).edit;
    if (drafted) this.#file.replace(drafted.after);
    if (state && !landed) this.#leaveSign(state, ending);
    const [commit, steps] = [state?.landed?.commit ?? null, (landed && state?.spec.item?.steps) || []];
    const result = { ending, landed, commit, steps, branch: state ? keptBranch(state) : null };
    if (hasNothingToDo && landed && key !== PLANNER) {
      this.#file.landed(key, steps, commit);
      await this.#survey();
    }
    // The file may have changed in the last moment, and what runs next depends on it.
    if (key !== PLANNER && this.#file.looksChanged) await this.#survey();
    await parent.record({ type: "child.ended", key, spent: state ? spentBy(state) : child.spent, result });
  }

  /** Null if the item has gone from the plan meanwhile. */
  async #driveChild(key: string, runId: string, slot: number, known: View | null): Promise<RunState | null> {
    const parent = this.#run;
    const { journal, lease: parentLease } = parent.parts;
    const base = known?.state.spec ?? this.#specOf(key, runId);
    if (!base) return null;
    // After a crash the worktree still holds the child's edits; otherwise it has served others since.
    const inPlace = Boolean(known?.state.start) && !known?.state.handedBack;
    const { repository, pristine } = await this.#workers.ready(slot, known?.state.baseCommit ?? null, inPlace);
    const spec = this.#placed(base, repository.root, known?.state ?? null);
    assert(spec.item);
    const store = runDir(parent.home, runId);
    const workspace = await Workspace.open(repository, spec, runId, store, {
      anchor: parent.workspace.anchor,
      pristine,
    });
    const copy = new PlanCopy(this.#spec.workflow.plan, key, repository.root, store);
    copy.takeBack("");
    if (pristine && known?.state.tree) await workspace.bringBack(known.state.tree);

    const lease = known ? await takeLease(journal, runId, parentLease.owner) : firstLease(runId, parentLease.owner);
    const view = known
      ? await append(journal.database, known, { type: "run.resumed", spec }, lease)
      : await createRun(journal.database, { type: "run.started", spec }, lease);
    const run = new Run(view, {
      ...parent.parts,
      lease,
      workspace,
      listener: (event) => {
        parent.parts.listener(event);
        if (event.type.startsWith("round.")) this.#purse.charge(key);
      },
      parent: this.#parentFor(key, spec.item, copy),
    });
    const stop = new AbortController();
    this.#members.set(key, { run, stop, admitted: 0 });
    this.#watch ??= setInterval(() => parent.inBackground(this.#look()), WATCH_MS);
    try {
      await this.#passOnGuidance(run);
      await drive(run, AbortSignal.any([parent.signal, stop.signal]));
      return run.state;
    } finally {
      this.#members.delete(key);
      if (this.#members.size === 0) this.#watch = void clearInterval(this.#watch);
      workspace.checkpoints.close();
    }
  }

  #specOf(key: string, runId: string): RunSpec | undefined {
    const ids = { parentId: this.#run.id, runId };
    if (key === PLANNER) return plannerSpec(this.#spec, ids);
    const unit = this.#file.unit(key);
    return unit && itemSpec(this.#spec, ids, this.#file.plan, unit, this.#run.env);
  }

  /** A child may spend all that its parent has left; the purse keeps the sum within it. */
  #placed(spec: RunSpec, root: string, state: RunState | null): RunSpec {
    const parent = this.#run.state;
    const { itemIterations } = this.#spec.workflow;
    const left = moneyLeft(parent);
    const usedUp = state && state.iterations >= spec.limits.maxIterations && state.ending?.outcome !== "waiting";
    const limits = {
      ...parent.spec.limits,
      maxIterations: state ? spec.limits.maxIterations + (usedUp && state.ending ? itemIterations : 0) : itemIterations,
      maxCostUsd: left === null ? null : left + ((state && totalUsage(state).costUsd) ?? 0),
      maxRuntimeMs: timeLeft(parent) + (state?.workedMs ?? 0),
    };
    const dir = join(root, relative(parent.spec.root, parent.spec.dir));
    mkdirSync(dir, { recursive: true });
    // A `resume` may have changed the plan's agent.
    const own = state && spec.item && this.#specOf(spec.item.key, "");
    return { ...spec, root, dir, limits, agent: own?.agent ?? spec.agent };
  }

  async #look(): Promise<void> {
    if (this.#run.state.graph.isCurrent && this.#file.looksChanged) await this.#survey();
    for (const { run } of this.#members.values()) await this.#passOnGuidance(run);
  }

  async #passOnGuidance(child: Run): Promise<void> {
    for (const text of this.#run.state.guidance) {
      if (!child.state.guidance.includes(text)) await child.record({ type: "guidance.added", text });
    }
  }

  #parentFor(key: string, { steps, verify }: Item, copy: PlanCopy): Parent {
    const { root, workflow } = this.#spec;
    const { git } = this.#run.workspace.repository;
    const firstRechecked = Math.max(0, this.#verifies.length - RECHECKED_ITEMS);
    const withEdit = async (text: string | null) => text && copy.applyTo(text, git);
    return {
      root,
      plan: workflow.plan,
      admit: (call) => this.#purse.admit(key, call),
      beforeRound: () => {
        copy.lend(this.#file.text);
        const notes = workflow.plan.standingNotes.map(({ heading, file }) => {
          const text = readEditedOrEmpty(file).trim();
          return text && `## ${heading}\n${clip(text, NOTES_CHARS)}`;
        });
        return notes.filter(Boolean).join("\n\n");
      },
      afterRound: (closingWords) => copy.takeBack(closingWords),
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
    const heading = readOrEmpty(file).includes("## Signs") ? "" : "\n## Signs\n";
    appendFileSync(
      file,
      `${heading}- ${new Date().toISOString()} ${oneLine(`"${spec.item?.title}" did not land. ${detail}`, 400)}\n`,
    );
  }
}
