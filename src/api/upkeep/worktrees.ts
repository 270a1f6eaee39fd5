/** The worktrees and branches that runs have left in a repository. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Outcome } from "../../core/events.js";
import type { MergeStrategy } from "../../core/spec.js";
import type { RunState } from "../../core/state.js";
import { iso } from "../../host/clock.js";
import { badInput } from "../../host/errors.js";
import { namesIn } from "../../host/files.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import { isAlive } from "../../journal/lease.js";
import { loadRun } from "../../journal/log.js";
import { asCommitter } from "../../workspace/commit.js";
import { commitTree, locate } from "../../workspace/merge.js";
import { findCheckout, type Repository } from "../../workspace/repository.js";
import { diffStat, patch, workingTree } from "../../workspace/trees.js";
import { openWorktree } from "../../workspace/worktree.js";
import { type Place, type PlaceOptions, personsPlace, placeOf } from "../drive/options.js";
import { isMergedInto } from "../runs/by-hand.js";
import { findRun } from "../runs/lookup.js";
import { removeOwnWorktree, removeSlots, slotRoots } from "./tidy.js";

export type Worktree = {
  runId: string;
  goal: string;
  /** `workers` are a plan's own worktrees, which hold work only while an item is cut off in one. */
  status: "running" | "merged" | "unmerged" | "workers";
  branch: string | null;
  /** The branch that it started from, and merges into. */
  base: string | null;
  /** Null when only the branch is left. */
  path: string | null;
  /** It has edits that are on no branch. */
  dirty: boolean;
  /** How its run ended; null until it has. */
  outcome: Outcome | null;
  mergeStrategy: MergeStrategy;
  /** ISO times. `mergedAt` is null unless autoloop merged it. */
  createdAt: string;
  mergedAt: string | null;
};

type Found = Worktree & { state: RunState; tree: string | null; main: Repository };

async function mainOf({ dir, env }: Place): Promise<Repository> {
  const main = await findCheckout(dir, env);
  if (main) return main;
  throw badInput("not_git", `${dir} is not in a git repository.`, "Start in the project's folder.");
}

/** Known without asking git. */
export async function hasHadWorktrees({ database, home }: Journal, root: string): Promise<boolean> {
  const branched = database.selectFrom("runs").select("root").distinct().where("branch", "is not", null);
  return existsSync(join(home, "worktrees")) || (await branched.execute()).some((row) => row.root === root);
}

async function findAll(journal: Journal, place: Place, only?: string): Promise<Found[]> {
  const main = await mainOf(place);
  const branches = (await main.git.text(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])).split("\n");
  const folder = join(journal.home, "worktrees");
  const rows = await journal.database
    .selectFrom("runs")
    .select(["id", "goal", "branch", "lease_owner", "created_at", "updated_at"])
    .where("root", "=", main.root)
    .where((row) => row.or([row("branch", "in", branches), row("id", "in", namesIn(folder))]))
    .orderBy("created_at", "desc")
    .execute();
  const chosen = only === undefined ? null : await findRun(journal.database, only, place);
  const found: Found[] = [];
  for (const { id, goal, branch, lease_owner, created_at, updated_at } of rows.filter(
    ({ id }) => chosen === null || id === chosen,
  )) {
    const { state } = await loadRun(journal.database, id);
    const about = {
      ...{ runId: id, goal, state, main, branch, base: state.spec.worktree?.target ?? null },
      ...{ outcome: state.ending?.outcome ?? null, mergeStrategy: state.spec.landing?.strategy ?? "squash" },
      createdAt: iso(created_at),
      mergedAt: state.landed && iso(updated_at),
    };
    const isRunning = !state.ending && (await isAlive(journal, lease_owner));
    const [slot] = slotRoots(journal.home, id, main.root);
    const cutOff = Object.values(state.graph.children).some(({ status }) => status === "active");
    if (branch)
      found.push({ ...about, ...(await examine(main, state, branch)), ...(isRunning && { status: "running" }) });
    else if (slot)
      found.push({
        ...about,
        status: isRunning ? "running" : "workers",
        path: join(slot, "../.."),
        dirty: cutOff,
        tree: null,
      });
  }
  if (chosen && found.length === 0)
    throw badInput(
      "no_worktree",
      `Run ${chosen} has no worktree or branch here.`,
      "`autoloop worktree list` shows them.",
    );
  return found;
}

async function examine(main: Repository, { spec, landed }: RunState, branch: string) {
  const { git, root } = main;
  const own = spec.item ? null : openWorktree(main, spec.root);
  const [tip, ownHead, ownTree, target] = await Promise.all([
    git.resolve(`refs/heads/${branch}`),
    own?.git.resolve("HEAD"),
    own && workingTree(own.git),
    locate(git, spec.worktree?.target ?? null, root),
  ]);
  const head = ownHead ?? tip;
  const isIn = (commit: string | null) => !commit || isMergedInto(git, target, commit);
  const [committed, isHeadIn] = await Promise.all([head && git.resolve(`${head}^{tree}`), isIn(head)]);
  const merged = isHeadIn && (landed !== null || tip === head || (await isIn(tip)));
  const tree = ownTree ?? committed;
  const dirty = tree !== committed;
  return {
    status: merged && !dirty ? ("merged" as const) : ("unmerged" as const),
    path: own?.root ?? null,
    dirty,
    tree,
  };
}

const plain = ({ state, tree, main, ...worktree }: Found): Worktree => worktree;

/** Those of this checkout, newest first, or just one run's. */
export function worktrees(options: PlaceOptions & { runId?: string } = {}): Promise<Worktree[]> {
  const place = placeOf(options);
  return withJournal(place, async (journal) => (await findAll(journal, place, options.runId)).map(plain));
}

export type WorktreeDiff = Pick<Worktree, "runId" | "branch" | "base"> & {
  filesChanged: number;
  insertions: number;
  deletions: number;
  files: string[];
  patch: string;
};

/** What a worktree or branch holds now, committed or not, beyond the commit that it lies on. */
export function worktreeDiff(runId: string, options: PlaceOptions = {}): Promise<WorktreeDiff> {
  const place = placeOf(options);
  return withJournal(place, async (journal) => {
    const [{ main, state, tree, branch, base, ...found }] = (await findAll(journal, place, runId)) as [Found];
    if (!branch)
      throw badInput(
        "no_worktree",
        `Run ${found.runId} lands its items itself.`,
        `\`autoloop diff ${found.runId}\` shows what has landed.`,
      );
    // A person may have added commits to an item's branch.
    const forkPoint = () =>
      main.git.text(["merge-base", `refs/heads/${branch}`, base ? `refs/heads/${base}` : "HEAD"], { allow: [1, 128] });
    const from = (state.spec.item ? await forkPoint() : state.baseCommit) || "HEAD";
    const [stat, text] = await Promise.all([
      diffStat(main.git, from, tree ?? from),
      patch(main.git, from, tree ?? from),
    ]);
    return { runId: found.runId, branch, base, filesChanged: stat.files.length, ...stat, patch: text.toString() };
  });
}

export type CleanOptions = PlaceOptions & {
  runId?: string;
  /** Also remove the folders of unmerged worktrees. Their branches stay. */
  all?: boolean;
  /** The same, after committing any uncommitted edits to the branch. */
  force?: boolean;
};

export type Cleaned = { removed: Worktree[]; kept: (Worktree & { why: string })[] };

/** Removes merged worktrees and their branches. Work that is not merged is never deleted. */
export function cleanWorktrees(options: CleanOptions = {}): Promise<Cleaned> {
  const place = personsPlace(options, "worktree clean");
  return withJournal(place, async (journal) => {
    const cleaned: Cleaned = { removed: [], kept: [] };
    for (const found of await findAll(journal, place, options.runId)) {
      const why = reasonToKeep(found, options);
      if (why) cleaned.kept.push({ ...plain(found), why });
      else {
        await remove(found, place);
        cleaned.removed.push(plain(found));
      }
    }
    return cleaned;
  });
}

function reasonToKeep({ status, dirty, path, state, runId }: Found, { all, force }: CleanOptions): string | null {
  if (status === "running") return "its run is still going";
  if (Object.values(state.graph.children).some((child) => child.status === "active")) {
    return `items were cut off in it; \`autoloop resume ${runId}\` finishes them`;
  }
  if (status !== "unmerged") return null;
  if (dirty && !force) return "it has uncommitted edits; --force commits them to its branch and removes the folder";
  return path && (all || force) ? null : `it is not merged; \`autoloop worktree merge ${runId}\` merges it`;
}

async function remove({ main, state, status, branch, tree, path, runId }: Found, { home }: Place): Promise<void> {
  await removeSlots(main, home, runId);
  const own = status === "unmerged" && path && openWorktree(main, path);
  if (own && tree && (await main.git.resolve(`refs/heads/${branch}^{tree}`)) !== tree) {
    const git = await asCommitter(own.git);
    const parents = new Set(
      [await git.resolve(`refs/heads/${branch}`), await git.resolve("HEAD")].filter((id) => id !== null),
    );
    await git.run([
      "update-ref",
      `refs/heads/${branch}`,
      await commitTree(git, tree, [...parents], "Keep unfinished work\n"),
    ]);
  }
  // An item's folder is a slot's, and not its own.
  if (branch) await removeOwnWorktree(main, path ? state.spec : { ...state.spec, root: "" }, status === "merged");
}
