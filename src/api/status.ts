/** Lists and totals. They read projections only, so their cost does not grow with history. */
import type { Selectable } from "kysely";
import type { Outcome, StopReason } from "../core/events.js";
import { isSuccess } from "../core/state.js";
import { withJournal } from "../journal/journal.js";
import { isAlive } from "../journal/lease.js";
import type { Database, Tables } from "../journal/schema.js";
import { type PlaceOptions, placeOf } from "./options.js";
import { COMPLETE, type PeerStatus, peerStatus, topicOf } from "./peer-words.js";

export type RunListing = {
  runId: string;
  /** `sleeping` is a wait for a limit or a timer; `interrupted` is a run whose engine died. */
  status: Outcome | "running" | "sleeping" | "interrupted";
  stopReason: StopReason | null;
  goal: string;
  dir: string;
  agent: string;
  /** The role at work, during a round. */
  role: string | null;
  iterations: number;
  maxIterations: number;
  costUsd: number | null;
  wakeAt: string | null;
  createdAt: string;
  updatedAt: string;
};

/** A run under the keys of @mobrienv/autoloop, with `outcome`, `state` and a few more beside them. */
export type LoopListing = {
  run_id: string;
  status: PeerStatus;
  /** Null until it ends or parks. */
  outcome: Outcome | null;
  state: RunListing["status"];
  preset: string;
  objective: string;
  iteration: number;
  max_iterations: number;
  stop_reason: StopReason | null;
  latest_event: string;
  role: string | null;
  cost_usd: number | null;
  work_dir: string;
  isolation_mode: "worktree" | "run-scoped";
  wake_at: string | null;
  created_at: string;
  updated_at: string;
};

export type RunRow = Selectable<Tables["runs"]>;

export type Card = { id: number; runId: string; title: string; text: string; options: string[] };

export type Status = {
  /** The runs that have not ended, then the latest that have. */
  runs: RunListing[];
  cards: Card[];
  /** Rounds: at work, waiting for their time, and finished. */
  totals: { running: number; queued: number; done: number };
};

/** Sums of cents pick up noise in their last digits. */
export const tidyCost = (usd: number | null) => (usd === null ? null : Number(usd.toFixed(6)));

const RECENT = 5;
export const PAGE_SIZE = 50;

export function status(options: PlaceOptions = {}): Promise<Status> {
  return withJournal(placeOf(options).home, async (journal) => {
    const { database } = journal;
    const listed = (rows: RunRow[]) => rows.map((row) => listing(row, journal.home));
    const unfinished = listed(await unfinishedRuns(database));
    const recent = listed(await newestFirst(database).limit(RECENT).execute()).filter(
      ({ runId }) => !unfinished.some((run) => run.runId === runId),
    );
    const { value: done } = await database
      .selectFrom("totals")
      .select("value")
      .where("name", "=", "rounds_done")
      .executeTakeFirstOrThrow();
    const children = await database
      .selectFrom("runs")
      .selectAll()
      .where("outcome", "is", null)
      .where("parent_id", "is not", null)
      .execute();
    const all = [...unfinished, ...listed(children)];
    const running = all.filter(({ role }) => role !== null).length;
    const queued = all.filter(({ status }) => status === "sleeping").length;
    return { runs: [...unfinished, ...recent], cards: await openCards(database), totals: { running, queued, done } };
  });
}

/** The runs that have not ended or, with `all`, the latest runs. Newest first, and at most `limit`. */
export function loops(options: PlaceOptions & { all?: boolean; limit?: number } = {}): Promise<LoopListing[]> {
  const { all, limit = PAGE_SIZE } = options;
  return withJournal(placeOf(options).home, async ({ database, home }) => {
    const rows = await (all ? newestFirst(database).limit(limit).execute() : unfinishedRuns(database));
    return rows.slice(0, limit).map((row) => loopListing(row, home));
  });
}

const newestFirst = (database: Database) =>
  database.selectFrom("runs").selectAll().where("parent_id", "is", null).orderBy("created_at", "desc");

/** Moving, then parked, in every checkout. Asking for one checkout's would have SQLite walk all its history. */
export async function unfinishedRuns(database: Database): Promise<RunRow[]> {
  const moving = await newestFirst(database).where("outcome", "is", null).execute();
  return [...moving, ...(await newestFirst(database).where("outcome", "=", "waiting").execute())];
}

export function loopListing(row: RunRow, home: string): LoopListing {
  const run = listing(row, home);
  return {
    run_id: run.runId,
    status: peerStatus(run.status, run.stopReason),
    outcome: row.outcome,
    state: run.status,
    preset: row.preset,
    objective: run.goal,
    iteration: run.iterations,
    max_iterations: run.maxIterations,
    stop_reason: run.stopReason,
    latest_event: row.outcome && isSuccess({ outcome: row.outcome }) ? COMPLETE : topicOf(row.latest_event),
    role: run.role,
    cost_usd: run.costUsd,
    work_dir: run.dir,
    isolation_mode: row.branch ? "worktree" : "run-scoped",
    wake_at: run.wakeAt,
    created_at: run.createdAt,
    updated_at: run.updatedAt,
  };
}

function listing(row: RunRow, home: string): RunListing {
  const status =
    row.outcome ?? (isAlive(home, row.lease_owner) ? (row.wake_at ? "sleeping" : "running") : "interrupted");
  const iso = (time: number) => new Date(time).toISOString();
  return {
    runId: row.id,
    status,
    stopReason: status === "interrupted" ? "interrupted" : row.stop_reason,
    goal: row.goal,
    dir: row.dir,
    agent: row.agent,
    role: status === "running" ? row.active_role : null,
    iterations: row.iterations,
    maxIterations: row.max_iterations,
    costUsd: tidyCost(row.cost_usd),
    wakeAt: row.wake_at ? iso(row.wake_at) : null,
    createdAt: iso(row.created_at),
    updatedAt: iso(row.updated_at),
  };
}

/** With `runId`, that run's and its children's. */
export async function openCards(database: Database, runId?: string): Promise<Card[]> {
  const open = database.selectFrom("cards").selectAll().where("answer", "is", null).orderBy("id");
  const rows = await (runId
    ? open.where((row) => row.or([row("run_id", "=", runId), row("run_id", "like", `${runId}.%`)]))
    : open
  ).execute();
  return rows.map(({ id, run_id, title, text, options }) => ({
    id,
    runId: run_id,
    title,
    text,
    options: JSON.parse(options),
  }));
}
