import { hash } from "node:crypto";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect } from "vitest";
import { withJournal } from "../../src/journal/journal.js";
import { roundsDone, rulesOf, up, writeHome } from "../support/hub.js";
import { test, until } from "../support/project.js";

const PLAIN = { git: "none", files: {}, builder: ["say Done."] } as const;

test("a backup of a running hub is private and whole, and a restore can be undone", async ({ create }) => {
  const project = create(PLAIN);
  const done = async () => (await project.json("status")).totals.done;
  writeHome({ home: join(project.home, "plugins/mine") }, "source.ts", "export default () => [];");
  const hub = await up(project, { rules: rulesOf(project) });
  await project.cli("emit", "one");
  await roundsDone(project, 1);
  const { dir, files } = await project.json("backup", "../saved");
  expect(files).toEqual(expect.arrayContaining(["journal.db", "rules.json", "plugins/mine/source.ts"]));
  for (const name of ["", ...readdirSync(dir, { recursive: true })])
    expect(statSync(join(dir, String(name))).mode & 0o077).toBe(0);
  expect((await project.json("backup", dir)).error.code).toBe("folder_in_use");
  expect((await project.json("restore", dir, "--yes")).error.code).toBe("hub_running");
  await project.cli("emit", "two");
  await roundsDone(project, 2);
  // Killed, so that the second round is only in the journal's log.
  await hub.stop("SIGKILL");
  expect((await project.json("restore", dir)).error).toMatchObject({ code: "needs_yes" });
  await withJournal(project, async () =>
    expect((await project.json("restore", dir, "--yes")).error.code).toBe("journal_open"),
  );
  const { kept } = await project.json("restore", dir, "--yes");
  expect(await done()).toBe(1);
  await project.cli("restore", kept, "--yes");
  expect(await done()).toBe(2);

  const other = create(PLAIN);
  expect(await other.json("restore", dir)).toMatchObject({ kept: null });
  expect(existsSync(join(other.home, "plugins/mine/source.ts"))).toBe(true);
  expect((await other.json("status")).totals.done).toBe(1);
});

test("a damaged or newer backup changes nothing, and a sound one mends a damaged journal", async ({ create }) => {
  const project = create(PLAIN);
  expect((await project.json("backup")).error.code).toBe("nothing_to_back_up");
  writeHome(project, "rules.json", { rules: [] });
  await project.cli("status");
  const { dir } = await project.json("backup");
  const copy = join(project.dir, "copy");
  const [journal, manifest] = [join(copy, "journal.db"), join(copy, "backup.json")];
  const reseal = (more = {}) => {
    const listed = JSON.parse(readFileSync(manifest, "utf8"));
    listed.files["journal.db"] = hash("sha256", readFileSync(journal));
    writeFileSync(manifest, JSON.stringify({ ...listed, ...more }));
  };
  const upgrade = () => {
    const database = new DatabaseSync(journal);
    database.exec("update format set version = 99");
    database.close();
  };
  writeHome(project, "journal.db", "this is no database, though it is long enough to be taken for one");
  expect((await project.json("backup", "../failed")).error.code).toBe("journal_damaged");
  for (const [steps, words] of [
    [[() => rmSync(manifest)], /unfinished/],
    [[() => rmSync(journal)], /journal\.db is missing/],
    [[() => writeFileSync(join(copy, "rules.json"), "{")], /rules\.json has changed/],
    [[() => writeFileSync(journal, readFileSync(journal).fill(7, 8_192, 16_384)), reseal], /integrity/],
    [[() => reseal({ files: { "plugins/../../x": "0" } })], /no place in a backup/],
    [[upgrade, reseal], /newer autoloop/],
    [[() => reseal({ layout: 2 })], /newer autoloop/],
  ] as [(() => void)[], RegExp][]) {
    cpSync(dir, copy, { recursive: true });
    for (const step of steps) step();
    expect(await project.cli("restore", copy, "--yes")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(words),
    });
  }
  const { kept } = await project.json("restore", dir, "--yes");
  expect(readFileSync(join(kept, "journal.db"), "utf8")).toMatch(/^this is no database/);
  expect((await project.cli("status")).code).toBe(0);
});

test("a live run refuses a restore, and so does a round to its agent", async ({ create }) => {
  const wait = 'autoloop backup "$LAB/taken" 2> "$LAB/said.part"; mv "$LAB/said.part" "$LAB/said"; sleep 60';
  const project = create({ ...PLAIN, builder: [wait] });
  project.launch();
  expect(await until(() => project.labFile("said"))).toMatch(/An agent cannot use/);
  const { dir } = await project.json("backup");
  expect((await project.json("restore", dir, "--yes")).error.code).toBe("run_busy");
});
