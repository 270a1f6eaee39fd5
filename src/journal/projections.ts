import type { RunEvent } from "../core/events.js";
import { oneLine } from "../core/format.js";
import { lineageOf } from "../core/spec.js";
import { type RunState, totalUsage } from "../core/state.js";
import type { Lease } from "./lease.js";
import type { Database } from "./schema.js";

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
    agent: spec.agent.name,
    max_iterations: spec.limits.maxIterations,
    outcome: ending?.outcome ?? null,
    stop_reason: ending?.stopReason ?? null,
  };
  if (before === null) {
    const fixed = {
      id: run_id,
      parent_id: lineageOf(spec)?.parentId ?? null,
      goal: oneLine(lineageOf(spec)?.title ?? spec.goal, 500),
      dir: spec.dir,
      root: spec.checkout,
      branch: spec.worktree?.branch ?? null,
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

  if (event.type === "round.started") {
    const { call, iteration, role, purpose } = event;
    await database
      .insertInto("rounds")
      .values({ run_id, call, iteration, role, purpose, tree_before: state.tree })
      .execute();
  } else if (event.type === "round.ended") {
    await database
      .updateTable("rounds")
      .set({ tree_after: event.tree })
      .where("run_id", "=", run_id)
      .where("call", "=", event.call)
      .execute();
    await database
      .updateTable("totals")
      .set((row) => ({ value: row("value", "+", state.iterations - before.iterations) }))
      .where("name", "=", "rounds_done")
      .execute();
    for (const { options, expiresAt, ...question } of state.questions.slice(before.questions.length)) {
      await database
        .insertInto("cards")
        .values({ run_id, ...question, options: JSON.stringify(options) })
        .execute();
    }
  } else if (event.type === "question.answered") {
    await database
      .updateTable("cards")
      .set({ answer: event.answer })
      .where("run_id", "=", run_id)
      .where("key", "=", event.key)
      .execute();
  }
}
