import { existsSync, readFileSync, rmSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { replaceFile } from "../host/files.js";
import { type Git, splitZ } from "./git.js";
import { keepingPermissions, notePermissions } from "./permissions.js";
import { CACHE_FOLDERS, privateStore, type Repository } from "./repository.js";
import { changesBetween } from "./trees.js";

/** Holds `--protect` paths still. It has a store of its own, so that it covers ignored files and leaks none. */
export class Protection {
  readonly #git: Git;
  readonly #pathspecs: string[];
  readonly #sealFile: string;
  readonly #permissions: string;

  private constructor(git: Git, pathspecs: string[], store: string) {
    this.#git = git;
    this.#pathspecs = pathspecs;
    this.#sealFile = join(store, "sealed-tree");
    this.#permissions = join(store, "permissions.json");
  }

  static async open({ root, git }: Repository, dir: string, globs: string[], store: string): Promise<Protection> {
    // As in .gitignore, a glob without a slash matches at any depth, and a folder stands for all that is in it.
    const pathspecs = globs
      .map((glob) => relative(root, resolve(dir, glob.includes("/") ? glob : `**/${glob}`)))
      .flatMap((glob) => [`:(glob)${glob}`, `:(glob)${join(glob, "**")}`]);
    rmSync(join(store, "index.lock"), { force: true });
    return new Protection(await privateStore(store, git), pathspecs, store);
  }

  /** Takes the files as they are now to be the ones to hold. */
  async seal(): Promise<void> {
    const caches = [...CACHE_FOLDERS, ".autoloop"].map((name) => `--exclude=${name}/`);
    const { tree, listed } = await this.#snapshot(caches);
    notePermissions(this.#git.dir, splitZ(listed.toString()), this.#permissions);
    replaceFile(this.#sealFile, tree, { flush: true });
  }

  /** Puts back whatever has changed since the seal, and returns those paths. */
  async enforce(): Promise<string[]> {
    if (!existsSync(this.#sealFile)) return [];
    const sealed = readFileSync(this.#sealFile, "utf8");
    // New ignored files, such as a test run's leavings, are no offence.
    const changes = await changesBetween(this.#git, sealed, (await this.#snapshot(["--exclude-standard"])).tree);
    if (changes.length === 0) return [];
    const paths = changes.map(({ path }) => path);
    const putBack = () => this.#git.run(["read-tree", "--reset", "-u", sealed]);
    await keepingPermissions(this.#git.dir, paths, this.#permissions, putBack);
    return paths;
  }

  async #snapshot(excludes: string[]): Promise<{ tree: string; listed: Buffer }> {
    const { stdout } = await this.#git.run([
      "ls-files",
      "-z",
      "--cached",
      "--others",
      ...excludes,
      "--",
      ...this.#pathspecs,
    ]);
    await this.#git.run(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { input: stdout });
    return { tree: await this.#git.text(["write-tree"]), listed: stdout };
  }
}
