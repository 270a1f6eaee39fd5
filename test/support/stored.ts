/** A journal's rows as they are stored, read without the product's code. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { psql } from "./postgres.js";

const DUMP = `begin isolation level repeatable read;
  select format('select jsonb_build_array(%L, %L::jsonb, (select jsonb_agg(t) from %I t))',
    table_name, jsonb_agg(column_name order by ordinal_position), table_name)
  from information_schema.columns where table_schema = 'autoloop' and table_name <> 'run_files' group by table_name \\gexec`;

/** One view of it, though a process may still be writing. That of a journal on PostgreSQL is a copy in memory. */
export function storedJournal(home: string, url?: string): DatabaseSync {
  const file = join(home, "journal.db");
  const database = new DatabaseSync(url || !existsSync(file) ? ":memory:" : file, { timeout: 30_000 });
  database.exec("begin");
  for (const line of url ? psql(url, DUMP).split("\n").filter(Boolean) : []) {
    const [table, columns, rows] = JSON.parse(line);
    database.exec(`create table ${table} (${columns.map((name) => `"${name}"`)})`);
    const insert = database.prepare(`insert into ${table} values (${columns.map(() => "?")})`);
    for (const row of rows ?? []) insert.run(...columns.map((name) => row[name]));
  }
  return database;
}
