/** Copying a journal's rows between a file and PostgreSQL. Both are of the current format. */
import { DatabaseSync, type SQLInputValue } from "node:sqlite";
import { sql } from "kysely";
import { badInput } from "../host/errors.js";
import { migrate } from "./migrations.js";
import type { Database } from "./schema.js";
import { openSqlite } from "./sqlite.js";
import { atOneMoment, atomically } from "./transaction.js";

const PAGE_SIZE = 500;

/** Hubs, workers and their errands belong to the server that they are connected to. */
const NOT_COPIED = ["format", "hubs", "workers", "errands"];
/** A new journal has its rows already, at zero. */
const SEEDED = "totals";

type Row = Record<string, SQLInputValue>;

const tablesIn = (file: DatabaseSync) =>
  file
    .prepare("select name from sqlite_schema where type = 'table' and name not like 'sqlite%'")
    .all()
    .map(({ name }) => String(name))
    .filter((name) => !NOT_COPIED.includes(name));

const columnsOf = (row: Row) => Object.keys(row).map((name) => `"${name}"`);

/** Throws unless the server's journal has nothing that `file` could collide with. */
export async function requireEmpty(server: Database, file: string, label: string): Promise<void> {
  using source = new DatabaseSync(file, { readOnly: true, timeout: 30_000 });
  for (const table of tablesIn(source).filter((name) => name !== SEEDED)) {
    if ((await sql`select 1 from ${sql.table(table)} limit 1`.execute(server)).rows.length === 0) continue;
    const message = `${label} is already in use: its table ${table} has rows. Nothing was copied.`;
    throw badInput("journal_not_empty", message, "Copy into a new database, before any run or hub uses it.");
  }
}

/** All or nothing. Resolves to the number of rows in each table. */
export function upload(file: string, server: Database, label: string): Promise<Record<string, number>> {
  return atomically(server, async (transaction) => {
    await requireEmpty(transaction, file, label);
    using source = new DatabaseSync(file, { readOnly: true, timeout: 30_000 });
    source.exec("begin");
    await transaction.deleteFrom(SEEDED).execute();
    const counts: Record<string, number> = {};
    for (const table of tablesIn(source)) {
      const rows = source.prepare(`select * from ${table}`).iterate() as Iterator<Row>;
      let count = 0;
      for (let page = pageOf(rows); page[0]; page = pageOf(rows)) {
        const values = sql.join(page.map((row) => sql`(${sql.join(Object.values(row))})`));
        await sql`insert into ${sql.raw(`${table} (${columnsOf(page[0])})`)} values ${values}`.execute(transaction);
        count += page.length;
        if (page.length < PAGE_SIZE) break;
      }
      counts[table] = count;
    }
    return counts;
  });
}

/** `take` would close the iterator. */
function pageOf(rows: Iterator<Row>): Row[] {
  const page: Row[] = [];
  for (let next = rows.next(); !next.done; next = rows.next()) if (page.push(next.value) === PAGE_SIZE) break;
  return page;
}

/** Into a new file, as of one moment, and holding up no writer. */
export async function download(server: Database, file: string): Promise<void> {
  const empty = openSqlite(file);
  await migrate(empty, file).finally(() => empty.destroy());
  await atOneMoment(server, async (snapshot) => {
    // Closing it undoes an attempt that was cut off.
    using target = new DatabaseSync(file);
    target.exec(`begin; delete from ${SEEDED}`);
    for (const table of tablesIn(target)) {
      await sql`declare rows_left no scroll cursor for select * from ${sql.table(table)}`.execute(snapshot);
      const nextPage = async () => (await sql.raw<Row>(`fetch ${PAGE_SIZE} from rows_left`).execute(snapshot)).rows;
      for (let page = await nextPage(); page[0]; page = await nextPage()) {
        const columns = columnsOf(page[0]);
        const insert = target.prepare(`insert into ${table} (${columns}) values (${columns.map(() => "?")})`);
        for (const row of page) insert.run(...Object.values(row));
      }
      await sql`close rows_left`.execute(snapshot);
    }
    target.exec("commit");
  });
}
