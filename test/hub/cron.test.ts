import * as fc from "fast-check";
import { expect, test } from "vitest";
import { cronFault, nextFiring } from "../../src/hub/cron.js";

function firings(cron: string, timezone: string, from: string | number, to: string | number): string[] {
  const found = [];
  const next = (after: number) => nextFiring({ cron, timezone }, after);
  for (let at = next(+new Date(from)); at <= +new Date(to); at = next(at)) found.push(new Date(at).toISOString());
  return found;
}

const times = (...args: Parameters<typeof firings>) => firings(...args).map((time) => time.slice(5, 16));
const NEW_YORK = "America/New_York";

test("F50: a skipped local time fires once that day, as the clocks jump", () => {
  expect(times("30 2 * * *", NEW_YORK, "2027-03-13", "2027-03-16")).toEqual([
    "03-13T07:30",
    "03-14T07:00",
    "03-15T06:30",
  ]);
  expect(times("0,30 2,3 * * *", NEW_YORK, "2027-03-14", "2027-03-15")).toEqual(["03-14T07:00", "03-14T07:30"]);
});

test("F50: a repeated local time fires once that day, even for a hub that starts between the two", () => {
  expect(times("30 1 * * *", NEW_YORK, "2027-11-06", "2027-11-09")).toEqual([
    "11-06T05:30",
    "11-07T05:30",
    "11-08T06:30",
  ]);
  expect(times("30 1 * * *", NEW_YORK, "2027-11-07T06:10Z", "2027-11-09")).toEqual(["11-08T06:30"]);
});

test.for(["2027-03-14", "2027-11-07"])("F50's twin: a 15-minute job keeps its beat through %s", (day) => {
  const range = [`${day}T04:00Z`, `${day}T09:00Z`] as const;
  expect(times("*/15 * * * *", NEW_YORK, ...range)).toEqual(times("*/15 * * * *", "UTC", ...range));
  expect(times("*/15 * * * *", NEW_YORK, ...range)).toHaveLength(20);
});

test("asking about a zone, by either of its names, leaves the process in its own", () => {
  const own = () => [process.env.TZ, new Date(0).toString()];
  const before = own();
  for (const zone of ["Asia/Calcutta", "Asia/Kolkata"])
    expect(times("0 12 * * *", zone, "2027-01-01", "2027-01-02")).toEqual(["01-01T06:30"]);
  expect(own()).toEqual(before);
});

test("the day fields join with OR, or with AND when one starts with *", () => {
  const days = (cron: string) => times(cron, "UTC", "2027-01-01", "2027-01-19").map((time) => Number(time.slice(3, 5)));
  expect(days("0 9 13 * 1")).toEqual([4, 11, 13, 18]);
  expect(days("0 9 */2 * 1")).toEqual([11]);
  expect(days("0 9 1-31 * 1")).toHaveLength(18);
  expect(days("0 9 * * 7")).toEqual([3, 10, 17]);
  expect(times("5/15 0 * * *", "UTC", "2027-01-01", "2027-01-02").map((time) => time.slice(-2))).toEqual([
    "05",
    "20",
    "35",
    "50",
  ]);
  expect(firings("0 0 29 2 */7", "UTC", "2027-01-01", "2061-01-01").map((time) => time.slice(0, 4))).toEqual([
    "2032",
    "2060",
  ]);
});

test.for([
  ["0 0 31 2 *", /never fires/],
  ["0 0 31 4,6 */2", /never fires/],
  ["@daily", /five fields/],
  ["0 0 0 * * *", /five fields/],
  ["0 9 * * MON", /day of the week/],
  ["0 9 L * *", /day of the month/],
  ["60 * * * *", /minute/],
  ["*/0 * * * *", /minute/],
  ["1,,2 * * * *", /minute/],
  ["0 5-1 * * *", /hour/],
] as const)("%s is refused", ([cron, words]) => expect(cronFault(cron)).toMatch(words));

/** A field's text, with the test of a value that it stands for. */
const field = (least: number, most: number, highestWritten = most) => {
  const value = fc.integer({ min: least, max: highestWritten });
  const step = fc.integer({ min: 1, max: 20 });
  const span = (text: string, from: number, to: number, by = 1) => ({
    text,
    has: (n: number) => n >= from && n <= to && (n - from) % by === 0,
  });
  const part = fc.oneof(
    fc.constant(span("*", least, most)),
    step.map((by) => span(`*/${by}`, least, most, by)),
    value.map((n) => span(`${n}`, n, n)),
    fc.tuple(value, step).map(([n, by]) => span(`${n}/${by}`, n, most, by)),
    fc.tuple(value, value).map(([a, b]) => span(`${Math.min(a, b)}-${Math.max(a, b)}`, Math.min(a, b), Math.max(a, b))),
  );
  return fc.array(part, { minLength: 1, maxLength: 2 }).map((parts) => ({
    text: parts.map(({ text }) => text).join(),
    has: (n: number) => parts.some(({ has }) => has(n)),
  }));
};

const MINUTE = 60_000;

/** What the clock's face shows at each minute of the three days about `day`. */
function faces([timeZone, day]: string[]) {
  const format = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "short" });
  const minutes = Array.from({ length: 3 * 1440 }, (_, n) => Date.parse(day) + (n - 1440) * MINUTE);
  return { timeZone, shown: minutes.map((at) => [at, Date.parse(`${format.format(at)}Z`)]) };
}

test("agrees with a clock that is watched minute by minute", async () => {
  const stretches = [
    [NEW_YORK, "2027-03-14"],
    [NEW_YORK, "2027-11-07"],
    ["Australia/Lord_Howe", "2027-04-03"],
    ["Australia/Lord_Howe", "2027-10-02"],
    ["America/Havana", "2027-03-14"],
    ["America/Santiago", "2027-04-04"],
    ["Asia/Kathmandu", "2028-02-29"],
    ["UTC", "2027-02-28"],
    ["UTC", "2027-12-31"],
  ].map(faces);
  const fields = fc.tuple(
    field(0, 59),
    fc.oneof(field(0, 23), field(0, 23, 3)),
    field(1, 31),
    field(1, 12),
    field(0, 7),
  );
  const stretch = fc.nat(stretches.length - 1);
  const property = fc.property(fields, stretch, fc.nat(2_880), fc.nat(59_999), (parts, which, skip, late) => {
    const [minute, hour, day, month, weekday] = parts;
    const { timeZone, shown } = stretches[which];
    const cron = parts.map(({ text }) => text).join(" ");
    const matches = (face: number) => {
      const date = new Date(face);
      const days = [day.has(date.getUTCDate()), weekday.has(date.getUTCDay()) || weekday.has(date.getUTCDay() || 7)];
      const isDay = day.text[0] === "*" || weekday.text[0] === "*" ? days.every(Boolean) : days.some(Boolean);
      return (
        isDay && minute.has(date.getUTCMinutes()) && hour.has(date.getUTCHours()) && month.has(date.getUTCMonth() + 1)
      );
    };
    const hourly = Array.from({ length: 24 }, (_, n) => n).every(hour.has);
    let latest = shown[0][1];
    const due = shown.flatMap(([at, face]) => {
      let fires = matches(face) && (face > latest || hourly || minute.text[0] === "*");
      for (; latest < face; latest += MINUTE) fires ||= !hourly && matches(latest + MINUTE);
      return fires ? at : [];
    });
    let after = shown[skip][0] + late;
    const expected = due.filter((at) => at > after);
    // Each step of a dense schedule would take too long, and a few from each start cover the same ground.
    for (const at of expected.slice(0, 30)) {
      expect(nextFiring({ cron, timezone: timeZone }, after), cron).toBe(at);
      after = at;
    }
    if (expected.length <= 30)
      expect(nextFiring({ cron, timezone: timeZone }, after) ?? Infinity, cron).toBeGreaterThan(shown.at(-1)[0]);
  });
  await fc.assert(property, { seed: 50, numRuns: 600 });
});
