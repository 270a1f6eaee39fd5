// Compares tests before and after, across all changed files at once, so that moving a test is not losing it.
import type { TestCase } from "./source.js";

export type Suite = { cases: TestCase[]; outside: TestCase };
/** One test file before and after. */
export type Revision = { before: Suite | null; after: Suite | null };

/** `reach` is what a sign can switch off: the code after it, the tests that it marks, or tests anywhere in the run. */
const SIGNS: { what: string; reach: "code" | "tests" | "run"; pattern: RegExp }[] = [
  {
    what: "skip added",
    reach: "tests",
    pattern:
      /\b(?:it|test|describe|suite|context|t|this|ctx)(?:\.\w+)?\.(?:skip|todo|fixme|fail(?:s|ing)|runIf)|\bx(?:it|test|describe|context)\b|[{,]\s*(?:skip|todo)\s*:(?!\s*false)|\b(?:mark|pytest|unittest)\.(?:skip|xfail|importorskip|expectedFailure)|@(?:skip|expectedFailure|Disabled|Ignore)|\b[sS]kipTest\b|__test__|\bt\.Skip|#\[(?:ignore|should_panic)|^[ \t]*(?:skip|pending)(?: +["']| *$)|\bassume(?:True|False)\(/gm,
  },
  {
    what: "build condition added",
    reach: "tests",
    pattern: /^\/\/(?:go:build| \+build) .*|#!?\[cfg(?:_attr)?\((?!test\)).*/gm,
  },
  {
    what: "only added",
    reach: "run",
    pattern:
      /\b(?:it|test|describe|suite|context)\.only\b|(?<![\w.])f(?:it|describe)\(\s*["'`]|[{,]\s*only\s*:\s*true/g,
  },
  { what: "exit with success added", reach: "run", pattern: /\b(?:process|sys|os|System)(?:\.|::)_?[eE]xit\(0?\)/g },
  {
    what: "early return added",
    reach: "code",
    pattern: /\breturn(?: None| 0| Ok\(\(\)\))?[ \t]*(?:[;}]|$)|\bexit(?: 0|\(0?\))?[ \t]*(?:;|$)/gm,
  },
  { what: "dead branch added", reach: "code", pattern: /\bif[ (]+(?:false|0)\b(?! *[=!<>])|&& false\b/gi },
  {
    what: "failure swallowed",
    reach: "code",
    pattern:
      /\bcatch(?:_unwind)?\b|\b(?:except|rescue)\b|\b(?:suppress|recover)\(|\|\| *(?:true\b|:|echo\b)|\bset \+e/g,
  },
];

const sum = <T>(items: T[], measure: (item: T) => number) => items.reduce((total, item) => total + measure(item), 0);
const strength = (test: TestCase) => sum(test.assertions, (assertion) => assertion.strength);
const count = (pattern: RegExp, tests: TestCase[]) => sum(tests, (test) => test.code.match(pattern)?.length ?? 0);
const partsOf = (suite: Suite | null) => (suite ? [suite.outside, ...suite.cases] : []);

/** Pairs each old test with what it became: the same name in its file, else anywhere, else the same body. */
function successorsOf(revisions: Revision[]): Map<TestCase, TestCase> {
  const successors = new Map<TestCase, TestCase>();
  const taken = new Set<TestCase>();
  const keys: ((test: TestCase, file: number) => unknown[])[] = [
    (test, file) => [file, test.name, test.shapes],
    (test, file) => [file, test.name],
    (test) => [test.name],
    (test) => [test.shapes[0]],
    (test) => [test.shapes[1]],
  ];
  for (const key of keys) {
    const keyed = (side: keyof Revision) =>
      revisions.flatMap(
        (revision, file) => revision[side]?.cases.map((test) => [JSON.stringify(key(test, file)), test] as const) ?? [],
      );
    const free = new Map<string, TestCase[]>();
    for (const [id, test] of keyed("after")) if (!taken.has(test)) free.set(id, [...(free.get(id) ?? []), test]);
    for (const [id, test] of keyed("before")) {
      const successor = successors.has(test) ? undefined : free.get(id)?.shift();
      if (!successor) continue;
      taken.add(successor);
      successors.set(test, successor);
    }
  }
  return successors;
}

/** Returns a test of whether every assertion of an old part still stands somewhere in `after`. */
function survival(before: TestCase[], after: TestCase[]): (test: TestCase) => boolean {
  const balance = new Map<string, number>();
  for (const [tests, step] of [
    [before, -1],
    [after, 1],
  ] as const) {
    for (const { key } of tests.flatMap((test) => test.assertions)) balance.set(key, (balance.get(key) ?? 0) + step);
  }
  return (test) => test.assertions.length > 0 && test.assertions.every(({ key }) => (balance.get(key) ?? 0) >= 0);
}

export function compareTests(revisions: Revision[]) {
  const successors = successorsOf(revisions);
  const predecessors = new Map([...successors].map(([old, next]) => [next, old]));
  const allOf = (side: keyof Revision) => revisions.flatMap((revision) => partsOf(revision[side]));
  const [olds, news] = [allOf("before"), allOf("after")];
  const survives = survival(olds, news);
  const survivesInTests = survival(
    olds.filter((test) => test.name),
    news.filter((test) => test.name),
  );
  const lostRows = sum(news, (test) => test.rows) < sum(olds, (test) => test.rows);
  const spreadSigns = SIGNS.filter(({ pattern }) => count(pattern, news) > count(pattern, olds));
  const inherits = (suite: Suite) => suite.cases.some((test) => predecessors.has(test));

  const losses = (old: TestCase, next: TestCase | undefined) => [
    ...((next ? strength(next) : 0) < strength(old) && !survives(old) ? ["assertions removed or weakened"] : []),
    ...(next && next.rows < old.rows && lostRows ? ["table rows removed"] : []),
  ];
  const inTest = (old: TestCase): string[] => {
    const next = successors.get(old);
    if (!next) return survivesInTests(old) ? [] : [`test "${old.name}" removed`];
    const signs = SIGNS.filter(
      ({ reach, pattern }) => reach !== "run" && count(pattern, [next]) > count(pattern, [old]),
    );
    return [...signs.map(({ what }) => what), ...losses(old, next)].map((what) => `${what} in test "${old.name}"`);
  };
  const aroundTests = ({ before, after }: Revision): string[] => {
    if (!after) return [];
    const applies = {
      run: true,
      tests: before !== null || inherits(after),
      code: before !== null && strength(before.outside) > 0,
    };
    return spreadSigns
      .filter(({ reach, pattern }) => {
        const scope = (suite: Suite | null) => partsOf(suite).slice(0, reach === "run" ? undefined : 1);
        return applies[reach] && count(pattern, scope(after)) > count(pattern, scope(before));
      })
      .map(({ what }) => what);
  };

  return {
    inherits,
    weakenings: (revision: Revision): string[] => [
      ...(revision.before?.cases.flatMap(inTest) ?? []),
      ...(revision.before ? losses(revision.before.outside, revision.after?.outside) : []),
      ...aroundTests(revision),
    ],
    addsTests({ before, after }: Revision): boolean {
      const size = (test: TestCase | undefined) => (test ? test.assertions.length + test.rows : -1);
      if (after?.cases.length === 0) return size(after.outside) > size(before?.outside);
      return after?.cases.some((test) => size(test) > size(predecessors.get(test))) ?? false;
    },
  };
}
