import type { RunEvent } from "../core/events.js";
import { oneLine } from "../core/format.js";
import type { Usage } from "../core/round.js";
import { emits } from "../core/rounds.js";
import { lineageOf, presetOf, type RunSpec } from "../core/spec.js";
import { type RunState, totalUsage } from "../core/state.js";
import { changeCard, insertCard, jobOfRun } from "./cards.js";
import { placeHold } from "./holds.js";
import type { Lease } from "./lease.js";
import type { Database } from "./schema.js";
import { tallyAgents, tallyRun } from "./tallies.js";

/** Brings the tables that lists and totals are read from up to date with one event. */
export async function project(
  database: Database,
  event: RunEvent,
  before: RunState | null,
  state: RunState,
  lease?: Lease,
): Promise<void> {
  const { runId: run_id, at } = event;
  const { spec, ending } = state;
  const moving = {
    agent: (spec.lineup && state.worker?.name) || spec.agent.name,
    calls: state.calls,
    iterations: state.iterations,
    cost_usd: totalUsage(state).costUsd,
    active_role: state.open?.role ?? null,
    wake_at: state.wait?.until ?? null,
    landed: state.landed ? (1 as const) : (0 as const),
    seq: event.seq,
    latest_event: event.type,
    updated_at: at,
  };
  // Kept apart because setting an indexed column rewrites its index, even to the same value.
  const standing = {
    max_iterations: spec.limits.maxIterations,
    outcome: ending?.outcome ?? null,
    stop_reason: ending?.stopReason ?? null,
    ended_at: ending && at,
    ...(spec.site && { machine: spec.site.machine }),
    ...(lease && { pid: process.pid }),
  };
  if (before === null) {
    const fixed = {
      id: run_id,
      parent_id: lineageOf(spec)?.parentId ?? null,
      goal: oneLine(lineageOf(spec)?.title ?? spec.goal, 500),
      preset: labelOf(spec),
      ...placeColumns(spec),
      created_at: at,
    };
    const leased = { lease_owner: lease?.owner ?? null, lease_epoch: lease?.epoch ?? 0 };
    await database
      .insertInto("runs")
      .values({ ...fixed, ...standing, ...moving, ...leased })
      .execute();
    return;
  }
  const changed = ending === before.ending && spec === before.spec ? moving : { ...moving, ...standing };
  await database.updateTable("runs").set(changed).where("id", "=", run_id).execute();
  // An item stays listed with its plan.
  if (event.type === "run.moved" && !lineageOf(spec))
    await database.updateTable("runs").set(placeColumns(spec)).where("id", "=", run_id).execute();
  await tallyRun(database, labelOf(before.spec), before, -1);
  await tallyRun(database, labelOf(spec), state, 1);
  await tallyAgents(database, event, before, state);

  const round = () => database.updateTable("rounds").where("run_id", "=", run_id).where("call", "=", state.calls);
  if (event.type === "round.started") {
    const { call, iteration, role, purpose, seat } = event;
    const who = { agent: seat?.name ?? null, model: seat?.model ?? null };
    await database
      .insertInto("rounds")
      .values({ run_id, call, iteration, role, purpose, ...who, tree_before: state.tree, started_at: at })
      .execute();
  } else if (event.type === "checkpoint.taken" && state.open && before.tree === null) {
    await round().set({ tree_before: event.tree }).execute();
  } else if (event.type === "agent.held") {
    await placeHold(database, event);
  } else if (event.type === "round.spent" && state.open) {
    await round().set(usageColumns(event.usage)).execute();
  } else if (event.type === "round.ended") {
    const { end, durationMs, usage } = event.report;
    const topic = emits(event.signals).at(-1)?.topic ?? null;
    await round()
      .set({
        tree_after: event.tree,
        seq: event.seq,
        ended: end.kind,
        duration_ms: durationMs,
        topic,
        ...usageColumns(usage),
      })
      .execute();
    // The hub counts its own, by jobs.
    if (!spec.job) {
      await database
        .updateTable("totals")
        .set((row) => ({ value: row("value", "+", state.iterations - before.iterations) }))
        .where("name", "=", "rounds_done")
        .execute();
    }
  }
  await projectCards(database, event, before, state);
}

async function projectCards(database: Database, event: RunEvent, before: RunState, state: RunState) {
  const { runId: run_id, at } = event;
  const cards = database.selectFrom("cards").selectAll().where("run_id", "=", run_id);
  if (event.type === "round.ended") {
    for (const { key, title, text, options } of state.questions.slice(before.questions.length)) {
      const job = await jobOfRun(database, run_id);
      const thread = job && { job: job.id, rule: job.rule, lane: job.lane, rule_group: job.rule_group };
      const question = { key, title, text, options, source: job?.source };
      await insertCard(database, at, { run_id, kind: "ask", origin: "run", ...question, ...thread });
    }
  } else if (event.type === "question.answered") {
    // The hub has settled the card already if the answer came through it, and knows by whom.
    for (const card of await cards.where("key", "=", event.key).execute()) {
      if (card.state !== "open") continue;
      await changeCard(database, at, card, "card.answered", { state: "decided", answer: event.answer, decided_at: at });
    }
  } else if (event.type === "run.ended") {
    const answered = (await cards.execute()).filter((card) => card.state === "decided");
    // The last answer came while the run was parking, too late for it to see and too early to wake it.
    if (event.ending.stopReason === "question" && isAnswered(state) && answered[0]) {
      await database.updateTable("runs").set({ wake_at: at }).where("id", "=", run_id).execute();
    }
    for (const card of answered) {
      await changeCard(database, at, card, "card.done", { state: "done", result: event.ending.detail, closed_at: at });
    }
  }
}

/** A parent may also park on its children's questions, which are not among its own. */
const isAnswered = (state: RunState) =>
  state.questions.length === 0 && state.spec.workflow.kind === "loop" && !state.batch && !lineageOf(state.spec);

function labelOf(spec: RunSpec): string {
  const { workflow, item, part } = spec;
  if (spec.job?.plain) return "job";
  if (workflow.kind !== "loop") return workflow.kind === "chain" ? `chain:${workflow.name}` : "plan";
  return presetOf(spec)?.name ?? part?.kind ?? (item ? "item" : "goal");
}

const placeColumns = ({ dir, checkout, worktree }: RunSpec) => ({
  dir,
  root: checkout,
  branch: worktree?.branch ?? null,
});

const usageColumns = (usage: Usage) => ({
  input_tokens: usage.inputTokens,
  output_tokens: usage.outputTokens,
  cache_read_tokens: usage.cacheReadTokens,
  cache_write_tokens: usage.cacheWriteTokens,
  cost_usd: usage.costUsd,
});
