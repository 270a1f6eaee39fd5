/**
 * An item's copy of the plan. It is in the worktree only during a round, so no checkpoint holds it and no merge
 * can conflict on it. What the agent adds waits here until the item lands.
 */

import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { RoundResult } from "../../core/events.js";
import { PLANNER } from "../../core/graph-state.js";
import type { PlanSource } from "../../core/spec.js";
import { AutoloopError, explained } from "../../host/errors.js";
import { replaceFile } from "../../host/files.js";
import { isSoundMerge, judgeEdit, withMarksOf } from "../../workflows/plan/edits.js";
import { readPlan } from "../../workflows/plan/read.js";
import type { Git } from "../../workspace/git.js";
import { mergeTexts } from "../../workspace/trees.js";
import type { Parent } from "../run.js";

/** What a plan tells its items: its own text, and the user's standing notes. */
export type Brief = { plan: string; notes: string };

type Edit = { before: string; after: string };
type Loan = Edit & { committed: string | null };
type Heard = Pick<RoundResult, "signals" | "faults" | "replanned">;

const readIf = (file: string) =>
  statSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file, "utf8") : null;

const save = (file: string, value: Edit) => replaceFile(file, JSON.stringify(value));

export class PlanCopy {
  readonly file: string;
  readonly #source: PlanSource;
  readonly #key: string;
  readonly #loanFile: string;
  readonly #editFile: string;

  constructor(source: PlanSource, key: string, root: string, store: string) {
    this.file = join(root, source.path);
    this.#source = source;
    this.#key = key;
    this.#loanFile = join(store, "plan.lent");
    this.#editFile = join(store, "plan.edit");
  }

  get edit(): Edit | null {
    return JSON.parse(readIf(this.#editFile) ?? "null");
  }

  lending(brief: () => Brief): Pick<Parent, "beforeRound" | "afterRound"> {
    return {
      beforeRound: () => {
        const { plan, notes } = brief();
        this.#lend(plan);
        return notes;
      },
      afterRound: (closingWords) => this.takeBack(closingWords),
    };
  }

  #lend(current: string): void {
    const loan: Loan = { ...(this.edit ?? { before: current, after: current }), committed: readIf(this.file) };
    save(this.#loanFile, loan);
    this.#put(loan.after || null);
  }

  /** Does nothing unless a copy is out, so it also tidies up after a crash. */
  takeBack(closingWords: string): Heard {
    const loan: Loan | null = JSON.parse(readIf(this.#loanFile) ?? "null");
    if (!loan) return { signals: [], faults: [] };
    const text = readIf(this.file) ?? "";
    const heard = this.#key === PLANNER ? this.#judgeDraft(loan, text, closingWords) : this.#judge(loan, text);
    this.#put(loan.committed);
    rmSync(this.#loanFile);
    return heard;
  }

  #judge({ before }: Loan, text: string): Heard {
    if (text === before && !existsSync(this.#editFile)) return { signals: [], faults: [] };
    const verdict = judgeEdit(before, text, this.#source.file, this.#key);
    if ("fault" in verdict) return { signals: [], faults: [verdict.fault] };
    if (verdict.text === before) rmSync(this.#editFile, { force: true });
    else save(this.#editFile, { before, after: verdict.text });
    const title = `This item is blocked: ${verdict.blockedBy}`;
    return {
      signals: verdict.blockedBy ? [{ type: "ask", title, text: "", options: [] }] : [],
      faults: [],
      replanned: verdict.split,
    };
  }

  /** A planner with no tools can give the plan as its message. */
  #judgeDraft({ before }: Loan, written: string, closingWords: string): Heard {
    const said = /^```(?:md|markdown)\n(.*)\n```/ms.exec(closingWords)?.[1] ?? closingWords;
    const after = written === before && /^\s*[-*] \[ \]/m.test(said) ? `${said.trim()}\n` : written;
    try {
      const wasDone = new Set(
        before
          ? readPlan(before, this.#source.file).items.flatMap(({ key, state }) => (state === "open" ? [] : [key]))
          : [],
      );
      const { items } = readPlan(after, this.#source.path);
      if (after === before)
        return { signals: [], faults: ["The plan is unchanged. Add the work that the goal asks for."] };
      const ticked = items.find(({ key, state }) => state !== "open" && state !== "blocked" && !wasDone.has(key));
      if (ticked) return { signals: [], faults: [`New items must be open, and "${ticked.title}" is not.`] };
      save(this.#editFile, { before, after });
      return { signals: [], faults: [], replanned: true };
    } catch (error) {
      if (error instanceof AutoloopError)
        return { signals: [], faults: [`The plan was not used: ${explained(error)}`] };
      throw error;
    }
  }

  #put(text: string | null): void {
    if (text === readIf(this.file)) return;
    rmSync(this.file, { force: true, recursive: true });
    if (text === null) return;
    mkdirSync(dirname(this.file), { recursive: true });
    writeFileSync(this.file, text);
  }

  /** `text` with the agent's additions, or null if they do not fit it. */
  async applyTo(text: string, git: Git): Promise<string | null> {
    const { edit } = this;
    if (!edit || text === edit.before) return edit?.after ?? text;
    const { file } = this.#source;
    // With the same marks on every side, a neighbour's tick is no conflict.
    const sides = [text, ...[edit.before, edit.after].map((side) => withMarksOf(text, side, file))];
    const merged = (await mergeTexts(git, sides, ["--union"])).toString();
    return isSoundMerge(merged, text, edit, file) ? merged : null;
  }

  forgetEdit(): void {
    rmSync(this.#editFile, { force: true });
  }
}
