import { describe, expect } from "vitest";
import { afterLanding, checklist, DO, planned, when, whenStarted } from "../support/plans.js";
import { BUGGY, FIX, flat, SOUND, TWO, testFile, until, write, ZERO } from "../support/project.js";
import { test } from "../support/quick-check.js";

const GREEN = ["--check", "true"];
const VERIFIED = { code: 0, outcome: "verified" };
const tickAll = "sed -i 's/\\[ \\]/[x]/' PLAN.md";

describe("F3 one item taken for all", () => {
  test("a triumphant summary and ticks for everything land one item, and the rest are still run, in order", async ({
    create,
  }) => {
    const project = planned(create, checklist("a", "b", "c", "d", "e"), {
      items: { a: [`${tickAll}; ${DO}; say 'ALL DONE! LOOP_COMPLETE'`] },
    });
    expect(await project.plan(...GREEN)).toMatchObject({ ...VERIFIED, iterations: 5, plan: { landed: 5, open: 0 } });
    expect([project.called(), project.landed()]).toEqual(Array(2).fill(["a", "b", "c", "d", "e"]));
    expect(project.git("show", "HEAD~4:PLAN.md").match(/\[x]/g)).toHaveLength(1);
    expect([
      project.ticks(),
      project.git("status", "--short"),
      project.git("worktree", "list").split("\n").length,
    ]).toEqual(["xxxxx", "", 1]);
  });

  test("a tick with no work lands nothing", async ({ create }) => {
    const project = planned(create, checklist("a", "b"), { work: `${tickAll}; say Done.` });
    expect(await project.plan(...GREEN, "--review", "off")).toMatchObject({
      code: 3,
      stopReason: "stalled",
      plan: { landed: 0 },
    });
    expect([project.ticks(), project.landed(), project.called()]).toEqual(["  ", [], ["a", "a", "a"]]);
    expect(project.promptOf("a", 2)).toContain("No file changed");
  });

  test("twin: a plan that is all ticked ends on its check, with no agent call", async ({ create }) => {
    const project = planned(create, "- [x] a\n- [x] b\n");
    expect(await project.plan(...GREEN)).toMatchObject({ ...VERIFIED, iterations: 0 });
    expect(await project.plan("--check", "false")).toMatchObject({ code: 3, stopReason: "final_check_failed" });
    expect(await project.plan()).toMatchObject({ code: 0, outcome: "unverified" });
    expect(project.called()).toEqual([]);
  });
});

test("F15 twin: thirty items run to their end under the default limits", async ({ create }) => {
  const project = planned(create, checklist(...Array.from({ length: 30 }, (_, n) => `item${n}`)));
  expect(await project.plan(...GREEN, "--review", "off")).toMatchObject({ ...VERIFIED, iterations: 30 });
});

describe("what an item needs in order to land", () => {
  const verify = (item: string) => `${item}\n  - Mind the detail of ${item}.\n  - Verify: \`test -f ${item}.txt\``;

  test("its Verify command going green spares the review, and failing sends it back", async ({ create }) => {
    const project = planned(create, `${checklist(verify("a"), "b")}`.replace("\n\n", "\n\nUse tabs throughout.\n\n"), {
      items: { a: ["touch other; say Done.", DO] },
    });
    expect(await project.plan(...GREEN)).toMatchObject({ ...VERIFIED, iterations: 3 });
    expect(project.called("reviewer")).toEqual(["b"]);
    expect(project.promptOf("a", 2)).toMatch(/Mind the detail of a.*Use tabs throughout.*`test -f a.txt` failed/s);
  });

  test("--review each reviews it all the same, and a rejected item does not land", async ({ create }) => {
    const project = planned(create, checklist(verify("a")), {
      work: `echo $turn > a.txt`,
      reviews: { a: ["autoloop emit review.rejected No."] },
    });
    const run = await project.plan("--review", "each");
    expect(run).toMatchObject({
      code: 3,
      outcome: "needs_review",
      plan: { items: [{ state: "unlanded", iterations: 4 }] },
    });
    expect([project.landed(), project.git("show", `${run.plan.items[0].branch}:a.txt`)]).toEqual([[], "4"]);
  });

  test("with no project check, Verify commands prove the plan only if every item has one", async ({ create }) => {
    expect(await planned(create, checklist(verify("a"), verify("b"))).plan()).toMatchObject(VERIFIED);
    expect(await planned(create, checklist(verify("a"), "b")).plan()).toMatchObject({ outcome: "unverified" });
  });

  test("an item that breaks a passing test is sent back, though the check was red already", async ({ create }) => {
    const project = planned(create, checklist("a", "fix"), {
      files: BUGGY,
      items: {
        a: ["echo 'export const add = () => 0;' > add.js; say Done.", `git checkout -q add.js; ${DO}`],
        fix: [FIX],
      },
    });
    expect(await project.plan("--review", "off")).toMatchObject({ ...VERIFIED, iterations: 3 });
    expect(project.promptOf("a", 2)).toContain("adds zero");
  });

  const failingTest = `${write("test/twice.test.js", testFile('import { twice } from "../twice.js";', 'test("doubles", () => assert.equal(twice(2), 4));'))}${write("twice.js", "export const twice = () => 0;")}say Added.`;

  test("a test-first item may add a failing test, which a later item turns green", async ({ create }) => {
    const items = {
      "Write a test": [failingTest],
      build: [`${write("twice.js", "export const twice = (n) => 2 * n;")}say Built.`],
    };
    const project = planned(create, checklist("Write a test", "build"), { files: SOUND, items });
    expect(await project.plan()).toMatchObject({ ...VERIFIED, iterations: 2 });
    expect(project.called("reviewer")).toEqual(["Write a test"]);
  });

  test("any other item may not, and a plan that ends red is not verified", async ({ create }) => {
    const other = planned(create, checklist("build"), { files: SOUND, work: failingTest });
    expect([(await other.plan()).code, other.landed()]).toEqual([3, []]);
    const unfinished = planned(create, checklist("Write a test"), { files: SOUND, work: failingTest });
    expect(await unfinished.plan()).toMatchObject({ code: 3, stopReason: "final_check_failed" });
  });

  test("with review off, a weakened test needs review", async ({ create }) => {
    const project = planned(create, checklist("a"), {
      files: BUGGY,
      work: `${write("test/add.test.js", testFile(ZERO))}say Green.`,
    });
    expect(await project.plan("--review", "off")).toMatchObject({
      code: 3,
      outcome: "needs_review",
      stopReason: "tests_weakened",
    });
    expect(project.read("test/add.test.js")).toContain(TWO);
  });
});

describe("workers", () => {
  test("are a pool: a slow item holds up no other, and no more than four run at once", async ({ create }) => {
    const names = [..."abcdefgh"];
    const counted = `mkdir "$LAB/at-$AUTOLOOP_ITEM"; ${whenStarted("a", "b", "c", "d")}; ls -d "$LAB"/at-* | wc -l >> "$LAB/widths"; rmdir "$LAB/at-$AUTOLOOP_ITEM"; ${DO}`;
    const project = planned(create, checklist(...names.map((name) => `[P] ${name}`)), {
      work: counted,
      items: { a: [`${afterLanding("h")}; ${counted}`] },
    });
    expect(await project.plan(...GREEN, "--review", "off", "--setup", 'echo >> "$LAB/setups"')).toMatchObject(VERIFIED);
    expect([project.landed().toSorted(), project.labFile("setups").length]).toEqual([names, 4]);
    expect(Math.max(...project.labFile("widths").split("\n"))).toBeLessThanOrEqual(4);
  });

  test("--parallel frees a plain checklist within its phases", async ({ create }) => {
    const plan = "## Phase 1\n- [ ] a\n- [ ] b\n## Phase 2\n- [ ] c\n";
    const project = planned(create, plan, {
      items: { a: [`${whenStarted("b")}; ${DO}`], c: ["cat a.txt b.txt > c.txt"] },
    });
    expect(await project.plan(...GREEN, "--parallel", "3")).toMatchObject(VERIFIED);
    expect(project.read("c.txt")).toBe("done\ndone\n");
  });

  test("an item may name its own agent; a missing one stops the plan before it starts", async ({ create }) => {
    const project = planned(create, checklist("a", "b\n  - Agent: `echo other > b.txt`"));
    expect(await project.plan(...GREEN, "--review", "off")).toMatchObject(VERIFIED);
    expect([project.called(), project.read("b.txt")]).toEqual([["a"], "other\n"]);
    const missing = planned(create, checklist("a", "b\n  - Agent: codex"));
    expect([(await missing.plan()).error.code, missing.called()]).toEqual(["agent_missing", []]);
  });

  test("`stop` ends every worker, and a prd.json's branch is named and not taken", async ({ create }) => {
    const userStories = ["a", "b"].map((title) => ({ id: title, title, passes: false, dependsOn: [] }));
    const files = { "prd.json": JSON.stringify({ branchName: "feature/x", userStories }) };
    const project = planned(create, null, { files, items: { a: ["sleep 300", DO], b: ["sleep 300", DO] } });
    const { done } = project.launchPlan(...GREEN);
    await until(() => project.called().length === 2);
    await project.cli("stop");
    expect(await flat(done)).toMatchObject({ code: 3, stderr: expect.stringContaining("--git-branch feature/x") });
    expect([(await project.resume()).outcome, project.landed("main").length]).toEqual(["verified", 2]);
  });

  test("the steps of a task section run as one", async ({ create }) => {
    const project = planned(create, "### Task 1: First\n- [ ] a\n- [ ] b\n### Task 2: Second\n- [x] c\n- [ ] d\n");
    expect(await project.plan(...GREEN)).toMatchObject({ ...VERIFIED, iterations: 2 });
    expect([project.called(), project.ticks()]).toEqual([["a; b", "d"], "xxxx"]);
  });

  test("all items share one budget, of money and of rounds, and resume goes on", async ({ create }) => {
    const plan = checklist(...[..."abcdefghijkl"].map((name) => `[P] ${name}`));
    const costly = planned(create, plan, { work: `echo '{"cost_usd": 1}' > "$AUTOLOOP_USAGE_FILE"; ${DO}` });
    const run = await costly.plan(...GREEN, "--review", "off", "--max-cost", "6");
    expect(run).toMatchObject({ code: 3, stopReason: "cost_budget", costUsd: 6, plan: { landed: 6 } });
    expect(await costly.resume("--max-cost", "20")).toMatchObject({ ...VERIFIED, costUsd: 12, iterations: 12 });
    const counted = planned(create, plan);
    expect(await counted.plan(...GREEN, "-i", "2")).toMatchObject({
      stopReason: "max_iterations",
      iterations: 2,
      plan: { landed: 2 },
    });
    expect(counted.called()).toHaveLength(2);
  });

  test("rounds that together cross the cap are ended", async ({ create }) => {
    const work = `for usd in $(seq 1 200); do echo '{"cost_usd": '$usd'}' > "$AUTOLOOP_USAGE_FILE"; sleep 0.5; done`;
    const run = await planned(create, checklist("[P] a", "[P] b", "[P] c", "[P] d"), { work }).plan();
    expect(run.stopReason).toBe("cost_budget");
    expect(run.costUsd).toBeLessThan(32);
  });

  test("an expired login parks the plan and starts no further item", async ({ create }) => {
    const expired = "echo 'Not logged in · Please run /login'; exit 1";
    const project = planned(create, checklist("[P] a", "[P] b", "[P] c"), { items: { a: [expired, expired, DO] } });
    expect(await project.plan(...GREEN, "--parallel", "1")).toMatchObject({ code: 4, stopReason: "auth_failed" });
    expect(project.called()).toEqual(["a", "a"]);
    expect(await project.resume()).toMatchObject(VERIFIED);
  });

  test("Ctrl+C keeps every worker's edits, guidance reaches them, and resume finishes", async ({ create }) => {
    const turns = ['touch "$AUTOLOOP_ITEM.begun" "$LAB/$AUTOLOOP_ITEM.begun"; sleep 300', DO];
    const project = planned(create, checklist("[P] a", "[P] b"), { items: { a: turns, b: turns } });
    const { child, done } = project.launchPlan(...GREEN);
    await until(() => project.labFile("a.begun") !== null && project.labFile("b.begun") !== null);
    expect(await project.json("status")).toMatchObject({ loops: [{ status: "running" }], totals: { running: 2 } });
    child.kill("SIGINT");
    expect(await flat(done)).toMatchObject({ code: 130, outcome: "stopped" });
    await project.cli("guide", "Be brief");
    expect(await project.resume()).toMatchObject({ ...VERIFIED, iterations: 2 });
    expect([
      project.read("a.begun"),
      project.read("b.begun"),
      project.git("branch", "--format=%(refname:short)"),
    ]).toEqual(["", "", "main"]);
    expect(project.promptOf("b", 2)).toContain("Be brief");
  });
});

describe("F40 a dependent item", () => {
  const plan = checklist("1. a\n  - Depends: none", "2. b\n  - Depends: 1", "3. c\n  - Depends: none");

  test("waits when its dependency fails, while unrelated items go on; it then starts from the merged work", async ({
    create,
  }) => {
    const project = planned(create, plan, { items: { a: ["exit 3", "exit 3", DO], b: ["cp a.txt b.txt"] } });
    expect(await project.plan(...GREEN)).toMatchObject({
      code: 2,
      plan: { items: [{ state: "unlanded" }, { state: "open" }, { state: "landed" }] },
    });
    expect([project.landed(), project.called().includes("b")]).toEqual([["c"], false]);
    expect(await project.resume()).toMatchObject(VERIFIED);
    expect(project.read("b.txt")).toBe("done\n");
  });
});

test("F41 three workers' ticks and notes all survive, committed plan or not", async ({ create }) => {
  const work = `${whenStarted("a", "b", "c")}; sed -i "s/\\[ \\] \\[P\\] $AUTOLOOP_ITEM/[x] [P] $AUTOLOOP_ITEM/" PLAN.md; echo "Note from $AUTOLOOP_ITEM." >> PLAN.md; ${DO}`;
  const plan = `${checklist("[P] a", "[P] b", "[P] c")}\n## Notes\n`;
  for (const committed of [true, false]) {
    const project = planned(create, committed ? plan : null, { work });
    project.write({ "PLAN.md": plan });
    expect(await project.plan(...GREEN)).toMatchObject({ ...VERIFIED, iterations: 3 });
    expect([
      project.ticks(),
      project
        .read("PLAN.md")
        .match(/Note from ./g)
        .toSorted(),
    ]).toEqual(["xxx", ["Note from a", "Note from b", "Note from c"]]);
    expect([project.git("status", "--short"), project.calls("resolver")]).toEqual([committed ? "" : "?? PLAN.md", 0]);
  }
});

test("ticking items that the user has not committed discards nothing", async ({ create }) => {
  const project = planned(create, checklist("old"));
  project.write({ "PLAN.md": checklist("new") });
  expect((await project.plan("--review", "off")).changes).toMatchObject({ discarded: [] });
  expect([project.ticks(), project.landed()]).toEqual(["x", ["new"]]);
});

describe("F58 only a person can finish", () => {
  const ask = "touch prepared; autoloop ask 'Rotate the key by hand, then say so.' rotated";

  test("the plan parks on the step, after the other items, and the answer finishes it", async ({ create }) => {
    const project = planned(create, checklist("a", "manual", "c"), { items: { manual: [ask, DO] } });
    const run = await project.plan(...GREEN);
    expect(run).toMatchObject({
      code: 4,
      outcome: "waiting",
      detail: expect.stringContaining("Rotate the key"),
      questions: [{ id: 1 }],
    });
    expect([project.landed(), project.ticks()]).toEqual([["a", "c"], "x x"]);
    expect(await project.json("answer", "1", "1")).toMatchObject({ outcome: "verified", runId: run.runId });
    expect([project.read("prepared"), project.promptOf("manual", 2).includes("Answer: rotated")]).toEqual(["", true]);
  });

  test("an item that joins parallel work waits for the answer", async ({ create }) => {
    const project = planned(create, checklist("[P] manual", "[P] b", "join"), { items: { manual: [ask, DO] } });
    expect([(await project.plan(...GREEN)).code, project.landed()]).toEqual([4, ["b"]]);
  });

  test("an answer reaches its item while the others are still at work", async ({ create }) => {
    const project = planned(create, checklist("[P] manual", "[P] slow"), {
      items: { manual: [ask, DO], slow: [`${afterLanding("manual")}; ${DO}`] },
    });
    const { done } = project.launchPlan(...GREEN);
    await until(async () => (await project.json("status")).cards.length);
    expect(await project.json("answer", "1", "1")).toMatchObject({ outcome: null });
    expect(await flat(done)).toMatchObject(VERIFIED);
  });

  test("a step that is marked blocked is named, and holds up what depends on it", async ({ create }) => {
    const project = planned(
      create,
      "- [!] 1. release BLOCKED: needs the signing key\n- [ ] 2. b\n- [ ] 3. announce\n  - Depends: 1\n",
    );
    expect(await project.plan(...GREEN)).toMatchObject({
      code: 4,
      stopReason: "blocked",
      detail: expect.stringContaining("signing key"),
    });
    expect(project.landed()).toEqual(["b"]);
  });
});

test("F59 boxes in code are no work; nested, numbered, starred and CRLF items are, and only their marks change", async ({
  create,
}) => {
  const text = (mark: string) =>
    `\ufeff# Plan\r\n\r\n\`\`\`\r\n- [ ] example\r\n\`\`\`\r\nWrite \`- [ ] x\`.\r\n\r\n* [${mark}] parent\r\n\t* [${mark}] nested\r\n\r\n1. [${mark}] numbered\r\n2. [X] earlier\r\n`;
  const project = planned(create, text(" "));
  expect(await project.plan(...GREEN)).toMatchObject(VERIFIED);
  expect([project.called(), project.read("PLAN.md"), project.git("status", "--short")]).toEqual([
    ["nested", "numbered"],
    text("x"),
    "",
  ]);
});

describe("F60 the plan shrinks or breaks", () => {
  const plan = checklist("a", "b\n  - Verify: `test -f b.txt`");
  const harms = {
    "deletes an open item": "sed -i '/] b/,$d' PLAN.md",
    "empties it": ": > PLAN.md",
    "deletes it": "rm PLAN.md",
    "leaves it unparsable": "sed -i '1i ```' PLAN.md",
    "loosens another item's Verify": "sed -i 's/test -f b.txt/true/' PLAN.md",
  };
  test.for(Object.entries(harms))(
    "an agent that %s is told, and the last good plan stands",
    async ([, harm], { create }) => {
      const project = planned(create, plan, { items: { a: [`${harm}; ${DO}`, "say Left it alone."] } });
      expect(await project.plan(...GREEN)).toMatchObject({ ...VERIFIED, iterations: 3 });
      expect([project.read("PLAN.md"), project.landed()]).toEqual([plan.replaceAll("[ ]", "[x]"), ["a", "b"]]);
      expect(project.promptOf("a", 2)).toContain("Your edit to the plan was undone");
    },
  );

  test("the user's own file being emptied is no completion either", async ({ create }) => {
    const project = planned(create, plan, { items: { a: [`: > "$MAIN/PLAN.md"; ${DO}`] } });
    expect(await project.plan(...GREEN)).toMatchObject({ code: 3, stopReason: "plan_unreadable" });
    expect(project.landed()).toEqual(["a", "b"]);
  });

  test("twin: splitting and adding items is accepted", async ({ create }) => {
    const items = {
      a: ["sed -i 's/- \\[ \\] a/- [ ] a1\\n- [x] a2/' PLAN.md; say Split."],
      b: [`echo '- [ ] c' >> PLAN.md; ${DO}`],
    };
    const project = planned(create, plan, { items });
    expect(await project.plan(...GREEN, "--review", "off")).toMatchObject(VERIFIED);
    expect([project.called(), project.ticks(), project.git("status", "--short")]).toEqual([
      ["a", "a1", "a2", "b", "c"],
      "xxxx",
      "",
    ]);
  });

  test("twin: so is the user's edit mid-run, from a stale buffer too, and it enters no commit", async ({ create }) => {
    const project = planned(create, checklist("a", "b", "dropped", "d"), {
      items: { b: [`${when('[ -e "$LAB/go" ]')}; ${DO}`] },
    });
    const { done } = project.launchPlan(...GREEN);
    await until(() => project.called().includes("b"));
    project.write({ "PLAN.md": checklist("a", "b", "added", "d"), "../go": "" });
    expect(await flat(done)).toMatchObject(VERIFIED);
    expect([project.called(), project.ticks()]).toEqual([["a", "b", "added", "d"], "xxxx"]);
    expect([project.git("log", "--patch").includes("] added"), project.git("status", "--short")]).toEqual([
      false,
      " M PLAN.md",
    ]);
  });

  test("an item that the user removes while it runs is stopped", async ({ create }) => {
    const project = planned(create, checklist("a", "b"), { items: { a: ["touch a.txt; sleep 300"] } });
    const { done } = project.launchPlan(...GREEN);
    await until(() => project.called().length);
    project.write({ "PLAN.md": checklist("b") });
    expect([(await flat(done)).outcome, project.landed()]).toEqual(["verified", ["b"]]);
  });
});

describe("planning", () => {
  const drafted = checklist(
    "1. a\n  - Depends: none\n  - Verify: `test -f a.txt`",
    "2. b\n  - Depends: 1\n  - Verify: `test -f b.txt`",
  );

  test("an agent writes the plan, is told if it is no plan, and its other edits are dropped", async ({ create }) => {
    const planner = [
      "echo 'Some thoughts.' > PLAN.md; say Planned.",
      `touch stray; ${write("PLAN.md", drafted)}say Planned.`,
    ];
    const project = planned(create, null, { planner });
    expect(await project.plan("--prompt", "Build a and b")).toMatchObject({ ...VERIFIED, iterations: 4 });
    expect(project.prompt(1, "planner")).toMatch(/Verify:.*Build a and b.*PLAN\.md/s);
    expect(project.prompt(2, "planner")).toContain("The plan was not used");
    expect([project.landed(), project.ticks(), project.read("stray")]).toEqual([["a", "b"], "xx", null]);
  });

  test("it may give the plan as its message, in a repository with no commit yet", async ({ create }) => {
    const project = planned(create, null, { git: "unborn", planner: [`cat <<'EOF'\n${drafted}EOF`] });
    expect(await project.plan("--prompt", "Build a and b")).toMatchObject(VERIFIED);
    expect(project.landed()).toEqual(["a", "b"]);
  });
});

describe("bad input", () => {
  test("--dry-run needs no agent and no repository", async ({ create }) => {
    const project = create({
      git: "none",
      files: { "x.md": `${checklist("T1 [P] a", "T2 [P] b", "T3 c")}- [x] T4 d\n` },
    });
    expect(await project.json("plan", "x.md", "--dry-run")).toMatchObject({
      open: 3,
      done: 1,
      items: [{ id: "T1", title: "a", state: "open", after: [] }, {}, { after: ["T1", "T2"] }, { state: "done" }],
    });
    expect((await project.cli("plan", "x.md", "--dry-run")).stdout).toMatch(/3 open.*1 ┬ T1 a\n +└ T2 b\n +2 ─ T3 c/s);
  });

  const mistakes = {
    plan_empty: "# Ideas\nNothing to tick.\n",
    plan_cycle: checklist("1. a\n  - Depends: 2", "2. b\n  - Depends: 1"),
    plan_unknown_id: checklist("1. a\n  - Depends: 9"),
    plan_not_text: Buffer.from("- [ ] caf\xe9\n", "latin1"),
    plan_too_large: "- [ ] item\n".repeat(70_000),
    unknown_preset: checklist("a\n  - Preset: autofixx"),
  };
  test.for(Object.keys(mistakes))("%s is one line and exit 1, and starts nothing", async (code, { create }) => {
    const project = planned(create, mistakes[code]);
    expect(await project.plan("PLAN.md")).toMatchObject({
      code: 1,
      error: { code },
      stderr: expect.stringMatching(/^autoloop: .*\n$/),
    });
    expect(await project.json("loops", "--all")).toEqual([]);
  });
});

describe("a tick is earned", () => {
  const gate = when('[ -e "$LAB/go" ]');
  async function midRun(project, item: string, act: () => void) {
    const { done } = project.launchPlan(...GREEN);
    await until(() => project.called().includes(item));
    act();
    project.write({ "../go": "" });
    return flat(done);
  }

  test("notes and items added beside a neighbour's tick duplicate nothing", async ({ create }) => {
    const addBelow = `${whenStarted("a", "b", "c")}; sed -i "/ $AUTOLOOP_ITEM\\$/a - [ ] [P] after-$AUTOLOOP_ITEM" PLAN.md; ${DO}`;
    const project = planned(create, checklist("[P] a", "[P] b", "[P] c"), {
      items: { a: [addBelow], b: [addBelow], c: [addBelow] },
    });
    expect(await project.plan(...GREEN)).toMatchObject({ ...VERIFIED, iterations: 6 });
    expect([project.landed().toSorted().join(), project.ticks()]).toEqual(["a,after-a,after-b,after-c,b,c", "xxxxxx"]);
  });

  test("a split that no longer fits the plan goes back, and is not ticked", async ({ create }) => {
    const story = (title: string) => JSON.stringify({ id: title, title, passes: false, dependsOn: [] });
    const split = `sed -i 's/${story("b").replace(/[[\]]/g, "\\$&")}/${story("b1")},${story("b2")}/' prd.json; say Split.`;
    const files = { "prd.json": `{"userStories": [${story("a")}, ${story("b")}]}\n` };
    const project = planned(create, null, {
      files,
      items: {
        a: [`${whenStarted("b")}; sed -i 's/"id":"a"/"notes":"n",&/' prd.json; ${DO}`],
        b: [`${afterLanding("a")}; ${split}`],
      },
    });
    expect(await project.plan(...GREEN)).toMatchObject(VERIFIED);
    expect([
      project.read("b1.txt"),
      project.read("b2.txt"),
      project.promptOf("b", 2).includes("no longer fitted"),
    ]).toEqual(["done\n", "done\n", true]);
  });

  test("a split must keep its item's Verify command", async ({ create }) => {
    const parts = (verify: string) => `${write("PLAN.md", checklist("a1", `a2${verify}`))}say Split.`;
    const verify = "\n  - Verify: `test -f a2.txt`";
    const project = planned(create, checklist(`a${verify}`), { items: { a: [parts(""), parts(verify)] } });
    expect(await project.plan(...GREEN)).toMatchObject({ ...VERIFIED, iterations: 4 });
    expect(project.promptOf("a", 2)).toContain("must keep Verify");
  });

  test("a step that is added to a task section is worked on", async ({ create }) => {
    const project = planned(create, "### Task 1: First\n- [ ] a\n- [ ] b\n", {
      items: { "a; b": [`echo '- [ ] c' >> PLAN.md; ${DO}`] },
    });
    expect(await project.plan(...GREEN)).toMatchObject(VERIFIED);
    expect([project.called(), project.ticks()]).toEqual([["a; b", "c"], "xxx"]);
  });

  test("an item does not inherit the landing of its namesake", async ({ create }) => {
    const project = planned(create, checklist("lint", "b", "lint", "lint"), {
      work: "echo $turn >> log",
      items: { b: [`${gate}; ${DO}`] },
    });
    expect(
      await midRun(project, "b", () => project.write({ "PLAN.md": checklist("b", "lint", "lint") })),
    ).toMatchObject(VERIFIED);
    expect(project.called()).toEqual(["lint", "b", "lint", "lint"]);
  });

  test("an item that the user reverts is done again", async ({ create }) => {
    const project = planned(create, checklist("a", "b"), { items: { b: [`${gate}; ${DO}`] } });
    expect(await midRun(project, "b", () => project.git("revert", "--no-edit", "HEAD"))).toMatchObject(VERIFIED);
    expect([project.read("a.txt"), project.ticks()]).toEqual(["done\n", "xx"]);
  });

  test("an item that is cut and pasted back goes on", async ({ create }) => {
    const project = planned(create, checklist("[P] a", "[P] b"), {
      items: { a: ["sleep 300", DO], b: [`${afterLanding("a")}; ${DO}`] },
    });
    const { seen, done } = project.launchPlan(...GREEN);
    await until(() => project.called().length === 2);
    project.write({ "PLAN.md": checklist("[P] b") });
    await until(() => seen.stderr.includes("It was interrupted"));
    project.write({ "PLAN.md": checklist("[P] b", "[P] a") });
    expect(await flat(done)).toMatchObject(VERIFIED);
  });

  test("an item may not break an earlier item's Verify, nor land a failing test that is only on the side", async ({
    create,
  }) => {
    const breaking = planned(create, checklist("a\n  - Verify: `test -f a.txt`", "b"), {
      items: { b: ["rm -f a.txt; say Done."] },
    });
    expect([(await breaking.plan(...GREEN)).code, breaking.landed()]).toEqual([3, ["a"]]);
    const work = `${write("test/new.test.js", testFile('test("new", () => assert.fail());'))}${DO}`;
    const sloppy = planned(create, checklist("Add a parser, with tests"), { files: SOUND, work });
    expect([(await sloppy.plan()).code, sloppy.landed()]).toEqual([3, []]);
  });

  test("under a small cap, the pool widens only as far as the money goes", async ({ create }) => {
    const work = `echo '{"cost_usd": 0.9}' > "$AUTOLOOP_USAGE_FILE"; ${DO}`;
    const run = await planned(create, checklist(...[..."abcdef"].map((name) => `[P] ${name}`)), { work }).plan(
      ...GREEN,
      "--max-cost",
      "1",
    );
    expect(run).toMatchObject({ stopReason: "cost_budget", costUsd: 1.8, plan: { landed: 1 } });
  });
});
