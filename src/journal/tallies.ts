/** What each preset, agent and model has cost, and what came of it. */
import { type Selectable, sql } from "kysely";
import type { RunEvent } from "../core/events.js";
import { oneLine } from "../core/format.js";
import { PLANNER } from "../core/graph-state.js";
import { usageSince } from "../core/round.js";
import { lineageOf, originOf } from "../core/spec.js";
import type { RunState } from "../core/state.js";
import type { AgentSum, Database, Tables } from "./schema.js";

/** Makes the row of `key` if there is none. */
function addTo<Table extends "tallies" | "agent_tallies">(
  database: Database,
  table: Table,
  key: Partial<Selectable<Tables[Table]>>,
  sums: Partial<Selectable<Tables[Table]>>,
) {
  const added = Object.entries(sums).map(([name, sum]) => [name, sql`${sql.ref(`${table}.${name}`)} + ${sum}`]);
  return database
    .$extendTables<Record<string, Record<string, unknown>>>()
    .insertInto(table as string)
    .values({ ...key, ...sums })
    .onConflict((conflict) => conflict.columns(Object.keys(key)).doUpdateSet(Object.fromEntries(added)))
    .execute();
}

/** Counts a run that has ended, or takes it out again: it may be resumed, and end another way. */
export async function tallyRun(
  database: Database,
  preset: string,
  { spec, ending, usage, iterations, workedMs }: RunState,
  sign: 1 | -1,
) {
  if (!ending || lineageOf(spec)) return;
  const key = { root: spec.checkout, preset, outcome: ending.outcome, stop_reason: ending.stopReason };
  const sums = {
    runs: sign,
    priced: usage.costUsd === null ? 0 : sign,
    iterations: sign * iterations,
    worked_ms: sign * workedMs,
    cost_usd: sign * (usage.costUsd ?? 0),
  };
  await addTo(database, "tallies", key, sums);
}

/** A review is counted for the agent whose work it judges, and a result for the one that worked on it last. */
export async function tallyAgents(database: Database, event: RunEvent, before: RunState, state: RunState) {
  const { spec, worker } = state;
  // Children count their own rounds, and a plain job has no result to verify.
  if (!worker || spec.job?.plain || !/^(round\.ended|run\.)/.test(event.type)) return;
  const isResult = spec.workflow.kind === "loop" && spec.part?.kind !== "branch" && spec.item?.key !== PLANNER;
  const count = ({ ending }: RunState, only?: string) =>
    isResult && ending && ending.outcome !== "waiting" && ending.outcome === (only ?? ending.outcome) ? 1 : 0;
  const { costUsd, estimatedUsd = 0 } = usageSince(before.usage, state.usage);
  const sums: Record<AgentSum, number> = {
    results: count(state) - count(before),
    verified: count(state, "verified") - count(before, "verified"),
    rounds: state.iterations - before.iterations,
    worked_ms: state.workedMs - before.workedMs,
    priced: (event.type === "round.ended" ? event.report.usage.costUsd !== null : costUsd) ? 1 : 0,
    cost_usd: costUsd ?? 0,
    estimated_usd: estimatedUsd,
  };
  const agent = oneLine(worker.name === "command" || worker.name === "argv" ? worker.label : worker.name, 200);
  // A worker's rounds count where the plan is.
  const root = lineageOf(spec) ? originOf(spec) : spec.checkout;
  await addTo(database, "agent_tallies", { root, agent, model: worker.model ?? "" }, sums);
}
