import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { usefulPart } from "../../src/workspace/checks/useful-part.js";
import { readJUnit, type TestResults, testResultsReader } from "../../src/workspace/tests/results.js";

const recording = (name: string) => readFileSync(new URL(`../fixtures/runners/${name}.txt`, import.meta.url), "utf8");
const NONE: TestResults = { passed: [], failed: [], skipped: [], broken: [] };
const sorted = (results: Partial<TestResults>) =>
  Object.fromEntries(Object.entries({ ...NONE, ...results }).map(([status, ids]) => [status, ids.toSorted()]));

function read(output: string, dirs = ["/project"]): TestResults {
  const reader = testResultsReader(dirs);
  for (const line of output.split("\n")) reader.line(line);
  return reader.results();
}

const under = (prefix: string, ...names: string[]) => names.map((name) => prefix + name);
const jsSuite = (prefix: string, ...otherPasses: string[]) => ({
  passed: [
    ...under(prefix, "math > adds", "math > twin", "math > twin (#2)", "math > deep > rounds #1", "top"),
    ...otherPasses,
  ],
  failed: [`${prefix}math > deep > divides`],
  skipped: [`${prefix}math > later`],
  broken: ["test/broken.test.js"],
});
const node = { ...jsSuite(""), skipped: ["someday", "math > later"] };
const byFile = jsSuite("test/math.test.js > ", "test/fine.test.js > works");
const failuresOnly = { failed: byFile.failed, broken: byFile.broken };
const pytest = {
  passed: under("tests/test_math.py::", "test_adds", "test_text[c]", "TestDeep::test_rounds"),
  failed: under("tests/test_math.py::", "test_text[a - b]", "test_query", "TestDeep::test_divides"),
};
const unittest = { failed: ["test_math.TestDeep.test_divides"], broken: ["test_broken"] };

const RECORDINGS: Record<string, Partial<TestResults>> = {
  "node20-tap": node,
  "node20-spec": node,
  "node24-tap": node,
  "node24-spec": node,
  "node24-junit": {
    passed: ["math > adds", "math > twin", "math > twin (#2)", "math.deep > rounds #1", "test > top"],
    failed: ["math.deep > divides"],
    skipped: ["test > someday", "math > later"],
    broken: node.broken,
  },
  vitest: failuresOnly,
  "vitest-verbose": byFile,
  "vitest-tap": byFile,
  jest: failuresOnly,
  "jest-verbose": byFile,
  bun: byFile,
  mocha: { ...jsSuite("", "works"), broken: [] },
  "mocha-broken": { broken: ["mocha"] },
  pytest: { ...pytest, skipped: under("tests/test_math.py: not now", "", " (#2)") },
  "pytest-verbose": { ...pytest, skipped: under("tests/test_math.py::", "test_later", "TestDeep::test_someday") },
  "pytest-broken": { broken: ["tests/test_broken.py"] },
  "pytest-junit": {
    passed: under("tests.test_math", " > test_adds", " > test_text[c]", ".TestDeep > test_rounds"),
    failed: under("tests.test_math", " > test_text[a - b]", " > test_query", ".TestDeep > test_divides"),
    skipped: under("tests.test_math", " > test_later", ".TestDeep > test_someday"),
    broken: ["tests.test_broken"],
  },
  unittest,
  "unittest-verbose": {
    ...unittest,
    passed: ["test_math.TestDeep.test_rounds"],
    skipped: ["test_math.TestDeep.test_someday"],
  },
  cargo: {
    passed: ["tests::adds", "tests::panics", "works", "works (#2)", "src/lib.rs - two"],
    failed: ["tests::divides"],
    skipped: ["tests::later"],
  },
  "cargo-broken": { broken: ["calc"] },
  go: {
    passed: under("example.com/m/", "calc > TestAdds", "calc > TestDeep/rounds", "fine > TestAdds"),
    failed: ["example.com/m/calc > TestDeep/divides"],
    skipped: ["example.com/m/calc > TestLater"],
    broken: ["example.com/m/broken"],
  },
};

describe("testResultsReader", () => {
  test.each(Object.entries(RECORDINGS))("reads %s, in any folder and with CRLF", (name, expected) => {
    const output = recording(name);
    expect(sorted(read(output))).toEqual(sorted(expected));
    const elsewhere = output.replaceAll("/project", "/scratch/copy").replaceAll("\n", "\r\n");
    expect(read(elsewhere, ["/scratch", "/scratch/copy/"])).toEqual(read(output));
  });

  test.each(["node24-spec", "node20-tap", "jest-verbose", "mocha", "go"])("reads two runs of %s as two", (name) => {
    const [once, twice] = [read(recording(name)), read(recording(name).repeat(2))];
    expect([twice.passed.length, twice.failed.length]).toEqual([once.passed.length * 2, once.failed.length * 2]);
  });

  test.each<[string, string, Partial<TestResults>]>([
    [
      "plain TAP",
      "1..3\nok 1 adds\nnot ok 2\nok 3 slow # skip no time",
      { passed: ["adds"], failed: ["unnamed test"], skipped: ["slow"] },
    ],
    [
      "TAP quoted in a message",
      "not ok 1 - a\n  ---\n  error: |-\n    ok 1 - b\n  ...\nok 2 - c",
      { failed: ["a"], passed: ["c"] },
    ],
    ["a suite whose hook fails", "▶ db\n  ✔ reads (1.5ms)\n✖ db (2.5ms)", { passed: ["db > reads"], failed: ["db"] }],
    ["namesakes that differ", "not ok 1 - a\nok 2 - a", { passed: ["a"], failed: ["a (#2)"] }],
    [
      "Jest's repeated summary",
      "FAIL a.test.js\n  ● x\nSummary of all failing tests\nFAIL a.test.js\n  ● x",
      { failed: ["a.test.js > x"] },
    ],
    ["Bun's repeated summary", "a.test.js:\n(fail) x\n1 tests failed:\n(fail) x", { failed: ["a.test.js > x"] }],
    ["other tools' ticks and lists", "✔ Built\n✖ 3 problems (3 errors)\n  - one\n  1) two\nok then\nERROR in app", {}],
  ])("reads %s", (_, output, expected) => {
    expect(read(output)).toEqual({ ...NONE, ...expected });
  });

  test("caps the ids, and still sees a late failure", () => {
    const passes = Array.from({ length: 120_000 }, (_, n) => `ok ${n} - case ${n}\n`).join("");
    const { passed, failed } = read(`${passes}not ok 1 - last`);
    expect([passed.length, failed]).toEqual([100_000, ["last"]]);
  });

  test("is quick on long, repetitive lines", () => {
    const starts = [
      "",
      "ok 1 ",
      "✔ ",
      "FAIL  ",
      "FAIL ",
      "test ",
      "a.py::",
      "FAILED a::b[",
      "at ",
      "<testsuite ",
      "  1) ",
    ];
    const output = starts
      .flatMap((start) => [" ", "1", "a.", " > ", '<testcase "', "<!--"].map((unit) => start + unit.repeat(20_000)))
      .join("\n");
    const started = performance.now();
    read(output);
    readJUnit(output);
    usefulPart(output, 4000);
    expect(performance.now() - started).toBeLessThan(5000);
  });
});

test("readJUnit decodes names, and ignores markup in comments and captured output", () => {
  const xml = `<testsuite><!-- <testcase name="no"/> --><testcase classname='A' name="a &lt; b &#233; > c">
    <system-out><![CDATA[<failure/>]]></system-out></testcase><testcase name="d"><error/></testcase></testsuite>`;
  expect(readJUnit(xml)).toEqual({ ...NONE, passed: ["A > a < b é > c"], failed: ["d"] });
});

describe("usefulPart", () => {
  test("keeps output that fits, without its noise", () => {
    const output =
      "✔ a\n✔ b\n✔ c\n\x1b[31m✖ d\x1b[0m\n  at d (test/d.js:1:1)\n  at run (node:internal/x:1:1)\n  at y (/p/node_modules/y.js:1:1)\n";
    expect(usefulPart(output, 1000)).toBe("[… 3 passing]\n✖ d\n  at d (test/d.js:1:1)");
  });

  test.each([
    ["node20-tap", "Cannot find module", "# fail 2"],
    ["node24-spec", "2 !== 3", "ℹ fail 2"],
    ["vitest-verbose", "2 !== 3", "1 failed | 6 passed"],
    ["jest", "Expected value to strictly be equal", "1 failed, 1 skipped"],
    ["mocha", "2 !== 3", "1 failing"],
    ["bun", "2 !== 3", "2 fail"],
    ["pytest-verbose", "RuntimeError: no database", "2 failed, 3 passed"],
    ["cargo", "left: 2", "test result: FAILED"],
    ["go", "got 2, want 3", "example.com/m/calc"],
  ])("finds the message and summary of %s among logs", (name, message, summary) => {
    const logs = "connecting to the database\n".repeat(2000);
    const part = usefulPart(logs + recording(name) + logs, 3000);
    for (const wanted of [message, summary, "lines cut]"]) expect(part).toContain(wanted);
  });

  test("prefers the first messages to a long list of failed names", () => {
    const names = Array.from({ length: 500 }, (_, n) => `✖ case ${n} (1.5ms)\n`);
    const details = names.map((name, n) => `${name}  wanted ${n}!\n`).join("");
    const part = usefulPart(`${names.join("")}ℹ fail 500\n✖ failing tests:\n${details}`, 1000);
    expect(part).toMatch(/ℹ fail 500.*wanted 0!.*wanted 1!/s);
  });

  test("stays within its limit, and ends with the last line", async () => {
    const line = fc.oneof(
      fc.string({ maxLength: 300, size: "max" }),
      fc.constantFrom("not ok 1 - a", "failures:", "error: x"),
    );
    await fc.assert(
      fc.property(
        fc.array(line, { maxLength: 80, size: "max" }),
        fc.integer({ min: 100, max: 3000 }),
        (lines, limit) => {
          const part = usefulPart([...lines, "the end"].join("\n"), limit);
          expect(part.length).toBeLessThanOrEqual(limit);
          expect(part).toMatch(/the end$/);
        },
      ),
      { seed: 1, numRuns: 200 },
    );
  });
});
