/** Start-up: commands against an empty Node. */
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { BIN, createLab, expectEqual, interleaved, type Row, ratio } from "./lab.ts";
import { BUSY_AGENT } from "./rounds.ts";

export const NODE = [process.execPath, "-e", "0"];

export function commands(): Row[] {
  using lab = createLab(100);
  lab.program("agent", BUSY_AGENT);
  const { runId } = lab.autoloop("run", "Keep going", "--agent", "agent");
  copyRun(join(lab.root, ".autoloop/journal.db"), runId, 4_999);
  expectEqual(lab.autoloop("status").totals.done, 100_000);
  const timed = [["--version"], ["status"], ["loops", "--all"], ["diff"], ["inspect", "prompt", "1"]];
  const [floor, ...times] = interleaved([NODE, ...timed.map((args) => [BIN, ...args])], { cwd: lab.dir, env: lab.env });

  const emitting = `import { interleaved } from ${JSON.stringify(join(import.meta.dirname, "lab.ts"))};
    console.log(JSON.stringify(interleaved([${JSON.stringify(NODE)}, ["autoloop", "emit", "continue", "more"]])))`;
  lab.program("agent", `"${process.execPath}" --input-type=module -e '${emitting}' > "$LAB/times"`);
  lab.autoloop("run", "Emit", "--agent", "agent", "--max-iterations", "1");
  const [emitFloor, emit] = JSON.parse(lab.read("times"));

  const targets = [1.3, 2, 3, 3, 3];
  return [
    ...timed.map((args, at) =>
      ratio(
        `\`${args.join(" ")}\`${at > 0 ? ", 100,000 rounds stored" : ""}`,
        times[at],
        floor,
        "`node -e 0`",
        targets[at],
      ),
    ),
    ratio("`emit` inside a round", emit, emitFloor, "`node -e 0`", 1.5),
  ];
}

/** Fills the journal with copies of one real run. */
export function copyRun(file: string, runId: string, copies: number): void {
  using database = new DatabaseSync(file);
  database.exec(`create temp table copies as
    with recursive counter(n) as (select 1 union all select n + 1 from counter where n < ${copies}) select n from counter`);
  for (const [table, key] of [
    ["runs", "id"],
    ["events", "run_id"],
    ["rounds", "run_id"],
  ]) {
    const columns = database.prepare(`select name from pragma_table_info('${table}')`).all();
    const values = columns.map(({ name }) =>
      name === key ? "'copy-' || n" : name === "created_at" || name === "ended_at" ? `${name} - n` : name,
    );
    database.exec(`insert into ${table} select ${values} from ${table}, copies where ${key} = '${runId}'`);
  }
  const times = (...names: string[]) => names.map((name) => `${name} = ${name} * ${copies + 1}`);
  database.exec(`update totals set ${times("value")}`);
  database.exec(`update tallies set ${times("runs", "priced", "iterations", "worked_ms", "cost_usd")}`);
}
