/** Choosing the jobs to start. The cost follows the number of rules with work queued, never the queue or history. */
import { dollars, plural } from "../core/format.js";
import type { JobRow } from "../journal/hub-tables.js";
import { holdForApproval } from "./approval.js";
import { contextOf, sessionOf } from "./context.js";
import { endJob, replayWords, setAside } from "./endings.js";
import type { Placer } from "./fleet/placing.js";
import type { Job } from "./job.js";
import { alert } from "./notices.js";
import { isPaused, jobCap, ruleNamed } from "./policy.js";
import { type HubAgent, isScript, type Rule, type Rules } from "./rules/rules.js";
import { giveUp } from "./settle.js";
import { book, budgetFor, runOf, spentBy } from "./spending.js";
import { claimedJobs, moveJob, type Step } from "./threads.js";

/** A rule's queue is searched no further than this for a job whose machine has room. */
const MOST_PASSED_OVER = 20;

/** Claims the oldest eligible jobs, until `capacity` are at work or, in a fleet, no machine has room. */
export async function claim(step: Step, capacity: number, placer?: Placer): Promise<Job[]> {
  const { database, rules, now } = step;
  const waiting = new Map<Rule, HubAgent[]>();
  for (const state of await database.selectFrom("rule_states").selectAll().where("queued", ">", 0).execute()) {
    const rule = ruleNamed(rules, state.rule);
    const agent = rule && rules.agents[rule.to];
    if (!rule || !agent) await cancelOrphans(step, state.rule);
    else if (!isPaused(state, now)) waiting.set(rule, agentsOf(rules, rule, agent));
  }
  if (waiting.size === 0) return [];
  for (const rule of waiting.keys()) if (rule.approve) await holdUnapproved(step, rule);

  const atWork = await claimedJobs(database);
  const claimed: Job[] = [];
  const agents = await database.selectFrom("agent_states").selectAll().execute();
  const stateOf = (id: string) => agents.find(({ agent }) => agent === id);
  const placing = await placer?.(step, atWork);
  const free = () => placing?.free() ?? capacity - atWork.length;
  const passedOver: JobRow[] = [];
  while (free() > 0) {
    let next: { job: JobRow; rule: Rule; agent: HubAgent; room: number } | undefined;
    for (const [rule, inOrder] of waiting) {
      const agent = inOrder.find(({ id }) => (stateOf(id)?.held_until ?? 0) <= now);
      let room = agent ? roomFor(rule, agent, atWork) : 0;
      if (agent && placing) room = Math.min(room, await placing.roomFor(rule, agent));
      const job = room > 0 && (await firstInLine(step, rule, atWork, passedOver));
      if (!agent || !job) waiting.delete(rule);
      else if (!next || isBefore(job, next.job)) next = { job, rule, agent, room };
    }
    if (!next) break;
    const { job, rule, agent, room } = next;
    const placed = placing && (await placing.place(job, rule, agent));
    if (placed === null) {
      passedOver.push(job);
      if (passedOver.filter((other) => other.rule === rule.name).length >= MOST_PASSED_OVER) waiting.delete(rule);
      continue;
    }
    const inOrder = waiting.get(rule) ?? [];
    const preferred = rule.work ? inOrder.slice(0, inOrder.indexOf(agent)) : [];
    const reviewer = rule.work?.reviewer ? rules.agents[rule.work.reviewer] : undefined;
    const isMetered = [...preferred, agent, reviewer ?? agent].some(
      ({ id }) => (stateOf(id)?.billing ?? "metered") === "metered",
    );
    const cap = jobCap(rule, isMetered);
    if (cap !== null && spentBy(job, rule) >= cap) {
      await giveUp(step, job, rule, `It has spent its budget of ${dollars(cap)}.`);
      continue;
    }
    const hub = free();
    const budgetUsd = await budgetFor(step, {
      job,
      rule,
      agent,
      isMetered,
      atWork,
      slots: { rule: Math.min(room, hub), hub },
    });
    if (budgetUsd === "wait") {
      waiting.delete(rule);
      continue;
    }
    const [attempt, posting] = [job.attempts + 1, placed?.posting];
    const session = (placed?.hasSession ?? true) ? await sessionOf(database, job, rule, agent.id) : null;
    const taken = {
      ...((posting || job.machine) && { worker: posting?.worker ?? null, machine: posting?.machine ?? null }),
      rule_group: rule.group,
      agent: agent.id,
      attempts: attempt,
      budget_usd: budgetUsd,
      run_usd: (await runOf(database, job))?.cost_usd ?? 0,
    };
    // Another agent cannot go on with this one's conversation.
    const change = {
      ...taken,
      ...(!session && { session: null }),
      state: "claimed" as const,
      due_at: null,
      claimed_at: now,
    };
    const data = { attempt, agent: agent.id, rules: rules.version, runId: job.run_id, session: session?.id, budgetUsd };
    await moveJob(step, job, change, { type: "job.claimed", data: { ...data, worker: posting?.worker ?? undefined } });
    if (job.claimed_at === null) await book(step, rule.name, { jobs: 1, script_jobs: isScript(agent) ? 1 : 0 });
    atWork.push({ ...job, ...change });
    const context = await contextOf(step, job, rule);
    const { id: number, lane, run_id: runId } = job;
    const who = { agent, preferred, reviewer, posting, claimedAt: now };
    claimed.push({ number, attempt, lane, rule, ...who, askFirst: rules.askFirst, context, session, runId, budgetUsd });
  }
  return claimed;
}

/** What stands in for an agent that may only read may only read. */
function agentsOf({ agents }: Rules, { fallback }: Rule, first: HubAgent): HubAgent[] {
  const others = fallback.flatMap((id) => agents[id] ?? []);
  return [first, ...others.map((agent) => (first.access === "read" ? { ...agent, access: first.access } : agent))];
}

const isBefore = (a: JobRow, b: JobRow) => ((a.due_at ?? 0) - (b.due_at ?? 0) || a.id - b.id) < 0;

/** How many more of this rule's jobs its group, the rule itself and its agent all have room for. */
function roomFor(rule: Rule, agent: HubAgent, atWork: JobRow[]): number {
  const left = (most: number | null, column: "rule_group" | "rule" | "agent", value: string) =>
    (most ?? Infinity) - atWork.filter((job) => job[column] === value).length;
  return Math.min(
    left(rule.parallel ?? 1, "rule_group", rule.group),
    left(rule.maxActive, "rule", rule.name),
    left(agent.maxActive, "agent", agent.id),
  );
}

/** Only a queued job has a `due_at`. */
const dueJobs = ({ database, now }: Step, rule: Rule) =>
  database
    .selectFrom("jobs")
    .selectAll()
    .where("rule", "=", rule.name)
    .where("due_at", "<=", now)
    .orderBy("due_at")
    .orderBy("id")
    .limit(1);

function firstInLine(step: Step, rule: Rule, atWork: JobRow[], passedOver: JobRow[]) {
  // A rule may have moved to another group while one of its jobs is at work.
  const busy = [...atWork, ...passedOver]
    .filter((job) => job.rule_group === rule.group || job.rule === rule.name)
    .map(({ lane }) => lane);
  return dueJobs(step, rule)
    .$if(busy.length > 0, (jobs) => jobs.where("lane", "not in", busy))
    .executeTakeFirst();
}

/** Every way into the queue leads past here, so there is no way round an approval. */
async function holdUnapproved(step: Step, rule: Rule): Promise<void> {
  const first = () => dueJobs(step, rule).where("approved", "=", 0).executeTakeFirst();
  for (let job = await first(); job; job = await first()) await holdForApproval(step, job, rule);
}

async function cancelOrphans(step: Step, rule: string): Promise<void> {
  const queued = step.database.selectFrom("jobs").selectAll().where("state", "=", "queued").where("rule", "=", rule);
  const jobs = await queued.execute();
  let next = "";
  for (const job of jobs) {
    await endJob(step, job, { state: "cancelled", error: "Its rule was removed." });
    if (await setAside(step, job))
      next = ` With a rule of that name back, ${replayWords(rule, step.now)} takes the work up.`;
  }
  const text = `It is no longer in rules.json, so the hub cancelled ${plural(jobs.length, "queued round")}.${next}`;
  await alert(step, { key: `removed:${rule}`, title: `The rule ${rule} was removed with work waiting`, text });
}
