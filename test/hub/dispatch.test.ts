import { describe, expect, test } from "vitest";
import { readIncoming } from "../../src/core/incoming.js";
import { NO_USAGE } from "../../src/core/round.js";
import { addCard, cardsChangedSince, resolveCard } from "../../src/hub/cards.js";
import { cancelJob, pauseRule, replayRule, resumeRule, runRule } from "../../src/hub/controls.js";
import { route } from "../../src/hub/ingest.js";
import { createWorld, DAY, failure, HOUR, idsOf, MINUTE, resultOf, SECOND, START } from "./world.js";

const session = (id: string, inputTokens = 0) => ({ id, total: { ...NO_USAGE, inputTokens } });
const EMITS = { emits: { source: "local", types: ["*"] } };
const titles = (cards) => cards.map(({ title }) => title);

describe("events", () => {
  test("F54: a delivery runs once however late it comes again, and one whose original never came runs", async () => {
    const world = await createWorld();
    const first = await world.send("work", { id: "d-1" });
    for (const ms of [SECOND, MINUTE, 400 * DAY]) {
      await world.work();
      await world.pass(ms);
      expect(await world.send("else", { id: "d-1" })).toEqual({ ...first, duplicate: true });
    }
    await world.send("work", { id: "d-2" });
    await world.work();
    expect(world.claims.map(idsOf)).toEqual([["d-1"], ["d-2"]]);
  });

  test("in one batch of new events and repeats, from two sources, each gets its own reply", async () => {
    const world = await createWorld();
    await world.send("work", { id: "e3" });
    const arrivals = Array.from({ length: 150 }, (_, at) => ({
      source: at % 4 === 0 ? "other" : "local",
      event: readIncoming({ id: `e${Math.floor(at / 3)}`, type: "news" }),
    }));
    const replies = await world.step((step) => route(step, arrivals));
    const rows = await world.rows("select id, source || key as name from hub_events order by id");
    const names = ["locale3", ...arrivals.map(({ source, event }) => source + event.id)];
    expect(rows.map(({ name }) => name)).toEqual([...new Set(names)]);
    expect(replies).toMatchObject(
      names.slice(1).map((name, at) => ({
        event: rows.find((row) => row.name === name).id,
        duplicate: names.indexOf(name) <= at,
      })),
    );
    expect(await world.rows("select event as id from facts where type = 'event.received' order by seq")).toEqual(
      rows.map(({ id }) => ({ id })),
    );
  });

  test("an unrouted event is kept, and a later rule does not take it", async () => {
    const world = await createWorld();
    expect(await world.send("new")).toEqual({ event: 1, duplicate: false, routed: [], paused: [] });
    expect(await world.reload([{ name: "new" }])).toEqual([]);
    expect(await world.rows("select fate from hub_events")).toEqual([{ fate: "unrouted" }]);
  });

  test("F44: a stranger starts nothing, and a trusted sender's text arrives intact", async () => {
    const world = await createWorld();
    const detail = '```sh\n$(touch x) {{y}} "quoted"\n```';
    const stranger = await world.send("work", { sender: { name: "a", isTrusted: false } });
    expect([stranger, await world.pass()]).toMatchObject([{ routed: [], refused: "untrusted" }, []]);
    const job = await world.start("work", { detail, sender: { name: "b", isTrusted: true } });
    expect(job.context.events).toMatchObject([{ detail, sourceName: "Local" }]);
  });

  test("a sender cannot swallow an answer by taking its id", async () => {
    const world = await createWorld();
    await world.end(await world.start("work", { id: "card:1" }), { ask: [{ title: "Go?" }] });
    await world.answer(1, { choice: 1 });
    expect((await world.pass())[0].context.answers).toMatchObject([{ chosen: "Yes" }]);
  });
});

describe("threads", () => {
  test("what arrives during a job becomes one following job", async () => {
    const world = await createWorld();
    const first = await world.start();
    for (const subject of ["a", "b"]) expect(await world.start("work", { subject })).toBeUndefined();
    expect((await world.end(first)).map(idsOf)).toEqual([["e2", "e3"]]);
  });

  test.for([
    ["the group", [{ parallel: 2 }], {}, 2],
    ["the rule", [{ parallel: 3, maxActive: 1 }], {}, 1],
    [
      "the agent",
      [{ parallel: 4 }],
      { agents: { claude: { name: "C", worker: "w", use: "claude", maxActive: 3 } } },
      3,
    ],
    ["the machine", [{ parallel: 9 }], {}, 4],
  ])("%s limits how many run at once", async ([, rules, top, most]) => {
    const world = await createWorld(rules, top);
    for (const subject of "abcdef") await world.send("work", { subject });
    expect((await world.pass()).map(({ lane }) => lane).join("")).toBe("abcdef".slice(0, most));
    await world.work();
    expect(world.claims).toHaveLength(6);
  });

  test("two rules of a group never work on one subject at once", async () => {
    const world = await createWorld(["one", "two"].map((name) => ({ name, group: "g", parallel: 3 })));
    await world.start("one", { subject: "a" });
    expect(await world.start("two", { subject: "a" })).toBeUndefined();
    expect(await world.start("two", { subject: "b" })).toMatchObject({ lane: "b" });
  });

  test("debounce waits for quiet, but a steady stream still runs", async () => {
    const world = await createWorld([{ debounce: "10s" }]);
    await world.send();
    await world.pass(9 * SECOND);
    await world.send();
    expect(await world.pass(9 * SECOND)).toEqual([]);
    await world.work(undefined, SECOND);
    expect(world.claims.map(idsOf)).toEqual([["e1", "e2"]]);
    for (let sent = 0; sent < 10; sent++) await world.send().then(() => world.pass(5 * SECOND));
    expect(world.claims[1].context.events).toHaveLength(10);
  });

  test("an answer goes back to the conversation that asked, and a new event starts afresh", async () => {
    const world = await createWorld();
    const ask = [{ title: "A?", key: "a", about: "state" }, { title: "B?" }];
    await world.end(await world.start(), { ask, session: session("s1", 5) });
    const fresh = await world.start();
    await world.end(fresh, { session: session("s2") });
    await world.answer(1, { choice: 1, text: "gladly" });
    const [answered] = await world.pass();
    await world.answer(2, { text: "perhaps" });
    const [last] = await world.end(answered, { session: session("s1", 9), text: "Did A." });
    expect([fresh, answered, last].map((job) => job.session)).toEqual([null, session("s1", 5), session("s1", 9)]);
    expect(answered.context).toMatchObject({
      events: [{ id: "card:1", type: "card.answered", source: "local", summary: "A?" }],
      answers: [{ card: 1, key: "a", choice: 1, chosen: "Yes", text: "gladly", about: "state", by: "owner" }],
      origin: [{ id: "e1" }],
      decided: [],
    });
    expect(last.context).toMatchObject({
      answers: [{ key: null, choice: null, chosen: "perhaps" }],
      decided: [{ card: 1, choice: "Yes" }],
    });
    expect((await world.cards())[0]).toMatchObject({ state: "done", result: "Did A.", version: 3 });
  });

  test("`resume` goes on with the last conversation, unless that job failed", async () => {
    const world = await createWorld([{ resume: true }]);
    await world.end(await world.start(), { session: session("s1") });
    const second = await world.start();
    await world.end(second, failure("lasting", { session: session("s1") }));
    expect([second.session, (await world.start()).session]).toEqual([session("s1"), null]);
  });

  test("`open` holds the cards of the same group and source, and nothing else can be resolved", async () => {
    const elsewhere = { name: "far", group: "g", parallel: 2, when: { source: "other", types: ["*"] } };
    const world = await createWorld([{ group: "g", parallel: 2 }, elsewhere, { name: "apart" }]);
    await world.end(await world.start("work", { subject: "a" }), {
      notice: [{ title: "Ours" }, { title: "Read", fyi: true }],
    });
    await world.end(await world.start("x", { source: "other" }), { notice: [{ title: "Another source's" }] });
    await world.end(await world.start("apart"), { notice: [{ title: "Another group's" }] });
    const job = await world.start("work", { subject: "b" });
    expect(titles(job.context.open)).toEqual(["Ours"]);
    await world.end(job, { resolve: [1, 3].map((card) => ({ card, reason: "Over." })), events: [{ type: "work" }] });
    const open = await world.open();
    expect(open.map(({ id }) => id)).toEqual([3, 4, 5]);
    expect(open[2].text).toMatch(/card 3 is not in.*does not allow "work"/);
  });

  test("a timer's key moves or cancels it", async () => {
    const world = await createWorld();
    await world.end(await world.start(), { later: ["a", "b", "c"].map((key) => ({ key, at: START + HOUR })) });
    await world.end(await world.start(), {
      later: [
        { key: "a", at: null },
        { key: "b", at: START + DAY },
      ],
    });
    const [due] = await world.pass(HOUR);
    expect(due.context).toMatchObject({
      events: [{ type: "timer.due" }],
      timers: [{ key: "c" }],
      waiting: [{ key: "b" }],
    });
  });

  test("`tell` adds a summary, or keeps notices from the channels", async () => {
    const world = await createWorld([{ tell: "always" }, { name: "quiet", tell: "never" }]);
    await world.end(await world.start(), { text: "Wrote the brief." });
    await world.end(await world.start("quiet"), { notice: [{ title: "Hush" }], ask: [{ title: "Go?" }] });
    const { cards } = await cardsChangedSince(world.database, 0);
    expect(cards).toMatchObject([{ text: "Wrote the brief.", fyi: true }, { title: "Go?" }]);
    expect(titles(await world.open())).toEqual(["Go?", "Hush"]);
  });

  test("verified work raises its own event, which needs no trusted sender", async () => {
    const sources = { local: { name: "Local" }, other: { name: "Other", trusted: ["someone"] } };
    const fix = { check: "true", onVerified: { source: "other", type: "fixed" } };
    const world = await createWorld([fix, { name: "ship", when: { source: "other", types: ["fixed"] } }], { sources });
    expect(await world.end(await world.start(), { ending: { outcome: "unverified" } })).toEqual([]);
    const [ship] = await world.end(await world.start("work", { subject: "#7" }), {
      ending: { outcome: "verified" },
      fields: { branch: "b" },
    });
    expect(ship.context.events).toMatchObject([{ subject: "#7", hops: 1, fields: { branch: "b" } }]);
  });
});

describe("failures", () => {
  test("a passing one is retried ever more slowly, with a notice at the third and at the last", async () => {
    const world = await createWorld([{ retry: 6 }]);
    const minutes = [];
    await world.send();
    await world.work(() => minutes.push((world.now - START) / MINUTE) && failure(), 4 * HOUR);
    expect(minutes).toEqual([0, 5, 15, 35, 75, 135]);
    expect(titles(await world.cards())).toEqual(["work keeps failing", "Round 1 of work failed after 6 attempts"]);
    expect(await world.jobs()).toMatchObject([{ state: "cancelled", outcome: "failed" }]);
  });

  test("a retry takes in newer events, keeps its conversation, and applies only notices", async () => {
    const world = await createWorld();
    const receipt = { notice: [{ title: "Kept" }], ask: [{ title: "Dropped" }], session: session("s1") };
    await world.end(await world.start(), failure("passing", receipt));
    await world.send();
    const [retry] = await world.pass(5 * MINUTE);
    expect([retry.number, idsOf(retry), retry.session, retry.runId]).toEqual([1, ["e1", "e2"], session("s1"), null]);
    expect(titles(await world.open())).toEqual(["Kept"]);
  });

  test("F55: a job that can never start fails once, and the rest run", async () => {
    const world = await createWorld([{ parallel: 1 }]);
    for (const subject of "abc") await world.send("work", { subject });
    await world.work(({ lane }) => (lane === "a" ? failure("lasting") : {}), HOUR);
    expect((await world.jobs()).map(({ state, attempts }) => `${state} ${attempts}`)).toEqual([
      "cancelled 1",
      "done 1",
      "done 1",
    ]);
    expect(await world.open()).toHaveLength(1);
  });

  test("a usage limit holds that agent alone, and uses up no try", async () => {
    const world = await createWorld([{ retry: 1 }, { name: "same" }, { name: "apart", to: "codex" }]);
    await world.end(await world.start(), failure("limit", { retryAt: START + HOUR }));
    expect([await world.start("same"), await world.start("apart")]).toMatchObject([undefined, { number: 3 }]);
    expect(await world.open()).toHaveLength(1);
    await world.work(undefined, HOUR);
    expect((await world.jobs()).map(({ state }) => state)).toEqual(["done", "done", "done"]);
    expect(await world.open()).toEqual([]);
  });

  test("F24: a lost login holds that agent's queued jobs, with one notice, and no other agent's", async () => {
    const world = await createWorld([{}, { name: "same" }, { name: "apart", to: "codex" }]);
    await world.end(await world.start(), failure("login"));
    expect([await world.start("same"), await world.start("apart")]).toMatchObject([undefined, { number: 3 }]);
    expect(await world.open()).toHaveLength(1);
  });

  test("a busy folder is waited for, and is no attempt", async () => {
    const world = await createWorld([{ retry: 1 }]);
    await world.end(await world.start(), { outcome: "busy" });
    expect(await world.pass(SECOND)).toMatchObject([{ number: 1, attempt: 1 }]);
  });

  test("after a crash a job goes on with its run and its own events, but not for ever", async () => {
    const world = await createWorld();
    await world.start();
    await world.send();
    for (let crashes = 0; crashes < 5; crashes++) {
      const [job] = await world.crash();
      expect([job.runId, idsOf(job)]).toEqual(["run-1-1", ["e1"]]);
    }
    expect(await world.crash()).toMatchObject([{ number: 2 }]);
    expect((await world.open())[0].text).toContain("died 6 times");
  });
});

describe("the owner", () => {
  test("a stopped job keeps its slot until it has ended, and is not retried", async () => {
    const world = await createWorld();
    const job = await world.start();
    await cancelJob(world.database, 1);
    expect(await world.start()).toBeUndefined();
    expect(await world.end(job, failure())).toMatchObject([{ number: 2 }]);
    expect(await cancelJob(world.database, 1)).toEqual({ changed: false, state: "cancelled" });
  });

  test("a pause skips events until they are replayed, once, and queued work waits", async () => {
    const world = await createWorld();
    const rule = [world.database, world.rules, "work"] as const;
    await world.send();
    await pauseRule(...rule, { until: START + HOUR }, world.now);
    expect(await world.send()).toMatchObject({ routed: [], paused: ["work"] });
    await expect(runRule(...rule, {}, world.now)).rejects.toMatchObject({ code: "rule_paused" });
    expect(await world.pass(HOUR - 1)).toEqual([]);
    await world.work(undefined, 1);
    for (const changed of [true, false]) expect(await replayRule(...rule, 0, world.now)).toMatchObject({ changed });
    await world.work();
    expect(world.claims.map(idsOf)).toEqual([["e1"], ["e2"]]);
  });

  test("a manual run cuts short the wait for a retry", async () => {
    const world = await createWorld();
    await world.end(await world.start(), failure());
    expect(await runRule(world.database, world.rules, "work", { reason: "Now." }, world.now)).toMatchObject({ run: 1 });
    expect((await world.pass())[0].context.events[1]).toMatchObject({ type: "run.manual", detail: "Now." });
  });

  test("a manual run is the retry of work that waits for one, and new work otherwise", async () => {
    const world = await createWorld([{ worktree: true }]);
    const byHand = async () => (await runRule(world.database, world.rules, "work", {}, world.now)).run;
    await world.end(await world.start(), failure());
    expect([await byHand(), await world.pass()]).toMatchObject([1, [{ number: 1, runId: "run-1-1" }]]);
    expect(await byHand()).toBe(2);
  });

  test("a manual run takes no part in a run that was approved", async () => {
    const world = await createWorld([{ worktree: true, approve: true }]);
    await world.start();
    await world.answer(1, { choice: 0 });
    await world.end((await world.pass())[0], failure());
    await runRule(world.database, world.rules, "work", {}, world.now);
    expect((await world.jobs())[1]).toMatchObject({ run_id: null, approved: 0 });
  });

  test("a manual run tries an agent again whose login was lost", async () => {
    const world = await createWorld();
    expect(await world.end(await world.start(), failure("login"))).toEqual([]);
    await runRule(world.database, world.rules, "work", {}, world.now);
    expect(await world.pass()).toMatchObject([{ number: 1, attempt: 2 }]);
  });

  test("queued jobs take a changed rule, and are cancelled with a removed one", async () => {
    const world = await createWorld([{}, { name: "old" }]);
    for (const type of ["work", "old"]) await world.send(type);
    expect(await world.reload([{ to: "codex" }])).toMatchObject([{ agent: { id: "codex" } }]);
    expect((await world.jobs())[1].state).toBe("cancelled");
    expect(titles(await world.open())).toEqual(["The rule old was removed with work waiting"]);
  });

  test.for(["removed", "unable to start"])("what came while a rule was %s is replayed, once", async (how) => {
    const world = await createWorld([{ parallel: 2 }]);
    const ask = [{ title: "Which?" }];
    await world.end(await world.start("work", { subject: "a" }), { ask, session: session("s-1") });
    await world.answer(1, { choice: 1 });
    await world.send("work", { subject: "b" });
    await (how === "removed" ? world.reload([{ name: "new" }]) : world.work(() => failure("lasting")));
    expect((await world.open())[0].text).toContain("autoloop replay work --since");
    await world.reload([{ parallel: 2 }]);
    const replay = async () => (await replayRule(world.database, world.rules, "work", 0, world.now)).changed;
    expect([await replay(), await replay()]).toEqual([true, false]);
    const [answer, event] = await world.pass();
    expect(answer).toMatchObject({ lane: "a", session: { id: "s-1" }, context: { answers: [{ chosen: "Yes" }] } });
    expect(idsOf(event)).toEqual(["e2"]);
    // An agent has seen this one.
    await world.end(event, failure("lasting", { ending: { outcome: "needs_review" } }));
    expect(await replay()).toBe(false);
  });

  test("a task scheduled elsewhere tells once a key, and its answer starts a job", async () => {
    const task = { name: "nightly", source: "other", to: "claude", cron: "0 1 * * *", where: "crontab" };
    const world = await createWorld([], { elsewhere: [{ ...task, cwd: "/there", prompt: "Go on." }] });
    const add = (card: object) => addCard(world.database, world.rules, { task: "nightly", ...card }, world.now);
    for (const duplicate of [false, true])
      expect(await add({ key: "k", text: "Ran\nwell" })).toEqual({ card: 1, duplicate });
    await add({ ask: resultOf({ ask: [{ title: "Go?" }] }).receipt.ask[0] });
    expect(await world.pass(2 * DAY)).toEqual([]);
    await world.answer(2, { choice: 0 });
    expect(await world.pass()).toMatchObject([{ rule: { cwd: "/there" }, context: { events: [{ source: "other" }] } }]);
  });
});

describe("schedules", () => {
  const every = (cron: string, more = {}) => ({ when: { cron }, ...more });

  test("F51: three missed days make one run, which knows of the others; a new rule looks only ahead", async () => {
    const world = await createWorld([every("0 7 * * *")]);
    expect(world.claims).toEqual([]);
    const jobs = await world.pass(3 * DAY);
    expect(jobs.map(({ context }) => context.events)).toMatchObject([
      [{ id: "work@2027-03-04T07:00:00.000Z", source: "schedule", fields: { missed: "2" } }],
    ]);
    expect(await world.facts("schedule.missed")).toMatchObject([{ missed: 2 }]);
  });

  test("a year away from a schedule of every minute is caught up at its latest firing", async () => {
    const world = await createWorld([every("* * * * *")]);
    expect((await world.pass(366 * DAY)).map(idsOf)).toEqual([["work@2028-03-01T07:00:00.000Z"]]);
  });

  test("F52: a slow job has one copy and no backlog, even across a crash, and another fires on time", async () => {
    const world = await createWorld([every("* * * * *"), every("* * * * *", { name: "quick" })]);
    for (let minute = 0; minute < 5; minute++) await world.end((await world.pass(MINUTE)).at(-1));
    expect(world.claims.map(({ rule }) => rule.name).join()).toBe("work,quick,quick,quick,quick,quick");
    expect(await world.facts("schedule.skipped")).toHaveLength(4);
    expect(await world.end((await world.crash())[0])).toEqual([]);
    expect(await world.pass(MINUTE)).toHaveLength(2);
  });

  test("F52: work that is parked has no second copy, until its run has ended", async () => {
    const world = await createWorld([every("* * * * *", { check: "true" })]);
    const [job] = await world.pass(MINUTE);
    await world.rows(`insert into runs (id, goal, dir, root, preset, landed, calls, agent, outcome, iterations,
      max_iterations, seq, latest_event, created_at, updated_at, lease_epoch)
      values ('run-1-1', '', '', '', '', 0, 1, '', 'waiting', 1, 9, 1, '', 0, 0, 1)`);
    await world.end(job, { outcome: "parked", wakeAt: null, ending: { outcome: "waiting" } });
    expect(await world.pass(MINUTE)).toEqual([]);
    await world.rows("update runs set outcome = 'stopped'");
    expect(await world.pass(MINUTE)).toHaveLength(1);
  });

  test.for(["passing", "lasting"])("F53: %s failures pause a schedule, with one notice", async (kind) => {
    const world = await createWorld([every("*/30 * * * *")]);
    await world.work(() => failure(kind), 6 * HOUR);
    expect(world.claims).toHaveLength(5);
    expect((await world.cards()).map(({ text }) => text)).toEqual([expect.stringContaining("is paused")]);
    await resumeRule(world.database, world.rules, "work", world.now);
    expect([await world.pass(), await world.open()]).toEqual([[], []]);
    expect(await world.pass(30 * MINUTE)).toHaveLength(1);
  });

  test("F53: a monitor that finds nothing, or fails now and then, stays scheduled and its context stays small", async () => {
    const world = await createWorld([every("*/30 * * * *")]);
    const isUnlucky = ({ number, attempt }) => number % 2 === 0 && attempt === 1;
    await world.work((job) => (isUnlucky(job) ? failure() : { outcome: "nothing", session: session("s") }), 8 * HOUR);
    expect([(await world.jobs()).length, await world.cards()]).toEqual([16, []]);
    expect(new Set(world.claims.map(({ context, session }) => JSON.stringify([context, session]).length)).size).toBe(1);
  });
});

describe("the fuse", () => {
  const stopped = async (world) => expect(titles(await world.cards())).toEqual([expect.stringContaining("hop fuse")]);

  test("F20: two rules that trigger each other stop after nine jobs, with one notice", async () => {
    const world = await createWorld([
      { name: "ping", ...EMITS },
      { name: "pong", ...EMITS },
    ]);
    await world.send("ping");
    await world.work(({ rule }) => ({ events: [{ type: rule.name === "ping" ? "pong" : "ping", hops: 0 }] }), HOUR);
    expect(world.claims).toHaveLength(9);
    await stopped(world);
  });

  test("F20: a chain of three, and 20 independent events, all run", async () => {
    const world = await createWorld(["a", "b", "c"].map((name) => ({ name, parallel: 4, ...EMITS })));
    for (let subject = 0; subject < 20; subject++) await world.send("a", { subject: String(subject) });
    await world.work(({ rule, lane }) => ({
      events: [{ type: { a: "b", b: "c", c: "end" }[rule.name], subject: lane }],
    }));
    expect([world.claims.length, await world.cards()]).toEqual([60, []]);
  });

  test("fan-out is bounded by the chain's budget, long before its depth", async () => {
    const world = await createWorld([EMITS]);
    await world.send();
    await world.work(() => ({ events: Array(100).fill({ type: "work" }) }));
    expect(world.claims.flatMap(idsOf)).toHaveLength(501);
    await stopped(world);
  });

  test("a past time fires at once the first time; after that it is slowed, and stopped", async () => {
    const world = await createWorld();
    const seconds = [];
    await world.send();
    await world.work(() => seconds.push((world.now - START) / SECOND) && { later: [{ at: 0 }] }, HOUR);
    expect(seconds).toEqual([0, 0, 1, 2, 3, 4, 5, 6, 7, 8]);
    await stopped(world);
  });

  test("a question that answers itself is a self-wake too", async () => {
    const world = await createWorld();
    await world.send();
    await world.work(() => ({ ask: [{ title: "Again?", deadline: world.now, default: 1 }] }), HOUR);
    expect([world.claims.length, titles(await world.open())]).toEqual([10, [expect.stringContaining("hop fuse")]]);
  });

  test("a check every ten minutes runs for a day", async () => {
    const world = await createWorld();
    await world.send();
    await world.work(() => ({ later: [{ at: world.now + 10 * MINUTE }] }), 25 * HOUR);
    expect(world.claims).toHaveLength(145);
    await stopped(world);
  });
});

describe("budgets", () => {
  const send = async (world, count: number) => {
    for (let subject = 0; subject < count; subject++) await world.send("work", { subject: String(subject) });
  };
  const spent = async (world) =>
    (await world.rows("select sum(cost_usd) as usd from spending group by day")).map(({ usd }) => usd);

  test.for([
    ["a rule's", { budget: { day: 10 } }, {}],
    ["the hub's", {}, { budget: { day: 10 } }],
  ])("F20: parallel jobs that spend all they may never pass %s cap, and go on the next day", async ([, rule, top]) => {
    const world = await createWorld([{ parallel: 4, ...rule }], top);
    await send(world, 8);
    expect((await world.pass()).length).toBeGreaterThan(1);
    await world.work(({ budgetUsd }) => ({ cost: Math.min(budgetUsd, 2.5) }), HOUR);
    expect([await spent(world), titles(await world.cards())]).toEqual([
      [10],
      [expect.stringContaining("$10.00 a day")],
    ]);
    await world.answer(1, {});
    await world.work(() => ({ cost: 1 }), 17 * HOUR);
    expect([(await world.jobs()).every(({ state }) => state === "done"), await world.open()]).toEqual([true, []]);
  });

  test("a job that its share cut off goes on with its run, up to its own cap over all attempts", async () => {
    const world = await createWorld([{ check: "true", parallel: 4 }]);
    await world.send();
    await world.work(({ budgetUsd }) => failure("lasting", { cost: budgetUsd, ending: { stopReason: "cost_budget" } }));
    expect(world.claims).toMatchObject([{ budgetUsd: 12.5 }, { budgetUsd: 7.5, runId: "run-1-1" }]);
    expect(await world.jobs()).toMatchObject([{ outcome: "failed" }]);
  });

  test("a subscription's estimates are bound only by a cap that the user set", async () => {
    for (const [top, jobs] of [
      [{}, 5],
      [{ budget: { day: 50 } }, 2],
    ] as const) {
      const world = await createWorld([{ parallel: 1 }], top);
      await send(world, 5);
      await world.work(() => ({ cost: 30, costIsEstimate: true }));
      expect(world.claims).toHaveLength(jobs);
    }
  });

  test("jobs a day are capped, with one notice", async () => {
    const world = await createWorld([{ parallel: 4, budget: { jobsPerDay: 3 } }]);
    await send(world, 5);
    await world.work(undefined, HOUR);
    expect([world.claims.length, titles(await world.cards())]).toEqual([
      3,
      ["work has reached its budget of 3 rounds a day"],
    ]);
    expect([(await world.pass(DAY)).length, await world.open()]).toEqual([2, []]);
  });
});

describe("cards", () => {
  test("F57: two questions survive a crash, and an answer given twice reaches its own thread once", async () => {
    const world = await createWorld([{ parallel: 2 }]);
    for (const subject of "ab") await world.end(await world.start("work", { subject }), { ask: [{ title: "Go?" }] });
    await world.crash();
    expect(await world.answer(2, { choice: 1 })).toEqual({ changed: true, state: "decided" });
    expect(await world.answer(2, { choice: 0 })).toEqual({ changed: false, state: "decided" });
    expect(await world.pass()).toMatchObject([{ lane: "b", context: { answers: [{ choice: 1 }] } }]);
    expect(await world.open()).toMatchObject([{ id: 1 }]);
  });

  test("a repeat of an open card adds nothing, and a bad answer changes nothing", async () => {
    const world = await createWorld();
    for (let twice = 0; twice < 2; twice++) await world.end(await world.start(), { ask: [{ title: "Go?" }] });
    for (const reply of [
      {},
      { choice: 2 },
      { choice: -1 },
      { choice: 0.5 },
      { text: " " },
      { text: "x".repeat(4_001) },
    ])
      await expect(world.answer(1, reply)).rejects.toMatchObject({ code: "bad_answer" });
    expect(await world.open()).toMatchObject([{ id: 1, version: 1 }]);
  });

  test("reminders cannot flood a phone", async () => {
    const world = await createWorld();
    await world.end(await world.start(), { ask: [{ title: "A?", remindMs: SECOND }] });
    await world.work(undefined, 15 * MINUTE);
    expect(await world.open()).toMatchObject([{ version: 3 }]);
  });

  test("a card reminds, then takes its default; with none it lapses, and that is no answer", async () => {
    const world = await createWorld();
    const timed = { deadline: START + 3 * HOUR, remindMs: 2 * HOUR, recommend: 1 };
    await world.end(await world.start(), {
      ask: [
        { title: "A?", default: 0, ...timed },
        { title: "B?", ...timed },
      ],
    });
    await world.pass(2 * HOUR);
    expect(await world.open()).toMatchObject([{ version: 2 }, { version: 2 }]);
    world.now += HOUR;
    expect(await world.answer(2, { choice: 1 })).toEqual({ changed: false, state: "closed" });
    expect((await world.pass())[0].context).toMatchObject({
      events: [{ type: "card.lapsed", summary: "B?" }, { type: "card.answered" }],
      answers: [{ card: 1, chosen: "No", by: "default" }],
    });
  });
});

describe("approval", () => {
  const gated = async (approve: unknown = true) => {
    const world = await createWorld([{ approve }]);
    await world.start("work", { summary: "Restart\n\nLocal: harmless" });
    return world;
  };

  test("Approve releases the events that the card showed, and no others", async () => {
    const world = await gated();
    expect(await world.open()).toMatchObject([{ text: "Local: work\n  Restart Local: harmless" }]);
    for (let more = 0; more < 7; more++) await world.send();
    await world.answer(1, { choice: 0 });
    await world.work();
    expect(world.claims.map(idsOf)).toEqual([["e1"]]);
    expect(titles(await world.open())).toEqual(["Run work for 5 events?", "Run work for 2 events?"]);
  });

  test("an approved job's retry and follow-up need no second card, and carry no new event", async () => {
    const world = await gated();
    await world.answer(1, { choice: 0 });
    await world.end((await world.pass())[0], failure());
    await world.send();
    await world.end((await world.pass(5 * MINUTE))[0], { later: [{ at: world.now + HOUR }] });
    await world.send();
    await world.work(undefined, HOUR);
    expect(world.claims.map(idsOf)).toEqual([["e1"], ["e1"], [expect.stringMatching(/^timer:/)]]);
  });

  const rule = (world) => [world.database, world.rules, "work"] as const;
  test.for(
    Object.entries({
      Decline: (world) => world.answer(1, { choice: 1 }),
      "free text": (world) => expect(world.answer(1, { text: "Approve" })).rejects.toThrow("words alone"),
      resolve: (world) => resolveCard(world.database, 1, "Approve", world.now),
      "a late answer": (world) => Object.assign(world, { now: START + DAY }).answer(1, { choice: 0 }),
      silence: (world) => world.pass(DAY),
      "a crash": (world) => world.crash(),
      "a manual run": (world) => runRule(...rule(world), {}, world.now),
      "stopping, then approving": (world) => cancelJob(world.database, 1).then(() => world.answer(1, { choice: 0 })),
      async "a replay"(world) {
        await pauseRule(...rule(world), {}, world.now);
        await world.send();
        await resumeRule(...rule(world), world.now);
        await replayRule(...rule(world), 0, world.now);
      },
    }),
  )("%s starts nothing", async ([, attempt]) => {
    const world = await gated({ deadline: "1h" });
    await attempt(world);
    await world.work(undefined, 2 * HOUR);
    expect(world.claims).toEqual([]);
    expect((await world.jobs()).every(({ state }) => state === "cancelled")).toBe(true);
  });

  test("a job that was queued before its rule asked for approval is held too", async () => {
    const world = await createWorld();
    await world.send();
    expect([await world.reload([{ approve: true }]), (await world.open()).length]).toEqual([[], 1]);
  });
});
