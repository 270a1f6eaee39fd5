/** Schedules. croner walks the calendar; the grammar and what a change of the clocks does are decided here. */

import { Cron } from "croner";
import { DAY_MS, MINUTE_MS } from "../core/time.js";
import { offsetMs } from "../host/zones.js";
import type { Trigger } from "./rules/rules.js";

const FIELDS = [
  { name: "minute", least: 0, most: 59 },
  { name: "hour", least: 0, most: 23 },
  { name: "day of the month", least: 1, most: 31 },
  { name: "month", least: 1, most: 12 },
  { name: "day of the week", least: 0, most: 7 },
];

function valuesOf(field: string, { name, least, most }: (typeof FIELDS)[number]): number[] {
  const values = field.split(",").flatMap((part) => {
    const [whole, first, last, step] = /^(?:\*|(\d+)(?:-(\d+))?)(?:\/(\d+))?$/.exec(part) ?? [];
    const [from, to] = [Number(first ?? least), Number(last ?? (first && !step ? first : most))];
    const by = Number(step ?? 1);
    if (!whole || from < least || to > most || from > to || by < 1)
      throw new Error(`its ${name} must be numbers from ${least} to ${most}, as in *, 1,3, 1-5 or */2`);
    return Array.from({ length: Math.floor((to - from) / by) + 1 }, (_, at) => from + at * by);
  });
  return [...new Set(values)];
}

type Schedule = {
  /** The next time on the clock's face, written as if it were UTC. */
  nextFace(afterMs: number): number | null;
  isHourly: boolean;
  isInterval: boolean;
};

const schedules = new Map<string, Schedule>();

function scheduleOf(cron: string): Schedule {
  const known = schedules.get(cron);
  if (known) return known;
  const fields = cron.trim().split(/\s+/);
  if (fields.length !== FIELDS.length)
    throw new Error('it needs five fields (minute, hour, day, month, weekday), as in "0 9 * * 1-5"');
  const lists = FIELDS.map((field, at) => valuesOf(fields[at] ?? "", field));
  const [minute, , day, , weekday] = fields.map((field) => field.startsWith("*"));
  const calendar = new Cron(lists.join(" "), { utcOffset: 0, domAndDow: day || weekday });
  const isHourly = lists[1]?.length === 24;
  const nextFace = (afterMs: number) => calendar.nextRun(new Date(afterMs))?.getTime() ?? null;
  const schedule = { nextFace, isHourly, isInterval: isHourly || minute === true };
  schedules.set(cron, schedule);
  return schedule;
}

/** Why it cannot be used, or null. */
export function cronFault(cron: string): string | null {
  try {
    return scheduleOf(cron).nextFace(0) === null ? "it never fires, since no such date exists" : null;
  } catch (error) {
    return (error as Error).message;
  }
}

/** When the zone's clocks show `face`. A set time fires once however the clocks change; an interval keeps its beat. */
function firingsAt(face: number, zone: string, { isHourly, isInterval }: Schedule): number[] {
  const [before, after] = [offsetMs(zone, face - DAY_MS), offsetMs(zone, face + DAY_MS)];
  if (before === after) return [face - before];
  const shown = [face - before, face - after].filter((at) => at + offsetMs(zone, at) === face);
  if (shown.length > 0 || isHourly) return isInterval ? shown : shown.slice(0, 1);
  let jump = face - after;
  while (offsetMs(zone, jump) === before) jump += MINUTE_MS;
  return [jump];
}

/** The first firing later than `afterMs`; null for a trigger that is no schedule. */
export function nextFiring(trigger: Trigger, afterMs: number): number | null {
  if (!("cron" in trigger)) return null;
  const { cron, timezone } = trigger;
  const schedule = scheduleOf(cron);
  // If the clocks are about to go back, faces that have been shown will be shown again.
  const start = afterMs + Math.min(offsetMs(timezone, afterMs), offsetMs(timezone, afterMs + DAY_MS));
  const due: number[] = [];
  for (let face = schedule.nextFace(start); face !== null; face = schedule.nextFace(face)) {
    const firings = firingsAt(face, timezone, schedule);
    due.push(...firings.filter((at) => at > afterMs));
    if (firings[0] !== undefined && firings[0] > afterMs) return Math.min(...due);
  }
  return null;
}
