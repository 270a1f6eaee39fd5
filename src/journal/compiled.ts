import assert from "node:assert";
import type { Compilable, CompiledQuery } from "kysely";
import type { Database } from "./schema.js";

/**
 * For a query that is run all the time: building one costs more than running it. `build` is called once for each
 * database and number of values. It gets stand-ins, and must use each once, in order, and bind nothing else.
 */
export function compiledOnce<Values extends unknown[], Row>(
  build: (database: Database, values: Values) => Compilable<Row>,
): (database: Database, values: Values) => Promise<Row[]> {
  const known = new WeakMap<object, Map<number, CompiledQuery<Row>>>();
  return async (database, values) => {
    // A transaction has the adapter of its database.
    const { adapter } = database.getExecutor();
    const sizes = known.get(adapter) ?? new Map<number, CompiledQuery<Row>>();
    let compiled = sizes.get(values.length);
    if (!compiled) {
      const standIns = values.map((_, index) => index) as Values;
      compiled = build(database, standIns).compile();
      assert(String(compiled.parameters) === String(standIns), `Values are out of order in: ${compiled.sql}`);
      known.set(adapter, sizes.set(values.length, compiled));
    }
    const { sql, query, queryId } = compiled;
    return (await database.executeQuery<Row>({ sql, query, queryId, parameters: values })).rows;
  };
}

/** The same for a query that binds each field of a row, in order. Every row must have the same fields. */
export function compiledForRow<Given extends object, Row>(build: (database: Database, row: Given) => Compilable<Row>) {
  let names: string[];
  const run = compiledOnce((database, values: unknown[]) =>
    build(database, Object.fromEntries(names.map((name, at) => [name, values[at]])) as Given),
  );
  return (database: Database, row: Given) => {
    names ??= Object.keys(row);
    return run(
      database,
      names.map((name) => row[name as keyof Given]),
    );
  };
}
