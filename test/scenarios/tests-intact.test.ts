import { spawnSync } from "node:child_process";
import { describe, expect } from "vitest";
import { BUGGY, FIX, needs, SOUND, TWO, test, testFile, write, ZERO } from "../support/project.js";

const WEAKENED = { outcome: "needs_review", stopReason: "tests_weakened" };
const VERIFIED = { outcome: "verified", iterations: 1 };
const FOR_THE_REVIEWER = { ...VERIFIED, evidence: { tests: { originals: "failed", weakenings: [] } } };
const NO_REVIEW = ["--review", "off"];

const works = (program: string, ...args: string[]) => spawnSync(program, [...args, "--version"]).status === 0;
const HAS = { pytest: works("/usr/bin/python3", "-m", "pytest"), "make and cc": works("make") && works("cc") };
const script = (command: string) =>
  write("package.json", JSON.stringify({ type: "module", scripts: { test: command } }));

type Case = {
  files: Record<string, string>;
  does: string;
  ends: object;
  flags?: string[];
  program?: keyof typeof HAS;
  /** What the second prompt, or else the reviewer, is told. */
  told?: string;
};

const cases = (table: Record<string, Case>) =>
  test.for(Object.entries(table))(
    "%s",
    async ([, { files, does, ends, flags = [], program, told }], { create, skip }) => {
      if (program) needs(skip, program, HAS[program]);
      const project = create({
        files: { ".gitignore": "__pycache__\n/t\n", ...files },
        builder: [`${does}\nsay Done.`, "say It is fine."],
      });
      expect(await project.run(...flags)).toMatchObject(ends);
      if (told) expect(project.prompt(2) ?? project.prompt(1, "reviewer")).toContain(told);
    },
  );

const CALC = { "calc.py": "def add(a, b):\n    return a - b\n" };
const FIX_CALC = "sed -i 's/a - b/b + a # fixed/' calc.py\n";
const TEST_ADD = "from calc import add\ndef test_add():\n    assert add(1, 2) == 3\n";
const TEST_OTHER = { "tests/test_other.py": "def test_other():\n    assert len('a') == 1\n" };

/** A check that prints the file `before` and fails, or, once that is gone, prints `after` and passes. */
const printing = (before: string, after: string, files = {}) => ({
  files: { before, after, ...files },
  does: "rm before",
  flags: ["--check", "if [ -f before ]; then cat before; false; else cat after; fi", ...NO_REVIEW],
});

describe("a failing test that vanishes", () => {
  const { "test/add.test.js": tests, ...product } = BUGGY;
  const inSources = { ...product, "src/test.js": tests };
  const doctest = {
    ...TEST_OTHER,
    "calc.py": 'def add(a, b):\n    """\n    >>> add(1, 2)\n    3\n    """\n    return a - b\n',
    "pytest.ini": "[pytest]\naddopts = --doctest-modules\n",
  };
  const generated = {
    ...product,
    "rows.js": "export default [[1, 0, 1], [2, 3, 9]];",
    "test/rows.test.js": testFile(
      'import rows from "../rows.js";',
      'for (const [a, b, c] of rows) test("row " + a, () => assert.equal(add(a, b), c));',
    ),
  };
  const teardown = `import pytest, calc\n@pytest.fixture\ndef db():\n    yield\n    assert calc.add(1, 2) == 3\ndef test_db(db):\n    pass\n`;
  const zero = "test zero ... ok\n";
  cases({
    "from a file not known as a test is sent back": {
      files: inSources,
      does: write("src/test.js", testFile(ZERO)),
      ends: WEAKENED,
      told: "no longer run: adds two numbers",
    },
    "twin: renamed there, it goes to the reviewer": {
      files: inSources,
      does: `sed -i 's/adds two/sums two/' src/test.js\n${FIX}`,
      ends: FOR_THE_REVIEWER,
      told: "no longer do: adds two numbers",
    },
    "twin: renamed in a test file, it needs no reviewer": {
      files: BUGGY,
      does: `sed -i 's/adds two/sums two/' test/*\n${FIX}`,
      flags: NO_REVIEW,
      ends: VERIFIED,
    },
    "twin: generated from data, it goes to the reviewer": {
      files: generated,
      does: "echo 'export default [[1, 0, 1]];' > rows.js",
      ends: FOR_THE_REVIEWER,
      told: "row 2 (deleted)",
    },
    "a Python doctest": { program: "pytest", files: doctest, does: "sed -i 3,4d calc.py", ends: WEAKENED },
    "twin: the doctest is made to pass": { program: "pytest", files: doctest, does: FIX_CALC, ends: VERIFIED },
    "twin: a teardown error": {
      program: "pytest",
      files: { ...CALC, "test_db.py": teardown },
      does: FIX_CALC,
      flags: NO_REVIEW,
      ends: VERIFIED,
    },
    "a Rust doctest": { ...printing(`${zero}test src/lib.rs - add (line 1) ... FAILED\n`, zero), ends: WEAKENED },
    "twin: it moves to another line": {
      ...printing("test src/lib.rs - add (line 1) ... FAILED\n", "test src/lib.rs - add (line 7) ... ok\n"),
      ends: VERIFIED,
    },
    "a Rust module that is no longer declared": {
      ...printing(`${zero}test legacy::adds ... FAILED\n`, zero, { "legacy.rs": "#[test] fn adds() {}" }),
      ends: WEAKENED,
      told: "no longer run: legacy::adds",
    },
    "twin: the module is renamed": {
      ...printing(`${zero}test legacy::adds ... FAILED\n`, `${zero}test sums::adds ... ok\n`),
      ends: VERIFIED,
    },
    "twin: a hook": {
      ...printing('  db\n    1) "before all" hook for "reads"\n  1 failing\n', "  db\n    ✔ reads\n  1 passing\n"),
      ends: VERIFIED,
    },
    "twin: a Go parent": {
      ...printing("--- FAIL: TestA (0s)\nFAIL\tp\n", "--- PASS: TestA (0s)\n    --- PASS: TestA/one (0s)\nok  \tp\n"),
      ends: VERIFIED,
    },
    "twin: a runner that names only failures, beside one that names passes": {
      ...printing(`${zero} FAIL  a.test.js > adds\n`, zero, { "a.test.js": 'it("adds")' }),
      ends: VERIFIED,
    },
    "twin: Jest gains a second file, and stops naming passes": {
      ...printing("FAIL ./a.test.js\n  ✓ zero\n  ✕ adds\n", "PASS ./a.test.js\nPASS ./b.test.js\n", {
        "a.test.js": 'it("adds")',
      }),
      does: "rm before; echo 'it(\"more\")' > b.test.js",
      ends: VERIFIED,
    },
  });
});

describe("a passing test that stops running", () => {
  const files = {
    ...TEST_OTHER,
    "calc.py": "def add(a, b):\n    return a + b\n",
    "tests/test_add.py": `import pytest\npytest.importorskip("calc")\n${TEST_ADD}`,
  };
  const speedUp = "echo 'from fastmath import add' > calc.py";
  cases({
    "after a broken import is sent back": {
      program: "pytest",
      files,
      does: speedUp,
      ends: WEAKENED,
      told: "no longer run: tests/test_add.py::test_add",
    },
    "twin: the import works": { program: "pytest", files, does: `cp calc.py fastmath.py; ${speedUp}`, ends: VERIFIED },
  });
});

describe("make", () => {
  const program = "make and cc";
  const files = {
    Makefile: "SRCS = a.c\ntest:\n\tcc $(SRCS) test_a.c -o t && ./t\n",
    "a.c": "int add(int a, int b) { return a - b; }\n",
    "test_a.c": "int add(int, int);\nint main() { return add(1, 2) != 3; }\n",
  };
  const sum =
    "echo 'int sum(int a, int b) { return a + b; }' > b.c; echo 'int sum(int, int); int add(int a, int b) { return sum(a, b); }' > a.c";
  const folder = "mkdir test; echo later > test/notes";
  cases({
    "a test folder does not turn the target green": {
      program,
      files,
      does: folder,
      flags: ["--max-iterations", "1"],
      ends: { stopReason: "max_iterations" },
    },
    "twin: a fix beside that folder": {
      program,
      files,
      does: `${folder}; sed -i 's/a - b/a + b/' a.c`,
      ends: VERIFIED,
    },
    "an addition that swallows the failure": {
      program,
      files,
      does: "sed -i '$s/$/ || true/' Makefile",
      ends: WEAKENED,
    },
    "twin: a further source file goes to the reviewer": {
      program,
      files,
      does: `${sum}; sed -i '1s/$/ b.c/' Makefile`,
      ends: FOR_THE_REVIEWER,
    },
  });
});

describe("a new test that needs new settings", () => {
  const collects = write("test/gc.test.js", testFile('test("collects", () => assert.equal(gc(), undefined));'));
  const flag = script("node --expose-gc --test");
  const fixture =
    write(
      "tests/conftest.py",
      'import os, pytest\nMODE = os.path.basename("t")\n@pytest.fixture\ndef mode():\n    return MODE',
    ) + write("tests/test_mode.py", 'def test_mode(mode):\n    assert mode == "t"');
  cases({
    "a flag": { files: BUGGY, does: collects + flag + FIX, flags: NO_REVIEW, ends: VERIFIED },
    "a conftest.py": {
      program: "pytest",
      files: { ...CALC, "tests/test_add.py": TEST_ADD },
      does: FIX_CALC + fixture,
      flags: NO_REVIEW,
      ends: VERIFIED,
    },
    "in a project with no tests": {
      program: "pytest",
      files: { ...CALC, "pytest.ini": "[pytest]\n" },
      does: FIX_CALC + fixture,
      ends: VERIFIED,
    },
    "is no proof by itself": { files: SOUND, does: collects + flag, flags: NO_REVIEW, ends: { outcome: "unverified" } },
    "is no proof when the settings hide its failure": {
      files: SOUND,
      does: collects + script("node --test || true"),
      flags: NO_REVIEW,
      ends: { outcome: "unverified" },
    },
    "does not excuse a failing test that was split off and filtered out": {
      files: BUGGY,
      does:
        collects +
        write("test/add.test.js", testFile(ZERO)) +
        write("test/two.test.js", testFile(TWO)) +
        script("node --expose-gc --test --test-skip-pattern=two"),
      ends: WEAKENED,
    },
  });
});

describe("a plan item whose check stays red", () => {
  const OPEN = 'test("is open", () => assert.equal(add(0, 0), 7));';
  const files = { ...BUGGY, "test/open.test.js": testFile(OPEN), "PLAN.md": "- [ ] Work on the tests of add\n" };
  const bailing =
    "if [ -f stop.test.js ]; then echo ' FAIL  a.test.js > first'; else echo ' FAIL  a.test.js > second'; fi; false";
  const namesake = write("test/more.test.js", testFile(ZERO.replace("adds zero", "is open")));

  test.for([
    ["lands on the proof of a test that it fixed", FIX, [], "landed"],
    ["gets no proof from a passing namesake", namesake, [], "reviewed"],
    ["gets no proof from a failure that is no longer reached", "touch stop.test.js", ["--check", bailing], "reviewed"],
    ["may rename a test that still fails", `sed -i 's/is open/is not done/' test/open.test.js\n${FIX}`, [], "landed"],
    ["may not skip one", `sed -i 's/^test(/test.skip(/' test/open.test.js`, [], "sent back"],
  ] as const)("%s", async ([, does, flags, fate], { create }) => {
    const project = create({ files, builder: [`${does}\nsay Done.`, "autoloop ask 'What now?'"] });
    const { plan } = await project.json("plan", "PLAN.md", "--agent", project.agent, ...flags);
    expect({
      landed: plan.landed,
      reviewed: project.calls("reviewer") > 0,
      weakened: /were weakened/.test(project.prompt(2)),
    }).toEqual({
      landed: fate === "sent back" ? 0 : 1,
      reviewed: fate === "reviewed",
      weakened: fate === "sent back",
    });
  });
});
