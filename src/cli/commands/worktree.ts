import { cleanWorktrees, type Worktree, worktreeDiff, worktrees } from "../../api/upkeep/worktrees.js";
import { listSome, oneLine, plural } from "../../core/format.js";
import { unknownMember } from "../families.js";
import { type Paint, printJson, printStored, report } from "../output.js";
import { dotted } from "../screens/words.js";
import type { Handler } from "../table.js";

const statusWords = ({ status, dirty }: Worktree) =>
  dirty && status === "unmerged" ? "unmerged, with uncommitted edits" : status;

const described = (tree: Worktree, paint: Paint) => [
  `${paint("bold", tree.runId)}  ${paint("plain", dotted([statusWords(tree), oneLine(tree.goal, 70)]))}`,
  paint("dim", `  ${dotted([tree.branch && `${tree.branch}, from ${tree.base ?? "HEAD"}`, tree.path])}`),
];

/** Scripts written for `@mobrienv/autoloop` know these. What has been removed is not listed. */
const withPeersKeys = (tree: Worktree) => ({
  ...{ ...tree, run_id: tree.runId, worktree_path: tree.path, base_branch: tree.base },
  ...{ merge_strategy: tree.mergeStrategy, created_at: tree.createdAt, merged_at: tree.mergedAt, removed_at: null },
});

export const showCommand: Handler = async ([runId], flags) => {
  const trees = (await worktrees({ runId })).map(withPeersKeys);
  const lines = (_: unknown, paint: Paint) =>
    trees.length > 0 ? trees.flatMap((tree) => described(tree, paint)) : ["No worktrees."];
  return report(runId ? trees[0] : trees, flags, lines);
};

/** Alone it lists them. */
export const worktreeCommand: Handler = ([stray], flags) => {
  if (stray !== undefined) throw unknownMember("worktree", stray);
  return showCommand([], flags);
};

export const diffCommand: Handler = async ([runId = ""], flags) => {
  const { patch, ...stat } = await worktreeDiff(runId);
  if (flags.patch) return void (flags.json ? printJson({ ...stat, patch }) : printStored(patch));
  return report(stat, flags, ({ branch, filesChanged, insertions, deletions, files }, paint) => [
    paint(
      "plain",
      `${branch}: ${plural(filesChanged, "file")}, +${insertions} -${deletions}. --patch shows the lines.`,
    ),
    ...files.map((file) => paint("plain", `  ${file}`)),
  ]);
};

export const cleanCommand: Handler = async ([runId], flags) =>
  report(await cleanWorktrees({ runId, all: flags.all, force: flags.force }), flags, ({ removed, kept }, paint) => {
    const ids = removed.map((tree) => tree.runId);
    return [
      ids.length > 0 ? `Removed ${listSome(ids, 20)}.` : "Nothing was removed.",
      ...removed.flatMap(({ status, branch }) =>
        status === "unmerged" && branch ? `The work stays on the branch ${branch}.` : [],
      ),
      ...kept.map(({ runId, why }) => paint("plain", `Kept ${runId}: ${why}.`)),
    ];
  });
