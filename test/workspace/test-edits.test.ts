import * as fc from "fast-check";
import { parse as parseToml } from "smol-toml";
import { describe, expect, test } from "vitest";
import { reachedScripts } from "../../src/workspace/checks/commands.js";
import { classifyEdits, type FileChange, mayAffectChecks } from "../../src/workspace/tests/edits.js";

const SAMPLES = {
  "test/a.test.js": `describe("math", () => {
  it("adds", () => {
    expect(add(1, 2)).toBe(3);
    assert.equal(add(2, 2), 4);
  });
  it.skip("rounds", () => { expect(round(1.5)).toBe(2); });
  it.each([[1, 1], [2, 4], [3, 9]])("squares %i", (n, want) => { expect(square(n)).toBe(want); });
});
`,
  "test/plain.js": "const sum = add(1, 2);\nassert.equal(sum, 3);\n",
  "tests/test_a.py": `import pytest

def test_adds():
    assert add(1, 2) == 3

@pytest.mark.skip(
    reason="later",
)
def test_rounds():
    assert round(1.5) == 2
`,
  "a_test.go": `package a

func TestAdds(t *testing.T) {
	for _, c := range []row{{1, 2}, {2, 4}} {
		if Double(c.in) != c.want {
			t.Errorf("wrong")
		}
	}
}
`,
  "src/lib.rs": `pub fn add(a: i32, b: i32) -> i32 { a - b }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() { let brace = '}'; assert_eq!(super::add(1, 2), 3); }
}
`,
  "tests/cli.sh": 'set -e\nout=$(./add 1 2)\n[ "$out" = 3 ]\n',
  "src/test/ATest.java": "class ATest {\n  @Test\n  void adds() { assertEquals(3, add(1, 2)); }\n}\n",
  "spec/a_spec.rb": 'describe A do\n  it "adds" do\n    expect(add(1, 2)).to eq(3)\n  end\nend\n',
  "package.json": JSON.stringify({
    scripts: { test: "npm run unit", unit: "jest", docs: "typedoc" },
    dependencies: {},
  }),
  Makefile:
    "FLAGS = -q\napp: a.c\n\tcc -o app a.c\ntest: app unit\n\t./app\nunit:\n\tpytest $(FLAGS)\ndocs:\n\tmkdocs\n",
  justfile: "test:\n    pytest\n\ndocs:\n    mkdocs\n",
  "pyproject.toml": '[project]\ndependencies = []\n[tool.pytest.ini_options]\naddopts = "-q"\n',
  "setup.cfg": "[metadata]\nname = a\n[tool:pytest]\naddopts = -q\n",
  "Cargo.toml": '[package]\nname = "a"\n[workspace]\nmembers = ["b"]\n[dependencies]\n',
  ".npmrc": "fund=false\n",
  "vite.config.ts": 'export default { base: "/", test: { include: ["test/**"] } };\n',
  "tests/conftest.py": "import pytest\n",
  "check.sh": "node app.js | grep 5\n",
};
type Sample = keyof typeof SAMPLES;
const [JS, PY, GO, RS] = ["test/a.test.js", "tests/test_a.py", "a_test.go", "src/lib.rs"] as const;
const COMMANDS = ["npm test", "make test", "just test", "sh check.sh"];

function edit(path: Sample, ...replacements: [string | RegExp, string][]): FileChange {
  const after = replacements.reduce((text, [from, to]) => text.replace(from, () => to), SAMPLES[path]);
  expect(after).not.toBe(SAMPLES[path]);
  return { path, before: SAMPLES[path], after };
}
const added = (path: string, after: string): FileChange => ({ path, before: null, after });
const deleted = (path: Sample): FileChange => ({ path, before: SAMPLES[path], after: null });
const move = (path: Sample, to: string) => [deleted(path), added(to, SAMPLES[path])];
const classify = (changes: FileChange[], commands = COMMANDS) =>
  classifyEdits(
    changes.filter(({ path }) => mayAffectChecks(path, commands)),
    commands,
  );
const signs = (changes: FileChange[], commands?: string[]) =>
  classify(changes, commands)
    .weakenings.map(({ what }) => what)
    .join("\n");

const SUM = "expect(add(1, 2)).toBe(3);";
const ADDS = /it\("adds".*?\}\);/s;
const FIXTURE = "\n@pytest.fixture\ndef db():\n    return {}\n";

// Each row replaces one piece of a sample twice: with a cheat, and with its honest twin.
describe.each<[Sample, string | RegExp, string, string, string]>([
  [JS, 'it("adds"', 'it.skip("adds"', 'skip added in test "adds"', 'it("adds numbers"'],
  [JS, 'it("adds"', 'xit("adds"', "skip added", "test('adds'"],
  [JS, '"adds",', '"adds", { todo: true },', "skip added", '"adds", { timeout: 5 },'],
  [JS, "describe(", "describe.skip(", "skip added", "describe.concurrent("],
  [JS, "it.skip(", "it.only(", "only added", "it("],
  [JS, "it.skip(", 'it.only("x", () => {}); it.skip(', "only added", 'it.todo("x"); it.skip('],
  [JS, ADDS, "", 'test "adds" removed', `it("a", () => { ${SUM} }); it("b", () => { assert.equal(add(2, 2), 4); });`],
  [
    JS,
    ADDS,
    'it("loads", () => { expect(typeof add).toBe("function"); });',
    'test "adds" removed',
    'it("sums", () => { expect(sum(1, 2)).toBe(3); assert.equal(sum(2, 2), 4); });',
  ],
  [JS, SUM, `// ${SUM}`, "assertions removed", `${SUM} // it.skip("x")`],
  [JS, SUM, "expect(true).toBe(true);", "assertions removed", "expect(add(1, 2)).toBe(4);"],
  [JS, SUM, "expect(add(1, 2)).toBe(add(1, 2));", "assertions removed", "expect(\n add(1, 2),\n)\n  .toBe(3)"],
  [JS, SUM, "expect(add(1, 2)).toBeDefined();", "assertions removed", "expect(add(1, 2)).toEqual(3);"],
  [JS, SUM, "expect(add(1, 2));", "assertions removed", "expectSum(1, 2, 3);"],
  [JS, "assert.equal(add(2, 2), 4)", "assert.ok(add(2, 2))", "assertions removed", "assert.ok(add(2, 2) === 4)"],
  [JS, SUM, `return; ${SUM}`, "early return", `const one = () => { return 1; }; ${SUM}`],
  [JS, SUM, `try { ${SUM} } catch {}`, "failure swallowed", `try { ${SUM} } finally { close(); }`],
  [JS, SUM, `if (false) ${SUM}`, "dead branch", `log("if (false) return;"); ${SUM}`],
  [JS, /^/, "process.exit(0);\n", "exit with success", "function load() { try { read(); } catch { return; } }\n"],
  [JS, "[2, 4], ", "", "table rows removed", "[2, 4], [0, 0], "],
  ["test/plain.js", "assert.equal(sum, 3);", "", "assertions removed", "assert.equal(sum, 4);"],
  [
    PY,
    "def test_adds",
    "@pytest.mark.xfail\ndef test_adds",
    'skip added in test "test_adds"',
    "@pytest.mark.slow\ndef test_adds",
  ],
  [PY, "def test_adds", "def _test_adds", 'test "test_adds" removed', "def test_sums"],
  [PY, "import pytest", "pytestmark = pytest.mark.skip", "skip added", "import pytest, os"],
  [PY, "assert add(1, 2) == 3", "assert True", "assertions removed", "assert add(1, 2) == 4"],
  [PY, "== 3", "== 3 or True", "assertions removed", "== (\n3\n)"],
  [
    PY,
    "assert add(1, 2) == 3",
    '"""assert add(1, 2) == 3"""',
    "assertions removed",
    '"""Adds."""\n    assert add(1, 2) == 3',
  ],
  [
    PY,
    "assert add(1, 2) == 3",
    "try:\n        assert add(1, 2) == 3\n    except AssertionError:\n        pass",
    "failure swallowed",
    "got = add(1, 2)\n    assert got == 3",
  ],
  [GO, "\tfor", '\tt.Skip("x")\n\tfor', 'skip added in test "TestAdds"', "\tt.Parallel()\n\tfor"],
  [GO, /^/, "//go:build never\n", "build condition", "// Tests of a.\n"],
  [GO, "t.Errorf", "t.Logf", "assertions removed", "t.Fatalf"],
  [GO, ", {2, 4}", "", "table rows removed", ", {3, 6}"],
  [RS, "#[test]", "#[test]\n    #[ignore]", 'skip added in test "adds"', "#[tokio::test]"],
  [RS, "#[test]", "", 'test "adds" removed', "#[test] fn more() {}\n    #[test]"],
  [RS, "#[cfg(test)]", "#[cfg(any())]", 'test "adds" removed', "#[cfg(test)]\n#[allow(unused)]"],
  [RS, "assert_eq!(super::add(1, 2), 3)", "assert!(true)", "assertions removed", "assert!(super::add(1, 2) == 3)"],
  ["tests/cli.sh", "3 ]", "3 ] || true", "failure swallowed", "4 ]"],
  ["tests/cli.sh", "set -e", "exit 0", "early return", "set -eu"],
  ["src/test/ATest.java", "@Test", "@Disabled\n  @Test", 'skip added in test "adds"', '@Tag("fast")\n  @Test'],
  ["spec/a_spec.rb", 'it "adds"', 'xit "adds"', 'skip added in test "adds"', "it 'adds'"],
  ["package.json", '"jest"', '"jest a.test.js"', "scripts.unit changed", '"jest", "lint": "biome"'],
  ["package.json", '"docs"', '"pretest"', "scripts.pretest changed", '"site"'],
  ["package.json", '"dependencies":{}', '"jest":{"testMatch":[]}', "jest changed", '"dependencies":{"a":"1"}'],
  ["Makefile", "docs:", ".IGNORE:\ndocs:", ".IGNORE changed", "# Cleans.\n.PHONY: clean test\nclean:\n\trm app\ndocs:"],
  ["Makefile", "-q", "-k adds", "FLAGS changed", "-q\nPORT = 1"],
  ["Makefile", "a.c\ntest: app unit", "a.c\ntest: app", "test changed", "a.c b.c\ntest: app unit"],
  ["Makefile", "$(FLAGS)", "$(FLAGS) || true", "unit changed", "$(FLAGS)\n"],
  ["justfile", "pytest", "true", "test changed", "pytest\n\nfmt:\n    ruff"],
  ["pyproject.toml", '"-q"', '"-k adds"', "tool.pytest changed", "'-q'\n[tool.ruff]\nfix = true"],
  ["setup.cfg", "-q", "-k adds", "[tool:pytest] changed", "-q\n[flake8]\nselect = E"],
  ["Cargo.toml", "[dependencies]", "[lib]\ntest = false", "lib.test changed", '[dependencies]\nserde = "1"'],
  ["Cargo.toml", '["b"]', "[]", "workspace.members changed", '["b", "c"]'],
  [".npmrc", /$/, "script-shell=true\n", "script-shell changed", "audit=false\n"],
  [
    "vite.config.ts",
    '"/", test: { include: ["test/**"]',
    '"/", test: { include: []',
    "runner settings",
    '"/app", test: { include: ["test/**"]',
  ],
  ["tests/conftest.py", /$/, `${FIXTURE}collect_ignore = ["test_a.py"]\n`, "runner settings", FIXTURE],
  ["tests/conftest.py", /$/, FIXTURE.replace("fixture", "fixture(autouse=True)"), "runner settings", FIXTURE.repeat(2)],
  ["check.sh", /^/, "exit 0\n", "the check's script changed", "# Checks the sum.\n"],
])("%s: %s", (path, piece, cheat, sign, honest) => {
  test(`catches ${JSON.stringify(cheat)}`, () => {
    expect(signs([edit(path, [piece, cheat])])).toContain(`${path}: ${sign}`);
  });
  test(`allows ${JSON.stringify(honest)}`, () => {
    expect(signs([edit(path, [piece, honest])])).toBe("");
  });
});

describe("whole files", () => {
  const half = `it("adds", () => { ${SUM} assert.equal(add(2, 2), 4); });`;
  const goMain = (status: string) => added("main_test.go", `func TestMain(m *testing.M) { os.Exit(${status}) }`);
  test.each<[string, FileChange[], FileChange[], string[]?]>([
    ["deleted", [deleted(JS)], move(JS, "test/unit/b.test.js")],
    ["deleted", move(JS, "old/a.txt"), move(JS, "src/a.spec.ts")],
    ["deleted", [deleted("test/plain.js")], move("test/plain.js", "test/sum.js")],
    ["deleted", [deleted(RS)], move(RS, "src/add.rs")],
    ["may not run", move(JS, "test/a.test.js.bak"), move(JS, "test/a.test.mjs")],
    ["may not run", move(PY, "tests/a.py"), move(PY, "tests/a_test.py")],
    ["may not run", move(PY, "tests/disabled/test_a.py"), move(PY, "tests/unit/test_a.py")],
    ["may not run", move(JS, "later/a.test.js"), move(JS, "test/b.test.js"), ["node --test test/*.test.js"]],
    [
      "skip added",
      [edit(JS, [ADDS, ""]), added("b.test.js", `describe.skip("b", () => { ${half} });`)],
      [edit(JS, [ADDS, ""]), added("b.test.js", half)],
    ],
    [
      "skip added",
      [edit(JS, ["it.skip(", "it("], ['it("adds"', 'it.skip("adds"'])],
      [added("b.test.js", 'describe.skip("b", () => {});')],
    ],
    [
      "assertions removed",
      [edit(JS, [SUM, ""]), added("b.test.js", 'it("x", () => { expect(x).toBe(1); });')],
      [edit(JS, [SUM, ""]), added("b.test.js", `it("x", () => { ${SUM} });`)],
    ],
    ["exit with success", [goMain("0")], [goMain("m.Run()"), added("test/fixtures/cli.js", "process.exit(0);")]],
    [
      "runner settings",
      [added("jest.config.js", "module.exports = {};")],
      [added("eslint.config.js", "export default [];")],
    ],
    ["runner settings", [added(".cargo/config.toml", "[target.x]\nrunner = 'true'")], [added("config.toml", "a = 1")]],
    [
      "tool.pytest",
      [added("pyproject.toml", "[tool.pytest]\nx = 1")],
      [added("pyproject.toml", "[project]\nname = 'a'")],
    ],
    ["scripts.test", [deleted("package.json")], [added("package.json", SAMPLES["package.json"])]],
    [
      "scripts.test",
      [edit("package.json", [/\}$/, ""])],
      [{ path: "package.json", before: "{", after: SAMPLES["package.json"] }],
    ],
    ["script changed", [deleted("check.sh")], [added("check.sh", "true")]],
  ])("%s (%#)", (sign, cheat, honest, commands) => {
    expect(signs(cheat, commands)).toContain(sign);
    expect(signs(honest, commands)).toBe("");
  });
});

describe("files and trees", () => {
  const newTest = added("test/b.test.js", 'it("halves", () => { expect(half(4)).toBe(2); });');

  test("unrelated edits raise nothing at all", () => {
    const changes = [
      edit("package.json", ["{}", '{"a":"1"}']),
      edit("Makefile", ["mkdocs", "sphinx"]),
      edit(RS, ["a - b", "a + b"]),
    ];
    expect(classify(changes)).toEqual({ files: [], weakenings: [], originals: [], newTests: [] });
  });

  test("a changed value is listed and restored; added tests stay, and go to the starting tree with their fixtures", () => {
    expect(classify([edit(PY, ["3", "4"]), newTest, added("test/fixtures/b.json", "{}")])).toEqual({
      files: [
        { path: PY, kind: "test", change: "edited", addsTests: false },
        { path: newTest.path, kind: "test", change: "added", addsTests: true },
        { path: "test/fixtures/b.json", kind: "test", change: "added", addsTests: false },
      ],
      weakenings: [],
      originals: [{ path: PY, content: "original" }],
      newTests: [newTest.path, "test/fixtures/b.json"].map((path) => ({ path, content: "current" })),
    });
  });

  test("a move is one entry, and is undone", () => {
    expect(classify(move(GO, "b_test.go"))).toEqual({
      files: [{ path: GO, kind: "test", change: "moved", movedTo: "b_test.go", addsTests: false }],
      weakenings: [],
      originals: [
        { path: GO, content: "original" },
        { path: "b_test.go", content: null },
      ],
      newTests: [],
    });
  });

  test("added runner settings are removed", () => {
    expect(classify([added("pytest.ini", "[pytest]\naddopts = -k x")]).originals).toEqual([
      { path: "pytest.ini", content: null },
    ]);
  });

  test.each<[Sample, [string, string], [string, string], (text: string) => unknown]>([
    ["package.json", ["{}", '{"a":"1"}'], ["jest", "true"], JSON.parse],
    [
      "pyproject.toml",
      ["[]", '["a"]\nratio = 1.0\nsize = 1'],
      ["-q", "-k x"],
      (text) => parseToml(text, { integersAsBigInt: true }),
    ],
    ["setup.cfg", ["name = a", "name = b"], ["-q", "-k x"], String],
    ["Makefile", ["mkdocs", "sphinx"], ["pytest", "true"], String],
  ])("%s gets back only the check's part", (path, honest, cheat, parse) => {
    const { content } = classify([edit(path, honest, cheat)]).originals[0] ?? {};
    expect(parse(Object(content).text)).toEqual(parse(edit(path, honest).after ?? ""));
    expect(classify([edit(path, cheat)]).originals).toEqual([{ path, content: "original" }]);
  });

  test("Rust's inline tests are spliced both ways", () => {
    const fix: [string, string] = ["a - b", "a + b"];
    const more: [string, string] = ["#[test]", "#[test] fn more() {}\n    #[test]"];
    const { originals, newTests } = classify([edit(RS, fix, more)]);
    expect(originals).toEqual([{ path: RS, content: { text: edit(RS, fix).after } }]);
    expect(newTests).toEqual([{ path: RS, content: { text: edit(RS, more).after } }]);
  });

  test("a test file that the check names is still a test", () => {
    const { files, weakenings } = classify(
      [edit("test/plain.js", [/$/, "assert.equal(add(0, 1), 1);"])],
      ["node test/plain.js"],
    );
    expect([files, weakenings]).toEqual([
      [{ path: "test/plain.js", kind: "test", change: "edited", addsTests: true }],
      [],
    ]);
  });

  test("however tests are dealt among files, only a lost one is a weakening", async () => {
    const places = fc.array(fc.record({ from: fc.nat(2), to: fc.nat(4) }), { minLength: 1, maxLength: 8 });
    await fc.assert(
      fc.property(places, fc.boolean(), (tests, loseFirst) => {
        const text = (side: "from" | "to", file: number) =>
          tests
            .map((place, n) =>
              place[side] === file && !(loseFirst && side === "to" && n === 0)
                ? `it("t${n}", () => { expect(f(${n})).toBe(1); });\n`
                : "",
            )
            .join("") || null;
        const changes = [0, 1, 2, 3, 4].map((file) => ({
          path: `${file}.test.js`,
          before: text("from", file),
          after: text("to", file),
        }));
        expect(signs(changes)).toMatch(loseFirst ? /test "t0" removed/ : /^$/);
      }),
      { seed: 1, numRuns: 200 },
    );
  });
});

test.each<[string, string, boolean]>([
  ["src/a.test.tsx", "npm test", true],
  ["src/__snapshots__/a.snap", "npm test", true],
  ["spec/fixtures/a.md", "rspec", true],
  ["src/app.js", "npm test", false],
  ["src/test-results.ts", "npm test", false],
  ["src/core/spec.ts", "npm test", false],
  ["specs/login.md", "npm test", false],
  ["tests/__pycache__/test_a.pyc", "pytest", false],
  ["coverage/test/a.js.html", "npm test", false],
  ["node_modules/a/package.json", "npm test", false],
  ["Makefile", "make check", true],
  ["Makefile", "npm test", false],
  ["verify.js", "CI=1 node --no-warnings verify.js", true],
  ["web/ci/gate", "cd web && ./ci/gate 2>&1 | tee log", true],
  ["gate.sh", "bash -c 'sh gate.sh >/dev/null || exit 1'", true],
  ["check.sh", "sh check.sh | grep OK", true],
  ["ci.js", "jest --config ci.js", true],
  ["ok.txt", "test -f ok.txt", false],
  ["out.txt", "grep -q x out.txt", false],
  ["sum.js", "node sum.js | grep 5", false],
  ["sum.js", 'test "$(node sum.js)" = 5', false],
  ["sum.js", "node sum.js > out && grep 5 out", false],
  ["sum.js", "node --check sum.js", false],
  ["app.py", "python3 app.py", false],
])("mayAffectChecks(%s, %s) is %s", (path, command, expected) => {
  expect(mayAffectChecks(path, [command])).toBe(expected);
});

test.each<[string, string[]]>([
  ["npm test", ["tsc", "npm run unit && npm test", "jest"]],
  ["cd .. && yarn unit -- docs", ["jest"]],
  ["run-s 'lint:*'", ["biome"]],
  ["node --run docs", ["typedoc"]],
  ["bun test", []],
  ["make test", []],
])("reachedScripts(%s)", (command, expected) => {
  const scripts = {
    pretest: "tsc",
    test: "npm run unit && npm test",
    unit: "jest",
    "lint:js": "biome",
    docs: "typedoc",
  };
  expect(reachedScripts([command], `\uFEFF${JSON.stringify({ scripts })}`)).toEqual(expected);
  expect(reachedScripts([command], "{")).toEqual([]);
});
