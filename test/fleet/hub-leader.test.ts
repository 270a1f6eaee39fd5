/** Two hubs on one journal. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call } from "../hub/http-support.js";
import { ASK, block, replies } from "../hub/jobs-support.js";
import { startCluster } from "../support/postgres.js";
import { FIX, isRunning, until } from "../support/project.js";
import { mockService } from "../support/services.js";
import { test } from "./fleet.js";
import { DONE, fleetOf, WAITS } from "./hub-support.js";

const LEADS = /This hub leads/;
const STANDS_BY = /stands by/;
const keyed = (key: string) => ({ config: { source: { name: "local", key } } });
const post = (hub, key: string, body: object) => call(hub.url, "POST /v1/events", { key, body });

test("either hub takes events, and each is worked on and told once", async ({ create }) => {
  const fleet = fleetOf(create);
  using chat = await mockService("webhook");
  const builder = [replies(`Asked.\n${block({ ask: [ASK] })}`), DONE];
  const [a, b] = [fleet.machine({ builder }), fleet.machine({ builder })];
  const channels = { chat: chat.config };
  const first = await a.hub([{}], { config: { ...keyed("key-of-a").config, channels } });
  const second = await b.hub([{}], { config: { ...keyed("key-of-b").config, channels } });
  await Promise.all([first.shows(LEADS), second.shows(STANDS_BY)]);

  const event = { id: "once", type: "go" };
  const [one, other] = await Promise.all([post(first, "key-of-a", event), post(second, "key-of-b", event)]);
  expect([one.json.duplicate, other.json.duplicate].sort()).toEqual([false, true]);
  await until(() => chat.messages.length > 0);
  expect((await post(second, "key-of-b", { id: "another", type: "go" })).json.duplicate).toBe(false);
  await fleet.ended(2);
  expect([a.calls(), b.calls(), chat.requests.length]).toEqual([2, 0, 1]);

  // Starting the second hub left the first one's token good.
  const token = readFileSync(join(a.home, "token"), "utf8").trim();
  expect((await call(first.url, "GET /v1/state", { key: token })).status).toBe(200);
  const onlooker = fleet.machine();
  expect((await onlooker.cli("status")).stdout).toMatch(/2 hubs are up: .*(leads, .* stands by|stands by, .* leads)/);

  expect((await first.stop()).stderr).toBe("");
  await second.shows(LEADS);
  await onlooker.start(["tell", "news"], { stdin: "It has moved." }).done;
  await until(() => chat.messages.length > 1);
  expect(chat.texts()).toEqual([expect.stringContaining("Publish?"), expect.stringContaining("It has moved.")]);
  await onlooker.send();
  await fleet.ended(3);
  expect(b.calls()).toBe(1);
});

test("only the leader's clock fires a schedule", async ({ create }) => {
  const fleet = fleetOf(create);
  const [a, b] = [fleet.machine({ fakeClock: true }), fleet.machine({ fakeClock: true })];
  const onlooker = fleet.machine();
  const soon = new Date(Date.now() + 1_800_000);
  const rules = [{ when: { cron: `${soon.getUTCMinutes()} * * * *`, timezone: "UTC" } }];
  const anHourPasses = async ({ lab, labFile }) => {
    writeFileSync(join(lab, "clock"), "suspend 3600");
    await until(() => labFile("clock") === null);
  };
  const first = await a.hub(rules);
  const second = await b.hub(rules, keyed("key"));
  await fleet.when(() => fleet.rows("select 1 from rule_states where fires_at is not null").length);
  await anHourPasses(b);
  await post(second, "key", { id: "stirs-it", type: "unrouted" });
  expect((await onlooker.json("status")).runs).toEqual([]);

  await anHourPasses(a);
  await fleet.ended(1);
  first.child.kill("SIGTERM");
  await second.shows(LEADS);
  expect([(await onlooker.json("status")).runs.length, a.calls(), b.calls()]).toEqual([1, 1, 0]);
  await anHourPasses(b);
  await fleet.ended(2);
  expect([a.calls(), b.calls()]).toEqual([1, 1]);
});

test("a hub that stands by routes by the leader's rules, and says when its own differ", async ({ create }) => {
  const fleet = fleetOf(create);
  const [a, b] = [fleet.machine(), fleet.machine()];
  await a.hub([{ name: "leader's" }]);
  const second = await b.hub([{ name: "own" }], keyed("key"));
  await second.shows(/differs from the leader's rules/);
  expect((await post(second, "key", { id: "1", type: "go" })).json.routed).toEqual(["leader's"]);
  expect(await fleet.ended(1)).toMatchObject([{ state: "done" }]);
});

test.for(["SIGKILL", "SIGSTOP"] as const)(
  "after %s of the leader, a job that is with a worker goes on, and is done once",
  async (signal, { create }) => {
    const fleet = fleetOf(create);
    const [a, b, w] = [fleet.machine(), fleet.machine(), fleet.machine({ builder: [WAITS + DONE] })];
    const first = await a.hub();
    const [second] = await Promise.all([b.hub(), w.worker("w")]);
    await a.send();
    const agent = await w.atWork();
    first.child.kill(signal);
    await b.send();
    await second.shows(LEADS);
    if (signal === "SIGSTOP") {
      first.child.kill("SIGCONT");
      await first.shows(STANDS_BY);
    }
    expect(isRunning(agent)).toBe(true);
    w.release();
    const done = { state: "done", attempts: 1, worker: "w" };
    expect(await fleet.ended(2)).toMatchObject([done, done]);
    await second.shows(/Round 1 of work: done/);
    expect([a.calls(), b.calls(), w.calls()]).toEqual([0, 0, 2]);
    await fleet.when(() => fleet.rows("select 1 from errands").length === 0);
  },
);

test("a frozen leader's own job moves on, and what it brings when it wakes is refused", async ({ create }) => {
  const fleet = fleetOf(create);
  const a = fleet.machine({ builder: [WAITS + replies(`Late.\n${block({ ask: [ASK] })}`)] });
  const b = fleet.machine({ builder: [WAITS + DONE] });
  const first = await a.hub();
  await b.hub();
  await a.send();
  await a.atWork();
  first.child.kill("SIGSTOP");
  a.release();
  await b.atWork();
  first.child.kill("SIGCONT");
  await first.shows(/had been taken back/);
  await first.shows(STANDS_BY);
  expect(fleet.jobs()).toMatchObject([{ state: "claimed", attempts: 2 }]);
  b.release();
  expect(await fleet.ended(1)).toMatchObject([{ state: "done", summary: "Done.", attempts: 2 }]);
  expect(await b.json("status")).toMatchObject({ cards: [], totals: { done: 1, running: 0 } });
  expect(fleet.rows("select id from runs where outcome is null")).toEqual([]);
});

test("with no hub left, a worker still finishes its job and leaves its question", async ({ create }) => {
  const fleet = fleetOf(create);
  const [a, w] = [fleet.machine(), fleet.machine({ builder: [WAITS + replies(`Asked.\n${block({ ask: [ASK] })}`)] })];
  const [hub] = await Promise.all([a.hub(), w.worker("w")]);
  await a.send();
  await w.atWork();
  expect((await hub.stop()).code).toBe(0);
  expect(await a.json("status")).toMatchObject({ hub: { running: false }, totals: { running: 1, queued: 0 } });
  w.release();
  await fleet.ended(1);
  expect((await a.json("status")).cards).toMatchObject([{ title: ASK.title }]);
  await a.hub();
  expect(fleet.rows("select 1 from errands")).toEqual([]);
});

test("a crash of PostgreSQL changes no leader, and repeats no job", async ({ create }) => {
  using cluster = startCluster();
  const fleet = fleetOf(create, cluster.createDatabase());
  const [a, b, w] = [fleet.machine(), fleet.machine(), fleet.machine({ builder: [WAITS + DONE] })];
  await a.hub();
  const [second] = await Promise.all([b.hub(), w.worker("w")]);
  await a.send();
  await w.atWork();
  cluster.stop("immediate");
  w.release();
  await second.shows(/cannot be reached/);
  cluster.start();
  await b.send();
  const done = { state: "done", attempts: 1, worker: "w" };
  expect(await fleet.ended(2)).toMatchObject([done, done]);
  expect([w.calls(), LEADS.test(second.seen.stdout)]).toEqual([2, false]);
});

test("a person's parked run is woken by the hub on its machine, and by no other", async ({ create }) => {
  const fleet = fleetOf(create);
  const [a, b] = [
    fleet.machine(),
    fleet.machine({ builder: ["autoloop ask 'Which sign?' plus minus; say Asked.", FIX] }),
  ];
  const first = await a.hub([{}], { config: { owner: "key" } });
  expect(await b.run("--review", "off")).toMatchObject({ outcome: "waiting" });
  expect((await call(first.url, "POST /v1/cards/1/answer", { key: "key", body: { choice: 0 } })).status).toBe(200);
  await a.send();
  await fleet.ended(1);
  expect(first.seen.stdout).not.toContain("Going on with");
  await (await b.hub()).shows(/Going on with/);
  await fleet.when(() => fleet.rows("select 1 from runs where outcome = 'verified'").length);
});

test("work that a hub began itself starts afresh once that hub is gone", async ({ create }) => {
  const fleet = fleetOf(create);
  const [a, b] = [fleet.machine({ builder: [WAITS] }), fleet.machine({ builder: [FIX] })];
  const rules = [{ check: "node --test", review: "off" }];
  const first = await a.hub(rules);
  await b.hub(rules);
  await a.send();
  await a.atWork();
  await first.stop();
  expect(await fleet.ended(1)).toMatchObject([{ outcome: "verified", attempts: 2 }]);
  expect(fleet.rows("select outcome from runs order by created_at")).toEqual([
    { outcome: "stopped" },
    { outcome: "verified" },
  ]);
  expect(a.git("ls-remote", "origin", "refs/autoloop/*")).toBe("");
});
