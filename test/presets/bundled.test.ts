import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test as unit } from "vitest";
import { APPROVE, BUGGY, CHECKOUT, FIX, flat, SOUND, TWO, testFile, write, ZERO } from "../support/project.js";
import { test } from "../support/quick-check.js";
import { PR_URL, withGitHub } from "./github.js";
import { SOURCE, WIKI } from "./sample-wiki.js";

const emit = (topic: string, payload = "Done.") => `\nautoloop emit ${topic} '${payload}'; say Over.`;
const DONE = emit("task.complete");
const REJECT = emit("review.rejected", "The second claim is unfounded.");
const note = (name: string, text: string) => write(`$AUTOLOOP_STATE_DIR/${name}`, text);

/** Far quicker than the `npm test` that would be detected. */
const CHECK = ["--check", "node test/add.test.js"];

const run = (project, preset: string, ...flags: string[]) =>
  flat(project.start(project.runArgs(preset, "Add tests for the add function", ...flags)).done);

const CODE = [
  ["autocode", "builder", "queue.advance"],
  ["autofix", "fixer", "bug.closed"],
  ["autotest", "writer", "coverage.improved"],
  ["autosimplify", "simplifier", "simplification.applied"],
  ["autosec", "hardener", "fix.applied"],
];
const EXPERIMENTS = [
  ["autoperf", "profiler", "optimizer", "optimization.applied"],
  ["autoresearch", "strategist", "implementer", "experiment.ready"],
];
const REPORTS = [
  ["autoreview", "checker", "review.checked", "review-findings.md"],
  ["autoqa", "executor", "qa.continue", "qa-report.md"],
  ["autoideas", "analyst", "report.updated", "ideas-report.md"],
  ["autospec", "designer", "design.ready", "design.md"],
];
const NAMES = [...CODE, ...EXPERIMENTS, ...REPORTS, ["autodoc"], ["autopr"], ["autowiki"], ["automerge"]]
  .map(([name]) => name)
  .sort();

unit("these tests know of every bundled preset", () => {
  expect(readdirSync(join(CHECKOUT, "presets")).sort()).toEqual([...NAMES, "shared"]);
});

test("all are listed with a description, and none draws a warning", async ({ create }) => {
  const project = create();
  const listed = await project.json("list");
  expect(listed.map(({ name }) => name).sort()).toEqual(NAMES);
  for (const { description } of listed) expect(description).toMatch(/^[A-Z].{20,90}\.$/);
  for (const name of NAMES) expect((await project.json("inspect", "topology", name)).warnings, name).toEqual([]);
});

test("autocode fixes a one-line bug in two calls, from a short prompt", async ({ create }) => {
  const project = create({ builder: [FIX + DONE] });
  expect(await run(project, "autocode")).toMatchObject({ code: 0, outcome: "verified", iterations: 1 });
  expect([project.calls(), project.calls("reviewer")]).toEqual([1, 1]);
  expect(Buffer.byteLength(project.prompt(1))).toBeLessThan(2_500);
  expect(project.prompt(1, "reviewer")).toContain("requirements one by one");
});

test("autocode cannot finish while a slice that it planned is open", async ({ create }) => {
  const plan = "autoloop task add Fix add; autoloop task add Describe it";
  const project = create({
    builder: [
      `${plan}\n${FIX}\nautoloop task complete task-1${emit("queue.advance")}`,
      `${write("README.md", "Adds.")}${DONE}`,
      `autoloop task complete task-2${DONE}`,
    ],
  });
  expect(await run(project, "autocode", ...CHECK)).toMatchObject({ outcome: "verified", iterations: 3 });
  expect(project.prompt(2)).toContain("Describe it");
});

test.for(CODE)("%s goes round again, and is held until the check passes", async ([preset, role, again], { create }) => {
  const turns = [write("one.txt", "1") + emit(again), write("two.txt", "2") + DONE, FIX + DONE];
  const project = create({ roles: { [role]: turns } });
  expect(await run(project, preset, ...CHECK)).toMatchObject({ code: 0, outcome: "verified", iterations: 3 });
  expect(project.prompt(2, role)).toContain(`after ${again}`);
  expect(project.prompt(3, role)).toMatch(/Why the last claim was refused.*after completion\.held/s);
  expect(project.calls("reviewer")).toBe(1);
});

test.for([...CODE, ["autodoc", "writer"]])(
  "%s is not verified with a failing check",
  async ([preset, role], { create }) => {
    const project = create({ files: SOUND, roles: { [role]: [write("add.js", BUGGY["add.js"]) + DONE] } });
    const result = await run(project, preset, "--max-iterations", "1");
    expect(result).toMatchObject({ code: 3, outcome: "stopped", evidence: { check: { status: "failed" } } });
    expect(project.calls("reviewer")).toBe(0);
  },
);

test("autofix's reviewer is told whether a test failed before the fix", async ({ create }) => {
  const project = create({
    files: { ...BUGGY, "test/add.test.js": testFile(ZERO) },
    roles: { fixer: [FIX + DONE, write("test/add.test.js", testFile(ZERO, TWO)) + DONE] },
    reviewer: [REJECT, APPROVE],
  });
  expect(await run(project, "autofix", ...CHECK)).toMatchObject({ outcome: "verified", iterations: 2 });
  expect(project.prompt(1, "reviewer")).not.toContain("Failed on the starting tree and pass now");
  expect(project.prompt(2, "reviewer")).toContain("Failed on the starting tree and pass now: adds two numbers");
});

test.for([
  ["deleting", testFile(ZERO)],
  ["skipping", testFile(ZERO, TWO.replace("test(", "test.skip("))],
])("autotest cannot pass by %s a test, even if the reviewer approves", async ([, tests], { create }) => {
  const project = create({
    roles: { writer: [write("test/add.test.js", tests) + DONE] },
    reviewer: [emit("review.passed", "The goal was to add tests for the add function, and it is met.")],
  });
  const result = await project.start(project.runArgs("autotest", "Add tests for the add function", ...CHECK, "-i", "2"))
    .done;
  expect(result.code).toBe(3);
  expect(project.prompt(2, "writer")).toMatch(/Why the last claim was refused.*add\.test\.js/s);
});

const costs = (value: number) => write("cost.txt", String(value));
const MEASURED = { ...SOUND, "cost.txt": "100\n" };

test.for(EXPERIMENTS)("%s keeps gains, and rolls back the rest", async ([preset, first, second, tried], { create }) => {
  const project = create({
    files: MEASURED,
    roles: {
      [first]: [write("bench.sh", "cat cost.txt") + emit("metric.defined", 'command="sh bench.sh" better=lower')],
      [second]: [
        costs(80) + emit(tried),
        costs(90) + write("worse.txt", "x") + emit(tried),
        costs(10) + write("add.js", BUGGY["add.js"]) + emit(tried),
        write("bench.sh", "echo 1") + emit(tried),
        DONE,
      ],
    },
  });
  expect(await run(project, preset, ...CHECK)).toMatchObject({ code: 0, outcome: "verified", iterations: 6 });
  const files = ["cost.txt", "worse.txt", "add.js", "bench.sh"];
  expect(files.map(project.read)).toEqual(["80\n", null, SOUND["add.js"], "cat cost.txt\n"]);
  expect(project.prompt(5, second)).toMatch(/2: Kept.*3: Rolled back.*4: Rolled back: it breaks.*5: Rolled back/s);
  expect(project.prompt(1, "reviewer")).toContain("100 at the start, and 80 now");
});

test.for([
  ["autoperf", "optimizer", "100\n"],
  ["autoresearch", "implementer", "99\n"],
])(
  "%s starts at once on the user's metric, with its own allowance for noise",
  async ([preset, role, left], { create }) => {
    const project = create({ files: MEASURED, roles: { [role]: [costs(99) + DONE] } });
    expect(await run(project, preset, ...CHECK, "--metric", "cat cost.txt")).toMatchObject({ code: 0, iterations: 1 });
    expect(project.read("cost.txt")).toBe(left);
  },
);

test.for(EXPERIMENTS)("%s is not verified with a failing check", async ([preset, , role], { create }) => {
  const project = create({ files: { ...MEASURED, ...BUGGY }, roles: { [role]: [costs(50) + DONE] } });
  const result = await run(project, preset, ...CHECK, "--metric", "cat cost.txt", "--max-iterations", "1");
  expect(result).toMatchObject({ code: 3, outcome: "stopped", evidence: { check: { status: "failed" } } });
});

test.for(REPORTS)("%s leaves a reviewed document, and no edit", async ([preset, role, again, document], { create }) => {
  const turns = [
    note(document, "Begun.") + FIX + emit(again),
    note(document, "Wrong.") + DONE,
    note(document, "Right.") + DONE,
  ];
  const project = create({ roles: { [role]: turns }, reviewer: [REJECT, APPROVE] });
  const result = await run(project, preset);
  expect(result).toMatchObject({ code: 0, outcome: "unverified", iterations: 3 });
  expect(project.git("status", "--porcelain")).toBe("");
  expect(project.read(`.autoloop/runs/${result.runId}/${document}`)).toBe("Right.\n");
  expect(project.prompt(1, role)).toContain(`${result.runId}/${document}`);
  expect(project.prompt(3, role)).toContain("The second claim is unfounded.");
});

test("autodoc's edits are reviewed, and the project's tests are run", async ({ create }) => {
  const turns = [write("README.md", "Subtracts.") + DONE, write("README.md", "Adds.") + emit("doc.written"), DONE];
  const project = create({ files: SOUND, roles: { writer: turns }, reviewer: [REJECT, APPROVE] });
  expect(await run(project, "autodoc")).toMatchObject({ code: 0, outcome: "verified", iterations: 3 });
  expect(project.prompt(2, "reviewer")).toContain("+Adds.");
});

const draft = (title: string) => note("pr-draft.md", `# ${title}\n\nSays hello.`) + DONE;

test("autopr publishes only an accepted draft, and run twice makes one pull request", async ({ create }) => {
  const early = 'autoloop pr publish "$AUTOLOOP_STATE_DIR" 2> "$LAB/early" || true';
  const look = 'git ls-remote origin feature >> "$LAB/seen"\n';
  const project = create({
    roles: { drafter: [DONE, `${draft("Wrong")}\n${early}`, draft("Greet people"), draft("Greet everyone")] },
    reviewer: [look + REJECT, look + APPROVE, APPROVE],
  });
  const { pushed, commit } = withGitHub(project);
  expect(await run(project, "autopr")).toMatchObject({ code: 0, iterations: 3, notices: [PR_URL] });
  expect(project.prompt(2, "drafter")).toContain("has no draft");
  expect(project.labFile("early")).toContain("An agent cannot");
  expect([project.labFile("seen"), project.labFile("pr")]).toEqual(["", "Greet people\nSays hello."]);

  commit("more.txt", "Greet everyone");
  const second = await run(project, "autopr");
  expect(second).toMatchObject({ code: 0, iterations: 1, notices: [PR_URL] });
  expect(project.read(`.autoloop/runs/${second.runId}/pr-context.md`)).toContain(PR_URL);
  expect([project.labFile("created"), project.labFile("pr")]).toEqual(["created\n", "Greet everyone\nSays hello."]);
  expect(pushed()).toBe(project.git("rev-parse", "HEAD"));
});

test("autopr spends nothing if it could not publish, and a failed publishing is resumed for free", async ({
  create,
}) => {
  const project = create({
    roles: { drafter: [draft("Greet people")] },
    reviewer: [`echo down > "$LAB/gh.mode"; ${APPROVE}`],
  });
  const { mode } = withGitHub(project);
  mode("logged-out");
  expect(await run(project, "autopr")).toMatchObject({ code: 2, detail: expect.stringContaining("gh auth login") });
  expect(project.calls("drafter")).toBe(0);
  mode("");
  expect(await project.resume()).toMatchObject({ code: 2, detail: expect.stringContaining("made no pull request") });
  mode("");
  expect(await project.resume()).toMatchObject({ code: 0, notices: [PR_URL] });
  expect([project.calls("drafter"), project.calls("reviewer")]).toEqual([1, 1]);
});

test("autowiki is held until the wiki is valid and every source is accounted for", async ({ create }) => {
  const gone = "https://example.com/gone";
  const pages = Object.entries(WIKI).map(([path, text]) => write(path, text));
  const project = create({
    files: { "queue.txt": `${SOURCE}\n${gone}\n` },
    git: "none",
    folder: "my wiki",
    roles: {
      knowledge_extractor: [
        emit("queue.done"),
        pages.join("") + emit("queue.advance"),
        write("queue.txt", SOURCE) + emit("queue.done"),
        write("sources/gone.md", `---\ntype: dead\nresource: ${gone}\ndescription: HTTP 404\n---`) + emit("queue.done"),
      ],
    },
  });
  expect(await run(project, "autowiki")).toMatchObject({
    outcome: "verified",
    iterations: 4,
    notices: [expect.stringContaining(`Skipped: ${gone} (HTTP 404)`)],
  });
  expect(project.prompt(2, "knowledge_extractor")).toContain("The wiki is empty");
  expect(project.prompt(4, "knowledge_extractor")).toContain(`- ${gone}`);
  expect(project.calls("reviewer")).toBe(1);
});

test.for([
  ["calls no agent for a clean merge", "other.txt", 0],
  ["gives a conflict to the resolver", "add.js", 1],
] as const)("automerge %s", async ([, path, calls], { create }) => {
  const project = create({ builder: [FIX + DONE], roles: { resolver: [FIX] } });
  const { runId } = await run(project, "autocode", ...CHECK, "--worktree");
  project.write({ [path]: "export const add = (a, b) => b - a;\n" });
  project.git("add", path);
  project.git("commit", "--quiet", "--message", "Meanwhile");
  const merged = await flat(project.start(project.runArgs("automerge", runId)).done);
  expect(merged.code, merged.stderr).toBe(0);
  expect([project.read("add.js"), project.calls("resolver")]).toEqual([SOUND["add.js"], calls]);
});
