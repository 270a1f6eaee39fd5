/** Keeps the machine from going to sleep by itself while this process has work in hand. */
import { type ChildProcess, spawn } from "node:child_process";
import { existsSync } from "node:fs";

/** No machine dozes off this soon, and short work need not pay for a process. */
const DELAY_MS = 3_000;

/** A night. A limit that lifts in some days is no reason to keep a laptop on until then. */
const LONGEST_VIGIL_MS = 12 * 3_600_000;

let holders = 0;
let timer: NodeJS.Timeout | undefined;
let inhibitor: ChildProcess | undefined;

/** Each holds on for as long as its `cat` reads our pipe, which closes even after `kill -9`. The first that works is kept. */
function inhibitors(env: NodeJS.ProcessEnv): [string, ...string[]][] {
  if (env.AUTOLOOP_KEEP_AWAKE === "0") return [];
  if (process.platform === "darwin") return [["caffeinate", "-i", "cat"]];
  if (!env.DBUS_SYSTEM_BUS_ADDRESS && !existsSync("/run/systemd/system")) return [];
  // Only someone at the machine may block sleep as such. Anyone may say that it is not idle.
  return ["idle:sleep", "idle"].map((what) => [
    "systemd-inhibit",
    `--what=${what}`,
    "--who=autoloop",
    "--why=A run is at work",
    "cat",
  ]);
}

function inhibit([argv, ...others]: ReturnType<typeof inhibitors>, env: NodeJS.ProcessEnv): void {
  if (!argv) return;
  const [program, ...args] = argv;
  const child = spawn(program, args, { cwd: "/", env, detached: true, stdio: ["pipe", "ignore", "ignore"] });
  inhibitor = child;
  // A machine that has no such program, or refuses it, is no reason to hold up the work.
  child.on("error", () => {}).unref();
  child.stdin?.on("error", () => {});
  child.once("exit", () => inhibitor === child && inhibit(others, env));
}

function letSleep(): void {
  if (holders > 0) return;
  clearTimeout(timer);
  inhibitor?.stdin?.end();
  timer = inhibitor = undefined;
}

export function keepAwake(env: NodeJS.ProcessEnv): Disposable {
  holders++;
  timer ??= setTimeout(() => inhibit(inhibitors(env), env), DELAY_MS).unref();
  return {
    [Symbol.dispose]() {
      // One step of a run follows another without a turn of the event loop.
      if (--holders === 0) setImmediate(letSleep);
    },
  };
}

export const isWorthAVigil = (until: number) => until - Date.now() <= LONGEST_VIGIL_MS;

/** For work that this process will take up again at that time. */
export function keepAwakeUntil(until: number, env: NodeJS.ProcessEnv): void {
  if (!isWorthAVigil(until)) return;
  const awake = keepAwake(env);
  setTimeout(() => awake[Symbol.dispose](), until - Date.now() + DELAY_MS).unref();
}
