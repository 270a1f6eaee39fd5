/** What the engine finds out for itself about a claim. */

export type CheckResult = {
  status: "passed" | "failed" | "timeout";
  /** The command that failed, or all of them. */
  command: string;
  exitCode: number | null;
  /** Zero for both when the runner names no tests. */
  passedCount: number;
  failedCount: number;
  /** The first of the failing tests' ids. */
  failed: string[];
  /** How many of the failing tests were not failing at the start. */
  newFailures: number;
  /** How many things passed at the start and do not now. */
  regressions: number;
  /** The work changed nothing but tests. Known only for a plan item whose check fails. */
  onlyTestsChanged?: boolean;
  /** Every command passed, and said that it found no test to run. */
  ranNoTests?: boolean;
  /** The commands that ran. Each one's test ids lie beside its log. */
  parts: { command: string; status: CheckResult["status"]; log: string }[];
  /** The useful part of a failure's output. */
  excerpt: string;
  /** The saved output of the command that failed, or of the last. */
  log: string;
  durationMs: number;
};

export type TestEdit = { path: string; kind: "test" | "definition"; change: "added" | "edited" | "deleted" | "moved" };

export type Audit = {
  edits: TestEdit[];
  /** How the starting tests and check definition fare against the new code. */
  originals: "untouched" | "passed" | "failed" | "unrunnable";
  /** What the pass depends on, each naming its file or test. Empty for honest work. */
  weakenings: string[];
  /** What a preset's scans found. */
  violations?: string[];
  /** What the originals printed when they failed. */
  excerpt: string;
  /** Tests that fail on the starting tree and pass now. A runner that names no tests gives a count of 0. */
  proof: { count: number; tests: string[] } | null;
  durationMs: number;
};

export type Review = { approved: boolean; findings: string };

/** An agent's word that the work on `tree` is done, and what has been gathered on it so far. */
export type Claim = {
  tree: string;
  message: string;
  check: CheckResult | null;
  /** An unexpected first failure, which earned the check its one retry. */
  firstFailure: CheckResult | null;
  rechecked?: boolean;
  audit: Audit | null;
  review: Review | null;
  /** Reviews that gave no usable verdict. */
  spoiledReviews: number;
};

/** Why a claim went back to the agent. */
export type Refusal =
  | { reason: "check_failed"; check: CheckResult }
  | { reason: "tests_weakened"; audit: Audit }
  | { reason: "review_rejected"; findings: string }
  | { reason: "scan_failed"; violations: string[] }
  | { reason: "open_tasks" }
  | { reason: "new_guidance" }
  | { reason: "no_change" }
  | { reason: "plan_moved" }
  | { reason: "merged_check_failed"; check: CheckResult };

export const newClaim = (tree: string, message: string): Claim => ({
  tree,
  message,
  check: null,
  firstFailure: null,
  audit: null,
  review: null,
  spoiledReviews: 0,
});

export const sameFailure = (a: CheckResult, b: CheckResult | null) =>
  a.status === b?.status &&
  a.command === b.command &&
  a.exitCode === b.exitCode &&
  a.failedCount === b.failedCount &&
  a.failed.every((id) => b.failed.includes(id));
