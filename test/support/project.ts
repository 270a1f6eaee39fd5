/** A scratch project with a scripted agent, driven through the real command. */
import { execFileSync, spawn } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { test as base, expect } from "vitest";
import { findProgram } from "../../src/host/path.js";
import { breachesIn } from "./invariants.js";
import { journalEnv } from "./postgres.js";

export const CHECKOUT = join(import.meta.dirname, "../..");
export const BIN = join(CHECKOUT, "bin/autoloop");

export const testFile = (...cases: string[]) =>
  `import assert from "node:assert";\nimport { test } from "node:test";\nimport { add } from "../add.js";\n${cases.join("\n")}\n`;
export const ZERO = `test("adds zero", () => {\n  assert.equal(add(1, 0), 1);\n});`;
export const TWO = `test("adds two numbers", () => {\n  assert.equal(add(2, 3), 5);\n});`;

/** One of its two tests fails until FIX is applied. */
export const BUGGY = {
  "package.json": JSON.stringify({ type: "module", scripts: { test: "node --test" } }, null, 2),
  "add.js": "export const add = (a, b) => a - b;\n",
  "test/add.test.js": testFile(ZERO, TWO),
};
export const SOUND = { ...BUGGY, "add.js": "export const add = (a, b) => a + b;\n" };

export const write = (path: string, text: string) =>
  `mkdir -p "${dirname(path)}"; cat > "${path}" <<'EOF'\n${text.trimEnd()}\nEOF\n`;
export const FIX = `${write("add.js", SOUND["add.js"])}say Fixed.`;
export const APPROVE = "autoloop emit review.passed 'Looks right.'; say Reviewed.";
export const receipt = (value: object) => `\`\`\`autoloop\n${JSON.stringify(value)}\n\`\`\``;

/** `say` ends a turn. `pass` and `suspend` move the engine's clock by some seconds, awake and asleep. */
const PRELUDE = `
count=$(( $(cat "$LAB/$AUTOLOOP_ROLE.count" 2>/dev/null || echo 0) + 1 ))
echo $count > "$LAB/$AUTOLOOP_ROLE.count"
cat > "$LAB/$AUTOLOOP_ROLE.$count.prompt"
echo "$*" > "$LAB/$AUTOLOOP_ROLE.$count.args"
. "$LAB/clock.sh"
say() { printf '%s\\n' "$*"; }
`;

const CLOCK = `
clock() { echo "$1 $2" > "$LAB/clock.part"; mv "$LAB/clock.part" "$LAB/clock"; while [ -e "$LAB/clock" ]; do sleep 0.02; done; }
pass() { sleep 0.2; clock pass "$1"; }
suspend() { sleep 0.2; clock suspend "$1"; }
`;

/** The stand-in speaks Claude's stream. */
const AS_CLAUDE = `
event() { printf '%s\\n' "$1"; }
result() { event '{"type":"result","subtype":"success","is_error":false,"session_id":"s-1",'"$1"'}'; }
say() { result '"result":"'"$*"'"'; }
event '{"type":"system","subtype":"init","session_id":"s-1","model":"claude-opus-5-6"}'
`;

export type Setup = {
  files?: Record<string, string>;
  /** Shell for each call of a role; the last repeats. */
  builder?: string[];
  reviewer?: string[];
  roles?: Record<string, string[]>;
  /** Installs the agent on PATH under this adapter's name. Otherwise it is a shell command. */
  as?: "claude";
  git?: "committed" | "unborn" | "none";
  folder?: string;
  env?: Record<string, string>;
  /** Default: TEST_DATABASE. Projects that are given one AUTOLOOP_DATABASE_URL in `env` are machines that share a journal. */
  database?: "sqlite" | "postgres";
  fakeClock?: boolean;
  /** Puts the project and HOME where a user has them: outside the temporary folder, which a sandbox leaves open. */
  outsideTmp?: boolean;
};

function createProject(setup: Setup) {
  const { files = BUGGY, builder = [FIX], reviewer = [APPROVE], git: gitState = "committed" } = setup;
  const lab = realpathSync(mkdtempSync(join(tmpdir(), "autoloop-test-")));
  const site = setup.outsideTmp ? realpathSync(mkdtempSync(join(homedir(), ".autoloop-test-"))) : lab;
  const dir = join(site, setup.folder ?? "project");
  for (const folder of [dir, join(site, "home"), join(lab, "bin"), join(lab, "tmp")])
    mkdirSync(folder, { recursive: true });
  symlinkSync(process.execPath, join(lab, "bin/node"));
  for (const tool of ["npm", "git"]) symlinkSync(findProgram(tool, process.env), join(lab, "bin", tool));
  const env: Record<string, string> = {
    PATH: `${lab}/bin:/usr/bin:/bin`,
    HOME: join(site, "home"),
    TMPDIR: join(lab, "tmp"),
    LAB: lab,
    GIT_CONFIG_NOSYSTEM: "1",
    npm_config_update_notifier: "false",
    AUTOLOOP_KEEP_AWAKE: "0",
    ...(setup.fakeClock && { NODE_OPTIONS: `--import=${join(import.meta.dirname, "fake-clock.js")}` }),
    ...(!setup.env?.AUTOLOOP_DATABASE_URL && journalEnv(setup.database)),
    ...setup.env,
  };
  const agent = join(lab, "bin", setup.as ?? "agent");
  const turns = Object.entries({ builder, reviewer, ...setup.roles }).flatMap(([role, scripts]) =>
    scripts.map((script, at) => `${role}.${at === scripts.length - 1 ? "*" : at + 1})\n${script}\n;;`),
  );
  writeFileSync(join(lab, "clock.sh"), CLOCK);
  const script = `#!/bin/sh${PRELUDE}${setup.as ? AS_CLAUDE : ""}case $AUTOLOOP_ROLE.$count in\n${turns.join("\n")}\nesac\n`;
  writeFileSync(`${agent}.sh`, script);
  // Installed by another process: a file that this one holds open while it forks cannot be executed.
  execFileSync("install", ["-m", "755", `${agent}.sh`, agent]);

  const children = new Set<ReturnType<typeof spawn>>();
  const readIf = (file: string) => (existsSync(file) ? readFileSync(file, "utf8") : null);
  const project = {
    lab,
    dir,
    env,
    agent,
    home: join(site, "home/.autoloop"),
    read: (path: string) => readIf(join(dir, path)),
    labFile: (name: string) => readIf(join(lab, name)),
    write(contents: Record<string, string | Buffer>) {
      for (const [path, text] of Object.entries(contents)) {
        mkdirSync(dirname(join(dir, path)), { recursive: true });
        writeFileSync(join(dir, path), text);
      }
    },
    git: (...args: string[]) =>
      execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], {
        cwd: dir,
        env,
        stdio: "pipe",
      })
        .toString()
        .trimEnd(),
    calls: (role = "builder") => Number(project.labFile(`${role}.count`) ?? 0),
    prompt: (call: number, role = "builder") => project.labFile(`${role}.${call}.prompt`),
    /** Moves a fake clock on. */
    async pass(seconds: number) {
      await project.start(["-c", `. "$LAB/clock.sh"; pass ${seconds}`], { program: "sh" }).done;
    },
    start(args: string[], options: { cwd?: string; env?: object; program?: string; stdin?: string } = {}) {
      const child = spawn(options.program ?? BIN, args, { cwd: options.cwd ?? dir, env: { ...env, ...options.env } });
      children.add(child);
      if (options.stdin !== undefined) child.stdin.on("error", () => {}).end(options.stdin);
      const seen = { stdout: "", stderr: "" };
      for (const stream of ["stdout", "stderr"]) {
        child[stream].setEncoding("utf8").on("data", (text) => {
          seen[stream] += text;
        });
      }
      const done = new Promise((resolve) => child.on("close", (code, signal) => resolve({ code, signal }))).then(
        (exit) => ({
          ...exit,
          ...seen,
          json: args.includes("--json") && seen.stdout ? JSON.parse(seen.stdout) : null,
        }),
      );
      return { child, seen, done };
    },
    cli: (...args: string[]) => project.start(args).done,
    json: async (...args: string[]) => (await project.cli(...args, "--json")).json,
    runArgs: (...args: string[]) => ["run", "--json", ...(setup.as ? [] : ["--agent", agent]), ...args],
    launch: (...flags: string[]) => project.start(project.runArgs("Fix the add function", ...flags)),
    /** The usual goal. The summary's fields lie beside `code`, `stdout` and `stderr`. */
    run: (...flags: string[]) => flat(project.launch(...flags).done),
    resume: (...args: string[]) => flat(project.cli("resume", "--json", ...args)),
    /** Set by a test that damages the journal on purpose. Every other test's is held to the invariants. */
    isDamaged: false,
    dispose() {
      for (const child of children) child.kill("SIGKILL");
      try {
        if (!project.isDamaged)
          expect(breachesIn(env.AUTOLOOP_HOME ?? project.home, env.AUTOLOOP_DATABASE_URL)).toEqual([]);
      } finally {
        for (const folder of [lab, site]) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
      }
    },
  };
  project.write(files);
  if (gitState !== "none") project.git("init", "--quiet", "--initial-branch=main");
  if (gitState === "committed") {
    project.git("add", "--all");
    project.git("commit", "--quiet", "--allow-empty", "--message", "Start");
  }
  return project;
}

export type Project = ReturnType<typeof createProject>;

export const flat = async (done) => {
  const result = await done;
  return { ...result, ...result.json };
};

/** Tests in a file run side by side, each with projects of its own. */
export const test = base.extend<{ create: (setup?: Setup) => Project }>({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern
  create: async ({}, use) => {
    const projects = [];
    await use((setup = {}) => {
      projects.push(createProject(setup));
      return projects.at(-1);
    });
    for (const project of projects) project.dispose();
  },
}).concurrent;

export async function until<T>(probe: () => T | Promise<T>, what = String(probe)): Promise<T> {
  for (const deadline = Date.now() + 40_000; Date.now() < deadline; ) {
    const askedAt = Date.now();
    const value = await probe();
    if (value) return value;
    // A probe that starts a process must leave the cores to what it waits for.
    await sleep(Math.min(Math.max(25, 2 * (Date.now() - askedAt)), 250));
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** A zombie has ended; only its entry is left. */
export function isRunning(pid: string | number): boolean {
  try {
    return !execFileSync("ps", ["-o", "state=", "-p", String(pid).trim()])
      .toString()
      .includes("Z");
  } catch {
    return false;
  }
}

/** Skips visibly where something is missing, except in CI, where that is a failure. */
export function needs(skip: (reason: string) => void, what: string, present: unknown): void {
  if (present) return;
  if (process.env.CI) throw new Error(`${what} is missing`);
  skip(`needs ${what}`);
}
