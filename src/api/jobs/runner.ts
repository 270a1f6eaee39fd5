/** Runs the hub's jobs on the engine. */

import { realpathSync } from "node:fs";
import { agentLabel } from "../../core/failover.js";
import { NO_RECEIPT } from "../../core/job.js";
import { isFinished, type RunState } from "../../core/state.js";
import { refusalOfCall } from "../../engine/confinement.js";
import { keepAwakeUntil } from "../../host/awake.js";
import { AutoloopError, badInput, explain } from "../../host/errors.js";
import { isFolder } from "../../host/files.js";
import { Supervisor } from "../../host/supervisor.js";
import { agentsEnv, type HubConfig, readHubConfig } from "../../hub/config.js";
import type { Job, JobResult, RunJob } from "../../hub/job.js";
import { LOCAL } from "../../hub/rules/relations.js";
import type { Journal } from "../../journal/journal.js";
import { asOwner } from "../../journal/lease.js";
import { loadRun, loadRunIfAny } from "../../journal/log.js";
import type { Place } from "../drive/options.js";
import { agentFor, envFor } from "./agent.js";
import { type Attempt, type Crew, runPlain } from "./plain.js";
import { resultOf } from "./result.js";

/** A worker brings its own crew. A hub's is mustered with its first plain job. */
export function jobRunner(journal: Journal, hubs: Place & { config?: HubConfig }, own?: Crew): RunJob & Disposable {
  const closed = Promise.withResolvers<void>();
  let crew: Crew | Promise<Crew> | undefined = own;
  const muster = () =>
    new Promise<Crew>((resolve, reject) => {
      asOwner(journal, null, async (owner) => {
        const supervisor = new Supervisor(owner);
        resolve({ owner, supervisor });
        await closed.promise;
        supervisor.close();
      }).catch((error) => {
        crew = undefined;
        reject(error);
      });
    });

  const runJob: RunJob = async (job, { signal, onRun, warn }) => {
    let { runId } = job;
    try {
      const known = runId ? await loadRunIfAny(journal.database, runId) : null;
      if (known && isSettled(known.state, job)) return await resultOf(journal, known.runId, known.state);
      const env = agentsEnv(hubs.env, hubs.config ?? readHubConfig(hubs.env));
      const place = {
        home: hubs.home,
        dir: folderOf(job),
        isFedFromOutside: await isFedFromOutside(journal, job),
        sandbox: job.rule.sandbox,
        env: { ...envFor(job.agent, { ...hubs, env }), ...writableBy(job, env) },
      };
      const watch: Attempt["watch"] = {
        signal,
        warn,
        onRun(id, transaction) {
          runId = id;
          return onRun(id, transaction);
        },
      };
      const { work } = job.rule;
      // The rule may have changed its kind since the run began.
      const isAlike = Boolean(known?.state.spec.job?.plain) === !work;
      const attempt = { journal, job, watch, place, agent: agentFor(job.agent, place), known: isAlike ? known : null };
      if (attempt.known?.state.spec.site)
        attempt.known = await (await import("../fleet/job-run.js")).broughtHere(attempt, attempt.known);
      if (work) {
        const ended = await (await import("./work.js")).runWork(attempt, work);
        return await explained(journal, ended.runId, (await loadRun(journal.database, ended.runId)).state, place);
      }
      crew ??= muster();
      const ended = await runPlain(attempt, await crew);
      return await explained(journal, ended.runId, ended.state, place);
    } catch (error) {
      return unstarted(error, runId, job, signal);
    }
  };
  return Object.assign(runJob, { [Symbol.dispose]: closed.resolve });
}

/** The key in config.json is this machine's own. One that was made for `local` is there to be handed out. */
async function isFedFromOutside({ database }: Journal, { rule: { when } }: Job): Promise<boolean> {
  if (!("source" in when)) return false;
  if (when.source !== LOCAL) return true;
  const handedOut = { kind: "source", name: LOCAL, origin: "made", removed: 0 } as const;
  const key = database
    .selectFrom("keys")
    .select("hash")
    .where((is) => is.and(handedOut));
  return (await key.executeTakeFirst()) !== undefined;
}

const writableBy = ({ rule: { writable } }: Job, env: Place["env"]) =>
  writable && { AUTOLOOP_WRITABLE: [env.AUTOLOOP_WRITABLE ?? [], writable].flat().join(":") };

/** Nobody reads a job's warnings, so one that failed says what its sandbox refused. */
async function explained(journal: Journal, id: string, state: RunState, place: Place): Promise<JobResult> {
  const result = await resultOf(journal, id, state);
  const { spec, worker, calls: call, ending } = state;
  // The run has parked, and it is the hub that must be there when the limit lifts.
  if (ending?.stopReason === "usage_limit" && ending.wakeAt) keepAwakeUntil(ending.wakeAt, place.env);
  const agent = spec.lineup?.fallbacks.find((other) => agentLabel(other) === worker?.label) ?? spec.agent;
  const refusal = result.outcome === "failed" && refusalOfCall({ ...place, id }, spec, { call, agent });
  return refusal ? { ...result, text: `${result.text}\n${refusal}` } : result;
}

/** A crash fell between the run's end and the hub hearing of it, or a person has finished the run by hand. */
function isSettled({ ending, spec }: RunState, { number }: Job): boolean {
  if (!ending || !spec.job || ending.stopReason === "interrupted") return false;
  // A share of the day's budget that has run out is renewed, and the same job goes on.
  const needsPerson =
    ending.outcome === "needs_review" || (ending.outcome === "stopped" && ending.stopReason !== "cost_budget");
  return spec.job.plain !== null || isFinished(ending) || (needsPerson && spec.job.number === number);
}

function folderOf({ rule: { name, cwd } }: Job): string {
  if (isFolder(cwd)) return realpathSync(cwd);
  throw badInput(
    "no_folder",
    `The rule "${name}" works in ${cwd}, which is not a folder.`,
    "Make it, or change the rule's cwd.",
  );
}

function unstarted(error: unknown, runId: string | null, { session }: Job, signal: AbortSignal): JobResult {
  const { code, message, next } = explain(error);
  const result = {
    ...{ runId, session, text: `${message} ${next}`, receipt: NO_RECEIPT },
    ...{ ending: null, usage: null, costIsEstimate: false, branch: null },
  };
  if (signal.aborted) return { ...result, outcome: "cancelled" };
  if (code === "checkout_busy" || code === "run_busy") return { ...result, outcome: "busy" };
  const isLasting = error instanceof AutoloopError && code !== "setup_failed" && code !== "git_failed";
  return { ...result, outcome: "failed", failure: isLasting ? "lasting" : "passing", retryAt: null };
}
