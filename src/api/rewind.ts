import { relative, resolve } from "node:path";
import { shortId } from "../core/format.js";
import { badInput } from "../host/errors.js";
import { withJournal } from "../journal/journal.js";
import { takeLease } from "../journal/lease.js";
import { loadRun } from "../journal/log.js";
import { diffStat } from "../workspace/trees.js";
import { openWorktree } from "../workspace/worktree.js";
import { callsOf } from "./history.js";
import { holdRun } from "./hold.js";
import { findRun } from "./lookup.js";
import { type PlaceOptions, personsPlace } from "./options.js";
import { checkoutOf } from "./start.js";

/**
 * Puts the working files back as they were after a round. Round 0 is the start, and "undo" is the moment before
 * the last rewind; a checkpoint's id, such as the `undo` that this returns, works too. Branches and the index stay as they are. In `paths`, a leading `:/` means the top of the checkout.
 */
export async function rewind(
  runId: string,
  round: number | string,
  options: PlaceOptions & { paths?: string[] } = {},
): Promise<{ runId: string; files: string[]; undo: string }> {
  const place = personsPlace(options, "rewind");
  return withJournal(place.home, async (journal) => {
    const { database } = journal;
    const id = await findRun(database, runId, place.dir);
    const { spec, start, rewoundFrom } = (await loadRun(database, id)).state;
    const main = await checkoutOf(spec, place);
    const repository = spec.worktree ? !spec.item && openWorktree(main, spec.root) : main;
    if (!repository)
      throw badInput(
        "no_worktree",
        `Run ${id} has no files of its own any more.`,
        `\`autoloop diff ${id}\` shows its work.`,
      );
    const named = async (name: string) =>
      name === "undo" ? rewoundFrom : /^[0-9a-f]+$/.test(name) && repository.git.resolve(`${name}^{tree}`);
    const target =
      typeof round === "string"
        ? await named(round)
        : round === 0
          ? start?.tree
          : (await callsOf(database, id, round)).endTree;
    if (!target) {
      const message = round === "undo" ? `Run ${id} has not been rewound.` : `Run ${id} has no checkpoint ${round}.`;
      throw badInput("no_checkpoint", message, "Name a round that has ended, or 0 for the start.");
    }
    const paths = (options.paths ?? []).map((path) =>
      relative(spec.root, path.startsWith(":/") ? resolve(spec.root, path.slice(2)) : resolve(place.dir, path)),
    );
    const claim = async (owner: string) => ({
      lease: await takeLease(journal, id, owner),
      view: await loadRun(database, id),
    });
    const open = async () => repository;
    return holdRun({ journal, runId: id, checkout: spec.checkout, place, listener() {}, open, claim }, async (run) => {
      const trees = await run.workspace.planRewind(target, paths);
      // On record first: a rewind cut off half-way can still be undone.
      await run.record({ type: "tree.rewound", ...trees });
      await run.workspace.rewind(trees.to);
      const ignored = round === 0 ? run.workspace.restoreIgnored(paths) : [];
      return {
        runId: id,
        undo: shortId(trees.from),
        files: [...(await diffStat(repository.git, trees.from, trees.to)).files, ...ignored],
      };
    });
  });
}
