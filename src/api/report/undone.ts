/** Which work has been taken out again. Git is asked, as a person may also revert a commit, or an undo, by hand. */
import type { Journal } from "../../journal/journal.js";
import { eventOf, loadRun, type View } from "../../journal/log.js";
import type { Database } from "../../journal/schema.js";
import type { Git } from "../../workspace/git.js";
import { reachOf } from "./reach.js";

export const UNDO_TRAILER = "Autoloop-Undoes:";
export const REVERTS = "This reverts commit";

/** The ids, among a run and its items or steps. Where git cannot tell any more, the journal's word stands. */
export async function undoneIn({ database, home }: Journal, top: View, env: NodeJS.ProcessEnv): Promise<Set<string>> {
  const { spec, ending, rewoundFrom } = top.state;
  const reach = ending && reachOf(top.state);
  if (!reach || (reach.kind === "files" && !rewoundFrom)) return new Set();
  try {
    const { checkoutOf } = await import("../runs/checkout.js");
    const { git } = await checkoutOf(spec, { home, env });
    return new Set(
      await (reach.kind === "files" ? inFiles(database, git, top) : onBranch(database, git, top, reach.branch)),
    );
  } catch {
    return new Set();
  }
}

async function partsOf(database: Database, { runId }: View): Promise<View[]> {
  const rows = await database.selectFrom("runs").select("id").where("parent_id", "=", runId).execute();
  return Promise.all(rows.map(({ id }) => loadRun(database, id)));
}

async function onBranch(database: Database, git: Git, top: View, branch: string | null): Promise<string[]> {
  const { spec, baseCommit, start } = top.state;
  const [tip, base] = [branch === null ? "HEAD" : `refs/heads/${branch}`, baseCommit ?? start?.head];
  const marks = [REVERTS, UNDO_TRAILER];
  const query = ["--topo-order", "--format=%H %B%x00", ...marks.map((mark) => `--grep=^${mark} `)];
  const log = await git.text(["rev-list", "--no-commit-header", ...query, base ? `${base}..${tip}` : tip, "--"]);
  const named = new Set<string | null | undefined>();
  // Newest first, so a revert that was itself reverted is known to name nothing.
  for (const entry of log.split("\0")) {
    if (named.has(entry.trim().split(" ")[0])) continue;
    for (const [, name] of entry.matchAll(new RegExp(`^(?:${marks.join("|")}) (\\S*\\w)`, "gm"))) named.add(name);
  }
  if (named.size === 0) return [];
  const isNamed = ({ runId, state }: View) => named.has(runId) || named.has(state.landed?.commit ?? state.commit?.id);
  const all = await partsOf(database, top);
  const parts = spec.workflow.kind === "graph" ? all.filter(({ state }) => state.landed?.commit) : all;
  const isWhole = isNamed(top) || (parts.length > 0 && parts.every(isNamed));
  return (isWhole ? [top, ...parts] : parts.filter(isNamed)).map(({ runId }) => runId);
}

/** An undo in the files is on record as a rewind, which holds until the run goes on. */
async function inFiles(database: Database, git: Git, top: View): Promise<string[]> {
  const events = database.selectFrom("events").selectAll().where("run_id", "=", top.runId);
  const latest = events.where("type", "in", ["tree.rewound", "run.resumed"]).orderBy("seq", "desc").limit(1);
  const event = eventOf(top.runId, await latest.executeTakeFirstOrThrow());
  if (event.type !== "tree.rewound") return [];
  const { isGoneFrom } = await import("./undo.js");
  const gone: string[] = [];
  for (const run of [top, ...(await partsOf(database, top))])
    if (await isGoneFrom(database, git, run, event.to)) gone.push(run.runId);
  return gone;
}
