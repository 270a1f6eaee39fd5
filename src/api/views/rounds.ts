/** A run's rounds: a page of its timeline, or all there is of one. A round is named here by its call. */

import type { Selectable } from "kysely";
import type { RunEvent } from "../../core/events.js";
import { oneLine, withoutReceipt } from "../../core/format.js";
import { emits, verdictOf } from "../../core/rounds.js";
import { badInput } from "../../host/errors.js";
import { callFile } from "../../host/home.js";
import { eventOf, loadRun } from "../../journal/log.js";
import { fetchFiles } from "../../journal/run-files.js";
import type { Database, Tables } from "../../journal/schema.js";
import { patch } from "../../workspace/trees.js";
import { checkpointsOf } from "../runs/checkout.js";
import { findRun } from "../runs/lookup.js";
import { runRow } from "../runs/status.js";
import { abilitiesOf } from "./abilities.js";
import { stepsOf, tailOf } from "./activity.js";
import { type Desk, lineOf } from "./lines.js";
import { notesOf, reviewNote } from "./notes.js";

const PAGE_SIZE = 12;
const MOST_EVENTS = 1_000;
const [LOG_BYTES, PROMPT_BYTES, PATCH_BYTES] = [2 ** 16, 2 ** 20, 2 ** 20];

type RoundRow = Selectable<Tables["rounds"]>;

const roundsOf = (database: Database, runId: string) =>
  database.selectFrom("rounds").selectAll().where("run_id", "=", runId);

/** The events of these calls and what followed each. Only `seq` is indexed, so the rounds around them give its range. */
async function eventsOf(database: Database, runId: string, first: number, last: number) {
  const ended = roundsOf(database, runId).where("seq", "is not", null).limit(1);
  const before = await ended.where("call", "<", first).orderBy("call", "desc").executeTakeFirst();
  const after = await ended.where("call", ">", last).orderBy("call").executeTakeFirst();
  const rows = await database
    .selectFrom("events")
    .selectAll()
    .where("run_id", "=", runId)
    .where((is) => is.between("seq", before?.seq ?? 0, after?.seq ?? Number.MAX_SAFE_INTEGER))
    .where((is) => is.between("call", first, last))
    .where("type", "not in", ["run.started", "round.spent", "child.spent", "graph.revised"])
    .orderBy("seq", "desc")
    .limit(MOST_EVENTS)
    .execute();
  const byCall = Map.groupBy(rows.reverse(), ({ call }) => call);
  return (call: number) => (byCall.get(call) ?? []).map((row) => eventOf(runId, row));
}

function turnOf(row: RoundRow, events: RunEvent[]) {
  const result = events.find((event) => event.type === "round.ended");
  const verdict = result && row.purpose === "review" ? verdictOf(result) : null;
  const said = withoutReceipt(result?.report.message ?? "").trim();
  return {
    ...{ call: row.call, iteration: row.iteration, role: row.role, purpose: row.purpose, ended: row.ended },
    ...{ startedAt: row.started_at, durationMs: row.duration_ms, costUsd: row.cost_usd },
    agent: [row.agent, row.model].filter(Boolean).join(", "),
    topic: row.purpose === "work" ? row.topic : null,
    /** The files as it left them, if it changed any. */
    tree: row.tree_after === row.tree_before ? null : row.tree_after,
    message: said || (result && !verdict && emits(result.signals).at(-1)?.payload) || "",
    notes: [...(verdict ? [reviewNote(verdict)] : []), ...events.flatMap(notesOf)],
  };
}

/** Newest first. `opening` is what came before the first round, on the page that reaches it. */
export async function timeline(database: Database, runId: string, before = Number.MAX_SAFE_INTEGER) {
  const earlier = roundsOf(database, runId).where("call", "<", before);
  const rows = await earlier.orderBy("call", "desc").limit(PAGE_SIZE).execute();
  const [first, last] = [rows.at(-1)?.call ?? 1, rows[0]?.call ?? 0];
  const events = await eventsOf(database, runId, first === 1 ? 0 : first, last);
  const turns = rows.map((row) => turnOf(row, events(row.call)));
  return {
    rounds: turns.map((turn) => ({
      ...turn,
      message: oneLine(turn.message.replace(/^\s*(#+|[-*]) |\*\*/gm, ""), 280),
    })),
    opening: events(0).flatMap(notesOf),
    older: first > 1 ? first : null,
  };
}

async function roundNumbered(database: Database, runId: string, call: number): Promise<RoundRow> {
  const row = await roundsOf(database, runId).where("call", "=", call).executeTakeFirst();
  if (row) return row;
  throw badInput("unknown_round", `Run ${runId} has no such round.`, "Pick one from its timeline.");
}

export async function round(desk: Desk, { id, call }: { id: string; call: number }) {
  const { journal, dir } = desk;
  const { database, home } = journal;
  const runId = await findRun(database, id, { dir, home });
  const row = await roundNumbered(database, runId, call);
  const run = await runRow(database, runId);
  const { state } = await loadRun(database, runId);
  const line = await lineOf(desk, run);
  const events = (await eventsOf(database, runId, call, call))(call);
  const next = await roundsOf(database, runId)
    .where("call", "=", call + 1)
    .where("purpose", "=", "review")
    .executeTakeFirst();
  await fetchFiles(journal, runId, call);
  const file = (kind: Parameters<typeof callFile>[3], bytes: number) =>
    tailOf(callFile(home, runId, call, kind), bytes);
  const checks = events.flatMap((event) => (event.type === "check.ended" ? event.result.parts : []));
  const review = next && turnOf(next, (await eventsOf(database, runId, next.call, next.call))(next.call));
  const turn = turnOf(row, events);
  const closing = oneLine(turn.message, 40).replace(/…$/, "");
  return {
    ...turn,
    run: line,
    isLast: call === run.calls,
    canRewind: abilitiesOf(state, line).rewind,
    tokens: row.input_tokens + row.output_tokens + row.cache_read_tokens + row.cache_write_tokens,
    steps: stepsOf(home, runId, row, state.spec).filter((step) => !closing || !step.startsWith(closing)),
    ...{ prompt: file("prompt", PROMPT_BYTES), stdout: file("stdout", LOG_BYTES), stderr: file("stderr", LOG_BYTES) },
    checks: checks.map(({ command, status, log }) => ({ command, status, output: tailOf(log, LOG_BYTES) })),
    review: review?.notes ?? [],
  };
}

/** What one call changed or, with none, the whole run. */
export async function changes({ journal: { database, home }, dir, env }: Desk, choice: { id: string; call?: number }) {
  const runId = await findRun(database, choice.id, { dir, home });
  const { spec, baseTree, tree } = (await loadRun(database, runId)).state;
  const row = choice.call === undefined ? null : await roundNumbered(database, runId, choice.call);
  const [from, to] = row ? [row.tree_before, row.tree_after] : [baseTree, tree];
  if (!from || !to || from === to) return { patch: "", isCut: false };
  const bytes = await patch(
    (await checkpointsOf(runId, spec, { home, dir, env }, [from, to])).git,
    from,
    to,
    PATCH_BYTES,
  );
  const isCut = bytes.length > PATCH_BYTES;
  // Cut between two files, so that what is left still reads as a patch.
  const end = isCut ? bytes.lastIndexOf("\ndiff --git ", PATCH_BYTES) + 1 : bytes.length;
  return { patch: bytes.toString("utf8", 0, end), isCut };
}
