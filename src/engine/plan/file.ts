/** The user's plan file while its run is driven: the source of truth, with the last good text kept beside it. */

import assert from "node:assert";
import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { PlanSource } from "../../core/spec.js";
import { AutoloopError, explained } from "../../host/errors.js";
import { replaceFile } from "../../host/files.js";
import { Mutex } from "../../host/mutex.js";
import { readPlanFile } from "../../workflows/plan/file.js";
import { graphOf, toDo, type Unit, unitsOf } from "../../workflows/plan/nodes.js";
import { type Plan, readPlan, withTicks } from "../../workflows/plan/read.js";
import { isTakenBack } from "../../workspace/merge.js";
import type { Run } from "../run.js";

/** `isTicked` once its mark has been set in the user's file. */
type Landed = { childKey: string; commit: string | null; isTicked: boolean };

export class PlanFile {
  readonly #run: Run;
  readonly #source: PlanSource;
  readonly #target: string | null;
  readonly #lastGoodFile: string;
  /** By the key of each step. */
  readonly #landed = new Map<string, Landed>();
  readonly #surveying = new Mutex();
  /** With every landed step ticked. */
  #lastGood: string;
  #seen = "";
  /** The file's text as we last left it, if the graph on record matches that. */
  #known: string | null = null;
  /** A landing ticks the committed plan and then the user's, which is usually the same text. */
  #lastTick = { from: "", to: "", steps: [] as string[] };

  constructor(run: Run) {
    const { spec, graph } = run.state;
    assert(spec.workflow.kind === "graph");
    this.#run = run;
    this.#source = spec.workflow.plan;
    this.#target = spec.workflow.landing.target;
    this.#lastGoodFile = join(run.store, "plan.last-good");
    const known = [this.#lastGoodFile, this.#source.file].find(existsSync);
    this.#lastGood = known ? readFileSync(known, "utf8") : "";
    for (const [childKey, { result }] of Object.entries(graph.children)) {
      for (const step of result?.steps ?? [])
        this.#landed.set(step, { childKey, commit: result?.commit ?? null, isTicked: !spec.worktree });
    }
  }

  get text(): string {
    return this.#lastGood;
  }

  get plan(): Plan {
    return this.#parse(this.#lastGood);
  }

  unit(key: string): Unit | undefined {
    return unitsOf(this.plan).find((unit) => unit.some((step) => step.key === key));
  }

  hasLanded(unit: Unit): boolean {
    return unit.some(({ key }) => this.#landed.has(key));
  }

  get looksChanged(): boolean {
    return this.#fingerprint() !== this.#seen;
  }

  /** The text as it is now, or null if it is no plan. */
  read(): string | null {
    return this.#isElsewhere() ? null : this.#tryReading().text;
  }

  replace(text: string): void {
    mkdirSync(dirname(this.#source.file), { recursive: true });
    replaceFile(this.#source.file, text);
  }

  withTicks(text: string, steps: string[]): string {
    this.#lastTick = { from: text, to: withTicks(text, this.#source, new Set(steps)), steps };
    return this.#lastTick.to;
  }

  landed(childKey: string, steps: string[], commit: string | null): void {
    for (const step of steps) this.#landed.set(step, { childKey, commit, isTicked: false });
  }

  /** Reads the file, ticks what has landed, and records the graph if it has changed. True if it has. */
  survey(): Promise<boolean> {
    return this.#surveying.run(async () => {
      const reopened = await this.#reopen();
      const fact = this.#isElsewhere() ? this.#goOnWithoutFile() : this.#takeInFile(reopened.length > 0);
      if (fact) await this.#run.record(fact.type === "graph.revised" ? { ...fact, reopened } : fact);
      return fact !== null;
    });
  }

  #takeInFile(mustRecord: boolean) {
    const { graph, spec, landed } = this.#run.state;
    const { text, problem } = this.#tryReading();
    if (text === null) {
      this.#known = null;
      return graph.isCurrent && graph.problem === problem ? null : { type: "graph.unreadable" as const, problem };
    }
    const isKnown = text === this.#known && graph.isCurrent && !mustRecord;
    const fresh = [...this.#landed].flatMap(([step, { isTicked }]) => (isTicked ? [] : [step]));
    const { from, to, steps } = this.#lastTick;
    this.#lastGood =
      isKnown && from === text && String(steps) === String(fresh) ? to : withTicks(text, this.#source, this.#landed);
    // Work in a worktree is not in the user's checkout until it is merged.
    const writesTicks = !spec.worktree || landed !== null;
    if (writesTicks && this.#lastGood !== text) this.replace(this.#lastGood);
    if (writesTicks) for (const entry of this.#landed.values()) entry.isTicked = true;
    this.#known = writesTicks ? this.#lastGood : text;
    this.#seen = this.#fingerprint();
    // A task section may have gained steps that its child was not given.
    const isLeftOpen = (unit: Unit) => toDo(unit).length > 0 && unit.some(({ key }) => fresh.includes(key));
    return isKnown && !unitsOf(this.plan).some(isLeftOpen) ? null : this.#revision();
  }

  #goOnWithoutFile() {
    this.#seen = this.#fingerprint();
    this.#lastGood = withTicks(this.#lastGood, this.#source, this.#landed);
    return this.#run.state.graph.isCurrent ? null : this.#revision();
  }

  #revision() {
    replaceFile(this.#lastGoodFile, this.#lastGood);
    return { type: "graph.revised" as const, ...graphOf(this.plan, this.#source.phases) };
  }

  /**
   * A tick that goes missing mid-run is usually an editor's stale buffer, and is set again. The item runs again if
   * it was unticked between two starts, if its commit was taken back, or if it may be a namesake of the one that landed.
   */
  async #reopen(): Promise<string[]> {
    const text = this.read();
    if (text === null || text === this.#known) return [];
    const { items } = this.#parse(text);
    const { state, workspace } = this.#run;
    const reopened = new Set<string>();
    for (const { key, title, state: mark } of items) {
      const entry = this.#landed.get(key);
      if (mark !== "open" || !entry?.isTicked || state.graph.children[entry.childKey]?.status === "active") continue;
      const isInDoubt = !state.graph.isCurrent || this.plan.items.filter((item) => item.title === title).length > 1;
      if (isInDoubt || (entry.commit && (await isTakenBack(workspace.repository.git, entry.commit, this.#target))))
        reopened.add(entry.childKey);
    }
    for (const [step, { childKey }] of this.#landed) if (reopened.has(childKey)) this.#landed.delete(step);
    return [...reopened];
  }

  /** The user has switched branch or is rebasing, so the committed file that lies there is another commit's. */
  #isElsewhere(): boolean {
    const { state, workspace } = this.#run;
    if (!this.#source.isCommitted || state.spec.worktree || this.#target === null) return false;
    const head = readFileSync(join(workspace.repository.gitDir, "HEAD"), "utf8").trim();
    // With the reftable format this file names no real branch.
    return head !== `ref: refs/heads/${this.#target}` && !head.endsWith("/.invalid");
  }

  #parse(text: string): Plan {
    return readPlan(text, this.#source.file, this.#source);
  }

  #tryReading(): { text: string; problem: null } | { text: null; problem: string } {
    this.#seen = this.#fingerprint();
    try {
      const text = readPlanFile(this.#source.file);
      if (text !== this.#known) graphOf(this.#parse(text), this.#source.phases);
      return { text, problem: null };
    } catch (error) {
      if (error instanceof AutoloopError) return { text: null, problem: explained(error) };
      throw error;
    }
  }

  #fingerprint(): string {
    const stats = statSync(this.#source.file, { throwIfNoEntry: false });
    return `${stats?.ino} ${stats?.size} ${stats?.mtimeMs}`;
  }
}
