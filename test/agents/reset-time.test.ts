import { expect, test, vi } from "vitest";
import { resetTime } from "../../src/agents/reset-time.js";
import { NOW } from "./support.js";

// On a machine that runs in UTC, a zone that was overlooked would go unnoticed.
vi.stubEnv("TZ", "America/New_York");

test.each([
  ["You've hit your limit · resets 12:37pm (Europe/Berlin)", "2027-01-02T11:37Z"],
  ["You've hit your weekly limit · resets Jan 5, 9:57pm (Europe/Berlin)", "2027-01-05T20:57Z"],
  ["Your limit will reset at 9am (America/Chicago).", "2027-01-02T15:00Z"],
  ["resets Apr 23 at 4pm (America/Recife)", "2027-04-23T19:00Z"],
  ["resets 12am (Asia/Kolkata)", "2027-01-02T18:30Z"],
  ["resets 2am (UTC)", "2027-01-03T02:00Z"],
  ["resets 14:05 UTC", "2027-01-02T14:05Z"],
  ["resets 9:37am (UTC)", "2027-01-02T09:37Z"],
  ["resets 9am (UTC)", "2027-01-02T09:00Z"],
  ["resets Mar 28, 3:30am (Europe/Berlin)", "2027-03-28T01:30Z"],
  ["resets Mar 28, 1:30am (Europe/Berlin)", "2027-03-28T00:30Z"],
  ["Claude AI usage limit reached|1766502000", "2025-12-23T15:00Z"],
  ["resets at 2027-01-02T12:00:00+01:00", "2027-01-02T11:00Z"],
  ["try again in 5 days 22 hours 11 minutes.", "2027-01-08T07:48Z"],
  ["Try again in ~90 min.", "2027-01-02T11:07Z"],
  // With no zone the expected time is local too.
  ["or try again at Jan 5th, 2027 8:57 PM.", "2027-01-05T20:57"],
])("%j lifts at %s", (notice, expected) => {
  expect(resetTime(notice, NOW)).toBe(Date.parse(expected));
});

test("a bare time is the next one on the local clock", () => {
  const noon = Date.parse("2027-01-02T12:00");
  expect(resetTime("or try again at 12:37 PM.", noon)).toBe(Date.parse("2027-01-02T12:37"));
  expect(resetTime("5-hour limit reached ∙ resets 2am", noon)).toBe(Date.parse("2027-01-03T02:00"));
});

test("a date without a year may be in the next one", () => {
  expect(resetTime("resets Jan 2, 1pm (UTC)", Date.parse("2026-12-30T00:00Z"))).toBe(Date.parse("2027-01-02T13:00Z"));
});

test.each(["You've hit your limit", "resets 2am (Mars/Olympus)", "resets 3 counters"])("%j gives no time", (notice) => {
  expect(resetTime(notice, NOW)).toBeUndefined();
});
