import type { RunSpec } from "../../core/spec.js";
import { badInput } from "../../host/errors.js";
import type { Pristine } from "../../workspace/checkpoints.js";
import { locate } from "../../workspace/merge.js";
import type { Repository } from "../../workspace/repository.js";
import {
  isAsProvided,
  makeWorktree,
  openWorktree,
  removeWorktree,
  resetWorktree,
  worktreeRoot,
} from "../../workspace/worktree.js";
import type { Listener, Run } from "../run.js";
import { setUp } from "../set-up.js";
import type { Shell } from "../shell.js";

export async function tipOf({ workspace, state }: Run, branch: string | null): Promise<Pristine> {
  const target = await locate(workspace.repository.git, branch, state.spec.root);
  if (target) return target;
  throw badInput("no_branch", `The branch ${branch} is gone.`, "Make it again, then resume.");
}

export async function pristineAt({ git }: Repository, commit: string | null): Promise<Pristine | null> {
  const tree = commit && (await git.resolve(`${commit}^{tree}`));
  return commit && tree ? { commit, tree } : null;
}

/** Who a worktree is readied for. */
type User = Shell & { state: { spec: RunSpec }; parts: { listener: Listener } };

/** A plan's worktrees on one machine. Each is set up once, and serves one item after another. */
export class Worktrees {
  readonly #main: Repository;
  readonly #rootOf: (slot: number) => string;
  readonly #made = new Map<number, Repository>();
  readonly #lent = new Set<number>();

  /** `folder` is their own, under the home's worktrees. */
  constructor(main: Repository, checkout: string, home: string, folder: string) {
    this.#main = main;
    this.#rootOf = (slot) => worktreeRoot(home, folder, `worker-${slot + 1}`, checkout);
  }

  /** For those who are given no slot. One that has been at `formerRoot` may find its conversation there. */
  borrow(formerRoot?: string): { slot: number } & Disposable {
    let slot = [...this.#made].find(([slot, { root }]) => root === formerRoot && !this.#lent.has(slot))?.[0] ?? 0;
    while (this.#lent.has(slot)) slot++;
    this.#lent.add(slot);
    return { slot, [Symbol.dispose]: () => this.#lent.delete(slot) };
  }

  asLeft(slot: number): Repository | null {
    return this.#made.get(slot) ?? openWorktree(this.#main, this.#rootOf(slot));
  }

  /** If an item has changed ignored files in any, the first is made anew when it is next used. True if so. */
  async dropIfTainted(): Promise<boolean> {
    const used = new Set([this.asLeft(0) ?? [], [...this.#made.values()]].flat());
    if ((await Promise.all([...used].map(isAsProvided))).every(Boolean)) return false;
    this.#made.delete(0);
    await removeWorktree(this.#main, this.#rootOf(0));
    return true;
  }

  async at(slot: number, commit: string, user: User): Promise<Repository> {
    const { checkout, setupCommand, limits } = user.state.spec;
    const [root, known] = [this.#rootOf(slot), this.asLeft(slot)];
    const repository =
      known ??
      (await makeWorktree({
        ...{ main: this.#main, root, branch: null, setupCommand, commit },
        setUp: (command) => setUp(user, command, root, checkout, limits.checkTimeoutMs),
        warn: (message) => slot === 0 && user.parts.listener({ type: "warning", message }),
      }));
    this.#made.set(slot, repository);
    if (known) await resetWorktree(repository, commit);
    return repository;
  }
}
