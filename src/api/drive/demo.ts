import { cpSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { packageFile } from "../../host/package.js";
import { findProgram } from "../../host/path.js";
import { Git } from "../../workspace/git.js";
import type { RunSummary } from "../runs/summary.js";
import { run } from "./goal.js";
import type { WatchOptions } from "./options.js";

/** A standalone binary may be on a machine with no Node of its own. */
const onOurNode = () => ({
  check: "node --test",
  env: { ...process.env, PATH: [dirname(process.execPath), process.env.PATH].join(delimiter) },
});

/** The real engine on a sample project in a temporary folder, which is left for the user to look at. */
export async function demo(options: WatchOptions): Promise<RunSummary> {
  const folder = mkdtempSync(join(tmpdir(), "autoloop-demo-"));
  cpSync(packageFile("templates", "demo"), folder, { recursive: true });
  const cwd = join(folder, "project");
  const git = Git.at(cwd, process.env);
  const identity = ["user.name=demo", "user.email=demo@localhost", "commit.gpgSign=false"].flatMap((setting) => [
    "-c",
    setting,
  ]);
  await git.run(["init", "--quiet"]);
  await git.run(["add", "--all"]);
  await git.run([...identity, "commit", "--quiet", "--message", "Add the login check"]);
  return run("Fix the login bug: an email address must match in any letter case", {
    ...options,
    cwd,
    agent: "sh ../scripted-agent.sh",
    ...(!findProgram("npm", process.env) && onOurNode()),
  });
}
