/** One run in a report, with its items or steps. */

import { basename } from "node:path";
import type { Changes, Outcome, StopReason } from "../../core/events.js";
import type { Audit, CheckResult, Review, TestEdit } from "../../core/evidence.js";
import { oneLine, plural } from "../../core/format.js";
import type { Incoming, JobSpec } from "../../core/job.js";
import { isFinished } from "../../core/state.js";
import { iso } from "../../host/clock.js";
import type { Journal } from "../../journal/journal.js";
import { loadRun, type View } from "../../journal/log.js";
import { ANSWERED, type NextStep } from "../runs/next-steps.js";
import { loopListing, type RunListing, type RunRow } from "../runs/status.js";
import { type RunSummary, summarize } from "../runs/summary.js";
import { hasWork, reachOf } from "./reach.js";
import { undoneIn } from "./undone.js";

/** A run, a plan's item or a chain's step. */
export type WorkReport = {
  /** Null for an item or step that has not started. */
  runId: string | null;
  title: string;
  status: RunListing["status"] | "not_started" | "blocked";
  /** As in a summary. Null until it ends or parks; `status` says more. */
  outcome: Outcome | null;
  stopReason: StopReason | null;
  /** Why it ended, in a sentence. */
  detail: string | null;
  iterations: number;
  /** Of its whole life, with its parts. Null when unknown. */
  costUsd: number | null;
  /** `branch` is null for a detached HEAD. */
  commit: { id: string; branch: string | null } | null;
  /** The run left its work in the working files. */
  isUncommitted: boolean;
  /** Its work has been taken out again. The other fields still tell what it did. */
  isUndone: boolean;
  /** The branch that holds work which has not landed. */
  keptOn: string | null;
  changes: Changes | null;
  evidence: {
    check: CheckResult | null;
    failedAtStart: boolean;
    flaky: boolean;
    proof: Audit["proof"];
    review: Review | null;
    metric: RunSummary["metric"];
  };
  testEdits: TestEdit[];
  /** Edits of tests that the pass depends on. */
  weakenings: string[];
  /** A command that takes this work out again, from any folder. Null when none of it is with the user. */
  undo: string | null;
};

export type RunReport = WorkReport & {
  runId: string;
  /** A preset's name, or else `goal`, `plan`, `chain:NAME` or, for a plain rule, `job`. */
  kind: string;
  /** The checkout, and its folder's name. */
  root: string;
  project: string;
  rule: string | null;
  agent: string;
  startedAt: string;
  endedAt: string | null;
  workedMs: number;
  costIsEstimate: boolean;
  /** A plan's items, but for those that were done without it, or a chain's steps. */
  parts: WorkReport[];
  notices: string[];
  /** Why it needs a person, other than for a question, and what they can do. */
  needs: { why: string; next: NextStep[] } | null;
};

const CUT_OFF = { outcome: "stopped", stopReason: "interrupted", detail: "Its engine was cut off." } as const;

const NOT_STARTED: Omit<WorkReport, "title"> = {
  ...{
    runId: null,
    status: "not_started",
    outcome: null,
    stopReason: null,
    detail: null,
    iterations: 0,
    costUsd: null,
  },
  ...{
    commit: null,
    isUncommitted: false,
    isUndone: false,
    keptOn: null,
    changes: null,
    testEdits: [],
    weakenings: [],
    undo: null,
  },
  evidence: { check: null, failedAtStart: false, flaky: false, proof: null, review: null, metric: null },
};

/** `top` is the run itself, or the one that it is part of. */
async function read(journal: Journal, row: RunRow, top: View, undone: Set<string>) {
  const { database } = journal;
  const [isTop, isUndone] = [row.id === top.runId, undone.has(row.id)];
  const { state } = isTop ? top : await loadRun(database, row.id);
  const run = await loopListing(journal, row);
  const summary = await summarize(database, row.id, { ...state, ending: state.ending ?? CUT_OFF });
  const { evidence, merged, commit } = summary;
  const isMoving = run.state === "running" || run.state === "sleeping";
  const id = merged ? merged.commit : commit?.id;
  const reach = top.state.ending && hasWork(state) && !isUndone ? reachOf(top.state) : null;
  const work: WorkReport = {
    runId: row.id,
    title: row.goal,
    status: run.state,
    outcome: row.outcome,
    stopReason: run.stop_reason,
    detail: isMoving ? null : summary.detail,
    iterations: state.iterations,
    costUsd: run.cost_usd,
    commit: id ? { id, branch: merged ? merged.into : (commit?.branch ?? null) } : null,
    isUncommitted: reach?.kind === "files",
    isUndone,
    keptOn: isTop && !merged && !isMoving && hasWork(state) ? (summary.worktree?.branch ?? null) : null,
    changes: summary.changes,
    evidence: {
      check: evidence.check,
      failedAtStart: evidence.baseline !== null && evidence.baseline.status !== "passed",
      flaky: evidence.flaky,
      proof: evidence.tests?.proof ?? null,
      review: evidence.review,
      metric: summary.metric,
    },
    testEdits: evidence.tests?.edits ?? [],
    weakenings: evidence.tests?.weakenings ?? [],
    undo: reach && `autoloop undo ${row.id}`,
  };
  return { state, summary, work };
}

export async function reportRun(journal: Journal, row: RunRow, env: NodeJS.ProcessEnv): Promise<RunReport> {
  const top = await loadRun(journal.database, row.id);
  const undone = await undoneIn(journal, top, env);
  const { state, summary, work } = await read(journal, row, top, undone);
  if (work.keptOn && (await (await import("../runs/by-hand.js")).isSettledByHand(state, { home: journal.home, env })))
    work.keptOn = null;
  const items = summary.plan?.items.filter(({ runId, state }) => runId || state === "open" || state === "blocked");
  const listed = [
    ...(items ?? []).map(({ runId, title, state, branch }) => ({
      runId,
      title,
      branch,
      isBlocked: state === "blocked",
    })),
    ...(summary.chain?.steps ?? []).map(({ runId, name }) => ({ runId, title: name, branch: null, isBlocked: false })),
  ];
  const rows =
    listed.length > 0
      ? await journal.database.selectFrom("runs").selectAll().where("parent_id", "=", row.id).execute()
      : [];
  const children = new Map(rows.map((child) => [child.id, child]));
  const parts: WorkReport[] = [];
  for (const { runId, title, branch, isBlocked } of listed) {
    const child = children.get(runId ?? "");
    const part = child
      ? (await read(journal, child, top, undone)).work
      : { ...NOT_STARTED, ...(isBlocked && { status: "blocked" as const }) };
    parts.push({ ...part, title: oneLine(title, 500), keptOn: branch });
  }
  const { job } = state.spec;
  return {
    ...work,
    ...(job && { title: await titleOfJob(journal, job) }),
    ...{ runId: row.id, kind: row.preset, root: row.root, project: basename(row.root), rule: job?.rule ?? null },
    ...{ agent: row.agent, startedAt: iso(row.created_at), endedAt: row.ended_at === null ? null : iso(row.ended_at) },
    ...{ workedMs: state.workedMs, costIsEstimate: summary.costIsEstimate, parts, notices: summary.notices },
    // The hub tries a plain rule's round again, and raises a card when it gives up.
    needs: job?.plain ? null : needsOf(work, summary),
  };
}

/** A rule's goal is the same each time, so its run goes by the event that started it, and not by an answer since. */
async function titleOfJob({ database }: Journal, { rule, number }: JobSpec): Promise<string> {
  const first = await database
    .selectFrom("job_events")
    .innerJoin("hub_events", "hub_events.id", "job_events.event")
    .innerJoin("jobs", (on) => on.on((it) => it("job_events.job", "=", it.fn.coalesce("jobs.origin_id", "jobs.id"))))
    .select("hub_events.data")
    .where("jobs.id", "=", number)
    .orderBy("event")
    .limit(1)
    .executeTakeFirst();
  const event: Incoming | undefined = first && JSON.parse(first.data);
  return oneLine(`${rule}: ${event?.summary || event?.type || `round ${number}`}`, 500);
}

function needsOf({ status, keptOn, changes, isUndone }: WorkReport, summary: RunSummary): RunReport["needs"] {
  const { stopReason, detail, next } = summary;
  if (status === "running" || status === "sleeping") return null;
  if (changes?.discarded.length) return { why: "It discarded or overwrote uncommitted files of yours.", next };
  if (isUndone) return null;
  if (detail === ANSWERED) return { why: detail, next };
  if (isFinished(summary)) return keptOn ? { why: "Its work is finished, and waits to be merged.", next } : null;
  const stuck = summary.plan?.items.filter(
    ({ ending }) => ending?.outcome === "needs_review" || ending?.outcome === "failed",
  );
  if (stopReason === "question" && stuck?.length) {
    const look = stuck.slice(0, 5).map(({ runId, title }) => ({ command: `autoloop diff ${runId}`, why: title }));
    return { why: `${plural(stuck.length, "item")} could not land.`, next: look };
  }
  // A question is listed by itself, the hub ends a wait, and whoever stopped a run knows of it.
  const isKnown = stopReason === "question" || summary.wakeAt || (status === "stopped" && stopReason === "interrupted");
  return isKnown ? null : { why: detail, next };
}
