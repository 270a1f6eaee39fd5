/** Putting events into jobs, and moving jobs from state to state. */
import { type Insertable, sql, type Updateable } from "kysely";
import { compiledForRow, compiledOnce } from "../journal/compiled.js";
import { type NewFact, record } from "../journal/facts.js";
import type { Depth, JobRow, JobState } from "../journal/hub-tables.js";
import type { Database, Tables } from "../journal/schema.js";
import { debounced, deeper, MOST_JOB_EVENTS } from "./policy.js";
import type { Rule, Rules } from "./rules/rules.js";

/** A transaction, and the time that it takes place at. */
export type Moment = { database: Database; now: number };
export type Step = Moment & { rules: Rules };

export type Thread = Pick<JobRow, "rule" | "lane" | "rule_group" | "agent">;

export const threadOf = (rule: Rule, lane: string): Thread => ({
  rule: rule.name,
  lane,
  rule_group: rule.group,
  agent: rule.to,
});

export type Batch = {
  events: number[];
  source: string | null;
  depth: Depth;
  debounceMs?: number;
  /** The job that this follows up, and the parked run to go on with. */
  parent?: JobRow;
  runId?: string | null;
};

export const note = ({ database, now }: Moment, fact: NewFact) => record(database, now, fact);

export const jobById = (database: Database, id: number | null) =>
  database.selectFrom("jobs").selectAll().where("id", "=", id).executeTakeFirst();

export const jobsIn = (database: Database, { rule, lane }: Pick<Thread, "rule" | "lane">) =>
  database.selectFrom("jobs").selectAll().where("rule", "=", rule).where("lane", "=", lane);

export const claimedJobs = (database: Database) =>
  database.selectFrom("jobs").selectAll().where("state", "=", "claimed").execute();

const newestQueued = compiledOnce((database, [rule, lane]: [string, string]) =>
  jobsIn(database, { rule, lane }).where("state", "=", sql.lit("queued")).orderBy("id", "desc").limit(sql.lit(10)),
);

const insertJob = compiledForRow((database, job: Insertable<Tables["jobs"]>) =>
  database.insertInto("jobs").values(job).returning("id"),
);

const countQueued = compiledOnce((database, [rule]: [string]) => counting(database, rule, "queued"));

/** Adds events to the thread's queued job if it can take them, or else opens one. Resolves to the last job used. */
export async function enqueue(at: Moment, thread: Thread, batch: Batch): Promise<number> {
  const { database, now } = at;
  const { source, depth, debounceMs = 0, parent, runId = null } = batch;
  const open = (await newestQueued(database, [thread.rule, thread.lane])).find((job) => accepts(job, batch));
  const events = batch.events.slice(0, MOST_JOB_EVENTS - (open?.event_count ?? 0));
  const line = parent && {
    parent_id: parent.id,
    origin_id: parent.origin_id ?? parent.id,
    session_id: parent.session_id,
  };
  let id: number;
  if (open) {
    id = open.id;
    const joined = {
      ...deeper(open, depth),
      ...(open.parent_id === null && open.attempts === 0 && line),
      ...(debounceMs > 0 && open.attempts === 0 && { due_at: debounced(debounceMs, open.created_at, now) }),
      source: open.source === source ? source : null,
      event_count: open.event_count + events.length,
    };
    await database.updateTable("jobs").set(joined).where("id", "=", id).execute();
  } else {
    const { rule, lane, rule_group, agent } = thread;
    const { hops, wakes, chain } = depth;
    const [inserted] = await insertJob(database, {
      ...{ rule, lane, rule_group, agent, hops, wakes, chain, source, run_id: runId, approved: parent?.approved ?? 0 },
      ...(line ?? { parent_id: null, origin_id: null, session_id: null }),
      ...{ state: "queued", due_at: now + debounceMs, event_count: events.length, created_at: now },
    });
    id = inserted?.id as number;
    await countQueued(database, [rule]);
  }
  await database
    .insertInto("job_events")
    .values(events.map((event) => ({ job: id, event })))
    .execute();
  await note(at, { type: open ? "job.joined" : "job.queued", rule: thread.rule, job: id, data: { events } });
  const rest = batch.events.slice(events.length);
  return rest.length > 0 ? enqueue(at, thread, { ...batch, events: rest }) : id;
}

/** Nothing rides on another's approval, joins a run that has begun, or is taken to another's conversation. */
const accepts = (job: JobRow, { parent, runId = null }: Batch) =>
  !job.sealed &&
  job.event_count < MOST_JOB_EVENTS &&
  job.approved === (parent?.approved ?? 0) &&
  job.run_id === runId &&
  (!parent || job.session_id === null || job.session_id === parent.session_id);

/** Every change to a job's state comes through here, so that the counts and the log follow it. */
export async function moveJob(
  at: Moment,
  job: JobRow,
  change: Updateable<Tables["jobs"]>,
  fact: Pick<NewFact, "type" | "data" | "card">,
): Promise<void> {
  await at.database.updateTable("jobs").set(change).where("id", "=", job.id).execute();
  if (change.state && change.state !== job.state)
    await counting(at.database, job.rule, change.state, job.state).execute();
  await note(at, { ...fact, rule: job.rule, job: job.id });
}

const counting = (database: Database, rule: string, to: JobState, from?: JobState) =>
  database
    .insertInto("rule_states")
    .values({ rule, [to]: sql.lit(1) })
    .onConflict((conflict) =>
      conflict.column("rule").doUpdateSet((row) => ({
        [to]: row(`rule_states.${to}`, "+", sql.lit(1)),
        ...(from && { [from]: row(`rule_states.${from}`, "-", sql.lit(1)) }),
      })),
    );

export async function setRuleState(database: Database, rule: string, change: Updateable<Tables["rule_states"]>) {
  await database
    .insertInto("rule_states")
    .values({ ...change, rule })
    .onConflict((conflict) => conflict.column("rule").doUpdateSet(change))
    .execute();
}

export const ruleState = (database: Database, rule: string) =>
  database.selectFrom("rule_states").selectAll().where("rule", "=", rule).executeTakeFirst();

const allRuleStates = compiledOnce((database) => database.selectFrom("rule_states").selectAll());

export async function ruleStates(database: Database) {
  return new Map((await allRuleStates(database, [])).map((state) => [state.rule, state]));
}
