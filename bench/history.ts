/** A long history in seconds: a little of everything is really played, and its rows are copied. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { copyRun } from "./commands.ts";
import { BIN, expectEqual, type Lab } from "./lab.ts";
import { RELAY_AGENT } from "./rounds.ts";

export const [PAST_RUNS, MANY_ROUNDS] = [10_000, 5_000];
export const HISTORY = "10,000 past runs and one of 5,000 rounds";

/** Enough for the run to have a snapshot, as a long one always does. */
const PLAYED_ROUNDS = 60;

const journalOf = (lab: Lab) => join(lab.root, ".autoloop/journal.db");

/** Adds copies of the rows that `where` picks. `changed` gives columns in SQL, in which `n` counts the copies from 1. */
function copyRows(
  database: DatabaseSync,
  table: string,
  where: string,
  copies: number,
  changed: Record<string, string>,
) {
  const columns = database.prepare(`select name from pragma_table_info('${table}')`).all();
  const values = columns.map(({ name }) => changed[String(name)] ?? `"${name}"`);
  database.exec(`with recursive copies(n) as (select 1 union all select n + 1 from copies where n < ${copies})
    insert into ${table} select ${values} from copies, ${table} where ${where}`);
}

/** The lab needs the files of RELAY. */
function play(lab: Lab, rounds: number): string {
  lab.program("agent", `echo '{"cost_usd":0.001}' > "$AUTOLOOP_USAGE_FILE"\n${RELAY_AGENT}`);
  const { runId, iterations } = lab.autoloop("run", "relay", "Keep going", "--agent", "agent", "-i", String(rounds));
  expectEqual(iterations, rounds);
  return runId;
}

/** They are half an hour apart, and none is news to a report. */
export function addPastRuns(lab: Lab, count: number): void {
  copyRun(journalOf(lab), play(lab, 3), count - 1);
  using database = new DatabaseSync(journalOf(lab));
  const earlier = ["created_at", "updated_at", "ended_at"].map((time) => `${time} = ${time} - substr(id, 6) * 1800000`);
  database.exec(`update runs set ${earlier} where id like 'copy-%'`);
  expectEqual(lab.autoloop("report").totals.runs, count);
}

/** Past PLAYED_ROUNDS, the second round is repeated, and all that follows it moves on. */
export function addRun(lab: Lab, rounds: number): string {
  const runId = play(lab, Math.min(rounds, PLAYED_ROUNDS));
  const more = rounds - PLAYED_ROUNDS;
  if (more <= 0) return runId;
  using database = new DatabaseSync(journalOf(lab));
  const own = `run_id = '${runId}'`;
  const { size } = database.prepare(`select count(*) as size from events where ${own} and call = 2`).get();
  const numbered = (json: string, by: string | number, ...keys: string[]) =>
    `json_replace(${json}, ${keys.map((key) => `'$.${key}', ${json} ->> '${key}' + ${by}`)})`;
  const moved = (by: string | number) => ({ call: `call + ${by}`, seq: `seq + ${by} * ${size}` });
  const tables = {
    events: (by: string | number) => ({ ...moved(by), data: numbered("data", by, "call", "iteration") }),
    rounds: (by: string | number) => ({ ...moved(by), iteration: `iteration + ${by}` }),
  };
  database.exec("begin");
  for (const [table, changed] of Object.entries(tables)) {
    const later = Object.entries(changed(more)).map((pair) => pair.join(" = "));
    database.exec(`update ${table} set ${later} where ${own} and call > 2`);
    copyRows(database, table, `${own} and call = 2`, more, changed("n"));
  }
  database.exec(`update snapshots set seq = seq + ${more} * ${size}, state = ${numbered("state", more, "calls", "iterations")} where ${own};
    update runs set seq = seq + ${more} * ${size}, calls = ${rounds}, iterations = ${rounds} where id = '${runId}'; commit`);
  for (const kind of ["prompt", "stdout"]) {
    const file = (call: number) => join(lab.root, ".autoloop/runs", runId, `${call}.${kind}`);
    copyFileSync(file(PLAYED_ROUNDS), file(rounds));
  }
  expectEqual(lab.autoloop("report", runId).runs[0].iterations, rounds);
  return runId;
}

/** That many events, each with its round, as many cards of which one is open, and a tenth as many memories. */
export async function addHubHistory(lab: Lab, count: number): Promise<void> {
  const agents = { echo: { name: "Echo", worker: "here", use: "command", command: ["echo", "Done."] } };
  const rules = [{ name: "work", when: { types: ["work"] }, to: "echo", cwd: lab.dir, prompt: "Work." }];
  writeFileSync(join(lab.root, ".autoloop/rules.json"), JSON.stringify({ agents, rules }));
  lab.autoloop("emit", "work", "--summary", "Something happened");
  const hub = spawn(BIN, ["up", "--port", "0"], { cwd: lab.dir, env: lab.env, stdio: "ignore" });
  const ended = once(hub, "exit");
  using database = new DatabaseSync(journalOf(lab), { timeout: 5_000 });
  while (hub.exitCode === null && !database.prepare("select 1 from jobs where state = 'done'").get()) await sleep(50);
  expectEqual(hub.kill(), true);
  await ended;
  lab.sh(`echo "The backup is done" | "${BIN}" tell backup`);
  lab.autoloop("resolve", "1", "Seen");
  lab.autoloop("memory", "add", "learning", "The checkout tests need TZ=UTC, or they fail after 23:00.");

  const [id, key] = ["id + n", "'copy-' || n"];
  const changes = {
    hub_events: { id, key },
    jobs: { id },
    job_events: { job: "job + n", event: "event + n" },
    cards: { id, key },
  };
  for (const [table, changed] of Object.entries(changes)) copyRows(database, table, "true", count - 1, changed);
  copyRows(database, "memories", "true", count / 10, { id: key, added: "added + n", revision: "revision + n" });
  database.exec(
    `update cards set state = 'open' where id = 1; update totals set value = ${count} where name = 'cards'`,
  );
}
