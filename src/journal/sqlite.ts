import { closeSync, existsSync, openSync } from "node:fs";
import { DatabaseSync, type SQLInputValue } from "node:sqlite";
import { Kysely, SqliteDialect, type SqliteStatement } from "kysely";
import type { Database } from "./schema.js";

const BUSY_TIMEOUT_MS = 30_000;

export function openSqlite(file: string): Database {
  // SQLite gives its side files the permissions of this one.
  if (!existsSync(file)) closeSync(openSync(file, "a", 0o600));
  return connectSqlite(file);
}

/** `file` may be `:memory:`. */
export function connectSqlite(file: string): Database {
  const connection = new DatabaseSync(file, { timeout: BUSY_TIMEOUT_MS });
  connection.exec("pragma synchronous = full");
  const prepared = new Map<string, SqliteStatement>();
  const prepare = (text: string): SqliteStatement => {
    // A plain `begin` fails without waiting when two processes go on to write.
    const statement = connection.prepare(text === "begin" ? "begin immediate" : text);
    return {
      reader: statement.columns().length > 0,
      all: (values) => statement.all(...(values as SQLInputValue[])),
      iterate: (values) => statement.iterate(...(values as SQLInputValue[])),
      // A full disk rolls the transaction back by itself; a second rollback would hide that error with its own.
      run: (values) =>
        text === "rollback" && !connection.isTransaction
          ? { changes: 0, lastInsertRowid: 0 }
          : statement.run(...(values as SQLInputValue[])),
    };
  };
  const database = {
    close: () => connection.close(),
    prepare(text: string) {
      const statement = prepared.get(text) ?? prepare(text);
      prepared.set(text, statement);
      return statement;
    },
  };
  return new Kysely({ dialect: new SqliteDialect({ database }) });
}
