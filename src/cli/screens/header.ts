import { bypassesPermissions } from "../../agents/bypass.js";
import { sandboxWords } from "../../agents/sandbox.js";
import { agentLabel } from "../../core/failover.js";
import { asTyped, dollars, duration, listSome, oneLine, plural } from "../../core/format.js";
import { type AgentSpec, presetOf, type RunSpec } from "../../core/spec.js";
import { dotted } from "./words.js";

type Row = [label: string, text: string | false | null];

const agentWords = ({ command, args, model }: AgentSpec) => dotted([oneLine([command, ...args].join(" "), 200), model]);

/** The steps and roles that have an agent of their own. */
function ownAgents({ workflow }: Pick<RunSpec, "workflow">): [string, AgentSpec][] {
  if (workflow.kind === "chain")
    return workflow.steps.flatMap((step) => [[presetOf(step)?.name ?? "", step.agent], ...ownAgents(step)]);
  if (workflow.kind === "graph") {
    return Object.values(workflow.presets?.loops ?? {}).flatMap(({ loop, agent }) => [
      ...(agent ? [[loop.preset?.name ?? "", agent] as [string, AgentSpec]] : []),
      ...ownAgents({ workflow: loop }),
    ]);
  }
  const { preset, reviewer } = workflow;
  const roles = [...(preset?.roles ?? []), ...(preset?.checkup ? [preset.checkup.role] : []), reviewer];
  return roles.flatMap(({ id, agent }) => (agent ? [[id, agent]] : []));
}

/** What is about to be spent, and on whose account: labels and their texts. */
export function headerRows(spec: RunSpec): [string, string][] {
  const { goal, dir, agent, check, limits, review, protect, gitBranch, workflow, landing } = spec;
  const { billing } = agent;
  const preset = presetOf(spec);
  const others = ownAgents(spec).filter(([, other]) => agentWords(other) !== agentWords(agent));
  const graph = workflow.kind === "graph" ? workflow : null;
  const cap = limits.maxCostUsd === null ? "no spend cap (set one with --max-cost)" : dollars(limits.maxCostUsd);
  const unpriced = agent.name === "command" && "; until it reports a cost, only rounds and time bind";
  const estimated = billing.mode === "subscription" && "; dollars are estimates";
  const commands =
    check &&
    `${oneLine(asTyped(check.commands.join(" && ")), 200)}${check.source === "flag" ? "" : ` (${check.source})`}`;
  const noCheck = graph
    ? "none found, apart from each item's Verify:"
    : preset?.category === "planning"
      ? "none, as this preset changes no code"
      : "none found, so the work cannot be verified";
  const lands = graph
    ? `lands on ${graph.landing.target ?? "the detached HEAD"}`
    : gitBranch && `commits to ${gitBranch}`;
  const rows: Row[] = [
    graph
      ? [
          "plan",
          dotted([
            graph.plan.file,
            graph.onFleet
              ? `up to ${plural(graph.workers, "item")} at once, on the fleet's workers`
              : `up to ${plural(graph.workers, "worker")}`,
          ]),
        ]
      : ["goal", oneLine(goal, 100)],
    [
      "preset",
      preset &&
        dotted([
          preset.name,
          listSome(
            preset.roles.map(({ id }) => id),
            8,
          ),
          preset.profiles.length > 0 && `profiles ${preset.profiles.join(", ")}`,
        ]),
    ],
    [
      "chain",
      workflow.kind === "chain" &&
        listSome(
          workflow.steps.map((step) => presetOf(step)?.name ?? ""),
          12,
        ),
    ],
    ["in", dotted([dir, lands, landing && `then merges into ${landing.target ?? "HEAD"}`])],
    ["agent", dotted([agentWords(agent), sandboxWords(agent)])],
    ["also", listSome([...new Set(others.map(([id, other]) => `${id}: ${agentWords(other)}`))], 12)],
    [
      "bypass",
      [agent, ...others.map(([, other]) => other)].some(bypassesPermissions) &&
        `permission checks are off: the agent may do anything that ${agent.confinement?.system ? "the sandbox allows" : "you can"}`,
    ],
    ["billing", `${billing.detail}${unpriced || estimated || ""}`],
    ["check", dotted([commands ?? `${noCheck}; give one with --check`, review === "off" && "no review"])],
    ["protect", protect.join(", ")],
    [
      "limits",
      dotted([
        `${plural(limits.maxIterations, "round")}${graph ? `, ${graph.itemIterations} an item` : ""}`,
        cap,
        `${duration(limits.roundTimeoutMs)} a round`,
        `${duration(limits.maxRuntimeMs)} in all`,
      ]),
    ],
  ];
  return [...rows, ...lineupRows(spec)].filter((pair): pair is [string, string] => Boolean(pair[1]));
}

const standInWords = (agent: AgentSpec) =>
  dotted([
    oneLine(agentLabel(agent), 100),
    sandboxWords(agent),
    agent.billing.detail,
    bypassesPermissions(agent) && "permission checks are off",
  ]);

/** The header's rows for the other agents that a run may turn to, and on whose account. */
function lineupRows({ lineup, limits, review }: RunSpec): Row[] {
  if (!lineup) return [];
  const { fallbacks, escalation, reviewer, sparesEstimates } = lineup;
  const models = escalation.slice(1).map(({ model }) => model);
  return [
    ...fallbacks.map((agent): Row => ["fallback", standInWords(agent)]),
    ["escalate", models.length > 0 && `to ${models.join(", then ")}, after a rejected claim`],
    ["reviewer", reviewer && dotted([standInWords(reviewer), review === "off" && "judges no claim, as review is off"])],
    ["cap", sparesEstimates && `only metered work counts towards the ${dollars(limits.maxCostUsd ?? 0)}`],
  ];
}
