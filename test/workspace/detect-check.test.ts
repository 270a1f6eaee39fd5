import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { detectCheck } from "../../src/workspace/checks/detect.js";

type Setup = { dir?: string; programs?: string[] };
const EVERY_PROGRAM = ["npm", "pnpm", "yarn", "bun", "uv", "poetry", "pytest", "python3"].map((name) => `bin/${name}`);

function detect(files: Record<string, string>, { dir = ".", programs = EVERY_PROGRAM }: Setup = {}) {
  const home = mkdtempSync(join(tmpdir(), "detect-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const root = join(home, "project");
  mkdirSync(join(root, dir), { recursive: true });
  for (const [path, text] of [...Object.entries(files), ...programs.map((path) => [`../${path}`, ""] as const)]) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { mode: 0o755 });
  }
  return detectCheck(join(root, dir), root, { PATH: `${home}/bin:${home}/pipx` });
}

const manifest = (extra = {}) => JSON.stringify({ scripts: { test: "vitest run" }, ...extra }, null, 2);
const node = { "package.json": manifest() };
const python = { "tests/unit/test_a.py": "" };

test.each<[string, Record<string, string>, string | null, Setup?]>([
  ["an empty folder", {}, null],
  ["npm", node, "npm test"],
  ["pnpm", { ...node, "pnpm-lock.yaml": "" }, "pnpm test"],
  ["yarn", { ...node, "yarn.lock": "" }, "yarn test"],
  ["bun with a script", { ...node, "bun.lock": "" }, "bun run test"],
  ["bun with only test files", { "package.json": "{}", "bun.lockb": "", "src/a.test.ts": "" }, "bun test"],
  ["bun with no tests", { "package.json": "{}", "bun.lockb": "" }, null],
  [
    "packageManager over a lock file",
    { "package.json": manifest({ packageManager: "yarn@4.1.0" }), "pnpm-lock.yaml": "" },
    "yarn test",
  ],
  ["a monorepo's lock file", { "a/b/package.json": manifest(), "pnpm-lock.yaml": "" }, "pnpm test", { dir: "a/b" }],
  ["a manager that is not installed", { ...node, "pnpm-lock.yaml": "" }, "npm test", { programs: [] }],
  [
    "npm's placeholder",
    { "package.json": manifest({ scripts: { test: 'echo "Error: no test specified" && exit 1' } }) },
    null,
  ],
  ["a BOM and CRLF", { "package.json": `\uFEFF${manifest().replaceAll("\n", "\r\n")}`, "yarn.lock": "" }, "yarn test"],
  ["a broken manifest with a test script", { "package.json": '{"scripts": {"test": "jest",}' }, "npm test"],
  ["a broken manifest without one", { "package.json": "{" }, null],
  ["a manifest that is null", { "package.json": "null" }, null],
  ["pytest files", python, "python3 -m pytest"],
  ["tests inside a package", { "pkg/__init__.py": "", "pkg/tests/test_a.py": "" }, "python3 -m pytest"],
  ["tests inside a package in src", { "src/pkg/__init__.py": "", "src/pkg/test/test_a.py": "" }, "python3 -m pytest"],
  ["tests of another project below", { "examples/tests/test_a.py": "" }, null],
  ["pytest settings", { "pyproject.toml": "[tool.pytest.ini_options]\n" }, "python3 -m pytest"],
  ["Python with no tests", { "pyproject.toml": "[project]\n", "app.py": "" }, null],
  ["a virtual environment", { ...python, ".venv/bin/pytest": "", "uv.lock": "" }, ".venv/bin/python -m pytest"],
  ["a virtual environment without pytest", { ...python, ".venv/bin/python": "" }, "python3 -m pytest"],
  ["uv", { ...python, "uv.lock": "" }, "uv run python -m pytest"],
  ["poetry", { ...python, "poetry.lock": "" }, "poetry run python -m pytest"],
  [
    "pytest apart from Python",
    python,
    'PYTHONPATH=".:$PYTHONPATH" pytest',
    { programs: ["bin/python3", "pipx/pytest"] },
  ],
  ["cargo", { "Cargo.toml": "" }, "cargo test --no-fail-fast"],
  ["go", { "go.mod": "" }, "go test ./... -v"],
  [
    "make test before make check",
    { Makefile: "check:\n\ttrue\nall test: app\n\ttrue\n" },
    "echo .PHONY: test | make test -f Makefile -f -",
  ],
  ["make check", { GNUmakefile: "check:\n\ttrue\n" }, "echo .PHONY: check | make check -f GNUmakefile -f -"],
  ["a Makefile that only mentions test", { Makefile: ".PHONY: test\ntest := 1\nall:\n\techo test: x\n" }, null],
  ["a project higher up", node, "cd ../.. && npm test", { dir: "src/deep" }],
  ["the nearest project", { ...node, "api/go.mod": "" }, "go test ./... -v", { dir: "api" }],
  ["a project above the root", { "../package.json": manifest() }, null],
])("%s", (_, files, command, setup) => {
  expect(detect(files, setup)).toBe(command);
});
