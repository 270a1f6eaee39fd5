/** The commands, the SDK and the dashboard, over a journal that machines share. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { dashboard } from "../dashboard/support.js";
import { done, solo } from "../presets/solo.js";
import { freshDatabase, journalEnv, PASSWORD, psql } from "../support/postgres.js";
import { CHECKOUT, FIX, flat } from "../support/project.js";
import { onBoth, onPostgres } from "./both.js";

const QUICK = ["--review", "off", "--check", "true"];

onPostgres("a run's transcripts are read on other machines, until the run is cleaned away", async ({ create }) => {
  const env = journalEnv("postgres");
  const here = create({ env, builder: [`printf 'a\\0b\\n'; echo Grumble. >&2; ${FIX}`] });
  const { runId } = await here.run(...QUICK);
  const elsewhere = () => create({ env, git: "none", files: {} });
  const said = { stdout: "a\0b\nFixed.\n", stderr: "Grumble.\n", prompt: here.prompt(1) };

  const there = elsewhere();
  expect(await there.json("status")).toMatchObject({ loops: [{ runId, status: "unverified" }] });
  expect((await there.cli("inspect", "prompt", runId, "1")).stdout).toContain(said.prompt);
  for (const words of [["why"], ["report"], ["loops", "show"], ["inspect", "journal"]])
    expect(await there.cli(...words, runId), words.join(" ")).toMatchObject({ code: 0, stderr: "" });

  const board = await dashboard(elsewhere());
  expect(await board.view("round", { id: runId, call: 1 })).toMatchObject({ stderr: said.stderr, prompt: said.prompt });

  // The SDK goes by the variables that it is given, and not by those of its process.
  const program = `const sdk = await import(${JSON.stringify(join(CHECKOUT, "sdk/index.js"))});
    const env = { ...process.env, AUTOLOOP_DATABASE_URL: process.argv[1] };
    console.log(JSON.stringify([await sdk.transcript({ env, runId: "${runId}" }), await sdk.loops({ all: true })]));`;
  const options = { program: process.execPath, env: { AUTOLOOP_DATABASE_URL: "" } };
  const { stdout } = await elsewhere().start(["--input-type=module", "-e", program, env.AUTOLOOP_DATABASE_URL], options)
    .done;
  expect(JSON.parse(stdout)).toMatchObject([said, []]);

  // Another machine's checkout may be at the same path, as in a container.
  const atSamePath = async (...args: string[]) => (await there.start([...args, "--json"], { cwd: here.dir }).done).json;
  expect(await atSamePath("stop")).toMatchObject({ error: { code: "no_runs" } });
  expect(await atSamePath("runs", "clean", "--max-age", "0")).toMatchObject({ removed: [] });
  expect(await here.json("stop")).toMatchObject({ runId });
  expect(await here.json("runs", "clean", "--max-age", "0")).toMatchObject({ removed: [runId] });
  expect(psql(env.AUTOLOOP_DATABASE_URL, "select count(*) from run_files")).toBe("0");
  expect([here, there].filter(({ home }) => existsSync(join(home, "journal.db")))).toEqual([]);
});

onPostgres("agents, checks and git's filters do not get the login; a preset's hooks do", async ({ create }) => {
  const hook = `[[hook]]\nphase = "post_run"\ncommand = '{{TOOL_PATH}} loops --all --json > "$LAB/hook"'`;
  const files = solo("tidy");
  files["presets/tidy.toml"] += hook;
  const agent = `env > "$LAB/agent"; autoloop status 2> "$LAB/refusal"; env -i HOME="$HOME" PATH="$PATH" autoloop status 2>> "$LAB/refusal"; AUTOLOOP_HOME="$LAB/own" autoloop status; echo $? > "$LAB/own.code"`;
  const project = create({ database: "postgres", files, roles: { tidy: [`${agent}; echo 1 > a; ${done()}`] } });
  project.write({ ".git/info/attributes": "a filter=spy" });
  project.git("config", "filter.spy.clean", 'env > "$LAB/git"; cat');
  const flags = ["--check", 'env > "$LAB/check"'];
  const { runId } = await flat(project.start(project.runArgs("presets/tidy.toml", "Tidy", ...flags)).done);
  for (const name of ["agent", "check", "git"]) {
    expect(project.labFile(name), name).toContain("LAB=");
    expect(project.labFile(name), name).not.toContain(PASSWORD);
  }
  expect(project.labFile("refusal").match(/agents and checks are not given its login/g)).toHaveLength(2);
  expect(project.labFile("own.code")).toBe("0\n");
  expect(project.labFile("hook")).toContain(runId);
});

onPostgres("a database that cannot be used is named with its cause, and without its password", async ({ create }) => {
  const project = create({ database: "postgres", git: "none", files: {} });
  const url = project.env.AUTOLOOP_DATABASE_URL;
  const newer = freshDatabase();
  psql(newer, "create schema autoloop; create table format (version integer); insert into format values (99)");
  const foreign = freshDatabase();
  psql(foreign, `create role guest login password '${PASSWORD}'`);
  const cases = [
    [url.replace("postgres:", "mysql:"), 1, /not a PostgreSQL URL/],
    [`host=127.0.0.1 password=${PASSWORD}`, 1, /not a PostgreSQL URL/],
    [url.replace(PASSWORD, `1/${PASSWORD}`), 1, /percent-encoded/],
    [url.replace(PASSWORD, `${PASSWORD}-not`), 2, /password authentication failed.*Check the user/],
    [url.replace(`:${PASSWORD}`, ""), 2, /asks for a password/],
    [`${url.replace(`:${PASSWORD}`, "")}_x?password=${PASSWORD}`, 2, /does not exist.*createdb/],
    [`${url}?sslmode=verify-full`, 2, /does not support SSL/],
    [foreign.replace("//autoloop", "//guest"), 2, /permission denied.*owner/],
    [newer.replace("//autoloop", "//guest"), 2, /cannot be used.*Another role owns/],
    [freshDatabase("encoding 'LATIN1' template template0"), 2, /LATIN1, and not UTF8/],
    [newer, 2, /postgres:\/\/autoloop@127.* newer autoloop \(format 99/],
  ] as const;
  for (const [given, code, words] of cases) {
    const env = { AUTOLOOP_DATABASE_URL: given, AUTOLOOP_DEBUG: "1" };
    const result = await project.start(["status", "--json"], { env }).done;
    expect(result).toMatchObject({ code, stderr: expect.stringMatching(words) });
    expect(result.stdout + result.stderr).not.toContain(PASSWORD);
  }
  const registry = async (env = {}) =>
    (await project.start(["doctor", "--json"], { env }).done).json.checks.find(({ name }) => name === "registry");
  expect(await registry({ AUTOLOOP_DATABASE_URL: newer })).toMatchObject({ status: "fail" });
  expect(await registry()).toMatchObject({
    status: "ok",
    detail: expect.stringContaining(url.replace(`:${PASSWORD}`, "")),
  });
});

/** Notes each file of the bundle that is imported, required or read. */
const SPY = `import fs from "node:fs";
import { registerHooks } from "node:module";
const note = (file) => /\\.[cm]?js$/.test(file) && fs.appendFileSync(process.env.LAB + "/loaded", file.replace("file://", "") + "\\n");
registerHooks({ load: (url, context, next) => (note(url), next(url, context)) });
const { readFileSync } = fs;
fs.readFileSync = (file, ...rest) => (note(String(file)), readFileSync(file, ...rest));`;

onBoth("commands load PostgreSQL's driver only if they use it", async ({ create, name }) => {
  const project = create();
  project.write({ "../spy.mjs": SPY });
  const env = { NODE_OPTIONS: `--import=${project.lab}/spy.mjs` };
  for (const args of [project.runArgs("Fix the add function", ...QUICK), ["status"], ["report"], ["stats"], ["backup"]])
    expect((await project.start(args, { env }).done).code, args[0]).toBe(0);
  const loaded = [...new Set(project.labFile("loaded").trim().split("\n"))].filter((file) => file.includes("/dist/"));
  expect(loaded.length).toBeGreaterThan(3);
  const drivers = loaded.filter((file) => /SCRAM-SHA-256|pgboss|pg_advisory/.test(readFileSync(file, "utf8")));
  expect(drivers).toEqual(name === "postgres" ? [join(CHECKOUT, "dist/postgres.cjs")] : []);
});
