import { cpSync, existsSync, lstatSync, readdirSync, rmSync } from "node:fs";
import { presetOf, type RunSpec } from "../../core/spec.js";
import { isFinished, isSuccess } from "../../core/state.js";
import type { Run } from "../../engine/run.js";
import { namesIn } from "../../host/files.js";
import { notesPath } from "../../workspace/notes.js";
import type { Repository } from "../../workspace/repository.js";
import { removeWorktree, worktreeRoot, worktreesDir } from "../../workspace/worktree.js";

/** The worktrees of a plan's slots. On disk they are worker-1, worker-2 and so on. */
export function slotRoots(home: string, runId: string, checkout: string): string[] {
  const names = namesIn(worktreesDir(home, runId));
  return names.filter((name) => name.startsWith("worker-")).map((name) => worktreeRoot(home, runId, name, checkout));
}

export async function removeSlots(main: Repository, home: string, runId: string): Promise<void> {
  await Promise.all(slotRoots(home, runId, main.root).map((root) => removeWorktree(main, root)));
}

/** Git ignores a preset's reports and notes, so no branch holds them. */
function keepNotes(spec: RunSpec, main: Repository): void {
  const notes = notesPath(spec.root, "");
  if (!spec.root || !(spec.workflow.kind === "chain" || presetOf(spec)) || !existsSync(notes)) return;
  const filter = (path: string) => lstatSync(path).isFile() || lstatSync(path).isDirectory();
  cpSync(notes, notesPath(main.root, ""), { recursive: true, force: false, filter });
}

export async function removeOwnWorktree(main: Repository, spec: RunSpec, andBranch: boolean): Promise<void> {
  const { root, worktree } = spec;
  keepNotes(spec, main);
  await removeWorktree(main, root);
  if (andBranch && worktree) await main.git.run(["branch", "--quiet", "-D", worktree.branch], { allow: [1] });
}

/** Removes what holds no work: a merged worktree, and a plan's slots unless it is likely to go on soon. */
export async function tidyAfter({ state, home, id, workspace, parts }: Run, main: Repository): Promise<void> {
  const { spec, ending, landed, graph } = state;
  const goesOn = ending?.outcome === "waiting" || ending?.stopReason === "interrupted";
  const isIdle = Object.values(graph.children).every(({ status }) => status !== "active");
  const hasSpareSlots = spec.workflow.kind === "graph" && isIdle && !goesOn;
  await Promise.all([workspace.anchor.flush(), hasSpareSlots && removeSlots(main, home, id)]);
  if (spec.worktree && !spec.worktree.keep && landed && isSuccess(ending)) await removeOwnWorktree(main, spec, true);
  // No other machine will have to go on with it. Refs that are left behind do no harm.
  if (spec.workflow.kind === "graph" && isFinished(ending)) await parts.remote?.forget(id).catch(() => {});
  const folder = worktreesDir(home, id);
  if (existsSync(folder) && readdirSync(folder).length === 0) rmSync(folder, { recursive: true });
}
