/** Workers that go in the middle of a hub's job, and jobs that cannot be sent. */
import { renameSync } from "node:fs";
import { basename, join } from "node:path";
import { expect } from "vitest";
import { Sender } from "../../src/fleet/sender.js";
import { withJournal } from "../../src/journal/journal.js";
import { ASK, block, prints, replies } from "../hub/jobs-support.js";
import { freshDatabase, psql } from "../support/postgres.js";
import { FIX, isRunning, SOUND, until, write } from "../support/project.js";
import { test } from "./fleet.js";
import { DONE, fleetOf, WAITS } from "./hub-support.js";

const usage = { input_tokens: 0, output_tokens: 20_000 };
const SPENDS = `${prints(JSON.stringify({ type: "assistant", message: { id: "m", model: "claude-opus-5-6", content: [], usage } }))}\n`;

test.for(["SIGKILL", "SIGSTOP"] as const)(
  "after %s of its worker a job is done by another, and what both spent is booked",
  async (signal, { create }) => {
    const fleet = fleetOf(create);
    const lost = fleet.machine({ builder: [SPENDS + WAITS + replies(`Late.\n${block({ ask: [ASK] })}`)] });
    const [hub, other] = [fleet.machine(), fleet.machine({ builder: [replies("Done.", { total_cost_usd: 1 })] })];
    const [, worker] = await Promise.all([hub.hub(), lost.worker("lost")]);
    await hub.send();
    const [agent] = await Promise.all([lost.atWork(), other.worker("other")]);
    const { cost_usd: spent } = await fleet.when(() => fleet.rows("select cost_usd from runs where cost_usd > 0")[0]);
    worker.child.kill(signal);
    expect(await fleet.ended(1)).toMatchObject([{ state: "done", summary: "Done.", worker: "other", attempts: 2 }]);
    expect(other.prompt(1)).toContain("An earlier attempt did not finish");
    expect((await hub.cli("status")).stdout).toMatch(/\nlost +lost /);
    expect((await hub.cli("doctor")).stdout).toContain("Lost: lost.");
    if (signal === "SIGKILL") {
      psql(
        fleet.url,
        "update owners set seen_at = seen_at - interval '25 hours' where seen_at < now() - interval '8 s'",
      );
      expect((await hub.json("status")).workers).toMatchObject([{ name: "other", agents: ["claude"] }]);
    }
    worker.child.kill("SIGCONT");
    await until(() => !isRunning(agent));
    if (signal === "SIGSTOP") await until(() => /had been taken back/.test(worker.seen.stdout + worker.seen.stderr));
    const status = await hub.json("status");
    expect(status).toMatchObject({ cards: [], totals: { done: 1, running: 0 } });
    expect(status.spending.today.cost).toBeCloseTo(spent + 1);
    expect(fleet.rows("select id from runs where outcome is null")).toEqual([]);
  },
);

test("what an agent spends while its worker is frozen is booked when that wakes", async ({ create }) => {
  const fleet = fleetOf(create);
  const lost = fleet.machine({ builder: [`${WAITS}${replies("Late.", { total_cost_usd: 2 })}\ntouch "$LAB/spent"`] });
  const [hub, other] = [fleet.machine(), fleet.machine({ builder: [replies("Done.", { total_cost_usd: 1 })] })];
  const [, worker] = await Promise.all([hub.hub(), lost.worker("lost")]);
  await hub.send();
  await Promise.all([lost.atWork(), other.worker("other")]);
  worker.child.kill("SIGSTOP");
  lost.release();
  await until(() => lost.labFile("spent") !== null);
  await fleet.ended(1);
  worker.child.kill("SIGCONT");
  await until(() => /had been taken back/.test(worker.seen.stdout + worker.seen.stderr));
  expect((await hub.json("status")).spending.today.cost).toBeCloseTo(3);
});

test("a job that waits for the remote has a card, until the remote is back", async ({ create }) => {
  const fleet = fleetOf(create);
  const [hub, w] = [fleet.machine(), fleet.machine({ builder: [WAITS + FIX] })];
  const remote = join(hub.lab, "remote.git");
  await Promise.all([hub.hub([{ check: "node --test", review: "off", worktree: true }]), w.worker("w")]);
  await hub.send();
  await w.atWork();
  renameSync(remote, `${remote}.away`);
  w.release();
  const card = await until(async () => (await hub.json("status")).cards[0]);
  expect(card.title).toMatch(/waits for the git remote, on w$/);
  renameSync(`${remote}.away`, remote);
  expect(await fleet.ended(1)).toMatchObject([{ outcome: "verified", attempts: 1 }]);
  expect(JSON.stringify((await hub.json("status")).cards)).not.toContain("waits for the git remote");
  expect(w.calls()).toBe(1);
});

test("a worker that comes straight back goes on with its job's run", async ({ create }) => {
  const fleet = fleetOf(create);
  const [hub, w] = [fleet.machine(), fleet.machine({ builder: [WAITS, DONE] })];
  const [, worker] = await Promise.all([hub.hub([{ worker: "w" }]), w.worker("w")]);
  await hub.send();
  await w.atWork();
  worker.child.kill("SIGKILL");
  await worker.done;
  await w.worker("w");
  expect(await fleet.ended(1)).toMatchObject([{ state: "done", attempts: 2, crashes: 1 }]);
  expect([w.calls(), fleet.rows("select 1 from runs").length]).toEqual([2, 1]);
});

test("a draining worker finishes its job, and gets no other", async ({ create }) => {
  const fleet = fleetOf(create);
  const [hub, w] = [fleet.machine(), fleet.machine({ builder: [WAITS + DONE] })];
  const [, worker] = await Promise.all([hub.hub([{ parallel: 2 }]), w.worker("w", "--capacity", "2")]);
  await hub.send("go", "--subject", "a");
  await w.atWork();
  worker.child.kill("SIGTERM");
  await fleet.when(() => fleet.rows("select 1 from workers where draining = 1").length);
  await hub.send("go", "--subject", "b");
  expect(await fleet.ended(1)).toMatchObject([{ state: "claimed" }, { state: "done", worker: null }]);
  w.release();
  expect((await worker.done).code).toBe(0);
  expect(fleet.jobs()[0]).toMatchObject({ state: "done", worker: "w", attempts: 1 });
});

test("a rule's goal goes on from its last checkpoint on another worker", async ({ create }) => {
  const fleet = fleetOf(create);
  const half = `${write("notes.txt", "Half done.")}autoloop emit continue "The sum is left."; say Begun.`;
  const [hub, lost, other] = [
    fleet.machine(),
    fleet.machine({ builder: [half, WAITS] }),
    fleet.machine({ builder: [FIX] }),
  ];
  const [, worker] = await Promise.all([
    hub.hub([{ check: "node --test", review: "off", worktree: true }]),
    lost.worker("lost"),
  ]);
  await hub.send();
  await Promise.all([lost.atWork(), other.worker("other")]);
  worker.child.kill("SIGKILL");
  const [job] = await fleet.ended(1);
  expect(job).toMatchObject({ state: "done", outcome: "verified", worker: "other" });
  expect(other.git("show", `${job.branch}:notes.txt`)).toBe("Half done.");
  expect(other.git("show", `${job.branch}:add.js`)).toBe(SOUND["add.js"].trim());
  expect(fleet.rows("select 1 from runs")).toHaveLength(1);
});

test("a rule's goal that asked goes on where it is, or elsewhere once that worker is gone", async ({ create }) => {
  const fleet = fleetOf(create);
  const asks = (n: number) => `${write(`${n}.txt`, "Kept.")}autoloop ask "Question ${n}?" yes no; say Asked.`;
  const [hub, asker, other] = [
    fleet.machine(),
    fleet.machine({ builder: [asks(1), asks(2)] }),
    fleet.machine({ builder: [FIX] }),
  ];
  const [, worker] = await Promise.all([
    hub.hub([{ check: "node --test", review: "off", worktree: true }]),
    asker.worker("asker"),
  ]);
  await hub.send();
  await fleet.ended(1);
  await other.worker("other", "--capacity", "8");
  await hub.cli("answer", "1", "1");
  expect((await fleet.ended(2))[1]).toMatchObject({ outcome: "waiting", worker: "asker" });
  expect(asker.labFile("builder.2.args")).toContain("--resume s-1");
  worker.child.kill("SIGTERM");
  await worker.done;
  await hub.cli("answer", "2", "2");
  const [, , job] = await fleet.ended(3);
  expect(job).toMatchObject({ outcome: "verified", worker: "other" });
  expect(other.labFile("builder.1.args")).not.toContain("--resume");
  expect(other.prompt(1)).toContain("Question 2?");
  expect(other.git("show", `${job.branch}:2.txt`)).toBe("Kept.");
});

test("a sender that could not connect, or make a queue, tries again for the next errand", async ({ create }) => {
  const url = freshDatabase();
  await withJournal({ home: create().home, env: { AUTOLOOP_DATABASE_URL: url } }, async (journal) => {
    await using sender = new Sender(journal);
    const send = (worker: string) =>
      sender.run(
        { key: worker, kind: "job", needs: { project: null, agents: [], worker }, data: null },
        { signal: AbortSignal.abort() },
      );
    const admit = (may: boolean) =>
      psql(new URL("postgres", url).href, `alter database ${basename(url)} allow_connections ${may}`);
    admit(false);
    await expect(send("a")).rejects.toThrow(/not currently accepting connections/);
    admit(true);
    expect(await send("a")).toBeNull();

    psql(url, "alter table pgboss.queue add constraint refuse check (false) not valid");
    await expect(send("b")).rejects.toThrow(/refuse/);
    psql(url, "alter table pgboss.queue drop constraint refuse");
    expect(await send("b")).toBeNull();
  });
});
