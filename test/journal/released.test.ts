/** What a release has written must open whole, for ever. */
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect } from "vitest";
import { withJournal } from "../../src/journal/journal.js";
import { loadRun } from "../../src/journal/log.js";
import { spend } from "../presets/solo.js";
import { CHECKOUT, FIX, test } from "../support/project.js";

/** With these, the project's first commit is the one that the journal names. */
const DATES = { GIT_AUTHOR_DATE: "2027-01-01T00:00:00Z", GIT_COMMITTER_DATE: "2027-01-01T00:00:00Z" };

const rowsOf = (file: string, tables: string[]) => {
  using database = new DatabaseSync(file);
  return tables.map((table) => database.prepare(`select * from ${table}`).all());
};

test("a journal of 0.1.0 migrates with nothing lost, and its parked run goes on", async ({ create }) => {
  const project = create({ env: DATES, builder: [`${spend(1)}\n${FIX}`] });
  const file = join(project.home, "journal.db");
  const dump = readFileSync(join(CHECKOUT, "test/fixtures/journals/0.1.0.sql"), "utf8");
  mkdirSync(project.home, { mode: 0o700 });
  {
    using database = new DatabaseSync(file);
    database.exec(`pragma journal_mode = wal; begin; ${dump.replaceAll("{{LAB}}", project.lab)} commit;`);
  }
  const tables = [...new Set(dump.match(/(?<=^insert into )\w+/gm))].filter((name) => name !== "format");
  const before = rowsOf(file, tables);

  const status = await project.json("status");
  expect(rowsOf(file, tables)).toMatchObject(before.map((rows) => rows.map((row) => ({ ...row }))));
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
  expect(await project.json("stats")).toMatchObject({ agents: [], runsBeforeAgents: 3 });
  expect((await project.cli("stats")).stdout).toContain("Not counted by agent: 3 runs");

  expect(await project.json("answer", "1", "2")).toMatchObject({ outcome: "verified", iterations: 2, costUsd: 1.25 });
  expect(project.prompt(1)).toContain("Answer: 8080");
  expect((await project.json("stats")).agents).toMatchObject([{ results: 1, verified: 1, rounds: 1, costUsd: 1 }]);
});
