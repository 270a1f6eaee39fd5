import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Changes, Origin, Undone } from "../core/events.js";
import type { RunSpec } from "../core/spec.js";
import { badInput } from "../host/errors.js";
import { privateDir } from "../host/home.js";
import { randomId } from "../host/id.js";
import { Anchor } from "./anchor.js";
import { Checkpoints, type Pristine } from "./checkpoints.js";
import { alteredIgnored, copy, listIgnored, pinIgnored, saveIgnored, withPinned } from "./ignored.js";
import { notesDir } from "./notes.js";
import { Protection } from "./protect.js";
import type { Repository } from "./repository.js";
import { checkDefinition } from "./tests/audit.js";
import { mayAffectChecks } from "./tests/edits.js";
import { changesBetween, diffStat, overlayTree } from "./trees.js";
import { discardedEdits, editsSince } from "./users-edits.js";

export const LISTED_FILES = 50;

type Settled = { tree: string } & Undone;

/** One run's hold on a checkout. */
export class Workspace {
  readonly repository: Repository;
  readonly checkpoints: Checkpoints;
  readonly anchor: Anchor;
  /** The wait for the first checkpoint's ref. Whoever can hold back every act until then may take it over. */
  untilAnchored = (written: Promise<void>): Promise<void> | void => written;
  readonly #spec: RunSpec;
  readonly #runId: string;
  readonly #savedIgnored: string;
  #origin: Origin = { head: null, stagedTree: null };
  #protection: Protection | null = null;

  private constructor(repository: Repository, spec: RunSpec, runId: string, store: string, anchor: Anchor) {
    this.repository = repository;
    this.anchor = anchor;
    // A git process of a killed engine may still be writing the index before this one.
    this.checkpoints = new Checkpoints(repository, anchor, join(store, `index-${randomId(16)}`));
    this.#spec = spec;
    this.#runId = runId;
    this.#savedIgnored = join(store, "ignored");
  }

  /** `store` is the run's private folder. A child passes its parent's anchor. */
  static async open(
    repository: Repository,
    spec: RunSpec,
    runId: string,
    store: string,
    { anchor = new Anchor(repository, runId), pristine }: { anchor?: Anchor; pristine?: Pristine } = {},
  ): Promise<Workspace> {
    for (const name of readdirSync(privateDir(store))) {
      if (name.startsWith("index-")) rmSync(join(store, name), { force: true });
    }
    const pinned = join(store, "ignored-at-start");
    if (!spec.worktree && !spec.part && !existsSync(pinned)) {
      const ignored = await listIgnored(repository);
      saveIgnored(repository.root, ignored, join(store, "ignored"));
      await pinIgnored(repository, ignored, pinned);
    }
    const workspace = new Workspace(withPinned(repository, pinned), spec, runId, store, anchor);
    workspace.#origin = await workspace.checkpoints.open(pristine);
    if (spec.protect.length > 0) {
      workspace.#protection = await Protection.open(repository, spec.dir, spec.protect, join(store, "protected"));
    }
    return workspace;
  }

  /** Otherwise it is a worktree of ours, with nothing uncommitted of the user's, or a parent run looks after it. */
  get #isUsers(): boolean {
    return this.#spec.worktree === null && this.#spec.part === null;
  }

  /** Makes the files match a tree that the engine chose, protected ones included. */
  async bringBack(tree: string, { isSettled = false } = {}): Promise<string> {
    await (isSettled ? this.checkpoints.switchTo(tree) : this.checkpoints.restore(tree));
    await this.#protection?.seal();
    return tree;
  }

  notes(): string {
    return notesDir(this.repository.root, this.#runId);
  }

  /** The first checkpoint: everything of the user's is safe before anything runs. */
  async begin(): Promise<{ tree: string; origin: Origin }> {
    if (this.#origin.stagedTree) this.anchor.keep(this.#origin.stagedTree);
    await this.#protection?.seal();
    const tree = this.checkpoints.lastTree ?? (await this.settle()).tree;
    if (this.#isUsers && this.#spec.workflow.kind !== "graph") await this.untilAnchored(this.anchor.flush());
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
    await this.checkpoints.restore(tree);
    return {
      tree,
      undone: (await this.pathsBetween(tree, settled.tree)).slice(0, LISTED_FILES),
      keptIn: settled.keptIn ?? settled.tree,
      committedIn: await this.commitHolding(tree, settled.tree),
    };
  }

  async pathsBetween(from: string, to: string): Promise<string[]> {
    return (await changesBetween(this.repository.git, from, to)).map(({ path }) => path);
  }

  /** HEAD, if it was made during the run and has any file as `undone` has it and `restored` does not. */
  async commitHolding(restored: string, undone: string): Promise<string | undefined> {
    const head = this.repository.isGit && (await this.repository.git.resolve("HEAD"));
    if (!head || head === this.#origin.head) return undefined;
    const uncommitted = new Set(await this.pathsBetween(head, undone));
    return (await this.pathsBetween(restored, undone)).some((path) => !uncommitted.has(path)) ? head : undefined;
  }

  /** A checkpoint after the user has had the files. Their edits join the base, so they are neither committed as the agent's nor held against it. */
  async takeBack(
    baseTree: string,
    lastTree: string,
  ): Promise<{ tree: string; baseTree?: string; testsRevised?: boolean }> {
    const { git } = this.repository;
    await this.#protection?.seal();
    const { tree } = await this.settle();
    const users = tree === lastTree ? [] : await editsSince(git, baseTree, lastTree, tree);
    if (users.length === 0) return { tree };
    const definition = await checkDefinition(
      this.repository,
      this.#spec.dir,
      this.#spec.check?.commands ?? [],
      baseTree,
    );
    const revised = await overlayTree(git, baseTree, users);
    this.anchor.keep(revised);
    return { tree, baseTree: revised, testsRevised: users.some(({ path }) => mayAffectChecks(path, definition)) };
  }

  /** The tree as it is, and as it would be with `target` restored, or only what is under `paths`. */
  async planRewind(target: string, paths: string[]): Promise<{ from: string; to: string }> {
    const { git, root } = this.repository;
    const from = await this.checkpoints.take();
    if (paths.length === 0) return { from, to: target };
    const changes = await changesBetween(git, from, target);
    const exists = (path: string) => [root, this.#savedIgnored].some((folder) => existsSync(join(folder, path)));
    const unknown = paths.find((wanted) => !exists(wanted) && !changes.some(({ path }) => isUnder(path, wanted)));
    if (unknown) throw badInput("no_file", `There is no ${unknown}, now or in that checkpoint.`, "Check the path.");
    const chosen = changes.flatMap(({ path, after }) =>
      paths.some((wanted) => isUnder(path, wanted)) ? [{ path, blob: after }] : [],
    );
    const to = await overlayTree(git, from, chosen);
    this.anchor.keep(to);
    return { from, to };
  }

  async rewind(tree: string): Promise<void> {
    await this.anchor.flush();
    await this.checkpoints.restore(tree);
  }

  /** Brings back the saved ignored files that are gone, and those that are named. What they replace is kept beside them. */
  restoreIgnored(named: string[]): string[] {
    const { root } = this.repository;
    const wanted = alteredIgnored(root, this.#savedIgnored).filter(
      ({ path, isGone }) => named.includes(path) || (isGone && named.length === 0),
    );
    for (const { path, isGone } of wanted) {
      if (!isGone) copy(join(root, path), join(`${this.#savedIgnored}-replaced-${Date.now()}`, path));
      copy(join(this.#savedIgnored, path), join(root, path));
    }
    return wanted.map(({ path }) => path);
  }

  async changes(start: { tree: string } & Origin, baseTree: string, tree: string): Promise<Changes> {
    const { git, isGit, root } = this.repository;
    const [{ files, insertions, deletions }, discarded] = await Promise.all([
      diffStat(git, baseTree, tree),
      isGit && this.#isUsers && start.tree !== tree ? discardedEdits(git, start, tree) : [],
    ]);
    const ignored = alteredIgnored(root, this.#savedIgnored).map(({ path }) => path);
    return {
      fileCount: files.length,
      files: files.slice(0, LISTED_FILES),
      insertions,
      deletions,
      discarded: [...ignored, ...discarded].slice(0, LISTED_FILES),
    };
  }
}

const isUnder = (path: string, folder: string) => folder === "" || path === folder || path.startsWith(`${folder}/`);
