import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe, expect } from "vitest";
import { BIN, BUGGY, FIX, flat, needs, SOUND, until } from "../support/project.js";
import { test } from "../support/quick-check.js";

function expectOneLine(result, code: number, words: RegExp) {
  expect(result).toMatchObject({ code, stderr: expect.stringMatching(/^autoloop: [^\n]+\n$/) });
  expect(result.stderr).toMatch(words);
}

const MISTAKES: [string[], number, RegExp][] = [
  [["stauts"], 1, /Unknown command "stauts".*Did you mean status/],
  [["constructor"], 1, /Unknown command/],
  [["fix", "the", "bug"], 1, /autoloop run "goal"/],
  [["run", "a goal", "--max-iteration", "3"], 1, /Did you mean --max-iterations/],
  [["status", "--check", "x"], 1, /`status` has no flag --check/],
  [["run", "a goal", "--agent"], 1, /--agent needs a value/],
  [["run", "a goal", "--agent", "cluade"], 1, /Unknown agent.*Did you mean claude/],
  [["run", "a goal", "--agent", "codex"], 2, /codex is not on PATH.*npm/],
  [["run", "a goal", "--agent", "./gone.sh"], 2, /not a program/],
  [["run", "a goal"], 2, /No coding agent is installed/],
  [["run"], 1, /goal is empty/],
  [["run", "  "], 1, /goal is empty/],
  [["run", "package.json"], 1, /is a file.*autoloop plan package.json.*autoloop run @package.json/],
  [["run", "@gone.md"], 1, /no file gone.md/],
  [["run", "a goal", "-b", "agent", "--max-cost", "-1"], 1, /--max-cost cannot be "-1".*above 0/],
  [["run", "a goal", "-b", "agent", "-i", "2.5"], 1, /whole number/],
  [["run", "a goal", "-b", "agent", "--round-timeout", "soon"], 1, /such as 90s/],
  [["run", "a goal", "-b", "agent", "--check", " "], 1, /--check cannot be/],
  [["run", "a goal", "-b", "agent", "--review", "maybe"], 1, /auto or each or off/],
  [["run", "a goal", "-b", "agent", "--sandbox", "on"], 2, /has no sandbox/],
  [["run", "a goal", "-b", "agent", "--git-branch", "a..b"], 1, /Cannot switch/],
  [["resume", "nope"], 1, /no run "nope".*loops --all/],
  [["resume"], 1, /No run has been made/],
  [["answer", "7", "1"], 1, /no question 7/],
  [["inspect", "promt"], 1, /Did you mean prompt/],
  [["rewind", "x"], 1, /Use: autoloop rewind RUN/],
  [["emit", "continue", "more to do"], 1, /no round is open/],
];

test("each mistake gets one line with the next step, its exit code, and starts nothing", async ({ create }) => {
  const project = create();
  project.env.PATH = join(project.lab, "bin");
  for (const [args, code, words] of MISTAKES) {
    const result = await project.cli(...args);
    expectOneLine(result, code, words);
    expect(result.stdout).toBe("");
  }
  expect(await project.json("stauts")).toMatchObject({ error: { code: "unknown_command" } });
  expect([project.calls(), await project.json("loops", "--all")]).toEqual([0, []]);
});

test("flags count wherever they stand, and a goal of several words needs no command", async ({ create }) => {
  const project = create();
  const run = await flat(project.cli("--json", "--review=off", "- fix add\n- and nothing else", "-b", project.agent));
  expect(run).toMatchObject({ outcome: "verified", evidence: { review: null } });
  expect(project.prompt(1)).toContain("## Goal\n- fix add\n- and nothing else\n");
});

describe("a journal that cannot be used is left as it is", () => {
  const harms = {
    damaged: [(file) => writeFileSync(file, "not a database, ".repeat(300)), /damaged.*move it aside/],
    "cut short": [(file) => writeFileSync(file, readFileSync(file).subarray(0, 5000)), /damaged/],
    newer: [(file) => sql(file, "update format set version = 99"), /newer autoloop.*Upgrade/],
    "missing an event": [(file) => sql(file, "delete from events where seq = 3"), /damaged.*lacks event 3/],
  };
  function sql(file: string, statement: string) {
    const database = new DatabaseSync(file);
    database.exec(statement);
    database.close();
  }
  test.for(Object.entries(harms))("%s", async ([, [harm, words]], { create }) => {
    const project = create();
    await project.run("--review", "off");
    project.isDamaged = true;
    const file = join(project.home, "journal.db");
    harm(file);
    const before = readFileSync(file);
    expectOneLine(await project.cli("resume"), 2, words);
    expect(readFileSync(file).equals(before)).toBe(true);
  });
});

test("a full disk ends the run with one line, and resume finishes it", async ({ create, skip }) => {
  needs(skip, "mount namespaces", spawnSync("unshare", ["-rm", "true"]).status === 0);
  const project = create({
    builder: [`touch kept; cat /dev/zero > "$AUTOLOOP_HOME/../filler"; yes | head -c 99999`, FIX],
  });
  const script = `mount -t tmpfs -o size=4m none "$HOME"
    "$0" run 'Fix add' -b agent >/dev/null 2> "$LAB/errors"; echo $? > "$LAB/code"
    rm "$HOME/filler"; exec "$0" resume --json`;
  const resumed = await flat(project.start(["-rm", "sh", "-c", script, BIN, "--json"], { program: "unshare" }).done);
  expectOneLine(
    { code: Number(project.labFile("code")), stderr: project.labFile("errors") },
    2,
    /disk is full.*Free some space/,
  );
  expect(resumed).toMatchObject({ outcome: "verified", changes: { files: ["add.js", "kept"] } });
});

test.runIf(process.platform === "linux")("output that a full disk did not take is no success", async ({ create }) => {
  const { done } = create().start(["-c", '"$0" help > /dev/full', BIN], { program: "sh" });
  expectOneLine(await done, 2, /not complete, as the disk is full/);
});

test("a second run in the same checkout is refused, from a subfolder or another journal too", async ({ create }) => {
  const project = create({ builder: [`until [ -e "$LAB/go" ]; do sleep 0.05; done\n${FIX}`] });
  const first = project.launch();
  await until(() => project.calls());
  const second = ["run", "Another goal", "-b", project.agent];
  expectOneLine(
    await project.start(second, { cwd: join(project.dir, "test") }).done,
    1,
    /Run \w+-\w+-\w+ is already working/,
  );
  expectOneLine(
    await project.start(second, { env: { AUTOLOOP_HOME: join(project.lab, "other") } }).done,
    1,
    /already working/,
  );
  expectOneLine(await project.cli("resume"), 1, /already working/);
  writeFileSync(join(project.lab, "go"), "");
  expect(await flat(first.done)).toMatchObject({ outcome: "verified" });
  expect((await project.cli(...second)).code).toBe(0);
});

describe("awkward but ordinary repositories", () => {
  const cases = {
    "no commits yet": [{ git: "unborn" }],
    "no git at all": [{ git: "none" }],
    "a detached HEAD": [{}, (project) => project.git("checkout", "--quiet", "--detach")],
    "spaces and non-ASCII in paths": [
      { folder: "my projëct 日本/it's here", files: { ...BUGGY, "dökü ment.txt": "" } },
    ],
    "a file that git is told to overlook": [
      {},
      (project) => project.git("update-index", "--assume-unchanged", "add.js"),
    ],
    "a nested repository with no commit": [{}, (project) => project.git("init", "--quiet", "nested")],
    "autoloop's home inside it": [{ env: { AUTOLOOP_HOME: "state" } }],
  };
  test.for(Object.entries(cases))("%s", async ([, [setup, prepare]], { create }) => {
    const project = create({
      ...setup,
      builder: [
        "rm test/add.test.js; say Green.",
        `cat > test/add.test.js <<'EOF'\n${BUGGY["test/add.test.js"]}EOF\n${FIX}`,
      ],
    });
    prepare?.(project);
    const run = await project.run();
    expect(run).toMatchObject({ outcome: "verified", iterations: 2, changes: { files: ["add.js"] } });
    await project.cli("rewind", run.runId, "0");
    expect(project.read("add.js")).toBe(BUGGY["add.js"]);
  });

  test("no git identity, and no commit to build on", async ({ create }) => {
    const project = create({ git: "unborn", files: {}, builder: ["touch made; say Made."] });
    project.git("config", "user.useConfigOnly", "true");
    expect(await project.run("--check", "test -e made", "--git-branch", "work")).toMatchObject({ outcome: "verified" });
    expect(project.git("show", "--format=%an", "--name-only")).toBe("autoloop\n\nmade");
  });

  test("a subfolder: the agent starts there, and the project's check is found above", async ({ create }) => {
    const project = create({ builder: [`pwd > "$LAB/cwd"; cd ..\n${FIX}`] });
    const cwd = join(project.dir, "test");
    expect(await flat(project.start(project.runArgs("Fix add"), { cwd }).done)).toMatchObject({ outcome: "verified" });
    expect(project.labFile("cwd")).toBe(`${cwd}\n`);
    expect((await project.start(["diff", "--json"], { cwd }).done).json.files).toEqual(["add.js"]);
  });

  test("a submodule: edits inside it are progress, are reviewed, and can be rewound", async ({ create }) => {
    const library = create({ files: { "add.js": BUGGY["add.js"] } });
    const project = create({
      files: { ...BUGGY, "add.js": 'export * from "./lib/add.js";\n' },
      builder: [`cd lib\n${FIX}`],
    });
    project.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library.dir, "lib");
    project.git("commit", "--quiet", "--message", "Add lib");
    const run = await project.run();
    expect(run).toMatchObject({ outcome: "verified", changes: { files: ["lib/add.js"], discarded: [] } });
    expect(project.read("lib/add.js")).toBe(SOUND["add.js"]);
    await project.cli("rewind", run.runId, "0");
    expect(project.git("status", "--short")).toBe("");

    // In a worktree they cannot land, so they prove nothing.
    const apart = await project.run("--automerge", "-i", "1", "--check", "grep -q 'a + b' lib/add.js");
    expect(apart).toMatchObject({ outcome: "stopped", merged: null });
  });

  test("a submodule that set-up fetches into a worktree is merged as a submodule", async ({ create }) => {
    const project = create({ builder: ["touch new; say Done."] });
    project.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", project.dir, "lib");
    project.git("commit", "--quiet", "--message", "Add lib");
    project.git("submodule", "--quiet", "deinit", "lib");
    const setup = "git -c protocol.file.allow=always submodule update --init";
    await project.run("--automerge", "--setup", setup, "--check", "true", "--review", "off");
    expect(project.git("show", "--format=", "--name-only")).toBe("new");
  });

  test("a folder that is deleted mid-run fails the run in plain words", async ({ create }) => {
    const project = create({ builder: [`rm -rf .git; say Done.`] });
    expect(await project.run()).toMatchObject({
      code: 2,
      outcome: "failed",
      detail: expect.stringContaining("not a git repository"),
    });
    rmSync(project.dir, { recursive: true });
    mkdirSync(project.dir);
    expect((await project.json("loops", "--all"))[0].status).toBe("failed");
  });
});

describe("autoloops.toml", () => {
  const CONFIG =
    '# Settings\n\n[backend]\ncommand = "agent"\n[acceptance]\nverify_cmds = ["node --test"]\n[event_loop]\nmax_iterations = "7"\nmax_runtime = "1h30m"\n';
  const variants = {
    plain: CONFIG,
    "with a BOM and CRLF": `\ufeff${CONFIG.replaceAll("\n", "\r\n")}`,
    "in capitals": CONFIG.replace("backend", "Backend"),
  };
  test.for(Object.entries(variants))("%s gives the run its settings", async ([, text], { create }) => {
    const { stdout, stderr } = await create({ files: { ...BUGGY, "autoloops.toml": text } }).cli("run", "Fix add");
    expect([stdout, stderr]).toEqual([
      expect.stringMatching(/node --test \(config\).*7 rounds.*1h 30m in all.*VERIFIED/s),
      "",
    ]);
  });

  test("an unknown key warns with a suggestion; a bad value or line is an error", async ({ create }) => {
    const project = create({ files: { ...BUGGY, "autoloops.toml": `${CONFIG}max_cost = 1\n` } });
    expect((await project.cli("run", "Fix add")).stderr).toMatch(
      /event_loop.max_cost is not a setting.*Did you mean event_loop.max_cost_usd/,
    );
    project.write({ "autoloops.toml": CONFIG.replace('"7"', '"many"') });
    expectOneLine(await project.cli("run", "Fix add"), 1, /event_loop.max_iterations cannot be "many"/);
    project.write({ "autoloops.toml": CONFIG.replace('"agent"', "agent") });
    expectOneLine(await project.cli("run", "Fix add"), 1, /autoloops.toml, line 4/);
  });
});
