import { realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { shortId } from "../../core/format.js";
import type { RunSpec } from "../../core/spec.js";
import { isSuccess } from "../../core/state.js";
import type { Run } from "../../engine/run.js";
import { badInput } from "../../host/errors.js";
import { orElse } from "../../host/files.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import { takeLease } from "../../journal/lease.js";
import { loadRun } from "../../journal/log.js";
import type { Repository } from "../../workspace/repository.js";
import { changesBetween, overlayTree } from "../../workspace/trees.js";
import { openWorktree } from "../../workspace/worktree.js";
import { checkoutOf } from "../runs/checkout.js";
import { callsOf } from "../runs/history.js";
import { findRun } from "../runs/lookup.js";
import { holdRun } from "./hold-run.js";
import { type Place, type PlaceOptions, personsPlace } from "./options.js";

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
  return withJournal(place, async (journal) => {
    const { database } = journal;
    const id = await findRun(database, runId, place);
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
      relative(
        spec.root,
        path.startsWith(":/") ? resolve(spec.root, path.slice(2)) : inRealFolder(resolve(place.dir, path)),
      ),
    );
    return holdFiles(journal, id, place, repository, spec, async (run) => {
      const rewound = await moveFiles(run, await run.workspace.planRewind(target, paths));
      const ignored = round === 0 ? run.workspace.restoreIgnored(paths) : [];
      return { runId: id, undo: rewound.undo, files: [...rewound.files, ...ignored] };
    });
  });
}

/** As git names it, though `$PWD` may lead through a link. */
const inRealFolder = (file: string) => orElse(file, () => join(realpathSync(dirname(file)), basename(file)));

/** Holds a run that is standing still, and its working files. */
export function holdFiles<T>(
  journal: Journal,
  runId: string,
  place: Place,
  repository: Repository,
  { checkout }: RunSpec,
  use: (run: Run) => Promise<T>,
): Promise<T> {
  const claim = async (owner: string) => ({
    lease: await takeLease(journal, runId, owner),
    view: await loadRun(journal.database, runId),
  });
  return holdRun({ journal, runId, checkout, place, listener() {}, open: async () => repository, claim }, use);
}

export async function moveFiles(run: Run, { from: taken, to }: { from: string; to: string }) {
  const { from, files } = await run.workspace.readyRewind(taken, to);
  const own = await withoutUsersEdits(run, taken, to, files);
  // On record first: a rewind cut off half-way can still be undone.
  await run.record({ type: "tree.rewound", from, to, ...(own !== to && { own }) });
  await run.workspace.rewind(from, to);
  return { undo: shortId(from), files };
}

/** Their edits that outlast a rewind must still be told from the agent's when the run goes on. */
async function withoutUsersEdits({ state, workspace }: Run, from: string, to: string, rewound: string[]) {
  if (!state.tree || !state.handedBack || state.spec.worktree || isSuccess(state.ending)) return to;
  if (to === state.rewoundFrom && state.ownBeforeRewind) return state.ownBeforeRewind;
  const { git } = workspace.repository;
  const replaced = new Set(rewound);
  const edits = (await changesBetween(git, state.tree, from)).filter(({ path }) => !replaced.has(path));
  const own = await overlayTree(
    git,
    to,
    edits.map(({ path, before }) => ({ path, blob: before })),
  );
  workspace.anchor.keep(own);
  return own;
}
