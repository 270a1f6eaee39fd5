import { spanMs } from "../core/time.js";
import { badInput } from "../host/errors.js";

/** A time, or a duration from now in `direction`. A time with no offset is this machine's. */
export function timeOf(given: string, direction: 1 | -1): number {
  const text = String(given).trim();
  const [, count, unit] = /^(\d{1,6})\s*([smhdw])$/i.exec(text) ?? [];
  if (count) return Date.now() + direction * spanMs(count, unit);
  const [, day = "", clock = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d\S*))?$/i.exec(text) ?? [];
  const time = Date.parse(`${day}T${clock}`);
  // Date takes 30 February for a day in March.
  if (!Number.isNaN(time) && new Date(day).toISOString().startsWith(day)) return time;
  throw badInput(
    "bad_time",
    `"${given}" is not a time.`,
    "Give one such as 2030-01-31T09:00, or a duration such as 90m, 2h or 7d.",
  );
}
