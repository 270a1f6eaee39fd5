import { isUtf8 } from "node:buffer";
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { pause } from "../host/clock.js";
import { withoutDatabase } from "../host/database-url.js";
import { brokenEnvironment } from "../host/errors.js";
import { type Finished, Launcher } from "../host/launcher.js";

export type GitOptions = {
  input?: string | Buffer;
  /** Exit codes besides 0 that are no error. */
  allow?: number[];
  /** Past this much output git is ended, and what was read is returned. */
  maxBytes?: number;
};

/** No hook of the user's fires, and objects reach the disk before the journal names them. */
const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.ignoreStat=false",
  "core.fsync=committed",
  "core.safecrlf=false",
  "core.quotePath=false",
  "maintenance.auto=false",
];

/** Any command that lists worktrees dies of this, before it has done anything, while another is being added or removed. */
const HALF_MADE_WORKTREE = /^fatal: (failed to read|Invalid path) .*worktrees\//m;
const HALF_MADE_TRIES = 15;

export const splitZ = (text: string) => text.split("\0").filter(Boolean);

/** A name that is not UTF-8 keeps each high byte in a lone surrogate, so that `joinZ` can give it back to git. */
export function decodeZ(output: Buffer): string {
  if (isUtf8(output)) return output.toString();
  return output.toString("latin1").replace(/[^\0]+/g, (field) => {
    const bytes = Buffer.from(field, "latin1");
    return isUtf8(bytes)
      ? bytes.toString()
      : field.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(0xdc00 + byte.charCodeAt(0)));
  });
}

export const joinZ = (items: string[]) =>
  Buffer.concat(items.map((item) => Buffer.from(`${item}\0`, item.isWellFormed() ? "utf8" : "latin1")));

export const branchInTheWay = (branch: string, wanted: string) =>
  brokenEnvironment(
    "git_failed",
    `git cannot make the branch ${wanted} beside one named ${branch}.`,
    `Rename that with: git branch -m ${branch} NAME`,
  );

/** What every `Git` that derives from one `Git.at` has in common. */
type Shared = { env: NodeJS.ProcessEnv; launcher: Launcher | null };

/** Runs git in one folder, with one set of variables. */
export class Git {
  readonly dir: string;
  readonly #shared: Shared;
  readonly #variables: NodeJS.ProcessEnv;
  readonly #settings: string[];

  private constructor(dir: string, shared: Shared, variables: NodeJS.ProcessEnv, settings: string[]) {
    this.dir = dir;
    this.#shared = shared;
    this.#variables = variables;
    this.#settings = settings;
  }

  /** Without the variables by which a git hook that started us would point git elsewhere. */
  static at(dir: string, { GIT_DIR, GIT_WORK_TREE, GIT_INDEX_FILE, GIT_PREFIX, ...env }: NodeJS.ProcessEnv): Git {
    return new Git(
      dir,
      { env: { ...withoutDatabase(env), LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0" }, launcher: null },
      {},
      SETTINGS,
    );
  }

  get env(): NodeJS.ProcessEnv {
    return { ...this.#shared.env, ...this.#variables };
  }

  with(variables: NodeJS.ProcessEnv, dir = this.dir): Git {
    return new Git(dir, this.#shared, { ...this.#variables, ...variables }, this.#settings);
  }

  withSetting(setting: string): Git {
    return new Git(this.dir, this.#shared, this.#variables, [...this.#settings, setting]);
  }

  /** Makes the many calls of a run cheap, here and in all that derive from this, until the result is disposed of. */
  keepWarm(): Disposable {
    const held = new DisposableStack();
    if (this.#shared.launcher) return held;
    this.#shared.launcher = held.adopt(new Launcher(this.#shared.env), (launcher) => {
      launcher.close();
      this.#shared.launcher = null;
    });
    return held;
  }

  /** Stdout, less its final newline. */
  async text(args: string[], options?: GitOptions): Promise<string> {
    return (await this.run(args, options)).stdout.toString().replace(/\n$/, "");
  }

  /** The object that a name stands for, if any. */
  async resolve(name: string): Promise<string | null> {
    return (await this.text(["rev-parse", "--quiet", "--verify", name], { allow: [1] })) || null;
  }

  async run(args: string[], { allow = [], ...streaming }: GitOptions = {}) {
    const argv = [...this.#settings.flatMap((setting) => ["-c", setting]), ...args];
    const { launcher } = this.#shared;
    const isPlain = streaming.input === undefined && streaming.maxBytes === undefined;
    const attempt = () =>
      launcher && isPlain ? launcher.run(["git", ...argv], this.dir, this.#variables) : this.#spawn(argv, streaming);
    let finished = await attempt();
    for (
      let tries = 1;
      tries < HALF_MADE_TRIES && finished.code === 128 && HALF_MADE_WORKTREE.test(String(finished.stderr));
      tries++
    ) {
      await pause(20 * tries);
      finished = await attempt();
    }
    const [{ code, stdout }, stderr] = [finished, finished.stderr.toString()];
    if (code === 0 || allow.includes(code)) return { code, stdout, stderr };
    if (!existsSync(this.dir))
      throw brokenEnvironment("no_workspace", `The folder ${this.dir} is gone.`, "Put it back and try again.");
    if (code === 127) throw brokenEnvironment("git_missing", "git could not be started.", "Install git 2.38 or newer.");
    if (/No space left|quota exceeded/i.test(stderr)) throw new Error(`git: No space left in ${this.dir}`);
    const [, branch, wanted] = /'refs\/heads\/(\S+)' exists; cannot create 'refs\/heads\/(\S+)'/.exec(stderr) ?? [];
    if (branch && wanted) throw branchInTheWay(branch, wanted);
    const reason = stderr.trim().slice(-2_000).replace(/\s+/g, " ") || `exit code ${code}`;
    const next = code === 129 ? "Install git 2.38 or newer." : "Put that right and try again.";
    throw brokenEnvironment(
      "git_failed",
      `git ${args.find((arg) => !arg.startsWith("-"))} failed in ${this.dir}: ${reason}`,
      next,
    );
  }

  #spawn(argv: string[], { input, maxBytes = Number.POSITIVE_INFINITY }: GitOptions): Promise<Finished> {
    return new Promise((resolve) => {
      // Detached, so that a Ctrl+C at the terminal cannot cut a checkpoint short.
      const child = spawn("git", argv, { cwd: this.dir, env: this.env, detached: true });
      const [out, errors]: [Buffer[], Buffer[]] = [[], []];
      let bytes = 0;
      const finish = (code: number) => resolve({ code, stdout: Buffer.concat(out), stderr: Buffer.concat(errors) });
      child.stdout.on("data", (chunk: Buffer) => {
        out.push(chunk);
        bytes += chunk.length;
        if (bytes > maxBytes) child.kill();
      });
      child.stderr.on("data", (chunk: Buffer) => errors.push(chunk));
      child.stdin.on("error", () => {}).end(input);
      child.once("error", () => finish(127));
      child.once("close", (code) => finish(bytes > maxBytes ? 0 : (code ?? 137)));
    });
  }
}
