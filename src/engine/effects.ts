import assert from "node:assert";
import { adapterOf } from "../agents/table.js";
import type { Effect } from "../core/decide.js";
import type { Ending } from "../core/events.js";
import { oneLine } from "../core/format.js";
import type { RunState } from "../core/state.js";
import { sleepUntil } from "../host/clock.js";
import { commitWork } from "../workspace/commit.js";
import { auditClaim, check } from "./evidence.js";
import { playRound } from "./round.js";
import type { Run } from "./run.js";

/** Does one effect and records what came of it. One that is stopped half-way may record nothing. */
export function perform(run: Run, effect: Effect): Promise<void> {
  switch (effect.type) {
    case "checkpoint":
      return checkpoint(run);
    case "check":
      return check(run, effect.purpose);
    case "audit":
      return auditClaim(run);
    case "round":
      return playRound(run, effect);
    case "sleep":
      return sleep(run, effect);
    case "record":
      return run.record(effect.fact);
    case "commit":
      return commit(run);
    case "end":
      return end(run, effect.ending);
  }
}

async function checkpoint(run: Run): Promise<void> {
  const { workspace } = run;
  const { baseTree, tree, handedBack } = run.state;
  const type = "checkpoint.taken";
  if (!baseTree || !tree) return run.record({ type, ...(await workspace.begin()) });
  if (handedBack) return run.record({ type, ...(await workspace.takeBack(baseTree, tree)) });
  return run.record({ type, tree: (await workspace.settle()).tree });
}

async function sleep(run: Run, { until, reason }: Effect & { type: "sleep" }): Promise<void> {
  await run.record({ type: "wait.started", until, reason });
  await sleepUntil(until, run.signal);
  if (!run.signal.aborted) await run.record({ type: "wait.ended", reason });
}

async function commit(run: Run): Promise<void> {
  const { spec, start, baseTree, claim } = run.state;
  assert(spec.gitBranch && start && baseTree && claim);
  const work = { branch: spec.gitBranch, startCommit: start.head, from: baseTree, to: claim.tree };
  const message = `${oneLine(spec.goal.split("\n", 1).join(), 72)}\n\nAutoloop-Run: ${run.id}\n`;
  await run.record({ type: "work.committed", commit: await commitWork(run.workspace.repository.git, work, message) });
}

async function end(run: Run, ending: Ending): Promise<void> {
  const { start, baseTree, tree } = run.state;
  assert(start && baseTree && tree);
  const [changes] = await Promise.all([
    run.workspace.changes(start, baseTree, tree),
    run.workspace.checkpoints.anchor(),
  ]);
  const detail = `${ending.detail} ${adviceFor(run.state, ending)}`.trim();
  await run.record({ type: "run.ended", ending: { ...ending, detail }, changes });
}

function adviceFor({ spec, last }: RunState, { stopReason }: Ending): string {
  const { advice } = adapterOf(spec.agent.name);
  if (stopReason === "auth_failed") return advice.login;
  return stopReason === "stalled" && last?.report.denials.length ? advice.allow : "";
}
