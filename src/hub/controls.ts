/** What an owner can do to jobs and rules, with or without a running hub. */
import { readIncoming } from "../core/incoming.js";
import { iso } from "../host/clock.js";
import { badInput } from "../host/errors.js";
import { latestSeq } from "../journal/facts.js";
import type { Database } from "../journal/schema.js";
import { atomically } from "../journal/transaction.js";
import { nextFiring } from "./cron.js";
import { endJob, isStopping, STOPPED, STOPPING } from "./endings.js";
import { wake } from "./ingest.js";
import type { Incoming } from "./job.js";
import { clearAlert } from "./notices.js";
import { FRESH, isPaused, laneOf, SCHEDULE } from "./policy.js";
import type { Rule, Rules } from "./rules/rules.js";
import {
  type Batch,
  enqueue,
  jobById,
  jobsIn,
  type Moment,
  moveJob,
  note,
  ruleState,
  setRuleState,
  threadOf,
} from "./threads.js";

/** A queued job ends at once; a claimed one when the hub has ended its processes. `state` is what it was in. */
export function cancelJob(database: Database, number: number, now = Date.now()) {
  return atomically(database, async (transaction) => {
    const at = { database: transaction, now };
    const job = await jobById(transaction, number);
    if (!job) throw badInput("unknown_job", `There is no round ${number}.`, "`autoloop status` lists them.");
    if (job.state === "queued") await endJob(at, job, STOPPED);
    if (job.state === "claimed" && !isStopping(job)) await moveJob(at, job, STOPPING, { type: "job.stopping" });
    return { changed: job.state === "queued" || job.state === "claimed", state: job.state };
  });
}

function onRule<T>(
  database: Database,
  rules: Rules,
  name: string,
  now: number,
  act: (at: Moment, rule: Rule) => Promise<T>,
) {
  return atomically(database, async (transaction) => {
    const rule = rules.rules.find((it) => it.name === name);
    if (rule) return act({ database: transaction, now }, rule);
    throw badInput("unknown_rule", `There is no rule "${name}".`, "`autoloop rules explain` lists them.");
  });
}

/** `until` is Unix milliseconds. */
type Pause = { reason?: string | null; until?: number | null };

export const pauseRule = (database: Database, rules: Rules, name: string, how: Pause = {}, now = Date.now()) =>
  onRule(database, rules, name, now, async (at) => {
    const { reason = null, until = null } = how;
    if (until !== null && !(until > now))
      throw badInput("bad_time", "The pause would end in the past.", "Give a later time, or none.");
    const changed = await pause(at, name, how);
    return { changed, rule: name, paused: { reason, until: until === null ? null : iso(until) } };
  });

export async function pause(at: Moment, rule: string, { reason = null, until = null }: Pause): Promise<boolean> {
  const state = await ruleState(at.database, rule);
  if (isPaused(state, at.now) && state?.pause_reason === reason && state.paused_until === until) return false;
  await setRuleState(at.database, rule, { paused_at: at.now, paused_until: until, pause_reason: reason });
  await note(at, { type: "rule.paused", rule, data: { reason, until } });
  return true;
}

/** Catches nothing up. */
export const resumeRule = (database: Database, rules: Rules, name: string, now = Date.now()) =>
  onRule(database, rules, name, now, async (at, rule) => {
    const changed = isPaused(await ruleState(at.database, name), now);
    if (changed) await resume(at, rule, now);
    return { changed, rule: name };
  });

export async function resume(at: Moment, { name, when }: Rule, since: number): Promise<void> {
  const running = { paused_at: null, paused_until: null, pause_reason: null, failures: 0 };
  await setRuleState(at.database, name, { ...running, fires_at: "cron" in when ? nextFiring(when, since) : null });
  await note(at, { type: "rule.resumed", rule: name });
  await clearAlert(at, "failing", name, "The rule was resumed.");
}

async function requireRunning({ database, now }: Moment, name: string): Promise<void> {
  if (!isPaused(await ruleState(database, name), now)) return;
  throw badInput("rule_paused", `The rule "${name}" is paused.`, "Resume it first, with `autoloop rules resume`.");
}

type ManualRun = { subject?: string; reason?: string };

/** Also cuts short any wait for a retry in that thread, or for its agent. `run` is the job's number. */
export const runRule = (database: Database, rules: Rules, name: string, how: ManualRun = {}, now = Date.now()) =>
  onRule(database, rules, name, now, async (at, rule) => {
    await requireRunning(at, name);
    const own = { id: `manual:${(await latestSeq(at.database)) + 1}`, type: "run.manual" };
    const manual = readIncoming({ ...own, subject: how.subject, detail: how.reason });
    const thread = threadOf(rule, laneOf(rule, manual.subject));
    const source = "source" in rule.when ? rule.when.source : SCHEDULE;
    // A run that waits to be tried again is this work already, and a second beside it would do it twice.
    const retry = jobsIn(at.database, thread).where("state", "=", "queued").where("error", "is not", null);
    const joinable = retry.where("sealed", "=", 0).where("approved", "=", 0).orderBy("id", "desc");
    const runId = (await joinable.executeTakeFirst())?.run_id;
    const { event, job } = await wake(at, thread, manual, { source, depth: FRESH, runId });
    const delayed = jobsIn(at.database, thread).where("state", "=", "queued").where("due_at", ">", now);
    await at.database
      .updateTable("jobs")
      .set({ due_at: now })
      .where("id", "in", delayed.clearSelect().select("id"))
      .execute();
    await at.database.updateTable("agent_states").set({ held_until: null }).where("agent", "=", rule.to).execute();
    // The engine's row for a command is `argv`.
    const use = rules.agents[rule.to]?.use.replace(/^command$/, "argv") ?? "";
    await at.database.deleteFrom("holds").where("name", "in", [use, "plugin"]).execute();
    return { changed: true, rule: name, event, run: job };
  });

/** Takes each event that the rule skipped since `since`, while it was paused or could not start, once. */
export const replayRule = (database: Database, rules: Rules, name: string, since: number, now = Date.now()) =>
  onRule(database, rules, name, now, async (at, rule) => {
    await requireRunning(at, name);
    const skipped = at.database.deleteFrom("skipped").where("rule", "=", name).where("at", ">=", since);
    const events = (await skipped.returning("event").execute()).map(({ event }) => event).sort((a, b) => a - b);
    const runs = new Set<number>();
    for (const event of events) {
      const stored = at.database.selectFrom("hub_events").select(["source", "data"]).where("id", "=", event);
      const { source, data } = await stored.executeTakeFirstOrThrow();
      const { subject, hops }: Incoming = JSON.parse(data);
      await note(at, { type: "event.replayed", rule: name, event });
      const line = await takeBack(at.database, name, event);
      const thread = threadOf(rule, line.parent?.lane ?? laneOf(rule, subject));
      runs.add(await enqueue(at, thread, { events: [event], source, depth: { ...FRESH, hops }, ...line }));
    }
    if (events.length > 0) await clearAlert(at, `removed:${name}`, null, "Its work was replayed.");
    return { changed: events.length > 0, rule: name, events, runs: [...runs] };
  });

/** Takes an event from the job that was set aside with it, if any. Resolves to the conversation and run that it was for. */
async function takeBack(database: Database, rule: string, event: number): Promise<Pick<Batch, "parent" | "runId">> {
  const takers = database.selectFrom("job_events").select("job").where("event", "=", event);
  const jobs = database.selectFrom("jobs").selectAll().where("id", "in", takers);
  const job = await jobs.where("rule", "=", rule).executeTakeFirst();
  if (!job) return {};
  await database.deleteFrom("job_events").where("job", "=", job.id).where("event", "=", event).execute();
  await database
    .updateTable("jobs")
    .set({ event_count: job.event_count - 1 })
    .where("id", "=", job.id)
    .execute();
  return { parent: await jobById(database, job.parent_id), runId: job.run_id };
}
