import { expect } from "vitest";
import { Git } from "../../src/workspace/git.js";
import { locate } from "../../src/workspace/merge.js";
import { test } from "../support/project.js";

test("a worktree that is being added does not fail the commands that list worktrees", async ({ create }) => {
  const project = create();
  project.git("worktree", "add", "--detach", "../other");
  const git = Git.at(project.dir, project.env);
  project.write({ ".git/worktrees/other/commondir": "" });
  expect(() => project.git("worktree", "list")).toThrow(/failed to read/);

  setTimeout(() => project.write({ ".git/worktrees/other/commondir": "../..\n" }), 100);
  expect(await locate(git, "main", project.dir)).toMatchObject({ checkedOutIn: project.dir });
});
