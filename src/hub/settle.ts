/** What follows from a job's result, in one transaction: spending, the receipt, and the job's end or retry. */
import type { Updateable } from "kysely";
import { clip, oneLine, plural, wholeSeconds } from "../core/format.js";

import { meteredUsd } from "../core/round.js";
import { MINUTE_MS } from "../core/time.js";
import { brokenEnvironment } from "../host/errors.js";
import { mask } from "../host/secrets.js";
import type { JobRow } from "../journal/hub-tables.js";
import { fenceOut } from "../journal/lease.js";
import type { Database, Tables } from "../journal/schema.js";
import { pause } from "./controls.js";
import { endJob, isStopping, replayWords, requeue, STOPPED, setAside } from "./endings.js";
import type { Claim, Job, JobResult } from "./job.js";
import { alert, clearAlert } from "./notices.js";
import { jobCap, MOST_CRASHES, MOST_SCHEDULE_FAILURES, retryPauseMs } from "./policy.js";
import { applyNotices, applyReceipt, setTimer } from "./receipts.js";
import type { Rule } from "./rules/rules.js";
import { book, bookCutOff, runOf, spentBy, withUsage } from "./spending.js";
import { claimedJobs, jobById, type Moment, moveJob, note, ruleState, type Step, setRuleState } from "./threads.js";

const FAILURES_BEFORE_NOTICE = 3;
const LONGEST_SUMMARY_CHARS = 2_000;
/** How long an agent is held when it does not say for how long, and at the least. */
const HOLD_MS = 10 * MINUTE_MS;
const LEAST_HOLD_MS = 2_000;

/** The job, unless it has ended or gone back in the queue since. */
export async function stillClaimed(database: Database, { number, attempt, claimedAt }: Claim) {
  const job = await jobById(database, number);
  return job?.state === "claimed" && job.attempts === attempt && job.claimed_at === claimedAt ? job : null;
}

/** Ties a job to its run, before anything is spent, so that a crash can find the run again. */
export async function started(at: Moment, claim: Claim, runId: string): Promise<void> {
  const job = await stillClaimed(at.database, claim);
  if (!job) throw brokenEnvironment("lease_lost", `Round ${claim.number} has been taken back.`, "Nothing is needed.");
  const change = { run_id: runId, run_usd: 0, prebooked_usd: 0 };
  if (job.run_id !== runId) await moveJob(at, job, change, { type: "job.started", data: { runId } });
}

export async function settle(step: Step, given: Job, result: JobResult): Promise<void> {
  const claimed = await stillClaimed(step.database, given);
  if (!claimed) return;
  const { rule } = given;
  const { now } = step;
  const job = await account(step, claimed, result);
  const text = clip(mask(result.text), LONGEST_SUMMARY_CHARS);
  if (result.outcome === "done" || result.outcome === "nothing" || result.outcome === "parked") {
    const state = result.outcome === "nothing" ? "nothing" : "done";
    await endJob(step, job, { state, outcome: result.ending?.outcome ?? null, summary: text, error: null });
    await applyReceipt(step, job, given, result);
    const wakeAt =
      result.outcome === "parked" ? (result.wakeAt ?? (await runOf(step.database, job))?.wake_at ?? null) : null;
    await setTimer(step, job, { key: `run:${job.run_id}`, at: wakeAt, about: text }, job.run_id);
    if (state === "done") await book(step, job.rule, { done: 1 });
    await setRuleState(step.database, job.rule, { failures: 0 });
    await clearAlert(step, "failing", job.rule, `Round ${job.id} succeeded.`);
    if (job.worker) await clearAlert(step, agentKey(job), null, "It is working again.");
    return clearAlert(step, `agent:${job.agent}`, null, "It is working again.");
  }
  if (isStopping(claimed)) return endJob(step, job, STOPPED);
  if (result.outcome === "busy") {
    const pauseMs = Math.min(Math.max((now - job.created_at) / 10, 500), MINUTE_MS);
    return requeue(step, job, now + Math.round(pauseMs), text, { attempts: job.attempts - 1 });
  }
  if (result.outcome !== "failed") return endJob(step, job, STOPPED);

  await applyNotices(step, job, rule, result.receipt);
  // A plain rule's next attempt is a new run, which the thread's newer events may join.
  const again = { error: text, ...(!rule.work && { run_id: null }) };
  // A run with work has waited out the first failures itself, and a plain job is given one more try.
  const isDown = result.ending?.stopReason === "transient_error" && (rule.work || job.failures > 0) && reliefFor(given);
  const why = result.failure === "limit" || result.failure === "login" ? result.failure : isDown && "outage";
  if (why) {
    const until = Math.max(result.retryAt ?? now + HOLD_MS, now + LEAST_HOLD_MS);
    if (!result.isCovered) await holdAgent(step, given, until, why, text);
    else {
      const title = `${given.agent.name} on ${job.worker} ${TROUBLES[why]}`;
      await alert(step, { key: agentKey(job), title, text: `${text}\n\nOther workers take its work meanwhile.` });
    }
    return requeue(step, job, now, text, again);
  }
  if (ranOutOfShare(job, rule, result)) return requeue(step, job, now, "It used its share of the day's budget.", again);
  const failures = job.failures + 1;
  const inARow = ((await ruleState(step.database, job.rule))?.failures ?? 0) + 1;
  await setRuleState(step.database, job.rule, { failures: inARow });
  const isSchedule = "cron" in rule.when;
  const mustPause = isSchedule && inARow >= MOST_SCHEDULE_FAILURES;
  if (mustPause) await pause(step, job.rule, { reason: `It failed ${inARow} times in a row.` });
  if (mustPause || result.failure === "lasting" || failures >= rule.retry.tries) {
    const isKept = !result.ending && (await setAside(step, job));
    const next = isKept ? `Once that is put right, ${replayWords(job.rule, now)} takes the work up. ` : "";
    const outcome = result.ending?.outcome === "needs_review" ? "needs_review" : "failed";
    return giveUp(step, job, rule, text, { failures, outcome }, next);
  }
  const dueAt = Math.max(now + retryPauseMs(rule, failures), result.retryAt ?? 0);
  await requeue(step, job, dueAt, text, { ...again, failures, ...(job.approved && { sealed: 1 }) });
  if (failures !== FAILURES_BEFORE_NOTICE || isSchedule) return;
  const next = `Round ${job.id} is tried again in ${wholeSeconds(dueAt - now)}, up to ${rule.retry.tries} times in all.`;
  await alert(step, {
    key: "failing",
    rule: job.rule,
    job: job.id,
    title: `${job.rule} keeps failing`,
    text: `${text}\n\n${next}`,
  });
}

export const nameOf = ({ number, rule }: Job) => `Round ${number} of ${rule.name}`;

/**
 * Settles a job, unless it was cut off as its hub or worker `isLeaving`: then its run goes on with its next claim.
 * Resolves to a line for the log.
 */
export async function conclude(step: Step, given: Job, result: JobResult, isLeaving: boolean): Promise<string> {
  const job = await stillClaimed(step.database, given);
  if (!job) return `${nameOf(given)} had been taken back, so nothing is recorded of it here.`;
  if (!isLeaving || result.outcome !== "cancelled" || isStopping(job)) {
    await settle(step, given, result);
    return `${nameOf(given)}: ${result.outcome}. ${oneLine(result.text, 200)}`;
  }
  const why = `The ${job.worker ? `worker ${job.worker}` : "hub"} stopped.`;
  await requeue(step, await account(step, job, result), job.created_at, why);
  return `${nameOf(given)} is back in the queue.`;
}

/** Takes up the jobs that a hub had claimed when it died, but for those that are `out` with workers. */
export async function recover(step: Step, out: Claim[] = []): Promise<void> {
  for (const job of await claimedJobs(step.database))
    if (!out.some(({ number }) => number === job.id)) await cutOff(step, job, "The hub died");
}

/** For a job that nobody will settle. It keeps its run, and its place in the queue. */
export async function cutOff(step: Step, job: JobRow, why: string): Promise<void> {
  // Whoever had it may only be frozen, and must add nothing to what is booked here.
  if (job.machine && job.run_id) await fenceOut(step.database, job.run_id, job.machine);
  const crashes = job.crashes + 1;
  const change = { crashes, ...(await bookCutOff(step, job)) };
  if (isStopping(job)) await endJob(step, job, { ...change, ...STOPPED });
  else if (crashes <= MOST_CRASHES) await requeue(step, job, job.created_at, `${why}.`, change);
  else await giveUp(step, job, null, `${why} ${crashes} times while this was at work.`, change);
}

export async function giveUp(
  step: Step,
  job: JobRow,
  rule: Rule | null,
  error: string,
  change: Updateable<Tables["jobs"]> = {},
  next = "",
) {
  await endJob(step, job, { outcome: "failed", ...change, state: "cancelled", error });
  const about = { rule: job.rule, job: job.id };
  const why = `${error}\n\n${next}\`autoloop why ${job.id}\` shows what happened.`;
  if (rule && "cron" in rule.when) {
    // One notice covers a run of failures and the pause that ends it.
    const after = `After ${MOST_SCHEDULE_FAILURES} failures in a row a schedule is paused, until \`autoloop rules resume\`.`;
    const isOff = ((await ruleState(step.database, job.rule))?.paused_at ?? null) !== null;
    const title = `${job.rule} ${isOff ? "keeps failing, and is paused" : "failed"}`;
    await alert(step, { ...about, key: "failing", title, text: `${why} ${after}` });
    return;
  }
  await clearAlert(step, "failing", job.rule, `Round ${job.id} was given up.`);
  const tries = (change.failures ?? 0) > 1 ? ` after ${plural(change.failures ?? 0, "attempt")}` : "";
  const title = `Round ${job.id} of ${job.rule} ${change.outcome === "needs_review" ? "needs your review" : `failed${tries}`}`;
  // A broken rule fails every job the same way, which is one piece of news. Work that was left unfinished is not.
  await alert(step, { ...about, key: `failed:${rule?.work ? job.id : oneLine(error, 200)}`, title, text: why });
}

/** Records an attempt's run, conversation and spend. */
async function account(step: Step, job: JobRow, result: JobResult): Promise<JobRow> {
  const { usage: reported, session, costIsEstimate } = result;
  const usage = reported?.costUsd
    ? { ...reported, costUsd: Math.max(0, reported.costUsd - job.prebooked_usd) }
    : reported;
  const change = {
    run_id: result.runId ?? job.run_id,
    branch: result.branch ?? job.branch,
    ...(session && { session_id: session.id, session: JSON.stringify(session) }),
    ...(usage && { usage: withUsage(job, usage), prebooked_usd: 0 }),
  };
  await step.database.updateTable("jobs").set(change).where("id", "=", job.id).execute();
  if (result.runId === null && !usage) return { ...job, ...change };
  const cost = usage?.costUsd ?? null;
  await book(step, job.rule, {
    input_tokens: usage?.inputTokens ?? 0,
    output_tokens: usage?.outputTokens ?? 0,
    cached_tokens: (usage?.cacheReadTokens ?? 0) + (usage?.cacheWriteTokens ?? 0),
    cost_usd: cost ?? 0,
    metered_usd: costIsEstimate || !usage ? 0 : meteredUsd(usage),
    missing_tokens: usage ? 0 : 1,
    missing_cost: cost === null ? 1 : 0,
  });
  // An attempt that reported no dollars says nothing against one that did.
  if (cost !== null) await setAgentState(step, job.agent, { billing: costIsEstimate ? "estimate" : "metered" });
  else if (result.outcome === "done" || result.outcome === "nothing") {
    const unreported = step.database.insertInto("agent_states").values({ agent: job.agent, billing: "unreported" });
    await unreported.onConflict((conflict) => conflict.column("agent").doNothing()).execute();
  }
  return { ...job, ...change };
}

/** Whether it was stopped by its part of a day's budget, with some of its own still left. */
const ranOutOfShare = (job: JobRow, rule: Rule, { ending, usage, costIsEstimate }: JobResult) =>
  ending?.stopReason === "cost_budget" &&
  job.budget_usd !== null &&
  (usage?.costUsd ?? 0) >= job.budget_usd / 2 &&
  spentBy(job, rule) < (jobCap(rule, !costIsEstimate) ?? Infinity);

/** The agent that comes after this job's. */
const reliefFor = ({ rule, agent }: Job) => rule.fallback[rule.fallback.indexOf(agent.id) + 1];

const agentKey = ({ agent, worker }: JobRow) => `agent:${agent}@${worker}`;

const TROUBLES = {
  limit: "has reached its usage limit",
  login: "needs you to log in",
  outage: "cannot reach its provider",
};

async function holdAgent(step: Step, job: Job, until: number, why: keyof typeof TROUBLES, error: string) {
  const { id, name } = job.agent;
  await setAgentState(step, id, { held_until: until });
  await note(step, { type: "agent.held", data: { agent: id, until, why } });
  const relief = reliefFor(job);
  const meanwhile = relief ? `The work of ${job.rule.name} goes to ${relief}, and it` : "Its work waits, and";
  const text = `${error}\n\n${meanwhile} is tried again in ${wholeSeconds(until - step.now)}.`;
  await alert(step, { key: `agent:${id}`, title: `${name} ${TROUBLES[why]}`, text });
}

async function setAgentState({ database }: Moment, agent: string, change: Updateable<Tables["agent_states"]>) {
  await database
    .insertInto("agent_states")
    .values({ ...change, agent })
    .onConflict((conflict) => conflict.column("agent").doUpdateSet(change))
    .execute();
}
