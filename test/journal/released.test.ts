/**
 * What a release has written must open whole, for ever. To keep the journal of a new one:
 *
 *     RECORD_VERSION=1.2.3 npx vitest run test/journal/released -t record
 *
 * RECORD_WITH names a command other than this checkout's.
 */
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect } from "vitest";
import { withJournal } from "../../src/journal/journal.js";
import { loadRun } from "../../src/journal/log.js";
import { spend } from "../presets/solo.js";
import { BIN, FIX, test } from "../support/project.js";
import { storedJournal } from "../support/stored.js";
import { onBoth } from "./both.js";
import { DATES, FIXTURES, recordRelease } from "./record.js";

const { RECORD_VERSION, RECORD_WITH = BIN } = process.env;
if (RECORD_VERSION) test("record", ({ create }) => recordRelease(create, RECORD_WITH, RECORD_VERSION));

/** Each table's rows, sorted. */
function rowsOf(tables: string[], home: string, url?: string) {
  using database = storedJournal(home, url);
  return tables.map((table) => {
    const order = database
      .prepare(`select * from ${table}`)
      .columns()
      .map((_, at) => at + 1);
    return database
      .prepare(`select * from ${table} order by ${order}`)
      .all()
      .map((row) => ({ ...row }));
  });
}

for (const version of readdirSync(FIXTURES).map((name) => name.replace(".sql", ""))) {
  onBoth(`a journal of ${version} opens with nothing lost, and its parked run goes on`, async ({ create, name }) => {
    const project = create({ env: DATES, builder: [`${spend(1)}\n${FIX}`] });
    const dump = readFileSync(join(FIXTURES, `${version}.sql`), "utf8");
    mkdirSync(project.home, { mode: 0o700 });
    {
      using database = new DatabaseSync(join(project.home, "journal.db"));
      database.exec(`pragma journal_mode = wal; begin; ${dump.replaceAll("{{LAB}}", project.lab)} commit;`);
    }
    const tables = [...new Set(dump.match(/(?<=^insert into )\w+/gm))].filter((name) => name !== "format");
    const before = rowsOf(tables, project.home);
    if (name === "postgres") expect(await project.json("journal", "copy")).toMatchObject({ runs: 6, jobs: 1 });

    const status = await project.json("status");
    expect(rowsOf(tables, project.home, project.env.AUTOLOOP_DATABASE_URL)).toMatchObject(before);
    expect(status).toMatchObject({ holds: [], runs: [{ state: "done" }] });
    expect(status.cards.map(({ title }) => title).sort()).toEqual(["Publish?", "Which port?"]);
    await withJournal(project, async ({ database }) => {
      const runs = await database.selectFrom("runs").selectAll().execute();
      expect(runs.map(({ preset }) => preset).sort()).toEqual(["goal", "goal", "item", "job", "plan", "tidy"]);
      for (const { id, seq, outcome, iterations, cost_usd: costUsd } of runs)
        expect(await loadRun(database, id)).toMatchObject({
          seq,
          state: { ending: { outcome }, iterations, usage: { costUsd } },
        });
    });
    // The first release did not count by agent.
    const isFirst = version === "0.1.0";
    if (isFirst) {
      expect(await project.json("stats")).toMatchObject({ agents: [], runsBeforeAgents: 3 });
      expect((await project.cli("stats")).stdout).toContain("Not counted by agent: 3 runs");
    }

    expect(await project.json("answer", "1", "2")).toMatchObject({ outcome: "verified", iterations: 2, costUsd: 1.25 });
    expect(project.prompt(1)).toContain("Answer: 8080");
    expect((await project.json("stats")).agents).toMatchObject([
      isFirst
        ? { results: 1, verified: 1, rounds: 1, costUsd: 1 }
        : { results: 4, verified: 3, rounds: 5, costUsd: 1.75 },
    ]);
  });
}
