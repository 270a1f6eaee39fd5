/** A journal on PostgreSQL, while the server, the network or another writer fails. */

import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { record } from "../../src/journal/facts.js";
import { asOwner, firstLease, isAlive, takeLease } from "../../src/journal/lease.js";
import { append, createRun, loadRun } from "../../src/journal/log.js";
import { lockPlaceOf, machineOf } from "../../src/journal/machine.js";
import { atomically } from "../../src/journal/transaction.js";
import { when } from "../support/plans.js";
import { freshDatabase, journalEnv, PASSWORD, psql, startCluster } from "../support/postgres.js";
import { FIX, flat, until } from "../support/project.js";
import { guidance, inJournal, onPostgres, STARTED } from "./both.js";

/** Stands before the database, and cuts the connection at the next commit: before the server hears it, or after. */
async function faultyNetwork(url: string) {
  const address = new URL(url);
  const port = Number(address.port);
  const server = createServer((client) => {
    const database = connect(port, "127.0.0.1");
    for (const socket of [client, database])
      socket.on("error", () => {}).on("close", () => [client, database].map((it) => it.destroy()));
    database.pipe(client);
    client.on("data", (chunk) => {
      const fault = chunk.includes("commit\0") && network.faults.shift();
      if (fault === "request") return void client.destroy();
      if (fault === "reply")
        database
          .unpipe(client)
          .on("data", () => client.destroy())
          .resume();
      database.write(chunk);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  address.port = String(server.address().port);
  const network = { url: address.href, faults: [] as string[], [Symbol.dispose]: () => void server.close() };
  return network;
}

onPostgres("a commit that is lost is made again, and one whose reply is lost is not", async () => {
  using network = await faultyNetwork(freshDatabase());
  await inJournal({ AUTOLOOP_DATABASE_URL: network.url }, async ({ database }) => {
    const note = (source = database) => record(source, 1, { type: "rules.loaded" });
    let tries = 0;
    const inTransaction = () => atomically(database, (transaction) => ++tries && note(transaction));
    const numbers = [];
    for (const write of [note, inTransaction]) {
      for (const faults of [["reply"], ["request"], ["request", "reply"]]) {
        network.faults = faults;
        numbers.push(await write());
        expect(faults).toEqual([]);
      }
    }
    expect([numbers, tries]).toEqual([[1, 2, 3, 4, 5, 6], 5]);
    expect(await database.selectFrom("facts").select("seq").execute()).toHaveLength(6);
  });
});

onPostgres("machines that write at once through crashes and restarts lose and double nothing", async () => {
  using cluster = startCluster();
  const env = { AUTOLOOP_DATABASE_URL: cluster.createDatabase() };
  const written = [0, 0, 0];
  let isOver = false;
  // They also make the tables at once.
  const machines = written.map((_, machine) =>
    inJournal(env, async ({ database }) => {
      const totals = database.updateTable("totals").where("name", "=", "cards");
      let view = await createRun(database, STARTED, firstLease(`run-${machine}`, "gone"));
      for (; !isOver; written[machine]++) {
        view = await append(database, view, guidance(String(written[machine])));
        await totals.set((row) => ({ value: row("value", "+", 1) })).execute();
        await atomically(database, async (transaction) => {
          const { value } = await transaction
            .selectFrom("totals")
            .selectAll()
            .where("name", "=", "cards")
            .executeTakeFirst();
          await transaction
            .updateTable("totals")
            .where("name", "=", "cards")
            .set({ value: value + 1 })
            .execute();
        });
      }
      return (await loadRun(database, view.runId)).seq - 1;
    }),
  );
  for (const mode of ["immediate", "fast", "immediate", null] as const) {
    const before = [...written];
    await Promise.race([...machines, until(() => written.every((count, at) => count > before[at] + 3))]);
    if (mode) cluster.restart(mode);
  }
  isOver = true;
  expect(await Promise.all(machines)).toEqual(written);
  const total = psql(env.AUTOLOOP_DATABASE_URL, "select value from totals where name = 'cards'");
  expect(Number(total)).toBe(2 * (written[0] + written[1] + written[2]));
});

onPostgres("a run waits out an outage, says so, and repeats no round", async ({ create }) => {
  using cluster = startCluster();
  const env = { AUTOLOOP_DATABASE_URL: cluster.createDatabase() };
  const project = create({ env, builder: [`${when('[ -e "$LAB/go" ]')}\n${FIX}`] });
  const run = project.launch("--review", "off");
  await until(() => project.calls() === 1);
  cluster.stop("immediate");
  project.write({ "../go": "" });
  await until(() => run.seen.stderr.includes("Waiting for it"));
  const refused = await flat(project.cli("status", "--json"));
  expect(refused).toMatchObject({ code: 2, error: { code: "database_unreachable" } });
  cluster.start();
  const ended = await flat(run.done);
  expect(ended).toMatchObject({ outcome: "verified", iterations: 1, stderr: expect.stringContaining("is back") });
  expect([project.calls(), (await project.json("inspect", "output", "1")).stdout]).toEqual([1, "Fixed.\n"]);
  expect(JSON.stringify([refused, ended])).not.toContain(PASSWORD);
  // Before its server goes.
  project.dispose();
  project.isDamaged = true;
});

onPostgres(
  "a writer that stalls in a transaction holds up the others only for a while, and then repeats its work",
  async () => {
    const env = journalEnv("postgres");
    await inJournal(env, (slow) =>
      inJournal(env, async (other) => {
        const note = (database, rule: string) => record(database, 1, { type: "rule.paused", rule });
        let passing: Promise<number> | undefined;
        await atomically(slow.database, async (transaction) => {
          await note(transaction, "slow");
          passing ??= note(other.database, "other");
          await passing;
        });
        expect(await other.database.selectFrom("facts").select(["seq", "rule"]).orderBy("seq").execute()).toEqual([
          { seq: 1, rule: "other" },
          { seq: 2, rule: "slow" },
        ]);
      }),
    );
  },
);

onPostgres(
  "another machine's owner lives while it beats; a frozen one loses its run, and is fenced out",
  async ({ create }) => {
    const project = create({ database: "postgres", builder: [`${when('[ -e "$LAB/go" ]')}\n${FIX}`] });
    const run = project.launch("--review", "off");
    await until(() => project.calls() === 1);
    await inJournal(project.env, (holder) =>
      asOwner(holder, null, (steady) =>
        inJournal(project.env, async (journal) => {
          const { id, lease_owner } = await journal.database.selectFrom("runs").selectAll().executeTakeFirstOrThrow();
          await expect(takeLease(journal, id, "rival")).rejects.toMatchObject({ code: "run_busy" });
          await sleep(1_000);
          run.child.kill("SIGSTOP");
          await until(async () => !(await isAlive(journal, lease_owner)));
          expect(await isAlive(journal, steady)).toBe(true);
          await takeLease(journal, id, "rival");
        }),
      ),
    );
    run.child.kill("SIGCONT");
    project.write({ "../go": "" });
    expect(await flat(run.done)).toMatchObject({ code: 2, error: { code: "lease_lost" } });
  },
);

onPostgres("an owner without its lock is dead at once on its own host, and not on a host with a copy of its home", () =>
  inJournal(journalEnv("postgres"), async (journal) => {
    await using _here = await journal.server.owners.join("here", lockPlaceOf(journal.home));
    await using _twin = await journal.server.owners.join("twin", `${machineOf(journal.home)} another-host`);
    expect([await isAlive(journal, "here"), await isAlive(journal, "twin")]).toEqual([false, true]);
  }),
);
