/** The effect that calls an agent. */
import assert from "node:assert";
import { rmSync, writeFileSync } from "node:fs";
import { delimiter, join, relative } from "node:path";
import type { Progress } from "../agents/adapter.js";
import { runAgent } from "../agents/round.js";
import { adapterOf } from "../agents/table.js";
import type { Effect } from "../core/decide.js";
import { listSome } from "../core/format.js";
import { loopOf, type Role } from "../core/spec.js";
import { callFile, privateDir } from "../host/home.js";
import { packageFile } from "../host/package.js";
import { envIn } from "../workspace/environment.js";
import { leftMarkers } from "../workspace/merge.js";
import { patch } from "../workspace/trees.js";
import { runHook } from "./hooks.js";
import type { RoundContext } from "./outbox.js";
import { DIFF_CHARS, replyPrompt, reviewPrompt, workPrompt } from "./prompt.js";
import type { Run } from "./run.js";
import { collectSignals } from "./signals.js";

type RoundEffect = Effect & { type: "round" };

const RECORD_SPEND_EVERY_MS = 200;
const LARGEST_DIFF_BYTES = 8 * 2 ** 20;

export async function playRound(run: Run, effect: RoundEffect): Promise<void> {
  const { call } = effect;
  await run.record({ type: "round.started", ...call });
  const { spec } = run.state;
  const { parent } = run.parts;
  const role = loopOf(spec.workflow).roles[call.role];
  assert(role);
  const context = contextOf(run, effect, role);
  const works = call.purpose === "work";
  if (works) await runHook(run, "preIteration");
  const standingNotes = (works && parent?.beforeRound()) || "";
  const prompt = await promptFor(run, effect, role, context.stateDir, standingNotes);
  const files = {
    prompt: callFile(run.home, run.id, call.call, "prompt"),
    context: join(run.store, `${call.call}.context.json`),
    usage: join(context.outbox, `${call.call}.usage.json`),
  };
  writeFileSync(files.prompt, prompt, { mode: 0o600 });
  writeFileSync(files.context, JSON.stringify(context), { mode: 0o600 });

  run.show("agent", "");
  let lastSeenTree = run.state.tree;
  const { report, closingWords } = await runAgent(run.supervisor, {
    launch: {
      agent: spec.agent,
      dir: spec.dir,
      env: {
        ...agentEnv(envIn(spec.root, spec.checkout, run.env), context, files),
        ...(spec.item && { AUTOLOOP_ITEM: spec.item.title }),
      },
      readOnly: role.readOnly,
      resume: effect.resume,
      budgetUsd: effect.budgetUsd,
      outboxDir: context.outbox,
      usageFile: files.usage,
    },
    prompt,
    stdoutFile: callFile(run.home, run.id, call.call, "stdout"),
    stderrFile: callFile(run.home, run.id, call.call, "stderr"),
    timeoutMs: effect.timeoutMs,
    idleTimeoutMs: spec.limits.idleTimeoutMs,
    signal: run.signal,
    onProgress: reporter(run),
    async isWriting() {
      const before = lastSeenTree;
      lastSeenTree = await run.workspace.checkpoints.take();
      return lastSeenTree !== before;
    },
  });
  rmSync(files.context, { force: true });
  const heard = collectSignals(context, closingWords);
  const plan = works ? parent?.afterRound(closingWords) : undefined;
  if (works && report.end.kind !== "completed" && report.end.kind !== "interrupted") await runHook(run, "onFailure");
  if (works) await runHook(run, "postIteration");
  const settled = await settle(run, role);
  await run.record({
    type: "round.ended",
    call: call.call,
    report,
    ...settled,
    replanned: plan?.replanned,
    signals: [...heard.signals, ...(heard.signals.some(({ type }) => type === "ask") ? [] : (plan?.signals ?? []))],
    faults: [...heard.faults, ...(plan?.faults ?? []), ...(await unresolved(run, settled.tree))],
  });
}

async function unresolved({ state: { conflicts, baseTree }, workspace }: Run, tree: string): Promise<string[]> {
  if (!conflicts || !baseTree) return [];
  const paths = await leftMarkers(workspace.repository.git, conflicts.paths, tree, [baseTree, conflicts.ours]);
  return paths.length > 0 ? [`Conflict markers are still in ${listSome(paths)}.`] : [];
}

function contextOf({ id, home, store, state, workspace }: Run, { call }: RoundEffect, role: Role): RoundContext {
  return {
    runId: id,
    call: call.call,
    iteration: call.iteration,
    role: call.role,
    allowedEvents: role.emits,
    canAsk: call.purpose === "work",
    guidance: state.guidance,
    answers: state.replies.map(({ question, answer }) => ({ title: question, chosen: answer })),
    stateDir: workspace.notes(),
    home,
    outbox: privateDir(join(store, "outbox")),
  };
}

function agentEnv(
  env: NodeJS.ProcessEnv,
  context: RoundContext,
  files: Record<"prompt" | "context" | "usage", string>,
) {
  return {
    ...env,
    PATH: [packageFile("bin"), env.PATH].filter(Boolean).join(delimiter),
    AUTOLOOP_BIN: packageFile("bin", "autoloop"),
    AUTOLOOP_HOME: context.home,
    AUTOLOOP_RUN_ID: context.runId,
    AUTOLOOP_ITERATION: String(context.iteration),
    AUTOLOOP_ROLE: context.role,
    AUTOLOOP_ALLOWED_EVENTS: context.allowedEvents.join(","),
    AUTOLOOP_STATE_DIR: context.stateDir,
    AUTOLOOP_PROMPT_PATH: files.prompt,
    AUTOLOOP_USAGE_FILE: files.usage,
    AUTOLOOP_CONTEXT: files.context,
    AGENT_AUTOLOOP_CONTEXT: files.context,
  };
}

async function promptFor(
  { state, workspace }: Run,
  { call, resume }: RoundEffect,
  role: Role,
  notes: string,
  standingNotes: string,
) {
  const { spec, claim, baseTree } = state;
  if (call.purpose === "work") {
    return resume
      ? replyPrompt(state)
      : workPrompt(state, role, relative(spec.dir, join(notes, "notes.md")), standingNotes);
  }
  assert(claim && baseTree);
  const text = (await patch(workspace.repository.git, baseTree, claim.tree, LARGEST_DIFF_BYTES)).toString();
  const file = join(notes, "review.diff");
  if (text.length > DIFF_CHARS) writeFileSync(file, text);
  return reviewPrompt(state, claim, role, { text, file });
}

function reporter(run: Run) {
  let shown = "";
  let recorded = { at: 0, costUsd: 0 };
  return ({ activity, usage }: Pick<Progress, "activity" | "usage">) => {
    if (activity !== shown) run.show("agent", activity);
    shown = activity;
    if (!usage.costUsd || usage.costUsd === recorded.costUsd || Date.now() - recorded.at < RECORD_SPEND_EVERY_MS)
      return;
    recorded = { at: Date.now(), costUsd: usage.costUsd };
    run.inBackground(run.record({ type: "round.spent", usage: { ...usage } }).then(() => run.show("agent", shown)));
  };
}

/**
 * What a read-only role changed is checkpointed and taken back. If its CLI gave it no means to write, the change
 * is a person's, and stays.
 */
function settle({ workspace, state: { tree, spec } }: Run, role: Role) {
  const couldWrite = !adapterOf(spec.agent.name).can.readOnly;
  return role.readOnly && couldWrite && tree ? workspace.settleOn(tree) : workspace.settle();
}
