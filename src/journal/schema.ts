import type { Generated, Kysely } from "kysely";
import type { Call, Outcome, StopReason } from "../core/events.js";
import type { MemoryRow } from "./memories.js";

/** `events` is the record. Every other table but the lease columns follows from it, in the same transaction. */
export type Tables = {
  format: { version: number };
  events: { run_id: string; seq: number; at: number; type: string; data: string };
  snapshots: { run_id: string; seq: number; state_version: number; state: string };
  runs: {
    id: string;
    goal: string;
    parent_id: string | null;
    dir: string;
    /** The user's checkout. */
    root: string;
    /** The branch of its worktree, if it has one. */
    branch: string | null;
    landed: 0 | 1;
    agent: string;
    /** Null until it ends or parks. */
    outcome: Outcome | null;
    stop_reason: StopReason | null;
    iterations: number;
    max_iterations: number;
    cost_usd: number | null;
    /** The role at work, during a round. */
    active_role: string | null;
    wake_at: number | null;
    seq: number;
    latest_event: string;
    created_at: number;
    updated_at: number;
    lease_owner: string | null;
    lease_epoch: number;
  };
  rounds: {
    run_id: string;
    call: number;
    iteration: number;
    role: string;
    purpose: Call["purpose"];
    tree_before: string | null;
    tree_after: string | null;
  };
  cards: {
    id: Generated<number>;
    run_id: string;
    key: string;
    title: string;
    text: string;
    /** A JSON list. */
    options: string;
    answer: string | null;
  };
  memories: MemoryRow;
  totals: { name: "rounds_done"; value: number };
};

export type Database = Kysely<Tables>;
