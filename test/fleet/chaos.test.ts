import { renameSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import { checklist, DO, when } from "../support/plans.js";
import { startCluster } from "../support/postgres.js";
import { flat, isRunning, until } from "../support/project.js";
import { fleetPlan, test } from "./fleet.js";

const TITLES = Array.from({ length: 60 }, (_, at) => `item-${at + 1}`);
const HANG = 'echo "$MACHINE $$ $AUTOLOOP_RUN_ID" > "$LAB/hung.$AUTOLOOP_ITEM"; exec sleep 600';
/** Done twice on top of itself, it would show. */
const ONCE = 'echo "$AUTOLOOP_ITEM" >> "$AUTOLOOP_ITEM.txt"; say Done.';

test("60 items land once each, while workers are killed and frozen and PostgreSQL crashes", {
  timeout: 400_000,
}, async ({ create }) => {
  const cluster = startCluster();
  // Items wait at two gates, so that each mishap finds the plan at work.
  const gate = (name: string, then: string) => `${when(`[ -e "$LAB/${name}" ]`)}; ${then}`;
  const items = {
    "item-5": [HANG, ONCE],
    "item-20": [gate("all-up", HANG), ONCE],
    ...Object.fromEntries(TITLES.slice(44).map((title) => [title, [gate("last-part", ONCE)]])),
  };
  const project = fleetPlan(create, checklist(...TITLES), {
    url: cluster.createDatabase(),
    files: {},
    items,
    work: ONCE,
  });
  const workers = await Promise.all(["w1", "w2", "w3"].map((name) => project.worker(name, "--capacity", "2")));
  const plan = project.launchPlan("--parallel", "4", "--review", "off", "--check", "test -e PLAN.md");
  const hungOn = async (item: string) => {
    const [name, pid, runId] = (await until(() => project.labFile(`hung.${item}`))).trim().split(" ");
    return { pid, runId, worker: workers.findLast((it) => it.name === name) };
  };
  const landed = async (count: number) => {
    for (let seen = 0; seen < count; seen = project.landed().length) await until(() => project.landed().length > seen);
  };

  const killed = await hungOn("item-5");
  killed.worker.child.kill("SIGKILL");
  const killedAt = Date.now();
  await until(() => !isRunning(killed.pid));
  await until(() => project.promptOf("item-5", 2));
  const restartedAt = project.sql(`select max(started_at) from rounds where run_id = '${killed.runId}'`);
  expect(Number(restartedAt) - killedAt).toBeLessThan(15_000);
  workers.push(await killed.worker.work("--capacity", "2"));

  project.write({ "../all-up": "" });
  const frozen = await hungOn("item-20");
  frozen.worker.child.kill("SIGSTOP");
  await until(() => project.promptOf("item-20", 2));
  frozen.worker.child.kill("SIGCONT");
  await until(() => !isRunning(frozen.pid));

  project.write({ "../last-part": "" });
  await landed(48);
  expect(project.landed().length).toBeLessThan(60);
  cluster.stop("immediate");
  await until(() => plan.seen.stderr.includes("cannot be reached"));
  cluster.start();

  const result = await flat(plan.done);
  expect(result, result.stderr).toMatchObject({ code: 0, outcome: "verified" });
  expect(project.landed().toSorted()).toEqual(TITLES.toSorted());
  expect(TITLES.map((title) => project.read(`${title}.txt`))).toEqual(TITLES.map((title) => `${title}\n`));
  expect(project.ticks()).toBe("x".repeat(60));
  expect(project.sql("select count(*), count(distinct run_id) from events where type = 'work.landed'")).toBe("60|60");
  expect(project.sql("select count(*) from errands")).toBe("0");
});

test("while the remote is away, work waits for it and is not done again", async ({ create }) => {
  const work = `${when('[ ! -e "$LAB/remote.git" ]')}; ${DO}`;
  const project = fleetPlan(create, checklist("a"), { files: {}, work });
  const worker = await project.worker("w1");
  const plan = project.launchPlan();
  await until(() => project.called().length > 0);
  renameSync(project.remote, `${project.remote}.away`);
  await until(() => worker.seen.stdout.includes("The work waits until it can"));
  await until(() => /On the worker w1: git cannot push/.test(plan.seen.stderr));
  renameSync(`${project.remote}.away`, project.remote);
  expect(await flat(plan.done)).toMatchObject({ code: 0, iterations: 1 });
  expect(project.landed()).toEqual(["a"]);
});

test("a round that the remote refuses is paid for, and does not block the next", async ({ create }) => {
  const items = { a: [`touch huge; echo '{"cost_usd": 2}' > "$AUTOLOOP_USAGE_FILE"; ${DO}`, DO] };
  const project = fleetPlan(create, checklist("a"), { files: {}, items });
  const hook = '#!/bin/sh\nread old new ref; ! git rev-list --objects $new | grep " huge$"\n';
  writeFileSync(`${project.remote}/hooks/pre-receive`, hook, { mode: 0o755 });
  const worker = await project.worker("w1");
  const plan = project.launchPlan("--review", "off");
  await until(() => plan.seen.stderr.includes("hook declined"));
  plan.child.kill("SIGINT");
  expect(await flat(plan.done)).toMatchObject({ stopReason: "interrupted", costUsd: 2 });
  expect(await project.resume()).toMatchObject({ code: 0, costUsd: 2 });
  expect(worker.seen.stdout).not.toContain("Unexpected");
});

test("what a worker spent on an item that was taken from it counts for the plan", async ({ create }) => {
  const spends = `echo '{"cost_usd": 2}' > "$AUTOLOOP_USAGE_FILE"`;
  const items = { a: [`${spends}; touch "$LAB/spent"; ${when('[ -e "$LAB/go" ]')}; ${DO}`, `${spends}; ${DO}`] };
  const project = fleetPlan(create, checklist("a"), { files: {}, items });
  await project.worker("w1");
  const plan = project.launchPlan("--review", "off");
  await until(() => project.labFile("spent") !== null);
  // As another worker would, had this one been frozen.
  project.sql("update runs set lease_epoch = lease_epoch + 1 where parent_id is not null");
  project.write({ "../go": "" });
  expect(await flat(plan.done)).toMatchObject({ code: 0, costUsd: 4 });
});
