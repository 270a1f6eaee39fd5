/** A worker's side of a hub's job. */
import assert from "node:assert";
import { join } from "node:path";
import { meteredUsd } from "../../core/round.js";
import { takeOwed } from "../../engine/unrecorded.js";
import { ableWorkers } from "../../fleet/roster.js";
import type { Taken } from "../../fleet/taker.js";
import { userHome } from "../../host/home.js";
import type { Job, JobResult, RunJob } from "../../hub/job.js";
import { alert, clearAlert } from "../../hub/notices.js";
import { type HubAgent, namedBy } from "../../hub/rules/rules.js";
import { storedRules } from "../../hub/rules/stored.js";
import { conclude, nameOf, started, stillClaimed } from "../../hub/settle.js";
import { book, runOf } from "../../hub/spending.js";
import { atomically } from "../../journal/transaction.js";
import { WAITS_FOR_REMOTE } from "../../workspace/remote.js";
import { jobRunner } from "../jobs/runner.js";
import type { WorkerContext } from "./handler.js";

/** Resolves to a line for the hub's log. With null, the hub takes the job back if it is not settled. */
export async function performJob(worker: WorkerContext, { data, signal, fence }: Taken): Promise<string | null> {
  const { journal, env, log } = worker;
  const sent = data as Job | null;
  const row = sent && (await stillClaimed(journal.database, sent));
  if (!row) return null;
  // An earlier process of this name began it, and only a new claim counts what that has spent.
  if (row.run_id !== sent.runId || ((await runOf(journal.database, row))?.cost_usd ?? 0) > row.run_usd) return null;

  const job = asSeenHere(sent, worker);
  const onRun: Parameters<RunJob>[1]["onRun"] = (runId, transaction = journal.database) =>
    atomically(transaction, async (database) => {
      await fence(database);
      await started({ database, now: Date.now() }, job, runId);
    });
  const stuck = { key: `remote:${job.number}`, rule: row.rule, job: job.number };
  const warn = (text: string) => {
    log(`${nameOf(job)}: ${text}`);
    if (!text.endsWith(WAITS_FOR_REMOTE)) return;
    const card = { ...stuck, title: `${nameOf(job)} waits for the git remote, on ${worker.name}`, text };
    atomically(journal.database, (database) => alert({ database, now: Date.now() }, card)).catch(() => {});
  };
  log(`${nameOf(job)} started.`);
  using runJob = jobRunner(journal, { home: journal.home, dir: job.rule.cwd, env }, worker);
  const result = await covered(worker, job, await runJob(job, { signal, onRun, warn }));
  const owed = result.runId && takeOwed(result.runId);
  const line = await atomically(journal.database, async (database) => {
    const rules = await storedRules(database);
    assert(rules);
    const step = { database, rules, now: Date.now() };
    if (owed) await book(step, row.rule, { cost_usd: owed.costUsd ?? 0, metered_usd: meteredUsd(owed) });
    await clearAlert(step, stuck.key, stuck.rule, "It waits no longer.");
    return conclude(step, job, result, signal.aborted);
  });
  log(line);
  return line;
}

/** A limit or a login is this machine's own trouble, for as long as another worker can take the work. */
async function covered(worker: WorkerContext, { rule, agent, posting }: Job, result: JobResult): Promise<JobResult> {
  if (result.outcome !== "failed" || !["limit", "login"].includes(result.failure)) return result;
  if (namedBy(rule, agent) || agent.program) return result;
  const able = await ableWorkers(worker.journal, { project: posting?.folder?.project ?? null, agents: [agent.use] });
  if (!able.some(({ name }) => name !== worker.name)) return result;
  await worker.withdraw([agent.use]);
  return { ...result, isCovered: true };
}

/** A path in the hub's clone is one in this worker's, and one in the home of the hub's user is one in this user's. */
function asSeenHere(job: Job, { clones, env }: WorkerContext): Job {
  assert(job.posting);
  const { folder, hubsHome } = job.posting;
  const clone = folder && clones.get(folder.project)?.repository.root;
  const moves = [...(clone ? [[folder.root, clone] as const] : []), [hubsHome, userHome(env)] as const];
  const here = (path: string) => {
    const move = moves.find(([from]) => `${path}/`.startsWith(`${from}/`));
    return move ? join(move[1], path.slice(move[0].length)) : path;
  };
  const agent = (it: HubAgent) => ({ ...it, program: it.program && here(it.program) });
  const { cwd, writable, work } = job.rule;
  const rule = {
    ...job.rule,
    cwd: clone ? join(clone, folder.within) : here(cwd),
    writable: writable?.map(here),
    work: work && { ...work, plan: work.plan && here(work.plan), preset: work.preset && here(work.preset) },
  };
  const others = { preferred: job.preferred?.map(agent), reviewer: job.reviewer && agent(job.reviewer) };
  return { ...job, rule, agent: agent(job.agent), ...others };
}
