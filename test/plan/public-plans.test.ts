import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { outline } from "../../src/workflows/plan/read.js";
import { PUBLIC_PLANS, read } from "./support.js";

describe.skipIf(!existsSync(PUBLIC_PLANS))("public plans in ../shared/fixtures/plans", () => {
  test.each([
    ["loopy-phased.md", "loopy", 1, 11, 0],
    ["speckit-tasks.md", "spec-kit", 14, 59, 0],
    ["kiro-nested.md", "kiro", 24, 0, 0],
    ["kiro-flat-parents.md", "kiro", 28, 0, 0],
    ["kiro-parallel-ja.md", "kiro", 28, 0, 0],
    ["kiro-optional-large.md", "kiro", 107, 128, 32],
    ["ralph-fix-plan.md", "ralph", 12, 1, 1],
    ["ralph-implementation-plan.md", "ralph", 122, 44, 0],
    ["openspec-tasks.md", "openspec", 6, 31, 0],
    ["ralphex-task-sections.md", "ralphex", 13, 8, 0],
    ["prd-stories.json", "prd", 8, 14, 0],
    ["prd-depends-on.json", "prd", 5, 0, 0],
    ["ralphy-tasks.yaml", "ralphy", 6, 0, 0],
  ])("%s is %s with %i open, %i done and %i optional", (name, ...expected) => {
    const plan = read(readFileSync(PUBLIC_PLANS + name, "utf8"), name);
    const { open, done, items } = outline(plan);
    expect([plan.format, open, done, items.filter((item) => item.state === "optional").length]).toEqual(expected);
    expect(new Set(items.map((item) => item.id)).size).toBe(items.length);
  });
});
