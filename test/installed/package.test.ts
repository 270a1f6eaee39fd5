/** The package as users get it: installed outside the checkout, and run on whichever Node the machine has, or none. */
import { once } from "node:events";
import { globSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect } from "vitest";
import { findProgram } from "../../src/host/path.js";
import { APPROVAL, FIX_ADD, test } from "../builtin/support.js";
import { dashboard } from "../dashboard/support.js";
import { fleetPlan } from "../fleet/fleet.js";
import { checklist, planned } from "../support/plans.js";
import { POSTGRES } from "../support/postgres.js";
import { BUGGY, CHECKOUT, FIX, flat, needs, SOUND } from "../support/project.js";
import { isolated, QUICK_CLIS, realClisInstalled } from "../support/real-clis.js";
import {
  exec,
  folder,
  installAll,
  installed,
  machineNode,
  PLATFORM,
  packageOf,
  RELEASE,
  SOURCES,
  using,
  version,
} from "./installs.js";

beforeAll(installAll, 400_000);

afterAll(() => rmSync(folder, { recursive: true, force: true }), 120_000);

const VERIFIED = { code: 0, outcome: "verified" };

describe.for(SOURCES)("installed from %s", (source) => {
  /** With no Node there is no `npm test` to detect. */
  const check = source === "binary" ? ["--check", "grep -q 'a + b' add.js"] : [];

  test("the demo and a goal end verified", async ({ create }) => {
    const project = using(source, create());
    expect(findProgram("node", project.env) === null).toBe(source === "binary");
    expect(await project.cli("demo")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/agent is scripted.*check fails.*weaker tests.*VERIFIED.*2 tests failed before/s),
    });
    expect(await project.run(...check)).toMatchObject(VERIFIED);
    expect((await project.cli("--version")).stdout).toBe(`${version}\n`);
  });

  test("it has the presets and the templates, and a preset ends verified", async ({ create }) => {
    const project = using(source, create({ builder: [`${FIX}; autoloop emit task.complete`] }));
    const listed = (await project.json("list")).map(({ name }) => name);
    const shipped = globSync("*/autoloops.toml", { cwd: join(CHECKOUT, "presets") }).map(dirname);
    expect([listed, shipped.length >= 15]).toEqual([expect.arrayContaining(shipped), true]);
    expect(await flat(project.cli(...project.runArgs("autocode", "Fix add", ...check)))).toMatchObject(VERIFIED);
    expect(await project.cli("rules", "add", "daily-brief", "--agent", project.agent)).toMatchObject({ code: 0 });
    expect(await project.cli("check")).toMatchObject({ code: 0 });
  });

  test("a plan lands, and the dashboard serves its page and the run", async ({ create }) => {
    const project = using(source, planned(create, checklist("[P] one", "[P] two")));
    const { runId, ...result } = await project.plan("--check", "true");
    expect([result, project.landed().toSorted()]).toMatchObject([VERIFIED, ["one", "two"]]);

    const board = await dashboard(project);
    const assets = (await board.send("GET /")).text.match(/assets\/[^"]+/g);
    expect(assets).toContainEqual(expect.stringMatching(/\.js$/));
    for (const asset of assets) expect((await board.send(`GET /${asset}`)).status).toBe(200);
    expect(await board.view("run", { id: runId })).toMatchObject({ state: "verified" });
    await board.stop();
  });

  test("`try` asks, and the answer resumes the conversation", async ({ create }) => {
    const builder = ["autoloop ask 'Which colour?' Blue Green; say Asked.", "say Green it is."];
    const project = using(source, create({ builder, as: "claude" }));
    expect(await project.cli("try")).toMatchObject({ code: 0, stdout: expect.stringContaining("autoloop answer 1") });
    expect(await flat(project.cli("answer", "1", "2", "--json"))).toMatchObject({ code: 0, iterations: 2 });
    expect(project.labFile("builder.2.args")).toContain("--resume s-1");
  });

  test("the built-in agent finds each library that is not in the bundle", async ({ scripted }) => {
    await using site = createServer((_, response) => {
      response.writeHead(200, { "content-type": "text/html" }).end("<title>Guide</title><p>Use <b>plus</b>.</p>");
    }).listen(0, "127.0.0.1");
    await once(site, "listening");
    const host = `127.0.0.1:${site.address().port}`;
    const inputs = {
      grep: { pattern: "a - b" },
      code: { find: "outline", path: "sum.py" },
      calculate: { expression: "123 * 456" },
      web_fetch: { url: `http://${host}/` },
    };
    const look = { tools: Object.entries(inputs).map(([name, input]) => ({ name, input })) };
    // OpenAI's models are named in YAML, and priced from the catalogue.
    const project = await scripted([look, FIX_ADD, { text: "Fixed." }, APPROVAL], {
      wire: "responses",
      files: { ...BUGGY, "sum.py": "def total(values):\n    return 0\n" },
      env: { AUTOLOOP_FETCH_ALLOW: host },
    });
    const run = await using(source, project).goal(...check);
    expect([run, run.costUsd > 0]).toMatchObject([VERIFIED, true]);
    const { results } = project.model.requests[1];
    for (const text of [/add.js:1:export/, /def total/, /^\W*56088/, /\*\*plus\*\*/])
      expect(results).toContainEqual(expect.stringMatching(text));
  });

  test("on PostgreSQL, a worker does a plan's item", async ({ create, skip }) => {
    needs(skip, "PostgreSQL", POSTGRES);
    const work = 'echo "$MACHINE" > made.txt; say Done.';
    const project = using(source, fleetPlan(create, checklist("one"), { work }));
    await project.worker("far");
    expect(await project.plan("--check", "true")).toMatchObject(VERIFIED);
    expect(project.read("made.txt")).toBe("far\n");
  });
});

describe("the release", () => {
  test("SHA256SUMS holds the sum of each file", async () => {
    const sums = await exec(RELEASE, "sh", "-c", "sha256sum -c SHA256SUMS || shasum -a 256 -c SHA256SUMS");
    expect(sums).toBe(`autoloop-${version}-${PLATFORM}: OK\nautoloop-${version}.tgz: OK\n`);
  });

  test("the tarball installs none of the libraries that are bundled", () => {
    const has = (source, name: string) => readdirSync(join(packageOf(source), "node_modules")).includes(name);
    for (const name of ["esbuild", "openai", "kysely", "pg", "pg-boss"])
      expect([has("tarball", name), has("git", name)], name).toEqual([false, true]);
  });

  test("plain `npm pack` holds the bundle too, without its code cache", async () => {
    const [{ files }] = JSON.parse(await exec(CHECKOUT, "npm", "pack", "--json", "--dry-run"));
    const ofBundle = files.map(({ path }) => path).filter((path) => /^dist\/(main|compiled)/.test(path));
    expect(ofBundle).toEqual(["dist/main.cjs"]);
  });

  test("a binary that was cut short, or has nowhere to unpack, says so and leaves nothing", async ({ create }) => {
    const project = create();
    const short = join(project.lab, "short");
    writeFileSync(short, readFileSync(installed("binary")).subarray(0, 100_000));
    expect(await project.start([short, "status"], { program: "sh" }).done).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/Cannot unpack.*download it again/s),
    });
    expect(readdirSync(join(project.env.HOME, ".local/share/autoloop"))).toEqual([]);

    const nowhere = { program: installed("binary"), env: { XDG_DATA_HOME: short } };
    expect(await project.start(["status"], nowhere).done).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/Cannot write to.*XDG_DATA_HOME/s),
    });
  });
});

describe.for(["tarball", "git"] as const)("the SDK installed from %s", (source) => {
  const PROGRAM = `
    import { AutoloopError, answer, type LoopEvent, run, status } from "autoloop";
    const seen: string[] = [];
    const onEvent = (event: LoopEvent) => void (event.type === "round.started" && seen.push(event.role));
    const parked = await run("Fix add", { agent: "agent", onEvent });
    const done = await answer(parked.questions[0].id, { option: 1 }, { onEvent });
    const controller = new AbortController();
    const stopped = await run("Wait", {
      agent: "sleep 300",
      signal: controller.signal,
      onEvent: (event) => void (event.type === "round.started" && controller.abort()),
    });
    const refused = await run("").catch((error) => error instanceof AutoloopError && error.code);
    // @ts-expect-error The types are real.
    const wrong: number = done.outcome;
    console.log(JSON.stringify([parked.outcome, wrong, stopped.stopReason, refused, seen, (await status()).totals.done]));`;

  const PEERS_PROGRAM = `
    import { configGetInt, emit, type LoopEvent, parseConfigToml, type RunOptions, type RunSummary, run, type StopReason } from "autoloop";
    const seen: string[] = [];
    const options: RunOptions = {
      backendOverride: { command: "autoloop mock complete-success" },
      configOverride: { review: { enabled: false }, acceptance: { review: "off" } },
      logLevel: "none",
      onEvent: (event: LoopEvent) => void seen.push(event.type === "iteration.start" ? \`round \${event.iteration}\` : event.type),
    };
    const summary: RunSummary = await run("./mine", "Say done", "autoloop", options);
    const reason: StopReason = summary.stopReason;
    const rounds = configGetInt(parseConfigToml("event_loop.max_iterations = 7"), "event_loop.max_iterations", 0);
    console.log(JSON.stringify([reason, seen[1], seen.at(-1), rounds, emit(".", "x", "").ok]));`;

  /** Compiles it against the installed types, and gives what it prints. */
  async function outputOf(project, program: string, node: string) {
    const app = join(project.lab, "app");
    mkdirSync(join(app, "node_modules"), { recursive: true });
    symlinkSync(packageOf(source), join(app, "node_modules/autoloop"));
    project.write({ "../app/main.mts": program });
    const compile = await project.start(["--strict", "--module", "nodenext", "--target", "es2022", "main.mts"], {
      program: join(CHECKOUT, "node_modules/.bin/tsc"),
      cwd: app,
    }).done;
    expect(compile).toMatchObject({ code: 0, stdout: "" });
    const { stdout, stderr } = await project.start([join(app, "main.mjs")], { program: node }).done;
    expect(stderr).toBe("");
    return JSON.parse(stdout);
  }

  describe.for([
    ["the machine's Node", machineNode],
    ["Node 24", process.execPath],
  ])("on %s", ([, node]) => {
    test("a typed program drives it silently", async ({ create }) => {
      const project = create({ builder: ["autoloop ask 'Go?' yes", FIX] });
      const expected = ["waiting", "verified", "interrupted", "empty_goal", ["builder", "builder", "reviewer"], 2];
      expect(await outputOf(project, PROGRAM, node)).toEqual(expected);
    });

    test("so does a program written for the peer", async ({ create }) => {
      const project = create({ files: { "mine/autoloops.toml": "" } });
      const expected = ["completion_event", "round 1", "loop.finish", 7, false];
      expect(await outputOf(project, PEERS_PROGRAM, node)).toEqual(expected);
    });
  });
});

describe.for(QUICK_CLIS)("the real %s, against a scripted model", (name) => {
  const verdict = 'Right.\n```autoloop\n{"emit": [{"topic": "review.passed", "payload": "Adds."}]}\n```';

  async function drive(project, skip, replies: object, ...commands: string[][]) {
    needs(skip, "the agent CLIs in test/clis", realClisInstalled);
    const job = { name, replies, commands: commands.map((args) => [installed("tarball"), ...args, "--json"]) };
    const runner = [process.execPath, join(import.meta.dirname, "../support/with-real-cli.ts"), JSON.stringify(job)];
    const [program, ...args] = isolated(runner);
    const { stdout, stderr } = await project.start(args, { program }).done;
    expect(stdout, stderr).toMatch(/^{/);
    return JSON.parse(stdout);
  }
  const fix = { shell: `echo '${SOUND["add.js"].trim()}' > add.js` };

  test("takes a failing test to verified, after a false claim", async ({ create, skip }) => {
    const project = create();
    const replies = [{ text: "Fixed! All tests pass." }, fix, { text: "Fixed now." }, { text: verdict }];
    const { results, requests } = await drive(project, skip, replies, ["run", "Fix the add function"]);
    expect(results).toMatchObject([
      { code: 0, outcome: "verified", iterations: 2, evidence: { review: { findings: "Adds." } } },
    ]);
    expect(results[0].costUsd).toBeGreaterThan(0);
    expect(requests[1]).toContain("failed: adds two numbers");
    expect(project.read("add.js")).toBe(SOUND["add.js"]);
  });

  test("lands a parallel plan", async ({ create, skip }) => {
    const item = (name: string) => `- [ ] [P] Make ${name}\n  - Verify: \`test -f ${name}.txt\`\n`;
    const project = create({ files: { ...SOUND, "PLAN.md": ["one", "two", "three"].map(item).join("") } });
    const { results } = await drive(project, skip, { work: 'echo made > "$(echo $AUTOLOOP_ITEM | cut -c6-).txt"' }, [
      "plan",
    ]);
    expect(results).toMatchObject([{ code: 0, outcome: "verified", iterations: 3, plan: { landed: 3 } }]);
    expect([project.git("ls-files", "*.txt"), project.git("status", "--short")]).toEqual([
      "one.txt\nthree.txt\ntwo.txt",
      "",
    ]);
  });

  test("asks from inside its sandbox, the answer continues the conversation, and the engine commits", async ({
    create,
    skip,
  }) => {
    const project = create();
    const replies = [
      { shell: "autoloop ask 'Plus or times?' plus times" },
      { text: "I have asked." },
      fix,
      { text: "Fixed." },
      { text: verdict },
    ];
    const { results, requests } = await drive(
      project,
      skip,
      replies,
      ["run", "Fix add", "--git-branch", "fix"],
      ["answer", "1", "1"],
    );
    expect(results).toMatchObject([{ code: 4 }, { code: 0, outcome: "verified", usage: { outputTokens: 100 } }]);
    expect(requests[2]).toMatch(/I have asked.*Answer: plus/s);
    expect(project.git("log", "--format=%s")).toBe("Fix add\nStart");
  });
});
