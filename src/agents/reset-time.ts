/** Reads when a usage limit lifts from the notice that announces it. */

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;
const UNIT_MS: Record<string, number> = { d: DAY_MS, h: HOUR_MS, m: MINUTE_MS, s: 1000 };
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

function durationMs(words: string): number {
  let total = 0;
  for (const [, count, unit = ""] of words.matchAll(/(\d+(?:\.\d+)?) ?(ms|[dhms])/g)) {
    total += Number(count) * (UNIT_MS[unit] ?? 1);
  }
  return total;
}

function nextOccurrence(said: Record<string, string | undefined>, now: number): number | undefined {
  const wallClockAt = wallClock(said.zone ?? said.utc);
  // Twice, because the zone's offset may change between the first guess and the answer.
  const instantOf = (wall: number) => {
    const guess = wall - (wallClockAt(wall) - wall);
    return wall - (wallClockAt(guess) - guess);
  };
  const hour = said.half ? (Number(said.hour) % 12) + (/p/i.test(said.half) ? 12 : 0) : Number(said.hour);
  const time = [hour, Number(said.minute ?? 0), Number(said.second ?? 0)];
  const today = new Date(wallClockAt(now));
  const dateAfter = (step: number): [year: number, month: number, day: number] =>
    said.month
      ? [Number(said.year ?? today.getUTCFullYear() + step), MONTHS.indexOf(said.month.toLowerCase()), Number(said.day)]
      : [today.getUTCFullYear(), today.getUTCMonth(), today.getUTCDate() + step];
  // Notices round their times down, so one that has only just passed does not mean tomorrow or next year.
  const earliest = now - (said.month ? DAY_MS : HOUR_MS);
  return [-1, 0, 1].map((step) => instantOf(Date.UTC(...dateAfter(step), ...time))).find((at) => at > earliest);
}

/** What a clock in the zone shows at an instant, written as if that were UTC. */
function wallClock(timeZone: string | undefined): (instant: number) => number {
  const format = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  return (instant) => {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(instant)) ?? [];
    return instant + (sign === "-" ? -1 : 1) * (Number(hours) * HOUR_MS + Number(minutes) * MINUTE_MS);
  };
}
