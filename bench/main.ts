// `npm run bench [NAME...]` prints a Markdown table, and exits 1 if a target is missed. It needs Linux and bash 5.
import { agents } from "./agents.ts";
import { builtinAgent } from "./builtin.ts";
import { commands } from "./commands.ts";
import { dashboard } from "./dashboard.ts";
import { features } from "./features.ts";
import { fleetDispatch, fleetScale } from "./fleet.ts";
import { hubEvents, hubMemory, hubStart, hubStatus } from "./hub.ts";
import { listings } from "./listings.ts";
import { mcp } from "./mcp.ts";
import { planScale, plans } from "./plans.ts";
import { recovery } from "./recovery.ts";
import { report } from "./report.ts";
import { flood, longRun, oneLineFix, presetFix, presetRounds, rounds } from "./rounds.ts";

const SUITES = {
  commands,
  listings,
  rounds,
  presetRounds,
  agents,
  longRun,
  oneLineFix,
  presetFix,
  flood,
  plans,
  planScale,
  builtinAgent,
  hubEvents,
  hubStart,
  hubMemory,
  hubStatus,
  fleetScale,
  fleetDispatch,
  dashboard,
  report,
  mcp,
  features,
  recovery,
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SUITES);
const unknown = chosen.find((name) => !(name in SUITES));
if (unknown) {
  console.error(`No benchmark is named ${unknown}. Use any of: ${Object.keys(SUITES).join(", ")}.`);
  process.exit(1);
}

console.log("| Work | autoloop | Against | Result | Target |\n|---|---|---|---|---|");
for (const name of chosen) {
  for (const { work, ours, against, value, unit, target, higherIsBetter } of await SUITES[name]()) {
    const met = target === undefined || (higherIsBetter ? value >= target : value <= target);
    if (!met) process.exitCode = 1;
    const result = `${value.toFixed(unit.startsWith("x") ? 2 : 0)}${unit}${met ? "" : " MISSED"}`;
    console.log(`| ${work} | ${ours} | ${against} | ${result} | ${target === undefined ? "none" : target + unit} |`);
  }
}
