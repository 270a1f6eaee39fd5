import { existsSync, globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readIncoming } from "../../src/core/incoming.js";
import { BrokenRules, parseRules } from "../../src/hub/rules/file.js";
import { isTrusted, rulesFor } from "../../src/hub/rules/matching.js";
import { isScript } from "../../src/hub/rules/rules.js";
import { RULES_SCHEMA, rulesFile } from "../../src/hub/rules/schema.js";
import { CHECKOUT } from "../support/project.js";

const RULE = { name: "a", when: { types: ["*"] }, to: "codex", cwd: "~/app", prompt: "Do it." };
const parse = (text: string) => parseRules(text, "rules.json", { HOME: "/home/me" });
const read = (rule: object = {}, top: object = {}) => parse(JSON.stringify({ rules: [{ ...RULE, ...rule }], ...top }));

function faultsOf(attempt: () => unknown) {
  try {
    attempt();
    return [];
  } catch (error) {
    if (error instanceof BrokenRules) return error.faults;
    throw error;
  }
}

const EVERYTHING = {
  ...{ $schema: "x", timezone: "Asia/Tokyo", askFirst: ["deploy"], defaultChannels: ["chat"] },
  budget: { job: 5, day: null, jobsPerDay: 9 },
  sources: { hub: { name: "Hub", adapter: "github", trusted: ["me"] } },
  channels: { chat: { name: "Chat", answerers: ["me"], links: true } },
  agents: {
    poll: { name: "Poll", worker: "mac-mini", use: "command", command: ["{cwd}/poll"], timeout: 3, maxActive: 1 },
    big: { name: "Big", use: "claude", program: "~/bin/claude", model: "m", effort: "high", access: "full" },
  },
  rules: [
    {
      ...{
        ...RULE,
        to: "big",
        title: "修-{id}",
        parallel: 2,
        resume: true,
        tell: "never",
        channels: ["chat"],
        tags: ["x"],
      },
      when: { source: "hub", types: ["issues.*"], filter: { labels: ["bug"], subject: "me/*" } },
      ...{
        debounce: "1m 30s",
        budget: { day: 2.5 },
        retry: { tries: 2, firstPause: "2h" },
        approve: { deadline: "45d" },
      },
      ...{ chain: ["a", "b"], check: "npm test", review: "each", protect: "ci/**", automerge: true },
      onVerified: { type: "fixed" },
    },
    {
      name: "b",
      when: { cron: "0 9 * * *" },
      to: "poll",
      cwd: "/srv",
      emits: { source: "hub", types: ["*"] },
      retry: 1,
    },
  ],
  elsewhere: [{ name: "c", source: "hub", to: "pi", cron: "0 6 * * 0", where: "CI", cwd: "~/c", skill: "s" }],
};

test("the short form is spelled out, with the default caps marked as such", () => {
  const { rules, warnings } = read();
  expect(warnings).toEqual([]);
  expect(rules).toMatchObject({
    sources: { local: { adapter: null, trusted: null } },
    agents: { codex: { use: "codex", worker: null, access: "edit", timeoutMs: 180 * 60_000 } },
    budget: { dayUsd: 50, dayJobs: 200, isDefault: { dayUsd: true, dayJobs: true } },
  });
  expect(rules.rules[0]).toMatchObject({
    ...{ when: { source: "local" }, cwd: "/home/me/app", group: "a", parallel: null, work: null, approve: null },
    budget: { jobUsd: 20, dayUsd: null, isDefault: { jobUsd: true } },
    retry: { tries: 10, firstPauseMs: 300_000, longestPauseMs: 3_600_000 },
  });
  expect(read({ when: { source: "github", types: ["*"] } }).rules.sources.github.adapter).toBe("github");
});

test("every addition is read", () => {
  const { rules, agents, budget, elsewhere } = parse(JSON.stringify(EVERYTHING)).rules;
  expect(budget).toEqual({ dayUsd: null, dayJobs: 9, isDefault: { dayUsd: false, dayJobs: false } });
  expect(rules[0]).toMatchObject({
    ...{ when: { filter: { subject: ["me/*"] } }, debounceMs: 90_000, approve: { deadlineMs: 45 * 86_400_000 } },
    budget: { jobUsd: 5, dayUsd: 2.5, isDefault: { jobUsd: false } },
    retry: { tries: 2, firstPauseMs: 7_200_000, longestPauseMs: 7_200_000 },
    work: { chain: "a,b", check: ["npm test"], protect: ["ci/**"], worktree: true, onVerified: { source: "local" } },
  });
  expect(rules[1]).toMatchObject({ when: { timezone: "Asia/Tokyo" }, retry: { tries: 1 }, work: null });
  expect([agents.big.program, elsewhere[0].cwd, agents.pi.use]).toEqual(["/home/me/bin/claude", "/home/me/c", "pi"]);
  expect([agents.poll, agents.big, { ...agents.poll, command: ["x", "-p={prompt}"] }].map(isScript)).toEqual([
    true,
    false,
    false,
  ]);
  expect(read({ priority: 1 }, { policy: {} }).warnings).toEqual([
    expect.stringMatching(/policy, rules\[0]\.priority/),
  ]);
});

test.for([
  [{ Max_Active: 1 }, {}, "rules[0].Max_Active", /Did you mean maxActive/],
  [{ constructor: 1 }, {}, "rules[0].constructor", /not a known field/],
  [{ to: "constructor" }, { agents: {} }, "rules[0].to", /not in "agents"/],
  [{ cwd: "~" }, {}, "rules[0].cwd", /starts with/],
  [{ prompt: " " }, {}, "rules[0].prompt", /some text/],
  [{ prompt: undefined }, {}, "rules[0]", /"prompt" or "skill"/],
  [{ title: "/two words" }, {}, "rules[0].title", /one word/],
  [{ debounce: 30 }, {}, "rules[0].debounce", /with its unit/],
  [{ budget: { day: 0 } }, {}, "rules[0].budget.day", /above 0/],
  [{ when: { cron: "* * * * *", types: ["*"] } }, {}, "rules[0].when", /never both/],
  [{ when: { source: "local" } }, {}, "rules[0].when", /needs "types"/],
  [{ when: { types: ["a*"] } }, {}, "rules[0].when.types[0]", /prefix/],
  [{ when: { types: ["*"], timezone: "UTC" } }, {}, "rules[0].when.timezone", /without "cron"/],
  [
    { when: { source: "shp", types: ["*"] } },
    { sources: { shop: { name: "S" } } },
    "rules[0].when.source",
    /mean shop/,
  ],
  [{ emits: { source: "schedule", types: ["*"] } }, {}, "rules[0].emits.source", /the clock's/],
  [{ channels: ["slack"] }, {}, "rules[0].channels[0]", /not in "channels"/],
  [{ preset: "a", plan: "b" }, {}, "rules[0].plan", /cannot go with "preset"/],
  [{ protect: "x" }, {}, "rules[0].protect", /needs work/],
  [{ automerge: true, worktree: false }, {}, "rules[0].automerge", /needs a worktree/],
  [{}, { timezone: "Mars/Olympus" }, "timezone", /not a time zone/],
  [{}, { sources: { schedule: { name: "S" } } }, "sources.schedule", /the clock's/],
  [{}, { agents: { x: { name: "X", use: "command" } } }, "agents.x", /needs "command"/],
  [{}, { rules: [RULE, RULE] }, "rules[1].name", /is taken/],
  [{}, { rules: [RULE, { ...RULE, name: "b", group: "a", parallel: 1 }] }, "rules[1].parallel", /same group/],
  [{}, { elsewhere: [{ ...EVERYTHING.elsewhere[0], cwd: undefined }] }, "elsewhere[0]", /needs "cwd"/],
] as const)("one fault is one complaint: %j %j", ([rule, top, path, words]) => {
  expect(faultsOf(() => read(rule, top))).toMatchObject([{ path, message: expect.stringMatching(words) }]);
});

test.for([
  ['{\n  "rules": [],\n}', 3, /no comma before/],
  ['{\n  // mine\n  "rules": []\n}', 2, /no comments/],
  ['{\n  "rules": [\n    “a”]\n}', 3, /straight double quote/],
  ['{\n  "rules": [\n', 2, /not valid JSON/],
  [" \n", 1, /empty/],
  ["[".repeat(100_000), 1, /not valid JSON/],
] as const)("text that is not JSON is refused at its line: %#", ([text, line, words]) => {
  expect(faultsOf(() => parse(text))).toMatchObject([{ line, message: expect.stringMatching(words) }]);
});

const pathsOf = (value: unknown): string[][] =>
  Object.entries(typeof value === "object" ? (value ?? {}) : {}).flatMap(([key, inner]) => [
    [key],
    ...pathsOf(inner).map((path) => [key, ...path]),
  ]);

test("the published schema is the reader's, and they agree on files with a field changed, added or removed", async () => {
  const published = JSON.parse(readFileSync(join(CHECKOUT, "schema/rules.schema.json"), "utf8"));
  expect(published, "run: bin/autoloop rules schema > schema/rules.schema.json").toEqual(RULES_SCHEMA);
  const isValid = new Ajv({ strict: true }).compile(published);
  expect(isValid(EVERYTHING)).toBe(true);
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 1 }),
    fc.constantFrom(undefined, 0, 1, 1.5, true, "a", "5m", ["a"], {}),
  );
  const change = fc.tuple(fc.constantFrom(...pathsOf(EVERYTHING)), fc.option(fc.string()), value);
  const property = fc.property(change, ([path, otherKey, replacement]) => {
    const changed = structuredClone(EVERYTHING);
    path.slice(0, -1).reduce((part, key) => part[key], changed)[otherKey?.length === 1 ? otherKey : path.at(-1)] =
      replacement;
    const text = JSON.stringify(changed);
    const complaints = [];
    rulesFile.read(JSON.parse(text), [], (_, message) => void complaints.push(message));
    const stated = complaints.filter((message) => !/time zone|be a schedule/.test(message));
    expect(isValid(JSON.parse(text))).toBe(stated.length === 0);
    expect(faultsOf(() => parse(text)).length).toBeGreaterThanOrEqual(complaints.length);
  });
  await fc.assert(property, { seed: 3, numRuns: 1_500 });
});

const SAMPLES = join(CHECKOUT, "../shared/fixtures/rules");

describe.skipIf(!existsSync(SAMPLES))("Agent Autoloop's files in ../shared/fixtures/rules", () => {
  test("all eight pass the reader and the schema", () => {
    const texts = globSync(`${SAMPLES}/*.json`).map((file) => readFileSync(file, "utf8"));
    const isValid = new Ajv().compile(RULES_SCHEMA);
    expect(texts.map((text) => [parse(text).warnings, isValid(JSON.parse(text))])).toEqual(Array(8).fill([[], true]));
  });
});

const event = (rest: object = {}) => ({ ...readIncoming({ id: "1", type: "a.b" }), ...rest });

test("types match exactly, by prefix or all, and only from the rule's source", () => {
  const takes = (pattern: string, type: string, source = "local") =>
    rulesFor(read({ when: { types: [pattern] } }).rules, source, event({ type })).length === 1;
  expect(["a.b", "a.b.c", "a", "ab.c"].map((type) => takes("a.*", type))).toEqual([true, true, false, false]);
  expect([takes("a", "a"), takes("a", "a.b"), takes("*", "z"), takes("*", "z", "other")]).toEqual([
    true,
    false,
    true,
    false,
  ]);
});

test("a filter needs every field to match one of its patterns", async () => {
  const passes = (filter: object, rest: object) =>
    rulesFor(read({ when: { types: ["*"], filter } }).rules, "local", event(rest)).length === 1;
  const filter = { labels: ["bug", "crash*"], subject: "me/*#1" };
  expect(passes(filter, { subject: "me/app#1", fields: { labels: ["ui", "Crashes"] } })).toBe(true);
  expect(passes(filter, { subject: "me/app#12", fields: { labels: "bug" } })).toBe(false);
  expect(passes(filter, { subject: "me/app#1" })).toBe(false);
  expect(passes({ constructor: "*" }, { fields: {} })).toBe(false);
  expect(passes({ sender: "me" }, { sender: { name: "Me" } })).toBe(true);
  const letters = (...unit: string[]) => fc.string({ unit: fc.constantFrom(...unit), minLength: 1, maxLength: 6 });
  const property = fc.property(letters("a", "b", "*"), letters("a", "b"), (pattern, summary) => {
    expect(passes({ summary: pattern }, { summary })).toBe(
      new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(summary),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("F44: an unknown sender is not trusted, and a listed one is", () => {
  const trusts = (trusted: string[] | undefined, sender?: object) =>
    isTrusted(read({}, { sources: { hub: { name: "H", trusted } } }).rules, "hub", event({ sender }));
  const [member, stranger] = [
    { name: "member", isTrusted: true },
    { name: "Stranger", isTrusted: false },
  ];
  expect([member, stranger, undefined].map((sender) => trusts(undefined, sender))).toEqual([true, false, true]);
  expect([member, stranger, undefined].map((sender) => trusts(["stranger"], sender))).toEqual([false, true, false]);
  expect(trusts(["*"], stranger)).toBe(true);
});

test("an event's text arrives intact, with its length counted in code points", () => {
  const sent = { id: "😀".repeat(200), type: "a", detail: '```sh\n$(ls) "{prompt}"\n```', link: null };
  expect(readIncoming(sent)).toEqual({ ...sent, link: "", subject: "", summary: "", hops: 0 });
});

test.for([
  { id: undefined },
  { id: 7 },
  { id: "\ud800" },
  { id: "x".repeat(201) },
  { type: "Big" },
  { subject: "two words" },
  { summary: "😀".repeat(201) },
  { link: "javascript:alert(1)" },
  { hops: -1 },
  { hops: "1" },
  { cwd: "/" },
  { sender: { name: "me", isTrusted: true } },
])("an event is refused by the name of its field: %#", (wrong) => {
  expect(() => readIncoming({ id: "1", type: "a", ...wrong })).toThrow(`"${Object.keys(wrong)[0]}"`);
});
