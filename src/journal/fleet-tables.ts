/** The workers of a shared journal, and the work that has been handed to them. */
import type { Generated } from "kysely";

export type FleetTables = {
  /** A worker is there for as long as its `owner` is alive. One that leaves in good order deletes its row. */
  workers: {
    name: string;
    owner: string;
    machine: string;
    /** JSON lists. */
    agents: string;
    projects: string;
    capacity: number;
    draining: Generated<0 | 1>;
    started_at: number;
  };
  /** pg-boss delivers an errand. This is its record, until the sender has read its result. */
  errands: {
    /** That of its pg-boss job. */
    id: string;
    key: string;
    kind: string;
    /** The run that it is about, if that exists beforehand. */
    run_id: string | null;
    queue: string;
    /** This, `data` and `result` are JSON. */
    needs: string;
    data: string;
    result: string | null;
    /** Who has it, or had it last. Only the current `owner` may give its result. */
    worker: string | null;
    owner: string | null;
    /** How many workers have died of it or failed at it. */
    mishaps: Generated<number>;
    stop: Generated<0 | 1>;
    sent_at: number;
    taken_at: number | null;
  };
  /** The small files outside git that a run takes with it to another machine, as JSON. */
  luggage: { run_id: string; files: string };
};

/** Part of format 3. */
export const FLEET_TABLES = [
  `create table workers (name text primary key, owner text not null, machine text not null, agents text not null,
    projects text not null, capacity integer not null, draining integer not null default 0, started_at bigint not null)`,
  `create table errands (id text primary key, key text not null unique, kind text not null, run_id text,
    queue text not null, needs text not null, data text not null, result text, worker text, owner text,
    mishaps integer not null default 0, stop integer not null default 0, sent_at bigint not null, taken_at bigint)`,
  "create table luggage (run_id text primary key, files text not null)",
  "create index errands_by_owner on errands (owner)",
  "create index errands_by_queue on errands (queue)",
];
