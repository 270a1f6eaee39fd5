import { expect, test } from "vitest";
import { projectNamed } from "../../src/workspace/remote.js";

test.for([
  ["git.example/team/app", "https://git.example/team/app.git"],
  ["git.example/team/app", "https://me:p%40ss@Git.Example:8443/team/app/"],
  ["git.example/team/app", "git@git.example:team/app.git"],
  ["git.example/team/app", "ssh://git@git.example:2222/team/app"],
  ["git.example/team/app2", "git@git.example:team/app2.git"],
  ["/srv/app", "/srv/app.git"],
  ["/srv/app", "file:///srv/app.git"],
  ["/srv/app", "/srv/other/../app/.git"],
  ["/srv/app", "../app.git"],
])("%s is the project of %s", ([project, url]) => {
  expect(projectNamed(url, "/srv/clone")).toBe(project);
});
