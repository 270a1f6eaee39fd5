import { expect } from "vitest";
import { dashboard } from "../dashboard/support.js";
import { checklist, planned } from "../support/plans.js";
import { BIN, BUGGY, FIX, test } from "../support/project.js";

/** Runs the report's own command, as a person would paste it, from another folder. */
const paste = (project, command: string) =>
  project.start(["-c", `autoloop() { "$BIN" "$@"; }; ${command}`], { program: "sh", cwd: project.lab, env: { BIN } })
    .done;

const reported = async (project, runId: string) => (await project.json("report", runId)).runs[0];

const QUICK = ["--review", "off", "--check", "true"];
const LINES = "1\n2\n3\n4\n5\n6\n";

test.for(["committed", "none"])(
  "undoing work in place keeps later edits, and can be taken back (git: %s)",
  async (git, { create }) => {
    const project = create({
      git,
      files: { "a.txt": LINES },
      builder: ["sed -i.bak s/1/one/ a.txt; mv a.txt.bak new.txt; say Done."],
    });
    const { runId } = await project.run(...QUICK);
    const { undo, isUncommitted } = await reported(project, runId);
    expect(isUncommitted).toBe(true);
    project.write({ "a.txt": LINES.replace("1", "uno") });
    expect(await paste(project, undo)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("same lines of a.txt"),
    });
    expect(project.read("new.txt")).toBe(LINES);

    project.write({ "a.txt": "one\n2\n3\n4\n5\nsix\n", "mine.txt": "mine" });
    const { stdout } = await paste(project, undo);
    expect(["a.txt", "new.txt", "mine.txt"].map(project.read)).toEqual(["1\n2\n3\n4\n5\nsix\n", null, "mine"]);
    expect((await paste(project, undo)).stdout).toContain("gone already");
    expect(await reported(project, runId)).toMatchObject({ isUndone: true, isUncommitted: false, undo: null });
    await paste(project, stdout.split("take that back: ")[1]);
    expect(await reported(project, runId)).toMatchObject({ isUndone: false, undo });
    expect(project.read("a.txt")).toBe("one\n2\n3\n4\n5\nsix\n");
  },
);

test("undoing a stopped run twice leaves the user's later work alone", async ({ create }) => {
  const project = create({ builder: ["echo 1 > half.txt; autoloop emit continue more; say Later."] });
  const { runId } = await project.run(...QUICK, "--max-iterations", "1");
  project.write({ "mine.txt": "mine" });
  expect((await project.json("undo", runId)).files).toEqual(["half.txt"]);
  expect((await project.json("undo", runId)).files).toEqual([]);
  expect(project.read("mine.txt")).toBe("mine");
  expect(await reported(project, runId)).toMatchObject({ isUndone: true, needs: null });
});

const COMMIT = "git -c user.name=a -c user.email=a@example.com commit -q";

test.for([
  ["main", "--automerge"],
  ["main", "--automerge --merge-strategy merge"],
  ["main", "--automerge --merge-strategy rebase"],
  ["work", "--git-branch work"],
])("undoing committed work takes out the agent's own commits too (%s %s)", async ([branch, flags], { create }) => {
  const project = create({ builder: [`echo 1 > own.txt; git add own.txt; ${COMMIT} -m Own; ${FIX}`] });
  const { runId } = await project.run(...QUICK, ...flags.split(" "));
  const { undo, commit } = await reported(project, runId);
  expect(commit).toEqual({ id: project.git("rev-parse", branch), branch });
  project.write({ "later.txt": "later" });
  project.git("add", "later.txt");
  project.git("commit", "--quiet", "--message", "Later");
  if (branch === "work") project.git("switch", "--quiet", "main");
  expect((await paste(project, undo)).code).toBe(0);
  const start = project.git("rev-list", "--max-parents=0", "HEAD");
  expect(project.git("diff", "--name-only", start, branch)).toBe("later.txt");
  expect(project.git("status", "--porcelain")).toBe("");
  expect(await reported(project, runId)).toMatchObject({ isUndone: true, undo: null });
});

test("work counts as landed only while it is on the branch, whoever reverts it or the revert", async ({ create }) => {
  const project = create();
  const { runId } = await project.run(...QUICK, "--automerge");
  const headline = async () => (await project.cli("report", "--peek")).stdout;
  project.git("revert", "--no-edit", "HEAD");
  expect(await headline()).toMatch(/^(?!.*1 landed).*undone +its work has been taken out/s);
  expect((await (await dashboard(project)).view("run", { id: runId })).undone).toBe("Its work");
  project.git("revert", "--no-edit", "HEAD");
  expect(await headline()).toMatch(/^(?!.*undone).*1 landed/s);
});

test("a plan's item is undone between its neighbours, and is open again", async ({ create }) => {
  const project = planned(create, checklist("one", "two", "three"));
  const { runId } = await project.plan("--review", "off");
  const { parts, undo } = await reported(project, runId);
  project.write({ "PLAN.md": `${project.read("PLAN.md")}\nMy note.\n`, "two.txt": "edited" });
  expect(await paste(project, parts[1].undo)).toMatchObject({ code: 1, stderr: expect.stringContaining("two.txt") });
  expect([project.ticks(), project.git("diff", "--cached", "--name-only")]).toEqual(["xxx", ""]);

  project.git("checkout", "two.txt");
  await paste(project, parts[1].undo);
  expect([project.ticks(), project.git("ls-files", "*.txt")]).toEqual(["x x", "one.txt\nthree.txt"]);
  expect(project.git("show", "HEAD:PLAN.md")).toContain("[ ] two");
  expect(await project.json("report", runId)).toMatchObject({
    totals: { landed: 2 },
    runs: [{ isUndone: false, parts: [{ isUndone: false }, { isUndone: true }, { isUndone: false }] }],
  });
  const states = ["landed", "undone", "landed"].map((state) => ({ state }));
  expect((await (await dashboard(project)).view("run", { id: runId })).plan).toMatchObject({
    ...{ landed: 2, open: 1, items: states },
    diagram: { nodes: states },
  });
  await paste(project, undo);
  expect(await project.json("report", runId)).toMatchObject({ totals: { landed: 0 }, runs: [{ isUndone: true }] });
  expect(project.git("diff", "--stat", project.git("rev-list", "--max-parents=0", "HEAD"), "HEAD")).toBe("");
  expect(project.read("PLAN.md")).toBe(`${checklist("one", "two", "three")}\nMy note.\n`);
});

test.for([[[]], [["--automerge"]]])(
  "a chain's step is undone, and the next one's work stays %j",
  async ([flags], { create }) => {
    const step = (name: string) => `echo 1 > ${name}.txt; autoloop emit task.complete; say Done.`;
    const files = {
      "solo/autoloops.toml": "",
      "solo/topology.toml": '[[role]]\nid = "builder"\nemits = ["task.complete"]\nprompt = "Work."\n',
    };
    const project = create({ files, builder: [step("first"), step("second")] });
    const { runId } = await project.run(...QUICK, "--chain", "./solo,./solo", ...flags);
    const { parts } = await reported(project, runId);
    expect(parts).toMatchObject([{ changes: { files: ["first.txt"] } }, { changes: { files: ["second.txt"] } }]);
    await paste(project, parts[0].undo);
    expect(["first.txt", "second.txt"].map(project.read)).toEqual([null, "1\n"]);
    expect(await reported(project, runId)).toMatchObject({
      isUndone: false,
      parts: [{ isUndone: true }, { isUndone: false }],
    });
  },
);

test("work that is only in a worktree has no undo, and an agent may undo nothing", async ({ create }) => {
  const project = create({ builder: [`autoloop undo "$AUTOLOOP_RUN_ID" 2> "$LAB/heard"; ${FIX}`] });
  const { runId } = await project.run(...QUICK, "--worktree");
  expect(await reported(project, runId)).toMatchObject({
    ...{ undo: null, keptOn: `autoloop/${runId}` },
    needs: { next: expect.arrayContaining([expect.objectContaining({ command: `autoloop worktree merge ${runId}` })]) },
  });
  expect((await project.json("undo", runId)).error.code).toBe("cannot_undo");
  expect(project.labFile("heard")).toContain("An agent cannot use `autoloop undo`");
  expect(project.read("add.js")).toBe(BUGGY["add.js"]);
});
