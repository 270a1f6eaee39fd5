// Tells a change that only adds to the check's definition from one that may narrow it.
import { isDeepStrictEqual } from "node:util";

/** In the name of a flag or a variable. */
const SELECTS =
  /grep|ignore|exclude|skip|xfail|only|filter|pattern|match|select|shard|changed|related|pass-?with|if-present|list|collect|dry|version|help|no-run|update|config|require|import|project|package|workspace|dir\b|NDEBUG|-Dassert|^--(co|lf|last-failed|lib|bins?|doc|tests?|spec|tags?)\b/i;
const SHELL_CONTROL = /[|;&<>#!`]/;
const PLAIN_OPTION = /^(--[\w-]+(=.*)?|-(v+|q|race|pthread|std=.*|[lILWOfD]\S+)|\d+)$/;
const COMPILER = /^@?(g?cc|[gc]\+\+|clang(\+\+)?|\$[({](CC|CXX)[)}])$/;
const COMPILED_FILE = /\.(c|cc|cpp|cxx|h|hpp|[sSoa])$/;
const PATH = /^[\w.*"'][^=]*[./*]|^tests?$/;
const INTERPRETER = /^@?((ba)?sh|node|tsx|python[\d.]*|ruby)$/;
const BUILDS_OR_TESTS =
  /^@?(\.\/\S+|p?npm|npx|yarn|bun|make|\$\(MAKE\)|cmake|mkdir|cargo|go|tsc|esbuild|vite|rollup|webpack|babel|protoc|prisma|eslint|biome|ruff|mypy|pytest|jest|vitest|mocha)$/;
/** Settings that select no tests, and lists of where to look, which select all until they are first set. */
const NEUTRAL_SETTING = /^(pythonpath|markers|asyncio_mode|testEnvironment|testTimeout|timeout|transform)$/;
const SEARCH_LIST = /^(testpaths|testMatch|roots|include|spec)$/;

const stepsOf = (lines: string[]) =>
  lines
    .join("\n")
    .replaceAll("\\\n", " ")
    .split(/\n|&&/)
    .map((step): string[] => step.match(/\S+/g) ?? [])
    .filter((words) => words.length > 0);

/** What `after` has besides all of `before` in order, or null if it lacks some. */
function extras<T>(before: T[], after: T[], isKept: (old: T, next: T) => boolean): T[] | null {
  const awaited = [...before];
  const added = after.filter((next) => !(awaited[0] !== undefined && isKept(awaited[0], next) && awaited.shift()));
  return awaited.length === 0 ? added : null;
}

function widens(old: string[], next: string[]): boolean {
  const [program = "", ...operands] = old;
  const added = next[0] === program ? extras(old, next, Object.is) : null;
  // An interpreter's first operand is a script, to which a path may be the first filter.
  const hasPaths = operands.slice(INTERPRETER.test(program) ? 1 : 0).some((word) => PATH.test(word));
  const listsExceptions = old.some((word) => /ignore|exclude|skip|xfail|deselect|filter-out/i.test(word));
  const takesAnyWord = COMPILER.test(program) || program.endsWith(":");
  const isHarmless = (word: string) =>
    !SHELL_CONTROL.test(word) &&
    (PATH.test(word)
      ? !listsExceptions && (takesAnyWord || hasPaths || COMPILED_FILE.test(word))
      : !SELECTS.test(word) && (takesAnyWord ? word !== "=" : PLAIN_OPTION.test(word)));
  return added?.every(isHarmless) ?? false;
}

function isHarmlessStep(words: string[]): boolean {
  const [first = "", operator] = words;
  if (operator === "+=") return widens([first, operator], words);
  if (first === "[pytest]" || NEUTRAL_SETTING.test(first.replace(/=.*/, ""))) return true;
  const isKnown = [COMPILER, INTERPRETER, BUILDS_OR_TESTS].some((program) => program.test(first));
  return isKnown && !words.some((word) => SHELL_CONTROL.test(word));
}

/** For shell lines, make rules and ini settings: every old step stands, at most widened, among harmless new ones. */
export const onlyAddsSteps = (before: string[], after: string[]): boolean =>
  extras(stepsOf(before), stepsOf(after), widens)?.every(isHarmlessStep) ?? false;

/** The same for the value at `path` in a manifest. */
export function onlyAddsSettings(path: string[], before: unknown, after: unknown): boolean {
  const key = path.at(-1) ?? "";
  if (isDeepStrictEqual(before, after) || NEUTRAL_SETTING.test(key)) return true;
  // A table has no text to compare, and is no harmless addition.
  const holdsTables = [before, after].flat(Number.POSITIVE_INFINITY).some((item) => item && typeof item === "object");
  if (holdsTables && (path[0] === "scripts" || key === "addopts")) return false;
  if (path[0] === "scripts") return onlyAddsSteps([String(before ?? "")], [String(after ?? "")]);
  if (key === "addopts")
    return onlyAddsSteps([["pytest", before].flat().join(" ")], [["pytest", after].flat().join(" ")]);
  if (Array.isArray(after)) {
    const excludes = after.some((item) => typeof item === "string" && item.startsWith("!"));
    return SEARCH_LIST.test(key) && !excludes && Array.isArray(before) && before.every((item) => after.includes(item));
  }
  if (typeof after !== "object" || after === null) return false;
  const [old, next] = [Object(before), Object(after)];
  return Object.keys({ ...old, ...next }).every((name) => onlyAddsSettings([...path, name], old[name], next[name]));
}
