/** Reading and appending one run's events. */
import type { Fact, RunEvent } from "../core/events.js";
import { fold } from "../core/fold.js";
import { type RunState, STATE_VERSION } from "../core/state.js";
import { brokenEnvironment } from "../host/errors.js";
import type { Lease } from "./lease.js";
import { project } from "./projections.js";
import type { Database, Tables } from "./schema.js";
import { atomically } from "./transaction.js";

const SNAPSHOT_EVERY = 100;
const PAGE_SIZE = 1_000;

/** A run as of event `seq`. `fresh` holds the events that led here from the view before. */
export type View = { runId: string; seq: number; state: RunState; fresh: RunEvent[] };

export async function loadRun(database: Database, runId: string): Promise<View> {
  const view = await loadRunIfAny(database, runId);
  if (view === null) throw new Error(`the journal is malformed: run ${runId} has no events`);
  return view;
}

export async function loadRunIfAny(database: Database, runId: string): Promise<View | null> {
  const snapshot = await database
    .selectFrom("snapshots")
    .select(["seq", "state"])
    .where("run_id", "=", runId)
    .where("state_version", "=", STATE_VERSION)
    .executeTakeFirst();
  let state = snapshot ? parse<RunState>(snapshot.state, runId) : null;
  let seq = snapshot?.seq ?? 0;
  for await (const event of readEvents(database, runId, seq)) {
    state = fold(state, event);
    seq = event.seq;
  }
  // An older release's snapshot was of no use, and a run that has ended would never write another.
  if (state && seq - (snapshot?.seq ?? 0) >= SNAPSHOT_EVERY)
    await saveSnapshot(database, runId, seq, state).catch(() => {});
  return state && { runId, seq, state, fresh: [] };
}

function saveSnapshot(database: Database, runId: string, seq: number, state: RunState) {
  const snapshot = { seq, state_version: STATE_VERSION, state: JSON.stringify(state) };
  return database
    .insertInto("snapshots")
    .values({ run_id: runId, ...snapshot })
    .onConflict((conflict) => conflict.column("run_id").doUpdateSet(snapshot))
    .execute();
}

export async function* readEvents(database: Database, runId: string, after = 0): AsyncGenerator<RunEvent> {
  for (let seq = after, more = true; more; ) {
    const rows = await database
      .selectFrom("events")
      .select(["seq", "at", "type", "data"])
      .where("run_id", "=", runId)
      .where("seq", ">", seq)
      .orderBy("seq")
      .limit(PAGE_SIZE)
      .execute();
    for (const row of rows) {
      if (row.seq !== ++seq) throw new Error(`the journal is malformed: run ${runId} lacks event ${seq}`);
      yield eventOf(runId, row);
    }
    more = rows.length === PAGE_SIZE;
  }
}

export const eventOf = (runId: string, { seq, at, type, data }: Omit<Tables["events"], "run_id" | "call">) =>
  ({ runId, seq, at, type, ...parse<object>(data, runId) }) as RunEvent;

function parse<T>(json: string, runId: string): T {
  try {
    return JSON.parse(json);
  } catch {
    throw new Error(`the journal is malformed: a record of run ${runId} is not JSON`);
  }
}

/** Takes in what other processes have appended. */
export async function catchUp(database: Database, view: View): Promise<View> {
  const fresh = await Array.fromAsync(readEvents(database, view.runId, view.seq));
  return { ...view, seq: view.seq + fresh.length, state: fresh.reduce(fold, view.state), fresh };
}

export const leaseLost = (runId: string) =>
  brokenEnvironment(
    "lease_lost",
    `Another process has taken over run ${runId}.`,
    "Run `autoloop status` to see where it stands.",
  );

/** Records a new run, already leased to its first driver. */
export function createRun(database: Database, fact: Fact & { type: "run.started" }, lease: Lease): Promise<View> {
  return atomically(database, (transaction) => write(transaction, null, lease.runId, fact, lease));
}

/**
 * Appends one fact, durably. A driver passes its lease, and is fenced out if it has lost it. Anyone else steers
 * with a function of the latest state, which may throw to refuse.
 */
export function append(
  database: Database,
  known: View,
  fact: Fact | ((state: RunState) => Fact),
  lease?: Lease,
): Promise<View> {
  return atomically(database, async (transaction) => {
    const head = await transaction
      .selectFrom("runs")
      .select(["seq", "lease_epoch"])
      .where("id", "=", known.runId)
      .executeTakeFirstOrThrow();
    if (lease && head.lease_epoch !== lease.epoch) throw leaseLost(known.runId);
    const view = head.seq === known.seq ? { ...known, fresh: [] } : await catchUp(transaction, known);
    return write(transaction, view, known.runId, typeof fact === "function" ? fact(view.state) : fact, lease);
  });
}

async function write(transaction: Database, view: View | null, runId: string, fact: Fact, lease?: Lease) {
  const { type, ...data } = fact;
  const event: RunEvent = { runId, seq: (view?.seq ?? 0) + 1, at: Date.now(), ...fact };
  const { seq, at } = event;
  const state = fold(view?.state ?? null, event);
  await transaction
    .insertInto("events")
    .values({ run_id: runId, seq, at, call: state.calls, type, data: JSON.stringify(data) })
    .execute();
  await project(transaction, event, view?.state ?? null, state, lease);
  if (seq % SNAPSHOT_EVERY === 0) await saveSnapshot(transaction, runId, seq, state);
  return { runId, seq, state, fresh: [...(view?.fresh ?? []), event] };
}
