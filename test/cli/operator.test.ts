import { existsSync, mkdirSync, readdirSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { expect } from "vitest";
import { findProgram } from "../../src/host/path.js";
import { withJournal } from "../../src/journal/journal.js";
import { BIN, flat, isRunning, needs, test, until } from "../support/project.js";

const costs = (usd: number) => `echo '{"cost_usd": ${usd}}' > "$AUTOLOOP_USAGE_FILE"`;
const MEND = "echo yes > value; say Mended.";
const CHECK = ["--check", "grep yes value"];
const HANG = 'echo $$ > "$LAB/pid"; echo half > half; echo working; touch "$LAB/ready"; sleep 300';
const ASK = 'autoloop ask "Which port?" 80 8080; say Asked.';
const small = (...builder: string[]) => ({ files: { value: "no\n" }, builder });

/** Moves every time in the journal back. */
function age(project, minutes: number) {
  const times = ["created_at", "updated_at", "ended_at"].map((time) => `${time} = ${time} - ${minutes * 60_000}`);
  return withJournal(project, ({ database }) => sql.raw(`update runs set ${times}`).execute(database));
}

async function hanging(project, ...flags: string[]) {
  const engine = project.launch(...flags);
  await until(() => project.labFile("ready") !== null);
  const [{ run_id: runId }] = await project.json("loops");
  return { ...engine, runId };
}

test("loops lists and shows a run under the peer's keys, and says when its list is cut", async ({ create }) => {
  const project = create(small(`${costs(0.5)}; ${MEND}`));
  const { runId } = await project.run(...CHECK);
  const second = await project.run("--review", "off");
  const listed = {
    ...{ run_id: runId, status: "completed", outcome: "verified", preset: "goal", iteration: 1, max_iterations: 20 },
    ...{ stop_reason: "completed", latest_event: "loop.complete", isolation_mode: "run-scoped" },
    ...{ created_at: expect.stringMatching(/Z$/), updated_at: expect.stringMatching(/Z$/) },
  };
  expect(await project.json("loops", "--all")).toMatchObject([{ run_id: second.runId }, listed]);
  const paths = {
    ...{ run_id: runId, journal_file: join(project.home, "journal.db"), work_dir: project.dir },
    state_dir: join(project.dir, ".autoloop/runs", runId),
  };
  expect(await project.json("loops", "artifacts", runId)).toMatchObject(paths);
  expect(await project.json("loops", "show", runId.slice(0, -1))).toMatchObject({
    ...{ ...listed, ...paths, objective: "Fix the add function", trigger: "cli", project_dir: project.dir },
    ...{ parent_run_id: null, backend: project.agent, backend_args: [], worktree_name: null, worktree_path: null },
    ...{ pid: null, acceptance_verified: true, verdict: "approved", cost_usd: 0.5, health: null },
  });
  expect(await project.json("loops", "show")).toMatchObject({ status: "completed", acceptance_verified: false });
  expect((await project.cli("loops", "show", runId)).stdout).toMatch(/verified\n.*check +grep yes value/s);
  const [cut, whole] = await Promise.all(
    ["1", "2"].map((limit) => project.cli("loops", "--all", "--limit", limit, "--json")),
  );
  expect([cut.json.length, cut.stderr, whole.stderr]).toEqual([
    1,
    expect.stringContaining("only the latest 1 run"),
    "",
  ]);
});

test("stats counts a resumed run once, only checked work as verified, and only this checkout", async ({ create }) => {
  const project = create(small(`${costs(1)}; autoloop emit continue more`, `${costs(1)}; ${MEND}`));
  const elsewhere = join(project.lab, "elsewhere");
  for (const dir of [elsewhere, join(project.dir, "sub")]) mkdirSync(dir);
  await project.run(...CHECK, "-i", "1");
  expect((await project.json("stats")).presets).toMatchObject([
    { runs: 1, stopped: 1, successRate: 0, costPerVerified: null },
  ]);
  await project.resume();
  await project.run("--review", "off");
  const preset = {
    preset: "goal",
    runs: 2,
    running: 0,
    completed: 2,
    failed: 0,
    stopped: 0,
    verified: 1,
    successRate: 1,
  };
  expect(await project.json("stats", "sub")).toEqual({
    projectDir: project.dir,
    presets: [{ ...preset, avgIterations: 1.5, avgDurationS: expect.any(Number), costUsd: 3, costPerVerified: 3 }],
    agents: [expect.objectContaining({ results: 2, verified: 1, rounds: 3, costUsd: 3, costPerVerified: 3 })],
    runsBeforeAgents: 0,
  });
  expect((await project.cli("stats")).stdout).toMatch(/goal +2 +0 +2 +1 +0 +0 +100% +1\.5 .* \$3\.00 +\$3\.00/);
  const there = { env: { AUTOLOOP_PROJECT_DIR: elsewhere } };
  expect((await project.start(["stats", "--json"], there).done).json).toEqual({
    projectDir: elsewhere,
    presets: [],
    agents: [],
    runsBeforeAgents: 0,
  });
  expect((await project.start(["loops", "health", "--json"], there).done).json.recent_completed.count).toBe(0);
  expect((await project.json("loops", "health")).recent_completed.count).toBe(2);
  await age(project, 25 * 60);
  expect((await project.json("loops", "health")).recent_completed).toEqual({ count: 0, run_ids: [] });
});

test("a run is stuck when it is quiet, and not while its agent prints; interrupt keeps its work", async ({
  create,
}) => {
  const project = create(small(HANG));
  const { runId, child, done } = await hanging(project);
  const watcher = project.start(["loops", "watch", runId, "--json"]);
  const store = join(project.home, "runs", runId);
  await until(() => existsSync(join(store, "1.stdout")));
  const groupAfter = async (minutes: number, printedAgo: number) => {
    await age(project, minutes);
    for (const name of readdirSync(store).filter((name) => name.startsWith("1.")))
      utimesSync(join(store, name), 0, Date.now() / 1000 - 60 * printedAgo);
    return Object.entries(await project.json("loops", "health")).flatMap(([name, { run_ids }]) =>
      run_ids.includes(runId) ? name : [],
    );
  };
  expect([await groupAfter(20, 0), await groupAfter(0, 6), await groupAfter(0, 11)]).toEqual([
    ["active"],
    ["watching"],
    ["stuck"],
  ]);
  expect(await project.json("control", "guide", runId, "Mind the gap", "--no-interrupt")).toEqual({
    runId,
    running: true,
  });
  expect(await project.json("control", "show", runId)).toMatchObject({
    ...{ run_id: runId, status: "running", pid: child.pid, health: "active", guidance: ["Mind the gap"] },
    capabilities: { interrupt: { supported: true }, steer: { supported: false } },
  });
  expect(await project.json("runs", "clean", "--max-age", "0", "--reconcile")).toMatchObject({
    removed: [],
    reconciled: [],
  });
  expect((await project.json("verify")).error.code).toBe("run_not_finished");

  expect(await project.json("control", "interrupt", runId, "-m", "wrong branch")).toEqual({ runId, stopped: true });
  expect([(await flat(done)).stopReason, project.read("half")]).toEqual(["interrupted", "half\n"]);
  expect(await watcher.done).toMatchObject({
    code: 0,
    json: { status: "stopped" },
    stderr: expect.stringContaining("round 1"),
  });
  expect(await project.json("inspect", "journal", "--topic", "stop")).toMatchObject([{ reason: "wrong branch" }]);
});

test("a dead run is named by doctor and triage, and --reconcile closes it", async ({ create }) => {
  const project = create(small(HANG));
  const { runId, child, done } = await hanging(project);
  child.kill("SIGKILL");
  await done;
  expect(await project.json("triage")).toMatchObject({
    quick_ref: { active_runs: 1, total_runs: 1, doctor_failures: 1, doctor_warnings: 2 },
    runs: [{ run_id: runId, status: "stopped", state: "interrupted", outcome: null }],
    health: { stuck: { count: 1, run_ids: [runId] } },
    doctor: {
      checks: expect.arrayContaining([{ name: "runs", status: "warn", detail: expect.stringContaining(runId) }]),
    },
    stats: { presets: [{ runs: 1, stopped: 1 }] },
    recommended_commands: ["autoloop doctor", `autoloop resume ${runId}`],
  });
  expect(await project.cli("triage")).toMatchObject({ code: 0, stdout: expect.stringContaining("1 of 1 run active") });
  expect(await project.json("runs", "clean", "--max-age", "0")).toMatchObject({ reconciled: [], removed: [] });
  expect(await project.json("runs", "clean", "--reconcile")).toMatchObject({ reconciled: [runId], removed: [] });
  expect([await project.json("loops"), isRunning(project.labFile("pid"))]).toEqual([[], false]);
});

test("a parked run is easy to tell, is never cleaned, and is answered by its question's name or number", async ({
  create,
}) => {
  const project = create(small(ASK, ASK, MEND));
  const { runId } = await project.run(...CHECK);
  expect(await project.json("loops")).toMatchObject([
    { status: "running", outcome: "waiting", stop_reason: "question" },
  ]);
  expect((await project.json("loops", "health")).waiting.run_ids).toEqual([runId]);
  expect(await project.json("runs", "clean", "--max-age", "0")).toMatchObject({
    removed: [],
    kept: [{ run_id: runId }],
  });
  const respond = (...words: string[]) => flat(project.cli("control", "respond", runId, ...words, "--json"));
  expect(await respond(`ask_${runId}_7`, "80")).toMatchObject({
    code: 1,
    error: { next: `It waits on ask_${runId}_1 (or 1).` },
  });
  expect(await respond(`ask_${runId}_1`, "the", "first")).toMatchObject({ code: 4, outcome: "waiting" });
  expect(await respond("2", "the second")).toMatchObject({ code: 0, outcome: "verified" });
  expect(project.prompt(3)).toMatch(/the first.*the second/s);
});

test("inside a round an agent reads its own run, and cannot control or clean", async ({ create }) => {
  const run = "$AUTOLOOP_RUN_ID";
  const refused = [`control interrupt ${run}`, `control guide ${run} x`, `control respond ${run} 1 x`, "runs clean"];
  const lines = refused.map((line) => `autoloop ${line} 2>> "$LAB/errors"`);
  const project = create({
    ...small([...lines, 'autoloop loops show --json > "$LAB/own"', MEND].join("\n")),
    database: "sqlite",
  });
  const { runId, outcome } = await project.run(...CHECK, "--worktree");
  expect([outcome, project.labFile("errors").match(/An agent cannot use/g).length]).toEqual(["verified", 4]);
  expect(JSON.parse(project.labFile("own"))).toMatchObject({ run_id: runId, isolation_mode: "worktree" });
});

test("verify runs the frozen check on the files as they are", async ({ create }) => {
  const project = create(small(MEND));
  const { runId } = await project.run(...CHECK, "--check", "test -f value");
  const verify = (...words: string[]) => flat(project.cli("verify", ...words, "--json"));
  const ranChecks = ["grep yes value", "test -f value"];
  project.write({ "autoloops.toml": '[acceptance]\nverify_cmd = "true"\n' });
  expect(await verify()).toMatchObject({ code: 0, run_id: runId, reconcile: "confirmed", ranChecks, failures: [] });
  project.write({ value: "no\n", "autoloops.toml": "" });
  expect(await verify(".", runId)).toMatchObject({
    ...{ code: 3, reconcile: "false_done", ranChecks },
    failures: [{ command: "grep yes value", exitCode: 1 }],
  });
  await project.run("--review", "off");
  expect(await verify()).toMatchObject({ code: 3, reconcile: "unverifiable", ranChecks: [] });
});

test("unmerged work is verified in its worktree, and its run is cleaned only once it is merged", async ({ create }) => {
  const project = create(small(MEND));
  const { runId } = await project.run(...CHECK, "--worktree");
  const clean = () => project.json("runs", "clean", "--max-age", "0");
  expect([(await project.json("verify")).reconcile, project.read("value")]).toEqual(["confirmed", "no\n"]);
  expect(await clean()).toMatchObject({
    removed: [],
    kept: [{ run_id: runId, why: expect.stringContaining("not merged") }],
  });
  await project.cli("worktree", "merge", runId);
  expect((await project.json("verify")).reconcile).toBe("confirmed");
  expect(await clean()).toMatchObject({ removed: [runId], kept: [], keptCheckpoints: [] });
});

test("runs clean forgets old runs, and keeps checkpoints that hold the only copy of work", async ({ create }) => {
  const project = create(small(MEND, "echo draft > draft; say Drafted.", "say Nothing."));
  const committed = (await project.run("--review", "off")).runId;
  project.git("commit", "--all", "--message", "Mend");
  const dropped = (await project.run("--review", "off")).runId;
  project.git("clean", "--force", "draft");
  await age(project, 8 * 24 * 60);
  const recent = (await project.run("--review", "off")).runId;
  const ref = `refs/autoloop/runs/${dropped}`;
  const expected = { removed: [committed, dropped], kept: [], keptCheckpoints: [ref] };
  expect(await project.json("runs", "clean", "--dry-run")).toMatchObject(expected);
  expect(await project.json("runs", "clean")).toMatchObject(expected);
  expect([readdirSync(join(project.home, "runs")), readdirSync(join(project.dir, ".autoloop/runs")).sort()]).toEqual([
    [recent],
    [".gitignore", recent],
  ]);
  expect([project.git("show", `${ref}:draft`), project.git("for-each-ref", `refs/autoloop/runs/${committed}`)]).toEqual(
    ["draft", ""],
  );
  expect(await project.json("loops", "--all")).toMatchObject([{ run_id: recent }]);
  expect((await project.json("stats")).presets).toMatchObject([{ runs: 3 }]);
});

test("runs clean keeps a run that has the only copy of an ignored file", async ({ create }) => {
  const project = create({ files: { ".gitignore": "mine\n", mine: "precious\n" }, builder: [`rm mine; ${MEND}`] });
  const { runId } = await project.run("--review", "off");
  const clean = () => project.json("runs", "clean", "--max-age", "0");
  expect(await clean()).toMatchObject({ removed: [], kept: [{ why: expect.stringContaining("only copy of mine") }] });
  await project.cli("rewind", runId, "0", "mine");
  expect([project.read("mine"), (await clean()).removed]).toEqual(["precious\n", [runId]]);
});

test("doctor passes a sound project, and names each fault of a broken one", async ({ create }) => {
  const project = create({ as: "claude" });
  const sound = await flat(project.cli("doctor", "--json"));
  const names = [
    "node",
    "git",
    "backend",
    "runtime limits",
    "completion-contract",
    "state",
    "registry",
    "runs",
    "waves",
    "worktrees",
  ];
  expect([sound.code, sound.projectDir]).toEqual([0, project.dir]);
  expect(sound.checks.filter(({ status }) => status !== "ok")).toEqual([]);
  expect(sound.checks.map(({ name }) => name)).toEqual(expect.arrayContaining(names));

  const broken = create({ database: "sqlite", files: { "autoloops.toml": "[event_loop\n" }, git: "none" });
  mkdirSync(broken.home);
  broken.isDamaged = true;
  writeFileSync(join(broken.home, "journal.db"), "not a journal at all");
  const { code, stdout } = await broken.cli("doctor");
  expect(code).toBe(2);
  for (const line of [
    /✗ default agent +No coding agent/,
    /✗ config .*line 1/,
    /✗ journal .*damaged/,
    /! git /,
    /! check /,
  ])
    expect(stdout).toMatch(line);
});

test("help, capabilities and robot-docs tell of the same commands", async ({ create }) => {
  const project = create({ git: "none" });
  const [{ stdout }, help, handbook] = await Promise.all(
    ["capabilities", "help", "robot-docs"].map((name) => project.cli(name)),
  );
  const { commands, ...contract } = JSON.parse(stdout);
  expect(contract).toMatchObject({
    ...{ name: "autoloop", version: expect.any(String), contract_version: 1, journal_contract_version: 3 },
    ...{ exit_codes: { 1: "bad input" }, env: expect.any(Object), output_contract: expect.any(Object) },
  });
  const byName = Object.fromEntries(commands.map((command) => [command.name, command]));
  expect(byName).toMatchObject({
    stats: { json: true, mutating: false },
    "runs clean": { mutating: true },
    mock: { json: false },
  });
  for (const { name } of commands) {
    expect(help.stdout).toContain(`\n    ${name.split(" ")[0]} `);
    expect(handbook.stdout).toContain(`autoloop ${name}`);
  }
  expect((await project.cli("control", "--help")).stdout).toContain("control respond RUN QUESTION ANSWER");
});

test.for([
  [["loops", "helth"], /Did you mean health\?/],
  [["control"], /Use one of: show, capabilities/],
  [["control", "interupt", "x"], /Did you mean interrupt\?/],
  [["docter"], /Did you mean doctor\?/],
  [["loops", "show", "nobody"], /no run "nobody"/],
  [["stats", "nowhere"], /nowhere is not a folder/],
  [["runs", "clean", "--max-age", "soon"], /number of days/],
  [["runs", "clean", "--max-age="], /number of days/],
  [["completion", "csh"], /csh/],
])("%j is bad input", async ([args, message], { create }) => {
  expect(await create({ git: "none" }).cli(...args)).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
});

const LINES = {
  tri: "triage",
  "loops he": "health",
  "run --prot": "--protect",
  "run --review e": "each",
  "completion z": "zsh",
  "run autoco": "autocode",
};

test("bash completes commands, flags, their values and runs", async ({ create }) => {
  const project = create(small(MEND));
  symlinkSync(BIN, join(project.lab, "bin/autoloop"));
  const { runId } = await project.run("--review", "off");
  const cases = {
    ...LINES,
    "run --review = e": "each",
    "loops show ''": runId,
    "inspect usage --run ''": runId,
    "plan no-such-": "",
  };
  const tabs = Object.keys(cases).map(
    (line) =>
      `COMP_WORDS=(autoloop ${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _autoloop; echo "\${COMPREPLY[*]}"`,
  );
  const script = ['eval "$(autoloop completion bash)"', ...tabs].join("\n");
  expect((await project.start(["-c", script], { program: "bash" }).done).stdout).toBe(
    `${Object.values(cases).join("\n")}\n`,
  );
});

test("fish completes them too", async ({ create, skip }) => {
  const program = findProgram("fish", process.env);
  needs(skip, "fish", program);
  const project = create({ git: "none" });
  symlinkSync(BIN, join(project.lab, "bin/autoloop"));
  const script = [
    "autoloop completion fish | source",
    ...Object.keys(LINES).map((line) => `complete -C "autoloop ${line}"`),
  ];
  expect((await project.start(["-c", script.join("\n")], { program }).done).stdout).toBe(
    `${Object.values(LINES).join("\n")}\n`,
  );
});
