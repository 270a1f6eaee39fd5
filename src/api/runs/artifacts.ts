/** What `inspect` shows of a run. Lists of rounds take in those of its steps, items and branches. */

import { statSync } from "node:fs";
import { join } from "node:path";
import type { Measurement } from "../../core/events.js";
import { tidyCost } from "../../core/format.js";
import { fieldsOf } from "../../core/payload.js";
import { emits } from "../../core/rounds.js";
import { presetOf } from "../../core/spec.js";
import { COORDINATION } from "../../core/topics.js";
import { orElse, readOrEmpty } from "../../host/files.js";
import { callFile } from "../../host/home.js";
import { eventOf, loadRun } from "../../journal/log.js";
import { fetchFiles } from "../../journal/run-files.js";
import type { Database } from "../../journal/schema.js";
import { listNotes } from "../../workspace/notes.js";
import { callsOf } from "./history.js";
import { childrenOf, detailOf } from "./loop.js";
import { chainSummary } from "./preset-summary.js";
import { inFamily, pageOf, type RunChoice, withRun } from "./scope.js";
import { endColumns, latestLines } from "./timeline.js";

const ROUNDS_PAGE_SIZE = 100;

export type PageChoice = RunChoice & { limit?: number };

const roundsOf = (database: Database, runId: string) => database.selectFrom("rounds").where(inFamily("run_id", runId));

const latestRounds = (database: Database, runId: string, limit: number) =>
  roundsOf(database, runId)
    .selectAll()
    .orderBy("started_at", "desc")
    .orderBy("call", "desc")
    .limit(limit + 1);

/** Empty for a call that has not ended. */
async function resultOf(database: Database, { run_id, seq }: { run_id: string; seq: number | null }) {
  const row = await database
    .selectFrom("events")
    .selectAll()
    .where("run_id", "=", run_id)
    .where("seq", "=", seq)
    .executeTakeFirst();
  const event = row && eventOf(run_id, row);
  const hasEnded = event?.type === "round.ended";
  return {
    message: hasEnded ? event.report.message : "",
    topics: hasEnded ? emits(event.signals).map(({ topic }) => topic) : [],
  };
}

/** One row a working call. */
export const metrics = ({ limit = ROUNDS_PAGE_SIZE, ...choice }: PageChoice = {}) =>
  withRun(choice, async ({ database }, runId) => {
    const rounds = await latestRounds(database, runId, limit).where("purpose", "=", "work").execute();
    const rows = rounds.map(({ iteration, role, topic, ended, duration_ms, run_id }) => {
      return {
        iteration,
        role,
        event: topic,
        ...endColumns(ended, duration_ms),
        outcome: ended ?? "unfinished",
        run_id,
      };
    });
    return pageOf(rows, limit);
  });

/** Each working call's closing message. */
export const scratchpad = ({ limit = ROUNDS_PAGE_SIZE, ...choice }: PageChoice = {}) =>
  withRun(choice, async ({ database }, runId) => {
    const rounds = latestRounds(database, runId, limit).where("purpose", "=", "work").where("seq", "is not", null);
    const rows = (await rounds.execute()).map(async (round) => {
      const { run_id, iteration, role } = round;
      return { run_id, iteration, role, output: (await resultOf(database, round)).message };
    });
    return pageOf(await Promise.all(rows), limit);
  });

const SPENT = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd"] as const;

function spentOf(row: Record<(typeof SPENT)[number], number | null>) {
  const tokens = {
    inputTokens: row.input_tokens ?? 0,
    outputTokens: row.output_tokens ?? 0,
    cacheReadTokens: row.cache_read_tokens ?? 0,
    cacheWriteTokens: row.cache_write_tokens ?? 0,
  };
  return { ...tokens, totalTokens: Object.values(tokens).reduce((a, b) => a + b), costUsd: tidyCost(row.cost_usd) };
}

/** One row a call, reviews included. `totals` is of every call, on the page or not. */
export const usage = ({ limit = ROUNDS_PAGE_SIZE, ...choice }: PageChoice = {}) =>
  withRun(choice, async ({ database }, runId) => {
    const rows = (await latestRounds(database, runId, limit).execute()).map((round) => {
      return { iteration: round.iteration, role: round.role, ...spentOf(round), runId: round.run_id };
    });
    const totals = await roundsOf(database, runId)
      .select(({ fn }) => SPENT.map((name) => fn.sum<number | null>(name).as(name)))
      .executeTakeFirstOrThrow();
    return { runId, ...pageOf(rows, limit), totals: spentOf(totals) };
  });

/** The readings of a preset's metric. */
export const progress = ({ limit = ROUNDS_PAGE_SIZE, ...choice }: PageChoice = {}) =>
  withRun(choice, async ({ database }, runId) => {
    const { spec, flow } = (await loadRun(database, runId)).state;
    const readings = await database
      .selectFrom("events")
      .selectAll()
      .where("run_id", "=", runId)
      .where("type", "=", "metric.measured")
      .orderBy("seq", "desc")
      .limit(limit + 1)
      .execute();
    const rows = readings.map((row): Measurement => {
      const { iteration, value, kept, note } = eventOf(runId, row) as Measurement;
      return { iteration, value, kept, note };
    });
    const { rows: series, isCut } = pageOf(rows, limit);
    return { run_id: runId, name: presetOf(spec)?.metric?.name ?? null, best: flow.best?.value ?? null, series, isCut };
  });

/** Issues and slices as the latest word on each left them, and what was archived. */
export const coordination = (choice: RunChoice = {}) =>
  withRun(choice, async ({ database }, runId) => {
    const family = await database
      .selectFrom("runs")
      .select("id")
      .where(inFamily("id", runId))
      .orderBy("created_at", "desc")
      .execute();
    const filter = { topics: COORDINATION, limit: Number.POSITIVE_INFINITY };
    const { rows } = await latestLines(
      database,
      family.map(({ id }) => id),
      filter,
    );
    const said = rows.map(({ run, seq, topic, payload = "" }) => {
      const [kind = "", status = ""] = topic.split(".");
      const fields: Record<string, string> = pairsOf(payload);
      return { kind, key: `${run} ${fields.id ?? `${seq} ${payload}`}`, fields: { ...fields, status } };
    });
    const merged = (wanted: string): Record<string, string>[] =>
      [
        ...Map.groupBy(
          said.filter(({ kind }) => kind === wanted),
          ({ key }) => key,
        ).values(),
      ].map((history) => Object.fromEntries(history.flatMap(({ fields }) => Object.entries(fields))));
    const slices = merged("slice");
    const commits = slices.flatMap(({ id = "", commit_hash }) => (commit_hash ? { slice: id, commit_hash } : []));
    return { run_id: runId, issues: merged("issue"), slices, commits, archives: merged("context") };
  });

/** Unlike a gate's evidence, these values are prose: one without quotes runs on to the next key or semicolon. */
function pairsOf(payload: string): Record<string, string> {
  const quoted = payload.startsWith("{")
    ? payload
    : payload.replace(
        /(\b\w+=)("[^"]*"|'[^']*'|[^;]*?(?=[\s,]*(?:;|\s\w+=|$)))/g,
        (pair, key: string, value: string) => (/^["']/.test(value) ? pair : `${key}"${value.replaceAll('"', "'")}";`),
      );
  return Object.fromEntries([...fieldsOf(quoted)].map(([key, { value }]) => [key, value]));
}

/** A chain's steps, with those not yet run. For any other run, the children that it has had. */
export const steps = (choice: PageChoice = {}) =>
  withRun(choice, async (journal, runId) => {
    const { state } = await loadRun(journal.database, runId);
    const chain = chainSummary(runId, state);
    if (chain) return { run_id: runId, ...chain, outcome: state.ending && chain.outcome, isCut: false };
    const { rows, isCut } = await childrenOf(journal, runId, choice.limit);
    const children = rows.map(({ objective, run_id, outcome, stop_reason, iteration, cost_usd }) => {
      return {
        name: objective,
        runId: run_id,
        outcome,
        stopReason: stop_reason,
        iterations: iteration,
        costUsd: cost_usd,
      };
    });
    return { run_id: runId, name: null, outcome: null, steps: children, isCut };
  });

/** What a run has left behind, in figures. */
export const artifacts = (choice: RunChoice = {}) =>
  withRun(choice, async (journal, runId) => {
    const { database } = journal;
    const { state } = await loadRun(database, runId);
    const run = await detailOf(journal, runId, state, 0);
    const types = await database
      .selectFrom("events")
      .select(({ fn }) => [
        "type",
        fn.countAll<number>().as("count"),
        fn.sum<number>(fn("octet_length", ["data"])).as("bytes"),
      ])
      .where(inFamily("run_id", runId))
      .groupBy("type")
      .execute();
    const sum = (key: "count" | "bytes") => types.reduce((total, row) => total + row[key], 0);
    const byType = Object.fromEntries(types.map(({ type, count }) => [type, count]));
    const landed = Object.values(state.graph.children).map(({ result }) => result?.commit);
    const commits = new Set([...landed, state.landed?.commit ?? state.commit?.id].filter(Boolean));
    const folders = chainSummary(runId, state)?.steps.flatMap((step) =>
      step.runId ? join(run.state_dir, "..", step.runId) : [],
    );
    const documents = [run.state_dir, ...(folders ?? [])].flatMap((dir) =>
      listNotes(dir).map((name) => ({ path: join(dir, name), bytes: orElse(0, () => statSync(join(dir, name)).size) })),
    );
    return {
      ...{ runId, preset: run.preset, status: run.status, outcome: run.outcome },
      durationMs: Math.round(state.workedMs),
      iterations: state.iterations,
      events: { total: sum("count"), byType },
      artifacts: {
        calls: byType["round.started"] ?? 0,
        tasks: state.notebook.tasks.length,
        guidance: state.guidance.length,
      },
      output: { commits: commits.size, filesChanged: state.changes?.fileCount ?? null, journalSizeBytes: sum("bytes") },
      documents,
    };
  });

/** How two rounds of a run differ in what was said, printed, spent and emitted. */
export const compareRounds = (iterA: number, iterB: number, choice: RunChoice = {}) =>
  withRun(choice, async (journal, runId) => {
    const { database, home } = journal;
    const read = async (round: number) => {
      const { last } = await callsOf(database, runId, round);
      await fetchFiles(journal, runId, last.call);
      const prompt = readOrEmpty(callFile(home, runId, last.call, "prompt"));
      return { prompt, cost: last.cost_usd, ...(await resultOf(database, last)) };
    };
    const [a, b] = [await read(iterA), await read(iterB)];
    const apart = (left: string[], right: string[]) => {
      const [inA, inB] = [new Set(left), new Set(right)];
      return { onlyInA: [...inA.difference(inB)], onlyInB: [...inB.difference(inA)] };
    };
    const texts = (left: string, right: string) => ({
      changed: left !== right,
      ...apart(left.split("\n"), right.split("\n")),
    });
    return {
      ...{ run_id: runId, iterA, iterB },
      prompt: texts(a.prompt, b.prompt),
      output: texts(a.message, b.message),
      cost: { a: a.cost, b: b.cost, delta: a.cost === null || b.cost === null ? null : tidyCost(b.cost - a.cost) },
      events: apart(a.topics, b.topics),
    };
  });
