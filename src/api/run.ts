/** The operations that drive a run. */
import { resolveAgent } from "../agents/resolve.js";
import { DEFAULT_LIMITS } from "../core/limits.js";
import type { RunSpec } from "../core/spec.js";
import { isSuccess, type RunState } from "../core/state.js";
import { drive } from "../engine/drive.js";
import type { Run } from "../engine/run.js";
import { badInput } from "../host/errors.js";
import { type Journal, withJournal } from "../journal/journal.js";
import { firstLease, takeLease } from "../journal/lease.js";
import { append, createRun, loadRun } from "../journal/log.js";
import { readConfig } from "../workflows/config.js";
import { goalSpec, requireGoal, withLimits } from "../workflows/goal.js";
import { flagOf, readSettings, type Settings } from "../workflows/values.js";
import { switchBranch } from "../workspace/commit.js";
import { openRepository, refuseIfHuge } from "../workspace/repository.js";
import { holdRun } from "./hold.js";
import { listenerOf } from "./listener.js";
import { findRun, newRunId } from "./lookup.js";
import { type Place, personsPlace, type ResumeOptions, type RunOptions, type WatchOptions } from "./options.js";
import { type RunSummary, summarize } from "./summary.js";

const LONGEST_ANSWER_CHARS = 10_000;

/** Works on a goal until it is proven done, a limit is reached or a person is needed. Rejects only on bad input or a broken machine. */
export async function run(goal: string, options: RunOptions = {}): Promise<RunSummary> {
  const place = personsPlace(options, "run");
  const { dir, env, home } = place;
  const [text, asked, listener] = [requireGoal(goal), readSettings(options, flagOf), listenerOf(options)];
  const repository = await openRepository(dir, home, env);
  const config = readConfig(dir, repository.root, (message) => listener({ type: "warning", message }));
  const spec = goalSpec(text, asked, config, { dir, root: repository.root, env });
  await refuseIfHuge(repository);
  return withJournal(home, async (journal) => {
    const runId = await newRunId(journal.database);
    const claim = async (owner: string) => {
      if (spec.gitBranch) await switchBranch(repository, spec.gitBranch);
      const lease = firstLease(runId, owner);
      return { lease, view: await createRun(journal.database, { type: "run.started", spec }, lease) };
    };
    return holdRun({ journal, runId, repository, place, listener, claim }, (held) => finish(journal, held, options));
  });
}

/** Goes on with a run that was interrupted, stopped or parked. For one that succeeded it only gives the summary. */
export async function resume(runId?: string, options: ResumeOptions = {}): Promise<RunSummary> {
  const place = personsPlace(options, "resume");
  const asked = readSettings(options, flagOf);
  return withJournal(place.home, async (journal) =>
    goOn(journal, await findRun(journal.database, runId, place.dir), place, asked, options),
  );
}

export type Answer = {
  /** Counts from 1. */
  option?: number;
  text?: string;
};

/** Answers an open question. When it was the run's last, the conversation that asked goes on. */
export async function answer(cardId: number, reply: Answer, options: WatchOptions = {}): Promise<RunSummary> {
  const place = personsPlace(options, "answer");
  return withJournal(place.home, async (journal) => {
    const { database } = journal;
    const card = await database
      .selectFrom("cards")
      .select(["run_id", "key"])
      .where("id", "=", cardId)
      .executeTakeFirst();
    if (!card)
      throw badInput("unknown_card", `There is no question ${cardId}.`, "`autoloop status` lists the open ones.");
    const { state } = await append(database, await loadRun(database, card.run_id), ({ questions }) => {
      const question = questions.find(({ key }) => key === card.key);
      if (question) return { type: "question.answered", key: card.key, answer: wordsOf(reply, question.options) };
      const next = `\`autoloop resume ${card.run_id}\` goes on with its run.`;
      throw badInput("already_answered", `Question ${cardId} has been answered already.`, next);
    });
    if (state.questions.length > 0 && state.ending) return summarize(database, card.run_id, state);
    return goOn(journal, card.run_id, place, {}, options);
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

async function goOn(journal: Journal, runId: string, place: Place, asked: Settings, options: WatchOptions) {
  const { database } = journal;
  const known = await loadRun(database, runId);
  const { spec, ending } = known.state;
  if (isSuccess(ending)) return summarize(database, runId, known.state);
  const resumed = { type: "run.resumed" as const, spec: { ...spec, ...revised(known.state, asked, place) } };
  const repository = await openRepository(spec.dir, journal.home, place.env);
  const claim = async (owner: string) => {
    const lease = await takeLease(journal, runId, owner);
    if (spec.gitBranch) await switchBranch(repository, spec.gitBranch);
    return { lease, view: await append(database, known, resumed, lease) };
  };
  const listener = listenerOf(options);
  return holdRun({ journal, runId, repository, place, listener, claim }, (held) => finish(journal, held, options));
}

/** The agent is looked up again, as the login and so the billing may have changed. */
function revised({ spec, ending }: RunState, asked: Settings, { env }: Place): Pick<RunSpec, "agent" | "limits"> {
  const { command, args, model, sandboxed, billing } = spec.agent;
  const kept: Settings = {
    agent: command,
    agentArgs: args,
    model: model ?? undefined,
    sandbox: sandboxed ? "auto" : "off",
  };
  const agent = resolveAgent(asked.agent && asked.agent !== command ? asked : { ...kept, ...asked }, spec.dir, env);
  const nowMetered = billing.mode === "subscription" && agent.billing.mode !== "subscription";
  const maxCostUsd = spec.limits.maxCostUsd ?? (nowMetered ? DEFAULT_LIMITS.maxCostUsd : null);
  // Resuming a run that used up its rounds can only mean giving it more.
  const more = ending?.stopReason === "max_iterations" && !asked.maxIterations ? spec.limits.maxIterations : undefined;
  return { agent, limits: withLimits({ ...spec.limits, maxCostUsd }, { addIterations: more, ...asked }) };
}

async function finish({ database }: Journal, held: Run, { signal }: WatchOptions): Promise<RunSummary> {
  await drive(held, signal);
  return summarize(database, held.id, held.state);
}
