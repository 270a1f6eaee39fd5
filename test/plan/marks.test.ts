import { existsSync, readdirSync, readFileSync } from "node:fs";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { setMarks } from "../../src/workflows/plan/read.js";
import { PUBLIC_PLANS, read, SAMPLES } from "./support.js";

function mark(text: string, title: string, state: "done" | "open" = "done", name = "plan.md") {
  const key = read(text, name).items.find((item) => item.title === title)?.key ?? "";
  return setMarks(text, name, { [key]: state });
}

const withoutMarks = (text: string) =>
  text.replace(/\[[ xX~!-]\]/g, "[]").replace(/,?\s*"?(passes|completed)"?: (true|false)/g, "");

function readAfresh(text: string, name: string) {
  read("- [ ] something else");
  return read(text, name);
}

for (const [kind, folder] of Object.entries({ samples: SAMPLES, "public plans": PUBLIC_PLANS })) {
  test.skipIf(!existsSync(folder))(
    `ticking any item of the ${kind} changes only its mark and its parents'`,
    async () => {
      const files = fc.constantFrom(...readdirSync(folder).filter((name) => name !== "SOURCES.md"));
      const ticks = fc.array(fc.tuple(fc.nat(), fc.constantFrom("done", "open")), { minLength: 1, maxLength: 4 });
      const property = fc.property(files, fc.boolean(), ticks, (name, windows, picks) => {
        let text = readFileSync(folder + name, "utf8");
        if (windows) text = `\uFEFF${text.replaceAll("\n", "\r\n")}`;
        let plan = read(text, name);
        for (const [pick, state] of picks) {
          const { key = "", detail = "" } = plan.items[pick % plan.items.length] ?? {};
          const next = setMarks(text, name, { [key]: state });
          expect(withoutMarks(next)).toBe(withoutMarks(text));
          const lines = text.split("\n");
          const changed = next.split("\n").filter((line, index) => line !== lines[index]);
          if (name.endsWith(".md")) expect(changed.length).toBeLessThanOrEqual(detail.split("Part of:").length);
          plan = {
            ...plan,
            items: plan.items.map((item) => (item.key === key ? { ...item, state, reason: null } : item)),
          };
          text = next;
          expect(read(text, name)).toEqual(plan);
        }
        expect(readAfresh(text, name)).toEqual(plan);
      });
      await fc.assert(property, { seed: 7, numRuns: 150 });
    },
  );
}

describe("setMarks", () => {
  test("a parent's box follows its required children", () => {
    const open = "- [ ] 1. top\n- [ ] 1.1 mid\n  - [X] a\n  - [ ] b\n  - [ ]* c\n";
    const done = "- [x] 1. top\n- [x] 1.1 mid\n  - [X] a\n  - [x] b\n  - [ ]* c\n";
    expect(mark(open, "b")).toBe(done);
    expect(mark(done, "b", "open")).toBe(open);
  });

  test("an unknown key, or a mark that is right already, changes nothing", () => {
    expect(setMarks("- [X] a", "plan.md", { gone: "done" })).toBe("- [X] a");
    expect(mark("- [X] a", "a")).toBe("- [X] a");
  });

  test("marks of other widths keep later ones in place", () => {
    expect(mark(mark(mark("- [] a\n- [ x] b\n- [ ] c", "a"), "b", "open"), "c")).toBe("- [x] a\n- [ ] b\n- [x] c");
  });

  test.each([
    ["t.yaml", "tasks:\r\n  - title: 'a' # why\r\n", "tasks:\r\n  - title: 'a' # why\r\n    completed: true\r\n"],
    ["t.yaml", "tasks:\n- title: >\n    a\n\n  id: 1", "tasks:\n- title: >\n    a\n  completed: true\n\n  id: 1"],
    ["t.yaml", 'tasks: [{title: "a"}]', 'tasks: [{title: "a", completed: true}]'],
    ["t.yaml", "- title: a\n  completed: # soon", "- title: a\n  completed: true # soon"],
    ["t.yaml", "- title: a\n  status: 'pending'", "- title: a\n  status: done"],
    ["t.yaml", "x: &x {completed: no}\ntasks:\n- <<: *x\n  title: a", /title: a\n {2}completed: true$/],
    ["t.json", '{"tasks": [{\n\t"title": "a"\n}]}', '{"tasks": [{\n\t"title": "a",\n\t"completed": true\n}]}'],
    ["t.json", '[{"title": "a", /* ✓ */ "passes": false,}]', '[{"title": "a", /* ✓ */ "passes": true,}]'],
  ])("%s %j", (name, before, after) => {
    const text = mark(before, "a", "done", name);
    expect(text).toEqual(typeof after === "string" ? after : expect.stringMatching(after));
    expect(readAfresh(text, name).items[0]?.state).toBe("done");
  });
});

describe("keys", () => {
  const keys = (text: string) => read(text).items.map((item) => item.key);

  test("survive reordering, renumbering, decoration and moving under Completed", () => {
    const [a, b] = keys("## Now\n- [ ] T001 Sow\n- [ ] T002 [P] Reap (depends on T001)");
    expect(keys("## Now\n- [ ] T007 Reap (depends on T008)\n## Completed\n- [x] T008 ~~Sow~~ ✅")).toEqual([a, b]);
  });

  test("of namesakes follow their section, whatever its number", () => {
    const before = keys("## 1. Sow\n- [ ] Test\n## 2. Reap\n- [ ] Test");
    expect(keys("## 1. Reap\n- [ ] Test\n## 2. Sow\n- [ ] Test")).toEqual(before.toReversed());
  });

  test("are unique, short and plain for any title", () => {
    const found = keys(`- [ ] 123\n- [ ] 日本語\n- [ ] 中文\n- [ ] same\n- [ ] same\n- [ ] ${"long ".repeat(900)}`);
    expect(new Set(found).size).toBe(6);
    for (const key of found) expect(key).toMatch(/^(?!\d+$)[a-z0-9-]{1,40}$/);
  });
});
