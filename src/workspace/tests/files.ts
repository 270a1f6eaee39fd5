// What a path alone says about a file's part in the tests.

/** `named` and `placed` files are collected by a runner, for their name or their folder. */
export type TestRole = "named" | "placed" | "support";

const GENERATED =
  /(^|\/)(node_modules|__pycache__|\.\w+_cache|\.hypothesis|\.nyc_output|\.tox|\.?venv|htmlcov)\/|^(coverage|dist|build|target)\/|\/(coverage\/(lcov|tmp|[^/]*\.(json|html|xml))|target\/(debug|release))|\.(py[co]|class|o)$|(^|\/)(\.coverage|\.DS_Store)$/;
const SUPPORT = /(^|\/)(__(snapshots|mocks|fixtures)__|testdata)\/|\.snap$|(^|\/)(conftest\.py|setupTests\.\w+)$/;
const SUPPORT_FOLDER = /(^|\/)(fixtures?|helpers?|support|snapshots?|golden)\//;
const TEST_FOLDER = /(^|\/)(tests?|__tests__|e2e)\//;
const SPEC_FOLDER = /(^|\/)specs?\//;
const TEST_NAME =
  /[._-](test|spec)\.([cm]?[jt]sx?|rb|sh|exs)$|_test\.(go|py|cc?|cpp|dart)$|(^|\/)(test_[^/]*\.(py|rb|sh|c|cpp)|tests\.(py|rs))$|Tests?\.(java|kt|cs|php|swift)$|\.bats$/;
/** Among a product's sources, such a name is more likely a feature about tests. */
const TEST_NAME_OUTSIDE_SOURCES = /^(?!(.*\/)?(src|lib)\/)(.*\/)?tests?([-_][^/]*)?\.([cm]?[jt]s|py|sh)$/;
const COLLECTED_BY_FOLDER = /\.([cm]?[jt]sx?|rs|sh|java|kt|scala|t|feature)$/;
const CODE = /\.([cm]?[jt]sx?|py|rb|go|rs|sh|lua|java|kt)$/;
const PROSE = /(^|\/)README[^/]*$/i;

export const isGenerated = (path: string): boolean => GENERATED.test(path);

export function testRole(path: string): TestRole | null {
  if (isGenerated(path)) return null;
  const inTestFolder =
    TEST_FOLDER.test(path) || (SPEC_FOLDER.test(path) && (CODE.test(path) || SUPPORT_FOLDER.test(path)));
  if (SUPPORT.test(path) || (inTestFolder && SUPPORT_FOLDER.test(path) && !TEST_NAME.test(path))) return "support";
  if (TEST_NAME.test(path) || TEST_NAME_OUTSIDE_SOURCES.test(path)) return "named";
  if (!inTestFolder || PROSE.test(path)) return null;
  return COLLECTED_BY_FOLDER.test(path) ? "placed" : "support";
}

const PARKING_FOLDER = /(^|\/)([._][^_/][^/]*|skip(ped)?|disabled|ignored?|old|archived?|backup|quarantined?)\//;

/** Whether a runner that collected a test at `from` is likely to miss it at `to`. */
export function escapesRunner(from: string, to: string, commands: string[]): boolean {
  const ranks = [null, "support", "placed", "named"];
  const targets = commands
    .flatMap((command) => command.match(/[^\s"'=]+/g) ?? [])
    .map((word) => word.replace(/^\.\/|\*.*/g, ""));
  const isTarget = (path: string) => targets.some((word) => /\w\//.test(word) && path.startsWith(word));
  const isDemoted = ranks.indexOf(testRole(to)) < ranks.indexOf(testRole(from)) && !to.endsWith(".rs");
  return isDemoted || (PARKING_FOLDER.test(to) && !PARKING_FOLDER.test(from)) || (isTarget(from) && !isTarget(to));
}
