// Do the starting tests, under the starting definition, pass on the new code?
import { readFileSync } from "node:fs";
import type { Audit } from "../../core/evidence.js";
import { listSome, oneLine } from "../../core/format.js";
import type { CheckRun } from "../checks/check.js";
import type { AuditJob } from "./audit.js";
import type { TestEdits } from "./edits.js";
import { type CommandTests, commandsOf, extraFailures, failuresOf, namesPass, noWorse, pairCommands } from "./runs.js";
import type { Scratch } from "./scratch.js";
import { vanishedTests } from "./vanished.js";

type Verdict = Pick<Audit, "originals" | "weakenings" | "excerpt">;

const FOUND_NO_TESTS = /\bno test(s| files) (ran|found)|^Could not find '/im;

const noLongerRun = (ids: string[]) => (ids.length > 0 ? [`no longer run: ${listSome(ids)}`] : []);

export async function testOriginals(job: AuditJob, current: CheckRun, edits: TestEdits, scratch: Scratch) {
  let run = edits.originals.length > 0 ? await scratch.run(job.tree, edits.originals, "originals") : null;
  const isWorse = run !== null && !noWorse(run, current);
  // Added tests may need the new settings. They stay at first, because a build file or a command may name them.
  const added = edits.files.filter(({ change, addsTests }) => change === "added" && addsTests);
  if (isWorse && added.length > 0) {
    const removals = added.map(({ path }) => ({ path, content: null }));
    run = await scratch.run(job.tree, [...edits.originals, ...removals], "originals");
  }
  const verdict: Verdict = run
    ? await judgeOriginals(job, current, run, edits, scratch)
    : { originals: "untouched", weakenings: [], excerpt: "" };

  const { lost, doubtful } = await vanishedTests(job, current, run, edits);
  verdict.weakenings.push(...noLongerRun(lost));
  // Where the originals fail, the edited files are listed already, and their tests may just have failed to load.
  const vanished = verdict.originals === "failed" ? [] : doubtful;
  if (doubtful.length > 0) {
    const note = `These tests ran at the start and no longer do: ${oneLine(listSome(doubtful, 20), 4000)}`;
    verdict.originals = "failed";
    verdict.excerpt = `${note}\n\n${verdict.excerpt}`.trimEnd();
  }
  return {
    ...verdict,
    vanished,
    needsNewSettings: isWorse && edits.files.some(({ kind }) => kind === "definition"),
  };
}

async function judgeOriginals(
  job: AuditJob,
  current: CheckRun,
  run: CheckRun,
  edits: TestEdits,
  scratch: Scratch,
): Promise<Verdict> {
  const before = job.baseline?.tests ?? { passed: [], failed: [] };
  const ran = new Set([...current.tests.passed, ...current.tests.failed]);
  const [skipped, failedBefore] = [new Set(current.tests.skipped), new Set(before.failed)];
  const signs = edits.weakenings.map(({ what }) => what);
  const failures = extraFailures(run, current);

  // A test that was renamed or moved while it still fails is the same failure under another id.
  const areRenamed =
    signs.length === 0 &&
    failures.every((id) => failedBefore.has(id) && !ran.has(id) && !skipped.has(id)) &&
    failures.length <= extraFailures(current, run).length;
  if (failures.length === 0 || areRenamed || hadNoTests(job, current, run)) {
    // Two runs that fail and name nothing cannot be compared.
    const isOpaque = pairCommands(run, current).some((both) =>
      both.every((one) => !one.isGreen && failuresOf(one).length === 0),
    );
    return { originals: isOpaque && signs.length > 0 ? "unrunnable" : "passed", weakenings: [], excerpt: "" };
  }

  const fewerRun = ran.size < new Set([...before.passed, ...before.failed]).size;
  const dropped = pairCommands(run, current).flatMap(([original, now]) => {
    const isNamed = namesPass(
      original,
      now,
      edits.files.some(({ change }) => change === "added"),
    );
    const isGone = (id: string) => now.isGreen && isNamed(id) && (failedBefore.has(id) || fewerRun);
    return original.tests.failed.filter((id) => !ran.has(id) && (skipped.has(id) || isGone(id)));
  });
  const touched = listSome(edits.files.filter(({ change }) => change !== "added").map(({ path }) => path));
  const weakenings = [
    ...signs,
    ...noLongerRun(dropped).map((phrase) => (signs.length > 0 ? phrase : `${touched}: ${phrase}`)),
  ];
  const runnable = weakenings.length > 0 || (await scratch.works());
  return { originals: runnable ? "failed" : "unrunnable", weakenings, excerpt: run.result.excerpt };
}

/** A runner fails when it finds no tests. That is no fault if it found none at the start, and the new ones pass. */
function hadNoTests({ baseline }: AuditJob, current: CheckRun, run: CheckRun): boolean {
  const isEmpty = ({ tests, log }: CommandTests) =>
    Object.values(tests).flat().length === 0 && FOUND_NO_TESTS.test(readFileSync(log, "utf8"));
  const atStart = baseline ? commandsOf(baseline) : [];
  const pairs = pairCommands(run, current);
  return (
    pairs.length === current.result.parts.length &&
    pairs.every(
      ([original, now]) =>
        original.isGreen ||
        (isEmpty(original) &&
          now.tests.failed.length + now.tests.broken.length === 0 &&
          atStart.every((part) => part.command !== now.command || isEmpty(part))),
    )
  );
}
