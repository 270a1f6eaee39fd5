/** How code travels between machines: by private refs on the project's remote, which no branch list shows. */
import { resolve } from "node:path";
import { sleepUntil } from "../host/clock.js";
import { brokenEnvironment } from "../host/errors.js";
import { Mutex } from "../host/mutex.js";
import { SHARED_REFS } from "./anchor.js";
import type { Git } from "./git.js";
import type { Repository } from "./repository.js";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 10_000;
/** Enough for a ref that another process has locked for a moment. */
const QUIET_TRIES = 3;

export const WAITS_FOR_REMOTE = "The work waits until it can.";

/** With it, a remote that fails is waited for until `signal`. */
export type Patience = { signal: AbortSignal; warn(message: string): void };

const PUSH = ["push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
const FETCH = [
  "fetch",
  "--quiet",
  "--no-auto-gc",
  "--no-tags",
  "--no-prune",
  "--no-write-fetch-head",
  "--no-recurse-submodules",
];

/** Git LFS has its own transfers. Locks concern whoever pushes a branch, and what a clone never downloaded is there already. */
const LFS_PUSH = ["-c", "lfs.locksverify=false", "-c", "lfs.allowincompletepush=true", "lfs", "push"];
const LFS_FETCH = ["lfs", "fetch"];

/** Each holder of a run's lease has refs of its own, so a late push replaces nothing. `tip` is a plan's branch. */
export const sharedRef = ({ runId, epoch }: { runId: string; epoch: number }, what: "work" | "tip") =>
  `${SHARED_REFS}${runId}/${what}-${epoch}`;

/** It is fetched with the tips, and is never the latest. */
export const formerTipRef = ({ runId }: { runId: string }, commit: string) =>
  `${sharedRef({ runId, epoch: 0 }, "tip")}-${commit}`;

const AS_URL = /^[a-z][\w+.-]*:\/\/(?:[^/]*@)?([^/:]*)(?::\d*)?\/(.*)$/i;
const AS_SCP = /^(?:[^/]*@)?([^/:]+):\/?(.*)$/;

/** One repository has one name, whichever protocol, user and suffix its URL is given with. A path counts from `root`. */
export function projectNamed(url: string, root: string): string {
  const [, host, path] = AS_URL.exec(url) ?? AS_SCP.exec(url) ?? [];
  return (path === undefined ? resolve(root, url) : `${host?.toLowerCase()}/${path}`).replace(/\/*(\.git)?\/*$/, "");
}

export class Remote {
  readonly name: string;
  /** The same in every clone. */
  readonly project: string;
  readonly #git: Git;
  readonly #fetching = new Mutex();
  #hasLfs: boolean | undefined;

  private constructor(git: Git, name: string, project: string) {
    this.name = name;
    this.project = project;
    // Nobody is there to type a password, and a stalled transfer must end.
    this.#git = git
      .with({ GIT_TERMINAL_PROMPT: "0" })
      .withSetting("http.lowSpeedLimit=1")
      .withSetting("http.lowSpeedTime=60");
  }

  /** The one that `git config autoloop.remote` names, or else `origin`. */
  static async of({ git, isGit, root }: Repository): Promise<Remote | null> {
    if (!isGit) return null;
    const name = (await git.text(["config", "autoloop.remote"], { allow: [1] })) || "origin";
    const url = await git.text(["config", `remote.${name}.url`], { allow: [1] });
    return url ? new Remote(git, name, projectNamed(url, root)) : null;
  }

  async push(what: string, ref: string, patience?: Patience): Promise<void> {
    // The contents go first, so that no pointer on the remote dangles.
    if ((await this.#isLfsSetUp()) && (await this.#usesLfs([what]))) await this.#transfer(LFS_PUSH, [what], patience);
    return this.#transfer(PUSH, [`+${what}:${ref}`], patience);
  }

  /** Throws unless this machine may push, and sees the project's files as they are. */
  async probe(): Promise<void> {
    if (!(await this.#isLfsSetUp()) && (await this.#usesLfs(["HEAD"]))) {
      const message = `${this.project} uses Git LFS, which is not set up in ${this.#git.dir}.`;
      throw brokenEnvironment(
        "lfs_missing",
        message,
        "Install git-lfs, then run `git lfs install && git lfs pull` there.",
      );
    }
    return this.#transfer([...PUSH, "--dry-run"], [`+HEAD:${SHARED_REFS}probe`]);
  }

  /** Fetches what has been pushed for a run and its children, to refs of the same names. `tipOf` is a plan of which only the branch is wanted. */
  fetch(runId: string, patience?: Patience, tipOf?: string): Promise<void> {
    const patterns = [`${runId}/*`, `${runId}.*`, ...(tipOf ? [`${tipOf}/tip-*`] : [])].map(
      (name) => SHARED_REFS + name,
    );
    const refspecs = patterns.map((pattern) => `+${pattern}:${pattern}`);
    const transfer = async () => {
      await this.#transfer(FETCH, refspecs, patience);
      if (!(await this.#isLfsSetUp())) return;
      // A checkout would download them too, but would fail where this waits.
      const listed = await this.#git.text([
        "for-each-ref",
        "--format=%(objectname)",
        ...patterns,
        `${SHARED_REFS}${runId}.*/*`,
      ]);
      const commits = listed.split("\n");
      if (listed && (await this.#usesLfs(commits))) await this.#transfer(LFS_FETCH, commits, patience);
    };
    // Two fetches of one ref would find it locked.
    return tipOf ? this.#fetching.run(transfer) : transfer();
  }

  /** The commit that a plan's branch was last pushed at, as of the last fetch. */
  fetchedTip(runId: string): Promise<string> {
    const latest = ["--count=1", "--sort=-version:refname", "--format=%(objectname)"];
    return this.#git.text(["for-each-ref", ...latest, `${SHARED_REFS}${runId}/tip-*`]);
  }

  /** Deletes from the remote what was pushed for a run and its children. */
  forget(runId: string): Promise<void> {
    const refspecs = [`${runId}/*`, `${runId}.*`].map((name) => `refs/autoloop/none/${name}:${SHARED_REFS}${name}`);
    return this.#transfer([...PUSH, "--prune"], refspecs);
  }

  async #isLfsSetUp(): Promise<boolean> {
    this.#hasLfs ??= (await this.#git.text(["config", "--get-regexp", "^filter\\.lfs\\."], { allow: [1] })) !== "";
    return this.#hasLfs;
  }

  async #usesLfs(commits: string[]): Promise<boolean> {
    const search = ["grep", "--quiet", "-E", "^[^#].*filter=lfs", ...commits, "--", ":(top,glob)**/.gitattributes"];
    return (await this.#git.run(search, { allow: [1, 128] })).code === 0;
  }

  async #transfer(command: string[], refspecs: string[], patience?: Patience): Promise<void> {
    for (let tries = 1; ; tries++) {
      const { code, stdout, stderr } = await this.#git.run([...command, "--", this.name, ...refspecs], {
        allow: [1, 2, 128],
      });
      if (code === 0) return;
      const reason = `${stdout} ${stderr}`
        .trim()
        .slice(-1_000)
        .replace(/\s+/g, " ")
        .replace(/\/\/[^/\s]*@/g, "//");
      const message = `git cannot ${command.includes("lfs") ? `${command.at(-1)} LFS files` : command[0]} for ${this.project}: ${reason}`;
      if (tries === QUIET_TRIES && !patience) {
        const next = `Make sure that this machine can fetch from and push to ${this.name} with no prompt.`;
        throw brokenEnvironment("remote_failed", message, next);
      }
      if (tries === QUIET_TRIES) patience?.warn(`${message} ${WAITS_FOR_REMOTE}`);
      await sleepUntil(Date.now() + Math.min(FIRST_PAUSE_MS * 2 ** (tries - 1), LONGEST_PAUSE_MS), patience?.signal);
      patience?.signal.throwIfAborted();
    }
  }
}
