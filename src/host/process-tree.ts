import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { pause } from "./clock.js";
import { orElse } from "./files.js";

/**
 * The processes that descend from some leaders. Tools start sessions of their own and orphans lose their parent,
 * so members are also known by a marker in the environment that they inherit.
 */
export type Family = {
  marker: string;
  leaders: number[];
  /** Started so lately that pids cannot have gone full circle, which spares reading every older process. */
  young?: boolean;
};

export type Member = { pid: number; command: string };
type Entry = Member & { parent: number; group: number; marked: boolean };

const TERM_GRACE_MS = 2_000;
const KILL_PATIENCE_MS = 5_000;

/** Asks every member to stop, then kills what remains. Returns those that were alive. */
export async function endFamily(family: Family, graceMs = TERM_GRACE_MS): Promise<Member[]> {
  const found = members(family, []);
  signalAll(found, "SIGTERM");
  let alive = found;
  for (let waitedMs = 0; alive.length > 0 && waitedMs < graceMs + KILL_PATIENCE_MS; waitedMs += 20) {
    if (waitedMs >= graceMs) signalAll(alive, "SIGKILL");
    await pause(20);
    alive = members(family, alive);
  }
  return found;
}

export const signalFamily = (family: Family, signal: NodeJS.Signals) => signalAll(members(family, []), signal);

function signalAll(targets: Member[], signal: NodeJS.Signals): void {
  // It may have gone already, or belong to another user.
  for (const { pid } of targets) orElse(false, () => process.kill(pid, signal));
}

export function members(family: Family, known: Member[]): Entry[] {
  const entries = process.platform === "linux" ? fromProc(family) : fromPs(family);
  const pids = new Set(known.map(({ pid }) => pid));
  const belongs = (entry: Entry) => entry.marked || family.leaders.includes(entry.group) || pids.has(entry.parent);
  for (let size = -1; size !== pids.size; ) {
    size = pids.size;
    for (const entry of entries) if (belongs(entry)) pids.add(entry.pid);
  }
  return entries.filter(({ pid }) => pids.has(pid) && pid !== process.pid);
}

const readProc = (path: string) => orElse("", () => readFileSync(`/proc/${path}`, "utf8"));

/** Linux only. A process that has gone has no `state`. */
export function statOf(pid: number | string) {
  const stat = readProc(`${pid}/stat`);
  const [state, parent, , session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return { state, parent: Number(parent), session: Number(session) };
}

function fromProc({ marker, leaders, young }: Family): Entry[] {
  const first = Math.min(...leaders);
  const names = readdirSync("/proc");
  // Read second, so that it covers all that were listed. Any higher pid is from the circle before.
  const latest = Number(readProc("loadavg").split(" ")[4]);
  const [from, to] = young && latest >= first ? [first, latest] : [1, Number.POSITIVE_INFINITY];
  return names.flatMap((name) => {
    if (!(Number(name) >= from && Number(name) <= to)) return [];
    const { state, parent, session } = statOf(name);
    if (!state || state === "Z") return [];
    const command = readProc(`${name}/cmdline`).replaceAll("\0", " ").trim();
    const marked = readProc(`${name}/environ`).includes(marker);
    return [{ pid: Number(name), parent, group: session, marked, command }];
  });
}

/** macOS, where `-E` appends each process's environment to its command. */
function fromPs({ marker }: Family): Entry[] {
  const table = execFileSync("/bin/ps", ["-axwwE", "-o", "pid=,ppid=,pgid=,state=,command="], { maxBuffer: 2 ** 28 });
  return [...table.toString().matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* +(.*)$/gm)].map(
    ([, pid, parent, group, rest = ""]) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      marked: rest.includes(marker),
      command: rest.replace(/ [A-Za-z_]\w*=.*/, ""),
    }),
  );
}
