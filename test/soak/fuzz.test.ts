/** Every parser that is ours, on damaged copies of real input. Each returns, or refuses with a cause and a next step. */
import { cpSync, globSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { classify, noticeIn } from "../../src/agents/failures.js";
import { resetTime } from "../../src/agents/reset-time.js";
import { adapters } from "../../src/agents/table.js";
import { checkWiki } from "../../src/api/presets/okf.js";
import { parseArguments } from "../../src/cli/arguments.js";
import { quotesGoal } from "../../src/core/claims.js";
import * as payload from "../../src/core/payload.js";
import { readLastMessage } from "../../src/engine/signals/job-receipt.js";
import { readCheckup, readReceipt, readSignal } from "../../src/engine/signals/receipt.js";
import { AutoloopError } from "../../src/host/errors.js";
import { cronFault } from "../../src/hub/cron.js";
import { parseRules } from "../../src/hub/rules/file.js";
import { readChains } from "../../src/workflows/chains-file.js";
import { readMemoryLines } from "../../src/workflows/memory-file.js";
import { judgeEdit } from "../../src/workflows/plan/edits.js";
import { readPlan, setMarks } from "../../src/workflows/plan/read.js";
import { requirePreset } from "../../src/workflows/preset/find.js";
import { inspectPreset } from "../../src/workflows/preset/inspect.js";
import { readToml } from "../../src/workflows/preset/toml.js";
import { withKey } from "../../src/workflows/toml-edit.js";
import { usefulPart } from "../../src/workspace/checks/useful-part.js";
import { classifyEdits } from "../../src/workspace/tests/edits.js";
import { readJUnit, testResultsReader } from "../../src/workspace/tests/results.js";
import { exitOf, launchOf } from "../agents/support.js";
import { CHECKOUT, receipt } from "../support/project.js";
import { picker } from "../support/random.js";
import { SEED, sized } from "./size.js";

const NOW = Date.UTC(2027, 0, 2);
/** Of processor time, on a few kilobytes. Only the long form looks. */
const RUNAWAY_MICROSECONDS = 1e6;
const scratch = mkdtempSync(join(tmpdir(), "autoloop-fuzz-"));
const WHERE = { dir: scratch, root: scratch, env: { HOME: scratch } };
afterAll(() => rmSync(scratch, { recursive: true }));

type Sample = { name: string; text: string; folder?: string };

const files = (pattern: string): Sample[] =>
  globSync(pattern, { cwd: CHECKOUT })
    .toSorted()
    .map((path) => join(CHECKOUT, path))
    .map((file) => ({ name: basename(file), folder: dirname(file), text: readFileSync(file, "utf8").slice(0, 6_000) }));

const texts = (...all: string[]): Sample[] => all.map((text) => ({ name: "", text }));

const named = (samples: Record<string, string>) => Object.entries(samples).map(([name, text]) => ({ name, text }));

const ASK = { title: "Ship it?", text: "It is ready.", options: ["Yes", "No"], recommend: 0, deadline: "2h" };
const MESSAGES = texts(
  `Done.\n${receipt({ emit: [{ topic: "review.passed", payload: 'Required by: "the old tests"' }], ask: [ASK] })}`,
  `NOTHING\n${receipt({ later: [{ key: "k", after: "5m", about: "x" }], notice: [{ title: "t" }], resolve: [1] })}`,
  '{"type":"emit","topic":"a.b","payload":"tests=4 passed coverage=85% steps=a,b"}',
  '1. one\n2. two\n<promise>LOOP_COMPLETE</promise> took 1,234.5ms\n```json\n{"verdict":"exit","confidence":0.9}\n```',
);

const PARSERS: Record<string, [Sample[], (text: string, sample: Sample) => unknown]> = {
  plans: [
    files("test/fixtures/plans/*"),
    (text, { name, text: before }) => {
      judgeEdit(before, text, name, "");
      const { items } = readPlan(text, name);
      const ticked = setMarks(text, name, Object.fromEntries(items.map(({ key }) => [key, "done"])));
      expect(readPlan(ticked, name).items.map(({ key }) => key)).toEqual(items.map(({ key }) => key));
    },
  ],
  rules: [
    texts(/```json\n(.*?)```/s.exec(readFileSync(join(CHECKOUT, "docs/rules.md"), "utf8"))[1]),
    (text) => parseRules(text, join(scratch, "rules.json"), { HOME: scratch }),
  ],
  cron: [texts("*/5 9-17 * JAN,mar mon-fri", "0 0 29 2 *", "@daily"), cronFault],
  chains: [
    texts(
      '[budget]\nmax_depth = 3\n[[chain]]\nname = "c"\nsteps = ["a"]\n[[chain]]\nname = "d"\n[[chain.step]]\npreset = "b"\nbackend.model = "m"\n',
    ),
    (text) => {
      writeFileSync(join(scratch, "chains.toml"), text);
      return readChains(WHERE, () => {});
    },
  ],
  presets: [
    files("presets/auto{fix,code,research,review}/*.toml"),
    (text, { name, folder }) => {
      const path = join(scratch, "preset");
      cpSync(folder, path, { recursive: true });
      writeFileSync(join(path, name), text);
      return inspectPreset(requirePreset(path, WHERE, "local"), WHERE);
    },
  ],
  "edits of TOML": [
    files("presets/*/*.toml"),
    (text) => readToml("a.toml", "", text) && withKey(text, "event_loop.max_iterations", 5),
  ],
  receipts: [
    MESSAGES,
    (text) => [
      readReceipt(text),
      readSignal(text),
      readCheckup(text),
      readLastMessage(text, { prompt: "", eventTexts: [] }),
    ],
  ],
  payloads: [
    MESSAGES,
    (text) => [
      ...Object.values(payload).map((read) => read(text, "LOOP_COMPLETE")),
      quotesGoal({ findings: text }, "Remove the old tests"),
    ],
  ],
  "agents' streams": [
    files("test/fixtures/streams/*.jsonl"),
    (text) =>
      Object.entries(adapters).map(([name, adapter]) => {
        const reader = adapter.reader(launchOf(name));
        for (const line of text.split("\n")) reader.line(line);
        return reader.finish(exitOf({ code: text.length % 2, stdout: text, stderr: text }));
      }),
  ],
  "notices of limits": [
    texts(
      "You've hit your weekly limit · resets Jan 5, 9:57pm (Europe/Berlin)",
      "You’ve hit your usage limit. Try again at Jan 5th, 2027 8:57 PM. or try again in 5 days 22 hours 11 minutes.",
      "Claude AI usage limit reached|1766502000",
    ),
    (text) => {
      expect(resetTime(text, NOW)).not.toBeNaN();
      return [classify(text, NOW), noticeIn(text, NOW)];
    },
  ],
  "test runners' output": [
    files("test/fixtures/runners/*.txt"),
    (text) => {
      const reader = testResultsReader(["/project"]);
      for (const line of text.split("\n")) reader.line(line);
      return [reader.results(), readJUnit(text), usefulPart(text, 500)];
    },
  ],
  "tests and their configuration": [
    named({
      "a.test.js": 'describe("a", () => {\n  it.skip(`b`, () => { expect(/}/.test("{")).toBe(true); }); // c\n});\n',
      "test_a.py":
        'class TestA:\n    @pytest.mark.skip("x")\n    def test_b(self):\n        """c"""\n        assert 1\n',
      "a_test.go": 'func TestA(t *testing.T) {\n\tt.Skip("x")\n\tif a != 1 { t.Fatal(`b`) }\n}\n',
      "lib.rs": "fn a() {}\n#[cfg(test)]\nmod tests {\n  #[test]\n  fn b() { assert_eq!('}', '}'); }\n}\n",
      "package.json": '{"scripts": {"test": "npm run unit -- --grep \'a b\'", "unit": "jest"}, "jest": {"bail": 1}}',
      "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-k a"\n',
      "vite.config.ts": 'export default { test: { exclude: ["a"] } };\n',
      Makefile: "test: build\n\tnpm test\nbuild:\n\ttrue\n",
    }),
    (after, { name: path, text: before }) => classifyEdits([{ path, before, after }], ["npm test", "make test"]),
  ],
  "memory files": [
    texts(
      '{"id":"mem-1","type":"learning","text":"a","created":"2027-01-02"}\n{"type":"tombstone","target_id":"mem-1"}',
    ),
    readMemoryLines,
  ],
  "wiki pages": [
    texts("---\ntype: concept\ntitle: A\ntags: [a]\n---\n# A\n\nSee [b](/b.md#c) and [^1].\n"),
    (text) => checkWiki(["a.md", "index.md", "log.md"], () => text, []),
  ],
  "command lines": [
    texts(
      "run fix it --max-cost=5 -b claude --check true --json",
      "plan PLAN.md --parallel 4 --git-commit=false -- -x",
    ),
    (text) => parseArguments(text.split(" ")),
  ],
};

const ODD = [
  ...[
    "",
    "\0",
    "\r",
    "\r\n",
    "\n",
    "\t",
    " ",
    "\uFEFF",
    "\u2028",
    "\uD800",
    "é😀",
    "\x1b[31m",
    "\\",
    "%",
    "&#x110000;",
  ],
  ...['"', "'", "`", "```", "{", "}", "[", "]", "(", "<", ">", "#", "- [ ] ", "---\n", ":", ",", "=", "*", "&a ", "/"],
  ...["null", "true", "[]", "{}", "-1", "0", "1e999", "99999999999999999999", "__proto__", "constructor", "toString"],
  ...['{"toString": 1}', '[{"toString": 1}]', "[{ a = 1 }]", "[[]]", "2027-01-02"],
];

function damaged(text: string, others: Sample[], pick): string {
  const below = (count: number) =>
    Math.floor(((pick(...Array(256).keys()) * 256 + pick(...Array(256).keys())) / 65_536) * count);
  const at = below(text.length + 1);
  const end = at + pick(0, 1, 2, 8, 40, 400);
  const other = others[below(others.length)].text;
  const token = /"[^"\n]*"|[\w.-]+/g;
  token.lastIndex = at;
  const found = token.exec(text);
  const withToken = (value: string) =>
    found ? text.slice(0, found.index) + value + text.slice(token.lastIndex) : text;
  return pick(
    () => text.slice(0, at) + pick(...ODD) + text.slice(end),
    () => withToken(pick(...ODD)),
    () => withToken(JSON.stringify(pick(...ODD))),
    () => text.slice(0, end) + text.slice(at),
    () => text.slice(0, at) + other.substr(below(other.length), 200) + text.slice(at),
    // A run of one thing finds recursion, and patterns that backtrack.
    () =>
      text.slice(0, at) + (pick(text.slice(at, at + 3), pick(...ODD)) ?? "").repeat(pick(40, 3_000)) + text.slice(at),
    () => text.slice(0, at),
  )();
}

test.for([
  ["presets", "autoloops.toml", "review.enabled = [{ a = 1 }]\n"],
  ["tests and their configuration", "package.json", '{"scripts": {"test": {"toString": 1}}}'],
  ["tests and their configuration", "pyproject.toml", `[tool.${"a.".repeat(3_000)}b]\nc = 1\n`],
])("what once crashed a parser does not: %s, %s", ([parser, name, text]) => {
  const [samples, parse] = PARSERS[parser];
  try {
    expect(
      parse(
        text,
        samples.find((sample) => sample.name === name),
      ),
    ).toBeDefined();
  } catch (error) {
    expect(error).toBeInstanceOf(AutoloopError);
  }
});

test.for(Object.keys(PARSERS))("%s", { timeout: sized(90_000, 3_600_000) }, (name) => {
  const [samples, parse] = PARSERS[name];
  const pick = picker(SEED);
  let accepted = 0;
  const faults = new Map<string, string>();
  // The shortest input that shows each.
  const note = (fault: string, text: string) => faults.get(fault)?.length <= text.length || faults.set(fault, text);
  for (let turn = 0; turn < sized(150, 20_000); turn++) {
    const sample = samples[turn % samples.length];
    let { text } = sample;
    for (let times = pick(1, 1, 2, 4); times > 0; times--) text = damaged(text, samples, pick);
    const before = process.threadCpuUsage();
    try {
      parse(text, sample);
      accepted++;
    } catch (error) {
      if (!(error instanceof AutoloopError && error.next)) note(error.stack.split("\n", 3).join(), text);
    }
    if (process.env.SOAK && process.threadCpuUsage(before).user > RUNAWAY_MICROSECONDS) note("It ran away.", text);
  }
  expect(Object.fromEntries(faults)).toEqual({});
  // Input that is always refused would never reach most of the parser.
  expect(accepted).toBeGreaterThan(5);
});
