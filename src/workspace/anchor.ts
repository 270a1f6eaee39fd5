import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "./git.js";
import type { Repository } from "./repository.js";

/** Long enough for trees that come in a burst to share one write, and for the next agent to have started. */
const DELAY_MS = 700;

/**
 * The private ref that saves a run's checkpoints, and its children's, from garbage collection. A tree is on disk
 * once it is taken, so the ref can follow in the background.
 */
export class Anchor {
  readonly #git: Git;
  readonly #ref: string;
  #pending: string[] = [];
  #writing: Promise<void> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;

  constructor({ git, gitDir }: Repository, runId: string) {
    this.#git = git;
    // One level down, or git would take the branch `autoloop/<run>` to mean this ref.
    this.#ref = `refs/autoloop/runs/${runId}`;
    rmSync(join(gitDir, `${this.#ref}.lock`), { force: true });
  }

  keep(tree: string): void {
    if (this.#pending.at(-1) !== tree) this.#pending.push(tree);
    // A failure surfaces at the next `flush()`.
    this.#timer ??= setTimeout(() => this.flush().catch(() => {}), DELAY_MS);
  }

  /** Resolves once every tree kept so far is reachable from the ref. */
  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const trees = this.#pending.splice(0);
    if (trees.length > 0) this.#writing = this.#writing.then(() => this.#commit(trees));
    return this.#writing;
  }

  async #commit(trees: string[]): Promise<void> {
    const parent = (await this.#git.resolve(this.#ref)) ?? (await this.#git.resolve("HEAD"));
    const header = `commit ${this.#ref}\ncommitter autoloop <> now\ndata <<END\nautoloop checkpoint\nEND\n`;
    const commits = trees.map(
      (tree, at) => `${header}${parent && at === 0 ? `from ${parent}\n` : ""}M 040000 ${tree} ""\n`,
    );
    await this.#git.run(["fast-import", "--quiet", "--date-format=now"], { input: commits.join("\n") });
  }
}
