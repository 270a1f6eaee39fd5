/** The driver's copy of a project's memory. Each round takes in only what has changed since the one before. */
import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fitting, lineOf, type Memory, withChanges, wordsOf } from "../../core/memory.js";
import { relevance } from "../../core/relevance.js";
import { originOf } from "../../core/spec.js";
import { Mutex } from "../../host/mutex.js";
import type { Journal } from "../../journal/journal.js";
import { changesSince } from "../../journal/memories.js";
import { asMemoryLines } from "../../workflows/memory-file.js";
import type { Run } from "../run.js";
import { importMemory } from "./import.js";

/** More than any text can score. */
const PREFERENCE_WEIGHT = 1e6;

/** A plan's items and a chain's steps share one. */
type Copy = { turn: Mutex; file: string; revision: number; entries: Memory[] };
const copies = new WeakMap<Journal, Map<string, Copy>>();

/** What a run's prompt would hold of `entries`, and the scores that it was chosen by. */
type Choice = { entries: Memory[]; chosen: Memory[]; score?: (entry: Memory) => number };
const choices = new WeakMap<Run, Choice>();

/** `file` has every entry. `chosen` is as many as fit the run's budget, the most wanted first. */
export async function projectMemory(run: Run): Promise<{ file: string; count: number; chosen: Memory[] }> {
  const { file, entries } = await currentCopy(run);
  const choice = choices.get(run) ?? { entries: [], chosen: [] };
  if (choice.entries !== entries) choose(choice, entries, run);
  choices.set(run, choice);
  return { file, count: entries.length, chosen: choice.chosen };
}

function currentCopy({ parts: { journal, listener }, state: { spec }, store }: Run): Promise<Copy> {
  const ofJournal = copies.get(journal) ?? new Map<string, Copy>();
  const own = join(store, "memory.jsonl");
  const copy = ofJournal.get(originOf(spec)) ?? { turn: new Mutex(), file: own, revision: 0, entries: [] };
  copies.set(journal, ofJournal.set(originOf(spec), copy));
  return copy.turn.run(async () => {
    const warn = (message: string) => listener({ type: "warning", message });
    const { revision } = await importMemory(journal.database, originOf(spec), spec.recall.memoryFile, warn);
    // The run whose folder held the file may have been cleaned away.
    if (revision > 0 && !existsSync(copy.file)) Object.assign(copy, { file: own, revision: 0, entries: [] });
    if (revision === copy.revision) return copy;
    const changes = await changesSince(journal.database, originOf(spec), copy.revision);
    (copy.revision === 0 ? writeFileSync : appendFileSync)(copy.file, asMemoryLines(changes), { mode: 0o600 });
    return Object.assign(copy, { revision, entries: withChanges(copy.entries, changes) });
  });
}

function choose(choice: Choice, entries: Memory[], { state: { spec } }: Run): void {
  const room = spec.recall.memoryChars ?? Number.POSITIVE_INFINITY;
  const isOver = choice.score || fitting(entries, room, lineOf).length < entries.length;
  if (isOver) choice.score ??= scorer(spec.goal, entries);
  const { score = () => 0 } = choice;
  const weightOf = (entry: Memory) => score(entry) + (entry.type === "preference" ? PREFERENCE_WEIGHT : 0);
  // Among equals the newer comes first.
  const weighed = entries.map((entry) => ({ entry, weight: weightOf(entry) })).reverse();
  const ranked = weighed.sort((a, b) => b.weight - a.weight).map(({ entry }) => entry);
  Object.assign(choice, { entries, chosen: fitting(ranked, room, lineOf) });
}

/** Scores each entry once. */
function scorer(goal: string, entries: Memory[]): (entry: Memory) => number {
  const textOf = (entry: Memory) => (entry.type === "learning" ? entry.text : wordsOf(entry));
  const { scores, score } = relevance(goal, entries.map(textOf));
  const known = new Map(entries.map((entry, at) => [entry, scores[at]]));
  return (entry) => {
    if (!known.has(entry)) known.set(entry, score(textOf(entry)));
    return known.get(entry) ?? 0;
  };
}
