/** Lists and totals. They read projections only, so their cost does not grow with history. */

import type { Selectable } from "kysely";
import type { Outcome, StopReason } from "../../core/events.js";
import { tidyCost } from "../../core/format.js";
import { topRunOf } from "../../core/graph-state.js";
import { isSuccess } from "../../core/state.js";
import { iso } from "../../host/clock.js";
import { isHubRunning } from "../../hub/presence.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import { isAlive } from "../../journal/lease.js";
import type { Database, Tables } from "../../journal/schema.js";
import { type HoldListing, listHolds } from "../drive/holds.js";
import { type PlaceOptions, placeOf } from "../drive/options.js";
import { type Members, membersOf } from "../fleet/members.js";
import type { Round } from "../hub/rounds.js";
import { type HubState, hubState } from "../hub/state.js";
import { COMPLETE, type PeerStatus, peerStatus, topicOf } from "../peer/words.js";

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

/** The hub's state under the peer's keys, with the foreground runs beside it. `totals` counts the rounds of both. */
export type Status = HubState &
  Members & {
    /** The foreground runs that have not ended, then the latest that have. */
    loops: RunListing[];
    hub: { running: boolean };
    /** The agents that a run has found unable to work. */
    holds: HoldListing[];
  };

const RECENT = 5;
export const PAGE_SIZE = 50;

export function status(options: PlaceOptions = {}): Promise<Status> {
  return withJournal(placeOf(options), async (journal) => {
    const { database, home } = journal;
    const rounds = await foregroundRounds(database);
    const state = await hubState(journal);
    const runs = database.selectFrom("runs").selectAll();
    const children = await runs.where("outcome", "is", null).where("parent_id", "is not", null).execute();
    const unfinished = await unfinishedRuns(database);
    const latest = await topRuns(database).limit(PAGE_SIZE).execute();
    const ofJobs = await runsOfJobs(database, state.runs.length > 0 ? [...unfinished, ...children, ...latest] : []);
    const listed = (rows: RunRow[]) =>
      Promise.all(rows.flatMap((row) => (ofJobs.has(topRunOf(row.id)) ? [] : listing(journal, row))));
    const recent = (await listed(latest.filter(({ id }) => !unfinished.some((run) => run.id === id)))).slice(0, RECENT);
    const moving = await listed([...unfinished, ...children]);
    const members = await membersOf(journal);
    const hub = { running: isHubRunning(home) || members.hubs.length > 0 };
    // What a dead hub or worker had is not at work, and goes back in the queue.
    const isHeld = ({ worker }: Round) =>
      worker ? members.workers.some(({ name, state }) => name === worker && state !== "lost") : hub.running;
    const cutOff = state.active.filter((round) => round.state === "claimed" && !isHeld(round)).length;
    const totals = {
      ...state.totals,
      running: state.totals.running - cutOff + moving.filter(({ role }) => role !== null).length,
      queued: state.totals.queued + cutOff + moving.filter(({ status }) => status === "sleeping").length,
      done: state.totals.done + rounds,
    };
    const active = state.active.map((round) => (isHeld(round) ? round : { ...round, state: "queued" as const }));
    const holds = await listHolds(database);
    return { ...state, ...members, totals, active, hub, holds, loops: [...(await listed(unfinished)), ...recent] };
  });
}

async function foregroundRounds(database: Database): Promise<number> {
  const total = database.selectFrom("totals").select("value").where("name", "=", "rounds_done");
  return (await total.executeTakeFirstOrThrow()).value;
}

/** A plain job that is tried again lets go of its earlier run, so those go by their label. */
async function runsOfJobs(database: Database, rows: RunRow[]): Promise<Set<string | null>> {
  const plain = new Set(rows.filter((run) => run.preset === "job" && run.max_iterations === 1).map(({ id }) => id));
  const ids = [...new Set(rows.map(({ id }) => topRunOf(id)))].filter((id) => !plain.has(id));
  if (ids.length === 0) return plain;
  const jobs = await database.selectFrom("jobs").select("run_id").where("run_id", "in", ids).execute();
  return new Set([...plain, ...jobs.map(({ run_id }) => run_id)]);
}

/** The runs that have not ended or, with `all`, the latest runs. Newest first, and at most `limit`. */
export function loops(options: PlaceOptions & { all?: boolean; limit?: number } = {}): Promise<LoopListing[]> {
  const { all, limit = PAGE_SIZE } = options;
  return withJournal(placeOf(options), async (journal) => {
    const { database } = journal;
    const rows = await (all ? topRuns(database).limit(limit).execute() : unfinishedRuns(database));
    return loopListings(journal, rows.slice(0, limit));
  });
}

export const runRow = (database: Database, runId: string) =>
  database.selectFrom("runs").selectAll().where("id", "=", runId).executeTakeFirstOrThrow();

/** Newest first. */
export const topRuns = (database: Database) =>
  database.selectFrom("runs").selectAll().where("parent_id", "is", null).orderBy("created_at", "desc");

/** Moving, then parked, in every checkout. Asking for one checkout's would have SQLite walk all its history. */
export async function unfinishedRuns(database: Database): Promise<RunRow[]> {
  const moving = await topRuns(database).where("outcome", "is", null).execute();
  return [...moving, ...(await topRuns(database).where("outcome", "=", "waiting").execute())];
}

export const loopListings = (journal: Journal, rows: RunRow[]) =>
  Promise.all(rows.map((row) => loopListing(journal, row)));

export async function loopListing(journal: Journal, row: RunRow): Promise<LoopListing> {
  const run = await listing(journal, row);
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

async function listing(journal: Journal, row: RunRow): Promise<RunListing> {
  const status =
    row.outcome ?? ((await isAlive(journal, row.lease_owner)) ? (row.wake_at ? "sleeping" : "running") : "interrupted");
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
  const open = database
    .selectFrom("cards")
    .selectAll()
    .where("state", "=", "open")
    .where("origin", "=", "run")
    .orderBy("id");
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
