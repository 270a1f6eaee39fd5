/** How evidence is worded, in a terminal and on a card. */
import type { Audit, CheckResult } from "./evidence.js";
import { duration, listSome, plural } from "./format.js";

export function checkWords({ status, passedCount, failedCount, failed, exitCode, durationMs }: CheckResult): string {
  if (status === "timeout") return `times out after ${duration(durationMs)}`;
  if (status === "passed") return passedCount > 0 ? `passes, ${plural(passedCount, "test")}` : "passes";
  return failedCount > 0 ? `fails: ${listSome(failed, 3, failedCount)}` : `fails with exit code ${exitCode}`;
}

export function proofWords({ count, tests }: NonNullable<Audit["proof"]>): string {
  if (count === 0) return "the new tests failed before and pass now";
  return `${plural(count, "test")} failed before and ${count === 1 ? "passes" : "pass"} now: ${listSome(tests, 3, count)}`;
}
