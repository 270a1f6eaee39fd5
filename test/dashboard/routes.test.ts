import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect } from "vitest";
import { copyRun } from "../../bench/commands.js";
import { tryLock } from "../../src/host/lock.js";
import { ROUTES } from "../../src/http/routes.js";
import { LOGGED_OUT } from "../failover/support.js";
import { call, open } from "../hub/http-support.js";
import { CHECKOUT, FIX, SOUND, test, until, write } from "../support/project.js";
import { awaiting, dashboard } from "./support.js";

const ended = (board, id: string) =>
  until(async () => {
    const run = await board.view("run", { id });
    return !["running", "interrupted"].includes(run.state) && run;
  });

test("F45: every route refuses no token, a foreign Host and a foreign Origin", async ({ create }) => {
  const board = await dashboard(create({ git: "none" }));
  const names = async (line: string) => /are: (.*)\./.exec((await board.send(line)).json.error)[1].split(", ");
  const lines = [
    ...ROUTES.map(({ method, path }) => `${method} ${path.replaceAll("<number>", "1").replaceAll("<name>", "x")}`),
    ...(await names("GET /api/views/x")).map((name) => `GET /api/views/${name}`),
    ...(await names("POST /api/actions/x")).map((name) => `POST /api/actions/${name}`),
    ...readdirSync(join(CHECKOUT, "dist/web")).map((name) => `GET /assets/${name}`),
  ];
  expect(lines).toEqual(expect.arrayContaining(["GET /", "GET /api/views/home", "POST /api/actions/merge"]));
  const walk = lines.map(async (line) => {
    const status = async (options: object) => (await board.send(line, options)).status;
    // With no hub there is nothing behind a signature.
    const refusals = line === "GET /healthz" ? [200] : /\/(c|in)\//.test(line) ? [404] : [401, 429];
    for (const key of [undefined, "made-up"]) expect(refusals, line).toContain(await status({ key }));
    for (const headers of [
      { host: "other.example" },
      { origin: "http://other.example" },
      { origin: "http://127.0.0.1:1" },
    ])
      expect(await status({ headers }), line).toBe(403);
  });
  await Promise.all(walk);
  expect((await board.send("GET /api/views/home")).status).toBe(200);
  expect((await board.send("GET /v1/state")).json.error).toContain("autoloop up");
});

test("the cookie, which other ports are sent too, is no key and only reads", async ({ create }) => {
  const project = create({ git: "none" });
  const board = await dashboard(project);
  const phone = (await project.json("key", "new", "owner", "phone")).key;
  const { status, headers, text } = await call(board.url, `GET /?token=${phone}`);
  expect([status, (await call(board.url, `HEAD /?token=${phone}`)).status]).toEqual([200, 200]);
  expect(headers["set-cookie"][0]).toMatch(/; HttpOnly; SameSite=Lax$/);
  const [cookie] = headers["set-cookie"][0].split(";");
  const [value, pass] = [cookie.split("=")[1], /data-pass="(.+?)"/.exec(text)[1]];
  const forget = async (headers: object) =>
    (await call(board.url, "POST /api/actions/forget", { headers, body: { project: project.dir, id: "mem-1" } }))
      .status;

  const page = await call(board.url, "GET /", { headers: { cookie } });
  expect(page.headers["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self'; style-src 'self'/);
  expect(page.text + Buffer.from(value, "base64url")).not.toMatch(new RegExp(`${pass}|${phone}`));
  expect(await forget({ cookie, origin: board.url })).toBe(403);
  expect(await forget({ cookie, "x-autoloop-pass": value })).toBe(403);
  expect(await forget({ authorization: `Bearer ${value}` })).toBe(401);
  expect(await forget({ "x-autoloop-pass": pass })).toBe(401);
  expect(await forget({ cookie, "x-autoloop-pass": pass })).toBe(200);
  await project.cli("key", "remove", "owner", "phone");
  expect(await forget({ cookie, "x-autoloop-pass": pass })).toBe(401);
});

test.runIf(process.platform === "linux")(
  "an agent that has the token cannot act through the dashboard, and a person merges and rewinds",
  async ({ create }) => {
    const posting = `for (const path of ["actions/merge", "actions/answer", "runs"]) console.log((await fetch(process.argv[2] + "/api/" + path, { method: "POST", headers: { authorization: "Bearer " + process.argv[3] } })).status);`;
    const script = `${write("$LAB/post.mjs", posting)}node "$LAB/post.mjs" $(cat "$LAB/board") > "$LAB/statuses"
      autoloop dashboard --port 0 2> "$LAB/own"\n${FIX}`;
    const project = create({ builder: [script, FIX] });
    const board = await dashboard(project);
    project.write({ "../board": `${board.url} ${board.token}` });
    const { runId: id } = await project.run("--worktree", "--review", "off", "--sandbox", "off");
    expect(project.labFile("statuses")).toBe("403\n".repeat(3));
    expect(project.labFile("own")).toContain("An agent cannot use");

    expect((await board.view("run", { id })).can).toMatchObject({ merge: true, stop: false, resume: false });
    expect((await board.act("rewind", { id, to: "start" })).json.files).toEqual(["add.js"]);
    expect((await board.act("rewind", { id, to: "undo" })).json.files).toEqual(["add.js"]);
    expect((await board.act("merge", { id })).status).toBe(200);
    expect(await ended(board, id)).toMatchObject({ state: "verified", can: { merge: false } });
    expect(project.read("add.js")).toBe(SOUND["add.js"]);
  },
);

test("the peer's routes start, list, stream and read a run of --project-dir", async ({ create }) => {
  const notes = 'echo "# Found" > "$AUTOLOOP_STATE_DIR/notes.md"';
  const project = create({ builder: [`${notes}; autoloop ask "Go on?"; say Asked.`], as: "claude" });
  const board = await dashboard(project, ["-p", "0", "--project-dir", project.dir], project.lab);
  const get = async (path: string) => (await board.send(`GET /api/${path}`)).json;
  const stream = await open(board.url, `GET /api/stream?token=${board.token}`);
  expect((await get("presets")).presets.map(({ name }) => name)).toContain("autofix");
  for (const body of [{}, { prompt: "x".repeat(10_001) }, { prompt: "Go", preset: "nothing-so-named" }])
    expect((await board.send("POST /api/runs", { body })).status).toBe(400);

  const started = await board.send("POST /api/runs", { body: { prompt: "Fix the add function" } });
  expect(started).toMatchObject({ status: 202, json: { status: "accepted" } });
  const { runId } = started.json;
  await until(() => stream.text.includes(`"waiting":[{"run_id":"${runId}"`));
  expect(stream.text).toContain("event: runs\n");
  expect(await get("runs")).toMatchObject({
    active: [],
    watching: [],
    stuck: [],
    recentFailed: [],
    recentCompleted: [],
  });
  expect(await get(`runs/${runId.slice(0, -2)}`)).toMatchObject({ run_id: runId, objective: "Fix the add function" });
  expect((await board.send("GET /api/runs/gone")).status).toBe(404);
  await board.send(`POST /api/runs/${runId}/guide`, { body: { message: "Be brief" } });
  expect((await get(`runs/${runId}/events`)).events.at(-1)).toMatchObject({
    topic: "operator.guidance",
    payload: "Be brief",
  });
  expect((await get(`runs/${runId}/artifacts`)).documents).toHaveLength(1);

  project.write({ "../outside.md": "private" });
  symlinkSync("../outside.md", join(project.dir, "link.md"));
  const read = (path: string) => board.send(`GET /api/runs/${runId}/artifact?path=${path}`);
  expect((await read("notes.md")).text).toBe("# Found\n");
  for (const path of ["../outside.md", "link.md", "add.js"]) expect((await read(path)).status).toBe(404);
  stream.close();

  const [card] = (await board.view("home")).cards;
  expect((await board.act("dismiss", { card: card.id })).json.error).toContain("is waiting for the answer");
  await board.act("stop", { id: runId });
  expect((await board.view("home")).cards).toMatchObject([{ hasRunEnded: true }]);
  await board.act("dismiss", { card: card.id });
  expect((await board.view("home")).cards).toEqual([]);
});

test("a long run comes a page at a time, with every round once, and bad input is named", async ({ create }) => {
  const more = `echo $count > count; echo '{"cost_usd":0.5}' > "$AUTOLOOP_USAGE_FILE"; printf '%s\\n' '\`\`\`autoloop' '{"emit":[{"topic":"continue"}]}' '\`\`\`'`;
  const project = create({ database: "sqlite", builder: [more], files: { count: "" } });
  const [board, { runId: id }] = await Promise.all([dashboard(project), project.run("--max-iterations", "14")]);
  const first = await board.view("run", { id });
  const second = await board.view("run", { id, before: first.older });
  expect([...first.rounds, ...second.rounds].map(({ call }) => 15 - call)).toEqual([...Array(15).keys()].slice(1));
  expect([second.older, first.costs[0], first.costs.at(-1)]).toEqual([null, [0, 0], [14, 7]]);
  expect((await board.view("changes", { id, call: 9 })).patch).toContain("-8\n+9");

  const { startedAt } = first.rounds[3];
  const spent = async (midnight: number) => (await board.view("home", { midnight })).spentUsd;
  expect([await spent(first.createdAt), await spent(startedAt), await spent(Date.now() + 1_000)]).toEqual([7, 2, 0]);
  expect((await board.view("round", { id, call: "x" })).error).toContain('"call"');
  expect((await board.act("start", { kind: "goal", goal: "Go", project: "/nowhere" })).json.error).toContain(
    "not a folder",
  );
  copyRun(join(project.home, "journal.db"), id, 40);
  const newest = await board.view("runs");
  const oldest = await board.view("runs", { before: newest.runs.at(-1).id });
  const listed = new Set([...newest.runs, ...oldest.runs].map((run) => run.id));
  expect([newest.runs.length, oldest.runs.length, listed.size, oldest.hasMore]).toEqual([30, 11, 41, false]);
  expect(await board.send("GET /api/runs/copy-")).toMatchObject({
    status: 409,
    json: { candidates: expect.arrayContaining(["copy-1", "copy-2"]) },
  });
  const taken = await project.cli("dashboard", "--port", board.port);
  expect([taken.code, taken.stderr]).toEqual([2, expect.stringContaining("another program has that port")]);
});

test("Home and the report agree on who needs a person, and Home shows a held agent", async ({ create }) => {
  const project = create({
    builder: [FIX, "autoloop emit continue more; say Later.", LOGGED_OUT],
  });
  const quick = ["--review", "off", "--check", "true"];
  const unmerged = await project.run(...quick, "--worktree");
  const limited = await project.run(...quick, "--max-iterations", "1");
  const loggedOut = await project.run(...quick, "--fallback", LOGGED_OUT);
  const board = await dashboard(project);
  const { troubled, finished, holds } = await board.view("home");
  const needed = (await project.json("report")).runs.filter(({ needs }) => needs).map(({ runId }) => runId);
  expect(needed.toSorted()).toEqual([unmerged.runId, limited.runId, loggedOut.runId].sort());
  expect([troubled.map(({ id }) => id).sort(), finished]).toEqual([needed.toSorted(), []]);
  expect(holds).toMatchObject([{ runId: loggedOut.runId, cause: "login" }]);
  await board.act("liftHold", { agent: holds[0].agent });
  expect((await board.view("home")).holds).toEqual([]);

  project.git("merge", "--quiet", "--squash", `autoloop/${unmerged.runId}`);
  project.git("commit", "--quiet", "--message", "By hand");
  const [page, report] = await Promise.all([
    board.view("run", { id: unmerged.runId }),
    project.json("report", unmerged.runId),
  ]);
  expect([page, ...report.runs]).toMatchObject([
    { isUnmerged: false, can: { merge: false } },
    { keptOn: null, needs: null },
  ]);
});

test("an answered run that could not go on still needs a person, wherever they look", async ({ create }) => {
  const project = create({ database: "sqlite", builder: ['autoloop ask "Which?"; say Asked.'] });
  const [board, { runId }] = await Promise.all([dashboard(project), project.run("--check", "true")]);
  const resume = `autoloop resume ${runId}`;
  const lock = tryLock(join(project.dir, ".git/autoloop.lock"));
  const refused = await project.json("answer", "1", "--text", "This").finally(() => lock?.release());
  expect(refused.error).toMatchObject({ code: "checkout_busy", next: expect.stringContaining(resume) });
  const [home, status, report] = await Promise.all([board.view("home"), project.cli("status"), project.json("report")]);
  expect(home.troubled).toMatchObject([{ id: runId, detail: expect.stringContaining("is answered") }]);
  expect([status.stdout, report.runs[0].needs.next]).toMatchObject([
    expect.stringContaining(resume),
    [{ command: resume }],
  ]);
});

test("a dashboard in the user's home folder starts no agent there, and takes a folder under ~", async ({ create }) => {
  const project = create({ database: "sqlite" });
  const board = await dashboard(project, undefined, project.env.HOME);
  expect((await board.act("start", { kind: "goal", goal: "Go" })).json.error).toContain("No project folder");
  expect(await board.view("choices", { project: "~/" })).toMatchObject({ projects: [], presets: expect.any(Array) });
});

test("a plan shows its dependencies, its workers, and each item's activity", async ({ create }) => {
  const plan = "- [ ] 1. Base\n- [ ] 2. Left\n  - Depends: 1\n- [ ] 3. Right\n  - Depends: 1\n";
  const builder = [`echo 1 > "$AUTOLOOP_ITEM"; say Done.`, `say "On $AUTOLOOP_ITEM"; ${awaiting("never")}`];
  const project = create({ builder, files: { "PLAN.md": plan } });
  const board = await dashboard(project);
  const live = await open(board.url, "GET /api/live", { key: board.token });
  const { runId: id } = (await board.act("start", { kind: "plan", name: "PLAN.md", agent: project.agent })).json;
  await until(() => /On .*Left/.test(live.text) && /On .*Right/.test(live.text));
  const { diagram, lanes } = (await board.view("run", { id })).plan;
  expect(diagram.nodes.map(({ state }) => state)).toEqual(["landed", "running", "running"]);
  const [base, ...rest] = diagram.nodes.map(({ id }) => id);
  expect(diagram.edges).toEqual(rest.map((to) => ({ from: base, to })));
  expect(lanes).toMatchObject([{ landed: true }, { to: null }, { to: null }]);
  expect(lanes[1].worker).not.toBe(lanes[2].worker);
  expect((await board.view("home")).running).toMatchObject([{ id, items: { landed: 1, total: 3 } }]);
  expect((await board.act("stop", { id })).json.stopped).toBe(true);
  live.close();
});

test("all of the app, lazy parts included, is under 150 KB compressed", () => {
  const folder = join(CHECKOUT, "dist/web");
  const sizes = readdirSync(folder).map((name) => gzipSync(readFileSync(join(folder, name))).length);
  expect(sizes.length).toBeGreaterThan(3);
  expect(sizes.reduce((a, b) => a + b)).toBeLessThan(150_000);
});
