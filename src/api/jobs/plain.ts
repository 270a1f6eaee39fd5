/** A plain rule's job: one round, under an owner and a supervisor that all such jobs share, with no checkout lock. */
import { adapterOf } from "../../agents/table.js";
import { DEFAULT_LIMITS } from "../../core/limits.js";
import type { AgentSpec, Loop, Role } from "../../core/spec.js";
import type { RunState } from "../../core/state.js";
import { drive } from "../../engine/drive.js";
import { MergeQueue } from "../../engine/queue.js";
import { Run } from "../../engine/run.js";
import { runDir } from "../../host/home.js";
import { endOrphansOf, type Supervisor } from "../../host/supervisor.js";
import type { Job, RunJob } from "../../hub/job.js";
import type { Journal } from "../../journal/journal.js";
import { firstLease, releaseLease, takeLease } from "../../journal/lease.js";
import { append, createRun, type View } from "../../journal/log.js";
import { atomically } from "../../journal/transaction.js";
import { defaultsFor, specOf } from "../../workflows/goal.js";
import { findCheckout, openRepository } from "../../workspace/repository.js";
import { Workspace } from "../../workspace/workspace.js";
import type { Place } from "../drive/options.js";
import { newRunId } from "../runs/lookup.js";
import type { JobPlace } from "./agent.js";
import { specForJob } from "./spec.js";

export type Attempt = {
  journal: Journal;
  job: Job;
  watch: Parameters<RunJob>[1];
  place: JobPlace;
  agent: AgentSpec;
  /** The run that it goes on with. */
  known: View | null;
};

export type Crew = { owner: string; supervisor: Supervisor };

const WORKER: Role = { id: "builder", instructions: "", emits: [], access: "edit" };
const ONE_ROLE: Loop = { kind: "loop", worker: WORKER, resolver: WORKER, reviewer: WORKER, preset: null };

/** Only a model that may edit is checkpointed, and only in a repository that is less than the whole home folder. */
async function checkoutToWatch(agent: AgentSpec, { dir, env, home }: Place) {
  if (!adapterOf(agent.name).can.resume || agent.tuning?.access === "read") return null;
  const found = await findCheckout(dir, env).catch(() => null);
  return found && found.root !== env.HOME ? openRepository(dir, home, env, found) : null;
}

export async function runPlain(
  { journal, job, watch, place, agent, known }: Attempt,
  { owner, supervisor }: Crew,
): Promise<{ runId: string; state: RunState }> {
  const { database, home } = journal;
  const { dir, env } = place;
  const repository = await checkoutToWatch(agent, place);
  const runId = known?.runId ?? (await newRunId(database));
  const limits = { ...defaultsFor([agent], DEFAULT_LIMITS), maxIterations: 1, roundTimeoutMs: job.agent.timeoutMs };
  const decided = { goal: `Round ${job.number} of ${job.rule.name}`, workflow: ONE_ROLE, agent, check: null };
  const spec = specForJob(
    job,
    specOf(
      decided,
      { review: "off" },
      {},
      { dir, root: repository?.root ?? dir, env },
      { ...limits, maxRuntimeMs: Number.MAX_SAFE_INTEGER },
    ),
    { home, runId, known: known?.state },
    { session: adapterOf(agent.name).can.resume ? job.session : null, isWatched: repository !== null },
  );

  await using cleanUp = new AsyncDisposableStack();
  const lease = known ? await takeLease(journal, runId, owner) : firstLease(runId, owner);
  cleanUp.defer(async () => void (await releaseLease(journal, runId, owner)));
  if (lease.deadOwner && lease.deadOwner !== owner) await endOrphansOf(lease.deadOwner);
  const view = await atomically(database, async (transaction) => {
    const opened = known
      ? await append(transaction, known, { type: "run.resumed", spec }, lease)
      : await createRun(transaction, { type: "run.started", spec }, lease);
    await watch.onRun(runId, transaction);
    return opened;
  });
  const workspace = repository && (await Workspace.open(repository, spec, runId, runDir(home, runId)));
  cleanUp.defer(() => workspace?.checkpoints.close());
  cleanUp.defer(() => workspace?.anchor.flush());
  const run = new Run(view, { journal, lease, workspace, supervisor, env, queue: new MergeQueue(), listener() {} });
  await drive(run, watch.signal);
  return { runId, state: run.state };
}
