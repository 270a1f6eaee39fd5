/** What landed, what it cost, what proves it, and what needs a person. Every form of the report shows this model. */

import { topRunOf } from "../../core/graph-state.js";
import { enclosingRound } from "../../engine/signals/outbox.js";
import { iso } from "../../host/clock.js";
import { badInput } from "../../host/errors.js";
import { cardOf } from "../../hub/card.js";
import { withJournal } from "../../journal/journal.js";
import type { Database } from "../../journal/schema.js";
import { atOneMoment } from "../../journal/transaction.js";
import { type PlaceOptions, placeOf } from "../drive/options.js";
import { timeOf } from "../given-time.js";
import { findRun } from "../runs/lookup.js";
import { inFamily, withCheckout } from "../runs/scope.js";
import { PAGE_SIZE, type RunListing } from "../runs/status.js";
import { readBookmark, writeBookmark } from "./bookmark.js";
import { gather, landings, type Scope } from "./period.js";
import { type RunReport, reportRun } from "./work.js";

export type ReportOptions = PlaceOptions & {
  /** Only this run, whenever it ran. An item or a step stands for its plan or chain. */
  runId?: string;
  /** A time, or how long ago, such as "12h". Default: the end of the last report. */
  since?: string;
  /** From where the last report began. */
  again?: boolean;
  /** Only the checkout that holds this folder. Default: every project. */
  project?: string;
  /** How many runs and questions to spell out. Default: 50. */
  limit?: number;
};

export type QuestionReport = {
  id: number;
  kind: "ask" | "notice";
  title: string;
  text: string;
  runId: string | null;
  rule: string | null;
  deadline: string | null;
  /** Each way to settle it, and its command. */
  answers: { label: string; command: string; isRecommended: boolean }[];
};

export type Report = {
  /** Null is the beginning. */
  since: string | null;
  until: string;
  /** It is about one run, and not a period. */
  runId: string | null;
  /** It has all that is new since the last report, in every project. */
  isNews: boolean;
  /** These also count what `limit` leaves out. */
  totals: {
    runs: number;
    statuses: Partial<Record<RunListing["status"], number>>;
    /** Runs and plan items that the merge queue landed in the period, less those of `runs` that are undone. */
    landed: number;
    /** Spent in the period. Null when no run's cost is known. */
    costUsd: number | null;
    /** What the same runs had spent before it. */
    earlierCostUsd: number;
    /** Runs whose cost is unknown, and so not in the sum. */
    unpriced: number;
    questions: number;
  };
  /** Those that have not ended, then those that did not succeed, then the rest; the latest first within each. */
  runs: RunReport[];
  /** Whatever is open, however old. */
  questions: QuestionReport[];
};

/** Reading it changes nothing: only `markReported` moves the start of the next one. */
export async function report(options: ReportOptions = {}): Promise<Report> {
  const { home, dir, env } = placeOf(options);
  const { again, project, limit = PAGE_SIZE } = options;
  if (
    [options.runId !== undefined, options.since !== undefined, again].filter(Boolean).length > 1 ||
    (options.runId && project)
  )
    throw badInput(
      "bad_usage",
      "A report is of one run or of one period.",
      "Give a run, or one of --since and --again.",
    );
  if (!Number.isSafeInteger(limit) || limit < 1)
    throw badInput("bad_usage", `${limit} cannot be a limit.`, "Give a whole number from 1.");
  const given = options.since === undefined ? null : iso(timeOf(options.since, -1));
  return withJournal({ home, env }, async (journal) => {
    const { database } = journal;
    const runId = options.runId === undefined ? null : topRunOf(await findRun(database, options.runId, { dir, home }));
    const root = project === undefined ? null : await withCheckout({ cwd: project, env }, async (_, found) => found);
    const since = runId ? null : (given ?? readBookmark(home)[again ? "since" : "until"]);
    const scope = { runId, root, limit, since: since ? Date.parse(since) : 0 };
    // Events get their times in transactions too, so none from before `until` is still to be written.
    const { until, rows, totals } = await atOneMoment(database, async (transaction) => ({
      until: iso(Date.now()),
      ...(await gather({ ...journal, database: transaction }, scope)),
    }));
    const runs: RunReport[] = [];
    for (const row of rows) runs.push(await reportRun(journal, row, env));
    const undone = runs.flatMap((run) => [run, ...run.parts]).flatMap((work) => (work.isUndone && work.runId) || []);
    if (undone.length > 0)
      totals.landed -= (
        await landings(database, scope.since).where("id", "in", undone).executeTakeFirstOrThrow()
      ).count;
    const { questions, count } = await openQuestions(database, scope);
    const isNews = !runId && !root && !given && !again;
    return { since, until, runId, isNews, totals: { ...totals, questions: count }, runs, questions };
  });
}

/** Has the next report begin where this one ended. Call it once a person has the report; an agent's call does nothing. */
export async function markReported(
  { since, until, isNews, runs }: Report,
  options: PlaceOptions = {},
): Promise<boolean> {
  const { home, env } = placeOf(options);
  const hasEnded = runs.some(({ endedAt }) => endedAt !== null && endedAt >= (since ?? ""));
  // Without news the bookmark stays, so that `again` still finds the last report that had some.
  if (!isNews || !hasEnded || enclosingRound(env)) return false;
  writeBookmark(home, { since, until });
  return true;
}

async function openQuestions(database: Database, { runId, root, limit }: Scope) {
  let open = database.selectFrom("cards").where("state", "=", "open");
  if (runId) open = open.where(inFamily("run_id", runId));
  if (root)
    open = open.where((card) =>
      card.exists(
        card.selectFrom("runs").select("id").whereRef("runs.id", "=", "cards.run_id").where("root", "=", root),
      ),
    );
  const { count } = await open.select(({ fn }) => fn.countAll<number>().as("count")).executeTakeFirstOrThrow();
  const rows = await open.selectAll().orderBy("id").limit(limit).execute();
  const questions = rows.map((row): QuestionReport => {
    const { id, kind, title, text, runId, rule, deadline, options, recommend } = cardOf(row);
    const answer = (label: string, words: string, at = -1) => ({
      label,
      command: `autoloop answer ${id} ${words}`,
      isRecommended: at === recommend,
    });
    const answers = options.map((option, at) => answer(option, String(at + 1), at));
    if (kind === "ask" && row.origin !== "approval") answers.push(answer("in your own words", '--text "your answer"'));
    return { id, kind, title, text, runId, rule, deadline, answers };
  });
  return { questions, count };
}
