/** The hub's tables. Times are Unix milliseconds. Each change is written in one transaction with its row in `facts`. */
import type { Generated, Selectable } from "kysely";
import type { Outcome } from "../core/events.js";

/** A job that is given up is `cancelled`, as the peer has it, and its `outcome` says why. */
export type JobState = "queued" | "claimed" | "done" | "nothing" | "cancelled";

/** How far work has come from the last thing that a person, a clock or an outside sender did. */
export type Depth = {
  hops: number;
  /** How often in a row it has woken itself. */
  wakes: number;
  /** The job that began the chain; null for that job and its events. */
  chain: number | null;
};

export type HubTables = {
  /** What happened, in order, for `why` and the stream. Append only. `data` is a JSON object. */
  facts: {
    seq: Generated<number>;
    at: number;
    type: string;
    rule: string | null;
    job: number | null;
    card: number | null;
    event: number | null;
    data: string;
  };
  /** Every event that ever came. Never pruned: `source` and `key`, the sender's id, are what deduplicates. */
  hub_events: {
    id: Generated<number>;
    source: string;
    key: string;
    /** An `Incoming`, as JSON. */
    data: string;
    received_at: number;
    /** `skipped`: every rule that matched was paused. `fused`: the hop fuse stopped it. */
    fate: "routed" | "skipped" | "unrouted" | "untrusted" | "fused";
    /** JSON lists of the rules that took it, and of those that would have. */
    routed: string;
    paused: string;
    /** For the hub's own answer or timer: the card, or the timer's entry in the context as JSON. */
    card: number | null;
    timer: string | null;
  };
  /** One batch of a thread's events. A thread is a rule and a lane. A job that has ended never changes. */
  jobs: Depth & {
    id: Generated<number>;
    rule: string;
    lane: string;
    /** Null when its events come from several. */
    source: string | null;
    state: JobState;
    /** The rule's group and agent as of the latest claim. */
    rule_group: string;
    agent: string;
    /** While queued, when it may start; null while it waits for approval. */
    due_at: number | null;
    /** The card that holds it, or held it. */
    approval_card: number | null;
    approved: Generated<0 | 1>;
    /** No more events may join it. */
    sealed: Generated<0 | 1>;
    event_count: number;
    /** The job whose question or timer started it, and the first of that line. */
    parent_id: number | null;
    origin_id: number | null;
    /** Claims; those that failed; and those that a crash of the hub cut off. */
    attempts: Generated<number>;
    failures: Generated<number>;
    crashes: Generated<number>;
    run_id: string | null;
    session_id: string | null;
    /** A `Session` as JSON, once it has had one. */
    session: string | null;
    /** While claimed, the dollars set aside for it. */
    budget_usd: number | null;
    /** What its run had cost when it was claimed, and what was booked after a crash ahead of the run's own report. */
    run_usd: Generated<number>;
    prebooked_usd: Generated<number>;
    /** A `Usage` as JSON, summed over attempts; null when none was reported. */
    usage: string | null;
    /** The engine's word on its run (`waiting` when that parked), or `failed` for a job that was given up. */
    outcome: Outcome | null;
    summary: string | null;
    error: string | null;
    branch: string | null;
    /** On a shared journal, where its latest claim went. With no worker, the hub on that machine had it. */
    worker: string | null;
    machine: string | null;
    created_at: number;
    claimed_at: number | null;
    finished_at: number | null;
  };
  /** Which job has which event. */
  job_events: { job: number; event: number };
  /** Events that a rule could not take, as it was paused, removed or unable to start, until they are replayed. */
  skipped: { rule: string; event: number; at: number };
  /** Checks not yet due. `id` is the fact that set it. With `run_id`, it wakes that parked run. */
  timers: Depth & {
    id: number;
    rule: string;
    lane: string;
    key: string;
    at: number;
    about: string;
    job: number;
    run_id: string | null;
  };
  /** A row for each rule that has had a job, a pause or a schedule, with how many of its jobs are in each state. */
  rule_states: Record<JobState, Generated<number>> & {
    rule: string;
    paused_at: number | null;
    paused_until: number | null;
    pause_reason: string | null;
    /** Its cron and time zone, and the next time that they fire. */
    schedule: string | null;
    fires_at: number | null;
    /** Failed attempts since the last that succeeded. */
    failures: Generated<number>;
  };
  /** What the hub has learnt of an agent: when its usage limit lifts, and what its dollars are. */
  agent_states: { agent: string; held_until: number | null; billing: "metered" | "estimate" | "unreported" | null };
  /** Sums for a rule and a day (`YYYY-MM-DD` in the rules' time zone). */
  spending: Record<SpendingSum, Generated<number>> & { day: string; rule: string };
  /** How many events and self-wakes each chain has caused. */
  chains: { id: number; events: number };
  /** Foreground runs that a hub is driving, or was when it stopped. A later lease than `epoch` is somebody else's. */
  woken_runs: { id: string; epoch: number };
  /** The hubs of a shared journal, one a machine. A hub is up for as long as its `owner` is alive, and one leads. */
  hubs: { machine: string; owner: string; leads: 0 | 1; started_at: number };
  /** One row: the last good rules, as JSON. */
  stored_rules: { id: 1; rules: string };
  /** Questions and notices, of the hub's threads and of the engine's runs, in one numbering. */
  cards: {
    id: number;
    /** The run that asked, if the engine waits for the answer; otherwise "". */
    run_id: string;
    /** Its identity within its run or thread. One made from the content starts with a line break. */
    key: string;
    kind: "ask" | "notice";
    /** `thread`: from a receipt or `ask --task`. `alert`: the hub's own. `tell`: from a source. */
    origin: "run" | "thread" | "approval" | "alert" | "tell";
    state: "open" | "decided" | "done" | "closed";
    version: number;
    /** The fact of its latest change. */
    seq: number;
    title: string;
    text: string;
    /** A JSON list. */
    options: string;
    recommend: number | null;
    about: Generated<string>;
    /** Born closed. */
    fyi: Generated<0 | 1>;
    /** Recorded, and sent to no channel. */
    silent: Generated<0 | 1>;
    rule: string | null;
    lane: Generated<string>;
    rule_group: string | null;
    source: string | null;
    job: number | null;
    deadline: number | null;
    default_choice: number | null;
    remind_ms: number | null;
    /** While open, the sooner of its deadline and its next reminder. */
    due_at: number | null;
    choice: number | null;
    answer: string | null;
    answered_by: string | null;
    result: string | null;
    created_at: number;
    decided_at: number | null;
    closed_at: number | null;
  };
};

/** `jobs` counts first claims, `script_jobs` among them, and `metered_usd` leaves out a subscription's estimates. `missing_*` count attempts. */
export const SPENDING_SUMS = [
  "jobs",
  "script_jobs",
  "done",
  "input_tokens",
  "output_tokens",
  "cached_tokens",
  "cost_usd",
  "metered_usd",
  "missing_tokens",
  "missing_cost",
] as const;
export type SpendingSum = (typeof SPENDING_SUMS)[number];

export type JobRow = Selectable<HubTables["jobs"]>;
export type CardRow = Selectable<HubTables["cards"]>;
export type RuleState = Selectable<HubTables["rule_states"]>;

const COUNT = "integer not null default 0";
const DEPTH = "hops integer not null, wakes integer not null, chain integer";

/** Part of format 1. */
export const HUB_TABLES = [
  `create table facts (seq integer primary key, at bigint not null, type text not null, rule text, job integer,
    card integer, event integer, data text not null)`,
  "create index facts_by_job on facts (job) where job is not null",
  "create index facts_by_card on facts (card) where card is not null",
  `create table hub_events (id integer primary key, source text not null, key text not null, data text not null,
    received_at bigint not null, fate text not null, routed text not null, paused text not null, card integer,
    timer text, unique (source, key))`,
  "create index unrouted_events on hub_events (id) where fate <> 'routed'",
  `create table jobs (id integer primary key, rule text not null, lane text not null, source text, state text not null,
    rule_group text not null, agent text not null, due_at bigint, approval_card integer, approved ${COUNT},
    sealed ${COUNT}, event_count integer not null, parent_id integer, origin_id integer, ${DEPTH}, attempts ${COUNT},
    failures ${COUNT}, crashes ${COUNT}, run_id text, session_id text, session text, budget_usd double precision,
    run_usd double precision not null default 0, prebooked_usd double precision not null default 0,
    usage text, outcome text, summary text, error text, branch text, created_at bigint not null, claimed_at bigint,
    finished_at bigint)`,
  "create index jobs_by_state on jobs (state, id)",
  "create index jobs_by_rule on jobs (rule, id)",
  "create index jobs_by_thread on jobs (rule, lane, state, id)",
  "create index jobs_by_due on jobs (rule, due_at, id) where due_at is not null",
  "create index jobs_by_run on jobs (run_id) where run_id is not null",
  "create table job_events (job integer not null, event integer not null, primary key (job, event))",
  "create index jobs_by_event on job_events (event)",
  "create table skipped (rule text not null, event integer not null, at bigint not null, primary key (rule, event))",
  `create table timers (id integer primary key, rule text not null, lane text not null, key text not null,
    at bigint not null, about text not null, job integer not null, run_id text, ${DEPTH}, unique (rule, lane, key))`,
  "create index timers_by_time on timers (at)",
  `create table rule_states (rule text primary key, queued ${COUNT}, claimed ${COUNT}, done ${COUNT},
    "nothing" ${COUNT}, cancelled ${COUNT}, paused_at bigint, paused_until bigint, pause_reason text, schedule text,
    fires_at bigint, failures ${COUNT})`,
  "create table agent_states (agent text primary key, held_until bigint, billing text)",
  `create table spending (day text not null, rule text not null,
    ${SPENDING_SUMS.map((sum) => `${sum} double precision not null default 0`).join(", ")}, primary key (day, rule))`,
  "create table chains (id integer primary key, events integer not null)",
  "create table woken_runs (id text primary key, epoch integer not null)",
  "create table stored_rules (id integer primary key, rules text not null)",
  `create table cards (id integer primary key, run_id text not null, key text not null, kind text not null,
    origin text not null, state text not null, version integer not null, seq integer not null, title text not null,
    text text not null, options text not null, recommend integer, about text not null default '', fyi ${COUNT},
    silent ${COUNT}, rule text, lane text not null default '', rule_group text, source text, job integer,
    deadline bigint, default_choice integer, remind_ms bigint, due_at bigint, choice integer, answer text,
    answered_by text, result text, created_at bigint not null, decided_at bigint, closed_at bigint)`,
  "create index cards_by_run on cards (run_id, key, state)",
  "create index cards_by_state on cards (state, id)",
  "create index cards_by_change on cards (seq)",
  "create index cards_by_answer on cards (rule, lane, decided_at) where decided_at is not null",
  "create index cards_by_due on cards (due_at) where due_at is not null",
];

/** Part of format 3. */
export const SHARED_HUB_TABLES = [
  "create table hubs (machine text primary key, owner text not null, leads integer not null, started_at bigint not null)",
  "alter table jobs add column worker text",
  "alter table jobs add column machine text",
  "alter table runs add column machine text",
  "alter table keys add column machine text",
];
