// Tests that ran at the start and no longer do, whichever files changed.

import type { CheckRun } from "../checks/check.js";
import type { AuditJob } from "./audit.js";
import type { TestEdits } from "./edits.js";
import { MAX_IDS } from "./runner-formats.js";
import { type CommandTests, namesPass, pairCommands, unnumbered } from "./runs.js";

const SEARCHED = 200;
const HOOK =
  /"(before|after) (all|each)" hook|\b((setUp|tearDown)(Class|Module)|(before|after)(All|Each)|initializationError|classMethod)$|\(unnamed\)$/;
const DOCTEST = /^\S+\.rs - |^\S+\.py::[\w.]+\.\w+$|\.(txt|rst|md)::/;
/** node:test reports a file as a test of its own when the file ran none. */
const BARE_FILE = /^\S+\.[cm]?[jt]s$/;

const leafOf = (id: string) =>
  unnumbered(id)
    .split(/ > |::|(?<=\.rs) - |\.(?=test\w*$)/)
    .at(-1) ?? id;
const ranIn = ({ tests }: Pick<CheckRun, "tests">) => [...tests.passed, ...tests.failed];

/** `lost` tests were kept from running. `doubtful` ones may have gone for an honest reason. */
export async function vanishedTests(job: AuditJob, current: CheckRun, originals: CheckRun | null, edits: TestEdits) {
  const ranAsOriginal = new Set(originals ? ranIn(originals) : []);
  const absent = pairCommands(job.baseline, current)
    .flatMap(([before, now]) => absences(before, now, edits))
    .filter(({ id }) => !ranAsOriginal.has(id));
  const searched = absent.slice(0, SEARCHED).map(({ id }) => id);
  const [wasWritten, isWritten] = await Promise.all([
    writtenIn(job, job.baseTree, searched),
    writtenIn(job, job.tree, searched),
  ]);
  const found = { lost: [] as string[], doubtful: [] as string[] };
  for (const { id, isSilenced, mayBeElsewhere, isUnreplacedFailure } of absent) {
    const wasDeleted = isUnreplacedFailure && (wasWritten(id) || DOCTEST.test(id));
    const isLost = isSilenced || wasDeleted || (!mayBeElsewhere && isWritten(id));
    found[isLost ? "lost" : "doubtful"].push(id);
  }
  return found;
}

/** One command's missing tests, failures first, short of those whose absence is plainly honest. */
function absences(before: CommandTests, now: CommandTests, { files }: TestEdits) {
  const [ranBefore, ran, skipped] = [new Set(ranIn(before)), new Set(ranIn(now)), new Set(now.tests.skipped)];
  if (ran.size + skipped.size >= MAX_IDS) return [];
  const failedBefore = new Set(before.isGreen ? [] : before.tests.failed);
  const isNamed = namesPass(
    before,
    now,
    files.some(({ change }) => change === "added"),
  );
  const newcomers = [...ran.difference(ranBefore)];
  const leaves = new Set([...ran].map(leafOf));
  const parents = new Set([...ran].flatMap((id) => [...id.matchAll(/ > |\//g)].map(({ index }) => id.slice(0, index))));

  // A teardown error, a failing subtest or a second error names its test once more.
  const isEcho = (id: string) =>
    ran.has(unnumbered(id)) && !DOCTEST.test(id) && (id.includes(".py::") || failedBefore.has(unnumbered(id)));
  const isNoTest = (id: string) => BARE_FILE.test(id) || HOOK.test(unnumbered(id)) || parents.has(id) || isEcho(id);
  // A passing test's name may hold a port, a time or a count.
  const likeness = (id: string) => leafOf(id).replace(/[\da-f]*\d[\da-f]*/g, "0");
  const unclaimed = Map.groupBy(newcomers, likeness);
  const claimsSuccessor = (id: string) => {
    const alike = unclaimed.get(likeness(id)) ?? [];
    const at = alike.findLastIndex((next) => !failedBefore.has(id) || leafOf(next) === leafOf(id));
    return at >= 0 && alike.splice(at, 1).length > 0;
  };

  const missing = [...failedBefore, ...before.tests.passed].filter(
    (id) => !ran.has(id) && (skipped.has(id) || (isNamed(id) && !isNoTest(id) && !claimsSuccessor(id))),
  );
  // As after an exit in the code under test.
  const isCutShort = newcomers.some((id) => BARE_FILE.test(id) && !files.some(({ path }) => path.endsWith(id)));
  const isReplaced = newcomers.some((id) => !BARE_FILE.test(id));
  // A command that fails may have stopped before it came to the test.
  return missing.map((id) => ({
    id,
    isSilenced: skipped.has(id) || (now.isGreen && isCutShort && failedBefore.has(id)),
    mayBeElsewhere: !now.isGreen || leaves.has(leafOf(id)),
    isUnreplacedFailure:
      now.isGreen && failedBefore.has(id) && !isReplaced && (DOCTEST.test(id) || !leaves.has(leafOf(id))),
  }));
}

/** Whether a test is declared by its name in `tree`, as one that is generated from data is not. */
async function writtenIn({ repository }: AuditJob, tree: string, ids: string[]): Promise<(id: string) => boolean> {
  const declarations = (id: string) => [
    ...["def", "fn", "func"].map((keyword) => `${keyword} ${leafOf(id)}(`),
    ...["test", "it"].flatMap((call) => [...`"'\``].map((quote) => `${call}(${quote}${leafOf(id)}${quote}`)),
  ];
  if (ids.length === 0) return () => false;
  const input = ids.flatMap(declarations).join("\n");
  const found = await repository.git.text(["grep", "-IFho", "--no-color", "-f", "-", tree], { input, allow: [1] });
  return (id) => declarations(id).some((text) => found.includes(text));
}
