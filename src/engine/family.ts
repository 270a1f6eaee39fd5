/** The effects of a graph: a plan's run, and the children that work for it in this process. */
import assert from "node:assert";
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { Effect } from "../core/decide.js";
import type { Call, Ending, Spent } from "../core/events.js";
import { clip, oneLine } from "../core/format.js";
import { childRunId, PLANNER } from "../core/graph-state.js";
import { moneyLeft, spentBudget, spentRounds, timeLeft } from "../core/limits.js";
import { addCost } from "../core/round.js";
import type { RunSpec } from "../core/spec.js";
import { isSuccess, type RunState, totalUsage } from "../core/state.js";
import { AutoloopError } from "../host/errors.js";
import { runDir } from "../host/home.js";
import { Mutex } from "../host/mutex.js";
import { firstLease, takeLease } from "../journal/lease.js";
import { append, createRun, loadRunIfAny, type View } from "../journal/log.js";
import { checkOf, itemSpec, type PlanSpec, plannerSpec, verifyOf } from "../workflows/plan/children.js";
import { unitsOf } from "../workflows/plan/nodes.js";
import { summarize } from "../workspace/check.js";
import { Workspace } from "../workspace/workspace.js";
import { drive } from "./drive.js";
import { checkCommit, unlessStopped } from "./evidence.js";
import { keptBranch } from "./landing.js";
import { PlanCopy } from "./plan-copy.js";
import { PlanFile } from "./plan-file.js";
import { type Listener, type Parent, Run } from "./run.js";
import { Workers } from "./workers.js";

const WATCH_MS = 100;
const NOTES_CHARS = 8_000;

/** `admitted` is the working round that it has last been allowed to start. */
type Member = { run: Run; stop: AbortController; admitted: number };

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
  /** In the order that they landed in this process, each with its own commands. */
  readonly #landings = new Map<string, string[]>();
  readonly #surveying = new Mutex();
  #watch: NodeJS.Timeout | undefined;

  constructor(run: Run) {
    const { spec } = run.state;
    assert(spec.workflow.kind === "graph");
    this.#run = run;
    this.#spec = { ...spec, workflow: spec.workflow };
    this.#file = new PlanFile(spec.workflow.plan, run.store);
    this.#workers = new Workers(run, spec.workflow.landing.target);
  }

  async perform(effect: Effect & { type: "survey" | "spawn" | "finalCheck" }): Promise<void> {
    if (effect.type === "survey") await this.#survey();
    else if (effect.type === "finalCheck") await unlessStopped(this.#run, this.#finalCheck());
    else await this.#spawn(effect.key);
  }

  #isLanded = (key: string) => this.#landings.has(key) || this.#run.state.graph.children[key]?.result?.landed === true;

  #survey(): Promise<void> {
    return this.#surveying.run(async () => {
      const fact = this.#file.survey(this.#run.state.graph, this.#isLanded);
      if (!fact) return;
      await this.#run.record(fact);
      const wanted = new Set(this.#run.state.graph.nodes.flatMap(({ key, state }) => (state === "open" ? [key] : [])));
      for (const [key, { run, stop }] of this.#members) if (!wanted.has(key) && !run.state.accepted) stop.abort();
    });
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

    const drafted =
      key === PLANNER &&
      isSuccess(ending) &&
      new PlanCopy(this.#spec.workflow.plan, key, "", runDir(parent.home, runId)).edit;
    if (drafted) this.#file.replace(drafted.after);
    if (
      state &&
      (ending.outcome === "needs_review" ||
        ending.stopReason === "stalled" ||
        (state.iterations >= state.spec.limits.maxIterations && !isSuccess(ending)))
    )
      this.#leaveSign(state, ending);
    const result = {
      ending,
      landed: isSuccess(ending),
      commit: state?.landed?.commit ?? null,
      branch: state ? keptBranch(state) : null,
    };
    // The file may have changed in the last moment, and what runs next depends on it.
    if (key !== PLANNER && this.#file.looksChanged) await this.#survey();
    await parent.record({ type: "child.ended", key, spent: state ? spentBy(state, 0) : child.spent, result });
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
      listener: this.#listenerFor(key),
      parent: this.#parentFor(key, copy),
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

  /** A child may spend all that its parent has left; `admit` keeps the sum within it. */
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
    const own = spec.item && this.#specOf(spec.item.key, "");
    return { ...spec, root, dir, limits, agent: (state && own?.agent) || spec.agent };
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

  /** The parent's state with what its children have spent and not yet reported. */
  #liveState(): RunState {
    const { state } = this.#run;
    let { iterations, usage } = state;
    for (const [key, member] of this.#members) {
      const [now, reported] = [spentBy(member.run.state, member.admitted), state.graph.children[key]?.spent];
      iterations += now.iterations - (reported?.iterations ?? 0);
      usage = {
        ...usage,
        costUsd: addCost(usage.costUsd, now.usage.costUsd && now.usage.costUsd - (reported?.usage.costUsd ?? 0)),
      };
    }
    return { ...state, iterations, usage };
  }

  #admit(key: string, { purpose, iteration }: Call): Ending | null {
    const member = this.#members.get(key);
    assert(member);
    member.admitted = 0;
    const state = this.#liveState();
    const refusal = spentBudget(state) ?? (purpose === "work" ? spentRounds(state) : null);
    if (!refusal) member.admitted = iteration;
    return refusal;
  }

  #listenerFor(key: string): Listener {
    const parent = this.#run;
    return (event) => {
      parent.parts.listener(event);
      const member = this.#members.get(key);
      const reported = parent.state.graph.children[key]?.spent;
      if (!member || !event.type.startsWith("round.")) return;
      const spent = spentBy(member.run.state, member.admitted);
      if (spent.iterations === reported?.iterations && spent.usage.costUsd === reported.usage.costUsd) return;
      parent.inBackground(parent.record({ type: "child.spent", key, spent }));
      if ((moneyLeft(this.#liveState()) ?? 0) >= 0) return;
      for (const { run, stop } of this.#members.values()) if (run.state.open) stop.abort();
    };
  }

  #parentFor(key: string, copy: PlanCopy): Parent {
    const { root, workflow } = this.#spec;
    const { git } = this.#run.workspace.repository;
    const landedBefore = this.#landings.size;
    return {
      root,
      admit: (call) => this.#admit(key, call),
      beforeRound: () => {
        copy.lend(this.#file.text);
        const notes = workflow.plan.standingNotes.map(({ heading, file }) => {
          const text = existsSync(file) ? new TextDecoder().decode(readFileSync(file)).trim() : "";
          return text && `## ${heading}\n${clip(text, NOTES_CHARS)}`;
        });
        return notes.filter(Boolean).join("\n\n");
      },
      afterRound: (closingWords) => copy.takeBack(closingWords),
      recentVerifies: () => [...this.#landings.values().drop(landedBefore)].flat(),
      tickForCommit: async () => {
        if (!existsSync(copy.file)) return null;
        try {
          const committed = readFileSync(copy.file, "utf8");
          writeFileSync(copy.file, this.#file.withTick(await copy.applyTo(committed, git), key));
          return workflow.plan.path;
        } catch (error) {
          // The committed version may be no plan yet; the user's own copy is ticked all the same.
          if (error instanceof AutoloopError) return null;
          throw error;
        }
      },
      afterLanding: async () => {
        const text = copy.edit && (this.#file.read() ?? null);
        if (text) this.#file.replace(await copy.applyTo(text, git));
        copy.forgetEdit();
        this.#landings.set(key, this.#members.get(key)?.run.state.spec.item?.verify ?? []);
        await this.#survey();
      },
    };
  }

  #leaveSign({ spec }: RunState, { detail }: Ending): void {
    const file = this.#spec.workflow.plan.guardrailsFile;
    if (!file) return;
    mkdirSync(dirname(file), { recursive: true });
    const heading = existsSync(file) && readFileSync(file, "utf8").includes("## Signs") ? "" : "\n## Signs\n";
    appendFileSync(
      file,
      `${heading}- ${new Date().toISOString()} ${oneLine(`"${spec.item?.title}" did not land. ${detail}`, 400)}\n`,
    );
  }

  /** The project's check and every landed item's own, on the target as it now is. */
  async #finalCheck(): Promise<void> {
    const run = this.#run;
    const { plan } = this.#file;
    const landed = unitsOf(plan).filter(([{ key }]) => this.#isLanded(key));
    const phases = landed.length > 0 ? new Set(landed.map(([{ phase }]) => phase)) : [null];
    const project = [...phases].flatMap((phase) => checkOf(this.#spec, plan, phase));
    const own = landed.map(verifyOf);
    const commands = [...new Set([...project, ...own.flat()])];
    const { commit: tip } = await this.#workers.tip();
    let worker: ReturnType<Workers["ready"]> | undefined;
    const runs = await checkCommit(run, tip, commands, async () => {
      worker ??= this.#workers.ready(0, tip, false);
      return (await worker).repository;
    });
    const covered = project.length > 0 || own.every((verify) => verify.length > 0);
    await run.record({ type: "graph.checked", result: runs.length > 0 ? summarize(runs, null) : null, covered });
  }
}

const spentBy = (state: RunState, admitted: number): Spent => ({
  usage: totalUsage(state),
  iterations: Math.max(state.iterations, admitted),
  workedMs: state.workedMs,
});
