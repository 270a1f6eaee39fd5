/** What has been spent each day, and what a job may spend. */

import { dollars, plural } from "../core/format.js";
import { addUsage, meteredUsd, NO_USAGE, type Usage } from "../core/round.js";
import { DAY_MS } from "../core/time.js";
import { localTime, offsetMs } from "../host/zones.js";
import type { JobRow, SpendingSum } from "../journal/hub-tables.js";
import type { Database } from "../journal/schema.js";
import { alert } from "./notices.js";
import { allowance, isEmpty, jobCap, type Purse } from "./policy.js";
import { type HubAgent, isScript, type Rule } from "./rules/rules.js";
import type { Step } from "./threads.js";

/** Past this many, a job's share of the day would be too small to be of use. */
const MOST_SHARES = 4;

/** As `YYYY-MM-DD`. */
export const dayOf = (time: number, timezone: string) => localTime(timezone, time).slice(0, 10);

const midnightAfter = ({ now, rules }: Step) => now + DAY_MS - ((now + offsetMs(rules.timezone, now)) % DAY_MS);

export async function book({ database, rules, now }: Step, rule: string, sums: Partial<Record<SpendingSum, number>>) {
  const added = Object.entries(sums) as [SpendingSum, number][];
  await database
    .insertInto("spending")
    .values({ day: dayOf(now, rules.timezone), rule, ...sums })
    .onConflict((conflict) =>
      conflict
        .columns(["day", "rule"])
        .doUpdateSet((row) => Object.fromEntries(added.map(([sum, by]) => [sum, row(`spending.${sum}`, "+", by)]))),
    )
    .execute();
}

/** What counts towards a job's cap. The default cap is for metered work, which may follow a subscription's. */
export function spentBy(job: Pick<JobRow, "usage">, { budget }: Rule): number {
  const usage: Usage = job.usage ? JSON.parse(job.usage) : NO_USAGE;
  return budget.isDefault.jobUsd ? meteredUsd(usage) : (usage.costUsd ?? 0);
}

export const runOf = async (database: Database, { run_id }: JobRow) =>
  run_id
    ? database.selectFrom("runs").select(["cost_usd", "outcome", "wake_at"]).where("id", "=", run_id).executeTakeFirst()
    : undefined;

/** Books what a job's run spent before the hub died, so that the caps hold while the run goes on. */
export async function bookCutOff(step: Step, job: JobRow) {
  const run = await runOf(step.database, job);
  const usd = (run?.cost_usd ?? 0) - job.run_usd;
  // A run that has ended spends no more, and reports at once.
  if (run?.outcome !== null || usd <= 0) return {};
  const agent = step.database.selectFrom("agent_states").select("billing").where("agent", "=", job.agent);
  const isEstimate = (await agent.executeTakeFirst())?.billing === "estimate";
  await book(step, job.rule, { cost_usd: usd, metered_usd: isEstimate ? 0 : usd });
  return { prebooked_usd: job.prebooked_usd + usd, usage: withUsage(job, { ...NO_USAGE, costUsd: usd }) };
}

export const withUsage = ({ usage }: JobRow, more: Usage) =>
  JSON.stringify(usage ? addUsage(JSON.parse(usage), more) : more);

type Asking = {
  job: JobRow;
  rule: Rule;
  agent: HubAgent;
  isMetered: boolean;
  atWork: JobRow[];
  slots: { rule: number; hub: number };
};

/** Dollars to set aside for a job, null for no cap, or "wait". A cap that is reached raises its notice. */
export async function budgetFor(step: Step, asking: Asking): Promise<number | null | "wait"> {
  const { job, rule, agent, isMetered, atWork, slots } = asking;
  const day = dayOf(step.now, step.rules.timezone);
  const today = await step.database.selectFrom("spending").selectAll().where("day", "=", day).execute();
  const purses: Purse[] = [];
  for (const name of [rule.name, null]) {
    const { dayUsd, dayJobs } = name === null ? step.rules.budget : rule.budget;
    const isDefault = name === null ? step.rules.budget.isDefault : { dayUsd: false, dayJobs: false };
    const total = <Row extends { rule: string }>(rows: Row[], of: (row: Row) => number | null) =>
      rows.reduce((sum, row) => sum + (name === null || row.rule === name ? (of(row) ?? 0) : 0), 0);
    const cap = dayUsd === null || (isDefault.dayUsd && !isMetered) ? Infinity : dayUsd;
    const purse = {
      cap,
      spent: total(today, (row) => (isDefault.dayUsd ? row.metered_usd : row.cost_usd)),
      reserved: total(atWork, (other) => other.budget_usd),
      slots: Math.min(name === null ? slots.hub : slots.rule, MOST_SHARES),
    };
    const counts = job.claimed_at === null && !(isDefault.dayJobs && isScript(agent));
    const begun = total(today, (row) => row.jobs - (isDefault.dayJobs ? row.script_jobs : 0));
    const isFull = counts && dayJobs !== null && begun >= dayJobs;
    if (isFull || isEmpty(purse)) {
      const [limit, key] = isFull ? [plural(dayJobs, "round"), "jobsPerDay"] : [dollars(cap), "day"];
      const title = `${name ?? "The hub"} has reached its budget of ${limit} a day`;
      const text = `Its work waits until tomorrow, and nothing is lost. To go on now, raise budget.${key} in rules.json.`;
      await alert(step, {
        key: `budget:${day}:${limit}`,
        rule: name,
        title,
        text,
        due_at: midnightAfter(step),
        once: true,
      });
      return "wait";
    }
    if (cap < Infinity) purses.push(purse);
  }
  const wanted = (jobCap(rule, isMetered) ?? Infinity) - spentBy(job, rule);
  const usd = allowance(wanted, !rule.budget.isDefault.jobUsd && wanted < Infinity, purses);
  return usd === Infinity ? null : usd > 0 ? usd : "wait";
}
