/** The runs that a plan spawns. */
import { relative } from "node:path";
import { choiceOf, resolveAgent } from "../../agents/resolve.js";
import { oneLine, subjectOf } from "../../core/format.js";
import { PLANNER } from "../../core/graph-state.js";
import type { Graph, RunSpec } from "../../core/spec.js";
import { PLANNING_LOOP } from "../roles.js";
import { withPreset } from "./item-presets.js";
import { leadOf, titleOf, toDo, type Unit } from "./nodes.js";
import type { Plan, PlanItem } from "./plan.js";

const ABOUT_TESTS = /\b(tests?|specs?|tdd|pruebas?)\b|тест|テスト|测试|測試|테스트/i;
const TESTS_ON_THE_SIDE = /^(implement|fix|make|refactor)\b|\b(with|and|plus|including)( \w+){0,2} (tests?|specs?)\b/i;
const CHANGE_TYPES = /^(feat|fix|docs|test|refactor|perf|style|build|ci|chore)(?:\([^)]*\))?!?:\s*/i;

export type PlanSpec = RunSpec & { workflow: Graph };

/** The project's check for an item: its phase's own, unless the user named one on the command line. */
export function checkOf({ check }: RunSpec, { phases }: Plan, phase: string | null): string[] {
  const own = check?.source === "flag" ? null : phases.find(({ id }) => id === phase)?.testCommand;
  return own ? [own] : (check?.commands ?? []);
}

export const verifyOf = (unit: Unit) => [...new Set(unit.flatMap(({ verify }) => verify))];

/** With a preset, an item's model waits for the agent that the preset may name. */
export function agentOf({ agent, dir }: RunSpec, item: PlanItem, env: NodeJS.ProcessEnv) {
  if (!item.agent && (!item.model || item.preset)) return agent;
  const choice = !item.agent || item.agent === agent.command ? choiceOf(agent) : { agent: item.agent };
  return resolveAgent({ ...choice, ...(item.model && { model: item.model }) }, dir, env);
}

/** Its folder and its limits are filled in each time that it is given a slot. */
function childOf(parent: PlanSpec, runId: string): RunSpec {
  const worktree = { branch: `autoloop/${runId}`, target: parent.workflow.landing.target, keep: false };
  return { ...parent, workflow: parent.workflow.loop, worktree, gitBranch: null, landing: null, check: null };
}

type Ids = { parentId: string; runId: string };

export function itemSpec(parent: PlanSpec, ids: Ids, plan: Plan, unit: Unit, env: NodeJS.ProcessEnv): RunSpec {
  const first = leadOf(unit);
  const { key, id, phase } = first;
  const [title, verify] = [titleOf(unit), verifyOf(unit)];
  const commands = [...new Set([...checkOf(parent, plan, phase), ...verify])];
  const steps = unit.length > 1 ? toDo(unit).map((step) => `- ${step.title}`) : [title];
  const goal = [
    steps.join("\n"),
    ...new Set(unit.map(({ detail }) => detail)),
    `That is one item of the plan in ${planPath(parent)}. Do it and no other. You may add notes or items to the plan; the engine does the ticking.`,
    plan.context && `### About the plan\n${plan.context}`,
  ];
  const spec: RunSpec = {
    ...childOf(parent, ids.runId),
    goal: goal.filter(Boolean).join("\n\n"),
    item: {
      parentId: ids.parentId,
      key,
      id,
      title: oneLine(title, 1_000),
      verify,
      steps: toDo(unit).map((step) => step.key),
      testFirst: ABOUT_TESTS.test(title) && !TESTS_ON_THE_SIDE.test(title),
    },
    agent: agentOf(parent, first, env),
    check: commands.length > 0 ? { commands, source: parent.check?.source ?? "config" } : null,
    landing: { ...parent.workflow.landing, message: commitMessage(parent.workflow, title, ids.runId) },
  };
  return withPreset(spec, first, parent.workflow.presets, env);
}

export function plannerSpec(parent: PlanSpec, ids: Ids): RunSpec {
  const check = parent.check && `The project's check is \`${parent.check.commands.join(" && ")}\`.`;
  const goal = [
    parent.workflow.plan.seed?.text,
    `Write the plan to ${planPath(parent)}. If it exists, revise it.`,
    check,
  ];
  const item = {
    parentId: ids.parentId,
    key: PLANNER,
    id: "plan",
    title: "Write the plan",
    verify: [],
    steps: [],
    testFirst: false,
  };
  return {
    ...childOf(parent, ids.runId),
    workflow: PLANNING_LOOP,
    goal: goal.filter(Boolean).join("\n\n"),
    item,
    review: "off",
  };
}

const planPath = ({ root, dir, workflow }: PlanSpec) => relative(dir, `${root}/${workflow.plan.path}`);

function commitMessage({ plan: { commitTemplate }, landing }: Graph, title: string, runId: string): string {
  if (commitTemplate === null) return title.length > 72 ? `${subjectOf(title)}\n\n${title}` : title;
  const guessed = /^(fix|repair|correct)/i.test(title)
    ? "fix"
    : ABOUT_TESTS.test(title)
      ? "test"
      : /^doc|readme/i.test(title)
        ? "docs"
        : "feat";
  const values: Record<string, string> = {
    change_type: CHANGE_TYPES.exec(title)?.[1]?.toLowerCase() ?? guessed,
    task_summary: title.replace(CHANGE_TYPES, ""),
    iteration: runId.split(".").at(-1) ?? "",
    status: "success",
    test: "pass",
    timestamp: new Date().toISOString(),
    taskComplete: "true",
    branch: landing.target ?? "HEAD",
  };
  return commitTemplate.replace(/\{(\w+)\}/g, (token, name: string) =>
    Object.hasOwn(values, name) ? (values[name] ?? "") : token,
  );
}
