/** A plan's run as Loopy's `status` tells it, read from the journal. */

import { statSync } from "node:fs";
import type { Selectable } from "kysely";
import type { RunEvent } from "../../core/events.js";
import type { CheckResult } from "../../core/evidence.js";
import { oneLine } from "../../core/format.js";
import { isFinished, isSuccess, type RunState } from "../../core/state.js";
import { iso } from "../../host/clock.js";
import { badInput } from "../../host/errors.js";
import { callFile } from "../../host/home.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import { isAlive } from "../../journal/lease.js";
import { loadRun } from "../../journal/log.js";
import { fetchFiles } from "../../journal/run-files.js";
import type { Database, Tables } from "../../journal/schema.js";
import { HINTS_HEADING, readHints } from "../../workflows/loopy/folder.js";
import { type PlaceOptions, placeOf } from "../drive/options.js";
import { PLAN_GOAL, runsHere } from "./latest.js";
import { planSummary } from "./summary.js";

export type PlanStatus = {
  runId: string;
  file: string;
  landed: number;
  open: number;
  iteration: number;
  currentPhase: string | null;
  lastStatus: "success" | "failure" | "complete" | "phase-complete" | "guardrail-stop" | null;
  /** `pass @ <time>`, `fail @ <time>`, `skipped (<reason>)` or `n/a`. */
  lastTest: string;
  lastError: string | null;
  lastHint: string | null;
  lastHintAt: string | null;
  hintCount: number;
  /** The last round's prompt plus its output. */
  lastBytes: number;
  startedAt: string;
  updatedAt: string;
  isAgentRunning: boolean;
  /** This and the next two cover the latest rounds. */
  history: string[];
  iterationDurations: number[];
  errorCounts: Record<string, number>;
  phaseHistory: string[];
  /** Never: each round starts a fresh conversation. */
  rotatePending: false;
  /** The git tree that the last round left. */
  lastFileSignature: string | null;
  /** The last item's rounds in a row without progress. */
  fileThrashCount: number;
};

type Row = Selectable<Tables["runs"]>;

const HISTORY = 50;
const PHASE_HISTORY = 100;

/** The latest plan run in the checkout that holds `dir`; with `file`, the latest of that plan. */
export async function latestPlanRun({ database, home }: Journal, dir: string, file?: string) {
  const rows = await (await runsHere(database, { dir, home }))?.query.where("goal", "like", `${PLAN_GOAL}%`).execute();
  for (const row of rows ?? []) {
    const { state } = await loadRun(database, row.id);
    const { workflow, checkout } = state.spec;
    if (workflow.kind !== "graph") continue;
    const source = workflow.plan;
    if (file === undefined || [source.file, `${checkout}/${source.path}`].includes(file)) return { row, state, source };
  }
  return null;
}

export const noPlanRun = (file?: string) =>
  badInput(
    "no_runs",
    file ? `${file} has not been run here.` : "No plan has been run here.",
    "Start it with: autoloop plan",
  );

/** Where the latest plan run in this checkout stands. */
export function planStatus(options: PlaceOptions = {}): Promise<PlanStatus> {
  const { home, dir, env } = placeOf(options);
  return withJournal({ home, env }, async (journal) => {
    const latest = await latestPlanRun(journal, dir);
    const status = latest && (await statusOf(journal, latest.row));
    if (status) return status;
    throw noPlanRun();
  });
}

/** Null if the run is no plan. */
export async function statusOf(journal: Journal, row: Row): Promise<PlanStatus | null> {
  const { database, home } = journal;
  const { state } = await loadRun(database, row.id);
  const { workflow } = state.spec;
  const summary = planSummary(row.id, state);
  if (!summary || workflow.kind !== "graph") return null;
  const children = await database
    .selectFrom("runs")
    .select(["id", "goal", "active_role", "updated_at"])
    .where("id", ">", `${row.id}.`)
    .where("id", "<", `${row.id}/`)
    .orderBy("updated_at", "desc")
    .limit(HISTORY)
    .execute();
  const events = await eventsOf(database, [row.id, ...children.map(({ id }) => id)]);
  const rounds = events.filter((event) => event.type === "round.ended").slice(-HISTORY);
  const lastRound = rounds.at(-1);
  const verdicts = events.flatMap((event) => {
    const error = errorIn(event);
    return error === undefined ? [] : [{ ...event, error }];
  });
  const lastError = verdicts.at(-1)?.error;
  const errors = Object.groupBy(
    verdicts.flatMap(({ error }) => error ?? []),
    (error) => error,
  );
  const checks = events.flatMap((event) => (checkIn(event) ? [{ at: event.at, ...checkIn(event) }] : []));
  const [lastCheck, hasCheck] = [checks.at(-1), state.spec.check !== null];
  const { hints } = readHints(workflow.plan.standingNotes.find(({ heading }) => heading === HINTS_HEADING)?.file ?? "");
  const started = state.graph.nodes.filter(({ key }) => state.graph.children[key]).map(({ phase }) => phase);
  const current = ["running", "unlanded", "open", "blocked"].map((wanted) =>
    summary.items.find(({ state }) => state === wanted),
  );
  if (lastRound) await fetchFiles(journal, lastRound.runId, lastRound.call);
  const sizeOf = (kind: "prompt" | "stdout" | "stderr") =>
    (lastRound && statSync(callFile(home, lastRound.runId, lastRound.call, kind), { throwIfNoEntry: false })?.size) ??
    0;
  const titleOf = (runId: string) => children.find(({ id }) => id === runId)?.goal ?? row.goal;
  return {
    ...{ runId: row.id, file: summary.file, landed: summary.landed, open: summary.open, iteration: state.iterations },
    currentPhase: current.find(Boolean)?.phase ?? started.at(-1) ?? null,
    lastStatus: endingOf(state) ?? (lastError === undefined ? null : lastError === null ? "success" : "failure"),
    lastTest: lastCheck
      ? `${lastCheck.status === "passed" ? "pass" : "fail"} @ ${iso(lastCheck.at)}`
      : lastRound && !hasCheck
        ? "skipped (no check)"
        : "n/a",
    lastError: isSuccess(state.ending) ? null : (lastError ?? null),
    ...{ lastHint: hints.at(-1)?.text ?? null, lastHintAt: hints.at(-1)?.at ?? null, hintCount: hints.length },
    lastBytes: sizeOf("prompt") + sizeOf("stdout") + sizeOf("stderr"),
    startedAt: iso(row.created_at),
    updatedAt: iso(Math.max(row.updated_at, children[0]?.updated_at ?? 0)),
    isAgentRunning: children.some(({ active_role }) => active_role) && (await isAlive(journal, row.lease_owner)),
    history: verdicts
      .slice(-HISTORY)
      .map(({ at, runId, type, error }) => `${iso(at)} ${oneLine(titleOf(runId), 80)}: ${type}: ${error ?? "ok"}`),
    iterationDurations: rounds.map(({ report }) => report.durationMs),
    errorCounts: Object.fromEntries(Object.entries(errors).map(([error, all = []]) => [error, all.length])),
    phaseHistory: [...new Set(started.filter((phase) => phase !== null))].slice(-PHASE_HISTORY),
    rotatePending: false,
    lastFileSignature: lastRound?.tree ?? null,
    fileThrashCount: lastRound ? (await loadRun(database, lastRound.runId)).state.roundsWithoutProgress : 0,
  };
}

/** Oldest first. */
async function eventsOf(database: Database, runIds: string[]): Promise<RunEvent[]> {
  const rows = await database
    .selectFrom("events")
    .selectAll()
    .where("run_id", "in", runIds)
    .where("type", "in", ["round.ended", "check.ended", "claim.refused", "graph.checked", "work.landed"])
    .orderBy("at", "desc")
    .orderBy("seq", "desc")
    .limit(10 * HISTORY)
    .execute();
  return rows.reverse().map(({ run_id, data, ...row }) => ({ runId: run_id, ...row, ...JSON.parse(data) }));
}

/** A baseline says nothing of the work. */
const checkIn = (event: RunEvent): CheckResult | null =>
  event.type === "graph.checked" || (event.type === "check.ended" && event.purpose === "claim") ? event.result : null;

const firstLine = (...texts: string[]) => oneLine(/\S.*/.exec(texts.join("\n"))?.[0] ?? "", 200);

const checkError = ({ status, failed, excerpt, command }: CheckResult) =>
  status === "passed" ? null : firstLine(...failed, excerpt, `\`${command}\` did not pass`);

/** What went wrong; null if it went well, and undefined if the event does not say. */
function errorIn(event: RunEvent): string | null | undefined {
  const check = checkIn(event);
  if (check) return checkError(check);
  if (event.type === "work.landed") return null;
  if (event.type === "round.ended") {
    const { end, stderr } = event.report;
    if (end.kind === "completed") return null;
    return end.kind === "interrupted" ? undefined : firstLine("message" in end ? end.message : "", stderr, end.kind);
  }
  if (event.type !== "claim.refused" || ["check_failed", "new_guidance"].includes(event.refusal.reason)) return;
  const { refusal } = event;
  const words = refusal.reason.replaceAll("_", " ");
  return "check" in refusal
    ? checkError(refusal.check)
    : firstLine("findings" in refusal ? refusal.findings : "", words);
}

function endingOf({ ending, spec: { workflow } }: RunState): PlanStatus["lastStatus"] {
  if (ending?.stopReason === "stalled") return "guardrail-stop";
  if (!isFinished(ending)) return null;
  return workflow.kind === "graph" && workflow.plan.phases.only ? "phase-complete" : "complete";
}
