import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { afterLanding, checklist, DO, planned, when, whenStarted } from "../support/plans.js";
import { BUGGY, FIX, flat, SOUND, until, write } from "../support/project.js";
import { test } from "../support/quick-check.js";

const QUICK = ["--check", "true", "--review", "off"];
const VERIFIED = { code: 0, outcome: "verified" };
const PAIR = checklist("[P] a", "[P] b");
/** Both start from one commit, and `a` lands first. */
const racing = (a: string, b: string, ...later: string[]) => ({
  a: [`${whenStarted("b")}\n${a}`],
  b: [`${afterLanding("a")}\n${b}`, ...later],
});
const isCalm = (project) =>
  !existsSync(join(project.dir, ".git/MERGE_HEAD")) && project.git("ls-files", "--unmerged") === "";

describe("F38 the merge fails", () => {
  const sameLine = { files: { shared: "start\n" }, items: racing("echo a > shared", "echo b > shared") };

  test("an agent resolves a conflict, and both items land", async ({ create }) => {
    const project = planned(create, PAIR, {
      ...sameLine,
      resolver: ['cp shared "$LAB/seen"; printf "a\\nb\\n" > shared'],
    });
    expect(await project.plan(...QUICK)).toMatchObject(VERIFIED);
    expect(project.labFile("seen")).toMatch(/^<{7}.*\na\n={7}\nb\n>{7}/);
    expect(project.prompt(1, "resolver")).toContain("- shared");
    expect([project.read("shared"), project.landed(), project.git("branch", "--format=%(refname:short)")]).toEqual([
      "a\nb\n",
      ["a", "b"],
      "main",
    ]);
  });

  test("one that is not resolved stays on its branch, after bounded tries", async ({ create }) => {
    const project = planned(create, PAIR, {
      ...sameLine,
      items: racing("echo a > shared", "echo b > shared", "say Done."),
    });
    const run = await project.plan(...QUICK);
    expect(run).toMatchObject({ code: 3, plan: { items: [{ state: "landed" }, { state: "unlanded" }] } });
    expect([project.read("shared"), project.ticks(), project.calls("resolver"), isCalm(project)]).toEqual([
      "a\n",
      "x ",
      3,
      true,
    ]);
    expect(project.git("show", `${run.plan.items[1].branch}:shared`)).toBe("b");

    // There a person can resolve it.
    project.git("switch", "--quiet", run.plan.items[1].branch);
    project.git("merge", "--quiet", "--no-edit", "--strategy-option", "ours", "main");
    project.write({ shared: "by hand\n" });
    project.git("commit", "--quiet", "--all", "--message", "Resolve");
    project.write({ more: "" });
    project.git("add", "more");
    project.git("commit", "--quiet", "--message", "Add more");
    project.git("switch", "--quiet", "main");
    expect(await project.json("worktree", "diff", run.plan.items[1].runId)).toMatchObject({
      files: ["more", "shared"],
    });
    expect(await project.resume()).toMatchObject(VERIFIED);
    expect([project.read("shared"), project.calls("resolver"), project.git("branch")]).toEqual([
      "by hand\n",
      3,
      "* main",
    ]);
  });

  const obstacles = {
    "overlapping uncommitted edits": ["shared", "echo a > shared"],
    "an untracked file": ["new.txt", "echo a > new.txt"],
    "an ignored file": ["local.txt", ": > .gitignore; echo a > local.txt"],
  };
  test.for(Object.entries(obstacles))(
    "with %s in the way, the item waits on its branch and lands on resume",
    async ([, [path, work]], { create }) => {
      const files = { shared: "start\n", ".gitignore": "local.txt\n" };
      const project = planned(create, checklist("a"), { files, work: `echo mine > "$MAIN/${path}"; ${work}` });
      const run = await project.plan(...QUICK);
      expect(run).toMatchObject({
        code: 3,
        outcome: "needs_review",
        stopReason: "merge_failed",
        detail: expect.stringContaining(`Your uncommitted edits are in its way: ${path}. Commit or stash them.`),
      });
      expect([project.read(path), project.landed(), project.ticks(), isCalm(project)]).toEqual([
        "mine\n",
        [],
        " ",
        true,
      ]);
      expect([project.git("diff", "--cached"), project.git("show", `${run.plan.items[0].branch}:${path}`)]).toEqual([
        "",
        "a",
      ]);
      project.git("stash", "--all");
      expect(await project.resume()).toMatchObject({ ...VERIFIED, iterations: 1 });
      expect(project.read(path)).toBe("a\n");
    },
  );

  test("twin: different files merge unattended, around the user's edits and commits", async ({ create }) => {
    const commit = 'git -C "$MAIN" -c user.name=u -c user.email=u@example.com commit -q --allow-empty -m user -- mine';
    const project = planned(create, PAIR, {
      files: { mine: "", staged: "" },
      items: racing(DO, `echo 1 > "$MAIN/mine"; ${commit}; echo 2 > "$MAIN/mine"; ${DO}`),
    });
    project.write({ staged: "staged\n" });
    project.git("add", "staged");
    expect(await project.plan(...QUICK)).toMatchObject(VERIFIED);
    expect([project.landed(), project.git("status", "--short"), project.calls("resolver")]).toEqual([
      ["a", "user", "b"],
      " M mine\nM  staged",
      0,
    ]);
  });

  test("twin: eight items that all append to one file all land", async ({ create }) => {
    const names = [..."abcdefgh"];
    const resolver = ["sed -i '/^[<=>]\\{7\\}/d' log"];
    const project = planned(create, checklist(...names.map((name) => `[P] ${name}`)), {
      files: { log: "" },
      work: "echo $AUTOLOOP_ITEM >> log",
      resolver,
    });
    expect(await project.plan(...QUICK)).toMatchObject(VERIFIED);
    expect(project.read("log").trim().split("\n").toSorted()).toEqual(names);
  });
});

describe("F39 green apart, red together", () => {
  const notBoth = "! test -f a.txt -a -f b.txt";

  test("the merged tree is checked before the target moves, and the item goes back", async ({ create }) => {
    const project = planned(create, PAIR, { items: racing(DO, DO, "mv b.txt c.txt") });
    expect(await project.plan("--check", notBoth, "--review", "off")).toMatchObject({ ...VERIFIED, iterations: 3 });
    expect(project.promptOf("b", 2)).toContain("Together with yours it fails");
    expect(project.git("log", "--format=", "--name-only")).not.toContain("b.txt");
  });

  test("so is the Verify command of an item that landed meanwhile", async ({ create }) => {
    const plan = checklist(`[P] a\n  - Verify: \`test -f a.txt && ${notBoth}\``, "[P] b");
    const project = planned(create, plan, { items: racing(DO, DO) });
    expect([(await project.plan(...QUICK)).code, project.landed()]).toEqual([3, ["a"]]);
  });

  test("conflict markers that the resolver leaves never land", async ({ create }) => {
    const resolver = ["sed -i '/^[<>]\\{7\\}/d' shared; say Resolved.", "say Really."];
    const project = planned(create, PAIR, {
      files: { shared: "start\n" },
      items: racing("echo a > shared", "echo b > shared"),
      resolver,
    });
    project.git("config", "color.ui", "always");
    expect([(await project.plan(...QUICK)).code, project.read("shared")]).toEqual([3, "a\n"]);
    expect(project.prompt(2, "resolver")).toContain("Conflict markers are still in shared");
  });

  test("twin: a document that shows markers as an example merges, even through a conflict", async ({ create }) => {
    const doc = (title: string) =>
      write("doc.md", `${title}\n\n\n\n<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> topic`);
    const project = planned(create, PAIR, {
      files: { "doc.md": "start\n" },
      items: racing(doc("A"), doc("B")),
      resolver: [doc("A and B")],
    });
    expect(await project.plan(...QUICK)).toMatchObject(VERIFIED);
    expect(project.read("doc.md")).toMatch(/^A and B\n+<{7} HEAD/);
  });
});

describe("F42 ignored files", () => {
  const files = {
    ".gitignore": ".env\nnode_modules\n",
    ".env": "KEY=real\n",
    ".env.example": "KEY=\n",
    "node_modules/dep/index.js": "",
  };
  const check = ["--check", "grep -q real .env && test -f node_modules/dep/index.js"];

  test("are provided, and never committed, even if the agent stops ignoring them", async ({ create }) => {
    const project = planned(create, checklist("a", "b"), { files, items: { a: [`: > .gitignore; ${DO}`] } });
    expect(await project.plan(...check)).toMatchObject(VERIFIED);
    expect(project.git("ls-files")).toBe(".env.example\n.gitignore\nPLAN.md\na.txt\nb.txt");
  });

  test("an item's edit to one cannot land, so the final check does without it", async ({ create }) => {
    const project = planned(create, checklist("a", "b"), { files, items: { a: [`echo KEY=new > .env; ${DO}`] } });
    const run = await project.plan("--parallel", "1", "--check", "[ ! -e b.txt ] || grep new .env");
    expect(run).toMatchObject({ stopReason: "final_check_failed" });
  });

  test.for([
    ["a goal whose check passes only on an edit to one is not merged", "new", null],
    ["twin: an edit that the check does not need holds nothing up", "real", ""],
  ])("%s", async ([, needed, merged], { create }) => {
    const project = create({ files, builder: ["echo KEY=new >> .env; touch made; say Done."] });
    await project.run("--automerge", "-i", "1", "--review", "off", "--check", `test -e made && grep ${needed} .env`);
    expect([project.read("made"), project.read(".env")]).toEqual([merged, "KEY=real\n"]);
  });

  test("what set-up makes serves every item and lands with none", async ({ create }) => {
    const project = planned(create, checklist("a", "b"));
    expect(
      await project.plan("--setup", "sleep 0.3; echo built > generated", "--check", "test -f generated"),
    ).toMatchObject(VERIFIED);
    expect(project.read("generated")).toBe(null);
  });

  test("set-up runs again when another item has changed a lock file", async ({ create }) => {
    const project = planned(create, PAIR, {
      files: { ".gitignore": "installed\n", "yarn.lock": "1\n" },
      items: racing("echo 2 > yarn.lock", DO),
    });
    expect(await project.plan("--setup", "cp yarn.lock installed", "--check", "cmp yarn.lock installed")).toMatchObject(
      { ...VERIFIED, iterations: 2 },
    );
  });

  test("a set-up that fails says so before any paid round", async ({ create }) => {
    const project = planned(create, PAIR);
    expect(await project.plan("--setup", "echo no registry >&2; false")).toMatchObject({
      code: 2,
      detail: expect.stringMatching(/no registry.*--setup/),
    });
    expect(project.called()).toEqual([]);
  });
});

describe("F43 the check tests the wrong tree", () => {
  test.for(["relative", "absolute"])(
    "a workspace package behind a link that is %s is the worktree's own",
    async (kind, { create }) => {
      const files = {
        ".gitignore": "node_modules\n",
        "packages/lib/index.js": "exports.ok = true;\n",
        "node_modules/dep/index.js": "original",
      };
      const breaks =
        "echo 'exports.ok = false;' > packages/lib/index.js; echo changed > node_modules/dep/index.js; mkdir -p node_modules/new; say Done.";
      const project = planned(create, checklist("a"), { files, work: breaks });
      symlinkSync(
        kind === "relative" ? "../packages/lib" : join(project.dir, "packages/lib"),
        join(project.dir, "node_modules/lib"),
      );
      const run = await project.plan("--check", `node -e 'process.exit(require("lib").ok ? 0 : 1)'`, "--review", "off");
      expect([run.code, project.landed(), project.promptOf("a", 2).includes("It passed before")]).toEqual([
        3,
        [],
        true,
      ]);
      expect([project.read("node_modules/dep/index.js"), existsSync(join(project.dir, "node_modules/new"))]).toEqual([
        "original",
        false,
      ]);
    },
  );

  test("so is a Python project that is installed as editable", async ({ create }) => {
    const project = planned(create, checklist("a"), {
      files: { ".gitignore": ".venv\n", "api/pyproject.toml": "", "api/src/app.py": "" },
      work: `cd ..; cp .venv/lib/python3/site-packages/app.pth "$LAB"; pwd > "$LAB/cwd"
        echo "$PYTHONPATH" > "$LAB/path"; mkdir __pycache__; touch __pycache__/app.pyc; ${DO}`,
    });
    project.write({ ".venv/pyvenv.cfg": "", ".venv/lib/python3/site-packages/app.pth": `${project.dir}\n` });
    await project.start(project.planArgs("../PLAN.md", ...QUICK), { cwd: join(project.dir, "api") }).done;
    expect(project.labFile("app.pth")).toBe(project.labFile("cwd"));
    // For an environment outside the checkout.
    expect(project.labFile("path")).toBe(`${project.labFile("cwd").trim()}/api/src\n`);
    expect(project.git("show", "--format=", "--name-only")).toBe("PLAN.md\na.txt");
  });
});

describe("where a plan lands", () => {
  test("--git-branch, a detached HEAD and a subfolder", async ({ create }) => {
    const branched = planned(create, PAIR);
    await branched.plan(...QUICK, "--git-branch", "work");
    expect([branched.landed("main"), branched.landed("work").length, branched.ticks()]).toEqual([[], 2, "xx"]);
    const detached = planned(create, null, { files: { "app/PLAN.md": PAIR } });
    detached.git("checkout", "--quiet", "--detach");
    expect(
      await flat(detached.start(detached.planArgs(...QUICK), { cwd: join(detached.dir, "app") }).done),
    ).toMatchObject(VERIFIED);
    expect([detached.landed("main"), detached.read("app/b.txt"), detached.git("status", "--short")]).toEqual([
      [],
      "done\n",
      "",
    ]);
  });

  test("a branch that shares its name with a tag, and whose merges are set to squash", async ({ create }) => {
    const project = planned(create, checklist("a"));
    project.git("tag", "main");
    project.git("config", "branch.main.mergeOptions", "--squash");
    expect(await project.plan(...QUICK)).toMatchObject(VERIFIED);
    expect(project.landed()).toEqual(["a"]);
  });

  test("the ticks in a plan that git ignores are not taken for lost work", async ({ create }) => {
    const project = planned(create, checklist("a"), { files: { ".gitignore": "PLAN.md\n" } });
    expect(await project.plan("PLAN.md", ...QUICK)).toMatchObject({ ...VERIFIED, changes: { discarded: [] } });
  });

  test("a branch named autoloop, which leaves no room for ours, is named before any round", async ({ create }) => {
    const project = planned(create, PAIR);
    project.git("switch", "--quiet", "--create", "autoloop");
    for (const run of [await project.plan(), await project.run("--worktree")])
      expect(run).toMatchObject({ code: 2, stderr: expect.stringContaining("git branch -m autoloop NAME") });
    expect(project.calls()).toBe(0);
  });

  test("a switch of branch during the merged check does not take the work with it", async ({ create }) => {
    const project = create({
      builder: [`touch a; cd "$LAB/project"; touch b; git add b; git -c user.name=u -c user.email=u commit -qm Mine`],
    });
    const check = `[ ! -e a ] || [ ! -e b ] || git -C "$LAB/project" switch -qC other`;
    await project.run("--automerge", "--review", "off", "--check", check);
    expect(["main", "other"].map((branch) => project.git("log", "-1", "--format=%s", branch))).toEqual([
      "Fix the add function",
      "Mine",
    ]);
  });

  test("--worktree leaves the checkout alone until it is merged", async ({ create }) => {
    const project = planned(create, checklist("a", "b"));
    const { runId } = await project.plan(...QUICK, "--worktree");
    expect([project.landed(), project.ticks(), project.landed(`autoloop/${runId}`)]).toEqual([[], "  ", ["a", "b"]]);
    expect(await project.json("worktree", "merge", runId, "--strategy", "rebase")).toMatchObject({
      outcome: "verified",
    });
    expect([project.landed(), project.ticks(), await project.json("worktree", "list")]).toEqual([["a", "b"], "xx", []]);
  });

  test("a person can land an item that a reviewer would not", async ({ create }) => {
    const project = planned(create, checklist("a", "b"), { reviews: { a: ["say Hmm."] } });
    const [{ runId }] = (await project.plan("--check", "true")).plan.items;
    expect(await project.json("worktree", "diff", runId)).toMatchObject({ files: ["a.txt"], insertions: 1 });
    expect(await project.json("worktree", "merge", runId)).toMatchObject({ outcome: "verified", iterations: 2 });
    expect([project.ticks(), await project.json("worktree", "list")]).toEqual(["xx", []]);
  });
});

describe("a goal in a worktree", () => {
  const commitOnMain = (project, files) => {
    project.write(files);
    project.git("add", "--all");
    project.git("commit", "--quiet", "--message", "Meanwhile");
  };

  test("runs beside one in the checkout, is committed to its branch, and touches nothing else", async ({ create }) => {
    const project = create({ builder: [`${when('[ -e "$LAB/go" ]')}; say Waited.`, FIX] });
    const inPlace = project.launch("-i", "1");
    await until(() => project.calls());
    project.write({ "draft.txt": "" });
    const run = await project.run("--worktree");
    expect(run.stderr).toContain("will not see your uncommitted draft.txt");
    expect(run).toMatchObject({ ...VERIFIED, commit: { branch: `autoloop/${run.runId}` } });
    expect([project.read("add.js"), project.git("show", `${run.commit.branch}:add.js`)]).toEqual([
      BUGGY["add.js"],
      SOUND["add.js"].trim(),
    ]);
    project.write({ "../go": "" });
    expect((await flat(inPlace.done)).iterations).toBe(1);
    expect(await project.json("worktree", "show", run.runId)).toMatchObject({
      status: "unmerged",
      base: "main",
      path: run.worktree.path,
    });
  });

  test.for([
    ["run", "Fix it", "--worktree"],
    ["plan", "tasks.md"],
  ])("%s finds an agent by a relative path that is not in the commit", async (words, { create }) => {
    const project = create();
    project.write({ "tasks.md": "- [ ] Fix it\n" });
    expect(await project.json(...words, "--agent", "../bin/agent --fast", ...QUICK)).toMatchObject({ iterations: 1 });
    expect(project.labFile("builder.1.args")).toBe("--fast\n");
  });

  const histories = {
    squash: ["Fix the add function"],
    merge: ["Merge: Fix the add function"],
    rebase: ["Own step", "Fix the add function"],
  };
  test.for(Object.entries(histories))(
    "--automerge by %s merges onto a branch that has moved, and tidies up",
    async ([strategy, subjects], { create }) => {
      const own = "touch step; git add step; git -c user.name=a -c user.email=a@example.com commit -qm 'Own step'";
      const project = create({ builder: [`${own}; ${when('[ -e "$LAB/go" ]')}\n${FIX}`] });
      const { done } = project.launch("--automerge", "--merge-strategy", strategy);
      await until(() => project.calls());
      commitOnMain(project, { other: "", "../go": "" });
      const run = await flat(done);
      expect(run).toMatchObject({
        ...VERIFIED,
        merged: { into: "main", commit: project.git("rev-parse", "HEAD") },
        worktree: null,
      });
      expect(project.git("log", "--reverse", "--first-parent", "--format=%s").split("\n")).toEqual([
        "Start",
        "Meanwhile",
        ...subjects,
      ]);
      expect([
        project.read("add.js"),
        project.read("other"),
        project.read("step"),
        project.git("status", "--short"),
      ]).toEqual([SOUND["add.js"], "", "", ""]);
      expect([project.git("branch", "--format=%(refname:short)"), (await project.json("diff")).files]).toEqual([
        "main",
        ["add.js", "step"],
      ]);
    },
  );

  test("`worktree merge` has an agent resolve a conflict", async ({ create }) => {
    const project = create({ roles: { resolver: [write("add.js", `// Meanwhile\n${SOUND["add.js"]}`)] } });
    const { runId } = await project.run("--worktree");
    commitOnMain(project, { "add.js": "export const add = (a, b) => a - b; // Meanwhile\n" });
    expect(await project.json("worktree", "merge", runId)).toMatchObject({ outcome: "verified", iterations: 2 });
    expect(project.read("add.js")).toBe(`// Meanwhile\n${SOUND["add.js"]}`);
  });

  test("a worktree that was deleted by hand is made again, with its uncommitted work", async ({ create }) => {
    const project = create({ builder: ["echo half > new; autoloop emit continue more"] });
    const { runId, worktree } = await project.run("--worktree", "-i", "1", ...QUICK);
    rmSync(join(worktree.path, "../.."), { recursive: true });
    await project.cli("worktree", "merge", runId);
    expect(project.read("new")).toBe("half\n");
  });

  test("work that fails is not merged, by --automerge or by hand", async ({ create }) => {
    const project = create({ files: SOUND, builder: [`${write("add.js", BUGGY["add.js"])}say Done.`] });
    const { runId, outcome } = await project.run("--automerge");
    expect([outcome, (await project.json("worktree", "merge", runId)).outcome]).toEqual(["stopped", "stopped"]);
    expect(project.read("add.js")).toBe(SOUND["add.js"]);
  });

  test("F14 clean leaves uncommitted and unmerged work and says why; even --force keeps it on its branch", async ({
    create,
  }) => {
    const project = create();
    const [dirty, unmerged] = [await project.run("--worktree"), await project.run("--worktree")];
    mkdirSync(join(dirty.worktree.path, "notes"));
    writeFileSync(join(dirty.worktree.path, "notes/draft"), "unsaved");
    expect((await project.cli("worktree", "clean")).stdout).toMatch(
      /^Nothing was removed.\nKept .*: it is not merged.*\nKept .*: it has uncommitted edits/,
    );
    expect((await project.json("worktree", "clean", "--force")).removed).toHaveLength(2);
    expect([existsSync(dirty.worktree.path), project.git("show", `${dirty.worktree.branch}:notes/draft`)]).toEqual([
      false,
      "unsaved",
    ]);
    expect(await project.json("worktree", "merge", unmerged.runId)).toMatchObject({ outcome: "verified" });
    expect(project.read("add.js")).toBe(SOUND["add.js"]);
  });

  test("F14 twin: a clean, merged worktree goes without a prompt, whoever merged it", async ({ create }) => {
    const project = create();
    const [byUser, kept] = [await project.run("--worktree"), await project.run("--automerge", "--keep-worktree")];
    project.git("merge", "--quiet", "--no-edit", byUser.worktree.branch);
    expect(await project.json("worktree", "clean")).toMatchObject({
      removed: [{ runId: kept.runId }, { runId: byUser.runId }],
      kept: [],
    });
    expect([
      project.git("worktree", "list").split("\n").length,
      project.git("branch", "--format=%(refname:short)"),
    ]).toEqual([1, "main"]);
  });
});

describe("a plan in a worktree", () => {
  test("--automerge merges it, around the user's edits to the plan, which are followed and never committed", async ({
    create,
  }) => {
    const project = planned(create, checklist("a", "b"), {
      items: { a: [`echo '- [ ] c' >> "$MAIN/PLAN.md"; ${DO}`] },
    });
    expect(await project.plan(...QUICK, "--automerge")).toMatchObject({
      ...VERIFIED,
      merged: { commit: expect.any(String) },
    });
    expect([project.git("ls-files"), project.ticks(), project.git("status", "--short")]).toEqual([
      "PLAN.md\na.txt\nb.txt\nc.txt",
      "xxx",
      " M PLAN.md",
    ]);
  });

  test("an untracked plan is ticked only by the merge, which runs its Verify commands", async ({ create }) => {
    const project = planned(create, null, { files: { README: "" } });
    project.write({ "PLAN.md": checklist("a\n  - Verify: `test -f a.txt -a -f README`") });
    const { runId } = await project.plan("--worktree");
    project.git("mv", "README", "READ.ME");
    project.git("commit", "--quiet", "--message", "Rename");
    expect([project.ticks(), (await project.json("worktree", "merge", runId, "--keep-worktree")).merged]).toEqual([
      " ",
      null,
    ]);
    project.git("revert", "--no-edit", "HEAD");
    expect(await project.resume(runId)).toMatchObject({ code: 0, merged: { into: "main" } });
    expect([project.ticks(), project.read("a.txt")]).toEqual(["x", "done\n"]);
  });
});

test("a branch that the user is rebasing does not move", async ({ create }) => {
  const rebase = `GIT_SEQUENCE_EDITOR='sed -i s/pick/edit/' git -C "$MAIN" -c user.name=u -c user.email=u@example.com rebase -q -i --root`;
  const project = planned(create, checklist("a"), { work: `${rebase}; ${DO}` });
  expect(await project.plan(...QUICK)).toMatchObject({
    stopReason: "merge_failed",
    detail: expect.stringContaining("rebase"),
  });
  project.git("rebase", "--continue");
  expect([(await project.resume()).outcome, project.landed()]).toEqual(["verified", ["a"]]);
});

test("F43 an activated environment, or one outside the checkout, runs the worktree's code", async ({ create }) => {
  const files = { ".gitignore": ".venv\n", "pyproject.toml": "", "src/app.py": "", ".venv/bin/python": "" };
  const project = planned(create, checklist("a"), {
    files,
    work: `echo "$PWD $VIRTUAL_ENV $PYTHONPATH" > "$LAB/agent-env"; ${DO}`,
  });
  Object.assign(project.env, {
    VIRTUAL_ENV: join(project.dir, ".venv"),
    PATH: `${project.dir}/.venv/bin:${project.env.PATH}`,
  });
  const check = 'test "$(echo $PATH | cut -d: -f1)" = "$PWD/.venv/bin" -a "$PYTHONPATH" = "$PWD/src"';
  expect(await project.plan("--check", check)).toMatchObject(VERIFIED);
  expect(project.labFile("agent-env")).toMatch(/^(\S+) \1\/\.venv \1\/src\n$/);
});
