/** A plan that another machine drives, as a worker with some of its items sees it. */
import type { Call, Ending, Fact, Spent } from "../../core/events.js";
import type { RunState } from "../../core/state.js";
import type { Worktrees } from "../../engine/plan/slots.js";
import { isUnreported, refusalOf, spentBy, withSpending } from "../../engine/purse.js";
import { MergeQueue } from "../../engine/queue.js";
import type { Taken } from "../../fleet/taker.js";
import { Mutex } from "../../host/mutex.js";
import { append, catchUp, loadRun, type View } from "../../journal/log.js";
import { withWordsMasked } from "../../journal/masking.js";
import type { Database } from "../../journal/schema.js";
import { atomically } from "../../journal/transaction.js";

export class FarPlan {
  readonly worktrees: Worktrees;
  /** Nothing lands here. It shares the check of a commit between items that start from it. */
  readonly queue = new MergeQueue();
  /** How many of its items are at work here. */
  guests = 0;
  readonly #database: Database;
  readonly #id: string;
  readonly #turn = new Mutex();
  #view: View | undefined;

  constructor(database: Database, id: string, worktrees: Worktrees) {
    this.#database = database;
    this.#id = id;
    this.worktrees = worktrees;
  }

  latest(): Promise<RunState> {
    return this.#update((view) => catchUp(this.#database, view));
  }

  /** Counts the round in the plan's own record, so that the fleet as a whole keeps to its limits. */
  async admit(errand: Taken, key: string, child: RunState, call: Call): Promise<Ending | null> {
    let refusal: Ending | null = null;
    await this.#report(errand, key, (plan) => {
      refusal = refusalOf(withSpending(plan, [[key, spentBy(child)]]), call.purpose);
      return spentBy(child, refusal ? 0 : call.iteration);
    });
    return refusal;
  }

  /** Resolves once this, and every report before it, is on record. */
  async charge(errand: Taken, key: string, spent: () => Spent): Promise<void> {
    await this.#turn.run(async () => {});
    if (!this.#view || isUnreported(this.#view.state, key, spent())) await this.#report(errand, key, spent);
  }

  /** For what is true whoever has the item now. */
  async tell(fact: Fact & { type: "warning" | "spend.late" }): Promise<void> {
    await this.#update((view) => append(this.#database, view, withWordsMasked(fact)));
  }

  #report({ fence }: Taken, key: string, spentIn: (plan: RunState) => Spent): Promise<RunState> {
    return this.#update((view) =>
      atomically(this.#database, async (transaction) => {
        await fence(transaction);
        return append(transaction, view, (plan) => ({ type: "child.spent", key, spent: spentIn(plan) }));
      }),
    );
  }

  #update(step: (view: View) => Promise<View>): Promise<RunState> {
    return this.#turn.run(async () => {
      this.#view = await step(this.#view ?? (await loadRun(this.#database, this.#id)));
      return this.#view.state;
    });
  }
}
