/** Workers on PostgreSQL: how throughput grows with them, how soon work reaches one, and what each costs the server. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { buildSync } from "esbuild";
import { type Cluster, POSTGRES, psql, startCluster } from "../test/support/postgres.ts";
import { BIN, createLab, expectEqual, type Lab, median, type Row, ratio } from "./lab.ts";

const AGENT_SECONDS = 8;
const ITEMS_EACH = 3;
const DISPATCHES = 41;

/** Resolves once it has printed `word`. */
async function started(program: string, args: string[], options: object, word: string): Promise<ChildProcess> {
  const child = spawn(program, args, { ...options, stdio: ["ignore", "pipe", "inherit"] });
  let said = "";
  await new Promise((resolve, reject) => {
    child.once("exit", () => reject(new Error(`${args[0]} ended early: ${said}`)));
    child.stdout.on("data", (chunk) => {
      said += chunk;
      if (said.includes(word)) resolve(null);
    });
  });
  return child;
}

/** A project, its remote, and workers that each have a home and a clone. */
async function createFleet(cluster: Cluster, workers: number, items: number, seconds: number) {
  const lab = createLab(100, { "PLAN.md": Array.from({ length: items }, (_, at) => `- [ ] item-${at}\n`).join("") });
  const url = cluster.createDatabase();
  Object.assign(lab.env, { AUTOLOOP_DATABASE_URL: url });
  lab.program("agent", `sleep ${seconds}; echo done > "$AUTOLOOP_ITEM.txt"; echo Done.`);
  lab.sh("git clone -q --bare . ../remote.git; git remote add origin $LAB/remote.git");
  const children: ChildProcess[] = [];
  for (let n = 0; n < workers; n++) {
    const HOME = join(lab.root, `w${n}`);
    mkdirSync(HOME);
    lab.sh(`git clone -q $LAB/remote.git ${HOME}/project`);
    const options = { cwd: join(HOME, "project"), env: { ...lab.env, HOME } };
    children.push(await started(BIN, ["worker", "--name", `w${n}`], options, "is ready"));
  }
  return {
    ...{ lab, url, children },
    async [Symbol.asyncDispose]() {
      await Promise.all(children.map((child) => child.kill() && once(child, "exit")));
      lab[Symbol.dispose]();
    },
  };
}

function runPlan(lab: Lab, items: number, parallel: number): number {
  const flags = ["--agent", "agent", "--parallel", `${parallel}`, "--review", "off", "--check", "test -e PLAN.md"];
  const { outcome, wallMs } = lab.autoloop("plan", "PLAN.md", ...flags);
  expectEqual(outcome, "verified");
  expectEqual(Number(lab.sh("git rev-list --count main")), items + 1);
  return wallMs;
}

async function itemsAMinute(cluster: Cluster, workers: number): Promise<number> {
  const items = workers * ITEMS_EACH;
  await using fleet = await createFleet(cluster, workers, items, AGENT_SECONDS);
  // Twice the workers, so that none waits while its last item lands.
  return (60_000 * items) / runPlan(fleet.lab, items, 2 * workers);
}

export async function fleetScale(): Promise<Row[]> {
  using cluster = startCluster();
  const [one, eight] = [await itemsAMinute(cluster, 1), await itemsAMinute(cluster, 8)];
  return [
    {
      work: `8 workers, on items whose agent sleeps ${AGENT_SECONDS} s`,
      ours: `${eight.toFixed(1)} items a minute`,
      against: `8 times one worker's ${one.toFixed(2)}`,
      ...{ value: eight / (8 * one), unit: "x", target: 0.85, higherIsBetter: true },
    },
  ];
}

/** The same settings, and a handler that only notes the time. */
const BARE_WORKER = `import { PgBoss } from "pg-boss";
const boss = new PgBoss({ connectionString: process.argv[2], schema: "bare", schedule: false, useListenNotify: true });
await boss.start();
await boss.createQueue("bare", { notify: true, heartbeatSeconds: 10 });
await boss.work("bare", { pollingIntervalSeconds: 0.5, notifyPollingIntervalSeconds: 1 }, async ([{ data }]) =>
  console.log(Date.now() - data.sentAt));
console.log("ready");`;

async function bareDispatch(url: string, lab: Lab): Promise<number[]> {
  const outfile = join(lab.root, "bare.mjs");
  const banner = { js: "var require=process.getBuiltinModule;" };
  const stdin = { contents: BARE_WORKER, resolveDir: import.meta.dirname };
  buildSync({ stdin, outfile, banner, bundle: true, platform: "node", format: "esm" });
  const worker = await started(process.execPath, [outfile, url], {}, "ready");
  const { PgBoss } = await import("pg-boss");
  const boss = await new PgBoss({ connectionString: url, schema: "bare", schedule: false, supervise: false }).start();
  const waits: number[] = [];
  for (let n = 0; n < DISPATCHES; n++) {
    await sleep(100);
    const [[said]] = await Promise.all([
      once(worker.stdout ?? worker, "data"),
      boss.send("bare", { sentAt: Date.now() }),
    ]);
    waits.push(Number(said));
  }
  await boss.stop({ graceful: false });
  worker.kill("SIGKILL");
  return waits;
}

/** An errand's row goes once its result has been read, so a trigger keeps its two times. */
const KEEP_WAITS = `create table waits (ms numeric); create table lock_time (microseconds numeric);
create function keep_wait() returns trigger language plpgsql as $$ begin
  insert into autoloop.waits values (old.taken_at - old.sent_at); return old; end $$;
create trigger kept after delete on errands for each row execute function keep_wait();`;

/** For five seconds, how long each commit keeps the journal's one write lock, in microseconds. */
const SAMPLE_LOCK = `do $$ declare
  began timestamptz; first bigint; held int := 0; looks int := 0;
begin
  perform pg_sleep(2);
  began := clock_timestamp(); select number into first from autoloop.revision;
  while clock_timestamp() < began + interval '5 s' loop
    looks := looks + 1;
    held := held + (select count(*) from pg_locks where locktype = 'advisory' and granted and classid = x'6175746f'::int);
    perform pg_sleep(0.002);
  end loop;
  insert into autoloop.lock_time select 5e6 * held / looks / (number - first) from autoloop.revision;
end $$`;

const cpuMs = (pid: number | string) => Number(readFileSync(`/proc/${pid}/schedstat`, "utf8").split(" ")[0]) / 1e6;

export async function fleetDispatch(): Promise<Row[]> {
  using cluster = startCluster();
  await using fleet = await createFleet(cluster, 1, DISPATCHES, 0);
  const { lab, url } = fleet;
  psql(url, KEEP_WAITS);
  const revision = () => Number(psql(url, "select number from revision"));
  const before = revision();
  const sampler = spawn(join(POSTGRES ?? "", "psql"), ["-Xq", url, "-c", SAMPLE_LOCK], { stdio: "inherit" });
  const wallMs = runPlan(lab, DISPATCHES, 1);
  await once(sampler, "exit");
  const writes = (revision() - before) / DISPATCHES;
  const waits = psql(url, "select ms from waits").split("\n").map(Number);
  expectEqual(waits.length, DISPATCHES);

  const others = "datname = current_database() and pid <> pg_backend_pid()";
  const backends = psql(url, `select pid from pg_stat_activity where ${others}`).split("\n");
  const serverMs = () => backends.reduce((sum, pid) => sum + cpuMs(pid), 0);
  const idleFrom = serverMs();
  await sleep(4_000);
  const idleMs = (serverMs() - idleFrom) / 4;

  const figure = (work: string, ours: string, value: number, unit: string) => ({
    work,
    ours,
    against: "",
    value,
    unit,
  });
  return [
    ratio(
      "From sending an item to a worker's having it",
      median(waits),
      median(await bareDispatch(url, lab)),
      "a bare pg-boss job",
      3,
    ),
    figure(
      "One instant item through a worker, checked and landed",
      `${writes.toFixed(0)} writes`,
      wallMs / DISPATCHES,
      " ms",
    ),
    figure("The write lock, held for one write", "on loopback", Number(psql(url, "select * from lock_time")), " µs"),
    figure(
      "The server's CPU time for an idle worker, a second",
      `${backends.length} connections`,
      1_000 * idleMs,
      " µs",
    ),
  ];
}
