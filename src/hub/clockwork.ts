/** All that the passing of time sets off. It goes by the wall clock, so a machine that slept catches up. */
import { sql } from "kysely";
import { MINUTE_MS } from "../core/time.js";
import { iso } from "../host/clock.js";
import type { JobRow, RuleState } from "../journal/hub-tables.js";
import type { Database, Tables } from "../journal/schema.js";
import { tendCard } from "./cards.js";
import { eventsOf, isFresh } from "./context.js";
import { resume } from "./controls.js";
import { nextFiring } from "./cron.js";
import { wake } from "./ingest.js";
import { FRESH, isPaused, SCHEDULE } from "./policy.js";
import type { Rule } from "./rules/rules.js";
import { runOf } from "./spending.js";
import { jobById, jobsIn, type Moment, note, ruleStates, type Step, setRuleState, threadOf } from "./threads.js";

/** Missed firings are counted one by one, up to this many. */
const MOST_COUNTED = 1_000;

type Cron = Extract<Rule["when"], { cron: string }>;

export async function advance(step: Step): Promise<void> {
  const { database, rules, now } = step;
  const before = await ruleStates(database);
  for (const rule of rules.rules) {
    const until = before.get(rule.name)?.paused_until;
    if (until && until <= now) await resume(step, rule, until);
  }
  const states = await ruleStates(database);
  for (const rule of rules.rules) if ("cron" in rule.when) await fire(step, rule, rule.when, states.get(rule.name));
  for (const { rule, schedule } of states.values()) {
    // If it comes back, it does not fire for the time that it was away.
    if (schedule && !rules.rules.some(({ name, when }) => name === rule && "cron" in when))
      await setRuleState(database, rule, { schedule: null, fires_at: null });
  }

  const timers = await database.deleteFrom("timers").where("at", "<=", now).returningAll().execute();
  for (const { id, key, about, at, job, run_id: runId, hops, wakes, chain } of timers.sort((a, b) => a.at - b.at)) {
    const parent = await jobById(database, job);
    if (!parent) continue;
    const timer = JSON.stringify({ key, about, at: iso(at) });
    const cause = { source: parent.source ?? SCHEDULE, depth: { hops, wakes, chain }, parent, runId, timer };
    await wake(step, parent, { id: `timer:${id}`, type: "timer.due" }, cause);
  }
  const cards = await database.selectFrom("cards").selectAll().where("due_at", "<=", now).orderBy("due_at").execute();
  for (const card of cards) await tendCard(step, card);
}

async function fire(step: Step, rule: Rule, cron: Cron, state: RuleState | undefined): Promise<void> {
  const { database, now } = step;
  const schedule = `${cron.cron} ${cron.timezone}`;
  // A new or changed schedule starts from now.
  const due = state?.schedule === schedule ? (state.fires_at ?? Infinity) : null;
  if (due !== null && due > now) return;
  await setRuleState(database, rule.name, { schedule, fires_at: nextFiring(cron, now) });
  if (due === null || isPaused(state, now)) return;

  const { slot, missed } = latestSlot(cron, due, now);
  const thread = threadOf(rule, "");

  const about = { rule: rule.name, data: { slot: iso(slot), missed } };
  for (const live of await jobsIn(database, thread).where("state", "in", ["queued", "claimed"]).execute()) {
    const isCopy = (live.run_id !== null && rule.work !== null) || (await eventsOf(database, live.id)).some(isFresh);
    if (isCopy) return void (await note(step, { type: "schedule.skipped", job: live.id, ...about }));
  }
  const parked = rule.work && (await parkedJob(database, rule));
  if (parked) return void (await note(step, { type: "schedule.skipped", job: parked.id, ...about }));
  const tick = { id: `${rule.name}@${iso(slot)}`, type: "schedule.tick" };
  const late = missed > 0 && { fields: { missed: String(missed) } };
  const { job } = await wake(step, thread, { ...tick, ...late }, { source: SCHEDULE, depth: FRESH });
  if (late) await note(step, { type: "schedule.missed", job, ...about });
}

/** The rule's latest job, if its run still waits for an answer or a timer with the work half done. */
async function parkedJob(database: Database, { name }: Rule): Promise<JobRow | undefined> {
  const jobs = database.selectFrom("jobs").selectAll().where("rule", "=", name);
  const job = await jobs.orderBy("id", "desc").limit(1).executeTakeFirst();
  return job?.outcome === "waiting" && (await runOf(database, job))?.outcome === "waiting" ? job : undefined;
}

/** The last firing from `first` to `now`, and how many came before it. */
function latestSlot(cron: Cron, first: number, now: number): { slot: number; missed: number } {
  const after = (time: number) => nextFiring(cron, time) ?? Infinity;
  let [slot, missed] = [first, 0];
  for (let next = after(slot); next <= now; next = after(slot)) {
    slot = next;
    if (++missed !== MOST_COUNTED) continue;
    let backMs = MINUTE_MS;
    while (after(now - backMs) > now) backMs *= 2;
    slot = Math.max(slot, after(now - backMs));
  }
  return { slot, missed };
}

/** When time alone next gives the hub something to do. Schedules and budget days turn on the minute. */
export async function nextDueAt({ database, now }: Moment): Promise<number> {
  const soonest = (table: keyof Tables, column: string) =>
    sql<number | null>`select min(${sql.ref(column)}) from ${sql.table(table)} where ${sql.ref(column)} > ${now}`;
  const { rows } = await sql<{ at: number | null }>`select (${soonest("timers", "at")}) as at
    union all ${soonest("cards", "due_at")} union all ${soonest("runs", "wake_at")}
    union all ${soonest("agent_states", "held_until")} union all ${soonest("rule_states", "paused_until")}
    union all select (${soonest("jobs", "due_at")} and jobs.rule = rule_states.rule) from rule_states where queued > 0
  `.execute(database);
  return Math.min(now - (now % MINUTE_MS) + MINUTE_MS, ...rows.map(({ at }) => at ?? Infinity));
}
