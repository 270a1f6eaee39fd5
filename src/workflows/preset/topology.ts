/** Roles, handoffs, gates and stages, as a topology file gives them. */
import { availableParallelism } from "node:os";
import * as v from "valibot";
import type { Evidence, Gate, Preset, Stage } from "../../core/preset.js";
import type { Role } from "../../core/spec.js";
import { isPattern, matches } from "../../core/topics.js";
import { isSlowPattern } from "../../host/slow-pattern.js";
import { didYouMean } from "../../host/suggest.js";
import { choice, count, duration, text, texts } from "../values.js";
import { BACKEND, branches, joinMode, list, number, prefixed, schemasOf, yesNo } from "./keys.js";
import { type Config, warnIfUnused } from "./layers.js";
import { checkPlaceholders, type Texts } from "./texts.js";
import {
  type Entries,
  type Entry,
  errorAt,
  readEntries,
  readTables,
  type Spot,
  type Warning,
  warningAt,
} from "./toml.js";

const ROLE_BACKEND = prefixed("backend_", BACKEND);

const ROLE = {
  ...{ id: text, emits: list, prompt: text, prompt_file: texts, read_only: yesNo, disallowed_tools: list },
  ...{ concurrency: branches, "aggregate.mode": joinMode, "aggregate.timeout_ms": duration },
  ...{ ...schemasOf(ROLE_BACKEND), backend_timeout_ms: duration },
};

const GATE = { event: text, requires: list, evidence: v.unknown(), blocked: text, failed: text };

const EVIDENCE = {
  ...{ key: text, type: choice("generic", "test", "lint", "typecheck", "coverage", "mutation") },
  ...{ min: number, max: number, status: choice("passed", "failed", "passing", "failing"), command: texts },
};

const STAGE = {
  ...{ id: text, trigger: text, on: text, kind: choice("discovery", "verdict"), on_pass: text, on_fail: text },
  ...{ role: text, branches, roles: list, requires: list, quorum: count, synthesizer_role: text },
  join: choice("concat", "dedup-by-key", "count-threshold", "majority-vote", "synthesize"),
  ...{ vote_field: text, vote_threshold: choice("majority", "supermajority", "unanimous") },
  ...{ items_field: text, key_field: text, count_min: count },
};

const TOP = { name: text, completion: text, role: v.unknown(), gate: v.unknown(), stage: v.unknown() };

export type RoleEntries = Entries<typeof ROLE>;

export type Topology = Pick<Preset, "roles" | "handoffs" | "gates" | "stages"> & {
  name: string | undefined;
  completion: string | undefined;
  /** By role id. */
  written: Map<string, RoleEntries>;
  /** Where each role, gate and stage stands in its file. */
  spots: Map<object, Spot>;
};

export function readTopology(entries: Entry[], config: Config, prompts: Texts, warnings: Warning[]): Topology {
  const [written, spots] = [new Map<string, RoleEntries>(), new Map<object, Spot>()];
  const placed = <T extends object>(thing: T, spot: Spot) => spots.set(thing, spot) && thing;

  const roles = readTables("role", ROLE, entries, warnings).flatMap(({ read, spot }) => {
    const id = read.id?.value;
    if (!read.id || !id) {
      warnings.push(warningAt(spot, "role-without-id", 'This [[role]] has no id, and is left out. Add id = "name".'));
      return [];
    }
    if (written.has(id)) throw errorAt(read.id, `There are two roles with the id "${id}".`, "Rename or remove one.");
    written.set(id, read);
    for (const [key, row] of Object.entries(ROLE_BACKEND)) {
      const entry = read[key as keyof typeof ROLE_BACKEND];
      if (entry) warnIfUnused(entry, row, warnings);
    }
    return [placed(roleOf(id, read, config, prompts), spot)];
  });
  const gates = readTables("gate", GATE, entries, warnings).map(({ read, own, spot }) =>
    placed(gateOf(read, readTables("evidence", EVIDENCE, own, warnings), spot), spot),
  );
  const stages = readTables("stage", STAGE, entries, warnings).map(({ read, spot }) =>
    placed(stageOf(read, spot, config), spot),
  );
  const isHandoff = ({ key }: Entry) => /^handoff(\.|$)/i.test(key);
  const handoffs = entries.filter(isHandoff).map((entry) => handoffOf(entry, [...written.keys()]));
  const top = readEntries(
    TOP,
    entries.filter((entry) => !isHandoff(entry)),
    warnings,
  );
  return { name: top.name?.value, completion: top.completion?.value, roles, handoffs, gates, stages, written, spots };
}

function required<T>(entry: Entry<T | undefined> | undefined, key: string, table: string, spot: Spot): T {
  if (entry?.value !== undefined) return entry.value;
  throw errorAt(spot, `This ${table} has no ${key}.`, `Add ${key} = "...".`);
}

function requirePattern(name: string, spot: Spot): string {
  if (!isPattern(name)) return name;
  try {
    matches(name, "");
  } catch (error) {
    const reason = (error as Error).message.split(": ").at(-1);
    throw errorAt(
      spot,
      `${name} is not a regular expression (${reason}).`,
      "Correct it, or name the event without slashes.",
    );
  }
  if (!isSlowPattern(name.slice(1, -1), (topic) => matches(name, topic))) return name;
  const next = "Take out the repeat within a repeat: write a+ for (a+)+.";
  throw errorAt(spot, `${name} would take too long over a long event name.`, next);
}

function roleOf(id: string, read: RoleEntries, config: Config, prompts: Texts): Role {
  const { emits, concurrency, backend_timeout_ms: timeout } = read;
  const fan = concurrency?.value && {
    branches: concurrency.value,
    timeoutMs: config.get("parallel.branch_timeout_ms"),
    join: {
      mode: read["aggregate.mode"]?.value ?? config.get("parallel.aggregate.mode"),
      timeoutMs: read["aggregate.timeout_ms"]?.value ?? config.get("parallel.aggregate.timeout_ms") ?? null,
    },
  };
  return {
    id,
    instructions: prompts.inline(read.prompt) || prompts.named(read.prompt_file),
    emits: emits?.value?.map((name) => requirePattern(name, emits)) ?? [],
    access: read.read_only?.value ? "notes" : "edit",
    ...(timeout?.value && { timeoutMs: timeout.value }),
    ...(fan && { fan }),
  };
}

function handoffOf(entry: Entry, ids: string[]): Preset["handoffs"][number] {
  const on = entry.key.slice("handoff.".length);
  const { success, output: to } = v.safeParse(list, entry.value);
  if (!success || on === "")
    throw errorAt(entry, `${entry.key} is not a handoff.`, 'Under [handoff], write "event" = ["role"].');
  const unknown = to.find((id) => !ids.includes(id));
  if (unknown === undefined) return { on: requirePattern(on, entry), to };
  const next = didYouMean(unknown, ids, "Add a [[role]] with that id, or name one that exists.");
  throw errorAt(entry, `The handoff "${on}" goes to "${unknown}", and there is no such role.`, next);
}

function gateOf(read: Entries<typeof GATE>, rules: { read: Entries<typeof EVIDENCE>; spot: Spot }[], spot: Spot): Gate {
  const event = required(read.event, "event", "[[gate]]", spot);
  const ruleOf = (key: string, rule: Entries<typeof EVIDENCE> = {}): Evidence => {
    checkPlaceholders(rule.command);
    return {
      ...{ key, type: rule.type?.value ?? "generic", min: rule.min?.value ?? null, max: rule.max?.value ?? null },
      status: rule.status?.value?.startsWith("fail") ? "failed" : "passed",
      commands: rule.command?.value ?? [],
    };
  };
  const typed = rules.map((rule) => ruleOf(required(rule.read.key, "key", "evidence", rule.spot), rule.read));
  const plain = (read.requires?.value ?? []).filter((key) => !typed.some((rule) => rule.key === key));
  const blocked = read.blocked?.value ?? `${event.replace(/\.[^.]*$/, "")}.blocked`;
  return {
    event,
    evidence: [...plain.map((key) => ruleOf(key)), ...typed],
    blocked,
    failed: read.failed?.value ?? blocked,
  };
}

function stageOf(read: Entries<typeof STAGE>, spot: Spot, config: Config): Stage {
  const id = required(read.id, "id", "[[stage]]", spot);
  const copies = read.role?.value ? Array<string>(read.branches?.value ?? 1).fill(read.role.value) : [];
  const roles = read.roles?.value?.length ? read.roles.value : copies;
  return {
    ...{ id, trigger: read.trigger?.value ?? read.on?.value ?? "", roles, requires: read.requires?.value ?? [] },
    quorum: read.quorum?.value ?? (read.kind?.value === "verdict" ? Math.ceil(roles.length / 2) : 1),
    join: read.join?.value ?? "concat",
    voteField: read.vote_field?.value ?? "affirm",
    voteThreshold: read.vote_threshold?.value ?? "majority",
    itemsField: read.items_field?.value ?? "items",
    keyField: read.key_field?.value ?? "key",
    countMin: read.count_min?.value ?? 1,
    synthesizer: read.synthesizer_role?.value ?? null,
    onPass: read.on_pass?.value ?? `${id}.passed`,
    onFail: read.on_fail?.value ?? `${id}.blocked`,
    concurrency: config.get("stage.concurrency") ?? Math.min(8, Math.max(1, availableParallelism() - 2)),
    timeoutMs: config.get("stage.branch_timeout_ms"),
  };
}
