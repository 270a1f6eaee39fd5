import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "./git.js";
import type { Repository } from "./repository.js";

/** Long enough for trees that come in a burst to share one write, and for the next agent to have started. */
const DELAY_MS = 700;

const MESSAGE = "autoloop checkpoint";
const IDENTITY = {
  GIT_AUTHOR_NAME: "autoloop",
  GIT_AUTHOR_EMAIL: "",
  GIT_COMMITTER_NAME: "autoloop",
  GIT_COMMITTER_EMAIL: "",
};

export const CHECKPOINTS = "refs/autoloop/runs/";

/** Where checkpoints are pushed for other machines, and fetched to. */
export const SHARED_REFS = "refs/autoloop/shared/";

/** Deletes the refs of a run's children, and all that has been fetched for it or them. */
export async function forgetCheckpoints({ git }: Repository, runId: string): Promise<void> {
  const patterns = [`${CHECKPOINTS}${runId}.*`, `${SHARED_REFS}${runId}/`, `${SHARED_REFS}${runId}.*/*`];
  const input = await git.text(["for-each-ref", "--format=delete %(refname)", ...patterns]);
  if (input) await git.run(["update-ref", "--stdin"], { input: `${input}\n` });
}

/**
 * The private ref that saves a run's checkpoints, and its children's, from garbage collection. A tree is on disk
 * once it is taken, so the ref can follow in the background.
 */
export class Anchor {
  readonly ref: string;
  readonly #git: Git;
  #pending: string[] = [];
  #writing: Promise<void> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;

  constructor({ git, gitDir }: Repository, runId: string) {
    this.#git = git.with(IDENTITY);
    // One level down, or git would take the branch `autoloop/<run>` to mean this ref.
    this.ref = CHECKPOINTS + runId;
    rmSync(join(gitDir, `${this.ref}.lock`), { force: true });
  }

  keep(tree: string): void {
    if (this.#pending.at(-1) !== tree) this.#pending.push(tree);
    // A failure surfaces at the next `flush()`.
    this.#timer ??= setTimeout(() => this.flush().catch(() => {}), DELAY_MS);
  }

  /** Resolves once every tree kept so far is reachable from the ref. A run's first flush may name HEAD as its `parent`. */
  flush(parent?: string | null): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const trees = this.#pending.splice(0);
    if (trees.length > 0) this.#writing = this.#writing.then(() => this.#commit(trees, parent));
    return this.#writing;
  }

  async #commit(trees: string[], known?: string | null): Promise<void> {
    const tips =
      known ?? (await this.#git.text(["rev-list", "--ignore-missing", "--no-walk=unsorted", this.ref, "HEAD", "--"]));
    const [parent] = tips.split("\n");
    const [only] = trees;
    // fast-import takes any number of trees for one price, which is three times that of these two commands.
    if (only && trees.length === 1) {
      const commit = await this.#git.text(["commit-tree", only, "-m", MESSAGE, ...(parent ? ["-p", parent] : [])]);
      await this.#git.run(["update-ref", this.ref, commit]);
      return;
    }
    const header = `commit ${this.ref}\ncommitter autoloop <> now\ndata <<END\n${MESSAGE}\nEND\n`;
    const commits = trees.map(
      (tree, at) => `${header}${parent && at === 0 ? `from ${parent}\n` : ""}M 040000 ${tree} ""\n`,
    );
    await this.#git.run(["fast-import", "--quiet", "--date-format=now"], { input: commits.join("\n") });
  }
}
