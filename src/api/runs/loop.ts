/** One run, as an operator looks at it. */

import { join } from "node:path";
import type { RunEvent } from "../../core/events.js";
import { lineageOf, presetOf, type RunSpec } from "../../core/spec.js";
import type { RunState } from "../../core/state.js";
import { pause } from "../../host/clock.js";
import { runDir } from "../../host/home.js";
import type { Journal } from "../../journal/journal.js";
import { loadRun, readEvents } from "../../journal/log.js";
import { notesPath } from "../../workspace/notes.js";
import { questionId } from "../peer/words.js";
import { type Liveness, livenessOf } from "./health.js";
import { inFamily, type Page, pageOf, type RunChoice, withRun } from "./scope.js";
import { type Card, type LoopListing, loopListing, loopListings, openCards, PAGE_SIZE, runRow } from "./status.js";

const WATCH_EVERY_MS = 200;

export type LoopPaths = {
  run_id: string;
  journal_file: string;
  /** Its agents' notes. */
  state_dir: string;
  work_dir: string;
  /** Its prompts, transcripts and check logs. */
  transcripts_dir: string;
};

export type OpenQuestion = Card & { question_id: string };

export type LoopDetail = LoopListing &
  LoopPaths & {
    trigger: "cli" | "plan" | "chain" | "branch";
    /** The preset's folder or, with no preset, the checkout. */
    project_dir: string;
    parent_run_id: string | null;
    backend: string;
    backend_args: string[];
    worktree_name: string | null;
    worktree_path: string | null;
    /** Null unless a process is driving it. */
    pid: number | null;
    acceptance_verified: boolean;
    verdict: "approved" | "rejected" | null;
    health: Liveness | null;
    /** Why it ended, in a sentence. */
    detail: string | null;
    check: string[];
    guidance: string[];
    questions: OpenQuestion[];
    /** The latest of its steps, items or branches. Their cost is in its own. */
    children: LoopListing[];
    children_cut: boolean;
  };

const pathsOf = (home: string, runId: string, spec: RunSpec): LoopPaths => ({
  run_id: runId,
  journal_file: join(home, "journal.db"),
  state_dir: notesPath(spec.root, spec.part?.kind === "branch" ? spec.part.parentId : runId),
  work_dir: spec.dir,
  transcripts_dir: runDir(home, runId),
});

export const loopPaths = (options: RunChoice = {}): Promise<LoopPaths> =>
  withRun(options, async ({ database, home }, runId) =>
    pathsOf(home, runId, (await loadRun(database, runId)).state.spec),
  );

export const showLoop = (options: RunChoice & { limit?: number } = {}): Promise<LoopDetail> =>
  withRun(options, async (journal, runId) => {
    return detailOf(journal, runId, (await loadRun(journal.database, runId)).state, options.limit);
  });

export async function detailOf(journal: Journal, runId: string, state: RunState, limit?: number): Promise<LoopDetail> {
  const { spec, ending, claim, refusal, guidance } = state;
  const row = await runRow(journal.database, runId);
  const run = await loopListing(journal, row);
  const children = await childrenOf(journal, runId, limit);
  const isRejected = claim?.review ? !claim.review.approved : refusal?.reason === "review_rejected";
  return {
    ...run,
    ...pathsOf(journal.home, runId, spec),
    objective: spec.goal,
    trigger: spec.item ? "plan" : spec.part ? (spec.part.kind === "step" ? "chain" : "branch") : "cli",
    project_dir: presetOf(spec)?.dir ?? spec.checkout,
    parent_run_id: lineageOf(spec)?.parentId ?? null,
    backend: spec.agent.command,
    backend_args: spec.agent.args,
    worktree_name: spec.worktree?.branch ?? null,
    worktree_path: spec.root === spec.checkout ? null : spec.root,
    pid: run.state === "running" || run.state === "sleeping" ? row.pid : null,
    acceptance_verified: ending?.outcome === "verified",
    verdict: isRejected ? "rejected" : claim?.review ? "approved" : null,
    health: await livenessOf(journal, run),
    detail: ending?.detail ?? null,
    check: spec.check?.commands ?? [],
    guidance,
    questions: await openQuestions(journal, runId),
    children: children.rows,
    children_cut: children.isCut,
  };
}

export async function childrenOf(journal: Journal, runId: string, limit = PAGE_SIZE): Promise<Page<LoopListing>> {
  const children = journal.database.selectFrom("runs").selectAll().where("parent_id", "=", runId);
  const rows = await children
    .orderBy("created_at", "desc")
    .limit(limit + 1)
    .execute();
  return pageOf(await loopListings(journal, rows), limit);
}

/** A run's own and its children's, each also under the name that `control respond` takes. */
export async function openQuestions({ database }: Journal, runId: string): Promise<OpenQuestion[]> {
  const questions: OpenQuestion[] = [];
  for (const card of await openCards(database, runId)) {
    const { key } = await database
      .selectFrom("cards")
      .select("key")
      .where("id", "=", card.id)
      .executeTakeFirstOrThrow();
    const { iteration } = await database
      .selectFrom("rounds")
      .select("iteration")
      .where("run_id", "=", card.runId)
      .where("call", "=", Number.parseInt(key, 10))
      .executeTakeFirstOrThrow();
    questions.push({ ...card, question_id: questionId(card.runId, iteration) });
  }
  return questions;
}

/** Tells of a run's events and its children's from the start, and resolves once it has ended, parked or lost its engine. */
export const watchLoop = (options: RunChoice & { onEvent(event: RunEvent): void }): Promise<LoopDetail> =>
  withRun(options, async (journal, runId) => {
    const { database } = journal;
    const told = new Map<string, number>();
    for (;;) {
      // Read first, so that the last events are told before leaving.
      const { state } = await loopListing(journal, await runRow(journal.database, runId));
      const family = await database.selectFrom("runs").select(["id", "seq"]).where(inFamily("id", runId)).execute();
      const fresh: RunEvent[] = [];
      for (const { id } of family.filter(({ id, seq }) => seq !== told.get(id))) {
        for await (const event of readEvents(database, id, told.get(id))) {
          fresh.push(event);
          told.set(id, event.seq);
        }
      }
      for (const event of fresh.sort((a, b) => a.at - b.at)) options.onEvent(event);
      if (state !== "running" && state !== "sleeping") break;
      await pause(WATCH_EVERY_MS);
    }
    return detailOf(journal, runId, (await loadRun(database, runId)).state);
  });
