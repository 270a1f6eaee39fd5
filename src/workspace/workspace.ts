import { existsSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { Changes, Origin, Undone } from "../core/events.js";
import type { RunSpec } from "../core/spec.js";
import { badInput } from "../host/errors.js";
import { privateDir } from "../host/home.js";
import { randomId } from "../host/id.js";
import { Anchor } from "./anchor.js";
import { Checkpoints, type Pristine } from "./checkpoints.js";
import { alteredIgnored, copy, filesAt, listIgnored, pinIgnored, saveIgnored, withPinned } from "./ignored.js";
import { notesDir } from "./notes.js";
import { keepingPermissions, withFolders } from "./permissions.js";
import { Protection } from "./protect.js";
import type { Repository } from "./repository.js";
import { restoreSubmodules } from "./submodules.js";
import { checkDefinition } from "./tests/audit.js";
import { mayAffectChecks } from "./tests/edits.js";
import { changesBetween, diffStat, overlayTree } from "./trees.js";
import { discardedEdits, editsSince } from "./users-edits.js";

export const LISTED_FILES = 50;

type Settled = { tree: string } & Undone;

/** One run's hold on a checkout. */
export class Workspace {
  repository: Repository;
  readonly checkpoints: Checkpoints;
  readonly anchor: Anchor;
  readonly #spec: RunSpec;
  readonly #runId: string;
  readonly #store: string;
  readonly #savedIgnored: string;
  readonly #pinned: string;
  #origin: Origin | null = null;
  #protection: Protection | null = null;

  /** Runs no git, so it is of use only once `begin` has ended. `store` is the run's private folder. */
  constructor(repository: Repository, spec: RunSpec, runId: string, store: string, anchor?: Anchor) {
    for (const name of readdirSync(privateDir(store))) {
      if (name.startsWith("index-")) rmSync(join(store, name), { force: true });
    }
    this.repository = repository;
    this.anchor = anchor ?? new Anchor(repository, runId);
    // A git process of a killed engine may still be writing the index before this one.
    this.checkpoints = new Checkpoints(() => this.repository, this.anchor, join(store, `index-${randomId(16)}`));
    this.#spec = spec;
    this.#runId = runId;
    this.#store = store;
    this.#savedIgnored = join(store, "ignored");
    this.#pinned = join(store, "ignored-at-start");
  }

  /** Of use at once. A child passes its parent's anchor. */
  static async open(
    repository: Repository,
    spec: RunSpec,
    runId: string,
    store: string,
    { anchor, pristine }: { anchor?: Anchor; pristine?: Pristine } = {},
  ): Promise<Workspace> {
    const workspace = new Workspace(repository, spec, runId, store, anchor);
    await workspace.#open(pristine);
    return workspace;
  }

  async #open(pristine?: Pristine): Promise<Origin> {
    const { repository } = this;
    const { dir, protect, root, checkout } = this.#spec;
    this.#origin = await this.checkpoints.open(this.#pinIgnored(), pristine, root === checkout);
    if (protect.length > 0)
      this.#protection = await Protection.open(repository, dir, protect, join(this.#store, "protected"));
    return this.#origin;
  }

  async #pinIgnored(): Promise<void> {
    const { repository } = this;
    const pinned = this.#pinned;
    if (this.#isUsers && !existsSync(pinned)) {
      // Runs' notes ignore themselves.
      const ignored = (await listIgnored(repository)).filter((entry) => !entry.startsWith(".autoloop/runs/"));
      saveIgnored(repository.root, ignored, this.#savedIgnored);
      await pinIgnored(repository, ignored, pinned);
    }
    this.repository = withPinned(repository, pinned);
  }

  /** Otherwise it is a worktree of ours, with nothing uncommitted of the user's, or a parent run looks after it. */
  get #isUsers(): boolean {
    return !this.#spec.worktree && !this.#spec.part;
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
    const origin = this.#origin ?? (await this.#open());
    if (origin.stagedTree) this.anchor.keep(origin.stagedTree);
    await this.#protection?.seal();
    const tree = this.checkpoints.lastTree ?? (await this.settle()).tree;
    if (this.#isUsers && this.#spec.workflow.kind !== "graph") await this.anchor.flush(origin.head);
    return { tree, origin };
  }

  /** A checkpoint, after putting back protected files. What was undone is checkpointed first. */
  async settle(): Promise<Settled> {
    this.notes();
    const tree = await this.checkpoints.take();
    const undone = (await this.#protection?.enforce()) ?? [];
    const all = [...undone, ...restoreSubmodules(this.repository, this.#spec.checkout)].slice(0, LISTED_FILES);
    if (undone.length === 0) return { tree, undone: all };
    return { tree: await this.checkpoints.take(), undone: all, keptIn: tree };
  }

  /** The same, but all that differs from `tree` is put back. */
  async settleOn(tree: string): Promise<Settled> {
    const settled = await this.settle();
    if (settled.tree === tree) return settled;
    const undone = await this.pathsBetween(tree, settled.tree);
    await this.#restore(tree, undone);
    return {
      tree,
      undone: undone.slice(0, LISTED_FILES),
      keptIn: settled.keptIn ?? settled.tree,
      committedIn: await this.commitHolding(tree, settled.tree),
    };
  }

  #restore(tree: string, paths: string[]): Promise<void> {
    const record = join(this.#store, "permissions.json");
    return keepingPermissions(this.repository.root, paths, record, () => this.checkpoints.restore(tree));
  }

  async pathsBetween(from: string, to: string): Promise<string[]> {
    return (await changesBetween(this.repository.git, from, to)).map(({ path }) => path);
  }

  /** HEAD, if it was made during the run and has any file as `undone` has it and `restored` does not. */
  async commitHolding(restored: string, undone: string): Promise<string | undefined> {
    const head = this.repository.isGit && (await this.repository.git.resolve("HEAD"));
    if (!head || head === this.#origin?.head) return undefined;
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

  /**
   * Git may ignore files now that it did not in `to`. Those that the rewind will overwrite join `from`, and the rest
   * stay ignored, or taking the rewind back would delete them.
   */
  async readyRewind(from: string, to: string): Promise<{ from: string; files: string[] }> {
    const { repository } = this;
    const changes = await changesBetween(repository.git, from, to);
    const files = changes.map(({ path }) => path);
    if (files.some((path) => basename(path) === ".gitignore")) {
      const touched = new Set(files.flatMap(withFolders));
      const spared = (await listIgnored(repository))
        .flatMap((entry) => (touched.has(entry.replace(/\/$/, "")) ? filesAt(repository.root, entry) : [entry]))
        .filter((entry) => !touched.has(entry));
      if (spared.length > 0) await pinIgnored(repository, spared, this.#pinned);
      this.repository = withPinned(repository, this.#pinned);
    }
    const saved = new Set(changes.flatMap(({ path, before }) => (before ? [path] : [])));
    const unsaved = changes
      .flatMap(({ path, before }) => (before ? [] : filesAt(repository.root, path)))
      .filter((path) => !saved.has(path));
    return { from: unsaved.length > 0 ? await this.checkpoints.takeIgnored(unsaved) : from, files };
  }

  async rewind(from: string, to: string): Promise<void> {
    await this.anchor.flush();
    await this.#restore(to, await this.pathsBetween(from, to));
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

  async changes(
    start: { tree: string } & Origin,
    baseTree: string,
    tree: string,
    isEditedByUser: boolean,
  ): Promise<Changes> {
    const { git, isGit, root } = this.repository;
    const { files, insertions, deletions } = await diffStat(git, baseTree, tree);
    const discarded = isGit && this.#isUsers && start.tree !== tree ? await discardedEdits(git, start, tree) : [];
    // What the user stashed or dropped while the run was parked is no loss of the run's making.
    const excused = isEditedByUser && discarded.length > 0 ? await discardedEdits(git, start, baseTree) : [];
    // Nor is a tick, which changes the line of an item that the user has not committed.
    const plan = this.#spec.workflow.kind === "graph" && this.#spec.workflow.plan.path;
    const ignored = alteredIgnored(root, this.#savedIgnored).map(({ path }) => path);
    return {
      fileCount: files.length,
      files: files.slice(0, LISTED_FILES),
      insertions,
      deletions,
      discarded: [...ignored, ...discarded.filter((path) => !excused.includes(path))]
        .filter((path) => path !== plan)
        .slice(0, LISTED_FILES),
    };
  }
}

const isUnder = (path: string, folder: string) => folder === "" || path === folder || path.startsWith(`${folder}/`);
