/** Scratch repositories and timing. */
import { type SpawnSyncOptions, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const BIN = join(import.meta.dirname, "../bin/autoloop");

export type Row = {
  work: string;
  ours: string;
  against: string;
  value: number;
  unit: string;
  /** Absent for a figure that is only reported. */
  target?: number;
  higherIsBetter?: true;
};

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const ms = (value: number) => `${value.toFixed(value < 100 ? 1 : 0)} ms`;

export const ratio = (work: string, ours: number, floor: number, floorName: string, target?: number): Row => ({
  work,
  ours: ms(ours),
  against: `${floorName} ${ms(floor)}`,
  value: ours / floor,
  unit: "x",
  target,
});

/** The median wall time of each command, taking turns so that load falls on all alike. */
export function interleaved(commands: string[][], options: SpawnSyncOptions = {}, times = 41): number[] {
  const samples = commands.map((): number[] => []);
  for (let turn = -2; turn < times; turn++) {
    for (const [at, [program, ...args]] of commands.entries()) {
      const start = performance.now();
      const { status, stderr } = spawnSync(program, args, options);
      if (status !== 0) throw new Error(`${program} ${args.join(" ")} failed: ${stderr}`);
      if (turn >= 0) samples[at].push(performance.now() - start);
    }
  }
  return samples.map(median);
}

/** The median time of each task, taking turns. */
export async function inTurns(turns: number, ...tasks: (() => unknown)[]): Promise<number[]> {
  const samples = tasks.map((): number[] => []);
  for (let turn = 0; turn < turns; turn++) {
    for (const [at, task] of tasks.entries()) {
      const start = performance.now();
      await task();
      samples[at].push(performance.now() - start);
    }
  }
  return samples.map(median);
}

export type Lab = ReturnType<typeof createLab>;

/** A committed repository of 2 KB files, 20 to a folder, with a home of its own. */
export function createLab(fileCount: number, extra: Record<string, string> = {}) {
  const root = mkdtempSync(join(tmpdir(), "autoloop-bench-"));
  const dir = join(root, "project");
  const env = { PATH: `${root}/bin:${process.env.PATH}`, HOME: root, LAB: root, GIT_CONFIG_NOSYSTEM: "1" };
  const put = (path: string, text: string, mode = 0o644) => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode });
  };
  const sh = (script: string) => {
    const { status, stdout, stderr } = spawnSync("bash", ["-ec", script], { cwd: dir, env, encoding: "utf8" });
    if (status !== 0) throw new Error(`${script} failed: ${stdout}${stderr}`);
    return stdout;
  };
  put(join(root, ".gitconfig"), "[user]\nname = bench\nemail = bench@example.com\n[gc]\nauto = 0\n");
  for (let n = 0; n < fileCount; n++)
    put(join(dir, `src/${Math.floor(n / 20)}/${n}.txt`), `${n}\n`.repeat(400).slice(0, 2048));
  for (const [path, text] of Object.entries(extra)) put(join(dir, path), text);
  // Git rereads files as new as its index; a real checkout's are older.
  sh("find . -type f -exec touch -t 202001010000 {} +; git init -q -b main; git add -A; git commit -qm Start; sync");
  return {
    root,
    dir,
    env,
    sh,
    program: (name: string, script: string) => put(join(root, "bin", name), `#!/bin/bash\n${script}\n`, 0o755),
    read: (name: string) => readFileSync(join(root, name), "utf8"),
    autoloop(...args: string[]) {
      const start = performance.now();
      const { stdout, stderr } = spawnSync(BIN, [...args, "--json"], {
        cwd: dir,
        env,
        encoding: "utf8",
        maxBuffer: 2 ** 28,
      });
      const summary = JSON.parse(stdout);
      if (summary.error) throw new Error(stderr);
      return { ...summary, wallMs: performance.now() - start };
    },
    [Symbol.dispose]: () => rmSync(root, { recursive: true, force: true }),
  };
}

export function expectEqual(actual: unknown, expected: unknown): void {
  if (actual !== expected) throw new Error(`the benchmark did not do its work: got ${actual}, expected ${expected}`);
}
