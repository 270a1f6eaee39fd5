import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { describe, expect } from "vitest";
import { installSkill, removeSkill } from "../../src/builtin/context/install-skill.js";
import { projectInstructions } from "../../src/builtin/context/instructions.js";
import { mcpServers } from "../../src/builtin/context/mcp-config.js";
import { expandSkill, listSkills } from "../../src/builtin/context/skills.js";
import { isRunning } from "../support/project.js";
import { sampleServer } from "./mcp-server.js";
import { test } from "./support.js";

const OWN = "../home/.autoloop";
const skill = (name: string, description = `Does ${name}`, body = "Steps.") =>
  `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`;

describe("AGENTS.md", () => {
  test("is read from the root down, and from nowhere else", ({ create }) => {
    const files = {
      [`${OWN}/AGENTS.md`]: "say-user",
      "../AGENTS.md": "say-above",
      "AGENTS.md": "\ufeffsay-root\r\n",
      "CLAUDE.md": "say-second",
      "a/CLAUDE.md": "say-a",
      "a/b/c/AGENTS.md": "say-below",
    };
    const { dir, env } = create({ files, git: "unborn" });
    symlinkSync("../../../AGENTS.md", join(dir, "a/b/AGENTS.md"));
    expect(projectInstructions(join(dir, "a/b"), env).match(/^say-.*/gm)).toEqual(["say-user", "say-root", "say-a"]);
  });

  test("a huge one is cut, and does not crowd out a nearer one", ({ create }) => {
    const { dir, env, write } = create({ files: {}, git: "unborn" });
    expect(projectInstructions(dir, env)).toBe("");
    write({ "AGENTS.md": "x".repeat(1e6), "a/AGENTS.md": "Near" });
    const text = projectInstructions(join(dir, "a"), env);
    expect(text).toMatch(/\[Cut. The rest is in .*project\/AGENTS.md.*Near$/s);
    expect(text.length).toBeLessThan(34_000);
  });
});

describe("skills", () => {
  test("come from the project and the user, as people save them", async ({ tools }) => {
    const { dir, env, warnings, call } = await tools({
      ".agents/skills/both/SKILL.md": skill("both", "The project's"),
      [`${OWN}/skills/both/SKILL.md`]: skill("both"),
      [`${OWN}/skills/mine/skill.md`]: `\ufeff\n${skill("mine", "Use when: asked")}`.replaceAll("\n", "\r\n"),
      "../home/.ouro/skills/old/SKILL.md": skill("old", ">\n  Two\n  lines", "Fix $ARGUMENTS now."),
      ".claude/skills/bare/SKILL.md": "No front matter",
    });
    const skills = listSkills(dir, env);
    expect(skills.map(({ name, description, scope }) => `${name} ${scope} ${description}`)).toEqual([
      "both project The project's",
      "mine user Use when: asked",
      "old user Two lines",
    ]);
    expect(warnings).toEqual([expect.stringMatching(/bare\/SKILL.md has no description/)]);
    expect(projectInstructions(dir, env)).toContain(`- old (${skills[2].file}): Two lines`);
    expect(expandSkill("$mine a b", skills)).toMatch(/skills\/mine.\n\nSteps.\n\nArguments: a b$/);
    expect(expandSkill("$old $&", skills)).toMatch(/Fix \$& now.$/);
    expect(expandSkill("$HOME is unset", skills)).toBe("$HOME is unset");
    expect(await call("read", { path: skills[1].file })).toMatch(/Steps/);
    expect(await call("write", { path: skills[1].file, content: "" })).toMatch(/outside the workspace/);
  });

  test("a project's link does not open a folder outside it", async ({ create, toolsOn }) => {
    const project = create({ files: { "../else/SKILL.md": skill("else") }, git: "none" });
    mkdirSync(join(project.dir, ".agents/skills"), { recursive: true });
    symlinkSync(join(project.lab, "else"), join(project.dir, ".agents/skills/else"));
    const { call, warnings } = await toolsOn(project);
    expect(warnings).toEqual([expect.stringMatching(/leaves the repository/)]);
    expect(await call("read", { path: "../else/SKILL.md" })).toMatch(/outside the workspace/);
  });

  test("are installed from a folder or a git URL, and removed", async ({ create }) => {
    const files = {
      "skills/a/SKILL.md": skill("a"),
      "skills/a/run.sh": "",
      "b/SKILL.md": skill("../../b"),
      ".agents/skills/c/SKILL.md": skill("c"),
    };
    const { dir, env, home, lab } = create({ files });
    symlinkSync(lab, join(dir, "b/link"));
    await expect(installSkill(`file://${dir}`, dir, env)).rejects.toMatchObject({
      next: expect.stringContaining("skills/a"),
    });
    await expect(installSkill(`file://${dir}#../..`, dir, env)).rejects.toThrow(/leaves the repository/);
    await expect(installSkill(`file://${lab}/gone`, dir, env)).rejects.toThrow(/could not be cloned/);
    await expect(installSkill(`file://${dir}#skills/a`, dir, env, AbortSignal.abort())).rejects.toThrow(/Stopped/);
    await installSkill(`file://${dir}#skills/a`, dir, env);
    await installSkill("b", dir, env);
    await expect(installSkill("b", dir, env)).rejects.toThrow(/installed already/);
    expect(readdirSync(join(home, "skills"), { recursive: true }).sort()).toEqual([
      "a",
      "a/SKILL.md",
      "a/run.sh",
      "b",
      "b/SKILL.md",
    ]);
    removeSkill("a", dir, env);
    expect(() => removeSkill("c", dir, env)).toThrow(/not installed by autoloop/);
    expect(() => removeSkill("..", dir, env)).toThrow(/No skill is named/);
    expect(listSkills(dir, env).map(({ name }) => name)).toEqual(["b", "c"]);
  });

  test("an install that is stopped leaves no file and no process", async ({ create }) => {
    const { dir, env, home, lab } = create();
    // Real git runs this as its transport. It never answers, and is slow to go.
    const ssh = `trap 'sleep 0.3; exit' TERM; echo $$ > ${lab}/pid; for _ in $(seq 200); do sleep 0.1; done; :`;
    const stop = new AbortController();
    const stalled = { ...env, GIT_SSH_COMMAND: ssh, GIT_SSH_VARIANT: "simple" };
    const install = installSkill("ssh://127.0.0.1/skill.git", dir, stalled, stop.signal);
    const transport = () => Number(readFileSync(join(lab, "pid"), "utf8"));
    await expect.poll(transport, { timeout: 30_000 }).toBeGreaterThan(0);
    stop.abort();
    await expect(install).rejects.toThrow(/Stopped/);
    expect(isRunning(transport())).toBe(false);
    expect(readdirSync(join(home, "skills"))).toEqual([]);
  });
});

describe("MCP servers", () => {
  const PROGRAM = { command: "node", args: [join(import.meta.dirname, "mcp-server.js")] };
  const config = (mcpServers: object) => JSON.stringify({ mcpServers });
  const variable = (name: string) => `$\{${name}}`;
  const confine = (argv) => ["env", "CONFINED=yes", ...argv];

  test("the user's are used, see only their own variables, and end with the agent", async ({ tools }) => {
    const servers = {
      s: { ...PROGRAM, env: { GIVEN: variable("TOKEN") }, autoApprove: [] },
      missing: { command: "no-such-program" },
      unset: { command: variable("NOTHING") },
      off: { command: "no-such-program", disabled: true },
    };
    const setup = { env: { TOKEN: "t-1" }, context: { confine } };
    const { call, effect, warnings, toolbox, read } = await tools(
      { [`${OWN}/mcp.json`]: `\ufeff${config(servers)}` },
      setup,
    );
    const values = ["GIVEN", "TOKEN", "CONFINED"].map((name) => call("mcp__s__variable", { name }));
    expect(await Promise.all(values)).toEqual(["t-1", "unset", "unset"]);
    expect(await call("mcp__s__fail", {})).toBe("Error: It broke.");
    expect([effect("mcp__s__variable", {}), effect("mcp__s__fail", {})]).toEqual(["read", "command"]);
    expect(await call(toolbox.tools.at(-1).name.match(/^mcp__s__odd_name_\w+$/)[0], {})).toBe("[No output.]");
    expect(warnings.join("\n")).toMatch(
      /^.*not used: autoApprove.*\n.*"unset".*NOTHING.*\n.*"missing".*no-such-program.*$/,
    );
    await toolbox[Symbol.asyncDispose]();
    expect(isRunning(read("server.pid"))).toBe(false);
  });

  test("a repository's starts only once the user approves that entry, in that repository", async ({
    create,
    toolsOn,
  }) => {
    const files = { ".mcp.json": config({ s: PROGRAM }) };
    const project = create({ files });
    const { warnings } = await toolsOn(project);
    const line = /"approved": \[.*\]/.exec(warnings[0])[0];
    project.write({ ".mcp.json": files[".mcp.json"].replace("{", `{${line},`) });
    await toolsOn(project);
    expect(project.read("server.pid")).toBe(null);

    project.write({ [`${OWN}/mcp.json`]: `{${line}}` });
    expect(await (await toolsOn(project, { confine })).call("mcp__s__variable", { name: "CONFINED" })).toBe("yes");
    const count = (dir: string) => mcpServers(dir, project.env, () => {}).length;
    project.git("worktree", "add", "--quiet", "../worktree");
    project.write({ ".mcp.json": config({ s: { ...PROGRAM, env: { A: "b" } } }) });
    expect([join(project.lab, "worktree"), create({ files }).dir, project.dir].map(count)).toEqual([1, 0, 0]);
  });

  test("one is reached over HTTP, with its headers", async ({ tools, serve }) => {
    const { url } = await serve(async (request, response) => {
      if (request.headers.authorization !== "Bearer t") return response.writeHead(401).end();
      const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
      await sampleServer().connect(transport);
      await transport.handleRequest(request, response);
    });
    const servers = { web: { type: "http", url, headers: { authorization: "Bearer t" } }, shut: { url } };
    const { call, warnings } = await tools({ [`${OWN}/mcp.json`]: config(servers) });
    expect(await call("mcp__web__fail", {})).toBe("Error: It broke.");
    expect(warnings).toEqual([expect.stringMatching(/"shut" was left out/)]);
  });

  test("a broken file of the user's is an error, and a repository's a warning", async ({ tools }) => {
    await expect(tools({ [`${OWN}/mcp.json`]: '{"servers": {}}' })).rejects.toThrow(/under "mcpServers"/);
    expect((await tools({ ".mcp.json": "{" })).warnings).toEqual([expect.stringMatching(/it is not JSON/)]);
  });
});
