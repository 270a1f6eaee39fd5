/** What a checkout's runs have come to, by preset and by agent. */

import { tidyCost } from "../../core/format.js";
import type { PlaceOptions } from "../drive/options.js";
import { peerStatus } from "../peer/words.js";
import { type ByAgent, statsByAgent } from "./agent-stats.js";
import { unfinishedIn } from "./health.js";
import { withCheckout } from "./scope.js";

export type PresetStats = {
  preset: string;
  runs: number;
  running: number;
  completed: number;
  failed: number;
  stopped: number;
  /** Those whose check the engine ran, and saw pass. */
  verified: number;
  /** This and the averages are over the runs that have ended, and null with none. */
  successRate: number | null;
  avgIterations: number | null;
  /** Working time; waiting is not counted. */
  avgDurationS: number | null;
  costUsd: number | null;
  costPerVerified: number | null;
};

export type Stats = { projectDir: string; presets: PresetStats[] } & ByAgent;

/** Every run that this checkout has had, by preset and by agent. A chain or a plan is one run, with its children's cost. */
export const stats = (options: PlaceOptions = {}): Promise<Stats> =>
  withCheckout(options, async (journal, root) => {
    const tallies = await journal.database.selectFrom("tallies").selectAll().where("root", "=", root).execute();
    const moving = (await unfinishedIn(journal, root)).filter(({ outcome }) => outcome === null);
    const all = [
      ...tallies.map((tally) => ({ ...tally, status: peerStatus(tally.outcome, tally.stop_reason) })),
      ...moving.map(({ preset, status, outcome, cost_usd }) => ({
        ...{ preset, status, outcome, runs: 1, iterations: 0, worked_ms: 0 },
        ...{ priced: cost_usd === null ? 0 : 1, cost_usd: cost_usd ?? 0 },
      })),
    ].filter(({ runs }) => runs > 0);
    const presets = [...Map.groupBy(all, ({ preset }) => preset)].map(([preset, rows]): PresetStats => {
      const sum = (key: "runs" | "priced" | "iterations" | "worked_ms" | "cost_usd", some = rows) =>
        some.reduce((total, row) => total + row[key], 0);
      const count = (...statuses: string[]) =>
        sum(
          "runs",
          rows.filter(({ status }) => statuses.includes(status)),
        );
      const ended = rows.filter(({ outcome }) => outcome && outcome !== "waiting");
      const mean = (total: number) => (ended.length > 0 ? Number((total / sum("runs", ended)).toFixed(3)) : null);
      const verified = sum(
        "runs",
        rows.filter(({ outcome }) => outcome === "verified"),
      );
      const costUsd = sum("priced") > 0 ? tidyCost(sum("cost_usd")) : null;
      return {
        preset,
        runs: sum("runs"),
        running: count("running"),
        completed: count("completed"),
        failed: count("failed", "timed_out"),
        stopped: count("stopped"),
        verified,
        successRate: mean(count("completed")),
        avgIterations: mean(sum("iterations", ended)),
        avgDurationS: mean(sum("worked_ms", ended) / 1000),
        costUsd,
        costPerVerified: costUsd !== null && verified > 0 ? tidyCost(costUsd / verified) : null,
      };
    });
    presets.sort((a, b) => b.runs - a.runs || (a.preset < b.preset ? -1 : 1));
    return { projectDir: root, presets, ...(await statsByAgent(journal.database, root)) };
  });
