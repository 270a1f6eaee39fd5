/** Every key of autoloops.toml: how it is read, and its default. `npm run docs` writes it into docs/configuration.md. */

import * as v from "valibot";
import { AGENT_NAMES } from "../../agents/names.js";
import { orElse } from "../../host/files.js";
import { choice, count, dollars, duration, flag, SCHEMAS, type SettingName, scalar, text, texts } from "../values.js";

/** `"a,b"` is a list of two. A comma within quotes or brackets does not divide. */
function listIn(value: unknown): unknown {
  if (typeof value !== "string") return value;
  const json = value.startsWith("[") && orElse(null, () => JSON.parse(value));
  const items = value.match(/(?:"[^"]*"|'[^']*'|\([^()]*\)|\{[^{}]*\}|\[[^[\]]*\]|[^,])+/g) ?? [];
  return json || items.map((item) => item.trim()).filter(Boolean);
}

const listOf = <T extends v.GenericSchema>(item: T) =>
  v.pipe(v.unknown(), v.transform(listIn), v.array(item, "a list of texts"));

const between = (least: number, most: number, expected: string, accepts = Number.isFinite) =>
  v.pipe(
    scalar(expected),
    v.transform((value) => (value === "" ? Number.NaN : Number(value))),
    v.check((value) => accepts(value) && value >= least && value <= most, expected),
  );

export const list = listOf(text);
export const number = between(-Infinity, Infinity, "a number");
export const branches = between(1, 64, "a whole number from 1 to 64", Number.isInteger);
export const joinMode = choice("wait_for_all", "first_success", "timeout");
export const yesNo = v.pipe(
  v.unknown(),
  v.transform((value) => (typeof value !== "object" && /^[01]?$/.test(String(value)) ? String(value) === "1" : value)),
  flag,
);
const anyText = v.pipe(v.string("text"), v.trim());
const fromZero = between(0, Infinity, "a whole number, 0 or more", Number.isSafeInteger);
const share = between(0, 1, "a number from 0 to 1");
const budget = between(-Infinity, Infinity, "a whole number of characters, or 0 for no limit", Number.isSafeInteger);
const cleanup = v.pipe(
  text,
  v.transform((word) => v.parse(v.fallback(SCHEMAS.cleanup, "never"), word)),
);

/** `setting` is what it sets for goals and plans too. `unused` says why a value other than the default does nothing. */
const key = <T extends v.GenericSchema, const D extends v.InferOutput<T> | undefined = undefined>(
  schema: T,
  more: { default?: D; setting?: SettingName; unused?: string } = {},
) => ({ schema, ...more }) as { schema: T; default: D; setting?: SettingName; unused?: string };

const IN_HOME = "runs are recorded in AUTOLOOP_HOME";

/** The same for `backend.*`, `review.*` and a role's `backend_*`. */
export const BACKEND = {
  kind: key(choice("command", "claude-sdk", ...AGENT_NAMES, "acp", "kiro", "hermes")),
  command: key(text),
  args: key(listOf(v.pipe(scalar("a list of texts"), v.transform(String), v.excludes("\0", "plain text")))),
  prompt_mode: key(choice("arg", "stdin", "file", "acp")),
  model: key(text),
  trust_all_tools: key(yesNo),
  provider: key(text, { default: "generic" }),
  agent: key(text),
  profile: key(text),
};

export const prefixed = <P extends string, T extends object>(prefix: P, table: T) =>
  Object.fromEntries(Object.entries(table).map(([name, row]) => [prefix + name, row])) as {
    [Name in keyof T & string as `${P}${Name}`]: T[Name];
  };

export const schemasOf = <T extends Record<string, { schema: v.GenericSchema }>>(table: T) =>
  Object.fromEntries(Object.entries(table).map(([name, { schema }]) => [name, schema])) as {
    [Name in keyof T]: T[Name]["schema"];
  };

/** Where two keys have one `setting`, the later wins. */
export const KEYS = {
  ...prefixed("backend.", {
    ...BACKEND,
    command: key(text, { setting: "agent" }),
    args: key(BACKEND.args.schema, { setting: "agentArgs" }),
    model: key(text, { setting: "model" }),
    trust_all_tools: key(yesNo, { default: false, setting: "trustAllTools" }),
    sandbox: key(SCHEMAS.sandbox, { default: "auto", setting: "sandbox" }),
    fallback: key(texts, { setting: "fallback" }),
    escalate: key(list, { setting: "escalate" }),
    reviewer: key(text, { setting: "reviewer" }),
    timeout_ms: key(duration, { default: 3_600_000, setting: "roundTimeout" }),
    idle_timeout: key(duration, { default: 600_000, setting: "idleTimeout" }),
    disallowed_tools: key(list),
    usage_from: key(choice("file"), { default: "file" }),
  }),
  ...prefixed("event_loop.", {
    max_iterations: key(count, { default: 3, setting: "maxIterations" }),
    max_cost_usd: key(dollars, { default: 20, setting: "maxCost" }),
    max_runtime: key(duration, { default: 43_200_000, setting: "maxRuntime" }),
    max_iteration_runtime: key(duration, { setting: "roundTimeout" }),
    completion_event: key(text, { default: "task.complete" }),
    completion_promise: key(anyText, { default: "LOOP_COMPLETE" }),
    required_events: key(list),
    completion_must_be_last: key(yesNo, { default: false }),
    prompt: key(text),
    prompt_file: key(texts),
    stall_iterations: key(count),
    premature_max_rearms: key(fromZero, { default: 1 }),
    transient_max_pauses: key(fromZero, { default: 19 }),
    transient_pause: key(duration, { default: 1_000 }),
    transient_backoff_cap: key(duration, { default: 300_000 }),
    ask_event: key(anyText, { default: "human.ask" }),
    ask_timeout: key(duration),
    ask_poll_ms: key(duration, { default: 500, unused: "an answer is noticed at once" }),
    audit_file_mods: key(yesNo, { default: true }),
  }),
  ...prefixed("acceptance.", {
    verify_cmds: key(list, { setting: "check" }),
    verify_cmd: key(texts, { setting: "check" }),
    detect: key(yesNo),
    timeout: key(duration, { default: 1_800_000, setting: "checkTimeout" }),
    protect: key(list, { setting: "protect" }),
    review: key(SCHEMAS.review, { default: "auto", setting: "review" }),
    review_prompt: key(texts),
    review_prompt_file: key(texts),
    criteria: key(list),
    assert_no_todo: key(yesNo, { default: false }),
    assert_no_skipped_tests: key(yesNo, { default: false }),
    assert_no_secrets: key(yesNo, { default: false }),
    assert_clean_tree: key(yesNo, { default: false }),
    screen_test_tamper: key(yesNo, { default: true }),
  }),
  ...prefixed("review.", {
    enabled: key(yesNo, { default: true }),
    every_iterations: key(count),
    adversarial_first: key(yesNo, { default: true }),
    on_error: key(choice("hold", "exit", "continue"), { default: "hold" }),
    min_confidence: key(share, { default: 0.5 }),
    timeout_ms: key(duration, { default: 300_000 }),
    prompt: key(text),
    prompt_file: key(texts, { default: ["metareview.md"] }),
    ...BACKEND,
  }),
  ...prefixed("progress.", {
    metric_cmd: key(text),
    name: key(text, { default: "progress" }),
    timeout: key(duration, { default: 60_000 }),
    keep: key(SCHEMAS.better),
    samples: key(branches, { default: 1 }),
    min_gain: key(share, { default: 0 }),
  }),
  ...prefixed("parallel.", {
    enabled: key(yesNo, { default: false }),
    max_branches: key(branches, { default: 3 }),
    branch_timeout_ms: key(duration, { default: 180_000 }),
    "aggregate.mode": key(joinMode, { default: "wait_for_all" }),
    "aggregate.timeout_ms": key(duration),
  }),
  "stage.concurrency": key(branches),
  "stage.branch_timeout_ms": key(duration, { default: 180_000 }),
  "isolation.enabled": key(yesNo, { setting: "worktree" }),
  ...prefixed("worktree.", {
    enabled: key(yesNo, { default: false, setting: "worktree" }),
    branch_prefix: key(text, { default: "autoloop", setting: "branchPrefix" }),
    merge_strategy: key(SCHEMAS.mergeStrategy, { default: "squash", setting: "mergeStrategy" }),
    cleanup: key(cleanup, { default: "on_success", setting: "cleanup" }),
    setup: key(text, { setting: "setup" }),
  }),
  ...prefixed("hooks.", {
    pre_run: key(text),
    pre_iteration: key(text),
    post_iteration: key(text),
    post_run: key(text),
    on_accept: key(text),
    on_failure: key(text),
    strict: key(yesNo, { default: false }),
  }),
  "notify.command": key(text, { setting: "notify" }),
  "notify.on": key(listOf(SCHEMAS.notifyOn.item), { default: ["completed", "failed", "stopped"], setting: "notifyOn" }),
  "notify.timeout_ms": key(duration, { default: 10_000, setting: "notifyTimeout" }),
  "memory.prompt_budget_chars": key(budget, { default: 8_000 }),
  "tasks.prompt_budget_chars": key(budget, { default: 4_000 }),
  "profiles.default": key(list),
  "harness.instructions_file": key(texts, { default: ["harness.md"] }),
  "preset.merges": key(yesNo, { default: false }),
  "plan.item_iterations": key(count, { default: 6, setting: "itemIterations" }),
  ...prefixed("core.", {
    memory_file: key(text, { default: ".autoloop/memory.jsonl" }),
    state_dir: key(text, { default: ".autoloop", unused: "a run's notes are in .autoloop/runs" }),
    journal_file: key(text, { default: ".autoloop/journal.jsonl", unused: IN_HOME }),
    events_file: key(text, { default: ".autoloop/journal.jsonl", unused: IN_HOME }),
    tasks_file: key(text, { default: ".autoloop/tasks.jsonl", unused: IN_HOME }),
    log_level: key(text, { default: "info", unused: "flags decide how much is printed" }),
    run_id_format: key(text, { default: "human", unused: "run ids have one form" }),
  }),
};

export type Key = keyof typeof KEYS;

export type Value<K extends Key> = v.InferOutput<(typeof KEYS)[K]["schema"]>;

export const KEY_SCHEMAS = schemasOf(KEYS);
