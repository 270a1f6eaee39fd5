/** Worktrees that work as made: with the project's dependencies and ignored files, and set up once. */

import { spawn } from "node:child_process";
import { hash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { within } from "../host/clock.js";
import { namesIn, orElse, readOrEmpty } from "../host/files.js";
import { randomId } from "../host/id.js";
import { Mutex } from "../host/mutex.js";
import { splitZ } from "./git.js";
import { ignoredSince, pinIgnored, withPinned } from "./ignored.js";
import { provideIgnored } from "./provide.js";
import { CACHE_FOLDERS, type Repository } from "./repository.js";
import { holdSubmodules, provideSubmodules } from "./submodules.js";

/** The files that say what the dependencies are, and what installs them. Null leaves that to the user's set-up command. */
const INSTALLS: Record<string, string | null> = {
  "package-lock.json": "npm install --no-save --no-audit --no-fund",
  "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
  "yarn.lock": "yarn install --frozen-lockfile",
  "bun.lock": "bun install --frozen-lockfile",
  "uv.lock": "uv sync --frozen",
  "poetry.lock": "poetry install",
  "requirements.txt": "[ ! -d .venv ] || .venv/bin/python -m pip install -r requirements.txt",
  "requirements-dev.txt": null,
  "pyproject.toml": null,
  "package.json": null,
};

const DELETE_PATIENCE_MS = 200;

/** Git's list of worktrees is not safe to change from two processes at once. */
const registry = new Mutex();

export const worktreesDir = (home: string, runId: string) => join(realpathSync(home), "worktrees", runId);

/** It keeps the checkout's name, which some tools go by. */
export const worktreeRoot = (home: string, runId: string, name: string, checkout: string) =>
  join(worktreesDir(home, runId), name, basename(checkout));

const locksIn = (root: string) =>
  Object.keys(INSTALLS).map((name) =>
    existsSync(join(root, name)) ? hash("sha1", readFileSync(join(root, name))) : "",
  );

/** Written last, so a worktree without it is half made. It holds the lock files' hashes as of the last set-up. */
const stampFile = ({ gitDir }: Repository) => join(gitDir, "autoloop-ready");

export type Making = {
  main: Repository;
  root: string;
  commit: string;
  /** Null leaves HEAD detached. */
  branch: string | null;
  setupCommand: string | null;
  /** Runs a set-up command, and throws if it fails. */
  setUp(command: string): Promise<void>;
  warn(message: string): void;
};

/** The worktree at `root`, if one was made there in full. */
export function openWorktree(main: Repository, root: string): Repository | null {
  const tree = worktreeAt(main, root);
  return existsSync(stampFile(tree)) ? withPinned(tree, providedFile(tree)) : null;
}

function worktreeAt({ git }: Repository, root: string): Repository {
  const gitDir = resolve(root, readOrEmpty(join(root, ".git")).replace(/^gitdir: |\n$/g, ""));
  return { root, gitDir, isGit: true, git: git.with({}, root) };
}

export async function makeWorktree(making: Making): Promise<Repository> {
  const { main, root, commit, branch } = making;
  await removeWorktree(main, root);
  // Git still lists one that was deleted by hand, and would not let its branch be used.
  if (branch) await registry.run(async () => unregister(main, root));
  mkdirSync(dirname(root), { recursive: true, mode: 0o700 });
  const place = branch ? ["-B", branch] : ["--detach"];
  await registry.run(() =>
    main.git.run(["worktree", "add", "--quiet", "--force", "--no-checkout", ...place, root, commit]),
  );
  const tree = worktreeAt(main, root);
  await tree.git.run(["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"]);

  const { provided, tooLarge } = await provideIgnored(main, root, "copy");
  if (tooLarge.length > 0)
    making.warn(
      `Too large to copy into a worktree: ${tooLarge.join(", ")}. If the check needs them, link them with --setup.`,
    );
  const submoduleFiles = await provideSubmodules(main, root);
  const command = making.setupCommand ?? installFor(locksIn(main.root), locksIn(root));
  if (command) {
    await making.setUp(command);
    await tree.git.run(["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"]);
  }
  const unignored = [
    "ls-files",
    "-z",
    "--others",
    "--exclude-standard",
    ...CACHE_FOLDERS.map((name) => `--exclude=${name}`),
  ];
  const made = command ? splitZ(await tree.git.text(unignored)) : [];
  const folders = command ? CACHE_FOLDERS.filter((name) => existsSync(join(root, name))) : [];
  await pinIgnored(tree, [...provided, ...folders, ...made], providedFile(tree));
  holdSubmodules(tree, submoduleFiles);
  writeFileSync(stampFile(tree), locksIn(root).join("\n"));
  return withPinned(tree, providedFile(tree));
}

function installFor(before: string[], now: string[]): string | null {
  return Object.values(INSTALLS).find((install, at) => install && now[at] && now[at] !== before[at]) ?? null;
}

/** Another item may have added a dependency since this worktree was set up. Returns the command that catches up. */
export function overdueSetup(tree: Repository, setupCommand: string | null): string | null {
  if (!existsSync(stampFile(tree))) return null;
  const [before, now] = [readOrEmpty(stampFile(tree)).split("\n"), locksIn(tree.root)];
  if (String(before) === String(now)) return null;
  writeFileSync(stampFile(tree), now.join("\n"));
  return setupCommand ?? installFor(before, now);
}

/** Lists what was provided or set up, which is nobody's work even where the commit does not ignore it. */
const providedFile = ({ gitDir }: Repository) => join(gitDir, "autoloop-provided");

/** Whether its ignored files are still those that it was given, apart from what tools write. */
export const isAsProvided = async (tree: Repository) =>
  (await ignoredSince(tree, statSync(stampFile(tree)).birthtimeMs, () => true)).length === 0;

/** Readies a slot's worktree for its next item. Ignored files stay. */
export async function resetWorktree({ git }: Repository, commit: string): Promise<void> {
  await git.run(["checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit]);
  await git.run(["clean", "--quiet", "--force", "--force", "-d"]);
}

/** Moves HEAD under the working files, so that the agent's `git diff` shows its own work alone. */
export async function detachAt({ git }: Repository, commit: string): Promise<void> {
  await git.run(["update-ref", "--no-deref", "HEAD", commit]);
  await git.run(["read-tree", "--reset", commit]);
}

/** Deletes the folder with all that is in it. The folder around it goes last, so a try that is cut short can be repeated. */
export async function removeWorktree(main: Repository, root: string): Promise<void> {
  const holder = /\/worktrees\/[^/]+\/(tree|worker-\d+)$/.test(dirname(root)) ? dirname(root) : null;
  if (!existsSync(holder ?? root)) return;
  if (!holder) {
    // The user chose this path, so git decides whether it is a worktree.
    await registry.run(() => main.git.run(["worktree", "remove", "--force", "--force", root], { allow: [128, 255] }));
    return;
  }
  // Deleting dependencies takes seconds, which the user need not wait for once they are out of the way.
  const deleted = existsSync(root) ? deleteAside(root) : null;
  await registry.run(async () => unregister(main, root));
  rmSync(holder, { recursive: true, force: true });
  if (deleted) await within(DELETE_PATIENCE_MS, deleted);
}

/** `git worktree remove` reads every worktree's entry, and dies on one that is being added or removed meanwhile. */
function unregister({ gitDir }: Repository, root: string): void {
  const entries = resolve(gitDir, readOrEmpty(join(gitDir, "commondir")).trim(), "worktrees");
  for (const entry of namesIn(entries).map((name) => join(entries, name))) {
    const pointer = orElse("", () => readFileSync(join(entry, "gitdir"), "utf8").replace(/\n$/, ""));
    if (resolve(entry, pointer) === join(root, ".git")) rmSync(entry, { recursive: true, force: true });
  }
}

function deleteAside(folder: string): Promise<unknown> {
  const aside = join(folder, "../../..", `.removed-${randomId(16)}`);
  renameSync(folder, aside);
  const remover = spawn("rm", ["-rf", aside], { cwd: "/", env: {}, detached: true, stdio: "ignore" });
  remover.unref();
  return new Promise((resolve) => remover.once("close", resolve).once("error", resolve));
}
