/**
 * A run that may turn out to be a question. It starts with no check, so that an answer neither waits for the project's
 * tests nor depends on them, and takes the check on once code has changed or is said to have.
 */
import assert from "node:assert";
import { decide, type Effect } from "../../core/decide.js";
import type { Ending, Fact } from "../../core/events.js";
import type { CheckSpec } from "../../core/spec.js";
import type { RunState } from "../../core/state.js";
import { checkHere } from "../../engine/check-commands.js";
import { perform } from "../../engine/effects.js";
import { type Parts, Run, unlessStopped } from "../../engine/run.js";
import type { View } from "../../journal/log.js";
import { type CommandRun, summarize } from "../../workspace/checks/check.js";
import { withCopyOf } from "../../workspace/provide.js";
import { asksForChange, claimsChange } from "./wording.js";

/** Small local models often cannot write a verdict, and that must not make them useless for questions. */
const UNJUDGED: Ending = {
  outcome: "unverified",
  stopReason: "completed",
  detail: "No file changed, and the reviewer gave no verdict on the answer.",
};

const passed = (runs: CommandRun[]) => runs.every(({ status }) => status === "passed");

export class TaskRun extends Run {
  readonly #check: CheckSpec | null;

  constructor(view: View, parts: Parts, check: CheckSpec | null) {
    super({ ...view, fresh: [] }, parts);
    this.#check = check;
  }

  /** A request changes no file, so the built-in agent makes its first while git takes the first checkpoint. */
  override next(): Effect[] {
    const { state } = this;
    const mayOverlap = state.tree === null && state.calls === 0 && state.spec.hooks.length === 0;
    const [after] = mayOverlap ? decide({ ...state, treeIsCurrent: true }) : [];
    return after?.type === "round" && after.agent.name === "builtin" ? [after] : super.next();
  }

  override async record(fact: Fact | ((state: RunState) => Fact)): Promise<void> {
    const type = typeof fact === "function" ? null : fact.type;
    // A round that throws leaves the checkpoint behind.
    if (type === "run.ended") await Promise.allSettled([this.supervisor.clearedToAct]);
    await super.record(fact);
    if (type === "round.started" && !this.state.treeIsCurrent) {
      // The request is on its way within this turn of the event loop.
      this.supervisor.clearedToAct = new Promise(setImmediate).then(() => perform(this, { type: "checkpoint" }));
      this.inBackground(this.supervisor.clearedToAct);
    }
    if (type === "round.ended") await unlessStopped(this, this.#afterRound());
  }

  /** Its last round may have ended just as it was stopped. */
  static async resumed(view: View, parts: Parts, check: CheckSpec): Promise<TaskRun> {
    const run = new TaskRun(view, parts, check);
    await unlessStopped(run, run.#afterRound());
    return run;
  }

  async #afterRound(): Promise<void> {
    // The run is likely to end soon, and would then wait for this.
    this.inBackground(this.workspace.anchor.flush());
    const { spec, claim, tree, baseTree, questions } = this.state;
    if (tree !== baseTree) return this.#takeOnCheck();
    // Whoever answers goes on with it as an ordinary run.
    if (questions.length > 0) return this.#takeOnCheck();
    if (!claim) return;
    const [asked, claimed] = [asksForChange(spec.goal), claimsChange(spec.goal, claim.message)];
    if (asked || claimed) await this.#takeOnCheck();
    else if (claim.spoiledReviews > 0 && !spec.check) await perform(this, { type: "end", ending: UNJUDGED });
    if (asked && claimed) await this.record({ type: "claim.refused", refusal: { reason: "no_change" } });
  }

  async #takeOnCheck(): Promise<void> {
    const { spec, tree, baseTree } = this.state;
    const check = this.#check;
    if (!check || spec.check) return;
    assert(tree && baseTree);
    if (tree !== baseTree) await this.#measureBaseline(check.commands, baseTree, tree);
    await this.record(({ stopRequested }) =>
      stopRequested ? { type: "stop.requested" } : { type: "run.resumed", spec: { ...spec, check } },
    );
  }

  /** The files have moved on, so the check runs in a copy of the starting tree. */
  async #measureBaseline(commands: string[], baseTree: string, tree: string): Promise<void> {
    const { repository } = this.workspace;
    const inCopy = (of: string) =>
      withCopyOf(repository, of, (root) => checkHere(this, commands, { ...repository, root }));
    const before = await inCopy(baseTree);
    // A check that needs .git or this very path fails in any copy, which must not pass for red to green.
    const here = passed(before) || passed(await inCopy(tree)) ? null : await checkHere(this, commands);
    const isMisleading = here !== null && passed(here);
    const result = summarize(isMisleading ? here : before, null);
    await this.record({ type: "check.ended", purpose: "baseline", result, tree: baseTree, rewrote: false });
    await this.record({ type: "checkpoint.taken", tree, testsRevised: isMisleading });
  }
}
