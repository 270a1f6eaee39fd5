import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import type { Writable } from "node:stream";
import type { Cutoff } from "../core/round.js";
import { stopwatch, within } from "./clock.js";
import { withoutDatabase } from "./database-url.js";
import { bundleFile } from "./package.js";
import { endFamily, type Family, members, signalFamily } from "./process-tree.js";

export type Argv = [string, ...string[]];

/** Puts a command into its sandbox. */
export type Confine = (argv: Argv) => Argv;

export const unconfined: Confine = (argv) => argv;

export type Job = {
  argv: Argv;
  dir: string;
  env: NodeJS.ProcessEnv;
  /** Null is the null device. */
  stdin: string | null;
  /** Takes the input over. `stdin` is then not written. */
  converse?(stdin: Writable): void;
  /** Once its input is closed it has only itself to tidy up, so nobody waits for that. */
  leavesQuietly?: boolean;
  /** Whether the files that it makes are for the user alone. */
  isPrivate?: boolean;
  /** Whether it gets the login to a shared journal. */
  opensJournal?: boolean;
  onSpawn?(pid: number): void;
  timeoutMs: number;
  signal: AbortSignal;
  /** The chunk is valid only during the call. */
  onOutput(stream: "stdout" | "stderr", chunk: Buffer): void;
  /** Asked ten times a second. An answer ends the process; "done" ends it without blame. */
  watch?(time: { awakeMs: number; silentMs: number }): Cutoff | "done" | null;
};

/** A process under supervision, which has yet to be given its job. */
export type Started = { child: ChildProcess; id: string; at: number; failed: Promise<Error> };

export type JobResult = {
  /** Null when a signal ended it; 127, as in a shell, when it could not start. */
  code: number | null;
  cutoff: Cutoff | null;
  /** Commands that outlived it, and have been ended. */
  leftovers: string[];
  awakeMs: number;
  asleepMs: number;
};

/** How long output may trail an exit before whoever holds the pipe counts as left over. */
const DRAIN_MS = 300;
const LEAVING_MS = 2_000;
const YOUNG_MS = 1_000;
const DISCARD_GRACE_MS = 300;

/** Keeps the engine's last line, and acts on it when the pipe closes, as it does even after `kill -9`. */
const WATCHDOG = 'while read -r line; do leaders=$line; done; [ -z "$leaders" ] || exec "$@" $leaders';

const markerName = (owner: string) => `AUTOLOOP_OWNER_${owner}`;

/** Ends whatever a dead engine's watchdog has not ended yet. */
export const endOrphansOf = (owner: string) => endFamily({ marker: `${markerName(owner)}=`, leaders: [] }, 0);

/** A child takes its umask from this process, at the moment that it is started. */
function withUmask<T>(isPrivate: boolean | undefined, start: () => T): T {
  if (!isPrivate) return start();
  const before = process.umask(0o077);
  try {
    return start();
  } finally {
    process.umask(before);
  }
}

/** Runs agents and checks so that none of their descendants outlives its job, or this process. */
export class Supervisor {
  static readonly #open = new Set<Supervisor>();
  /** An agent inside this process may think meanwhile, but does nothing more than read before this. */
  clearedToAct: Promise<void> = Promise.resolve();
  readonly #owner: string;
  readonly #leaders = new Map<string, number>();
  #watchdog: ChildProcess | null = null;
  #jobs = 0;

  constructor(owner: string) {
    this.#owner = owner;
    Supervisor.#open.add(this);
  }

  /** What it starts must be handed to `run` or `discard`. */
  start(job: Pick<Job, "argv" | "dir" | "env" | "stdin" | "isPrivate" | "opensJournal">): Started {
    const id = `${++this.#jobs}.`;
    // The watchdog hears of the job before it exists, so no crash falls between the two.
    this.#guard(id, 0);
    const [program, ...args] = job.argv;
    const env = {
      ...(job.opensJournal ? job.env : withoutDatabase(job.env)),
      PWD: job.dir,
      [markerName(this.#owner)]: id,
    };
    const stdio: StdioOptions = [job.stdin === null ? "ignore" : "pipe", "pipe", "pipe"];
    const child = withUmask(job.isPrivate, () => spawn(program, args, { cwd: job.dir, env, stdio, detached: true }));
    this.#guard(id, child.pid ?? null);
    // A program may exit without reading its input.
    child.stdin?.on("error", () => {});
    return { child, id, at: Date.now(), failed: new Promise((resolve) => child.once("error", resolve)) };
  }

  async discard(started: Started): Promise<void> {
    const { child, id } = started;
    child.stdin?.end();
    if (child.pid) await endFamily(this.#family([child.pid], id), DISCARD_GRACE_MS);
    this.#release(started);
  }

  async run(job: Job, started = this.start(job)): Promise<JobResult> {
    const { child, id, at, failed } = started;
    if (child.pid === undefined) {
      const { message } = await failed;
      job.onOutput("stderr", Buffer.from(`${job.argv[0]} could not be started in ${job.dir}: ${message}\n`));
      return { code: 127, cutoff: null, leftovers: [], awakeMs: 0, asleepMs: 0 };
    }

    const ended = Promise.withResolvers<Cutoff | "done" | "exited" | "leaving">();
    const closed = new Promise((resolve) => child.once("close", resolve));
    const orFail = (action: () => void) => {
      try {
        action();
      } catch (error) {
        ended.reject(error);
      }
    };
    let heardAtMs = 0;
    const clock = stopwatch(() =>
      orFail(() => {
        const awakeMs = clock.read();
        const reason = job.signal.aborted
          ? "interrupted"
          : (job.watch?.({ awakeMs, silentMs: awakeMs - heardAtMs }) ?? (awakeMs >= job.timeoutMs ? "timeout" : null));
        if (reason) ended.resolve(reason);
      }),
    );
    for (const stream of ["stdout", "stderr"] as const) {
      child[stream]?.on("data", (chunk: Buffer) => {
        heardAtMs = clock.read();
        orFail(() => job.onOutput(stream, chunk));
        // Freed now: left to the garbage collector, a flood's chunks pile up by the tens of megabytes.
        if (chunk.buffer instanceof ArrayBuffer && chunk.buffer.byteLength === chunk.length) chunk.buffer.transfer(0);
      });
    }
    child.once("exit", () => ended.resolve("exited"));
    const { pid, stdin } = child;
    const family = this.#family([pid], id);
    // A tool's command has a session of its own. One that is still there may write, and must be ended first.
    // This look is the quick one; `discard` makes the thorough one a moment later.
    const isAlone = () => members({ ...family, young: true }, []).every(({ group }) => group === pid);
    if (job.leavesQuietly) stdin?.once("finish", () => orFail(() => isAlone() && ended.resolve("leaving")));
    orFail(() => (stdin && job.converse ? job.converse(stdin) : stdin?.end(job.stdin)));
    orFail(() => job.onSpawn?.(pid));

    const [outcome] = await Promise.allSettled([ended.promise]);
    const reason = outcome.status === "fulfilled" ? outcome.value : "interrupted";
    if (reason === "exited") await within(DRAIN_MS, closed);
    const time = clock.stop();
    if (reason === "leaving") {
      for (const pipe of [child.stdout, child.stderr]) pipe?.removeAllListeners("data");
      void within(LEAVING_MS, closed).then(() => this.discard(started));
      return { code: 0, cutoff: null, leftovers: [], ...time };
    }
    const alive = await endFamily({ ...family, young: Math.abs(Date.now() - at) < YOUNG_MS });
    await within(DRAIN_MS, closed);
    this.#release(started);
    if (outcome.status === "rejected") throw outcome.reason;
    return {
      code: child.exitCode,
      cutoff: reason === "exited" || reason === "done" ? null : reason,
      leftovers: reason === "exited" ? alive.map(({ command }) => command) : [],
      ...time,
    };
  }

  /** Children have sessions of their own, so a terminal's Ctrl+Z does not reach them by itself. */
  static signalAll(signal: "SIGSTOP" | "SIGCONT"): void {
    for (const supervisor of Supervisor.#open)
      signalFamily(supervisor.#family([...supervisor.#leaders.values()].filter(Boolean)), signal);
  }

  close(): void {
    Supervisor.#open.delete(this);
    this.#watchdog?.stdin?.end();
  }

  /** Of one job, or with no `id` of all. */
  #family(leaders: number[], id = ""): Family {
    return { marker: `${markerName(this.#owner)}=${id}`, leaders };
  }

  #release({ child, id }: Started): void {
    for (const pipe of child.stdio) pipe?.destroy();
    this.#guard(id, null);
  }

  #guard(id: string, leader: number | null): void {
    if (leader === null) this.#leaders.delete(id);
    else this.#leaders.set(id, leader);
    // A process that is discarded may end after the supervisor has closed.
    if (leader === null && !Supervisor.#open.has(this)) return;
    this.#watchdog ??= this.#startWatchdog();
    this.#watchdog.stdin?.write(`${[...this.#leaders.values()].join(" ")}\n`);
  }

  #startWatchdog(): ChildProcess {
    const reap = [process.execPath, bundleFile("reap.js"), this.#family([]).marker];
    const watchdog = spawn("/bin/sh", ["-c", WATCHDOG, "autoloop-watchdog", ...reap], {
      cwd: "/",
      env: {},
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    watchdog.stdin.on("error", () => {});
    watchdog.once("exit", () => {
      this.#watchdog = null;
    });
    watchdog.unref();
    return watchdog;
  }
}
