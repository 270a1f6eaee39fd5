import { listSome, oneLine } from "../../core/format.js";
import { badInput } from "../../host/errors.js";
import { didYouMean } from "../../host/suggest.js";
import { type Level, remembered } from "./draft.js";
import type { Identified } from "./identity.js";
import type { Plan } from "./plan.js";

/** The items that one declared dependency stands for. */
type Group = Identified[];
type Needs = Map<Identified, Group[]>;
export type Order = { after: Map<Identified, string[]>; gates: Plan["gates"] };

const label = (item: Identified) => `${item.id} ("${oneLine(item.title, 50)}")`;

/** What each item waits for, in the order that they should run. State plays no part. */
export function order(items: Identified[], name: string, independent: boolean): Order {
  const needs = resolveDependencies(items, name);
  // A plan that marks its parallel work has said that the rest is not.
  const loose = independent && !items.some((item) => item.path.some((level) => level.pace === "parallel"));
  const after: Order["after"] = new Map();
  const gates: Order["gates"] = {};
  const groupKeys = new Map<Group, string[]>();
  let gateCount = 0;

  function allOf(keys: string[]): string[] {
    if (keys.length < 2) return keys;
    const gate = `gate_${++gateCount}`;
    gates[gate] = keys;
    return [gate];
  }

  /** Places items that share their path above `depth`, and gives what stands for them all. */
  function place(members: Identified[], depth: number, before: string[]): string[] {
    const [first] = members;
    if (first?.path.length === depth) {
      const named = (needs.get(first) ?? []).flatMap((group) =>
        remembered(groupKeys, group, () => allOf(group.map((item) => item.key))),
      );
      after.set(first, [...new Set([...before, ...named])]);
      return [first.key];
    }
    let start = before;
    let unawaited: string[] = [];
    let sideBySide = false;
    for (const { level, run } of runs(members, depth)) {
      const parallel = level?.pace === "parallel" || (loose && level?.pace === "silent");
      const declared = level?.pace === "declared";
      if (!declared && !(parallel && sideBySide) && unawaited.length > 0) [start, unawaited] = [allOf(unawaited), []];
      unawaited.push(...place(run, depth + 1, declared ? before : start));
      // Among independent items, one that names its dependencies does not hold up the rest.
      sideBySide = parallel || (loose && declared && (sideBySide || unawaited.length === 1));
    }
    return allOf(unawaited);
  }

  const last = place(afterTheirNeeds(items, needs, name), 0, []);
  // Nothing waits for the plan as a whole.
  for (const key of last) delete gates[key];
  return { after, gates };
}

function runs(items: Identified[], depth: number) {
  const found: { level: Level | undefined; run: Identified[] }[] = [];
  for (const item of items) {
    const last = found.at(-1);
    if (last && last.level === item.path[depth]) last.run.push(item);
    else found.push({ level: item.path[depth], run: [item] });
  }
  return found;
}

function resolveDependencies(items: Identified[], name: string): Needs {
  const dependents = items.filter((item) => item.depends.length > 0);
  if (dependents.length === 0) return new Map();
  const members = new Map<Level, Group>();
  for (const item of items) for (const level of item.path) remembered(members, level, () => []).push(item);
  const ids = new Map<string, Group[]>();
  const aliases = new Map<string, Group[]>();
  for (const [{ id, alias }, group] of members) {
    if (id) remembered(ids, id.toLowerCase(), () => []).push(group);
    if (alias) remembered(aliases, alias.toLowerCase(), () => []).push(group);
  }
  for (const item of items) remembered(ids, item.id.toLowerCase(), () => [[item]]);

  function named(id: string, by: Identified): Group | undefined {
    const word = id.toLowerCase();
    const found = ids.get(word) ?? ids.get(word.replace(/^#/, "")) ?? aliases.get(word) ?? [];
    if (found.length < 2) return found[0];
    const namesakes = listSome(found.flatMap((group) => group.slice(0, 1).map(label)));
    const message = `${name}: ${label(by)} depends on ${id}, which names more than one thing: ${namesakes}.`;
    throw badInput("plan_duplicate_id", message, "Give each its own id.");
  }

  function resolve(id: string, by: Identified): Group {
    const group = named(id, by);
    if (group) return group;
    const [, from = "", to = ""] = /^(\S*?\d) ?(?:-|–|\.\.|to|through) ?(\S+)$/.exec(id) ?? [];
    const [first, last] = [named(from, by)?.[0], named(to, by)?.at(-1)];
    const range = first && last ? items.slice(items.indexOf(first), items.indexOf(last) + 1) : [];
    if (range.length > 0) return range;
    const known = items.filter((item) => item !== by).map((item) => item.id);
    const next = didYouMean(id, known, "Name the id of an item in this plan, or remove the dependency.");
    throw badInput("plan_unknown_id", `${name}: ${label(by)} depends on ${id}, which is not in the plan.`, next);
  }

  const groups = new Map<string, Group>();
  return new Map(
    dependents.map((item) => [item, item.depends.map((id) => remembered(groups, id, () => resolve(id, item)))]),
  );
}

/** Holds an item back until all that it names have passed, so that mere position never makes a cycle. */
function afterTheirNeeds(items: Identified[], needs: Needs, name: string): Identified[] {
  const passed = new Set<Identified>();
  const heldBy = new Map<Identified, Identified[]>();
  const unpassed = new Map<Group, Group>();
  function obstacle(item: Identified): Identified | undefined {
    for (const group of needs.get(item) ?? []) {
      const left = remembered(unpassed, group, () => [...group]);
      while (left.length > 0 && passed.has(left.at(-1) as Identified)) left.pop();
      if (left.length > 0) return left.at(-1);
    }
    return undefined;
  }
  for (const next of items) {
    const queue = [next];
    for (const item of queue) {
      const holder = obstacle(item);
      if (holder) remembered(heldBy, holder, () => []).push(item);
      else {
        passed.add(item);
        for (const held of heldBy.get(item) ?? []) queue.push(held);
      }
    }
  }
  const trail = new Set<Identified>();
  let stuck = items.find((item) => !passed.has(item));
  for (; stuck && !trail.has(stuck); stuck = obstacle(stuck)) trail.add(stuck);
  if (!stuck) return [...passed];
  const cycle = [...trail].slice([...trail].indexOf(stuck)).map(label);
  const who = cycle.length === 1 ? `${cycle[0]} waits for itself` : `${listSome(cycle, 10)} wait for each other`;
  throw badInput("plan_cycle", `${name} has a dependency cycle: ${who}.`, "Remove one of those dependencies.");
}
