/** Telling the user's own edits from the agent's. */
import type { Origin } from "../core/events.js";
import type { Git } from "./git.js";
import { type Blob, changesBetween, emptyTree, mergeBlobs, type Overlay, readBlobs, type TreeChange } from "./trees.js";

/** What the user changed between `lastTree` and `tree`, to be laid over the base. Where it overlaps the agent's work, nothing is. */
export async function editsSince(git: Git, baseTree: string, lastTree: string, tree: string): Promise<Overlay> {
  const agents = new Map((await changesBetween(git, baseTree, lastTree)).map(({ path, before }) => [path, before]));
  const overlay: Overlay = [];
  for (const { path, before, after } of await changesBetween(git, lastTree, tree)) {
    const original = agents.get(path);
    const blob = original === undefined ? after : await mergeBlobs(git, original, before, after);
    if (blob !== undefined) overlay.push({ path, blob });
  }
  return overlay;
}

/** Files in which the user had uncommitted work at the start, and most of it is no longer there. */
export async function discardedEdits(git: Git, start: { tree: string } & Origin, tree: string): Promise<string[]> {
  const uncommitted = await changesBetween(git, start.head ?? (await emptyTree(git)), start.tree);
  const since = uncommitted.length > 0 ? await changesBetween(git, start.tree, tree) : [];
  const committed = new Map(uncommitted.map(({ path, before }) => [path, before]));
  const touched = since.flatMap((change) =>
    committed.has(change.path) ? [{ ...change, old: committed.get(change.path) ?? null }] : [],
  );
  const texts = await readBlobs(
    git,
    touched.flatMap(({ old, before, after }) => [old, before, after]),
  );
  const linesOf = linesIn(texts);
  return touched.flatMap(({ path, old, before, after }) => {
    const users = linesOf(before).difference(linesOf(old));
    // In a file that was never committed every line is the user's, and rewriting some is ordinary work.
    const isGone = old?.id === after?.id || (old !== null && users.difference(linesOf(after)).size > users.size / 2);
    return isGone ? [path] : [];
  });
}

const linesIn = (texts: Map<string, string>) => (blob: Blob | null) =>
  new Set(blob ? texts.get(blob.id)?.match(/\S.*/g) : []);

/** Whether the step from one blob to another adds or removes any line that `edit` does. */
export async function carriesEdit(git: Git, edit: TreeChange | undefined, from: Blob | null, to: Blob | null) {
  if (!edit) return false;
  const linesOf = linesIn(await readBlobs(git, [edit.before, edit.after, from, to]));
  const gained = (old: Blob | null, now: Blob | null) => linesOf(now).difference(linesOf(old));
  return !(
    gained(edit.before, edit.after).isDisjointFrom(gained(from, to)) &&
    gained(edit.after, edit.before).isDisjointFrom(gained(to, from))
  );
}
