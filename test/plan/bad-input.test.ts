import { expect, test } from "vitest";
import { LARGEST_PLAN_BYTES, MOST_PLAN_ITEMS, outline, readPlan } from "../../src/workflows/plan/read.js";
import { many, read, refusal, titles } from "./support.js";

const waves = (json: string) => `- [ ] 1. a\n## Task Dependency Graph\n\`\`\`json\n${json}\n\`\`\``;
const utf16 = Buffer.from("\uFEFF- [ ] a", "utf16le").toString("utf8");

test.each([
  ["an empty file", "p.md", "", "plan_empty", /No work.*- \[ \]/],
  ["prose alone", "p.md", "# Plan\n- do it\n```\n- [ ] a\n```", "plan_empty", /Expected checkboxes/],
  ["conditions alone", "p.md", "## Success Criteria\n- [ ] fast", "plan_empty", /all conditions/],
  ["no stories", "p.json", '{"userStories": []}', "plan_empty", /"userStories" or "tasks"/],
  ["empty YAML", "p.yaml", "# nothing", "plan_empty", /"tasks"/],
  ["a cycle", "p.md", "- [ ] a\n- [ ] b (depends on 3)\n- [ ] c (depends on 2)", "plan_cycle", /: 2 \("b.*, 3 \("c/],
  ["waiting for oneself", "p.json", '[{"id":"A","title":"a","dependsOn":["A"]}]', "plan_cycle", /A .* itself/],
  ["an unknown id", "p.md", "- [ ] T001 a\n- [ ] T002 b (depends on T009)", "plan_unknown_id", /T002 .* T009/],
  ["an unknown id in a wave", "p.md", waves('{"waves":[{"tasks":["4"]}]}'), "plan_unknown_id", /line 3.* 4,/],
  ["a shared id", "p.md", "- [ ] T1 a\n- [ ] T1 b\n- [ ] c (depends on T1)", "plan_duplicate_id", /"a".*"b"/],
  ["bad JSON", "p.json", '{\n"tasks": [\n{"title": oops}]}', "plan_unreadable", /p.json, line 3/],
  ["cut-off JSON", "p.json", '{\n"tasks": [', "plan_unreadable", /line 2/],
  ["bad waves", "p.md", waves('{"waves":\n[oops]}'), "plan_unreadable", /line 5/],
  ["bad YAML", "p.yaml", "tasks:\n  - title: a\n   completed: no", "plan_unreadable", /line 3/],
  ["two YAML documents", "p.yaml", "- title: a\n---\n- title: b", "plan_unreadable", /several/],
  ["bad front matter", "p.md", "---\na: 1\nb: c: d\n---\n- [ ] a", "plan_unreadable", /line 3: the front matter/],
  ["open front matter", "p.md", "---\na: 1\n- [ ] a", "plan_unreadable", /never closed/],
  ["an open fence", "p.md", "- [x] a\n\n```\n- [ ] b\n", "plan_unreadable", /line 3: this code fence/],
  ["an open comment", "p.md", "- [x] a\n\n<!--\n- [ ] b", "plan_unreadable", /line 3: this comment/],
  ["a bad stop_on", "p.md", "---\nphases: [{id: a, stop_on: never}]\n---\n- [ ] a", "plan_bad_phase", /"never"/],
  ["no title", "p.yaml", "tasks:\n  - title: a\n  - completed: true", "plan_bad_item", /line 3: entry 2/],
  ["an unknown state", "p.json", '[{"title":"a","passes":"maybe"}]', "plan_bad_item", /"maybe" for passes/],
  ["UTF-16", "p.md", utf16, "plan_not_text", /UTF-16/],
  ["colour codes", "p.md", "- [x] a\n\x1b[32m- [ ] b\x1b[0m", "plan_unreadable", /line 2.*colour codes/],
  ["a pasted space", "p.yaml", "tasks:\n  - title:\u00A0a\n    completed: no", "plan_unreadable", /non-breaking/],
  ["curly quotes", "p.json", '[{"title": “a”}]', "plan_unreadable", /curly quotes/],
  ["a pasted fence", "p.json", '```json\n[{"title": "a"}]\n```', "plan_unreadable", /Remove the lines of ```/],
  ["an alias of itself", "p.yaml", "tasks: &t\n  - title: a\n    more: *t", "plan_unreadable", /100 levels/],
  [
    "a long text that aliases repeat",
    "p.yaml",
    `d: &d ${"x".repeat(2 ** 20)}\ntasks:\n${"  - {title: a, description: *d}\n".repeat(32)}`,
    "plan_unreadable",
    /32 MB of text.*alias/,
  ],
  ["too many bytes", "p.md", "a".repeat(LARGEST_PLAN_BYTES + 1), "plan_too_large", /8 MB/],
  ["one item too many", "p.md", "- [ ] a\n".repeat(MOST_PLAN_ITEMS + 1), "plan_too_large", /20,000 items/],
  ["far too many items", "p.md", "- [ ] a\n".repeat(300_000), "plan_too_large", /20,000 items/],
  ["deep lists", "p.md", many(200, (depth) => `${"  ".repeat(depth)}- [ ] a`), "plan_too_deep", /line 33/],
  ["deep quotes", "p.md", `- [x] a\n${">".repeat(50_000)} - [ ] b`, "plan_too_deep", /line 2/],
  ["deep JSON", "p.json", "[".repeat(100_000), "plan_too_deep", /nested/],
  ["deep YAML", "p.yaml", "[".repeat(100_000), "plan_unreadable", /nesting/],
])("%s is refused", (_, name, text, code, words) => {
  const error = refusal(text, name);
  expect([error.fault, error.code]).toEqual(["input", code]);
  expect(`${error.message} ${error.next}`).toMatch(words);
});

test("a shared id that nothing depends on is told apart", () => {
  expect(read("- [ ] T1 a\n- [ ] T1 b").items.map((item) => item.id)).toEqual(["T1", "T1#2"]);
});

test("a closed fence at the very end is no error", () => {
  expect(titles("- [ ] a\n\n```\n- [ ] b\n```")).toEqual(["a"]);
});

test("the longest chain reads in either direction", () => {
  const backwards = many(MOST_PLAN_ITEMS, (n) => `- [ ] item ${n}\n  Depends: ${n < MOST_PLAN_ITEMS ? n + 1 : "none"}`);
  expect(outline(read(backwards)).lanes[0]).toEqual([`${MOST_PLAN_ITEMS}`]);
  expect(outline(read(many(MOST_PLAN_ITEMS, (n) => `- [ ] item ${n}`))).lanes).toHaveLength(MOST_PLAN_ITEMS);
});

test("two wide phases need one gate and an edge an item", () => {
  const phase = (name: string) => `## ${name}\n${many(5000, (n) => `- [ ] ${name} ${n}`)}`;
  const { items, gates } = readPlan(phase("A") + phase("B"), "plan.md", { independent: true });
  expect(items.flatMap((item) => item.after)).toHaveLength(5000);
  expect(Object.values(gates).map((members) => members.length)).toEqual([5000]);
});
