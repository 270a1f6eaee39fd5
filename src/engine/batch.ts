/** The effects of a batch: the steps of a chain, or the branches of a wave or stage, in their parent's files. */

import assert from "node:assert";
import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chainBatch, childrenOf, isWon, stageBatch, topicAfterJoin } from "../core/batch.js";
import type { Effect } from "../core/decide.js";
import type { Ending, Fact } from "../core/events.js";
import { clip, listSome } from "../core/format.js";
import { childRunId } from "../core/graph-state.js";
import { chainSteps } from "../core/payload.js";
import { loopOf, type RunSpec } from "../core/spec.js";
import { joinStage } from "../core/stage.js";
import { isSuccess, type RunState, totalUsage } from "../core/state.js";
import { SPAWN_CHAIN } from "../core/topics.js";
import { AutoloopError, explained } from "../host/errors.js";
import { readOrEmpty } from "../host/files.js";
import { replyFile, runDir } from "../host/home.js";
import { fetchFiles } from "../journal/run-files.js";
import { notesPath } from "../workspace/notes.js";
import { Workspace } from "../workspace/workspace.js";
import { Children } from "./children.js";
import { quoted, section } from "./prompts/parts.js";
import type { Run } from "./run.js";

const REPLY_CHARS = 3_000;
const JOINED_CHARS = 12_000;

const broods = new WeakMap<Run, Children>();

export function performInBatch(run: Run, effect: Effect & { type: "spawn" | "join" | "startChain" }): Promise<void> {
  if (effect.type === "spawn") return spawn(run, effect.key);
  return effect.type === "join" ? joinBatch(run) : startChain(run);
}

const batchOf = ({ state: { batch } }: Run) => batch ?? assert.fail("no batch is at work");

/** Where people and later rounds find what a batch's children were asked and what they replied. */
function leave(run: Run, key: string | null, name: string, text: string): string {
  const { kind, number } = batchOf(run);
  const [batch, member] =
    kind === "chain" ? [`chains/${number}`, `step-${key}`] : [`waves/${number}`, `branches/branch-${key}`];
  const folder = join(run.notes(), batch, key === null ? "" : member);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, name), `${text}\n`);
  return join(folder, name);
}

/** It may have been given on another machine. */
async function replyOf({ parts, home }: Run, runId: string): Promise<string> {
  await fetchFiles(parts.journal, runId, 0);
  return readOrEmpty(replyFile(home, runId));
}

async function spawn(run: Run, key: string): Promise<void> {
  const children: Children =
    broods.get(run) ?? new Children(run, async () => children.stopWhere(() => isWon(run.state)));
  broods.set(run, children);
  const { kind, members } = batchOf(run);
  const member = members[Number(key) - 1];
  assert(member);
  const { title, goal, step } = member;
  const before = kind === "chain" ? childrenOf(run.state)[Number(key) - 2]?.result?.reply : undefined;
  const handoff = section("The previous step's result", before && quoted(before)) || "";
  leave(run, key, kind === "chain" ? "handoff.md" : "objective.md", `${goal}\n\n${handoff}`.trim());

  const { runId, state, ending, spent } = await children.spawn(key, async (child) => {
    const [{ runId }, known] = [child, child.known?.state ?? null];
    const part = { parentId: run.id, key, id: key, title, kind: kind === "chain" ? "step" : "branch" } as const;
    const shared = children.limitsFor(step.limits, step.limits.maxIterations, known);
    // A step's own caps bind too. Each resume allows it as much again.
    const ownCost =
      step.limits.maxCostUsd === null ? null : step.limits.maxCostUsd + ((known && totalUsage(known).costUsd) ?? 0);
    const caps = [shared.maxCostUsd, kind === "chain" ? ownCost : null].filter((cap) => cap !== null);
    const maxRuntimeMs = Math.min(shared.maxRuntimeMs, step.limits.maxRuntimeMs + (known?.workedMs ?? 0));
    const { lineup } = run.state.spec;
    const spec: RunSpec = {
      ...{ ...run.state.spec, ...step, goal, part, item: null, worktree: null, landing: null, gitBranch: null },
      // A cap that the user set binds estimates too.
      ...(lineup && kind === "chain" && ownCost !== null && { lineup: { ...lineup, sparesEstimates: false } }),
      limits: { ...shared, maxRuntimeMs, maxCostUsd: caps.length > 0 ? Math.min(...caps) : null },
    };
    const { repository, anchor } = run.workspace;
    const workspace = await Workspace.open(repository, spec, runId, runDir(run.home, runId), { anchor });
    return children.drive(child, {
      spec,
      workspace,
      beforeRound: () => handoff,
      ...(part.kind === "branch" && { run }),
    });
  });
  const said = state && (kind === "chain" ? stepResult(runId, title, state, ending) : state.last?.report.message);
  const reply = clip(said ?? "", kind === "chain" ? 2 * REPLY_CHARS : REPLY_CHARS);
  leave(run, key, "result.md", (kind !== "chain" && (await replyOf(run, runId))) || reply);
  leave(run, key, "summary.json", JSON.stringify({ runId, ...ending }, null, 2));
  const result = {
    ending,
    landed: isSuccess(ending),
    commit: null,
    steps: [],
    branch: null,
    reply,
    chains: state?.flow.chains,
  };
  await run.record({ type: "child.ended", key, spent, result });
}

function stepResult(
  runId: string,
  title: string,
  { spec, changes, last, claim }: RunState,
  { outcome, detail }: Ending,
): string {
  return [
    `${title} ended ${outcome}. ${detail}`,
    changes?.fileCount && `It changed ${listSome(changes.files, 20, changes.fileCount)}.`,
    `Its notes and documents are in ${notesPath(spec.root, runId)}.`,
    ...new Set([claim?.message, last?.report.message]),
  ]
    .filter(Boolean)
    .join("\n");
}

async function joinBatch(run: Run): Promise<void> {
  const { state, preset, workspace } = run;
  const batch = batchOf(run);
  assert(preset && batch.tree);
  const children = childrenOf(state);
  const mayEdit =
    batch.kind === "chain" || batch.members.some(({ step }) => loopOf(step.workflow).worker.access === "edit");
  const settled = await (mayEdit ? workspace.settle() : workspace.settleOn(batch.tree));
  const record = (
    topic: string | null,
    passed: boolean,
    text: string,
    next?: (Fact & { type: "batch.joined" })["next"],
  ) => {
    const payload = `${clip(text, JOINED_CHARS)}\n\nAll of it is in ${leave(run, null, "join.md", text)}.`;
    return run.record({ type: "batch.joined", topic, passed, payload, ...settled, next });
  };
  const replies = await Promise.all(
    children.map((child) => (child?.result?.landed ? replyOf(run, childRunId(run.id, child)) : null)),
  );

  const stage = preset.stages.find(({ trigger }) => trigger === batch.topic);
  if (stage && batch.kind === "synthesis")
    return record(replies[0] ? stage.onPass : stage.onFail, Boolean(replies[0]), replies[0] ?? "");
  if (stage && batch.kind === "stage") {
    const { passed, result } = joinStage(stage, replies);
    const text = JSON.stringify(result, null, 1);
    if (!passed || stage.join !== "synthesize" || !stage.synthesizer)
      return record(passed ? stage.onPass : stage.onFail, passed, text);
    const context = `Put these results of its branches together:\n${quoted(clip(text, 4 * JOINED_CHARS))}`;
    return record(null, true, text, stageBatch(state, preset, stage, "synthesis", [stage.synthesizer], context));
  }
  const texts = batch.members.map(({ title }, at) => {
    const result = children[at]?.result;
    return `### ${at + 1}. ${title}\n${(batch.kind !== "chain" && replies[at]) || result?.reply || result?.ending.detail || "Not run."}`;
  });
  const passed = batch.kind !== "chain" || replies.every((reply) => reply !== null);
  return record(topicAfterJoin(state, preset, batch), passed, texts.join("\n\n"));
}

async function startChain(run: Run): Promise<void> {
  const { spec, flow, tree } = run.state;
  assert(flow.chainRequest !== null && tree);
  const { spawnedSteps } = await import("../workflows/preset/spawned.js");
  try {
    // A worker has the folder of an item, and not that of its plan.
    const eldest = [1, 2].map((depth) => runDir(run.home, run.id.split(".", depth).join("."))).find(existsSync);
    const startedAt = statSync(eldest ?? run.store).birthtimeMs;
    const steps = spawnedSteps(chainSteps(flow.chainRequest), run.state, run.env, startedAt);
    const goal = `${spec.goal}\n\nThis step was asked for by another agent, which said: ${flow.chainRequest}`;
    await run.record({ type: "batch.started", batch: chainBatch(goal, SPAWN_CHAIN, steps) });
  } catch (error) {
    if (!(error instanceof AutoloopError) || error.code === "lease_lost") throw error;
    const payload = `The chain was not started. ${explained(error)}`;
    await run.record({ type: "batch.joined", topic: null, passed: false, payload, tree });
  }
}
