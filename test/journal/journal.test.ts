import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withJournal } from "../../src/journal/journal.js";
import { asOwner, firstLease, takeLease } from "../../src/journal/lease.js";
import { append, createRun, loadRun } from "../../src/journal/log.js";

const spec = {
  workflow: { kind: "loop", preset: null },
  goal: "Goal",
  dir: "/p",
  checkout: "/p",
  agent: { name: "command" },
  limits: { maxIterations: 1 },
};
const guidance = (text: string) => ({ type: "guidance.added", text });

async function inJournal(use) {
  const home = mkdtempSync(join(tmpdir(), "autoloop-journal-"));
  await withJournal({ home, env: {} }, use).finally(() => rmSync(home, { recursive: true }));
}

test("a live holder keeps its lease; a dead one loses it at once, and its writes are fenced out", () =>
  inJournal(async (journal) => {
    const { database } = journal;
    const stale = firstLease("dead", "gone");
    const view = await createRun(database, { type: "run.started", spec }, stale);
    await asOwner(journal, "dead", async (owner) => {
      const lease = await takeLease(journal, "dead", owner);
      expect(lease).toMatchObject({ epoch: 2, deadOwner: "gone" });
      await expect(takeLease(journal, "dead", "third")).rejects.toMatchObject({ code: "run_busy" });
      await expect(append(database, view, guidance("late"), stale)).rejects.toMatchObject({ code: "lease_lost" });
      await append(database, view, guidance("on time"), lease);
    });
    expect((await loadRun(database, "dead")).state.guidance).toEqual(["on time"]);
  }));

test("a writer takes in what others appended, and a snapshot equals a replay", () =>
  inJournal(async ({ database }) => {
    const first = await createRun(database, { type: "run.started", spec }, firstLease("r", "owner"));
    let other = first;
    for (let n = 0; n < 250; n++) other = await append(database, other, guidance(`note ${n}`));
    const caughtUp = await append(database, first, guidance("mine"));
    expect([caughtUp.seq, caughtUp.fresh.length]).toEqual([252, 251]);
    expect(await database.selectFrom("snapshots").select("seq").execute()).toEqual([{ seq: 200 }]);
    expect((await loadRun(database, "r")).state).toEqual(caughtUp.state);
    await database.updateTable("snapshots").set({ state_version: 0, state: "{}" }).execute();
    expect((await loadRun(database, "r")).state).toEqual(caughtUp.state);
  }));
