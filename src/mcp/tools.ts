/** One row a tool, each thin over api/. */
import * as z from "zod";
import { resumeDetached, type StartRequest, startDetached } from "../api/drive/detached.js";
import type { RunOptions } from "../api/drive/options.js";
import { guide, stop } from "../api/drive/steer.js";
import { waitForRun } from "../api/drive/wait.js";
import { report } from "../api/report/report.js";
import { type LoopListing, loops } from "../api/runs/status.js";
import { clip, dollars } from "../core/format.js";
import { badInput } from "../host/errors.js";
import { lean } from "./lean.js";
import { type Tool, tool } from "./tool.js";

const LONGEST_PATCH_CHARS = 40_000;

const READS = { readOnlyHint: true, openWorldHint: false };
const STEERS = { readOnlyHint: false, destructiveHint: false, openWorldHint: false };
/** Agents then run commands, change files and spend money. */
const SETS_TO_WORK = { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true };

const text = (description: string) => z.string().describe(description);
const count = (most: number, description: string) => z.number().int().min(1).max(most).describe(description);

const runId = text("From start_run or list_runs.");
const LIMITS = {
  maxCost: z.number().positive().describe("Most US dollars for the whole run. A goal's default is 20.").optional(),
  maxIterations: count(100_000, "Most working rounds for the whole run.").optional(),
  maxRuntime: text('Most working time, such as "90m".').optional(),
};

type Work = { goal?: string; preset?: string; chain?: string[]; plan?: string };

function requestOf({ goal, preset, chain, plan, ...options }: Work & RunOptions): StartRequest {
  const kinds = [preset, chain, plan].filter((given) => given !== undefined).length;
  if (kinds > 1 || (kinds === 0 && goal === undefined) || (plan !== undefined && goal !== undefined))
    throw badInput(
      "bad_usage",
      "That names no single piece of work.",
      "Give a goal, a goal with a preset or a chain, or a plan alone.",
    );
  if (plan !== undefined) return { kind: "plan", file: plan, options };
  if (chain) return { kind: "chain", chain, goal, options };
  return preset === undefined ? { kind: "goal", goal: goal ?? "", options } : { kind: "preset", preset, goal, options };
}

const progressOf = ({ state, iteration, role, cost_usd }: LoopListing) =>
  [state, `round ${iteration}`, role, cost_usd !== null && dollars(cost_usd)].filter(Boolean).join(", ");

export const TOOLS: Record<string, Tool> = {
  start_run: tool(
    {
      title: "Start a run",
      description:
        "Has coding agents work on a goal or a plan file until checks prove it done. It spends money and changes files. Returns a runId at once; follow it with watch_run.",
      annotations: SETS_TO_WORK,
    },
    {
      goal: text("What to achieve, and how to tell. The agents see nothing of your conversation.").optional(),
      preset: text('Roles to work on the goal, such as "autocode". Default: a builder and a reviewer.').optional(),
      chain: z.array(z.string()).min(1).describe("Presets to run on the goal in turn.").optional(),
      plan: text("In place of a goal: a checklist file. Each item lands as a commit.").optional(),
      cwd: text("The project's folder. Default: where this server was started.").optional(),
      check: z
        .array(z.string())
        .describe("Shell commands that prove the work. Default: the project's tests.")
        .optional(),
      protect: z.array(z.string()).describe("Globs that must not change.").optional(),
      review: z
        .enum(["auto", "each", "off"])
        .describe('Whether a second agent judges the diff. "each" is for every item of a plan. Default: "auto".')
        .optional(),
      worktree: z
        .boolean()
        .describe("Work on a branch, away from the checkout. Set it if you will edit files meanwhile.")
        .optional(),
      automerge: z.boolean().describe("Work in a worktree, and merge it once the work is accepted.").optional(),
      agent: text('Such as "claude" or "codex". Default: the project\'s, else the first installed.').optional(),
      model: text("The agent's model.").optional(),
      ...LIMITS,
    },
    ({ cwd, ...asked }, { signal }) => startDetached(requestOf(asked), { cwd, signal }),
  ),
  watch_run: tool(
    {
      title: "Wait for a run",
      description:
        "Waits until a run ends, parks or asks something, or the time is up, and gives its status, evidence and open questions. While isOver is false, call it again.",
      annotations: READS,
    },
    {
      runId,
      waitSeconds: z
        .number()
        .min(0)
        .max(3_600)
        .default(45)
        .describe("0 only looks. Keep it under your timeout for tools."),
    },
    async ({ runId, waitSeconds }, { signal, progress }) => {
      const onLook = (run: LoopListing) => progress(progressOf(run));
      const { role, wake_at: wakeAt } = await waitForRun({ runId, timeoutMs: waitSeconds * 1000, signal, onLook });
      const { runs, questions } = lean(await report({ runId }));
      const isOver = runs.every(({ status }) => status !== "running" && status !== "sleeping");
      return { isOver, ...runs[0], ...(role && { role }), ...(wakeAt && { wakeAt }), questions };
    },
  ),
  guide_run: tool(
    {
      title: "Guide a run",
      description: "Adds an instruction to every later prompt of a run. One that is not running needs resume_run too.",
      annotations: STEERS,
    },
    { runId, text: text("What its agents should know or do.") },
    ({ runId, text }) => guide(text, { runId }),
  ),
  stop_run: tool(
    {
      title: "Stop a run",
      description: "Ends a run's agents. Its work is kept, and resume_run goes on from there.",
      annotations: { ...STEERS, idempotentHint: true },
    },
    { runId, reason: text("For the record.").optional() },
    ({ runId, reason }) => stop(runId, { reason }),
  ),
  resume_run: tool(
    {
      title: "Resume a run",
      description:
        "Goes on with a run that was stopped, cut off or sent back with guide_run. Raise a limit only if the user agrees.",
      annotations: SETS_TO_WORK,
    },
    { runId, ...LIMITS },
    ({ runId, ...limits }, { signal }) => resumeDetached(runId, { ...limits, signal }),
  ),
  ask_user: tool(
    {
      title: "Put a run's question to the user",
      description:
        "Shows the user an open question, and passes their answer to the run, which goes on. You cannot answer for them.",
      annotations: SETS_TO_WORK,
    },
    { questionId: z.number().int().describe("The id of one of the questions in watch_run or read_report.") },
    async ({ questionId }, call) => (await import("./ask-user.js")).putToUser(questionId, call),
  ),
  list_runs: tool(
    {
      title: "List runs",
      description: "The runs that are going or waiting, in every project, newest first.",
      annotations: READS,
    },
    {
      all: z.boolean().describe("Include those that have ended.").optional(),
      limit: count(200, "How many.").default(20),
    },
    async (options) => ({
      runs: (await loops(options)).map((run) => ({
        ...{ runId: run.run_id, status: run.state, title: run.objective, dir: run.work_dir },
        ...{ iterations: run.iteration, costUsd: run.cost_usd, updatedAt: run.updated_at },
      })),
    }),
  ),
  read_report: tool(
    {
      title: "Read the report",
      description:
        "What landed, what it cost, what proves it and what needs a person. By default, all since the user's last report, which stays unread for them.",
      annotations: READS,
    },
    {
      runId: text("Only this run.").optional(),
      since: text('A time, or how long ago, such as "12h".').optional(),
      project: text("Only the project in this folder.").optional(),
      limit: count(50, "How many runs to spell out.").default(10),
    },
    async (options) => lean(await report(options)),
  ),
  read_diff: tool(
    {
      title: "Read a run's diff",
      description: "What a run, a plan's item or one round changed, as a patch.",
      annotations: READS,
    },
    { runId, round: count(100_000, "Only this round.").optional() },
    async (options) => {
      const { files, patch, ...totals } = await (await import("../api/runs/history.js")).diff(options);
      return { ...totals, fileCount: files.length, patch: clip(patch, LONGEST_PATCH_CHARS) };
    },
  ),
  send_event: tool(
    {
      title: "Send the hub an event",
      description:
        "Gives the hub an event, which starts the rules in rules.json that match it. With no hub running it is stored until one is.",
      annotations: SETS_TO_WORK,
    },
    {
      type: text('Such as "deploy.failed".'),
      subject: text("What it is about. Events with one subject share a thread.").optional(),
      summary: text("One line.").optional(),
      detail: text("More, for the agent.").optional(),
      id: text("An id that was sent before starts nothing, so a retry is safe.").optional(),
      dryRun: z.boolean().describe("Only say which rules would match.").optional(),
    },
    async ({ dryRun, ...event }) => (await import("../api/hub/events.js")).sendEvent(event, { dryRun }),
  ),
};
