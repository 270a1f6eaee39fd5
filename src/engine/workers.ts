import { badInput } from "../host/errors.js";
import type { Pristine } from "../workspace/checkpoints.js";
import { locate } from "../workspace/merge.js";
import type { Repository } from "../workspace/repository.js";
import { makeWorktree, openWorktree, resetWorktree, worktreeRoot } from "../workspace/worktree.js";
import type { Run } from "./run.js";
import { setUp } from "./set-up.js";

/** A plan's worktrees, one a worker. Each is set up once, and serves one item after another. */
export class Workers {
  readonly #run: Run;
  readonly #target: string | null;
  readonly #trees = new Map<number, Repository>();

  constructor(run: Run, target: string | null) {
    this.#run = run;
    this.#target = target;
  }

  async tip(): Promise<Pristine> {
    const { workspace, state } = this.#run;
    const target = await locate(workspace.repository.git, this.#target, state.spec.root);
    if (target) return target;
    throw badInput("no_branch", `The branch ${this.#target} is gone.`, "Make it again, then resume.");
  }

  /** A worker's worktree at `commit` (by default the target's tip), or with `inPlace` as it was left. */
  async ready(
    slot: number,
    commit: string | null,
    inPlace: boolean,
  ): Promise<{ repository: Repository; pristine?: Pristine }> {
    const run = this.#run;
    const { checkout, setupCommand, limits } = run.state.spec;
    const root = worktreeRoot(run.home, run.id, `worker-${slot + 1}`, checkout);
    const known = this.#trees.get(slot) ?? openWorktree(run.workspace.repository, root);
    if (known && inPlace) return { repository: known };
    const tree = commit && (await run.workspace.repository.git.resolve(`${commit}^{tree}`));
    const pristine = commit && tree ? { commit, tree } : (run.parts.queue.justLanded ?? (await this.tip()));
    const repository =
      known ??
      (await makeWorktree({
        ...{ main: run.workspace.repository, root, branch: null, setupCommand },
        commit: pristine.commit,
        setUp: (command) => setUp(run, command, root, checkout, limits.checkTimeoutMs),
        warn: (message) => slot === 0 && run.parts.listener({ type: "warning", message }),
      }));
    this.#trees.set(slot, repository);
    if (known) await resetWorktree(repository, pristine.commit);
    return { repository, pristine };
  }
}
