// Which tests fail on the starting tree and pass now.

import type { CheckRun } from "../checks/check.js";
import type { AuditJob } from "./audit.js";
import type { TestEdits } from "./edits.js";
import { namesPass, pairCommands, unnumbered } from "./runs.js";
import type { Scratch } from "./scratch.js";

/** Null if there is no proof, and empty if the runner names no tests. */
export async function prove(
  job: AuditJob,
  current: CheckRun,
  edits: TestEdits,
  scratch: Scratch,
  needsNewSettings: boolean,
): Promise<string[] | null> {
  const { baseTree, tree, baseline } = job;
  const filesAdded = edits.files.some(({ change }) => change === "added");
  const fixedSince = (earlier: CheckRun | null, onlyNamed = false) =>
    pairCommands(earlier, current).flatMap(([before, now]) => {
      const { passed, failed, skipped, broken } = now.tests;
      const [named, unfixed] = [new Set(passed), new Set([...failed.map(unnumbered), ...skipped])];
      const isNamed = namesPass(before, now, filesAdded);
      // Silence is a pass only from a command that ran to a green end.
      const passesInSilence = (id: string) => !onlyNamed && now.isGreen && broken.length === 0 && !isNamed(id);
      const passes = (id: string) => !unfixed.has(unnumbered(id)) && (named.has(id) || passesInSilence(id));
      return before.isGreen ? [] : before.tests.failed.filter(passes);
    });

  const proven = new Set(tree === baseTree ? [] : fixedSince(baseline));
  let turnedGreen = false;
  if (baseline && edits.newTests.length > 0 && edits.files.some(({ addsTests }) => addsTests)) {
    // A test that fails for want of its settings proves nothing, so they go with it. They may hide it, or not suit
    // the starting code, so then only a test that is named both times counts.
    const settings = edits.files
      .filter(({ kind }) => needsNewSettings && kind === "definition")
      .map(({ path }) => ({ path, content: "current" as const }));
    const run = await scratch.run(baseTree, [...edits.newTests, ...settings], "proof");
    const [known, passedThere] = [new Set(baseline.tests.passed), new Set(run.tests.passed)];
    const behavesAsAtHome = known.size > 0 && known.isSubsetOf(passedThere);
    if (run.result.status === "failed" && (behavesAsAtHome || (await scratch.works()))) {
      // A new file that loads now, and cannot on the starting tree, fails all of its tests there.
      const stayBroken = new Set([...baseline.tests.broken, ...current.tests.broken]);
      const failedToLoad = !needsNewSettings && run.tests.broken.some((file) => !stayBroken.has(file));
      const unloaded = failedToLoad ? current.tests.passed.filter((id) => !known.has(id) && !passedThere.has(id)) : [];
      for (const id of [...fixedSince(run, needsNewSettings), ...unloaded]) proven.add(id);
      turnedGreen = !needsNewSettings && baseline.result.status === "passed" && current.result.status === "passed";
    }
  }
  return proven.size > 0 || turnedGreen ? [...proven] : null;
}
