import { existsSync, globSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import type { CheckResult } from "../core/evidence.js";
import { oneLine } from "../core/format.js";
import { CappedLog, lineSplitter } from "../host/output.js";
import type { Supervisor } from "../host/supervisor.js";
import { readJUnit, type TestResults, testResultsReader, usefulPart } from "./test-results.js";

const EXCERPT_CHARS = 6_000;
const NAMED_FAILURES = 20;
const LARGEST_REPORT_BYTES = 32 * 2 ** 20;
const JUNIT_REPORTS = [
  "junit*.xml",
  "{test-results,reports}/*.xml",
  "target/surefire-reports/*.xml",
  "build/test-results/*/*.xml",
];

export type CheckJob = {
  commands: string[];
  dir: string;
  root: string;
  env: NodeJS.ProcessEnv;
  timeoutMs: number;
  signal: AbortSignal;
  log: string;
  /** What failed at the start, to tell old failures from new. */
  baseline: CheckResult | null;
};

export type CheckRun = { result: CheckResult; tests: TestResults };

/** The ids of a suite can run to megabytes, so they lie beside its log and not in the journal. */
export function testsOf({ log }: CheckResult): TestResults {
  const file = `${log}.json`;
  return existsSync(file)
    ? JSON.parse(readFileSync(file, "utf8"))
    : { passed: [], failed: [], skipped: [], broken: [] };
}

/** Runs the commands in order, up to the first that fails. Null if the run was stopped meanwhile. */
export async function runCheck(supervisor: Supervisor, job: CheckJob): Promise<CheckRun | null> {
  const startedAt = Date.now();
  const log = new CappedLog(job.log);
  const reader = testResultsReader([job.root]);
  const lines = { stdout: lineSplitter(reader.line), stderr: lineSplitter(reader.line) };
  const { NODE_TEST_CONTEXT, ...inherited } = job.env;
  // CI turns watch modes off, and pytest then names every test.
  const env = { CI: "true", ...inherited, PYTEST_ADDOPTS: `${inherited.PYTEST_ADDOPTS ?? ""} -v -rfEsp`.trim() };

  let ending: Pick<CheckResult, "status" | "command" | "exitCode"> | null = null;
  let durationMs = 0;
  try {
    for (const command of job.commands) {
      const { code, cutoff, awakeMs } = await supervisor.run({
        ...job,
        argv: ["/bin/sh", "-c", command],
        env,
        stdin: "",
        onOutput(stream, chunk) {
          log.write(chunk);
          lines[stream].write(chunk);
        },
      });
      lines.stdout.flush();
      lines.stderr.flush();
      durationMs += awakeMs;
      if (cutoff === "interrupted") return null;
      if (cutoff || code !== 0) {
        ending = { status: cutoff ? "timeout" : "failed", command, exitCode: cutoff ? null : code };
        break;
      }
    }
  } finally {
    log.close();
  }

  const printed = reader.results();
  const tests = Object.values(printed).some((ids) => ids.length > 0) ? printed : fromReports(job, startedAt);
  writeFileSync(`${job.log}.json`, JSON.stringify(tests), { flush: true });
  // The exit code has the last word: a suite may print failures that it expects.
  const failed = ending ? [...tests.failed, ...tests.broken] : [];
  const result: CheckResult = {
    ...(ending ?? { status: "passed", command: job.commands.join(" && "), exitCode: 0 }),
    passedCount: tests.passed.length,
    failedCount: failed.length,
    failed: failed.slice(0, NAMED_FAILURES).map((id) => oneLine(id, 200)),
    newFailures: ending ? countNew(failed, ending.command, job.baseline) : 0,
    excerpt: ending ? usefulPart(log.ends(), EXCERPT_CHARS) : "",
    log: job.log,
    durationMs,
  };
  return { result, tests };
}

function countNew(failed: string[], command: string, baseline: CheckResult | null): number {
  if (baseline === null) return 0;
  if (baseline.status === "passed" || baseline.command !== command) return Math.max(1, failed.length);
  const before = testsOf(baseline);
  const old = new Set([...before.failed, ...before.broken]);
  // Failing without naming a test, where it used to name some, is a new kind of failure.
  return failed.length === 0 && old.size > 0 ? 1 : failed.filter((id) => !old.has(id)).length;
}

/** JUnit files that this run of the check wrote: those that it names, and the usual ones. */
function fromReports({ commands, dir }: CheckJob, startedAt: number): TestResults {
  const named = commands.join(" ").match(/[\w./-]+\.xml\b/g) ?? [];
  const reports = [...new Set(globSync([...named, ...JUNIT_REPORTS], { cwd: dir }))]
    .map((file) => resolve(dir, file))
    .filter((file) => {
      const stats = statSync(file, { throwIfNoEntry: false });
      return stats?.isFile() && stats.mtimeMs >= startedAt - 10 && stats.size <= LARGEST_REPORT_BYTES;
    })
    .map((file) => readJUnit(readFileSync(file, "utf8")));
  const all = (kind: keyof TestResults) => reports.flatMap((report) => report[kind]);
  return { passed: all("passed"), failed: all("failed"), skipped: all("skipped"), broken: all("broken") };
}
