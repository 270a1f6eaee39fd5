import type { Generated, Kysely } from "kysely";
import type { Call, Outcome, StopReason } from "../core/events.js";
import type { Hold } from "../core/failover.js";
import type { RoundEnd } from "../core/round.js";
import type { DeliveryTables } from "./deliveries.js";
import type { FleetTables } from "./fleet-tables.js";
import type { HubTables } from "./hub-tables.js";
import type { KeyTables } from "./keys.js";
import type { MemoryTables } from "./memories.js";

/** `events` is the record of runs. Every other table here but the lease columns follows from it, in the same transaction. */
export type Tables = DeliveryTables &
  FleetTables &
  HubTables &
  KeyTables &
  MemoryTables & {
    format: { version: number };
    /** `call` is the latest call that had started, or 0. */
    events: { run_id: string; seq: number; at: number; call: number; type: string; data: string };
    snapshots: { run_id: string; seq: number; state_version: number; state: string };
    runs: {
      id: string;
      goal: string;
      /** A preset's name, or else `goal`, `plan`, `chain:NAME`, `item`, `branch` or, for a plain rule, `job`. */
      preset: string;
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
      ended_at: number | null;
      calls: number;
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
      /** The process that last drove it. */
      pid: number | null;
      /** On a shared journal, where its files and its conversation are. */
      machine: string | null;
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
      started_at: number;
      /** This and the next two are null until it ends. `seq` is that of its `round.ended`. */
      seq: number | null;
      ended: RoundEnd["kind"] | null;
      duration_ms: number | null;
      /** The last event that it emitted. */
      topic: string | null;
      /** A row of the agent table. Null for a round of the first release. */
      agent: string | null;
      model: string | null;
      input_tokens: Generated<number>;
      output_tokens: Generated<number>;
      cache_read_tokens: Generated<number>;
      cache_write_tokens: Generated<number>;
      cost_usd: number | null;
    };
    /** Sums over the runs that have ended or parked. Children are in their parents' figures, and cleaning takes nothing away. */
    tallies: {
      root: string;
      preset: string;
      outcome: Outcome;
      stop_reason: StopReason;
      runs: number;
      /** How many of them have a known cost. */
      priced: number;
      iterations: number;
      worked_ms: number;
      cost_usd: number;
    };
    /** The latest `agent.held` of each account and cause, until it ends or a person lifts it. */
    holds: {
      account: string;
      cause: Hold["cause"];
      /** A row of the agent table, and the label that the run which found it had for the agent. */
      name: string;
      agent: string;
      held_until: number;
      message: string;
      run_id: string;
    };
    /** `model` is empty for the agent's default. An empty `agent` counts the runs from before this table. */
    agent_tallies: { root: string; agent: string; model: string } & Record<AgentSum, Generated<number>>;
    /** On PostgreSQL only. `changed_at` is in microseconds. */
    run_files: { run_id: string; name: string; changed_at: number; gzipped: Buffer };
    totals: { name: "rounds_done" | "cards" | "pruned_facts"; value: number };
  };

export type AgentSum = "results" | "verified" | "rounds" | "worked_ms" | "priced" | "cost_usd" | "estimated_usd";

export type Database = Kysely<Tables>;
