import { existsSync, globSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { CheckResult } from "../../core/evidence.js";
import { oneLine } from "../../core/format.js";
import { CappedLog, lineSplitter } from "../../host/output.js";
import { refusalIn } from "../../host/sandbox/refusals.js";
import { mask } from "../../host/secrets.js";
import type { Argv, Confine, Supervisor } from "../../host/supervisor.js";
import { readJUnit, type TestResults, testResultsReader } from "../tests/results.js";
import { usefulPart } from "./useful-part.js";

const EXCERPT_CHARS = 6_000;
const NAMED_FAILURES = 20;
const LARGEST_REPORT_BYTES = 32 * 2 ** 20;
const SAYS_NONE_RAN =
  /^(?:[#ℹ] tests 0$|Ran 0 tests|No test(?:s| files) found)|\b0 pass(?:ed|ing)\b|\[no test files\]/m;
const SAYS_SOME_RAN = /[1-9]\d{0,8} pass|\b(?:pass|Ran) [1-9]|^ok +\t/m;
const JUNIT_REPORTS = [
  "junit.xml",
  "test-results/*.xml",
  "reports/*.xml",
  "target/surefire-reports/*.xml",
  "build/test-results/*/*.xml",
];

export type CommandJob = {
  /** As the user wrote it, and as it is run here. */
  command: string;
  line: string;
  dir: string;
  root: string;
  env: NodeJS.ProcessEnv;
  confine?: Confine;
  timeoutMs: number;
  signal: AbortSignal;
  log: string;
};

/** One command of a check. */
export type CommandRun = Pick<
  CheckResult,
  "command" | "status" | "exitCode" | "excerpt" | "log" | "durationMs" | "ranNoTests"
>;

export type CheckRun = { result: CheckResult; tests: TestResults };

const merged = (all: TestResults[]): TestResults => {
  const of = (kind: keyof TestResults) => all.flatMap((results) => results[kind]);
  return { passed: of("passed"), failed: of("failed"), skipped: of("skipped"), broken: of("broken") };
};

/** The ids of a suite can run to megabytes, so they lie beside its log and not in the journal. */
export const testsOf = (parts: { log: string }[]) =>
  merged(
    parts.flatMap(({ log }) => (existsSync(`${log}.json`) ? [JSON.parse(readFileSync(`${log}.json`, "utf8"))] : [])),
  );

/** Null if the run was stopped meanwhile. */
export async function runCommand(supervisor: Supervisor, job: CommandJob): Promise<CommandRun | null> {
  const argv: Argv = ["/bin/sh", "-c", job.line];
  const startedAt = Date.now();
  const log = new CappedLog(job.log);
  // Results name this file, so it exists even for a silent command.
  log.write(Buffer.alloc(0));
  const reader = testResultsReader([job.root]);
  const lines = { stdout: lineSplitter(reader.line), stderr: lineSplitter(reader.line) };
  const { NODE_TEST_CONTEXT, ...inherited } = job.env;
  // CI turns watch modes off, and pytest then names every test.
  const env = { CI: "true", ...inherited, PYTEST_ADDOPTS: `${inherited.PYTEST_ADDOPTS ?? ""} -v -rfEsp`.trim() };
  const { code, cutoff, awakeMs } = await supervisor
    .run({
      ...job,
      argv: job.confine?.(argv) ?? argv,
      env,
      stdin: "",
      onOutput(stream, chunk) {
        log.write(chunk);
        lines[stream].write(chunk);
      },
    })
    .finally(() => log.close());
  if (cutoff === "interrupted") return null;
  lines.stdout.flush();
  lines.stderr.flush();

  const namesAny = (results: TestResults) => Object.values(results).some((ids) => ids.length > 0);
  const printed = reader.results();
  const tests = namesAny(printed) ? printed : fromReports(job, startedAt);
  if (namesAny(tests)) writeFileSync(`${job.log}.json`, JSON.stringify(tests), { mode: 0o600, flush: true });
  const status = cutoff ? "timeout" : code === 0 ? "passed" : "failed";
  const output = status === "passed" ? "" : mask(log.ends());
  const refusal = job.confine && refusalIn(output, job.env);
  const excerpt = `${refusal ? `${refusal}\n` : ""}${output && usefulPart(output, EXCERPT_CHARS)}`;
  const ran = { command: job.command, exitCode: cutoff ? null : code, excerpt, log: job.log, durationMs: awakeMs };
  return { ...ran, status, ...(status === "passed" && ranNoTests(tests, log) && { ranNoTests: true }) };
}

/** Only where the runner says so: many name no tests, and one command may start several. */
function ranNoTests({ passed, skipped }: TestResults, log: CappedLog): boolean {
  if (passed.length > 0) return false;
  const output = stripVTControlCharacters(log.ends());
  return (skipped.length > 0 || SAYS_NONE_RAN.test(output)) && !SAYS_SOME_RAN.test(output);
}

/** What some commands add up to, against the same commands at the start. `onlyTestsChanged` is a fact about the work. */
export function summarize(runs: CommandRun[], baseline: CheckResult | null, onlyTestsChanged?: boolean): CheckResult {
  // The exit code has the last word: a suite may print failures that it expects.
  const failing = runs
    .filter(({ status }) => status !== "passed")
    .map((run) => ({ run, ...compare(run, baseline, onlyTestsChanged) }));
  const failed = failing.flatMap(({ ids }) => ids);
  const worst = (failing.find(({ newFailures }) => newFailures > 0) ?? failing[0])?.run;
  const sum = (counts: number[]) => counts.reduce((total, count) => total + count, 0);
  return {
    status: worst?.status ?? "passed",
    command: worst?.command ?? oneLine(runs.map(({ command }) => command).join(" && "), 500),
    exitCode: worst ? worst.exitCode : 0,
    passedCount: testsOf(runs).passed.length,
    failedCount: failed.length,
    failed: failed.slice(0, NAMED_FAILURES).map((id) => oneLine(mask(id), 200)),
    newFailures: sum(failing.map(({ newFailures }) => newFailures)),
    regressions: sum(failing.map(({ regressions }) => regressions)),
    onlyTestsChanged,
    ...(runs.length > 0 && runs.every((run) => run.ranNoTests) && { ranNoTests: true }),
    parts: runs.map(({ command, status, log }) => ({ command, status, log })),
    excerpt: worst?.excerpt ?? "",
    log: (worst ?? runs.at(-1))?.log ?? "",
    durationMs: sum(runs.map(({ durationMs }) => durationMs)),
  };
}

function compare(run: CommandRun, baseline: CheckResult | null, onlyTestsChanged = false) {
  const now = testsOf([run]);
  const ids = [...now.failed, ...now.broken];
  const part = baseline?.parts.find(({ command }) => command === run.command);
  if (!baseline) return { ids, newFailures: 0, regressions: 0 };
  const before = testsOf(part ? [part] : []);
  const old = new Set([...before.failed, ...before.broken]);
  // Failing without naming a test is new if the command used to pass, or used to name some.
  const unnamed = ids.length === 0 && (part?.status !== run.status || old.size > 0) ? 1 : 0;
  const newFailures = unnamed + ids.filter((id) => part?.status === "passed" || !old.has(id)).length;
  const lost = new Set(before.passed).difference(new Set(now.passed)).size;
  // Where a runner names no passes, a new failure is taken to be an old test's unless only tests changed.
  const regressions = unnamed + (before.passed.length > 0 ? lost : onlyTestsChanged ? 0 : newFailures);
  return { ids, newFailures, regressions };
}

/** JUnit files that this run of the check wrote: those that it names, and the usual ones. */
function fromReports({ line, dir }: CommandJob, startedAt: number): TestResults {
  const named = line.match(/[\w./-]+\.xml\b/g) ?? [];
  // Listing the top folder is a cost that grows with it, so the usual places are tried by name.
  const usual = JUNIT_REPORTS.filter((pattern) => existsSync(resolve(dir, pattern.split("/*")[0] ?? "")));
  const reports = [...new Set(globSync([...named, ...usual], { cwd: dir }))]
    .map((file) => resolve(dir, file))
    .filter((file) => {
      const stats = statSync(file, { throwIfNoEntry: false });
      return stats?.isFile() && stats.mtimeMs >= startedAt - 10 && stats.size <= LARGEST_REPORT_BYTES;
    });
  return merged(reports.map((file) => readJUnit(readFileSync(file, "utf8"))));
}
