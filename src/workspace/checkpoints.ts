import { copyFileSync, existsSync, readdirSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import type { Origin } from "../core/events.js";
import { Mutex } from "../host/mutex.js";
import type { Anchor } from "./anchor.js";
import { type Git, joinZ, splitZ } from "./git.js";
import type { Repository } from "./repository.js";
import { GITLINK, setEntries, writeBlob } from "./trees.js";

const TIMESTAMP_GRAIN_MS = 1_050;
/** How the id of an empty file starts, in SHA-1 and in SHA-256. */
const EMPTY_BLOBS = ["e69de29b", "473a0f4c"];
const NESTED_REPOSITORY =
  /^error: '(.+)\/' does not have a commit checked out|^warning: adding embedded git repository: (.+)/gm;

/** A worktree that git has only just made match a commit. */
export type Pristine = { commit: string; tree: string };

/** Snapshots of the working files, through a private index and a private ref: the user's own are never touched. */
export class Checkpoints {
  readonly #repository: () => Repository;
  readonly #anchor: Anchor;
  readonly #index: string;
  #lastTree: string | null = null;
  /** What the index holds before the first checkpoint, if that is known. */
  #stagedTree: string | null = null;
  #refresh: NodeJS.Timeout | undefined;
  readonly #indexInUse = new Mutex();

  /** `index` is a file that nobody else uses. */
  constructor(repository: () => Repository, anchor: Anchor, index: string) {
    this.#repository = repository;
    this.#anchor = anchor;
    this.#index = index;
  }

  get #git(): Git {
    return this.#repository().git.with({ GIT_INDEX_FILE: this.#index });
  }

  /** What the files held when they were last taken or restored. */
  get lastTree(): string | null {
    return this.#lastTree;
  }

  /**
   * Must come first. Starts from a copy of the user's index, which spares hashing every file. It adds nothing until
   * `ignoring` has settled what the repository ignores. Trees that are to be merged must leave submodules as they are.
   */
  async open(ignoring: Promise<void>, pristine?: Pristine, coversSubmodules = true): Promise<Origin> {
    // Its failure is heard below, unless the copy fails first.
    ignoring.catch(() => {});
    const { gitDir, root } = this.#repository();
    const theirs = join(gitDir, "index");
    if (existsSync(theirs)) {
      // Git trusts only entries older than the index itself, so the copy must be no newer.
      const { atime, mtimeMs } = statSync(theirs);
      copyFileSync(theirs, this.#index);
      utimesSync(this.#index, atime, Math.floor(mtimeMs / 1000));
    }
    if (pristine) {
      await ignoring;
      this.#lastTree = pristine.tree;
      this.#refresh = setTimeout(() => void this.#trustTimestamps(), TIMESTAMP_GRAIN_MS);
      return { head: pristine.commit, stagedTree: null };
    }
    // Two at a time: to start a third shell takes longer than any of these. A merge under way has no staged tree.
    const [head, [stagedTree, entries]] = await Promise.all([
      ignoring.then(() => this.#git.resolve("HEAD")),
      this.#git.text(["write-tree"], { allow: [128] }).then(async (tree) => [tree, await this.#entries()] as const),
    ]);
    // Git can be told to overlook edits to a file; a checkpoint must not.
    const overlooked = entries.filter(({ tag, path }) => /[a-zS]/.test(tag) && existsSync(join(root, path)));
    for (const flag of overlooked.length > 0 ? ["--no-assume-unchanged", "--no-skip-worktree"] : []) {
      await this.#git.run(["update-index", flag, "-z", "--stdin"], {
        input: joinZ(overlooked.map(({ path }) => path)),
      });
    }
    const lookedInside = coversSubmodules && (await this.#lookInsideSubmodules(entries));
    // An empty file of `git add --intent-to-add` would be added in silence.
    if (!lookedInside && overlooked.length === 0 && !entries.some(({ isEmpty }) => isEmpty))
      this.#stagedTree = stagedTree || null;
    return { head, stagedTree: stagedTree || null };
  }

  /** The files as they are now, less those that git ignores. */
  take(): Promise<string> {
    return this.#indexInUse.run(() => this.#take());
  }

  async #take(): Promise<string> {
    // An unreadable file, or a nested repository with no commit, is passed over with exit code 1.
    const added = await this.#git.run(["add", "--all", "--sparse", "--verbose", "--ignore-errors"], { allow: [1] });
    if (/No space left|unable to (write|create)|insufficient permission/.test(added.stderr)) {
      throw new Error(`git could not store a checkpoint: ${added.stderr.trim().split("\n")[0]}`);
    }
    const nested = [...added.stderr.matchAll(NESTED_REPOSITORY)].map(([, empty, filled]) => ({
      isGitlink: true,
      path: empty ?? filled ?? "",
    }));
    const lookedInside = await this.#lookInsideSubmodules(nested);
    const isUnchanged = !lookedInside && added.stdout.length === 0;
    return this.#writeTree(isUnchanged ? (this.#lastTree ?? this.#stagedTree) : null);
  }

  /** The last tree with one tracked file as it is now, whatever else has changed. */
  async takeFile(path: string): Promise<string> {
    await this.#onIndex(["--literal-pathspecs", "add", "--update", "--", path], [1, 128]);
    return this.#indexInUse.run(() => this.#writeTree());
  }

  /** The last tree with these files too, though git ignores them. */
  takeIgnored(paths: string[]): Promise<string> {
    return this.#indexInUse.run(async () => {
      await this.#git.run(["update-index", "--add", "-z", "--stdin"], { input: joinZ(paths) });
      return this.#writeTree();
    });
  }

  #onIndex(args: string[], allow: number[] = []) {
    return this.#indexInUse.run(() => this.#git.run(args, { allow }));
  }

  async #writeTree(known: string | null = null): Promise<string> {
    const tree = known ?? (await this.#git.text(["write-tree"]));
    if (tree !== this.#lastTree) this.#anchor.keep(tree);
    this.#lastTree = tree;
    return tree;
  }

  /** Makes the working files match `tree`, once what they were is safe. */
  async restore(tree: string): Promise<void> {
    if ((await this.take()) !== tree) await this.switchTo(tree);
  }

  /** The same, when nothing has run since the last checkpoint. */
  async switchTo(tree: string): Promise<void> {
    // Git would apply a sparse checkout's patterns afresh, and delete the user's files that lie outside them.
    await this.#onIndex(["read-tree", "--reset", "-u", "--no-recurse-submodules", "--no-sparse-checkout", tree]);
    this.#lastTree = tree;
    this.#anchor.keep(tree);
  }

  /** Git rehashes every file that is as new as the index. Done while the agent works, that delays nothing. */
  async #trustTimestamps(): Promise<void> {
    await this.#onIndex(["update-index", "-q", "--refresh", "--force-write-index"]).catch(() => {});
  }

  close(): void {
    clearTimeout(this.#refresh);
    rmSync(this.#index, { force: true });
  }

  async #entries() {
    return splitZ(await this.#git.text(["ls-files", "-z", "-v", "--stage"])).map((line) => ({
      tag: line.charAt(0),
      isGitlink: line.startsWith(GITLINK, 2),
      isEmpty: EMPTY_BLOBS.some((id) => line.startsWith(id, 9)),
      path: line.slice(line.indexOf("\t") + 1),
    }));
  }

  /** Git walks a submodule like any folder once the index has a file under it; the next `add` drops the stand-in. */
  async #lookInsideSubmodules(entries: { isGitlink: boolean; path: string }[]): Promise<boolean> {
    const { root } = this.#repository();
    const isFilled = (path: string) => existsSync(join(root, path, ".git")) && readdirSync(join(root, path)).length > 1;
    const paths = entries.filter(({ isGitlink, path }) => isGitlink && isFilled(path)).map(({ path }) => path);
    if (paths.length === 0) return false;
    const blob = { mode: "100644", id: await writeBlob(this.#git, "") };
    const overlay = paths.flatMap((path) => [
      { path, blob: null },
      { path: `${path}/.autoloop-stand-in`, blob },
    ]);
    await setEntries(this.#git, overlay, blob.id.length);
    await this.#git.run(["add", "--all", "--ignore-errors"], { allow: [1] });
    await this.#lookInsideSubmodules(await this.#entries());
    return true;
  }
}
