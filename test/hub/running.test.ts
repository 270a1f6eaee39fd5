/** The dispatcher in a real `up`. Events and answers are written from this process, as any command would. */
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { expect } from "vitest";
import { pruneJobs } from "../../src/api/upkeep/retention.js";
import { readIncoming } from "../../src/core/incoming.js";
import { answerCard, openCards, resolveCard } from "../../src/hub/cards.js";
import { cancelJob } from "../../src/hub/controls.js";
import { ingest } from "../../src/hub/ingest.js";
import { readRules } from "../../src/hub/rules/file.js";
import { storedRules } from "../../src/hub/rules/stored.js";
import { withJournal } from "../../src/journal/journal.js";
import { append, loadRun } from "../../src/journal/log.js";
import { rulesOf, up, writeHome } from "../support/hub.js";
import { FIX, isRunning, receipt, test, until } from "../support/project.js";
import { DAY } from "./world.js";

const printing = (value: object) => `cat <<'EOF'\nDone.\n${receipt(value)}\nEOF`;
const HANG = 'echo $$ > "$LAB/pid"; exec sleep 600';
const ASK = 'autoloop ask "Which way?" Left Right; say Asked.';

function journalOf(project) {
  const use = (work) => withJournal(project, ({ database }) => work(database));
  const rows = (query: string) => use(async (database) => (await sql.raw(query).execute(database)).rows);
  return {
    use,
    rows,
    open: () => use(openCards),
    answer: (id: number, choice: number) => use((database) => answerCard(database, id, { choice, by: "phone" })),
    send(id = "e1", type = "go") {
      const { rules } = readRules(join(project.home, "rules.json"), {});
      return use((database) => ingest(database, rules, "local", [readIncoming({ id, type })]));
    },
    shows: (query: string) => until(async () => (await rows(query))[0], query),
  };
}

test.for(["before", "after"])(
  "kill -9 %s the commit of a receipt applies it whole, and once",
  async (when, { create }) => {
    const later = [{ key: "k", at: "2099-01-01T00:00:00Z", about: "Look." }];
    const ask = [{ title: "Go?", text: "Say.", options: ["No", "Yes"] }];
    const project = create({
      database: "sqlite",
      builder: [printing({ ask, later, events: [{ id: "made", type: "made" }] })],
    });
    const rule = { when: { source: "local", types: ["go"] }, emits: { source: "local", types: ["made"] } };
    const env = { CRASH_AT: when, NODE_OPTIONS: `--import=${join(import.meta.dirname, "crash-at-receipt.js")}` };
    const journal = journalOf(project);
    const applied = `select (select count(*) from cards) || (select count(*) from timers) ||
    (select count(*) from hub_events where key = 'made') || (select count(*) from jobs where state = 'done') as each`;
    const hub = await up(project, { rules: rulesOf(project, [rule]), env });
    await journal.send();
    expect(await hub.done).toMatchObject({ signal: "SIGKILL" });
    expect(await journal.rows(applied)).toEqual([{ each: when === "before" ? "0000" : "1111" }]);
    await up(project);
    expect(await journal.send()).toMatchObject([{ duplicate: true }]);
    await journal.shows("select 1 from jobs where state = 'done'");
    expect([await journal.rows(applied), project.calls()]).toEqual([[{ each: "1111" }], 1]);
  },
);

test.for(["SIGTERM", "SIGKILL"] as const)(
  "after %s, the next hub goes on with the same run",
  async (signal, { create }) => {
    const project = create({ builder: [HANG, "say Done."] });
    const journal = journalOf(project);
    const hub = await up(project, { rules: rulesOf(project) });
    await journal.send();
    const pid = await until(() => project.labFile("pid"));
    await hub.stop(signal);
    const [{ state, run_id }] = await journal.rows("select * from jobs");
    expect(state).toBe(signal === "SIGTERM" ? "queued" : "claimed");
    await up(project);
    expect(await journal.shows("select * from jobs where state = 'done'")).toMatchObject({ run_id, failures: 0 });
    expect(isRunning(pid)).toBe(false);
  },
);

test("what a run spent before a crash counts at once, and only once", async ({ create }) => {
  const usage = '"usage":{"input_tokens":200000,"output_tokens":0}';
  const spend = `event '{"type":"assistant","message":{"id":"m","model":"claude-opus-5-6","content":[],${usage}}}'`;
  const project = create({ as: "claude", builder: [`${spend}; ${HANG}`, "say Done."] });
  const journal = journalOf(project);
  const hub = await up(project, { rules: rulesOf(project, [{ budget: { job: 10 } }]) });
  await journal.send();
  const { cost_usd } = await journal.shows("select cost_usd from runs where cost_usd > 0");
  await hub.stop("SIGKILL");
  await up(project);
  await journal.shows("select 1 from jobs where state = 'done'");
  const granted = await journal.rows("select data from facts where type = 'job.claimed' order by seq");
  expect(granted.map(({ data }) => JSON.parse(data).budgetUsd)).toEqual([10, 10 - cost_usd]);
  expect(await journal.rows("select cost_usd from spending where cost_usd > 0")).toEqual([{ cost_usd }]);
});

test("a home has one hub, and another process can stop its job", async ({ create }) => {
  const project = create({ builder: [HANG] });
  const journal = journalOf(project);
  await up(project, { rules: rulesOf(project) });
  await journal.send();
  const pid = await until(() => project.labFile("pid"));
  expect(await project.cli("up", "--port", "0")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("already running"),
  });
  await journal.use((database) => cancelJob(database, 1));
  await journal.shows("select 1 from jobs where state = 'cancelled'");
  expect([isRunning(pid), project.calls()]).toEqual([false, 1]);
});

test("a broken or missing file leaves the last good rules running, with one card that closes on repair", async ({
  create,
}) => {
  const project = create({ builder: ["say Done."] });
  const journal = journalOf(project);
  const hub = await up(project, { rules: rulesOf(project) });
  writeHome(project, "rules.json", "{");
  await journal.shows("select 1 from cards");
  await hub.stop();
  rmSync(join(project.home, "rules.json"));
  await up(project);
  const event = readIncoming({ id: "e1", type: "go" });
  await journal.use(async (database) => ingest(database, await storedRules(database), "local", [event]));
  await journal.shows("select 1 from jobs where state = 'done'");
  writeHome(project, "rules.json", rulesOf(project, [{ name: "renamed" }]));
  await journal.shows("select 1 from stored_rules where rules like '%renamed%'");
  expect(await journal.rows("select state from cards")).toEqual([{ state: "closed" }]);
});

test("F57: a job's run and a foreground run both wait across a restart, and each answer reaches its own", async ({
  create,
}) => {
  const project = create({ builder: [ASK, ASK, FIX] });
  const journal = journalOf(project);
  const { runId } = await project.run("--worktree", "--review", "off");
  const hub = await up(project, { rules: rulesOf(project, [{ check: "node --test", worktree: true }]) });
  await journal.send();
  const { run_id } = await journal.shows("select * from jobs where outcome = 'waiting'");
  await hub.stop("SIGKILL");
  await up(project);
  expect(await journal.open()).toMatchObject([
    { id: 1, runId, rule: null },
    { id: 2, runId: run_id, rule: "work" },
  ]);
  await expect(journal.use((database) => resolveCard(database, 2, "No."))).rejects.toMatchObject({
    code: "run_waiting",
  });

  expect([await journal.answer(2, 1), await journal.answer(2, 0)]).toMatchObject([
    { changed: true },
    { changed: false },
  ]);
  expect(await journal.shows("select * from jobs where outcome = 'verified'")).toMatchObject({ id: 2, run_id });
  await journal.answer(1, 0);
  await journal.shows(`select 1 from runs where id = '${runId}' and outcome = 'verified'`);
  const answers = await journal.rows("select run_id, data from events where type = 'question.answered' order by at");
  expect(answers.map((row) => ({ run_id: row.run_id, answer: JSON.parse(row.data).answer }))).toEqual([
    { run_id, answer: "Right" },
    { run_id: runId, answer: "Left" },
  ]);
  expect(await journal.rows("select distinct state, answered_by from cards")).toEqual([
    { state: "done", answered_by: "phone" },
  ]);
});

test("an answer that comes while a run is parking is not lost", async ({ create }) => {
  const project = create({ builder: [ASK, FIX] });
  const journal = journalOf(project);
  writeHome(project, "rules.json", rulesOf(project));
  const { runId } = await project.run("--review", "off");
  // The same two events as in the race, in its order.
  await journal.use(async (database) => {
    const parked = await loadRun(database, runId);
    const { spec, ending, changes } = parked.state;
    const view = await append(database, parked, { type: "run.resumed", spec });
    await answerCard(database, 1, { choice: 0, by: "phone" });
    await append(database, view, { type: "run.ended", ending, changes });
  });
  await up(project);
  await journal.shows("select 1 from runs where outcome = 'verified'");
});

test("the hub wakes a foreground run whose timer is due and whose process has gone", async ({ create }) => {
  const later = [{ key: "ci", at: new Date(Date.now() + 3_600_000).toISOString(), about: "Look." }];
  const project = create({ builder: [printing({ later }), `env > "$LAB/env"; ${FIX}`], fakeClock: true });
  writeHome(project, "secrets.env", "MY_API_KEY=kept\nAGENT_AUTOLOOP_SECRET_GITHUB=hidden\n");
  const journal = journalOf(project);
  const { child, seen, done } = project.launch("--review", "off");
  await until(() => seen.stderr.includes("the agent's timer"));
  child.kill("SIGKILL");
  await done;
  await up(project, { rules: rulesOf(project) });
  expect(project.calls()).toBe(1);
  await project.pass(3_600);
  await journal.shows("select 1 from runs where outcome = 'verified'");
  expect(project.labFile("env").match(/^\w+=(?:kept|hidden)$/gm)).toEqual(["MY_API_KEY=kept"]);
});

test("old polls lose their runs and old work its transcripts, and their events stay duplicates", async ({ create }) => {
  const project = create({ builder: ["say NOTHING new.", FIX] });
  const journal = journalOf(project);
  const taking = (type: string) => ({ when: { source: "local", types: [type] } });
  await up(project, { rules: rulesOf(project, [taking("poll"), { ...taking("fix"), check: "node --test" }]) });
  await journal.send("e1", "poll");
  const poll = await journal.shows("select run_id from jobs where state = 'nothing'");
  await journal.send("e2", "fix");
  const work = await journal.shows("select run_id from jobs where state = 'done'");
  const prune = (days: number, env = {}) =>
    withJournal(project, (it) => pruneJobs(it, env, undefined, Date.now() + days * DAY));
  const transcripts = ({ run_id }) => {
    const dir = join(project.home, "runs", run_id);
    return existsSync(dir) && readdirSync(dir).includes("1.stdout");
  };
  await prune(13);
  await prune(15, { AUTOLOOP_KEEP_DAYS: "30" });
  expect([poll, work].map(transcripts)).toEqual([true, true]);
  await prune(15);
  expect([poll, work].map(transcripts)).toEqual([false, false]);
  expect(await journal.rows("select id as run_id from runs")).toEqual([work]);
  expect(await journal.send("e1", "poll")).toMatchObject([{ duplicate: true }]);
  expect(await project.cli("why", "1")).toMatchObject({ code: 0 });
});
