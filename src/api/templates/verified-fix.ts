/** What the journal knows of a fix. Anyone with a source's key can send an event, so an event's word counts for nothing. */
import { listSome, oneLine, plural } from "../../core/format.js";
import { badInput } from "../../host/errors.js";
import { jobOfRun } from "../../journal/cards.js";
import { withJournal } from "../../journal/journal.js";
import { loadRunIfAny } from "../../journal/log.js";
import { Git } from "../../workspace/git.js";
import { findCheckout } from "../../workspace/repository.js";
import { changesBetween } from "../../workspace/trees.js";
import type { Call } from "./script.js";

export type Fix = Awaited<ReturnType<typeof verifiedFix>>;

/** Only a run that a rule started for `subject`, in a worktree of this checkout, and that ended verified. */
export async function verifiedFix({ place: { dir, env, home } }: Call, runId: string, subject: string) {
  const [view, job] = await withJournal({ home, env }, ({ database }) =>
    Promise.all([loadRunIfAny(database, runId), jobOfRun(database, runId)]),
  );
  const { spec, ending, claim, commit, changes, start, baseTree } = view?.state ?? {};
  const refusal = (why: string) =>
    badInput("not_verified", `Nothing was sent: "${oneLine(runId, 60)}" ${why}.`, "`autoloop status` shows the event.");
  const isOurs = job?.lane === subject && spec?.checkout === (await findCheckout(dir, env))?.root;
  if (!isOurs || ending?.outcome !== "verified" || !spec?.worktree || !claim || !changes || !start?.head || !baseTree)
    throw refusal(`is no verified run of this folder for ${subject || "that subject"}`);

  const git = Git.at(dir, env);
  const { branch } = spec.worktree;
  // The engine makes no commit if the agent has made them all. The branch must then still hold just what was verified.
  const tip = commit?.id ?? (await git.resolve(`refs/heads/${branch}`));
  const pathsBetween = async (from: string, to: string) =>
    (await changesBetween(git, from, to)).map(({ path }) => path);
  const leftByBaseline = await pathsBetween(start.head, baseTree);
  if (!tip || (await pathsBetween(tip, claim.tree)).some((path) => !leftByBaseline.includes(path)))
    throw refusal(`was verified on other files than ${branch} holds`);

  const { fileCount, insertions, deletions, files } = changes;
  return {
    ...{ runId, subject, branch, commit: tip, start: start.head },
    ...{ message: claim.message, check: claim.check, proof: claim.audit?.proof, review: claim.review },
    changed: `${plural(fileCount, "file")}, +${insertions} -${deletions}: ${listSome(files, 6, fileCount)}`,
  };
}
