import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Changes, Origin, RoundResult } from "../core/events.js";
import type { RunSpec } from "../core/spec.js";
import { privateDir } from "../host/home.js";
import { checkDefinition } from "./audit.js";
import { Checkpoints, notesDir } from "./checkpoints.js";
import { missingIgnored, restoreIgnored, saveIgnored } from "./ignored.js";
import { Protection } from "./protect.js";
import type { Repository } from "./repository.js";
import { mayAffectChecks } from "./test-edits.js";
import { changesBetween, diffStat, emptyTree, overlayTree } from "./trees.js";

const LISTED_FILES = 50;

type Settled = Pick<RoundResult, "tree" | "undone" | "keptIn">;

/** One run's hold on a checkout. */
export class Workspace {
  readonly repository: Repository;
  readonly checkpoints: Checkpoints;
  readonly #spec: RunSpec;
  readonly #runId: string;
  readonly #savedIgnored: string;
  #origin: Origin = { head: null, stagedTree: null };
  #protection: Protection | null = null;

  private constructor(repository: Repository, spec: RunSpec, runId: string, store: string) {
    this.repository = repository;
    // A git process of a killed engine may still be writing the index before this one.
    this.checkpoints = new Checkpoints(repository, runId, join(store, `index-${crypto.randomUUID()}`));
    this.#spec = spec;
    this.#runId = runId;
    this.#savedIgnored = join(store, "ignored");
  }

  /** `store` is the run's private folder. */
  static async open(repository: Repository, spec: RunSpec, runId: string, store: string): Promise<Workspace> {
    for (const name of readdirSync(privateDir(store))) {
      if (name.startsWith("index-")) rmSync(join(store, name), { force: true });
    }
    const workspace = new Workspace(repository, spec, runId, store);
    workspace.#origin = await workspace.checkpoints.open();
    if (spec.protect.length > 0) {
      workspace.#protection = await Protection.open(repository, spec.dir, spec.protect, join(store, "protected"));
    }
    return workspace;
  }

  /** Otherwise it is a worktree of ours, which began with nothing of the user's that is not committed. */
  get #isUsers(): boolean {
    return this.#spec.worktree === null;
  }

  /** Makes the files match a tree that the engine chose, protected ones included. */
  async bringBack(tree: string): Promise<string> {
    await this.checkpoints.restore(tree);
    await this.#protection?.seal();
    return tree;
  }

  notes(): string {
    return notesDir(this.repository.root, this.#runId);
  }

  /** The first checkpoint: everything of the user's is safe before anything runs. */
  async begin(): Promise<{ tree: string; origin: Origin }> {
    if (this.#origin.stagedTree) this.checkpoints.keep(this.#origin.stagedTree);
    await Promise.all([this.#isUsers && saveIgnored(this.repository, this.#savedIgnored), this.#protection?.seal()]);
    const { tree } = await this.settle();
    if (this.#isUsers) await this.checkpoints.anchor();
    return { tree, origin: this.#origin };
  }

  /** A checkpoint, after putting back protected files. What was undone is checkpointed first. */
  async settle(): Promise<Settled> {
    this.notes();
    const tree = await this.checkpoints.take();
    const undone = (await this.#protection?.enforce()) ?? [];
    if (undone.length === 0) return { tree, undone };
    return { tree: await this.checkpoints.take(), undone: undone.slice(0, LISTED_FILES), keptIn: tree };
  }

  /** The same, but all that differs from `tree` is put back. */
  async settleOn(tree: string): Promise<Settled> {
    const settled = await this.settle();
    if (settled.tree === tree) return settled;
    const changes = await changesBetween(this.repository.git, tree, settled.tree);
    await this.checkpoints.restore(tree);
    return {
      tree,
      undone: changes.slice(0, LISTED_FILES).map(({ path }) => path),
      keptIn: settled.keptIn ?? settled.tree,
    };
  }

  /**
   * A checkpoint after the user has had the files. Their edits join the base, so they are neither committed as the
   * agent's nor held against it. A source file that both have edited stays the agent's, for the reviewer to see.
   */
  async takeBack(baseTree: string, lastTree: string): Promise<{ tree: string; baseTree?: string }> {
    const { git } = this.repository;
    await this.#protection?.seal();
    const { tree } = await this.settle();
    if (tree === lastTree) return { tree };
    const agents = new Set((await changesBetween(git, baseTree, lastTree)).map(({ path }) => path));
    const definition = await checkDefinition(
      this.repository,
      this.#spec.dir,
      this.#spec.check?.commands ?? [],
      baseTree,
    );
    const users = (await changesBetween(git, lastTree, tree))
      .filter(({ path }) => !agents.has(path) || mayAffectChecks(path, definition))
      .map(({ path, after }) => ({ path, blob: after }));
    if (users.length === 0) return { tree };
    const revised = await overlayTree(git, baseTree, users);
    this.checkpoints.keep(revised);
    return { tree, baseTree: revised };
  }

  /** The tree as it is, and as it would be with `target` restored, or only what is under `paths`. */
  async planRewind(target: string, paths: string[]): Promise<{ from: string; to: string }> {
    const { git } = this.repository;
    const from = await this.checkpoints.take();
    if (paths.length === 0) return { from, to: target };
    const chosen = (await changesBetween(git, from, target))
      .filter(({ path }) => paths.some((wanted) => wanted === "" || path === wanted || path.startsWith(`${wanted}/`)))
      .map(({ path, after }) => ({ path, blob: after }));
    const to = await overlayTree(git, from, chosen);
    this.checkpoints.keep(to);
    return { from, to };
  }

  /** Returns the ignored files that had gone missing, and are back. */
  async rewind(tree: string, withIgnored: boolean): Promise<string[]> {
    await this.checkpoints.anchor();
    await this.checkpoints.restore(tree);
    return withIgnored ? restoreIgnored(this.repository.root, this.#savedIgnored) : [];
  }

  async changes(start: { tree: string } & Origin, baseTree: string, tree: string): Promise<Changes> {
    const [{ files, insertions, deletions }, discarded] = await Promise.all([
      diffStat(this.repository.git, baseTree, tree),
      this.#discardedEdits(start, tree),
    ]);
    return {
      fileCount: files.length,
      files: files.slice(0, LISTED_FILES),
      insertions,
      deletions,
      discarded: [...discarded, ...missingIgnored(this.repository.root, this.#savedIgnored)].slice(0, LISTED_FILES),
    };
  }

  /** Files that the user had changed and not committed, and that are now back to what was committed. */
  async #discardedEdits(start: { tree: string } & Origin, tree: string): Promise<string[]> {
    const { git, isGit } = this.repository;
    if (!isGit || !this.#isUsers || start.tree === tree) return [];
    const [uncommitted, since] = await Promise.all([
      changesBetween(git, start.head ?? (await emptyTree(git)), start.tree),
      changesBetween(git, start.tree, tree),
    ]);
    const committed = new Map(uncommitted.map(({ path, before }) => [path, before?.id ?? null]));
    return since.filter(({ path, after }) => committed.get(path) === (after?.id ?? null)).map(({ path }) => path);
  }
}
