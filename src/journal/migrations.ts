import { sql } from "kysely";
import { brokenEnvironment } from "../host/errors.js";
import { DELIVERY_TABLES } from "./deliveries.js";
import { FLEET_TABLES } from "./fleet-tables.js";
import { HUB_TABLES, SHARED_HUB_TABLES } from "./hub-tables.js";
import { KEY_TABLES } from "./keys.js";
import { MEMORY_TABLES } from "./memories.js";
import type { Database } from "./schema.js";
import type { Server } from "./server.js";
import { atomically } from "./transaction.js";

/** Entry N takes the format from version N to N + 1. A released entry never changes. */
const MIGRATIONS: string[][] = [
  [
    "create table format (version integer not null)",
    "insert into format values (0)",
    `create table events (run_id text not null, seq integer not null, at bigint not null, call integer not null,
      type text not null, data text not null, primary key (run_id, seq))`,
    `create table snapshots (run_id text primary key, seq integer not null, state_version integer not null,
      state text not null)`,
    `create table runs (id text primary key, parent_id text, goal text not null, dir text not null, root text not null,
      preset text not null, branch text, landed integer not null, ended_at bigint, calls integer not null, pid integer,
      agent text not null, outcome text, stop_reason text, iterations integer not null, max_iterations integer not null,
      cost_usd double precision, active_role text, wake_at bigint, seq integer not null, latest_event text not null,
      created_at bigint not null, updated_at bigint not null, lease_owner text, lease_epoch integer not null)`,
    "create index runs_by_age on runs (created_at) where parent_id is null",
    "create index runs_by_root on runs (root, created_at) where parent_id is null",
    "create index runs_by_parent on runs (parent_id) where parent_id is not null",
    "create index runs_by_outcome on runs (outcome, created_at)",
    "create index runs_by_branch on runs (branch) where branch is not null",
    "create index runs_by_wake on runs (wake_at) where wake_at is not null",
    "create index runs_by_end on runs (root, outcome, ended_at) where parent_id is null",
    `create table rounds (run_id text not null, call integer not null, iteration integer not null, role text not null,
      purpose text not null, tree_before text, tree_after text, started_at bigint not null, seq integer, ended text,
      duration_ms double precision, topic text, input_tokens bigint not null default 0,
      output_tokens bigint not null default 0, cache_read_tokens bigint not null default 0,
      cache_write_tokens bigint not null default 0, cost_usd double precision, primary key (run_id, call))`,
    `create table tallies (root text not null, preset text not null, outcome text not null, stop_reason text not null,
      runs integer not null, priced integer not null, iterations bigint not null, worked_ms double precision not null,
      cost_usd double precision not null, primary key (root, preset, outcome, stop_reason))`,
    ...HUB_TABLES,
    ...MEMORY_TABLES,
    ...DELIVERY_TABLES,
    ...KEY_TABLES,
    "create table totals (name text primary key, value bigint not null)",
    "insert into totals values ('rounds_done', 0), ('cards', 0), ('pruned_facts', 0)",
  ],
  [
    "alter table rounds add column agent text",
    "alter table rounds add column model text",
    `create table holds (account text not null, cause text not null, name text not null, agent text not null,
      held_until bigint not null, message text not null, run_id text not null, primary key (account, cause))`,
    `create table agent_tallies (root text not null, agent text not null, model text not null,
      results integer not null default 0, verified integer not null default 0, rounds bigint not null default 0,
      worked_ms double precision not null default 0, priced integer not null default 0,
      cost_usd double precision not null default 0, estimated_usd double precision not null default 0,
      primary key (root, agent, model))`,
    `insert into agent_tallies (root, agent, model, results)
      select root, '', '', sum(runs) from tallies where preset <> 'job' and outcome <> 'waiting' group by root`,
  ],
  [...FLEET_TABLES, ...SHARED_HUB_TABLES],
];

export const FORMAT_VERSION = MIGRATIONS.length;

/** `name` is for messages. */
export async function migrate(database: Database, name: string, server?: Server): Promise<void> {
  if ((await versionOf(database, name, server)) === FORMAT_VERSION) return;
  if (!server) await sql`pragma journal_mode = wal`.execute(database);
  await atomically(database, async (transaction) => {
    // Another process may have got here first.
    const version = await versionOf(transaction, name, server);
    const pending = MIGRATIONS.slice(version).flat();
    for (const statement of server ? await server.statements(pending, version === 0) : pending)
      await sql.raw(statement).execute(transaction);
    await transaction.updateTable("format").set({ version: FORMAT_VERSION }).execute();
  });
}

async function versionOf(database: Database, name: string, server?: Server): Promise<number> {
  const hasFormat = server?.hasFormat ?? "select 1 from sqlite_schema where name = 'format'";
  if ((await sql.raw(hasFormat).execute(database)).rows.length === 0) return 0;
  const { version } = await database.selectFrom("format").select("version").executeTakeFirstOrThrow();
  if (version <= FORMAT_VERSION) return version;
  throw brokenEnvironment(
    "journal_too_new",
    `${name} was written by a newer autoloop (format ${version}; this one reads up to ${FORMAT_VERSION}).`,
    `Upgrade autoloop, or point ${server ? "AUTOLOOP_DATABASE_URL at another database" : "AUTOLOOP_HOME at another folder"}.`,
  );
}
