/** Each file that people edit, in the forms that editors save it in, and past its limits. */
import { execFileSync } from "node:child_process";
import { readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { secretsAround } from "../../src/host/secrets.js";
import { test } from "../support/project.js";

const HOME = "../home/.autoloop";
const CHAT = ["chat", "-t", "What is it?"];
const RULE = { name: "café", when: { types: ["a"] }, to: "codex", cwd: "/", prompt: "Go." };
const BESIDE = {
  "plan.md": "- [ ] a",
  "mine.toml":
    '[[role]]\nid = "a"\nemits = ["task.complete"]\nprompt_file = "role.md"\n[handoff]\n"loop.start" = ["a"]',
  [`${HOME}/rules.json`]: '{"rules": []}',
};

type Reader = { path: string; args: string[]; mostMb: number; text: string; shows?: RegExp };

/** With each `text`, the command prints "café", unless `shows` says otherwise. */
const READERS = {
  settings: { path: "autoloops.toml", args: ["config", "show"], mostMb: 1, text: '[backend]\ncommand = "café"\n' },
  role: { path: "role.md", args: ["inspect", "topology", "./mine.toml", "--json"], mostMb: 1, text: "Say\ncafé\n" },
  chains: {
    ...{ path: "chains.toml", args: ["chain", "list"], mostMb: 1 },
    text: '[[chain]]\nname = "café"\nsteps = ["autofix"]\n',
  },
  rules: { path: `${HOME}/rules.json`, args: ["rules", "explain"], mostMb: 1, text: JSON.stringify({ rules: [RULE] }) },
  config: { path: `${HOME}/config.json`, args: ["check"], mostMb: 1, text: '{\n"café": 1\n}\n' },
  models: { path: `${HOME}/models.yaml`, args: CHAT, mostMb: 1, text: "models:\n  a/café:\n    timeout: soon\n" },
  builtin: { path: `${HOME}/config`, args: CHAT, mostMb: 1, text: "# café\nTUI_THEME=x\n", shows: /2: TUI_THEME must/ },
  loopy: { path: "../home/.loopy/config.yml", args: ["plan", "plan.md", "--dry-run"], mostMb: 1, text: "café: 1\n" },
  goal: { path: "g.md", args: ["run", "@g.md", "-b", "cat", "--dry-run", "--json"], mostMb: 16, text: "Fix\ncafé\n" },
  hints: { path: ".loopy/hints.md", args: ["hint", "--pop", "--json"], mostMb: 16, text: "- one\n- café\n" },
  memory: {
    ...{ path: ".autoloop/memory.jsonl", args: ["memory", "list"], mostMb: 32 },
    text: '{"type": "learning", "text": "café"}\n',
  },
} satisfies Record<string, Reader>;

const utf16 = (text: string) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le");
const lines = (count: number, line: (at: number) => string) => Array.from({ length: count }, (_, at) => line(at));

function place(create, { path, args }: Reader, content: string | Buffer) {
  // Nothing listens there, and each fault is found before a request is made.
  const models = "models:\n  openai/m:\n    api_key: k\n    api_base: http://127.0.0.1:1\n";
  const project = create({ git: "none", files: { ...BESIDE, [`${HOME}/models.yaml`]: models, [path]: content } });
  async function said() {
    const { stdout, stderr } = await project.start(args, { env: { NODE_OPTIONS: "--max-old-space-size=256" } }).done;
    return stdout + stderr;
  }
  return { project, file: join(project.dir, path), said };
}

describe.for<[string, Reader]>(Object.entries(READERS))("%s", ([, reader]) => {
  test("is read as Windows saves it, and refused in a code page", async ({ create }) => {
    expect(await place(create, reader, utf16(reader.text)).said()).toMatch(reader.shows ?? /café/);
    const { file, said } = place(create, reader, Buffer.from(reader.text, "latin1"));
    expect(await said()).toMatch(/, line \d: this is not UTF-8 text. Save it as UTF-8/);
    expect(readFileSync(file, "latin1")).toBe(reader.text);
  });

  test("is refused past its size, and left as it is", async ({ create }) => {
    const { file, said } = place(create, reader, reader.text);
    const size = reader.mostMb * 2 ** 20 + 1;
    truncateSync(file, size);
    expect(await said()).toContain(`is over ${reader.mostMb} MB`);
    expect(statSync(file).size).toBe(size);
  });
});

test.for(["config", "builtin", "hints"])("a pipe in place of %s is not waited on", async (name, { create }) => {
  const { file, said } = place(create, READERS[name], "");
  execFileSync("sh", ["-c", 'rm "$0" && mkfifo "$0"', file]);
  expect(await said()).toContain("is not a file");
});

test("init does not wait on a pipe in place of .gitignore", async ({ create }) => {
  const project = create({ git: "none" });
  execFileSync("mkfifo", [join(project.dir, ".gitignore")]);
  expect(await project.cli("init")).toMatchObject({ code: 1, stderr: expect.stringContaining("is not a file") });
});

const ALIASES = ["a0: &a0 [x]", ...lines(20, (at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}, *a${at}]`)].join("\n");
const nested = (levels: number) => "[".repeat(levels) + "]".repeat(levels);

test.for<[string, keyof typeof READERS, string, RegExp]>([
  ["aliases that multiply", "loopy", `${ALIASES}\ntest_command: *a20`, /more than 1,000,000 values.*alias/],
  ["a few aliases", "loopy", "defaults:\n  agent_command: &a cat\n  test_command: *a", /^[^\n]*plan.md\n1 open/],
  ["100 levels", "rules", `{"rules": [], "policy": {"a": ${nested(99)}}}`, /0 rules/],
  ["101 levels", "rules", `{"rules": [], "policy": {"a": ${nested(100)}}}`, /more than 100 levels/],
  ["deep lists", "config", `{"channels": {"webhook": {"body": ${nested(200_000)}}}}`, /more than 100 levels/],
  ["a deep key in a list", "settings", `backend.args = [{a${".a".repeat(50_000)} = 1}]`, /more than 100 levels/],
  ["too many keys", "settings", lines(10_000, (at) => `k${at} = 1`).join("\n"), /more than 10,000 values/],
  ["a huge blank line", "settings", `${" ".repeat(900_000)}\nreview.enabled = 7`, /line 2: review.enabled cannot/],
  ["too many lines", "memory", "x\n".repeat(500_001), /not imported.*more than 500,000 lines/],
  ["too many lines", "builtin", "A=1\n".repeat(10_001), /more than 10,000 lines/],
  ["curly quotes", "settings", "[backend]\ncommand = “cat”", /line 2.*curly quotes/],
  ["curly quotes", "models", "models:\n  openai/b:\n    api_key: “k”", /a character that no key has/],
  ["a pasted space", "config", '{\n"owner":\u00A0"k"}', /:2:.*non-breaking/],
  ["a pasted fence", "chains", "```toml\n[budget]\n```", /line 1.*Remove the lines of ```/],
  ["UTF-16 with no BOM", "settings", "a\0=\x001\0", /line 1: this is not UTF-8/],
])("%s in %s", async ([, name, text, words], { create }) => {
  expect(await place(create, READERS[name], text).said()).toMatch(words);
});

test.for([
  [String.raw`/(\w+\.?)+done/`, /line 3: .* would take too long/],
  [String.raw`/task\.(x|xx)+y/`, /line 3: .* would take too long/],
  [String.raw`/(\w+\.)+done/`, /"roles"/],
] as const)("an event's pattern is refused if it would hang a run: %s", async ([pattern, words], { create }) => {
  const preset = BESIDE["mine.toml"].replace('"task.complete"', `'${pattern}'`);
  const { said } = place(create, { ...READERS.role, path: "mine.toml" }, preset);
  expect(await said()).toMatch(words);
});

test("a hint that is added to UTF-16 keeps those before it", async ({ create }) => {
  const { project, file } = place(create, READERS.hints, utf16("- café").swap16());
  await project.cli("hint", "two");
  expect(readFileSync(file, "utf8")).toMatch(/^- café\n- \S+ two\n$/);
});

test.for([
  ["UTF-16", utf16],
  ["a code page", (text: string) => Buffer.from(text, "latin1")],
] as const)("secrets that were saved in %s are known, and so are masked", ([, save], { create }) => {
  const { env } = create({ git: "none", files: { [`${HOME}/secrets.env`]: save("# café\nANY=s3cr3t-0123456789\n") } });
  expect(secretsAround(env)).toContain("s3cr3t-0123456789");
});
