/** Reads when a usage limit lifts from the notice that announces it. */

import { DAY_MS, HOUR_MS, spanMs } from "../core/time.js";
import { localOffsetMs, offsetMs } from "../host/zones.js";

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

const LEAD = String.raw`\b(?:resets?|try again)`;
const UNIX_SECONDS = /(?:\||"resets_at": ?)(\d{10})\b/;
const ISO_TIME = new RegExp(String.raw`${LEAD} (?:at )?(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))`, "i");
const DURATION = new RegExp(String.raw`${LEAD} in ~?((?:[\d.]+ ?[dhms][a-z]*,? ?(?:and )?)+)`, "i");
const CLOCK_TIME = new RegExp(
  `${LEAD} (?:at |on )?` +
    String.raw`(?:(?<month>${MONTHS.join("|")})[a-z]* (?<day>\d\d?)(?:st|nd|rd|th)?,? (?:(?<year>\d{4}),? )?(?:at )?)?` +
    String.raw`(?<hour>\d\d?)(?=:\d\d|\s?[ap]m)(?::(?<minute>\d\d)(?::(?<second>\d\d))?)?(?:\s?(?<half>[ap]m))?` +
    String.raw`(?: ?\((?<zone>[\w/+-]+)\)| (?<utc>UTC|GMT)\b)?`,
  "i",
);

/** In Unix milliseconds, and possibly just past. A time with no zone is local. */
export function resetTime(notice: string, now: number): number | undefined {
  const seconds = UNIX_SECONDS.exec(notice)?.[1];
  if (seconds) return Number(seconds) * 1000;
  const iso = ISO_TIME.exec(notice)?.[1];
  if (iso) return Date.parse(iso) || undefined;
  const duration = DURATION.exec(notice)?.[1];
  if (duration) return now + durationMs(duration.toLowerCase());
  const clock = CLOCK_TIME.exec(notice)?.groups;
  try {
    return clock && nextOccurrence(clock, now);
  } catch {
    return undefined; // An unknown zone: no time is better than one that is hours out.
  }
}

const durationMs = (words: string) =>
  [...words.matchAll(/(\d+(?:\.\d+)?) ?(ms|[dhms])/g)].reduce((sum, [, count, unit]) => sum + spanMs(count, unit), 0);

function nextOccurrence(said: Record<string, string | undefined>, now: number): number | undefined {
  const zone = said.zone ?? said.utc;
  const offsetAt = (instant: number) => (zone ? offsetMs(zone, instant) : localOffsetMs(instant));
  // Twice, because the zone's offset may change between the first guess and the answer.
  const instantOf = (wall: number) => wall - offsetAt(wall - offsetAt(wall));
  const hour = said.half ? (Number(said.hour) % 12) + (/p/i.test(said.half) ? 12 : 0) : Number(said.hour);
  const time = [hour, Number(said.minute ?? 0), Number(said.second ?? 0)];
  const today = new Date(now + offsetAt(now));
  const dateAfter = (step: number): [year: number, month: number, day: number] =>
    said.month
      ? [Number(said.year ?? today.getUTCFullYear() + step), MONTHS.indexOf(said.month.toLowerCase()), Number(said.day)]
      : [today.getUTCFullYear(), today.getUTCMonth(), today.getUTCDate() + step];
  // Notices round their times down, so one that has only just passed does not mean tomorrow or next year.
  const earliest = now - (said.month ? DAY_MS : HOUR_MS);
  return [-1, 0, 1].map((step) => instantOf(Date.UTC(...dateAfter(step), ...time))).find((at) => at > earliest);
}
