/** The hub's jobs as people and scripts see them, under the peer's names: a "round", numbered by `run`. */

import type { Outcome } from "../../core/events.js";
import { tidyCost } from "../../core/format.js";
import type { Usage } from "../../core/round.js";
import { iso, isoOrNull } from "../../host/clock.js";
import { badInput } from "../../host/errors.js";
import type { JobRow, JobState } from "../../journal/hub-tables.js";
import type { Database } from "../../journal/schema.js";

/** Null is "not reported", which is not zero. `cost` is in dollars. */
export type RoundUsage = { input: number | null; output: number | null; cached: number | null; cost: number | null };

export type Round = {
  run: number;
  rule: string;
  lane: string;
  agent: string;
  /** In a fleet, the worker that its latest attempt went to. */
  worker: string | null;
  source: string | null;
  state: JobState;
  attempts: number;
  /** How many it has. */
  events: number;
  /** The engine's run, and its word on it. */
  runId: string | null;
  outcome: Outcome | null;
  summary: string | null;
  error: string | null;
  branch: string | null;
  session: string | null;
  usage: RoundUsage | null;
  /** While queued: when it may start or, if that is null, the card whose approval it waits for. */
  dueAt: string | null;
  approvalCard: number | null;
  createdAt: string;
  claimedAt: string | null;
  finishedAt: string | null;
};

/** Newest first. `nextBefore` asks for the page after. */
export type RoundPage = { runs: Round[]; hasMore: boolean; nextBefore: number | null };

function usageOf({ inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, costUsd }: Usage): RoundUsage {
  const hasTokens = inputTokens + outputTokens + cacheReadTokens + cacheWriteTokens > 0;
  const tokens = (count: number) => (hasTokens ? count : null);
  const [input, output, cached] = [
    tokens(inputTokens),
    tokens(outputTokens),
    tokens(cacheReadTokens + cacheWriteTokens),
  ];
  return { input, output, cached, cost: tidyCost(costUsd) };
}

const COLUMNS = [
  ...(["id", "rule", "lane", "agent", "source", "state", "attempts", "event_count", "run_id", "outcome"] as const),
  ...(["summary", "error", "branch", "session_id", "usage", "due_at", "approval_card"] as const),
  ...(["created_at", "claimed_at", "finished_at", "worker"] as const),
];

export const roundOf = (job: Pick<JobRow, (typeof COLUMNS)[number]>): Round => ({
  run: job.id,
  rule: job.rule,
  lane: job.lane,
  agent: job.agent,
  worker: job.worker,
  source: job.source,
  state: job.state,
  attempts: job.attempts,
  events: job.event_count,
  runId: job.run_id,
  outcome: job.outcome,
  summary: job.summary,
  error: job.error,
  branch: job.branch,
  session: job.session_id,
  usage: job.usage ? usageOf(JSON.parse(job.usage)) : null,
  dueAt: isoOrNull(job.due_at),
  approvalCard: job.approval_card,
  createdAt: iso(job.created_at),
  claimedAt: isoOrNull(job.claimed_at),
  finishedAt: isoOrNull(job.finished_at),
});

export async function jobNumbered(database: Database, number: number): Promise<JobRow> {
  const job = await database.selectFrom("jobs").selectAll().where("id", "=", number).executeTakeFirst();
  if (job) return job;
  throw badInput("unknown_job", `The hub has no round ${number}.`, "`autoloop status` and `autoloop runs` list them.");
}

/** A job that has ended never changes, so a hub that is polled reads only what is new since its last page. */
const lastEnded = new WeakMap<Database, Round[]>();

export async function roundPage(
  database: Database,
  { limit, before, rule, finished }: { limit: number; before?: number; rule?: string; finished?: boolean },
): Promise<RoundPage> {
  let jobs = database.selectFrom("jobs").orderBy("id", "desc");
  if (before !== undefined) jobs = jobs.where("id", "<", before);
  if (rule !== undefined) jobs = jobs.where("rule", "=", rule);
  // Not by state: its index would have every finished job sorted.
  if (finished) jobs = jobs.where("finished_at", "is not", null);
  const ids = await jobs
    .select("id")
    .limit(limit + 1)
    .execute();
  const rounds = new Map(lastEnded.get(database)?.map((round) => [round.run, round]));
  const page = ids.slice(0, limit).map(({ id }) => id);
  const unread = page.filter((id) => !rounds.has(id));
  if (unread.length > 0) {
    const span = jobs.where("id", "<=", unread[0] as number).where("id", ">=", unread.at(-1) as number);
    for (const job of await span.select(COLUMNS).execute()) rounds.set(job.id, roundOf(job));
  }
  const runs = page.flatMap((id) => rounds.get(id) ?? []);
  lastEnded.set(
    database,
    runs.filter(({ finishedAt }) => finishedAt),
  );
  const hasMore = ids.length > limit;
  return { runs, hasMore, nextBefore: hasMore ? (runs.at(-1)?.run ?? null) : null };
}
