import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { BUGGY, FIX, test, write } from "../support/project.js";
import { terminal } from "../support/terminal.js";

const configOf = (project) => join(project.home, "config.json");

function remember(project, text: string) {
  mkdirSync(project.home, { recursive: true });
  writeFileSync(configOf(project), text);
}

test("with no terminal it shows help", async ({ create }) => {
  expect(await create().cli()).toMatchObject({ code: 0, stdout: expect.stringContaining("Commands:") });
});

test("a newcomer gets four questions, the same command to keep, and a run", async ({
  create,
  skip,
  onTestFinished,
}) => {
  const project = create({ as: "claude", files: { "add.js": "" } });
  symlinkSync(project.agent, join(project.lab, "bin/codex"));
  remember(project, '{"port": 7}');
  const { type, shows, screen } = terminal(project, { skip, onTestFinished }, '"$BIN"');
  await shows(/agent +claude, codex.*1\. Work on a goal.*2\. Have a plan written.*A number/s);
  type("7", "Enter", "Enter");
  await shows(/What is the goal.*>/s);
  type("Fix Bob's $add", "Enter");
  await shows(/Which agent\?\s+1\. claude\s+2\. codex\s+A number/);
  type("1", "Enter");
  await shows(/Which command proves.*>/s);
  type("test -s add.js", "Enter");
  await shows(/VERIFIED.*exit 0/s);
  expect(screen()).toContain(`autoloop run 'Fix Bob'\\''s $add' --agent claude --check 'test -s add.js'`);
  expect(project.prompt(1)).toContain("Fix Bob's $add");
  expect(JSON.parse(readFileSync(configOf(project), "utf8"))).toEqual({ port: 7, agent: "claude" });
});

test("a plan, a check and a remembered agent leave one question", async ({ create, skip, onTestFinished }) => {
  const project = create({ files: { ...BUGGY, "TODO.md": "- [ ] Fix add\n" } });
  remember(project, '{"agent": "agent"}');
  const { type, shows } = terminal(project, { skip, onTestFinished }, '"$BIN"');
  await shows(/check +npm test.*1\. Run the plan in TODO\.md +1 open item.*A number/s);
  type("Enter");
  await shows(/autoloop plan TODO\.md\n.*VERIFIED.*exit 0/s);
});

test("it has a plan written, with an agent that is a command", async ({ create, skip, onTestFinished }) => {
  const project = create({ roles: { planner: [`${write("PLAN.md", "- [ ] Fix add")}say Planned.`] } });
  const { type, shows } = terminal(project, { skip, onTestFinished }, '"$BIN"');
  for (const [question, reply] of [
    [/A number/, "2"],
    [/achieve.*>/s, "Working sums"],
    [/runs your agent.*>/s, "agent"],
  ] as const) {
    await shows(question);
    type(reply, "Enter");
  }
  await shows(/autoloop plan PLAN\.md --prompt 'Working sums' --agent agent.*Build it\?/s);
  type("y", "Enter");
  await shows(/VERIFIED.*exit 0/s);
});

test("it offers to resume a run that stopped here", async ({ create, skip, onTestFinished }) => {
  const project = create({ builder: ["echo 1 > note; say Done.", FIX] });
  const { runId } = await project.run("--max-iterations", "1");
  const { type, shows } = terminal(project, { skip, onTestFinished }, '"$BIN"');
  await shows(/1\. Resume "Fix the add function" +stopped.*A number/s);
  type("Enter");
  await shows(new RegExp(`autoloop resume ${runId}.*VERIFIED.*exit 0`, "s"));
});

test("it asks for a new cap for a run that spent its own", async ({ create, skip, onTestFinished }) => {
  const project = create({ builder: [`echo '{"cost_usd":2}' > "$AUTOLOOP_USAGE_FILE"; say Spent.`] });
  const { runId } = await project.run("--max-cost", "1", "--check", "false");
  const { type, shows } = terminal(project, { skip, onTestFinished }, '"$BIN"');
  await shows(/1\. Resume.*A number/s);
  type("Enter");
  await shows(/How many dollars.*>/s);
  type("1.5", "Enter");
  await shows(new RegExp(`autoloop resume ${runId} --max-cost 1.5.*exit 3`, "s"));
});

test("Ctrl+C leaves with 130, having started and remembered nothing", async ({ create, skip, onTestFinished }) => {
  const project = create({ as: "claude", files: {}, git: "none" });
  const { type, shows } = terminal(project, { skip, onTestFinished }, '"$BIN"');
  await shows(/need a git repository.*What is the goal.*>/s);
  type("Anything", "Enter");
  await shows(/Which command proves.*>/s);
  type("C-c");
  await shows(/Nothing was started\.\s+exit 130/);
  expect([project.calls(), existsSync(configOf(project))]).toEqual([0, false]);
});

test("the remembered agent comes after flags and the project's, and only while it is installed", async ({ create }) => {
  const project = create({ as: "claude" });
  const agentOf = async (...flags: string[]) =>
    /^ *agent +(\S+)/m.exec((await project.cli("run", "Do it", "--check", "false", "-i", "1", ...flags)).stdout)?.[1];
  symlinkSync("/bin/sh", join(project.lab, "bin/mine"));
  remember(project, '{"agent": "mine -c date"}');
  expect([await agentOf(), await agentOf("-b", "claude")]).toEqual(["mine", "claude"]);
  project.write({ "autoloops.toml": '[backend]\ncommand = "echo hi"\n' });
  expect(await agentOf()).toBe("echo");
  for (const file of [join(project.dir, "autoloops.toml"), join(project.lab, "bin/mine")]) rmSync(file);
  expect(await agentOf()).toBe("claude");
});
