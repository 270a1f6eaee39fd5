import { existsSync, readdirSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { skimEdited } from "../../host/edited.js";
import { namesIn, orElse } from "../../host/files.js";
import { findProgram } from "../../host/path.js";
import { shellQuote } from "../../host/shell.js";
import { isRealScript, parseManifest } from "./commands.js";

/** A folder that may be a project. `lineage` is that folder and its parents up to the root, nearest first. */
type Place = { dir: string; lineage: string[]; find(program: string): string | null };

/** The project's own test command, as a shell line to run in `dir`. The nearest project up to `root` wins. */
export function detectCheck(dir: string, root: string, env: NodeJS.ProcessEnv): string | null {
  const lineage = lineageOf(resolve(dir), resolve(root));
  const find = (program: string) => findProgram(program, env);
  for (const [height, folder] of lineage.entries()) {
    for (const detect of DETECTORS) {
      const command = detect({ dir: folder, lineage: lineage.slice(height), find });
      if (command) return height === 0 ? command : `cd ${shellQuote(relative(dir, folder))} && ${command}`;
    }
  }
  return null;
}

const DETECTORS: ((place: Place) => string | null)[] = [
  packageScript,
  ({ dir }) => (existsSync(join(dir, "Cargo.toml")) ? "cargo test --no-fail-fast" : null),
  ({ dir }) => (existsSync(join(dir, "go.mod")) ? "go test ./... -v" : null),
  pytest,
  makeTarget,
];

const PACKAGE_MANAGERS = [
  { name: "pnpm", locks: ["pnpm-lock.yaml", "pnpm-workspace.yaml"], command: "pnpm test" },
  { name: "yarn", locks: ["yarn.lock"], command: "yarn test" },
  // `bun test` would start Bun's own runner and ignore the script.
  { name: "bun", locks: ["bun.lock", "bun.lockb"], command: "bun run test" },
  { name: "npm", locks: ["package-lock.json", "npm-shrinkwrap.json"], command: "npm test" },
];

function packageScript({ dir, lineage, find }: Place): string | null {
  const text = read(dir, "package.json");
  const manifest = parseManifest(text);
  if (!manifest) return /"test"\s*:/.test(text) && isRealScript(text) ? "npm test" : null;
  const manager = lineage.map(packageManagerOf).find(Boolean);
  const usable = manager && find(manager.name) ? manager : undefined;
  if (isRealScript(manifest.scripts?.test)) return usable?.command ?? "npm test";
  return usable?.name === "bun" && hasTestFile(dir, /[._](test|spec)\.[jt]sx?$/, ["src"]) ? "bun test" : null;
}

function packageManagerOf(dir: string) {
  const declared = String(parseManifest(read(dir, "package.json"))?.packageManager).split("@")[0];
  return (
    PACKAGE_MANAGERS.find(({ name }) => name === declared) ??
    PACKAGE_MANAGERS.find(({ locks }) => locks.some((lock) => existsSync(join(dir, lock))))
  );
}

const PYTEST_SECTION = /^\[(tool[.:])?pytest\b/m;
const PYTHON_MANAGERS = { uv: "uv.lock", poetry: "poetry.lock" };

function pytest({ dir, lineage, find }: Place): string | null {
  const configured =
    ["pytest.ini", ".pytest.ini", "pytest.toml"].some((name) => existsSync(join(dir, name))) ||
    ["pyproject.toml", "setup.cfg", "tox.ini"].some((name) => PYTEST_SECTION.test(read(dir, name)));
  if (!configured && !hasTestFile(dir, /^(test_.*|.*_test|conftest)\.py$/, packageTests(dir))) return null;
  const environment = lineage
    .flatMap((folder) => [join(folder, ".venv"), join(folder, "venv")])
    .find((folder) => existsSync(join(folder, "bin/pytest")));
  // `python -m` puts the project's folder on the import path, which bare `pytest` does not.
  if (environment) return `${shellQuote(relative(dir, join(environment, "bin/python")))} -m pytest`;
  for (const [manager, lock] of Object.entries(PYTHON_MANAGERS)) {
    const locked = lineage.some((folder) => existsSync(join(folder, lock)));
    if (locked && find(manager)) return `${manager} run python -m pytest`;
  }
  const [runner, python] = [find("pytest"), find("python3")];
  // A pytest installed apart from this Python, as by pipx, is not one of its modules.
  const standsAlone = runner && (!python || dirname(runner) !== dirname(python));
  return standsAlone ? 'PYTHONPATH=".:$PYTHONPATH" pytest' : "python3 -m pytest";
}

/** Many projects keep their tests inside the package, as in `toolz/tests` or `src/toolz/tests`. */
const packageTests = (dir: string) =>
  [".", "src"]
    .flatMap((parent) => namesIn(join(dir, parent)).map((name) => join(parent, name)))
    .filter((folder) => existsSync(join(dir, folder, "__init__.py")))
    .flatMap((folder) => [join(folder, "tests"), join(folder, "test")]);

function makeTarget({ dir }: Place): string | null {
  // By listing, because a disk that ignores case would open Makefile under either spelling.
  const present = namesIn(dir);
  const file = ["GNUmakefile", "makefile", "Makefile"].find((name) => present.includes(name));
  const makefile = file ? read(dir, file) : "";
  const targets = [...makefile.matchAll(/^([^\s#:=][^#:=\n]*):(?!:?=)/gm)].flatMap((rule) => rule[1]?.split(/\s+/));
  const target = ["test", "check"].find((name) => targets.includes(name));
  // Unless it is phony, a folder of its name makes the target "up to date". Make 3.81 has no --eval, and -B rebuilds all.
  return target ? `echo .PHONY: ${target} | make ${target} -f ${file} -f -` : null;
}

export function lineageOf(dir: string, root: string): string[] {
  const isBelowRoot = dir !== root && relative(root, dir).split("/")[0] !== "..";
  return isBelowRoot ? [dir, ...lineageOf(dirname(dir), root)] : [dir];
}

function hasTestFile(dir: string, name: RegExp, alsoUnder: string[] = []): boolean {
  const nested = ["tests", "test", ...alsoUnder].flatMap((folder) =>
    orElse([], () => readdirSync(join(dir, folder), { recursive: true, withFileTypes: true })),
  );
  return [...orElse([], () => readdirSync(dir, { withFileTypes: true })), ...nested].some((file) =>
    name.test(file.name),
  );
}

function read(dir: string, name: string): string {
  return skimEdited(join(dir, name));
}
