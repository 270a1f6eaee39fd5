import { mergeWorktree } from "../../api/run.js";
import { cleanWorktrees, type Worktree, worktreeDiff, worktrees } from "../../api/worktrees.js";
import { listSome, oneLine, plural } from "../../core/format.js";
import { badInput } from "../../host/errors.js";
import { didYouMean } from "../../host/suggest.js";
import { inForeground } from "../foreground.js";
import { optionsOf } from "../inputs.js";
import { type Paint, printJson, printStored, report } from "../output.js";
import type { FlagName, Flags, Handler } from "../table.js";
import { dotted } from "../words.js";

const statusWords = ({ status, dirty }: Worktree) =>
  dirty && status === "unmerged" ? "unmerged, with uncommitted edits" : status;

const described = (tree: Worktree, paint: Paint) => [
  `${paint("bold", tree.runId)}  ${paint("plain", dotted([statusWords(tree), oneLine(tree.goal, 70)]))}`,
  paint("dim", `  ${dotted([tree.branch && `${tree.branch}, from ${tree.base ?? "HEAD"}`, tree.path])}`),
];

type Action = { flags: FlagName[]; needsRun?: true; run(runId: string | undefined, flags: Flags): ReturnType<Handler> };

/** Scripts written for `@mobrienv/autoloop` know these. What has been removed is not listed. */
const withPeersKeys = (tree: Worktree) => ({
  ...{ ...tree, run_id: tree.runId, worktree_path: tree.path, base_branch: tree.base },
  ...{ merge_strategy: tree.mergeStrategy, created_at: tree.createdAt, merged_at: tree.mergedAt, removed_at: null },
});

const show: Action["run"] = async (runId, flags) => {
  const trees = (await worktrees({ runId })).map(withPeersKeys);
  const lines = (_: unknown, paint: Paint) =>
    trees.length > 0 ? trees.flatMap((tree) => described(tree, paint)) : ["No worktrees."];
  return report(runId ? trees[0] : trees, flags, lines);
};

const ACTIONS: Record<string, Action> = {
  list: { flags: [], run: show },
  show: { flags: [], needsRun: true, run: show },
  diff: {
    flags: ["patch"],
    needsRun: true,
    async run(runId = "", flags) {
      const { patch, ...stat } = await worktreeDiff(runId);
      if (flags.patch) return void (flags.json ? printJson({ ...stat, patch }) : printStored(patch));
      return report(stat, flags, ({ branch, filesChanged, insertions, deletions, files }, paint) => [
        paint(
          "plain",
          `${branch}: ${plural(filesChanged, "file")}, +${insertions} -${deletions}. --patch shows the lines.`,
        ),
        ...files.map((file) => paint("plain", `  ${file}`)),
      ]);
    },
  },
  merge: {
    flags: ["merge-strategy", "keep-worktree"],
    needsRun: true,
    run: (runId = "", flags) => inForeground(flags, (watch) => mergeWorktree(runId, { ...optionsOf(flags), ...watch })),
  },
  clean: {
    flags: ["all", "force"],
    run: async (runId, flags) =>
      report(await cleanWorktrees({ runId, all: flags.all, force: flags.force }), flags, ({ removed, kept }, paint) => [
        removed.length > 0
          ? `Removed ${listSome(
              removed.map(({ runId }) => runId),
              20,
            )}.`
          : "Nothing was removed.",
        ...kept.map(({ runId, why }) => paint("plain", `Kept ${runId}: ${why}.`)),
      ]),
  },
};

export const worktreeCommand: Handler = ([name = "list", runId], flags) => {
  const names = Object.keys(ACTIONS);
  const action = names.includes(name) ? ACTIONS[name] : undefined;
  if (!action)
    throw badInput(
      "unknown_command",
      `Unknown command "worktree ${name}".`,
      didYouMean(name, names, `Use one of: ${names.join(", ")}.`),
    );
  const stray = (Object.keys(flags) as FlagName[]).find((flag) => flag !== "json" && !action.flags.includes(flag));
  if (stray) throw badInput("unknown_flag", `\`worktree ${name}\` has no flag --${stray}.`, "Leave it out.");
  if (action.needsRun && !runId)
    throw badInput("bad_usage", `\`worktree ${name}\` needs a run.`, "`autoloop worktree list` shows them.");
  return action.run(runId, flags);
};
