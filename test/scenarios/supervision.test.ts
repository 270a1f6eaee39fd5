import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect } from "vitest";
import { APPROVE, FIX, flat, isRunning, receipt, SOUND, until, write } from "../support/project.js";
import { test } from "../support/quick-check.js";

const ONE_ROUND = { outcome: "verified", iterations: 1 };

describe("F26 finished but never exits", () => {
  test("an agent that lingers and ignores SIGTERM is killed, and its result stands", async ({ create }) => {
    const project = create({ as: "claude", builder: [`trap '' TERM; echo $$ > "$LAB/pid"\n${FIX}; sleep 300`] });
    expect(await project.run()).toMatchObject(ONE_ROUND);
    expect(isRunning(project.labFile("pid"))).toBe(false);
  });

  test("so is a child that holds stdout open", async ({ create }) => {
    const project = create({ builder: [`sleep 300 & echo $! > "$LAB/pid"\n${FIX}`] });
    expect(await project.run()).toMatchObject(ONE_ROUND);
    expect(isRunning(project.labFile("pid"))).toBe(false);
  });

  test("twin: an agent that needs three seconds to shut down exits by itself", async ({ create }) => {
    const project = create({ as: "claude", builder: [`${FIX}; sleep 3; touch "$LAB/clean"`] });
    expect(await project.run()).toMatchObject(ONE_ROUND);
    expect(project.labFile("clean")).toBe("");
  });
});

describe("F27 the stream goes dead", () => {
  const toolUse = `event '{"type":"assistant","message":{"id":"m","content":[{"type":"tool_use","id":"t","name":"Bash","input":{"command":"npm test"}}]}}'`;

  test("ten silent minutes end the call, and it is retried", async ({ create }) => {
    const project = create({ as: "claude", fakeClock: true, builder: ["pass 605; sleep 300", FIX] });
    const run = await project.run();
    expect(run).toMatchObject({ ...ONE_ROUND, stderr: expect.stringContaining("fell silent") });
  });

  const twins = {
    "an open tool call": { as: "claude", builder: [`${toolUse}; pass 1200; sleep 0.5\n${FIX}`] },
    "files that keep changing": { as: "claude", builder: [`touch progress; pass 605; sleep 1\n${FIX}`] },
    "a CLI that prints only at the end": { builder: [`pass 1200; sleep 0.5\n${FIX}`] },
  };
  test.for(Object.entries(twins))("twin: silence with %s is no fault", async ([, setup], { create }) => {
    const project = create({ ...setup, fakeClock: true });
    expect(await project.run()).toMatchObject(ONE_ROUND);
    expect(project.calls()).toBe(1);
  });
});

describe("F28 stop leaves writers behind", () => {
  // One writer leaves the session and loses its parent; the other also ignores SIGTERM and empties its environment.
  const writer = `while :; do echo >> "$0/log"; sleep 0.1; done`;
  const builder = [
    `(setsid sh -c '${writer}' "$LAB" >/dev/null 2>&1 &); env -i sh -c 'trap "" TERM; ${writer}' "$LAB" & touch begun; wait`,
    FIX,
  ];
  const endings = {
    SIGINT: { code: 130, stopReason: "interrupted" },
    SIGTERM: { code: 3, stopReason: "interrupted" },
    SIGHUP: { code: 3, stopReason: "interrupted" },
    SIGKILL: { signal: "SIGKILL" },
    "autoloop stop": { code: 3, stopReason: "interrupted" },
  };
  test.for(Object.entries(endings))(
    "after %s they all end, a bystander lives, and the run resumes",
    async ([how, ending], { create }) => {
      const project = create({ builder });
      const bystander = project.start(["300"], { program: "sleep" });
      const { child, done } = project.launch();
      await until(() => project.labFile("log")?.length > 3);
      if (how.startsWith("SIG")) child.kill(how);
      else expect(await project.json("stop")).toMatchObject({ stopped: true });
      expect(await flat(done)).toMatchObject(ending);
      const isStill = async () => {
        const before = project.labFile("log");
        await sleep(600);
        return project.labFile("log") === before;
      };
      expect(await (how === "SIGKILL" ? until(isStill) : isStill())).toBe(true);
      expect([project.calls(), isRunning(bystander.child.pid)]).toEqual([1, true]);
      expect(await project.resume()).toMatchObject({ ...ONE_ROUND, changes: { files: ["add.js", "begun"] } });
    },
  );

  test("a check does not outlive a killed engine either", async ({ create }) => {
    const project = create();
    const { child } = project.launch("--check", 'sleep 300 & echo $! > "$LAB/pid"; wait');
    const pid = await until(() => project.labFile("pid"));
    child.kill("SIGKILL");
    expect(await until(() => !isRunning(pid))).toBe(true);
  });
});

describe("F30 output flood", () => {
  const flood = `head -c 50000000 /dev/zero | tr '\\0' x; printf '\\n\\377\\376\\n'; yes "$(printf '%0999d' 0)" | head -c 950000000; echo`;
  const peak = 'grep VmHWM /proc/$ENGINE/status > "$LAB/peak"';
  const verdict = receipt({ emit: [{ topic: "review.passed" }] });
  const cases = {
    "a shell command": {
      reviewer: [`${flood}; ENGINE=$(ps -o ppid= -p $PPID | tr -d ' '); ${peak}; printf '%s' '${verdict}'`],
    },
    "a stream": {
      as: "claude",
      builder: [`${flood}; ENGINE=$(ls "$AUTOLOOP_HOME/agents" | head -1 | cut -d. -f1); ${peak}\n${FIX}`],
      reviewer: [APPROVE],
    },
  };
  test.for(Object.entries(cases))(
    "1 GB from %s leaves memory flat and logs bounded, and the result is read",
    async ([, setup], { create, skip }) => {
      skip(process.platform !== "linux", "reads /proc");
      const project = create(setup);
      const run = await project.run();
      expect(run).toMatchObject(ONE_ROUND);
      const peakMb = Number(/\d+/.exec(project.labFile("peak"))) / 1024;
      expect(peakMb).toBeGreaterThan(40);
      expect(peakMb).toBeLessThan(150);
      const store = join(project.home, "runs", run.runId);
      expect(readdirSync(store).reduce((sum, name) => sum + statSync(join(store, name)).size, 0)).toBeLessThan(6e6);
    },
  );
});

describe("F35 the machine sleeps mid-round", () => {
  test("eight hours asleep are charged to no limit", async ({ create }) => {
    const project = create({ as: "claude", fakeClock: true, builder: [`suspend 28800; sleep 0.5\n${FIX}`] });
    const run = await project.run("--max-runtime", "1h");
    expect(run).toMatchObject(ONE_ROUND);
    expect([project.calls(), run.workedMs < 60_000]).toEqual([1, true]);
  });

  test("a stream that breaks over it is retried without penalty", async ({ create }) => {
    const broken = "touch part-$count; suspend 28800; sleep 0.3; exit 1";
    const project = create({ as: "claude", fakeClock: true, builder: [broken, broken, broken, FIX] });
    expect(await project.run("--max-iterations", "1")).toMatchObject(ONE_ROUND);
  });
});

describe("F46 large prompt", () => {
  const goal = `--not-a-flag "double" 'single' $(touch "$LAB/expanded") \`x\`\n${"all work and no play ".repeat(15_000)}END`;

  test.for(["stdin", "a file"])("300 KB from %s arrives whole", async (source, { create }) => {
    const project = create();
    project.write({ "../goal.md": `\ufeff${goal.replace("\n", "\r\n")}` });
    const args = project.runArgs(source === "stdin" ? "-" : "@../goal.md");
    expect(await flat(project.start(args, { stdin: goal }).done)).toMatchObject(ONE_ROUND);
    expect([project.prompt(1).includes(`\n${goal}\n`), project.labFile("expanded")]).toEqual([true, null]);
  });
});

describe("F48 no terminal", () => {
  test("with an open pipe for stdin, an agent and a check that read to the end still finish", async ({ create }) => {
    expect(await create().run("--check", "cat; node --test")).toMatchObject(ONE_ROUND);
  });

  test("an agent that never reads a large prompt breaks nothing", async ({ create }) => {
    const project = create();
    const args = ["run", "-", "--json", "--review", "off", "--agent", write("add.js", SOUND["add.js"])];
    expect(await flat(project.start(args, { stdin: "word ".repeat(100_000) }).done)).toMatchObject(ONE_ROUND);
    expect(readFileSync(join(project.dir, "add.js"), "utf8")).toBe(SOUND["add.js"]);
  });
});

test("Ctrl+Z holds the agent too, and it goes on afterwards", async ({ create }) => {
  const project = create({ builder: [`until [ -e "$LAB/go" ]; do echo >> "$LAB/log"; sleep 0.05; done\n${FIX}`] });
  const { child, done } = project.launch();
  await until(() => project.labFile("log"));
  child.kill("SIGTSTP");
  await until(async () => {
    const before = project.labFile("log");
    await sleep(600);
    return project.labFile("log") === before;
  });
  project.write({ "../go": "" });
  child.kill("SIGCONT");
  expect(await flat(done)).toMatchObject(ONE_ROUND);
});

test("an agent that leaves a daemon and writes about waiting is still heard", async ({ create }) => {
  const builder = [`sleep 300 >/dev/null 2>&1 &\n${FIX}; say 'It no longer hangs waiting for the server.'`];
  expect(await create({ builder }).run()).toMatchObject(ONE_ROUND);
});
