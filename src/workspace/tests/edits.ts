import { basename } from "node:path/posix";
import type { TestEdit } from "../../core/evidence.js";
import { runsFile } from "../checks/commands.js";
import { compareScript, type DefinitionChange, definitionAt } from "../checks/definition.js";
import { escapesRunner, isGenerated, testRole } from "./files.js";
import { readTests, splitRust } from "./source.js";
import { compareTests, type Revision, type Suite } from "./weakenings.js";

/** `path` is repository-relative, and null means absent. A move is a deletion plus an addition. */
export type FileChange = { path: string; before: string | null; after: string | null };

export type TestEdits = {
  /** One per touched file that is a test, test support (helpers, fixtures, snapshots) or part of the check's definition. */
  files: (TestEdit & { movedTo?: string; addsTests: boolean })[];
  /** Signs that tests were deleted, skipped or emptied, or the check narrowed. Each phrase names its file. */
  weakenings: { path: string; what: string }[];
  /** Laid over the agent's tree, this gives the original tests and definition. null removes the file; "original" means its starting bytes. */
  originals: { path: string; content: "original" | { text: string } | null }[];
  /** Laid over the starting tree, this gives it the agent's new tests. "current" means the agent's bytes. */
  newTests: { path: string; content: "current" | { text: string } }[];
};

/** A changed test file. `from` and `to` are the same change unless the file moved. */
type TestFile = Revision & { from: FileChange; to: FileChange };

const MAX_WEAKENINGS_PER_FILE = 10;

/** Whether `classifyEdits` needs this file. `commands` are the check's shell lines and the scripts that they reach. */
export function mayAffectChecks(path: string, commands: string[]): boolean {
  if (isGenerated(path)) return false;
  return testRole(path) !== null || hasInlineTests(path) || !!definitionAt(path, commands) || runsFile(path, commands);
}

export function classifyEdits(changes: FileChange[], commands: string[]): TestEdits {
  const edits: TestEdits = { files: [], weakenings: [], originals: [], newTests: [] };
  const tests: TestFile[] = [];
  for (const change of changes) {
    const { path, before, after } = change;
    if (before === after || isGenerated(path)) continue;
    const definition = definitionChange(change, commands);
    if (definition) {
      const { what, onlyAdds, restored } = definition;
      const kept = restored !== undefined && after !== null ? { text: restored } : undefined;
      edits.files.push({ path, kind: "definition", change: changeOf(change), addsTests: false });
      if (!onlyAdds) edits.weakenings.push({ path, what: `${path}: ${what}` });
      edits.originals.push({ path, content: kept ?? (before === null ? null : "original") });
    } else if (testText(path, before) !== testText(path, after)) {
      tests.push({ from: change, to: change, before: suiteOf(path, before), after: suiteOf(path, after) });
    }
  }
  addTestEdits(edits, withMoves(tests), commands);
  return edits;
}

function definitionChange({ path, before, after }: FileChange, commands: string[]): DefinitionChange | null {
  const compare = definitionAt(path, commands);
  if (compare) return compare(before ?? "", after ?? "", commands);
  if (before === null || !runsFile(path, commands)) return null;
  // A test file that the check names is still a test file, which honest work extends.
  const suite = path.endsWith(".sh") ? null : suiteOf(path, before);
  const holdsTests = suite && suite.cases.length + suite.outside.assertions.length > 0;
  return holdsTests ? null : compareScript(before, after ?? "", commands);
}

function addTestEdits(edits: TestEdits, files: TestFile[], commands: string[]): void {
  const comparison = compareTests(files);
  const addsTests = (file: TestFile) => isCollected(file.to.path) && comparison.addsTests(file);
  const anyAddsTests = files.some(addsTests);
  for (const file of files) {
    const { from, to, before, after } = file;
    const { path } = from;
    const moved = from !== to;
    const change = moved ? { change: "moved" as const, movedTo: to.path } : { change: changeOf(from) };
    edits.files.push({ path, kind: "test", ...change, addsTests: addsTests(file) });

    let signs = comparison.weakenings(file);
    if (!before && !isCollected(path)) signs = [];
    if (moved && escapesRunner(path, to.path, commands)) signs = [`moved to ${to.path}, where it may not run`];
    if (to.after === null && (signs.length > 0 || before?.cases.length === 0)) signs.unshift("deleted");
    edits.weakenings.push(
      ...signs.slice(0, MAX_WEAKENINGS_PER_FILE).map((what) => ({ path, what: `${path}: ${what}` })),
    );

    if (hasInlineTests(to.path) && to.after !== null) {
      if (from.before === null) continue; // a new module's tests cannot be laid down without the module
      edits.originals.push({ path: to.path, content: spliceRust(to.after, from.before) });
      if (addsTests(file)) edits.newTests.push({ path, content: spliceRust(from.before, to.after) });
      continue;
    }
    if (from.before !== null) edits.originals.push({ path, content: "original" });
    // Go refuses a test that is declared twice, as it would be beside the restored file that it was split from.
    const isCopy = moved || (path.endsWith(".go") && after !== null && comparison.inherits(after));
    if (to.before === null && (isCopy || signs.length > 0)) edits.originals.push({ path: to.path, content: null });
    if (after && (isCollected(to.path) && after.cases.length > 0 ? addsTests(file) : anyAddsTests)) {
      edits.newTests.push({ path: to.path, content: "current" });
    }
  }
}

/** Joins each deleted file with the added one that has its text, most of its tests, or its name. */
function withMoves(files: TestFile[]): TestFile[] {
  const added = new Set(files.filter(({ from }) => from.before === null));
  const names = (suite: Suite | null) => suite?.cases.map(({ name }) => name) ?? [];
  const likenesses: ((old: TestFile, next: TestFile) => boolean)[] = [
    (old, next) => old.from.before === next.to.after,
    (old, next) =>
      names(old.before).filter((name) => names(next.after).includes(name)).length * 2 > names(old.before).length,
    (old, next) => basename(old.from.path) === basename(next.to.path),
  ];
  const joined = files.map((file) => {
    for (const isLike of file.to.after === null ? likenesses : []) {
      const target = [...added].find((candidate) => isLike(file, candidate));
      if (target && added.delete(target)) return { ...file, to: target.to, after: target.after };
    }
    return file;
  });
  return joined.filter((file) => file.from.before !== null || added.has(file));
}

const hasInlineTests = (path: string) => path.endsWith(".rs") && testRole(path) === null;
const isCollected = (path: string) => testRole(path) !== "support";
const changeOf = ({ before, after }: FileChange): "added" | "deleted" | "edited" =>
  before === null ? "added" : after === null ? "deleted" : "edited";

function testText(path: string, content: string | null): string | null {
  if (content !== null && hasInlineTests(path)) return splitRust(content).tests || null;
  return testRole(path) ? content : null;
}

function suiteOf(path: string, content: string | null): Suite | null {
  const text = testText(path, content);
  return text === null ? null : readTests(path, text, isCollected(path));
}

function spliceRust(productFrom: string, testsFrom: string): { text: string } {
  return { text: `${splitRust(productFrom).product.trimEnd()}\n\n${splitRust(testsFrom).tests}` };
}
