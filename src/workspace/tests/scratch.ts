// Runs the check on trees of our own making, away from the user's files.

import type { CheckRun } from "../checks/check.js";
import { withCopyOf } from "../provide.js";
import { overlayTree, type TreeChange, writeBlob } from "../trees.js";
import type { AuditJob } from "./audit.js";
import type { TestEdits } from "./edits.js";
import { noWorse } from "./runs.js";

export type Scratch = ReturnType<typeof scratchChecks>;

export function scratchChecks(
  { repository, tree, checkIn }: AuditJob,
  current: CheckRun,
  changes: Map<string, TreeChange>,
) {
  const { git } = repository;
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
    return withCopyOf(repository, composed, (copy) => checkIn(copy, purpose));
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
