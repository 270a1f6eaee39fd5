/** Forgetting the bulk of the hub's old jobs. Events, jobs, cards and facts stay. */
import { DAY_MS } from "../../core/time.js";
import { badInput } from "../../host/errors.js";
import type { Journal } from "../../journal/journal.js";

const DEFAULT_DAYS = 14;
const PAGE_SIZE = 500;

/** Walks the log on from where it last stopped, so its cost follows what is new. */
export async function pruneJobs(journal: Journal, env: NodeJS.ProcessEnv, signal?: AbortSignal, now = Date.now()) {
  const days = Number(env.AUTOLOOP_KEEP_DAYS || DEFAULT_DAYS);
  if (!(days >= 0))
    throw badInput("bad_value", "AUTOLOOP_KEEP_DAYS is not a number of days.", "Set it to one such as 14.");
  const before = now - days * DAY_MS;
  const { database } = journal;
  const facts = database.selectFrom("facts").select(["seq", "at", "type", "job", "data"]);
  const place = database.selectFrom("totals").select("value").where("name", "=", "pruned_facts");
  while (!signal?.aborted) {
    const page = await facts.where("seq", ">", place).orderBy("seq").limit(PAGE_SIZE).execute();
    const firstKept = page.findIndex(({ at }) => at > before);
    const old = firstKept < 0 ? page : page.slice(0, firstKept);
    const last = old.at(-1);
    if (!last) return;
    for (const { job } of old.filter(({ type }) => type === "job.ended")) {
      const history = await facts.where("job", "=", job).where("type", "in", ["job.started", "job.claimed"]).execute();
      for (const runId of new Set(history.flatMap(({ data }) => JSON.parse(data).runId ?? [])))
        await pruneRun(journal, runId, before);
      // The journal never yields by itself, and the hub has requests to answer.
      await new Promise(setImmediate);
    }
    await database.updateTable("totals").set({ value: last.seq }).where("name", "=", "pruned_facts").execute();
    await new Promise(setImmediate);
  }
}

/** A run with checkpoints may hold the only copy of some work, so it loses no more than its transcripts. */
async function pruneRun(journal: Journal, runId: string, before: number): Promise<void> {
  const run = await journal.database.selectFrom("runs").selectAll().where("id", "=", runId).executeTakeFirst();
  if (!run || run.outcome === "waiting" || (run.ended_at ?? Infinity) > before) return;
  // An idle hub loads none of the engine.
  const { loadRun } = await import("../../journal/log.js");
  const { forget, forgetTranscripts } = await import("../../engine/forget.js");
  const { plain } = (await loadRun(journal.database, runId)).state.spec.job ?? {};
  await (plain && !plain.isWatched ? forget(journal, run) : forgetTranscripts(journal, runId));
}
