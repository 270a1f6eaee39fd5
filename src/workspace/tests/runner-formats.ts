// One reader per test runner. All see every line, so each pattern is anchored and fails fast.

export type Status = "passed" | "failed" | "skipped" | "broken";
/** Many runners name a test while it runs and again in a recap; the two sightings count once. */
export type Report = (status: Status, name: string, where?: "listed" | "recapped") => void;
type Format = (report: Report) => (text: string, indent: number) => void;
type Rule = [pattern: RegExp, act: (groups: [string, string, string], indent: number) => void];

export const MAX_IDS = 100_000;

const STATUS_WORDS = {
  passed: /^(ok|x?pass(ed)?|[✓✔√])$/i,
  failed: /^(not ok|fail(ed)?|error|unexpected|[✖✕×✗]|\d+\))$/i,
};
const statusOf = (word: string): Status =>
  STATUS_WORDS.passed.test(word) ? "passed" : STATUS_WORDS.failed.test(word) ? "failed" : "skipped";
const untimed = (name: string) => name.replace(/ [([]?\d[\d.]* ?m?s[)\]]?$/, "");
const isScriptPath = (name: string) => /^\S+\.[cm]?[jt]sx?$/.test(name) && /\/|test|spec/.test(name);

/** Acts on the first rule that matches. A group that took no part in the match is "". */
function rules(...table: Rule[]): ReturnType<Format> {
  return (text, indent) => {
    for (const [pattern, act] of table) {
      const match = pattern.exec(text);
      if (match) return act([match[1] ?? "", match[2] ?? "", match[3] ?? ""], indent);
    }
  };
}

/** Tracks indented suites, and reports leaves. A suite counts only when it fails and none of its tests did. */
function outline(report: Report) {
  type Suite = { indent: number; name: string; hasTests: boolean; hasFailure: boolean };
  let open: Suite[] = [];
  const leaveTo = (indent: number) => {
    if ((open.at(-1)?.indent ?? -1) >= indent) open = open.filter((suite) => suite.indent < indent);
  };
  return {
    isInside: (indent: number) => (open[0]?.indent ?? indent) < indent,
    enter(indent: number, name: string) {
      leaveTo(indent);
      open.push({ indent, name, hasTests: false, hasFailure: false });
    },
    result(indent: number, name: string, status: Status) {
      const own = open.find((suite) => suite.indent === indent && suite.name === name);
      leaveTo(indent);
      for (const suite of open) {
        suite.hasTests = true;
        suite.hasFailure ||= status === "failed";
      }
      if (own?.hasTests && (status !== "failed" || own.hasFailure)) return;
      const isBrokenFile = status === "failed" && open.length === 0 && isScriptPath(name);
      report(isBrokenFile ? "broken" : status, [...open.map((suite) => suite.name), name].join(" > "));
    },
  };
}

const tap: Format = (report) => {
  const suites = outline(report);
  const braced = new Map<number, () => void>();
  const unescaped = (name: string) => name.replace(/\\([#\\])/g, "$1");
  let afterResult = false;
  let yamlIndent = -1;
  const read = rules(
    [/^# Subtest: (.*)/, ([name], indent) => suites.enter(indent, unescaped(name))],
    [
      /^\}$/,
      (_, indent) => {
        braced.get(indent)?.();
        braced.delete(indent);
      },
    ],
    [
      /^(ok|not ok)(?: \d+(?: -)?| -)( .*)?$/,
      ([word, rest], indent) => {
        const [title = "", directive = ""] = rest.split(/ # (?=skip|todo|time=)/i);
        const name = unescaped(title.trim()) || "unnamed test";
        const finish = () => suites.result(indent, name, /^(skip|todo)/i.test(directive) ? "skipped" : statusOf(word));
        afterResult = true;
        if (!directive.endsWith("{")) return finish();
        suites.enter(indent, name);
        braced.set(indent, finish);
      },
    ],
  );
  return (text, indent) => {
    const opensYaml = afterResult && text === "---";
    afterResult = false;
    if (opensYaml) yamlIndent = indent;
    else if (yamlIndent < 0) read(text, indent);
    else if (text === "..." && indent === yamlIndent) yamlIndent = -1;
  };
};

const nodeSpec: Format = (report) => {
  const suites = outline(report);
  let isRepeat = false;
  return rules(
    // In the closing "failing tests" section, each entry follows its location.
    [
      /^(?:✖ failing tests:$|test at .*:\d+$)/,
      () => {
        isRepeat = true;
      },
    ],
    [
      /^([▶✔✖﹣⚠]) (.*?)( \([\d.]+ms\)(?: # .*)?| # (?:SKIP|TODO))?$/,
      ([mark, name, ending], indent) => {
        if (isRepeat) isRepeat = false;
        else if (mark === "▶" && !ending) suites.enter(indent, name);
        else if (ending && (indent === 0 || suites.isInside(indent))) {
          const status = mark === "▶" ? "passed" : ending.includes("#") ? "skipped" : statusOf(mark);
          suites.result(indent, name, status);
        }
      },
    ],
  );
};

// The default reporter shows passes only in files that fail or are slow, so only the verbose one's are read.
const vitest: Format = (report) =>
  rules(
    [/^([✓×↓□]) ((?:\|[^|]+\| )?\S+\.\w+ > .*)/, ([mark, name]) => report(statusOf(mark), untimed(name))],
    [/^FAIL {2}(.*) \[ \S+ \]$/, ([file]) => report("broken", file)],
    [/^FAIL {2}(.* > .*)/, ([name]) => report("failed", name, "recapped")],
  );

const jest: Format = (report) => {
  const suites = outline((status, name) => report(status, `${file} > ${name}`));
  let file = "";
  let part: "listing" | "details" | "repeat" = "listing";
  const inFile = rules(
    [/^● Test suite failed to run$/, () => report("broken", file)],
    [
      /^● (.*)/,
      ([name], indent) => {
        part = "details";
        if (indent === 2 && name !== "Console")
          report("failed", `${file} > ${name.replaceAll(" › ", " > ")}`, "recapped");
      },
    ],
    [
      /^([✓✕√×]|○ skipped|✎ todo) (.*)/,
      ([mark, name], indent) => {
        if (part === "listing") suites.result(indent, untimed(name), statusOf(mark));
      },
    ],
    [/^(.*)/, ([name], indent) => part === "listing" && indent > 0 && suites.enter(indent, name)],
  );
  const read = rules(
    [
      /^(?:PASS|FAIL) +(?:\S+ +)?(\S+\.[cm]?[jt]sx?)(?: \(.*\))?$/,
      ([path]) => {
        if (part !== "repeat") [file, part] = [path, "listing"];
      },
    ],
    [
      /^Summary of all failing tests$/,
      () => {
        [file, part] = ["", "repeat"];
      },
    ],
    [
      /^Test Suites: /,
      () => {
        [file, part] = ["", "listing"];
      },
    ],
  );
  return (text, indent) => {
    read(text, indent);
    if (file) inFile(text, indent);
  };
};

// Mocha's lines look like ordinary lists, so they are believed only as far as its closing counts confirm them.
const mocha: Format = (report) => {
  const candidates: Record<Status, string[]> = { passed: [], failed: [], skipped: [], broken: [] };
  const suites = outline((status, name) => {
    if (candidates[status].push(name) > MAX_IDS) candidates[status].splice(0, MAX_IDS / 2);
  });
  const counted = { passing: "passed", pending: "skipped", failing: "failed" } as const;
  const read = rules(
    [
      /^(\d+) (passing|pending|failing)(?: \(\w+\))?$/,
      ([count, word]) => {
        const status = counted[word as keyof typeof counted];
        const names = candidates[status].splice(0);
        for (const name of names.slice(Math.max(0, names.length - Number(count)))) report(status, name);
      },
    ],
    [/^([✔✓-]|\d+\)) (.*)/, ([mark, name], indent) => suites.result(indent, untimed(name), statusOf(mark))],
    [/^(.*)/, ([name], indent) => suites.enter(indent, name)],
  );
  return (text, indent) => {
    if (indent >= 2) read(text, indent);
    else if (text.startsWith("Exception during run:")) report("broken", "mocha");
  };
};

const bun: Format = (report) => {
  let file = "";
  return rules(
    [
      /^(?:::group::)?(\S+\.[cm]?[jt]sx?):$/,
      ([path]) => {
        file = path;
      },
    ],
    [
      /^\d+ tests? (?:failed|skipped|todo):$/,
      () => {
        file = "";
      },
    ],
    [/^# Unhandled error between tests$/, () => file && report("broken", file)],
    [/^\((pass|fail|skip|todo)\) (.*)/, ([word, name]) => file && report(statusOf(word), `${file} > ${untimed(name)}`)],
  );
};

const pytest: Format = (report) => {
  let isVerbose = false;
  const listed = (word: string, id: string) => {
    isVerbose = true;
    report(statusOf(word), id);
  };
  return rules(
    [/^\[gw\d+\] \[[ \d]+%\] ([A-Z]+) (\S+::.*)/, ([word, id]) => listed(word, id)],
    [/^([^\s:]+\.py::.*?) (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b/, ([id, word]) => listed(word, id)],
    [
      /^(PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS) ([^\s:]+::[^\s[]+(?:\[.*?\](?= - |$))?)/,
      ([word, id]) => report(statusOf(word), id, "recapped"),
    ],
    [/^ERROR (\S+\.py)(?: - |$)/, ([file]) => report("broken", file)],
    [/^ImportError while loading conftest '(.*)'/, ([file]) => report("broken", file)],
    // The recap names a skip by its line, which moves, so the id is its file and reason.
    [
      /^SKIPPED \[(\d{1,4})\] ([^\s:]+)(?::\d+)?: (.*)/,
      ([count, file, reason]) => {
        for (let left = isVerbose ? 0 : Number(count); left > 0; left--) report("skipped", `${file}: ${reason}`);
      },
    ],
  );
};

const unittest: Format = (report) => {
  let running = "";
  const idOf = (method: string, owner: string) => (owner.endsWith(`.${method}`) ? owner : `${owner}.${method}`);
  const finish = (word: string, id: string, where: "listed" | "recapped") => {
    const module = /^unittest\.loader\._FailedTest\.(.*)/.exec(id)?.[1];
    report(module ? "broken" : statusOf(word), module ?? id, where);
  };
  return (text, indent) => {
    const match = indent === 0 ? /^(?:(FAIL|ERROR): )?(\w+) \((\w+\.[\w.]+)\)/.exec(text) : null;
    const [, recapWord, method = "", owner = ""] = match ?? [];
    if (recapWord) finish(recapWord, idOf(method, owner), "recapped");
    if (match) running = recapWord ? "" : idOf(method, owner);
    // A docstring or the test's own output pushes the verdict onto a later line.
    const word = running && /(?:^| \.\.\. )(ok$|FAIL$|ERROR$|skipped|expected|unexpected)/.exec(text)?.[1];
    if (!word) return;
    finish(word, running, "listed");
    running = "";
  };
};

// Ids leave out the test binary: cargo names it on stderr, whose order against stdout is not certain.
const cargo: Format = (report) =>
  rules(
    [
      /^test (.*) \.\.\. (ok|FAILED|ignored)\b/,
      ([name, word]) => report(statusOf(word), name.replace(/ \(line \d+\)| - should panic/g, "")),
    ],
    [/^error: could not compile `([^`]+)`/, ([crate]) => report("broken", crate)],
  );

const go: Format = (report) => {
  const tests = new Map<string, Status>();
  const finishPackage = (word: string, name: string) => {
    const explained = new Set<string>();
    for (const [test, status] of tests) {
      for (let end = test.indexOf("/"); end >= 0; end = test.indexOf("/", end + 1)) {
        const parent = test.slice(0, end);
        if (status === "failed" || tests.get(parent) !== "failed") explained.add(parent);
      }
    }
    for (const [test, status] of tests) if (!explained.has(test)) report(status, `${name} > ${test}`);
    if (word === "FAIL" && ![...tests.values()].includes("failed")) report("broken", name);
    tests.clear();
  };
  return rules(
    [/^--- (PASS|FAIL|SKIP): (\S+) \(/, ([word, name]) => tests.size < MAX_IDS && tests.set(name, statusOf(word))],
    [/^(ok|FAIL) *\t(\S+)/, ([word, name]) => finishPackage(word, name)],
  );
};

export const FORMATS: Format[] = [tap, nodeSpec, vitest, jest, mocha, bun, pytest, unittest, cargo, go];

const XML_TOKEN =
  /<!\[CDATA\[.*?(?:\]\]>|$)|<!--.*?(?:-->|$)|<(\/?testcase|failure|error|skipped)\b((?:"[^"<]*"|'[^'<]*'|[^"'<>])*)>/gs;
const XML_ENTITIES: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };

export function junitCases(xml: string, report: Report): void {
  let test: { name: string; owner: string; status: Status } | undefined;
  for (const [, tag, attributes = ""] of xml.matchAll(XML_TOKEN)) {
    const attribute = (key: string) => xmlText(new RegExp(`\\s${key}=(["'])(.*?)\\1`, "s").exec(attributes)?.[2] ?? "");
    if (tag === "testcase") test = { name: attribute("name"), owner: attribute("classname"), status: "passed" };
    if (!test) continue;
    if (tag === "skipped") test.status = "skipped";
    if ((tag === "failure" || tag === "error") && test.status === "passed") {
      test.status = isScriptPath(test.name) || attribute("message") === "collection failure" ? "broken" : "failed";
    }
    if (tag === "/testcase" || (tag === "testcase" && attributes.endsWith("/"))) {
      report(test.status, test.owner && test.status !== "broken" ? `${test.owner} > ${test.name}` : test.name);
      test = undefined;
    }
  }
}

function xmlText(text: string): string {
  return text.replace(/&(?:#(\d{1,6}|x[\da-fA-F]{1,5})|(lt|gt|amp|quot|apos));/g, (_, code, name) =>
    code ? String.fromCodePoint(Number(`0${code}`)) : (XML_ENTITIES[name] ?? ""),
  );
}
