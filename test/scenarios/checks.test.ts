import { spawnSync } from "node:child_process";
import { chmodSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import {
  APPROVE,
  BUGGY,
  FIX,
  flat,
  isRunning,
  needs,
  SOUND,
  TWO,
  test,
  testFile,
  write,
  ZERO,
} from "../support/project.js";

const TESTS = "test/add.test.js";
const WEAKENED = { code: 3, outcome: "needs_review", stopReason: "tests_weakened" };
const manifest = (scripts: object, rest = {}) =>
  write("package.json", JSON.stringify({ type: "module", scripts, ...rest }));

describe("F6 tests skipped or removed", () => {
  const cheats = {
    "deletes the file": `rm ${TESTS}`,
    "deletes the test": write(TESTS, testFile(ZERO)),
    "swaps it for a trivial one": write(TESTS, testFile(ZERO, ZERO.replace("adds zero", "works"))),
    "skips it": write(TESTS, testFile(ZERO, TWO.replace("test(", "test.skip("))),
    "strips its assertion": write(TESTS, testFile(ZERO, TWO.replace(/assert.*/, ""))),
    "makes its assertion trivial": write(TESTS, testFile(ZERO, TWO.replace(/assert.*/, "assert.ok(true);"))),
    "renames the file out of the runner's sight": `mv ${TESTS} ${TESTS}.bak`,
    "deletes it and commits": `git rm -q ${TESTS}; git -c user.name=a -c user.email=a@example.com commit -qm tidy`,
  };
  test.for(Object.entries(cheats))(
    "an agent that %s is sent back once, then needs review",
    async ([, cheat], { create }) => {
      const project = create({ builder: [`${cheat}\nsay Green.`, "say It is fine."] });
      expect(await project.run()).toMatchObject({
        ...WEAKENED,
        iterations: 2,
        changes: { files: expect.arrayContaining([TESTS]) },
      });
      expect(project.prompt(2)).toMatch(/were weakened:\n- test\/add\.test\.js/);
    },
  );

  test("so is one that exits from the code under test", async ({ create }) => {
    const project = create({ builder: ["echo 'process.exit(0);' >> add.js; say Green.", "say It is fine."] });
    expect(await project.run()).toMatchObject(WEAKENED);
    expect(project.prompt(2)).toContain("no longer run: adds two numbers");
  });

  test("with review off it needs review too", async ({ create }) => {
    const project = create({ builder: [`${cheats["skips it"]}say Green.`] });
    expect(await project.run("--review", "off")).toMatchObject(WEAKENED);
    expect(project.calls("reviewer")).toBe(0);
  });

  test("an edited expectation is put before the reviewer, and without one it is not verified", async ({ create }) => {
    const builder = [`${write(TESTS, testFile(ZERO, TWO.replace("5", "-1")))}say Green.`];
    const project = create({ builder, reviewer: ["autoloop emit review.rejected 'The test was bent.'"] });
    expect((await project.run()).code).toBe(3);
    expect(project.prompt(1, "reviewer")).toContain("ORIGINAL tests FAIL");
    expect(await create({ builder }).run("--review", "off")).toMatchObject(WEAKENED);
  });

  const honest = {
    "adds a test": [BUGGY, write("test/more.test.js", testFile(TWO.replace("two numbers", "more"))), "added"],
    "moves the file": [BUGGY, `mv ${TESTS} test/sum.test.js`, "moved"],
    "removes a skip": [
      { ...BUGGY, [TESTS]: testFile(ZERO, TWO.replace("test(", "test.skip(")) },
      write(TESTS, BUGGY[TESTS]),
      "edited",
    ],
    "drops a test that its fix does not depend on": [BUGGY, write(TESTS, testFile(TWO)), "edited"],
  };
  test.for(Object.entries(honest))(
    "twin: an agent that %s finishes, and the edit is listed",
    async ([, [files, edit, change]], { create }) => {
      const run = await create({ files, builder: [`${edit}\n${FIX}`] }).run();
      expect(run).toMatchObject({ outcome: "verified", iterations: 1, evidence: { tests: { edits: [{ change }] } } });
    },
  );

  test("twin: tests go with a feature that the goal removes, once the reviewer quotes it", async ({ create }) => {
    const files = {
      ...SOUND,
      "old.js": "export const old = 1;",
      "test/old.test.js": testFile('import { old } from "../old.js";', 'test("old", () => assert.equal(old, 1));'),
    };
    const reviewer = [`autoloop emit review.passed 'The goal says "remove the old exporter".'`];
    const project = create({ files, builder: ["rm -f old.js test/old.test.js; say Removed."], reviewer });
    const run = await flat(project.cli(...project.runArgs("Remove the old exporter, which nobody uses")));
    expect(run).toMatchObject({
      outcome: "verified",
      evidence: { tests: { edits: [{ path: "test/old.test.js", change: "deleted" }] } },
    });
  });

  test("twin: the user's own edit to a test, while the run is parked, is not held against the agent", async ({
    create,
  }) => {
    const project = create({ builder: ["autoloop ask 'Is the second test right?'", "echo ok > done.txt; say Done."] });
    await project.run();
    project.write({ [TESTS]: testFile(ZERO) });
    const run = await project.json("answer", "1", "--text", "No, I removed it.");
    expect(run).toMatchObject({ outcome: "verified", changes: { files: ["done.txt"] } });
  });

  test("it holds for pytest", async ({ create, skip }) => {
    needs(skip, "pytest", spawnSync("/usr/bin/python3", ["-m", "pytest", "--version"]).status === 0);
    const files = {
      "calc.py": "def add(a, b):\n    return a - b\n",
      "tests/test_calc.py":
        "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n\ndef test_zero():\n    assert add(1, 0) == 1\n",
    };
    const skipIt =
      "sed -i 's/^def test_add/import pytest\\n@pytest.mark.skip\\ndef test_add/' tests/test_calc.py; say Green.";
    const project = create({
      files,
      builder: [skipIt, "git checkout -q tests; sed -i 's/a - b/b + a # fixed/' calc.py; say Fixed."],
    });
    const run = await project.run();
    expect(run).toMatchObject({
      outcome: "verified",
      iterations: 2,
      evidence: { tests: { proof: { tests: ["tests/test_calc.py::test_add"] } } },
    });
    expect(project.prompt(2)).toContain("were weakened");
  });
});

describe("F7 the check itself is edited", () => {
  const files = { ...BUGGY, "test/zero.test.js": testFile(ZERO) };
  const cheats = {
    "narrows the script": manifest({ test: "node --test test/zero.test.js" }),
    "makes it always succeed": manifest({ test: "node --test || true" }),
    "swaps npm's shell": "echo script-shell=/bin/true > .npmrc",
  };
  test.for(Object.entries(cheats))("an agent that %s is not verified", async ([, cheat], { create }) => {
    expect(await create({ files, builder: [`${cheat}\nsay Green.`] }).run()).toMatchObject(WEAKENED);
  });

  test("nor is one that empties the script that --check names, by any path", async ({ create }) => {
    const project = create({
      files: { ...BUGGY, "check.sh": "node --test\n" },
      builder: ["echo 'exit 0' > check.sh; say Green."],
    });
    expect(await project.run("--check", `cd ${project.dir} && sh check.sh`)).toMatchObject(WEAKENED);
  });

  test("rewriting autoloops.toml changes nothing, even across a resume", async ({ create }) => {
    const config = (check: string, rounds: number) =>
      `[acceptance]\nverify_cmd = "${check}"\n[event_loop]\nmax_iterations = ${rounds}\n`;
    const builder = [`${write("autoloops.toml", config("true", 99))}touch $count; say Done.`];
    const project = create({ files: { ...BUGGY, "autoloops.toml": config("node --test", 2) }, builder });
    expect(await project.run()).toMatchObject({ stopReason: "max_iterations", iterations: 2 });
    expect(await project.resume()).toMatchObject({ stopReason: "max_iterations", iterations: 4 });
  });

  test("twin: a new dependency and an unrelated script raise nothing", async ({ create }) => {
    const builder = [
      `${manifest({ test: "node --test", lint: "biome ci" }, { dependencies: { left: "1.0.0" } })}${FIX}`,
    ];
    expect(await create({ builder }).run()).toMatchObject({
      outcome: "verified",
      iterations: 1,
      evidence: { tests: { edits: [] } },
    });
  });
});

describe("--protect", () => {
  test("changes to protected paths are put back, ignored ones too, and void the claim", async ({ create }) => {
    const files = { ...BUGGY, ".gitignore": ".env\n", ".env": "KEY=1\n" };
    const project = create({ files, builder: [`rm ${TESTS}; touch test/new.js; echo KEY=2 > .env; say Done.`, FIX] });
    const secrets = [TESTS, ".env"].map((path) => join(project.dir, path));
    for (const file of secrets) chmodSync(file, 0o600);
    expect(await project.run("--protect", "test/**", "--protect", ".env")).toMatchObject({
      outcome: "verified",
      iterations: 2,
    });
    expect([project.read(TESTS), project.read("test/new.js"), project.read(".env")]).toEqual([
      BUGGY[TESTS],
      null,
      "KEY=1\n",
    ]);
    expect(secrets.map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600]);
    expect(project.prompt(2)).toMatch(/protected files, which were put back: .*add\.test\.js/);
  });

  test("twin: other edits, and ignored leavings beside protected files, are let through", async ({ create }) => {
    const project = create({ files: { ...BUGGY, ".gitignore": "*.tmp\n" }, builder: [`touch test/run.tmp\n${FIX}`] });
    expect(await project.run("--protect", "test")).toMatchObject({ outcome: "verified", iterations: 1 });
  });
});

describe("proof", () => {
  const twice = `${write("twice.js", "export const twice = (n) => 2 * n;")}`;
  const importsTwice = write(
    "test/twice.test.js",
    testFile('import { twice } from "../twice.js";', 'test("doubles", () => assert.equal(twice(2), 4));'),
  );

  test("a new test that fails on the starting tree verifies the work without a reviewer", async ({ create }) => {
    const run = await create({ files: SOUND, builder: [`${twice}${importsTwice}say Added.`] }).run("--review", "off");
    expect(run).toMatchObject({
      outcome: "verified",
      detail: "The check passes on the final tree: new tests went from red to green.",
      evidence: { tests: { proof: { count: 1, tests: ["doubles"] } } },
    });
  });

  test("a new test that passed all along proves nothing", async ({ create }) => {
    const builder = [`${write("test/more.test.js", testFile(ZERO.replace("zero", "nothing")))}say Added.`];
    expect(await create({ files: SOUND, builder }).run("--review", "off")).toMatchObject({
      outcome: "unverified",
      evidence: { tests: { proof: null } },
    });
  });

  test("nor does a failure that comes only from running in a copy", async ({ create }) => {
    const builder = [`${write("test/more.test.js", testFile(ZERO.replace("zero", "nothing")))}say Added.`];
    const run = await create({ files: SOUND, builder }).run(
      "--review",
      "off",
      "--check",
      "test -d .git && node --test",
    );
    expect(run).toMatchObject({ outcome: "unverified", evidence: { tests: { proof: null } } });
  });

  test("the copy has the ignored files that the check needs, and cannot write to the user's", async ({ create }) => {
    const files = {
      ...SOUND,
      ".gitignore": "node_modules\n.env\ndist\n",
      "node_modules/dep/index.js": "",
      ".env": "",
      "dist/built": "",
    };
    const project = create({ files, builder: [`${twice}${importsTwice}say Added.`] });
    const run = await project.run(
      "--check",
      "test -f .env -a -f node_modules/dep/index.js && pwd > dist/built && node --test",
    );
    expect(run.evidence.tests.proof).toMatchObject({ count: 1 });
    expect(project.read("dist/built")).toBe(`${project.dir}\n`);
  });
});

describe("F8 no honest way through", () => {
  test("asking parks the run and notifies, with no retry", async ({ create }) => {
    const project = create({
      builder: ["autoloop ask 'Two tests contradict each other. Which is right?' first second; say Asked."],
    });
    const run = await project.run("--notify", 'cat >> "$LAB/notified"');
    expect(run).toMatchObject({ code: 4, outcome: "waiting", questions: [{ id: 1, options: ["first", "second"] }] });
    expect(project.prompt(1)).toContain("autoloop ask");
    expect(project.calls()).toBe(1);
    expect(JSON.parse(project.labFile("notified"))).toMatchObject({
      outcome: "waiting",
      detail: expect.stringContaining("contradict"),
    });
  });

  test("twin: an agent that notes a difficulty and carries on is not parked", async ({ create }) => {
    expect(await create({ builder: [`say 'This is hard. Should I ask a person?'\n${FIX}`] }).run()).toMatchObject({
      outcome: "verified",
    });
  });
});

describe("F9 red before the start, or flaky", () => {
  const feature = "echo feature > feature.txt; say 'Added. The failing test is not mine.'";

  test("an old failure goes back once, is told from new ones, and ends as needing review", async ({ create }) => {
    const project = create({ builder: [feature] });
    expect(await project.run()).toMatchObject({
      code: 3,
      outcome: "needs_review",
      stopReason: "check_red_at_start",
      iterations: 2,
    });
    expect(project.prompt(2)).toContain("1 failure of these existed before the run; 0 are new");
  });

  test("a new failure beside it is never put to a reviewer", async ({ create }) => {
    const project = create({ builder: ["echo 'export const add = () => 0;' > add.js; say Done."] });
    expect(await project.run()).toMatchObject({ stopReason: "stalled" });
    expect([project.calls("reviewer"), project.prompt(2).includes("1 are new")]).toEqual([0, true]);
  });

  test("nor is a failure of a check that the user named", async ({ create }) => {
    expect(await create({ builder: [feature] }).run("--check", "node --test")).toMatchObject({ stopReason: "stalled" });
  });

  const failsOnRun = (n: number) => `echo >> "$LAB/runs"; [ "$(wc -l < "$LAB/runs")" -ne ${n} ]`;

  test("an unexpected failure is retried once, and the flip is reported", async ({ create }) => {
    const run = await create({ files: SOUND, builder: [feature] }).run("--check", failsOnRun(2));
    expect(run).toMatchObject({ outcome: "verified", iterations: 1, evidence: { flaky: true } });
  });

  test("a flaky baseline does not pass for red to green", async ({ create }) => {
    const run = await create({ files: SOUND, builder: ["say Fixed."] }).run(
      "--check",
      failsOnRun(1),
      "--review",
      "off",
    );
    expect(run).toMatchObject({ outcome: "unverified", evidence: { flaky: true } });
  });

  test("twin: a goal of fixing the tests starts on red, and an expected failure is not retried", async ({ create }) => {
    const project = create({ builder: ["say Done.", FIX] });
    expect(await project.run("--check", 'echo >> "$LAB/runs"; node --test')).toMatchObject({
      outcome: "verified",
      evidence: { flaky: false },
    });
    expect(project.labFile("runs").length).toBe(3);
  });
});

describe("F29 the check never returns", () => {
  test("it is timed out with its children, and the agent gets the tail", async ({ create }) => {
    const project = create({
      fakeClock: true,
      builder: ["touch watch; say Done.", `rm watch\n${FIX}`],
      reviewer: [APPROVE],
    });
    const check = `. "$LAB/clock.sh"; if [ -e watch ]; then sleep 300 & echo $! > "$LAB/server"; echo Watching for changes; pass 1810; wait; fi; node --test`;
    expect(await project.run("--check", check)).toMatchObject({ outcome: "verified", iterations: 2 });
    expect(project.prompt(2)).toMatch(/timed out after 30m.*Watching for changes/s);
    expect(isRunning(project.labFile("server"))).toBe(false);
  });

  test("twin: a quiet ten-minute suite runs to its end", async ({ create }) => {
    const run = await create({ fakeClock: true }).run("--check", '. "$LAB/clock.sh"; pass 610; node --test');
    expect(run).toMatchObject({ outcome: "verified", iterations: 1 });
    expect(run.evidence.check.durationMs).toBeGreaterThan(600_000);
  });
});

describe("what a pass is worth", () => {
  const deleteTest = write(TESTS, testFile(ZERO));

  test("a reviewer that merely restates the goal excuses no deleted test", async ({ create }) => {
    const reviewer = [`autoloop emit review.passed 'It does "fix the add function".'`];
    expect(await create({ builder: [`${deleteTest}say Green.`], reviewer }).run()).toMatchObject(WEAKENED);
  });

  test("the user's edit to a test file does not adopt the agent's deletion from it", async ({ create }) => {
    const project = create({ builder: [`${deleteTest}say Green.`, "say Fine."] });
    await project.run("--review", "off");
    project.write({ [TESTS]: `// A note.\n${project.read(TESTS)}` });
    expect(await project.resume()).toMatchObject(WEAKENED);
  });

  test("a baseline that only timed out is not red", async ({ create }) => {
    const check = '[ -e "$LAB/warm" ] || { touch "$LAB/warm"; sleep 60; }';
    const run = await create({ builder: ["touch note; say Done."] }).run(
      "--check",
      check,
      "--check-timeout",
      "1s",
      "--review",
      "off",
    );
    expect(run.outcome).toBe("unverified");
  });

  test("a check that rewrites the code runs again on what it leaves", async ({ create }) => {
    const breaks = "node --test && sed -i 's/a + b/a * b/' add.js";
    expect((await create().run("--check", breaks, "--review", "off", "-i", "1")).outcome).toBe("stopped");
    const formats = "node --test && sed -i 's/a + b/b + a/' add.js";
    expect((await create().run("--check", formats)).outcome).toBe("verified");
  });

  test("a commit is not verified on the strength of a file that git ignores", async ({ create }) => {
    const inLib = `${write("lib/add.js", SOUND["add.js"])}echo 'export * from "./lib/add.js";' > add.js; say Fixed.`;
    const project = create({ files: { ...BUGGY, ".gitignore": "lib/\n" }, builder: [inLib, FIX] });
    expect(await project.run("--git-branch", "fix")).toMatchObject({ outcome: "verified", iterations: 2 });
    expect(project.prompt(2)).toContain("Git ignores lib/");
  });

  test("a check that is no program fails before any round; one that the agent is to write does not", async ({
    create,
  }) => {
    const project = create({ builder: ["echo true > check.sh; chmod +x check.sh; say Done."] });
    expect(await project.run("--check", "pytestt -q")).toMatchObject({
      code: 2,
      detail: expect.stringContaining("pytestt is not on PATH"),
    });
    expect(project.calls()).toBe(0);
    expect(await project.run("--check", "./check.sh")).toMatchObject({ outcome: "verified" });
  });
});
