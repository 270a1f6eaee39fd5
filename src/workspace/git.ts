import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { brokenEnvironment } from "../host/errors.js";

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
  "core.fsync=committed",
  "core.safecrlf=false",
  "core.quotePath=false",
  "maintenance.auto=false",
];

export const splitZ = (text: string) => text.split("\0").filter(Boolean);

export const joinZ = (items: string[]) => items.map((item) => `${item}\0`).join("");

/** Runs git in one folder, with one set of variables. */
export class Git {
  readonly dir: string;
  readonly env: NodeJS.ProcessEnv;

  readonly #settings: string[];

  constructor(dir: string, env: NodeJS.ProcessEnv, settings = SETTINGS) {
    this.#settings = settings;
    this.dir = dir;
    this.env = env;
  }

  /** Without the variables by which a git hook that started us would point git elsewhere. */
  static at(dir: string, { GIT_DIR, GIT_WORK_TREE, GIT_INDEX_FILE, GIT_PREFIX, ...env }: NodeJS.ProcessEnv): Git {
    return new Git(dir, { ...env, LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0" });
  }

  with(env: NodeJS.ProcessEnv, dir = this.dir): Git {
    return new Git(dir, { ...this.env, ...env }, this.#settings);
  }

  withSetting(setting: string): Git {
    return new Git(this.dir, this.env, [...this.#settings, setting]);
  }

  /** Stdout, less its final newline. */
  async text(args: string[], options?: GitOptions): Promise<string> {
    return (await this.run(args, options)).stdout.toString().replace(/\n$/, "");
  }

  /** The object that a name stands for, if any. */
  async resolve(name: string): Promise<string | null> {
    return (await this.text(["rev-parse", "--quiet", "--verify", name], { allow: [1] })) || null;
  }

  run(args: string[], { input, allow = [], maxBytes = Number.POSITIVE_INFINITY }: GitOptions = {}) {
    return new Promise<{ code: number; stdout: Buffer; stderr: string }>((resolve, reject) => {
      // Detached, so that a Ctrl+C at the terminal cannot cut a checkpoint short.
      const child = spawn("git", [...this.#settings.flatMap((setting) => ["-c", setting]), ...args], {
        cwd: this.dir,
        env: this.env,
        detached: true,
        stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
      });
      const chunks: Buffer[] = [];
      let bytes = 0;
      let stderr = "";
      child.stdout?.on("data", (chunk: Buffer) => {
        chunks.push(chunk);
        bytes += chunk.length;
        if (bytes > maxBytes) child.kill();
      });
      child.stderr?.on("data", (chunk: Buffer) => {
        stderr = (stderr + chunk).slice(-8_000);
      });
      child.stdin?.on("error", () => {}).end(input);
      child.once("error", (error) => reject(this.#cannotStart(error)));
      child.once("close", (code, signal) => {
        const ok = code === 0 || (code !== null && allow.includes(code)) || bytes > maxBytes;
        if (ok) resolve({ code: code ?? 0, stdout: Buffer.concat(chunks), stderr });
        else if (/No space left|quota exceeded/i.test(stderr)) reject(new Error(`git: No space left in ${this.dir}`));
        else reject(this.#failed(args, stderr.trim() || `ended by ${signal ?? `exit code ${code}`}`));
      });
    });
  }

  #failed(args: string[], reason: string): Error {
    const message = `git ${args[0]} failed in ${this.dir}: ${reason.replace(/\s+/g, " ")}`;
    return brokenEnvironment("git_failed", message, "Put that right and try again.");
  }

  #cannotStart(error: Error): Error {
    return existsSync(this.dir)
      ? brokenEnvironment("git_missing", `git could not be started (${error.message}).`, "Install git 2.38 or newer.")
      : brokenEnvironment("no_workspace", `The folder ${this.dir} is gone.`, "Put it back and try again.");
  }
}
