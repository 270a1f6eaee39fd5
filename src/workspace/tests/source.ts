// Reads test cases and assertions out of source text, with patterns rather than a parser for each language.

/** Source text, and the same text at the same offsets with comments and the insides of strings blanked. */
type Source = { text: string; code: string };
type Language = {
  files: RegExp;
  /** Matches a comment (in group 1) or a string. */
  noise: RegExp;
  /** Matches the head of a test, with its decorators. The first group that matches is its name. */
  head: RegExp;
  /** The bracket that encloses a test, or "indent". */
  body: "(" | "{" | "indent";
  assertion: RegExp;
};

/** A test, or (with the name "") all that a file holds outside its tests. */
export type TestCase = Source & {
  name: string;
  /** `strength` is 0 for one that cannot fail, 1 for one that accepts nearly anything, and otherwise 2. */
  assertions: { key: string; strength: number }[];
  /** Rows of a table that drives the test. */
  rows: number;
  /** The body without its values, and without its words. A renamed test keeps at least one. */
  shapes: string[];
};

const QUOTED = String.raw`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`;
const SLASH_COMMENT = String.raw`(\/\/[^\n]*|\/\*.*?(?:\*\/|$))`;
const HASH_COMMENT = String.raw`((?<![^\s])#[^\n]*)`;
const anyOf = (...patterns: string[]) => new RegExp(patterns.join("|"), "gs");

const LANGUAGES: Language[] = [
  {
    files: /\.[cm]?[jt]sx?$/,
    noise: anyOf(SLASH_COMMENT, QUOTED, "`(?:\\\\.|[^`\\\\])*`", String.raw`\/(?<=[(,=:] ?\/)(?:\\.|[^/\\\n])+\/`),
    head: /(?<![\w.$])(?:t\.|Deno\.)?[xf]?(?:it|test|specify)(?!\.(?:describe|before|after|step))(?:\.\w+(?:\((?:[^()]|\([^()]*\))*\)|`[^`]*`)?)*\(\s*["'`]([^"'`]*)/dg,
    body: "(",
    assertion:
      /(?<![\w.$])(?:(?:assert|expect)\w*(?:\.\w+)*|t\.(?!test|skip|todo|end|log|diagnostic|mock)[\w.]+|(?:deep|strict|deepStrict)?[eE]qual|ok)\(|\.should\b|\bthrow new\b|\bprocess\.exit(?:\(|Code = )(?![0)])/g,
  },
  {
    files: /\.py$/,
    noise: anyOf(HASH_COMMENT, '""".*?"""', "'''.*?'''", QUOTED),
    head: /^(?:[ \t]*@.*\n){0,20}[ \t]*(?:async )?def (test\w*)/dgm,
    body: "indent",
    assertion: /(?<!def )\b(?:assert\w*|pytest\.(?:raises|warns|fail)|self\.fail|raise AssertionError)\b/g,
  },
  {
    files: /\.go$/,
    noise: anyOf(SLASH_COMMENT.replace("[^", "(?!go:build| \\+build)[^"), QUOTED, "`[^`]*`"),
    head: /^func ((?:Test|Example|Fuzz)(?![a-z]|Main\b)\w*)/dgm,
    body: "{",
    assertion: /\b(?:[tb]\.(?:Error|Fatal|Fail)\w*|(?:assert|require)\.?\w+|m\.Run)\(/g,
  },
  {
    files: /\.rs$/,
    noise: anyOf(SLASH_COMMENT, 'r#+".*?"#+', String.raw`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'`),
    head: /(?:#\[[^\]]*\]\s*){0,5}#\[(?:\w+::)?(?:rs)?test\b[^\]]*\]\s*(?:#\[[^\]]*\]\s*){0,20}(?:pub |async )*fn (\w+)|#\[cfg\(test\)\]\s*(mod \w+)(?=;)/dg,
    body: "{",
    assertion: /\b(?:assert\w*|panic)!|\.unwrap_err\(/g,
  },
  {
    files: /\.(java|kt|scala)$/,
    noise: anyOf(SLASH_COMMENT, '""".*?"""', QUOTED),
    head: /(?:@\w+(?:\([^)]*\))?\s+){0,5}@\w*Test\b(?:\([^)]*\))?(?:\s+@\w+(?:\([^)]*\))?)*[\w\s]*? (\w+|`[^`]*`)\(/dg,
    body: "{",
    assertion: /\b(?:assert\w*|verify|fail)\(/g,
  },
  {
    files: /\.rb$/,
    noise: anyOf(HASH_COMMENT, QUOTED),
    head: /^[ \t]*(?:def (test_\w+)|[xf]?(?:it|test|specify)[ (]["']([^"']*))/dgm,
    body: "indent",
    assertion: /\b(?:assert\w*|refute\w*|expect|must_\w+)\b/g,
  },
  {
    files: /\.(sh|bash|bats)$/,
    noise: anyOf(HASH_COMMENT, QUOTED),
    head: /^(?:@test ["']([^"']*)|(?:function )?(test_?\w+) ?\(\))/dgm,
    body: "{",
    assertion: /(?<![\w$@./-])(?:\[\[? |(?:test|grep|diff|cmp|assert\w*|fail) |exit [1-9])/g,
  },
];
const OTHER: Language = {
  files: /./,
  noise: /(?!)/g,
  head: /(?!)/dg,
  body: "{",
  assertion: /\b(?:assert|expect)\w*!?\(/gi,
};

const blank = (text: string) => " ".repeat(text.length);
const languageOf = (path: string) => LANGUAGES.find(({ files }) => files.test(path)) ?? OTHER;

function sourceOf(path: string, original: string): Source {
  const { noise } = languageOf(path);
  const unix = original.replace(/\r\n/g, " \n");
  const text = unix.replace(noise, (all, comment) => (comment ? blank(all) : all));
  const code = unix.replace(noise, (all, comment) =>
    comment ? blank(all) : all[0] + blank(all.slice(2)) + all.at(-1),
  );
  if (!path.endsWith(".py")) return { text, code };
  // With bracketed line breaks folded away, a Python statement or decorator is one line.
  let depth = 0;
  const folded = code.replace(/[([{}\])\n]/g, (char) => {
    depth = Math.max(0, depth + nesting(char));
    return char === "\n" && depth > 0 ? " " : char;
  });
  return { text, code: folded };
}

function nesting(char: string): number {
  return "([{".includes(char) ? 1 : ")]}".includes(char) ? -1 : 0;
}

/** The offset at which `stop` first holds outside brackets, or at which the enclosing bracket closes. */
function scan(code: string, from: number, stop: (offset: number) => boolean): number {
  let depth = 0;
  for (let offset = from; offset < code.length; offset++) {
    depth += nesting(code.charAt(offset));
    if (depth < 0 || (depth === 0 && stop(offset))) return offset;
  }
  return code.length;
}

const endOfBraces = (code: string, from: number) => scan(code, from, (at) => "};".includes(code.charAt(at))) + 1;

function endOfTest(code: string, head: RegExpExecArray, body: Language["body"]): number {
  if (body === "{") return endOfBraces(code, head.index);
  const headEnd = head.index + head[0].length;
  if (body === "(") return scan(code, headEnd, () => false) + 1;
  const dedent = new RegExp(`\\n[ \\t]{0,${head[0].search(/\S/)}}\\S`, "g");
  dedent.lastIndex = headEnd;
  return dedent.exec(code)?.index ?? code.length;
}

const slice = ({ text, code }: Source, from: number, to?: number) => ({
  text: text.slice(from, to),
  code: code.slice(from, to),
});
/** Layout, quotes and trailing commas are what a formatter changes. */
const unformatted = (text: string) =>
  text
    .replace(/[\s;]/g, "")
    .replace(/['`]/g, '"')
    .replace(/,(?=[)\]}])/g, "");

const TABLE_DRIVEN = /\.each\b|parametrize|\bfor\b|\.forEach\(/;
const ROW_BREAK = /[)\]}]\s*,\s*[([{]/g;

/** A file's tests, and what lies outside them. A file that no runner collects has only the latter. */
export function readTests(
  path: string,
  content: string,
  isCollected: boolean,
): { cases: TestCase[]; outside: TestCase } {
  const language = languageOf(path);
  const source = sourceOf(path, content);
  const isTableDriven = TABLE_DRIVEN.test(source.code);
  const describe = (name: string, part: Source, body = ""): TestCase => {
    const spans = assertionSpans(part.code, language);
    const rowBreaks = isTableDriven ? [...part.code.matchAll(ROW_BREAK)] : [];
    return {
      ...part,
      name,
      assertions: spans.map(([from, to]) => assertionOf(slice(part, from, to))),
      rows: rowBreaks.filter(({ index }) => !spans.some(([from, to]) => from <= index && index < to)).length,
      shapes: [unformatted(body).replace(LITERAL, "0"), unformatted(body).replace(/("[^"]*")|[a-z_]\w*/gi, "$1")],
    };
  };
  const cases: TestCase[] = [];
  const outside = { text: "", code: "" };
  let covered = 0;
  const keepOutside = (to?: number) => {
    outside.text += source.text.slice(covered, to);
    outside.code += source.code.slice(covered, to);
  };
  for (const head of isCollected ? source.code.matchAll(language.head) : []) {
    const [nameStart, nameEnd] = head.indices?.slice(1).find(Boolean) ?? [0, 0];
    const end = endOfTest(source.code, head, language.body);
    const name = source.text.slice(nameStart, nameEnd).replaceAll("\\", "") || "unnamed";
    cases.push(describe(name, slice(source, head.index, end), source.text.slice(nameEnd, end)));
    keepOutside(head.index);
    covered = Math.max(covered, end);
  }
  keepOutside();
  return { cases, outside: describe("", outside) };
}

function assertionSpans(code: string, { assertion }: Language): [number, number][] {
  const continues = /\s*\./y;
  const endsStatement = (offset: number) => {
    continues.lastIndex = offset;
    return code[offset] === ";" || (code[offset] === "\n" && !continues.test(code));
  };
  const spans: [number, number][] = [];
  for (const { index } of code.matchAll(assertion)) {
    if (index >= (spans.at(-1)?.[1] ?? 0)) spans.push([index, scan(code, index, endsStatement)]);
  }
  return spans;
}

const LITERAL = /"[^"]*"|\b(?:\d[\d.]*|true|false|null|nil|none|undefined)\b/gi;
const FAILS_WHEN_REACHED =
  /^(?:t\.(?:Error|Fatal)|throw|raise|panic|process|exit|m\.Run|\[|test|grep|diff|cmp|[\w.]*fail|assert!?\(?false)/i;
// A project's own helper, as in `expectSum(1, 1)`, can well fail on literals alone.
const STANDARD_CALL = String.raw`^(?:assert|expect|require|t|ok)?(?:\.\w+|_?(?:\w*equals?|eq|true|that))?!?\(`;
const ONLY_LITERALS = new RegExp(String.raw`${STANDARD_CALL}(?:t,)?(?:[^a-z_]|\.\w+\b)*$`, "i");
const AGAINST_ITSELF = new RegExp(String.raw`${STANDARD_CALL}(?:t,)?(.{1,200}?)(?:,|===?|\)\.to\w+\()\1\)$`, "i");
const NO_MATCHER = /^expect\((?!.*\)\.)/;
const ALWAYS_TRUE = /(?:\bor|\|\|)\s+(?:true|1)\b/i;
const LOOSE_MATCHER =
  /\.toBe(?:Defined|Truthy)\(|\.anything\(|\.not\.toBe(?:Null|Undefined)\(|is not None|NotN(?:one|ull|il)\(/;
const BARE_TRUTH = /^(?:assert(?:\.ok|True|!)?|t\.ok)[ (](?!.*(?:[=<>]| in | is ))/s;

function assertionOf({ text, code }: Source): TestCase["assertions"][number] {
  const asCall = (statement: string) => unformatted(statement.replace(/^assert (.*)/s, "assert($1)"));
  const key = asCall(text);
  if (FAILS_WHEN_REACHED.test(key)) return { key, strength: 2 };
  const valueless = asCall(code.replace(/['`]/g, '"').replace(LITERAL, "0"));
  const cannotFail =
    ONLY_LITERALS.test(valueless) || AGAINST_ITSELF.test(key) || NO_MATCHER.test(key) || ALWAYS_TRUE.test(code);
  return { key, strength: cannotFail ? 0 : LOOSE_MATCHER.test(code) || BARE_TRUTH.test(code) ? 1 : 2 };
}

/** The `test: { … }` settings of a Vite config, without layout. */
export function viteTestSettings(content: string): string {
  const { text, code } = sourceOf("vite.config.js", content);
  const start = code.search(/\btest\s*:/);
  return start < 0
    ? ""
    : unformatted(
        text.slice(
          start,
          scan(code, start, (offset) => code[offset] === ","),
        ),
      );
}

/** Parts a Rust file into its inline test modules and the rest. */
export function splitRust(content: string): { product: string; tests: string } {
  const { code } = sourceOf("lib.rs", content);
  const parts = { product: "", tests: "" };
  let covered = 0;
  for (const { index } of code.matchAll(
    /(?:#\[[^\]]*\]\s*){0,5}#\[cfg\((?:all\()?test\b.*?\]\s*(?:#\[[^\]]*\]\s*){0,5}(?:pub\S* )?mod /g,
  )) {
    if (index < covered) continue;
    parts.product += content.slice(covered, index);
    covered = endOfBraces(code, index);
    parts.tests += `${content.slice(index, covered)}\n`;
  }
  parts.product += content.slice(covered);
  return parts;
}
