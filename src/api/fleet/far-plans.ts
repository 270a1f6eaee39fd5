/** The plans that have had items on this worker, and what they have left on its machine. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import { Worktrees } from "../../engine/plan/slots.js";
import { namesIn } from "../../host/files.js";
import { runDir } from "../../host/home.js";
import { Mutex } from "../../host/mutex.js";
import type { Journal } from "../../journal/journal.js";
import { forgetCheckpoints } from "../../workspace/anchor.js";
import type { Repository } from "../../workspace/repository.js";
import { worktreesDir } from "../../workspace/worktree.js";
import { removeSlots } from "../upkeep/tidy.js";
import { FarPlan } from "./far-plan.js";

export class FarPlans {
  readonly #journal: Journal;
  /** Of their folders of worktrees, as two workers may share a home. */
  readonly #suffix: string;
  readonly #plans = new Map<string, FarPlan>();
  readonly #turn = new Mutex();

  constructor(journal: Journal, worker: string) {
    this.#journal = journal;
    this.#suffix = `@${worker}`;
  }

  /** Until this is disposed of, the plan is not swept away. */
  visit(id: string, main: Repository): Promise<{ plan: FarPlan } & Disposable> {
    const { database, home } = this.#journal;
    return this.#turn.run(async () => {
      const plan =
        this.#plans.get(id) ?? new FarPlan(database, id, new Worktrees(main, main.root, home, id + this.#suffix));
      this.#plans.set(id, plan);
      plan.guests++;
      return { plan, [Symbol.dispose]: () => void plan.guests-- };
    });
  }

  /** Removes the worktrees of plans that have ended, and all else of those that have finished. */
  async sweep(clones: Repository[]): Promise<void> {
    const { database, home } = this.#journal;
    for (const folder of namesIn(join(home, "worktrees"))) {
      if (!folder.endsWith(this.#suffix)) continue;
      const id = folder.slice(0, -this.#suffix.length);
      const row = await database
        .selectFrom("runs")
        .select(["outcome", "stop_reason", "root"])
        .where("id", "=", id)
        .executeTakeFirst();
      if (row && (row.outcome === null || row.outcome === "waiting" || row.stop_reason === "interrupted")) continue;
      const isFinished = !row || row.stop_reason === "completed";
      await this.#turn.run(async () => {
        if (this.#plans.get(id)?.guests) return;
        this.#plans.delete(id);
        for (const main of clones) {
          await removeSlots(main, home, folder);
          // In the plan's own checkout, `diff` and `undo` go on reading them.
          if (isFinished && row?.root !== main.root) await forgetCheckpoints(main, id);
          // Fetching leaves this out, and nobody else may ever use the clone.
          await main.git.run(["gc", "--auto", "--quiet"], { allow: [1, 128] });
        }
        // The journal has copies of their transcripts.
        for (const name of isFinished ? namesIn(runDir(home, "")) : [])
          if (name.startsWith(`${id}.`)) rmSync(runDir(home, name), { recursive: true, force: true });
        rmSync(worktreesDir(home, folder), { recursive: true, force: true });
      });
    }
  }
}
