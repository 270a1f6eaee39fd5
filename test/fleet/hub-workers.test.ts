/** Where a hub's jobs go, and the limits that hold across workers. */
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call } from "../hub/http-support.js";
import { ASK, block, replies } from "../hub/jobs-support.js";
import { BUGGY, FIX, isRunning, until } from "../support/project.js";
import { test } from "./fleet.js";
import { DONE, fleetOf, WAITS } from "./hub-support.js";

const on = (type: string, rule: object = {}) => ({ name: type, when: { source: "local", types: [type] }, ...rule });

test("a job goes to a worker with its agent and its project, or else stays with the hub", async ({ create }) => {
  const fleet = fleetOf(create);
  const hub = fleet.machine({ files: { "app/file": "" } });
  const able = fleet.machine({ builder: [`pwd > "$LAB/dir"; env > "$LAB/env"\n${DONE}`] });
  const [agentless, stranger] = [fleet.machine(), fleet.machine()];
  rmSync(agentless.agent);
  mkdirSync(join(stranger.lab, "other.git"));
  stranger.git("init", "--quiet", "--bare", join(stranger.lab, "other.git"));
  stranger.git("remote", "set-url", "origin", join(stranger.lab, "other.git"));
  await Promise.all([hub.hub([{ cwd: join(hub.dir, "app") }]), agentless.worker("a"), stranger.worker("b")]);
  await hub.send();
  expect(await fleet.ended(1)).toMatchObject([{ state: "done", worker: null }]);

  await able.worker("c");
  await hub.send();
  expect((await fleet.ended(2))[1]).toMatchObject({ state: "done", worker: "c" });
  expect([hub.calls(), stranger.calls(), able.labFile("dir")]).toEqual([1, 0, `${able.dir}/app\n`]);
  expect(able.labFile("env")).not.toContain("postgres://");
  expect((await hub.cli("why", "2")).stdout).toContain("went to agent on c");
});

test("a rule that names a worker waits for it, and says so", async ({ create }) => {
  const fleet = fleetOf(create);
  const [hub, other, named] = [
    fleet.machine(),
    fleet.machine(),
    fleet.machine({ builder: [`pwd > "$LAB/dir"\n${DONE}`] }),
  ];
  mkdirSync(join(named.env.HOME, "notes"));
  const agents = { agent: { name: "Agent", use: "claude", worker: "local" } };
  const rules = [on("far", { worker: "mini", cwd: "~/notes" }), on("near")];
  await Promise.all([hub.hub(rules, { top: { agents } }), other.worker("other")]);
  await hub.send("far");
  await hub.send("near");
  expect(await fleet.ended(1)).toMatchObject([{ state: "queued" }, { state: "done", worker: null }]);
  expect((await hub.json("status")).cards).toMatchObject([{ title: "far waits for the worker mini" }]);
  expect((await hub.cli("doctor")).stdout).toMatch(/1 worker up: other[\s\S]*"far" waits for the worker mini/);

  await named.worker("mini");
  expect((await fleet.ended(2))[0]).toMatchObject({ state: "done", worker: "mini" });
  expect([other.calls(), named.labFile("dir")]).toEqual([0, `${named.env.HOME}/notes\n`]);
  expect((await hub.json("status")).cards).toEqual([]);
  expect((await hub.cli("doctor")).stdout).not.toContain("waits for the worker");
});

test("workers add room past the hub's own, and a rule's limit holds across them", async ({ create }) => {
  const fleet = fleetOf(create);
  const [hub, one, two] = [fleet.machine(), ...[1, 2].map(() => fleet.machine({ builder: [WAITS + DONE] }))];
  await Promise.all([one.worker("one", "--capacity", "2"), two.worker("two", "--capacity", "2")]);
  const { url } = await hub.hub([{ parallel: 3 }], { config: { worker: { capacity: 1 }, owner: "key" } });
  await Promise.all(["a", "b", "c", "d"].map((subject) => hub.send("go", "--subject", subject)));
  await Promise.all([one.atWork(), two.atWork()]);
  await fleet.when(() => fleet.rows("select 1 from errands where owner is not null").length === 3);
  const status = await hub.json("status");
  expect(status.totals).toMatchObject({ running: 3, queued: 1 });
  expect(status.workers.map(({ busy }) => busy).sort()).toEqual([1, 2]);
  expect((await call(url, "GET /api/views/fleet", { key: "key" })).json).toEqual({
    workers: status.workers,
    hubs: status.hubs,
  });
  expect((await hub.cli("status")).stdout).toMatch(
    /running on one[\s\S]*WORKER +STATE +BUSY.*\none +up +[12]\/2 .*claude/,
  );
  for (const machine of [one, two]) machine.release();
  expect((await fleet.ended(4)).map(({ state }) => state)).toEqual(Array(4).fill("done"));
});

test("the day's budget is for all workers together", async ({ create }) => {
  const fleet = fleetOf(create);
  const spends = { builder: [WAITS + replies("Done.", { total_cost_usd: 1 })] };
  const [hub, one, two] = [fleet.machine(), fleet.machine(spends), fleet.machine(spends)];
  await Promise.all([one.worker("one", "--capacity", "2"), two.worker("two", "--capacity", "2")]);
  await hub.hub([{ parallel: 4, budget: { job: 1 } }], { top: { budget: { day: 2 } } });
  await Promise.all(["a", "b", "c"].map((subject) => hub.send("go", "--subject", subject)));
  await Promise.all([one.atWork(), two.atWork()]);
  for (const machine of [one, two]) machine.release();
  await fleet.when(() => fleet.rows("select 1 from cards where title like '%reached its budget%'").length);
  expect(fleet.jobs().map(({ state }) => state)).toEqual(["done", "done", "queued"]);
  expect([one.calls(), two.calls(), (await hub.json("status")).spending.today.cost]).toEqual([1, 1, 2]);
});

test("an answer goes back to the worker that asked, and starts afresh once that is gone", async ({ create }) => {
  const fleet = fleetOf(create);
  const asks = (title: string) => replies(`Asked.\n${block({ ask: [{ ...ASK, title }] })}`);
  const [hub, asker] = [fleet.machine(), fleet.machine({ builder: [asks("First?"), asks("Second?")] })];
  const roomier = fleet.machine({ builder: [`cp "$AGENT_AUTOLOOP_CONTEXT" "$LAB/context"\n${DONE}`] });
  const [, worker] = await Promise.all([hub.hub(), asker.worker("asker")]);
  await hub.send();
  await fleet.ended(1);
  await roomier.worker("roomier", "--capacity", "8");
  await hub.cli("answer", "1", "2");
  expect((await fleet.ended(2))[1]).toMatchObject({ state: "done", worker: "asker" });
  expect(asker.labFile("builder.2.args")).toContain("--resume s-1");

  worker.child.kill("SIGTERM");
  await worker.done;
  await hub.cli("answer", "2", "1");
  expect((await fleet.ended(3))[2]).toMatchObject({ state: "done", worker: "roomier" });
  expect(roomier.labFile("builder.1.args")).not.toContain("--resume");
  expect(JSON.parse(roomier.labFile("context"))).toMatchObject({
    answers: [{ title: "Second?", chosen: "Keep" }],
    decided: [{ title: "First?", choice: "Publish" }],
    origin: [{ type: "go" }],
  });
});

test("an answer whose worker is full waits for it, and holds up no other thread", async ({ create }) => {
  const fleet = fleetOf(create);
  const asker = fleet.machine({ builder: [replies(`Asked.\n${block({ ask: [ASK] })}`), WAITS + DONE] });
  const [hub, other] = [fleet.machine(), fleet.machine()];
  await Promise.all([hub.hub([{ parallel: 4 }]), asker.worker("asker")]);
  await hub.send("go", "--subject", "asks");
  await fleet.ended(1);
  await hub.send("go", "--subject", "fills");
  await Promise.all([asker.atWork(), other.worker("other")]);
  await hub.cli("answer", "1", "1");
  await hub.send("go", "--subject", "passes");
  expect((await fleet.ended(2)).slice(2)).toMatchObject([{ state: "queued" }, { state: "done", worker: "other" }]);
  asker.release();
  expect((await fleet.ended(4))[2]).toMatchObject({ state: "done", worker: "asker" });
});

test("a worker that is logged out holds up no other, and the last one holds the agent", async ({ create }) => {
  const fleet = fleetOf(create);
  const refused = `${replies("Invalid API key · Please run /login", { is_error: true })}\nexit 1`;
  const [hub, out, sound] = [
    fleet.machine(),
    fleet.machine({ builder: [refused] }),
    fleet.machine({ builder: [DONE, refused] }),
  ];
  await Promise.all([hub.hub(), out.worker("out", "--capacity", "2"), sound.worker("sound")]);
  await hub.send();
  expect(await fleet.ended(1)).toMatchObject([{ state: "done", worker: "sound", attempts: 2 }]);
  expect(await hub.json("status")).toMatchObject({
    cards: [{ title: "Agent on out needs you to log in" }],
    agents: [{ limitedUntil: null }],
  });
  await hub.send();
  await fleet.when(() => fleet.rows("select 1 from agent_states where held_until is not null").length);
  expect([hub.calls(), out.calls(), sound.calls()]).toEqual([0, 1, 2]);
});

test("stopping a round ends its agent on the worker", async ({ create }) => {
  const fleet = fleetOf(create);
  const [hub, w] = [fleet.machine(), fleet.machine({ builder: [WAITS + DONE] })];
  await Promise.all([hub.hub(), w.worker("w")]);
  await hub.send();
  const agent = await w.atWork();
  expect(await fleet.machine().json("stop", "1")).toMatchObject({ state: "cancelled", outcome: "stopped" });
  await until(() => !isRunning(agent));
});

test("what follows from a verified run is done where that run's branch is", async ({ create }) => {
  const fleet = fleetOf(create);
  const [hub, fixer, roomier] = [fleet.machine(), fleet.machine({ builder: [WAITS + FIX, DONE] }), fleet.machine()];
  const fix = on("fix", { check: "node --test", review: "off", worktree: true, onVerified: { type: "fixed" } });
  await Promise.all([hub.hub([fix, on("fixed")]), fixer.worker("fixer")]);
  await hub.send("fix");
  await Promise.all([fixer.atWork(), roomier.worker("roomier", "--capacity", "8")]);
  fixer.release();
  await fleet.ended(2);
  await hub.send("fixed");
  expect((await fleet.ended(3)).map(({ worker }) => worker)).toEqual(["fixer", "fixer", "roomier"]);
});

test("a hub that lacks the agent keeps the job for a worker, which can run a plan", async ({ create }) => {
  const fleet = fleetOf(create);
  const hub = fleet.machine({ files: { ...BUGGY, "PLAN.md": "- [ ] Fix add\n" } });
  const w = fleet.machine({ builder: [FIX] });
  rmSync(hub.agent);
  await hub.hub([{ plan: join(hub.dir, "PLAN.md"), check: "node --test", review: "off" }]);
  await hub.send();
  await fleet.when(
    () => fleet.rows("select 1 from cards where title = 'work waits for a worker that has claude'").length,
  );
  await w.worker("w");
  expect(await fleet.ended(1)).toMatchObject([{ outcome: "verified", worker: "w", attempts: 1 }]);
  expect([w.read("PLAN.md"), hub.read("PLAN.md")]).toEqual(["- [x] Fix add\n", "- [ ] Fix add\n"]);
  expect(fleet.rows("select title from cards where state = 'open'")).toEqual([]);

  // Another clone's plan is still open.
  const roomier = fleet.machine();
  await roomier.worker("roomier", "--capacity", "8");
  await hub.send();
  expect([(await fleet.ended(2))[1].worker, roomier.calls()]).toEqual(["w", 0]);
});
