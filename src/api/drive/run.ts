/** The operations that drive a run. */

import { choiceOf, resolveAgent } from "../../agents/resolve.js";
import { childrenOf } from "../../core/batch.js";
import type { Ending } from "../../core/events.js";
import { SHARED_TROUBLE } from "../../core/graph.js";
import { DEFAULT_LIMITS } from "../../core/limits.js";
import {
  type AgentSpec,
  type Chain,
  type Limits,
  lineageOf,
  type Role,
  type RunSpec,
  type Workflow,
} from "../../core/spec.js";
import { isFinished, type RunState } from "../../core/state.js";
import { pause } from "../../host/clock.js";
import { badInput } from "../../host/errors.js";
import { shellQuote } from "../../host/shell.js";
import { readHubConfig, withoutChannelSecrets } from "../../hub/config.js";
import { wakeLineage } from "../../hub/run-cards.js";
import { cutOffRuns, whileWoken } from "../../hub/sleepers.js";
import { type Journal, withJournal } from "../../journal/journal.js";
import { append, loadRun, type View } from "../../journal/log.js";
import { readConfig } from "../../workflows/config.js";
import { goalSpec, withLimits } from "../../workflows/goal.js";
import { withLineup } from "../../workflows/lineup.js";
import { flagOf, readSettings, requireGoal, type SettingName, type Settings } from "../../workflows/values.js";
import { checkoutOf, isElsewhere } from "../runs/checkout.js";
import { findRun, topRunOf } from "../runs/lookup.js";
import { type RunSummary, summarize } from "../runs/summary.js";
import { removeWorkers, workerRoots } from "../upkeep/tidy.js";
import { type Frozen, launch, type Request } from "./launch.js";
import {
  type MergeOptions,
  type Place,
  personsPlace,
  type ResumeOptions,
  type RunOptions,
  type WatchOptions,
} from "./options.js";
import { tellChannels } from "./run-news.js";
import { continueRun, landingOf } from "./start.js";
import { isDriven } from "./steer.js";

const LONGEST_ANSWER_CHARS = 10_000;
const TIDYING_MS = 30_000;

const OF_THE_AGENT: SettingName[] = ["agent", "agentArgs", "model", "sandbox"];
const TIMEOUTS: SettingName[] = ["roundTimeout", "idleTimeout", "checkTimeout"];

/** What is not frozen when a run starts. */
export const MAY_CHANGE: SettingName[] = [
  ...OF_THE_AGENT,
  "fallback",
  "escalate",
  "reviewer",
  ...TIMEOUTS,
  "maxIterations",
  "addIterations",
  "maxCost",
  "maxRuntime",
];

/** Works on a goal until it is proven done, a limit is reached or a person is needed. Rejects only on bad input or a broken machine. */
export async function run(goal: string, options: RunOptions = {}): Promise<RunSummary> {
  return launch(options, (request) => freezeGoal(goal, request));
}

export function freezeGoal(goal: string, { asked, warn, ...where }: Request): Frozen {
  const [text, config] = [requireGoal(goal), readConfig(where.dir, where.root, warn, where.env)];
  return { spec: goalSpec(text, asked, config, where), settings: { ...config, ...asked } };
}

/** Goes on with a run that was interrupted, stopped or parked. For one that succeeded it only gives the summary. */
export async function resume(runId?: string, options: ResumeOptions = {}): Promise<RunSummary> {
  const place = personsPlace(options, "resume");
  const asked = readSettings(options, flagOf);
  return withJournal(place, async (journal) => {
    const top = topRunOf(await findRun(journal.database, runId, place.dir));
    if (journal.url) await (await import("../fleet/move.js")).moveHere(journal, top, place, options);
    return goOn(journal, top, place, asked, options);
  });
}

export type Answer = {
  /** Counts from 1. */
  option?: number;
  text?: string;
};

/** What an operation gives when another process is driving the run, and has been told. */
export type Delivered = { runId: string; outcome: null };

/** Answers an open question. When it was the run's last, the conversation that asked goes on. */
export async function answer(
  cardId: number,
  reply: Answer,
  options: WatchOptions = {},
): Promise<RunSummary | Delivered> {
  const place = personsPlace(options, "answer");
  return withJournal(place, async (journal) => {
    const { database } = journal;
    const card = await database
      .selectFrom("cards")
      .select(["run_id", "key"])
      .where("id", "=", cardId)
      .executeTakeFirst();
    if (!card)
      throw badInput("unknown_card", `There is no question ${cardId}.`, "`autoloop status` lists the open ones.");
    const view = await append(database, await loadRun(database, card.run_id), ({ questions }) => {
      const question = questions.find(({ key }) => key === card.key);
      if (question) return { type: "question.answered", key: card.key, answer: wordsOf(reply, question.options) };
      const next = `\`autoloop resume ${card.run_id}\` goes on with its run.`;
      throw badInput("already_answered", `Question ${cardId} has been answered already.`, next);
    });
    const top = topRunOf(card.run_id);
    // It is waiting for this answer, and not parked.
    if (view.state.wait?.reason === "answer" && (await isDriven(journal, top))) return { runId: top, outcome: null };
    if (lineageOf(view.state.spec)) return wakeParent(journal, view, place, options);
    if (view.state.questions.length > 0 && view.state.ending) return summarize(database, card.run_id, view.state);
    if (await carriesOn(journal, view)) return { runId: top, outcome: null };
    return goOn(journal, card.run_id, place, {}, options);
  });
}

/** How the hub goes on with a run that no rule started, which parked, lost its process in a wait, or was cut off with an earlier hub. One that has a driver, or an open question, is left be. */
export async function wakeRun(journal: Journal, runId: string, place: Place, signal: AbortSignal): Promise<void> {
  const { ending, questions } = (await loadRun(journal.database, runId)).state;
  const wasCutOff = await cutOffRuns(journal.database).where("id", "=", runId).executeTakeFirst();
  const staysPut = !wasCutOff && ending && (ending.outcome !== "waiting" || questions.length > 0);
  if (staysPut || (await isDriven(journal, runId))) return;
  const env = withoutChannelSecrets(place.env, readHubConfig(place.env));
  const drive = () => goOn(journal, runId, { ...place, env }, {}, { signal });
  await tellChannels(place.env, await whileWoken(journal.database, runId, signal, drive));
}

/** Whether the run's driver takes the answer up. One that was already parking will not look again, so it is waited out. */
async function carriesOn(journal: Journal, answered: View): Promise<boolean> {
  for (const deadline = Date.now() + TIDYING_MS; await isDriven(journal, answered.runId); await pause(50)) {
    const { calls, questions, wait } = (await loadRun(journal.database, answered.runId)).state;
    if (calls > answered.state.calls || questions.length > 0 || wait || Date.now() > deadline) return true;
  }
  return false;
}

async function wakeParent(journal: Journal, child: View, place: Place, options: WatchOptions) {
  const { runId, state } = await wakeLineage(journal.database, child);
  // A driver that has parked the run is only tidying up, and will not look at it again.
  for (const deadline = Date.now() + TIDYING_MS; await isDriven(journal, runId); await pause(50))
    if (!state.ending || Date.now() > deadline) return { runId, outcome: null };
  return goOn(journal, runId, place, {}, options);
}

/**
 * Sends a run's worktree, or a plan item's branch, through the merge queue. Asking stands in for the review; the
 * merged tree is still checked, and conflicts still go to an agent.
 */
export async function mergeWorktree(runId: string, options: MergeOptions = {}): Promise<RunSummary | Delivered> {
  const place = personsPlace(options, "worktree merge");
  const asked = readSettings(options, flagOf);
  return withJournal(place, async (journal) => {
    const view = await loadRun(journal.database, await findRun(journal.database, runId, place.dir));
    const { spec, ending, landed, conflicts, baseCommit } = view.state;
    const refuse = (why: string, next: string) => badInput("cannot_merge", `Run ${view.runId} ${why}.`, next);
    if (!spec.worktree || !baseCommit) throw refuse("has no worktree", "`autoloop worktree list` shows those that do.");
    if (landed) throw refuse("is merged already", "`autoloop worktree clean` removes what is left of it.");
    if (!ending) throw refuse("has not ended", `Wait for it, or run \`autoloop stop ${topRunOf(view.runId)}\`.`);
    if (conflicts || view.state.questions.length > 0) {
      throw refuse(
        conflicts ? "has unresolved conflicts" : "has an open question",
        `\`autoloop resume ${view.runId}\` goes on with it.`,
      );
    }
    const byHand: Ending = {
      outcome: "unverified",
      stopReason: "completed",
      detail: "You asked for the work to be merged as it was.",
    };
    const accepted = {
      type: "work.accepted" as const,
      ending: isFinished(ending) ? ending : byHand,
    };
    if (spec.item) return wakeParent(journal, await append(journal.database, view, accepted), place, options);
    const landing = landingOf(spec.goal, spec.worktree.target, { mergeStrategy: spec.landing?.strategy, ...asked });
    const keep = asked.keepWorktree ?? spec.worktree.keep;
    const agent = OF_THE_AGENT.some((name) => asked[name]) ? agentAgain(spec, asked, place) : spec.agent;
    const merging = { agent, limits: withLimits(spec.limits, asked), landing, worktree: { ...spec.worktree, keep } };
    return continueRun(journal, view, withLineup({ ...spec, ...merging }, asked, place.env), place, options, accepted);
  });
}

function wordsOf({ option, text = "" }: Answer, options: string[]): string {
  const chosen = option === undefined ? "" : options[option - 1];
  const words = [chosen, text.trim()].filter(Boolean).join(". ");
  const how = `Give ${options.length > 0 ? `a number from 1 to ${options.length}, or ` : ""}--text "your answer".`;
  if (chosen === undefined) throw badInput("bad_answer", `The question has no option ${option}.`, how);
  if (words === "") throw badInput("bad_answer", "The answer is empty.", how);
  if (words.length <= LONGEST_ANSWER_CHARS) return words;
  throw badInput(
    "bad_answer",
    `The answer is over ${LONGEST_ANSWER_CHARS} characters.`,
    "Put it in a file, and name that.",
  );
}

async function goOn(journal: Journal, runId: string, place: Place, asked: Settings, options: ResumeOptions) {
  const { database } = journal;
  const known = await loadRun(database, runId);
  const { spec, ending } = known.state;
  if (isFinished(ending)) {
    // A crash may have fallen between its end and its tidying up.
    const hasWorkers = workerRoots(journal.home, runId, spec.checkout).length > 0;
    if (hasWorkers) await removeWorkers(await checkoutOf(spec, place), journal.home, runId);
    return summarize(database, runId, known.state);
  }
  if (isElsewhere(spec, journal.home)) {
    const next = `\`autoloop resume ${runId}\` goes on with it there${spec.site?.project ? ", or moves it to a clone here" : ""}.`;
    throw badInput(
      "run_elsewhere",
      `That is on record, but run ${runId} is on the machine ${spec.site?.machine}.`,
      next,
    );
  }
  if (spec.workflow.kind === "graph" && spec.workflow.onFleet)
    await (await import("../fleet/plan.js")).countOnFleet(journal, spec, place);
  if (spec.job?.plain) {
    const next = `Start another with: autoloop rules run ${shellQuote(spec.job.rule)}`;
    throw badInput("hubs_run", `Run ${runId} is round ${spec.job.number} of a rule, which only the hub drives.`, next);
  }
  // What it had spent when it ended is on the hub's books already.
  const job = spec.job && ending && { job: { ...spec.job, told: { ...spec.job.told, usage: known.state.usage } } };
  const next = withLineup({ ...spec, ...job, ...revised(known.state, asked, place) }, asked, place.env);
  // Whoever resumes it may have logged in or paid since.
  if (ending && SHARED_TROUBLE.includes(ending.stopReason))
    await database.deleteFrom("holds").where("cause", "<>", "usage_limit").execute();
  const summary = await continueRun(journal, known, next, place, options);
  if (spec.job && isFinished((await loadRun(database, runId)).state.ending))
    await (await import("../../hub/by-hand.js")).handBack(database, runId);
  return summary;
}

function revised(state: RunState, asked: Settings, place: Place): Pick<RunSpec, "agent" | "limits" | "workflow"> {
  const { spec, ending, iterations } = state;
  const agent = agentAgain(spec, asked, place);
  const workflow = agent.command === spec.agent.command ? spec.workflow : recast(spec, agent, asked, place);
  const nowMetered = spec.agent.billing.mode === "subscription" && agent.billing.mode !== "subscription";
  const maxCostUsd = spec.limits.maxCostUsd ?? (nowMetered ? DEFAULT_LIMITS.maxCostUsd : null);
  const limits = { ...spec.limits, maxCostUsd };
  if (workflow.kind === "chain") return { agent, ...revisedChain(state, workflow, limits, asked) };
  // Resuming a run that used up its rounds can only mean giving it more.
  const usedUp = ending?.stopReason === "max_iterations" && iterations >= limits.maxIterations;
  const more = usedUp && !asked.maxIterations ? limits.maxIterations : undefined;
  return { agent, workflow, limits: withLimits(limits, { addIterations: more, ...asked }) };
}

/** A role that had the run's agent, with a model or tools of its own, follows the run to its new one. */
function recast(spec: RunSpec, agent: AgentSpec, asked: Settings, place: Place): Workflow {
  const { workflow } = spec;
  if (workflow.kind === "chain") {
    const steps = workflow.steps.map((step) => ({
      ...step,
      agent,
      workflow: recast({ ...spec, ...step }, agent, asked, place),
    }));
    return { ...workflow, steps };
  }
  if (workflow.kind === "graph" || !workflow.preset) return workflow;
  const follow = (role: Role): Role =>
    role.agent?.command === spec.agent.command
      ? { ...role, agent: agentAgain({ ...spec, agent: role.agent }, asked, place) }
      : role;
  const { preset, reviewer } = workflow;
  const checkup = preset.checkup && { ...preset.checkup, role: follow(preset.checkup.role) };
  return { ...workflow, reviewer: follow(reviewer), preset: { ...preset, roles: preset.roles.map(follow), checkup } };
}

/** A step that used up its rounds gets as many again, and that must not be taken from the steps after it. */
function revisedChain(state: RunState, chain: Chain, limits: Limits, asked: Settings) {
  const frozen = TIMEOUTS.find((name) => asked[name]);
  if (frozen) {
    const next = "Leave it out, or start a new chain from the step that stopped.";
    throw badInput("frozen_setting", `${flagOf(frozen)} cannot change, as each step of a chain has its own.`, next);
  }
  const children = childrenOf(state);
  const needed = chain.steps.reduce(
    (sum, step, at) => sum + (children[at]?.result?.landed ? 0 : step.limits.maxIterations),
    state.iterations,
  );
  const usedUp = state.ending?.stopReason === "max_iterations" && !asked.addIterations;
  return {
    limits: withLimits({ ...limits, ...(usedUp && { maxIterations: needed }) }, asked),
    workflow: { ...chain, budget: { ...chain.budget, maxRuntimeMs: asked.maxRuntime ?? chain.budget.maxRuntimeMs } },
  };
}

/** It is looked up again, as the login and so the billing may have changed. */
function agentAgain({ agent, dir }: RunSpec, asked: Settings, { env }: Place): AgentSpec {
  if (agent.tuning && !OF_THE_AGENT.some((name) => asked[name])) return agent;
  const isAnother = asked.agent && asked.agent !== agent.command;
  // What a preset forbids holds for any agent.
  return resolveAgent({ ...(isAnother ? { withoutTools: agent.withoutTools } : choiceOf(agent)), ...asked }, dir, env);
}
