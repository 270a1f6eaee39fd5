/** Lists and totals. They read projections only, so their cost does not grow with history. */
import type { Selectable } from "kysely";
import type { Outcome, StopReason } from "../core/events.js";
import { type Journal, withJournal } from "../journal/journal.js";
import { isAlive } from "../journal/lease.js";
import type { Database, Tables } from "../journal/schema.js";
import { type PlaceOptions, placeOf } from "./options.js";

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

export type Card = { id: number; runId: string; title: string; text: string; options: string[] };

export type Status = {
  /** The runs that have not ended, then the latest that have. */
  runs: RunListing[];
  cards: Card[];
  /** Rounds: at work, waiting for their time, and finished. */
  totals: { running: number; queued: number; done: number };
};

const RECENT = 5;
const PAGE_SIZE = 50;

export function status(options: PlaceOptions = {}): Promise<Status> {
  return withJournal(placeOf(options).home, async (journal) => {
    const { database } = journal;
    const unfinished = await unfinishedRuns(journal);
    const recent = (await latestRuns(journal, RECENT)).filter(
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
    const all = [...unfinished, ...children.map((row) => listing(row, journal.home))];
    const running = all.filter(({ role }) => role !== null).length;
    const queued = all.filter(({ status }) => status === "sleeping").length;
    return { runs: [...unfinished, ...recent], cards: await openCards(database), totals: { running, queued, done } };
  });
}

/** The runs that have not ended or, with `all`, the latest `limit` runs. Newest first. */
export function loops(options: PlaceOptions & { all?: boolean; limit?: number } = {}): Promise<RunListing[]> {
  return withJournal(placeOf(options).home, async (journal) =>
    options.all
      ? latestRuns(journal, options.limit ?? PAGE_SIZE)
      : (await unfinishedRuns(journal)).slice(0, options.limit),
  );
}

const newestFirst = (database: Database) =>
  database.selectFrom("runs").selectAll().where("parent_id", "is", null).orderBy("created_at", "desc");

async function unfinishedRuns({ database, home }: Journal): Promise<RunListing[]> {
  const moving = await newestFirst(database).where("outcome", "is", null).execute();
  const parked = await newestFirst(database).where("outcome", "=", "waiting").execute();
  return [...moving, ...parked].map((row) => listing(row, home));
}

async function latestRuns({ database, home }: Journal, limit: number): Promise<RunListing[]> {
  return (await newestFirst(database).limit(limit).execute()).map((row) => listing(row, home));
}

function listing(row: Selectable<Tables["runs"]>, home: string): RunListing {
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
    costUsd: row.cost_usd,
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
