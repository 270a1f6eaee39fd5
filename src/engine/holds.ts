/** Between a run's own record of holds, by its agents' labels, and that of all runs, by account. */
import { isDeepStrictEqual } from "node:util";
import type { Effect } from "../core/decide.js";
import { agentLabel, candidates, type Hold, holdsOneModel } from "../core/failover.js";
import { sleepUntil } from "../host/clock.js";
import { holdsInForce } from "../journal/holds.js";
import type { Run } from "./run.js";

/** How soon a waiting run notices that a hold has been lifted. */
const LOOK_EVERY_MS = 1_000;

// Most runs never meet a hold, and node:crypto is slow to load.
const accounts = () => import("../agents/account.js");

export async function announceHold(run: Run, { agent, hold }: Effect & { type: "hold" }): Promise<void> {
  const { account, model } = (await accounts()).accountsOf(agent, run.state.spec.checkout, run.env);
  await run.record({ type: "agent.held", hold, account: holdsOneModel(hold) ? model : account, name: agent.name });
}

async function holdsOn({ state, env, parts }: Run): Promise<Hold[]> {
  const rows = await holdsInForce(parts.journal.database);
  if (rows.length === 0) return [];
  const { accountsOf } = await accounts();
  const agents = (["work", "review", "checkup"] as const).flatMap((purpose) => candidates(state, purpose));
  return [...new Map(agents.map((agent) => [agentLabel(agent), agent]))].flatMap(([label, agent]) => {
    const keys = Object.values(accountsOf(agent, state.spec.checkout, env));
    const its = rows.filter(({ account }) => keys.includes(account));
    const row = its.find(({ cause }) => cause === "usage_limit") ?? its[0];
    return row ? [{ agent: label, cause: row.cause, until: row.held_until, message: row.message }] : [];
  });
}

const isNews = ({ state }: Run, holds: Hold[]) =>
  holds.length + state.holds.length > 0 && !isDeepStrictEqual(new Set(holds), new Set(state.holds));

/** True if there was something to learn, which may change what the run does next. */
export async function learnOfHolds(run: Run): Promise<boolean> {
  const holds = await holdsOn(run);
  if (!isNews(run, holds)) return false;
  await run.record({ type: "holds.changed", holds });
  return true;
}

export async function waitOutHolds(run: Run, until: number): Promise<void> {
  const isKept = (holds: Hold[]) => run.state.holds.every(({ agent }) => holds.some((hold) => hold.agent === agent));
  while (Date.now() < until && !run.signal.aborted && isKept(await holdsOn(run)))
    await sleepUntil(Math.min(until, Date.now() + LOOK_EVERY_MS), run.signal);
}
