/** What a verified result has cost, by agent and model. */

import { tidyCost } from "../../core/format.js";
import type { AgentSum, Database } from "../../journal/schema.js";

/** A review counts for the agent whose work it judges. */
export type AgentStats = {
  /** An adapter's name, or a shell command. */
  agent: string;
  /** Null is the agent's default. */
  model: string | null;
  /** The goals, presets, steps and plan items that ended with its round as their last, and how many are verified. */
  results: number;
  verified: number;
  rounds: number;
  /** The time of its rounds and their reviews, without checks or waits. */
  durationS: number;
  costUsd: number | null;
  /** How much of that a subscription covered. */
  estimatedUsd: number;
  /** All that it used, failures included, over its verified results. Null with none. */
  costPerVerified: number | null;
  secondsPerVerified: number | null;
};

export type ByAgent = {
  agents: AgentStats[];
  /** Runs of the first release, which did not record who took each round. They are in none of the rows. */
  runsBeforeAgents: number;
};

/** Of one checkout or, with no `root`, of all. The agent with the most verified results comes first. */
export async function statsByAgent(database: Database, root?: string): Promise<ByAgent> {
  const tallies = database.selectFrom("agent_tallies").selectAll();
  const rows = await (root === undefined ? tallies : tallies.where("root", "=", root))
    .orderBy("agent")
    .orderBy("model")
    .execute();
  const all = [...Map.groupBy(rows, ({ agent, model }) => `${agent}\n${model}`).values()].map((same): AgentStats => {
    const sum = (name: AgentSum) => same.reduce((total, row) => total + row[name], 0);
    const [verified, seconds, costUsd] = [
      sum("verified"),
      sum("worked_ms") / 1000,
      sum("priced") > 0 ? sum("cost_usd") : null,
    ];
    return {
      ...{ agent: same[0]?.agent ?? "", model: same[0]?.model || null, results: sum("results"), verified },
      ...{ rounds: sum("rounds"), durationS: Number(seconds.toFixed(3)), costUsd: tidyCost(costUsd) },
      estimatedUsd: tidyCost(sum("estimated_usd")) ?? 0,
      costPerVerified: costUsd !== null && verified > 0 ? tidyCost(costUsd / verified) : null,
      secondsPerVerified: verified > 0 ? Number((seconds / verified).toFixed(3)) : null,
    };
  });
  return {
    agents: all.filter(({ agent }) => agent !== "").sort((a, b) => b.verified - a.verified),
    runsBeforeAgents: all.find(({ agent }) => agent === "")?.results ?? 0,
  };
}
