/** A project that keeps files in Git LFS. */
import { expect } from "vitest";
import { findProgram } from "../../src/host/path.js";
import { checklist, planned } from "../support/plans.js";
import { freshDatabase } from "../support/postgres.js";
import { needs, until } from "../support/project.js";
import { test, withRemote } from "./fleet.js";

test("the contents of LFS files travel both ways, and a worker without LFS is refused", async ({ create, skip }) => {
  needs(skip, "git-lfs", findProgram("git-lfs", { PATH: "/usr/bin" }));
  const files = { ".gitattributes": "*.bin filter=lfs -text\n" };
  const setup = { files, work: "echo agent >> a.bin; say Done.", env: { AUTOLOOP_DATABASE_URL: freshDatabase() } };
  const project = withRemote(planned(create, checklist("a"), setup));
  project.git("lfs", "install");
  // Neither is pushed, and no worker ever needs the first.
  for (const text of ["draft\n", "mine\n"]) {
    project.write({ "a.bin": text });
    project.git("add", "a.bin");
    project.git("commit", "--message", text);
  }
  const machine = project.machine("w1");
  expect(await machine.cli("worker")).toMatchObject({ code: 2, stderr: expect.stringContaining("git lfs install") });
  machine.git("lfs", "install", "--local");
  const worker = await machine.work();
  const plan = project.launchPlan("--check", "grep -q agent a.bin");
  await until(() => plan.child.exitCode !== null || /cannot/.test(worker.seen.stdout + plan.seen.stderr));
  expect(plan.child.exitCode, worker.seen.stdout + plan.seen.stderr).toBe(0);
  expect([project.read("a.bin"), project.git("status", "--short")]).toEqual(["mine\nagent\n", ""]);
  expect(project.git("show", "HEAD:a.bin")).toContain("oid sha256:");
});
