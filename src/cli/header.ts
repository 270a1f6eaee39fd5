import { dollars, duration, oneLine, plural } from "../core/format.js";
import type { RunSpec } from "../core/spec.js";
import { dotted } from "./words.js";

/** What is about to be spent, and on whose account: labels and their texts. */
export function headerRows(spec: RunSpec): [string, string][] {
  const { goal, dir, agent, check, limits, review, protect, gitBranch, workflow, landing } = spec;
  const { billing } = agent;
  const graph = workflow.kind === "graph" ? workflow : null;
  const cap = limits.maxCostUsd === null ? "no spend cap (set one with --max-cost)" : dollars(limits.maxCostUsd);
  const unpriced = agent.name === "command" && "; until it reports a cost, only rounds and time bind";
  const estimated = billing.mode === "subscription" && "; dollars are estimates";
  const commands =
    check && `${oneLine(check.commands.join(" && "), 200)}${check.source === "flag" ? "" : ` (${check.source})`}`;
  const noCheck = graph ? "none found, apart from each item's Verify:" : "none found, so the work cannot be verified";
  const lands = graph
    ? `lands on ${graph.landing.target ?? "the detached HEAD"}`
    : gitBranch && `commits to ${gitBranch}`;
  const rows: [string, string | false | null][] = [
    graph
      ? ["plan", dotted([graph.plan.file, `up to ${plural(graph.workers, "worker")}`])]
      : ["goal", oneLine(goal, 100)],
    ["in", dotted([dir, lands, landing && `then merges into ${landing.target ?? "HEAD"}`])],
    [
      "agent",
      dotted([
        oneLine([agent.command, ...agent.args].join(" "), 200),
        agent.model,
        agent.sandboxed ? "its own sandbox" : "no sandbox",
      ]),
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
  return rows.filter((pair): pair is [string, string] => Boolean(pair[1]));
}
