import { Mutex } from "../host/mutex.js";
import type { Pristine } from "../workspace/checkpoints.js";
import type { CommandRun } from "../workspace/checks/check.js";
import { identityFor } from "../workspace/commit.js";
import type { Git } from "../workspace/git.js";

const REMEMBERED_COMMITS = 64;
const MOMENT_MS = 50;

/**
 * Lets one run of a family land at a time, and remembers what each commit's check gave. Other processes need no
 * place in it: a target moves only from the commit that was checked, and whoever loses that race merges again.
 */
export class MergeQueue {
  readonly #turns = new Mutex();
  readonly #results = new Map<string, Map<string, Promise<CommandRun>>>();
  /** The target's latest commits, oldest first, for as long as it has moved only by this queue. */
  #line: string[] = [];
  #latest: (Pristine & { at: number }) | null = null;
  #holder: { runId: string; leave(): void } | null = null;
  #identity: Promise<NodeJS.ProcessEnv> | undefined;

  async enter(runId: string): Promise<void> {
    if (!this.isHeldBy(runId)) this.#holder = { runId, leave: await this.#turns.enter() };
  }

  isHeldBy(runId: string): boolean {
    return this.#holder?.runId === runId;
  }

  leave(runId: string): void {
    if (this.#holder?.runId !== runId) return;
    this.#holder.leave();
    this.#holder = null;
  }

  moved(from: string, to: Pristine): void {
    this.#line = [...(this.#line.at(-1) === from ? this.#line.slice(-REMEMBERED_COMMITS) : [from]), to.commit];
    this.#latest = { ...to, at: Date.now() };
  }

  /** True only where it is known without asking git. */
  follows(commit: string, base: string): boolean {
    return this.#line.at(-1) === commit && this.#line.includes(base);
  }

  /** The commit that landed a moment ago, if one did: good enough to start the next item from. */
  get justLanded(): Pristine | null {
    return this.#latest && Date.now() - this.#latest.at < MOMENT_MS ? this.#latest : null;
  }

  resultOn(commit: string, command: string, run: () => Promise<CommandRun>): Promise<CommandRun> {
    const results = this.#results.get(commit) ?? new Map<string, Promise<CommandRun>>();
    this.#results.set(commit, results);
    for (const oldest of this.#results.keys().take(Math.max(0, this.#results.size - REMEMBERED_COMMITS)))
      this.#results.delete(oldest);
    const result = results.get(command) ?? run();
    results.set(command, result);
    result.catch(() => results.delete(command));
    return result;
  }

  forget(commit: string): void {
    this.#results.delete(commit);
  }

  /** `git`, able to commit even where the user has no identity. */
  async committer(git: Git): Promise<Git> {
    this.#identity ??= identityFor(git);
    return git.with(await this.#identity);
  }
}
