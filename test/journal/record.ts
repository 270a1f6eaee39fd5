/** Makes the journal that test/fixtures/journals keeps of a release, with that release's own command. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { done, solo, spend } from "../presets/solo.js";
import { roundsDone, rulesOf, up } from "../support/hub.js";
import { checklist } from "../support/plans.js";
import { CHECKOUT, FIX, flat, receipt } from "../support/project.js";
import { storedJournal } from "../support/stored.js";

export const FIXTURES = join(CHECKOUT, "test/fixtures/journals");

/** With these, the project's first commit is the one that the journal names. */
export const DATES = { GIT_AUTHOR_DATE: "2027-01-01T00:00:00Z", GIT_COMMITTER_DATE: "2027-01-01T00:00:00Z" };

export async function recordRelease(create, program: string, version: string): Promise<void> {
  const card = receipt({ ask: [{ title: "Publish?", text: "It is ready.", options: ["Yes", "No"] }] });
  const asks = `${spend(0.25)}; autoloop ask 'Which port?' 80 8080; say Asked.`;
  const builder = [asks, `${spend(0.5)}\n${FIX}`, "echo done > one.txt; say Done."];
  const project = create({ database: "sqlite", env: DATES, builder, roles: { tidy: [done()] } });
  const { start } = project;
  project.start = (args, options) => start(args, { program, ...options });
  const outcomeOf = async (...args: string[]) => (await flat(project.start(args).done)).outcome;

  expect([(await project.run()).outcome, (await project.run()).outcome]).toEqual(["waiting", "verified"]);
  project.write({ ...solo("tidy"), "PLAN.md": checklist("one") });
  project.git("add", "--all");
  project.git("commit", "--quiet", "--message", "Plan");
  expect(await outcomeOf(...project.runArgs("presets/tidy.toml", "Tidy up"))).toBe("unverified");
  expect(await outcomeOf("plan", "--json", "--agent", project.agent)).toBe("verified");
  expect((await project.cli("memory", "add", "learning", "Ports are numbers.")).code).toBe(0);
  const agents = { agent: { name: "Agent", use: "command", command: ["printf", "%s\\n", "Ready.", card] } };
  const hub = await up(project, { rules: rulesOf(project, [{}], { agents }) });
  await project.cli("emit", "go");
  await roundsDone(project, 4);
  await hub.stop();

  using database = storedJournal(project.home);
  const lines = [
    `-- A journal as release ${version} wrote it: a parked question, a goal, a preset, a plan, and a hub job with a card.`,
    "-- {{LAB}} stands for the scratch folder. It is a record: never edit it.",
  ];
  for (const { type, name, sql } of database.prepare("select * from sqlite_schema where sql is not null").all()) {
    lines.push(`${sql};`);
    if (type !== "table") continue;
    const values = database
      .prepare(`select * from ${name}`)
      .columns()
      .map((column) => `quote("${column.name}")`);
    for (const { row } of database.prepare(`select ${values.join(" || ', ' || ")} as row from ${name}`).all())
      lines.push(`insert into ${name} values (${row});`);
  }
  writeFileSync(join(FIXTURES, `${version}.sql`), `${lines.join("\n").replaceAll(project.lab, "{{LAB}}")}\n`);
}
