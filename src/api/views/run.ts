/** One run: where it stands, what proves it, and what can be done with it. */

import { clip, listSome } from "../../core/format.js";
import { topRunOf } from "../../core/graph-state.js";
import { lineageOf, presetOf } from "../../core/spec.js";
import { costIsEstimate, type RunState } from "../../core/state.js";
import { loadRun } from "../../journal/log.js";
import { undoneIn } from "../report/undone.js";
import { progress } from "../runs/artifacts.js";
import { findRun } from "../runs/lookup.js";
import { runRow } from "../runs/status.js";
import { abilitiesOf } from "./abilities.js";
import { costSeries, MOST_POINTS, planView, roleDiagram } from "./diagrams.js";
import { waitingCards } from "./home.js";
import { type Desk, lineOf, linesOf } from "./lines.js";
import { auditNotes, checkNote, type Note, reviewNote } from "./notes.js";
import { timeline } from "./rounds.js";

const MOST_CHILDREN = 30;

export async function run(desk: Desk, { id: given, before }: { id: string; before?: number }) {
  const { journal, dir, env } = desk;
  const { database, home } = journal;
  const id = await findRun(database, given, { dir, home });
  const view = await loadRun(database, id);
  const { state } = view;
  const { spec } = state;
  const runs = database.selectFrom("runs").selectAll();
  const line = await lineOf(desk, await runRow(database, id));
  const undone = await undoneIn(journal, lineageOf(spec) ? await loadRun(database, topRunOf(id)) : view, env);
  const plan = await planView(database, id, state, undone);
  const children = runs.where("parent_id", "=", id).orderBy("created_at", "desc").limit(MOST_CHILDREN);
  const metric = presetOf(spec)?.metric && (await progress({ cwd: dir, env, runId: id, limit: MOST_POINTS }));
  const waiting = await waitingCards(database, id);
  const undoneParts = [...undone].filter((other) => other.startsWith(`${id}.`));
  return {
    ...line,
    /** What of its work has been taken out again, in words. */
    undone: undone.has(id) ? "Its work" : undoneParts.length > 0 ? `The work of ${listSome(undoneParts)}` : null,
    ...waiting,
    ...(await timeline(database, id, before)),
    fullGoal: clip(spec.goal, 10_000),
    ...{ parentId: lineageOf(spec)?.parentId ?? null, job: spec.job?.number ?? null, model: spec.agent.model },
    ...{ limits: spec.limits, workedMs: state.workedMs, isEstimate: costIsEstimate(state) },
    ...{ check: spec.check?.commands ?? [], branch: spec.worktree?.branch ?? spec.gitBranch, tree: state.tree },
    commit: state.landed?.commit ?? state.commit?.id ?? null,
    tasks: state.notebook.tasks,
    evidence: evidenceOf(state),
    can: abilitiesOf(state, line, waiting.cardCount > 0),
    roles: roleDiagram(state, line.state === "running"),
    plan,
    children: plan ? [] : await linesOf(desk, (await children.execute()).reverse()),
    costs: await costSeries(database, id, state),
    metric: metric || null,
  };
}

function evidenceOf({ baseline, claim, graph, failing }: RunState): Note[] {
  const check = claim?.check ?? graph.finalCheck?.result ?? failing?.check;
  return [
    ...(baseline ? [{ text: checkNote(baseline, "At the start, the check").text, tone: "plain" as const }] : []),
    ...(check ? [checkNote(check, baseline ? "Now it" : undefined)] : []),
    ...(claim?.audit ? auditNotes(claim.audit) : []),
    ...(claim?.review ? [reviewNote(claim.review)] : []),
  ];
}
