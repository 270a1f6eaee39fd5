import { expect, test } from "vitest";
import { classifyEdits } from "../../src/workspace/tests/edits.js";

const scripts = (test: string, more = {}) => JSON.stringify({ scripts: { test, ...more } });
const rule = (head: string) => `${head}\ntest: app\n\tpytest $(ARGS)\n`;
const pytest = (settings: string) => `[tool.pytest.ini_options]\n${settings}\n`;

test.each([
  ["package.json", scripts("jest"), scripts("tsc && jest"), scripts("exit 0 && jest")],
  ["package.json", scripts("jest"), scripts("jest && node e2e.js"), scripts("jest ; node e2e.js")],
  ["package.json", scripts("jest"), scripts("jest", { pretest: "tsc" }), scripts("jest", { pretest: "rm a.test.js" })],
  ["package.json", scripts("mocha"), scripts("mocha --expose-gc"), scripts("mocha --grep=a")],
  ["package.json", scripts("mocha a.js"), scripts("mocha a.js b.js"), scripts("mocha a.js --ignore b.js")],
  ["package.json", scripts("node run.js"), scripts("node --expose-gc run.js"), scripts("node run.js a.js")],
  ["Makefile", rule("ARGS = -q"), rule("ARGS = -q --strict-markers"), rule("ARGS = -q -k adds")],
  ["Makefile", rule("ARGS = -q"), rule("ARGS = -q\nARGS += -v"), rule("ARGS = -q\nARGS += tests/a.py")],
  ["Makefile", rule(""), rule("").replace("app", "app data"), rule("").replace("pytest", "-pytest")],
  ["check.sh", "pytest\n", "make\npytest\n", "pytest\nmake\n"],
  ["check.sh", "set -e\npytest\n", "set -e\npytest\nmake\n", "set -e\npytest || true\n"],
  ["pytest.ini", "", "[pytest]\npythonpath = src\n", "[pytest]\ntestpaths = a\n"],
  ["pyproject.toml", pytest(""), pytest('pythonpath = ["src"]'), pytest('testpaths = ["a"]')],
  ["pyproject.toml", pytest('testpaths = ["a"]'), pytest('testpaths = ["a", "b"]'), pytest('testpaths = ["b"]')],
])("%s: %j gains by %j, and is narrowed by %j", (path, before, adding, narrowing) => {
  const classify = (after: string) =>
    classifyEdits([{ path, before, after }], ["npm test", "make test", "sh check.sh"]);
  expect(classify(adding)).toMatchObject({ files: [{ path, kind: "definition" }], weakenings: [] });
  expect(classify(narrowing).weakenings).toHaveLength(1);
});
