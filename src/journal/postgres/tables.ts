/** The migrations' statements, which are written for SQLite, as PostgreSQL needs them to behave the same. */

/** What only a shared journal has. It is made with format 3, the first that PostgreSQL holds. */
export const SERVER_TABLES = [
  "create schema if not exists autoloop",
  "create table revision (number bigint not null)",
  "insert into revision values (0)",
  "create table writers (writer text primary key, commits bigint not null, seen_at timestamptz not null)",
  "create table owners (owner text primary key, machine text not null, seen_at timestamptz not null)",
  `create table run_files (run_id text not null, name text not null, changed_at bigint not null,
    gzipped bytea not null, primary key (run_id, name))`,
];

export function translate(statement: string): string[] {
  if (!/^(create|alter) table/.test(statement)) return [statement];
  const typed = statement
    .replace(/(?<=[\w"] )text\b/g, 'text collate "C"')
    // SQLite's integers take any number that JavaScript has.
    .replace(/(?<=[\w"] )(integer|bigint)\b/g, "numeric");
  const [, table, column] = /^create table (\w+) \((\w+) integer primary key/.exec(statement) ?? [];
  if (!table) return [typed];
  // As SQLite numbers rows. A sequence would leave gaps, and people know jobs by their numbers.
  return [
    typed,
    `create function number_${table}() returns trigger language plpgsql as $$ begin
      new.${column} := coalesce((select max(${column}) from autoloop.${table}), 0) + 1; return new; end $$`,
    `create trigger numbered before insert on ${table} for each row when (new.${column} is null)
      execute function number_${table}()`,
  ];
}
