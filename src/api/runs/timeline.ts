/** The journal as lines with a topic and an iteration, the way @mobrienv/autoloop writes its own. */

import type { Call, RunEvent } from "../../core/events.js";
import type { Signal } from "../../core/round.js";
import { isSuccess } from "../../core/state.js";
import { iso } from "../../host/clock.js";
import { eventOf } from "../../journal/log.js";
import type { Database } from "../../journal/schema.js";
import { COMPLETE, questionId, topicOf } from "../peer/words.js";
import { type Page, pageOf, type RunChoice, withCheckout, withRun } from "./scope.js";

const JOURNAL_PAGE_SIZE = 500;
const BATCH_SIZE = 200;

/** An event of ours also has all its own keys. What an agent said has the `type` "signal". */
export type JournalLine = {
  run: string;
  /** The latest round that had started. */
  iteration?: number;
  topic: string;
  ts: string;
  v: 1;
  seq: number;
  at: number;
  type: RunEvent["type"] | "signal";
  source: "agent" | "harness" | "operator";
  payload?: string;
  fields?: Record<string, string>;
};

export type JournalFilter = {
  /** Each is a topic, the part of one before a dot, or the `type` of an event. */
  topics?: string[];
  iteration?: number;
  limit?: number;
};

/** The latest lines of one run or, with `allRuns`, of this checkout's runs one after another. */
export function journalLines(
  options: RunChoice & JournalFilter & { allRuns?: boolean } = {},
): Promise<Page<JournalLine>> {
  if (!options.allRuns) return withRun(options, ({ database }, runId) => latestLines(database, [runId], options));
  return withCheckout(options, ({ database }, root) => latestLines(database, runsBackwards(database, root), options));
}

async function* runsBackwards(database: Database, root: string): AsyncGenerator<string> {
  const runs = database.selectFrom("runs").select("id").orderBy("created_at", "desc");
  const tops = runs.where("parent_id", "is", null).where("root", "=", root).limit(BATCH_SIZE);
  async function* withChildren(rows: { id: string }[]): AsyncGenerator<string> {
    for (const { id } of rows) {
      yield* withChildren(await runs.where("parent_id", "=", id).execute());
      yield id;
    }
  }
  for (let skipped = 0; ; skipped += BATCH_SIZE) {
    const rows = await tops.offset(skipped).execute();
    yield* withChildren(rows);
    if (rows.length < BATCH_SIZE) return;
  }
}

/** Reads from the end, and no further back than the page needs. */
export async function latestLines(
  database: Database,
  newestFirst: Iterable<string> | AsyncIterable<string>,
  { topics = [], iteration, limit = JOURNAL_PAGE_SIZE }: JournalFilter,
): Promise<Page<JournalLine>> {
  const isWanted = ({ topic, type }: JournalLine) =>
    topics.length === 0 || topics.some((name) => name === type || `${topic}.`.startsWith(`${name}.`));
  const lines: JournalLine[] = [];
  for await (const runId of newestFirst) {
    const all = database
      .selectFrom("events")
      .leftJoin("rounds", (on) =>
        on.onRef("rounds.run_id", "=", "events.run_id").onRef("rounds.call", "=", "events.call"),
      )
      .select(["events.seq", "at", "type", "data", "iteration", "purpose"])
      .where("events.run_id", "=", runId)
      .orderBy("events.seq", "desc")
      .limit(BATCH_SIZE);
    const chosen = iteration === undefined ? all : all.where("iteration", "=", iteration);
    for (let before = Number.MAX_SAFE_INTEGER; before > 1; ) {
      const rows = await chosen.where("events.seq", "<", before).execute();
      for (const row of rows) {
        lines.push(
          ...linesOf(eventOf(runId, row), row.iteration ?? undefined, row.purpose)
            .filter(isWanted)
            .reverse(),
        );
        if (lines.length > limit) return pageOf(lines, limit);
      }
      before = rows.at(-1)?.seq ?? 0;
    }
  }
  return pageOf(lines, limit);
}

function linesOf(event: RunEvent, iteration: number | undefined, purpose: Call["purpose"] | null): JournalLine[] {
  const { runId: run, ...own } = event;
  const line = (topic: string) => ({ run, iteration, topic, ts: iso(own.at), v: 1 as const });
  const said = (event.type === "round.ended" ? event.signals : []).flatMap((signal) => {
    const spoken = spokenOf(signal, questionId(run, iteration ?? 0));
    return spoken
      ? {
          ...line(spoken.topic),
          seq: event.seq,
          at: event.at,
          type: "signal" as const,
          source: "agent" as const,
          ...spoken,
        }
      : [];
  });
  const named = topicOf(event.type);
  const told = { topic: purpose === "work" ? named : named.replace(/^iteration/, "review"), ...particularsOf(event) };
  return [...said, { ...line(told.topic), source: "harness", ...own, ...told }];
}

type Particulars = Partial<Pick<JournalLine, "topic" | "source" | "payload" | "fields">>;

function spokenOf(signal: Signal, question_id: string): (Particulars & { topic: string }) | null {
  if (signal.type === "emit") return { topic: signal.topic, payload: signal.payload };
  if (signal.type === "refused")
    return { topic: "event.invalid", fields: { emitted: signal.topic, reason: signal.reason } };
  return signal.type === "ask" ? { topic: "ask.pending", fields: { question_id, question: signal.title } } : null;
}

function particularsOf(event: RunEvent): Particulars {
  switch (event.type) {
    case "run.started":
      return { fields: { objective: event.spec.goal, max_iterations: String(event.spec.limits.maxIterations) } };
    case "round.started": {
      const { topic = "", roles = [event.role], allowed = [] } = event.route ?? {};
      return { fields: { recent_event: topic, suggested_roles: roles.join(","), allowed_events: allowed.join(",") } };
    }
    case "round.ended": {
      const { end, durationMs, message } = event.report;
      const { exit_code, timed_out, elapsed_s } = endColumns(end.kind, durationMs);
      const fields = { exit_code: String(exit_code ?? ""), timed_out: String(timed_out), elapsed_s: String(elapsed_s) };
      return { fields: { ...fields, output: message } };
    }
    case "gate.measured":
      return { fields: { event: event.topic } };
    case "batch.joined":
      return event.topic ? { topic: event.topic } : {};
    case "guidance.added":
      return { source: "operator", payload: event.text };
    case "question.answered":
      return { source: "operator", payload: event.answer };
    case "stop.requested":
      return { source: "operator" };
    case "run.ended":
      return { ...(isSuccess(event.ending) && { topic: COMPLETE }), fields: { reason: event.ending.stopReason } };
    default:
      return {};
  }
}

/** The journal says how a call ended, and not with which code, so only a clean end has one. */
export const endColumns = (ended: string | null, durationMs: number | null) => ({
  elapsed_s: durationMs === null ? null : Math.round(durationMs / 100) / 10,
  exit_code: ended === "completed" ? 0 : null,
  timed_out: ended === "timeout" || ended === "idle",
});
