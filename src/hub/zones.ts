/** Time zones. `Intl` costs a process 9 MB, so it is asked only about a zone other than UTC and the system's. */
import { readlinkSync } from "node:fs";
import { orElse } from "../host/files.js";

const IN_ZONEINFO = /^.*zoneinfo\/(?:posix\/)?/;

let system: string | undefined;

export function systemZone(): string {
  if (system) return system;
  const link = orElse("", () => readlinkSync("/etc/localtime"));
  const named = process.env.TZ === undefined && IN_ZONEINFO.test(link) && link.replace(IN_ZONEINFO, "");
  system = named || new Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (!system || system === "Etc/Unknown") system = "UTC";
  return system;
}

const formats = new Map<string, Intl.DateTimeFormat>();

/** What the zone's clocks are ahead of UTC at that moment. Throws for an unknown zone. */
export function offsetMs(zone: string, atMs: number): number {
  if (zone === "UTC") return 0;
  if (zone === systemZone()) return -60_000 * new Date(atMs).getTimezoneOffset();
  const format = formats.get(zone) ?? new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" });
  formats.set(zone, format);
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(atMs)) ?? [];
  return (sign === "-" ? -60_000 : 60_000) * (60 * Number(hours) + Number(minutes));
}

export const isZone = (name: string) => orElse(false, () => Number.isFinite(offsetMs(name, 0)));

/** As in "2027-03-14 09:30". Its first ten characters are the day. */
export const localTime = (zone: string, atMs: number) =>
  new Date(atMs + offsetMs(zone, atMs)).toISOString().slice(0, 16).replace("T", " ");
