/** Time zones. `Intl.DateTimeFormat` costs a process over 10 MB, so `Date` answers wherever it can. */
import { readlinkSync } from "node:fs";
import { orElse } from "./files.js";

const IN_ZONEINFO = /^.*zoneinfo\/(?:posix\/)?/;

/** The zones that `Date` can be lent. It takes a name that it does not know for UTC, without a word. */
let borrowable: string[] | undefined;

function isBorrowable(zone: string): boolean {
  borrowable ??= process.getBuiltinModule("node:worker_threads").isMainThread ? Intl.supportedValuesOf("timeZone") : [];
  return borrowable.includes(zone);
}

let system: string | undefined;

export function systemZone(): string {
  if (system) return system;
  const link = orElse("", () => readlinkSync("/etc/localtime"));
  const named = process.env.TZ === undefined && IN_ZONEINFO.test(link) && link.replace(IN_ZONEINFO, "");
  // The memory is about to be spent anyway, and with no link each return to this zone is a search for it.
  if (!named) borrowable = [];
  system = named || new Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (!system || system === "Etc/Unknown") system = "UTC";
  return system;
}

export const localOffsetMs = (atMs: number) => -60_000 * new Date(atMs).getTimezoneOffset();

/** Node lets its main thread change the zone of `Date`. Nothing else runs before it is changed back. */
function borrowedOffsetMs(zone: string, atMs: number): number {
  const { TZ } = process.env;
  process.env.TZ = zone;
  const offset = localOffsetMs(atMs);
  if (TZ === undefined) delete process.env.TZ;
  else process.env.TZ = TZ;
  return offset;
}

const formats = new Map<string, Intl.DateTimeFormat>();

/** What the zone's clocks are ahead of UTC at that moment. Throws for an unknown zone. */
export function offsetMs(zone: string, atMs: number): number {
  if (zone === "UTC") return 0;
  if (zone === systemZone()) return localOffsetMs(atMs);
  if (isBorrowable(zone)) return borrowedOffsetMs(zone, atMs);
  const format = formats.get(zone) ?? new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" });
  formats.set(zone, format);
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(atMs)) ?? [];
  return (sign === "-" ? -60_000 : 60_000) * (60 * Number(hours) + Number(minutes));
}

export const isZone = (name: string) => orElse(false, () => Number.isFinite(offsetMs(name, 0)));

/** As in "2027-03-14 09:30". Its first ten characters are the day. */
export const localTime = (zone: string, atMs: number) =>
  new Date(atMs + offsetMs(zone, atMs)).toISOString().slice(0, 16).replace("T", " ");
