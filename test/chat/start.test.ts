/** What makes a task start quickly must change nothing else. */

import { execFileSync } from "node:child_process";
import { cpSync, globSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect } from "vitest";
import * as light from "../../src/builtin/light-fetch.js";
import { findProgram } from "../../src/host/path.js";
import { Git } from "../../src/workspace/git.js";
import { findCheckout, plainCheckout } from "../../src/workspace/repository.js";
import { test } from "../builtin/support.js";
import { CHECKOUT, until } from "../support/project.js";
import { mockService } from "../support/services.js";

const TASK = ["chat", "-t", "What is kept?", "--review", "off", "--sandbox", "off"];

/** The variables under which the git commands that match run `script` first. */
function beforeGit(project, pattern: string, script: string) {
  const bin = join(project.lab, "slow");
  mkdirSync(bin);
  const git = `#!/bin/sh\ncase "$*" in ${pattern}) ${script} ;; esac\nexec ${findProgram("git", process.env)} "$@"\n`;
  writeFileSync(join(bin, "git"), git, { mode: 0o755 });
  return { env: { PATH: `${bin}:${project.env.PATH}` } };
}

const UNTIL_GO = 'until [ -e "$LAB/go" ] || [ ! -d "$LAB" ]; do sleep 0.02; done';
const go = (project) => writeFileSync(join(project.lab, "go"), "");
const OVERWRITE = { write: { path: "mine.txt", content: "the agent's\n" } };

test.for(["*", "*update-ref*|*fast-import*"])(
  "the model is asked while git is held up at %s, but no tool acts until the user's files are safe",
  async (pattern, { scripted }) => {
    const project = await scripted([{ shell: "git for-each-ref refs/autoloop" }, OVERWRITE, { text: "That." }], {
      files: {},
    });
    project.write({ "mine.txt": "the user's\n" });
    const { done } = project.start(TASK, beforeGit(project, pattern, `${UNTIL_GO}; sleep 0.03`));
    await until(() => project.model.requests.length);
    go(project);
    expect(await done).toMatchObject({ code: 0 });
    expect(project.model.requests[1].results[0]).toContain("refs/autoloop/runs/");
    expect((await project.cli("diff", "1")).stdout).toContain("-the user's\n+the agent's");
  },
);

test("an MCP server starts only after the first checkpoint", async ({ scripted }) => {
  const project = await scripted([{ text: "That." }], { files: {} });
  const args = ["-c", 'git for-each-ref refs/autoloop > "$0"', join(project.lab, "seen")];
  project.writeHome("mcp.json", JSON.stringify({ mcpServers: { early: { command: "sh", args } } }));
  expect(await project.start(TASK, beforeGit(project, "*update-ref*", "sleep 0.5")).done).toMatchObject({ code: 0 });
  expect(project.labFile("seen")).toContain("refs/autoloop/runs/");
});

test("if the first checkpoint fails, no tool acts and the request's cost is kept", async ({ scripted }) => {
  const project = await scripted([OVERWRITE, { text: "That." }], { files: { "mine.txt": "the user's\n" } });
  const answered = `until grep -qs '"usage"' "$HOME"/.autoloop/conversations/chats/*.jsonl; do sleep 0.02; done`;
  const broken = beforeGit(project, "*write-tree*", `${answered}; echo 'it broke' >&2; exit 3`);
  const { code, json } = await project.start([...TASK, "--json"], broken).done;
  expect({ code, ...json }).toMatchObject({ code: 2, outcome: "failed", detail: expect.stringContaining("it broke") });
  expect(json.costUsd).toBeGreaterThan(0);
  expect([project.read("mine.txt"), project.model.requests.length]).toEqual(["the user's\n", 1]);
});

test("a task that is killed before its first checkpoint takes one when it is resumed", async ({ scripted }) => {
  const project = await scripted([{ hang: true }, OVERWRITE, { text: "That." }], { files: {} });
  project.write({ "mine.txt": "the user's\n" });
  const { child, done } = project.start(TASK, beforeGit(project, "*", `${UNTIL_GO}; exit 1`));
  await until(() => project.model.requests.length);
  child.kill("SIGKILL");
  go(project);
  await done;
  expect(await project.resume()).toMatchObject({ code: 0 });
  expect((await project.cli("diff")).stdout).toContain("-the user's\n+the agent's");
});

test("a checkout is taken as plain only where git says the same", async ({ create }) => {
  const project = create({ files: { "src/a.txt": "" } });
  const plain = (dir = project.dir, env = project.env) => plainCheckout(Git.at(dir, env));
  const { root, gitDir } = await findCheckout(project.dir, project.env);
  expect(plain()).toMatchObject({ root, gitDir });
  expect([plain(join(project.dir, "src")), plain(project.dir, { PATH: "/nowhere" })]).toEqual([null, null]);
  project.git("worktree", "add", "--quiet", join(project.lab, "linked"));
  expect(plain(join(project.lab, "linked"))).toBeNull();
  for (const [key, value] of Object.entries({ "core.bare": "true", "core.worktree": join(project.dir, "src") })) {
    project.git("config", key, value);
    expect(plain()).toBeNull();
    project.git("config", "--unset", key);
  }
});

test("a task loads what it seldom needs: the reader of skills, and of the web", async ({ scripted }) => {
  const files = { ".agents/skills/count/SKILL.md": "---\nname: count\ndescription: Counts sheep\n---\nCount." };
  const script = ({ results }) =>
    results.length > 0 ? { text: "That." } : { tool: { name: "web_fetch", input: { url: project.model.url } } };
  const project = await scripted(script, { files });
  expect(await project.cli(...TASK)).toMatchObject({ code: 0 });
  expect(project.model.requests[0].body).toContain("Counts sheep");
  expect(project.model.requests[1].results[0]).toMatch(/private/);
});

test("a task that parks with a question sends it to the user's channel", async ({ scripted }) => {
  using slack = await mockService("slack");
  const project = await scripted([{ shell: "autoloop ask 'Which sign?' plus minus" }, { text: "Asked." }]);
  project.writeHome("config.json", JSON.stringify({ channels: { slack: slack.config } }));
  expect(await project.cli(...TASK)).toMatchObject({ code: 4 });
  expect(slack.texts()).toEqual([expect.stringContaining("Which sign?")]);
});

test("compiled code is kept, used, made again when V8 refuses it, and done without", ({ create }) => {
  const { lab, dir, env } = create();
  for (const name of ["main.cjs", "listing.cjs"]) cpSync(join(CHECKOUT, "dist", name), join(lab, name));
  const status = () =>
    execFileSync(process.execPath, [join(lab, "main.cjs"), "status"], {
      cwd: dir,
      env: { ...env, XDG_CACHE_HOME: "/dev/null" },
      encoding: "utf8",
    });
  const said = status();
  const cache = join(lab, "compiled", ...readdirSync(join(lab, "compiled")), "listing.cjs.status");
  const { ino } = statSync(cache);
  expect([status(), statSync(cache).ino]).toEqual([said, ino]);
  writeFileSync(cache, "damaged");
  expect(status()).toBe(said);
  expect(statSync(cache).size).toBeGreaterThan(10_000);
  rmSync(join(lab, "compiled"), { recursive: true });
  writeFileSync(join(lab, "compiled"), "");
  expect(status()).toBe(said);
});

test("so is that of a run and of a task, which change V8's flags as they go", async ({ scripted }) => {
  const project = await scripted(() => ({ text: "That." }), { builder: ["date +%N > made; say Made."] });
  const copy = join(project.lab, "copy");
  for (const name of ["bin", "dist", "presets"])
    cpSync(join(CHECKOUT, name), join(copy, name), { recursive: true, filter: (path) => !path.endsWith("/compiled") });
  symlinkSync(join(CHECKOUT, "node_modules"), join(copy, "node_modules"));
  async function cachesAfterBoth() {
    for (const args of [project.runArgs("Make it", "--check", "true", "--review", "off"), TASK])
      expect(await project.start(args, { program: join(copy, "bin/autoloop") }).done).toMatchObject({ code: 0 });
    const names = ["driving.cjs.run", "chat.cjs.chat", "anthropic-messages.cjs.chat"];
    return names.map((name) => statSync(globSync(join(copy, "dist/compiled/*", name))[0]).ino);
  }
  expect(await cachesAfterBoth()).toEqual(await cachesAfterBoth());
});

test("an empty file that is only meant to be added is in the first checkpoint", async ({ scripted }) => {
  const project = await scripted([OVERWRITE, { text: "That." }], { files: {} });
  project.write({ "later.txt": "" });
  project.git("add", "--intent-to-add", "later.txt");
  expect((await project.json(...TASK)).changes.files).toEqual(["mine.txt"]);
});

test("the light headers and response behave as Node's own", async () => {
  const name = fc.constantFrom("a", "A", "X-Key", "x-key", "b");
  const step = fc.tuple(fc.constantFrom("set", "append", "delete", "get", "has"), name, fc.string());
  await fc.assert(
    fc.property(fc.dictionary(name, fc.string()), fc.array(step), (start, steps) => {
      const [ours, nodes] = [new light.Headers(start), new Headers(start)];
      for (const [method, key, value] of steps) expect(ours[method](key, value)).toBe(nodes[method](key, value));
      expect(Object.fromEntries(new light.Headers(ours))).toEqual(Object.fromEntries(new Headers(nodes)));
    }),
    { seed: 1 },
  );
  const bytes = [...Buffer.from("naïve")].map((byte) => Uint8Array.of(byte));
  const response = new light.Response(ReadableStream.from(bytes), { status: 429 });
  expect([response.ok, await response.text()]).toEqual([false, "naïve"]);
});
