/** From SQLite to PostgreSQL, and back as a backup. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { record } from "../../src/journal/facts.js";
import { withJournal } from "../../src/journal/journal.js";
import { atomically } from "../../src/journal/transaction.js";
import { when } from "../support/plans.js";
import { journalEnv, PASSWORD } from "../support/postgres.js";
import { FIX, flat, until } from "../support/project.js";
import { storedJournal } from "../support/stored.js";
import { onPostgres } from "./both.js";

function rowsIn(home: string) {
  using database = storedJournal(home);
  const tables = database.prepare("select name from sqlite_schema where type = 'table'").all();
  const rowsOf = (table) =>
    database
      .prepare(`select * from ${table}`)
      .all()
      .map((row) => JSON.stringify(row))
      .sort();
  return Object.fromEntries(tables.map(({ name }) => [name, rowsOf(name)]));
}

onPostgres("a journal goes to PostgreSQL whole and once, and comes back the same in a backup", async ({ create }) => {
  const asks = `${when('[ -e "$LAB/go" ]')}; autoloop ask 'Which port?' 80 8080; say Asked.`;
  const project = create({ database: "sqlite", builder: [asks, FIX] });
  const env = journalEnv("postgres");
  const shared = (...args: string[]) => flat(project.start([...args, "--json"], { env }).done);
  expect((await shared("journal", "copy")).error.code).toBe("no_journal");
  const run = project.launch("--review", "off");
  await until(() => project.calls() === 1);
  expect((await shared("journal", "copy")).error.code).toBe("run_busy");
  project.write({ "../go": "" });
  const { runId } = await flat(run.done);
  // Several pages, the last of them full.
  await withJournal(project, ({ database }) =>
    atomically(database, async (transaction) => {
      while ((await record(transaction, 1.5, { type: "rule.paused", rule: "a\0'?$1" })) < 1_000);
    }),
  );
  const before = rowsIn(project.home);

  expect((await project.json("journal", "copy")).error.code).toBe("no_database_url");
  const copied = await shared("journal", "copy");
  expect(copied).toMatchObject({ code: 0, runs: 1, jobs: 0 });
  expect(copied.stdout).not.toContain(PASSWORD);
  expect(await shared("journal", "copy")).toMatchObject({ code: 1, error: { code: "journal_not_empty" } });
  expect(rowsIn(project.home)).toEqual(before);
  const other = create({ env, git: "none", files: {} });
  expect((await other.cli("inspect", "output", runId, "1")).stdout).toContain("Asked.");

  const { dir } = await other.json("backup");
  expect(rowsIn(dir)).toEqual(before);
  expect((await shared("restore", dir, "--yes")).error.code).toBe("journal_is_shared");

  rmSync(join(project.home, "journal.db"));
  expect(await shared("answer", "1", "2")).toMatchObject({ outcome: "verified", iterations: 2 });
  expect(await project.json("restore", dir, "--yes")).toMatchObject({ files: ["journal.db"] });
  expect(rowsIn(project.home)).toEqual(before);
});
