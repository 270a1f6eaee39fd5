/** The user's plan file while its run is driven: the source of truth, with the last good text kept beside it. */
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Fact } from "../core/events.js";
import type { PlanSource } from "../core/spec.js";
import type { GraphState } from "../core/state.js";
import { AutoloopError } from "../host/errors.js";
import { readPlanFile, writePlanFile } from "../workflows/plan/file.js";
import { graphOf, toDo, type Unit, unitsOf } from "../workflows/plan/nodes.js";
import { type Plan, readPlan, setMarks } from "../workflows/plan/read.js";

export class PlanFile {
  readonly #source: PlanSource;
  readonly #lastGoodFile: string;
  #lastGood: string;
  #seen = "";
  /** The graph on record matches this text, ticks of landed items apart. */
  #recorded: string | null = null;
  /** A landing ticks the committed plan and then the user's, which is usually the same text. */
  #lastTick = { from: "", to: "", key: "" };

  constructor(source: PlanSource, store: string) {
    this.#source = source;
    this.#lastGoodFile = join(store, "plan.last-good");
    const known = [this.#lastGoodFile, source.file].find(existsSync);
    this.#lastGood = known ? readFileSync(known, "utf8") : "";
  }

  get text(): string {
    return this.#lastGood;
  }

  get plan(): Plan {
    return readPlan(this.#lastGood, this.#source.file, this.#source);
  }

  unit(key: string): Unit | undefined {
    return unitsOf(this.plan).find(([first]) => first.key === key);
  }

  get looksChanged(): boolean {
    return this.#fingerprint() !== this.#seen;
  }

  /** The text as it is now, or null if it is no plan. */
  read(): string | null {
    return this.#tryReading().text;
  }

  replace(text: string): void {
    mkdirSync(dirname(this.#source.file), { recursive: true });
    writePlanFile(this.#source.file, text);
  }

  withTick(text: string, key: string): string {
    this.#lastTick = { from: text, to: this.#ticked(text, (other) => other === key), key };
    return this.#lastTick.to;
  }

  #ticked(text: string, isLanded: (key: string) => boolean): string {
    const { file } = this.#source;
    const steps = unitsOf(readPlan(text, file, this.#source)).flatMap((unit) =>
      isLanded(unit[0].key) ? toDo(unit) : [],
    );
    return steps.length === 0 ? text : setMarks(text, file, Object.fromEntries(steps.map(({ key }) => [key, "done"])));
  }

  /**
   * Reads the file, and returns the fact to record if the graph has changed. Landed items are ticked again every
   * time, since saving an editor's stale buffer takes ticks away.
   */
  survey(graph: GraphState, isLanded: (key: string) => boolean): Fact | null {
    const { text, problem } = this.#tryReading();
    if (text === null) {
      this.#recorded = null;
      return graph.isCurrent && graph.problem === problem ? null : { type: "graph.unreadable", problem };
    }
    const isKnown = text === this.#recorded && graph.isCurrent;
    const { from, to, key } = this.#lastTick;
    this.#lastGood = isKnown && from === text && isLanded(key) ? to : this.#ticked(text, isLanded);
    if (this.#lastGood !== text) this.replace(this.#lastGood);
    this.#recorded = this.#lastGood;
    this.#seen = this.#fingerprint();
    if (isKnown) return null;
    writeFileSync(this.#lastGoodFile, this.#lastGood);
    return { type: "graph.revised", ...graphOf(this.plan, this.#source.phases) };
  }

  #tryReading(): { text: string; problem: null } | { text: null; problem: string } {
    this.#seen = this.#fingerprint();
    try {
      const text = readPlanFile(this.#source.file);
      if (text !== this.#recorded) graphOf(readPlan(text, this.#source.file, this.#source), this.#source.phases);
      return { text, problem: null };
    } catch (error) {
      if (error instanceof AutoloopError) return { text: null, problem: `${error.message} ${error.next}` };
      throw error;
    }
  }

  #fingerprint(): string {
    const stats = statSync(this.#source.file, { throwIfNoEntry: false });
    return `${stats?.ino} ${stats?.size} ${stats?.mtimeMs}`;
  }
}
