/** The dispatcher over a journal in memory, with a clock that the test moves and jobs that the test ends. */

import { Kysely, sql } from "kysely";
import { readIncoming } from "../../src/core/incoming.js";
import { NO_USAGE } from "../../src/core/round.js";
import { answerCard, openCards } from "../../src/hub/cards.js";
import { claim } from "../../src/hub/claim.js";
import { advance, nextDueAt } from "../../src/hub/clockwork.js";
import { ingest } from "../../src/hub/ingest.js";
import type { Job, JobResult } from "../../src/hub/job.js";
import { parseRules } from "../../src/hub/rules/file.js";
import { recover, settle, started } from "../../src/hub/settle.js";
import { migrate } from "../../src/journal/migrations.js";
import { connect } from "../../src/journal/postgres/postgres.js";
import { connectSqlite } from "../../src/journal/sqlite.js";
import { atomically } from "../../src/journal/transaction.js";
import { freshDatabase, TEST_DATABASE } from "../support/postgres.js";

export const [SECOND, MINUTE, HOUR, DAY] = [1_000, 60_000, 3_600_000, 86_400_000];
export const START = Date.parse("2027-03-01T07:00:30Z");

/** Unless it says otherwise, a rule takes the events whose type is its name. */
export const fileOf = (rules: object[], top: object = {}) => ({
  timezone: "UTC",
  sources: { local: { name: "Local" }, other: { name: "Other" } },
  ...top,
  rules: rules.map(({ name = "work", ...rule }: { name?: string }) => ({
    ...{ name, when: { source: "local", types: [name] }, to: "claude", cwd: "/project", prompt: "See to it." },
    ...rule,
  })),
});

export const resultOf = ({ cost, ...given }: Record<string, unknown> = {}) => {
  const { ask = [], notice = [], resolve = [], later = [], events = [], ...rest } = given as Record<string, []>;
  const unasked = { text: "", options: ["No", "Yes"], about: "", key: null, recommend: null };
  return {
    ...{
      outcome: "done",
      runId: null,
      ending: null,
      text: "Done.",
      costIsEstimate: false,
      session: null,
      branch: null,
    },
    ...{ retryAt: null, usage: cost === undefined ? null : { ...NO_USAGE, costUsd: cost } },
    receipt: {
      ask: ask.map((it: object) => ({ ...unasked, deadline: null, default: null, remindMs: null, ...it })),
      notice: notice.map((it: object) => ({ text: "", key: null, fyi: false, ...it })),
      later: later.map((it: object) => ({ key: "check", about: "", ...it })),
      events: events.map((it: object) => readIncoming({ id: crypto.randomUUID(), ...it })),
      resolve,
    },
    ...rest,
  } as JobResult;
};

export const failure = (failure = "passing", more = {}) => ({ outcome: "failed", failure, text: "It broke.", ...more });

export async function createWorld(rules: object[] = [{}], top: object = {}, capacity = 4) {
  const server = TEST_DATABASE === "postgres" ? await connect(freshDatabase()) : undefined;
  const database = server ? new Kysely({ dialect: server.dialect }) : connectSqlite(":memory:");
  await migrate(database, "the journal", server);
  const read = (list: object[]) => parseRules(JSON.stringify(fileOf(list, top)), "rules.json", {}).rules;
  let sent = 0;
  const world = {
    database,
    rules: read(rules),
    now: START,
    atWork: [] as Job[],
    /** Every claim so far. */
    claims: [] as Job[],
    step: <T>(work: (step) => Promise<T>) =>
      atomically(database, (transaction) => work({ database: transaction, rules: world.rules, now: world.now })),
    reload(list: object[]) {
      world.rules = read(list);
      return world.pass(0);
    },
    /** Moves the clock in one jump, and resolves to the jobs that then start. */
    async pass(ms = 0) {
      world.now += ms;
      await world.step(advance);
      const jobs = await world.step((step) => claim(step, capacity));
      for (const job of jobs) await world.step((step) => started(step, job, runIdOf(job)));
      world.atWork.push(...jobs);
      world.claims.push(...jobs);
      return jobs;
    },
    /** Stores an event, and starts nothing. */
    async send(type = "work", { source = "local", sender = undefined, ...more }: Record<string, unknown> = {}) {
      const event = { ...readIncoming({ id: `e${++sent}`, type, ...more }), sender };
      return (await ingest(database, world.rules, source, [event], world.now))[0];
    },
    async start(type = "work", more = {}) {
      await world.send(type, more);
      return (await world.pass())[0];
    },
    /** Resolves to the jobs that then start. */
    async end(job: Job, result = {}) {
      world.atWork = world.atWork.filter((other) => other !== job);
      await world.step((step) => settle(step, job, resultOf({ runId: runIdOf(job), ...result })));
      return world.pass();
    },
    /** Has `agent` do every job that comes up within `ms`, waking only when the hub would. */
    async work(agent: (job: Job) => object = () => ({}), ms = 0) {
      const until = world.now + ms;
      for (await world.pass(); world.atWork[0] || world.now < until; ) {
        const [job] = world.atWork;
        if (job) await world.end(job, agent(job));
        else await world.pass(Math.min(await world.step(nextDueAt), until) - world.now);
      }
    },
    async crash() {
      world.atWork = [];
      await world.step(recover);
      return world.pass();
    },
    answer: (card: number, reply: object) => answerCard(database, card, { by: "owner", ...reply }, world.now),
    open: () => openCards(database),
    rows: async (query: string) => (await sql.raw(query).execute(database)).rows,
    jobs: () => world.rows("select * from jobs order by id"),
    cards: () => world.rows("select * from cards order by id"),
    facts: async (type: string) =>
      (await world.rows(`select data from facts where type = '${type}'`)).map(({ data }) => JSON.parse(data)),
  };
  await world.pass();
  return world;
}

const runIdOf = ({ runId, number, attempt }: Job) => runId ?? `run-${number}-${attempt}`;

export const idsOf = (job: Job) => job.context.events.map(({ id }) => id);
