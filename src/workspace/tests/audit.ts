/** Tests intact, and proof: what a passing check is worth, given what the agent did to the tests. */
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import type { Audit } from "../../core/evidence.js";
import { oneLine } from "../../core/format.js";
import type { CheckRun } from "../checks/check.js";
import { reachedScripts } from "../checks/commands.js";
import type { Repository } from "../repository.js";
import { changesBetween, readBlobs, type TreeChange } from "../trees.js";
import { classifyEdits, mayAffectChecks } from "./edits.js";
import { testOriginals } from "./originals.js";
import { prove } from "./proof.js";
import { scratchChecks } from "./scratch.js";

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
  const manifests = [...new Set(folders)]
    .filter((folder) => existsSync(join(root, folder, "package.json")))
    .map((folder) => git.text(["cat-file", "blob", `${tree}:${join(folder, "package.json")}`], { allow: [128] }));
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
  const { originals, weakenings, excerpt, vanished, needsNewSettings } = await testOriginals(
    job,
    current,
    edits,
    scratch,
  );
  const proven = weakenings.length === 0 ? await prove(job, current, edits, scratch, needsNewSettings) : null;
  const brief = (texts: string[], chars: number) => texts.slice(0, LISTED).map((text) => oneLine(text, chars));
  return {
    // Such a test has no known file, so its id stands for one.
    edits: [...brief(vanished, 200).map((path) => ({ path, kind: "test", change: "deleted" }) as const), ...listed],
    originals,
    weakenings: brief(weakenings, 400),
    excerpt,
    proof: proven && { count: proven.length, tests: brief(proven, 200) },
  };
}
