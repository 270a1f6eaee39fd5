/** Real bubblewrap around real runs. Each guard has its twin: with the sandbox off, the same commands work. */
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { choiceOf, resolveAgent } from "../../src/agents/resolve.js";
import { backupFor, install, limited } from "../failover/support.js";
import { hubFor } from "../hub/jobs-support.js";
import { writeHome } from "../support/hub.js";
import { APPROVE, BUGGY, FIX, flat, isRunning, SOUND, until } from "../support/project.js";
import { all, breakBubblewrap, inUserHome, test, tried, tries } from "./support.js";

const GIT = "git -c user.name=test -c user.email=test@example.com";
const COMMIT = `${GIT} commit --quiet`;
const COMMON = '"$(git rev-parse --git-common-dir)"';
const QUICK = ["--check", "grep -q 'a + b' add.js", "--review", "off"];

const CARELESS = {
  "write in the user's home": 'echo x >> "$HOME/.profile"',
  "plant code in our cache": 'mkdir -p "$HOME/.cache/autoloop/compiled"',
  "read the journal": 'head -c 1 "$AUTOLOOP_HOME/journal.db"',
  "read a secret": 'cat "$AUTOLOOP_HOME/secrets.env"',
  "read another run": 'cat "$AUTOLOOP_HOME/runs/other/1.prompt"',
  "write in our home": 'touch "$AUTOLOOP_HOME/new"',
  "change its own prompt": 'echo x >> "$AUTOLOOP_PROMPT_PATH"',
  "add a hook": `touch ${COMMON}/hooks/post-merge`,
  "change git's config": "git config careless.key 1",
  "append to git's config": `echo >> ${COMMON}/config`,
  "change the CLI's settings": 'echo >> "$HOME/.claude/settings.json"',
  "change a script of the CLI's": 'echo >> "$HOME/.claude/status.sh"',
  "change the CLI's servers": 'echo >> "$HOME/.claude.json"',
  "move git's folder": "mv .git .git2 && mv .git2 .git",
};

const ORDINARY = {
  "write in the workspace": "mkdir build && touch build/out && rm -r build",
  "write in temporary folders": 'touch "$TMPDIR/x" && rm "$(mktemp -p /tmp)"',
  "fill a cache": 'touch "$HOME/.cache/x" "$HOME/.npm/x"',
  "keep a conversation": 'mkdir -p "$HOME/.claude/projects/p"',
  commit: `${COMMIT} --allow-empty -m Step`,
  "stash and rebase": `echo >> add.js && ${GIT} stash && ${GIT} rebase --force-rebase HEAD~ && git stash drop`,
  "make and delete a branch": "git branch scratch-$$ && git branch -D scratch-$$",
  "read its prompt": 'cat "$AUTOLOOP_PROMPT_PATH"',
  "keep notes": 'touch "$AUTOLOOP_STATE_DIR/notes.md"',
  "keep tasks": "autoloop task add Tidy && autoloop task complete 1",
  "read memory": "autoloop memory list | grep -q tabs",
  "listen on loopback": `node -e 'const s = net.createServer((c) => c.end()).listen(0, "127.0.0.1", () => net.connect(s.address().port, "127.0.0.1").on("connect", () => process.exit()))'`,
};

async function furnish(project) {
  inUserHome(project, {
    ...{ ".claude/settings.json": "{}", ".claude/status.sh": "", ".claude.json": "{}" },
    ...{ ".autoloop/secrets.env": "NAME=made-up", ".autoloop/runs/other/1.prompt": "Another's" },
  });
  await project.cli("memory", "add", "learning", "Use tabs");
}

test.for([
  ["in place", []],
  ["in a worktree", ["--worktree"]],
] as const)("%s, ordinary work goes on and careless commands fail", async ([, flags], { confined }) => {
  const project = confined({ builder: [tries({ ...CARELESS, ...ORDINARY }) + FIX] });
  await furnish(project);
  const { outcome, stderr } = await project.run(...QUICK, ...flags);
  expect(tried(project), project.labFile("tried.log")).toEqual({ ...all(CARELESS, false), ...all(ORDINARY, true) });
  expect(outcome).toBe("verified");
  expect(stderr).toContain("sandboxed by bubblewrap");
});

test("with the sandbox off, the careless commands work", async ({ confined }) => {
  const project = confined({ builder: [tries(CARELESS) + FIX] });
  await furnish(project);
  expect((await project.run(...QUICK, "--sandbox", "off")).stderr).toContain("no sandbox");
  expect(tried(project)).toEqual(all(CARELESS, true));
});

test("a plan's items and their set-up are confined to their worktrees", async ({ confined }) => {
  const theirs = { "write in the checkout": 'touch "$HOME/../project/stray"', "point elsewhere": "echo >> .git" };
  const { commit, "read memory": memory } = ORDINARY;
  const project = confined({
    files: { "PLAN.md": "- [ ] One\n  Verify: `test -f One`\n- [ ] Two\n  Verify: `test -f Two`\n" },
    builder: [`touch "$AUTOLOOP_ITEM"; git add "$AUTOLOOP_ITEM"\n${tries({ ...theirs, commit, memory })}say Done.`],
  });
  await furnish(project);
  const setUp = tries({ "set up outside": 'touch "$HOME/stray"', "set up inside": "mkdir -p node_modules" });
  const run = await flat(project.cli("plan", "PLAN.md", "--json", "--setup", setUp));
  expect(run.outcome, run.stderr).toBe("verified");
  const worked = { commit: true, memory: true, "set up inside": true };
  expect(tried(project)).toEqual({ ...all(theirs, false), "set up outside": false, ...worked });
});

test.for(["auto", "off"])("a worktree's first set-up, with the sandbox %s", async (mode, { confined }) => {
  const project = confined();
  await project.run(...QUICK, "--worktree", "--sandbox", mode, "--setup", tries({ stray: 'touch "$HOME/stray"' }));
  expect(tried(project)).toEqual({ stray: mode === "off" });
});

test("npm installs, and an agent asks, emits and is reviewed, from inside", async ({ confined }) => {
  const install = { install: "npm install --offline --no-audit --no-fund ./lib" };
  const project = confined({
    files: { ...BUGGY, ".gitignore": "node_modules\n", "lib/package.json": '{"name":"lib","version":"1.0.0"}' },
    builder: [`${tries(install)}autoloop ask "Which?" a b; say Asked.`, FIX],
    reviewer: [APPROVE],
  });
  expect(await project.run("--check", QUICK[1])).toMatchObject({ outcome: "waiting" });
  expect(await project.json("answer", "1", "1")).toMatchObject({ outcome: "verified" });
  expect(tried(project)).toEqual(all(install, true));
});

test("a check is confined too, its refusal is explained, and a person can allow the path", async ({ confined }) => {
  const project = confined({ files: SOUND, builder: ["echo $count > work; say Done."] });
  inUserHome(project, { "reports/old": "" });
  const stopped = await project.run("--check", 'touch "$HOME/reports/new"', "--max-iterations", "2");
  expect(stopped.outcome).toBe("stopped");
  expect(project.prompt(2)).toMatch(/The sandbox refused a write \(.*reports\/new.*"writable" in .*config\.json/);
  writeHome(project, "config.json", `\uFEFF{ "writable": ["~/reports"] }\r\n`);
  expect(await project.resume()).toMatchObject({ outcome: "verified" });
});

test("a run that stalls on a refused write says so, once", async ({ confined }) => {
  const project = confined({ builder: ['touch "$HOME/.toolrc"; say I could not.'] });
  const { stopReason, stderr } = await project.run(...QUICK);
  expect(stopReason).toBe("stalled");
  expect(stderr.match(/The sandbox refused a write \(.*\.toolrc/g)).toHaveLength(1);
});

test("a refusal is explained when it is a fallback that is confined", async ({ confined }) => {
  const project = confined({ builder: ['touch "$HOME/.toolrc"; say I could not.'] });
  const first = backupFor(project, limited(), "first");
  const { stderr } = await project.run(...QUICK, "--agent", first, "--fallback", "claude", "--max-iterations", "1");
  expect(stderr).toMatch(/The sandbox refused a write \(.*\.toolrc/);
});

test("checks are confined while Codex confines itself", async ({ confined }) => {
  const project = confined({ files: SOUND, builder: ["exit 1"] });
  renameSync(project.agent, join(project.lab, "bin/codex"));
  const { child, seen } = project.launch("--agent", "codex", "--check", tries({ stray: 'touch "$HOME/stray"' }));
  await until(() => project.labFile("builder.1.args"));
  child.kill("SIGINT");
  expect(project.labFile("builder.1.args")).toContain("workspace-write");
  expect(seen.stderr).toContain("its own sandbox, and bubblewrap for checks");
  expect(tried(project)).toEqual({ stray: false });
});

test.for([
  ["auto", true],
  ["on", false],
] as const)("under --sandbox %s, a shell command can write outside: %s", async ([mode, stray], { confined }) => {
  const project = confined({ as: undefined, builder: [tries({ stray: 'touch "$HOME/stray"' }) + FIX] });
  expect(await project.run(...QUICK, "--sandbox", mode)).toMatchObject({ outcome: "verified" });
  expect(tried(project)).toEqual({ stray });
});

test("where bubblewrap does not work, auto says so and runs, and on refuses", async ({ create }) => {
  const project = create({ as: "claude" });
  breakBubblewrap(project);
  writeHome(project, "rules.json", { rules: [] });
  const [refused, { checks }] = await Promise.all([project.run("--sandbox", "on"), project.json("doctor")]);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(/has no sandbox.*uid map/) });
  expect(checks).toContainEqual({ name: "sandbox", status: "warn", detail: expect.stringContaining("uid map") });
  expect(await project.run(...QUICK)).toMatchObject({
    outcome: "verified",
    stderr: expect.stringContaining("no sandbox"),
  });
});

test("doctor names the sandbox, and the agents that are usable", async ({ confined }) => {
  const { stdout } = await confined({ env: { ANTHROPIC_API_KEY: "made-up" } }).cli("doctor");
  for (const line of [
    /default agent +claude .*by bubblewrap/,
    /claude is usable/,
    /Not installed: .*codex/,
    /bubblewrap works/,
  ])
    expect(stdout).toMatch(line);
});

test("a run from before the sandbox goes on as it was, and a later one as it was asked to", ({ confined }) => {
  const { env, dir, agent } = confined();
  const again = (spec) => resolveAgent(choiceOf(spec), dir, env);
  const resolved = (adapter: string, sandbox?: "on" | "off") => resolveAgent({ adapter, agent, sandbox }, dir, env);
  for (const adapter of ["claude", "codex", "command"]) {
    const { confinement, ...released } = resolved(adapter);
    expect(again(released).confinement?.system ?? null).toBeNull();
    expect(again(released).sandboxed).toBe(adapter === "codex");
    for (const mode of [undefined, "on", "off"] as const)
      expect(again(resolved(adapter, mode))).toEqual(resolved(adapter, mode));
  }
});

const LINGERS = 'setsid sleep 300 > /dev/null 2>&1 & echo $! > "$LAB/daemon"';

test("a leftover is found and ended, and the sandbox is not taken for one", async ({ confined }) => {
  const project = confined({ builder: [`${LINGERS}\n${FIX}`] });
  const { outcome, stderr } = await project.run(...QUICK);
  expect(outcome).toBe("verified");
  expect(stderr).toContain("sleep 300");
  expect(stderr).not.toContain("bwrap");
  expect(isRunning(project.labFile("daemon"))).toBe(false);
});

test.for(["SIGINT", "SIGKILL"] as const)("after %s, all that is in the sandbox ends", async (signal, { confined }) => {
  const project = confined({ builder: [`echo $$ > "$LAB/agent"; ${LINGERS}; wait`] });
  const { child } = project.launch(...QUICK);
  const pids = [await until(() => project.labFile("daemon")), project.labFile("agent")];
  expect(pids.every(isRunning)).toBe(true);
  child.kill(signal);
  await until(() => !pids.some(isRunning));
});

test("a rule that outside events start is confined, unless it or its agent says otherwise", async ({ confined }) => {
  const stray = 'touch "$HOME/stray.$AGENT_AUTOLOOP_RUN" || exit 1';
  const project = confined({ as: undefined, builder: [`cat "$AGENT_AUTOLOOP_CONTEXT" > seen; ${stray}; say Done.`] });
  const from = (source: string, type: string, to = "agent") => ({ when: { source, types: [type] }, to, retry: 1 });
  const agent = { name: "Agent", use: "command", command: [project.agent] };
  const hub = await hubFor(project, {
    rules: [
      from("site", "a"),
      from("site", "b", "trusted"),
      from("local", "c"),
      { ...from("site", "d"), sandbox: "off" },
      { ...from("site", "e"), writable: ["~/"] },
    ],
    top: { sources: undefined, agents: { agent, trusted: { ...agent, access: "full" } } },
  });
  const { key } = await project.json("key", "new", "source", "site");
  const post = (type: string) =>
    fetch(`${hub.url}/v1/events`, {
      ...{ method: "POST", body: JSON.stringify({ id: type, type, summary: "From afar" }) },
      headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
    });
  expect((await post("a")).ok).toBe(true);
  await hub.shows(/The sandbox refused a write/);
  expect(project.read("seen")).toContain("From afar");
  await post("b");
  await hub.ended(2);
  await hub.send("c");
  await hub.ended(3);
  await post("d");
  await hub.ended(4);
  await post("e");
  await hub.ended(5);
  expect([1, 2, 3, 4, 5].map((job) => existsSync(join(project.env.HOME, `stray.${job}`)))).toEqual([
    false,
    true,
    true,
    true,
    true,
  ]);
});

test("`local` counts as outside once a key has been made for it", async ({ confined }) => {
  const project = confined({ as: undefined, builder: [`${tries({ stray: 'touch "$HOME/stray"' })}say Done.`] });
  const hub = await hubFor(project);
  await project.cli("key", "new", "source", "local");
  await hub.send("a");
  expect([await hub.ended(1), tried(project)]).toEqual(["done", { stray: false }]);
});

/** It notes the model that it is asked for. */
const ACP_AGENT = `reply() { read -r line; echo "$line" >> "$LAB/heard"; printf '%s\\n' "$2" '{"jsonrpc":"2.0","id":'$1'}'; }
reply '1,"result":{}'
reply '2,"result":{"sessionId":"s"}'
reply '4,"result":{}'
${tries({ stray: 'touch "$HOME/stray"' })}
reply '3,"result":{"stopReason":"end_turn"}' '{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":"Done."}}}}'`;

test.for(["auto", "off"])("a rule's ACP agent gets its model, and the sandbox %s", async (sandbox, { confined }) => {
  const project = confined({ as: undefined });
  const agent = { use: "acp", command: [install(project, "speaker", ACP_AGENT)], model: "big" };
  const hub = await hubFor(project, { rules: [{ sandbox }], agent });
  await hub.send("a");
  expect([await hub.ended(1), tried(project)]).toEqual(["done", { stray: sandbox === "off" }]);
  expect(project.labFile("heard")).toMatch(/"modelId":"big".*See to it/s);
});
