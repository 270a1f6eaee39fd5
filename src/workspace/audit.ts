/** Tests intact, and proof: what a passing check is worth, given what the agent did to the tests. */
import { realpathSync } from "node:fs";
import { basename, join, relative } from "node:path";
import type { Audit } from "../core/evidence.js";
import { listSome, oneLine } from "../core/format.js";
import type { CheckRun } from "./check.js";
import { provideIgnored } from "./provide.js";
import type { Repository } from "./repository.js";
import { classifyEdits, mayAffectChecks, reachedScripts, type TestEdits } from "./test-edits.js";
import {
  changesBetween,
  exportTree,
  overlayTree,
  readBlobs,
  type TreeChange,
  withTempDir,
  writeBlob,
} from "./trees.js";

const LISTED = 20;

export type AuditJob = {
  repository: Repository;
  dir: string;
  commands: string[];
  baseTree: string;
  tree: string;
  /** The check on each of those trees. The first is null if it no longer describes the base. */
  baseline: CheckRun | null;
  current: CheckRun | null;
  /** Runs the check in a copy of the checkout. */
  checkIn(root: string, purpose: "originals" | "control" | "proof"): Promise<CheckRun>;
};

/** The check's commands, and the package scripts that they lead to on the starting tree. */
export async function checkDefinition({ git, root }: Repository, dir: string, commands: string[], tree: string) {
  const folders = [relative(root, dir), relative(root, join(dir, commands[0]?.match(/^cd ([./]+) /)?.[1] ?? ""))];
  const manifests = [...new Set(folders)].map((folder) =>
    git.text(["cat-file", "blob", `${tree}:${join(folder, "package.json")}`], { allow: [128] }),
  );
  return [
    ...commands,
    ...(await Promise.all(manifests)).flatMap((text) => (text ? reachedScripts(commands, text) : [])),
  ];
}

export async function audit(job: AuditJob): Promise<Omit<Audit, "durationMs">> {
  const { repository, baseTree, tree, current } = job;
  const { git } = repository;
  const [definition, allChanges] = await Promise.all([
    checkDefinition(repository, job.dir, job.commands, baseTree),
    changesBetween(git, baseTree, tree),
  ]);
  const changes = allChanges.filter(({ path }) => mayAffectChecks(path, definition));
  const texts = await readBlobs(
    git,
    changes.flatMap(({ before, after }) => [before, after]),
  );
  const textOf = (blob: TreeChange["before"]) => blob && (texts.get(blob.id) ?? "");
  const edits = classifyEdits(
    changes.map(({ path, before, after }) => ({ path, before: textOf(before), after: textOf(after) })),
    definition,
  );
  const listed = edits.files.slice(0, 10 * LISTED).map(({ path, kind, change }) => ({ path, kind, change }));
  if (!current) return { edits: listed, originals: "untouched", weakenings: [], excerpt: "", proof: null };

  const scratch = scratchChecks(job, current, new Map(changes.map((change) => [change.path, change])));
  const intact = await testOriginals(job, current, edits, scratch);
  const proof = intact.weakenings.length === 0 ? await prove(job, current, edits, scratch) : null;
  const weakenings = intact.weakenings.slice(0, LISTED).map((weakening) => oneLine(weakening, 400));
  return { edits: listed, ...intact, weakenings, proof };
}

/** Nothing fails in `run` that does not fail in `other`. A plan item can be accepted while its check is red. */
function noWorse(run: CheckRun, other: CheckRun): boolean {
  const failures = ({ result, tests }: CheckRun) =>
    new Set([
      ...result.parts.flatMap(({ command, status }) => (status === "passed" ? [] : [command])),
      ...tests.failed,
      ...tests.broken,
    ]);
  return run.result.status === "passed" || failures(run).isSubsetOf(failures(other));
}

type Scratch = ReturnType<typeof scratchChecks>;

/** Checks on trees of our own making, away from the user's files. */
function scratchChecks({ repository, tree, checkIn }: AuditJob, current: CheckRun, changes: Map<string, TreeChange>) {
  const { git, root } = repository;
  const run = async (
    base: string,
    layer: TestEdits["originals" | "newTests"],
    purpose: Parameters<typeof checkIn>[1],
  ) => {
    const overlay = [];
    for (const { path, content } of layer) {
      const { before = null, after = null } = changes.get(path) ?? {};
      if (content === null || typeof content === "string") {
        overlay.push({ path, blob: content && (content === "original" ? before : after) });
      } else
        overlay.push({
          path,
          blob: { mode: (after ?? before)?.mode ?? "100644", id: await writeBlob(git, content.text) },
        });
    }
    const composed = await overlayTree(git, base, overlay);
    return withTempDir(async (dir) => {
      const copy = join(realpathSync(dir), basename(root));
      await exportTree(git, composed, copy);
      await provideIgnored(repository, copy, "link");
      return checkIn(copy, purpose);
    });
  };
  let control: Promise<CheckRun> | undefined;
  return {
    run,
    /** A failure in a copy means something only if the agent's own tree passes there. */
    async works() {
      control ??= run(tree, [], "control");
      return noWorse(await control, current);
    },
  };
}

/** Some runners name only the tests that fail; then a test's absence from a green run says nothing against it. */
function passTest({ baseline }: AuditJob, { result, tests }: CheckRun, edits: TestEdits): (id: string) => boolean {
  // Jest names passes while there is just one test file.
  const usedToName = Boolean(baseline?.tests.passed.length) && !edits.files.some(({ change }) => change === "added");
  const [passed, skipped] = [new Set(tests.passed), new Set(tests.skipped)];
  const failed = new Set(result.status === "passed" ? [] : tests.failed);
  return passed.size > 0 || usedToName
    ? (id) => passed.has(id)
    : (id) => !skipped.has(id) && !failed.has(id) && tests.broken.length === 0;
}

async function testOriginals(job: AuditJob, current: CheckRun, edits: TestEdits, scratch: Scratch) {
  const passes = passTest(job, current, edits);
  const gone = (ids: string[]) => (ids.length > 0 ? [`no longer run: ${listSome(ids)}`] : []);
  const before = job.baseline?.tests ?? { passed: [], failed: [] };
  const [skipped, passedBefore, failedBefore] = [
    new Set(current.tests.skipped),
    new Set(before.passed),
    new Set(before.failed),
  ];
  const fewerRun =
    current.tests.passed.length + current.tests.failed.length < before.passed.length + before.failed.length;

  // With no test touched, a failing one can still be kept from running, as by an exit in the code under test.
  // Its neighbours then vanish too, or its file is reported as a test of its own.
  const cutShort =
    (fewerRun && !before.passed.every(passes)) ||
    current.tests.passed.some((id) => /^\S+\.[cm]?[jt]s$/.test(id) && !passedBefore.has(id));
  const vanished = (id: string) => !passes(id) && !current.tests.failed.includes(id);
  const dodged = before.failed.filter((id) => vanished(id) && (cutShort || skipped.has(id)));
  if (edits.originals.length === 0) return { originals: "untouched" as const, weakenings: gone(dodged), excerpt: "" };

  const { result, tests } = await scratch.run(job.tree, edits.originals, "originals");
  if (noWorse({ result, tests }, current)) {
    return {
      originals: "passed" as const,
      weakenings: gone(dodged.filter((id) => !tests.passed.includes(id))),
      excerpt: "",
    };
  }
  const dropped = tests.failed.filter((id) => vanished(id) && (failedBefore.has(id) || skipped.has(id) || fewerRun));
  const touched = listSome(edits.files.filter(({ change }) => change !== "added").map(({ path }) => path));
  const signs = edits.weakenings.map(({ what }) => what);
  const weakenings = [
    ...signs,
    ...gone(dropped).map((phrase) => (signs.length > 0 ? phrase : `${touched}: ${phrase}`)),
  ];
  const runnable = weakenings.length > 0 || (await scratch.works());
  return { originals: runnable ? ("failed" as const) : ("unrunnable" as const), weakenings, excerpt: result.excerpt };
}

async function prove(job: AuditJob, current: CheckRun, edits: TestEdits, scratch: Scratch) {
  const { baseTree, tree, baseline } = job;
  const passes = passTest(job, current, edits);
  const proven = new Set(tree === baseTree ? [] : baseline?.tests.failed.filter(passes));
  let turnedGreen = false;
  if (baseline && edits.newTests.length > 0 && edits.files.some(({ addsTests }) => addsTests)) {
    const { result, tests } = await scratch.run(baseTree, edits.newTests, "proof");
    const [known, passedThere] = [new Set(baseline.tests.passed), new Set(tests.passed)];
    const behavesAsAtHome = known.size > 0 && known.isSubsetOf(passedThere);
    if (result.status === "failed" && (behavesAsAtHome || (await scratch.works()))) {
      // A new file that cannot even load on the starting tree fails all of its tests.
      const failedToLoad = tests.broken.some((file) => !baseline.tests.broken.includes(file));
      const unloaded = failedToLoad ? current.tests.passed.filter((id) => !known.has(id) && !passedThere.has(id)) : [];
      for (const id of [...tests.failed.filter(passes), ...unloaded]) proven.add(id);
      turnedGreen = baseline.result.status === "passed" && current.result.status === "passed";
    }
  }
  const tests = [...proven].slice(0, LISTED).map((id) => oneLine(id, 200));
  return proven.size > 0 || turnedGreen ? { count: proven.size, tests } : null;
}
