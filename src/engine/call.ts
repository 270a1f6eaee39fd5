/** Starting one agent process, with its files and variables. */

import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Launch, Progress } from "../agents/adapter.js";
import { runAgent } from "../agents/round.js";
import type { Effect } from "../core/decide.js";
import type { Call } from "../core/events.js";
import type { Role } from "../core/spec.js";
import { isWatched } from "../core/state.js";
import { noteChild } from "../host/ancestry.js";
import { callFile, replyFile } from "../host/home.js";
import { mask } from "../host/secrets.js";
import { lookAhead, takeSpare } from "./ahead.js";
import { confinerOf } from "./confinement.js";
import { guidanceAfter } from "./guidance.js";
import { agentEnv, withJobLists } from "./round-context.js";
import type { Run } from "./run.js";
import type { RoundContext } from "./signals/outbox.js";
import { noteReport } from "./unrecorded.js";

export type RoundEffect = Effect & { type: "round" };

const RECORD_SPEND_EVERY_MS = 200;

/** The prompt that is kept is masked. If that changes it, the agent reads a copy that lasts for the round. */
const filesOf = (run: Run, { call }: Call, { outbox }: RoundContext, prompt: string) => ({
  prompt: `${callFile(run.home, run.id, call, "prompt")}${mask(prompt) === prompt ? "" : ".whole"}`,
  context: join(run.store, `${call}.context.json`),
  usage: join(outbox, `${call}.usage.json`),
});

function launchOf(run: Run, effect: RoundEffect, role: Role, context: RoundContext, prompt: string): Launch {
  const files = filesOf(run, effect.call, context, prompt);
  const agent = role.agent ?? run.state.spec.agent;
  return {
    agent,
    dir: run.state.spec.dir,
    env: agentEnv(run, effect.call, context, files, prompt),
    readOnly: role.access === "read" || agent.tuning?.access === "read",
    resume: effect.resume,
    budgetUsd: effect.budgetUsd,
    outboxDir: context.outbox,
    usageFile: files.usage,
    warn: (message) => run.warn(message),
    confine: confinerOf(run, agent),
    guidance: effect.call.purpose === "work" ? guidanceAfter(context.guidance, () => run.state.guidance) : undefined,
  };
}

export async function callAgent(run: Run, effect: RoundEffect, role: Role, context: RoundContext, prompt: string) {
  const { spec } = run.state;
  const { call } = effect.call;
  const files = filesOf(run, effect.call, context, prompt);
  const keptPrompt = callFile(run.home, run.id, call, "prompt");
  using noted = new DisposableStack();
  writeFileSync(files.prompt, prompt, { mode: 0o600 });
  if (files.prompt !== keptPrompt) {
    noted.defer(() => rmSync(files.prompt, { force: true }));
    writeFileSync(keptPrompt, mask(prompt), { mode: 0o600 });
  }
  writeFileSync(files.context, JSON.stringify(withJobLists(context, spec.job)), { mode: 0o600 });

  run.show("agent", "");
  let lastSeenTree = run.state.tree;
  const launch = launchOf(run, effect, role, context, prompt);
  const spare = takeSpare(run, launch);
  const spoken = Promise.withResolvers<void>();
  lookAhead(run, effect.call, spoken.promise, (next, its) => {
    const expected = { ...context, iteration: next.iteration, allowedEvents: its.emits };
    return launchOf(run, { ...effect, call: next, resume: null }, its, expected, "");
  });
  const result = await runAgent(run.supervisor, {
    launch,
    spare,
    prompt,
    stdoutFile: callFile(run.home, run.id, call, "stdout"),
    stderrFile: callFile(run.home, run.id, call, "stderr"),
    timeoutMs: effect.timeoutMs,
    idleTimeoutMs: spec.limits.idleTimeoutMs,
    signal: run.signal,
    onSpawn: (pid) => noted.use(noteChild(run.home, pid, files.context)),
    onStdout: spoken.resolve,
    onProgress: reporter(run),
    async isWriting() {
      if (!isWatched(spec) || !run.state.treeIsCurrent) return false;
      lastSeenTree ??= run.state.tree;
      const before = lastSeenTree;
      lastSeenTree = await run.workspace.checkpoints.take();
      return lastSeenTree !== before;
    },
  });
  spoken.resolve();
  noteReport(run, call, result.report.usage);
  rmSync(files.context, { force: true });
  if (spec.part) writeFileSync(replyFile(run.home, run.id), mask(result.closingWords), { mode: 0o600 });
  return result;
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
