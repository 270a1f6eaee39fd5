import { expect } from "vitest";
import { advertise, enlist, listWorkers } from "../../src/fleet/roster.js";
import { record } from "../../src/journal/facts.js";
import { asOwner, firstLease, isAlive, takeLease } from "../../src/journal/lease.js";
import { append, createRun, loadRun } from "../../src/journal/log.js";
import { changeMark, revisionOf } from "../../src/journal/revision.js";
import { atomically } from "../../src/journal/transaction.js";
import { journalEnv } from "../support/postgres.js";
import { guidance, inBothJournals, inJournal, onPostgres, STARTED } from "./both.js";

inBothJournals(
  "a live holder keeps its lease; a dead one loses it at once, and its writes are fenced out",
  async (journal) => {
    const { database } = journal;
    const stale = firstLease("dead", "gone");
    const view = await createRun(database, STARTED, stale);
    await asOwner(journal, "dead", async (owner) => {
      const lease = await takeLease(journal, "dead", owner);
      expect(lease).toMatchObject({ epoch: 2, deadOwner: "gone" });
      await expect(takeLease(journal, "dead", "third")).rejects.toMatchObject({ code: "run_busy" });
      await expect(append(database, view, guidance("late"), stale)).rejects.toMatchObject({ code: "lease_lost" });
      await append(database, view, guidance("on time"), lease);
    });
    expect((await loadRun(database, "dead")).state.guidance).toEqual(["on time"]);
  },
);

inBothJournals("a writer takes in what others appended, and a snapshot equals a replay", async ({ database }) => {
  const first = await createRun(database, STARTED, firstLease("r", "owner"));
  let other = first;
  for (let n = 0; n < 250; n++) other = await append(database, other, guidance(`note ${n}`));
  const caughtUp = await append(database, first, guidance("mine"));
  expect([caughtUp.seq, caughtUp.fresh.length]).toEqual([252, 251]);
  expect(await database.selectFrom("snapshots").select("seq").execute()).toEqual([{ seq: 200 }]);
  expect((await loadRun(database, "r")).state).toEqual(caughtUp.state);
  await database.updateTable("snapshots").set({ state_version: 0, state: "{}" }).execute();
  expect((await loadRun(database, "r")).state).toEqual(caughtUp.state);
});

inBothJournals("an owner lives for as long as its work, and can be asked after in a transaction", async (journal) => {
  const owner = await asOwner(journal, null, async (owner) => {
    expect(await atomically(journal.database, () => isAlive(journal, owner))).toBe(true);
    return owner;
  });
  expect(await isAlive(journal, owner)).toBe(false);
});

inBothJournals("text sorts by its bytes, and any text or number comes back as it went in", async ({ database }) => {
  const names = ["B", "Z\0z", "_", "a", "a.1", "a/", "é", "\ufdd00", "😀"];
  const numbers = [0, -1, 1.5, 2 ** 31, Number.MAX_SAFE_INTEGER, Date.now(), Infinity, 1e21, null];
  const rows = names.map((agent, at) => ({ agent, held_until: numbers[at] }));
  await database.insertInto("agent_states").values(rows.toReversed()).execute();
  const all = database.selectFrom("agent_states");
  expect(await all.select(["agent", "held_until"]).orderBy("agent").execute()).toEqual(rows);
  expect(await all.select("held_until").where("agent", "=", "Z\0z").execute()).toEqual([{ held_until: -1 }]);
  expect(await all.select(({ fn }) => fn.countAll().as("count")).execute()).toEqual([{ count: 9 }]);
  expect(await database.selectFrom("jobs").select("id").where("id", "=", 1e20).execute()).toEqual([]);
  expect(await all.selectAll().where("agent", "in", []).execute()).toEqual([]);
  expect(await all.selectAll().where("agent", "not in", []).execute()).toHaveLength(9);
});

inBothJournals("work that fails leaves nothing, not even a gap in the numbers", async ({ database }) => {
  const note = (source = database) => record(source, 1, { type: "rules.loaded" });
  await note();
  const failing = atomically(database, (transaction) => note(transaction).then(() => Promise.reject(new Error("No."))));
  await expect(failing).rejects.toThrow("No.");
  await expect(database.insertInto("facts").values({ seq: 1, at: 1, type: "x", data: "" }).execute()).rejects.toThrow();
  expect(await Promise.all([note(), note(), note()])).toEqual([2, 3, 4]);
});

inBothJournals("the marks move with a write, and not with a read or a heartbeat", async (journal) => {
  const marks = async () => [await revisionOf(journal), await changeMark(journal)];
  const before = await marks();
  await asOwner(journal, null, () => atomically(journal.database, (it) => it.selectFrom("runs").selectAll().execute()));
  await journal.database.deleteFrom("timers").execute();
  expect(await marks()).toEqual(before);
  await record(journal.database, 1, { type: "rules.loaded" });
  expect((await marks()).map((mark, at) => mark === before[at])).toEqual([false, false]);
});

onPostgres("a worker whose name was taken comes back only once its namesake has gone", () =>
  inJournal(journalEnv("postgres"), (journal) =>
    asOwner(journal, null, async (woken) => {
      const abilities = { name: "mini", agents: [], projects: [] };
      const speakUp = () => advertise(journal, woken, abilities, 1, false);
      await asOwner(journal, null, async (namesake) => {
        await enlist(journal, namesake, abilities, 2);
        await expect(speakUp()).rejects.toThrow("has the name mini already");
      });
      await speakUp();
      expect(await listWorkers(journal)).toMatchObject([{ name: "mini", capacity: 1, state: "up" }]);
    }),
  ),
);
