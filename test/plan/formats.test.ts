import { describe, expect, test } from "vitest";
import { outline } from "../../src/workflows/plan/read.js";
import { lanes, many, read, sample, sampleText, titles } from "./support.js";

describe("order", () => {
  test.each([
    ["loopy.md", "loopy", "3 4"],
    ["spec-kit.md", "spec-kit", "T002+T003 T004 T005+T006 T007 T008"],
    ["kiro.md", "kiro", "1.1+1.2 3.1+3.10 2"],
    ["fix_plan.md", "ralph", "1 2 3"],
    ["ralphex.md", "ralphex", "1.2 1.3 2.1 2.2"],
    ["prd.json", "prd", "US-001+US-002 US-003"],
    ["tasks.yaml", "ralphy", "2+3 4 5"],
  ])("%s", (name, format, expected) => {
    expect([sample(name).format, lanes(sampleText(name), name)]).toEqual([format, expected]);
  });

  test.each([
    ["a plain list is a chain", "- [ ] a\n- [ ] b\n- [ ] c", "1 2 3"],
    ["a finished item passes on its wait", "- [ ] a\n- [x] b\n- [ ] c", "1 3"],
    ["(P) before or after the title", "- [ ] 1.1 (P) a\n- [ ] 1.2 b (P)\n- [ ] 1.3 c `(P)`", "1.1+1.2 1.3"],
    ["parallel parents", "- [ ] 1. (P) a\n- [ ] 1.1 b\n- [ ] 1.2 c\n- [ ] 2. (P) d\n- [ ] 2.1 e", "1.1+2.1 1.2"],
    ["(P) with a dependency", "- [ ] 1.1 (P) a\n- [ ] 1.2 (P) b\n  - _Depends: 1.1_\n- [ ] 1.3 (P) c", "1.1+1.3 1.2"],
    ["Depends lines", "- [ ] a\n- [ ] b\n  Depends: none\n- [ ] c\n  - **Depends on:** task 1\n- [ ] d", "1+2 3 4"],
    ["a dependency further down", "- [ ] a\n  Depends: 3\n- [ ] b\n- [ ] c", "2 3 1"],
    ["a parent's id", "- [ ] 1. a\n- [ ] 1.1 b\n- [ ] 1.2 c\n- [ ] 2. d\n- [ ] 3. e\n  Depends: 1", "1.1 1.2 2+3"],
    ["a range", "- [ ] T1 a\n- [ ] T2 b\n- [ ] T3 c\n- [ ] T4 d (depends on T1-T2)", "T1 T2 T3+T4"],
    ["a bullet's number", "1. [ ] a\n   - [ ] b\n   - [ ] c\n2. [ ] d\n3. [ ] e\n   Depends: 2", "1 2 3 4"],
    ["a dependency in prose", "- [ ] a\n- [ ] b\n  Depends on: the 2 servers", "1 2"],
    ["phases still come first", "## A\n- [ ] a\n## B\n- [ ] b\n  Depends: none", "1 2"],
    ["a task section's dependency", "### Task 1: a\n- [ ] a\n### Task 2: b\nDepends: none\n- [ ] b", "1.1+2.1"],
  ])("%s", (_, text, expected) => expect(lanes(text)).toBe(expected));

  test("a checkpoint that the waves leave out runs where it stands", () => {
    expect(lanes(sampleText("kiro.md").replace(', "1.3"', "").replace('"1.2"', '"1.2", "1.3"'))).toBe(
      "1.1+1.2 2 3.1+3.10",
    );
  });

  test("priority orders stories that declare no dependencies", () => {
    const stories = [2, 10, 1].map((priority) => ({ id: `S${priority}`, title: `Story ${priority}`, priority }));
    expect(lanes(JSON.stringify({ userStories: stories }), "prd.json")).toBe("S1 S2 S10");
  });

  test("YAML ids keep their spelling, and a title can be depended on", () => {
    const text = "tasks:\n- {id: 1.10, title: a, depends_on: [b]}\n- {id: 1.1, title: b}";
    expect(lanes(text, "t.yml")).toBe("1.1 1.10");
  });

  test.each([
    ["within a phase", "# T\n## A\n- [ ] a\n### More\n- [ ] b\n## B\n- [ ] c\n- [ ] d", "1+2 3+4"],
    ["but for what they name", "- [ ] a\n- [ ] b\n  Depends: 1\n- [ ] c", "1+3 2"],
    ["within a numbered parent", "- [ ] 1. a\n- [ ] 1.1 b\n- [ ] 1.2 c\n- [ ] 2. d\n- [ ] 2.1 e", "1.1+1.2 2.1"],
    ["as whole units", sampleText("ralphex.md"), "1.2+2.1 1.3+2.2"],
    ["unless the plan marks its own", "- [ ] a\n- [ ] [P] b\n- [ ] [P] c", "1 2+3"],
  ])("independent items run together %s", (_, text, expected) => expect(lanes(text, "plan.md", true)).toBe(expected));

  test("the outline spells out gates", () => {
    const after = outline(sample("spec-kit.md")).items.find((item) => item.id === "T004")?.after;
    expect(after).toEqual(["T002", "T003"]);
  });
});

describe("content", () => {
  test("Loopy's phases, marks, seed and front matter", () => {
    const plan = sample("loopy.md");
    expect(plan.items.map(({ title, phase, state, reason }) => [title, phase, state, reason])).toEqual([
      ["Choose a typeface", "lay-out", "done", null],
      ["Draw a border", "lay-out", "skipped", null],
      ["Set two columns", "lay-out", "open", null],
      ["Number the pages", "print", "open", null],
      ["Order a proof", "print", "blocked", "needs the shop's card"],
    ]);
    expect(plan.phases).toEqual([
      { id: "lay-out", title: "Lay Out", testCommand: "npm run unit", stopOn: ["all_checked"] },
      { id: "print", title: "Printing", testCommand: "npm run e2e", stopOn: ["all_checked", "tests_pass"] },
    ]);
    expect(plan.context).toBe("# Seed catalogue\n\nMake a catalogue\nthat gardeners can print");
    expect(plan.frontMatter).toMatchObject({ agent_command: "my-agent", test_command: "npm test" });
    expect(outline(plan)).toMatchObject({ open: 3, done: 2 });
  });

  test("an item's detail has its lines, its parent and its section", () => {
    expect(sample("kiro.md").items[0]?.detail).toBe(
      "- Heights are in metres\n- _Requirements: 7.1_\n\nPart of: Fetch readings\n- From the harbour's feed",
    );
    expect(sample("spec-kit.md").items[4]).toMatchObject({
      title: "[US1] Add the Book record",
      phase: "phase-2-borrowing",
      detail: expect.stringMatching(/Goal.*takes a book home.*Checkpoint/s),
    });
  });

  test("Ralph's priorities and optional sections", () => {
    expect(outline(sample("fix_plan.md")).items.map(({ title, state }) => `${title}: ${state}`)).toEqual([
      "Take an order: open",
      "Cancel an order: open",
      "Export to CSV: open",
      "Suggest a cake: optional",
      "List the loaves: done",
    ]);
  });

  test("task sections are units, and conditions are context", () => {
    const { items, context } = sample("ralphex.md");
    expect(items.map((item) => item.unit)).toEqual([...Array(3).fill("add-levels"), ...Array(2).fill("rotate-files")]);
    expect(items[1]).toMatchObject({ verify: ["npm test -- levels"], detail: expect.stringContaining("Add levels") });
    expect(context).toContain("A clean start logs one line");
  });

  test("a story's fields", () => {
    const { items, context, frontMatter } = sample("prd.json");
    expect(items[0]?.detail).toBe(
      "A rider scans the café's code\n\nAcceptance criteria:\n- The lock opens\n- The clock starts",
    );
    expect(items[1]).toMatchObject({ model: "haiku", verify: ["npm test -- return"] });
    expect([context, frontMatter]).toEqual(["Bike hire\n\nHire a bike by the hour", { branchName: "feature/hire" }]);
  });

  test.each([
    ["T012 [P] Do it", "T012", "Do it"],
    ["**2.1** Do it", "2.1", "Do it"],
    ["**US-7: Do it**", "US-7", "**Do it**"],
    ["Task 3: Do it <!-- soon -->", "3", "Do it"],
    ["404 page", "1", "404 page"],
    ["UTF-8 input", "1", "UTF-8 input"],
  ])("the id and title of %s", (text, id, title) =>
    expect(read(`- [ ] ${text}`).items[0]).toMatchObject({ id, title }),
  );

  test.each([
    ["Verify: `npm test` and `./lint`", { verify: ["npm test", "./lint"] }],
    ["- **Verify:** test -f out.txt", { verify: ["test -f out.txt"] }],
    ['Verify: grep -q "the end" story.txt', { verify: ['grep -q "the end" story.txt'] }],
    ["Verify: `pytest -k user` passes for `User`", { verify: ["pytest -k user"] }],
    ["Verify:\n  ```sh\n  $ make all\n  ```", { verify: ["make all"] }],
    ["Verify:\n    - `make all`\n    - it looks right", { verify: ["make all"] }],
    ["Verify: the page loads", { verify: [], detail: "Verify: the page loads" }],
    ["Verify: make sure it loads", { verify: [] }],
    ["Verify: npm test passes", { verify: [] }],
    ["Verify: `/health` answers", { verify: [] }],
    ["Verify: `grep TODO src` prints nothing", { verify: [] }],
    ["```\n  Verify: `rm -r build`\n  ```", { verify: [] }],
    ["Agent: codex\n  Model: `gpt-5.1`\n  Preset: autofix", { agent: "codex", model: "gpt-5.1", preset: "autofix" }],
    ["Agent: `my-agent --fast`", { agent: "my-agent --fast" }],
    ["Model: User has many posts", { model: null }],
    ["Model: User", { model: null }],
    ["Model: models/user.py", { model: null }],
  ])("the detail %j", (line, expected) => expect(read(`- [ ] a\n  ${line}`).items[0]).toMatchObject(expected));

  test("detail and context are bounded", () => {
    const prose = many(3000, (number) => `  words ${number}`);
    const { items, context } = read(`# T\n${prose}## A\n${prose}- [ ] a\n${prose}## B\n- [ ] b`);
    expect(context.length).toBeLessThan(4200);
    expect(items[0]?.detail.length).toBeLessThan(8000);
  });
});

describe("what is a task", () => {
  const examples =
    "```md\n- [ ] fenced\n```\n\nWrite `- [ ] inline`, or:\n\n    - [ ] indented\n\n<!--\n- [ ] hidden\n-->";

  test("F59: boxes in code and comments leave a ticked plan complete", () => {
    const text = `- [x] real\n  ~~~\n  - [ ] nested fence\n  ~~~\n- [x](link)\n- [P] note\n\n${examples}`;
    expect(outline(read(text))).toMatchObject({ open: 0, done: 1, lanes: [] });
  });

  test("F59's twin: nested, numbered, starred and CRLF items all count", () => {
    const text = `${examples}\n- [ ] parent\n  - [ ] a\n1. [ ] b\n* [ ] c\n+ [ ] d\n`.replaceAll("\n", "\r\n");
    expect(titles(text)).toEqual(["a", "b", "c", "d"]);
  });

  const clean = "## Один\n- [x] 最初\n- [ ] parent\n  - [ ] ثاني\n    Verify: `make`\n## Two\n- [ ] last\n";
  test.each([
    ["a BOM", `\uFEFF${clean}`],
    ["CRLF", clean.replaceAll("\n", "\r\n")],
    ["CR", clean.replaceAll("\n", "\r")],
    ["tabs", clean.replaceAll("  ", "\t").replaceAll("- [", "-\t[")],
    ["stars", clean.replaceAll("- [", "* [")],
    ["numbers", clean.replaceAll("- [", "1. [")],
    ["[X]", clean.replace("[x]", "[X]")],
    ["blank rows", clean.replaceAll("\n", "\n\n")],
    ["a title", `# Title\n${clean}`],
    ["a rule on top", `---\n${clean}`],
    ["no-break spaces", clean.replaceAll(" ", "\u00A0")],
    ["zero-width spaces", clean.replaceAll("- [", "\u200B- [")],
    ["a BOM where two files were joined", clean.replace("## Two", "\uFEFF## Two")],
    ["a word processor's dashes", clean.replace("- [ ] last", "– [ ] last")],
    ["missing spaces", clean.replaceAll("- [ ] ", "-[]")],
    ["an indented list", clean.replace("- [ ] last", "    - [ ] last")],
  ])("%s reads as the clean file does", (_, text) => expect(read(text).items).toEqual(read(clean).items));

  test("a tag hides no work", () => {
    expect(titles("<details>\n- [ ] a\n</details>\n- [ ] b")).toEqual(["a", "b"]);
  });

  test("a file with no telling extension is known by its text", () => {
    const formats = ["prd.json", "tasks.yaml", "loopy.md"].map((name) => read(sampleText(name), "plan").format);
    expect(formats).toEqual(["prd", "ralphy", "loopy"]);
  });
});
