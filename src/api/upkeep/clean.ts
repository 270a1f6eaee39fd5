/** Forgetting old runs. */

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Ending } from "../../core/events.js";
import { listSome } from "../../core/format.js";
import { topRunOf } from "../../core/graph-state.js";
import { DAY_MS } from "../../core/time.js";
import { forget } from "../../engine/forget.js";
import { badInput } from "../../host/errors.js";
import { orElse } from "../../host/files.js";
import { runDir } from "../../host/home.js";
import type { Journal } from "../../journal/journal.js";
import { asOwner, isAlive, takeLease } from "../../journal/lease.js";
import { loadRun } from "../../journal/log.js";
import { isOfHome } from "../../journal/machine.js";
import { CHECKPOINTS, forgetCheckpoints } from "../../workspace/anchor.js";
import { findCheckout, type Repository } from "../../workspace/repository.js";
import { type PlaceOptions, personsPlace } from "../drive/options.js";
import { closeUndriven } from "../drive/steer.js";
import { unfinishedIn } from "../runs/health.js";
import { topRunsOf, withCheckout } from "../runs/scope.js";
import type { RunRow } from "../runs/status.js";
import { worktrees } from "./worktrees.js";

const EVERY_BRANCH = ["--branches", "--tags", "--remotes"];
const DIED: Ending = { outcome: "stopped", stopReason: "interrupted", detail: "Its engine died before it ended." };

export type CleanRunsOptions = PlaceOptions & {
  /** Days since a run ended. Default: 7. */
  maxAge?: number;
  /** First record, as stopped, the runs whose engine has died. */
  reconcile?: boolean;
  dryRun?: boolean;
};

export type CleanedRuns = {
  projectDir: string;
  reconciled: string[];
  removed: string[];
  /** Old enough, and not removed. */
  kept: { run_id: string; why: string }[];
  /** Git refs of removed runs that stay, as they hold files that are in no commit. */
  keptCheckpoints: string[];
};

/** Removes the transcripts, notes and journal rows of this checkout's old runs. `stats` goes on counting them. */
export async function cleanRuns(options: CleanRunsOptions = {}): Promise<CleanedRuns> {
  const { maxAge = 7, reconcile, dryRun } = options;
  const { dir: cwd, env } = personsPlace(options, "runs clean");
  if (!(maxAge >= 0 && Number.isFinite(maxAge)))
    throw badInput(
      "bad_value",
      "--max-age is a number of days.",
      "Give one such as 7, or 0 for every run that has ended.",
    );
  return withCheckout({ cwd, env }, async (journal, root) => {
    const old = await topRunsOf(journal.database, root)
      .selectAll()
      .where(isOfHome(journal.home))
      .where("ended_at", "<=", Date.now() - maxAge * DAY_MS)
      .orderBy("created_at")
      .execute();
    const dead = reconcile ? (await unfinishedIn(journal, root)).filter(({ state }) => state === "interrupted") : [];
    for (const { run_id } of dryRun ? [] : dead) await closeUndriven(journal, run_id, DIED);
    const cleaned: CleanedRuns = {
      projectDir: root,
      reconciled: dead.map(({ run_id }) => run_id),
      removed: [],
      kept: [],
      keptCheckpoints: [],
    };
    if (!old[0]) return cleaned;

    const main = await findCheckout(root, env);
    const held = new Map((main ? await worktrees({ cwd: root, env }) : []).map((tree) => [topRunOf(tree.runId), tree]));
    const checkpoints = main && (await checkpointsIn(main, old[0].created_at));
    await asOwner(journal, null, async (owner) => {
      for (const row of old) {
        const why = await reasonToKeep(journal, row, held.get(row.id));
        if (why || !(dryRun || (await seize(journal, row, owner)))) {
          cleaned.kept.push({ run_id: row.id, why: why ?? "it has just been resumed" });
          continue;
        }
        const ref = CHECKPOINTS + row.id;
        if (checkpoints?.refs.has(ref)) {
          if (!row.landed && (await checkpoints.holdsOnlyCopy(ref))) cleaned.keptCheckpoints.push(ref);
          else if (!dryRun) await main?.git.run(["update-ref", "-d", ref]);
        }
        // An item's work that has not landed is on a branch, and that has kept its plan from getting this far.
        if (!dryRun && main && journal.url && row.preset === "plan") await forgetCheckpoints(main, row.id);
        if (!dryRun) await forget(journal, row);
        cleaned.removed.push(row.id);
      }
    });
    return cleaned;
  });
}

async function reasonToKeep(journal: Journal, row: RunRow, worktree?: { runId: string; status: string }) {
  const { database, home } = journal;
  if (await isAlive(journal, row.lease_owner)) return "it is in use";
  if (row.outcome === "waiting") return `it is parked; \`autoloop stop ${row.id}\` closes it`;
  if (worktree?.status === "unmerged")
    return `it is not merged; \`autoloop worktree merge ${worktree.runId}\` merges it`;
  if (worktree) return "it still has a worktree; `autoloop worktree clean` removes that";
  // Ignored files are in no checkpoint: their copies lie among the run's transcripts.
  const saved = join(runDir(home, row.id), "ignored");
  if (!existsSync(saved)) return null;
  const { changes } = (await loadRun(database, row.id)).state;
  const lost = (changes?.discarded ?? []).filter(
    (path) => existsSync(join(saved, path)) && !isSame(join(saved, path), join(row.root, path)),
  );
  return lost.length > 0
    ? `it has the only copy of ${listSome(lost)}; \`autoloop rewind ${row.id} 0 PATH\` brings one back`
    : null;
}

const isSame = (a: string, b: string) => orElse(false, () => readFileSync(a).equals(readFileSync(b)));

/** Takes its lease, so that nobody resumes it half removed. False if it has moved since it was chosen. */
async function seize(journal: Journal, { id, seq }: RunRow, owner: string): Promise<boolean> {
  await takeLease(journal, id, owner);
  return (await journal.database.selectFrom("runs").select("seq").where("id", "=", id).executeTakeFirst())?.seq === seq;
}

async function checkpointsIn({ git }: Repository, since: number) {
  const blobsIn = async (...commits: string[]) => {
    const log = await git.text([
      "log",
      "--raw",
      "--root",
      "-m",
      "--no-abbrev",
      "--no-renames",
      "--format=",
      ...commits,
      "--",
    ]);
    return new Set(log.match(/(?<=^:\d+ \d+ \w+ )\w+(?= [AMT])/gm));
  };
  const committed = await blobsIn(...EVERY_BRANCH, `--max-age=${Math.floor((since - DAY_MS) / 1000)}`);
  return {
    refs: new Set((await git.text(["for-each-ref", "--format=%(refname)", CHECKPOINTS])).split("\n")),
    holdsOnlyCopy: async (ref: string) => !(await blobsIn(ref, "--not", ...EVERY_BRANCH)).isSubsetOf(committed),
  };
}
