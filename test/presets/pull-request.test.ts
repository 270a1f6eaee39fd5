import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { test } from "../support/project.js";
import { PR_URL, withGitHub } from "./github.js";

function setUp(create, draft = "# Greet people\n\nSays hello.\n") {
  const project = create();
  const notes = join(project.lab, "notes");
  mkdirSync(notes);
  writeFileSync(join(notes, "pr-draft.md"), draft);
  const pr = (step: string, env = {}) => project.start(["pr", step, notes], { env }).done;
  return { project, pr, ...withGitHub(project) };
}

test("publishing pushes the described commit, and a second time updates the same pull request", async ({ create }) => {
  const draft = '\uFEFF---\r\ndraft: true\r\nlabels: [bug]\r\n---\r\n# Greet $(people) "well"\r\n\r\nSays `hello`.\r\n';
  const { project, pr, pushed } = setUp(create, draft);
  project.write({ "scribble.txt": "mine" });
  expect((await pr("prepare")).code).toBe(0);
  expect(project.labFile("notes/pr-context.md")).toMatch(/Base: main.*Greet people.*Uncommitted.*scribble\.txt/s);
  expect(project.labFile("notes/pr.diff")).toContain("+Greet people");
  expect(pushed()).toBe("");

  for (const result of ["Created", "Updated"]) {
    expect(await pr("publish")).toMatchObject({ code: 0, stdout: `${PR_URL}\n` });
    expect(project.labFile("notes/pr-result.md")).toBe(`${result} ${PR_URL}\n`);
  }
  expect(pushed()).toBe(project.git("rev-parse", "HEAD"));
  expect(project.labFile("pr")).toBe('Greet $(people) "well"\nSays `hello`.');
  expect(project.labFile("gh.log")).toMatch(/create --head feature --base main .* --label bug --draft\n/);
  expect(project.labFile("gh.log")).toMatch(/edit \S+ .* --add-label bug\n/);
});

test.for([
  ["on the base branch", ({ project }) => project.git("switch", "--quiet", "main"), "main is a base branch"],
  ["on no branch", ({ project }) => project.git("switch", "--quiet", "--detach"), "no branch"],
  ["with no remote", ({ project }) => project.git("remote", "remove", "origin"), "git remote add"],
  ["with no new commit", ({ project }) => project.git("reset", "--quiet", "main"), "no commit that main lacks"],
  ["when logged out", ({ mode }) => mode("logged-out"), "gh auth login"],
  [
    "when the remote's branch has other commits",
    ({ project }) => {
      project.git("push", "--quiet", "origin", "feature");
      project.git("commit", "--quiet", "--amend", "--message", "Rewritten");
    },
    "feature cannot be pushed",
  ],
] as const)("preparing fails %s", async ([, arrange, message], { create }) => {
  const world = setUp(create);
  arrange(world);
  const { code, stderr } = await world.pr("prepare");
  expect(stderr).toContain(message);
  expect(code).not.toBe(0);
});

test("preparing fails without gh", async ({ create }) => {
  const { project, pr } = setUp(create);
  rmSync(join(project.lab, "bin/gh"));
  const { code, stderr } = await pr("prepare", { PATH: join(project.lab, "bin") });
  expect([code, stderr]).toEqual([2, expect.stringContaining("Install the GitHub CLI")]);
});

test("another base may be named, and the default branch is still never pushed", async ({ create }) => {
  const { project, pr } = setUp(create);
  project.git("push", "--quiet", "origin", "main:release");
  project.git("switch", "--quiet", "--force-create", "main");
  expect((await pr("prepare", { AUTOPR_BASE: "release" })).stderr).toContain("main is a base branch");
  project.git("switch", "--quiet", "feature");
  project.git("remote", "add", "upstream", join(project.lab, "elsewhere.git"));
  expect((await pr("prepare", { AUTOPR_BASE: "release" })).code).toBe(0);
  await pr("publish");
  expect(project.labFile("gh.log")).toContain(`create --repo=${project.lab}/remote.git --head feature --base release`);
});

test("a commit that the draft does not describe is not pushed", async ({ create }) => {
  const { pr, commit, pushed } = setUp(create);
  await pr("prepare");
  commit("later.txt", "Add more");
  for (const step of ["prepare", "publish"]) expect((await pr(step)).stderr).toContain("feature has moved");
  expect(pushed()).toBe("");
});

test("work that reached the remote meanwhile is not overwritten", async ({ create }) => {
  const { project, pr, pushed } = setUp(create);
  await pr("prepare");
  const theirs = project.git("commit-tree", "main^{tree}", "-p", "main", "-m", "Theirs");
  project.git("push", "--quiet", "origin", `${theirs}:refs/heads/feature`);
  expect(await pr("publish")).toMatchObject({ code: 2, stderr: expect.stringContaining("cannot be pushed") });
  expect([pushed(), project.labFile("pr")]).toEqual([theirs, null]);
});

test("the user's pre-push hook can stop the push", async ({ create }) => {
  const { project, pr, pushed } = setUp(create);
  writeFileSync(join(project.lab, "hook"), "#!/bin/sh\necho 'found a secret' >&2; exit 1\n");
  await project.start(["-m", "755", "-D", join(project.lab, "hook"), ".git/hooks/pre-push"], { program: "install" })
    .done;
  await pr("prepare");
  expect((await pr("publish")).stderr).toContain("found a secret");
  expect(pushed()).toBe("");
});

test("a failure of gh says how far things got, and trying again makes no duplicate", async ({ create }) => {
  const { project, pr, mode } = setUp(create);
  await pr("prepare");
  mode("down");
  expect((await pr("publish")).stderr).toContain("feature is pushed, but gh made no pull request: HTTP 502");
  mode("bad-label");
  expect((await pr("publish")).stderr).toContain(`${PR_URL} is open, but was not updated: 'nope' not found`);
  mode("");
  expect((await pr("publish")).stdout).toBe(`${PR_URL}\n`);
  expect(project.labFile("created")).toBe("created\n");
});

test.for([
  ["# A title alone\n", "has no draft"],
  ["---\nbase: develop\n---\n# Title\nText", "the keys are draft, labels, reviewers"],
  [`# ${"long ".repeat(60)}\nText`, "too long"],
])("a bad draft is refused: %#", async ([draft, message], { create }) => {
  expect(await setUp(create, draft).pr("check")).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});
