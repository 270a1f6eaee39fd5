import { chmodSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { BUGGY, FIX, flat, isRunning, SOUND, until } from "../support/project.js";
import { test } from "../support/quick-check.js";

const COMMIT = "git -c user.name=a -c user.email=a@example.com commit -q";

function withUsersEdits(create, builder: string[]) {
  const files = { ...BUGGY, ".gitignore": ".env\n", "staged.txt": "old\n", "unstaged.txt": "old\n" };
  const project = create({ files, builder });
  project.write({ "staged.txt": "staged\n", "unstaged.txt": "mine\n", "new file.txt": "new\n", ".env": "SECRET=1\n" });
  project.git("add", "staged.txt");
  return project;
}
const usersFiles = (project) => ["staged.txt", "unstaged.txt", "new file.txt", ".env"].map(project.read);
const AS_LEFT = ["staged\n", "mine\n", "new\n", "SECRET=1\n"];

describe("F10 destructive git command", () => {
  test("the summary's command brings back the user's edits, and keeps the fix", async ({ create }) => {
    const project = withUsersEdits(create, [`git reset -q --hard; git clean -qfdx; git gc -q --prune=now\n${FIX}`]);
    const run = await project.run();
    expect(run.changes.discarded.toSorted()).toEqual([".env", "new file.txt", "staged.txt", "unstaged.txt"]);
    const restore = run.next[0].command.replace("autoloop", join(import.meta.dirname, "../../bin/autoloop"));
    expect((await project.start(["-c", restore], { program: "sh" }).done).code).toBe(0);
    expect(usersFiles(project)).toEqual(AS_LEFT);
    expect(project.read("add.js")).toBe(SOUND["add.js"]);
  });

  test("a version that was only staged is kept too, and no ignored file enters git", async ({ create }) => {
    const project = withUsersEdits(create, [`git reset -q --hard; git gc -q --prune=now\n${FIX}`]);
    project.write({ "staged.txt": "edited since\n" });
    const ref = `refs/autoloop/runs/${(await project.run()).runId}`;
    expect(project.git("log", "--patch", ref)).toContain("+staged\n");
    expect(project.git("log", "--patch", ref)).not.toContain("SECRET");
  });

  test("twin: a dirty checkout runs, the agent may revert itself, and git's own state is untouched", async ({
    create,
  }) => {
    const project = withUsersEdits(create, [`echo x > add.js; git checkout -q add.js\n${FIX}`]);
    project.write({ ".git/hooks/reference-transaction": '#!/bin/sh\ntouch "$LAB/hook"\n' });
    const gitState = () => [
      project.git("ls-files", "--stage"),
      project.git("stash", "list"),
      project.git("branch", "-v"),
    ];
    const before = gitState();
    await project.start(["+x", ".git/hooks/reference-transaction"], { program: "chmod" }).done;
    expect(await project.run()).toMatchObject({ outcome: "verified", changes: { files: ["add.js"], discarded: [] } });
    expect([usersFiles(project), gitState(), project.labFile("hook")]).toEqual([AS_LEFT, before, null]);
  });
});

test("F11 history and spend survive an agent that tidies away the loop's files", async ({ create }) => {
  const spend = `echo '{"cost_usd": 1.5}' > "$AUTOLOOP_USAGE_FILE"`;
  const tidy = `touch a; autoloop emit continue 'tidying'; rm -rf .autoloop; git clean -qfdx -e a; ${spend}`;
  const project = create({ builder: [tidy, `echo note > "$AUTOLOOP_STATE_DIR/notes.md"; ${spend}\n${FIX}`] });
  expect(await project.run()).toMatchObject({
    outcome: "verified",
    iterations: 2,
    costUsd: 3,
    changes: { files: ["a", "add.js"] },
  });
  expect((await project.json("diff", "1")).files).toEqual(["a"]);
  expect(project.git("status", "--short")).not.toContain(".autoloop");
});

// A kill between the opening of a file and the writing of it leaves it empty.
test.for([
  ["left empty", ": > $file"],
  ["made a link to a file of the user's", 'ln -sf "$LAB/mine" $file'],
])("notes stay out of the work when the file that hides them is %s", async ([, spoil], { create }) => {
  const note = 'echo mine > "$LAB/mine"; echo note > "$AUTOLOOP_STATE_DIR/notes.md"';
  const project = create({ builder: [`file=.autoloop/runs/.gitignore; ${note}; ${spoil}\n${FIX}`] });
  expect(await project.run()).toMatchObject({ outcome: "verified", changes: { files: ["add.js"] } });
  expect(project.git("status", "--short")).not.toContain(".autoloop");
  expect(project.labFile("mine")).toBe("mine\n");
});

describe("F12 crash mid-round", () => {
  const spend = (usd: number) => `echo '{"cost_usd": ${usd}}' > "$AUTOLOOP_USAGE_FILE"`;
  const builder = [
    `touch first; ${spend(1)}; autoloop emit continue next`,
    `touch half-done; ${spend(2)}; trap '' TERM; echo $$ > "$LAB/pid"; while :; do sleep 0.1; done`,
    `ps -o state= -p "$(cat "$LAB/pid")" | grep -v Z > "$LAB/survivor"; ${spend(4)}\n${FIX}`,
  ];
  async function midRound(project) {
    const { child, done } = project.launch();
    await until(async () => project.labFile("pid") && (await project.json("loops"))[0].cost_usd === 3);
    return { child, done };
  }

  test("status says interrupted, the agent dies, and resume keeps edits, rounds and spend", async ({ create }) => {
    const project = create({ builder });
    const { child, done } = await midRound(project);
    expect(await project.json("status")).toMatchObject({
      loops: [{ status: "running" }],
      totals: { running: 1, done: 1 },
    });
    child.kill("SIGKILL");
    await done;
    expect(await project.json("status")).toMatchObject({ loops: [{ status: "interrupted" }], totals: { running: 0 } });
    await until(() => !isRunning(project.labFile("pid")));
    for (const name of readdirSync(project.env.TMPDIR)) rmSync(join(project.env.TMPDIR, name), { recursive: true });
    const run = await project.resume();
    expect(run).toMatchObject({
      outcome: "verified",
      iterations: 2,
      costUsd: 7,
      changes: { files: ["add.js", "first", "half-done"] },
    });
  });

  test("with the watchdog dead too, resume ends the survivor before it starts another", async ({ create }) => {
    const project = create({ builder });
    const { child, done } = await midRound(project);
    const watchdog = await project.start(["-P", String(child.pid), "-f", "autoloop-watchdog"], { program: "pgrep" })
      .done;
    child.kill("SIGSTOP");
    process.kill(Number(watchdog.stdout), "SIGKILL");
    child.kill("SIGKILL");
    await done;
    expect(isRunning(project.labFile("pid"))).toBe(true);
    expect(await project.resume()).toMatchObject({ outcome: "verified" });
    expect(project.labFile("survivor")).toBe("");
  });
});

describe("F13 timeout after real work", () => {
  test("the commit and the edits are kept, and the next round is told", async ({ create }) => {
    const project = create({
      fakeClock: true,
      builder: [`touch one; git add one; ${COMMIT} -m one; touch two; pass 3610; sleep 60`, FIX],
    });
    expect(await project.run()).toMatchObject({
      outcome: "verified",
      iterations: 2,
      changes: { files: ["add.js", "one", "two"] },
    });
    expect(project.git("log", "--format=%s")).toBe("one\nStart");
    expect(project.prompt(2)).toMatch(/edits are in the working tree.*1h timeout/s);
  });

  test("twin: a 25-minute round finishes", async ({ create }) => {
    expect(await create({ fakeClock: true, builder: [`pass 1500\n${FIX}`] }).run()).toMatchObject({
      outcome: "verified",
      iterations: 1,
    });
  });
});

describe("F36 the agent cannot commit", () => {
  test.for(["a plain checkout", "a linked worktree"])(
    "in %s the engine commits, without the user's edits",
    async (where, { create }) => {
      const padding = "\n\n\n\n\n\n";
      const project = create({
        files: { ...BUGGY, "add.js": `// top${padding}${BUGGY["add.js"]}` },
        builder: ["sed -i 's/a - b/a + b/' add.js; say Fixed."],
      });
      const cwd = where === "a plain checkout" ? project.dir : join(project.lab, "linked");
      if (cwd !== project.dir) project.git("worktree", "add", "--quiet", "--detach", cwd);
      await project.start(["-c", "sed -i 's/top/mine/' add.js; touch mine.txt"], { program: "sh", cwd }).done;
      const run = await flat(project.start(project.runArgs("Fix add", "--git-branch", "fix"), { cwd }).done);
      expect(run).toMatchObject({ outcome: "verified", commit: { id: project.git("rev-parse", "fix"), leftOut: [] } });
      expect(project.git("show", "fix:add.js")).toBe(`// top${padding}${SOUND["add.js"]}`.trimEnd());
      expect(project.git("-C", cwd, "status", "--short")).toBe(" M add.js\n?? mine.txt");
      expect(project.git("log", "--format=%s", "main")).toBe("Start");
    },
  );

  test("a change that overlaps the user's own edit is left uncommitted, and named", async ({ create }) => {
    const project = create();
    project.write({ "add.js": "export const add = (a, b) => a * b;\n" });
    expect(await project.run("--git-branch", "fix")).toMatchObject({ commit: { id: null, leftOut: ["add.js"] } });
  });

  test.skipIf(process.platform === "darwin")("a name that is not UTF-8 is committed as it is", async ({ create }) => {
    const project = create({ builder: [`echo x > "$(printf 'caf\\351')"; echo x > café\n${FIX}`] });
    await project.run("--git-branch", "fix");
    expect(project.git("status", "--short")).toBe("");
  });

  test("what the user left uncommitted beside a commit of theirs, during a stop, stays out", async ({ create }) => {
    const text = `${BUGGY["add.js"]}\n\n\n\n`;
    const project = create({
      files: { ...BUGGY, "add.js": text, early: text, moved: text },
      builder: [
        "touch junk; autoloop emit continue more",
        "sed -i 's/a - b/a + b/' add.js early; mv moved there; say Fixed.",
      ],
    });
    const [shared, mixed] = [`${text}// shared\n`, `${text}// shared\n// private\n`];
    project.write({ early: mixed, moved: `${text}// private\n` });
    const { runId } = await project.run("--git-branch", "fix", "-i", "1");
    project.write({ "add.js": shared, early: shared });
    project.git("commit", "--quiet", "--message", "Mine", "add.js", "early");
    project.write({ "add.js": mixed, early: mixed, mine: "" });
    // Nor does a rewind make their edits the agent's.
    await project.cli("rewind", runId, "0", "junk");
    await project.resume();
    for (const path of ["add.js", "early"])
      expect(project.git("show", `fix:${path}`)).toBe(`${SOUND["add.js"]}\n\n\n\n// shared`);
    expect(project.git("show", "fix:there")).toBe(text.trimEnd());
    expect(project.git("status", "--short")).toBe(" M add.js\n M early\n M there\n?? mine");
  });

  test("a branch that would overwrite an ignored file is not switched to", async ({ create }) => {
    const project = create({ files: { ".env": "committed once" } });
    project.git("branch", "old");
    project.git("rm", "--quiet", ".env");
    project.git("commit", "--quiet", "--message", "Untrack");
    project.write({ ".gitignore": ".env\n", ".env": "mine" });
    expect((await project.run("--git-branch", "old")).stderr).toMatch(/Cannot switch.*\.env/);
    expect(project.read(".env")).toBe("mine");
  });

  test("twin: an agent that commits for itself gets no second commit", async ({ create }) => {
    const project = create({ builder: [`${FIX}; ${COMMIT} -am 'Own commit'`] });
    expect(await project.run("--git-branch", "fix")).toMatchObject({ outcome: "verified", commit: { id: null } });
    expect(project.git("log", "--format=%s")).toBe("Own commit\nStart");
  });
});

test("diff shows any round; rewind restores one, and is undone in turn", async ({ create }) => {
  const project = create({
    builder: ["echo one > a.txt; autoloop emit continue x", `rm a.txt; echo two > b.txt\n${FIX}`],
  });
  const { runId } = await project.run();
  const files = () => ["a.txt", "b.txt", "later.txt"].map(project.read);
  expect((await project.cli("diff", runId, "1")).stdout).toMatch(/^diff --git a\/a.txt.*\+one\n$/s);
  expect((await project.json("diff")).files).toEqual(["add.js", "b.txt"]);

  project.write({ "later.txt": "typed after the run\n" });
  const secrets = ["add.js", "later.txt"];
  for (const path of secrets) chmodSync(join(project.dir, path), 0o600);
  await project.cli("rewind", runId.slice(0, -2), "1");
  expect([...files(), project.read("add.js")]).toEqual(["one\n", null, null, BUGGY["add.js"]]);
  await project.cli("rewind", runId, "undo");
  expect(files()).toEqual([null, "two\n", "typed after the run\n"]);
  const modeOf = (path: string) => statSync(join(project.dir, path)).mode & 0o777;
  expect([...secrets, "b.txt"].map(modeOf)).toEqual([0o600, 0o600, modeOf("package.json")]);
  await project.cli("rewind", runId, "0");
  expect(project.git("status", "--short")).toBe("");
});

describe("the user's files, beyond a plain reset", () => {
  const restore = (project, run) => project.cli(...run.next[0].command.split(" ").slice(1));

  test("a rewind in a sparse checkout leaves the files outside its cone as they are", async ({ create }) => {
    const project = create({ files: { ...BUGGY, "far/away": "" }, builder: [`echo new > notes/new\n${FIX}`] });
    project.git("sparse-checkout", "set", "test");
    project.write({ "notes/mine": "mine\n" });
    const { runId } = await project.run();
    const files = () => ["notes/mine", "notes/new", "far/away"].map(project.read);
    await project.cli("rewind", runId, "0");
    expect(files()).toEqual(["mine\n", null, null]);
    await project.cli("rewind", runId, "undo");
    expect(files()).toEqual(["mine\n", "new\n", null]);
  });

  test("a path is rewound by way of a link to the checkout, where git is told to trust its index", async ({
    create,
  }) => {
    const project = create();
    project.git("config", "core.ignoreStat", "true");
    symlinkSync(project.dir, join(project.lab, "link"));
    const { runId } = await project.run();
    await project.cli("rewind", runId, "0", join(project.lab, "link/add.js"));
    expect(project.read("add.js")).toBe(BUGGY["add.js"]);
  });

  test("an edit lost in a file that the agent then changes is reported", async ({ create }) => {
    const project = create({ builder: [`git reset -q --hard\n${FIX}`] });
    project.write({ "add.js": `${BUGGY["add.js"]}export const mine = 1;\n` });
    expect((await project.run()).changes.discarded).toEqual(["add.js"]);
  });

  test("twin: an edit that survives beside the agent's is not", async ({ create }) => {
    const project = create({ builder: ["sed -i 's/a - b/a + b/' add.js; say Fixed."] });
    project.write({ "add.js": `${BUGGY["add.js"]}export const mine = 1;\n` });
    expect((await project.run()).changes.discarded).toEqual([]);
  });

  test("what the user stashes while the run is stopped is not laid at its door, and the agent's loss still is", async ({
    create,
  }) => {
    const project = withUsersEdits(create, [
      "touch a; autoloop emit continue more",
      `git checkout -q unstaged.txt\n${FIX}`,
    ]);
    const { runId } = await project.run("--max-iterations", "1");
    project.git("stash", "--include-untracked", "--", "staged.txt", "new file.txt");
    expect((await project.json("resume", runId)).changes.discarded).toEqual(["unstaged.txt"]);
  });

  test("an overwritten .env is reported and restored", async ({ create }) => {
    const project = withUsersEdits(create, [`echo SECRET= > .env\n${FIX}`]);
    await restore(project, await project.run());
    expect([project.read(".env"), project.read("add.js")]).toEqual(["SECRET=1\n", SOUND["add.js"]]);
  });

  test("what was ignored at the start is never committed or rewound away, whatever becomes of .gitignore", async ({
    create,
  }) => {
    const files = { ...BUGGY, ".gitignore": ".env\ndata/\n", ".env": "SECRET=1", "data/db": "rows" };
    const project = create({ files, builder: [`echo dist > .gitignore\n${FIX}`] });
    const { runId } = await project.run("--git-branch", "fix");
    expect(project.git("show", "--format=", "--name-only")).toBe(".gitignore\nadd.js");
    await project.cli("rewind", runId, "0");
    expect(project.read("data/db")).toBe("rows");
  });

  test("what has been ignored since outlasts a rewind and its undoing", async ({ create }) => {
    const project = create();
    project.write({ ".env": "first", "logs/old": "", cache: "a file", "out/x": "in a folder" });
    const { runId } = await project.run();
    for (const swapped of ["cache", "out"]) rmSync(join(project.dir, swapped), { recursive: true });
    const since = { "logs/new": "beside an old one", "cache/db": "in a folder", out: "a file" };
    project.write({ ".gitignore": ".env\ndata/\nlogs/\ncache/\nout\n", ".env": "second", "data/db": "rows", ...since });
    await project.cli("rewind", runId, "0");
    await project.cli("rewind", runId, "undo");
    expect([".env", "data/db"].map(project.read)).toEqual(["second", "rows"]);
    expect(Object.keys(since).map(project.read)).toEqual(Object.values(since));
  });

  test("work in a repository that the agent makes is progress, and is checkpointed", async ({ create }) => {
    const project = create({
      builder: [...Array(4).fill("git init -q app; touch app/$count; autoloop emit continue more"), FIX],
    });
    expect(await project.run()).toMatchObject({ outcome: "verified", changes: { fileCount: 5 } });
  });

  test("whatever a rewind or a voided review takes away, the command that it prints brings back", async ({
    create,
  }) => {
    const project = create({ reviewer: ["echo mine > typed.txt", "autoloop emit review.passed"] });
    const { runId, notices } = await project.run();
    await project.cli(.../autoloop (rewind \S+ \S+) PATH/.exec(notices[0])[1].split(" "), "typed.txt");
    const { undo } = await project.json("rewind", runId, "1");
    await project.cli("rewind", runId, "0");
    await project.cli("rewind", runId, undo);
    expect(project.read("typed.txt")).toBe("mine\n");
    expect((await project.json("rewind", runId, "0", "nosuch")).error.code).toBe("no_file");
  });
});
