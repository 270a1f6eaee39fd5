/** `chat --task`: one question or task, as a run on the built-in agent. */

import { mkdtempSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { readConfig as readAgentConfig } from "../../builtin/config.js";
import type { Conversation } from "../../builtin/conversation.js";
import { answerIn } from "../../builtin/messages.js";
import { secretsOf } from "../../builtin/secrets.js";
import { DEFAULT_LIMITS } from "../../core/limits.js";
import type { RunSpec } from "../../core/spec.js";
import { isFinished } from "../../core/state.js";
import { drive } from "../../engine/drive.js";
import { explain } from "../../host/errors.js";
import { orElse } from "../../host/files.js";
import { privateDir } from "../../host/home.js";
import { withJournal } from "../../journal/journal.js";
import { firstLease } from "../../journal/lease.js";
import { createRun, type View } from "../../journal/log.js";
import { readConfig } from "../../workflows/config.js";
import { goalSpec } from "../../workflows/goal.js";
import { TASK_LOOP } from "../../workflows/roles.js";
import { flagOf, readSettings, requireGoal } from "../../workflows/values.js";
import { Git } from "../../workspace/git.js";
import { notesPath } from "../../workspace/notes.js";
import {
  findCheckout,
  openRepository,
  plainCheckout,
  type Repository,
  refuseIfHuge,
} from "../../workspace/repository.js";
import { holdRun } from "../drive/hold-run.js";
import { listenerOf, warnerOf } from "../drive/listener.js";
import { type LoopEvent, type Place, personsPlace } from "../drive/options.js";
import { wantsWorktree } from "../drive/start.js";
import { newRunId } from "../runs/lookup.js";
import { type RunSummary, summarize } from "../runs/summary.js";
import { isQuickToCheckpoint } from "./folder-size.js";
import { beganElsewhere, type ChatOptions, conversationFor, withSkill } from "./options.js";
import { TaskRun } from "./task-run.js";
import { asksForChange } from "./wording.js";

export type TaskResult = RunSummary & {
  /** The agent's last words. Only `outcome` says whether they were accepted. */
  answer: string;
  conversationId: string;
};

/** Somebody is waiting for the answer, and the agent has made its own retries. */
const OUTAGE = { ...DEFAULT_LIMITS.outage, tries: 2 };

export async function runTask(typed: string, options: ChatOptions): Promise<TaskResult> {
  const place = personsPlace(options, "chat");
  const { dir, env, home } = place;
  const warn = warnerOf(options);
  const asked = { ...readSettings(options, flagOf), agent: "builtin" };
  const task = secretsOf(env).hide(typed);
  const goal = withSkill(requireGoal(task), place);
  const agentConfig = readAgentConfig(env);
  const conversation = conversationFor(options, place, task);
  const lastKnown = conversation.messages.at(-1);
  const elsewhere = beganElsewhere(conversation, place);
  if (elsewhere) warn(elsewhere);

  const git = Git.at(dir, env);
  using _warm = git.keepWarm();
  const checkout = plainCheckout(git) ?? (await findCheckout(dir, env, git));
  const where = { dir, root: checkout?.root ?? dir, env };
  // The project's working agents and its limit on rounds are for its goals.
  const { agent, model, agentArgs, fallback, escalate, maxIterations, ...config } = readConfig(
    dir,
    where.root,
    warn,
    env,
  );
  const limits = {
    ...DEFAULT_LIMITS,
    maxIterations: Math.floor(agentConfig.RALPH_LOOP_MAX_ITERATIONS),
    outage: OUTAGE,
  };
  const own = { ...config, ...(agent === "builtin" && { model, agentArgs }) };
  const spec = { ...goalSpec(goal, asked, own, where, limits), workflow: TASK_LOOP, gitBranch: null };
  conversation.save();

  const play = (spec: RunSpec, main: Repository) => playTask(spec, main, place, options);
  const mustEdit = () => asked.check !== undefined || asksForChange(goal);
  const onlyReading = async (why: string) => {
    const summary = await inEmptyTree(place, (empty) => play(readOnly(spec, empty.root, conversation, why), empty));
    return { ...summary, notices: [...summary.notices, `The agent could only read, as ${why}.`] };
  };
  const editing = async () => {
    if ((wantsWorktree(config) || config.gitBranch) && mustEdit())
      warn("A task works in place and commits nothing. For the configured worktree or branch, use `autoloop run`.");
    const main = await openRepository(dir, home, env, checkout ?? undefined);
    if (!isSmall) await refuseIfHuge(main);
    const args = [...spec.agent.args, "--conversation", conversation.id];
    return play({ ...spec, agent: { ...spec.agent, args } }, main).catch((error) => {
      if (explain(error).code !== "checkout_busy" || mustEdit()) throw error;
      return onlyReading("another run is at work here");
    });
  };
  const isSmall = (checkout !== null && checkout.root !== env.HOME) || isQuickToCheckpoint(where.root);
  const summary = await (isSmall || mustEdit() ? editing() : onlyReading("this folder is too large to checkpoint"));

  conversation.refresh();
  const answer = conversation.messages.at(-1) === lastKnown ? "" : answerIn(conversation.messages);
  return { ...summary, answer, conversationId: conversation.id };
}

/** The agent reads in the user's folder, while the run's own files are at `root`. */
function readOnly(spec: RunSpec, root: string, { id }: Conversation, why: string): RunSpec {
  const { worker } = TASK_LOOP;
  const instructions = `${worker.instructions}\n- You can only read, as ${why}. If the goal needs more, say so.`;
  const agent = { ...spec.agent, args: [...spec.agent.args, "--resume", id] };
  const workflow = { ...TASK_LOOP, worker: { ...worker, instructions, agent, access: "read" as const } };
  return { ...spec, root, checkout: root, workflow, check: null, protect: [], hooks: [] };
}

/** The tree is kept for a run that may be resumed. */
async function inEmptyTree({ home, env }: Place, use: (empty: Repository) => Promise<RunSummary>) {
  const root = mkdtempSync(join(privateDir(join(home, "stores")), "empty-"));
  const empty = await openRepository(root, home, { ...env, GIT_CEILING_DIRECTORIES: dirname(root) });
  const summary = await use(empty);
  if (isFinished(summary)) for (const folder of [root, empty.gitDir]) rmSync(folder, { recursive: true, force: true });
  return summary;
}

/** A check that was asked for holds from the start. */
function playTask({ check, ...rest }: RunSpec, main: Repository, place: Place, options: ChatOptions) {
  const spec = { ...rest, ...(check && check.source !== "flag" ? { check: null, laterCheck: check } : { check }) };
  return withJournal(place, async (journal) => {
    const runId = await newRunId(journal.database);
    let view: View;
    const claim = async (owner: string) => {
      const lease = firstLease(runId, owner);
      view = await createRun(journal.database, { type: "run.started", spec }, lease);
      return { lease, view };
    };
    // Whoever watches is told of the check once, at the start.
    const listener = (event: LoopEvent) => {
      if (event.type === "run.resumed") return;
      listenerOf(options)(event.type === "run.started" ? { ...event, spec: { ...spec, check } } : event);
    };
    const holding = { journal, runId, checkout: spec.checkout, place, listener, opensLate: true };
    return holdRun({ ...holding, open: async () => main, claim }, async ({ parts }) => {
      const run = new TaskRun(view, parts, check);
      await drive(run, options.signal);
      removeIfUnused(notesPath(spec.root, runId));
      return summarize(journal.database, runId, run.state);
    });
  });
}

/** A question leaves nothing behind in the folder where it was asked. */
function removeIfUnused(notes: string): void {
  const runs = dirname(notes);
  orElse(undefined, () => {
    rmdirSync(notes);
    if (readdirSync(runs).join() === ".gitignore") rmSync(runs, { recursive: true });
    rmdirSync(dirname(runs));
  });
}
